//! What a graphics pipeline asks of the compiler, given its libraries.

use super::recipe;
use crate::api::arguments::objects;
use crate::api::handle::Handle;
use crate::api::owners::Device;
use crate::chain::find;
use crate::error::Result;
use crate::object::pipeline::{ALL_PARTS, Graphics, Recipe};
use crate::wj::{GraphicsState, Request};
use ash::vk::{self, GraphicsPipelineLibraryFlagsEXT as Parts, PipelineCreateFlags as Flags};

pub unsafe fn describe(
    device: &Device,
    info: &vk::GraphicsPipelineCreateInfo<'_>,
) -> Result<(Option<Request>, Graphics)> {
    let listed = find::<vk::PipelineLibraryCreateInfoKHR<'_>>(info.p_next).copied().unwrap_or_default();
    let libraries = objects(listed.p_libraries, listed.library_count).map(|library| library.graphics());
    let (mut libraries, is_library) = (libraries.collect::<Result<Vec<_>>>()?, info.flags.contains(Flags::LIBRARY_KHR));
    let own_parts = match find::<vk::GraphicsPipelineLibraryCreateInfoEXT<'_>>(info.p_next) {
        Some(stated) => stated.flags,
        None if is_library || !libraries.is_empty() => Parts::empty(),
        None => ALL_PARTS,
    };
    let mut whole = Recipe::default();
    libraries.iter().for_each(|library| whole.include(&library.recipe));
    let own = recipe::read(device, info, own_parts, whole.rasterizes())?;
    whole.include(&own);

    let target = device.physical.target;
    let is_optimized = libraries.is_empty() || info.flags.contains(Flags::LINK_TIME_OPTIMIZATION_EXT);
    let request = if !is_library && is_optimized {
        libraries.clear();
        if let Some(layout) = info.layout.get_optional() {
            whole
                .vertex
                .iter_mut()
                .chain(&mut whole.fragment)
                .for_each(|shader| shader.bindings = layout.bindings.clone());
        }
        whole.request(whole.code_state(&whole.state), target)
    } else {
        own.request(GraphicsState { library_parts: own_parts, ..own.code_state(&own.state) }, target)
    };
    Ok((request, Graphics::new(whole, &libraries, device.runtime.clone(), target)))
}
