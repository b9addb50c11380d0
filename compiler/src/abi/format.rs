//! The texel formats of images and texel buffers, by their gfx11 ids.
//!
//! A format says only how channels X, Y, Z and W are stored, from the lowest bits up. Which colour
//! each one holds is up to the descriptor's channel selects.

/// What a channel's bits mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Numeric {
    Unorm,
    Snorm,
    Uint,
    Sint,
    /// Integers that are read as floats. For vertex attributes only.
    Uscaled,
    Sscaled,
    /// IEEE at 16 and 32 bits. At 10 and 11 bits there is no sign, and the exponent has 5 bits.
    Float,
    /// X, Y and Z are sRGB-encoded; W is `Unorm`.
    Srgb,
    /// X, Y and Z are mantissas, scaled by 2^(W - 24). Read only.
    SharedExponent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    /// The FORMAT field of an image descriptor.
    pub id: u8,
    /// The width of each channel; 0 where the format lacks it.
    pub bits: [u8; 4],
    pub numeric: Numeric,
}

impl Format {
    /// Every supported format, by ascending id.
    pub const ALL: &[Self] = {
        use Numeric::*;
        &[
            Self::new(1, [8, 0, 0, 0], Unorm),
            Self::new(2, [8, 0, 0, 0], Snorm),
            Self::new(5, [8, 0, 0, 0], Uint),
            Self::new(6, [8, 0, 0, 0], Sint),
            Self::new(7, [16, 0, 0, 0], Unorm),
            Self::new(8, [16, 0, 0, 0], Snorm),
            Self::new(11, [16, 0, 0, 0], Uint),
            Self::new(12, [16, 0, 0, 0], Sint),
            Self::new(13, [16, 0, 0, 0], Float),
            Self::new(14, [8, 8, 0, 0], Unorm),
            Self::new(15, [8, 8, 0, 0], Snorm),
            Self::new(18, [8, 8, 0, 0], Uint),
            Self::new(19, [8, 8, 0, 0], Sint),
            Self::new(20, [32, 0, 0, 0], Uint),
            Self::new(21, [32, 0, 0, 0], Sint),
            Self::new(22, [32, 0, 0, 0], Float),
            Self::new(23, [16, 16, 0, 0], Unorm),
            Self::new(24, [16, 16, 0, 0], Snorm),
            Self::new(27, [16, 16, 0, 0], Uint),
            Self::new(28, [16, 16, 0, 0], Sint),
            Self::new(29, [16, 16, 0, 0], Float),
            Self::new(30, [11, 11, 10, 0], Float),
            Self::new(36, [10, 10, 10, 2], Unorm),
            Self::new(40, [10, 10, 10, 2], Uint),
            Self::new(42, [8, 8, 8, 8], Unorm),
            Self::new(43, [8, 8, 8, 8], Snorm),
            Self::new(46, [8, 8, 8, 8], Uint),
            Self::new(47, [8, 8, 8, 8], Sint),
            Self::new(48, [32, 32, 0, 0], Uint),
            Self::new(49, [32, 32, 0, 0], Sint),
            Self::new(50, [32, 32, 0, 0], Float),
            Self::new(51, [16, 16, 16, 16], Unorm),
            Self::new(52, [16, 16, 16, 16], Snorm),
            Self::new(55, [16, 16, 16, 16], Uint),
            Self::new(56, [16, 16, 16, 16], Sint),
            Self::new(57, [16, 16, 16, 16], Float),
            Self::new(61, [32, 32, 32, 32], Uint),
            Self::new(62, [32, 32, 32, 32], Sint),
            Self::new(63, [32, 32, 32, 32], Float),
            Self::new(66, [8, 8, 8, 8], Srgb),
            Self::new(67, [9, 9, 9, 5], SharedExponent),
            Self::new(68, [5, 6, 5, 0], Unorm),
            Self::new(69, [5, 5, 5, 1], Unorm),
            Self::new(71, [4, 4, 4, 4], Unorm),
            Self::new(76, [24, 8, 0, 0], Unorm),
        ]
    };

    const fn new(id: u8, bits: [u8; 4], numeric: Numeric) -> Self {
        Self { id, bits, numeric }
    }

    pub fn numbered(id: u32) -> Option<Self> {
        Self::ALL.iter().copied().find(|format| u32::from(format.id) == id)
    }

    pub fn find(bits: [u8; 4], numeric: Numeric) -> Option<Self> {
        Self::ALL.iter().copied().find(|format| format.bits == bits && format.numeric == numeric)
    }

    /// The FORMAT field of a buffer descriptor. It has six bits, and shares the image ids that fit.
    /// Only these formats can be written by a shader.
    pub fn buffer_id(self) -> Option<u8> {
        (self.id < 64).then_some(self.id)
    }

    /// The size of a texel: 1, 2, 4, 8 or 16.
    pub fn bytes(self) -> u32 {
        self.bits.iter().map(|&bits| u32::from(bits)).sum::<u32>() / 8
    }
}
