//! Scalar types and operations, named as SPIR-V names them. A value is its bits, zero-extended.

use half::f16;
use spirv::{GlslStd450Op, Op};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Bool,
    Int(u32),
    Float(u32),
}

impl Type {
    pub const U32: Self = Self::Int(32);
    pub const F32: Self = Self::Float(32);

    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::Int(bits) | Self::Float(bits) => bits,
        }
    }

    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub fn signed(self, value: u64) -> i64 {
        let unused = 64 - self.bits();
        (value << unused) as i64 >> unused
    }

    pub fn decode_float(self, value: u64) -> f64 {
        match self.bits() {
            16 => f16::from_bits(value as u16).to_f64(),
            32 => f32::from_bits(value as u32).into(),
            _ => f64::from_bits(value),
        }
    }

    /// The smallest positive normal float, the largest finite one, and the gap above 1.
    pub fn float_limits(self) -> (f64, f64, f64) {
        match self.bits() {
            16 => (f16::MIN_POSITIVE.into(), f16::MAX.into(), f16::EPSILON.into()),
            32 => (f32::MIN_POSITIVE.into(), f32::MAX.into(), f32::EPSILON.into()),
            _ => (f64::MIN_POSITIVE, f64::MAX, f64::EPSILON),
        }
    }

    pub fn is_denormal(self, bits: u64) -> bool {
        let magnitude = self.decode_float(bits).abs();
        matches!(self, Self::Float(_)) && magnitude > 0.0 && magnitude < self.float_limits().0
    }

    /// The gap between floats of this type at a finite value.
    pub fn ulp(self, value: f64) -> f64 {
        let (normal, _, epsilon) = self.float_limits();
        f64::from_bits(value.abs().max(normal).to_bits() & 0x7ff << 52) * epsilon
    }

    /// Rounds to nearest, ties to even.
    pub fn encode_float(self, value: f64) -> u64 {
        match self.bits() {
            // `half` may round twice, by way of f32, so it gets a value that is already rounded.
            16 if value.is_finite() => {
                f16::from_f64((value / self.ulp(value)).round_ties_even() * self.ulp(value)).to_bits().into()
            }
            16 => f16::from_f64(value).to_bits().into(),
            32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => write!(f, "bool"),
            Self::Int(bits) => write!(f, "u{bits}"),
            Self::Float(bits) => write!(f, "f{bits}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Core(Op),
    Glsl(GlslStd450Op),
}

impl From<Op> for Operation {
    fn from(op: Op) -> Self {
        Self::Core(op)
    }
}

impl From<GlslStd450Op> for Operation {
    fn from(op: GlslStd450Op) -> Self {
        Self::Glsl(op)
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Core(op) => write!(f, "{op:?}"),
            Self::Glsl(op) => write!(f, "{op:?}"),
        }
    }
}

/// An integer or logical operation whose first operand has type `ty`, or `None` where SPIR-V leaves
/// the result undefined. The caller masks the result to its type.
pub fn evaluate_integer(operation: Operation, ty: Type, operands: [u64; 4]) -> Option<u64> {
    let [a, b, c, d] = operands;
    let [sa, sb, sc, _] = operands.map(|value| ty.signed(value));
    let bits = u64::from(ty.bits());
    let overflows = sb == 0 || (sb == -1 && a == 1 << (bits - 1));
    let field = |offset: u64, count: u64| (offset + count <= bits).then(|| ((1u128 << count) - 1) << offset);
    let highest = |value: u64| value.checked_ilog2().map_or(u64::MAX, u64::from);
    Some(match operation {
        Operation::Core(op) => match op {
            Op::IAdd => a.wrapping_add(b),
            Op::ISub => a.wrapping_sub(b),
            Op::IMul => a.wrapping_mul(b),
            Op::SNegate => a.wrapping_neg(),
            Op::UDiv => a.checked_div(b)?,
            Op::UMod => a.checked_rem(b)?,
            Op::SDiv | Op::SRem | Op::SMod if overflows => return None,
            Op::SDiv => (sa / sb) as u64,
            Op::SRem => (sa % sb) as u64,
            Op::SMod if sa % sb != 0 && (sa < 0) != (sb < 0) => (sa % sb + sb) as u64,
            Op::SMod => (sa % sb) as u64,
            Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic if b >= bits => return None,
            Op::ShiftLeftLogical => a << b,
            Op::ShiftRightLogical => a >> b,
            Op::ShiftRightArithmetic => (sa >> b) as u64,
            Op::BitwiseAnd | Op::LogicalAnd => a & b,
            Op::BitwiseOr | Op::LogicalOr => a | b,
            Op::BitwiseXor | Op::LogicalNotEqual => a ^ b,
            Op::Not | Op::LogicalNot => !a,
            Op::BitCount => a.count_ones().into(),
            Op::BitReverse => a.reverse_bits() >> (64 - bits),
            Op::BitFieldInsert => {
                let field = field(c, d)?;
                (u128::from(a) & !field | u128::from(b) << c & field) as u64
            }
            Op::BitFieldUExtract => ((u128::from(a) & field(b, c)?) >> b) as u64,
            Op::BitFieldSExtract => match (u128::from(a) & field(b, c)?) >> b {
                0 => 0,
                value => Type::Int(c as u32).signed(value as u64) as u64,
            },
            Op::IEqual | Op::LogicalEqual => (a == b).into(),
            Op::INotEqual => (a != b).into(),
            Op::ULessThan => (a < b).into(),
            Op::ULessThanEqual => (a <= b).into(),
            Op::UGreaterThan => (a > b).into(),
            Op::UGreaterThanEqual => (a >= b).into(),
            Op::SLessThan => (sa < sb).into(),
            Op::SLessThanEqual => (sa <= sb).into(),
            Op::SGreaterThan => (sa > sb).into(),
            Op::SGreaterThanEqual => (sa >= sb).into(),
            Op::Select if a != 0 => b,
            Op::Select => c,
            Op::UConvert | Op::Bitcast | Op::CopyObject => a,
            Op::SConvert => sa as u64,
            _ => panic!("{op:?} is not an integer operation"),
        },
        Operation::Glsl(op) => match op {
            GlslStd450Op::SAbs => sa.wrapping_abs() as u64,
            GlslStd450Op::SSign => sa.signum() as u64,
            GlslStd450Op::UMin => a.min(b),
            GlslStd450Op::UMax => a.max(b),
            GlslStd450Op::SMin => sa.min(sb) as u64,
            GlslStd450Op::SMax => sa.max(sb) as u64,
            GlslStd450Op::UClamp => (b <= c).then(|| a.clamp(b, c))?,
            GlslStd450Op::SClamp => (sb <= sc).then(|| sa.clamp(sb, sc))? as u64,
            GlslStd450Op::FindILsb if a == 0 => u64::MAX,
            GlslStd450Op::FindILsb => a.trailing_zeros().into(),
            GlslStd450Op::FindUMsb => highest(a),
            GlslStd450Op::FindSMsb => highest(if sa < 0 { !sa } else { sa } as u64),
            _ => panic!("{op:?} is not an integer operation"),
        },
    })
}

/// A comparison of two floats, or `None` for any other operation.
pub fn compare_floats(op: Op, a: f64, b: f64) -> Option<bool> {
    let unordered = a.is_nan() || b.is_nan();
    Some(match op {
        Op::FOrdEqual => a == b,
        Op::FOrdNotEqual => !unordered && a != b,
        Op::FOrdLessThan => a < b,
        Op::FOrdLessThanEqual => a <= b,
        Op::FOrdGreaterThan => a > b,
        Op::FOrdGreaterThanEqual => a >= b,
        Op::FUnordEqual => unordered || a == b,
        Op::FUnordNotEqual => a != b,
        Op::FUnordLessThan => unordered || a < b,
        Op::FUnordLessThanEqual => unordered || a <= b,
        Op::FUnordGreaterThan => unordered || a > b,
        Op::FUnordGreaterThanEqual => unordered || a >= b,
        _ => return None,
    })
}

pub const INTEGER_COMPARISONS: [Op; 10] = [
    Op::IEqual,
    Op::INotEqual,
    Op::ULessThan,
    Op::ULessThanEqual,
    Op::UGreaterThan,
    Op::UGreaterThanEqual,
    Op::SLessThan,
    Op::SLessThanEqual,
    Op::SGreaterThan,
    Op::SGreaterThanEqual,
];

pub const FLOAT_COMPARISONS: [Op; 12] = [
    Op::FOrdEqual,
    Op::FOrdNotEqual,
    Op::FOrdLessThan,
    Op::FOrdLessThanEqual,
    Op::FOrdGreaterThan,
    Op::FOrdGreaterThanEqual,
    Op::FUnordEqual,
    Op::FUnordNotEqual,
    Op::FUnordLessThan,
    Op::FUnordLessThanEqual,
    Op::FUnordGreaterThan,
    Op::FUnordGreaterThanEqual,
];

pub fn read(bytes: &[u8], offset: usize, ty: Type) -> u64 {
    bytes[offset..][..ty.bytes() as usize].iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

pub fn write(bytes: &mut [u8], offset: usize, ty: Type, value: u64) {
    let size = ty.bytes() as usize;
    bytes[offset..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
}
