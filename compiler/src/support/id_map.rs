//! Side tables, which only their own kind of id can index.

use super::List;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

/// A small number that names one thing of many.
pub trait Id: Copy {
    fn index(self) -> usize;
}

#[derive(Clone, Debug)]
pub struct IdMap<K, T>(List<T>, PhantomData<fn(K)>);

impl<K, T> Default for IdMap<K, T> {
    fn default() -> Self {
        Self(List::new(), PhantomData)
    }
}

impl<K: Id, T> IdMap<K, T> {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds the entry of the next id.
    #[inline]
    pub fn push(&mut self, item: T) {
        self.0.push(item);
    }

    pub fn refill(&mut self, items: impl Iterator<Item = T>) {
        self.0.clear();
        self.0.extend(items);
    }

    #[inline]
    pub fn get(&self, id: K) -> Option<&T> {
        self.0.get(id.index())
    }

    #[inline]
    pub fn get_mut(&mut self, id: K) -> Option<&mut T> {
        self.0.get_mut(id.index())
    }

    #[inline]
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        &mut self.0
    }

    /// The entry of `id`, or the last one for any id past it. That spares a branch on constants.
    #[inline(always)]
    pub fn or_last(&mut self, id: K) -> &mut T {
        let last = self.0.len() - 1;
        &mut self.0[id.index().min(last)]
    }
}

impl<K: Id, T: Clone> IdMap<K, T> {
    /// Gives each of the first `len` ids this entry, and the others none.
    #[inline]
    pub fn reset(&mut self, len: usize, item: T) {
        self.0.reset(len, item);
    }

    /// Sees that the first `len` ids have an entry. Those that had one keep it.
    #[inline]
    pub fn grow(&mut self, len: usize, filler: T) {
        self.0.resize(len.max(self.0.len()), filler);
    }

    /// Sets the entries from `start` up to, and without, `end`.
    #[inline]
    pub fn fill(&mut self, start: K, end: K, item: T) {
        self.0[start.index()..end.index()].fill(item);
    }

    /// Sets an entry, and gives `filler` to the ids before it that have none yet.
    #[inline]
    pub fn insert(&mut self, id: K, item: T, filler: T) {
        if self.0.len() <= id.index() {
            self.0.resize(2 * id.index() + 1, filler);
        }
        self[id] = item;
    }
}

impl<K: Id, T> Index<K> for IdMap<K, T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, id: K) -> &T {
        &self.0[id.index()]
    }
}

impl<K: Id, T> IndexMut<K> for IdMap<K, T> {
    #[inline(always)]
    fn index_mut(&mut self, id: K) -> &mut T {
        &mut self.0[id.index()]
    }
}
