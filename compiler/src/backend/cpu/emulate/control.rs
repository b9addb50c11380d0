//! Short ways to write the branches and loops that fixed functions need.

use crate::ir::{Builder, Flags, Inst, Op, Relation, Ty, Value};
use smallvec::SmallVec;

impl Builder {
    /// Emits `body` once, to run `count` times (at least one). It takes the round's number and
    /// what the last round gave.
    pub(crate) fn rounds<const N: usize>(
        &mut self,
        count: Value,
        first: [Value; N],
        body: impl FnOnce(&mut Self, Value, [Value; N]) -> [Value; N],
    ) -> [Value; N] {
        let params = |round: Value, state: [Value; N]| state.into_iter().chain([round]).collect::<SmallVec<[_; 8]>>();
        let region = self.open_loop(&params(Value::ZERO, first));
        // These loops exist to keep the code short.
        self.add_flags(region, Flags::KEEP);
        let round = region.phi(N);
        let state = body(self, round, std::array::from_fn(|n| region.phi(n)));
        let next = self.binary(Op::IAdd, round, 1);
        let done = self.unsigned_is(next, Relation::GE, count);
        self.jump_if(done, region, &state);
        self.repeat(&params(next, state));
        let results = self.close();
        std::array::from_fn(|n| results[n])
    }

    /// Branches to the case whose number is `key`; the last case takes every other key.
    pub(crate) fn cases<C: Copy + Into<u32>, const N: usize>(
        &mut self,
        key: Value,
        cases: &[C],
        arm: &impl Fn(&mut Self, C) -> [Value; N],
    ) -> [Value; N] {
        let (case, rest) = (cases[0], &cases[1..]);
        if rest.is_empty() {
            return arm(self, case);
        }
        let matches = self.unsigned_is(key, Relation::EQ, case.into());
        self.if_else(matches, |out| arm(out, case), |out| out.cases(key, rest, arm))
    }

    /// Whether `condition` holds in some active lane.
    pub(crate) fn in_any_lane(&mut self, condition: Value) -> Value {
        if condition.is_constant() {
            return condition;
        }
        let lanes = self.unary(Op::Ballot, condition);
        self.unsigned_is(lanes, Relation::NE, 0)
    }

    /// Each quad's first two lanes take from the first value, and the others from the second.
    pub(crate) fn quad_mix(&mut self, values: [Value; 2], lanes: [u32; 4]) -> Value {
        let pattern = lanes.into_iter().rfold(0, |others, lane| others << 2 | lane);
        self.emit(Inst::new(Op::QuadMix, Ty::B32, &values).with_imm(pattern))
    }

    /// `values[index]`, or the first if there is no such one.
    pub(crate) fn pick(&mut self, values: &[Value], index: Value) -> Value {
        if let Some(index) = self.bits(index) {
            return *values.get(index as usize).unwrap_or(&values[0]);
        }
        values.iter().zip(0u32..).skip(1).fold(values[0], |picked, (&value, n)| {
            let matches = self.unsigned_is(index, Relation::EQ, n);
            self.select(matches, value, picked)
        })
    }
}
