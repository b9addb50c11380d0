//! Render passes and framebuffers.

use super::arguments::{Allocator, array, objects, optional_array};
use super::guard;
use super::handle::handles;
use crate::chain::find;
use crate::error::{Error, Result};
use crate::object::render_pass::{AttachmentInfo, Framebuffer, RenderPass, Subpass};
use crate::physical::limits::COLOR_ATTACHMENTS;
use ash::vk::{self, ATTACHMENT_UNUSED};
use std::sync::Arc;

handles! {
    RenderPass => Arc<RenderPass>,
    Framebuffer => Framebuffer,
}

/// Reads the fields that both versions of the structures spell alike.
macro_rules! read_pass {
    ($info:ident, $references:ident) => {{
        let attachments = array($info.p_attachments, $info.attachment_count).iter();
        let subpasses = array($info.p_subpasses, $info.subpass_count).iter().map(|subpass| {
            let numbers =
                |first, count: u32| $references(first, count).iter().map(|reference| reference.attachment).collect();
            Subpass {
                view_mask: 0,
                depth_stencil: subpass
                    .p_depth_stencil_attachment
                    .as_ref()
                    .map_or(ATTACHMENT_UNUSED, |depth| depth.attachment),
                inputs: numbers(subpass.p_input_attachments, subpass.input_attachment_count),
                colors: numbers(subpass.p_color_attachments, subpass.color_attachment_count),
                resolves: numbers(subpass.p_resolve_attachments, subpass.color_attachment_count),
                depth_resolve: ATTACHMENT_UNUSED,
                stencil_resolve: ATTACHMENT_UNUSED,
            }
        });
        RenderPass {
            attachments: attachments
                .map(|info| AttachmentInfo::new(info.format, info.load_op, info.stencil_load_op))
                .collect(),
            subpasses: subpasses.collect(),
        }
    }};
}

fn checked(pass: RenderPass) -> Result<Arc<RenderPass>> {
    if pass.subpasses.iter().any(|subpass| subpass.colors.len() > COLOR_ATTACHMENTS) {
        return Err(Error::misuse(format!("a subpass has more than {COLOR_ATTACHMENTS} colour attachments")));
    }
    Ok(Arc::new(pass))
}

pub unsafe extern "system" fn create(
    device: vk::Device,
    info: *const vk::RenderPassCreateInfo<'_>,
    _: Allocator<'_>,
    out: *mut vk::RenderPass,
) -> vk::Result {
    guard::create(device, out, |_| {
        let (info, references) = (&*info, optional_array::<vk::AttachmentReference>);
        let mut pass = read_pass!(info, references);
        if let Some(multiview) = find::<vk::RenderPassMultiviewCreateInfo<'_>>(info.p_next) {
            let masks = array(multiview.p_view_masks, multiview.subpass_count);
            pass.subpasses.iter_mut().zip(masks).for_each(|(subpass, &mask)| subpass.view_mask = mask);
        }
        checked(pass)
    })
}

pub unsafe extern "system" fn create2(
    device: vk::Device,
    info: *const vk::RenderPassCreateInfo2<'_>,
    _: Allocator<'_>,
    out: *mut vk::RenderPass,
) -> vk::Result {
    guard::create(device, out, |_| {
        let (info, references) = (&*info, optional_array::<vk::AttachmentReference2<'_>>);
        let mut pass = read_pass!(info, references);
        for (subpass, described) in pass.subpasses.iter_mut().zip(array(info.p_subpasses, info.subpass_count)) {
            subpass.view_mask = described.view_mask;
            if let Some(resolve) = find::<vk::SubpassDescriptionDepthStencilResolve<'_>>(described.p_next)
                && let Some(target) = resolve.p_depth_stencil_resolve_attachment.as_ref()
            {
                let target_for =
                    |mode: vk::ResolveModeFlags| if mode.is_empty() { ATTACHMENT_UNUSED } else { target.attachment };
                subpass.depth_resolve = target_for(resolve.depth_resolve_mode);
                subpass.stencil_resolve = target_for(resolve.stencil_resolve_mode);
            }
        }
        checked(pass)
    })
}

pub unsafe extern "system" fn granularity(_: vk::Device, _: vk::RenderPass, out: *mut vk::Extent2D) {
    out.write(vk::Extent2D { width: 1, height: 1 });
}

pub unsafe extern "system" fn create_framebuffer(
    device: vk::Device,
    info: *const vk::FramebufferCreateInfo<'_>,
    _: Allocator<'_>,
    out: *mut vk::Framebuffer,
) -> vk::Result {
    let info = &*info;
    let count = if info.flags.contains(vk::FramebufferCreateFlags::IMAGELESS) { 0 } else { info.attachment_count };
    guard::create(device, out, |_| {
        let attachments = objects(info.p_attachments, count).map(|view| view.attachment.clone()).collect();
        Ok(Framebuffer { attachments, layers: info.layers })
    })
}
