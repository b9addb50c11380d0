//! A box of texels in one plane and level of an image.

use super::rows::{Extent, Rows};
use crate::error::{Error, Result};
use ash::vk;
use std::ops::Range;

#[derive(Clone)]
pub struct Texels {
    pub format: vk::Format,
    pub texel_bytes: u64,
    /// Each sample of a layer is a slice of `rows`.
    pub samples: u32,
    /// Width, height, and depth or layers.
    pub size: [u32; 3],
    pub rows: Rows,
}

impl Texels {
    pub fn part(&self, origin: [u32; 3], size: [u32; 3]) -> Result<Self> {
        if (0..3).any(|axis| u64::from(origin[axis]) + u64::from(size[axis]) > self.size[axis].into()) {
            return Err(Error::misuse(format!("{size:?} texels at {origin:?} are not in an image of {:?}", self.size)));
        }
        let offset = if size.contains(&0) { 0 } else { self.offset(origin, 0) };
        let rows = Rows { region: self.rows.region.slice(offset, vk::WHOLE_SIZE)?, ..self.rows };
        Ok(Self { size, rows, ..*self })
    }

    /// Like `part`, but what lies outside is left out.
    pub fn clipped(&self, origin: [u32; 3], size: [u32; 3]) -> Result<Self> {
        let origin = [0, 1, 2].map(|axis| origin[axis].min(self.size[axis]));
        self.part(origin, [0, 1, 2].map(|axis| size[axis].min(self.size[axis] - origin[axis])))
    }

    pub fn extent(&self) -> Extent {
        let [width, height, depth] = self.size.map(u64::from);
        Extent { row_bytes: width * self.texel_bytes, rows: height, slices: depth * u64::from(self.samples) }
    }

    /// Reads along a row.
    pub fn read(&self, first: [u32; 3], sample: u32, bytes: &mut [u8]) {
        self.rows.region.read(self.offset(first, sample), bytes);
    }

    pub fn write(&self, first: [u32; 3], sample: u32, bytes: &[u8]) {
        self.rows.region.write(self.offset(first, sample), bytes);
    }

    /// Starts bringing all samples of these texels into the cache, as far as they exist.
    pub fn prefetch(&self, columns: Range<u32>, rows: Range<u32>, layer: u32) {
        let bytes = u64::from(columns.end.min(self.size[0]).saturating_sub(columns.start)) * self.texel_bytes;
        for sample in 0..self.samples {
            for y in rows.start..rows.end.min(self.size[1]) {
                self.rows.region.prefetch(self.offset([columns.start, y, layer], sample), bytes);
            }
        }
    }

    fn offset(&self, [x, y, z]: [u32; 3], sample: u32) -> u64 {
        self.rows.offset(((z * self.samples + sample).into(), y.into())) + u64::from(x) * self.texel_bytes
    }
}
