//! Running one pass: skipping it if it is turned off, telling the observer, and verifying its result.

use crate::analysis::nest::Nest;
use crate::analysis::uniformity::Uniformity;
use crate::ir::table::Phase;
use crate::ir::{Body, Builder, Successor, verify};
use crate::passes::Context;
use crate::passes::optimize::{phi_cycles::PhiCycles, promote::Promote};
use crate::support::List;
use crate::{Error, Observer, OptionalPass, Request, Result};

/// The shader between passes.
#[derive(Default)]
pub struct Shader {
    pub body: Body,
    pub builder: Builder,
    nest: Nest,
    pub map: List<Successor>,
    uniformity: Uniformity,
}

impl Shader {
    pub fn context(&mut self) -> Context<'_> {
        Context { old: &self.body, out: &mut self.builder, nest: &mut self.nest, map: &mut self.map }
    }
}

/// One shader's way through the middle end.
pub struct Run<'a> {
    pub shader: &'a mut Shader,
    pub request: &'a Request<'a>,
    pub observer: &'a mut dyn Observer,
}

impl Run<'_> {
    /// Returns whether the pass changed anything.
    pub fn pass(&mut self, name: &'static str, pass: impl FnOnce(Context) -> bool) -> Result<bool> {
        let built = pass(self.shader.context());
        self.finish(name, built)
    }

    pub fn optional(&mut self, which: OptionalPass, pass: impl FnOnce(Context) -> bool) -> Result<bool> {
        if self.request.options.disabled.contains(which) { Ok(false) } else { self.pass(which.name(), pass) }
    }

    pub fn finish(&mut self, name: &'static str, built: bool) -> Result<bool> {
        if built {
            self.shader.builder.finish(&mut self.shader.body);
        }
        self.observer.pass_finished(name, &self.shader.body);
        if built && self.request.options.verify {
            verify::structure(&self.shader.body)
                .map_err(|error| Error::new(error.kind, format!("after {name}: {error}")))?;
        }
        Ok(built)
    }

    pub fn reach(&self, phase: Phase) -> Result<()> {
        if self.request.options.verify { verify::phase(&self.shader.body, phase) } else { Ok(()) }
    }

    pub fn promote(&mut self, pass: &mut Promote, last: Option<u32>) -> Result<()> {
        let Shader { body, builder, map, .. } = self.shader;
        let built = pass.run(body, builder, map, last);
        self.finish("promote", built).map(drop)
    }

    pub fn phi_cycles(&mut self, pass: &mut PhiCycles) -> Result<()> {
        if !self.request.options.disabled.contains(OptionalPass::PhiCycles) {
            let Shader { body, builder, nest, map, .. } = self.shader;
            let built = pass.run(body, builder, nest, map);
            self.finish(OptionalPass::PhiCycles.name(), built)?;
        }
        Ok(())
    }

    pub fn uniformity(&mut self) {
        let Shader { body, builder, nest, uniformity, .. } = self.shader;
        uniformity.run(
            body,
            nest,
            builder.info.wave_size,
            self.request.options.disabled.contains(OptionalPass::SkipUniform),
        );
        self.observer.pass_finished("uniformity", body);
    }
}
