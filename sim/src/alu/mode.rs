//! The MODE register: rounding, denormals and NaN rules.

use crate::{bit, field};

#[derive(Clone, Copy, Default)]
pub struct Mode {
    pub bits: u32,
    /// Not in the hardware: the direction in which transcendentals err.
    pub bias: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    Up,
    Down,
    Zero,
}

/// The half of MODE that governs one precision.
#[derive(Clone, Copy)]
pub struct Controls {
    pub rounding: Rounding,
    pub reads_denormals: bool,
    pub writes_denormals: bool,
}

impl Mode {
    pub fn at_launch(rsrc1: u32, saturates_f16: bool) -> Self {
        let flag = |from: u32, to: u32| field(rsrc1, from, from) << to;
        Self { bits: field(rsrc1, 19, 12) | flag(21, 8) | flag(23, 9) | u32::from(saturates_f16) << 23, bias: 0 }
    }

    #[inline(always)]
    fn controls(self, shift: u32) -> Controls {
        // A `match` here would keep the loops that use it from vectorizing.
        const ROUNDINGS: [Rounding; 4] = [Rounding::Nearest, Rounding::Up, Rounding::Down, Rounding::Zero];
        let rounding = ROUNDINGS[(self.bits >> shift & 3) as usize];
        Controls { rounding, reads_denormals: bit(self.bits, shift + 4), writes_denormals: bit(self.bits, shift + 5) }
    }

    #[inline(always)]
    pub fn single(self) -> Controls {
        self.controls(0)
    }

    /// f16 and f64 share their controls.
    #[inline(always)]
    pub fn other(self) -> Controls {
        self.controls(2)
    }

    pub fn clamps_nan(self) -> bool {
        bit(self.bits, 8)
    }

    pub fn ieee(self) -> bool {
        bit(self.bits, 9)
    }

    /// f16 results that overflow become the largest finite value.
    pub fn saturates_f16(self) -> bool {
        bit(self.bits, 23)
    }
}
