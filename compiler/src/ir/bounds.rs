//! What is known of each `B32` when it is made: an upper bound and a count of low zero bits.

use super::{Body, Builder, Dim, Input, Inst, Op, Value};

/// All ones up to the highest bit of `max`.
pub(super) fn smear(max: u32) -> u32 {
    u32::MAX.checked_shr(max.leading_zeros()).unwrap_or(0)
}

impl Body {
    /// An upper bound of a `B32`, unsigned.
    #[inline]
    pub fn max(&self, value: Value) -> u32 {
        self.def(value).map_or_else(|| self.bits(value).map_or(u32::MAX, |bits| bits as u32), |inst| inst.max)
    }

    /// How many low bits of a `B32` are zero for certain.
    #[inline]
    pub fn low_zeros(&self, value: Value) -> u32 {
        let of_constant = || self.bits(value).map_or(0, |bits| (bits as u32).trailing_zeros());
        self.def(value).map_or_else(of_constant, |inst| inst.zeros.into())
    }

    /// The bits of a `B32` that can be set.
    pub fn possible_bits(&self, value: Value) -> u32 {
        match self.bits(value) {
            Some(bits) => bits as u32,
            None => smear(self.max(value)) & u32::MAX.checked_shl(self.low_zeros(value)).unwrap_or(0),
        }
    }

    pub fn is_non_negative(&self, value: Value) -> bool {
        self.max(value) <= i32::MAX as u32
    }
}

impl Builder {
    /// Records what an expansion hides: that `value` is at most `max` and has these low zeros.
    pub fn assume(&mut self, value: Value, max: u32, zeros: u32) {
        if let Some(inst) = self.body.insts.get_mut(value.index()) {
            inst.max = inst.max.min(max);
            inst.zeros = inst.zeros.max(zeros.min(31) as u8);
        }
    }

    /// Tightens what `inst` says of itself with what its operands say.
    #[inline(always)]
    pub(super) fn bound(&self, inst: &mut Inst) {
        let [a, b, c] = inst.args;
        let max = |value| u64::from(self.max(value));
        let zeros = |value| self.low_zeros(value);
        let count = || self.bits(b).map(|count| count as u32 & 31);
        let both_positive = || self.is_non_negative(a) && self.is_non_negative(b);
        const ANY: u64 = u32::MAX as u64;
        let (bound, low_zeros) = match inst.op {
            Op::Input(Input::LocalId(axis)) => ((self.info.workgroup_size[usize::from(axis)] - 1).into(), 0),
            Op::Input(Input::LocalIndex) => ((self.info.invocations() - 1).into(), 0),
            Op::Input(Input::LaneId) => ((self.info.wave_size.min(self.info.invocations()) - 1).into(), 0),
            Op::Input(Input::WaveId) => ((self.info.waves() - 1).into(), 0),
            Op::Input(Input::SampleId) => (15, 0),
            Op::IAdd => (max(a) + max(b), zeros(a).min(zeros(b))),
            Op::ISub => (self.bits(a).filter(|&from| from >= max(b)).unwrap_or(ANY), zeros(a).min(zeros(b))),
            Op::IMul => (max(a) * max(b), zeros(a) + zeros(b)),
            Op::UMulHi => ((max(a) * max(b)) >> 32, 0),
            // Division by zero may give anything.
            Op::UDiv | Op::UMod if self.info.confines_indices && self.bits(b).unwrap_or(0) == 0 => return,
            Op::UDiv => (max(a) / self.bits(b).unwrap_or(1).max(1), 0),
            Op::UMod => (max(a).min(max(b).saturating_sub(1)), 0),
            Op::And => (max(a).min(max(b)), zeros(a).max(zeros(b))),
            Op::Or | Op::Xor => {
                ((max(a) + max(b)).min(smear(self.max(a) | self.max(b)).into()), zeros(a).min(zeros(b)))
            }
            Op::Shl => (max(a) << max(b).min(32), zeros(a) + count().unwrap_or(0)),
            Op::LShr => (max(a) >> count().unwrap_or(0), count().map_or(0, |count| zeros(a).saturating_sub(count))),
            Op::UBfe => ((1 << max(c).min(32)) - 1, 0),
            Op::UMin => (max(a).min(max(b)), zeros(a).min(zeros(b))),
            Op::UMax => (max(a).max(max(b)), zeros(a).min(zeros(b))),
            Op::SMax if self.is_non_negative(b) => (max(a).min(i32::MAX as u64).max(max(b)), 0),
            Op::SMin if both_positive() => (max(a).min(max(b)), 0),
            Op::Select => (max(b).max(max(c)), zeros(b).min(zeros(c))),
            Op::ImageQuery(dim, _) if dim != Dim::Buffer => (1 << 15, 0),
            Op::BitCount => (32, 0),
            Op::Load(access) if access.bytes < 4 => ((1 << (8 * access.bytes)) - 1, 0),
            Op::Ballot => ((1 << self.info.wave_size) - 1, 0),
            _ => return,
        };
        inst.max = inst.max.min(bound.min(ANY) as u32);
        inst.zeros = inst.zeros.max(low_zeros.min(31) as u8);
    }
}
