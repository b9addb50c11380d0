//! The entry point: finding it, and its execution modes.

use super::binary::{HEADER_WORDS, Instruction, Literal, nth, split, take};
use super::declarations::DerivativeGroup;
use super::decorations::forbids_folding;
use super::types::Scalar;
use crate::ir::{Denormals, DepthOrder, Float};
use crate::spirv::refusal::{Result, ensure, exceeded, invalid, refuse, unsupported_enumerant};
use crate::spirv::{Translator, limits};
use crate::{Error, ErrorKind, Stage};
use ::spirv::{ExecutionMode, ExecutionModel, Op as Spv};

fn stage_of(model: u32) -> Option<Stage> {
    match ExecutionModel::from_u32(model)? {
        ExecutionModel::GLCompute => Some(Stage::Compute),
        ExecutionModel::Vertex => Some(Stage::Vertex),
        ExecutionModel::Fragment => Some(Stage::Fragment),
        _ => None,
    }
}

impl<'a> Translator<'a> {
    pub fn entry_point(&mut self, operands: &[u32]) -> Result<()> {
        let ([model, id], name) = split(operands)?;
        let wanted = stage_of(model) == Some(self.out.info.stage)
            && self.request.entry.is_none_or(|entry| Literal(name).is(entry));
        if wanted && self.module.entry.replace((self.word, id)).is_some() {
            let message = format!(
                "the module has several {} entry points; name one of {}",
                self.out.info.stage.name(),
                self.entry_names()
            );
            return Err(refuse(ErrorKind::InvalidRequest, message));
        }
        Ok(())
    }

    /// Each `OpEntryPoint`: its word, execution model and name.
    fn entry_points(&self) -> impl Iterator<Item = (u32, u32, Literal<'a>)> + use<'a> {
        Instruction::all_from(self.words, HEADER_WORDS).filter_map(|(word, instruction)| match instruction.operands {
            [model, _, name @ ..] if instruction.is(Spv::EntryPoint) => Some((word, *model, Literal(name))),
            _ => None,
        })
    }

    fn entry_names(&self) -> String {
        const MOST_LISTED: usize = 16;
        let of_stage = self.entry_points().filter(|&(_, model, _)| stage_of(model) == Some(self.out.info.stage));
        let names: Vec<String> = of_stage.take(MOST_LISTED).map(|(.., name)| format!("{:?}", name.text())).collect();
        names.join(", ")
    }

    #[cold]
    pub fn no_entry_point(&mut self) -> Box<Error> {
        let (wanted, stage) = (self.request.entry, self.out.info.stage);
        if let Some((word, model, _)) =
            self.entry_points().find(|(.., name)| wanted.is_none_or(|wanted| name.is(wanted)))
        {
            self.word = word;
            let Some(other) = stage_of(model) else {
                return unsupported_enumerant("execution model", ExecutionModel::from_u32(model), model);
            };
            // A caller that only knows compute shaders hands any other to its second compiler.
            let kind = if stage == Stage::Compute { ErrorKind::Unsupported } else { ErrorKind::InvalidRequest };
            return refuse(
                kind,
                format_args!("this is a {} shader, and a {} shader was asked for", other.name(), stage.name()),
            );
        }
        match (wanted, self.entry_names()) {
            (Some(wanted), names) if !names.is_empty() => refuse(
                ErrorKind::InvalidRequest,
                format_args!("the module has no {} entry point {wanted:?}; it has {names}", stage.name()),
            ),
            _ => invalid(format_args!("the module has no {} entry point", stage.name())),
        }
    }

    /// The variables that the entry point lists. All of its inputs and outputs are among them.
    pub fn listed_variables(&self) -> &'a [u32] {
        let entry = self.module.entry.and_then(|(word, _)| Instruction::at(self.words, word).ok());
        entry.map_or(&[], |entry| Literal(&entry.operands[2..]).rest())
    }

    pub fn execution_mode(&mut self, operands: &[u32]) -> Result<()> {
        use ExecutionMode::*;
        let ([function, number], literals) = split(operands)?;
        if self.module.entry.is_none_or(|(_, entry)| entry != function) {
            return Ok(());
        }
        let float = || match nth(literals, 0)? {
            16 => Ok(Float::F16 as usize),
            32 => Ok(Float::F32 as usize),
            64 => Ok(Float::F64 as usize),
            _ => Err(invalid("a float is 16, 32 or 64 bits wide")),
        };
        match ExecutionMode::from_u32(number) {
            Some(LocalSize | LocalSizeId) => self.module.size_mode = Some(self.word),
            Some(DenormPreserve) => self.out.info.denormals[float()?] = Denormals::Preserve,
            Some(DenormFlushToZero) => self.out.info.denormals[float()?] = Denormals::Flush,
            Some(mode @ (RoundingModeRTZ | RoundingModeRTE)) => self.set_rounding(float()?, mode == RoundingModeRTZ),
            Some(SignedZeroInfNanPreserve) => self.module.exact[float()?] = true,
            Some(FPFastMathDefault) => self.module.fast_math_modes.push(self.word),
            Some(DerivativeGroupQuadsKHR) => self.module.derivative_group = Some(DerivativeGroup::Quads),
            Some(DerivativeGroupLinearKHR) => self.module.derivative_group = Some(DerivativeGroup::Linear),
            Some(Xfb) => self.module.captures = self.out.info.stage == Stage::Vertex,
            Some(EarlyFragmentTests) => self.out.info.graphics.early_tests = true,
            Some(DepthGreater) => self.out.info.graphics.depth_order = DepthOrder::Greater,
            Some(DepthLess) => self.out.info.graphics.depth_order = DepthOrder::Less,
            Some(DepthUnchanged) => self.out.info.graphics.depth_order = DepthOrder::Unchanged,
            Some(MaximallyReconvergesKHR | RequireFullQuadsKHR) => self.out.info.graphics.keeps_helpers = true,
            // These hold for every shader, or follow from the outputs that it writes.
            Some(SubgroupUniformControlFlowKHR | QuadDerivativesKHR | OriginUpperLeft) => {}
            Some(DepthReplacing | StencilRefReplacingEXT) => {}
            other => return Err(unsupported_enumerant("execution mode", other, number)),
        }
        Ok(())
    }

    /// Machines have one mode for 16 and 64 bits, so the one that states none follows the other.
    fn set_rounding(&mut self, float: usize, toward_zero: bool) {
        self.module.stated_rounding[float] = Some(toward_zero);
        let [half, single, double] = self.module.stated_rounding;
        self.out.info.truncates = [half.or(double), single, double.or(half)].map(|mode| mode == Some(true));
    }

    pub fn settle_fast_math(&mut self) -> Result<()> {
        while let Some(word) = self.module.fast_math_modes.pop() {
            self.word = word;
            let [_, _, ty, flags] = take(Instruction::at(self.words, word)?.operands)?;
            let float = self.float_mode(0, self.shape(self.type_id(ty)?)?.scalar)?.float;
            self.module.exact[float as usize] |= forbids_folding(self.constant_u32(flags)?);
        }
        Ok(())
    }

    pub fn settle_workgroup_size(&mut self) -> Result<()> {
        if self.out.info.stage != Stage::Compute {
            self.out.info.workgroup_size = [self.out.info.wave_size, 1, 1];
            return ensure(self.module.derivative_group.is_none(), "only a compute shader has a derivative group");
        }
        self.word = self.module.size_mode.unwrap_or(self.word);
        let size = if let Some(id) = self.module.size_constant {
            let size = self.components(id, Scalar::I32.times(3))?;
            [0, 1, 2].map(|axis| self.out.bits(size[axis]).unwrap_or(0) as u32)
        } else {
            ensure(self.module.size_mode.is_some(), "the entry point has no workgroup size")?;
            let [_, mode, x, y, z] = take(Instruction::at(self.words, self.word)?.operands)?;
            if mode == ExecutionMode::LocalSize as u32 {
                [x, y, z]
            } else {
                [self.constant_u32(x)?, self.constant_u32(y)?, self.constant_u32(z)?]
            }
        };
        match size.into_iter().fold(1, u32::saturating_mul) {
            0 => return Err(invalid(format_args!("the workgroup size is {size:?}"))),
            1..=limits::INVOCATIONS => self.out.info.workgroup_size = size,
            _ => return Err(exceeded(&format!("invocations in a workgroup of {size:?}"), limits::INVOCATIONS)),
        }
        let has_whole_quads = match self.module.derivative_group {
            Some(DerivativeGroup::Quads) => size[0].is_multiple_of(2) && size[1].is_multiple_of(2),
            Some(DerivativeGroup::Linear) => self.out.info.invocations().is_multiple_of(4),
            None => true,
        };
        ensure(has_whole_quads, "the workgroup is not made of whole quads")
    }
}
