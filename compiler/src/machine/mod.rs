//! All that the middle end may know of a machine: what it can do, and what that costs.

use crate::ir::{Body, Builder, Info, Inst, Value};
use crate::{Binary, Observer, Request, Result};

#[derive(Clone, Copy, Debug)]
pub struct Machine {
    /// It divides 32-bit integers by a variable itself.
    pub divides: bool,
    /// It divides floats by multiplying with a reciprocal.
    pub divides_by_reciprocal: bool,
    /// A shared address and its constant offset add with wrapping, as the IR's integers do.
    pub shared_offsets_wrap: bool,
    /// A dword may stand at any address.
    pub unaligned: bool,
    /// Descriptors are loaded into scalar registers, so an access must agree on one across the
    /// wave, and a load is worth sharing between branches.
    pub scalar_descriptors: bool,
    /// The widest load of push constants or descriptors, in bytes.
    pub argument_bytes: u8,
    /// The largest private array, in bytes, that stays in registers under a computed index.
    pub indexed_array_bytes: u32,
    /// How many values may move out of one loop, since each may hold a register all through it.
    pub hoisted_values: u32,
}

/// One worker's back end. It keeps its buffers between shaders.
pub trait Backend {
    fn machine(&self) -> &'static Machine;

    /// Emits a replacement for an instruction that the machine lacks. `lower` offers it each one
    /// that is not control flow, in order.
    fn legalize(&mut self, out: &mut Builder, inst: &Inst) -> Option<Value>;

    /// Makes machine code of a body that has its masks.
    fn emit(&mut self, body: &Body, info: &Info, request: &Request, observer: &mut dyn Observer) -> Result<Binary>;
}
