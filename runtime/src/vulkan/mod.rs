//! Vulkan's own descriptions, turned into what wavejit's code reads: layouts, descriptors and image memory.
//!
//! Enumerations and flags are passed as Vulkan's numbers. A driver that derives its requests here gets the keys
//! that `wavejit warm` gets.

mod channels;
mod descriptor;
mod format;
mod graphics;
mod image;
mod pipeline;
#[cfg(test)]
mod tests;
mod texel;

pub use channels::attribute_bytes;
pub use descriptor::{Sampler, buffer_descriptor, texel_buffer_descriptor, vertex_buffer_descriptor};
pub use format::TexelFormat;
pub(crate) use graphics::part;
pub use graphics::{ColorAttachment, PipelineState, VertexAttribute, VertexBinding};
pub use image::{Image, ImageView, LevelLayout};
pub use pipeline::{
    DerivedLayout, INDEPENDENT_DYNAMIC_BYTES, RobustnessFeatures, SetBinding, derive_independent_layout, derive_layout,
    derive_robustness,
};
pub use texel::Color;
pub use wavejit_compiler::format::Numeric;
