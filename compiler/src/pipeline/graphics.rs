//! The way of a vertex and a fragment shader. The fragment shader goes first, to say what it reads.

use super::run::Run;
use super::{Compiler, Passes};
use crate::backend::{Rows, Step, X86, chain};
use crate::ir::{Graphics, Slot};
use crate::machine::{Backend, Machine};
use crate::passes::link::{self, Sources};
use crate::passes::mask::whole_quads;
use crate::{Binary, Error, ErrorKind, GraphicsRequest, Observer, Part, Request, Result, Stage, State};

impl Compiler {
    pub(super) fn graphics(&mut self, request: &GraphicsRequest, observer: &mut dyn Observer) -> Result<Vec<Binary>> {
        let Self { shaders: [vertex, fragment], passes, backends } = self;
        let (state, first) = (request.state, request.check()?);
        let backend = backends.of(first.options.target);
        let machine = backend.machine();
        if let Some(request) = &request.fragment {
            passes.start_fragment(&mut Run { shader: fragment, request, observer }, state, machine)?;
        }
        let reader = request.fragment.map(|_| fragment.builder.info.graphics);
        let (mut binaries, mut varyings) = (Vec::new(), None);
        if let Some(request) = &request.vertex {
            let run = &mut Run { shader: vertex, request, observer };
            passes.start_vertex(run, state, machine, reader.as_ref())?;
            varyings = reader.map(|reader| link::pack(&mut run.shader.body, &reader));
            run.link(&link::missing_attributes(state))?;
            let graphics = &mut run.shader.builder.info.graphics;
            graphics.varyings = varyings.map(|(_, locations)| locations);
            graphics.passes_primitive_id = reader.map_or(state.linked_later, |reader| reader.passes_primitive_id);
            binaries.push(passes.finish_stage(run, state, backend)?);
        }
        let run = &mut Run { shader: fragment, request: request.fragment.as_ref().unwrap_or(first), observer };
        if request.fragment.is_none() {
            if state.linked_later || !machine.tests_depth {
                return Ok(binaries);
            }
            run.start_stage(Stage::Fragment)?;
            run.finish("structurize", true)?;
        }
        if let Some((sources, locations)) = varyings {
            run.link(&sources)?;
            run.shader.builder.info.graphics.varyings = Some(locations);
        }
        run.pass("whole_quads", whole_quads::run)?;
        binaries.push(passes.finish_stage(run, state, backend)?);
        Ok(binaries)
    }

    /// A processor's prolog or epilog, whose steps are shaders of the back end's own.
    pub(super) fn steps(&mut self, part: &Part, state: &State) -> Result<Binary> {
        let Self { shaders: [shader, _], passes, backends } = self;
        let run = &mut Run { shader, request: &Request::new(&[], part.target), observer: &mut () };
        X86::check_samples(part.target, state)?;
        let compile = |step: &Step| {
            run.start_stage(part.stage)?;
            step.build(&mut run.shader.builder, part, state);
            run.finish("prepare", true)?;
            passes.generate(run, &mut backends.cpu)
        };
        let programs = Step::all_of(part.stage).iter().map(compile).collect::<Result<Vec<_>>>()?;
        Ok(chain(&programs, Rows::of(part, state).in_wave()))
    }
}

impl Passes {
    fn start_fragment(&mut self, run: &mut Run, state: &State, machine: &Machine) -> Result<()> {
        self.translate(run, Stage::Fragment, state, machine)?;
        let graphics = run.shader.builder.info.graphics;
        self.simplify_for(run, machine, |slot| link::is_read_from_fragment(slot, state, &graphics))
    }

    fn start_vertex(
        &mut self,
        run: &mut Run,
        state: &State,
        machine: &Machine,
        reader: Option<&Graphics>,
    ) -> Result<()> {
        self.translate(run, Stage::Vertex, state, machine)?;
        if run.shader.builder.info.graphics.capture_strides != [0; 4] && !machine.captures {
            let message = format!("transform feedback is not supported on {}", run.request.options.target.name());
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        self.simplify_for(run, machine, |slot| {
            link::is_read_from_vertex(slot, state, reader.map(|reader| &reader.inputs))
        })
    }

    /// Simplifies a shader of which only some outputs are read.
    fn simplify_for(&mut self, run: &mut Run, machine: &Machine, is_read: impl Fn(Slot) -> bool) -> Result<()> {
        link::drop_outputs(&mut run.shader.body, &is_read);
        self.simplify(run, machine)?;
        link::drop_outputs(&mut run.shader.body, &is_read);
        link::survey(&run.shader.body, &mut run.shader.builder.info.graphics);
        Ok(())
    }

    fn finish_stage(&mut self, run: &mut Run, state: &State, backend: &mut dyn Backend) -> Result<Binary> {
        let shader = &mut *run.shader;
        let state = link::completed(state, shader.builder.info.stage, &shader.builder.info.graphics);
        let built = backend.prepare(&shader.body, &mut shader.builder, &mut shader.map, run.request, &state)?;
        run.finish("prepare", built)?;
        if !run.shader.builder.info.locals.is_empty() {
            run.promote(&mut self.promote, Some(backend.machine().indexed_array_bytes))?;
        }
        let depends_on_samples = run.shader.builder.info.graphics.depends_on_samples;
        let mut binary = self.generate(run, backend)?;
        binary.metadata.only_samples = binary.metadata.only_samples.or(depends_on_samples.then_some(state.samples));
        Ok(binary)
    }
}

impl Run<'_> {
    /// Takes each input from its source.
    fn link(&mut self, sources: &Sources) -> Result<()> {
        let inputs = self.shader.builder.info.graphics.inputs;
        if link::forward_constants(self.shader.context(), inputs, sources) {
            self.shader.builder.finish(&mut self.shader.body);
        }
        link::move_inputs(&mut self.shader.body, sources);
        link::survey(&self.shader.body, &mut self.shader.builder.info.graphics);
        self.finish("link", false).map(drop)
    }

    fn start_stage(&mut self, stage: Stage) -> Result<()> {
        let (builder, wave_size) = (&mut self.shader.builder, self.request.options.wave_size()?);
        builder.start_shader(wave_size);
        (builder.info.stage, builder.info.workgroup_size) = (stage, [wave_size, 1, 1]);
        Ok(())
    }
}
