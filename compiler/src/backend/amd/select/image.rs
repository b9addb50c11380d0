//! Images and texel buffers.

use super::Selector;
use super::memory::atomic_forms;
use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::isa::{Instr, Mnemonic, flag};
use crate::backend::amd::operand::{OFF, constant};
use crate::codegen::code::{File, Operand};
use crate::ir::{Atomic, Dim, Flags, Inst, Op, Value, sample};

const ALL_COMPONENTS: u32 = 0xf;
/// In a sampler's first dword.
const TRUNC_COORD: u32 = 1 << 27;

fn image_atomic(atomic: Atomic) -> Mnemonic {
    match atomic {
        Atomic::SMin => image_atomic_smin,
        Atomic::SMax => image_atomic_smax,
        Atomic::UMin => image_atomic_umin,
        Atomic::UMax => image_atomic_umax,
        Atomic::And => image_atomic_and,
        Atomic::Or => image_atomic_or,
        Atomic::Xor => image_atomic_xor,
        Atomic::Exchange => image_atomic_swap,
        Atomic::CompareExchange => image_atomic_cmpswap,
        Atomic::Add | Atomic::FAdd | Atomic::FMin | Atomic::FMax => image_atomic_add,
    }
}

impl Selector<'_> {
    pub(super) fn image(&mut self, at: Value, inst: &Inst) -> Operand {
        let coherent = if inst.flags.has(Flags::COHERENT) { flag::GLC | flag::EFFECT } else { 0 };
        match inst.op {
            Op::ImageAtomic(dim, atomic) => {
                let op = if dim == Dim::Buffer { atomic_forms(atomic)[0] } else { image_atomic(atomic) };
                let instr = op.with(if atomic == Atomic::CompareExchange { 3 } else { 1 });
                self.in_place_atomic(at, inst, instr, |selector, instr, result, data| {
                    selector.texel_access(instr, inst, dim, [result, data, OFF])
                })
            }
            Op::ImageStore(dim) => {
                let (op, data) =
                    (if dim == Dim::Buffer { store_format_xyzw } else { image_store }, self.in_vgprs(inst.args[2]));
                self.texel_access(op.with(ALL_COMPONENTS).flagged(flag::EFFECT), inst, dim, [OFF, data, OFF]);
                OFF
            }
            Op::ImageLoad(dim) => {
                let op = if dim == Dim::Buffer {
                    load_format_xyzw
                } else {
                    [image_load, image_load_mip][usize::from(inst.imm == 1)]
                };
                let texel = self.code.register(File::Vector, 4);
                self.texel_access(op.with(ALL_COMPONENTS).flagged(coherent), inst, dim, [texel, OFF, OFF]);
                texel
            }
            Op::ImageSample(dim) => self.sample(inst, dim),
            _ => unreachable!("only image operations are passed"),
        }
    }

    fn sample(&mut self, inst: &Inst, dim: Dim) -> Operand {
        const FORMS: [Mnemonic; 8] = [
            image_sample_l,
            image_sample_l_o,
            image_sample_c_l,
            image_sample_c_l_o,
            image_gather4_lz,
            image_gather4_lz_o,
            image_gather4_c_lz,
            image_gather4_c_lz_o,
        ];
        let op = FORMS[(inst.imm & (sample::OFFSET | sample::COMPARE | sample::GATHER)) as usize];
        let texel = self.code.register(File::Vector, 4);
        let sampler = if inst.imm & sample::GATHER != 0 {
            self.gather_sampler(inst.args[2])
        } else {
            self.in_sgprs(inst.args[2])
        };
        let (components, filled) = match (inst.imm & sample::GATHER != 0, inst.imm & sample::COMPARE != 0) {
            (true, compare) => (if compare { 1 } else { 1 << (inst.imm >> sample::COMPONENT_SHIFT & 3) }, 4),
            (false, true) => (1, 1),
            (false, false) => (ALL_COMPONENTS, 4),
        };
        for unused in filled..4 {
            self.assign(texel.part(unused, 1), Value::ZERO);
        }
        self.texel_access(op.with(components), inst, dim, [texel.part(0, filled), OFF, sampler]);
        texel
    }

    /// A gather picks its texels as a linear filter does, also with a sampler that rounds for a nearest one.
    fn gather_sampler(&mut self, value: Value) -> Operand {
        if let Some((_, cleared)) = self.gather_sampler.filter(|known| known.0 == value) {
            return cleared;
        }
        let (sampler, cleared) = (self.in_sgprs(value), self.code.register(File::Scalar, 4));
        self.salu_into(s_and_b32, cleared.part(0, 1), &[sampler.part(0, 1), constant(!TRUNC_COORD)]);
        self.copy_units(cleared.part(1, 3), sampler.part(1, 3));
        self.gather_sampler = Some((value, cleared));
        cleared
    }

    /// `instr` comes with the components to move as its `imm`.
    fn texel_access(&mut self, instr: Instr, inst: &Inst, dim: Dim, [result, data, sampler]: [Operand; 3]) {
        let (descriptor, coordinates) = (self.in_sgprs(inst.args[0]), self.in_vgprs(inst.args[1]));
        let dimension = match dim {
            Dim::Buffer => {
                let instr = Instr { imm: 0, ..instr }.flagged(flag::INDEXED);
                return self.emit(instr, &[result, coordinates.part(0, 1), data, descriptor, constant(0)]);
            }
            Dim::D1 => 0,
            Dim::D2 => 1,
            Dim::D3 => 2,
            Dim::Cube | Dim::CubeArray => 3,
            Dim::Array1D => 4,
            Dim::Array2D => 5,
            Dim::Multi2D => 6,
            Dim::MultiArray2D => 7,
        };
        self.emit(
            Instr { imm: dimension << 4 | instr.imm, ..instr },
            &[result, coordinates, data, descriptor, sampler],
        );
    }
}
