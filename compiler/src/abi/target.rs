//! The machines that code can be made for.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Gfx1100,
    Gfx1100Wave64,
    Avx512,
    Avx2,
}

impl Target {
    pub const ALL: [Self; 4] = [Self::Gfx1100, Self::Gfx1100Wave64, Self::Avx512, Self::Avx2];

    pub fn name(self) -> &'static str {
        match self {
            Self::Gfx1100 => "gfx1100",
            Self::Gfx1100Wave64 => "gfx1100-wave64",
            Self::Avx512 => "avx512",
            Self::Avx2 => "avx2",
        }
    }

    pub fn is_gpu(self) -> bool {
        matches!(self, Self::Gfx1100 | Self::Gfx1100Wave64)
    }

    pub fn default_wave_size(self) -> u32 {
        match self {
            Self::Gfx1100 => 32,
            Self::Gfx1100Wave64 => 64,
            Self::Avx512 => 16,
            Self::Avx2 => 8,
        }
    }

    pub fn wave_sizes(self) -> &'static [u32] {
        match self {
            Self::Gfx1100 | Self::Gfx1100Wave64 => &[32, 64],
            Self::Avx512 => &[16],
            Self::Avx2 => &[8],
        }
    }
}
