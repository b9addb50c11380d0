//! The passes, in order.

use crate::analysis::nest::Nest;
use crate::analysis::uniformity::Uniformity;
use crate::ir::{Body, Builder, Successor, graph, verify};
use crate::passes::annotate::Annotate;
use crate::passes::flatten::Flatten;
use crate::passes::hoist::Hoist;
use crate::passes::lower::Lower;
use crate::passes::merge_memory::MergeMemory;
use crate::passes::phi_cycles::PhiCycles;
use crate::passes::promote::Promote;
use crate::passes::unroll::Unroll;
use crate::passes::{Pass, loop_select, merge_exits, unswitch};
use crate::spirv::Frontend;
use crate::support::List;
use crate::support::{OutOfMemory, catch_out_of_memory};
use crate::target::{Tuning, rdna3, x86};
use crate::{Binary, Error, ErrorKind, GraphicsRequest, Options, Request, Result, Switch};

/// Buffers are freed after a shader of about this many instructions, which needs some 30 MiB of them.
const MAX_KEPT_SIZE: usize = 160 << 10;

/// What a pass left behind, rendered only when asked.
pub trait Dump {
    fn text(&self) -> String;

    /// A Graphviz picture of the control flow, where the pass left IR.
    fn graph(&self) -> Option<String> {
        None
    }
}

impl Dump for Body {
    fn text(&self) -> String {
        self.to_string()
    }

    fn graph(&self) -> Option<String> {
        Some(graph::graph(self))
    }
}

/// Hears of each pass as it ends, to time or dump it. The last IR follows `annotate`, and the
/// assembly listing follows `encode`.
pub trait Observer {
    fn pass_finished(&mut self, name: &'static str, result: &dyn Dump);
}

impl Observer for () {
    fn pass_finished(&mut self, _: &'static str, _: &dyn Dump) {}
}

/// One worker's compiler. It keeps its buffers between shaders.
#[derive(Default)]
pub struct Compiler {
    frontend: Frontend,
    shader: Shader,
    passes: Passes,
    rdna3: rdna3::Backend,
    x86: x86::Backend,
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
    fn pass(&mut self) -> Pass<'_> {
        Pass { old: &self.body, out: &mut self.builder, nest: &mut self.nest, map: &mut self.map }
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
        "hoist",
        "loop_select",
        "uniformity",
        "unswitch",
        "waterfall",
        "merge_exits",
        "annotate",
        "select",
        "schedule",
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
        let Self { frontend, shader, passes, rdna3, x86 } = self;
        shader.builder.start_shader(options.wave_size()?);
        frontend
            .translate(request, &mut shader.builder, &mut |stage| observer.pass_finished(stage, &Body::default()))?;
        let mut run = Run { shader, options, observer };
        run.finish("structurize", true)?;
        passes.optimize(&mut run)?;
        passes.mask(&mut run)?;
        let (body, info) = (&run.shader.body, &run.shader.builder.info);
        if options.target.is_gpu() {
            rdna3.compile(body, info, request, run.observer)
        } else {
            x86.compile(body, info, options, run.observer)
        }
    }
}

impl Passes {
    fn optimize(&mut self, run: &mut Run) -> Result<()> {
        let tuning = Tuning::of(run.options.target);
        run.pass("promote", |pass| self.promote.run(pass, None))?;
        run.phi_cycles(&mut self.phi_cycles)?;
        run.optional(Switch::Flatten, |pass| self.flatten.run(pass))?;
        let unrolled = run.optional(Switch::Unroll, |pass| self.unroll.run(pass))?;
        let has_arrays = !run.shader.builder.info.locals.is_empty();
        if has_arrays {
            run.pass("promote", |pass| self.promote.run(pass, Some(tuning.indexed_array_bytes)))?;
        }
        if has_arrays || unrolled {
            run.phi_cycles(&mut self.phi_cycles)?;
            run.optional(Switch::Flatten, |pass| self.flatten.run(pass))?;
        }
        let options = run.options;
        self.lower.run(run.shader.pass(), tuning.lower, |out, inst| {
            if options.target.is_gpu() { rdna3::lower(out, inst) } else { x86::lower(out, inst) }
        })?;
        run.finish("lower", true)?;
        run.optional(Switch::MergeMemory, |pass| self.merge_memory.run(pass, tuning.merge))?;
        run.optional(Switch::LoopSelect, loop_select::run)?;
        run.phi_cycles(&mut self.phi_cycles)?;
        run.optional(Switch::Hoist, |pass| self.hoist.run(pass, tuning.hoisted_values, options.target.is_gpu()))?;
        Ok(())
    }

    /// Tells uniform control flow from divergent, and gives the latter its masks.
    fn mask(&mut self, run: &mut Run) -> Result<()> {
        run.uniformity();
        for _ in 0..unswitch::MAX_ROUNDS {
            if !run.optional(Switch::Unswitch, unswitch::run)? {
                break;
            }
            run.phi_cycles(&mut self.phi_cycles)?;
            run.uniformity();
        }
        if run.options.target.is_gpu() && run.pass("waterfall", rdna3::waterfall::run)? {
            run.uniformity();
        }
        // A second round finds nothing, unless the first has made a uniform branch divergent.
        while run.pass("merge_exits", merge_exits::run)? {
            run.phi_cycles(&mut self.phi_cycles)?;
            run.uniformity();
        }
        run.pass("annotate", |pass| self.annotate.run(pass))?;
        if run.options.verify {
            verify::masks(&run.shader.body)?;
        }
        Ok(())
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
    fn pass(&mut self, name: &'static str, pass: impl FnOnce(Pass) -> bool) -> Result<bool> {
        let built = pass(self.shader.pass());
        self.finish(name, built)
    }

    fn optional(&mut self, switch: Switch, pass: impl FnOnce(Pass) -> bool) -> Result<bool> {
        if self.options.disabled.contains(switch) { Ok(false) } else { self.pass(switch.name(), pass) }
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

    fn phi_cycles(&mut self, pass: &mut PhiCycles) -> Result<()> {
        if !self.options.disabled.contains(Switch::PhiCycles) {
            let Shader { body, builder, nest, map, .. } = self.shader;
            let built = pass.run(body, builder, nest, map);
            self.finish(Switch::PhiCycles.name(), built)?;
        }
        Ok(())
    }

    fn uniformity(&mut self) {
        let Shader { body, builder, nest, uniformity, .. } = self.shader;
        uniformity.run(body, nest, builder.info.wave_size, self.options.disabled.contains(Switch::SkipUniform));
        self.observer.pass_finished("uniformity", body);
    }
}
