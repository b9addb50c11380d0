//! Where each binding lies. The library decides, so that `wavejit warm` makes the same requests.

use crate::error::{Error, Result};
use crate::physical::limits::{DESCRIPTORS, DYNAMIC_BUFFERS, INLINE_BLOCK_BYTES};
use crate::wj::{self, BufferDescriptor, SamplerDescriptor, VulkanBinding};
use ash::vk::{self, DescriptorType as Type};
use std::sync::Arc;

/// Room for the most descriptors of every kind at once.
const MAX_SET_BYTES: u32 = 256 << 20;
const WORD_BYTES: usize = size_of::<u32>();
/// A set keeps a dynamic buffer as an address and a size, in the room of a descriptor.
pub const DYNAMIC_WORDS: usize = size_of::<BufferDescriptor>() / WORD_BYTES;

#[derive(PartialEq, Eq)]
pub struct BindingInfo {
    pub number: u32,
    pub kind: Type,
    /// Descriptors, or bytes of inline data.
    pub count: u32,
    pub has_variable_count: bool,
    /// Empty, or one for each descriptor.
    pub immutable_samplers: Vec<SamplerDescriptor>,
}

impl BindingInfo {
    pub fn is_dynamic(&self) -> bool {
        matches!(self.kind, Type::UNIFORM_BUFFER_DYNAMIC | Type::STORAGE_BUFFER_DYNAMIC)
    }

    /// A slot is a descriptor, or one word of inline data.
    pub fn slots(&self, elements: u32) -> usize {
        elements as usize / if self.kind == Type::INLINE_UNIFORM_BLOCK { WORD_BYTES } else { 1 }
    }

    fn describe(&self, set: u32) -> VulkanBinding {
        VulkanBinding { set, binding: self.number, descriptor_type: self.kind.as_raw() as u32, count: self.count }
    }
}

/// Places are in words of the set's memory, where dynamic buffers come before all that a shader reads.
#[derive(PartialEq, Eq)]
pub struct Binding {
    pub info: BindingInfo,
    pub start: usize,
    pub slot_words: usize,
    /// From the start of a slot.
    pub sampler_start: usize,
}

#[derive(PartialEq, Eq)]
pub struct SetLayout {
    /// By ascending number.
    pub bindings: Vec<Binding>,
    pub dynamic_buffers: usize,
    words: usize,
}

impl SetLayout {
    pub fn new(mut infos: Vec<BindingInfo>) -> Result<Self> {
        infos.sort_by_key(|info| info.number);
        let (places, bytes) = wj::derive_layout(&infos.iter().map(|info| info.describe(0)).collect::<Vec<_>>())?;
        let dynamic_buffers = infos.iter().filter(|info| info.is_dynamic()).map(|info| info.count as usize).sum();
        check_dynamic_buffers(dynamic_buffers)?;
        if bytes > MAX_SET_BYTES {
            let message = format!("a descriptor set of {bytes} bytes is past the limit of {MAX_SET_BYTES}");
            return Err(Error::new(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY, message));
        }
        let dynamic_words = dynamic_buffers * DYNAMIC_WORDS;
        let place = |(info, place): (BindingInfo, wj::Binding)| Binding {
            start: place.offset as usize / WORD_BYTES + if info.is_dynamic() { 0 } else { dynamic_words },
            slot_words: (place.stride as usize).div_ceil(WORD_BYTES),
            sampler_start: place.sampler_offset as usize / WORD_BYTES,
            info,
        };
        let bindings = infos.into_iter().zip(places).map(place).collect();
        Ok(Self { bindings, dynamic_buffers, words: dynamic_words + bytes as usize / WORD_BYTES })
    }

    fn variable_binding(&self) -> Option<&Binding> {
        self.bindings.last().filter(|last| last.info.has_variable_count)
    }

    pub fn max_variable_count(&self) -> u32 {
        let most = |last: &Binding| {
            if last.info.kind == Type::INLINE_UNIFORM_BLOCK { INLINE_BLOCK_BYTES } else { DESCRIPTORS }
        };
        self.variable_binding().map_or(0, most)
    }

    /// The size of a set. `variable_count` matters only if the last binding has a variable count.
    pub fn words(&self, variable_count: u32) -> usize {
        let end = |last: &Binding| last.start + last.info.slots(variable_count.min(last.info.count)) * last.slot_words;
        self.variable_binding().map_or(self.words, end)
    }
}

fn check_dynamic_buffers(count: usize) -> Result<()> {
    if count > 2 * DYNAMIC_BUFFERS as usize {
        return Err(Error::misuse(format!(
            "a layout has {count} dynamic buffers; the limit is {DYNAMIC_BUFFERS} of each kind"
        )));
    }
    Ok(())
}

pub struct PipelineSet {
    pub layout: Arc<SetLayout>,
    /// Where its dynamic buffers start among those of all sets.
    pub first_dynamic: usize,
}

pub struct PipelineLayout {
    /// An independent layout may have holes.
    sets: Vec<Option<PipelineSet>>,
    /// As the compiler takes them.
    pub bindings: Arc<[wj::Binding]>,
}

impl PipelineLayout {
    pub fn new(layouts: impl Iterator<Item = Option<Arc<SetLayout>>>, is_independent: bool) -> Result<Self> {
        let (mut sets, mut described, mut dynamic_buffers) = (Vec::new(), Vec::new(), 0);
        for (index, layout) in (0..).zip(layouts) {
            let Some(layout) = layout else {
                sets.push(None);
                continue;
            };
            described.extend(layout.bindings.iter().map(|binding| binding.info.describe(index)));
            let first_dynamic = if is_independent { index as usize * wj::DYNAMIC_BUFFERS } else { dynamic_buffers };
            dynamic_buffers += layout.dynamic_buffers;
            sets.push(Some(PipelineSet { layout, first_dynamic }));
        }
        if sets.len() > wj::MAX_SETS {
            return Err(Error::misuse(format!("a layout has {} sets; the limit is {}", sets.len(), wj::MAX_SETS)));
        }
        check_dynamic_buffers(dynamic_buffers)?;
        let bindings =
            if is_independent { wj::derive_independent_layout(&described)? } else { wj::derive_layout(&described)?.0 };
        Ok(Self { sets, bindings: bindings.into() })
    }

    pub fn set(&self, index: usize) -> Result<&PipelineSet> {
        self.sets
            .get(index)
            .and_then(Option::as_ref)
            .ok_or_else(|| Error::misuse(format!("the pipeline layout has no set {index}")))
    }
}
