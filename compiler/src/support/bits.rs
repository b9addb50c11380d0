//! Sets of small numbers, as the bits of words.

use super::List;
use std::ops::Range;

#[derive(Default)]
pub struct BitSet(List<u64>);

impl BitSet {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    #[inline]
    pub fn contains(&self, number: usize) -> bool {
        self.0.get(number / 64).is_some_and(|word| word >> (number % 64) & 1 != 0)
    }

    #[inline]
    pub fn insert_all(&mut self, Range { start, end }: Range<usize>) {
        while self.0.len() <= end / 64 {
            self.0.push(0);
        }
        let mut bits = u64::MAX << (start % 64);
        for word in &mut self.0[start / 64..end / 64] {
            *word |= std::mem::replace(&mut bits, u64::MAX);
        }
        self.0[end / 64] |= bits & !(u64::MAX << (end % 64));
    }
}

/// A word's members, lowest first.
#[inline]
pub fn members(mut set: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(bit)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_may_span_words() {
        let mut set = BitSet::default();
        [3..3, 63..64, 70..200].into_iter().for_each(|range| set.insert_all(range));
        assert!((0..300).filter(|&number| set.contains(number)).eq([63].into_iter().chain(70..200)));
    }
}
