//! The columns of the table of operations, and the macro that derives every query from its rows.

use super::{Float, Input, Op};
use std::hash::{Hash, Hasher};

/// What an operation may do besides computing its value from one lane's operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effects(u16);

impl Effects {
    pub const NAMES: [(Self, &str); 9] = [
        (REGION, "region"),
        (PINNED, "pinned"),
        (READS, "reads"),
        (WRITES, "writes"),
        (HANDS_OVER, "hands over"),
        (CONVERGENT, "convergent"),
        (QUADS, "whole quads"),
        (COMMUTES, "commutes"),
        (LIST, "list"),
    ];

    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline(always)]
    pub const fn has(self, any: Self) -> bool {
        self.0 & any.0 != 0
    }

    #[inline(always)]
    pub const fn is_pure(self) -> bool {
        self.0 & !COMMUTES.and(LIST).0 == 0
    }
}

/// None: it can be numbered, moved and run anywhere.
pub const PURE: Effects = Effects(0);
/// It belongs to the structure of regions.
pub const REGION: Effects = Effects(1);
/// Its value depends on where it stands.
pub const PINNED: Effects = Effects(2);
/// It reads memory, and may fault.
pub const READS: Effects = Effects(4);
/// It writes or orders memory, and may fault or wait.
pub const WRITES: Effects = Effects(8);
/// It tells the pipeline something, so it must run even though nothing uses it.
pub const HANDS_OVER: Effects = Effects(16);
/// Its value depends on which lanes are active.
pub const CONVERGENT: Effects = Effects(32);
/// It reads the other lanes of its quad, helpers included.
pub const QUADS: Effects = Effects(64);
/// Not an effect: its first two operands may change places.
pub const COMMUTES: Effects = Effects(128);
/// Not an effect: its operands are a list of any length.
pub const LIST: Effects = Effects(256);

/// The types that an operand or a result may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Void,
    Bool,
    B32,
    B64,
    Mask,
    /// `B32` or `B64`, alike for all of an instruction's that have this class.
    Int,
    /// The same, or `Bool`.
    Bits,
    Real(Float),
    /// A `B64` in a wave of 64, otherwise a `B32`.
    LaneBits,
    OfInput(Input),
    /// Whatever the instruction is made with.
    Any,
}

/// Whether an operation's value is the same in all active lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lanes {
    /// If its operands are.
    AsOperands,
    Uniform,
    Divergent,
    /// By a rule of its own, in `uniformity`.
    Special,
}

/// How far a body has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Translated,
    /// No variable is left.
    Promoted,
    Lowered,
    Masked,
}

/// The first and the last phase in which an operation may exist.
pub type Lifetime = [Phase; 2];

pub const ALWAYS: Lifetime = [Phase::Translated, Phase::Masked];
pub const UNTIL_PROMOTED: Lifetime = [Phase::Translated, Phase::Translated];
pub const UNTIL_LOWERED: Lifetime = [Phase::Translated, Phase::Promoted];
/// A back end's own, which its `prepare` or `legalize` makes.
pub const ONCE_LOWERED: Lifetime = [Phase::Lowered, Phase::Masked];
pub const ONCE_MASKED: Lifetime = [Phase::Masked, Phase::Masked];

/// A row as it is written, for the IR's reference.
pub struct Row {
    pub word: &'static str,
    pub qualifiers: &'static [&'static str],
    pub operands: &'static [(&'static str, &'static str)],
    pub result: &'static str,
    pub effects: Effects,
    pub lanes: Lanes,
    pub lifetime: &'static str,
    pub doc: &'static [&'static str],
}

/// The number of an operation's row. A `match` would do, but it tends to compile to an indirect jump at each use,
/// and those are mispredicted.
#[inline(always)]
pub(super) fn row(op: &Op) -> usize {
    struct Tag(u8);

    impl Hasher for Tag {
        #[inline(always)]
        fn write_isize(&mut self, tag: isize) {
            self.0 = tag as u8;
        }

        fn write(&mut self, _: &[u8]) {
            unreachable!("a discriminant is an `isize`")
        }

        fn finish(&self) -> u64 {
            self.0.into()
        }
    }

    let mut tag = Tag(0);
    std::mem::discriminant(op).hash(&mut tag);
    tag.0.into()
}

/// A set of rows.
pub struct Rows([bool; 256]);

impl Rows {
    pub fn of(ops: &[Op]) -> Self {
        let mut rows = [false; 256];
        ops.iter().for_each(|op| rows[row(op)] = true);
        Self(rows)
    }

    #[inline(always)]
    pub fn has(&self, op: &Op) -> bool {
        self.0[row(op)]
    }
}

/// A column, padded so that no row number is out of its bounds.
pub(super) const fn by_row<T: Copy>(column: &[T], padding: T) -> [T; 256] {
    let mut padded = [padding; 256];
    padded.split_at_mut(column.len()).0.copy_from_slice(column);
    padded
}

/// A row is `Name(qualifiers) "word" (operand: Class, ..) -> Class, EFFECTS, Lanes, LIFETIME;`.
macro_rules! operations {
    ($(
        $(#[doc = $doc:literal])*
        $name:ident $(($($field:ident: $ty:ty),+))? $word:literal ($($operand:ident: $class:expr),*) -> $result:expr,
        $($effect:ident)|+, $lanes:ident, $lifetime:ident;
    )+) => {
        spelled! { @inline_eq Op { $($(#[doc = $doc])* $name $(($($field: $ty),+))? = $word,)+ } }

        #[allow(unused_variables, reason = "only some classes depend on a qualifier")]
        impl Op {
            pub const ROWS: &[Row] = &[$(Row {
                word: $word,
                qualifiers: &[$($(stringify!($field)),+)?],
                operands: &[$((stringify!($operand), stringify!($class))),*],
                result: stringify!($result),
                effects: PURE$(.and($effect))+,
                lanes: Lanes::$lanes,
                lifetime: stringify!($lifetime),
                doc: &[$($doc),*],
            }),+];

            #[inline(always)]
            pub fn effects(self) -> Effects {
                const EFFECTS: [Effects; 256] = by_row(&[$(PURE$(.and($effect))+),+], PURE);
                EFFECTS[row(&self)]
            }

            #[inline]
            pub fn lanes(self) -> Lanes {
                const LANES: [Lanes; 256] = by_row(&[$(Lanes::$lanes),+], Lanes::Special);
                LANES[row(&self)]
            }

            pub fn lifetime(self) -> Lifetime {
                match self { $(Self::$name { .. } => $lifetime,)+ }
            }

            /// Those of the operands in `Inst::args`.
            pub fn operand_names(self) -> &'static [&'static str] {
                match self { $(Self::$name { .. } => &[$(stringify!($operand)),*],)+ }
            }

            #[inline]
            pub fn arity(self) -> usize {
                const ARITIES: [u8; 256] = by_row(&[$(<[&str]>::len(&[$(stringify!($operand)),*]) as u8),+], 0);
                ARITIES[row(&self)].into()
            }

            pub fn operand_class(self, n: usize) -> Class {
                match self { $(Self::$name $(($($field),+))? => [$($class,)* Class::Void][n],)+ }
            }

            /// The format of its float operands.
            #[inline(always)]
            pub fn float_operands(self) -> Option<Float> {
                match self {
                    $(Self::$name $(($($field),+))? => match [$($class,)* Class::Void][0] {
                        Class::Real(float) => Some(float),
                        _ => None,
                    },)+
                }
            }

            #[inline(always)]
            pub fn result_class(self) -> Class {
                match self { $(Self::$name $(($($field),+))? => $result,)+ }
            }
        }
    };
}

pub(super) use operations;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_operation_finds_its_own_row() {
        for (op, word) in
            [(Op::Block, "block"), (Op::IAdd, "iadd"), (Op::Fma(Float::F64), "fma"), (Op::Fetch(3), "fetch")]
        {
            assert_eq!((Op::ROWS[row(&op)].word, Op::ROWS[row(&op)].effects), (word, op.effects()));
        }
    }
}
