//! What each ALU opcode computes, as functions of one lane's values. No registers or encodings here.

mod atomic;
mod compare;
mod float;
mod function;
mod half_rows;
mod integer;
mod mode;
pub mod real;
mod rounding;
mod scalar;
mod spread;
mod vector;

pub use atomic::Atomic;
pub use function::Type;
pub use mode::{Controls, Mode, Rounding};
pub use scalar::{SOP1, SOPC, SOPK, ScalarDef, Scc, scalar_def};
pub use spread::{Shadowed, Spread};
pub use vector::{Form, INTERPOLATE, Inputs, Kernel, Outputs, PACKED, Row, SIGNS, VOP1, VOP2, VectorDef, vector_def};
