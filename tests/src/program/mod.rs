//! Random compute and fragment programs with known results.
//!
//! A seed gives a [`Program`], a small syntax tree. `emit` writes it as SPIR-V and `interpret` runs
//! the tree itself, so the expected values owe nothing to the compiler, not even its parser.

mod compare;
mod emit;
mod expression;
mod generate;
mod interpret;
mod pixels;
mod print;
mod shrink;

pub use compare::{Trial, failure_kind};
pub use expression::{Expr, Kind};
pub use interpret::Undefined;
pub use pixels::{Pixels, Varying, vertex_shader};

use crate::scalar::{Operation, Type};
use spirv::{LoopControl, Op};

/// An index into the function's variables.
pub type Var = usize;

#[derive(Clone, Debug)]
pub struct Program {
    pub workgroup_size: [u32; 3],
    pub groups: u32,
    pub pixels: Option<Pixels>,
    /// Loads past the end of a read-only buffer give zero.
    pub robust: bool,
    /// Joins get a phi even for a value that is the same on every edge.
    pub redundant_phis: bool,
    /// Arrays outside buffers have strides too, as naga gives them.
    pub strides_everywhere: bool,
    /// By binding number; the first holds the push constants instead.
    pub buffers: Vec<Buffer>,
    /// Arrays of words whose buffers are also the elements of one array of descriptors.
    pub described: Vec<usize>,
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
    /// Bytes before the first element, and from each to the next.
    pub offset: u32,
    pub stride: u32,
    /// Each scalar of a private or local array, or none.
    pub initial: Vec<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Buffer(usize),
    Shared,
    Private,
    Output,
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
    /// A local array that starts as a copy of a last parameter.
    pub table: Option<usize>,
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
    Round(Rounding),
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
        /// The scalars of a constant, if the function takes a table.
        table: Vec<u64>,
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
    /// The lanes go on as helpers.
    Demote,
    /// The lanes end, by either instruction for that.
    Kill(Op),
    /// A conditional branch straight to a merge block or continue target, with no merge of its own.
    ExitIf(Exit, Expr),
    /// Any graph, with no merges declared. It starts at the first node.
    Graph(Vec<Node>),
}

/// A float operation that may round. Its result's bits also go to memory, so it has a use that cannot be fused;
/// and since a value is the same for all its uses, no other may be.
#[derive(Clone, Debug)]
pub struct Rounding {
    pub var: Var,
    pub operation: Operation,
    pub operands: Vec<Expr>,
    /// The word that records it.
    pub array: usize,
    pub index: Expr,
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

impl Program {
    pub fn lanes(&self) -> u32 {
        self.workgroup_size.iter().product()
    }
}

impl Storage {
    pub fn buffer(self) -> Option<usize> {
        if let Self::Buffer(binding) = self { Some(binding) } else { None }
    }
}

impl Rounding {
    /// Mixes the result into its word, all but the sign of a zero.
    pub fn record(&self, ty: Type) -> Stmt {
        let value = Expr::leaf(ty, Kind::Variable(self.var));
        let sign = value.clone().compare(Op::FOrdLessThan, Expr::constant(ty, 0)).select(Expr::uint(3), Expr::uint(0));
        let magnitude = value.cast(Type::Int(ty.bits())).with_constant(Op::BitwiseAnd, ty.mask() >> 1);
        let old = Expr::load(self.array, Type::U32, self.index.clone());
        let new = old.mixed_with(magnitude).with(Op::IAdd, sign);
        Stmt::Store { array: self.array, index: self.index.clone(), values: vec![new] }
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
            Self::Store { index, values, .. }
            | Self::Atomic { index, operands: values, .. }
            | Self::Round(Rounding { index, operands: values, .. }) => {
                (values.iter_mut().chain([index]).collect(), vec![])
            }
            Self::Call { arguments, .. } => (arguments.iter_mut().collect(), vec![]),
            Self::Barrier { .. } | Self::Exit(_) | Self::Demote | Self::Kill(_) => (vec![], vec![]),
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
