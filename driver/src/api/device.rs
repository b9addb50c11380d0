//! Logical devices and private data.

use super::arguments::{Allocator, array};
use super::guard::{self, on_device, status};
use super::handle::{Handle, header};
use super::instance::enable_extensions;
use super::owners::Device;
use super::physical::feature_structures;
use crate::chain::find;
use crate::error::{Error, Result};
use crate::fallible;
use crate::physical::{PhysicalDevice, extensions, features};
use crate::wj::RobustFeatures;
use ash::vk;

pub unsafe extern "system" fn create(
    physical: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo<'_>,
    _: Allocator<'_>,
    out: *mut vk::Device,
) -> vk::Result {
    let (physical, info) = (physical.get(), &*info);
    status(&physical.log, || {
        fallible::check_reserve()?;
        let offered = extensions::of_device(physical.target);
        let enabled = enable_extensions(&offered, info.pp_enabled_extension_names, info.enabled_extension_count)?;
        check_features(info, physical)?;
        out.write(Handle::create(Device::new(physical.clone(), enabled, robust_features(info))?));
        Ok(())
    })
}

unsafe fn check_features(info: &vk::DeviceCreateInfo<'_>, physical: &PhysicalDevice) -> Result<()> {
    let base = (features::BASE_SET, info.p_enabled_features.cast_mut().cast::<vk::Bool32>());
    let base = (!info.p_enabled_features.is_null()).then_some(base);
    for (set, wanted) in feature_structures(info.p_next, physical).chain(base) {
        let wanted = array(wanted, set.count as u32);
        if let Some(index) = (0..set.count).find(|&index| wanted[index] != vk::FALSE && !set.supports(index)) {
            return Err(Error::unsupported(&format!("feature {index}, counting from 0, of Vk{}", set.name)));
        }
    }
    Ok(())
}

unsafe fn robust_features(info: &vk::DeviceCreateInfo<'_>) -> RobustFeatures {
    let next = info.p_next;
    let base =
        find::<vk::PhysicalDeviceFeatures2<'_>>(next).map(|all| &all.features).or(info.p_enabled_features.as_ref());
    let second = find::<vk::PhysicalDeviceRobustness2FeaturesEXT<'_>>(next).copied().unwrap_or_default();
    let any = |features: &[Option<vk::Bool32>]| features.iter().flatten().any(|&feature| feature != vk::FALSE);
    let buffers = any(&[base.map(|base| base.robust_buffer_access), Some(second.robust_buffer_access2)]);
    let images = any(&[
        find::<vk::PhysicalDeviceVulkan13Features<'_>>(next).map(|features| features.robust_image_access),
        find::<vk::PhysicalDeviceImageRobustnessFeatures<'_>>(next).map(|features| features.robust_image_access),
        Some(second.robust_image_access2),
    ]);
    RobustFeatures { buffers, images, null_descriptors: second.null_descriptor != vk::FALSE }
}

pub unsafe extern "system" fn destroy(device: vk::Device, _: Allocator<'_>) {
    if let Some(log) = device.get_optional().map(|device| device.log().clone()) {
        let _ = status(&log, || {
            device.destroy();
            Ok(())
        });
    }
}

pub unsafe extern "system" fn peer_memory_features(
    _: vk::Device,
    _heap: u32,
    _local_device: u32,
    _remote_device: u32,
    out: *mut vk::PeerMemoryFeatureFlags,
) {
    use vk::PeerMemoryFeatureFlags as Flags;
    out.write(Flags::COPY_SRC | Flags::COPY_DST | Flags::GENERIC_SRC | Flags::GENERIC_DST);
}

pub unsafe extern "system" fn create_private_data_slot(
    device: vk::Device,
    _: *const vk::PrivateDataSlotCreateInfo<'_>,
    _: Allocator<'_>,
    out: *mut vk::PrivateDataSlot,
) -> vk::Result {
    guard::create(device, out, |device| Ok(device.new_private_data_slot()))
}

pub unsafe extern "system" fn set_private_data(
    device: vk::Device,
    _: vk::ObjectType,
    object: u64,
    slot: vk::PrivateDataSlot,
    value: u64,
) -> vk::Result {
    on_device(device, |_| {
        fallible::check_reserve()?;
        let (mut values, id) = (header(object).private_data.lock(), slot.get().0);
        values.retain(|entry| entry.0 != id);
        values.push((id, value));
        Ok(())
    })
}

pub unsafe extern "system" fn get_private_data(
    device: vk::Device,
    _: vk::ObjectType,
    object: u64,
    slot: vk::PrivateDataSlot,
    out: *mut u64,
) {
    guard::best_effort(device, |_| {
        let (values, id) = (header(object).private_data.lock(), slot.get().0);
        out.write(values.iter().find(|entry| entry.0 == id).map_or(0, |entry| entry.1));
        Ok(())
    });
}
