//! What a graphics pipeline's code depends on besides its shaders.
//!
//! Pipelines with equal states share a binary, so whoever fills one leaves at its default all that
//! the target's code does not depend on. The fields marked *x86-64* are such on AMD.

use crate::format::Numeric;
use std::ops::Range;

pub const MAX_ATTRIBUTES: usize = 32;
pub const MAX_COLORS: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct State {
    /// By ascending location. With `None`, each has a buffer of its own, numbered as its location,
    /// and the 32-bit format of its type. One that the list lacks reads zeros.
    pub attributes: Option<Vec<Attribute>>,
    /// Whether points can be drawn, by topology or by polygon mode. If not, their size is dropped.
    pub draws_points: bool,
    /// The view index is an argument and chooses the layer. Without this it is zero.
    pub multiview: bool,
    /// A stage that is compiled alone will meet the other one later. If not, there is no other.
    pub linked_later: bool,
    /// The attributes are not known yet, so a prolog will fetch them.
    pub needs_prolog: bool,
    /// Nor are the attachments and what alpha does, so an epilog will take the fragment.
    pub needs_epilog: bool,
    /// Samples in a pixel: 1, 2, 4 or 8.
    pub samples: u8,
    /// The fragment shader runs for each sample, whether or not it asks to.
    pub sample_shading: bool,
    pub alpha_to_coverage: bool,
    pub alpha_to_one: bool,
    /// By location. With `None`, each output has an attachment in the 32-bit format of its type.
    pub colors: Option<[Option<Color>; MAX_COLORS]>,
    /// *x86-64*: a `VkLogicOp`, which takes the place of blending.
    pub logic_op: Option<u8>,
    /// *x86-64*
    pub depth: Option<DepthFormat>,
    /// *x86-64*
    pub has_stencil: bool,
}

/// What serves shaders about whose pipeline nothing is known.
impl Default for State {
    fn default() -> Self {
        Self {
            attributes: None,
            draws_points: true,
            multiview: false,
            linked_later: true,
            needs_prolog: false,
            needs_epilog: false,
            samples: 1,
            sample_shading: false,
            alpha_to_coverage: false,
            alpha_to_one: false,
            colors: None,
            logic_op: None,
            depth: None,
            has_stencil: false,
        }
    }
}

impl State {
    pub(crate) fn contradiction(&self) -> Option<&'static str> {
        let attributes = self.attributes.as_deref().unwrap_or_default();
        let colors = || self.colors.iter().flatten().enumerate().filter_map(|(n, color)| Some((n, (*color)?)));
        let end = |attribute: &Attribute| attribute.locations().end as usize;
        Some(if !matches!(self.samples, 1 | 2 | 4 | 8) {
            "a pixel has 1, 2, 4 or 8 samples"
        } else if attributes.windows(2).any(|pair| end(&pair[0]) > pair[1].location.into()) {
            "two attributes share a location, or are out of order"
        } else if attributes
            .iter()
            .any(|attribute| end(attribute).max(usize::from(attribute.buffer) + 1) > MAX_ATTRIBUTES)
        {
            "an attribute's location or buffer is above 31"
        } else if colors().any(|(_, color)| !matches!(color.format.total_bits(), 8 | 16 | 32 | 64 | 128)) {
            "a colour attachment's pixel has 1, 2, 4, 8 or 16 bytes"
        } else if colors().any(|(n, color)| n > 0 && color.blend.is_some_and(Blend::is_dual_source)) {
            "only the first colour attachment can blend with two sources"
        } else {
            return None;
        })
    }
}

/// How an attribute or a pixel is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Channels {
    /// The width of each stored channel, from the lowest bits up; 0 where there is none.
    pub bits: [u8; 4],
    pub numeric: Numeric,
    /// Which of red, green, blue and alpha each stored channel holds.
    pub order: [u8; 4],
}

impl Channels {
    pub const RGBA: [u8; 4] = [0, 1, 2, 3];

    pub fn total_bits(self) -> u32 {
        self.bits.into_iter().map(u32::from).sum()
    }

    /// A bit for each of red, green, blue and alpha that is stored.
    pub fn components(self) -> u8 {
        self.bits.into_iter().zip(self.order).filter(|&(bits, _)| bits != 0).fold(0, |mask, (_, n)| mask | 1 << n)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Attribute {
    /// Three or four 64-bit channels take the next location too.
    pub location: u8,
    /// Which of the draw's vertex buffers holds it.
    pub buffer: u8,
    /// Bytes from the start of a vertex in that buffer.
    pub offset: u32,
    pub format: Channels,
    /// It advances once in this many instances (never, if 0). With `None`, with each vertex.
    pub divisor: Option<u32>,
}

impl Attribute {
    pub fn locations(&self) -> Range<u32> {
        let first = u32::from(self.location);
        first..first + if self.format.bits[2] == 64 { 2 } else { 1 }
    }
}

/// A colour attachment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Color {
    pub format: Channels,
    /// A bit for each of red, green, blue and alpha.
    pub write_mask: u8,
    /// AMD's code depends only on whether there is one, and on its two queries.
    pub blend: Option<Blend>,
}

/// The equations for colour and for alpha.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Blend {
    pub color: Equation,
    pub alpha: Equation,
}

/// Two `VkBlendFactor`s and a `VkBlendOp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Equation {
    pub source: u8,
    pub destination: u8,
    pub op: u8,
}

impl Blend {
    pub const SOURCE_ALPHA: u8 = 6;
    const ONE_MINUS_SOURCE_ALPHA: u8 = 7;
    const SOURCE_ALPHA_SATURATE: u8 = 14;
    /// This factor and those above it read the second source.
    pub const SECOND_SOURCE_COLOR: u8 = 15;

    /// Whether the colour depends on the source's alpha, even where no alpha is written.
    pub fn reads_source_alpha(self) -> bool {
        [self.color.source, self.color.destination].into_iter().any(|factor| {
            matches!(factor, Self::SOURCE_ALPHA | Self::ONE_MINUS_SOURCE_ALPHA | Self::SOURCE_ALPHA_SATURATE)
        })
    }

    pub fn is_dual_source(self) -> bool {
        let factors = [self.color.source, self.color.destination, self.alpha.source, self.alpha.destination];
        factors.into_iter().any(|factor| factor >= Self::SECOND_SOURCE_COLOR)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DepthFormat {
    Unorm16,
    /// In the low bits of a dword.
    Unorm24,
    Float32,
}
