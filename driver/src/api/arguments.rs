//! Vulkan's conventions for arrays and enumerations.

use super::handle::Handle;
use ash::vk;
use std::ffi::c_void;
use std::slice;

/// The driver has no use for allocation callbacks, and Vulkan lets it ignore them.
pub type Allocator<'a> = *const vk::AllocationCallbacks<'a>;

/// The pointer is not read if `count` is zero.
pub unsafe fn array<'a, T>(first: *const T, count: u32) -> &'a [T] {
    if count == 0 { &[] } else { slice::from_raw_parts(first, count as usize) }
}

/// Null is empty, whatever `count` is.
pub unsafe fn optional_array<'a, T>(first: *const T, count: u32) -> &'a [T] {
    array(first, if first.is_null() { 0 } else { count })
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
