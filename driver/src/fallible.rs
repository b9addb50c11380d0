//! Running out of memory is `VK_ERROR_OUT_OF_HOST_MEMORY`. Vectors whose size the application chooses grow fallibly,
//! and small allocations that the system refuses come from a reserve.

use crate::error::{Error, Result};
use ash::vk;
use wavejit::guest;

#[global_allocator]
static ALLOCATOR: guest::Allocator = guest::Allocator;

/// For the start of whatever keeps memory, so that the reserve is never used up.
pub fn check_reserve() -> Result<()> {
    guest::memory::ensure(0).map_err(exhausted)
}

fn exhausted<Cause>(_: Cause) -> Error {
    vk::Result::ERROR_OUT_OF_HOST_MEMORY.into()
}

pub fn push<T>(items: &mut Vec<T>, item: T) -> Result<()> {
    check_reserve()?;
    items.try_reserve(1)?;
    items.push(item);
    Ok(())
}

pub fn collect<T>(source: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut items = guest::memory::with_capacity(source.len()).map_err(exhausted)?;
    items.extend(source);
    Ok(items)
}

pub fn copy<T: Copy>(source: &[T]) -> Result<Vec<T>> {
    collect(source.iter().copied())
}

pub fn defaults<T: Default>(count: usize) -> Result<Vec<T>> {
    collect((0..count).map(|_| T::default()))
}
