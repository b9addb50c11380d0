//! Loads. None uses a gather instruction: those are slow on most processors, and fetch only one
//! dword where a lane often wants four.

use super::address::{Address, Dwords, MAX_DISPLACEMENT, Offsets, Place};
use super::emit::{Mem, WORKSPACE, imm};
use super::scalar::width_of;
use super::{Form, Held, Selector};
use crate::Stage;
use crate::backend::cpu::x86::code::Instr;
use crate::backend::cpu::x86::isa::{Asm, Width, Width::Xmm};
use crate::backend::cpu::x86::slow_path::scalar_moves;
use crate::backend::cpu::x86::workspace::{DATA, ROW, SHARED};
use crate::codegen::code::{File, Operand, Role};
use crate::ir::{Access, HostPointer, Input, Inst, Op, Relation, Sign, Space, Ty, Value};
use smallvec::smallvec;

/// Past this, permuting a table costs more than loading lane by lane.
const MAX_TABLE_REGISTERS: u32 = 4;

impl Selector<'_> {
    pub(super) fn load(&mut self, at: Value, inst: &Inst, access: Access) {
        let address = self.address_of_load(inst, access);
        let dwords = match address.space {
            Space::Scratch => self.load_scratch(&address),
            _ if self.needs_loop(&address) => self.load_each_lane(&address),
            Space::Global if self.shape(at).invariant && self.fetch_argument(at, &address) => return,
            _ => match &self.plan_load(at, address) {
                Some(load) => return self.load_patterned(load),
                None => self.gather(&address),
            },
        };
        self.hold_dwords(at, &dwords);
    }

    pub(super) fn address_of_load(&self, inst: &Inst, access: Access) -> Address {
        let mut address = Address::new(inst, access.space, access.bytes.into());
        // A helper lane lies outside its primitive, so even a valid shader's index may be anything there.
        let has_helpers = self.info.stage == Stage::Fragment && self.info.graphics.needs_quads;
        address.robust |= has_helpers && address.space == Space::Buffer && !self.shape(address.offset).is_uniform();
        address
    }

    /// Does the usual invariant load, such as a push constant's, if this is one.
    fn fetch_argument(&mut self, at: Value, address: &Address) -> bool {
        let ty = self.body[at].ty;
        let offset = self.body.bits(address.offset).filter(|&offset| offset < MAX_DISPLACEMENT.into());
        let (Some(offset), (Ty::B32, 4) | (Ty::B64, 8)) = (offset, (ty, address.bytes)) else { return false };
        let base = self.scalar(address.base);
        let fetched = self.fetch(width_of(ty), base, address.imm + offset as u32);
        self.hold(at, Form::Scalar, fetched);
        true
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

    pub(super) fn gather(&mut self, address: &Address) -> Dwords {
        if let Some(table) = self.small_table(address) {
            return (0..address.dwords()).map(|n| self.look_up(table.offset(4 * n), address.offset)).collect();
        }
        let place = self.gathered_place(address).unwrap_or_else(|| self.staged_place(address, &[]));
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
                let rows = [0, 1, 2, 3].map(|row| match place.offsets {
                    Offsets::Known(spread) if spread.repeats_every_four() => {
                        self.read_splat(Asm::Broadcast128, place.mem.offset(spread.offsets[row as usize]))
                    }
                    _ => self.gather_row(place, bytes, row),
                });
                self.transpose(rows).into_iter().collect()
            }
            12 => {
                let mut dwords = self.load_lanes(place, 8);
                dwords.extend(self.load_lanes(&Place { mem: place.mem.offset(8), ..*place }, 4));
                dwords
            }
            8 => {
                let qwords = [0, 2].map(|first| self.gather_row(place, bytes, first));
                smallvec![self.low_dwords(qwords), self.high_dwords(qwords)]
            }
            _ => smallvec![self.gather_row(place, bytes, 0)],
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

    /// 16 bytes from each four lanes, starting with this one of them.
    fn gather_row(&mut self, place: &Place, bytes: u32, first_in_quad: u32) -> Operand {
        let (row, in_vector) = (self.fresh(File::Vector, false), matches!(place.offsets, Offsets::InVector(_)));
        for part in 0..self.geometry.parts {
            let offsets = match place.offsets {
                Offsets::InVector(offsets) => self.in_register(File::Vector, self.part(offsets, part)),
                _ => imm(0),
            };
            let written = [
                self.part(row, part).with_role(Role::EarlyDef),
                self.spare_if(File::Vector, in_vector || bytes < 16),
                self.spare_if(File::Vector, self.geometry.evex),
                // Cold code is not worth a register that the hot code could use.
                self.spare_if(File::Scalar, in_vector && bytes < 16 && !place.has_whole_quads && !self.in_cold_code),
            ];
            let sweep = self.sweep(place, bytes, part, first_in_quad);
            self.around_memory(Instr::Gather(sweep), &written, place.mem, &[offsets]);
        }
        row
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
            return self.load_lanes(&Place::new(mem, Offsets::Staged), 4)[0];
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
