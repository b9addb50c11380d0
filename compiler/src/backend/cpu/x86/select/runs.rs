//! Loads and stores of the rasterizer's own memory, in which each run of lanes lies end to end: a quad's four dwords
//! of a vertex, or two pixels in a row. All lanes take part, whatever the mask.

use super::Selector;
use super::address::{Address, Dwords};
use super::emit::{Mem, imm};
use super::extract::Extractor;
use super::load::Piece;
use super::vector::ZERO_BYTE;
use crate::backend::cpu::shape::{Kind, MAX_LANES};
use crate::backend::cpu::x86::isa::{Asm, Width::Dword, Width::Xmm};
use crate::codegen::code::{File, Operand};
use crate::ir::{Access, Flags, Inst, Op, Space, Ty, Value};

/// By lane. Those of a run have its first's.
pub type Scalars = [Operand; MAX_LANES];

struct Runs {
    mem: Mem,
    offsets: Scalars,
}

impl Runs {
    fn of(&self, lane: u32) -> Mem {
        self.mem.plus(self.offsets[lane as usize])
    }
}

impl Selector<'_> {
    pub(super) fn load_runs(&mut self, at: Value, inst: &Inst, lanes: u32, bytes: u32) {
        let place = self.place_of_runs(inst, lanes);
        let dwords: Dwords = if lanes * bytes == 16 {
            let from = |first: u32| self.by_quads(|_, quad| Piece::Memory(place.of(4 * quad + first)));
            match (0..4).step_by(lanes as usize).map(from).collect::<Dwords>()[..] {
                [a, b, c, d] => self.transpose([a, b, c, d]).into_iter().collect(),
                [a, b] => [self.low_dwords([a, b]), self.high_dwords([a, b])].into_iter().collect(),
                ref whole => whole.into(),
            }
        } else {
            let mut pairs = self.by_quads(|this, quad| Piece::Register(this.load_two_pairs(&place, 4 * quad, bytes)));
            if bytes < 4 {
                let bytes = bytes as u8;
                let spread = self.byte_control(|lane, byte| {
                    if byte < bytes { lane % 4 / 2 * 8 + lane % 2 * bytes + byte } else { ZERO_BYTE }
                });
                pairs = self.op(Asm::Pshufb, &[pairs, spread]);
            }
            [pairs].into_iter().collect()
        };
        self.hold_dwords(at, &dwords);
    }

    /// Each pair at the start of a qword.
    fn load_two_pairs(&mut self, place: &Runs, lane: u32, bytes: u32) -> Operand {
        let (first, both) = (place.of(lane), self.register(File::Vector));
        let low = match bytes {
            1 => self.read(Asm::Broadcastw, Xmm, first),
            2 => self.read(Asm::Movd, Xmm, first),
            _ => self.read(Asm::Movq, Xmm, first),
        };
        let second = place.of(lane + 2);
        match bytes {
            1 => self.with_memory(Asm::Pinsrw, Xmm, &[both.def(), low], second, &[imm(4)]),
            2 => self.with_memory(Asm::Pinsrd, Xmm, &[both.def(), low], second, &[imm(2)]),
            _ => self.with_memory(Asm::Movhps, Xmm, &[both.def(), low], second, &[]),
        }
        both
    }

    /// From the last run to the first, so that where two are in one place the earlier stays.
    pub(super) fn store_runs(&mut self, inst: &Inst, lanes: u32, bytes: u32) {
        let data = self.dwords_of(inst.args[2]);
        let mut rows = self.interleave(&data);
        if bytes < 4 {
            let bytes = bytes as u8;
            let packing = self.byte_control(|place, byte| place % 4 / 2 * 8 + byte / bytes % 2 * 4 + byte % bytes);
            rows[0] = self.op(Asm::Pshufb, &[rows[0], packing]);
        }
        let (place, width) = (self.place_of_runs(inst, lanes), self.geometry.width());
        for first in (0..self.geometry.lanes()).step_by(4).rev() {
            let (part, quad) = (first / self.geometry.register_lanes(), first % self.geometry.register_lanes() / 4);
            let rows: Dwords = rows.iter().map(|&row| self.in_register(File::Vector, self.part(row, part))).collect();
            if lanes * bytes == 16 {
                for (n, &row) in rows.iter().enumerate().rev() {
                    let mem = place.of(first + lanes * n as u32);
                    match quad {
                        0 => self.with_memory(Asm::MovupsStore, Xmm, &[], mem, &[row]),
                        _ => self.with_memory(Asm::Extract128, width, &[], mem, &[row, imm(quad)]),
                    }
                }
                continue;
            }
            let pairs =
                if quad == 0 { rows[0] } else { self.one(Asm::Extract128, width, &[rows[0]], Some(quad as u8)) };
            for pair in [1, 0] {
                let mem = place.of(first + 2 * pair);
                match bytes {
                    1 => self.with_memory(Asm::Pextrw, Xmm, &[], mem, &[pairs, imm(4 * pair)]),
                    2 => self.with_memory(Asm::Pextrd, Xmm, &[], mem, &[pairs, imm(2 * pair)]),
                    _ => self.with_memory([Asm::MovqStore, Asm::MovhpsStore][pair as usize], Xmm, &[], mem, &[pairs]),
                }
            }
        }
    }

    /// Each run's memory operand. One set of offsets serves many accesses, so it is made scalars once.
    fn place_of_runs(&mut self, inst: &Inst, lanes: u32) -> Runs {
        let (base, value) = (self.scalar(inst.base()), inst.offset());
        let mem = Mem::at(self.in_register(File::Scalar, base), inst.imm as i32);
        if let Some(&(scope, offsets)) = self.buffers.run_offsets.get(&(value, lanes))
            && self.buffers.open_scopes[scope as usize]
        {
            return Runs { mem, offsets };
        }
        let offsets = self.reload_by_quad(value).unwrap_or_else(|| {
            let extractor = Extractor::new(self.vector(value), false);
            self.for_each_run(lanes, |this, lane| this.extract_lane(&extractor, lane))
        });
        self.buffers.run_offsets.insert((value, lanes), (self.scope, offsets));
        Runs { mem, offsets }
    }

    fn for_each_run(&mut self, lanes: u32, mut scalar: impl FnMut(&mut Self, u32) -> Operand) -> Scalars {
        let mut scalars = [imm(0); MAX_LANES];
        for first in (0..self.geometry.lanes()).step_by(lanes as usize) {
            scalars[first as usize..][..lanes as usize].fill(scalar(self, first));
        }
        scalars
    }

    /// A multiple of a dword that each quad has loaded, by scalar loads: those need not wait for the vector unit.
    fn reload_by_quad(&mut self, value: Value) -> Option<Scalars> {
        let (value, factor) = self.body.as_scaled(value).unwrap_or((value, 1));
        let &Inst { op: Op::QuadLane(dword), args: [loaded, ..], .. } = self.body.def(value)? else { return None };
        let load = self.body.def(loaded).filter(|load| load.flags.has(Flags::READ_ONLY) && load.ty == Ty::B32)?;
        let runs = match load.op {
            Op::LoadRuns(4, 4) => self.place_of_runs(load, 4),
            Op::Load(Access { space: Space::Global, bytes: 4, .. }) => self.place_of_row(load)?,
            _ => return None,
        };
        Some(self.for_each_run(4, |this, lane| {
            let dword = this.read(Asm::Mov, Dword, runs.of(lane).offset(4 * u32::from(dword)));
            this.scalar_op(Op::IMul, Ty::B32, [dword, imm(factor as u32), imm(0)])
        }))
    }

    /// Of a load whose lanes all lie end to end.
    fn place_of_row(&mut self, load: &Inst) -> Option<Runs> {
        let address = Address::new(load, Space::Global, 4);
        self.spread(&address).filter(|spread| {
            spread.has_stride(4) && spread.lowest == 0 && self.shape(address.offset).kind == Kind::Exact
        })?;
        let (base, origin) = (self.scalar(address.base), self.scalar(address.offset));
        let mem = Mem::at(self.in_register(File::Scalar, base), address.imm as i32)
            .plus(self.in_register(File::Scalar, origin));
        Some(Runs { mem, offsets: std::array::from_fn(|lane| imm(4 * lane as u32)) })
    }
}
