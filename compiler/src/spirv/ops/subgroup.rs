//! Subgroup operations, in terms of ballots, moves between lanes and 32-bit scans.

use super::floats::Mode;
use super::integers::Integers;
use crate::ir::{Builder, Combine, Extent, Flags, Float, Input, Inst, Op, Relation, Sign, Ty, Value};
use crate::spirv::Translator;
use crate::spirv::module::binary::{nth, split};
use crate::spirv::module::types::Scalar;
use crate::spirv::module::values::Computation;
use crate::spirv::refusal::{Result, ensure, unsupported, unsupported_enumerant};
use ::spirv::{BuiltIn, GroupOperation, Op as Spv, Scope};

const QUAD: u32 = 4;

impl Translator<'_> {
    /// Settles which lanes take part. Checks the execution scope and drops it, where there is one.
    fn gather_lanes<'w>(&mut self, c: Computation<'w>) -> Result<Computation<'w>> {
        use Spv::*;
        if matches!(
            c.op,
            GroupNonUniformQuadBroadcast
                | GroupNonUniformQuadSwap
                | GroupNonUniformQuadAllKHR
                | GroupNonUniformQuadAnyKHR
        ) {
            self.out.info.graphics.keeps_helpers = true;
        } else {
            self.dismiss_lingering_lanes();
        }
        if matches!(
            c.op,
            SubgroupAllKHR
                | SubgroupAnyKHR
                | SubgroupAllEqualKHR
                | SubgroupBallotKHR
                | SubgroupFirstInvocationKHR
                | SubgroupReadInvocationKHR
                | GroupNonUniformQuadAllKHR
                | GroupNonUniformQuadAnyKHR
        ) {
            return Ok(c);
        }
        let ([scope], args) = split(c.args)?;
        match self.constant_u32(scope)? {
            scope if scope == Scope::Subgroup as u32 => Ok(Computation { args, ..c }),
            scope => Err(unsupported_enumerant("execution scope", Scope::from_u32(scope), scope)),
        }
    }

    /// The lanes below, at or above this one, with the type of a ballot.
    pub fn lane_mask(&mut self, which: BuiltIn) -> Value {
        let pattern = match which {
            BuiltIn::SubgroupEqMask => 1,
            BuiltIn::SubgroupGeMask | BuiltIn::SubgroupLtMask => u64::MAX,
            _ => u64::MAX << 1,
        };
        let operands = [self.out.constant(ballot_scalar(self.out).ty(), pattern), self.out.input(Input::LaneId)];
        let shifted = self.out.op(Op::Shl, &operands);
        match which {
            BuiltIn::SubgroupLtMask | BuiltIn::SubgroupLeMask => self.out.not(shifted),
            _ => within_wave(self.out, shifted),
        }
    }

    pub fn ballot_words(&mut self, ballot: Value) -> [Value; 4] {
        let [low, high] = if self.out.ty(ballot) == Ty::B64 { self.out.halves(ballot) } else { [ballot, Value::ZERO] };
        [low, high, Value::ZERO, Value::ZERO]
    }

    fn ballot_operand(&mut self, id: u32) -> Result<Value> {
        let words = self.components(id, Scalar::I32.times(4))?;
        Ok(if self.out.info.wave_size == 64 {
            self.out.op(Op::Pack64, &words[..2])
        } else {
            within_wave(self.out, words[0])
        })
    }

    pub fn vote(&mut self, c: Computation) -> Result<()> {
        use Spv::*;
        let c = self.gather_lanes(c)?;
        if c.op == GroupNonUniformElect {
            let lane = self.out.input(Input::LaneId);
            let first = self.out.op(Op::ReadFirst, &[lane]);
            let elected = self.out.equal(lane, first);
            return self.define(c, &[elected]);
        }
        let predicate = match c.op {
            GroupNonUniformAllEqual | SubgroupAllEqualKHR => self.equals_first(c)?,
            _ => self.scalar(nth(c.args, 0)?, Scalar::Bool)?,
        };
        let combine = match c.op {
            GroupNonUniformBallot | SubgroupBallotKHR => {
                let ballot = self.out.op(Op::Ballot, &[predicate]);
                let words = self.ballot_words(ballot);
                return self.define(c, &words);
            }
            GroupNonUniformAny | SubgroupAnyKHR | GroupNonUniformQuadAnyKHR => Combine::Or,
            _ => Combine::And,
        };
        let in_quads = matches!(c.op, GroupNonUniformQuadAllKHR | GroupNonUniformQuadAnyKHR);
        let cluster = if in_quads { QUAD } else { self.out.info.wave_size };
        let result = self.scan_bool(Scan { extent: Extent::Reduce, combine, cluster }, predicate);
        self.define(c, &[result])
    }

    fn equals_first(&mut self, c: Computation) -> Result<Value> {
        let (operand, shape) = self.numbers(nth(c.args, 0)?)?;
        Ok(self.parts(operand).into_iter().fold(Value::TRUE, |others, value| {
            let first = by_dwords(self.out, value, |out, dword| out.op(Op::ReadFirst, &[dword]));
            let equal = match shape.scalar.float() {
                Some(float) => self.out.op(Op::FCmp(float, Relation::EQ), &[value, first]),
                None if shape.scalar == Scalar::Bool => {
                    let differs = self.out.op(Op::Xor, &[value, first]);
                    self.out.not(differs)
                }
                None => Integers::new(self.out, shape.scalar).compare(Sign::Unsigned, Relation::EQ, value, first),
            };
            self.out.op(Op::And, &[others, equal])
        }))
    }

    pub fn read_ballot(&mut self, c: Computation) -> Result<()> {
        let c = self.gather_lanes(c)?;
        let counts = c.op == Spv::GroupNonUniformBallotBitCount;
        let (ballot, scalar) = (self.ballot_operand(nth(c.args, counts.into())?)?, ballot_scalar(self.out));
        let number = match c.op {
            Spv::GroupNonUniformBallotFindLSB => Integers::new(self.out, scalar).lowest_bit(ballot),
            Spv::GroupNonUniformBallotFindMSB => Integers::new(self.out, scalar).highest_bit(Sign::Unsigned, ballot),
            Spv::GroupNonUniformBallotBitCount => {
                let counted = self.lanes_in(extent(c.args[0])?, self.out.info.wave_size, ballot);
                Integers::new(self.out, scalar).count_ones(counted)
            }
            _ => {
                let own = c.op == Spv::GroupNonUniformInverseBallot;
                let lane =
                    if own { self.out.input(Input::LaneId) } else { self.index(nth(c.args, 1)?, Sign::Unsigned)? };
                let shifted = self.out.op(Op::LShr, &[ballot, lane]);
                let low = self.ballot_words(shifted)[0];
                let bit = self.out.op_imm(Op::And, low, 1);
                let set = is_nonzero(self.out, bit);
                return self.define(c, &[set]);
            }
        };
        let result = self.shape(c.ty)?.integers()?.scalar;
        let number = Integers::new(self.out, Scalar::I32).resize(Sign::Signed, number, result);
        self.define(c, &[number])
    }

    /// The bits of a ballot that this lane's scan takes in.
    fn lanes_in(&mut self, extent: Extent, cluster: u32, ballot: Value) -> Value {
        let mask = match extent {
            Extent::Inclusive => self.lane_mask(BuiltIn::SubgroupLeMask),
            Extent::Exclusive => self.lane_mask(BuiltIn::SubgroupLtMask),
            Extent::Reduce if cluster == self.out.info.wave_size => return ballot,
            Extent::Reduce => {
                let (lane, ones) =
                    (self.out.input(Input::LaneId), self.out.constant(self.out.ty(ballot), (1 << cluster) - 1));
                let start = self.out.op_imm(Op::And, lane, (!(cluster - 1)).into());
                self.out.op(Op::Shl, &[ones, start])
            }
        };
        self.out.op(Op::And, &[ballot, mask])
    }

    /// The instructions that give each lane the value of another.
    pub fn exchange(&mut self, c: Computation) -> Result<()> {
        let (c, shape) = (self.gather_lanes(c)?, self.shape(c.ty)?);
        if matches!(c.op, Spv::GroupNonUniformBroadcastFirst | Spv::SubgroupFirstInvocationKHR) {
            return self
                .each(c, shape, |out, [value]| by_dwords(out, value, |out, dword| out.op(Op::ReadFirst, &[dword])));
        }
        let (given, own) = (self.index(nth(c.args, 1)?, Sign::Unsigned)?, self.out.input(Input::LaneId));
        let lane = match c.op {
            Spv::GroupNonUniformShuffleXor => self.out.op(Op::Xor, &[own, given]),
            Spv::GroupNonUniformShuffleUp => self.out.op(Op::ISub, &[own, given]),
            Spv::GroupNonUniformShuffleDown => self.out.op(Op::IAdd, &[own, given]),
            Spv::GroupNonUniformQuadSwap => {
                let flipped = self.out.op_imm(Op::IAdd, given, 1);
                self.out.op(Op::Xor, &[own, flipped])
            }
            Spv::GroupNonUniformQuadBroadcast => in_cluster(self.out, QUAD, given),
            Spv::GroupNonUniformRotateKHR => {
                let (cluster, ahead) = (self.cluster(c.args.get(2))?, self.out.op(Op::IAdd, &[own, given]));
                in_cluster(self.out, cluster, ahead)
            }
            _ => given,
        };
        let agreed =
            matches!(c.op, Spv::GroupNonUniformBroadcast | Spv::SubgroupReadInvocationKHR) || lane.is_constant();
        let op = if agreed { Op::ReadLane } else { Op::Shuffle };
        self.each(c, shape, |out, [value]| by_dwords(out, value, |out, dword| out.op(op, &[dword, lane])))
    }

    fn cluster(&mut self, size: Option<&u32>) -> Result<u32> {
        let wave = self.out.info.wave_size;
        let size = size.map_or(Ok(wave), |&id| self.constant_u32(id))?;
        ensure(size.is_power_of_two(), "the cluster size is not a power of two")?;
        Ok(size.min(wave))
    }

    pub fn scan_lanes(&mut self, c: Computation) -> Result<()> {
        let (c, shape) = (self.gather_lanes(c)?, self.shape(c.ty)?);
        let ([operation, value], rest) = split(c.args)?;
        let clustered = operation == GroupOperation::ClusteredReduce as u32;
        let extent = if clustered { Extent::Reduce } else { extent(operation)? };
        let scan = Scan { extent, combine: combiner(c.op), cluster: self.cluster(rest.first().filter(|_| clustered))? };
        let on_floats = matches!(scan.combine, Combine::FAdd | Combine::FMul | Combine::FMin | Combine::FMax);
        let fits = on_floats == shape.scalar.float().is_some() && (shape.scalar != Scalar::Bool || scan.is_bitwise());
        ensure(fits, "the operation does not fit the type")?;
        let mut results = self.components(value, shape)?;
        for result in &mut results {
            let mode = shape.scalar.float().map(|float| Mode { float, flags: Flags::NONE });
            let value = mode.map_or(*result, |mode| mode.on(self.out).flushed(*result));
            *result = match (shape.scalar, mode) {
                _ if scan.cluster == 1 => value,
                (Scalar::Bool, _) => self.scan_bool(scan, value),
                (Scalar::I64 | Scalar::F64, _) if !scan.is_bitwise() => self.scan_wide(scan, value),
                (Scalar::I8 | Scalar::I16, _) => scan.narrow(self.out, shape.scalar, value),
                (Scalar::F16, Some(mode)) => {
                    mode.on(self.out).at_least_single([value], |floats, [value]| scan.emit(floats.out, value))
                }
                _ => by_dwords(self.out, value, |out, dword| scan.emit(out, dword)),
            };
        }
        self.define(c, &results)
    }

    fn scan_bool(&mut self, scan: Scan, value: Value) -> Value {
        let sought = if scan.combine == Combine::And { self.out.not(value) } else { value };
        let ballot = self.out.op(Op::Ballot, &[sought]);
        let mut found = self.lanes_in(scan.extent, scan.cluster, ballot);
        if scan.combine == Combine::Xor {
            let scalar = ballot_scalar(self.out);
            let count = Integers::new(self.out, scalar).count_ones(found);
            found = self.out.op_imm(Op::And, count, 1);
        }
        let any = is_nonzero(self.out, found);
        if scan.combine == Combine::And { self.out.not(any) } else { any }
    }

    /// Visits the active lanes in turn. All lanes take every turn, so the loop is uniform.
    fn scan_wide(&mut self, scan: Scan, value: Value) -> Value {
        let (active, identity) = (self.out.op(Op::Ballot, &[Value::TRUE]), self.out.u64(scan.wide_identity()));
        let (wanted, scalar) = (self.lanes_in(scan.extent, scan.cluster, active), ballot_scalar(self.out));
        let out = &mut *self.out;
        let region = out.open_loop(&[active, identity]);
        let (left, total) = (region.phi(0), region.phi(1));
        let lane = Integers::new(out, scalar).lowest_bit(left);
        let theirs = by_dwords(out, value, |out, dword| out.op(Op::ReadLane, &[dword, lane]));
        let combined = scan.combine_wide(out, total, theirs);
        let fewer = out.op_imm(Op::ISub, left, 1);
        let rest = out.op(Op::And, &[left, fewer]);
        let bit = out.op(Op::Xor, &[left, rest]);
        let own = out.op(Op::And, &[bit, wanted]);
        let (counts, more) = (is_nonzero(out, own), is_nonzero(out, rest));
        let (total, done) = (out.select(counts, combined, total), out.not(more));
        out.jump_if(done, region, &[total]);
        out.repeat(&[rest, total]);
        out.close()[0]
    }
}

#[derive(Clone, Copy)]
struct Scan {
    extent: Extent,
    combine: Combine,
    cluster: u32,
}

impl Scan {
    fn is_bitwise(self) -> bool {
        matches!(self.combine, Combine::And | Combine::Or | Combine::Xor)
    }

    fn emit(self, out: &mut Builder, value: Value) -> Value {
        out.emit(Inst::new(Op::Scan(self.extent, self.combine), Ty::B32, &[value]).with_imm(self.cluster))
    }

    /// Comparisons see the number in the top bits, where the 32-bit identity is its identity too.
    fn narrow(self, out: &mut Builder, scalar: Scalar, value: Value) -> Value {
        let compares = matches!(self.combine, Combine::SMin | Combine::SMax | Combine::UMin | Combine::UMax);
        let shift = if compares { (32 - scalar.bits()).into() } else { 0 };
        let raised = out.op_imm(Op::Shl, value, shift);
        let result = self.emit(out, raised);
        out.op_imm(Op::LShr, result, shift)
    }

    fn wide_identity(self) -> u64 {
        match self.combine {
            Combine::SMin => i64::MAX as u64,
            Combine::SMax => i64::MIN as u64,
            Combine::UMin => u64::MAX,
            Combine::FMul | Combine::FMin | Combine::FMax => {
                f64::from(f32::from_bits(self.combine.identity())).to_bits()
            }
            other => other.identity().into(),
        }
    }

    fn combine_wide(self, out: &mut Builder, a: Value, b: Value) -> Value {
        let sign = if matches!(self.combine, Combine::SMin | Combine::SMax) { Sign::Signed } else { Sign::Unsigned };
        let op = match self.combine {
            Combine::SMin | Combine::UMin => return Integers::new(out, Scalar::I64).min(sign, a, b),
            Combine::SMax | Combine::UMax => return Integers::new(out, Scalar::I64).max(sign, a, b),
            Combine::FAdd => Op::FAdd(Float::F64),
            Combine::FMul => Op::FMul(Float::F64),
            Combine::FMin => Op::FMin(Float::F64),
            Combine::FMax => Op::FMax(Float::F64),
            other => other.op(),
        };
        out.op(op, &[a, b])
    }
}

fn extent(operation: u32) -> Result<Extent> {
    match GroupOperation::from_u32(operation) {
        Some(GroupOperation::Reduce) => Ok(Extent::Reduce),
        Some(GroupOperation::InclusiveScan) => Ok(Extent::Inclusive),
        Some(GroupOperation::ExclusiveScan) => Ok(Extent::Exclusive),
        Some(other) => Err(unsupported(format_args!("group operation {other:?}"))),
        None => Err(unsupported(format_args!("unknown group operation {operation}"))),
    }
}

fn combiner(op: Spv) -> Combine {
    use Spv::*;
    match op {
        GroupNonUniformIAdd => Combine::IAdd,
        GroupNonUniformFAdd => Combine::FAdd,
        GroupNonUniformIMul => Combine::IMul,
        GroupNonUniformFMul => Combine::FMul,
        GroupNonUniformSMin => Combine::SMin,
        GroupNonUniformUMin => Combine::UMin,
        GroupNonUniformFMin => Combine::FMin,
        GroupNonUniformSMax => Combine::SMax,
        GroupNonUniformUMax => Combine::UMax,
        GroupNonUniformFMax => Combine::FMax,
        GroupNonUniformBitwiseAnd | GroupNonUniformLogicalAnd => Combine::And,
        GroupNonUniformBitwiseOr | GroupNonUniformLogicalOr => Combine::Or,
        _ => Combine::Xor,
    }
}

fn ballot_scalar(out: &Builder) -> Scalar {
    if out.info.wave_size == 64 { Scalar::I64 } else { Scalar::I32 }
}

fn within_wave(out: &mut Builder, mask: Value) -> Value {
    out.op_imm(Op::And, mask, u64::MAX >> (64 - out.info.wave_size))
}

fn is_nonzero(out: &mut Builder, value: Value) -> Value {
    let zero = out.constant(out.ty(value), 0);
    out.compare(Sign::Unsigned, Relation::NE, value, zero)
}

/// The lane at `place`, modulo `size`, in this lane's cluster.
fn in_cluster(out: &mut Builder, size: u32, place: Value) -> Value {
    let own = out.input(Input::LaneId);
    let parts = [out.op_imm(Op::And, own, (!(size - 1)).into()), out.op_imm(Op::And, place, (size - 1).into())];
    out.op(Op::Or, &parts)
}

/// Applies an operation on `B32` to a scalar of any type.
fn by_dwords(out: &mut Builder, value: Value, mut apply: impl FnMut(&mut Builder, Value) -> Value) -> Value {
    match out.ty(value) {
        Ty::B64 => {
            let halves = out.halves(value).map(|half| apply(out, half));
            out.op(Op::Pack64, &halves)
        }
        Ty::Bool => {
            let one = out.u32(1);
            let number = out.select(value, one, Value::ZERO);
            let moved = apply(out, number);
            is_nonzero(out, moved)
        }
        _ => apply(out, value),
    }
}
