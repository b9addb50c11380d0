//! What each format can do. Both tilings are linear, so they can do the same.

use super::limits::{IMAGE_BYTES, IMAGE_EXTENT, IMAGE_EXTENT_3D, IMAGE_LAYERS};
use crate::wj;
use ash::vk::{self, FormatFeatureFlags2 as Features, ImageCreateFlags as Flags, ImageUsageFlags as Usage};

const DEPTH_FORMATS: [vk::Format; 2] = [vk::Format::D16_UNORM, vk::Format::D32_SFLOAT];

pub fn properties(format: vk::Format) -> vk::FormatProperties3<'static> {
    let Some(info) = wj::format_info(format) else { return Default::default() };
    let mut image = Features::from_raw(info.image_features.into()) | Features::TRANSFER_SRC | Features::TRANSFER_DST;
    let mut buffer = Features::from_raw(info.buffer_features.into());
    for (features, storage) in [(&mut image, Features::STORAGE_IMAGE), (&mut buffer, Features::STORAGE_TEXEL_BUFFER)] {
        if features.contains(storage) {
            *features |= Features::STORAGE_READ_WITHOUT_FORMAT | Features::STORAGE_WRITE_WITHOUT_FORMAT;
        }
    }
    if image.contains(Features::SAMPLED_IMAGE_FILTER_LINEAR) {
        image |= Features::SAMPLED_IMAGE_FILTER_MINMAX;
    }
    if DEPTH_FORMATS.contains(&format) {
        image |= Features::SAMPLED_IMAGE_DEPTH_COMPARISON;
    }
    vk::FormatProperties3::default()
        .linear_tiling_features(image)
        .optimal_tiling_features(image)
        .buffer_features(buffer)
}

pub fn basic_properties(format: vk::Format) -> vk::FormatProperties {
    // The older flags are the low 31 bits of the newer.
    let narrow = |features: Features| vk::FormatFeatureFlags::from_raw(features.as_raw() as u32 & u32::MAX >> 1);
    let all = properties(format);
    vk::FormatProperties {
        linear_tiling_features: narrow(all.linear_tiling_features),
        optimal_tiling_features: narrow(all.optimal_tiling_features),
        buffer_features: narrow(all.buffer_features),
    }
}

/// `None` if no such image can be made.
pub fn image_properties(info: &vk::PhysicalDeviceImageFormatInfo2<'_>) -> Option<vk::ImageFormatProperties> {
    let features = properties(info.format).optimal_tiling_features;
    let mut usable = Usage::TRANSFER_SRC | Usage::TRANSFER_DST | Usage::SAMPLED;
    if features.contains(Features::STORAGE_IMAGE) || info.flags.contains(Flags::EXTENDED_USAGE) {
        usable |= Usage::STORAGE;
    }
    let is_sparse = info.flags.intersects(Flags::SPARSE_BINDING | Flags::SPARSE_RESIDENCY | Flags::SPARSE_ALIASED);
    if features.is_empty() || is_sparse || !usable.contains(info.usage) {
        return None;
    }
    let (width, height, depth, max_array_layers) = match info.ty {
        vk::ImageType::TYPE_1D => (IMAGE_EXTENT, 1, 1, IMAGE_LAYERS),
        vk::ImageType::TYPE_2D => (IMAGE_EXTENT, IMAGE_EXTENT, 1, IMAGE_LAYERS),
        _ => (IMAGE_EXTENT_3D, IMAGE_EXTENT_3D, IMAGE_EXTENT_3D, 1),
    };
    Some(vk::ImageFormatProperties {
        max_extent: vk::Extent3D { width, height, depth },
        max_mip_levels: width.ilog2() + 1,
        max_array_layers,
        sample_counts: vk::SampleCountFlags::TYPE_1,
        max_resource_size: IMAGE_BYTES,
    })
}
