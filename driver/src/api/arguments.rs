//! Vulkan's conventions for arrays, enumerations and structure chains.

use crate::handle::Handle;
use ash::vk::{self, TaggedStructure};
use std::ffi::c_void;
use std::{iter, slice};

/// The driver has no use for allocation callbacks, and Vulkan lets it ignore them.
pub type Allocator<'a> = *const vk::AllocationCallbacks<'a>;

/// The pointer is not read if `count` is zero.
pub unsafe fn array<'a, T>(first: *const T, count: u32) -> &'a [T] {
    if count == 0 { &[] } else { slice::from_raw_parts(first, count as usize) }
}

pub unsafe fn bytes<'a>(first: *const c_void, count: usize) -> &'a [u8] {
    if count == 0 { &[] } else { slice::from_raw_parts(first.cast(), count) }
}

pub unsafe fn objects<'a, H: Handle + 'a>(first: *const H, count: u32) -> impl Iterator<Item = &'a H::Object> + Clone {
    array(first, count).iter().map(|handle| handle.get())
}

pub unsafe fn write_all<T>(out: *mut T, values: impl IntoIterator<Item = T>) {
    for (index, value) in values.into_iter().enumerate() {
        out.add(index).write(value);
    }
}

/// Answers a call that first asks for a count, and then for that many items.
pub unsafe fn enumerate<T: Copy>(items: &[T], count: *mut u32, out: *mut T) -> vk::Result {
    enumerate_with(items, count, out, |&item, out| out.write(item))
}

pub unsafe fn enumerate_with<I, T>(
    items: &[I],
    count: *mut u32,
    out: *mut T,
    mut write: impl FnMut(&I, *mut T),
) -> vk::Result {
    if out.is_null() {
        count.write(items.len() as u32);
        return vk::Result::SUCCESS;
    }
    *count = (*count).min(items.len() as u32);
    for (index, item) in items[..*count as usize].iter().enumerate() {
        write(item, out.add(index));
    }
    if (*count as usize) < items.len() { vk::Result::INCOMPLETE } else { vk::Result::SUCCESS }
}

/// A structure and all that are chained to it.
pub unsafe fn chain<T>(first: *const T) -> impl Iterator<Item = *mut vk::BaseOutStructure<'static>> {
    let present = |link: *mut vk::BaseOutStructure<'static>| (!link.is_null()).then_some(link);
    iter::successors(present(first.cast_mut().cast()), move |&link| present((*link).p_next))
}

unsafe fn find_link<T: TaggedStructure>(first: *const c_void) -> Option<*mut T> {
    chain(first).find(|&link| (*link).s_type == T::STRUCTURE_TYPE).map(<*mut _>::cast)
}

pub unsafe fn find<'a, T: TaggedStructure>(first: *const c_void) -> Option<&'a T> {
    find_link::<T>(first).map(|link| &*link)
}

/// A chain of structures for the driver to fill in.
pub struct OutChain(*mut c_void);

impl OutChain {
    /// The chain must stay writable while the result lives.
    pub unsafe fn new<T>(first: *mut T) -> Self {
        Self(first.cast())
    }

    /// Overwrites the chain's structure of this type, if it has one, and keeps its place in the chain.
    pub fn put<T: TaggedStructure>(&mut self, value: T) {
        // SAFETY: `new` was promised a writable chain, and a link's tag gives its type.
        unsafe {
            if let Some(link) = find_link::<T>(self.0) {
                let header = link.cast::<vk::BaseOutStructure<'_>>();
                let next = (*header).p_next;
                link.write(value);
                (*header).p_next = next;
            }
        }
    }
}

/// Fills in an output structure and leaves its chain alone.
pub unsafe fn put<T: TaggedStructure>(out: *mut T, value: T) {
    OutChain::new(out).put(value);
}
