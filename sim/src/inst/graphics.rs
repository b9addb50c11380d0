//! The instructions that only vertex and fragment waves have.

use std::fmt;

use super::Reg;

#[derive(Clone, Copy)]
pub struct Export {
    pub target: Target,
    pub sources: [Option<Reg>; 4],
    pub done: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Color(usize),
    Depth,
    /// For the even pixels, then the odd ones.
    DualSource(usize),
    Position(usize),
    Primitive,
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Color(index) => write!(f, "mrt{index}"),
            Self::Depth => write!(f, "mrtz"),
            Self::DualSource(side) => write!(f, "dual_src_blend{side}"),
            Self::Position(index) => write!(f, "pos{index}"),
            Self::Primitive => write!(f, "prim"),
        }
    }
}

pub struct ParameterLoad {
    pub dst: Reg,
    pub input: usize,
    pub channel: usize,
    /// How many VALUs may still be under way.
    pub wait_vdst: u64,
}
