//! What draws render to. A subpass and dynamic rendering both come to clears, a `Rendering`, and resolves.

use super::transfer::{self, ClearValue, Transfers};
use crate::error::Result;
use crate::object::image::Attachment;
use crate::object::render_pass::RenderPass;
use crate::object::texels::Texels;
use crate::physical::limits::COLOR_ATTACHMENTS;
use ash::vk::{self, ImageAspectFlags as Aspect};
use std::ops::Range;
use std::sync::Arc;

#[derive(Clone, Default)]
pub struct Area {
    pub rect: vk::Rect2D,
    pub layers: Range<u32>,
    /// Unless this is zero, the layers are its bits.
    pub view_mask: u32,
}

impl Area {
    pub fn views(&self) -> impl Iterator<Item = u32> {
        (0..u32::BITS).filter(|view| self.view_mask >> view & 1 != 0)
    }

    fn parts_of(&self, texels: &Texels) -> impl Iterator<Item = Result<Texels>> {
        let vk::Rect2D { offset, extent } = self.rect;
        let runs = self.views().map(|view| view..view + 1).chain((self.view_mask == 0).then(|| self.layers.clone()));
        runs.map(move |layers| {
            let origin = [offset.x.max(0) as u32, offset.y.max(0) as u32, layers.start];
            texels.clipped(origin, [extent.width, extent.height, layers.len() as u32])
        })
    }

    fn clear(&self, texels: &Texels, aspect: Aspect, value: ClearValue) -> Result<Transfers> {
        self.parts_of(texels).map(|part| transfer::clear(part?, aspect, value)).collect()
    }
}

#[derive(Default)]
pub struct Rendering {
    pub area: Area,
    pub colors: [Option<Texels>; COLOR_ATTACHMENTS],
    pub depth: Option<Texels>,
    pub stencil: Option<Texels>,
}

/// Which of a rendering's attachments is meant.
#[derive(Clone, Copy)]
pub enum Slot {
    Color(usize),
    Depth,
    Stencil,
}

impl Slot {
    fn aspect(self) -> Aspect {
        match self {
            Self::Color(_) => Aspect::COLOR,
            Self::Depth => Aspect::DEPTH,
            Self::Stencil => Aspect::STENCIL,
        }
    }

    fn of(self, attachment: &Attachment) -> Option<&Texels> {
        match self {
            Self::Color(_) => attachment.color.as_ref(),
            Self::Depth => attachment.depth.as_ref(),
            Self::Stencil => attachment.stencil.as_ref(),
        }
    }

    pub fn each(aspects: Aspect, color: usize) -> impl Iterator<Item = Self> {
        [Self::Color(color), Self::Depth, Self::Stencil].into_iter().filter(move |slot| aspects.contains(slot.aspect()))
    }
}

impl Rendering {
    pub fn attachments(&self) -> impl Iterator<Item = &Texels> {
        self.colors.iter().chain([&self.depth, &self.stencil]).flatten()
    }

    /// `vkCmdClearAttachments`. An attachment that is not in use is left alone.
    pub fn clear(&self, slot: Slot, value: ClearValue, rect: &vk::ClearRect) -> Result<Transfers> {
        let texels = match slot {
            Slot::Color(index) => self.colors.get(index).and_then(Option::as_ref),
            Slot::Depth => self.depth.as_ref(),
            Slot::Stencil => self.stencil.as_ref(),
        };
        let layers = rect.base_array_layer..rect.base_array_layer.saturating_add(rect.layer_count);
        let area = Area { rect: rect.rect, layers, view_mask: self.area.view_mask };
        texels.map_or(Ok(Vec::new()), |texels| area.clear(texels, slot.aspect(), value))
    }
}

/// A rendering, with what comes before and after its draws.
#[derive(Default)]
pub struct Plan {
    pub clears: Transfers,
    pub rendering: Rendering,
    pub resolves: Transfers,
}

impl Plan {
    pub fn new(area: Area) -> Self {
        Self { rendering: Rendering { area, ..Default::default() }, ..Default::default() }
    }

    pub fn attach(&mut self, slot: Slot, attachment: &Attachment) {
        let texels = slot.of(attachment).cloned();
        match slot {
            Slot::Color(index) => self.rendering.colors[index] = texels,
            Slot::Depth => self.rendering.depth = texels,
            Slot::Stencil => self.rendering.stencil = texels,
        }
    }

    pub fn clear(&mut self, slot: Slot, attachment: &Attachment, value: ClearValue, view_mask: u32) -> Result<()> {
        if let Some(texels) = slot.of(attachment) {
            self.clears.extend(Area { view_mask, ..self.rendering.area.clone() }.clear(
                texels,
                slot.aspect(),
                value,
            )?);
        }
        Ok(())
    }

    pub fn resolve(&mut self, slot: Slot, source: &Attachment, target: &Attachment) -> Result<()> {
        let (area, Some(source), Some(target)) = (&self.rendering.area, slot.of(source), slot.of(target)) else {
            return Ok(());
        };
        for (source, target) in area.parts_of(source).zip(area.parts_of(target)) {
            self.resolves.push(transfer::resolve(source?, target?, slot.aspect())?);
        }
        Ok(())
    }
}

/// A render pass that has begun.
pub struct PassInstance {
    pub pass: Arc<RenderPass>,
    pub attachments: Vec<Attachment>,
    pub clear_values: Vec<ClearValue>,
    pub rect: vk::Rect2D,
    pub layers: u32,
    pub next_subpass: u32,
}

impl PassInstance {
    pub fn plan_next_subpass(&mut self) -> Result<Plan> {
        let (index, subpass) = (self.next_subpass as usize, self.pass.subpass(self.next_subpass)?);
        self.next_subpass += 1;
        let mut plan = Plan::new(Area { rect: self.rect, layers: 0..self.layers, view_mask: subpass.view_mask });
        let described = self.pass.attachments.iter().zip(&self.attachments).zip(&self.clear_values);
        for (number, ((info, attachment), &value)) in (0..).zip(described) {
            if let Some(views) = self.pass.first_use(index, number) {
                Slot::each(info.cleared, 0).try_for_each(|slot| plan.clear(slot, attachment, value, views))?;
            }
        }
        let resolve_of = |color: usize| subpass.resolves.get(color).copied().unwrap_or(vk::ATTACHMENT_UNUSED);
        let colors =
            subpass.colors.iter().enumerate().map(|(color, &number)| (Slot::Color(color), number, resolve_of(color)));
        let depth = (Slot::Depth, subpass.depth_stencil, subpass.depth_resolve);
        for (slot, number, resolve) in
            colors.chain([depth, (Slot::Stencil, subpass.depth_stencil, subpass.stencil_resolve)])
        {
            let Some(attachment) = self.attachments.get(number as usize) else { continue };
            plan.attach(slot, attachment);
            if let Some(target) = self.attachments.get(resolve as usize) {
                plan.resolve(slot, attachment, target)?;
            }
        }
        Ok(plan)
    }
}
