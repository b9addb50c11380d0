//! The register files, each with a shadow that says which bits are poison.

use super::{GARBAGE, lanes_where, per_lane};
use crate::alu::{Row, Shadowed};
use crate::fault::{Result, require, trap};
use crate::inst::{Part, Reg, Scalar};

/// SGPRs and the special scalar registers, by operand number.
pub struct Scalars {
    values: [u32; 256],
    poison: [u32; 256],
}

impl Scalars {
    pub fn new() -> Self {
        let mut scalars = Self { values: [GARBAGE; 256], poison: [u32::MAX; 256] };
        scalars.set_scc(Shadowed::flag(true, true));
        scalars
    }

    #[inline(always)]
    pub fn word(&self, reg: Reg) -> Shadowed {
        Shadowed { value: self.values[reg.number()].into(), poison: self.poison[reg.number()].into() }
    }

    #[inline(always)]
    pub fn get(&self, scalar: Scalar) -> Shadowed {
        match scalar {
            Scalar::Constant(value) => Shadowed::clean(value),
            Scalar::Word(reg) => self.word(reg),
            Scalar::Pair(reg) => {
                let (low, high) = (self.word(reg), self.word(reg.plus(1)));
                Shadowed { value: low.value | high.value << 32, poison: low.poison | high.poison << 32 }
            }
        }
    }

    /// A value that must be free of poison, because it is used as `what`.
    #[inline(always)]
    pub fn clean(&self, scalar: Scalar, what: &str) -> Result<u64> {
        match (self.get(scalar), scalar) {
            (Shadowed { poison: poison @ 1.., .. }, Scalar::Word(reg) | Scalar::Pair(reg)) => {
                trap!(Poison, "{what} comes from {reg}, whose bits {poison:#x} were never written")
            }
            (Shadowed { value, .. }, _) => Ok(value),
        }
    }

    #[inline(always)]
    pub fn descriptor<const DWORDS: usize>(&self, first: Reg) -> Result<[u32; DWORDS]> {
        let mut words = [0; DWORDS];
        for (i, word) in words.iter_mut().enumerate() {
            *word = self.clean(Scalar::Word(first.plus(i)), "a descriptor")? as u32;
        }
        Ok(words)
    }

    /// Poison in EXEC is a divergent branch on poison.
    #[inline(always)]
    pub fn set(&mut self, first: Reg, dwords: usize, new: Shadowed) -> Result {
        let poison = if dwords == 2 { new.poison } else { new.poison & 0xffff_ffff };
        require!(
            poison == 0 || first.0 & !1 != Reg::EXEC.0,
            Poison,
            "EXEC gets bits {poison:#x} that were never written"
        );
        (self.values[first.number()], self.poison[first.number()]) = (new.value as u32, poison as u32);
        if dwords == 2 {
            let second = first.plus(1).number();
            (self.values[second], self.poison[second]) = ((new.value >> 32) as u32, (poison >> 32) as u32);
        }
        Ok(())
    }

    /// For what the hardware or memory provides, which is never poison.
    pub fn set_clean(&mut self, reg: Reg, value: u32) {
        (self.values[reg.number()], self.poison[reg.number()]) = (value, 0);
    }

    #[inline(always)]
    pub fn set_scc(&mut self, flag: Shadowed) {
        (self.values[Reg::SCC.number()], self.poison[Reg::SCC.number()]) = (flag.value as u32, flag.poison as u32);
    }

    /// The active lanes of one half of the wave.
    #[inline(always)]
    pub fn exec(&self, half: usize) -> u32 {
        self.values[Reg::EXEC.plus(half).number()]
    }
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct AlignedRow(Row);

/// The VGPRs of 32 lanes.
pub struct Vgprs {
    values: Vec<AlignedRow>,
    /// Counts only where `tainted` says so, which lets a clean write leave it alone.
    poison: Vec<Row>,
    /// For each register's low and high 16 bits, the lanes that have any poison there.
    tainted: [[u32; 2]; 256],
}

impl Vgprs {
    pub fn new(count: usize) -> Self {
        Self { values: vec![AlignedRow([0; 32]); count], poison: vec![[0; 32]; count], tainted: [[0; 2]; 256] }
    }

    pub fn reset(&mut self) {
        self.values.fill(AlignedRow([GARBAGE; 32]));
        self.poison.fill([u32::MAX; 32]);
        self.tainted[..self.values.len()].fill([u32::MAX; 2]);
    }

    #[inline(always)]
    pub fn row(&self, reg: Reg) -> &Row {
        &self.values[reg.number()].0
    }

    /// The lanes with poison in the low or the high 16 bits.
    #[inline(always)]
    pub fn tainted_half(&self, reg: Reg, high: bool) -> u32 {
        self.tainted[reg.number()][usize::from(high)]
    }

    #[inline(always)]
    pub fn tainted(&self, reg: Reg) -> u32 {
        self.tainted_half(reg, false) | self.tainted_half(reg, true)
    }

    pub fn tainted_part(&self, reg: Reg, part: Part) -> u32 {
        if part == Part::Word { self.tainted(reg) } else { self.tainted_half(reg, part == Part::High) }
    }

    pub fn poison(&self, reg: Reg) -> Row {
        let ([low, high], row) = (self.tainted[reg.number()], &self.poison[reg.number()]);
        per_lane(|lane| row[lane] & (spread(low, lane) & 0xffff | spread(high, lane) << 16))
    }

    /// One lane of one or two registers.
    pub fn get(&self, first: Reg, dwords: usize, lane: usize) -> Shadowed {
        (0..dwords).map(|i| first.plus(i)).rev().fold(Shadowed::default(), |high, reg| {
            let poison = if self.tainted(reg) >> lane & 1 == 0 { 0 } else { self.poison(reg)[lane] };
            Shadowed {
                value: high.value << 32 | u64::from(self.row(reg)[lane]),
                poison: high.poison << 32 | u64::from(poison),
            }
        })
    }

    pub fn set(&mut self, first: Reg, dwords: usize, lane: usize, new: Shadowed) {
        for i in 0..dwords {
            self.set_part(first.plus(i), Part::Word, lane, (new.value >> (32 * i)) as u32);
            if new.poison != 0 {
                self.taint(first.plus(i), Part::Word, 1 << lane, &[(new.poison >> (32 * i)) as u32; 32]);
            }
        }
    }

    pub fn set_part(&mut self, reg: Reg, part: Part, lane: usize, value: u32) {
        let word = &mut self.values[reg.number()].0[lane];
        *word = *word & !part.bits() | value << part.shift() & part.bits();
        self.untaint(reg, part, 1 << lane);
    }

    /// A register whose `bits` must be free of poison in `lanes`, because they are used as `what`.
    #[inline(always)]
    pub fn clean(&self, reg: Reg, bits: u32, lanes: u32, what: &str) -> Result<&Row> {
        if self.tainted(reg) & lanes != 0 {
            self.check_bits(reg, bits, lanes, what)?;
        }
        Ok(self.row(reg))
    }

    fn check_bits(&self, reg: Reg, bits: u32, lanes: u32, what: &str) -> Result {
        let poison = self.poison(reg);
        let Some(lane) = super::lanes(lanes & lanes_where(|lane| poison[lane] & bits != 0)).next() else {
            return Ok(());
        };
        trap!(
            Poison,
            "{what} comes from {reg}, whose bits {:#x} were never written in lane {lane}",
            poison[lane] & bits
        )
    }

    /// Writes clean values. A half takes the low 16 bits of each.
    #[inline(always)]
    pub fn write(&mut self, reg: Reg, part: Part, lanes: u32, new: &Row) {
        let row = &mut self.values[reg.number()].0;
        if lanes == u32::MAX && part == Part::Word {
            *row = *new;
        } else {
            blend(row, part, lanes, new);
        }
        self.untaint(reg, part, lanes);
    }

    #[inline(always)]
    fn untaint(&mut self, reg: Reg, part: Part, lanes: u32) {
        let [low, high] = &mut self.tainted[reg.number()];
        *low &= if part == Part::High { u32::MAX } else { !lanes };
        *high &= if part == Part::Low { u32::MAX } else { !lanes };
    }

    /// Marks bits of what was just written as poison.
    pub fn taint(&mut self, reg: Reg, part: Part, lanes: u32, poison: &Row) {
        let mut row = self.poison(reg);
        blend(&mut row, part, lanes, poison);
        self.tainted[reg.number()] =
            [lanes_where(|lane| row[lane] & 0xffff != 0), lanes_where(|lane| row[lane] >> 16 != 0)];
        self.poison[reg.number()] = row;
    }
}

/// All ones if `lane` is in `lanes`.
#[inline(always)]
fn spread(lanes: u32, lane: usize) -> u32 {
    if lanes & 1 << lane != 0 { u32::MAX } else { 0 }
}

#[inline(always)]
fn blend(row: &mut Row, part: Part, lanes: u32, new: &Row) {
    let (bits, shift) = (part.bits(), part.shift());
    *row = per_lane(|lane| row[lane] ^ (row[lane] ^ new[lane] << shift) & bits & spread(lanes, lane));
}
