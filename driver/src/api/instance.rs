//! Instances, and finding their device.

use super::arguments::{Allocator, array, enumerate, enumerate_with};
use super::handle::Handle;
use super::owners::Instance;
use crate::chain::put;
use crate::error::{Error, Result, catch};
use crate::fallible;
use crate::physical::API_VERSION;
use crate::physical::extensions::{self, Extension};
use ash::vk;
use std::ffi::{CStr, c_char};

pub unsafe extern "system" fn enumerate_version(out: *mut u32) -> vk::Result {
    out.write(API_VERSION);
    vk::Result::SUCCESS
}

pub unsafe extern "system" fn enumerate_extensions(
    layer: *const c_char,
    count: *mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    list_extensions(extensions::INSTANCE, layer, count, out)
}

pub unsafe fn list_extensions(
    offered: &[Extension],
    layer: *const c_char,
    count: *mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    if !layer.is_null() {
        return vk::Result::ERROR_LAYER_NOT_PRESENT;
    }
    enumerate_with(offered, count, out, |&extension, out| out.write(extensions::properties(extension)))
}

/// The driver's own copies of the names that a program enables.
pub unsafe fn enable_extensions(
    offered: &[Extension],
    names: *const *const c_char,
    count: u32,
) -> Result<Vec<&'static CStr>> {
    let enable = |&name: &*const c_char| {
        let name = CStr::from_ptr(name);
        let absent = || Error::new(vk::Result::ERROR_EXTENSION_NOT_PRESENT, format!("{name:?} is not supported"));
        offered.iter().map(|extension| extension.0).find(|&offer| offer == name).ok_or_else(absent)
    };
    array(names, count).iter().map(enable).collect()
}

pub unsafe extern "system" fn create(
    info: *const vk::InstanceCreateInfo<'_>,
    _: Allocator<'_>,
    out: *mut vk::Instance,
) -> vk::Result {
    let info = &*info;
    let created = catch(|| {
        fallible::check_reserve()?;
        enable_extensions(extensions::INSTANCE, info.pp_enabled_extension_names, info.enabled_extension_count)?;
        out.write(vk::Instance::create(Instance::from_environment()));
        Ok(())
    });
    created.map_or_else(|error| error.code, |()| vk::Result::SUCCESS)
}

pub unsafe extern "system" fn destroy(instance: vk::Instance, _: Allocator<'_>) {
    instance.destroy();
}

pub unsafe extern "system" fn enumerate_devices(
    instance: vk::Instance,
    count: *mut u32,
    out: *mut vk::PhysicalDevice,
) -> vk::Result {
    enumerate(instance.get().physical_device().as_slice(), count, out)
}

pub unsafe extern "system" fn enumerate_device_groups(
    instance: vk::Instance,
    count: *mut u32,
    out: *mut vk::PhysicalDeviceGroupProperties<'_>,
) -> vk::Result {
    enumerate_with(instance.get().physical_device().as_slice(), count, out, |&device, out| {
        put(out, vk::PhysicalDeviceGroupProperties::default().physical_devices(&[device]));
    })
}
