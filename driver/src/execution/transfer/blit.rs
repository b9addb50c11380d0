//! Scaled, flipped and converting copies.

use super::{Transfer, Transfers};
use crate::error::Result;
use crate::object::image::Image;
use crate::object::rows::Extent;
use crate::object::texels::Texels;
use crate::wj;
use ash::vk;
use std::ops::Range;

struct Blit {
    /// The whole level, since filtering is clamped to the image and not to the region.
    source: Texels,
    target: Texels,
    axes: [Axis; 3],
    is_linear: bool,
}

/// Where the source is read for the target's texels: the edge of the first is at `start`.
#[derive(Clone, Copy)]
struct Axis {
    start: f64,
    step: f64,
}

/// The two texels between which a target's texel is read, and the weight of the second.
#[derive(Clone, Copy)]
struct Taps {
    texels: [u32; 2],
    weight: f32,
}

impl Taps {
    fn weighted(self) -> impl Iterator<Item = (u32, f32)> {
        self.texels.into_iter().zip([1.0 - self.weight, self.weight]).filter(|tap| tap.1 > 0.0)
    }
}

impl Blit {
    fn taps(&self, axis: usize) -> impl Iterator<Item = Taps> {
        let (Axis { start, step }, last) = (self.axes[axis], f64::from(self.source.size[axis] - 1));
        (0..self.target.size[axis]).map(move |texel| {
            let place = start + (f64::from(texel) + 0.5) * step - if self.is_linear { 0.5 } else { 0.0 };
            let texels = [place.floor(), place.floor() + 1.0].map(|texel| texel.clamp(0.0, last) as u32);
            Taps { texels, weight: if self.is_linear { (place - place.floor()) as f32 } else { 0.0 } }
        })
    }
}

impl Transfer for Blit {
    fn extent(&self) -> Extent {
        self.target.extent()
    }

    fn run(&self, rows: Range<u64>) -> Result<()> {
        let Self { source, target, .. } = self;
        let mut columns: Vec<Taps> = self.taps(0).collect();
        let needed = || columns.iter().flat_map(|taps| taps.texels);
        let (Some(left), Some(right)) = (needed().min(), needed().max()) else { return Ok(()) };
        columns.iter_mut().for_each(|taps| taps.texels = taps.texels.map(|texel| texel - left));

        let (span, texel_bytes) = ((right - left + 1) as usize, source.texel_bytes as usize);
        let (mut input, mut output) = (vec![0; span * texel_bytes], vec![0; target.extent().row_bytes as usize]);
        let (mut colors, mut results) = (vec![[0; 4]; span], vec![[0; 4]; columns.len()]);
        for (z, slices) in (0..).zip(self.taps(2)) {
            for (y, rows) in (0..rows.end as u32).zip(self.taps(1)).skip(rows.start as usize) {
                if self.is_linear {
                    results.fill([0; 4]);
                    for (slice, slice_weight) in slices.weighted() {
                        for (row, row_weight) in rows.weighted() {
                            source.read([left, row, slice], 0, &mut input);
                            wj::unpack(source.format, &input, &mut colors)?;
                            accumulate(&mut results, &colors, &columns, slice_weight * row_weight);
                        }
                    }
                    wj::pack(target.format, &results, &mut output)?;
                } else {
                    source.read([left, rows.texels[0], slices.texels[0]], 0, &mut input);
                    let nearest = columns.iter().map(|taps| taps.texels[0] as usize);
                    if source.format == target.format {
                        gather(&mut output, &input, nearest, texel_bytes);
                    } else {
                        wj::unpack(source.format, &input, &mut colors)?;
                        results.iter_mut().zip(nearest).for_each(|(result, x)| *result = colors[x]);
                        wj::pack(target.format, &results, &mut output)?;
                    }
                }
                target.write([0, y, z], 0, &output);
            }
        }
        Ok(())
    }
}

fn accumulate(sums: &mut [[u32; 4]], colors: &[[u32; 4]], columns: &[Taps], row_weight: f32) {
    for (sum, taps) in sums.iter_mut().zip(columns) {
        for (x, weight) in taps.weighted() {
            let (color, weight) = (colors[x as usize].map(f32::from_bits), weight * row_weight);
            *sum = std::array::from_fn(|channel| (f32::from_bits(sum[channel]) + color[channel] * weight).to_bits());
        }
    }
}

fn gather(output: &mut [u8], input: &[u8], texels: impl Iterator<Item = usize>, texel_bytes: usize) {
    // The commonest size is worth a loop in which it is a constant.
    if texel_bytes == 4 {
        output.as_chunks_mut::<4>().0.iter_mut().zip(texels).for_each(|(out, x)| *out = input.as_chunks().0[x]);
    } else {
        let texels = texels.map(|x| &input[x * texel_bytes..][..texel_bytes]);
        output.chunks_mut(texel_bytes).zip(texels).for_each(|(out, texel)| out.copy_from_slice(texel));
    }
}

/// Opposite corners of a region, with its layers as depth.
fn corners(image: &Image, layers: vk::ImageSubresourceLayers, [from, to]: [vk::Offset3D; 2]) -> [[i64; 3]; 2] {
    let first = i64::from(layers.base_array_layer);
    let last = first + i64::from(image.count_layers(layers.base_array_layer, layers.layer_count)) - 1;
    [[from.x.into(), from.y.into(), first + i64::from(from.z)], [to.x.into(), to.y.into(), last + i64::from(to.z)]]
}

pub fn blit_image(source: &Image, target: &Image, region: &vk::ImageBlit, filter: vk::Filter) -> Result<Transfers> {
    let [source_from, source_to] = corners(source, region.src_subresource, region.src_offsets);
    let [from, to] = corners(target, region.dst_subresource, region.dst_offsets);
    let axes = [0, 1, 2].map(|axis| Axis {
        start: if from[axis] <= to[axis] { source_from[axis] } else { source_to[axis] } as f64,
        step: (source_to[axis] - source_from[axis]) as f64 / (to[axis] - from[axis]) as f64,
    });
    let is_linear = filter == vk::Filter::LINEAR && axes.iter().any(|axis| axis.step.abs() != 1.0);
    let origin = [0, 1, 2].map(|axis| from[axis].min(to[axis]) as u32);
    let size = [0, 1, 2].map(|axis| from[axis].abs_diff(to[axis]) as u32);
    let blit = |aspect: vk::ImageAspectFlags| -> Result<Box<dyn Transfer>> {
        let target = target.stored(aspect, region.dst_subresource.mip_level)?.part(origin, size)?;
        Ok(Box::new(Blit {
            source: source.decoded(aspect, region.src_subresource.mip_level)?,
            target,
            axes,
            is_linear,
        }))
    };
    source.each_aspect(region.src_subresource.aspect_mask).map(blit).collect()
}
