//! Each unit's live ranges, all in one buffer. Instruction `i` reads at point `2i` and writes at `2i + 1`.

use crate::support::List;
use std::ops::{Index, IndexMut};

/// From `start` up to, and without, `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Range {
    pub start: u32,
    pub end: u32,
}

/// One unit's part of the buffer.
#[derive(Clone, Copy, Default)]
struct Span {
    first: u32,
    len: u32,
    room: u32,
}

/// A unit's ranges are sorted and disjoint.
#[derive(Default)]
pub struct Lives {
    spans: List<Span>,
    ranges: List<Range>,
}

impl Index<usize> for Lives {
    type Output = [Range];

    #[inline]
    fn index(&self, unit: usize) -> &[Range] {
        let Span { first, len, .. } = self.spans[unit];
        &self.ranges[first as usize..][..len as usize]
    }
}

impl IndexMut<usize> for Lives {
    #[inline]
    fn index_mut(&mut self, unit: usize) -> &mut [Range] {
        let Span { first, len, .. } = self.spans[unit];
        &mut self.ranges[first as usize..][..len as usize]
    }
}

impl Lives {
    /// Starts again, with an empty range for each unit. The caller makes that its last, and then calls `complete`.
    pub fn start(&mut self, units: usize) -> &mut [Range] {
        self.ranges.reset(units, Range::default());
        &mut self.ranges
    }

    /// Adds the ranges before the last, which come with their units and in order.
    pub fn complete(&mut self, earlier: &[(u32, Range)]) {
        self.spans.clear();
        self.spans.extend(self.ranges.iter().zip(0..self.ranges.len() as u32).map(|(last, first)| Span {
            first,
            len: (last.end != 0).into(),
            room: 1,
        }));
        earlier.iter().for_each(|&(unit, _)| self.spans[unit as usize].room += 1);
        let mut free = self.ranges.len() as u32;
        self.ranges.resize(self.ranges.len() + 2 * earlier.len(), Range::default());
        for &(unit, range) in earlier {
            let span = &mut self.spans[unit as usize];
            if span.first == unit {
                (span.first, free) = (free, free + span.room);
                self.ranges[free as usize - 1] = self.ranges[unit as usize];
            }
            self.ranges[(span.first + span.len - 1) as usize] = range;
            span.len += 1;
        }
        self.ranges.truncate(free as usize);
    }

    pub fn of_all(&self, units: std::ops::Range<usize>) -> impl Iterator<Item = &Range> {
        units.flat_map(|unit| &self[unit])
    }

    /// Gives a unit more ranges, which are sorted, and joins those that touch.
    pub fn add(&mut self, unit: usize, more: &[Range]) {
        let (Span { first, len, .. }, new_first) = (self.spans[unit], self.ranges.len());
        self.ranges.reserve(len as usize + more.len());
        let mut more = more.iter().copied().peekable();
        let mut open = self.ranges[first as usize];
        open = more.next_if(|other| other.start < open.start).unwrap_or(open);
        let mut take = |ranges: &mut List<Range>, next: Range| {
            if next.start <= open.end {
                open.end = open.end.max(next.end);
            } else {
                ranges.push(std::mem::replace(&mut open, next));
            }
        };
        for index in first..first + len {
            let own = self.ranges[index as usize];
            while let Some(other) = more.next_if(|other| other.start < own.start) {
                take(&mut self.ranges, other);
            }
            take(&mut self.ranges, own);
        }
        more.for_each(|other| take(&mut self.ranges, other));
        self.ranges.push(open);
        let len = (self.ranges.len() - new_first) as u32;
        self.spans[unit] = Span { first: new_first as u32, len, room: len };
    }

    #[inline]
    fn make_room(&mut self, unit: usize, needed: u32) {
        let span = &mut self.spans[unit];
        if span.room < needed {
            let first = self.ranges.len();
            self.ranges.extend_from_within(span.first as usize..(span.first + span.len) as usize);
            (span.first, span.room) = (first as u32, 2 * needed);
            self.ranges.resize(first + span.room as usize, Range::default());
        }
    }

    #[inline]
    pub fn overlap(&self, a: usize, b: usize) -> bool {
        let (few, many) = if self[a].len() < self[b].len() { (&self[a], &self[b]) } else { (&self[b], &self[a]) };
        few.iter().any(|range| {
            let next = many.partition_point(|other| other.end <= range.start);
            many.get(next).is_some_and(|other| other.start < range.end)
        })
    }

    /// Gives `to` the ranges of `from`, which do not overlap its own.
    pub fn unite(&mut self, to: usize, from: usize) {
        if self.spans[to].len < self.spans[from].len {
            self.spans.swap(to, from);
        }
        let few = std::mem::take(&mut self.spans[from]);
        for index in few.first..few.first + few.len {
            let (range, many) = (self.ranges[index as usize], &mut self[to]);
            let at = many.partition_point(|other| other.end < range.start);
            match many.get_mut(at) {
                Some(other) if other.end == range.start => other.end = range.end,
                Some(other) if other.start == range.end => other.start = range.start,
                _ => {
                    let len = many.len();
                    self.make_room(to, len as u32 + 1);
                    self.spans[to].len += 1;
                    self[to].copy_within(at..len, at + 1);
                    self[to][at] = range;
                }
            }
        }
    }
}
