//! The machines that code can be made for.

macro_rules! targets {
    ($($target:ident = $name:literal, $wave_size:literal;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Target { $($target,)+ }

        impl Target {
            /// In the order in which they were added.
            pub const ALL: &[Self] = &[$(Self::$target,)+];

            pub fn name(self) -> &'static str {
                match self { $(Self::$target => $name,)+ }
            }

            pub fn default_wave_size(self) -> u32 {
                match self { $(Self::$target => $wave_size,)+ }
            }
        }
    };
}

targets! {
    Gfx1100 = "gfx1100", 32;
    Gfx1100Wave64 = "gfx1100-wave64", 64;
    Avx512 = "avx512", 16;
    Avx2 = "avx2", 8;
    Gfx1101 = "gfx1101", 32;
    Gfx1101Wave64 = "gfx1101-wave64", 64;
    Gfx1102 = "gfx1102", 32;
    Gfx1102Wave64 = "gfx1102-wave64", 64;
    Gfx1103 = "gfx1103", 32;
    Gfx1103Wave64 = "gfx1103-wave64", 64;
    Gfx1150 = "gfx1150", 32;
    Gfx1150Wave64 = "gfx1150-wave64", 64;
    Gfx1151 = "gfx1151", 32;
    Gfx1151Wave64 = "gfx1151-wave64", 64;
}

impl Target {
    /// One for each back end and wave size.
    pub const KINDS: [Self; 4] = [Self::Gfx1100, Self::Gfx1100Wave64, Self::Avx512, Self::Avx2];

    /// The name without the wave size. A GPU's is the one that LLVM knows it by.
    pub fn chip(self) -> &'static str {
        self.name().trim_end_matches("-wave64")
    }

    pub fn is_gpu(self) -> bool {
        !matches!(self, Self::Avx512 | Self::Avx2)
    }

    pub fn wave_sizes(self) -> &'static [u32] {
        match self {
            Self::Avx512 => &[16],
            Self::Avx2 => &[8],
            _ => &[32, 64],
        }
    }
}
