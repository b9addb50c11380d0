//! Integer and bit operations, and selects, on whichever unit suits their operands.

use super::Selector;
use crate::backend::amd::isa::Mnemonic;
use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::operand::{NEG, NULL, OFF, Source, constant, scalar};
use crate::codegen::code::{File, Opcode, Operand};
use crate::ir::{Float, Input, Inst, Op, Sign, Ty, Value};

/// The scalar and the vector instruction for a plain 32-bit operation.
fn plain(op: Op) -> Option<(Mnemonic, Mnemonic)> {
    Some(match op {
        Op::IAdd => (s_add_u32, v_add_nc_u32),
        Op::ISub => (s_sub_u32, v_sub_nc_u32),
        Op::IMul => (s_mul_i32, v_mul_lo_u32),
        Op::UMulHi => (s_mul_hi_u32, v_mul_hi_u32),
        Op::SMulHi => (s_mul_hi_i32, v_mul_hi_i32),
        Op::And => (s_and_b32, v_and_b32),
        Op::Or => (s_or_b32, v_or_b32),
        Op::Xor => (s_xor_b32, v_xor_b32),
        Op::Not => (s_not_b32, v_not_b32),
        Op::Shl => (s_lshl_b32, v_lshlrev_b32),
        Op::LShr => (s_lshr_b32, v_lshrrev_b32),
        Op::AShr => (s_ashr_i32, v_ashrrev_i32),
        Op::UMin => (s_min_u32, v_min_u32),
        Op::UMax => (s_max_u32, v_max_u32),
        Op::SMin => (s_min_i32, v_min_i32),
        Op::SMax => (s_max_i32, v_max_i32),
        Op::UBfe => (s_bfe_u32, v_bfe_u32),
        Op::SBfe => (s_bfe_i32, v_bfe_i32),
        Op::BitCount => (s_bcnt1_i32_b32, v_bcnt_u32_b32),
        Op::BitReverse => (s_brev_b32, v_bfrev_b32),
        Op::TrailingZeros => (s_ctz_i32_b32, v_ctz_i32_b32),
        Op::LeadingZeros => (s_clz_i32_u32, v_clz_i32_u32),
        _ => return None,
    })
}

/// The vector instruction for `outer(inner(a, b), c)`.
pub(super) fn fused(outer: Op, inner: Op) -> Option<Mnemonic> {
    use crate::ir::Float::{F16, F32};
    Some(match (outer, inner) {
        (Op::IAdd, Op::IAdd) => v_add3_u32,
        (Op::IAdd, Op::Shl) => v_lshl_add_u32,
        (Op::IAdd, Op::Xor) => v_xad_u32,
        (Op::Shl, Op::IAdd) => v_add_lshl_u32,
        (Op::Or, Op::Shl) => v_lshl_or_b32,
        (Op::Or, Op::And) => v_and_or_b32,
        (Op::Or, Op::Or) => v_or3_b32,
        (Op::Xor, Op::Xor) => v_xor3_b32,
        (Op::UMin, Op::UMin) => v_min3_u32,
        (Op::UMax, Op::UMax) => v_max3_u32,
        (Op::UMin, Op::UMax) => v_maxmin_u32,
        (Op::UMax, Op::UMin) => v_minmax_u32,
        (Op::SMin, Op::SMin) => v_min3_i32,
        (Op::SMax, Op::SMax) => v_max3_i32,
        (Op::SMin, Op::SMax) => v_maxmin_i32,
        (Op::SMax, Op::SMin) => v_minmax_i32,
        (Op::FMin(F16), Op::FMax(F16)) => v_maxmin_f16,
        (Op::FMin(F32), Op::FMin(F32)) => v_min3_f32,
        (Op::FMax(F32), Op::FMax(F32)) => v_max3_f32,
        (Op::FMin(F32), Op::FMax(F32)) => v_maxmin_f32,
        (Op::FMax(F32), Op::FMin(F32)) => v_minmax_f32,
        _ => return None,
    })
}

/// Whether some vector instruction does both this and an operand's work.
fn may_absorb(op: Op) -> bool {
    matches!(op, Op::IAdd | Op::Shl | Op::And | Op::Or | Op::Xor | Op::UMin | Op::UMax | Op::SMin | Op::SMax)
}

/// Whether one vector instruction can read all of these without a copy.
fn fit_together(sources: &[Operand; 3]) -> bool {
    let literals = sources.iter().filter(|source| source.role == crate::codegen::code::Role::Immediate).count();
    literals <= 1 && sources.iter().any(|source| source.is_vgpr() || source.is_inline())
}

impl Selector<'_> {
    pub(super) fn integer(&mut self, inst: &Inst) -> Operand {
        let is_scalar = self.is_scalar(inst);
        match inst.op {
            Op::Select => self.choose(inst, is_scalar),
            Op::Pack16 if is_scalar => {
                let halves = [self.source(inst.args[0]), self.source(inst.args[1])];
                self.salu(s_pack_ll_b32_b16, 1, &halves)
            }
            Op::Pack16 => self.pack_halves([inst.args[0], inst.args[1]]),
            Op::Dot4(left, right) => self.dot(inst, [left, right]),
            _ if inst.ty == Ty::B64 => self.wide(inst, is_scalar),
            _ if is_scalar => self.scalar_pattern(inst).unwrap_or_else(|| self.plain(inst, true)),
            _ => self.vector_pattern(inst).unwrap_or_else(|| self.plain(inst, false)),
        }
    }

    fn plain(&mut self, inst: &Inst, is_scalar: bool) -> Operand {
        let (mut sources, operands) = ([OFF; 3], &inst.args[..inst.op.arity()]);
        for (source, &operand) in sources.iter_mut().zip(operands) {
            *source = self.source(operand);
        }
        let result = self.code.register(if is_scalar { File::Scalar } else { File::Vector }, 1);
        self.dword_op(inst.op, result, &sources[..operands.len()]);
        result
    }

    pub(super) fn dword_op(&mut self, op: Op, result: Operand, sources: &[Operand]) {
        let (on_scalars, on_vectors) = plain(op).expect("`lower` leaves only what the machine has");
        match op {
            _ if !result.is_vgpr() => self.salu_into(on_scalars, result, sources),
            Op::Shl | Op::LShr | Op::AShr => self.valu_into(on_vectors.into(), &[result], &[sources[1], sources[0]]),
            Op::BitCount => self.valu_into(on_vectors.into(), &[result], &[sources[0], constant(0)]),
            _ => self.valu_into(on_vectors.into(), &[result], sources),
        }
    }

    /// Each order in which a commutative operation's operands can be taken.
    #[inline(always)]
    pub(super) fn orders(inst: &Inst) -> impl Iterator<Item = [Value; 2]> {
        (0..1 + usize::from(inst.op.commutes())).map(|first| [inst.args[first % 2], inst.args[1 - first % 2]])
    }

    /// The condition of a select between 1 and 0.
    fn as_carry(&self, value: Value) -> Option<Value> {
        let [condition, then, otherwise] = self.body.args_of(value, Op::Select)?;
        (self.body.bits(then) == Some(1) && otherwise == Value::ZERO && self.absorbable(value).is_some())
            .then_some(condition)
    }

    fn scalar_pattern(&mut self, inst: &Inst) -> Option<Operand> {
        let [a, b, c] = inst.args;
        if matches!(inst.op, Op::UBfe | Op::SBfe) {
            let value = self.source(a);
            let field = match (self.body.bits(b), self.body.bits(c)) {
                (Some(0), Some(8)) if inst.op == Op::SBfe => return Some(self.salu(s_sext_i32_i8, 1, &[value])),
                (Some(0), Some(16)) if inst.op == Op::SBfe => return Some(self.salu(s_sext_i32_i16, 1, &[value])),
                (Some(offset), Some(width)) => constant(((width & 31) << 16 | offset & 31) as u32),
                _ => {
                    let halves = [self.source(b), self.source(c)];
                    self.salu(s_pack_ll_b32_b16, 1, &halves)
                }
            };
            return Some(self.salu(plain(inst.op)?.0, 1, &[value, field]));
        }
        for [inner, other] in Self::orders(inst).filter(|_| inst.op == Op::IAdd) {
            let other = self.source(other);
            if let Some(condition) = self.as_carry(inner) {
                self.set_scc(condition);
                return Some(self.salu(s_addc_u32, 1, &[other, constant(0)]));
            }
            if let Some((shifted, count @ 1..=4)) =
                self.absorbable(inner).and_then(|_| self.body.with_constant(inner, Op::Shl))
            {
                let op = [s_lshl1_add_u32, s_lshl2_add_u32, s_lshl3_add_u32, s_lshl4_add_u32][count as usize - 1];
                let shifted = self.source(shifted);
                return Some(self.salu(op, 1, &[shifted, other]));
            }
        }
        None
    }

    fn fits_24_bits(&self, inst: &Inst) -> bool {
        inst.op == Op::IMul && self.body.max(inst.args[0]) < 1 << 24 && self.body.max(inst.args[1]) < 1 << 24
    }

    fn vector_pattern(&mut self, inst: &Inst) -> Option<Operand> {
        if self.fits_24_bits(inst) {
            let sources = [self.source(inst.args[0]), self.source(inst.args[1])];
            return Some(self.valu(v_mul_u32_u24, 1, &sources));
        }
        if inst.op == Op::SBfe {
            return self.signed_load(inst);
        }
        if inst.op == Op::Shl
            && let Some(&Inst { op: Op::Input(index @ (Input::VertexIndex | Input::InstanceIndex)), .. }) =
                self.absorbable(inst.args[0])
        {
            let [base, id] = self.index_terms(index);
            let count = self.source(inst.args[1]);
            return Some(self.valu(v_add_lshl_u32, 1, &[base, id, count]));
        }
        if !may_absorb(inst.op) {
            return None;
        }
        for [inner, other] in Self::orders(inst) {
            let Some(&first) = self.absorbable(inner).filter(|first| self.in_vgpr(inner) || first.op == Op::Shl) else {
                continue;
            };
            let [x, y, _] = first.args;
            if let Some(condition) = self.as_carry(inner).filter(|_| inst.op == Op::IAdd) {
                let sources = [constant(0), self.source(other), self.source(condition)];
                let results = [self.code.register(File::Vector, 1), self.no_carry()];
                self.valu_into(v_add_co_ci_u32.into(), &results, &sources);
                return Some(results[0]);
            }
            let (op, operands) = match (inst.op, first.op) {
                (Op::IAdd, Op::IMul) if self.fits_24_bits(&first) => (v_mad_u32_u24, [x, y, other]),
                (Op::And, Op::Not) => (v_bfi_b32, [x, Value::ZERO, other]),
                (Op::Or, Op::LShr) if let Some(high) = self.rotated_in(other, y) => (v_alignbit_b32, [high, x, y]),
                (Op::Or, Op::Shl)
                    if let Some([low, count, _]) = self.body.args_of(other, Op::LShr)
                        && self.rotated_in(inner, count).is_some() =>
                {
                    (v_alignbit_b32, [x, low, count])
                }
                (outer, inner) if let Some(op) = fused(outer, inner) => (op, [x, y, other]),
                _ => continue,
            };
            let sources = operands.map(|value| self.source(value));
            if fit_together(&sources) {
                return Some(self.valu(op, 1, &sources));
            }
        }
        None
    }

    /// What `value` shifts left by just the bits that a right shift by `count` frees.
    fn rotated_in(&self, value: Value, count: Value) -> Option<Value> {
        let (high, left) = self.body.with_constant(value, Op::Shl)?;
        (left + self.body.bits(count)? == 32).then_some(high)
    }

    /// Makes a narrow load that is only sign-extended do that itself.
    fn signed_load(&mut self, inst: &Inst) -> Option<Operand> {
        let [value, offset, width] = inst.args;
        let Op::Load(access) = self.absorbable(value)?.op else { return None };
        if offset != Value::ZERO || self.body.bits(width)? != u64::from(access.bytes) * 8 {
            return None;
        }
        let (home, operands) = (self.home(value), &self.code.operands);
        let mut recent = self.code.insts.iter_mut().rev().take(64);
        let load = recent.find(|load| operands[load.operands()].first() == Some(&home.def()))?;
        let Opcode::Target(instr) = &mut load.opcode else { return None };
        instr.op = match instr.op {
            load_u8 => load_i8,
            load_u16 => load_i16,
            ds_load_u8 => ds_load_i8,
            ds_load_u16 => ds_load_i16,
            _ => return None,
        };
        Some(home)
    }

    fn no_carry(&self) -> Operand {
        scalar(NULL, self.mask_dwords() as u8)
    }

    fn choose(&mut self, inst: &Inst, is_scalar: bool) -> Operand {
        let [condition, then, otherwise] = inst.args;
        if is_scalar {
            let sources = [self.source(then), self.source(otherwise)];
            self.set_scc(condition);
            return self.salu(
                if inst.ty == Ty::B64 { s_cselect_b64 } else { s_cselect_b32 },
                inst.ty.dwords(),
                &sources,
            );
        }
        // Its modifiers change only the sign bit, so any dword may pass as a float.
        let (mask, result) = (self.source(condition), self.code.register(File::Vector, inst.ty.dwords()));
        for dword in 0..inst.ty.dwords() {
            let [no, yes] = [otherwise, then].map(|value| {
                if inst.ty == Ty::B64 { self.half(value, dword) } else { self.float_source(value, Float::F32) }
            });
            self.valu_into(v_cndmask_b32.into(), &[result.part(dword, 1)], &[no, yes, mask]);
        }
        result
    }

    fn dot(&mut self, inst: &Inst, signs: [Sign; 2]) -> Operand {
        let mut sources = inst.args.map(|value| self.source(value));
        for (source, sign) in sources.iter_mut().zip(signs) {
            // This instruction reads the negation bits as "signed".
            source.modifiers = if sign == Sign::Signed { NEG } else { 0 };
        }
        self.valu(if signs == [Sign::Unsigned; 2] { v_dot4_u32_u8 } else { v_dot4_i32_iu8 }, 1, &sources)
    }

    fn wide(&mut self, inst: &Inst, is_scalar: bool) -> Operand {
        let [a, b, _] = inst.args;
        let result = self.code.register(if is_scalar { File::Scalar } else { File::Vector }, 2);
        let halves = |selector: &Self, value: Value| [0, 1].map(|index| selector.half(value, index));
        match inst.op {
            Op::IAdd | Op::ISub => self.add_wide(inst.op, result, halves(self, a), halves(self, b)),
            Op::IMul => self.multiply_wide(result, halves(self, a), halves(self, b)),
            Op::Shl | Op::LShr | Op::AShr => {
                let (on_scalars, on_vectors) = match inst.op {
                    Op::Shl => (s_lshl_b64, v_lshlrev_b64),
                    Op::LShr => (s_lshr_b64, v_lshrrev_b64),
                    _ => (s_ashr_i64, v_ashrrev_i64),
                };
                let (value, count) = (self.source(a), self.source(b));
                if is_scalar {
                    self.salu_into(on_scalars, result, &[value, count]);
                } else {
                    self.valu_into(on_vectors.into(), &[result], &[count, value]);
                }
            }
            op => {
                for dword in 0..2 {
                    let operands = &inst.args[..op.arity()];
                    let sources = [operands[0], operands[operands.len() - 1]].map(|value| self.half(value, dword));
                    self.dword_op(op, result.part(dword, 1), &sources[..operands.len()]);
                }
            }
        }
        result
    }

    pub(super) fn add_wide(&mut self, op: Op, result: Operand, a: [Operand; 2], b: [Operand; 2]) {
        let [low, high] = [0, 1].map(|dword| result.part(dword, 1));
        if result.is_vgpr() {
            let (first, second) =
                if op == Op::IAdd { (v_add_co_u32, v_add_co_ci_u32) } else { (v_sub_co_u32, v_sub_co_ci_u32) };
            let carry = self.new_mask();
            self.valu_into(first.into(), &[low, carry], &[a[0], b[0]]);
            self.valu_into(second.into(), &[high, self.no_carry()], &[a[1], b[1], carry]);
        } else {
            let (first, second) = if op == Op::IAdd { (s_add_u32, s_addc_u32) } else { (s_sub_u32, s_subb_u32) };
            self.salu_into(first, low, &[a[0], b[0]]);
            self.salu_into(second, high, &[a[1], b[1]]);
        }
    }

    fn multiply_wide(&mut self, result: Operand, a: [Operand; 2], b: [Operand; 2]) {
        let dword = |selector: &mut Self, op: Op, sources: [Operand; 2]| {
            let register = selector.code.register(result.file, 1);
            selector.dword_op(op, register, &sources);
            register
        };
        self.dword_op(Op::IMul, result.part(0, 1), &[a[0], b[0]]);
        let mut high = dword(self, Op::UMulHi, [a[0], b[0]]);
        for factors in [[a[0], b[1]], [a[1], b[0]]].into_iter().filter(|factors| !factors.contains(&constant(0))) {
            let product = dword(self, Op::IMul, factors);
            high = dword(self, Op::IAdd, [high, product]);
        }
        self.code.copy(result.part(1, 1), high);
    }
}
