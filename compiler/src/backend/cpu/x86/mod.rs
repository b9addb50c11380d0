//! The x86-64 back ends, `avx2` and `avx512`. A wave is one vector; docs/x86.md has the design.
//!
//! `lower` runs among the IR passes. After them, `shape` finds how values vary across lanes,
//! `select` makes machine code, and `encode` turns that into bytes once registers are allocated.

mod assembler;
mod calls;
mod code;
mod encode;
mod encoding;
mod entry;
mod exchanges;
mod floats;
mod frame;
mod generator;
mod hashing;
mod isa;
mod listing;
mod lower;
mod pairing;
mod routines;
mod select;
mod slow_path;
mod splitting;
mod sweep;
mod workspace;

use super::image::RoutineKey;
use super::{parts, stage};
use crate::host::VertexRecord;
use crate::ir::{Body, Builder, Care, Info, Inst, Rewriter, Successor, Value};
use crate::machine::{Backend, Machine};
use crate::support::List;
use crate::{Binary, Error, ErrorKind, Observer, Options, Part, Request, Result, Stage, State, Target};
use code::Convention;
use generator::Generator;
use routines::Routines;
use spirv::Capability;

/// Keeps the workspace within reach of 32-bit displacements.
const MAX_PRIVATE_BYTES: u64 = 1 << 30;

#[derive(Default)]
pub struct X86 {
    generator: Generator,
    routines: Routines,
    /// Of the vertex shader that has been prepared.
    record: Option<VertexRecord>,
    /// Of the shader that has been prepared.
    missing_part: Option<Part>,
    tests_early: bool,
    is_opaque: bool,
}

impl Backend for X86 {
    fn machine(&self) -> &'static Machine {
        &Machine {
            lacks: &[Capability::CooperativeMatrixKHR, Capability::RoundingModeRTZ],
            native: lower::NATIVE,
            divides: true,
            divides_by_reciprocal: false,
            shared_offsets_wrap: true,
            independent_denormals: true,
            unaligned: true,
            scalar_descriptors: false,
            waits_for_loads: false,
            captures: true,
            tests_depth: true,
            argument_bytes: 4,
            indexed_array_bytes: 16,
            hoisted_values: 256,
        }
    }

    fn prepare(
        &mut self,
        old: &Body,
        out: &mut Builder,
        map: &mut List<Successor>,
        request: &Request,
        state: &State,
    ) -> Result<bool> {
        Self::check_samples(request.options.target, state)?;
        let is_partial = if out.info.stage == Stage::Vertex { state.needs_prolog } else { state.needs_epilog };
        self.missing_part = is_partial.then(|| parts::describe(&out.info, request.options.target));
        self.record = (out.info.stage == Stage::Vertex).then(|| stage::record_layout(old, &out.info.graphics));
        self.tests_early =
            out.info.stage == Stage::Fragment && !is_partial && !stage::tests_late(&out.info.graphics, state);
        self.is_opaque = self.tests_early && stage::is_opaque(&out.info.graphics, state);
        // Steps that are compiled apart agree on the rows of one wave.
        if !is_partial {
            pairing::widen_stage(old, &mut out.info, &request.options);
        }
        let rewriter = &mut Rewriter::new(old, out, map, Care::Number);
        match (&self.record, self.missing_part.as_ref()) {
            (Some(record), prolog) => stage::wrap_vertex(rewriter, state, record, prolog),
            (None, Some(epilog)) => stage::wrap_lone_fragment(rewriter, epilog, state),
            (None, None) => stage::wrap_fragment(rewriter, state),
        }
        Ok(true)
    }

    fn legalize(&mut self, out: &mut Builder, inst: &Inst) -> Option<Value> {
        lower::lower(out, inst)
    }

    fn emit(&mut self, body: &Body, info: &Info, request: &Request, observer: &mut dyn Observer) -> Result<Binary> {
        let options = &request.options;
        if u64::from(info.scratch_bytes) * u64::from(info.invocations().next_multiple_of(info.wave_size))
            > MAX_PRIVATE_BYTES
        {
            let message = format!("a workgroup's private memory is above {} MiB", MAX_PRIVATE_BYTES >> 20);
            return Err(Error::new(ErrorKind::LimitExceeded, message));
        }
        if info.stage == Stage::Compute {
            return self.generator.generate(
                body,
                info,
                options,
                Convention::Compute,
                observer,
                Some(&mut self.routines),
            );
        }
        let mut binary = self.generator.generate(body, info, options, Convention::Stage, observer, None)?;
        (binary.metadata.record, binary.metadata.per_sample) = (self.record.take(), info.graphics.per_sample);
        binary.metadata.missing_part = self.missing_part.take();
        binary.metadata.tests_early = std::mem::take(&mut self.tests_early);
        binary.metadata.is_opaque = std::mem::take(&mut self.is_opaque);
        Ok(binary)
    }
}

impl X86 {
    pub fn check_samples(target: Target, state: &State) -> Result<()> {
        if matches!(state.samples, 1 | 4) {
            return Ok(());
        }
        let message = format!("{} has 1 or 4 samples in a pixel, not {}", target.name(), state.samples);
        Err(Error::new(ErrorKind::Unsupported, message))
    }

    /// The code of a specialized image routine.
    pub fn routine(&mut self, key: &RoutineKey, options: &Options, observer: &mut dyn Observer) -> Result<Vec<u8>> {
        self.routines.compile(key, options, observer)
    }
}
