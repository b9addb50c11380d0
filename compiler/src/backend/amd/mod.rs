//! The RDNA3 back end, for waves of 32 and 64.

mod arguments;
mod chip;
mod finish;
mod isa;
mod lower;
mod operand;
mod parts;
mod resources;
mod schedule;
mod select;
mod stage;
mod statistics;

use crate::codegen::code::{File, Function, Path};
use crate::codegen::regalloc::{Allocator, FileRules, Usage};
use crate::ir::{Body, Builder, Info, Inst, Successor, Value};
use crate::machine::{Backend, Machine};
use crate::support::List;
use crate::{Binary, Error, ErrorKind, Metadata, Observer, OptionalPass, Options, Request, Result, Stage, State};
use arguments::Inputs;
use chip::Chip;
use finish::{Finisher, Listing, Spills};
use isa::Instr;
use lower::Fetcher;
use operand::{SPARE_PAIR, VCC};
use resources::Taken;
use schedule::{Interleaver, Schedule};
use select::WHOLE_WAVE_REGISTERS;
use smallvec::SmallVec;
use stage::Plan;
use std::ops::Range;

pub use parts::{connect, join, joined_bytes, likely_part, serves};

/// The fewest VGPRs that must be left once scalar spills have taken theirs.
const MIN_VGPRS: u32 = 12;

#[derive(Default)]
pub struct Rdna3 {
    /// Of the pipeline that `prepare` last saw.
    state: State,
    fetcher: Option<Fetcher>,
    schedule: Schedule,
    tables: select::Tables,
    code: Function<Instr>,
    interleaver: Interleaver,
    allocator: Allocator,
    finisher: Finisher,
}

impl Backend for Rdna3 {
    fn machine(&self) -> &'static Machine {
        &Machine {
            lacks: &[],
            native: lower::NATIVE,
            divides: false,
            divides_by_reciprocal: true,
            shared_offsets_wrap: true,
            independent_denormals: true,
            unaligned: false,
            scalar_descriptors: true,
            waits_for_loads: true,
            captures: false,
            tests_depth: false,
            argument_bytes: 64,
            indexed_array_bytes: 256,
            hoisted_values: 24,
        }
    }

    fn prepare(
        &mut self,
        _: &Body,
        out: &mut Builder,
        _: &mut List<Successor>,
        request: &Request,
        state: &State,
    ) -> Result<bool> {
        let (attributes, is_robust) =
            (state.attributes.as_deref().unwrap_or_default(), request.options.robustness.storage_buffers);
        let fetches = out.info.stage == Stage::Vertex && !state.needs_prolog;
        self.fetcher = fetches.then(|| Fetcher::new(attributes, is_robust)).transpose()?;
        self.state = State { attributes: None, ..*state };
        Ok(false)
    }

    fn legalize(&mut self, out: &mut Builder, inst: &Inst) -> Option<Value> {
        lower::lower(out, inst, self.fetcher.as_ref())
    }

    fn emit(&mut self, body: &Body, info: &Info, request: &Request, observer: &mut dyn Observer) -> Result<Binary> {
        let (options, arguments) = (&request.options, request.layout.and_then(|layout| layout.arguments.as_ref()));
        let inputs = match arguments {
            Some(arguments) => Inputs::of_embedder(arguments, Chip::of(options.target), info)?,
            None => Inputs::of_root(body, info.stage),
        };
        let plan = Plan::of(body, info, &self.state)?;
        let mut binary = self.generate(&Shader { body, info, plan: &plan, inputs: &inputs }, options, observer)?;
        binary.metadata.missing_part = plan.lacks_part().then(|| parts::describe(info, options, arguments));
        Ok(binary)
    }
}

/// A body, and how its waves start and end.
#[derive(Clone, Copy)]
struct Shader<'a> {
    body: &'a Body,
    info: &'a Info,
    plan: &'a Plan,
    inputs: &'a Inputs,
}

impl Rdna3 {
    fn generate(&mut self, shader: &Shader, options: &Options, observer: &mut dyn Observer) -> Result<Binary> {
        let (&Shader { body, info, plan, inputs }, chip) = (shader, Chip::of(options.target));
        let schedules = !options.disabled.contains(OptionalPass::Schedule);
        self.schedule.run(body, info, schedules);
        observer.pass_finished("schedule", body);
        let uses_whole_wave = select::run(shader, &self.schedule.order, &mut self.tables, &mut self.code)?;
        // Compute shaders gain too little for the time that it takes.
        if schedules && info.stage != Stage::Compute {
            self.interleaver.run(&mut self.code, info.wave_size == 32);
        }
        observer.pass_finished("select", &self.code);

        // The VGPRs after the inputs serve whole-wave operations, then spilled scalars.
        let first_register = plan.input_vgprs() + if uses_whole_wave { WHOLE_WAVE_REGISTERS } else { 0 };
        let [scalars, vectors] = self.allocate(chip, info, options, plan.input_vgprs()..first_register)?;
        observer.pass_finished("regalloc", &self.code);

        let spills = Spills { first_register, lanes: info.wave_size, first_byte: info.scratch_bytes };
        let (mut bytes, code_size) = self.finisher.run(&self.code, &spills, chip, shader);
        let scratch_bytes = info.scratch_bytes + 4 * vectors.slots;
        let taken = Taken { scalars, vectors, scratch_bytes, code_size: code_size as u32 };
        let metadata = Metadata {
            target: options.target,
            stage: info.stage,
            entry: info.entry.clone(),
            code_bytes: bytes.len() as u32,
            constant_bytes: info.tables.len() as u32,
            wave_size: info.wave_size,
            workgroup_size: info.workgroup_size,
            shared_bytes: info.shared_bytes,
            scratch_bytes,
            rsrc: resources::program_registers(shader, &taken)?,
            registers: plan.registers(info),
            varyings: plan.varyings().0,
            inputs: plan.inputs().0.map(|locations| locations.0),
            missing_part: None,
            per_sample: info.graphics.per_sample,
            tests_early: false,
            is_opaque: false,
            only_samples: None,
            root_copies: inputs.root_copies.clone(),
            workspace_bytes: 0,
            record: None,
            steps: None,
        };
        bytes.extend_from_slice(&info.tables);
        let statistics = statistics::of(chip, info, &self.finisher.lines, &taken)?;
        observer.pass_finished("encode", &Listing(&self.finisher.lines));
        Ok(Binary { bytes: bytes.into_vec(), metadata, statistics })
    }

    fn allocate(&mut self, chip: &Chip, info: &Info, options: &Options, kept: Range<u32>) -> Result<[Usage; 2]> {
        let mut allocation = self.allocator.start(&mut self.code, options.verify);
        let limit = options.registers.scalar.map_or(SPARE_PAIR, |limit| SPARE_PAIR.min(limit.into()));
        // A wave32 may not keep a mask in VCC's upper half.
        let sgprs = numbers([0..limit, VCC.into()..u32::from(VCC) + info.wave_size / 32]);
        let scalar_rules =
            FileRules { file: File::Scalar, registers: &sgprs, path: Path::Wave, aligned: true, plenty: 0 };
        let scalars = allocation.allocate(&scalar_rules)?;

        let reserved = kept.end + scalars.slots.div_ceil(info.wave_size);
        let limit = resources::vgpr_limit(chip, info);
        if reserved + MIN_VGPRS > limit {
            return Err(Error::new(ErrorKind::LimitExceeded, "too many uniform values are live at once"));
        }
        let mut vgprs = numbers([0..kept.start, reserved..limit]);
        vgprs.truncate(
            options.registers.vector.map_or(usize::MAX, |limit| usize::from(limit) + kept.start as usize - 1),
        );
        let vector_rules = FileRules {
            file: File::Vector,
            registers: &vgprs,
            path: Path::Lane,
            aligned: false,
            plenty: resources::vgprs_at_full_occupancy(chip),
        };
        let vectors = allocation.allocate(&vector_rules)?;
        allocation.finish(&[scalar_rules, vector_rules])?;
        Ok([scalars, Usage { registers: vectors.registers.max(reserved), ..vectors }])
    }
}

fn numbers(ranges: [Range<u32>; 2]) -> SmallVec<[u8; 256]> {
    let (all, mut numbers): ([u8; 256], _) = (std::array::from_fn(|n| n as u8), SmallVec::new());
    for Range { start, end } in ranges {
        numbers.extend_from_slice(&all[start as usize..end as usize]);
    }
    numbers
}
