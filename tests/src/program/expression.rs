//! A program's expressions, and shorthand for building them.

use super::{Var, Varying};
use crate::scalar::{Operation, Type};
use spirv::{BuiltIn, GroupOperation, Op};

#[derive(Clone, Debug)]
pub struct Expr {
    pub ty: Type,
    pub kind: Kind,
    pub operands: Vec<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Constant(u64),
    /// A specialization constant, with the value that the request gives it.
    Specialized(u64),
    Variable(Var),
    Builtin(BuiltIn, Option<u32>),
    Apply(Operation),
    /// One component of the element that the operand indexes.
    Load {
        array: usize,
        component: u32,
    },
    /// The first operand picks one of the described arrays, and the second a word of it.
    LoadDescribed,
    /// The number of elements that a buffer has room for.
    Length(usize),
    /// A bit cast from a vector of the operands.
    Join,
    /// One component of a bit cast to a vector.
    Part(u32),
    /// The first operand indexes a vector of the others.
    Pick,
    /// Elect, a vote, or the first active lane's value.
    Vote(Op),
    /// One 32-bit word of a ballot.
    Ballot(u32),
    BallotCount(GroupOperation),
    /// A reduction or scan; the number is a clustered reduction's size.
    Combine(Op, GroupOperation, u32),
    /// Another lane's value, or the lane's own where that one is inactive.
    Shuffle(Op),
    Input(Varying),
    IsHelper,
    /// A derivative or a quad operation, which needs all four lanes.
    AcrossQuad(Op),
}

impl Expr {
    pub fn leaf(ty: Type, kind: Kind) -> Self {
        Self { ty, kind, operands: Vec::new() }
    }

    pub fn constant(ty: Type, bits: u64) -> Self {
        Self::leaf(ty, Kind::Constant(bits & ty.mask()))
    }

    pub fn uint(value: u32) -> Self {
        Self::constant(Type::U32, value.into())
    }

    /// The first component of an element.
    pub fn load(array: usize, ty: Type, index: Expr) -> Self {
        Self { ty, kind: Kind::Load { array, component: 0 }, operands: vec![index] }
    }

    pub fn apply(operation: impl Into<Operation>, ty: Type, operands: impl Into<Vec<Expr>>) -> Self {
        Self { ty, kind: Kind::Apply(operation.into()), operands: operands.into() }
    }

    /// A binary operation whose result has this one's type.
    pub fn with(self, operation: impl Into<Operation>, other: Expr) -> Self {
        Self::apply(operation, self.ty, [self, other])
    }

    pub fn with_constant(self, operation: impl Into<Operation>, bits: u64) -> Self {
        let constant = Self::constant(self.ty, bits);
        self.with(operation, constant)
    }

    pub fn compare(self, op: Op, other: Expr) -> Self {
        Self::apply(op, Type::Bool, [self, other])
    }

    pub fn select(self, then: Expr, otherwise: Expr) -> Self {
        Self::apply(Op::Select, then.ty, [self, then, otherwise])
    }

    pub fn inverted(self) -> Self {
        Self::apply(Op::LogicalNot, Type::Bool, [self])
    }

    /// The same bits as another type.
    pub fn cast(self, ty: Type) -> Self {
        if self.ty == ty { self } else { Self::apply(Op::Bitcast, ty, [self]) }
    }

    /// A hash of this word and a value of any type; a float must hold an integer.
    pub fn mixed_with(self, value: Expr) -> Self {
        let narrow = |value: Expr| Self::apply(Op::UConvert, Type::U32, [value]);
        let word = match value.ty {
            Type::U32 => value,
            Type::Bool => value.select(Self::uint(5), Self::uint(2)),
            Type::Float(_) => Self::apply(Op::ConvertFToS, Type::U32, [value]),
            Type::Int(64) => {
                narrow(value.clone()).with(Op::ISub, narrow(value.with_constant(Op::ShiftRightLogical, 32)))
            }
            Type::Int(_) => narrow(value),
        };
        self.with_constant(Op::IMul, 31).with(Op::IAdd, word)
    }
}
