//! A descriptor set's memory, which shaders read in place.

use super::layout::{Binding, DYNAMIC_WORDS, SetLayout};
use crate::error::{Error, Result};
use crate::fallible;
use crate::object::memory::OVERREAD_BYTES;
use crate::wj::{self, SamplerDescriptor};
use ash::vk::{self, DescriptorType as Type};
use std::alloc::{Layout, alloc_zeroed};
use std::iter;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

const BLOCK_WORDS: usize = 4;

/// Atomics, because update-after-bind lets the host write a set while a dispatch reads it.
#[repr(align(16))]
struct Block([AtomicU32; BLOCK_WORDS]);

/// The pages of a large set are not touched until they are written.
#[allow(unsafe_code)]
fn zeroed_blocks(count: usize) -> Result<Box<[Block]>> {
    let layout = Layout::array::<Block>(count.max(1)).map_err(|_| vk::Result::ERROR_OUT_OF_HOST_MEMORY)?;
    fallible::check_reserve()?;
    // SAFETY: the layout is not empty, and it is that of the box. Zeros make a `Block`.
    unsafe {
        let first = NonNull::new(alloc_zeroed(layout)).ok_or(vk::Result::ERROR_OUT_OF_HOST_MEMORY)?;
        Ok(Box::from_raw(ptr::slice_from_raw_parts_mut(first.cast().as_ptr(), count.max(1))))
    }
}

pub struct Set {
    layout: Arc<SetLayout>,
    blocks: Box<[Block]>,
    /// Those in use; padding follows.
    words: usize,
}

impl Set {
    /// Robust code may index a variable array up to its layout's count, so for it, all of that must be there.
    pub fn new(layout: Arc<SetLayout>, variable_count: u32, is_robust: bool) -> Result<Self> {
        let words = layout.words(if is_robust { u32::MAX } else { variable_count });
        let blocks = words.div_ceil(BLOCK_WORDS) + OVERREAD_BYTES as usize / size_of::<Block>();
        let set = Self { layout, blocks: zeroed_blocks(blocks)?, words };
        for binding in &set.layout.bindings {
            let slots = (0..).map_while(|index| set.slot(binding, index));
            binding.info.immutable_samplers.iter().zip(slots).for_each(|(sampler, slot)| slot.write_sampler(sampler));
        }
        Ok(set)
    }

    pub fn duplicate(&self) -> Result<Self> {
        let copy = |block: &Block| Block(block.0.each_ref().map(|word| word.load(Relaxed).into()));
        let blocks = fallible::collect(self.blocks.iter().map(copy))?.into();
        Ok(Self { layout: self.layout.clone(), blocks, words: self.words })
    }

    pub fn layout(&self) -> &Arc<SetLayout> {
        &self.layout
    }

    /// The address and size of what a shader reads.
    pub fn visible(&self) -> (u64, usize) {
        let start = self.layout.dynamic_buffers * DYNAMIC_WORDS;
        (self.blocks[start / BLOCK_WORDS..].as_ptr() as u64, (self.words - start) * size_of::<u32>())
    }

    /// The address and size of each, in the order of their dynamic offsets. A null one is all zeros.
    pub fn dynamic_buffers(&self) -> impl Iterator<Item = (u64, u64)> {
        let pair =
            |word: usize| u64::from(self.word(word).load(Relaxed)) | u64::from(self.word(word + 1).load(Relaxed)) << 32;
        (0..self.layout.dynamic_buffers)
            .map(move |index| (pair(index * DYNAMIC_WORDS), pair(index * DYNAMIC_WORDS + 2)))
    }

    /// The slots of an update, which runs on into the next bindings when it passes the end of one.
    pub fn slots(&self, number: u32, element: u32, count: u32) -> impl Iterator<Item = Result<Slot<'_>>> {
        let all = &self.layout.bindings;
        let bindings =
            all.binary_search_by_key(&number, |binding| binding.info.number).map_or(&[][..], |first| &all[first..]);
        let (mut skipped, count) =
            bindings.first().map_or((0, count as usize), |first| (first.info.slots(element), first.info.slots(count)));
        let slots = bindings.iter().flat_map(move |binding| {
            let length = binding.info.slots(binding.info.count);
            let first = skipped.min(length);
            skipped -= first;
            (first..length).map(move |index| self.slot(binding, index))
        });
        let past_the_end = move || Error::misuse(format!("an update of binding {number} does not fit in its set"));
        slots.chain(iter::repeat_with(|| None)).take(count).map(move |slot| slot.ok_or_else(past_the_end))
    }

    pub fn copy_from(&self, source: &Self, copy: &vk::CopyDescriptorSet<'_>) -> Result<()> {
        let sources = source.slots(copy.src_binding, copy.src_array_element, copy.descriptor_count);
        let targets = self.slots(copy.dst_binding, copy.dst_array_element, copy.descriptor_count);
        sources.zip(targets).try_for_each(|(source, target)| target?.copy_from(&source?))
    }

    fn slot<'a>(&'a self, binding: &'a Binding, index: usize) -> Option<Slot<'a>> {
        let start = binding.start + index * binding.slot_words;
        (start + binding.slot_words <= self.words).then_some(Slot { set: self, binding, start })
    }

    fn word(&self, index: usize) -> &AtomicU32 {
        &self.blocks[index / BLOCK_WORDS].0[index % BLOCK_WORDS]
    }

    fn write(&self, start: usize, words: &[u32]) {
        (start..).zip(words).for_each(|(index, &word)| self.word(index).store(word, Relaxed));
    }
}

/// One descriptor, or one word of inline data.
pub struct Slot<'a> {
    set: &'a Set,
    binding: &'a Binding,
    start: usize,
}

impl Slot<'_> {
    pub fn kind(&self) -> Type {
        self.binding.info.kind
    }

    pub fn takes_sampler(&self) -> bool {
        matches!(self.kind(), Type::SAMPLER | Type::COMBINED_IMAGE_SAMPLER)
            && self.binding.info.immutable_samplers.is_empty()
    }

    pub fn write(&self, words: &[u32]) {
        self.set.write(self.start, words);
    }

    pub fn write_sampler(&self, sampler: &SamplerDescriptor) {
        self.set.write(self.start + self.binding.sampler_start, sampler);
    }

    /// An address of zero is the null descriptor.
    pub fn write_buffer(&self, address: u64, size: u64) {
        if self.binding.info.is_dynamic() {
            self.write(&[address as u32, (address >> 32) as u32, size as u32, (size >> 32) as u32]);
        } else {
            self.write(&wj::buffer_descriptor(address, size));
        }
    }

    fn copy_from(&self, source: &Self) -> Result<()> {
        if source.kind() != self.kind() {
            return Err(Error::misuse(format!("a copy to binding {} has the wrong type", self.binding.info.number)));
        }
        let keeps_sampler = !self.binding.info.immutable_samplers.is_empty();
        for word in 0..if keeps_sampler { self.binding.sampler_start } else { self.binding.slot_words } {
            self.set.word(self.start + word).store(source.set.word(source.start + word).load(Relaxed), Relaxed);
        }
        Ok(())
    }
}
