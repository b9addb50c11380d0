//! The reference's expressions.

use super::memory::Use;
use super::operation::{evaluate, evaluate_rounded};
use super::{Interpreter, Lanes, Mask, Result, Undefined, filter, lanes};
use crate::program::{Expr, Kind, Rounding};
use crate::scalar::{Operation, Type};
use spirv::{BuiltIn, GlslStd450Op as Glsl, GroupOperation, Op};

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

fn of_lane(operands: &[Lanes], lane: usize) -> [u64; 4] {
    std::array::from_fn(|index| operands.get(index).map_or(0, |operand| operand[lane]))
}

/// Whether this casts a zero that arithmetic made, whose sign is open, to these bits.
fn shows_sign_of_zero(expr: &Expr, bits: u64) -> bool {
    let Expr { ty, kind, .. } = expr.operands[0];
    let is_arithmetic = matches!(kind, Kind::Apply(made) if made != Op::Bitcast.into() && made != Op::Select.into());
    expr.kind == Kind::Apply(Op::Bitcast.into())
        && matches!(ty, Type::Float(_))
        && is_arithmetic
        && bits & ty.mask() >> 1 == 0
}

impl Interpreter<'_> {
    pub(super) fn round(&mut self, rounding: &Rounding, ty: Type, mask: Mask) -> Result<Lanes> {
        let (from, operands) = (rounding.operands[0].ty, self.evaluate_all(&rounding.operands, mask)?);
        self.each(mask, |lane| evaluate_rounded(rounding.operation, from, ty, of_lane(&operands, lane)))
    }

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
                let value = evaluate(operation, expr.operands[0].ty, expr.ty, of_lane(&operands, lane))?;
                (!shows_sign_of_zero(expr, value)).then_some(value)
            }),
            Kind::LoadDescribed => {
                let mut values = vec![0; self.width];
                for lane in lanes(mask) {
                    let array = self.program.described.get(operands[0][lane] as usize);
                    let array = *array.ok_or(Undefined("a descriptor's index is out of bounds"))?;
                    values[lane] = self.memory.load_lane(array, operands[1][lane], 0, Use::Read, lane)?;
                }
                Ok(values)
            }
            Kind::Length(array) => Ok(vec![self.program.arrays[array].length.into(); self.width]),
            Kind::Join => self.each(mask, |lane| {
                Some(operands.iter().rev().fold(0, |whole, part| whole << expr.operands[0].ty.bits() | part[lane]))
            }),
            Kind::Part(index) => {
                self.each(mask, |lane| Some(operands[0][lane] >> (index * expr.ty.bits()) & expr.ty.mask()))
            }
            Kind::Input(varying) => {
                self.each(mask, |lane| Some(self.program.pixels.as_ref()?.input(varying, lane as u32).into()))
            }
            Kind::IsHelper => self.each(mask, |lane| Some((self.memory.helpers >> lane & 1) as u64)),
            Kind::AcrossQuad(op) => self.across_quad(op, &operands, mask),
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

    pub(super) fn each(&self, mask: Mask, value: impl Fn(usize) -> Option<u64>) -> Result<Lanes> {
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
