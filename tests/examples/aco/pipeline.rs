//! A pipeline and what is bound to it, as both compilers are told.

use ash::vk;

/// Bytes in the simulator's memory.
#[derive(Clone, Copy)]
pub struct Buffer {
    pub address: u64,
    pub bytes: usize,
}

#[derive(Clone, Copy)]
pub struct Texture {
    pub format: vk::Format,
    pub view: vk::ImageViewType,
    /// The last counts slices or layers.
    pub size: [u32; 3],
    pub levels: u32,
    pub samples: u32,
    /// The bytes at x, y, z and a level. With samples, z counts those of each layer in turn.
    pub texel: fn([u32; 4]) -> Vec<u8>,
}

#[derive(Clone, Copy)]
pub enum Resource {
    Storage(Buffer),
    Uniform(Buffer),
    Sampled(Texture, vk::SamplerCreateInfo<'static>),
    StorageImage(Texture),
}

impl Resource {
    pub fn descriptor_type(&self) -> vk::DescriptorType {
        match self {
            Self::Storage(_) => vk::DescriptorType::STORAGE_BUFFER,
            Self::Uniform(_) => vk::DescriptorType::UNIFORM_BUFFER,
            Self::Sampled(..) => vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
            Self::StorageImage(_) => vk::DescriptorType::STORAGE_IMAGE,
        }
    }
}

/// Each has a binding of its own, numbered as its location.
#[derive(Clone, Copy)]
pub struct Attribute {
    pub buffer: Buffer,
    pub format: vk::Format,
    pub stride: u32,
    pub per_instance: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Color {
    /// `UNDEFINED` leaves a gap.
    pub format: vk::Format,
    /// If it blends: the source's factor. The destination's is one.
    pub blend: Option<vk::BlendFactor>,
}

#[derive(Clone, Default)]
pub struct Pipeline {
    /// A compute module, or a vertex and a fragment one.
    pub modules: Vec<Vec<u8>>,
    /// The bindings of set 0, from 0 on.
    pub resources: Vec<Resource>,
    pub push_constants: Vec<u32>,
    pub attributes: Vec<Attribute>,
    pub topology: vk::PrimitiveTopology,
    pub colors: Vec<Color>,
    pub multisampled: bool,
    pub alpha_to_coverage: bool,
}

impl Pipeline {
    /// Every graphics pipeline has this attachment, so that no export of depth or stencil is dropped.
    pub const DEPTH_STENCIL: vk::Format = vk::Format::D32_SFLOAT_S8_UINT;

    pub fn samples(&self) -> u32 {
        if self.multisampled { 4 } else { 1 }
    }
}
