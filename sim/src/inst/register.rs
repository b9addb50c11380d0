//! Registers, sets of them, and their halves.

use std::fmt;

use smallvec::SmallVec;

/// A register, numbered as source operands are encoded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reg(pub u16);

impl Reg {
    pub const VCC: Self = Self(106);
    pub const NULL: Self = Self(124);
    pub const M0: Self = Self(125);
    pub const EXEC: Self = Self(126);
    pub const SCC: Self = Self(253);
    pub const COUNT: usize = 512;

    pub fn vgpr(number: u32) -> Self {
        Self(256 + number as u16)
    }

    pub fn is_vgpr(self) -> bool {
        self.0 >= 256
    }

    pub fn plus(self, count: usize) -> Self {
        Self(self.0 + count as u16)
    }

    /// The position among all registers.
    pub fn index(self) -> usize {
        usize::from(self.0) % Self::COUNT
    }

    /// The position in its own file.
    pub fn number(self) -> usize {
        usize::from(self.0 as u8)
    }
}

impl fmt::Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self.0 {
            106 => "vcc_lo",
            107 => "vcc_hi",
            125 => "m0",
            126 => "exec_lo",
            127 => "exec_hi",
            253 => "scc",
            256.. => return write!(f, "v{}", self.number()),
            number => return write!(f, "s{number}"),
        })
    }
}

pub type RegList = SmallVec<[Reg; 8]>;

#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub struct RegSet([u64; Reg::COUNT / 64]);

impl RegSet {
    pub fn insert(&mut self, reg: Reg) {
        self.0[reg.index() / 64] |= 1 << (reg.index() % 64);
    }

    pub fn contains(&self, reg: Reg) -> bool {
        self.0[reg.index() / 64] >> (reg.index() % 64) & 1 != 0
    }

    pub fn is_empty(&self) -> bool {
        !self.intersects(self)
    }

    #[inline(always)]
    pub fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(a, b)| *a |= b);
    }

    #[inline(always)]
    pub fn subtract(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(a, b)| *a &= !b);
    }

    #[inline(always)]
    pub fn intersects(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).fold(0, |common, (a, b)| common | a & b) != 0
    }
}

/// The part of a VGPR that a value occupies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Word,
    Low,
    High,
}

impl Part {
    pub fn half(high: bool) -> Self {
        if high { Self::High } else { Self::Low }
    }

    pub fn bits(self) -> u32 {
        if self == Self::Word { u32::MAX } else { 0xffff << self.shift() }
    }

    pub fn shift(self) -> u32 {
        if self == Self::High { 16 } else { 0 }
    }
}
