//! Loads. None uses a gather instruction: those are slow on most processors, and fetch only one
//! dword where a lane often wants four.

use super::address::{Address, Dwords, Offsets, Place, Spread};
use super::emit::{Mem, WORKSPACE, imm};
use super::scalar::width_of;
use super::vector::ZERO_BYTE;
use super::{Form, Held, Selector};
use crate::Stage;
use crate::backend::cpu::shape::{Kind, MAX_LANES};
use crate::backend::cpu::x86::isa::{Asm, Width, Width::Dword, Width::Qword, Width::Xmm};
use crate::backend::cpu::x86::slow_path::scalar_moves;
use crate::backend::cpu::x86::workspace::{DATA, OFFSETS, ROW, SHARED};
use crate::codegen::code::{File, Operand};
use crate::ir::{Access, HostPointer, Input, Inst, Op, Relation, Sign, Space, Ty, Value};
use smallvec::smallvec;

/// Past this, permuting a table costs more than loading lane by lane.
const MAX_TABLE_REGISTERS: u32 = 4;

/// An offset for each four lanes.
type Starts = [u32; MAX_LANES / 4];

/// The ways to load lanes whose offsets are known, cheapest first.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Plan {
    Broadcast,
    Contiguous,
    /// Each four lanes lie within 16 bytes, which start at these offsets.
    Windows(Starts),
    LaneByLane,
}

impl Selector<'_> {
    pub(super) fn load(&mut self, at: Value, inst: &Inst, access: Access) {
        let mut address = Address::new(inst, access.space, access.bytes.into());
        // A helper lane lies outside its primitive, so even a valid shader's index may be anything there.
        let has_helpers = self.info.stage == Stage::Fragment && self.info.graphics.needs_quads;
        address.robust |= has_helpers && address.space == Space::Buffer && !self.shape(address.offset).is_uniform();
        let dwords = match self.spread(&address).map(|spread| (plan(&spread, address.bytes), spread)) {
            _ if address.space == Space::Scratch => self.load_scratch(&address),
            _ if self.needs_loop(&address) => self.load_each_lane(&address),
            Some((plan, spread)) if plan != Plan::LaneByLane || self.shape(address.offset).is_cheap_to_test() => {
                let known = |this: &mut Self, origin: Operand| {
                    let mem = this.spread_place(&address, &spread, origin, &[]);
                    this.hold_other_forms(at, &address, plan, mem);
                    this.load_spread(plan, mem, &spread, address.bytes)
                };
                self.by_spread(&address, &spread, known, |this| this.gather(&address))
            }
            _ => self.gather(&address),
        };
        self.hold_dwords(at, &dwords);
    }

    pub(super) fn hold_dwords(&mut self, at: Value, dwords: &[Operand]) {
        let shape = self.shape(at);
        let needs_scalars = shape.is_uniform() && self.held(at, Form::Scalar).is_none();
        if self.body[at].ty == Ty::B64 {
            return self.hold_halves(at, [dwords[0], dwords[1]]);
        }
        let first = self.buffers.first_held[at.index()] as usize;
        for (n, &operand) in dwords.iter().enumerate() {
            self.buffers.held[first + 2 * n + 1] = Held { operand, scope: 0 };
            if needs_scalars {
                self.buffers.held[first + 2 * n] = Held { operand: self.first_lane(operand), scope: 0 };
            }
        }
    }

    /// Loads the forms that would cost more to convert to. Those that nothing uses are pruned.
    fn hold_other_forms(&mut self, at: Value, address: &Address, plan: Plan, mem: Mem) {
        // A second look could find another value.
        if self.shape(address.offset).kind != Kind::Exact || address.is_atomic {
            return;
        }
        let half_width = if self.geometry.evex { Width::Ymm } else { Xmm };
        match (plan, address.bytes) {
            (Plan::Broadcast, 2) => {
                let packed = self.read_splat(Asm::Broadcastw, mem);
                self.hold(at, Form::Other, packed);
            }
            (Plan::Contiguous, 2) => {
                let packed = self.read_vector(Asm::Movups, half_width, mem, 2);
                self.hold(at, Form::Other, packed);
            }
            _ => {}
        }
        if !self.shape(at).is_uniform() {
            return;
        }
        let (first, is_qword) = (self.buffers.first_held[at.index()] as usize, self.body[at].ty == Ty::B64);
        for n in 0..if is_qword { 1 } else { address.dwords() } {
            let operand =
                self.read(scalar_moves(address.bytes as u8).0, if is_qword { Qword } else { Dword }, mem.offset(4 * n));
            self.buffers.held[first + 2 * n as usize] = Held { operand, scope: 0 };
        }
    }

    fn load_spread(&mut self, plan: Plan, mem: Mem, spread: &Spread, bytes: u32) -> Dwords {
        match plan {
            Plan::Broadcast if bytes < 4 => {
                let scalar = self.read(scalar_moves(bytes as u8).0, Dword, mem);
                smallvec![self.broadcast(scalar)]
            }
            Plan::Broadcast => (0..bytes / 4).map(|n| self.read_splat(Asm::Broadcastd, mem.offset(4 * n))).collect(),
            Plan::Contiguous => {
                let asm = [Asm::Pmovzxbd, Asm::Pmovzxwd, Asm::Movups][bytes.ilog2() as usize];
                smallvec![self.read_vector(asm, self.geometry.width(), mem, bytes)]
            }
            Plan::Windows(starts) => self.load_windows(mem, spread, starts, bytes),
            Plan::LaneByLane => self.load_lanes(&Place { mem, offsets: Offsets::Known(spread) }, bytes),
        }
    }

    fn load_windows(&mut self, mem: Mem, spread: &Spread, starts: Starts, bytes: u32) -> Dwords {
        let windows = match spread.span {
            2 => self.read_splat(Asm::Broadcastw, mem),
            4 => self.read_splat(Asm::Broadcastd, mem),
            8 => self.read_splat(Asm::Broadcastq, mem),
            16 => self.read_splat(Asm::Broadcast128, mem),
            _ => self.by_quads(|_, quad| Piece::Memory(mem.offset(starts[quad as usize]))),
        };
        let dword = |n: u32| {
            let first = |lane: u32| {
                spread.offsets[lane as usize].wrapping_sub(starts[lane as usize / 4]).wrapping_add(4 * n) as u8
            };
            let whole_dword = |lane: u32| (bytes >= 4 && first(lane) % 4 == 0).then_some(u32::from(first(lane) / 4));
            if let Some(permuted) = self.permute_quads(windows, whole_dword) {
                return permuted;
            }
            let source =
                |lane: u32, byte: u8| if u32::from(byte) < bytes { first(lane).wrapping_add(byte) } else { ZERO_BYTE };
            let control = self.by_lane(|lane| u32::from_le_bytes([0, 1, 2, 3].map(|byte| source(lane, byte))));
            self.op(Asm::Pshufb, &[windows, control])
        };
        (0..bytes.div_ceil(4)).map(dword).collect()
    }

    fn gather(&mut self, address: &Address) -> Dwords {
        if let Some(table) = self.small_table(address) {
            return (0..address.dwords()).map(|n| self.look_up(table.offset(4 * n), address.offset)).collect();
        }
        if let Some((mem, extractor)) = self.gathered_place(address) {
            return self.load_lanes(&Place { mem, offsets: Offsets::InVector(&extractor) }, address.bytes);
        }
        let place = self.staged_place(address, &[]);
        self.load_lanes(&place, address.bytes)
    }

    /// Where the offsets count from, if all that they can reach fits a few registers and may be read.
    fn small_table(&mut self, address: &Address) -> Option<Mem> {
        let limit = MAX_TABLE_REGISTERS * self.geometry.register_bytes();
        if address.bytes < 4 || self.body.low_zeros(address.offset) < 2 || self.body.max(address.offset) >= limit {
            return None;
        }
        if address.space == Space::Shared {
            self.program.reach = self.program.reach.max(SHARED as u32 + address.imm + address.bytes + limit);
            return Some(Mem::at(WORKSPACE, SHARED).offset(address.imm));
        }
        self.body
            .def(address.base)
            .filter(|base| matches!(base.op, Op::Input(Input::TableAddress | Input::Host(HostPointer::Levels))))?;
        let base = self.scalar(address.base);
        Some(Mem::at(self.in_register(File::Scalar, base), 0).offset(address.imm))
    }

    fn look_up(&mut self, table: Mem, offset: Value) -> Operand {
        let step = self.geometry.register_bytes();
        let indices = match self.body.with_constant(offset, Op::Shl) {
            Some((index, 2)) if self.body.max(index) < 1 << 30 => self.vector(index),
            _ => {
                let offsets = self.vector(offset);
                self.op_imm(Asm::Psrld, &[offsets], 2)
            }
        };
        let from = |this: &mut Self, start: u32| {
            let entries = this.read_splat(Asm::Movups, table.offset(start));
            this.op(Asm::Permd, &[indices, entries])
        };
        let first = from(self, 0);
        (step..=self.body.max(offset)).step_by(step as usize).fold(first, |earlier, start| {
            let (later, last_earlier) = (from(self, start), self.splat(start / 4 - 1));
            let is_later = self.integer_compare(Sign::Signed, Relation::GT, indices, last_earlier);
            self.blend(is_later, later, earlier)
        })
    }

    /// Loads each lane's bytes at once, and transposes.
    pub(super) fn load_lanes(&mut self, place: &Place, bytes: u32) -> Dwords {
        if let Some(starts) = self.whole_registers(place, bytes) {
            return self.load_registers(&starts);
        }
        match bytes {
            16 => {
                let repeats = matches!(place.offsets, Offsets::Known(spread) if spread.repeats_every_four());
                let rows = [0, 1, 2, 3].map(|row| {
                    if !repeats {
                        return self.by_quads(|this, quad| Piece::Memory(this.lane_of(place, 4 * quad + row)));
                    }
                    let mem = self.lane_of(place, row);
                    self.read_splat(Asm::Broadcast128, mem)
                });
                self.transpose(rows).into_iter().collect()
            }
            12 => {
                let mut dwords = self.load_lanes(place, 8);
                dwords.extend(self.load_lanes(&Place { mem: place.mem.offset(8), ..*place }, 4));
                dwords
            }
            8 => {
                let qwords =
                    [0, 2].map(|first| self.by_quads(|this, quad| this.load_two_qwords(place, 4 * quad + first)));
                smallvec![self.low_dwords(qwords), self.high_dwords(qwords)]
            }
            _ => smallvec![self.by_quads(|this, quad| this.load_four_scalars(place, 4 * quad, bytes))],
        }
    }

    fn load_registers(&mut self, starts: &[Mem]) -> Dwords {
        let count = starts.len() / self.geometry.parts as usize;
        let rows: Dwords = (0..count).map(|_| self.fresh(File::Vector, false)).collect();
        for (n, &mem) in starts.iter().enumerate() {
            let row = self.part(rows[n % count], (n / count) as u32);
            self.with_memory(Asm::Movups, Width::Zmm, &[row.def()], mem, &[]);
        }
        let shuffled: Dwords = match rows[..] {
            [a, b, c, d] => self.transpose([a, b, c, d]).into_iter().collect(),
            _ => smallvec![self.low_dwords([rows[0], rows[1]]), self.high_dwords([rows[0], rows[1]])],
        };
        let places = self.by_place(|lane| place_after_transposing(lane % 16, count as u32));
        shuffled.into_iter().map(|dword| self.op(Asm::Permd, &[places, dword])).collect()
    }

    fn load_two_qwords(&mut self, place: &Place, lane: u32) -> Piece {
        let first = self.lane_of(place, lane);
        if place.follows(lane + 1, 8) {
            return Piece::Memory(first);
        }
        let (low, both) = (self.read(Asm::Movq, Xmm, first), self.register(File::Vector));
        let second = self.lane_of(place, lane + 1);
        self.with_memory(Asm::Movhps, Xmm, &[both.def(), low], second, &[]);
        Piece::Register(both)
    }

    fn load_four_scalars(&mut self, place: &Place, first_lane: u32, bytes: u32) -> Piece {
        let insert = [Asm::Pinsrb, Asm::Pinsrw, Asm::Pinsrd][bytes.ilog2() as usize];
        let mut quad = self.in_register(File::Vector, self.part(self.zero, 0));
        for lane in 0..4 {
            let (mem, next) = (self.lane_of(place, first_lane + lane), self.register(File::Vector));
            if lane == 0 && bytes == 4 {
                self.with_memory(Asm::Movd, Xmm, &[next.def()], mem, &[]);
            } else {
                self.with_memory(insert, Xmm, &[next.def(), quad], mem, &[imm(lane * 4 / bytes)]);
            }
            quad = next;
        }
        Piece::Register(quad)
    }

    /// A vector value from the 16 bytes of each four lanes.
    pub(super) fn by_quads(&mut self, mut piece: impl FnMut(&mut Self, u32) -> Piece) -> Operand {
        let (out, halves) = (self.fresh(File::Vector, false), self.geometry.register_lanes() / 8);
        for part in 0..self.geometry.parts {
            // Some processors take twice as long to insert into a whole 512-bit register.
            let mut half = |this: &mut Self, half: u32, both: Operand| {
                let low = match piece(this, 2 * (part * halves + half)) {
                    Piece::Memory(mem) => this.read(Asm::Movups, Xmm, mem),
                    Piece::Register(register) => register,
                };
                match piece(this, 2 * (part * halves + half) + 1) {
                    Piece::Memory(mem) => {
                        this.with_memory(Asm::Insert128, Width::Ymm, &[both.def(), low], mem, &[imm(1)])
                    }
                    Piece::Register(high) => this.one_into(both, Asm::Insert128, Width::Ymm, &[low, high], Some(1)),
                }
                both
            };
            if halves == 1 {
                half(self, 0, self.part(out, part));
                continue;
            }
            let both = [0, 1].map(|n| {
                let register = self.register(File::Vector);
                half(self, n, register)
            });
            self.one_into(self.part(out, part), Asm::Insert256, Width::Zmm, &both, Some(1));
        }
        out
    }

    /// Transposes the four by four dwords in each 128 bits.
    pub(super) fn transpose(&mut self, [a, b, c, d]: [Operand; 4]) -> [Operand; 4] {
        let [upper, lower] =
            [[a, b], [c, d]].map(|rows| [self.op(Asm::Unpackld, &rows), self.op(Asm::Unpackhd, &rows)]);
        [(Asm::Unpacklq, 0), (Asm::Unpackhq, 0), (Asm::Unpacklq, 1), (Asm::Unpackhq, 1)]
            .map(|(asm, half)| self.op(asm, &[upper[half], lower[half]]))
    }

    fn load_scratch(&mut self, address: &Address) -> Dwords {
        let (mem, staged) = self.scratch_place(address);
        (0..address.dwords())
            .map(|n| self.load_scratch_row(mem.offset(4 * n * self.geometry.lanes()), staged))
            .collect()
    }

    pub(super) fn load_scratch_row(&mut self, mem: Mem, staged: bool) -> Operand {
        if staged {
            return self.load_lanes(&Place { mem, offsets: Offsets::Staged(OFFSETS) }, 4)[0];
        }
        self.read_vector(Asm::Movups, self.geometry.width(), mem, 4)
    }

    fn load_each_lane(&mut self, address: &Address) -> Dwords {
        let (row, (ty, unit)) = (|n: u32| DATA + ROW * n as i32, address.scalar_unit());
        (0..address.dwords()).for_each(|n| self.write_vector(Mem::at(WORKSPACE, row(n)), self.zero));
        self.each_lane(address, unit, |this, lane, mem, n| {
            let value = this.read(scalar_moves(unit as u8).0, width_of(ty), mem);
            this.set_lane_scalar(row(n), lane, ty, value);
        });
        (0..address.dwords()).map(|n| self.read_row(row(n))).collect()
    }
}

/// Where a lane is once `rows` registers of neighbouring lanes are transposed within each 128 bits.
pub fn place_after_transposing(lane: u32, rows: u32) -> u32 {
    let (in_row, in_quad) = (16 / rows, 4 / rows);
    lane % in_row / in_quad * 4 + lane / in_row * in_quad + lane % in_quad
}

/// 16 bytes of a vector.
pub enum Piece {
    Memory(Mem),
    Register(Operand),
}

/// No plan reads outside the span.
fn plan(spread: &Spread, bytes: u32) -> Plan {
    if spread.has_stride(0) {
        return Plan::Broadcast;
    }
    if bytes <= 4 && spread.has_stride(bytes) {
        return Plan::Contiguous;
    }
    if spread.span <= 16 {
        return if spread.span.is_power_of_two() { Plan::Windows(Starts::default()) } else { Plan::LaneByLane };
    }
    let mut starts = Starts::default();
    for (start, quad) in starts.iter_mut().zip(spread.offsets[..spread.lanes].chunks(4)) {
        *start = quad.iter().fold(spread.span - 16, |lowest, &offset| lowest.min(offset));
        if quad.iter().any(|offset| offset + bytes > *start + 16) {
            return Plan::LaneByLane;
        }
    }
    Plan::Windows(starts)
}
