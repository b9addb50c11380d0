//! What a graphics pipeline asks of the compiler, given its libraries.

use super::recipe;
use crate::api::arguments::objects;
use crate::api::handle::Handle;
use crate::api::owners::Device;
use crate::chain::find;
use crate::error::Result;
use crate::object::pipeline::{ALL_PARTS, Graphics};
use crate::wj::{GraphicsState, Request};
use ash::vk::{self, GraphicsPipelineLibraryFlagsEXT as Parts, PipelineCreateFlags as Flags};
use std::iter;
use std::sync::Arc;

pub unsafe fn describe(
    device: &Device,
    info: &vk::GraphicsPipelineCreateInfo<'_>,
) -> Result<(Option<Request>, Graphics)> {
    let listed = find::<vk::PipelineLibraryCreateInfoKHR<'_>>(info.p_next).copied().unwrap_or_default();
    let libraries = objects(listed.p_libraries, listed.library_count).map(|library| library.graphics());
    let (libraries, is_library) = (libraries.collect::<Result<Vec<_>>>()?, info.flags.contains(Flags::LIBRARY_KHR));
    let own_parts = match find::<vk::GraphicsPipelineLibraryCreateInfoEXT<'_>>(info.p_next) {
        Some(stated) => stated.flags,
        None if is_library || !libraries.is_empty() => Parts::empty(),
        None => ALL_PARTS,
    };
    let read_own = || recipe::read(device, info, own_parts, libraries.iter().all(|library| library.rasterizes));
    let (own, target) =
        ((!own_parts.is_empty()).then(|| read_own().map(Arc::new)).transpose()?, device.physical.target);
    let mut graphics = Graphics::new(&libraries, own.clone(), device.runtime.clone(), target);

    if !is_library && (libraries.is_empty() || info.flags.contains(Flags::LINK_TIME_OPTIMIZATION_EXT)) {
        graphics.compile_whole();
        let whole = graphics.recipe();
        let mut request = whole.request(whole.code_state(&whole.state), target);
        if let Some((request, layout)) = request.as_mut().zip(info.layout.get_optional()) {
            iter::once(&mut request.first)
                .chain(&mut request.fragment)
                .for_each(|shader| shader.bindings = layout.bindings.clone());
        }
        return Ok((request, graphics));
    }
    let Some(own) = own else { return Ok((None, graphics)) };
    if is_library {
        let asked = find::<vk::PipelineRobustnessCreateInfoEXT<'_>>(info.p_next).copied().unwrap_or_default();
        graphics.make_interfaces(&own, device.robust_features.robustness(vk::ShaderStageFlags::VERTEX, &asked)?)?;
    }
    Ok((own.request(GraphicsState { library_parts: own_parts, ..own.code_state(&own.state) }, target), graphics))
}
