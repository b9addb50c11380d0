//! From an access's operands to memory operands that are safe for every lane.
//!
//! The code that follows moves all lanes without looking at the mask. What makes that right is
//! here: inactive lanes are pointed somewhere harmless, or a `Guard` diverts the access.

use super::Selector;
use super::emit::{FRAME, Mem, RDX, WORKSPACE, imm};
use crate::backend::cpu::shape::{Kind, Pattern};
use crate::backend::cpu::x86::code::number;
use crate::backend::cpu::x86::isa::{Asm, Width::Dword, Width::Qword};
use crate::backend::cpu::x86::sweep::{LaneOffsets, Sweep};
use crate::backend::cpu::x86::workspace::{self, ADDRESSES, MARGIN, OFFSETS, ROW, SHARED, TRASH};
use crate::codegen::code::{File, Operand};
use crate::ir::{Flags, Inst, Op, Space, Ty, Value};
use crate::layout::descriptor;
use smallvec::SmallVec;

/// Lanes further apart than this are gathered; it bounds the bounce area.
pub const MAX_SPAN: u32 = 1 << 14;
/// Larger constant offsets are added in a register.
pub const MAX_DISPLACEMENT: u32 = 1 << 30;
/// As a buffer's size: `push` extends it to 64 ones.
pub const UNBOUNDED: Operand = imm(u32::MAX);

/// The dwords of a value in memory, each as a vector.
pub type Dwords = SmallVec<[Operand; 4]>;

#[derive(Clone, Copy)]
pub struct Address {
    pub space: Space,
    pub bytes: u32,
    pub base: Value,
    pub offset: Value,
    pub imm: u32,
    pub robust: bool,
    /// Whether another thread may be at the same bytes, so that they must be touched once, and at once.
    pub is_atomic: bool,
}

impl Address {
    pub fn new(inst: &Inst, space: Space, bytes: u32) -> Self {
        let robust = inst.flags.has(Flags::ROBUST) && space == Space::Buffer;
        let is_atomic = inst.flags.has(Flags::COHERENT) && matches!(space, Space::Buffer | Space::Global);
        Self { space, bytes, base: inst.args[0], offset: inst.args[1], imm: inst.imm, robust, is_atomic }
    }

    /// The type and the size of the pieces in which scalar registers move it.
    pub fn scalar_unit(&self) -> (Ty, u32) {
        if self.is_atomic && self.bytes == 8 { (Ty::B64, 8) } else { (Ty::B32, self.bytes.min(4)) }
    }

    pub fn dwords(&self) -> u32 {
        self.bytes.div_ceil(4)
    }
}

/// A pattern of offsets, counted from the lowest.
#[derive(Clone, Copy)]
pub struct Spread {
    pub offsets: Pattern,
    /// What the lowest adds to the origin.
    pub lowest: u32,
    /// From the first byte that a lane touches to the last.
    pub span: u32,
    pub lanes: usize,
}

impl Spread {
    pub fn repeats_every_four(&self) -> bool {
        (4..self.lanes).all(|lane| self.offsets[lane] == self.offsets[lane - 4])
    }

    pub fn has_stride(&self, stride: u32) -> bool {
        (0..self.lanes).all(|lane| self.offsets[lane] == lane as u32 * stride)
    }
}

/// Where the lanes are, from `mem` on.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub mem: Mem,
    pub offsets: Offsets<'a>,
    pub has_whole_quads: bool,
}

/// As `LaneOffsets`, for the whole wave.
#[derive(Clone, Copy)]
pub enum Offsets<'a> {
    Known(&'a Spread),
    InVector(Operand),
    Staged,
    StagedSigned,
    Addresses,
}

impl<'a> Place<'a> {
    pub fn new(mem: Mem, offsets: Offsets<'a>) -> Self {
        Self { mem, offsets, has_whole_quads: false }
    }

    /// Whether a lane is known to start `bytes` after the one before it.
    pub fn follows(&self, lane: u32, bytes: u32) -> bool {
        matches!(self.offsets, Offsets::Known(spread) if spread.offsets[lane as usize - 1] + bytes == spread.offsets[lane as usize])
    }
}

impl Selector<'_> {
    /// Where each register's worth of the lanes' data starts, if those lanes lie end to end in it.
    /// Only 512-bit registers are worth the shuffle that then puts the lanes in order.
    pub(super) fn whole_registers(&self, place: &Place, bytes: u32) -> Option<SmallVec<[Mem; 8]>> {
        let Offsets::Known(spread) = place.offsets else { return None };
        let lanes = self.geometry.register_bytes() / bytes;
        let is_dense = self.geometry.evex
            && matches!(bytes, 8 | 16)
            && (0..self.geometry.lanes()).all(|lane| lane % lanes == 0 || place.follows(lane, bytes));
        let starts = spread.offsets[..spread.lanes].iter().step_by(lanes as usize);
        is_dense.then(|| starts.map(|&start| place.mem.offset(start)).collect())
    }

    /// Whether a store can be one instruction that leaves out the inactive lanes itself.
    pub(super) fn takes_mask(&self, address: &Address, spread: &Spread) -> bool {
        address.space == Space::Buffer && address.bytes == 4 && spread.has_stride(4) && !self.mask_is_full()
    }

    /// Whether only `each_lane` can do this access.
    pub(super) fn needs_loop(&self, address: &Address) -> bool {
        (address.space == Space::Buffer && !self.shape(address.base).is_uniform())
            || address.imm >= MAX_DISPLACEMENT
            || address.scalar_unit().0 == Ty::B64
    }

    /// The offsets that the lanes have, or probably have, if they are of any use.
    pub(super) fn spread(&self, address: &Address) -> Option<Spread> {
        let (shape, lanes) = (self.shape(address.offset), self.geometry.lanes() as usize);
        if shape.kind == Kind::Varying || !self.shape(address.base).is_uniform() {
            return None;
        }
        if shape.is_uniform() {
            return Some(Spread { offsets: Pattern::default(), lowest: 0, span: address.bytes, lanes });
        }
        let pattern = self.shapes.pattern(shape);
        let lowest = pattern[..lanes].iter().map(|&offset| offset as i32).min()? as u32;
        let offsets: Pattern =
            std::array::from_fn(|lane| if lane < lanes { pattern[lane].wrapping_sub(lowest) } else { 0 });
        let span = offsets.iter().max()?.saturating_add(address.bytes);
        let limit = if address.space == Space::Shared && !self.mask_is_full() { MARGIN as u32 } else { MAX_SPAN };
        (span <= limit).then_some(Spread { offsets, lowest, span, lanes })
    }

    /// The address and the size of the memory that the offsets count in.
    pub(super) fn buffer(&mut self, address: &Address) -> [Operand; 2] {
        if address.space == Space::Global {
            return [self.scalar(address.base), UNBOUNDED];
        }
        let Some((table, offset)) = self.proven_descriptor(address.base) else {
            let descriptor = self.scalar(address.base);
            return [0, 1].map(|field| self.descriptor_field(descriptor, field));
        };
        let table = self.scalar(table);
        let key = (table.value, offset);
        if let Some(&fields) = self.buffers.descriptors.get(&key) {
            return fields;
        }
        let fields = [(Qword, 0), (Dword, 8)]
            .map(|(width, field)| self.once_per_dispatch(|this| this.fetch(width, table, offset + field)));
        self.buffers.descriptors.insert(key, fields);
        fields
    }

    /// An input and an offset from it, if a buffer's descriptor may be read there even if no lane gets to the access.
    fn proven_descriptor(&self, descriptor: Value) -> Option<(Value, u32)> {
        let (table, offset) = self.body.with_constant(descriptor, Op::IAdd).unwrap_or((descriptor, 0));
        let proven = self.info.proven.behind(self.body.def(table)?.op).min(MAX_DISPLACEMENT);
        (offset.saturating_add(descriptor::BUFFER.into()) <= proven.into()).then_some((table, offset as u32))
    }

    pub(super) fn descriptor_field(&mut self, descriptor: Operand, field: usize) -> Operand {
        let descriptor = self.in_register(File::Scalar, descriptor);
        self.read(Asm::Mov, [Qword, Dword][field], Mem::at(descriptor, 8 * field as i32))
    }

    /// Puts the lanes' offsets in the workspace's row. `data` is empty for a load. Outside shared
    /// memory, inactive lanes repeat the store of the first active one.
    pub(super) fn staged_place(&mut self, address: &Address, data: &[Operand]) -> Place<'static> {
        if !self.shape(address.base).is_uniform() {
            return self.stage_addresses(address);
        }
        let (offsets, stores) = (self.vector(address.offset), !data.is_empty());
        if address.space == Space::Shared {
            let mem = Mem::at(WORKSPACE, SHARED).offset(address.imm);
            let idle = if stores { self.splat(((TRASH - SHARED) as u32).wrapping_sub(address.imm)) } else { self.zero };
            let offsets = self.where_active(offsets, idle);
            self.write_vector(Mem::at(WORKSPACE, OFFSETS), offsets);
            self.program.reach = self.program.reach.max(SHARED as u32 + address.imm + address.bytes);
            return self.place_of(address, mem, Offsets::StagedSigned);
        }
        let [base, size] = self.buffer(address);
        let offsets = self.harmless_offsets(address, offsets, stores);
        self.write_vector(Mem::at(WORKSPACE, OFFSETS), offsets);
        self.base_in_rdx(address, [base, size], offsets, data);
        self.place_of(address, Mem::at(RDX, address.imm as i32), Offsets::Staged)
    }

    /// For a load from one buffer or base: it leaves the offsets in their vector.
    pub(super) fn gathered_place(&mut self, address: &Address) -> Option<Place<'static>> {
        if address.space == Space::Shared || !self.shape(address.base).is_uniform() {
            return None;
        }
        let (buffer, offsets) = (self.buffer(address), self.vector(address.offset));
        let mut offsets = self.harmless_offsets(address, offsets, false);
        if address.robust {
            // A slow path changes them.
            let own = self.fresh(File::Vector, false);
            self.copy_value(own, std::mem::replace(&mut offsets, own));
        }
        self.base_in_rdx(address, buffer, offsets, &[]);
        Some(self.place_of(address, Mem::at(RDX, address.imm as i32), Offsets::InVector(offsets)))
    }

    fn place_of(&self, address: &Address, mem: Mem, offsets: Offsets<'static>) -> Place<'static> {
        // Then every lane keeps its own offset, and the offsets do not wrap round within the memory.
        let has_whole_quads = self.mask_is_full()
            && !address.robust
            && matches!((address.space, address.bytes), (Space::Buffer | Space::Shared, 4 | 8))
            && self.shapes.step_in_quads(self.body, address.offset) == Some(address.bytes);
        Place { mem, offsets, has_whole_quads }
    }

    fn harmless_offsets(&mut self, address: &Address, offsets: Operand, stores: bool) -> Operand {
        match address.space {
            Space::Buffer if !stores => self.where_active(offsets, self.zero),
            _ => self.fill_idle_lanes(offsets),
        }
    }

    /// For pointers that differ. Inactive lanes point to the trash.
    fn stage_addresses(&mut self, address: &Address) -> Place<'static> {
        let mut addresses = self.qwords(address.base);
        if address.offset != Value::ZERO {
            let offsets = self.vector(address.offset);
            let offsets = self.unpacked(offsets, self.zero);
            addresses = self.each(Asm::Paddq, addresses, offsets);
        }
        if !self.mask_is_full() {
            let trash = self.read(Asm::Lea, Qword, Mem::at(WORKSPACE, TRASH - address.imm as i32));
            let trash =
                [trash, self.scalar_op(Op::Hi, Ty::B32, [trash, imm(0), imm(0)])].map(|half| self.broadcast(half));
            let halves = [self.low_dwords(addresses), self.high_dwords(addresses)];
            let [low, high] = [0, 1].map(|n| self.where_active(halves[n], trash[n]));
            addresses = self.unpacked(low, high);
        }
        self.write_vector(Mem::at(WORKSPACE, ADDRESSES), addresses[0]);
        self.write_vector(Mem::at(WORKSPACE, ADDRESSES + ROW), addresses[1]);
        self.plain(Asm::Mov, Dword, &[RDX, imm(address.imm)]);
        Place::new(Mem::at(RDX, 0), Offsets::Addresses)
    }

    /// Describes one register's share of an access, and returns its number.
    pub(super) fn sweep(&mut self, place: &Place, bytes: u32, part: u32, first_in_quad: u32) -> u32 {
        let first_lane = part * self.geometry.register_lanes();
        let offsets = match place.offsets {
            Offsets::Known(spread) => LaneOffsets::Known(std::array::from_fn(|lane| {
                spread.offsets.get(first_lane as usize + lane).map_or(0, |&own| own)
            })),
            Offsets::InVector(_) => LaneOffsets::InVector,
            Offsets::Staged => LaneOffsets::Staged,
            Offsets::StagedSigned => LaneOffsets::StagedSigned,
            Offsets::Addresses => LaneOffsets::Addresses,
        };
        let (disp, has_whole_quads) = (place.mem.disp, place.has_whole_quads);
        self.program.sweeps.push(Sweep { bytes, first_lane, first_in_quad, disp, offsets, has_whole_quads });
        self.program.sweeps.len() as u32 - 1
    }

    pub(super) fn in_first_active_lane(&mut self, vector: Operand) -> Operand {
        if number(self.mask.bits).is_some() {
            return self.first_lane(vector);
        }
        self.write_vector(Mem::at(WORKSPACE, OFFSETS), vector);
        let lane = self.first_active_lane();
        self.read(Asm::Mov, Dword, Mem::in_row(OFFSETS, lane))
    }

    /// Private memory has a row of the lanes' dwords for each dword. An index is kept inside it.
    /// Returns the first row, and whether the lanes have offsets of their own in the workspace.
    pub(super) fn scratch_place(&mut self, address: &Address) -> (Mem, bool) {
        let lanes = self.geometry.lanes();
        let start = address.imm.min(self.info.scratch_bytes.saturating_sub(address.bytes));
        let last = self.info.scratch_bytes.saturating_sub(start + address.bytes);
        let mem = Mem::at(FRAME, -(workspace::scratch_bytes(self.info, lanes) as i32)).offset(start * lanes);
        if self.shape(address.offset).is_uniform() {
            let mut offset = self.scalar(address.offset);
            if self.body.max(address.offset) > last {
                offset = self.scalar_op(Op::UMin, Ty::B32, [offset, imm(last), imm(0)]);
            }
            return (mem.plus(self.scalar_op(Op::Shl, Ty::B32, [offset, imm(lanes.ilog2()), imm(0)])), false);
        }
        let offsets = self.vector(address.offset);
        let offsets = self.where_active(offsets, self.zero);
        let inside = self.op_splat(Asm::Pminud, offsets, last);
        let terms = [self.op_imm(Asm::Pslld, &[inside], lanes.ilog2() as u8), self.by_lane(|lane| 4 * lane)];
        let offsets = self.op(Asm::Paddd, &terms);
        self.write_vector(Mem::at(WORKSPACE, OFFSETS), offsets);
        (mem, true)
    }
}
