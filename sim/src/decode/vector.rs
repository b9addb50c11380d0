//! VALU encodings. Each is unpacked into the same `Fields`, from which one routine builds the operation.

use smallvec::SmallVec;

use super::scalar::ANY_EXPCNT;
use super::{Decoder, Encoding, LITERAL, dpp, matrix};
use crate::alu::{Form, INTERPOLATE, PACKED, SIGNS, Spread, Type, VOP1, VOP2, VectorDef, vector_def};
use crate::fault::{Result, require};
use crate::inst::{Dpp, IndexedMove, LaneOp, Op, Origin, Part, Rate, Reg, Scalar, Shortcut, Source, Unit, VectorOp};
use crate::{Hazard, bit, field};

const VCC: u32 = Reg::VCC.0 as u32;
const EXEC: u32 = Reg::EXEC.0 as u32;
const VGPR: u32 = 256;
const MOV_B32: u32 = VOP1 + 1;
const MOV_B16: u32 = VOP1 + 28;
const PK_FMAC_F16: u32 = VOP2 + 60;

/// An operation's operands as VOP3 would encode them. Bit `i` of a modifier is for source `i`.
#[derive(Clone, Copy, Default)]
struct Fields {
    dst: u32,
    sources: [u32; 3],
    /// Bit 3 is for the destination.
    op_sel: u32,
    /// For the high half of a pair of f16: where it comes from, and its sign.
    op_sel_hi: u32,
    neg_hi: u32,
    abs: u32,
    neg: u32,
    /// The f32 sources that are converted from f16.
    widen: u32,
    clamp: bool,
    omod: u32,
    mask_in: u32,
    mask_out: u32,
}

impl Fields {
    fn new(dst: u32, sources: [u32; 3]) -> Self {
        Self { dst, sources, op_sel_hi: 7, mask_in: VCC, mask_out: VCC, ..Self::default() }
    }

    /// Moves the operands that a short encoding implies into their places.
    fn arrange(&mut self, form: Form) {
        let [a, b, _] = self.sources;
        let sel = self.op_sel;
        (self.sources, self.op_sel) = match form {
            Form::Plain => return,
            Form::Accumulate => ([a, b, VGPR + self.dst], sel & !4 | sel >> 1 & 4),
            Form::LiteralFactor => ([a, LITERAL, b], sel & 9 | sel << 1 & 4),
            Form::LiteralAddend => ([a, b, LITERAL], sel),
        };
    }
}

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

    pub(super) fn vopd(&mut self) -> Result<Op> {
        let [first, second, _] = self.words;
        let (x, y) = (self.dual_def(field(first, 25, 22))?, self.dual_def(field(first, 21, 17))?);
        self.name(x.0, Unit::Valu(Rate::Full));
        require!(self.setup.wave_size == 32, Operand, "VOPD is for wave32 only");
        let x_dst = field(second, 31, 24);
        let y_dst = field(second, 23, 17) << 1 | !x_dst & 1;
        let mut half = |def: &'static VectorDef, dst: u32, word: u32| -> Result<VectorOp> {
            let mut f = Fields::new(dst, [field(word, 8, 0), VGPR + field(word, 16, 9), 0]);
            f.arrange(def.form);
            let op = self.operation(def, f)?;
            let is_sgpr = |source: &&Source| matches!(source.origin, Origin::Scalar(Scalar::Word(_)));
            let sgprs = op.sources.iter().filter(is_sgpr).count() + usize::from(op.mask_in.is_some());
            self.flaw_if(sgprs + usize::from(f.sources.contains(&LITERAL)) > 1, Hazard::DualScalars);
            Ok(op)
        };
        let (x, y) = (half(x.1, x_dst, first)?, half(y.1, y_dst, second)?);
        for ((a, b), banks) in x.sources.iter().zip(&y.sources).zip([4, 4, 2]) {
            if let (Origin::Vgpr(a), Origin::Vgpr(b)) = (a.origin, b.origin) {
                require!(a.0 % banks != b.0 % banks, Operand, "the halves of a VOPD read {a} and {b} from one bank");
            }
        }
        self.finish_valu(Box::new([x, y]), None, 2)
    }

    fn dual_def(&self, opcode: u32) -> Result<(&'static str, &'static VectorDef)> {
        let (name, opcode) = match opcode {
            0 => ("v_dual_fmac_f32", VOP2 + 43),
            1 => ("v_dual_fmaak_f32", VOP2 + 45),
            2 => ("v_dual_fmamk_f32", VOP2 + 44),
            3 => ("v_dual_mul_f32", VOP2 + 8),
            4 => ("v_dual_add_f32", VOP2 + 3),
            5 => ("v_dual_sub_f32", VOP2 + 4),
            6 => ("v_dual_subrev_f32", VOP2 + 5),
            7 => ("v_dual_mul_dx9_zero_f32", VOP2 + 7),
            8 => ("v_dual_mov_b32", MOV_B32),
            9 => ("v_dual_cndmask_b32", VOP2 + 1),
            10 => ("v_dual_max_f32", VOP2 + 16),
            11 => ("v_dual_min_f32", VOP2 + 15),
            12 => ("v_dual_dot2acc_f32_f16", VOP2 + 2),
            16 => ("v_dual_add_nc_u32", VOP2 + 37),
            17 => ("v_dual_lshlrev_b32", VOP2 + 24),
            18 => ("v_dual_and_b32", VOP2 + 27),
            _ => return self.unknown(),
        };
        Ok((name, known(opcode)))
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
    fn finish_valu(&mut self, ops: Box<[VectorOp]>, dpp: Option<Box<Dpp>>, scalar_limit: usize) -> Result<Op> {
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

    fn operation(&mut self, def: &'static VectorDef, f: Fields) -> Result<VectorOp> {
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

    fn source(&mut self, ty: Type, i: u32, f: Fields) -> Result<Source> {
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

    /// The VALU instructions that are not a function of each lane's own values.
    fn lane_op(&mut self, opcode: u32, f: Fields) -> Result<Option<Op>> {
        let name = match (opcode, opcode.wrapping_sub(VOP1)) {
            (_, 0) => "v_nop",
            (_, 2) => "v_readfirstlane_b32",
            (_, 66) => "v_movreld_b32",
            (_, 67) => "v_movrels_b32",
            (_, 68) => "v_movrelsd_b32",
            (_, 101) => "v_swap_b32",
            (_, 102) => "v_swap_b16",
            (_, 103) => "v_permlane64_b32",
            (603, _) => "v_permlane16_b32",
            (604, _) => "v_permlanex16_b32",
            (864, _) => "v_readlane_b32",
            (865, _) => "v_writelane_b32",
            _ => return Ok(None),
        };
        self.name(name, Unit::Valu(Rate::Full));
        let [first, second, third] = f.sources;
        let takes_scalar = matches!(name, "v_nop" | "v_movreld_b32" | "v_writelane_b32");
        require!(takes_scalar || first >= VGPR, Operand, "the first source must be a VGPR");
        let src = Reg(first as u16);
        let op = match name {
            "v_nop" => LaneOp::Nop,
            "v_readfirstlane_b32" | "v_readlane_b32" => {
                let lane = (opcode == 864).then(|| self.lane_select(second)).transpose()?;
                let src = self.read(src, 1)?;
                self.write_sgprs(f.dst, 1)?.map_or(LaneOp::Nop, |dst| LaneOp::Read { dst, src, lane })
            }
            "v_writelane_b32" => {
                let (value, lane) = (self.scalar(first, Type::I32)?, self.lane_select(second)?);
                // The other lanes stay, which makes it a read.
                self.read_vgprs(f.dst, 1)?;
                LaneOp::Write { dst: self.write_vgprs(f.dst, 1)?, value, lane }
            }
            "v_permlane64_b32" => LaneOp::SwapHalves { src: self.read(src, 1)?, dst: self.write_vgprs(f.dst, 1)? },
            "v_permlane16_b32" | "v_permlanex16_b32" => LaneOp::Permute16 {
                mov: Box::new(self.operation(known(MOV_B32), Fields::new(f.dst, f.sources))?),
                selects: [self.scalar(second, Type::I32)?, self.scalar(third, Type::I32)?],
                across: opcode == 604,
                fetch_inactive: bit(f.op_sel, 0),
                bound_control: bit(f.op_sel, 1),
            },
            "v_swap_b32" | "v_swap_b16" => return self.swap(name == "v_swap_b16", f.dst, first - VGPR).map(Some),
            _ => {
                let src = self.source(Type::I32, 0, f)?.origin;
                let (index_dst, index_src) = (name != "v_movrels_b32", name != "v_movreld_b32");
                self.read(Reg::M0, 1)?;
                let dst = self.write_vgprs(f.dst, 1)?;
                return Ok(Some(Op::Indexed(IndexedMove { dst, src, index_dst, index_src, dwords: 1 })));
            }
        };
        Ok(Some(Op::Lane(op)))
    }

    fn lane_select(&mut self, code: u32) -> Result<Scalar> {
        require!(code != LITERAL, Operand, "a lane select cannot be a literal");
        self.scalar(code, Type::I32)
    }

    fn swap(&mut self, is_half: bool, a: u32, b: u32) -> Result<Op> {
        let mut mov = |to: u32, from: u32| match is_half {
            false => self.operation(known(MOV_B32), Fields::new(to, [VGPR + from; 3])),
            true => {
                let op_sel = from >> 7 | to >> 7 << 3;
                self.operation(known(MOV_B16), Fields { op_sel, ..Fields::new(to % 128, [VGPR + from % 128; 3]) })
            }
        };
        Ok(Op::Vector { ops: Box::new([mov(a, b)?, mov(b, a)?]), dpp: None })
    }
}

fn known(opcode: u32) -> &'static VectorDef {
    vector_def(opcode).expect("the table has every opcode that the decoder names")
}
