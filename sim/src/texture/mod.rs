//! The texture unit: what descriptors mean, texel formats, image layout and filtering.

mod buffer;
mod cube;
mod format;
mod image;
mod sampler;

pub use buffer::BufferDescriptor;
pub use format::{Texel, View};
pub use image::Image;
pub use sampler::{Request, Sampler};
