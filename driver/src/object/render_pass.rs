//! Render passes and framebuffers. Layouts and dependencies are dropped: commands never overlap.

use super::image::Attachment;
use crate::error::{Error, Result};
use ash::vk::{self, ImageAspectFlags as Aspect};

pub struct RenderPass {
    pub attachments: Vec<AttachmentInfo>,
    pub subpasses: Vec<Subpass>,
}

#[derive(Clone, Copy)]
pub struct AttachmentInfo {
    pub format: vk::Format,
    /// What is cleared at its first use.
    pub cleared: Aspect,
}

impl AttachmentInfo {
    pub fn new(format: vk::Format, load: vk::AttachmentLoadOp, stencil_load: vk::AttachmentLoadOp) -> Self {
        let when = |load: vk::AttachmentLoadOp, aspects: Aspect| {
            if load == vk::AttachmentLoadOp::CLEAR { aspects } else { Aspect::empty() }
        };
        Self { format, cleared: when(load, Aspect::COLOR | Aspect::DEPTH) | when(stencil_load, Aspect::STENCIL) }
    }
}

/// Attachments are named by their numbers, or by `VK_ATTACHMENT_UNUSED`.
pub struct Subpass {
    pub view_mask: u32,
    pub inputs: Vec<u32>,
    pub colors: Vec<u32>,
    /// Empty, or one for each colour.
    pub resolves: Vec<u32>,
    pub depth_stencil: u32,
    pub depth_resolve: u32,
    pub stencil_resolve: u32,
}

impl Subpass {
    pub fn uses(&self, attachment: u32) -> bool {
        let depth = [self.depth_stencil, self.depth_resolve, self.stencil_resolve];
        [&self.inputs[..], &self.colors, &self.resolves, &depth].iter().any(|used| used.contains(&attachment))
    }
}

impl RenderPass {
    pub fn subpass(&self, index: u32) -> Result<&Subpass> {
        self.subpasses
            .get(index as usize)
            .ok_or_else(|| Error::misuse(format!("the render pass has no subpass {index}")))
    }

    pub fn format(&self, attachment: u32) -> vk::Format {
        self.attachments.get(attachment as usize).map_or(vk::Format::UNDEFINED, |info| info.format)
    }

    /// The view mask in which a subpass is the first to use an attachment, if it is in any.
    pub fn first_use(&self, subpass: usize, attachment: u32) -> Option<u32> {
        let this = self.subpasses.get(subpass).filter(|this| this.uses(attachment))?;
        let earlier = self.subpasses[..subpass].iter().filter(|earlier| earlier.uses(attachment));
        match earlier.map(|earlier| earlier.view_mask).reduce(|all, views| all | views) {
            None => Some(this.view_mask),
            Some(seen) => Some(this.view_mask & !seen).filter(|&views| views != 0),
        }
    }
}

pub struct Framebuffer {
    /// Empty if it is imageless.
    pub attachments: Vec<Attachment>,
    pub layers: u32,
}
