//! From a body with its masks to a binary: shapes, selection, allocation, encoding.

use super::assembler::Assembler;
use super::code::{Convention, Geometry, Program};
use super::encode::Image;
use super::exchanges::{self, Exchange};
use super::frame::{FILES, Frames};
use super::listing::Listing;
use super::routines::Routines;
use super::{floats, pairing, select, splitting};
use crate::backend::cpu::shape::Shapes;
use crate::codegen::code::{File, Path};
use crate::codegen::regalloc::{Allocator, FileRules, Usage};
use crate::ir::{Body, Info};
use crate::support::List;
use crate::{Binary, Dump, Metadata, Observer, OptionalPass, Options, Result, Statistics, Target};

/// RAX and RDX serve fixed sequences, and R14 and R15 point into the workspace.
const SCALAR_REGISTERS: [u8; 11] = [1, 3, 6, 7, 5, 8, 9, 10, 11, 12, 13];
/// `k0` cannot mask an instruction.
const MASK_REGISTERS: [u8; 7] = [1, 2, 3, 4, 5, 6, 7];
/// What one instruction can need.
const FEWEST_REGISTERS: usize = 4;

#[derive(Default)]
pub struct Generator {
    shapes: Shapes,
    buffers: select::Buffers,
    program: Program,
    allocator: Allocator,
    assembler: Assembler,
}

impl Generator {
    /// With `general_routines`, the code does its image operations even if no runtime finds routines for it.
    pub fn generate(
        &mut self,
        body: &Body,
        info: &Info,
        options: &Options,
        convention: Convention,
        observer: &mut dyn Observer,
        general_routines: Option<&mut Routines>,
    ) -> Result<Binary> {
        let geometry = self.find_shapes(body, info, options, convention);
        (self.program.geometry, self.program.convention) = (geometry, convention);
        select::select(body, info, &self.shapes, &mut self.buffers, &mut self.program);
        observer.pass_finished("select", &self.program);

        if convention != Convention::Compute && !geometry.evex {
            splitting::split_openings(&mut self.program.function);
        }
        let usage = self.allocate(options)?;
        observer.pass_finished("regalloc", &self.program);

        if let Some(routines) = general_routines {
            routines.embed(&mut self.program, options)?;
        }
        let program = &self.program;
        let (frames, exchanges) = (Frames::new(program, info, &usage), exchanges(program, &usage));
        let waves = info.invocations().div_ceil(geometry.lanes());
        let flushes_denormals = floats::machine_flushes(info, program.has_doubles);
        let image = Image { program, frames: &frames, exchanges: &exchanges, waves, flushes_denormals };
        image.encode(&mut self.assembler);
        let binary = self.binary(info, options.target, &frames, &usage);
        observer.pass_finished("encode", &image);
        Ok(binary)
    }

    /// Settles how many lanes run at once, which the shapes depend on.
    fn find_shapes(&mut self, body: &Body, info: &Info, options: &Options, convention: Convention) -> Geometry {
        let (evex, mask_all) = (options.target == Target::Avx512, options.disabled.contains(OptionalPass::SkipUniform));
        // A routine runs once for each call, so it has no use for invariants, and no room.
        self.shapes.finds_invariants = convention != Convention::Routine;
        if convention == Convention::Compute && pairing::is_possible(body, info, options) {
            self.shapes.compute(body, info, 2 * info.wave_size, mask_all);
            if pairing::pays(body, info, &self.shapes) {
                return Geometry { evex, parts: 2 };
            }
        }
        self.shapes.compute(body, info, info.wave_size, mask_all);
        Geometry { evex, parts: info.wave_size / options.target.default_wave_size() }
    }

    /// The result is in the order of `FILES`.
    fn allocate(&mut self, options: &Options) -> Result<[Usage; 3]> {
        let evex = self.program.geometry.evex;
        let vectors: [u8; 32] = std::array::from_fn(|number| number as u8);
        let mut allocation = self.allocator.start(&mut self.program.function, options.verify);
        let (mut files, mut usage) = (Vec::new(), <[Usage; 3]>::default());
        for (file, usage) in FILES.into_iter().zip(&mut usage) {
            let (registers, limit) = match file {
                File::Scalar => (&SCALAR_REGISTERS[..], options.registers.scalar),
                File::Mask if evex => (&MASK_REGISTERS[..], options.registers.vector),
                File::Mask => continue,
                File::Vector => (&vectors[..if evex { 32 } else { 16 }], options.registers.vector),
            };
            let count = limit.map_or(usize::MAX, usize::from).clamp(FEWEST_REGISTERS, registers.len());
            let rules = FileRules { file, registers: &registers[..count], path: Path::Wave, aligned: false, plenty: 0 };
            *usage = allocation.allocate(files.push_mut(rules))?;
        }
        allocation.finish(&files)?;
        Ok(usage)
    }

    fn binary(&self, info: &Info, target: Target, frames: &Frames, [scalar, mask, vector]: &[Usage; 3]) -> Binary {
        let (code, constants, counts) =
            (self.assembler.bytes(), &self.program.constants.bytes[..], self.assembler.counts);
        let scratch_bytes = info.scratch_bytes + 4 * vector.slots;
        let metadata = Metadata {
            target,
            stage: info.stage,
            registers: Vec::new(),
            per_sample: false,
            tests_early: false,
            is_opaque: false,
            only_samples: None,
            varyings: 0,
            inputs: [0; 3],
            missing_part: None,
            record: None,
            steps: None,
            entry: info.entry.clone(),
            code_bytes: code.len() as u32,
            constant_bytes: constants.len() as u32,
            wave_size: target.default_wave_size(),
            workgroup_size: info.workgroup_size,
            shared_bytes: info.shared_bytes,
            scratch_bytes,
            rsrc: [0; 3],
            root_copies: Vec::new(),
            workspace_bytes: frames.workspace_bytes,
        };
        let statistics = Statistics::TABLE.map(|(name, _)| match name {
            "Instructions" => counts.instructions,
            "Code size" => code.len() as u64,
            "VALU" => counts.vector,
            "SALU" => counts.instructions - counts.vector - counts.branches,
            "Branches" => counts.branches,
            "SGPRs" => scalar.registers.into(),
            "VGPRs" => vector.registers.into(),
            "Spilled SGPRs" => (scalar.spilled + mask.spilled).into(),
            "Spilled VGPRs" => vector.spilled.into(),
            "Scratch size" => (scratch_bytes * target.default_wave_size()).into(),
            "LDS size" => info.shared_bytes.into(),
            _ => 0,
        });
        let mut bytes = List::with_capacity(code.len() + constants.len());
        [code, constants].into_iter().for_each(|part| bytes.extend_from_slice(part));
        Binary { bytes: bytes.into_vec(), metadata, statistics: Statistics(statistics) }
    }
}

fn exchanges(program: &Program, usage: &[Usage; 3]) -> List<Exchange> {
    let mut exchanges = List::filled(usage[0].live_across.len(), Exchange::default());
    for (file, usage) in FILES.into_iter().zip(usage) {
        for (exchange, live) in exchanges.iter_mut().zip(&usage.live_across) {
            live.iter().for_each(|&register| exchange.live |= 1 << (exchanges::first_bit(file) + u32::from(register)));
        }
    }
    if program.saves_registers() {
        exchanges::plan(program, &mut exchanges);
    }
    exchanges
}

impl Dump for Image<'_> {
    fn text(&self) -> String {
        let mut assembler = Assembler::default();
        assembler.listing = Some(Listing::default());
        self.encode(&mut assembler);
        assembler.listing.take().map_or_else(String::new, |listing| listing.render(&assembler))
    }
}
