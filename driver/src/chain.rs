//! Chains of Vulkan structures.
//!
//! # Safety
//! Every function here takes a chain that is valid as Vulkan defines it, so that a link's tag gives its type.

#![allow(unsafe_op_in_unsafe_fn, reason = "the module's one contract covers every operation")]

use ash::vk::{self, TaggedStructure};
use std::ffi::c_void;
use std::iter;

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
