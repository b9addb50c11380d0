//! Where an image's texels lie, and the descriptor of a view of it.
//!
//! Images are linear. Each array layer or 3D slice holds the whole mip chain, smallest level first. As in AMD's
//! address library, a level's storage is sized by rounding its extent up, though Vulkan rounds it down.

use super::TexelFormat;
use super::descriptor::{descriptor_address, pack_selects};
use super::format::{ONE, X, Y, ZERO};
use crate::{Error, ErrorKind, Result};

const MAX_EXTENT: u32 = 16384;
const MAX_SLICES: u32 = 8192;
const MAX_LEVELS: u32 = MAX_EXTENT.ilog2() + 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    pub format: TexelFormat,
    pub width: u32,
    pub height: u32,
    /// The depth of a 3D image, or the array layers of any other.
    pub slices: u32,
    pub levels: u32,
}

/// Texel (x, y) of a slice is at `offset + slice * slice_pitch + y * row_pitch + x * texel bytes`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LevelLayout {
    pub offset: u64,
    pub row_pitch: u64,
    /// The same at every level. The whole image takes `slices` times this.
    pub slice_pitch: u64,
}

/// The fields of a `VkImageViewCreateInfo`, with no `VK_REMAINING_*` left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageView {
    pub view_type: u32,
    pub format: TexelFormat,
    pub swizzle: [u32; 4],
    pub base_level: u32,
    pub levels: u32,
    pub base_layer: u32,
    pub layers: u32,
    /// Whether this is for a storage image binding.
    pub storage: bool,
}

impl Image {
    /// Of an image's address, and of each row.
    pub const ALIGNMENT: u64 = 256;

    pub fn layout(&self, level: u32) -> Result<LevelLayout> {
        self.padded_layout(level, 0)
    }

    /// Each row takes an odd multiple of the alignment. With a pitch like 4,096, all samples of a column of pixels
    /// would compete for one set of a CPU's cache.
    pub fn multisampled_layout(&self) -> Result<LevelLayout> {
        self.padded_layout(0, Self::ALIGNMENT)
    }

    /// Row pitches have the bits of `padding` set.
    fn padded_layout(&self, level: u32, padding: u64) -> Result<LevelLayout> {
        let Self { width, height, slices, levels, .. } = *self;
        if width.min(height).min(slices) == 0 || level >= levels {
            return Err(Error::invalid(format!(
                "a {width}x{height}x{slices} image of {levels} levels has no level {level}"
            )));
        }
        if width.max(height) > MAX_EXTENT || slices > MAX_SLICES || levels > MAX_LEVELS {
            let message = format!("images end at {MAX_EXTENT}x{MAX_EXTENT}x{MAX_SLICES} and {MAX_LEVELS} levels");
            return Err(Error::new(ErrorKind::LimitExceeded, message));
        }
        let row_pitch = |level: u32| {
            u64::from(width.div_ceil(1 << level) * self.format.bytes()).next_multiple_of(Self::ALIGNMENT) | padding
        };
        let bytes = |level: u32| row_pitch(level) * u64::from(height.div_ceil(1 << level));
        Ok(LevelLayout {
            offset: (level + 1..levels).map(bytes).sum(),
            row_pitch: row_pitch(level),
            slice_pitch: (0..levels).map(bytes).sum(),
        })
    }

    pub fn descriptor(&self, address: u64, view: &ImageView) -> Result<[u32; 8]> {
        self.descriptor_of_slices(address, view, self.layout(0)?.slice_pitch)
    }

    fn descriptor_of_slices(&self, address: u64, view: &ImageView, slice_pitch: u64) -> Result<[u32; 8]> {
        let within = |base: u32, count: u32, all: u32| count > 0 && base < all && count <= all - base;
        if !within(view.base_level, view.levels, self.levels) || !within(view.base_layer, view.layers, self.slices) {
            return Err(Error::invalid("the view's levels or layers are not all in the image"));
        }
        if view.format.bytes() != self.format.bytes() {
            return Err(Error::invalid("the view's texels are not the size of the image's"));
        }
        if !address.is_multiple_of(Self::ALIGNMENT) {
            return Err(Error::invalid(format!("the image's address {address:#x} is not aligned to 256")));
        }
        let address = descriptor_address(address)?;
        if address == 0 {
            return Ok([0; 8]);
        }
        let (hardware_type, slices) = self.shape(view)?;
        let selects = if view.storage { view.format.selects } else { swizzled(view.format.selects, view.swizzle)? };
        // Without the first layer in the address, a view that is not an array could not name it.
        let address = descriptor_address(address + u64::from(view.base_layer) * slice_pitch)? >> 8;
        let (last_x, last_y, last_level) = (self.width - 1, self.height - 1, view.base_level + view.levels - 1);
        let id = u32::from(view.format.hardware.id);
        Ok([
            address as u32,
            (address >> 32) as u32 | (self.levels - 1) << 16 | id << 20 | last_x << 30,
            last_x >> 2 | last_y << 14,
            pack_selects(selects)
                | view.base_level << 12
                | last_level << 16
                | border_swizzle(view.format.selects) << 25
                | hardware_type << 28,
            slices - 1,
            0,
            0,
            0,
        ])
    }

    /// For a 2D image of one level, each of whose layers is `samples` consecutive slices. The view counts layers.
    pub fn multisampled_descriptor(&self, address: u64, view: &ImageView, samples: u32) -> Result<[u32; 8]> {
        /// The types of multisampled views follow those of the others.
        const FROM_PLANE: u32 = 5 << 28;
        const FROM_PLANE_ARRAY: u32 = 2 << 28;
        let step = match (view.view_type, self.levels, samples) {
            (1, 1, 2 | 4 | 8) => FROM_PLANE,
            (5, 1, 2 | 4 | 8) => FROM_PLANE_ARRAY,
            _ => return Err(Error::invalid("a multisampled view is 2D, with one level of 2, 4 or 8 samples")),
        };
        let [base_layer, layers] = [view.base_layer, view.layers].map(|layers| layers.saturating_mul(samples));
        let slices = ImageView { base_layer, layers, ..*view };
        let mut words = self.descriptor_of_slices(address, &slices, self.multisampled_layout()?.slice_pitch)?;
        if address != 0 {
            // The fields for the last level hold the sample count.
            words[1] |= samples.ilog2() << 16;
            words[3] += step | samples.ilog2() << 16;
            words[4] /= samples;
        }
        Ok(words)
    }

    /// The descriptor's type, and the slices that it covers.
    fn shape(&self, view: &ImageView) -> Result<(u32, u32)> {
        const LINE: u32 = 8;
        const PLANE: u32 = 9;
        const VOLUME: u32 = 10;
        const CUBE: u32 = 11;
        const LINE_ARRAY: u32 = 12;
        const PLANE_ARRAY: u32 = 13;
        const BY_VIEW_TYPE: [u32; 7] = [LINE, PLANE, VOLUME, CUBE, LINE_ARRAY, PLANE_ARRAY, CUBE];
        match BY_VIEW_TYPE.get(view.view_type as usize) {
            Some(&single @ (LINE | PLANE)) => Ok((single, 1)),
            Some(&VOLUME) => Ok((VOLUME, self.slices - view.base_layer)),
            // Loads and stores address a cube's faces as layers.
            Some(&CUBE) if view.storage => Ok((PLANE_ARRAY, view.layers)),
            Some(&layered) => Ok((layered, view.layers)),
            None => Err(Error::invalid(format!("{} is not a VkImageViewType", view.view_type))),
        }
    }
}

fn swizzled(stored: [u32; 4], swizzle: [u32; 4]) -> Result<[u32; 4]> {
    let mut selects = stored;
    for (select, component) in selects.iter_mut().zip(swizzle) {
        let by_component_swizzle = [*select, ZERO, ONE, stored[0], stored[1], stored[2], stored[3]];
        let unknown = || Error::invalid(format!("{component} is not a VkComponentSwizzle"));
        *select = *by_component_swizzle.get(component as usize).ok_or_else(unknown)?;
    }
    Ok(selects)
}

/// Tells the hardware which stored channel a border's alpha belongs in. Its other channels are all alike.
fn border_swizzle([_, _, blue, alpha]: [u32; 4]) -> u32 {
    const XYZW: u32 = 0;
    const WZYX: u32 = 2;
    const WXYZ: u32 = 3;
    match (blue, alpha) {
        (Y, X) => WZYX,
        (_, X) => WXYZ,
        _ => XYZW,
    }
}
