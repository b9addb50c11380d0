//! Lays an input or output variable out: where in the interface each of its scalars is.

use crate::ir::{Sign, Slot};
use crate::spirv::Translator;
use crate::spirv::memory::variables::Global;
use crate::spirv::module::decorations::WHOLE;
use crate::spirv::module::types::{Kind, Packing, Scalar, Strides, TypeId};
use crate::spirv::refusal::{Result, ensure, exceeded, invalid, unsupported, unsupported_enumerant};
use ::spirv::{BuiltIn, Decoration};
use smallvec::{SmallVec, smallvec};
use std::ops::Range;

/// More than a variable that fits the interface can have.
const MAX_PARTS: u32 = 1024;

/// One scalar of a variable.
#[derive(Clone, Copy)]
pub struct Cell {
    /// Bytes from the variable's start, in `Packing::Local`.
    pub offset: u32,
    pub scalar: Scalar,
    /// How a narrow integer is widened.
    pub sign: Sign,
    pub place: Place,
    pub traits: Traits,
    /// Its offset in the transform feedback buffer.
    pub captured_at: Option<u32>,
}

#[derive(Clone, Copy)]
pub enum Place {
    /// A built-in, and which of its scalars.
    BuiltIn(BuiltIn, u32),
    /// A 64-bit scalar takes the next slot too.
    Slot(Slot),
}

/// The decorations that a part inherits from what it is a part of.
#[derive(Clone, Copy, Default)]
pub struct Traits {
    pub flat: bool,
    pub linear: bool,
    pub centroid: bool,
    pub sample: bool,
    pub invariant: bool,
    /// In an array that is decorated `PerVertexKHR`: which vertex.
    pub vertex: Option<u8>,
    pub second_source: bool,
    pub capture_buffer: u32,
    pub capture_stride: u32,
    /// Its place in an array of blocks, each of which is captured in the buffer after the last one's.
    pub block: u32,
    built_in: Option<BuiltIn>,
    component: u32,
    captured: bool,
}

/// Where the next scalar goes. Decorations move it, and scalars advance it.
#[derive(Default)]
struct Cursor {
    location: Option<u32>,
    built_in_scalar: u32,
    capture_offset: u32,
}

struct Part {
    ty: TypeId,
    offset: u32,
    traits: Traits,
    /// Its own decorations: the head of a list, and the member that they are about.
    decorations: (u32, u32),
}

impl Translator<'_> {
    /// Returns a run of `Interface::cells`, in the order of the variable's scalars.
    pub fn lay_out(&mut self, global: &Global) -> Result<Range<u32>> {
        if self.types[global.pointee].parts > MAX_PARTS {
            return Err(exceeded("parts in an input or output", MAX_PARTS));
        }
        let (first, mut cursor) = (self.interface.cells.len() as u32, Cursor::default());
        let decorations = (self.ids.slot(global.id).decorations, WHOLE);
        // Each vertex's element has the same locations.
        let is_per_vertex = self.decoration(global.id, Decoration::PerVertexKHR).is_some();
        let first_location = self.decoration(global.id, Decoration::Location);
        let of_vertex =
            self.types.element(global.pointee, Packing::Local, Strides::default()).map(|(element, _)| element);
        let mut pending: SmallVec<[Part; 8]> =
            smallvec![Part { ty: global.pointee, offset: 0, traits: Traits::default(), decorations }];
        while let Some(Part { ty, offset, mut traits, decorations }) = pending.pop() {
            self.apply(decorations, &mut traits, &mut cursor)?;
            if is_per_vertex && Some(ty) == of_vertex {
                cursor.location = first_location;
            }
            match (self.types[ty].kind, self.types.element(ty, Packing::Local, Strides::default())) {
                (Kind::Scalar | Kind::Vector(_), _) => self.add_cells(global.id, ty, offset, traits, &mut cursor)?,
                (_, Some((element, stride))) => {
                    let (innermost, count) = self.types.innermost(element);
                    let blocks = if self.types[innermost].block.is_some() { count } else { 0 };
                    pending.extend((0..self.types[ty].len).rev().map(|n| Part {
                        ty: element,
                        offset: offset + n * stride,
                        traits: Traits {
                            block: traits.block + n * blocks,
                            vertex: (is_per_vertex && ty == global.pointee).then_some(n.min(2) as u8).or(traits.vertex),
                            ..traits
                        },
                        decorations: (0, WHOLE),
                    }))
                }
                (Kind::Struct(_), _) => {
                    pending.extend(self.types.members(ty).iter().enumerate().rev().map(|(n, member)| Part {
                        ty: member.ty,
                        offset: offset + member.offset[Packing::Local as usize],
                        traits,
                        decorations: (member.decorations, n as u32),
                    }))
                }
                _ => return Err(invalid(format_args!("%{} holds something that is no input or output", global.id))),
            }
        }
        Ok(first..self.interface.cells.len() as u32)
    }

    fn apply(&mut self, (head, member): (u32, u32), traits: &mut Traits, cursor: &mut Cursor) -> Result<()> {
        for entry in self.decorations.list(head) {
            self.budget.spend(1)?;
            let value = entry.value;
            match entry.decoration {
                _ if entry.member != member => {}
                Decoration::Location => cursor.location = Some(value),
                Decoration::Component => traits.component = value,
                Decoration::Index => traits.second_source = value != 0,
                Decoration::Flat => traits.flat = true,
                Decoration::NoPerspective => traits.linear = true,
                Decoration::Centroid => traits.centroid = true,
                Decoration::Sample => traits.sample = true,
                Decoration::PerVertexKHR if member != WHOLE && traits.vertex.is_none() => {
                    return Err(unsupported("PerVertexKHR on a member, and not on its variable,"));
                }
                Decoration::Invariant => traits.invariant = true,
                Decoration::XfbBuffer => traits.capture_buffer = value,
                Decoration::XfbStride => traits.capture_stride = value,
                Decoration::Offset => (traits.captured, cursor.capture_offset) = (true, value),
                Decoration::BuiltIn => {
                    let built_in = BuiltIn::from_u32(value);
                    traits.built_in = Some(built_in.ok_or_else(|| unsupported_enumerant("built-in", built_in, value))?);
                    cursor.built_in_scalar = 0;
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Adds a scalar or a vector, which starts a location of its own.
    fn add_cells(&mut self, id: u32, ty: TypeId, offset: u32, traits: Traits, cursor: &mut Cursor) -> Result<()> {
        let shape = self.shape(ty)?;
        let (scalar, dwords) = (shape.scalar, shape.scalar.ty().dwords());
        let first = match traits.built_in {
            Some(built_in) => Place::BuiltIn(built_in, cursor.built_in_scalar),
            None => Place::Slot(take_slots(id, scalar, shape.len * dwords, traits.component, cursor)?),
        };
        cursor.built_in_scalar += shape.len;
        let sign = if self.types[ty].is_signed { Sign::Signed } else { Sign::Unsigned };
        for n in 0..shape.len {
            let place = match first {
                Place::BuiltIn(built_in, start) => Place::BuiltIn(built_in, start + n),
                Place::Slot(start) => Place::Slot(start.plus(n * dwords)),
            };
            let at = cursor.capture_offset.checked_next_multiple_of(4 * dwords).unwrap_or(u32::MAX);
            cursor.capture_offset = at.saturating_add(4 * dwords);
            let captured_at = traits.captured.then_some(at);
            self.interface.cells.push(Cell {
                offset: offset + 4 * n * dwords,
                scalar,
                sign,
                place,
                traits,
                captured_at,
            });
        }
        Ok(())
    }
}

fn take_slots(id: u32, scalar: Scalar, dwords: u32, component: u32, cursor: &mut Cursor) -> Result<Slot> {
    ensure(scalar != Scalar::Bool, "only a built-in input or output can be Boolean")?;
    ensure(component < 4 && (component == 0 || component + dwords <= 4), "the components do not fit in a location")?;
    let location = cursor.location.ok_or_else(|| invalid(format_args!("%{id} is no built-in, and has no location")))?;
    let end = location.saturating_add(dwords.div_ceil(4));
    if end > Slot::LOCATIONS {
        return Err(exceeded("locations", Slot::LOCATIONS));
    }
    cursor.location = Some(end);
    Ok(Slot::at(location, component))
}
