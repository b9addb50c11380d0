//! The parts of a request that come from a pipeline's layout and its device's features.

use crate::guest::memory;
use crate::layout::{Binding, BindingKind, descriptor, root};
use crate::{Error, ErrorKind, Result, Robustness};

/// A `VkDescriptorSetLayoutBinding`, with the number of its set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SetBinding {
    pub set: u32,
    pub binding: u32,
    pub descriptor_type: u32,
    pub count: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DerivedLayout {
    /// In the order given.
    pub bindings: Vec<Binding>,
    /// Of the first eight sets. A set's size does not depend on its number, so derive a later one alone as set 0.
    pub set_bytes: [u32; root::MAX_SETS as usize],
}

/// Keeps inline data as aligned as descriptors are.
const BINDING_ALIGNMENT: u32 = 16;

/// Packs each set in ascending order of binding, and the dynamic buffers in ascending order of set and binding.
pub fn derive_layout(described: &[SetBinding]) -> Result<DerivedLayout> {
    place(described, false)
}

/// The room that each set of an independent layout has for its dynamic buffers: 32 descriptors.
pub const INDEPENDENT_DYNAMIC_BYTES: u32 = 32 * descriptor::BUFFER;

/// The same for a layout with `VK_PIPELINE_LAYOUT_CREATE_INDEPENDENT_SETS_BIT_EXT`, whose libraries each see only some
/// of the sets: the dynamic buffers of set n start at n times [`INDEPENDENT_DYNAMIC_BYTES`].
pub fn derive_independent_layout(described: &[SetBinding]) -> Result<DerivedLayout> {
    place(described, true)
}

fn place(described: &[SetBinding], is_independent: bool) -> Result<DerivedLayout> {
    const SETS: usize = root::MAX_SETS_WITH_PREFIX as usize;
    memory::ensure(described.len().saturating_mul(4 * size_of::<Binding>()))?;
    let mut bindings = described.iter().map(unplaced).collect::<Result<Vec<_>>>()?;
    let mut ascending: Vec<&mut Binding> = bindings.iter_mut().collect();
    ascending.sort_by_key(|binding| (binding.set, binding.binding));

    let (mut set_bytes, mut dynamic_bytes) = ([0; SETS], 0);
    let mut previous = None;
    for binding in ascending {
        let (set, number) = (binding.set, binding.binding);
        if previous.replace((set, number)) == Some((set, number)) {
            return Err(Error::invalid(format!("set {set} has binding {number} twice")));
        }
        let too_large = |message: String| Error::new(ErrorKind::LimitExceeded, message);
        let end = set_bytes.get_mut(set as usize);
        let end = end.ok_or_else(|| too_large(format!("set {set} is past the limit of {SETS} sets")))?;
        if is_independent {
            dynamic_bytes = (set * INDEPENDENT_DYNAMIC_BYTES).max(dynamic_bytes);
        }
        let end = if binding.kind.is_dynamic() { &mut dynamic_bytes } else { end };
        binding.offset = *end;
        let bytes = u64::from(binding.count) * u64::from(binding.stride);
        *end = u32::try_from(u64::from(*end) + bytes.next_multiple_of(BINDING_ALIGNMENT.into()))
            .map_err(|_| too_large(format!("set {set} needs 4 GiB or more")))?;
        if is_independent && dynamic_bytes > (set + 1) * INDEPENDENT_DYNAMIC_BYTES {
            return Err(too_large(format!("independent set {set} has more than 32 dynamic buffers")));
        }
    }
    Ok(DerivedLayout { bindings, set_bytes: std::array::from_fn(|set| set_bytes[set]) })
}

fn unplaced(&SetBinding { set, binding, descriptor_type, count }: &SetBinding) -> Result<Binding> {
    const SAMPLER: u32 = 0;
    const COMBINED_IMAGE_SAMPLER: u32 = 1;
    const SAMPLED_IMAGE: u32 = 2;
    const STORAGE_IMAGE: u32 = 3;
    const UNIFORM_TEXEL_BUFFER: u32 = 4;
    const STORAGE_TEXEL_BUFFER: u32 = 5;
    const UNIFORM_BUFFER: u32 = 6;
    const STORAGE_BUFFER: u32 = 7;
    const UNIFORM_BUFFER_DYNAMIC: u32 = 8;
    const STORAGE_BUFFER_DYNAMIC: u32 = 9;
    const INPUT_ATTACHMENT: u32 = 10;
    const INLINE_UNIFORM_BLOCK: u32 = 1_000_138_000;
    const ACCELERATION_STRUCTURE: u32 = 1_000_150_000;
    const ACCELERATION_STRUCTURE_NV: u32 = 1_000_165_000;
    const MUTABLE: u32 = 1_000_351_000;

    let (kind, stride) = match descriptor_type {
        SAMPLER => (BindingKind::Descriptors, descriptor::SAMPLER),
        COMBINED_IMAGE_SAMPLER => (BindingKind::Descriptors, descriptor::COMBINED),
        SAMPLED_IMAGE | STORAGE_IMAGE | INPUT_ATTACHMENT => (BindingKind::Descriptors, descriptor::IMAGE),
        UNIFORM_TEXEL_BUFFER | STORAGE_TEXEL_BUFFER => (BindingKind::Descriptors, descriptor::TEXEL_BUFFER),
        UNIFORM_BUFFER | STORAGE_BUFFER => (BindingKind::Descriptors, descriptor::BUFFER),
        UNIFORM_BUFFER_DYNAMIC | STORAGE_BUFFER_DYNAMIC => (BindingKind::DynamicBuffer, descriptor::BUFFER),
        // A shader that uses one is refused, but others share its layout.
        ACCELERATION_STRUCTURE | ACCELERATION_STRUCTURE_NV => (BindingKind::Descriptors, descriptor::BUFFER),
        // Any descriptor fits, at the start of its slot; a sampler too.
        MUTABLE => (BindingKind::Descriptors, descriptor::IMAGE),
        INLINE_UNIFORM_BLOCK => (BindingKind::InlineBytes, 1),
        other => {
            let message = format!("set {set}, binding {binding}: VkDescriptorType {other} is not supported");
            return Err(Error::unsupported(message));
        }
    };
    let sampler_offset = if descriptor_type == COMBINED_IMAGE_SAMPLER { descriptor::IMAGE } else { 0 };
    Ok(Binding::new(set, binding, kind, count).at(0, stride).with_sampler_offset(sampler_offset))
}

/// The features of a device that make accesses robust by default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RobustnessFeatures {
    /// `robustBufferAccess` or `robustBufferAccess2`.
    pub buffers: bool,
    /// `robustImageAccess` or `robustImageAccess2`. Image accesses are robust in all code, so this changes nothing:
    /// Fossilize does not always record it, and a key that depended on it would miss.
    pub images: bool,
    pub null_descriptor: bool,
}

/// `behaviors` are a `VkPipelineRobustnessCreateInfo`'s `storageBuffers`, `uniformBuffers` and `images`: the
/// stage's if it has one, else the pipeline's, else zeros.
pub fn derive_robustness(device: RobustnessFeatures, behaviors: [u32; 3]) -> Robustness {
    const DEVICE_DEFAULT: u32 = 0;
    const DISABLED: u32 = 1;
    // No pipeline can opt out of null descriptors, and only robust code survives them.
    let robust = |behavior: u32, by_default: bool| {
        device.null_descriptor || if behavior == DEVICE_DEFAULT { by_default } else { behavior != DISABLED }
    };
    Robustness::default()
        .with_storage_buffers(robust(behaviors[0], device.buffers))
        .with_uniform_buffers(robust(behaviors[1], device.buffers))
        .with_images(robust(behaviors[2], false))
}
