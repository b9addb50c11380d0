//! The EXP and LDSDIR encodings.

use super::Decoder;
use crate::code::Stage;
use crate::fault::{Result, require, trap};
use crate::inst::{Export, Op, ParameterLoad, Reg, Target, Unit};
use crate::{bit, field};

impl Decoder<'_> {
    pub(super) fn export(&mut self) -> Result<Op> {
        let [first, second, _] = self.words;
        self.name("exp", Unit::Control);
        let (target, stage) = match field(first, 9, 4) as usize {
            code @ 0..=7 => (Target::Color(code), Stage::Fragment),
            8 => (Target::Depth, Stage::Fragment),
            code @ 12..=15 => (Target::Position(code - 12), Stage::Vertex),
            20 => (Target::Primitive, Stage::Vertex),
            code @ (21 | 22) => (Target::DualSource(code - 21), Stage::Fragment),
            code => return trap!(Operand, "there is no export target {code}"),
        };
        self.name("exp", Unit::Export(target));
        require!(stage == self.setup.stage, Operand, "a {:?} wave cannot export {target}", self.setup.stage);
        require!(!bit(first, 13), Unsupported, "the simulator has no mesh shaders' rows");
        let mut sources = [None; 4];
        for (i, number) in second.to_le_bytes().into_iter().enumerate().filter(|&(i, _)| bit(first, i as u32)) {
            sources[i] = Some(self.read_vgprs(number.into(), 1)?);
        }
        // It reads EXEC as late as it reads its data.
        (0..self.setup.halves()).for_each(|half| self.inst.uses.all.insert(Reg::EXEC.plus(half)));
        Ok(Op::Export(Export { target, sources, done: bit(first, 11) }))
    }

    pub(super) fn lds_direct(&mut self) -> Result<Op> {
        let word = self.words[0];
        if field(word, 21, 20) != 0 {
            return self.unknown();
        }
        self.name("lds_param_load", Unit::Parameter);
        require!(self.setup.stage == Stage::Fragment, Operand, "only a fragment wave has parameters");
        self.read(Reg::M0, 1)?;
        Ok(Op::Parameter(ParameterLoad {
            dst: self.write_vgprs(field(word, 7, 0), 1)?,
            input: field(word, 15, 10) as usize,
            channel: field(word, 9, 8) as usize,
            wait_vdst: field(word, 19, 16).into(),
        }))
    }
}
