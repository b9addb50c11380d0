//! The decorations that change the code, as one linked list for each id.

use super::binary::nth;
use crate::spirv::Translator;
use crate::spirv::refusal::{Result, unsupported_enumerant};
use crate::support::List;
use ::spirv::{Decoration, FPFastMathMode, FPRoundingMode};
use std::ops::BitOr;

/// In place of a member's number: the id as a whole.
pub const WHOLE: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub struct Entry {
    pub decoration: Decoration,
    pub member: u32,
    pub value: u32,
    /// The next entry's position plus one, or zero.
    next: u32,
}

#[derive(Default)]
pub struct Decorations(List<Entry>);

impl Decorations {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The list that starts at `head`, which is a `Slot::decorations`.
    pub fn list(&self, head: u32) -> impl Iterator<Item = &Entry> {
        let entry = |link: u32| self.0.get((link as usize).wrapping_sub(1));
        std::iter::successors(entry(head), move |last| entry(last.next))
    }
}

/// What decorations say of the memory behind a pointer.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Qualifiers(u8);

impl Qualifiers {
    pub const NONE: Self = Self(0);
    pub const NON_WRITABLE: Self = Self(1);
    pub const ALIASED: Self = Self(2);
    pub const COHERENT: Self = Self(4);
    pub const VOLATILE: Self = Self(8);
    /// A uniform buffer or push constants.
    pub const UNIFORM: Self = Self(16);
    pub const ORDERED: Self = Self(Self::COHERENT.0 | Self::VOLATILE.0);

    pub fn of(decoration: Decoration) -> Self {
        match decoration {
            Decoration::NonWritable => Self::NON_WRITABLE,
            Decoration::Aliased => Self::ALIASED,
            Decoration::Coherent => Self::COHERENT,
            Decoration::Volatile => Self::VOLATILE,
            _ => Self::NONE,
        }
    }

    pub fn has(self, any: Self) -> bool {
        self.0 & any.0 != 0
    }

    pub fn only(self, kept: Self) -> Self {
        Self(self.0 & kept.0)
    }
}

impl BitOr for Qualifiers {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// Whether fast-math flags withhold something that the builder's folding would do.
pub fn forbids_folding(fast_math: u32) -> bool {
    let needed = FPFastMathMode::NOT_NAN
        | FPFastMathMode::NOT_INF
        | FPFastMathMode::NSZ
        | FPFastMathMode::ALLOW_CONTRACT
        | FPFastMathMode::ALLOW_RECIP;
    !FPFastMathMode::from_bits_retain(fast_math).contains(needed)
}

impl Translator<'_> {
    pub fn decorate(&mut self, id: u32, member: u32, number: u32, literals: &[u32]) -> Result<()> {
        use Decoration::*;
        let decoration = Decoration::from_u32(number);
        let decoration = decoration.ok_or_else(|| unsupported_enumerant("decoration", decoration, number))?;
        let value = match decoration {
            Offset | ArrayStride | MatrixStride | SpecId | Binding | DescriptorSet | BuiltIn => nth(literals, 0)?,
            Location | Component | Index | XfbBuffer | XfbStride => nth(literals, 0)?,
            Flat | NoPerspective | Centroid | Sample | Invariant | PerVertexKHR => 0,
            Block | BufferBlock | RowMajor | NonWritable | Aliased | Coherent | Volatile => 0,
            NoContraction | FPFastMathMode => {
                self.ids.slot_mut(id)?.exact |= decoration == NoContraction || forbids_folding(nth(literals, 0)?);
                return Ok(());
            }
            FPRoundingMode => {
                self.ids.slot_mut(id)?.truncates = Some(rounds_toward_zero(nth(literals, 0)?)?);
                return Ok(());
            }
            _ => return Ok(()),
        };
        self.module.ordering = self.module.ordering | Qualifiers::of(decoration).only(Qualifiers::ORDERED);
        self.add_decoration(id, Entry { decoration, member, value, next: 0 })
    }

    fn add_decoration(&mut self, id: u32, entry: Entry) -> Result<()> {
        let head = &mut self.ids.slot_mut(id)?.decorations;
        self.decorations.0.push(Entry { next: *head, ..entry });
        *head = self.decorations.0.len() as u32;
        Ok(())
    }

    pub fn apply_group(&mut self, group: u32, id: u32, member: u32) -> Result<()> {
        let group = self.ids.slot(group);
        let slot = self.ids.slot_mut(id)?;
        slot.exact |= group.exact;
        slot.truncates = slot.truncates.or(group.truncates);
        let mut link = group.decorations;
        while link != 0 {
            self.budget.spend(size_of::<Entry>() as u32)?;
            let entry = self.decorations.0[link as usize - 1];
            self.add_decoration(id, Entry { member, ..entry })?;
            link = entry.next;
        }
        Ok(())
    }

    /// The literal of a decoration of `id` as a whole; zero if it takes none.
    pub fn decoration(&self, id: u32, decoration: Decoration) -> Option<u32> {
        let mut entries = self.decorations.list(self.ids.slot(id).decorations);
        entries.find(|entry| entry.decoration == decoration && entry.member == WHOLE).map(|entry| entry.value)
    }
}

fn rounds_toward_zero(number: u32) -> Result<bool> {
    match FPRoundingMode::from_u32(number) {
        Some(FPRoundingMode::RTE) => Ok(false),
        Some(FPRoundingMode::RTZ) => Ok(true),
        other => Err(unsupported_enumerant("rounding mode", other, number)),
    }
}
