//! Gets values into the form in which an instruction can read them.

use super::Selector;
use crate::backend::amd::isa::{CARRY_OUT, Instr, MASK_IN, Mnemonic, ONE_SCALAR};
use crate::backend::amd::operand::{self, EXEC, Source, constant};
use crate::codegen::code::{File, Operand, Role};
use crate::ir::{Float, Ty, Value};

/// How many copies of scalars a block remembers; each may hold a VGPR.
const MAX_VECTOR_COPIES: usize = 4;
/// The same for 64-bit constants, and SGPR pairs.
const MAX_WIDE_CONSTANTS: usize = 16;
/// The same for literals, and SGPRs.
const MAX_LITERALS: usize = 8;

impl Selector<'_> {
    pub(super) fn mask_dwords(&self) -> u32 {
        self.info.wave_size / 32
    }

    pub(super) fn exec(&self) -> Operand {
        operand::scalar(EXEC, self.mask_dwords() as u8)
    }

    /// A lane mask of all zeros or all ones.
    pub(super) fn mask_constant(&self, ones: bool) -> Operand {
        Operand { count: self.mask_dwords() as u8, ..constant(if ones { u32::MAX } else { 0 }) }
    }

    /// The form of a scalar `_b32` instruction that takes lane masks.
    pub(super) fn for_masks(&self, op: Mnemonic) -> Mnemonic {
        if self.info.wave_size == 64 { op.wide() } else { op }
    }

    /// A value as a source of its own width.
    #[inline(always)]
    pub(super) fn source(&mut self, value: Value) -> Operand {
        match self.body.bits(value) {
            Some(bits) => self.constant_source(value, bits),
            None => self.home(value),
        }
    }

    #[inline(never)]
    fn constant_source(&mut self, value: Value, bits: u64) -> Operand {
        match self.body.ty(value) {
            Ty::Bool => self.mask_constant(bits != 0),
            Ty::B64 => operand::inline(bits, Float::F64)
                .filter(|_| (bits as i64).unsigned_abs() <= 64)
                .unwrap_or_else(|| self.wide_constant(value)),
            _ => constant(bits as u32),
        }
    }

    fn wide_constant(&mut self, value: Value) -> Operand {
        let mut recent = self.tables.wide_constants.iter().rev().take(MAX_WIDE_CONSTANTS);
        recent.find(|known| known.0 == value).map(|known| known.1).unwrap_or_else(|| {
            let pair = self.in_sgprs(value);
            self.tables.wide_constants.push((value, pair));
            pair
        })
    }

    /// An instruction has room for one literal only.
    fn literal_in_sgpr(&mut self, literal: Operand) -> Operand {
        let mut recent = self.tables.literals.iter().rev().take(MAX_LITERALS);
        let register = recent.find(|known| known.0 == literal.value).map(|known| known.1).unwrap_or_else(|| {
            let register = self.code.register(File::Scalar, 1);
            self.code.copy(register, Operand::immediate(literal.value));
            self.tables.literals.push((literal.value, register));
            register
        });
        Operand { modifiers: literal.modifiers, ..register }
    }

    /// One dword of a `B64`.
    pub(super) fn half(&self, value: Value, index: u32) -> Operand {
        match (self.body.bits(value), self.body.args_of(value, crate::ir::Op::Pack64)) {
            (Some(bits), _) => constant((bits >> (32 * index)) as u32),
            (_, Some(halves)) => self
                .body
                .bits(halves[index as usize])
                .map_or_else(|| self.home(halves[index as usize]), |bits| constant(bits as u32)),
            _ => self.home(value).part(index, 1),
        }
    }

    pub(super) fn in_sgprs(&mut self, value: Value) -> Operand {
        self.in_file(File::Scalar, value)
    }

    pub(super) fn in_vgprs(&mut self, value: Value) -> Operand {
        if self.body.ty(value) != Ty::B32 {
            return self.in_file(File::Vector, value);
        }
        let source = self.body.bits(value).map_or_else(|| self.home(value), |bits| Operand::immediate(bits as u32));
        self.copy_to_vgprs(source)
    }

    fn in_file(&mut self, file: File, value: Value) -> Operand {
        if !value.is_constant() && self.home(value).file == file {
            return self.home(value);
        }
        let register = self.code.register(file, self.body.ty(value).dwords());
        self.assign(register, value);
        register
    }

    /// The same source, read from VGPRs.
    pub(super) fn copy_to_vgprs(&mut self, source: Operand) -> Operand {
        if source.is_vgpr() {
            return source;
        }
        let plain = Operand { modifiers: 0, ..source };
        let known = self.tables.vector_copies.iter().find(|copy| copy.0 == plain).map(|copy| copy.1);
        let copy = known.unwrap_or_else(|| {
            let copy = self.code.register(File::Vector, source.count.into());
            self.copy_units(copy, plain);
            if self.tables.vector_copies.len() == MAX_VECTOR_COPIES {
                self.tables.vector_copies.remove(0);
            }
            self.tables.vector_copies.push((plain, copy));
            copy
        });
        Operand { modifiers: source.modifiers, ..copy }
    }

    /// Writes a value to a register of either file. A copy to SGPRs takes the first lane's.
    /// An undefined value is zero, so that no shader sees what another left in a register.
    pub(super) fn assign(&mut self, to: Operand, value: Value) {
        if let Some(bits) = self.body.bits(value) {
            let bits = if self.body.ty(value) == Ty::Bool { bits.wrapping_neg() } else { bits };
            for dword in 0..to.count.into() {
                self.code.copy(to.part(dword, 1), Operand::immediate((bits >> (32 * dword)) as u32));
            }
        } else {
            self.code.copy(to, self.home(value));
        }
    }

    /// Copies dword by dword, which asks nothing of the source's alignment.
    pub(super) fn copy_units(&mut self, to: Operand, from: Operand) {
        for dword in 0..to.count.into() {
            self.code.copy(to.part(dword, 1), from.part(dword, 1));
        }
    }

    /// A scalar instruction with a new register of `dwords` as its result.
    pub(super) fn salu(&mut self, instr: impl Into<Instr>, dwords: u32, sources: &[Operand]) -> Operand {
        let result = self.code.register(File::Scalar, dwords);
        self.salu_into(instr, result, sources);
        result
    }

    pub(super) fn salu_into(&mut self, instr: impl Into<Instr>, result: Operand, sources: &[Operand]) {
        let instr = instr.into();
        match *sources {
            [first, second] if first.role == Role::Immediate && second.role == Role::Immediate => {
                let register = self.code.register(File::Scalar, 1);
                self.code.copy(register, first);
                self.emit_one(instr, result, &[register, second]);
            }
            _ => self.emit_one(instr, result, sources),
        }
    }

    /// A vector instruction with a new register of `dwords` as its result.
    #[inline]
    pub(super) fn valu(&mut self, instr: impl Into<Instr>, dwords: u32, sources: &[Operand]) -> Operand {
        let result = self.code.register(File::Vector, dwords);
        self.valu_into(instr.into(), &[result], sources);
        result
    }

    /// Emits a vector instruction, first moving to VGPRs the scalars that it has no room for.
    pub(super) fn valu_into(&mut self, instr: Instr, results: &[Operand], sources: &[Operand]) {
        let mut scalars = sources.iter().filter(|source| !source.is_vgpr() && !source.is_inline());
        match *results {
            [result] if (self.info.wave_size == 32 || result.is_vgpr()) && scalars.nth(1).is_none() => {
                self.emit_one(instr, result, sources);
            }
            _ => self.valu_with_scalars(instr, results, sources),
        }
    }

    #[inline(never)]
    fn valu_with_scalars(&mut self, instr: Instr, results: &[Operand], sources: &[Operand]) {
        let mut operands = [results[0]; 5];
        operands[1] = results[results.len() - 1];
        let mut room = if instr.op.has(ONE_SCALAR) { 1 } else { 2 };
        let mut taken = [operand::OFF; 2];
        // From the last, since a lane mask has to stay where it is.
        for (index, mut source) in sources.iter().copied().enumerate().rev() {
            let is_other_literal = |other: &Operand| other.role == Role::Immediate && other.value != source.value;
            if source.role == Role::Immediate && room != 0 && taken.iter().any(is_other_literal) {
                source = self.literal_in_sgpr(source);
            }
            let plain = Operand { modifiers: 0, ..source };
            operands[results.len() + index] = if source.is_vgpr() || source.is_inline() || taken.contains(&plain) {
                source
            } else if room == 0 {
                self.copy_to_vgprs(source)
            } else {
                room -= 1;
                taken[room] = plain;
                source
            };
        }
        // A wave64 writes the first half of a mask before its second half reads the sources.
        if self.info.wave_size == 64 && taken.iter().any(Operand::is_sgpr) {
            let is_mask =
                |result: &&mut Operand| result.is_sgpr() && (instr.op.has(CARRY_OUT | MASK_IN) || result.count == 2);
            operands[..results.len()]
                .iter_mut()
                .filter(is_mask)
                .for_each(|mask| *mask = mask.with_role(Role::EarlyDef));
        }
        self.emit(instr, &operands[..results.len() + sources.len()]);
    }
}
