//! Accesses that take an instruction for each lane of a register.
//!
//! They would be half of all instructions, so each is one `Sweep` until it is encoded.

use super::assembler::{Arg, Arg::Imm, Arg::Reg, Assembler};
use super::code::Geometry;
use super::isa::{Asm, R15, RAX, Width, Width::Dword, Width::Qword, Width::Xmm};
use super::workspace::{ADDRESSES, OFFSETS, ROW};

/// One register's lanes, each with `bytes` in memory.
#[derive(Clone, Copy, Debug)]
pub struct Sweep {
    pub bytes: u32,
    /// The place of the register's first lane in the wave.
    pub first_lane: u32,
    /// A gather fills 16 bytes from each four lanes. Of wide lanes, it takes this one and perhaps the next.
    pub first_in_quad: u32,
    pub disp: i32,
    pub offsets: LaneOffsets,
    /// Whether each four lanes lie end to end, though their offsets are not known.
    pub has_whole_quads: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaneOffsets {
    Known([u32; 16]),
    /// `select/extract.rs` says why they do not go through memory.
    InVector,
    /// In the workspace's row.
    Staged,
    StagedSigned,
    /// Whole addresses, in the workspace, in the order that unpacking leaves them in.
    Addresses,
}

struct Sweeper<'a> {
    out: &'a mut Assembler,
    sweep: &'a Sweep,
    width: Width,
    mem: Arg,
    /// For `InVector`: the offsets, a register for four of them, and perhaps a scalar one for two.
    offsets: Arg,
    four: Arg,
    two: Arg,
}

impl Sweep {
    /// `four` is needed unless 16 bytes are at offsets that are in no vector, and `upper` on `avx512`. With `two`, each
    /// lane must have a load of its own.
    pub fn gather(&self, out: &mut Assembler, geometry: Geometry, [result, four, upper, two, mem, offsets]: [Arg; 6]) {
        let mut sweeper = Sweeper { out, sweep: self, width: geometry.width(), mem, offsets, four, two };
        // Some processors take twice as long to insert into a whole 512-bit register.
        if geometry.evex {
            sweeper.load_eight(8, upper, result);
        }
        sweeper.load_eight(0, result, four);
        if geometry.evex {
            out.emit(Asm::Insert256, Width::Zmm, &[result, result, upper, Imm(1)]);
        }
    }

    /// The same 128 bits of all the `rows` hold four lanes, end to end. 16 bytes need no `spare`.
    pub fn scatter(&self, out: &mut Assembler, geometry: Geometry, [spare, mem, rows @ ..]: [Arg; 6]) {
        let mut sweeper =
            Sweeper { out, sweep: self, width: geometry.width(), mem, offsets: Imm(0), four: spare, two: Imm(0) };
        let in_row = self.lanes_in_16_bytes();
        for lane in (0..geometry.register_lanes()).step_by(in_row as usize) {
            sweeper.store_16_bytes(lane, rows[(lane % 4 / in_row) as usize]);
        }
    }

    fn lanes_in_16_bytes(&self) -> u32 {
        16 / self.bytes.max(4)
    }

    /// Whether the 16 bytes that start with this lane lie in memory as they do in a register.
    fn is_whole(&self, lane: u32) -> bool {
        let LaneOffsets::Known(offsets) = &self.offsets else { return self.bytes == 16 || self.has_whole_quads };
        let offsets = &offsets[lane as usize..][..self.lanes_in_16_bytes() as usize];
        self.bytes >= 4 && offsets.windows(2).all(|pair| pair[0] + self.bytes == pair[1])
    }
}

impl Sweeper<'_> {
    /// Fills the low 256 bits of `target`. If the second four lanes need a register they go first, so that `spare` may
    /// be `four`.
    fn load_eight(&mut self, first: u32, target: Arg, spare: Arg) {
        let first = first + self.sweep.first_in_quad;
        let (low, high) = if self.sweep.is_whole(first + 4) {
            (self.load_into_register(first, target), self.load_16_bytes(first + 4, target))
        } else {
            let high = self.load_16_bytes(first + 4, target);
            (self.load_into_register(first, spare), high)
        };
        self.out.emit(Asm::Insert128, Width::Ymm, &[target, low, high, Imm(1)]);
    }

    fn load_into_register(&mut self, lane: u32, target: Arg) -> Arg {
        let loaded = self.load_16_bytes(lane, target);
        if loaded != target {
            self.out.emit(Asm::Movups, Xmm, &[target, loaded]);
        }
        target
    }

    /// Returns `target`, or memory that holds the same.
    fn load_16_bytes(&mut self, lane: u32, target: Arg) -> Arg {
        if self.sweep.offsets == LaneOffsets::InVector && lane >= 4 {
            self.out.emit(Asm::Extract128, self.width, &[self.four, self.offsets, Imm(lane as i32 / 4)]);
        }
        if self.sweep.is_whole(lane) {
            return self.memory_of(lane);
        }
        let bytes = self.sweep.bytes;
        if bytes < 4 {
            self.out.emit(Asm::Pxor, Xmm, &[target; 3]);
        }
        for n in 0..self.sweep.lanes_in_16_bytes() {
            let mem = self.memory_of(lane + n);
            match (bytes, n) {
                (8, 0) => self.out.emit(Asm::Movq, Xmm, &[target, mem]),
                (8, _) => self.out.emit(Asm::Movhps, Xmm, &[target, target, mem]),
                (4, 0) => self.out.emit(Asm::Movd, Xmm, &[target, mem]),
                _ => {
                    let insert = [Asm::Pinsrb, Asm::Pinsrw, Asm::Pinsrd][bytes.ilog2() as usize];
                    self.out.emit(insert, Xmm, &[target, target, mem, Imm((4 * n / bytes) as i32)]);
                }
            }
        }
        target
    }

    fn store_16_bytes(&mut self, lane: u32, row: Arg) {
        let quad = Imm(lane as i32 / 4);
        if self.sweep.is_whole(lane) {
            let mem = self.memory_of(lane);
            return match lane {
                0..4 => self.out.emit(Asm::MovupsStore, Xmm, &[mem, row]),
                _ => self.out.emit(Asm::Extract128, self.width, &[mem, row, quad]),
            };
        }
        if lane >= 4 {
            self.out.emit(Asm::Extract128, self.width, &[self.four, row, quad]);
        }
        let (bytes, piece) = (self.sweep.bytes, if lane < 4 { row } else { self.four });
        for n in 0..self.sweep.lanes_in_16_bytes() {
            let mem = self.memory_of(lane + n);
            match (bytes, n) {
                (8, _) => self.out.emit([Asm::MovqStore, Asm::MovhpsStore][n as usize], Xmm, &[mem, piece]),
                (4, 0) => self.out.emit(Asm::MovdStore, Xmm, &[mem, piece]),
                _ => {
                    let extract = [Asm::Pextrb, Asm::Pextrw, Asm::Pextrd][bytes.ilog2() as usize];
                    self.out.emit(extract, Xmm, &[mem, piece, Imm((4 * n / bytes) as i32)]);
                }
            }
        }
    }

    /// Good until the next lane's is asked for.
    fn memory_of(&mut self, lane: u32) -> Arg {
        let Arg::Mem(address, disp) = self.mem else { unreachable!("a sweep has a memory operand") };
        let in_wave = (self.sweep.first_lane + lane) as i32;
        let (asm, width, place) = match &self.sweep.offsets {
            LaneOffsets::Known(offsets) => {
                return Arg::Mem(address, disp.wrapping_add(offsets[lane as usize] as i32));
            }
            LaneOffsets::InVector => return Arg::indexed(address.base(), self.extract_offset(lane), 0, disp),
            LaneOffsets::Staged => (Asm::Mov, Dword, OFFSETS + 4 * in_wave),
            LaneOffsets::StagedSigned => (Asm::Movsxd, Qword, OFFSETS + 4 * in_wave),
            LaneOffsets::Addresses => {
                (Asm::Mov, Qword, ADDRESSES + ROW * (in_wave / 2 % 2) + in_wave / 4 * 16 + in_wave % 2 * 8)
            }
        };
        self.out.emit(asm, width, &[Reg(RAX), Arg::at(R15, place)]);
        Arg::indexed(address.base(), RAX, 0, disp)
    }

    /// Returns the register that has it.
    fn extract_offset(&mut self, lane: u32) -> u8 {
        let from = if lane < 4 { self.offsets } else { self.four };
        match (self.two, lane % 4) {
            (Reg(two), 1 | 3) => {
                self.out.emit(Asm::Shr, Qword, &[self.two, Imm(32)]);
                return two;
            }
            (Reg(_), 0) => self.out.emit(Asm::MovqToScalar, Xmm, &[self.two, from]),
            (Reg(_), _) => self.out.emit(Asm::Pextrq, Xmm, &[self.two, from, Imm(1)]),
            (_, 0) => self.out.emit(Asm::MovdStore, Xmm, &[Reg(RAX), from]),
            (_, place) => self.out.emit(Asm::Pextrd, Xmm, &[Reg(RAX), from, Imm(place as i32)]),
        }
        if let Reg(_) = self.two {
            self.out.emit(Asm::Mov, Dword, &[Reg(RAX), self.two]);
        }
        RAX
    }
}
