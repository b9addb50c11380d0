//! The shapes that entry points share. Each stops a panic and reports an error's message.

use super::arguments::Allocator;
use super::handle::{Handle, handles};
use super::owners::Device;
use crate::error::{Result, catch};
use crate::execution::{CommandBuffer, Recorder};
use crate::fallible;
use crate::log::Log;
use ash::vk;

handles! {
    CommandBuffer => CommandBuffer,
}

pub fn status(log: &Log, body: impl FnOnce() -> Result<()>) -> vk::Result {
    catch(body).inspect_err(|error| log.report(error)).map_or_else(|error| error.code, |()| vk::Result::SUCCESS)
}

pub unsafe fn on_device(device: vk::Device, body: impl FnOnce(&Device) -> Result<()>) -> vk::Result {
    let device = device.get();
    status(device.log(), || body(device))
}

/// For an entry point that has no way to fail.
pub unsafe fn best_effort(device: vk::Device, body: impl FnOnce(&Device) -> Result<()>) {
    let _ = on_device(device, body);
}

pub unsafe fn create<H: Handle>(
    device: vk::Device,
    out: *mut H,
    make: impl FnOnce(&Device) -> Result<H::Object>,
) -> vk::Result {
    out.write(H::from_raw(0));
    on_device(device, |device| {
        fallible::check_reserve()?;
        make(device).map(|object| out.write(H::create(object)))
    })
}

pub unsafe extern "system" fn destroy<H: Handle>(device: vk::Device, handle: H, _: Allocator<'_>) {
    best_effort(device, |_| {
        handle.destroy();
        Ok(())
    });
}

pub unsafe fn record(commands: vk::CommandBuffer, command: impl FnOnce(&mut Recorder) -> Result<()>) {
    commands.get().record(command);
}
