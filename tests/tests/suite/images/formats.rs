//! Vulkan's formats, decoded from nothing but their names.

use wavejit_runtime::vulkan::TexelFormat;

const NAMES: &str = "R4G4B4A4_UNORM_PACK16=2 B4G4R4A4_UNORM_PACK16=3 R5G6B5_UNORM_PACK16=4 B5G6R5_UNORM_PACK16=5
    A1R5G5B5_UNORM_PACK16=8 R8_UNORM=9 R8_SNORM=10 R8_UINT=13 R8_SINT=14 R8G8_UNORM=16 R8G8_SNORM=17 R8G8_UINT=20
    R8G8_SINT=21 R8G8B8A8_UNORM=37 R8G8B8A8_SNORM=38 R8G8B8A8_UINT=41 R8G8B8A8_SINT=42 R8G8B8A8_SRGB=43
    B8G8R8A8_UNORM=44 B8G8R8A8_SRGB=50 A8B8G8R8_SNORM_PACK32=52 A2R10G10B10_UNORM_PACK32=58
    A2B10G10R10_UNORM_PACK32=64 A2B10G10R10_UINT_PACK32=68 R16_UNORM=70 R16_SNORM=71 R16_UINT=74 R16_SINT=75
    R16_SFLOAT=76 R16G16_UNORM=77 R16G16_SNORM=78 R16G16_UINT=81 R16G16_SINT=82 R16G16_SFLOAT=83
    R16G16B16A16_UNORM=91 R16G16B16A16_SNORM=92 R16G16B16A16_UINT=95 R16G16B16A16_SINT=96 R16G16B16A16_SFLOAT=97
    R32_UINT=98 R32_SINT=99 R32_SFLOAT=100 R32G32_UINT=101 R32G32_SINT=102 R32G32_SFLOAT=103 R32G32B32A32_UINT=107
    R32G32B32A32_SINT=108 R32G32B32A32_SFLOAT=109 B10G11R11_UFLOAT_PACK32=122 E5B9G9R9_UFLOAT_PACK32=123
    D16_UNORM=124 D32_SFLOAT=126";

#[derive(Clone, Debug)]
pub struct Format {
    pub name: &'static str,
    pub texel: TexelFormat,
    numeric: &'static str,
    /// From the lowest bits up.
    channels: Vec<(char, u32)>,
}

impl Format {
    pub fn all() -> impl Iterator<Item = Self> {
        NAMES.split_whitespace().map(|entry| {
            let (name, number) = entry.split_once('=').unwrap();
            let words: Vec<&str> = name.split('_').collect();
            let widths = words[0].split(char::is_alphabetic).skip(1).map(|width| width.parse().unwrap());
            let mut channels: Vec<_> = words[0].chars().filter(|letter| letter.is_alphabetic()).zip(widths).collect();
            if name.contains("PACK") {
                channels.reverse();
            }
            Self { name, texel: TexelFormat::new(number.parse().unwrap()).unwrap(), numeric: words[1], channels }
        })
    }

    pub fn named(name: &str) -> Self {
        Self::all().find(|format| format.name == name).unwrap()
    }

    /// What starts the names of GLSL's types for it.
    pub fn prefix(&self) -> &'static str {
        match self.numeric {
            "UINT" => "u",
            "SINT" => "i",
            _ => "",
        }
    }

    /// The number that a shader's result stands for.
    pub fn number(&self, bits: u32) -> f64 {
        match self.numeric {
            "UINT" => bits.into(),
            "SINT" => (bits as i32).into(),
            _ => f32::from_bits(bits).into(),
        }
    }

    /// Keeps the components that the format has, and fills in the others.
    pub fn complete(&self, colour: [f64; 4]) -> [f64; 4] {
        let has = |letters: &str| self.channels.iter().any(|channel| letters.contains(channel.0));
        std::array::from_fn(|n| if has(["RD", "G", "B", "A"][n]) { colour[n] } else { [0.0, 0.0, 0.0, 1.0][n] })
    }

    pub fn decode(&self, bytes: &[u8]) -> [f64; 4] {
        let whole = bytes[..self.texel.bytes() as usize].iter().rfold(0, |whole, &byte| whole << 8 | u128::from(byte));
        let (mut colour, mut rest) = ([0.0, 0.0, 0.0, 1.0], whole);
        for &(letter, width) in self.channels.iter().filter(|channel| channel.0 != 'E') {
            let bits = (rest & ((1 << width) - 1)) as u32;
            rest >>= width;
            let signed = f64::from((bits as i32) << (32 - width) >> (32 - width));
            let unorm = f64::from(bits) / f64::from(u32::MAX >> (32 - width));
            colour["RGBA".find(letter).unwrap_or(0)] = match (self.numeric, width) {
                ("UINT", _) => bits.into(),
                ("SINT", _) => signed,
                ("SNORM", _) => (signed / f64::from(i32::MAX >> (32 - width))).max(-1.0),
                ("SRGB", _) if letter != 'A' && unorm <= 0.04045 => unorm / 12.92,
                ("SRGB", _) if letter != 'A' => ((unorm + 0.055) / 1.055).powf(2.4),
                ("SFLOAT", 32) => f32::from_bits(bits).into(),
                ("SFLOAT", _) => half::f16::from_bits(bits as u16).into(),
                ("UFLOAT", 9) => f64::from(bits) * 2f64.powi((whole >> 27) as i32 - 24),
                ("UFLOAT", _) => half::f16::from_bits((bits << (15 - width)) as u16).into(),
                _ => unorm,
            };
        }
        colour
    }
}
