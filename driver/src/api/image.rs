//! Images, their views, and samplers.

use super::arguments::{Allocator, array};
use super::guard::{self, best_effort, on_device};
use super::handle::{Handle, handles};
use super::memory::put_requirements;
use crate::chain::find;
use crate::error::Error;
use crate::object::image::{Image, ImageView};
use crate::wj;
use ash::vk;

handles! {
    Image => Image,
    ImageView => ImageView,
    Sampler => wj::SamplerDescriptor,
}

pub unsafe extern "system" fn create(
    device: vk::Device,
    info: *const vk::ImageCreateInfo<'_>,
    _: Allocator<'_>,
    out: *mut vk::Image,
) -> vk::Result {
    guard::create(device, out, |_| Image::new(&*info))
}

pub unsafe extern "system" fn requirements(device: vk::Device, image: vk::Image, out: *mut vk::MemoryRequirements) {
    best_effort(device, |_| {
        out.write(image.get().requirements());
        Ok(())
    });
}

pub unsafe extern "system" fn requirements2(
    device: vk::Device,
    info: *const vk::ImageMemoryRequirementsInfo2<'_>,
    out: *mut vk::MemoryRequirements2<'_>,
) {
    best_effort(device, |_| {
        put_requirements(out, (*info).image.get().requirements());
        Ok(())
    });
}

pub unsafe extern "system" fn requirements_before_creation(
    device: vk::Device,
    info: *const vk::DeviceImageMemoryRequirements<'_>,
    out: *mut vk::MemoryRequirements2<'_>,
) {
    put_requirements(out, Default::default());
    best_effort(device, |_| {
        Image::new(&*(*info).p_create_info).map(|image| put_requirements(out, image.requirements()))
    });
}

pub unsafe extern "system" fn sparse_requirements(
    _: vk::Device,
    _: vk::Image,
    count: *mut u32,
    _: *mut vk::SparseImageMemoryRequirements,
) {
    count.write(0);
}

pub unsafe extern "system" fn sparse_requirements2(
    _: vk::Device,
    _: *const vk::ImageSparseMemoryRequirementsInfo2<'_>,
    count: *mut u32,
    _: *mut vk::SparseImageMemoryRequirements2<'_>,
) {
    count.write(0);
}

pub unsafe extern "system" fn sparse_requirements_before_creation(
    _: vk::Device,
    _: *const vk::DeviceImageMemoryRequirements<'_>,
    count: *mut u32,
    _: *mut vk::SparseImageMemoryRequirements2<'_>,
) {
    count.write(0);
}

pub unsafe extern "system" fn bind(
    device: vk::Device,
    image: vk::Image,
    memory: vk::DeviceMemory,
    offset: vk::DeviceSize,
) -> vk::Result {
    on_device(device, |_| image.get().bind(&memory.get().region, offset))
}

pub unsafe extern "system" fn bind2(
    device: vk::Device,
    count: u32,
    infos: *const vk::BindImageMemoryInfo<'_>,
) -> vk::Result {
    let bind = |info: &vk::BindImageMemoryInfo<'_>| {
        let shared = find::<vk::BindImageMemorySwapchainInfoKHR<'_>>(info.p_next);
        match shared.and_then(|shared| Some((shared.swapchain.get_optional()?, shared.image_index))) {
            Some((owner, image)) => info.image.get().bind(owner.swapchain.memory(image as usize)?, 0),
            None => info.image.get().bind(&info.memory.get().region, info.memory_offset),
        }
    };
    on_device(device, |_| array(infos, count).iter().try_for_each(bind))
}

pub unsafe extern "system" fn subresource_layout(
    device: vk::Device,
    image: vk::Image,
    subresource: *const vk::ImageSubresource,
    out: *mut vk::SubresourceLayout,
) {
    best_effort(device, |_| image.get().subresource(*subresource).map(|layout| out.write(layout)));
}

pub unsafe extern "system" fn create_view(
    device: vk::Device,
    info: *const vk::ImageViewCreateInfo<'_>,
    _: Allocator<'_>,
    out: *mut vk::ImageView,
) -> vk::Result {
    guard::create(device, out, |_| (*info).image.get().view(&*info))
}

pub unsafe extern "system" fn create_sampler(
    device: vk::Device,
    info: *const vk::SamplerCreateInfo<'_>,
    _: Allocator<'_>,
    out: *mut vk::Sampler,
) -> vk::Result {
    let reduction = find::<vk::SamplerReductionModeCreateInfo<'_>>((*info).p_next).copied().unwrap_or_default();
    guard::create(device, out, |_| wj::sampler_descriptor(&*info, reduction.reduction_mode))
}

/// Vulkan 1.1 requires the function, though not the feature.
pub unsafe extern "system" fn create_conversion(
    device: vk::Device,
    _: *const vk::SamplerYcbcrConversionCreateInfo<'_>,
    _: Allocator<'_>,
    _: *mut vk::SamplerYcbcrConversion,
) -> vk::Result {
    on_device(device, |_| Err(Error::unsupported("Y'CbCr conversion")))
}

pub unsafe extern "system" fn destroy_conversion(_: vk::Device, _: vk::SamplerYcbcrConversion, _: Allocator<'_>) {}
