//! Vertex attributes.

use super::PipelineState;
use crate::vulkan::channels::attribute_channels;
use crate::{Error, ErrorKind, Result};
use wavejit_compiler::state::{Attribute, MAX_ATTRIBUTES};

const MAX_BINDINGS: u32 = 32;

/// A `VkVertexInputBindingDescription`. Its stride is in the buffer's descriptor, not in the code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct VertexBinding {
    pub binding: u32,
    pub input_rate: u32,
    /// For the instance rate: 1, unless the pipeline states another.
    pub divisor: u32,
}

/// A `VkVertexInputAttributeDescription`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct VertexAttribute {
    pub location: u32,
    pub binding: u32,
    pub format: u32,
    pub offset: u32,
}

pub(super) fn attributes(given: &PipelineState) -> Result<Vec<Attribute>> {
    let mut bindings = [None; MAX_BINDINGS as usize];
    for binding in &given.vertex_bindings {
        let slot = bindings.get_mut(binding.binding as usize);
        if slot.ok_or_else(|| past_limit("vertex binding", binding.binding))?.replace(binding).is_some() {
            return Err(Error::invalid(format!("vertex binding {} is described twice", binding.binding)));
        }
    }
    let (mut attributes, mut taken) = (Vec::new(), [false; MAX_ATTRIBUTES]);
    for &VertexAttribute { location, binding, format, offset } in &given.vertex_attributes {
        let about = |fault: &str| format!("the attribute at location {location} {fault}");
        let described = bindings.get(binding as usize).copied().flatten();
        let described = described.ok_or_else(|| Error::invalid(about(&format!("has no binding {binding}"))))?;
        let unsupported = || Error::unsupported(about(&format!("has VkFormat {format}, which cannot be fetched")));
        let format = attribute_channels(format).ok_or_else(unsupported)?;
        for slot in (location as usize..).take(if format.bits[2] == 64 { 2 } else { 1 }) {
            if std::mem::replace(taken.get_mut(slot).ok_or_else(|| past_limit("location", location))?, true) {
                return Err(Error::invalid(about("overlaps another")));
            }
        }
        let divisor = match described.input_rate {
            0 => None,
            1 => Some(described.divisor),
            other => return Err(Error::invalid(format!("{other} is not a VkVertexInputRate"))),
        };
        attributes.push(Attribute { location: location as u8, buffer: binding as u8, offset, format, divisor });
    }
    attributes.sort_by_key(|attribute| attribute.location);
    Ok(attributes)
}

fn past_limit(what: &str, number: u32) -> Error {
    Error::new(ErrorKind::LimitExceeded, format!("{what} {number} does not fit in the 32 that there are"))
}
