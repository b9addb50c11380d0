//! The buffer for all that grows with the input. Where a `Vec` would abort the process for want of
//! memory, it unwinds to `catch_out_of_memory`, so that no pass has a failure to hand on.

use std::ops::{Deref, DerefMut, Range};
use std::panic::{self, AssertUnwindSafe};

#[derive(Debug, PartialEq, Eq)]
pub struct OutOfMemory;

/// What `work` borrows is left half changed by a failure, and is fit only to be dropped.
pub fn catch_out_of_memory<T>(work: impl FnOnce() -> T) -> Result<T, OutOfMemory> {
    panic::catch_unwind(AssertUnwindSafe(work))
        .map_err(|payload| if payload.is::<OutOfMemory>() { OutOfMemory } else { panic::resume_unwind(payload) })
}

/// A `Vec` whose methods for growing are replaced.
#[derive(Debug, PartialEq, Eq)]
pub struct List<T>(Vec<T>);

impl<T> List<T> {
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    pub fn with_capacity(capacity: usize) -> Self {
        let mut list = Self::new();
        list.reserve(capacity);
        list
    }

    #[inline(always)]
    pub fn reserve(&mut self, more: usize) {
        if self.0.capacity() - self.0.len() < more {
            self.grow(more);
        }
    }

    #[cold]
    #[inline(never)]
    fn grow(&mut self, mut more: usize) {
        // Reallocating would copy all of the old buffer, and touch new pages for that.
        if self.0.is_empty() {
            more = more.max(2 * std::mem::take(&mut self.0).capacity());
        }
        if self.0.try_reserve(more).is_err() {
            // Unlike a panic, this prints nothing.
            panic::resume_unwind(Box::new(OutOfMemory));
        }
    }

    #[inline(always)]
    pub fn push(&mut self, item: T) {
        self.push_mut(item);
    }

    #[inline(always)]
    pub fn push_mut(&mut self, item: T) -> &mut T {
        self.make_room();
        self.0.push_mut(item)
    }

    #[inline(always)]
    fn make_room(&mut self) {
        // After a loop the compiler knows that there is room, and drops the `Vec`'s own test.
        while self.0.len() == self.0.capacity() {
            self.grow(1);
        }
    }

    pub fn insert(&mut self, index: usize, item: T) {
        self.reserve(1);
        self.0.insert(index, item);
    }

    #[inline]
    pub fn extend(&mut self, items: impl IntoIterator<Item = T>) {
        let items = items.into_iter();
        match items.size_hint() {
            (least, Some(most)) if least == most => {
                self.reserve(most);
                self.0.extend(items);
            }
            _ => items.for_each(|item| self.push(item)),
        }
    }

    pub fn resize_with(&mut self, len: usize, make: impl FnMut() -> T) {
        self.reserve(len.saturating_sub(self.len()));
        self.0.resize_with(len, make);
    }

    pub fn into_vec(self) -> Vec<T> {
        self.0
    }
}

impl<T: Clone> List<T> {
    pub fn filled(len: usize, item: T) -> Self {
        let mut list = Self::new();
        list.resize(len, item);
        list
    }

    /// Like `push_mut`, with no copy on the stack.
    #[inline(always)]
    pub fn push_from(&mut self, item: &T) -> &mut T {
        self.make_room();
        self.0.push_mut(item.clone())
    }

    #[inline]
    pub fn resize(&mut self, len: usize, item: T) {
        self.reserve(len.saturating_sub(self.len()));
        self.0.resize(len, item);
    }

    /// Empties it, and gives it `len` copies of `item`.
    #[inline]
    pub fn reset(&mut self, len: usize, item: T) {
        self.clear();
        self.resize(len, item);
    }

    #[inline]
    pub fn extend_from_slice(&mut self, items: &[T]) {
        self.reserve(items.len());
        self.0.extend_from_slice(items);
    }

    #[inline]
    pub fn extend_from_within(&mut self, range: Range<usize>) {
        self.reserve(range.len());
        self.0.extend_from_within(range);
    }
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Clone> Clone for List<T> {
    fn clone(&self) -> Self {
        self.iter().cloned().collect()
    }

    fn clone_from(&mut self, source: &Self) {
        self.clear();
        self.extend_from_slice(source);
    }
}

impl<T> Deref for List<T> {
    type Target = Vec<T>;

    #[inline(always)]
    fn deref(&self) -> &Vec<T> {
        &self.0
    }
}

impl<T> DerefMut for List<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.0
    }
}

impl<T> Extend<T> for List<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        Self::extend(self, items);
    }
}

impl<T> FromIterator<T> for List<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut list = Self::new();
        list.extend(items);
        list
    }
}

impl<T> IntoIterator for List<T> {
    type Item = T;
    type IntoIter = std::vec::IntoIter<T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a, T> IntoIterator for &'a List<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a, T> IntoIterator for &'a mut List<T> {
    type Item = &'a mut T;
    type IntoIter = std::slice::IterMut<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_that_cannot_be_had_is_an_error() {
        assert_eq!(catch_out_of_memory(|| List::filled(1 << 58, 0u64).len()), Err(OutOfMemory));
        assert_eq!(catch_out_of_memory(|| List::filled(3, 0u64).len()), Ok(3));
    }
}
