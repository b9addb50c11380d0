//! Resolving four samples into one.

use super::copy::Place;
use super::{Transfer, Transfers};
use crate::error::{Error, Result};
use crate::object::image::Image;
use crate::object::rows::Extent;
use crate::object::texels::Texels;
use crate::wj;
use ash::vk::{self, Format, ImageAspectFlags as Aspect};
use std::ops::Range;

const SAMPLES: usize = 4;

struct Resolve {
    source: Texels,
    target: Texels,
    method: Method,
}

#[derive(Clone, Copy, PartialEq)]
enum Method {
    /// For integers, depth and stencil.
    FirstSample,
    /// Where each byte is a linear channel, nothing need be unpacked.
    MeanOfBytes,
    Mean,
}

impl Transfer for Resolve {
    fn extent(&self) -> Extent {
        self.target.extent()
    }

    fn run(&self, rows: Range<u64>) -> Result<()> {
        let Self { source, target, method } = self;
        let ([width, _, layers], band) = (target.size, rows.start as u32..rows.end as u32);
        let mut rows: [Vec<u8>; SAMPLES] = std::array::from_fn(|_| vec![0; target.extent().row_bytes as usize]);
        let (mut sums, mut colors) = (vec![[0; 4]; width as usize], vec![[0; 4]; width as usize]);
        for first in (0..layers).flat_map(|layer| band.clone().map(move |y| [0, y, layer])) {
            let samples = if *method == Method::FirstSample { 1 } else { SAMPLES as u32 };
            (0..samples).zip(&mut rows).for_each(|(sample, row)| source.read(first, sample, row));
            match method {
                Method::FirstSample => {}
                Method::MeanOfBytes => average_bytes(&mut rows),
                Method::Mean => {
                    sums.fill([0; 4]);
                    for row in &rows {
                        wj::unpack(source.format, row, &mut colors)?;
                        for (sum, &channel) in sums.as_flattened_mut().iter_mut().zip(colors.as_flattened()) {
                            *sum = (f32::from_bits(*sum) + f32::from_bits(channel) / SAMPLES as f32).to_bits();
                        }
                    }
                    wj::pack(target.format, &sums, &mut rows[0])?;
                }
            }
            target.write(first, 0, &rows[0]);
        }
        Ok(())
    }
}

/// Leaves the means in the first row.
fn average_bytes([first, second, third, fourth]: &mut [Vec<u8>; SAMPLES]) {
    for (((a, &b), &c), &d) in first.iter_mut().zip(&*second).zip(&*third).zip(&*fourth) {
        *a = ((u16::from(*a) + u16::from(b) + u16::from(c) + u16::from(d) + 2) / 4) as u8;
    }
}

pub fn resolve(source: Texels, target: Texels, aspect: Aspect) -> Result<Box<dyn Transfer>> {
    if source.samples as usize != SAMPLES || (source.texel_bytes, source.size) != (target.texel_bytes, target.size) {
        return Err(Error::misuse("a resolve needs a multisampled source, and a target of its format and size"));
    }
    let method = match source.format {
        format if aspect != Aspect::COLOR || wj::numeric(format) == wj::Numeric::Integer => Method::FirstSample,
        Format::R8_UNORM | Format::R8G8_UNORM | Format::R8G8B8A8_UNORM | Format::B8G8R8A8_UNORM => Method::MeanOfBytes,
        _ => Method::Mean,
    };
    Ok(Box::new(Resolve { source, target, method }))
}

pub fn resolve_image(source: &Image, target: &Image, region: &vk::ImageResolve) -> Result<Transfers> {
    let from = Place::new(source, region.src_subresource, region.src_offset);
    let to = Place::new(target, region.dst_subresource, region.dst_offset);
    let size = from.size(region.extent);
    Ok(vec![resolve(from.texels(Aspect::COLOR, size)?, to.texels(Aspect::COLOR, size)?, Aspect::COLOR)?])
}
