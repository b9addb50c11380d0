//! Each unit's live ranges, all in one buffer. Instruction `i` reads at point `2i` and writes at `2i + 1`.

use crate::support::List;
use std::hint::select_unpredictable;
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
    /// Starts again from ranges that come with their units, and for each unit in order.
    pub fn refill(&mut self, units: usize, all: impl Iterator<Item = (usize, Range)> + Clone) {
        self.spans.reset(units, Span::default());
        all.clone().for_each(|(unit, _)| self.spans[unit].room += 1);
        let total = self.spans.iter_mut().fold(0, |first, span| {
            span.first = first;
            first + span.room
        });
        self.ranges.resize(total as usize, Range::default());
        for (unit, range) in all {
            let span = &mut self.spans[unit];
            self.ranges[(span.first + span.len) as usize] = range;
            span.len += 1;
        }
    }

    pub fn of_all(&self, units: std::ops::Range<usize>) -> impl Iterator<Item = &Range> {
        units.flat_map(|unit| &self[unit])
    }

    /// Gives a unit more ranges, which are sorted, and joins those that touch.
    pub fn add(&mut self, unit: usize, more: &[Range]) {
        const NEVER: Range = Range { start: u32::MAX, end: u32::MAX };
        let (Span { first, len, .. }, new_first) = (self.spans[unit], self.ranges.len());
        let room = len as usize + more.len();
        self.ranges.resize(new_first + room, NEVER);
        let (old, merged) = self.ranges.split_at_mut(new_first);
        let own = &old[first as usize..][..len as usize];
        let (mut from_own, mut from_more, mut last) = (0, 0, 0);
        let mut take = || {
            let [a, b] = [own.get(from_own), more.get(from_more)].map(|range| *range.unwrap_or(&NEVER));
            let is_own = a.start <= b.start;
            (from_own, from_more) = (from_own + usize::from(is_own), from_more + usize::from(!is_own));
            select_unpredictable(is_own, a, b)
        };
        let mut open = take();
        for _ in 1..room {
            let next = take();
            let touches = next.start <= open.end;
            merged[last] = open;
            last += usize::from(!touches);
            open = Range { start: select_unpredictable(touches, open.start, next.start), end: open.end.max(next.end) };
        }
        merged[last] = open;
        self.spans[unit] = Span { first: new_first as u32, len: last as u32 + 1, room: room as u32 };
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
