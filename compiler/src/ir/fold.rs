//! Local simplification. Each rule looks at an instruction and at what made its operands, and
//! gives something no larger, so rewriting ends.

use super::table::Class;
use super::{Builder, Denormals, Flags, Float, Input, Inst, Op, Relation, Sign, Space, Ty, Value, eval};
use crate::Stage;

/// Of a sum or a product in its canonical form.
#[inline(always)]
fn has_no_constant(&Inst { args: [_, b, c], .. }: &Inst) -> bool {
    !b.is_constant() & (!c.is_constant() | (c == Value::NONE))
}

impl Builder {
    /// A value that equals `inst`, or `None` with `inst` in its canonical form.
    #[inline]
    pub(super) fn fold(&mut self, inst: &mut Inst) -> Option<Value> {
        if !inst.op.is_arithmetic() {
            return self.fold_effect(inst);
        }
        let [a, b, c] = inst.args;
        if a.is_constant()
            && b.is_constant()
            && c.is_constant()
            && let Some(value) = self.fold_constants(inst)
        {
            return Some(value);
        }
        // Constants sort last, so they end up on the right.
        if a > b {
            if inst.op.commutes() {
                inst.args.swap(0, 1);
            } else if let Op::ICmp(_, relation) | Op::FCmp(_, relation) = &mut inst.op {
                *relation = relation.swapped();
                inst.args.swap(0, 1);
            }
        }
        match inst.op {
            Op::Copy => Some(a),
            Op::Input(input) => self.fold_input(input),
            Op::Select => self.fold_select(inst),
            Op::IAdd | Op::ISub | Op::IMul | Op::UDiv | Op::UMod | Op::SDiv | Op::SRem => self.fold_arithmetic(inst),
            Op::And | Op::Or | Op::Xor | Op::Not => self.fold_logic(inst),
            Op::Shl | Op::LShr | Op::AShr => self.fold_shift(inst),
            Op::UBfe | Op::SBfe => self.fold_field(inst),
            Op::UMin | Op::UMax | Op::SMin | Op::SMax => self.fold_extreme(inst),
            Op::ICmp(sign, relation) => self.fold_compare(inst, sign, relation),
            Op::Extract | Op::Pack64 | Op::Pack16 | Op::Lo | Op::Hi => self.fold_packing(inst),
            Op::FAdd(Float::F32) | Op::FMul(Float::F32) | Op::Fma(Float::F32) if has_no_constant(inst) => None,
            op => self.fold_float(inst, op.float_operands()?),
        }
    }

    #[inline(never)]
    fn fold_constants(&mut self, inst: &Inst) -> Option<Value> {
        if inst.args[0] == Value::NONE || inst.op == Op::Copy || self.is_truncated(inst.op) {
            return None;
        }
        let bits = inst.args.map(|arg| self.bits(arg).unwrap_or(0));
        let result = eval::with_flushing(inst.op, self.ty(inst.args[0]), bits, |float| self.info.flushes(float))?;
        Some(self.constant(inst.ty, result))
    }

    /// `eval` rounds to nearest, so what rounds toward zero is left to the machine.
    fn is_truncated(&self, op: Op) -> bool {
        let rounds = || !matches!(op, Op::FNeg(_) | Op::FAbs(_) | Op::FMin(_) | Op::FMax(_));
        self.info.truncates != [false; 3]
            && matches!(op.result_class(), Class::Real(float) if self.info.truncates[float as usize] && rounds())
    }

    fn fold_effect(&mut self, inst: &mut Inst) -> Option<Value> {
        let [a, offset, data] = inst.args;
        match inst.op {
            Op::Demote if self.bits(a) == Some(0) => return Some(a),
            Op::ReadFirst | Op::ReadLane | Op::Shuffle | Op::QuadSwizzle if a.is_constant() => return Some(a),
            Op::Ballot if self.bits(a) == Some(0) => return Some(self.constant(inst.ty, 0)),
            Op::Store(access) if access.bytes < 4 => inst.args[2] = self.low_bits(data, u32::from(access.bytes) * 8),
            Op::Load(_) | Op::Store(_) | Op::Atomic(..) => {}
            _ => return None,
        }
        if let Some(sum) = self.bits(offset).and_then(|offset| inst.imm.checked_add(offset as u32)) {
            (inst.args[1], inst.imm) = (Value::ZERO, sum);
        }
        if matches!(inst.op, Op::Load(access) | Op::Store(access) if access.space == Space::Global)
            && let Some((base, added)) = self.with_constant(a, Op::IAdd)
            && let Ok(sum) = i32::try_from(added.saturating_add(inst.imm.into()))
        {
            (inst.args[0], inst.imm) = (base, sum as u32);
        }
        inst.flags = inst.flags.without(Flags::IN_BOUNDS) | Flags::IN_BOUNDS.when(self.is_proven(inst));
        None
    }

    fn is_proven(&self, inst: &Inst) -> bool {
        let Op::Load(access) = inst.op else { return false };
        inst.is_argument_load(self)
            && inst.imm + u32::from(access.bytes) <= self.info.proven.behind(self[inst.args[0]].op)
    }

    fn fold_input(&mut self, input: Input) -> Option<Value> {
        let [_, height, depth] = self.info.workgroup_size;
        match input {
            _ if self.info.stage != Stage::Compute => None,
            Input::LocalIndex if height == 1 && depth == 1 => Some(self.input(Input::LocalId(0))),
            Input::LaneId if self.info.waves() == 1 => Some(self.input(Input::LocalIndex)),
            _ => None,
        }
    }

    fn fold_select(&mut self, inst: &Inst) -> Option<Value> {
        let [condition, then, otherwise] = inst.args;
        if let Some(bits) = self.bits(condition) {
            return Some(if bits != 0 { then } else { otherwise });
        }
        if then == otherwise || otherwise.is_undefined() {
            return Some(then);
        }
        if then.is_undefined() {
            return Some(otherwise);
        }
        if let Some([inverse, ..]) = self.args_of(condition, Op::Not) {
            return Some(self.select(inverse, otherwise, then));
        }
        let nested = |value| self.args_of(value, Op::Select).filter(|args| args[0] == condition);
        if let Some([_, then, _]) = nested(then) {
            return Some(self.select(condition, then, otherwise));
        }
        if let Some([_, _, otherwise]) = nested(otherwise) {
            return Some(self.select(condition, then, otherwise));
        }
        let (op, negate, other) = match (then, otherwise) {
            _ if inst.ty != Ty::Bool => return None,
            (Value::TRUE, _) => (Op::Or, false, otherwise),
            (Value::FALSE, _) => (Op::And, true, otherwise),
            (_, Value::TRUE) => (Op::Or, true, then),
            (_, Value::FALSE) => (Op::And, false, then),
            _ if then == condition => (Op::Or, false, otherwise),
            _ if otherwise == condition => (Op::And, false, then),
            _ if self.are_opposites(otherwise, condition) => (Op::Or, true, then),
            _ => return None,
        };
        let condition = if negate { self.not(condition) } else { condition };
        Some(self.op(op, &[condition, other]))
    }

    fn fold_arithmetic(&mut self, inst: &Inst) -> Option<Value> {
        let [a, b, _] = inst.args;
        let narrow = inst.ty == Ty::B32;
        let log = |factor: u64| factor.trailing_zeros().into();
        Some(match (inst.op, self.bits(b)) {
            (Op::IAdd | Op::ISub, Some(0)) | (Op::IMul | Op::UDiv | Op::SDiv, Some(1)) => a,
            (Op::IMul, Some(0)) | (Op::UMod | Op::SRem, Some(1)) => self.constant(inst.ty, 0),
            (Op::IAdd, Some(outer)) => {
                let (x, inner) = self.with_constant(a, Op::IAdd)?;
                self.op_imm(Op::IAdd, x, inner.wrapping_add(outer))
            }
            (Op::IAdd, None) => self.args_of(b, Op::ISub).filter(|args| args[1] == a)?[0],
            (Op::ISub, Some(constant)) => self.op_imm(Op::IAdd, a, constant.wrapping_neg()),
            (Op::ISub, None) if a == b => self.constant(inst.ty, 0),
            (Op::ISub, None) => match self.args_of(a, Op::IAdd)? {
                [x, y, _] if y == b => x,
                [x, y, _] if x == b => y,
                _ => return None,
            },
            (Op::IMul, Some(factor)) if factor.is_power_of_two() => self.op_imm(Op::Shl, a, log(factor)),
            (Op::IMul, Some(outer)) => {
                let (x, inner) = self.as_scaled(a)?;
                self.op_imm(Op::IMul, x, inner.wrapping_mul(outer))
            }
            (Op::UDiv, Some(divisor)) if divisor.is_power_of_two() => self.op_imm(Op::LShr, a, log(divisor)),
            (Op::UMod, Some(divisor)) if divisor.is_power_of_two() => self.op_imm(Op::And, a, divisor - 1),
            (Op::UMod, Some(divisor)) if narrow && u64::from(self.max(a)) < divisor => a,
            (Op::SDiv | Op::SRem, _) if narrow && self.is_non_negative(a) && self.is_non_negative(b) => {
                self.op(if inst.op == Op::SDiv { Op::UDiv } else { Op::UMod }, &[a, b])
            }
            _ => return None,
        })
    }

    fn fold_logic(&mut self, inst: &mut Inst) -> Option<Value> {
        let [a, b, _] = inst.args;
        let ones = inst.ty.ones();
        Some(match (inst.op, self.bits(b)) {
            (Op::Not, _) => {
                let operand = *self.def(a)?;
                if operand.op == Op::Not {
                    return Some(operand.args[0]);
                }
                self.op_with(operand.op.negated()?, &operand.args[..2], operand.flags.without(Flags::DIVERGENT))
            }
            (Op::And | Op::Or, None) if a == b => a,
            (Op::Xor, None) if a == b => self.constant(inst.ty, 0),
            (_, None) if inst.ty == Ty::Bool && self.are_opposites(a, b) => Value::boolean(inst.op != Op::And),
            (Op::And, Some(0)) => self.constant(inst.ty, 0),
            (Op::Or | Op::Xor, Some(0)) => a,
            (Op::And, Some(mask)) if mask == ones => a,
            (Op::Or, Some(mask)) if mask == ones => b,
            (Op::Xor, Some(mask)) if mask == ones => self.not(a),
            (op, _)
                if inst.ty == Ty::B32
                    && let Some(flag) = self.fold_flags(op, a, b) =>
            {
                flag
            }
            (op, Some(outer)) => {
                if let Some((x, inner)) = self.with_constant(a, op) {
                    return Some(self.op_imm(op, x, eval::eval(op, inst.ty, [inner, outer, 0])?));
                }
                return if op == Op::And && inst.ty == Ty::B32 { self.fold_mask(inst, outer as u32) } else { None };
            }
            _ => return None,
        })
    }

    /// Logic on integers that are one constant or zero, as logic on the conditions that choose them.
    fn fold_flags(&mut self, op: Op, a: Value, b: Value) -> Option<Value> {
        let flag = |value: Value| {
            self.args_of(value, Op::Select).filter(|args| args[1].is_constant() && args[2] == Value::ZERO)
        };
        let [condition, set, _] = flag(a)?;
        let (condition, set) = match flag(b) {
            Some([other, same, _]) if same == set => (self.op(op, &[condition, other]), set),
            None if op == Op::And && b.is_constant() => (condition, self.op(op, &[set, b])),
            _ => return None,
        };
        Some(self.select(condition, set, Value::ZERO))
    }

    fn fold_mask(&mut self, inst: &mut Inst, mask: u32) -> Option<Value> {
        let width = 32 - mask.leading_zeros();
        let value = inst.args[0];
        if self.possible_bits(value) & !mask == 0 {
            return Some(value);
        }
        let source = self.low_bits(value, width);
        if source != value {
            return Some(self.op_imm(Op::And, source, mask.into()));
        }
        if self.possible_bits(value) & mask == 0 {
            return Some(Value::ZERO);
        }
        let (x, offset) = self.as_shifted(value, width).filter(|_| mask.count_ones() == width)?;
        Some(self.field(Sign::Unsigned, x, offset, width))
    }

    fn fold_shift(&mut self, inst: &mut Inst) -> Option<Value> {
        let [a, b, _] = inst.args;
        let width = u64::from(inst.ty.dwords()) * 32;
        if self.bits(a) == Some(0) {
            return Some(self.constant(inst.ty, 0));
        }
        if inst.op == Op::AShr && inst.ty == Ty::B32 && self.is_non_negative(a) {
            return Some(self.op(Op::LShr, &[a, b]));
        }
        let count = self.bits(b)? & (width - 1);
        inst.args[1] = self.u32(count as u32);
        if count == 0 {
            return Some(a);
        }
        if let Some((x, inner)) = self.with_constant(a, inst.op) {
            return Some(match inst.op {
                _ if inner + count < width => self.op_imm(inst.op, x, inner + count),
                Op::AShr => self.op_imm(inst.op, x, width - 1),
                _ => self.constant(inst.ty, 0),
            });
        }
        Some(match inst.op {
            Op::LShr if inst.ty == Ty::B64 && count >= 32 => {
                let high = self.op(Op::Hi, &[a]);
                let low = self.op_imm(Op::LShr, high, count - 32);
                self.widen(Sign::Unsigned, low)
            }
            _ if inst.ty == Ty::B64 => return None,
            Op::Shl => match self.with_constant(a, Op::LShr) {
                Some((x, inner)) if inner == count => self.op_imm(Op::And, x, u64::MAX << count),
                _ => {
                    let (x, factor) = self.with_constant(a, Op::IMul)?;
                    self.op_imm(Op::IMul, x, factor << count)
                }
            },
            Op::LShr if count == 16 && self.args_of(a, Op::Pack16).is_some() => {
                self.op_imm(Op::And, self[a].args[1], 0xffff)
            }
            Op::LShr if let Some((x, mask)) = self.with_constant(a, Op::And) => {
                let kept = mask >> count;
                if kept == 0 || !(kept + 1).is_power_of_two() {
                    return None;
                }
                self.field(Sign::Unsigned, x, count as u32, kept.count_ones())
            }
            _ => {
                let (x, left) = self.with_constant(a, Op::Shl).filter(|&(_, left)| left <= count)?;
                let sign = if inst.op == Op::AShr { Sign::Signed } else { Sign::Unsigned };
                self.field(sign, x, (count - left) as u32, (32 - count) as u32)
            }
        })
    }

    fn fold_field(&mut self, inst: &mut Inst) -> Option<Value> {
        let [value, offset, width] = inst.args;
        let (offset, width) = (self.bits(offset)? as u32 & 31, self.bits(width)? as u32 & 31);
        let sign = if inst.op == Op::SBfe { Sign::Signed } else { Sign::Unsigned };
        let top = offset + width;
        if width == 0 {
            return Some(Value::ZERO);
        }
        if offset >= 16
            && let Some([_, high, _]) = self.args_of(value, Op::Pack16)
        {
            return Some(self.field(sign, high, offset - 16, width));
        }
        let free_bits = 32 - self.max(value).leading_zeros();
        if free_bits < top || (sign == Sign::Unsigned && free_bits == top) {
            return Some(self.op_imm(Op::LShr, value, offset.into()));
        }
        if top >= 32 {
            return Some(self.op_imm(Op::AShr, value, offset.into()));
        }
        if sign == Sign::Unsigned && offset == 0 {
            return Some(self.op_imm(Op::And, value, (1 << width) - 1));
        }
        let (source, shift) = self.as_shifted(value, top).unwrap_or((self.low_bits(value, top), 0));
        (source != value).then(|| self.field(sign, source, shift + offset, width))
    }

    fn fold_extreme(&mut self, inst: &Inst) -> Option<Value> {
        let [a, b, _] = inst.args;
        if a == b {
            return Some(a);
        }
        let limit = self.bits(b)? as u32;
        if matches!(inst.op, Op::SMin | Op::SMax) && !(self.is_non_negative(a) && self.is_non_negative(b)) {
            return None;
        }
        let (lesser, greater) = match limit {
            0 => (b, a),
            _ if self.max(a) <= limit => (a, b),
            _ => return None,
        };
        Some(if matches!(inst.op, Op::UMin | Op::SMin) { lesser } else { greater })
    }

    fn fold_compare(&mut self, inst: &mut Inst, mut sign: Sign, relation: Relation) -> Option<Value> {
        let [a, b, _] = inst.args;
        let ty = self.ty(a);
        if a == b {
            return Some(Value::boolean(relation.includes(Relation::EQ)));
        }
        let both_positive = ty == Ty::B32 && self.is_non_negative(a) && self.is_non_negative(b);
        if both_positive || relation == Relation::EQ || relation == Relation::NE {
            sign = Sign::Unsigned;
            inst.op = Op::ICmp(sign, relation);
        }
        let limit = self.bits(b)?;
        if let Some([condition, then, otherwise]) = self.args_of(a, Op::Select)
            && then.is_constant()
            && otherwise.is_constant()
        {
            let [then, otherwise] = [then, otherwise].map(|value| self.op(inst.op, &[value, b]));
            return Some(self.select(condition, then, otherwise));
        }
        if sign == Sign::Signed {
            return None;
        }
        let max = if ty == Ty::B32 { self.max(a).into() } else { u64::MAX };
        let possible = u8::from(limit > 0) | u8::from(limit <= max) << 1 | u8::from(limit < max) << 2;
        (relation.0 & possible == 0 || relation.0 & possible == possible)
            .then(|| Value::boolean(relation.0 & possible != 0))
    }

    fn fold_packing(&mut self, inst: &mut Inst) -> Option<Value> {
        let [a, b, _] = inst.args;
        match inst.op {
            Op::Extract => {
                let mut dword = 0;
                self.operands(self.def(a).filter(|tuple| tuple.op == Op::Tuple)?).iter().copied().find(|&part| {
                    dword += self.ty(part).dwords();
                    dword == inst.imm + inst.ty.dwords() && self.ty(part) == inst.ty
                })
            }
            Op::Pack64 => self.args_of(a, Op::Lo).filter(|&low| Some(low) == self.args_of(b, Op::Hi)).map(|low| low[0]),
            Op::Pack16 => {
                let [low, high] = [a, b].map(|half| self.low_bits(half, 16));
                inst.args = [low, high, Value::NONE];
                (self.as_shifted(high, 16) == Some((low, 16))).then_some(low)
            }
            _ => self.args_of(a, Op::Pack64).map(|halves| halves[usize::from(inst.op == Op::Hi)]),
        }
    }

    fn fold_float(&mut self, inst: &mut Inst, float: Float) -> Option<Value> {
        self.info.has_halves |= float == Float::F16 || matches!(inst.op, Op::FConvert(_, Float::F16));
        if float == Float::F16 {
            let given = inst.args;
            inst.args = given.map(|arg| self.low_bits(arg, 16));
            if inst.args != given {
                return Some(self.emit(*inst));
            }
        }
        let [a, b, c] = inst.args;
        let is = |value: Value, number: f64| self.bits(value).is_some_and(|bits| eval::to_f64(float, bits) == number);
        let negated = self.args_of(a, Op::FNeg(float)).map(|args| args[0]);
        match inst.op {
            Op::FNeg(_) => return negated,
            Op::FAbs(_) => return negated.map(|x| self.op(inst.op, &[x])),
            _ if inst.flags.has(Flags::EXACT) || self.info.denormals[float as usize] == Denormals::Flush => {
                return None;
            }
            _ => {}
        }
        Some(match inst.op {
            Op::FConvert(from, to)
                if (to as u8) < from as u8 && self.info.denormals[to as usize] != Denormals::Flush =>
            {
                self.args_of(a, Op::FConvert(to, from))?[0]
            }
            Op::FAdd(_) if is(b, 0.0) => a,
            Op::FMul(_) | Op::FDiv(_) if is(b, 1.0) => a,
            Op::FMul(_) if is(b, -1.0) => self.op(Op::FNeg(float), &[a]),
            Op::FDiv(_) if is(a, 1.0) => self.op(Op::Rcp(float), &[b]),
            Op::Rcp(_) => self.op(Op::Rsq(float), &self.args_of(a, Op::Sqrt(float))?[..1]),
            Op::FMul(_) if is(b, 0.0) => b,
            Op::Fma(_) if is(b, 0.0) => c,
            Op::Fma(_) if is(b, -1.0) => {
                let negated = self.op(Op::FNeg(float), &[a]);
                self.op(Op::FAdd(float), &[negated, c])
            }
            Op::Fma(_) if is(c, 0.0) => self.op(Op::FMul(float), &[a, b]),
            Op::Fma(_) if is(b, 1.0) => self.op(Op::FAdd(float), &[a, c]),
            _ => return None,
        })
    }
}
