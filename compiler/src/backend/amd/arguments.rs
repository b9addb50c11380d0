//! Where each input is when a wave starts, for the root block and for an embedder's own layout.

use super::chip::Chip;
use crate::ir::{Body, Info, Input, Op};
use crate::layout::{Arguments, DrawArguments, Memory, Place, SetAddress, root};
use crate::support::List;
use crate::{Error, ErrorKind, Result, Stage};

/// A compute wave with the root block always has this many.
const ROOT_USER_SGPRS: u8 = 13;
/// The workgroup id and TG_SIZE.
pub const SYSTEM_SGPRS: u8 = 4;
const PUSH_DWORDS: usize = root::PUSH_CONSTANT_BYTES as usize / 4;

pub fn max_user_sgprs(stage: Stage) -> u8 {
    if stage == Stage::Compute { 16 } else { 32 }
}

/// Which of `Inputs::counts` an input is, or needs.
pub fn count_of(input: Input) -> Option<usize> {
    match input {
        Input::GroupCount(axis) => Some(axis.into()),
        Input::BaseVertex | Input::VertexIndex => Some(0),
        Input::BaseInstance | Input::InstanceIndex => Some(1),
        Input::DrawIndex => Some(2),
        Input::ViewIndex => Some(3),
        _ => None,
    }
}

pub struct Inputs {
    pub user_sgprs: u8,
    pub address_high: u32,
    pub sets: Vec<Option<SetAddress>>,
    /// A dispatch's group counts, or a draw's base vertex, first instance, draw index and view index.
    pub counts: [Option<Place>; 4],
    pub push_constants: Option<Memory>,
    /// By dword.
    pub inline_push_constants: [Option<u8>; PUSH_DWORDS],
    pub dynamic_descriptors: Option<Memory>,
    pub vertex_descriptors: Option<Memory>,
    pub root_copies: Vec<u16>,
}

impl Inputs {
    /// The root block, with copies in registers of what the shader reads first: set addresses,
    /// then counts, then push constants.
    pub fn of_root(body: &Body, stage: Stage) -> Self {
        // The root block's address comes first, and in a vertex wave that of the vertex descriptors.
        let first_copy = if stage == Stage::Vertex { 4 } else { 2 };
        let limit = if stage == Stage::Compute { ROOT_USER_SGPRS } else { max_user_sgprs(stage) };
        let behind_root = |offset: u32| Memory { sgpr: 0, narrow: false, offset };
        let (mut sets, mut counts, mut push) = (0u32, 0u32, List::new());
        for (_, inst) in body.iter() {
            match inst.op {
                Op::Input(Input::SetAddress(set)) => sets |= 1 << (set % 32),
                Op::Input(input) if let Some(index) = count_of(input) => counts |= 1 << index,
                Op::Load(access)
                    if inst.is_argument_load(body) && body[inst.args[0]].op == Op::Input(Input::PushAddress) =>
                {
                    push.push(inst.imm as usize / 4..(inst.imm as usize + usize::from(access.bytes)).div_ceil(4));
                }
                _ => {}
            }
        }

        let mut root_copies = Vec::with_capacity(limit.into());
        let mut place = |offset: u32, dwords: u16, wanted: bool| {
            let sgpr = first_copy + root_copies.len() as u8;
            if !wanted || sgpr + dwords as u8 > limit {
                return Place::Memory(behind_root(offset));
            }
            root_copies.extend((0..dwords).map(|dword| offset as u16 / 4 + dword));
            Place::Sgpr(sgpr)
        };
        let set = |set: u32| SetAddress {
            place: place(root::SET_ADDRESSES + 8 * set, 2, sets >> set & 1 != 0),
            narrow: false,
        };
        let sets = (0..root::MAX_SETS).map(set).map(Some).collect();
        let counts = [0, 1, 2, 3].map(|n| Some(place(root::GROUP_COUNTS + 4 * n, 1, counts >> n & 1 != 0)));
        let mut inline_push_constants = [None; PUSH_DWORDS];
        for dword in push.into_iter().flatten().filter(|&dword| dword < PUSH_DWORDS) {
            if inline_push_constants[dword].is_none()
                && let Place::Sgpr(sgpr) = place(root::PUSH_CONSTANTS + 4 * dword as u32, 1, true)
            {
                inline_push_constants[dword] = Some(sgpr);
            }
        }
        Self {
            user_sgprs: if stage == Stage::Compute { ROOT_USER_SGPRS } else { first_copy + root_copies.len() as u8 },
            address_high: 0,
            sets,
            counts,
            push_constants: Some(behind_root(root::PUSH_CONSTANTS)),
            inline_push_constants,
            dynamic_descriptors: Some(behind_root(root::DYNAMIC_DESCRIPTORS)),
            vertex_descriptors: (stage == Stage::Vertex).then_some(Memory { sgpr: 2, narrow: false, offset: 0 }),
            root_copies,
        }
    }

    pub fn of_embedder(arguments: &Arguments, chip: &Chip, info: &Info) -> Result<Self> {
        let invalid = |message: &str| Error::new(ErrorKind::InvalidRequest, message);
        check_places(arguments, info.stage).map_err(invalid)?;
        let mut inline_push_constants = [None; PUSH_DWORDS];
        for inline in &arguments.inline_push_constants {
            let entry = inline_push_constants.get_mut(usize::from(inline.dword));
            *entry.ok_or_else(|| invalid("the layout inlines a push constant past byte 256"))? = Some(inline.sgpr);
        }
        let count = |axis: u8| match arguments.group_counts? {
            Place::Sgpr(sgpr) => Some(Place::Sgpr(sgpr + axis)),
            Place::Memory(memory) => {
                Some(Place::Memory(Memory { offset: memory.offset.checked_add(4 * u32::from(axis))?, ..memory }))
            }
        };
        let (is_compute, draw) = (info.stage == Stage::Compute, arguments.draw);
        let is_padded = is_compute && info.wave_size == 32 && chip.needs_16_sgprs;
        Ok(Self {
            user_sgprs: arguments.user_sgprs.max(if is_padded { 16 - SYSTEM_SGPRS } else { 0 }),
            address_high: arguments.address_high,
            sets: arguments.sets.clone(),
            counts: if is_compute { [count(0), count(1), count(2), None] } else { draw_counts(draw) },
            vertex_descriptors: draw.vertex_descriptors,
            push_constants: arguments.push_constants,
            inline_push_constants,
            dynamic_descriptors: arguments.dynamic_descriptors,
            root_copies: Vec::new(),
        })
    }
}

fn draw_counts(draw: DrawArguments) -> [Option<Place>; 4] {
    [draw.base_vertex, draw.first_instance, draw.draw_index, draw.view_index]
}

/// What a user SGPR holds. Several inputs may lie behind one pointer.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Content {
    Pointer { first: u8, narrow: bool },
    Input(usize),
}

fn check_places(arguments: &Arguments, stage: Stage) -> std::result::Result<(), &'static str> {
    if arguments.user_sgprs > max_user_sgprs(stage) {
        return Err("the layout has more user SGPRs than its stage: 16 for compute, otherwise 32");
    }
    let width = |narrow: bool| if narrow { 1 } else { 2 };
    let pointers =
        arguments.push_constants.iter().chain(&arguments.dynamic_descriptors).chain(&arguments.draw.vertex_descriptors);
    let places = (arguments.sets.iter().flatten().map(|set| (set.place, width(set.narrow))))
        .chain(pointers.map(|&memory| (Place::Memory(memory), 0)))
        .chain(arguments.group_counts.map(|place| (place, 3)))
        .chain(draw_counts(arguments.draw).into_iter().flatten().map(|place| (place, 1)))
        .chain(arguments.inline_push_constants.iter().map(|inline| (Place::Sgpr(inline.sgpr), 1)));
    let mut contents = vec![None; arguments.user_sgprs.into()];
    for (index, (place, dwords)) in places.enumerate() {
        let (first, count, content) = match place {
            Place::Sgpr(first) => (first, dwords, Content::Input(index)),
            Place::Memory(memory) if !memory.offset.is_multiple_of(4) => {
                return Err("the layout places an input at an offset that is not a multiple of 4");
            }
            Place::Memory(Memory { sgpr, narrow, .. }) => {
                (sgpr, width(narrow), Content::Pointer { first: sgpr, narrow })
            }
        };
        let taken = contents.get_mut(usize::from(first)..usize::from(first) + count);
        for held in taken.ok_or("the layout places an input past its user SGPRs")? {
            if *held.get_or_insert(content) != content {
                return Err("the layout places two inputs in one SGPR");
            }
        }
    }
    Ok(())
}
