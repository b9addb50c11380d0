//! Beginning and ending render passes and dynamic rendering, and clearing their attachments.

use crate::api::arguments::{array, objects};
use crate::api::guard::record;
use crate::api::handle::Handle;
use crate::chain::find;
use crate::execution::rendering::{Area, PassInstance, Plan, Slot};
use crate::execution::transfer::ClearValue;
use crate::execution::{Command, Recorder};
use ash::vk;

unsafe fn clear_value(value: &vk::ClearValue) -> ClearValue {
    ClearValue(value.color.uint32)
}

pub unsafe extern "system" fn cmd_begin_pass2(
    commands: vk::CommandBuffer,
    info: *const vk::RenderPassBeginInfo<'_>,
    subpass: *const vk::SubpassBeginInfo<'_>,
) {
    cmd_begin_pass(commands, info, (*subpass).contents);
}

pub unsafe extern "system" fn cmd_begin_pass(
    commands: vk::CommandBuffer,
    info: *const vk::RenderPassBeginInfo<'_>,
    _: vk::SubpassContents,
) {
    let info = &*info;
    record(commands, |recorder| {
        let framebuffer = info.framebuffer.get();
        let given = find::<vk::RenderPassAttachmentBeginInfo<'_>>(info.p_next).copied().unwrap_or_default();
        let given = objects(given.p_attachments, given.attachment_count).map(|view| &view.attachment);
        let pass = info.render_pass.get().clone();
        // The values need not be there if nothing is cleared.
        let clears = pass.attachments.iter().any(|attachment| !attachment.cleared.is_empty());
        let values = array(info.p_clear_values, if clears { info.clear_value_count } else { 0 });
        recorder.begin_pass(PassInstance {
            pass,
            attachments: framebuffer.attachments.iter().chain(given).cloned().collect(),
            clear_values: values.iter().map(|value| clear_value(value)).collect(),
            rect: info.render_area,
            layers: framebuffer.layers,
            next_subpass: 0,
        })
    });
}

pub unsafe extern "system" fn cmd_next_subpass(commands: vk::CommandBuffer, _: vk::SubpassContents) {
    record(commands, Recorder::next_subpass);
}

pub unsafe extern "system" fn cmd_next_subpass2(
    commands: vk::CommandBuffer,
    _: *const vk::SubpassBeginInfo<'_>,
    _: *const vk::SubpassEndInfo<'_>,
) {
    record(commands, Recorder::next_subpass);
}

pub unsafe extern "system" fn cmd_end(commands: vk::CommandBuffer) {
    record(commands, Recorder::end_rendering);
}

pub unsafe extern "system" fn cmd_end_pass2(commands: vk::CommandBuffer, _: *const vk::SubpassEndInfo<'_>) {
    cmd_end(commands);
}

pub unsafe extern "system" fn cmd_begin(commands: vk::CommandBuffer, info: *const vk::RenderingInfo<'_>) {
    let info = &*info;
    record(commands, |recorder| {
        let mut plan =
            Plan::new(Area { rect: info.render_area, layers: 0..info.layer_count, view_mask: info.view_mask });
        let colors = (0..).map(Slot::Color).zip(array(info.p_color_attachments, info.color_attachment_count));
        let depth = info.p_depth_attachment.as_ref().map(|depth| (Slot::Depth, depth));
        let stencil = info.p_stencil_attachment.as_ref().map(|stencil| (Slot::Stencil, stencil));
        for (slot, used) in colors.chain(depth).chain(stencil) {
            let Some(attachment) = used.image_view.get_optional().map(|view| &view.attachment) else { continue };
            plan.attach(slot, attachment);
            if used.load_op == vk::AttachmentLoadOp::CLEAR && !info.flags.contains(vk::RenderingFlags::RESUMING) {
                plan.clear(slot, attachment, clear_value(&used.clear_value), info.view_mask)?;
            }
            if !used.resolve_mode.is_empty()
                && !info.flags.contains(vk::RenderingFlags::SUSPENDING)
                && let Some(target) = used.resolve_image_view.get_optional()
            {
                plan.resolve(slot, attachment, &target.attachment)?;
            }
        }
        recorder.begin_rendering(plan)
    });
}

pub unsafe extern "system" fn cmd_clear_attachments(
    commands: vk::CommandBuffer,
    count: u32,
    clears: *const vk::ClearAttachment,
    rect_count: u32,
    rects: *const vk::ClearRect,
) {
    record(commands, |recorder| {
        for clear in array(clears, count) {
            for slot in Slot::each(clear.aspect_mask, clear.color_attachment as usize) {
                for &rect in array(rects, rect_count) {
                    recorder.push(Command::ClearAttachment { slot, value: clear_value(&clear.clear_value), rect })?;
                }
            }
        }
        Ok(())
    });
}
