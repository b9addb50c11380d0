//! The passes, in order.

use crate::analysis::nest::Nest;
use crate::analysis::uniformity::Uniformity;
use crate::backend::Backends;
use crate::ir::table::Phase;
use crate::ir::{Body, Builder, Successor, verify};
use crate::machine::{Backend, Machine};
use crate::passes::Context;
use crate::passes::lower::Lower;
use crate::passes::mask::{annotate::Annotate, merge_exits, waterfall};
use crate::passes::optimize::{flatten::Flatten, hoist::Hoist, loop_select, merge_memory::MergeMemory};
use crate::passes::optimize::{phi_cycles::PhiCycles, promote::Promote, unroll::Unroll, unswitch};
use crate::spirv::Frontend;
use crate::support::List;
use crate::support::{OutOfMemory, catch_out_of_memory};
use crate::{Binary, Error, ErrorKind, GraphicsRequest, Observer, OptionalPass, Options, Request, Result};

/// Buffers are freed after a shader of about this many instructions, which needs some 30 MiB of them.
const MAX_KEPT_SIZE: usize = 160 << 10;

/// One worker's compiler. It keeps its buffers between shaders.
#[derive(Default)]
pub struct Compiler {
    frontend: Frontend,
    shader: Shader,
    passes: Passes,
    backends: Backends,
}

/// The shader between passes.
#[derive(Default)]
struct Shader {
    body: Body,
    builder: Builder,
    nest: Nest,
    map: List<Successor>,
    uniformity: Uniformity,
}

impl Shader {
    fn context(&mut self) -> Context<'_> {
        Context { old: &self.body, out: &mut self.builder, nest: &mut self.nest, map: &mut self.map }
    }
}

#[derive(Default)]
struct Passes {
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
    pub fn compile_graphics(&mut self, _: &GraphicsRequest, _: &mut dyn Observer) -> Result<Vec<Binary>> {
        Err(Error::new(ErrorKind::Unsupported, "vertex and fragment shaders are not supported"))
    }

    /// Turns a failed allocation into an error, and keeps no buffers that only a rare shader needs.
    fn within_memory<T>(&mut self, compile: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outcome = catch_out_of_memory(|| compile(self));
        let size = self.frontend.footprint() / 4 + self.shader.body.footprint().max(self.shader.builder.footprint());
        if outcome.is_err() || size > MAX_KEPT_SIZE {
            *self = Self::default();
        }
        outcome.unwrap_or_else(|OutOfMemory| Err(Error::new(ErrorKind::OutOfMemory, "out of memory")))
    }

    fn compute(&mut self, request: &Request, observer: &mut dyn Observer) -> Result<Binary> {
        let options = &request.options;
        let Self { frontend, shader, passes, backends } = self;
        let backend = backends.of(options.target);
        shader.builder.start_shader(options.wave_size()?);
        frontend
            .translate(request, &mut shader.builder, &mut |stage| observer.pass_finished(stage, &Body::default()))?;
        let mut run = Run { shader, options, observer };
        run.finish("structurize", true)?;
        run.reach(Phase::Translated)?;
        passes.optimize(&mut run, backend)?;
        passes.mask(&mut run, backend.machine())?;
        backend.emit(&run.shader.body, &run.shader.builder.info, request, run.observer)
    }
}

impl Passes {
    fn optimize(&mut self, run: &mut Run, backend: &mut dyn Backend) -> Result<()> {
        let machine = backend.machine();
        run.pass("promote", |cx| self.promote.run(cx, None))?;
        run.phi_cycles(&mut self.phi_cycles)?;
        run.optional(OptionalPass::Flatten, |cx| self.flatten.run(cx))?;
        let unrolled = run.optional(OptionalPass::Unroll, |cx| self.unroll.run(cx))?;
        let has_arrays = !run.shader.builder.info.locals.is_empty();
        if has_arrays {
            run.pass("promote", |cx| self.promote.run(cx, Some(machine.indexed_array_bytes)))?;
        }
        if has_arrays || unrolled {
            run.phi_cycles(&mut self.phi_cycles)?;
            run.optional(OptionalPass::Flatten, |cx| self.flatten.run(cx))?;
        }
        run.reach(Phase::Promoted)?;
        self.lower.run(run.shader.context(), backend)?;
        run.finish("lower", true)?;
        run.reach(Phase::Lowered)?;
        run.optional(OptionalPass::MergeMemory, |cx| self.merge_memory.run(cx, machine))?;
        run.optional(OptionalPass::LoopSelect, loop_select::run)?;
        run.phi_cycles(&mut self.phi_cycles)?;
        run.optional(OptionalPass::Hoist, |cx| self.hoist.run(cx, machine))?;
        Ok(())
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
        if run.options.verify {
            verify::masks(&run.shader.body)?;
        }
        run.reach(Phase::Masked)
    }
}

/// One compile's way through the middle end.
struct Run<'a> {
    shader: &'a mut Shader,
    options: &'a Options,
    observer: &'a mut dyn Observer,
}

impl Run<'_> {
    /// Returns whether the pass changed anything.
    fn pass(&mut self, name: &'static str, pass: impl FnOnce(Context) -> bool) -> Result<bool> {
        let built = pass(self.shader.context());
        self.finish(name, built)
    }

    fn optional(&mut self, which: OptionalPass, pass: impl FnOnce(Context) -> bool) -> Result<bool> {
        if self.options.disabled.contains(which) { Ok(false) } else { self.pass(which.name(), pass) }
    }

    fn finish(&mut self, name: &'static str, built: bool) -> Result<bool> {
        if built {
            self.shader.builder.finish(&mut self.shader.body);
        }
        self.observer.pass_finished(name, &self.shader.body);
        if built && self.options.verify {
            verify::structure(&self.shader.body)
                .map_err(|error| Error::new(error.kind, format!("after {name}: {error}")))?;
        }
        Ok(built)
    }

    fn reach(&self, phase: Phase) -> Result<()> {
        if self.options.verify { verify::phase(&self.shader.body, phase) } else { Ok(()) }
    }

    fn phi_cycles(&mut self, pass: &mut PhiCycles) -> Result<()> {
        if !self.options.disabled.contains(OptionalPass::PhiCycles) {
            let Shader { body, builder, nest, map, .. } = self.shader;
            let built = pass.run(body, builder, nest, map);
            self.finish(OptionalPass::PhiCycles.name(), built)?;
        }
        Ok(())
    }

    fn uniformity(&mut self) {
        let Shader { body, builder, nest, uniformity, .. } = self.shader;
        uniformity.run(body, nest, builder.info.wave_size, self.options.disabled.contains(OptionalPass::SkipUniform));
        self.observer.pass_finished("uniformity", body);
    }
}
