//! Sampler descriptors, and the choice of levels and of places along an anisotropic footprint.

use super::filter::{Fetch, Filter, Reduction, Taps};
use super::{Image, Request, Texel};
use crate::alu::real::flush32;
use crate::fault::{Result, require};
use crate::inst::Lod;
use crate::{bit, field, signed};

#[derive(Clone, Copy, PartialEq, Eq)]
enum MipFilter {
    None,
    Nearest,
    Linear,
}

pub struct Sampler {
    pub(super) address_modes: [u32; 3],
    /// Which of less, equal and greater pass the depth test.
    pub(super) comparison: u32,
    pub(super) unnormalized: bool,
    pub(super) seamless: bool,
    /// TRUNC_COORD. Without it, a position is first rounded to 1/256 of a texel, and a layer to the nearest.
    pub(super) truncates: bool,
    /// 0 for transparent black, 1 for opaque black, 2 for white.
    pub(super) border: u32,
    reduction: Reduction,
    lod_range: [f32; 2],
    lod_bias: f32,
    linear_when_magnifying: bool,
    linear_when_minifying: bool,
    mip_filter: MipFilter,
    max_anisotropy: f32,
    /// ANISO_OVERRIDE: an image of one level is filtered without anisotropy.
    needs_levels_for_anisotropy: bool,
}

/// How much of an image a pixel sees.
struct Extent {
    /// Before any clamp.
    lod: f32,
    /// How many places to average, along `axis`.
    places: u32,
    axis: [f32; 3],
}

impl Sampler {
    pub fn new(words: [u32; 4]) -> Result<Self> {
        let (address_modes, border) = ([0, 3, 6].map(|shift| words[0] >> shift & 7), words[3] >> 30);
        let is_supported = border != 3 && !address_modes.iter().any(|mode| matches!(mode, 4 | 5));
        require!(is_supported, Unsupported, "the simulator has no border colour table or half borders");
        let is_anisotropic = bit(words[2], 23);
        Ok(Self {
            address_modes,
            comparison: field(words[0], 14, 12),
            unnormalized: bit(words[0], 15),
            seamless: !bit(words[0], 28),
            truncates: bit(words[0], 27),
            border,
            reduction: [Reduction::Blend, Reduction::Min, Reduction::Max, Reduction::Blend]
                [field(words[0], 30, 29) as usize],
            lod_range: [field(words[1], 11, 0), field(words[1], 23, 12)].map(|fixed| fixed as f32 / 256.0),
            lod_bias: signed(words[2], 14) as f32 / 256.0,
            linear_when_magnifying: bit(words[2], 20),
            linear_when_minifying: bit(words[2], 22),
            mip_filter: [MipFilter::None, MipFilter::Nearest, MipFilter::Linear, MipFilter::Nearest]
                [field(words[2], 27, 26) as usize],
            max_anisotropy: if is_anisotropic { (1 << field(words[0], 11, 9).min(4)) as f32 } else { 1.0 },
            needs_levels_for_anisotropy: bit(words[2], 29),
        })
    }

    pub fn sample(&self, image: &Image, request: &Request, fetch: &mut Fetch) -> Result<Texel> {
        if image.levels == 0 {
            return Ok(image.view.select([0; 4]));
        }
        let extent = self.extent(image, request);
        let least = if request.sampling.has_least_lod { request.lod } else { f32::MIN };
        let lod = extent.lod.max(least).max(self.lod_range[0]).min(self.lod_range[1]);
        let blends = !image.view.format.is_integer();
        let level = self.level(image, lod, blends && request.sampling.gather.is_none());
        if request.sampling.is_query {
            return Ok([self.level(image, lod, true).to_bits(), extent.lod.max(f32::MIN).to_bits(), 0, 0]);
        }

        let mut filter = Filter { sampler: self, image, request, fetch, taps: Taps::new() };
        if let Some(channel) = request.sampling.gather {
            require!(!self.truncates, Operand, "with TRUNC_COORD, a gather picks other texels than filtering would");
            filter.add(request.position, level as u32, 1.0, true)?;
            return Ok([2, 3, 1, 0].map(|corner| filter.taps.get(corner).map_or(0, |(texel, _)| texel[channel])));
        }
        let linear = blends && if lod > 0.0 { self.linear_when_minifying } else { self.linear_when_magnifying };
        let places = if blends { extent.places } else { 1 };
        for place in 0..places {
            let along = (place as f32 + 0.5) / places as f32 - 0.5;
            let moved = [0, 1, 2].map(|axis| request.position[axis] + along * extent.axis[axis]);
            let position = if places == 1 { request.position } else { moved };
            filter.add(position, level as u32, 1.0 - level.fract(), linear)?;
            if level.fract() > 0.0 {
                filter.add(position, level as u32 + 1, level.fract(), linear)?;
            }
        }
        // Sampling flushes denormals, which loading does not.
        Ok(self.reduction.apply(&filter.taps).map(|channel| flush32(channel, !blends)))
    }

    /// Vulkan's formulas, which allow for the hardware's unpublished ones.
    fn extent(&self, image: &Image, request: &Request) -> Extent {
        if matches!(request.sampling.lod, Lod::Zero | Lod::Explicit) {
            return Extent { lod: request.lod + self.lod_bias, places: 1, axis: [0.0; 3] };
        }
        let normalized = !self.unnormalized && !request.sampling.unnormalized;
        let size = if normalized { image.size(0) } else { [1; 3] };
        let [x, y] = request.gradients.map(|gradient| {
            (gradient.iter().zip(size).map(|(step, size)| (step * size as f32).powi(2)).sum::<f32>().sqrt(), gradient)
        });
        let [(major, axis), (minor, _)] = if x.0 >= y.0 { [x, y] } else { [y, x] };
        let is_isotropic = self.needs_levels_for_anisotropy && image.levels == 1 || major <= 1.0 || major.is_nan();
        let ratio = if is_isotropic { 1.0 } else { (major / minor).min(self.max_anisotropy).min(major) };
        Extent { lod: (major / ratio).log2() + request.bias + self.lod_bias, places: ratio.ceil() as u32, axis }
    }

    /// The view's level that `lod` selects. It has a fraction only if two levels are blended.
    fn level(&self, image: &Image, lod: f32, may_blend: bool) -> f32 {
        let level = lod.max(image.min_lod).clamp(0.0, (image.levels - 1) as f32);
        match self.mip_filter {
            MipFilter::None => 0.0,
            MipFilter::Linear if may_blend => level,
            _ => (level + 0.5).ceil() - 1.0,
        }
    }
}
