//! The reference's expressions.

use super::memory::Use;
use super::{Interpreter, Lanes, Mask, Result, Undefined, filter, lanes};
use crate::program::{Expr, Kind};
use crate::scalar::{Operation, Type, compare_floats, evaluate_integer};
use spirv::{BuiltIn, GlslStd450Op as Glsl, GroupOperation, Op};

/// Floats hold only small integers, so that no rounding, fusing or reordering can change a result.
/// The sign of zero may change; nothing in a program can see it.
fn exact(ty: Type, value: f64) -> Option<u64> {
    let limit = if ty.bits() == 16 { 2048.0 } else { 1048576.0 };
    (value.fract() == 0.0 && value.abs() <= limit).then(|| ty.encode_float(value))
}

fn evaluate(operation: Operation, from: Type, to: Type, operands: [u64; 4]) -> Option<u64> {
    let Type::Float(_) = from else {
        return match operation {
            Operation::Core(Op::ConvertUToF) => exact(to, operands[0] as f64),
            Operation::Core(Op::ConvertSToF) => exact(to, from.signed(operands[0]) as f64),
            _ => evaluate_integer(operation, from, operands).map(|value| value & to.mask()),
        };
    };
    let [a, b, c, _] = operands.map(|bits| from.decode_float(bits));
    let value = match operation {
        Operation::Core(Op::FAdd) => a + b,
        Operation::Core(Op::FSub) => a - b,
        Operation::Core(Op::FMul) => a * b,
        Operation::Core(Op::FNegate) => -a,
        Operation::Core(Op::FConvert) | Operation::Glsl(Glsl::Floor | Glsl::Ceil | Glsl::Trunc | Glsl::RoundEven) => a,
        Operation::Core(Op::ConvertFToS) => {
            let bits = a as i64 as u64 & to.mask();
            return (to.signed(bits) as f64 == a).then_some(bits);
        }
        Operation::Core(op) => return compare_floats(op, a, b).map(u64::from),
        Operation::Glsl(Glsl::FAbs) => a.abs(),
        Operation::Glsl(Glsl::FMin) => a.min(b),
        Operation::Glsl(Glsl::FMax) => a.max(b),
        Operation::Glsl(Glsl::FClamp) => (b <= c).then(|| a.clamp(b, c))?,
        Operation::Glsl(Glsl::Fma) => a * b + c,
        Operation::Glsl(op) => panic!("programs do not use {op:?}"),
    };
    exact(to, value)
}

/// What a reduction applies, and its identity. Floats get no exclusive scan, so theirs is unused.
fn reduction(op: Op, ty: Type) -> (Operation, u64) {
    match op {
        Op::GroupNonUniformIAdd => (Op::IAdd.into(), 0),
        Op::GroupNonUniformIMul => (Op::IMul.into(), 1),
        Op::GroupNonUniformUMin => (Glsl::UMin.into(), ty.mask()),
        Op::GroupNonUniformUMax => (Glsl::UMax.into(), 0),
        Op::GroupNonUniformSMin => (Glsl::SMin.into(), ty.mask() >> 1),
        Op::GroupNonUniformSMax => (Glsl::SMax.into(), 1 << (ty.bits() - 1)),
        Op::GroupNonUniformBitwiseAnd | Op::GroupNonUniformLogicalAnd => (Op::BitwiseAnd.into(), ty.mask()),
        Op::GroupNonUniformBitwiseOr | Op::GroupNonUniformLogicalOr => (Op::BitwiseOr.into(), 0),
        Op::GroupNonUniformBitwiseXor | Op::GroupNonUniformLogicalXor => (Op::BitwiseXor.into(), 0),
        Op::GroupNonUniformFAdd => (Op::FAdd.into(), 0),
        Op::GroupNonUniformFMin => (Glsl::FMin.into(), 0),
        Op::GroupNonUniformFMax => (Glsl::FMax.into(), 0),
        _ => panic!("{op:?} is not a reduction"),
    }
}

/// The active lanes in the same aligned run of `size` as `lane`.
fn cluster(mask: Mask, lane: usize, size: usize) -> Mask {
    mask & ((1 << size) - 1) << (lane / size * size)
}

impl Interpreter<'_> {
    pub(super) fn evaluate_all(&mut self, list: &[Expr], mask: Mask) -> Result<Vec<Lanes>> {
        list.iter().map(|expr| self.evaluate(expr, mask)).collect()
    }

    pub(super) fn evaluate(&mut self, expr: &Expr, mask: Mask) -> Result<Lanes> {
        let operands = self.evaluate_all(&expr.operands, mask)?;
        let size = self.wave_size;
        let wave = |lane: usize| cluster(mask, lane, size);
        let holds = || filter(mask, |lane| operands[0][lane] != 0);
        match expr.kind {
            Kind::Constant(bits) | Kind::Specialized(bits) => Ok(vec![bits; self.width]),
            Kind::Variable(var) => self.read(var, mask),
            Kind::Load { array, component } => self.memory.load(array, &operands[0], component, Use::Read, mask),
            Kind::Builtin(builtin, component) => {
                self.each(mask, |lane| Some(self.builtin(builtin, component.unwrap_or(0) as usize, lane as u32).into()))
            }
            Kind::Apply(operation) => self.each(mask, |lane| {
                let values = std::array::from_fn(|index| operands.get(index).map_or(0, |operand| operand[lane]));
                evaluate(operation, expr.operands[0].ty, expr.ty, values)
            }),
            Kind::Pick => self.each(mask, |lane| Some(operands.get(1 + operands[0][lane] as usize)?[lane])),
            Kind::Vote(op) => self.each(mask, |lane| {
                let first = wave(lane).trailing_zeros() as usize;
                let mut values = lanes(wave(lane)).map(|other| operands[0][other]);
                Some(match op {
                    Op::GroupNonUniformElect => (lane == first).into(),
                    Op::GroupNonUniformAll => values.all(|value| value != 0).into(),
                    Op::GroupNonUniformAny => values.any(|value| value != 0).into(),
                    Op::GroupNonUniformAllEqual => values.all(|value| value == operands[0][first]).into(),
                    _ => operands[0][first],
                })
            }),
            Kind::Ballot(word) => {
                let holds = holds();
                self.each(mask, |lane| {
                    Some(((holds & wave(lane)) >> (lane / size * size) >> (32 * word)) as u32 as u64)
                })
            }
            Kind::BallotCount(operation) => {
                let counts = self.each(holds(), |_| Some(1))?;
                self.combine(Op::GroupNonUniformIAdd, operation, size, Type::U32, &counts, mask)
            }
            Kind::Combine(op, operation, run) => {
                let run = if operation == GroupOperation::ClusteredReduce { run as usize } else { size };
                self.combine(op, operation, run, expr.ty, &operands[0], mask)
            }
            Kind::Shuffle(op) => self.each(mask, |lane| {
                let (own, operand) = ((lane % size) as u32, operands[1][lane] as u32);
                let source = match op {
                    Op::GroupNonUniformShuffleXor => own ^ operand,
                    Op::GroupNonUniformShuffleUp => own.wrapping_sub(operand),
                    Op::GroupNonUniformShuffleDown => own.checked_add(operand)?,
                    Op::GroupNonUniformQuadSwap => own ^ (operand < 3).then(|| operand + 1)?,
                    Op::GroupNonUniformQuadBroadcast => own & !3 | (operand < 4).then_some(operand)?,
                    _ => operand,
                } as usize;
                let other = lane - own as usize + source;
                Some(operands[0][if source < size && mask >> other & 1 != 0 { other } else { lane }])
            }),
        }
    }

    fn each(&self, mask: Mask, value: impl Fn(usize) -> Option<u64>) -> Result<Lanes> {
        let mut values = vec![0; self.width];
        for lane in lanes(mask) {
            values[lane] = value(lane).ok_or(Undefined("an operation's result is undefined or inexact"))?;
        }
        Ok(values)
    }

    fn combine(
        &self,
        op: Op,
        kind: GroupOperation,
        size: usize,
        ty: Type,
        values: &Lanes,
        mask: Mask,
    ) -> Result<Lanes> {
        let (operation, identity) = reduction(op, ty);
        let mut results = vec![0; self.width];
        for members in (0..self.width).step_by(size).map(|first| cluster(mask, first, size)) {
            let mut total = None;
            for lane in lanes(members) {
                let next =
                    total.map_or(Some(values[lane]), |total| evaluate(operation, ty, ty, [total, values[lane], 0, 0]));
                let next = next.ok_or(Undefined("a reduction is inexact"))?;
                results[lane] = if kind == GroupOperation::ExclusiveScan { total.unwrap_or(identity) } else { next };
                total = Some(next);
            }
            if matches!(kind, GroupOperation::Reduce | GroupOperation::ClusteredReduce) {
                lanes(members).for_each(|lane| results[lane] = total.unwrap_or(identity));
            }
        }
        Ok(results)
    }

    fn builtin(&self, builtin: BuiltIn, axis: usize, lane: u32) -> u32 {
        let (size, wave_size) = (self.program.workgroup_size, self.wave_size as u32);
        let local = [lane % size[0], lane / size[0] % size[1], lane / size[0] / size[1]][axis];
        let group = [self.memory.group, 0, 0][axis];
        match builtin {
            BuiltIn::LocalInvocationIndex => lane,
            BuiltIn::LocalInvocationId => local,
            BuiltIn::GlobalInvocationId => group * size[axis] + local,
            BuiltIn::WorkgroupId => group,
            BuiltIn::NumWorkgroups => [self.program.groups, 1, 1][axis],
            BuiltIn::SubgroupLocalInvocationId => lane % wave_size,
            BuiltIn::SubgroupId => lane / wave_size,
            BuiltIn::SubgroupSize => wave_size,
            BuiltIn::NumSubgroups => self.program.lanes().div_ceil(wave_size),
            _ => panic!("programs do not use {builtin:?}"),
        }
    }
}
