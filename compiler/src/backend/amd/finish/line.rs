//! An instruction after allocation, with its operands numbered as the hardware numbers them.

use crate::backend::amd::isa::{Instr, Mnemonic, WRITES_EXEC};
use crate::backend::amd::operand::{EXEC, INLINE_ZERO, NULL, Source};
use crate::codegen::code::{Operand, Role};
use std::ops::Range;

const LITERAL: u16 = 255;
pub const FIRST_VGPR: u16 = 256;
/// How many codes there are.
pub const CODES: usize = 512;

/// An operand of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(4))]
pub struct Field {
    /// As in a nine-bit source field: SGPRs, then constants, which nothing writes, then VGPRs.
    pub code: u16,
    pub count: u8,
    pub modifiers: u8,
}

impl Field {
    pub const OFF: Self = Self { code: NULL as u16, count: 0, modifiers: 0 };
    pub const LITERAL: Self = Self { code: LITERAL, count: 1, modifiers: 0 };

    #[inline(always)]
    pub fn of(operand: Operand) -> Self {
        let Operand { count, modifiers, .. } = operand;
        if operand.role == Role::Immediate {
            return Self { modifiers, ..Self::LITERAL };
        }
        Self { code: operand.value as u16 + FIRST_VGPR * u16::from(operand.is_vgpr()), count, modifiers }
    }

    /// Its first register, counted within its file.
    #[inline]
    pub fn number(self) -> u32 {
        (self.code % FIRST_VGPR).into()
    }

    #[inline]
    pub fn codes(self) -> Range<usize> {
        usize::from(self.code)..usize::from(self.code) + usize::from(self.count)
    }

    #[inline]
    pub fn starts_at(self, scalar: impl Into<u32>) -> bool {
        u32::from(self.code) == scalar.into()
    }

    #[inline]
    pub fn covers(self, code: u16) -> bool {
        code.wrapping_sub(self.code) < self.count.into()
    }

    #[inline]
    pub fn meets(self, codes: &Range<usize>) -> bool {
        (self.codes().start < codes.end) & (codes.start < self.codes().end)
    }

    #[inline]
    pub fn is_off(self) -> bool {
        self.count == 0
    }

    #[inline]
    pub fn is_literal(self) -> bool {
        self.code == LITERAL
    }
}

impl Source for Field {
    #[inline]
    fn is_vgpr(&self) -> bool {
        self.code >= FIRST_VGPR
    }

    #[inline]
    fn is_inline(&self) -> bool {
        (INLINE_ZERO as u16..LITERAL).contains(&self.code)
    }

    #[inline]
    fn is_sgpr(&self) -> bool {
        (self.code < INLINE_ZERO as u16) & !self.starts_at(NULL)
    }
}

/// The VGPRs of an image address after its first, where they are not consecutive.
#[derive(Clone, Copy, Debug)]
pub struct Addresses {
    pub firsts: [u8; 4],
    pub len: u8,
    /// Only the last may be a tuple.
    last_count: u8,
}

impl Addresses {
    const NONE: Self = Self { firsts: [0; 4], len: 0, last_count: 0 };

    fn of(parts: &[Operand]) -> Self {
        let firsts = std::array::from_fn(|n| parts.get(n).map_or(0, |part| part.value as u8));
        Self { firsts, len: parts.len() as u8, last_count: parts.last().map_or(0, |part| part.count) }
    }

    pub fn iter(self) -> impl Iterator<Item = Field> {
        (0..self.len).map(move |n| Field {
            code: FIRST_VGPR + u16::from(self.firsts[usize::from(n)]),
            count: if n + 1 == self.len { self.last_count } else { 1 },
            modifiers: 0,
        })
    }
}

/// One machine instruction, or a label.
#[derive(Clone, Copy, Debug)]
pub struct Line {
    pub instr: Instr,
    /// Those past `len` are `OFF`, so that a test can take a fixed number of them, and no branch.
    pub(super) operands: [Field; 5],
    /// What all its literal operands stand for.
    pub(super) literal: Option<u32>,
    pub(super) len: u8,
    pub(super) more_addresses: Addresses,
}

impl Line {
    #[inline]
    pub(super) const fn bare(instr: Instr) -> Self {
        Self { instr, operands: [Field::OFF; 5], literal: None, len: 0, more_addresses: Addresses::NONE }
    }

    pub(super) fn new(instr: impl Into<Instr>, given: &[Operand]) -> Self {
        let mut line = Self::bare(instr.into());
        line.set_operands(given);
        line
    }

    /// For a bare line.
    #[inline]
    pub(super) fn set_operands(&mut self, given: &[Operand]) {
        self.len = given.len() as u8;
        for (field, &operand) in self.operands.iter_mut().zip(given) {
            *field = Field::of(operand);
            if operand.role == Role::Immediate {
                debug_assert!(self.literal.is_none_or(|other| other == operand.value), "a line has one literal");
                self.literal = Some(operand.value);
            }
        }
    }

    /// An image instruction. An address whose parts happen to be consecutive becomes one tuple.
    pub(super) fn of_image(instr: Instr, given: &[Operand]) -> Self {
        let (fixed, more) = given.split_at(5);
        let mut line = Self::new(instr, fixed);
        let join = |whole: Operand, part: &Operand| {
            (whole.units().end == part.units().start).then_some(Operand { count: whole.count + part.count, ..whole })
        };
        match more.iter().try_fold(fixed[1], join) {
            Some(whole) => line.operands[1] = Field::of(whole),
            None => line.more_addresses = Addresses::of(more),
        }
        line
    }

    /// Whether it reads or writes any of these registers.
    pub(super) fn touches(&self, codes: &Range<usize>) -> bool {
        self.operands().iter().any(|operand| operand.meets(codes))
            || self.more_addresses.iter().any(|part| part.meets(codes))
    }

    #[inline]
    pub fn op(&self) -> Mnemonic {
        self.instr.op
    }

    #[inline]
    pub(super) fn operands(&self) -> &[Field] {
        &self.operands[..self.len.into()]
    }

    #[inline]
    pub(super) fn results(&self) -> &[Field] {
        &self.operands[..self.op().results()]
    }

    #[inline]
    pub(super) fn sources(&self) -> &[Field] {
        &self.operands[self.op().results()..self.len.into()]
    }

    /// An ALU's sources, padded with `OFF`.
    #[inline]
    pub(super) fn three_sources(&self) -> [Field; 3] {
        let sources = &self.operands[self.op().results()..][..3];
        [sources[0], sources[1], sources[2]]
    }

    #[inline]
    pub(super) fn writes_exec(&self) -> bool {
        let names_half = u32::from(self.operands[0].code & !1) == EXEC;
        self.op().has(WRITES_EXEC) || (names_half && self.op().results() != 0)
    }
}
