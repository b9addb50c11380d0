//! The three symbols that the Vulkan loader looks for.

use super::table;
use crate::settings;
use ash::vk;
use std::ffi::{CStr, c_char};
use std::panic;

/// From version 5 on, the loader accepts any API version for us. Later ones add nothing on Linux.
const INTERFACE_VERSION: u32 = 5;

#[unsafe(no_mangle)]
pub unsafe extern "system" fn vk_icdNegotiateLoaderICDInterfaceVersion(version: *mut u32) -> vk::Result {
    if !settings::logs_to_stderr() {
        // This library has its own copy of `std`, so the application's hook is not touched.
        panic::set_hook(Box::new(|_| {}));
    }
    *version = (*version).min(INTERFACE_VERSION);
    vk::Result::SUCCESS
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn vk_icdGetInstanceProcAddr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    table::get_instance_proc_addr(instance, name)
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn vk_icdGetPhysicalDeviceProcAddr(
    _: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    table::physical_device(CStr::from_ptr(name).to_str().ok()?)
}
