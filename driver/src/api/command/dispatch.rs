//! Dispatches.

use crate::api::guard::record;
use crate::api::handle::Handle;
use crate::execution::Groups;
use ash::vk;

pub unsafe extern "system" fn cmd_dispatch(commands: vk::CommandBuffer, x: u32, y: u32, z: u32) {
    cmd_dispatch_base(commands, 0, 0, 0, x, y, z);
}

pub unsafe extern "system" fn cmd_dispatch_base(
    commands: vk::CommandBuffer,
    base_x: u32,
    base_y: u32,
    base_z: u32,
    x: u32,
    y: u32,
    z: u32,
) {
    record(commands, |recorder| recorder.dispatch(Groups::Direct { base: [base_x, base_y, base_z], count: [x, y, z] }));
}

pub unsafe extern "system" fn cmd_dispatch_indirect(
    commands: vk::CommandBuffer,
    buffer: vk::Buffer,
    offset: vk::DeviceSize,
) {
    record(commands, |recorder| {
        let counts = buffer.get().region()?.slice(offset, size_of::<vk::DispatchIndirectCommand>() as u64)?;
        recorder.dispatch(Groups::Indirect(counts))
    });
}
