//! Images and texel buffers.

use super::atomic::atomic_forms;
use super::{Selector, Tables};
use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::isa::{Instr, Mnemonic, flag};
use crate::backend::amd::lower::Form;
use crate::backend::amd::operand::{OFF, constant};
use crate::codegen::code::{File, Operand};
use crate::ir::{Atomic, CubePart, Dim, Flags, Float, Inst, Op, Ty, Value};
use smallvec::{SmallVec, smallvec};

const ALL_COMPONENTS: u32 = 0xf;
/// In `Tables::read_components`: the value is a texel whose register holds only those components.
const TRIMMED: u8 = 0x80;
const MAX_ADDRESS_PARTS: usize = 5;
/// In a sampler's first dword.
const TRUNC_COORD: u32 = 1 << 27;
/// A gather picks texels as a linear filter does, from the first level: it takes neither a sampler's
/// rounding for nearest filters nor, in the second dword, its range of levels.
const FOR_GATHERS: &[(usize, Mnemonic, u32)] = &[(0, s_and_b32, !TRUNC_COORD), (1, s_and_b32, 0)];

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
        Atomic::Add => image_atomic_add,
        Atomic::FAdd | Atomic::FMin | Atomic::FMax => unreachable!("the front end makes loops of these"),
    }
}

/// How far after a texel its parts are sought.
const MAX_PARTS_DISTANCE: usize = 16;

impl Selector<'_> {
    pub(super) fn image(&mut self, at: Value, inst: &Inst) -> Operand {
        let coherent = if inst.flags.has(Flags::COHERENT) { flag::GLC | flag::EFFECT } else { 0 };
        match inst.op {
            Op::ImageAtomic(dim, atomic) => {
                let buffer_form = atomic_forms(atomic)[inst.ty.dwords() as usize - 1];
                let (op, data) =
                    (if dim == Dim::Buffer { buffer_form } else { image_atomic(atomic) }, self.in_vgprs(inst.data()));
                let instr = op.with((1 << data.count) - 1);
                self.in_place_atomic(at, data, instr, |selector, instr, result, data| {
                    selector.texel_access(instr, inst, dim, [result, data, OFF])
                })
            }
            Op::ImageStore(dim) => {
                let (op, data) =
                    (if dim == Dim::Buffer { store_format_xyzw } else { image_store }, self.in_vgprs(inst.args[2]));
                self.texel_access(op.with(ALL_COMPONENTS).flagged(flag::EFFECT), inst, dim, [OFF, data, OFF]);
                OFF
            }
            Op::ImageLoad(Dim::Buffer) => {
                let texel = self.code.register(File::Vector, 4);
                self.texel_access(load_format_xyzw.with(0).flagged(coherent), inst, Dim::Buffer, [texel, OFF, OFF]);
                texel
            }
            Op::ImageLoad(dim) => {
                let (op, read) =
                    (if inst.imm == 1 { image_load_mip } else { image_load }, self.read_components(at, 0xf));
                let texel = self.code.register(File::Vector, read.count_ones());
                self.texel_access(op.with(read).flagged(coherent), inst, dim, [texel, OFF, OFF]);
                texel
            }
            Op::Filter(dim) | Op::FilterQuads(dim) => self.sample(at, inst, dim),
            _ => unreachable!("only image operations are passed"),
        }
    }

    fn sample(&mut self, at: Value, inst: &Inst, dim: Dim) -> Operand {
        let form = Form(inst.imm);
        let (components, dwords, sampler) = match form.gathered() {
            Some(component) => (1 << component, 4, self.patched(inst.sampler(), FOR_GATHERS)),
            None => {
                let read = self.read_components(at, form.components());
                (read, read.count_ones(), self.in_sgprs(inst.sampler()))
            }
        };
        let texel = self.code.register(File::Vector, dwords);
        self.texel_access(form.mnemonic().with(components), inst, dim, [texel, OFF, sampler]);
        texel
    }

    /// Those of the `available` components that something reads. The texel's register holds only them.
    fn read_components(&mut self, texel: Value, available: u8) -> u32 {
        let Tables { read_components, uses, .. } = self.tables;
        read_components.grow(self.body.len(), 0);
        // Its parts are taken right after it. Any other use may need them all.
        let parts = texel.next().until(self.body.end()).take(MAX_PARTS_DISTANCE).filter(|&part| {
            self.body[part].op == Op::Extract && (self.body[part].args[0], self.body[part].ty) == (texel, Ty::B32)
        });
        let (count, components) = parts.fold((0, 0), |(count, components), part| {
            (count + 1, components | u8::from(uses[part.index()] != 0) << self.body[part].imm.min(4))
        });
        let read = if count == uses[texel.index()] { (components & available).max(1) } else { available };
        read_components[texel] = read | TRIMMED;
        read.into()
    }

    /// Where a tuple's register has this dword.
    pub(super) fn place_in_tuple(&self, tuple: Value, dword: u32) -> u32 {
        match self.tables.read_components.get(tuple) {
            Some(&read) if read & TRIMMED != 0 && read >> dword & 1 != 0 => (read & ((1 << dword) - 1)).count_ones(),
            Some(&read) if read & TRIMMED != 0 => 0,
            _ => dword,
        }
    }

    pub(super) fn cube(&mut self, inst: &Inst, part: CubePart) -> Operand {
        let op = match part {
            CubePart::Face => v_cubeid_f32,
            CubePart::S => v_cubesc_f32,
            CubePart::T => v_cubetc_f32,
            CubePart::Major => v_cubema_f32,
        };
        let sources = inst.args.map(|value| self.float_source(value, Float::F32));
        self.valu(op, 1, &sources)
    }

    /// An address as one tuple or, where that would take copies, in up to five parts.
    fn address(&mut self, inst: &Inst) -> SmallVec<[Operand; MAX_ADDRESS_PARTS]> {
        let (tuple, body) = (inst.coordinates(), self.body);
        // In the loop over a quad's descriptors, the lanes that have had their turn still lend their coordinates.
        if let Some(&opener) = self.loops.last().filter(|&&opener| inst.op.needs_quads() && tuple < opener) {
            self.tables.outliving.push((opener, self.home(tuple)));
            return smallvec![self.home(tuple)];
        }
        let parts = if body[tuple].op == Op::Tuple { body.operands(&body[tuple]) } else { &[] };
        let is_shared = |&part: &Value| {
            self.in_vgpr(part)
                && (self.tables.uses[part.index()] > 1 || matches!(body[part].op, Op::Extract | Op::Input(_)))
        };
        if parts.len() != body[tuple].ty.dwords() as usize || !parts.iter().any(is_shared) {
            return smallvec![self.in_vgprs(tuple)];
        }
        let (single, rest) =
            parts.split_at(if parts.len() > MAX_ADDRESS_PARTS { MAX_ADDRESS_PARTS - 1 } else { parts.len() });
        let mut address: SmallVec<_> = single.iter().map(|&part| self.in_vgprs(part)).collect();
        if !rest.is_empty() {
            let last = self.code.register(File::Vector, rest.len() as u32);
            rest.iter().zip(0..).for_each(|(&part, dword)| self.assign(last.part(dword, 1), part));
            address.push(last);
        }
        address
    }

    /// `instr` comes with the components to move as its `imm`.
    fn texel_access(&mut self, instr: Instr, inst: &Inst, dim: Dim, [result, data, sampler]: [Operand; 3]) {
        let (descriptor, address) = (self.in_sgprs(inst.image()), self.address(inst));
        let dimension = match dim {
            Dim::Buffer => {
                let instr = Instr { imm: 0, ..instr }.flagged(flag::INDEXED);
                return self.emit(instr, &[result, address[0].part(0, 1), data, descriptor, constant(0)]);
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
        let mut operands: SmallVec<[Operand; 9]> = smallvec![result, address[0], data, descriptor, sampler];
        operands.extend_from_slice(&address[1..]);
        self.emit(Instr { imm: dimension << 4 | instr.imm, ..instr }, &operands);
    }
}
