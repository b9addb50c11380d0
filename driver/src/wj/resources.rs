//! Layouts, image memory and descriptors.

use super::{Binding, check, output};
use crate::error::Result;
use crate::fallible;
use ash::vk;
use wavejit::*;

pub use wavejit::{WJ_IMAGE_ALIGNMENT as IMAGE_ALIGNMENT, wj_image as ImageShape, wj_vk_binding as VulkanBinding};

pub type BufferDescriptor = [u32; WJ_BUFFER_DESCRIPTOR_BYTES / 4];
pub type ImageDescriptor = [u32; WJ_IMAGE_DESCRIPTOR_BYTES / 4];
pub type SamplerDescriptor = [u32; WJ_SAMPLER_DESCRIPTOR_BYTES / 4];

/// The bindings with their places, in the order given, and the size of the first set.
pub fn derive_layout(described: &[VulkanBinding]) -> Result<(Vec<Binding>, u32)> {
    let (mut bindings, mut set_bytes) = (fallible::defaults(described.len())?, [0; WJ_MAX_SETS]);
    // SAFETY: each array has the length that the header asks for.
    check(unsafe {
        wj_derive_layout(described.as_ptr(), described.len(), bindings.as_mut_ptr(), set_bytes.as_mut_ptr())
    })?;
    Ok((bindings, set_bytes[0]))
}

/// The dynamic buffers of set n start at n times `DYNAMIC_BUFFERS`.
pub fn derive_independent_layout(described: &[VulkanBinding]) -> Result<Vec<Binding>> {
    const _: () =
        assert!(WJ_INDEPENDENT_DYNAMIC_BYTES as usize == super::DYNAMIC_BUFFERS * size_of::<BufferDescriptor>());
    let mut bindings = fallible::defaults(described.len())?;
    // SAFETY: both arrays have the length given.
    check(unsafe { wj_derive_independent_layout(described.as_ptr(), described.len(), bindings.as_mut_ptr()) })?;
    Ok(bindings)
}

/// The enabled features that change a device's code.
#[derive(Clone, Copy)]
pub struct RobustFeatures {
    pub buffers: bool,
    pub images: bool,
    pub null_descriptors: bool,
}

impl RobustFeatures {
    pub fn robustness(
        self,
        stage: vk::ShaderStageFlags,
        pipeline: &vk::PipelineRobustnessCreateInfoEXT<'_>,
    ) -> Result<u32> {
        let features = u32::from(self.buffers) * WJ_FEATURE_ROBUST_BUFFER_ACCESS
            + u32::from(self.images) * WJ_FEATURE_ROBUST_IMAGE_ACCESS
            + u32::from(self.null_descriptors) * WJ_FEATURE_NULL_DESCRIPTOR;
        let [uniform, images] = [pipeline.uniform_buffers.as_raw(), pipeline.images.as_raw()].map(i32::cast_unsigned);
        let derive = |storage: vk::PipelineRobustnessBufferBehaviorEXT| {
            // SAFETY: the only pointer comes from a reference.
            output(|out| unsafe { wj_derive_robustness(features, storage.as_raw() as u32, uniform, images, out) })
        };
        // Vertex inputs are robust when storage buffers are.
        let for_inputs = if stage == vk::ShaderStageFlags::VERTEX { derive(pipeline.vertex_inputs)? } else { 0 };
        Ok(derive(pipeline.storage_buffers)? | for_inputs)
    }
}

pub fn image_layout(image: &ImageShape, level: u32) -> Result<wj_image_layout> {
    // SAFETY: both pointers come from references.
    output(|layout| unsafe { wj_image_query(image, level, layout) })
}

/// An address of zero gives the null descriptor.
pub fn buffer_descriptor(address: u64, size: u64) -> BufferDescriptor {
    let mut words = BufferDescriptor::default();
    // SAFETY: `words` has the size that the header asks for, so the call cannot fail either.
    unsafe { wj_write_buffer_descriptor(address, size, words.as_mut_ptr().cast()) };
    words
}

/// A vertex is in bounds if its first `reach` bytes are.
pub fn vertex_buffer_descriptor(address: u64, size: u64, stride: u32, reach: u32) -> Result<BufferDescriptor> {
    // SAFETY: `words` has the size that the header asks for.
    output(|words: &mut BufferDescriptor| unsafe {
        wj_write_vertex_buffer_descriptor(address, size, stride, reach, words.as_mut_ptr().cast())
    })
}

pub fn texel_buffer_descriptor(address: u64, size: u64, format: vk::Format) -> Result<BufferDescriptor> {
    // SAFETY: `words` has the size that the header asks for.
    output(|words: &mut BufferDescriptor| unsafe {
        wj_write_texel_buffer_descriptor(address, size, format.as_raw() as u32, words.as_mut_ptr().cast())
    })
}

/// The view's range has no `VK_REMAINING_*` left.
pub fn image_descriptor(
    image: &ImageShape,
    address: u64,
    view: &vk::ImageViewCreateInfo<'_>,
    for_storage: bool,
) -> Result<ImageDescriptor> {
    let (vk::ComponentMapping { r, g, b, a }, range) = (view.components, view.subresource_range);
    let view = wj_image_view {
        address,
        view_type: view.view_type.as_raw() as u32,
        format: view.format.as_raw() as u32,
        swizzle: [r, g, b, a].map(|component| component.as_raw() as u32),
        base_level: range.base_mip_level,
        levels: range.level_count,
        base_layer: range.base_array_layer,
        layers: range.layer_count,
        flags: if for_storage { WJ_VIEW_STORAGE } else { 0 },
        ..Default::default()
    };
    // SAFETY: the inputs are references, and `words` has the size that the header asks for.
    output(|words: &mut ImageDescriptor| unsafe { wj_write_image_descriptor(image, &view, words.as_mut_ptr().cast()) })
}

pub fn sampler_descriptor(
    info: &vk::SamplerCreateInfo<'_>,
    reduction: vk::SamplerReductionMode,
) -> Result<SamplerDescriptor> {
    let modes = [info.address_mode_u, info.address_mode_v, info.address_mode_w];
    // Vulkan lets the fields that a sampler does not use hold anything.
    let has_border = modes.contains(&vk::SamplerAddressMode::CLAMP_TO_BORDER);
    let sampler = wj_sampler {
        mag_filter: info.mag_filter.as_raw() as u32,
        min_filter: info.min_filter.as_raw() as u32,
        mipmap_mode: info.mipmap_mode.as_raw() as u32,
        address_modes: modes.map(|mode| mode.as_raw() as u32),
        lod_bias: info.mip_lod_bias,
        min_lod: info.min_lod,
        max_lod: info.max_lod,
        compare_op: if info.compare_enable != vk::FALSE { info.compare_op.as_raw() as u32 } else { 0 },
        border_color: if has_border { info.border_color.as_raw() as u32 } else { 0 },
        max_anisotropy: if info.anisotropy_enable != vk::FALSE { info.max_anisotropy } else { 0.0 },
        reduction_mode: reduction.as_raw() as u32,
        flags: if info.unnormalized_coordinates != vk::FALSE { WJ_SAMPLER_UNNORMALIZED } else { 0 },
        ..Default::default()
    };
    // SAFETY: the input is a reference, and `words` has the size that the header asks for.
    output(|words: &mut SamplerDescriptor| unsafe { wj_write_sampler_descriptor(&sampler, words.as_mut_ptr().cast()) })
}
