//! All that the middle end may know of a machine: what it can do, and what that costs.

use crate::ir::{Body, Builder, Info, Inst, Op, Successor, Value};
use crate::support::List;
use crate::{Binary, Error, ErrorKind, Observer, Request, Result, State};
use spirv::Capability;

#[derive(Clone, Copy, Debug)]
pub struct Machine {
    /// Of the capabilities that the front end knows, those that a module must not declare.
    pub lacks: &'static [Capability],
    /// Common operations that `legalize` would leave alone whatever their qualifiers, and so is not offered.
    pub native: &'static [Op],
    /// It divides 32-bit integers by a variable itself.
    pub divides: bool,
    /// It divides floats by multiplying with a reciprocal.
    pub divides_by_reciprocal: bool,
    /// A shared address and its constant offset add with wrapping, as the IR's integers do.
    pub shared_offsets_wrap: bool,
    /// The denormal mode of `f32` may differ from that of the other widths.
    pub independent_denormals: bool,
    /// A dword may stand at any address.
    pub unaligned: bool,
    /// Descriptors are loaded into scalar registers, so an access must agree on one across the
    /// wave, and a load is worth sharing between branches.
    pub scalar_descriptors: bool,
    /// It runs instructions in order, so only a load that was issued early is not waited for.
    pub waits_for_loads: bool,
    /// It does transform feedback.
    pub captures: bool,
    /// Its fragment code does the depth and stencil tests, so every pipeline has some.
    pub tests_depth: bool,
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

    /// Starts on a vertex or fragment shader, once it is linked. It may build the body anew in `out`,
    /// with variables too, and says whether it did. `state` lists all attributes and colours.
    fn prepare(
        &mut self,
        _old: &Body,
        _out: &mut Builder,
        _map: &mut List<Successor>,
        request: &Request,
        _state: &State,
    ) -> Result<bool> {
        let message = format!("vertex and fragment shaders are not supported on {}", request.options.target.name());
        Err(Error::new(ErrorKind::Unsupported, message))
    }

    /// Emits a replacement for an instruction that the machine lacks. `lower` offers it each one
    /// that is neither control flow nor `Machine::native`, in order.
    fn legalize(&mut self, out: &mut Builder, inst: &Inst) -> Option<Value>;

    /// Makes machine code of a body that has its masks.
    fn emit(&mut self, body: &Body, info: &Info, request: &Request, observer: &mut dyn Observer) -> Result<Binary>;
}
