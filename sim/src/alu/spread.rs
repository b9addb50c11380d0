//! How poison gets from an operation's sources to its result, bit by bit.
//!
//! Most rules *probe*: they run the operation with each source's poisoned bits all zero and all one, and see which
//! result bits change. That is exact when a result bit depends on at most one bit of each source, so masks, shifts,
//! permutes and selects need no second definition.

/// A value, and which of its bits are poison.
#[derive(Clone, Copy, Default)]
pub struct Shadowed {
    pub value: u64,
    pub poison: u64,
}

impl Shadowed {
    pub fn clean(value: u64) -> Self {
        Self { value, poison: 0 }
    }

    pub fn flag(value: bool, poison: bool) -> Self {
        Self { value: value.into(), poison: poison.into() }
    }

    /// The value with its poisoned bits all set or all clear.
    pub fn filled(self, ones: bool) -> u64 {
        if ones { self.value | self.poison } else { self.value & !self.poison }
    }

    /// One clean bit that is set decides this.
    pub fn is_nonzero(self) -> Self {
        Self::flag(self.value != 0, self.poison != 0 && self.filled(false) == 0)
    }
}

/// For each source, the bits that steer the others, such as a shift count. Poison there spoils everything.
type Steering = [u32; 3];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spread {
    /// Any poison spoils everything.
    Whole,
    /// Only the bits that probing changes.
    Bits(Steering),
    /// From the lowest bit that probing changes upward, as carries go.
    Upward(Steering),
    /// Everything if probing changes anything: the extremes of a monotone function bound all its values.
    Monotone,
    /// A comparison that one pair of clean, different bits decides.
    Equality,
    /// Each of two sources spoils its own half of the result.
    Halves,
}

impl Spread {
    pub const BITS: Self = Self::Bits([0; 3]);
    pub const UPWARD: Self = Self::Upward([0; 3]);

    /// The fillings to try, given which of the sources and (in bit 3) the flag have poison. Bit `i` of a filling
    /// says whether source `i` gets ones.
    pub fn fillings(self, poisoned: u32) -> impl Iterator<Item = u32> {
        let count = if matches!(self, Self::Whole | Self::Equality | Self::Halves) { 0 } else { poisoned + 1 };
        (0..count).filter(move |filling| filling & !poisoned == 0)
    }

    /// The poison of the result and of its flag, given that there is some in the inputs and what probing changed.
    #[inline]
    pub fn resolve(self, sources: [Shadowed; 3], changed: u64, flag_changed: bool) -> (u64, bool) {
        let steered = |steering: Steering| (0..3).any(|i| sources[i].poison as u32 & steering[i] != 0);
        let [a, b, _] = sources;
        match self {
            Self::Bits(steering) if !steered(steering) => (changed, flag_changed),
            Self::Upward(steering) if !steered(steering) => (changed | changed.wrapping_neg(), true),
            Self::Monotone if changed == 0 && !flag_changed => (0, false),
            Self::Equality if (a.value ^ b.value) & !(a.poison | b.poison) != 0 => (0, false),
            Self::Halves => (u64::from(a.poison != 0) * 0xffff + u64::from(b.poison != 0) * 0xffff_0000, false),
            _ => (u64::MAX, true),
        }
    }
}
