//! The read-modify-write operations of buffers, images, global memory and LDS.

use super::{Mode, real};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Atomic {
    Swap,
    CompareSwap,
    Add,
    Sub,
    ReverseSub,
    SaturatingSub,
    SignedMin,
    SignedMax,
    UnsignedMin,
    UnsignedMax,
    And,
    Or,
    Xor,
    MaskOr,
    Increment,
    Decrement,
    FloatCompareSwap,
    FloatMin,
    FloatMax,
    FloatAdd,
}

impl Atomic {
    pub fn has_second_operand(self) -> bool {
        matches!(self, Self::CompareSwap | Self::FloatCompareSwap | Self::MaskOr)
    }

    /// The new contents. With one dword, inputs are zero-extended and the result's high half means nothing.
    pub fn apply(self, old: u64, value: u64, second: u64, dwords: usize) -> u64 {
        let signed = |x: u64| if dwords == 2 { x as i64 } else { (x as i32).into() };
        let float = |x: u64| if dwords == 2 { f64::from_bits(x) } else { f32::from_bits(x as u32).into() };
        let bits = |x: f64| if dwords == 2 { x.to_bits() } else { (x as f32).to_bits().into() };
        let replace_if = |condition: bool| if condition { value } else { old };
        match self {
            Self::Swap => value,
            Self::CompareSwap => replace_if(old == second),
            Self::Add => old.wrapping_add(value),
            Self::Sub => old.wrapping_sub(value),
            Self::ReverseSub => value.wrapping_sub(old),
            Self::SaturatingSub => old.saturating_sub(value),
            Self::SignedMin => replace_if(signed(value) < signed(old)),
            Self::SignedMax => replace_if(signed(value) > signed(old)),
            Self::UnsignedMin => old.min(value),
            Self::UnsignedMax => old.max(value),
            Self::And => old & value,
            Self::Or => old | value,
            Self::Xor => old ^ value,
            Self::MaskOr => old & !value | second,
            Self::Increment if old >= value => 0,
            Self::Increment => old + 1,
            Self::Decrement if old == 0 || old > value => value,
            Self::Decrement => old - 1,
            Self::FloatCompareSwap => replace_if(float(old) == float(second)),
            Self::FloatMin => bits(real::min64(float(old), float(value), Mode::default())),
            Self::FloatMax => bits(real::max64(float(old), float(value), Mode::default())),
            Self::FloatAdd => bits(float(old) + float(value)),
        }
    }
}
