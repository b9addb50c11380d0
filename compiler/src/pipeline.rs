//! The passes, in order.

mod graphics;
mod run;

use crate::backend::Backends;
use crate::ir::table::Phase;
use crate::ir::{Body, verify};
use crate::machine::{Backend, Machine};
use crate::passes::lower::Lower;
use crate::passes::mask::{annotate::Annotate, merge_exits, waterfall};
use crate::passes::optimize::{flatten::Flatten, hoist::Hoist, loop_select, merge_memory::MergeMemory};
use crate::passes::optimize::{phi_cycles::PhiCycles, promote::Promote, unroll::Unroll, unswitch};
use crate::spirv::{Frontend, features};
use crate::support::{OutOfMemory, catch_out_of_memory};
use crate::{
    Binary, Error, ErrorKind, Features, GraphicsRequest, Observer, OptionalPass, Options, Part, Request, Result,
    RoutineKey, Stage, State, Target,
};
use run::{Run, Shader};

/// Buffers are freed after a shader that needs more.
const MAX_KEPT_BYTES: usize = 30 << 20;

/// One worker's compiler. It keeps its buffers between shaders.
#[derive(Default)]
pub struct Compiler {
    /// A fragment shader has the second, since linking needs both at once.
    shaders: [Shader; 2],
    passes: Passes,
    backends: Backends,
}

#[derive(Default)]
struct Passes {
    frontend: Frontend,
    promote: Promote,
    phi_cycles: PhiCycles,
    flatten: Flatten,
    unroll: Unroll,
    lower: Lower,
    merge_memory: MergeMemory,
    hoist: Hoist,
    annotate: Annotate,
}

impl Compiler {
    /// Every name that an observer can hear. A pass whose trigger is absent does not run.
    pub const PASSES: &[&str] = &[
        "parse",
        "structurize",
        "promote",
        "phi_cycles",
        "flatten",
        "unroll",
        "link",
        "whole_quads",
        "prepare",
        "lower",
        "merge_memory",
        "loop_select",
        "hoist",
        "uniformity",
        "unswitch",
        "waterfall",
        "merge_exits",
        "annotate",
        "schedule",
        "select",
        "regalloc",
        "encode",
    ];

    pub fn compile(&mut self, request: &Request) -> Result<Binary> {
        self.compile_observed(request, &mut ())
    }

    pub fn compile_observed(&mut self, request: &Request, observer: &mut dyn Observer) -> Result<Binary> {
        self.within_memory(|compiler| compiler.compute(request, observer))
    }

    /// Gives a binary for each stage that has code, the vertex stage's first.
    pub fn compile_graphics(&mut self, request: &GraphicsRequest, observer: &mut dyn Observer) -> Result<Vec<Binary>> {
        self.within_memory(|compiler| compiler.graphics(request, observer))
    }

    /// The prolog or epilog that `join` needs to complete a shader, once the state is known.
    pub fn compile_part(&mut self, part: &Part, state: &State) -> Result<Binary> {
        self.within_memory(|compiler| {
            if part.target.is_gpu() {
                compiler.backends.amd.compile_part(part, state)
            } else {
                compiler.steps(part, state)
            }
        })
    }

    /// Roughly what its buffers hold between shaders.
    pub fn kept_bytes(&self) -> usize {
        /// Over all passes.
        const BYTES_PER_INSTRUCTION: usize = 192;
        let bodies = self.shaders.iter().map(|shader| shader.body.footprint().max(shader.builder.footprint()));
        (self.passes.frontend.footprint() / 4 + bodies.sum::<usize>()) * BYTES_PER_INSTRUCTION
    }

    pub fn features(target: Target) -> Features {
        features(Self::default().backends.of(target).machine())
    }

    /// The code of an image routine, which x86-64 shaders ask their runtime for.
    pub fn compile_routine(
        &mut self,
        key: &RoutineKey,
        options: &Options,
        observer: &mut dyn Observer,
    ) -> Result<Vec<u8>> {
        self.within_memory(|compiler| compiler.backends.cpu.routine(key, options, observer))
    }

    /// Turns a failed allocation into an error, and keeps no buffers that only a rare shader needs.
    fn within_memory<T>(&mut self, compile: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outcome = catch_out_of_memory(|| compile(self));
        if outcome.is_err() || self.kept_bytes() > MAX_KEPT_BYTES {
            *self = Self::default();
        }
        outcome.unwrap_or_else(|OutOfMemory| Err(Error::new(ErrorKind::OutOfMemory, "out of memory")))
    }

    fn compute(&mut self, request: &Request, observer: &mut dyn Observer) -> Result<Binary> {
        let Self { shaders: [shader, _], passes, backends } = self;
        let (backend, run) = (backends.of(request.options.target), &mut Run { shader, request, observer });
        passes.translate(run, Stage::Compute, &State::default(), backend.machine())?;
        passes.simplify(run, backend.machine())?;
        passes.generate(run, backend)
    }
}

impl Passes {
    fn translate(&mut self, run: &mut Run, stage: Stage, state: &State, machine: &Machine) -> Result<()> {
        let Run { shader, request, observer } = run;
        shader.builder.start_shader(request.options.wave_size()?);
        shader.builder.info.stage = stage;
        let step_done = &mut |step| observer.pass_finished(step, &Body::default());
        self.frontend.translate(request, state, machine.lacks, &mut shader.builder, step_done)?;
        run.finish("structurize", true)?;
        run.reach(Phase::Translated)
    }

    /// Does away with variables, and with the control flow that is not worth having.
    fn simplify(&mut self, run: &mut Run, machine: &Machine) -> Result<()> {
        run.promote(&mut self.promote, None)?;
        run.phi_cycles(&mut self.phi_cycles)?;
        run.optional(OptionalPass::Flatten, |cx| self.flatten.run(cx))?;
        let unrolled = run.optional(OptionalPass::Unroll, |cx| self.unroll.run(cx, machine))?;
        let has_arrays = !run.shader.builder.info.locals.is_empty();
        if has_arrays {
            run.promote(&mut self.promote, Some(machine.indexed_array_bytes))?;
        }
        if has_arrays || unrolled {
            run.phi_cycles(&mut self.phi_cycles)?;
            run.optional(OptionalPass::Flatten, |cx| self.flatten.run(cx))?;
        }
        run.reach(Phase::Promoted)
    }

    fn generate(&mut self, run: &mut Run, backend: &mut dyn Backend) -> Result<Binary> {
        let machine = backend.machine();
        self.lower.run(run.shader.context(), backend)?;
        run.finish("lower", true)?;
        run.reach(Phase::Lowered)?;
        run.optional(OptionalPass::MergeMemory, |cx| self.merge_memory.run(cx, machine))?;
        run.optional(OptionalPass::LoopSelect, loop_select::run)?;
        run.phi_cycles(&mut self.phi_cycles)?;
        run.optional(OptionalPass::Hoist, |cx| self.hoist.run(cx, machine))?;
        self.mask(run, machine)?;
        backend.emit(&run.shader.body, &run.shader.builder.info, run.request, run.observer)
    }

    /// Tells uniform control flow from divergent, and gives the latter its masks.
    fn mask(&mut self, run: &mut Run, machine: &Machine) -> Result<()> {
        run.uniformity();
        for _ in 0..unswitch::MAX_ROUNDS {
            if !run.optional(OptionalPass::Unswitch, unswitch::run)? {
                break;
            }
            run.phi_cycles(&mut self.phi_cycles)?;
            run.uniformity();
        }
        if machine.scalar_descriptors && run.pass("waterfall", waterfall::run)? {
            run.uniformity();
        }
        // A second round finds nothing, unless the first has made a uniform branch divergent.
        while run.pass("merge_exits", merge_exits::run)? {
            run.phi_cycles(&mut self.phi_cycles)?;
            run.uniformity();
        }
        run.pass("annotate", |cx| self.annotate.run(cx))?;
        if run.request.options.verify {
            verify::masks(&run.shader.body)?;
        }
        run.reach(Phase::Masked)
    }
}
