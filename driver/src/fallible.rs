//! Vectors whose size the application chooses. Running out of memory for one is `VK_ERROR_OUT_OF_HOST_MEMORY`.

use crate::error::Result;

pub fn push<T>(items: &mut Vec<T>, item: T) -> Result<()> {
    items.try_reserve(1)?;
    items.push(item);
    Ok(())
}

pub fn collect<T>(source: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut items = Vec::new();
    items.try_reserve_exact(source.len())?;
    items.extend(source);
    Ok(items)
}

pub fn copy<T: Copy>(source: &[T]) -> Result<Vec<T>> {
    collect(source.iter().copied())
}

pub fn defaults<T: Default>(count: usize) -> Result<Vec<T>> {
    collect((0..count).map(|_| T::default()))
}
