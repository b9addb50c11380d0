//! Running out of memory is an error, not an abort.
//!
//! Buffers that grow with the input ask first. Small allocations cannot fail under [`Allocator`](super::Allocator),
//! as long as no call starts while its reserve is low and long ones stop once they have drawn on it.

use super::allocator::{self, RESERVE_BYTES};
use crate::{Error, ErrorKind, Result};
use std::hint::black_box;

/// What the reserve covers many times over.
const UNCHECKED_BYTES: usize = 64 << 10;
/// With this much to be had, the system counts as having recovered.
const RECOVERED_BYTES: usize = 1 << 20;

/// Fails unless the work that follows can allocate `bytes`, and its small change.
#[inline]
pub fn ensure(bytes: usize) -> Result<()> {
    let is_covered = bytes <= UNCHECKED_BYTES && allocator::used_bytes() <= RESERVE_BYTES / 8;
    if is_covered || is_available(bytes.saturating_add(RECOVERED_BYTES)) { Ok(()) } else { Err(exhausted()) }
}

pub fn copied<T: Copy>(items: &[T]) -> Result<Vec<T>> {
    let mut copy = with_capacity(items.len())?;
    copy.extend_from_slice(items);
    Ok(copy)
}

pub fn mapped<T, U>(items: &[T], convert: impl FnMut(&T) -> U) -> Result<Vec<U>> {
    let mut converted = with_capacity(items.len())?;
    converted.extend(items.iter().map(convert));
    Ok(converted)
}

/// An empty vector with room for `count`. A large one never lives in the reserve.
pub fn with_capacity<T>(count: usize) -> Result<Vec<T>> {
    let (watch, mut vector) = (Watch::start(), Vec::new());
    vector.try_reserve_exact(count).map_err(|_| exhausted())?;
    watch.check().map(|()| vector)
}

/// Tells whether the system has refused this thread memory since the start.
pub struct Watch(u32);

impl Watch {
    pub fn start() -> Self {
        Self(allocator::draws())
    }

    pub fn check(&self) -> Result<()> {
        if allocator::draws() == self.0 { Ok(()) } else { Err(exhausted()) }
    }
}

#[cold]
pub fn exhausted() -> Error {
    Error::new(ErrorKind::System, "out of memory")
}

/// Whether the system itself would give that much now.
pub(super) fn is_available(bytes: usize) -> bool {
    // SAFETY: the block, or null, is freed untouched. `black_box` keeps the pair from being optimized away.
    unsafe {
        let block = black_box(libc::malloc(bytes));
        libc::free(block);
        !block.is_null()
    }
}
