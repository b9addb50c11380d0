//! What each format can do. Both tilings are linear in memory.

use super::limits::{IMAGE_BYTES, IMAGE_EXTENT, IMAGE_EXTENT_3D, IMAGE_LAYERS, SAMPLE_COUNTS};
use super::storage::Storage;
use crate::wj;
use ash::vk::{self, FormatFeatureFlags2 as Features, ImageCreateFlags as Flags, ImageUsageFlags as Usage};

const ATTACHMENT: Features =
    Features::from_raw(Features::COLOR_ATTACHMENT.as_raw() | Features::DEPTH_STENCIL_ATTACHMENT.as_raw());

pub fn properties(format: vk::Format) -> vk::FormatProperties3<'static> {
    let storage = Storage::of(format);
    let image = storage.map_or(Features::empty(), image_features);
    let buffer = Features::from_raw(wj::format_info(format).map_or(0, |info| info.buffer_features).into());
    let vertex = wj::attribute_bytes(format).map_or(Features::empty(), |_| Features::VERTEX_BUFFER);
    vk::FormatProperties3::default()
        .linear_tiling_features(if storage.and_then(Storage::codec).is_some() { Features::empty() } else { image })
        .optimal_tiling_features(image)
        .buffer_features(without_format(buffer, Features::STORAGE_TEXEL_BUFFER) | vertex)
}

fn image_features(storage: Storage) -> Features {
    let in_shaders =
        |plane: vk::Format| Features::from_raw(wj::format_info(plane).map_or(0, |info| info.image_features).into());
    let filtered = Features::SAMPLED_IMAGE_FILTER_LINEAR | Features::SAMPLED_IMAGE_FILTER_MINMAX;
    let own = match storage {
        Storage::Color(format) => {
            let drawn = Features::COLOR_ATTACHMENT | Features::BLIT_DST;
            without_format(in_shaders(format), Features::STORAGE_IMAGE)
                | match wj::numeric(format) {
                    _ if format == vk::Format::E5B9G9R9_UFLOAT_PACK32 => filtered,
                    _ if [vk::Format::R64_UINT, vk::Format::R64_SINT].contains(&format) => Features::empty(),
                    wj::Numeric::Integer => drawn,
                    _ => drawn | filtered | Features::COLOR_ATTACHMENT_BLEND,
                }
        }
        Storage::DepthStencil { depth: None, .. } => Features::DEPTH_STENCIL_ATTACHMENT | Features::BLIT_DST,
        Storage::DepthStencil { .. } => {
            Features::DEPTH_STENCIL_ATTACHMENT
                | Features::BLIT_DST
                | Features::SAMPLED_IMAGE_DEPTH_COMPARISON
                | filtered
        }
        Storage::Compressed { .. } => filtered,
    };
    own | Features::SAMPLED_IMAGE | Features::TRANSFER_SRC | Features::TRANSFER_DST | Features::BLIT_SRC
}

/// Shaders take the format from the descriptor.
fn without_format(features: Features, storage: Features) -> Features {
    let implied = Features::STORAGE_READ_WITHOUT_FORMAT | Features::STORAGE_WRITE_WITHOUT_FORMAT;
    if features.contains(storage) { features | implied } else { features }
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

fn usages(features: Features) -> Usage {
    let needs = [
        (Usage::TRANSFER_SRC, Features::TRANSFER_SRC),
        (Usage::TRANSFER_DST, Features::TRANSFER_DST),
        (Usage::SAMPLED, Features::SAMPLED_IMAGE),
        (Usage::STORAGE, Features::STORAGE_IMAGE),
        (Usage::COLOR_ATTACHMENT, Features::COLOR_ATTACHMENT),
        (Usage::DEPTH_STENCIL_ATTACHMENT, Features::DEPTH_STENCIL_ATTACHMENT),
        (Usage::INPUT_ATTACHMENT | Usage::TRANSIENT_ATTACHMENT, ATTACHMENT),
    ];
    needs.iter().filter(|need| features.intersects(need.1)).fold(Usage::empty(), |all, need| all | need.0)
}

/// `None` if no such image can be made.
pub fn image_properties(info: &vk::PhysicalDeviceImageFormatInfo2<'_>) -> Option<vk::ImageFormatProperties> {
    let (all, is_linear) = (properties(info.format), info.tiling == vk::ImageTiling::LINEAR);
    let features = if is_linear { all.linear_tiling_features } else { all.optimal_tiling_features };
    let is_color = matches!(Storage::of(info.format)?, Storage::Color(_));
    // Some format of the same size can do all that a colour format can.
    let of_views = Features::STORAGE_IMAGE | Features::COLOR_ATTACHMENT;
    let usable =
        usages(if is_color && info.flags.contains(Flags::EXTENDED_USAGE) { features | of_views } else { features });
    // What is written through a view of compressed blocks would never be decoded.
    let refused =
        Flags::SPARSE_BINDING | Flags::SPARSE_RESIDENCY | Flags::SPARSE_ALIASED | Flags::BLOCK_TEXEL_VIEW_COMPATIBLE;
    if features.is_empty() || info.flags.intersects(refused) || !usable.contains(info.usage) {
        return None;
    }
    let (width, height, depth, max_array_layers) = match info.ty {
        vk::ImageType::TYPE_1D => (IMAGE_EXTENT, 1, 1, IMAGE_LAYERS),
        vk::ImageType::TYPE_2D => (IMAGE_EXTENT, IMAGE_EXTENT, 1, IMAGE_LAYERS),
        _ => (IMAGE_EXTENT_3D, IMAGE_EXTENT_3D, IMAGE_EXTENT_3D, 1),
    };
    let has_samples = info.ty == vk::ImageType::TYPE_2D
        && !is_linear
        && !info.flags.contains(Flags::CUBE_COMPATIBLE)
        && features.intersects(ATTACHMENT);
    Some(vk::ImageFormatProperties {
        max_extent: vk::Extent3D { width, height, depth },
        max_mip_levels: width.ilog2() + 1,
        max_array_layers,
        sample_counts: if has_samples { SAMPLE_COUNTS } else { vk::SampleCountFlags::TYPE_1 },
        max_resource_size: IMAGE_BYTES,
    })
}
