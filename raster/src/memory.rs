//! Allocation that fails without aborting.

use std::collections::TryReserveError;

pub type Allocated<T = ()> = Result<T, TryReserveError>;

pub fn boxed<T: Copy, const N: usize>(item: T) -> Allocated<Box<[T; N]>> {
    let mut items = Vec::new();
    items.try_reserve_exact(N)?;
    items.resize(N, item);
    Ok(items.try_into().unwrap_or_else(|_| unreachable!("it has that length")))
}

/// Empties a list, and makes room for `count` items.
pub fn renew<T>(list: &mut Vec<T>, count: usize) -> Allocated {
    list.clear();
    list.try_reserve(count)
}

/// Makes a list at least this long. What it holds stays.
pub fn lengthen<T: Clone + Default>(list: &mut Vec<T>, len: usize) -> Allocated {
    list.try_reserve(len.saturating_sub(list.len()))?;
    list.resize(len.max(list.len()), T::default());
    Ok(())
}
