//! Random expressions. A `uniform` one is the same in all lanes that compute it.

use super::{Generator, Scope};
use crate::program::{Expr, Kind};
use crate::scalar::{FLOAT_COMPARISONS, INTEGER_COMPARISONS, Operation, Type};
use spirv::{BuiltIn, GlslStd450Op as Glsl, GroupOperation, Op};

/// The largest magnitude of a float that is kept in a variable or in memory.
pub const STORED_BOUND: u32 = 32;

/// Up to here every integer is exact in half precision.
const EXACT_BOUND: u32 = 2048;

impl Generator {
    pub(super) fn value(&mut self, ty: Type, scope: &Scope, uniform: bool, depth: u32) -> Expr {
        match ty {
            Type::Bool => self.condition(scope, uniform, depth),
            Type::Int(_) => self.integer(ty, scope, uniform, depth),
            Type::Float(_) => self.float(ty, scope, uniform, depth).0,
        }
    }

    pub(super) fn stored_value(&mut self, ty: Type, scope: &Scope, uniform: bool, depth: u32) -> Expr {
        let Type::Float(_) = ty else { return self.value(ty, scope, uniform, depth) };
        let (value, bound) = self.float(ty, scope, uniform, depth);
        let limit = |sign: f64| Expr::constant(ty, ty.encode_float(sign * f64::from(STORED_BOUND)));
        if bound <= STORED_BOUND { value } else { Expr::apply(Glsl::FClamp, ty, [value, limit(-1.0), limit(1.0)]) }
    }

    pub(super) fn constant_bits(&mut self, ty: Type) -> u64 {
        let power = 1 << self.rng.u32(..ty.bits());
        ty.mask()
            & match (ty, self.rng.u32(..8)) {
                (Type::Float(_), _) => ty.encode_float(self.rng.i32(-5..=5).into()),
                (_, 0) => power,
                (_, 1) => power - 1,
                (_, 2) => self.rng.u64(..20).wrapping_neg(),
                (_, 3) => self.rng.u64(..),
                (_, 4) => self.rng.u64(..100),
                _ => self.rng.u64(..8),
            }
    }

    pub(super) fn literal(&mut self, ty: Type, bits: u64) -> Expr {
        let specialized = self.features.specialization && self.percent(30);
        Expr::leaf(ty, if specialized { Kind::Specialized(bits) } else { Kind::Constant(bits) })
    }

    pub(super) fn constant(&mut self, ty: Type) -> Expr {
        let bits = self.constant_bits(ty);
        self.literal(ty, bits)
    }

    fn variable(&mut self, ty: Type, scope: &Scope, uniform: bool) -> Option<Expr> {
        let var = self.variable_of(ty, if uniform { &scope.uniform } else { &scope.readable })?;
        Some(self.read(var))
    }

    fn builtin(&mut self, scope: &Scope, uniform: bool) -> Expr {
        if self.program.pixels.is_some() {
            return self.pixel_input(uniform);
        }
        let axis = Some(self.pick(&[0, 0, 0, 1, 2]));
        let (builtin, axis) = match self.rng.u32(..if uniform { 4 } else { 16 }) {
            0 if self.features.subgroups => (self.pick(&[BuiltIn::SubgroupSize, BuiltIn::NumSubgroups]), None),
            1 if self.features.subgroups && !scope.whole_group => (BuiltIn::SubgroupId, None),
            0..3 => (BuiltIn::WorkgroupId, axis),
            3 => (BuiltIn::NumWorkgroups, axis),
            4..7 if self.features.subgroups => (BuiltIn::SubgroupLocalInvocationId, None),
            7..10 => (BuiltIn::LocalInvocationId, axis),
            10..12 => (BuiltIn::GlobalInvocationId, axis),
            _ => (BuiltIn::LocalInvocationIndex, None),
        };
        Expr::leaf(Type::U32, Kind::Builtin(builtin, axis))
    }

    fn resize(&mut self, value: Expr, ty: Type) -> Expr {
        if value.ty == ty { value } else { Expr::apply(self.pick(&[Op::UConvert, Op::SConvert]), ty, [value]) }
    }

    fn integer_leaf(&mut self, ty: Type, scope: &Scope, uniform: bool) -> Expr {
        let found = match self.rng.u32(..10) {
            0..6 => self.variable(ty, scope, uniform),
            6 => Some(self.constant(ty)),
            7 => self.load(ty, scope, uniform, 1),
            8 if ty == Type::U32 && self.features.odd_layouts && self.percent(30) => self.length(scope),
            _ => None,
        };
        found.unwrap_or_else(|| {
            let word = if self.percent(if uniform && self.program.pixels.is_none() { 80 } else { 30 }) {
                self.push_constant()
            } else {
                self.builtin(scope, uniform)
            };
            self.resize(word, ty)
        })
    }

    fn integer(&mut self, ty: Type, scope: &Scope, uniform: bool, depth: u32) -> Expr {
        if depth == 0 || self.percent(10) {
            return self.integer_leaf(ty, scope, uniform);
        }
        if let Some(value) = self.any_typed(ty, scope, uniform, depth) {
            return value;
        }
        if self.features.bit_casts && self.percent(30) {
            return self.cast_integer(ty, scope, uniform, depth - 1);
        }
        let operand = |this: &mut Self| this.integer(ty, scope, uniform, depth - 1);
        let other = |this: &mut Self| if this.percent(35) { this.constant(ty) } else { operand(this) };
        let bits = u64::from(ty.bits());
        match self.rng.u32(..20) {
            0 | 1 => {
                let op = self.pick(&[Op::ShiftLeftLogical, Op::ShiftRightLogical, Op::ShiftRightArithmetic]);
                let amount_type = self.pick(&[ty, Type::U32]);
                let amount = match self.percent(60) {
                    true => Expr::constant(amount_type, self.rng.u64(..bits)),
                    false => self.integer_leaf(amount_type, scope, uniform).with_constant(Op::BitwiseAnd, bits - 1),
                };
                operand(self).with(op, amount)
            }
            2 => {
                let divisor = match self.percent(70) {
                    true => Expr::constant(ty, self.rng.u64(1..=17)),
                    false => operand(self).with_constant(Op::BitwiseAnd, 63).with_constant(Op::IAdd, 1),
                };
                operand(self).with(self.pick(&[Op::UDiv, Op::UMod, Op::SDiv]), divisor)
            }
            3 => operand(self).with(self.pick(&[Glsl::UMin, Glsl::UMax, Glsl::SMin, Glsl::SMax]), other(self)),
            4 => {
                let operation = self.pick::<Operation>(&[Op::Not.into(), Op::SNegate.into(), Glsl::SAbs.into()]);
                Expr::apply(operation, ty, [operand(self)])
            }
            5 if ty == Type::U32 => {
                let (value, offset) = (operand(self), self.rng.u32(..32));
                let field = [Expr::uint(offset), Expr::uint(self.rng.u32(..=32 - offset))];
                match self.pick(&[
                    Op::BitCount,
                    Op::BitReverse,
                    Op::BitFieldUExtract,
                    Op::BitFieldSExtract,
                    Op::BitFieldInsert,
                ]) {
                    op @ (Op::BitCount | Op::BitReverse) => Expr::apply(op, ty, [value]),
                    op @ Op::BitFieldInsert => Expr::apply(op, ty, [[value, other(self)], field].concat()),
                    op => Expr::apply(op, ty, [&[value], &field[..]].concat()),
                }
            }
            6..10 => match self.any_type() {
                Type::Bool => {
                    self.condition(scope, uniform, depth - 1).select(Expr::constant(ty, 1), Expr::constant(ty, 0))
                }
                from @ Type::Int(_) => {
                    let value = self.integer(from, scope, uniform, depth - 1);
                    self.resize(value, ty)
                }
                from @ Type::Float(_) => {
                    let value = self.value(from, scope, uniform, depth);
                    self.resize(Expr::apply(Op::ConvertFToS, Type::U32, [value]), ty)
                }
            },
            _ => {
                let ops = [Op::IAdd, Op::IAdd, Op::ISub, Op::IMul, Op::BitwiseAnd, Op::BitwiseOr, Op::BitwiseXor];
                let mut operands = [operand(self), other(self)];
                self.rng.shuffle(&mut operands);
                Expr::apply(self.pick(&ops), ty, operands)
            }
        }
    }

    /// Perhaps an expression of a kind that every type has. A float's is within the stored bound.
    fn any_typed(&mut self, ty: Type, scope: &Scope, uniform: bool, depth: u32) -> Option<Expr> {
        let operand = |this: &mut Self| this.stored_value(ty, scope, uniform, depth - 1);
        match self.rng.u32(..40) {
            0..3 => Some(self.condition(scope, uniform, depth - 1).select(operand(self), operand(self))),
            3..8 => self.load(ty, scope, uniform, depth),
            8 => {
                let length = self.rng.u32(2..=4);
                let index = self.integer_leaf(Type::U32, scope, uniform).with(Op::UMod, Expr::uint(length));
                let operands = [index].into_iter().chain((0..length).map(|_| operand(self))).collect();
                Some(Expr { ty, kind: Kind::Pick, operands })
            }
            // What is uniform in a subgroup is not so in the workgroup.
            9..19 if self.features.subgroups && scope.convergent && !(uniform && scope.whole_group) => {
                Some(self.subgroup(ty, scope, uniform, depth - 1))
            }
            _ => None,
        }
    }

    fn subgroup(&mut self, ty: Type, scope: &Scope, uniform: bool, depth: u32) -> Expr {
        use GroupOperation::{ClusteredReduce, ExclusiveScan, InclusiveScan, Reduce};
        let uniform_operand = self.percent(20);
        let value = self.stored_value(ty, scope, uniform_operand, depth);
        let operation = if uniform { Reduce } else { self.pick(&[Reduce, InclusiveScan, ExclusiveScan]) };
        let (kind, operands) = match (ty, self.rng.u32(..10)) {
            (Type::Bool, 0 | 1) if !uniform => (Kind::Vote(Op::GroupNonUniformElect), vec![]),
            (Type::Bool, 0..4) => {
                (Kind::Vote(self.pick(&[Op::GroupNonUniformAll, Op::GroupNonUniformAny])), vec![value])
            }
            (Type::Bool, 4) => {
                let value = self.integer(Type::U32, scope, false, depth).with_constant(Op::ShiftRightLogical, 5);
                (Kind::Vote(Op::GroupNonUniformAllEqual), vec![value])
            }
            (Type::U32, 0..3) => (Kind::Ballot(self.pick(&[0, 0, 0, 1])), vec![self.condition(scope, false, depth)]),
            (Type::U32, 3) => (Kind::BallotCount(operation), vec![self.condition(scope, false, depth)]),
            (_, 5) => (Kind::Vote(Op::GroupNonUniformBroadcastFirst), vec![value]),
            (_, 6 | 7) if !uniform => {
                let (op, operand) = self.shuffle(scope);
                (Kind::Shuffle(op), vec![value, operand])
            }
            _ => {
                let operation = match operation {
                    InclusiveScan if self.rng.bool() => ClusteredReduce,
                    ExclusiveScan if matches!(ty, Type::Float(_)) => InclusiveScan,
                    other => other,
                };
                let cluster = (1 << self.rng.u32(..=6)).min(self.wave_size);
                (Kind::Combine(self.reduction(ty), operation, cluster), vec![value])
            }
        };
        let result = Expr { ty, kind, operands };
        let limit = |value: f64| Expr::constant(ty, ty.encode_float(value));
        let is_sum = matches!(kind, Kind::Combine(Op::GroupNonUniformFAdd, ..));
        if is_sum { Expr::apply(Glsl::FClamp, ty, [result, limit(-31.0), limit(32.0)]) } else { result }
    }

    fn reduction(&mut self, ty: Type) -> Op {
        self.pick(match ty {
            Type::Bool => &[Op::GroupNonUniformLogicalAnd, Op::GroupNonUniformLogicalOr, Op::GroupNonUniformLogicalXor],
            Type::Float(_) => &[Op::GroupNonUniformFAdd, Op::GroupNonUniformFMin, Op::GroupNonUniformFMax],
            Type::Int(_) => &[
                Op::GroupNonUniformIAdd,
                Op::GroupNonUniformIAdd,
                Op::GroupNonUniformIMul,
                Op::GroupNonUniformUMin,
                Op::GroupNonUniformUMax,
                Op::GroupNonUniformSMin,
                Op::GroupNonUniformSMax,
                Op::GroupNonUniformBitwiseAnd,
                Op::GroupNonUniformBitwiseOr,
                Op::GroupNonUniformBitwiseXor,
            ],
        })
    }

    fn shuffle(&mut self, scope: &Scope) -> (Op, Expr) {
        let lane = |this: &mut Self, uniform: bool| {
            let limit = this.pick(&[3, 7, 31, 63]);
            match this.rng.bool() {
                true => Expr::uint(this.rng.u32(..=limit)),
                false => this.integer_leaf(Type::U32, scope, uniform).with(Op::BitwiseAnd, Expr::uint(limit)),
            }
        };
        match self.rng.u32(..8) {
            0 => (Op::GroupNonUniformQuadSwap, Expr::uint(self.rng.u32(..3))),
            1 => (Op::GroupNonUniformQuadBroadcast, Expr::uint(self.rng.u32(..4))),
            2 => (Op::GroupNonUniformBroadcast, lane(self, true)),
            3 => (Op::GroupNonUniformShuffleUp, lane(self, true)),
            4 => (Op::GroupNonUniformShuffleDown, lane(self, true)),
            5 => (Op::GroupNonUniformShuffleXor, lane(self, false)),
            _ => (Op::GroupNonUniformShuffle, lane(self, false)),
        }
    }

    pub(super) fn condition(&mut self, scope: &Scope, uniform: bool, depth: u32) -> Expr {
        if let Some(value) = (depth > 0).then(|| self.any_typed(Type::Bool, scope, uniform, depth)).flatten() {
            return value;
        }
        if let Some(value) = self.percent(15).then(|| self.variable(Type::Bool, scope, uniform)).flatten() {
            return value;
        }
        let inner = depth.saturating_sub(1);
        match (self.rng.u32(..12), self.any_type()) {
            (0, _) if depth > 0 => self.condition(scope, uniform, inner).inverted(),
            (1 | 2, _) if depth > 0 => {
                let op = self.pick(&[Op::LogicalAnd, Op::LogicalOr, Op::LogicalEqual, Op::LogicalNotEqual]);
                let other_uniform = uniform || self.percent(30);
                self.condition(scope, uniform, inner).with(op, self.condition(scope, other_uniform, inner))
            }
            (3, Type::Bool) => self.constant(Type::Bool),
            // No loop changes these, which makes them candidates for unswitching.
            (4..7, _) if uniform && self.program.pixels.is_some() && self.rng.bool() => {
                self.pixel_input(true).with_constant(Op::BitwiseAnd, 2).compare(Op::IEqual, Expr::uint(0))
            }
            (4..7, _) if uniform => self.push_constant().compare(Op::SLessThan, Expr::uint(0)),
            (4 | 5, _) => {
                let (op, lane) = (self.pick(&INTEGER_COMPARISONS), self.rng.u32(..=self.program.lanes()));
                self.builtin(scope, false).compare(op, Expr::uint(lane))
            }
            (_, ty @ Type::Float(_)) if depth > 0 => {
                let op = self.pick(&FLOAT_COMPARISONS);
                self.value(ty, scope, uniform, inner).compare(op, self.value(ty, scope, uniform, inner))
            }
            (7 | 8, ty @ Type::Int(_)) => {
                let op = self.pick(&INTEGER_COMPARISONS[2..]);
                self.integer(ty, scope, uniform, inner).compare(op, self.integer(ty, scope, uniform, inner))
            }
            _ => {
                let (op, mask) = (self.pick(&INTEGER_COMPARISONS), self.pick(&[1, 3, 3, 7]));
                let value = self.integer(Type::U32, scope, uniform, inner).with_constant(Op::BitwiseAnd, mask);
                value.compare(op, Expr::constant(Type::U32, self.rng.u64(..=mask)))
            }
        }
    }

    /// An integer-valued float, and a bound on its magnitude.
    fn float(&mut self, ty: Type, scope: &Scope, uniform: bool, depth: u32) -> (Expr, u32) {
        if depth == 0 {
            let found = if self.percent(20) { Some(self.constant(ty)) } else { self.variable(ty, scope, uniform) };
            return found.map_or_else(|| self.float_from_integer(ty, scope, uniform, 0), |value| (value, STORED_BOUND));
        }
        if let Some(value) = self.any_typed(ty, scope, uniform, depth) {
            return (value, STORED_BOUND);
        }
        let choice = self.rng.u32(..14);
        if choice < 3 {
            return match self.any_type() {
                from @ Type::Float(_) if from != ty => {
                    let (value, bound) = self.float(from, scope, uniform, depth - 1);
                    (Expr::apply(Op::FConvert, ty, [value]), bound)
                }
                _ => self.float_from_integer(ty, scope, uniform, depth - 1),
            };
        }
        let [(a, x), (b, y), (c, z)] = [depth - 1, depth - 1, 0].map(|depth| self.float(ty, scope, uniform, depth));
        match choice {
            3 | 4 => (Expr::apply(self.pick::<Operation>(&[Op::FNegate.into(), Glsl::FAbs.into()]), ty, [a]), x),
            5 => (Expr::apply(self.pick(&[Glsl::Floor, Glsl::Ceil, Glsl::Trunc, Glsl::RoundEven]), ty, [a]), x),
            6 if x * y + z <= EXACT_BOUND => (Expr::apply(Glsl::Fma, ty, [a, b, c]), x * y + z),
            7 if x * y + z <= EXACT_BOUND => (a.with(Op::FMul, b).with(self.pick(&[Op::FAdd, Op::FSub]), c), x * y + z),
            8 | 9 if x * y <= EXACT_BOUND => (a.with(Op::FMul, b), x * y),
            10..13 if x + y <= EXACT_BOUND => (a.with(self.pick(&[Op::FAdd, Op::FSub]), b), x + y),
            _ => (a.with(self.pick(&[Glsl::FMin, Glsl::FMax]), b), x.max(y)),
        }
    }

    fn float_from_integer(&mut self, ty: Type, scope: &Scope, uniform: bool, depth: u32) -> (Expr, u32) {
        let from = Some(self.any_type()).filter(|from| matches!(from, Type::Int(_))).unwrap_or(Type::U32);
        let small = self.integer(from, scope, uniform, depth).with_constant(Op::BitwiseAnd, 15);
        let value = match self.rng.bool() {
            true => Expr::apply(Op::ConvertUToF, ty, [small]),
            false => Expr::apply(Op::ConvertSToF, ty, [small.with_constant(Op::ISub, 8)]),
        };
        (value, 15)
    }
}
