//! How the driver keeps the texels of each format: in one plane or two, each an image of the library's.

use crate::wj;
use ash::vk::{self, Format};

/// Compressed blocks are this many texels wide and high.
pub const BLOCK_TEXELS: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Color(Format),
    /// Stencil has a plane of its own, after depth's.
    DepthStencil {
        depth: Option<Format>,
        has_stencil: bool,
    },
    /// The blocks are kept for copies. Shaders read a second plane, which is decoded when blocks are copied in.
    Compressed {
        codec: Codec,
        decoded: Format,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Codec {
    Bc1 { has_alpha: bool },
    Bc2,
    Bc3,
    Bc4 { is_signed: bool },
    Bc5 { is_signed: bool },
    Bc6 { is_signed: bool },
    Bc7,
}

impl Storage {
    /// `None` if no image can have the format.
    pub fn of(format: Format) -> Option<Self> {
        let storage = Self::classify(format);
        storage
            .planes()
            .all(|plane| wj::format_info(plane).is_some_and(|info| info.image_features != 0))
            .then_some(storage)
    }

    fn classify(format: Format) -> Self {
        let depth = |depth: Format, has_stencil: bool| Self::DepthStencil { depth: Some(depth), has_stencil };
        let compressed = |codec: Codec, decoded: Format| Self::Compressed { codec, decoded };
        let (linear, srgb, half) = (Format::R8G8B8A8_UNORM, Format::R8G8B8A8_SRGB, Format::R16G16B16A16_SFLOAT);
        match format {
            Format::D16_UNORM | Format::X8_D24_UNORM_PACK32 | Format::D32_SFLOAT => depth(format, false),
            Format::D16_UNORM_S8_UINT => depth(Format::D16_UNORM, true),
            Format::D24_UNORM_S8_UINT => depth(Format::X8_D24_UNORM_PACK32, true),
            Format::D32_SFLOAT_S8_UINT => depth(Format::D32_SFLOAT, true),
            Format::S8_UINT => Self::DepthStencil { depth: None, has_stencil: true },
            Format::BC1_RGB_UNORM_BLOCK => compressed(Codec::Bc1 { has_alpha: false }, linear),
            Format::BC1_RGB_SRGB_BLOCK => compressed(Codec::Bc1 { has_alpha: false }, srgb),
            Format::BC1_RGBA_UNORM_BLOCK => compressed(Codec::Bc1 { has_alpha: true }, linear),
            Format::BC1_RGBA_SRGB_BLOCK => compressed(Codec::Bc1 { has_alpha: true }, srgb),
            Format::BC2_UNORM_BLOCK => compressed(Codec::Bc2, linear),
            Format::BC2_SRGB_BLOCK => compressed(Codec::Bc2, srgb),
            Format::BC3_UNORM_BLOCK => compressed(Codec::Bc3, linear),
            Format::BC3_SRGB_BLOCK => compressed(Codec::Bc3, srgb),
            Format::BC4_UNORM_BLOCK => compressed(Codec::Bc4 { is_signed: false }, Format::R8_UNORM),
            Format::BC4_SNORM_BLOCK => compressed(Codec::Bc4 { is_signed: true }, Format::R8_SNORM),
            Format::BC5_UNORM_BLOCK => compressed(Codec::Bc5 { is_signed: false }, Format::R8G8_UNORM),
            Format::BC5_SNORM_BLOCK => compressed(Codec::Bc5 { is_signed: true }, Format::R8G8_SNORM),
            Format::BC6H_UFLOAT_BLOCK => compressed(Codec::Bc6 { is_signed: false }, half),
            Format::BC6H_SFLOAT_BLOCK => compressed(Codec::Bc6 { is_signed: true }, half),
            Format::BC7_UNORM_BLOCK => compressed(Codec::Bc7, linear),
            Format::BC7_SRGB_BLOCK => compressed(Codec::Bc7, srgb),
            _ => Self::Color(format),
        }
    }

    /// The format that reads the same blocks with the other signedness, which takes a decoding of its own.
    pub fn of_other_sign(format: Format) -> Option<Self> {
        const PAIRS: [[Format; 2]; 3] = [
            [Format::BC4_UNORM_BLOCK, Format::BC4_SNORM_BLOCK],
            [Format::BC5_UNORM_BLOCK, Format::BC5_SNORM_BLOCK],
            [Format::BC6H_UFLOAT_BLOCK, Format::BC6H_SFLOAT_BLOCK],
        ];
        let pair = PAIRS.into_iter().find(|pair| pair.contains(&format))?;
        pair.into_iter().find(|&other| other != format).and_then(Self::of)
    }

    /// The format of each plane.
    pub fn planes(self) -> impl Iterator<Item = Format> {
        let planes = match self {
            Self::Color(format) => [Some(format), None],
            Self::DepthStencil { depth, has_stencil } => [depth, has_stencil.then_some(Format::R8_UINT)],
            Self::Compressed { codec: Codec::Bc1 { .. } | Codec::Bc4 { .. }, decoded } => {
                [Some(Format::R32G32_UINT), Some(decoded)]
            }
            Self::Compressed { decoded, .. } => [Some(Format::R32G32B32A32_UINT), Some(decoded)],
        };
        planes.into_iter().flatten()
    }

    pub fn aspects(self) -> vk::ImageAspectFlags {
        use vk::ImageAspectFlags as Aspect;
        match self {
            Self::Color(_) | Self::Compressed { .. } => Aspect::COLOR,
            Self::DepthStencil { depth: None, .. } => Aspect::STENCIL,
            Self::DepthStencil { has_stencil: false, .. } => Aspect::DEPTH,
            Self::DepthStencil { .. } => Aspect::DEPTH | Aspect::STENCIL,
        }
    }

    pub fn codec(self) -> Option<Codec> {
        if let Self::Compressed { codec, .. } = self { Some(codec) } else { None }
    }
}
