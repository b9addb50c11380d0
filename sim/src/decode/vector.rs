//! VALU encodings. Each is unpacked into the same `Fields`, from which one routine builds the operation.

use smallvec::SmallVec;

use super::fields::{EXEC, Fields, PK_FMAC_F16, VCC, VGPR};
use super::scalar::ANY_EXPCNT;
use super::{Decoder, Encoding, LITERAL, dpp, matrix};
use crate::alu::{Form, INTERPOLATE, PACKED, SIGNS, Spread, Type, VOP1, VOP2, VectorDef, vector_def};
use crate::fault::{Result, require};
use crate::inst::{Dpp, Op, Origin, Part, Rate, Reg, Scalar, Shortcut, Source, Unit, VectorOp};
use crate::{Hazard, bit, field};

fn is_cmpx(opcode: u32) -> bool {
    (128..256).contains(&opcode)
}

impl Decoder<'_> {
    pub(super) fn short_valu(&mut self, encoding: Encoding) -> Result<Op> {
        let word = self.words[0];
        let opcode = match encoding {
            Encoding::Vopc => field(word, 24, 17),
            Encoding::Vop2 => VOP2 + field(word, 30, 25),
            _ if bit(word, 16) => return self.unknown(),
            _ => VOP1 + field(word, 15, 9),
        };
        let mut f = Fields::new(field(word, 24, 17), [field(word, 8, 0), VGPR + field(word, 16, 9), 0]);
        if let Some(op) = self.lane_op(opcode, f)? {
            return Ok(op);
        }
        let def = self.vector_def(opcode)?;
        if f.sources[0] == dpp::DPP16 {
            let pair = |at: u32| field(self.literal, at, at) | field(self.literal, at + 2, at + 2) << 1;
            (f.neg, f.neg_hi, f.abs) = (pair(20), pair(20), pair(21));
        }
        let dpp = self.dpp(opcode, def, &mut f)?;
        if opcode == PK_FMAC_F16 {
            f.arrange(def.form);
            // This encoding has no op_sel, so an inline constant serves both halves.
            f.op_sel_hi -= u32::from((128..LITERAL).contains(&f.sources[0]));
            return self.packed(def, f, dpp);
        }
        // Bit 7 of a 16-bit operand's VGPR number selects the high half.
        let signature = def.kernel.signature;
        for (i, ty) in signature.sources().enumerate().take(2) {
            if ty.is_half() && f.sources[i] >= VGPR + 128 {
                f.sources[i] -= 128;
                f.op_sel |= 1 << i;
            }
        }
        if signature.result.is_some_and(Type::is_half) && f.dst >= 128 {
            f.dst -= 128;
            f.op_sel |= 8;
        }
        if is_cmpx(opcode) {
            f.mask_out = EXEC;
        }
        f.arrange(def.form);
        self.single(opcode, def, f, dpp)
    }

    fn long_fields(&self) -> Fields {
        let [first, second, _] = self.words;
        let sources = [0, 9, 18].map(|at| second >> at & 0x1ff);
        Fields { neg: field(second, 31, 29), clamp: bit(first, 15), ..Fields::new(field(first, 7, 0), sources) }
    }

    pub(super) fn vop3(&mut self) -> Result<Op> {
        let [first, second, _] = self.words;
        let opcode = field(first, 25, 16);
        let mut f = self.long_fields();
        (f.op_sel, f.abs, f.omod, f.neg_hi) = (field(first, 14, 11), field(first, 10, 8), field(second, 28, 27), f.neg);
        if let Some(op) = self.lane_op(opcode, f)? {
            return Ok(op);
        }
        let def = self.vector_def(opcode)?;
        if opcode == PK_FMAC_F16 || matches!(def.form, Form::LiteralFactor | Form::LiteralAddend) {
            return self.unknown();
        }
        let signature = def.kernel.signature;
        if signature.result.is_none() {
            f.mask_out = if is_cmpx(opcode) { EXEC } else { f.dst };
        } else if signature.writes_flag {
            (f.mask_out, f.op_sel, f.abs) = (field(first, 14, 8), 0, 0);
        }
        // With three operands there is no field left, and the mask is VCC.
        if signature.sources().count() < 3 {
            f.mask_in = f.sources[2];
        }
        let dpp = self.dpp(opcode, def, &mut f)?;
        f.arrange(def.form);
        self.single(opcode, def, f, dpp)
    }

    pub(super) fn vop3p(&mut self) -> Result<Op> {
        let [first, second, _] = self.words;
        let mut f = self.long_fields();
        (f.op_sel, f.neg_hi) = (field(first, 13, 11), field(first, 10, 8));
        f.op_sel_hi = field(second, 28, 27) | field(first, 14, 14) << 2;
        let number = field(first, 22, 16);
        if number >= matrix::FIRST_OPCODE {
            return self.wmma(number);
        }
        // A mixed-sign dot product reads `neg` as which sources are signed.
        let signs = if matches!(number, 22 | 24) { std::mem::take(&mut f.neg) & 3 } else { 0 };
        let opcode = PACKED + number + signs * SIGNS;
        let def = self.vector_def(opcode)?;
        let dpp = self.dpp(opcode, def, &mut f)?;
        match number {
            0..=18 => return self.packed(def, f, dpp),
            // v_fma_mix has other meanings for the fields of the high half.
            32..=34 => {
                (f.widen, f.abs, f.op_sel) =
                    (f.op_sel_hi, f.neg_hi, f.op_sel & f.op_sel_hi | u32::from(number == 34) << 3)
            }
            _ => {}
        }
        self.single(opcode, def, f, dpp)
    }

    pub(super) fn vinterp(&mut self) -> Result<Op> {
        let first = self.words[0];
        let (opcode, f) =
            (INTERPOLATE + field(first, 22, 16), Fields { op_sel: field(first, 14, 11), ..self.long_fields() });
        let def = self.vector_def(opcode)?;
        require!(f.sources.iter().all(|&source| source >= VGPR), Operand, "an interpolation reads only VGPRs");
        self.inst.wait_exp = Some(field(first, 10, 8) as u8).filter(|&count| usize::from(count) < ANY_EXPCNT);
        self.single(opcode, def, f, Some(Box::new(dpp::of_interpolation(opcode.is_multiple_of(2)))))
    }

    fn vector_def(&mut self, opcode: u32) -> Result<&'static VectorDef> {
        let Some(def) = vector_def(opcode) else { return self.unknown() };
        self.name(&def.name, Unit::Valu(def.rate));
        Ok(def)
    }

    /// If the first source announces DPP, decodes that and puts the real source in its place.
    fn dpp(&self, opcode: u32, def: &VectorDef, f: &mut Fields) -> Result<Option<Box<Dpp>>> {
        if !dpp::is_dpp(f.sources[0]) {
            return Ok(None);
        }
        let signature = def.kernel.signature;
        let is_wide = signature.sources().chain(signature.result).any(|ty| ty.dwords() == 2);
        let is_packed = opcode >= PACKED && !matches!(opcode - PACKED, 19 | 32..=34);
        require!(!is_wide && !is_packed && def.rate != Rate::Quarter, Operand, "this operation has no DPP form");
        let has_literal = f.sources.contains(&LITERAL) || matches!(def.form, Form::LiteralFactor | Form::LiteralAddend);
        require!(!has_literal, Operand, "DPP takes no literal");
        let is_second_legal = signature.sources().count() < 2 || f.sources[1] >= VGPR || self.setup.chip.is_rdna3_5;
        require!(is_second_legal, Operand, "DPP needs src1 in a VGPR");
        let dpp = dpp::decode(f.sources[0], self.literal)?;
        f.sources[0] = VGPR + field(self.literal, 7, 0);
        Ok(Some(Box::new(dpp)))
    }

    fn single(&mut self, opcode: u32, def: &'static VectorDef, f: Fields, dpp: Option<Box<Dpp>>) -> Result<Op> {
        let op = self.operation(def, f)?;
        let uses = &self.inst.uses;
        // v_mad_u64_u32 and v_mad_i64_i32
        let overlaps =
            matches!(opcode, 766 | 767) && uses.writes.iter().any(|reg| reg.is_vgpr() && uses.reads.contains(reg));
        self.flaw_if(overlaps && !self.setup.chip.is_rdna3_5, Hazard::MadForwarding);
        let is_wide_shift = matches!(opcode, 828..=830);
        self.finish_valu(Box::new([op]), dpp, if is_wide_shift { 1 } else { 2 })
    }

    fn packed(&mut self, def: &'static VectorDef, f: Fields, dpp: Option<Box<Dpp>>) -> Result<Op> {
        let high = Fields { op_sel: f.op_sel_hi | 8, neg: f.neg_hi, ..f };
        let ops = Box::new([self.operation(def, f)?, self.operation(def, high)?]);
        self.finish_valu(ops, dpp, 2)
    }

    /// Checks the rules that concern all of an instruction's scalar operands together.
    pub(super) fn finish_valu(
        &mut self,
        ops: Box<[VectorOp]>,
        dpp: Option<Box<Dpp>>,
        scalar_limit: usize,
    ) -> Result<Op> {
        let mut scalars: SmallVec<[Scalar; 8]> = SmallVec::new();
        for op in &ops {
            for source in &op.sources {
                if let Origin::Scalar(scalar @ (Scalar::Word(reg) | Scalar::Pair(reg))) = source.origin {
                    let is_overwritten = op.mask_out.is_some_and(|mask| mask == reg);
                    self.flaw_if(is_overwritten && self.setup.wave_size == 64, Hazard::TwoPasses);
                    scalars.push(scalar);
                }
            }
            scalars.extend(op.mask_in.filter(|mask| !matches!(mask, Scalar::Constant(_))));
        }
        let distinct = (0..scalars.len()).filter(|&i| !scalars[..i].contains(&scalars[i])).count();
        let count = distinct + usize::from(self.reads_literal);
        require!(count <= scalar_limit, Operand, "it reads {count} scalar values, and may read {scalar_limit}");
        Ok(Op::Vector { ops, dpp })
    }

    pub(super) fn operation(&mut self, def: &'static VectorDef, f: Fields) -> Result<VectorOp> {
        let signature = def.kernel.signature;
        let sources = signature.sources().zip(0..).map(|(ty, i)| self.source(ty, i, f)).collect::<Result<_>>()?;
        let mut op = VectorOp {
            kernel: &def.kernel,
            directed: def.directed.as_ref(),
            spread: def.spread,
            sources,
            dst: None,
            mask_in: None,
            mask_out: None,
            clamp: f.clamp,
            scale: [None, Some(2.0), Some(4.0), Some(0.5)][f.omod as usize],
        };
        if signature.reads_flag {
            self.check_mask(f.mask_in)?;
            op.mask_in = Some(self.scalar(f.mask_in, self.mask_type())?);
            if f.mask_in < Reg::NULL.0.into() {
                self.inst.uses.mask_reads |= ((1 << self.setup.halves()) - 1) << f.mask_in;
            }
        }
        if signature.writes_flag {
            self.check_mask(f.mask_out)?;
            op.mask_out = self.write_sgprs(f.mask_out, self.setup.halves())?;
        }
        let Some(ty) = signature.result else { return Ok(VectorOp { clamp: false, scale: None, ..op }) };
        require!(ty.is_half() || !bit(f.op_sel, 3), Operand, "op_sel needs a 16-bit destination");
        let part = if ty.is_half() { Part::half(bit(f.op_sel, 3)) } else { Part::Word };
        op.dst = Some((self.write_vgprs(f.dst, ty.dwords())?, part));
        if ty.sign().is_none() {
            // On a conversion to an integer, clamp only concerns exceptions.
            let from_float = signature.sources().any(|ty| ty.sign().is_some());
            require!(op.scale.is_none(), Operand, "an integer result takes no output modifier");
            if std::mem::take(&mut op.clamp) && !from_float {
                require!(def.saturating.is_some(), Unsupported, "the simulator has no clamp for this operation");
                (op.kernel, op.spread) = (def.saturating.as_ref().unwrap_or(op.kernel), Spread::Whole);
            }
        }
        Ok(op)
    }

    fn check_mask(&self, code: u32) -> Result {
        require!(code < 128, Operand, "a lane mask must be in SGPRs");
        require!(code != VCC + 1 && code != EXEC + 1, Operand, "a lane mask cannot be in VCC_HI or EXEC_HI");
        Ok(())
    }

    pub(super) fn source(&mut self, ty: Type, i: u32, f: Fields) -> Result<Source> {
        let (code, widen, high) = (f.sources[i as usize], bit(f.widen, i), bit(f.op_sel, i));
        let ty = if widen { Type::F16 } else { ty };
        let origin = match code {
            VGPR.. => Origin::Vgpr(self.read(Reg(code as u16), ty.dwords())?),
            _ => Origin::Scalar(self.scalar(code, ty)?),
        };
        let halves = match ty {
            Type::I16 | Type::F16 => [high; 2],
            Type::F16Pair => {
                require!(
                    !(129..=248).contains(&code),
                    Operand,
                    "sources disagree on inline constants in a dot product"
                );
                [high, bit(f.op_sel_hi, i)]
            }
            _ => {
                require!(!high, Operand, "op_sel needs a 16-bit source");
                [false, true]
            }
        };
        require!(ty.sign().is_some() || !bit(f.abs | f.neg, i), Operand, "an integer source takes no abs or neg");
        let sign_if = |modifier: u32| if bit(modifier, i) { ty.sign().unwrap_or(0) } else { 0 };
        let clear = sign_if(f.abs);
        let flip =
            if ty == Type::F16Pair { sign_if(f.neg) & 0xffff | sign_if(f.neg_hi) & !0xffff } else { sign_if(f.neg) };
        let is_moved = halves[0] || !ty.is_half() && !halves[1];
        let shortcut = match origin {
            _ if clear | flip != 0 || widen || is_moved || ty.dwords() == 2 => Shortcut::None,
            Origin::Vgpr(reg) if ty.is_half() => Shortcut::LowHalf(reg),
            Origin::Vgpr(reg) => Shortcut::Vgpr(reg),
            Origin::Scalar(Scalar::Word(reg) | Scalar::Pair(reg)) => Shortcut::Sgpr(reg),
            Origin::Scalar(Scalar::Constant(value)) => Shortcut::Constant(value as u32),
        };
        Ok(Source { origin, ty, halves, clear, flip, widen, shortcut })
    }
}
