//! Random compute programs with known results.
//!
//! A seed gives a [`Program`], a small syntax tree. `emit` writes it as SPIR-V and `interpret` runs
//! the tree itself, so the expected values owe nothing to the compiler, not even its parser.

mod compare;
mod emit;
mod generate;
mod interpret;
mod print;
mod shrink;

pub use compare::{Trial, failure_kind};
pub use interpret::Undefined;

use crate::scalar::{Operation, Type};
use spirv::{BuiltIn, GroupOperation, LoopControl, Op};

/// An index into the function's variables.
pub type Var = usize;

#[derive(Clone, Debug)]
pub struct Program {
    pub workgroup_size: [u32; 3],
    pub groups: u32,
    /// Loads past the end of a read-only buffer give zero.
    pub robust: bool,
    /// Joins get a phi even for a value that is the same on every edge.
    pub redundant_phis: bool,
    /// By binding number; the first holds the push constants instead.
    pub buffers: Vec<Buffer>,
    pub arrays: Vec<Array>,
    /// Callees come before their callers, and the entry point last.
    pub functions: Vec<Function>,
}

#[derive(Clone, Debug)]
pub struct Buffer {
    pub kind: BufferKind,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BufferKind {
    PushConstants,
    Uniform,
    ReadOnly,
    Writable,
    /// Invocations of a workgroup see each other's writes after a barrier.
    Coherent,
}

/// An array of scalars or vectors. Several may be views of one buffer.
#[derive(Clone, Debug)]
pub struct Array {
    pub storage: Storage,
    pub ty: Type,
    pub components: u32,
    pub length: u32,
    /// Each scalar of a private or local array, or none.
    pub initial: Vec<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Buffer(usize),
    Shared,
    Private,
    /// Belongs to one call of this function.
    Local(usize),
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    /// The parameters come first.
    pub variables: Vec<Variable>,
    pub parameters: usize,
    /// The first parameter is passed by pointer.
    pub takes_pointer: bool,
    /// The variable whose value every return gives.
    pub result: Option<Var>,
    pub body: Vec<Stmt>,
}

#[derive(Clone, Copy, Debug)]
pub struct Variable {
    pub ty: Type,
    /// An `OpVariable`, as glslang writes it, rather than SSA values and phis.
    pub in_memory: bool,
}

#[derive(Clone, Debug)]
pub enum Stmt {
    Assign(Var, Expr),
    /// Loads a whole element, one variable for each component.
    Load {
        array: usize,
        index: Expr,
        targets: Vec<Var>,
    },
    Store {
        array: usize,
        index: Expr,
        values: Vec<Expr>,
    },
    Atomic {
        op: Op,
        array: usize,
        index: Expr,
        operands: Vec<Expr>,
        result: Option<Var>,
    },
    /// Orders shared memory, and coherent buffers if asked.
    Barrier {
        buffers: bool,
    },
    Call {
        function: usize,
        pointer: Option<Var>,
        arguments: Vec<Expr>,
        result: Var,
    },
    If {
        condition: Expr,
        then: Vec<Stmt>,
        otherwise: Vec<Stmt>,
    },
    Switch {
        selector: Expr,
        cases: Vec<Case>,
    },
    Loop(Box<Loop>),
    Exit(Exit),
    /// A conditional branch straight to a merge block or continue target, with no merge of its own.
    ExitIf(Exit, Expr),
    /// Any graph, with no merges declared. It starts at the first node.
    Graph(Vec<Node>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Loop,
    Continue,
    Switch,
    Return,
}

#[derive(Clone, Debug)]
pub struct Case {
    pub literals: Vec<u64>,
    pub is_default: bool,
    pub body: Vec<Stmt>,
    pub falls_through: bool,
}

#[derive(Clone, Debug)]
pub struct Loop {
    /// Tested in the header.
    pub enter: Option<Expr>,
    pub body: Vec<Stmt>,
    pub continuing: Vec<Stmt>,
    /// Tested on the back edge.
    pub repeat: Option<Expr>,
    pub control: LoopControl,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub body: Vec<Stmt>,
    /// True takes the first of two successors; an integer indexes more, the last being the default.
    pub selector: Expr,
    /// One past the last node leaves the graph.
    pub successors: Vec<usize>,
}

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
}

impl Program {
    pub fn lanes(&self) -> u32 {
        self.workgroup_size.iter().product()
    }
}

impl Array {
    pub fn stride(&self) -> u32 {
        self.ty.bytes() * self.components.next_power_of_two()
    }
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
}

impl Stmt {
    pub fn when(condition: Expr, then: Vec<Stmt>) -> Self {
        Self::If { condition, then, otherwise: Vec::new() }
    }

    /// The statement lists directly inside this one.
    pub fn blocks(&self) -> Vec<&Vec<Stmt>> {
        match self {
            Self::If { then, otherwise, .. } => vec![then, otherwise],
            Self::Switch { cases, .. } => cases.iter().map(|case| &case.body).collect(),
            Self::Loop(inner) => vec![&inner.body, &inner.continuing],
            Self::Graph(nodes) => nodes.iter().map(|node| &node.body).collect(),
            _ => Vec::new(),
        }
    }

    /// This statement's own expressions, and the statement lists directly inside it.
    pub fn parts_mut(&mut self) -> (Vec<&mut Expr>, Vec<&mut Vec<Stmt>>) {
        match self {
            Self::Assign(_, value) | Self::ExitIf(_, value) | Self::Load { index: value, .. } => (vec![value], vec![]),
            Self::Store { index, values, .. } | Self::Atomic { index, operands: values, .. } => {
                (values.iter_mut().chain([index]).collect(), vec![])
            }
            Self::Call { arguments, .. } => (arguments.iter_mut().collect(), vec![]),
            Self::Barrier { .. } | Self::Exit(_) => (vec![], vec![]),
            Self::If { condition, then, otherwise } => (vec![condition], vec![then, otherwise]),
            Self::Switch { selector, cases } => (vec![selector], cases.iter_mut().map(|case| &mut case.body).collect()),
            Self::Loop(inner) => (
                inner.enter.iter_mut().chain(&mut inner.repeat).collect(),
                vec![&mut inner.body, &mut inner.continuing],
            ),
            Self::Graph(nodes) => nodes.iter_mut().map(|node| (&mut node.selector, &mut node.body)).unzip(),
        }
    }

    /// Visits this statement and all inside it.
    pub fn walk(&self, visit: &mut impl FnMut(&Stmt)) {
        visit(self);
        self.blocks().into_iter().flatten().for_each(|inner| inner.walk(visit));
    }
}
