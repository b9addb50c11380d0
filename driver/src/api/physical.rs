//! Questions about the physical device. Their answers are constants, so nothing here can panic.

use super::arguments::{enumerate, enumerate_with, write_all};
use super::handle::Handle;
use super::instance::list_extensions;
use crate::chain::{OutChain, chain, find, put};
use crate::physical::features::{self, FeatureSet};
use crate::physical::{HOST_MEMORY, PhysicalDevice, extensions, formats};
use ash::vk;
use std::ffi::c_char;

pub unsafe extern "system" fn enumerate_extensions(
    device: vk::PhysicalDevice,
    layer: *const c_char,
    count: *mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    list_extensions(&extensions::of_device(device.get().target), layer, count, out)
}

pub unsafe extern "system" fn enumerate_layers(
    _: vk::PhysicalDevice,
    count: *mut u32,
    out: *mut vk::LayerProperties,
) -> vk::Result {
    enumerate(&[], count, out)
}

pub unsafe extern "system" fn tools(
    _: vk::PhysicalDevice,
    count: *mut u32,
    out: *mut vk::PhysicalDeviceToolProperties<'_>,
) -> vk::Result {
    enumerate(&[], count, out)
}

/// Each feature structure in a chain, with the address of its booleans.
pub unsafe fn feature_structures<T>(
    first: *const T,
    device: &PhysicalDevice,
) -> impl Iterator<Item = (FeatureSet, *mut vk::Bool32)> {
    chain(first)
        .filter_map(move |link| Some((features::of_structure((*link).s_type, device.target)?, link.add(1).cast())))
}

unsafe fn write_features(set: FeatureSet, out: *mut vk::Bool32) {
    write_all(out, (0..set.count).map(|index| set.supports(index).into()));
}

pub unsafe extern "system" fn features(_: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceFeatures) {
    write_features(features::BASE_SET, out.cast());
}

pub unsafe extern "system" fn features2(device: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceFeatures2<'_>) {
    feature_structures(out, device.get()).for_each(|(set, out)| write_features(set, out));
}

pub unsafe extern "system" fn properties(device: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceProperties) {
    out.write(device.get().properties());
}

pub unsafe extern "system" fn properties2(device: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceProperties2<'_>) {
    (*out).properties = device.get().properties();
    device.get().extended_properties(&mut OutChain::new(out));
}

pub unsafe extern "system" fn memory(device: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceMemoryProperties) {
    out.write(device.get().memory());
}

pub unsafe extern "system" fn memory2(device: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceMemoryProperties2<'_>) {
    (*out).memory_properties = device.get().memory();
}

pub unsafe extern "system" fn queue_families(
    device: vk::PhysicalDevice,
    count: *mut u32,
    out: *mut vk::QueueFamilyProperties,
) {
    let _ = enumerate(&[device.get().queue_family()], count, out);
}

pub unsafe extern "system" fn queue_families2(
    device: vk::PhysicalDevice,
    count: *mut u32,
    out: *mut vk::QueueFamilyProperties2<'_>,
) {
    let families = [device.get().queue_family()];
    let _ = enumerate_with(&families, count, out, |&family, out| (*out).queue_family_properties = family);
}

pub unsafe extern "system" fn format(_: vk::PhysicalDevice, format: vk::Format, out: *mut vk::FormatProperties) {
    out.write(formats::basic_properties(format));
}

pub unsafe extern "system" fn format2(_: vk::PhysicalDevice, format: vk::Format, out: *mut vk::FormatProperties2<'_>) {
    (*out).format_properties = formats::basic_properties(format);
    OutChain::new(out).put(formats::properties(format));
}

pub unsafe extern "system" fn image_format(
    device: vk::PhysicalDevice,
    format: vk::Format,
    ty: vk::ImageType,
    tiling: vk::ImageTiling,
    usage: vk::ImageUsageFlags,
    flags: vk::ImageCreateFlags,
    out: *mut vk::ImageFormatProperties,
) -> vk::Result {
    let info = vk::PhysicalDeviceImageFormatInfo2 { format, ty, tiling, usage, flags, ..Default::default() };
    let mut answer = vk::ImageFormatProperties2::default();
    let result = image_format2(device, &info, &mut answer);
    out.write(answer.image_format_properties);
    result
}

pub unsafe extern "system" fn image_format2(
    _: vk::PhysicalDevice,
    info: *const vk::PhysicalDeviceImageFormatInfo2<'_>,
    out: *mut vk::ImageFormatProperties2<'_>,
) -> vk::Result {
    let external = find::<vk::PhysicalDeviceExternalImageFormatInfo<'_>>((*info).p_next);
    let is_ours = external.is_none_or(|external| external.handle_type.is_empty());
    let properties = formats::image_properties(&*info).filter(|_| is_ours);
    (*out).image_format_properties = properties.unwrap_or_default();
    OutChain::new(out).put(vk::ExternalImageFormatProperties::default());
    if properties.is_some() { vk::Result::SUCCESS } else { vk::Result::ERROR_FORMAT_NOT_SUPPORTED }
}

pub unsafe extern "system" fn sparse_image_format(
    _: vk::PhysicalDevice,
    _: vk::Format,
    _: vk::ImageType,
    _: vk::SampleCountFlags,
    _: vk::ImageUsageFlags,
    _: vk::ImageTiling,
    count: *mut u32,
    _: *mut vk::SparseImageFormatProperties,
) {
    count.write(0);
}

pub unsafe extern "system" fn sparse_image_format2(
    _: vk::PhysicalDevice,
    _: *const vk::PhysicalDeviceSparseImageFormatInfo2<'_>,
    count: *mut u32,
    _: *mut vk::SparseImageFormatProperties2<'_>,
) {
    count.write(0);
}

pub unsafe extern "system" fn external_buffer(
    _: vk::PhysicalDevice,
    info: *const vk::PhysicalDeviceExternalBufferInfo<'_>,
    out: *mut vk::ExternalBufferProperties<'_>,
) {
    let mut memory = vk::ExternalMemoryProperties::default().compatible_handle_types((*info).handle_type);
    if HOST_MEMORY.contains((*info).handle_type) {
        memory.external_memory_features = vk::ExternalMemoryFeatureFlags::IMPORTABLE;
    }
    (*out).external_memory_properties = memory;
}

pub unsafe extern "system" fn external_fence(
    _: vk::PhysicalDevice,
    _: *const vk::PhysicalDeviceExternalFenceInfo<'_>,
    out: *mut vk::ExternalFenceProperties<'_>,
) {
    put(out, Default::default());
}

pub unsafe extern "system" fn external_semaphore(
    _: vk::PhysicalDevice,
    _: *const vk::PhysicalDeviceExternalSemaphoreInfo<'_>,
    out: *mut vk::ExternalSemaphoreProperties<'_>,
) {
    put(out, Default::default());
}

pub unsafe extern "system" fn time_domains(
    _: vk::PhysicalDevice,
    count: *mut u32,
    out: *mut vk::TimeDomainKHR,
) -> vk::Result {
    enumerate(&[vk::TimeDomainKHR::DEVICE, vk::TimeDomainKHR::CLOCK_MONOTONIC], count, out)
}

/// What RDNA3's WMMA instructions take.
pub unsafe extern "system" fn cooperative_matrices(
    device: vk::PhysicalDevice,
    count: *mut u32,
    out: *mut vk::CooperativeMatrixPropertiesKHR<'_>,
) -> vk::Result {
    use vk::ComponentTypeKHR as Type;
    const TYPES: &[[Type; 2]] =
        &[[Type::FLOAT16; 2], [Type::FLOAT16, Type::FLOAT32], [Type::SINT8, Type::SINT32], [Type::UINT8, Type::UINT32]];
    let offered = if device.get().target.has(spirv::Capability::CooperativeMatrixKHR) { TYPES } else { &[] };
    enumerate_with(offered, count, out, |&[factor, sum], out| {
        let shape = vk::CooperativeMatrixPropertiesKHR::default().m_size(16).n_size(16).k_size(16);
        put(out, shape.a_type(factor).b_type(factor).c_type(sum).result_type(sum).scope(vk::ScopeKHR::SUBGROUP));
    })
}
