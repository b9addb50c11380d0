//! The texture unit: what descriptors mean, texel formats, image layout and filtering.

mod buffer;
mod cube;
mod filter;
mod format;
mod image;
mod request;
mod sampler;

pub use buffer::BufferDescriptor;
pub use format::{Texel, View};
pub use image::Image;
pub use request::Request;
pub use sampler::Sampler;
