//! A pipeline that has been created.

use super::code::Code;
use super::compile::{Compiled, Listing};
use super::graphics::{Graphics, Unlinked};
use crate::error::{Error, Result};
use crate::object::draw_state::DrawState;
use crate::wj::Target;
use ash::vk;
use std::sync::Arc;

pub struct Pipeline {
    /// `None` if it has none of its own: a library without shaders, or libraries that are linked at the draw.
    pub code: Option<Arc<Code>>,
    /// For each stage, if the program asked for them.
    pub listings: Vec<[Listing; 2]>,
    graphics: Option<Graphics>,
}

impl Pipeline {
    pub fn new(
        compiled: Option<Compiled>,
        mut graphics: Option<Graphics>,
        is_library: bool,
        target: Target,
    ) -> Result<Self> {
        let (binary, listings) = compiled.map(|compiled| (compiled.binary, compiled.listings)).unzip();
        let mut code = binary.clone().map(|binary| Code::new(binary, target)).transpose()?;
        if let Some(graphics) = &mut graphics {
            let needs_link = binary.as_ref().map_or(Ok(true), |binary| binary.needs_link())?;
            let is_whole = graphics.compiles_whole && !needs_link;
            match binary {
                Some(binary) if binary.stage()? == vk::ShaderStageFlags::FRAGMENT => {
                    graphics.unlinked.fragment = Some(binary)
                }
                Some(binary) => graphics.unlinked.vertex = Some(binary),
                None => {}
            }
            if !is_whole && !is_library && !graphics.links_at_draw {
                code = Some(graphics.link()?);
            } else if is_whole {
                graphics.unlinked = Unlinked::default();
            }
        }
        Ok(Self { code, listings: listings.unwrap_or_default(), graphics })
    }

    pub fn graphics(&self) -> Result<&Graphics> {
        self.graphics.as_ref().ok_or_else(|| Error::misuse("a compute pipeline is used for graphics"))
    }

    pub fn code(&self) -> Result<Arc<Code>> {
        self.code.clone().ok_or_else(|| Error::misuse("a library is used as a pipeline"))
    }

    pub fn code_for(&self, state: &DrawState) -> Result<Arc<Code>> {
        let graphics = self.graphics()?;
        if graphics.links_at_draw && graphics.unlinked.vertex.is_some() {
            graphics.link_once(state)
        } else {
            self.code()
        }
    }
}
