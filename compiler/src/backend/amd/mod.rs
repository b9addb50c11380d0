//! The RDNA3 back end, for waves of 32 and 64.

mod arguments;
mod chip;
mod finish;
mod isa;
mod lower;
mod operand;
mod resources;
mod schedule;
mod select;
mod stage;

use crate::codegen::code::{File, Function, Path};
use crate::codegen::regalloc::{Allocator, FileRules, Usage};
use crate::ir::{Body, Builder, Info, Inst, Successor, Value};
use crate::machine::{Backend, Machine};
use crate::support::List;
use crate::{
    Binary, Error, ErrorKind, Metadata, Observer, OptionalPass, Options, Request, Result, Stage, State, Statistics,
};
use arguments::Inputs;
use chip::Chip;
use finish::{Finisher, Line, Listing, Spills};
use isa::{Format, Instr, Mnemonic, flag};
use lower::Fetcher;
use operand::{SPARE_PAIR, VCC};
use schedule::Schedule;
use select::WHOLE_WAVE_REGISTERS;
use stage::Plan;
use std::ops::Range;

/// The fewest VGPRs that must be left once scalar spills have taken theirs.
const MIN_VGPRS: u32 = 12;

#[derive(Default)]
pub struct Rdna3 {
    /// Of the pipeline that `prepare` last saw.
    state: State,
    fetcher: Fetcher,
    schedule: Schedule,
    tables: select::Tables,
    code: Function<Instr>,
    allocator: Allocator,
    finisher: Finisher,
}

impl Backend for Rdna3 {
    fn machine(&self) -> &'static Machine {
        &Machine {
            divides: false,
            divides_by_reciprocal: true,
            shared_offsets_wrap: true,
            unaligned: false,
            scalar_descriptors: true,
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
        if out.info.stage == Stage::Vertex {
            let attributes = state.attributes.as_deref().unwrap_or_default();
            self.fetcher = Fetcher::new(attributes, request.options.robustness.storage_buffers)?;
        }
        self.state = State { attributes: None, ..*state };
        Ok(false)
    }

    fn legalize(&mut self, out: &mut Builder, inst: &Inst) -> Option<Value> {
        lower::lower(out, inst, &self.fetcher)
    }

    fn emit(&mut self, body: &Body, info: &Info, request: &Request, observer: &mut dyn Observer) -> Result<Binary> {
        let (options, chip) = (&request.options, Chip::of(request.options.target));
        let inputs = match request.layout.and_then(|layout| layout.arguments.as_ref()) {
            Some(arguments) => Inputs::of_embedder(arguments, chip, info)?,
            None => Inputs::of_root(body, info.stage),
        };
        let plan = Plan::of(body, info, &self.state)?;
        self.schedule.run(body, !options.disabled.contains(OptionalPass::Schedule));
        observer.pass_finished("schedule", body);
        let uses_whole_wave =
            select::run(body, info, &plan, &inputs, &self.schedule.order, &mut self.tables, &mut self.code)?;
        observer.pass_finished("select", &self.code);

        // The VGPRs after the inputs serve whole-wave operations, then spilled scalars.
        let first_spill_register = plan.input_vgprs() + if uses_whole_wave { WHOLE_WAVE_REGISTERS } else { 0 };
        let [scalars, vectors] = self.allocate(chip, info, options, plan.input_vgprs()..first_spill_register)?;
        observer.pass_finished("regalloc", &self.code);

        let spills =
            Spills { first_register: first_spill_register, lanes: info.wave_size, first_byte: info.scratch_bytes };
        let (mut bytes, code_size) = self.finisher.run(&self.code, &spills, chip, info.wave_size);
        let (vgprs, scratch_bytes) = (vectors.registers, info.scratch_bytes + 4 * vectors.slots);
        let metadata = Metadata {
            target: options.target,
            stage: info.stage,
            registers: plan.registers(info),
            per_sample: info.graphics.per_sample,
            record: None,
            entry: info.entry.clone(),
            code_bytes: bytes.len() as u32,
            constant_bytes: info.tables.len() as u32,
            wave_size: info.wave_size,
            workgroup_size: info.workgroup_size,
            shared_bytes: info.shared_bytes,
            scratch_bytes,
            rsrc: resources::program_registers(
                info,
                &plan,
                inputs.user_sgprs.into(),
                vgprs,
                scratch_bytes,
                code_size as u32,
            )?,
            root_copies: inputs.root_copies,
            workspace_bytes: 0,
        };
        bytes.extend_from_slice(&info.tables);
        let [instructions, valu, salu, vmem, smem, branches] = count_instructions(&self.finisher.lines);
        let statistics = [
            instructions,
            code_size as u32,
            valu,
            salu,
            vmem,
            smem,
            branches,
            scalars.registers,
            resources::allocated_vgprs(chip, info, vgprs).min(256),
            scalars.spilled,
            vectors.spilled,
            resources::allocated_scratch(info, scratch_bytes)?,
            resources::allocated_lds(info),
            resources::waves_per_simd(chip, info, vgprs) * info.wave_size / 32,
        ];
        observer.pass_finished("encode", &Listing(&self.finisher.lines));
        Ok(Binary { bytes: bytes.into_vec(), metadata, statistics: Statistics(statistics.map(u64::from)) })
    }
}

impl Rdna3 {
    fn allocate(&mut self, chip: &Chip, info: &Info, options: &Options, kept: Range<u32>) -> Result<[Usage; 2]> {
        let mut allocation = self.allocator.start(&mut self.code, options.verify);
        let limit = options.registers.scalar.map_or(SPARE_PAIR, |limit| SPARE_PAIR.min(limit.into()));
        // A wave32 may not keep a mask in VCC's upper half.
        let sgprs: Vec<u8> = (0..limit as u8).chain(VCC..VCC + (info.wave_size / 32) as u8).collect();
        let scalar_rules = FileRules { file: File::Scalar, registers: &sgprs, path: Path::Wave, aligned: true };
        let scalars = allocation.allocate(&scalar_rules)?;

        let reserved = kept.end + scalars.slots.div_ceil(info.wave_size);
        let limit = resources::vgpr_limit(chip, info);
        if reserved + MIN_VGPRS > limit {
            return Err(Error::new(ErrorKind::LimitExceeded, "too many uniform values are live at once"));
        }
        let mut vgprs: Vec<u8> = (0..kept.start).chain(reserved..limit).map(|register| register as u8).collect();
        vgprs.truncate(
            options.registers.vector.map_or(usize::MAX, |limit| usize::from(limit) + kept.start as usize - 1),
        );
        let vector_rules = FileRules { file: File::Vector, registers: &vgprs, path: Path::Lane, aligned: false };
        let vectors = allocation.allocate(&vector_rules)?;
        allocation.finish(&[scalar_rules, vector_rules])?;
        Ok([scalars, Usage { registers: vectors.registers.max(reserved), ..vectors }])
    }
}

/// All instructions, then VALU, SALU, VMEM, SMEM and branches. A VOPD is one instruction.
fn count_instructions(lines: &[Line]) -> [u32; 6] {
    let mut counts = [0; 6];
    for op in lines.iter().filter(|line| line.op() != Mnemonic::label && !line.instr.has(flag::DUAL)).map(Line::op) {
        let kinds = [
            true,
            op.is_valu(),
            op.is_salu() && op != Mnemonic::s_waitcnt_vscnt,
            op.is_vmem() && !matches!(op, Mnemonic::gl0_inv | Mnemonic::gl1_inv),
            op.format() == Format::Smem,
            op.is_branch(),
        ];
        counts.iter_mut().zip(kinds).for_each(|(count, is_one)| *count += u32::from(is_one));
    }
    counts
}
