//! From a draw's elements to primitives, and to the list of vertices that they need.

use crate::cpu::with_best_instructions;
use crate::memory::{Allocated, boxed, lengthen, renew};
use crate::plan::Span;
use crate::{Indices, State, Topology, Vertices};
use std::hint::select_unpredictable;
use std::ops::Range;

/// How a topology's primitives lie in a run of elements.
#[derive(Clone, Copy)]
pub struct Layout {
    /// The vertices that are drawn.
    pub corners: usize,
    /// How many elements the first primitive takes, and how many each further one.
    pub elements: u32,
    pub step: u32,
}

impl Layout {
    fn primitives(self, elements: u32) -> u32 {
        elements.checked_sub(self.elements).map_or(0, |rest| rest / self.step + 1)
    }
}

impl Topology {
    pub(crate) fn layout(self) -> Layout {
        let (corners, elements, step) = match self {
            Self::Points => (1, 1, 1),
            Self::Lines => (2, 2, 2),
            Self::LineStrip => (2, 2, 1),
            Self::Triangles => (3, 3, 3),
            Self::TriangleStrip | Self::TriangleFan => (3, 3, 1),
            Self::LinesWithAdjacency => (2, 4, 4),
            Self::LineStripWithAdjacency => (2, 4, 1),
            Self::TrianglesWithAdjacency => (3, 6, 6),
            Self::TriangleStripWithAdjacency => (3, 6, 2),
        };
        Layout { corners, elements, step }
    }

    /// The elements of a run's `n`th primitive, with the provoking one first or last. Points and lines repeat their last.
    #[inline]
    fn corners(self, n: u32, provoking_last: bool) -> [u32; 3] {
        let strip = || match (n % 2, provoking_last) {
            (0, _) => [n, n + 1, n + 2],
            (_, false) => [n, n + 2, n + 1],
            (_, true) => [n + 1, n, n + 2],
        };
        let line = |first: u32| [first, first + 1, first + 1];
        match self {
            Self::Points => [n; 3],
            Self::Lines => line(2 * n),
            Self::LineStrip => line(n),
            Self::Triangles => [3 * n, 3 * n + 1, 3 * n + 2],
            Self::TriangleStrip => strip(),
            Self::TriangleFan if provoking_last => [0, n + 1, n + 2],
            Self::TriangleFan => [n + 1, n + 2, 0],
            Self::LinesWithAdjacency => line(4 * n + 1),
            Self::LineStripWithAdjacency => line(n + 1),
            Self::TrianglesWithAdjacency => [6 * n, 6 * n + 2, 6 * n + 4],
            Self::TriangleStripWithAdjacency => strip().map(|element| 2 * element),
        }
    }
}

impl Vertices<'_> {
    pub(crate) fn count(&self) -> u32 {
        let (Self::Sequence { count } | Self::Indexed { count, .. }) = *self;
        count
    }

    #[inline]
    fn index(&self, element: u32) -> u32 {
        let at = element as usize;
        match self {
            Self::Sequence { .. } => element,
            Self::Indexed { indices: Indices::U8(indices), .. } => indices.get(at).map_or(0, |&index| index.into()),
            Self::Indexed { indices: Indices::U16(indices), .. } => indices.get(at).map_or(0, |&index| index.into()),
            Self::Indexed { indices: Indices::U32(indices), .. } => indices.get(at).map_or(0, |&index| index),
        }
    }

    fn restarts(&self, elements: Range<u32>) -> impl Iterator<Item = u32> {
        let (elements, marker) = match *self {
            Self::Indexed { restart: true, indices: Indices::U8(_), .. } => (elements, u8::MAX.into()),
            Self::Indexed { restart: true, indices: Indices::U16(_), .. } => (elements, u16::MAX.into()),
            Self::Indexed { restart: true, .. } => (elements, u32::MAX),
            _ => (0..0, 0),
        };
        elements.filter(move |&element| self.index(element) == marker)
    }

    /// Each run between restarts that reaches into the span: its first element, and which of its primitives end there.
    pub(crate) fn runs(&self, span: &Span, layout: Layout) -> impl Iterator<Item = (u32, Range<u32>)> {
        let ends = self.restarts(span.elements.clone()).chain([span.elements.end]);
        ends.scan((span.run_start, span.elements.start), move |next, end| {
            let (start, from) = std::mem::replace(next, (end.saturating_add(1), end.saturating_add(1)));
            Some((start, layout.primitives(from - start)..layout.primitives(end - start)))
        })
    }
}

/// A span's vertices and primitives.
#[derive(Default)]
pub struct Assembly {
    /// The index of each of one instance's vertices.
    pub indices: Vec<u32>,
    /// Each primitive's vertices, instance by instance. They count through `indices` once for each instance.
    pub primitives: Vec<[u16; 3]>,
}

/// Where the last index with each hash went, among those met so far. Two that collide may each be shaded again.
pub struct Places(Box<[u16; SLOTS]>);

const SLOTS: usize = 1 << 13;

impl Assembly {
    pub fn fill(&mut self, span: &Span, vertices: &Vertices, state: &State, places: &mut Places) -> Allocated {
        let layout = state.topology.layout();
        let most = span.elements.len().div_ceil(layout.step as usize) + 1;
        renew(&mut self.primitives, most * span.instances.len())?;
        lengthen(&mut self.indices, 3 * most)?;
        let mut met = Met { places: &mut places.0, indices: &mut self.indices, count: 0 };
        for (run_start, primitives) in vertices.runs(span, layout) {
            let elements =
                run_start as usize + 3 * primitives.start as usize..run_start as usize + 3 * primitives.end as usize;
            match (state.topology, vertices) {
                (Topology::Triangles, Vertices::Indexed { indices: Indices::U16(all), .. })
                    if let Some(list) = all.get(elements.clone()) =>
                {
                    met.add_list(list, &mut self.primitives)
                }
                (Topology::Triangles, Vertices::Indexed { indices: Indices::U32(all), .. })
                    if let Some(list) = all.get(elements) =>
                {
                    met.add_list(list, &mut self.primitives)
                }
                _ => self.primitives.extend(primitives.map(|n| {
                    state
                        .topology
                        .corners(n, state.provoking_last)
                        .map(|element| met.place(vertices.index(run_start + element)))
                })),
            }
        }
        let count = met.count;
        self.indices.truncate(count);
        let in_instance = self.primitives.len();
        for earlier in 0..in_instance * (span.instances.len() - 1) {
            self.primitives.push(self.primitives[earlier].map(|vertex| vertex + count as u16));
        }
        Ok(())
    }
}

impl Places {
    pub fn new() -> Allocated<Self> {
        boxed(0).map(Self)
    }
}

/// The indices met so far.
struct Met<'a> {
    /// What earlier chunks left here does no harm: no place that it names has the index.
    places: &'a mut [u16; SLOTS],
    /// With room for one more.
    indices: &'a mut [u32],
    count: usize,
}

impl Met<'_> {
    /// Takes no branch, since whether an index is new is a coin's toss.
    #[inline(always)]
    fn place(&mut self, index: u32) -> u16 {
        let slot = &mut self.places[index.wrapping_add(index >> SLOTS.ilog2()) as usize % SLOTS];
        let last = usize::from(*slot);
        let is_new = (last >= self.count) | (self.indices.get(last) != Some(&index));
        *slot = select_unpredictable(is_new, self.count as u16, *slot);
        self.indices[self.count] = index;
        self.count += usize::from(is_new);
        *slot
    }

    /// The commonest case by far.
    fn add_list<Index: Copy + Into<u32>>(&mut self, list: &[Index], triangles: &mut Vec<[u16; 3]>) {
        if self.count == 0 && with_best_instructions!(_ => self.add_dense_list(list, triangles)) {
            return;
        }
        let mut met = Met { places: self.places, indices: self.indices, count: self.count };
        triangles.extend(
            list.as_chunks().0.iter().map(|&[a, b, c]| [met.place(a.into()), met.place(b.into()), met.place(c.into())]),
        );
        self.count = met.count;
    }

    /// Most lists have indices that lie close together. Those are marked and then counted, so that none waits for the one
    /// before. Returns false if they do not.
    #[inline(always)]
    fn add_dense_list<Index: Copy + Into<u32>>(&mut self, list: &[Index], triangles: &mut Vec<[u16; 3]>) -> bool {
        let (least, most) =
            list.iter().fold((u32::MAX, 0), |(least, most), &index| (least.min(index.into()), most.max(index.into())));
        let Some(last) = most.checked_sub(least).filter(|&last| (last as usize) < list.len().min(SLOTS)) else {
            return false;
        };
        let (places, last) = (&mut *self.places, last as usize);
        let slot = |index: Index| (index.into() - least) as usize % SLOTS;
        places[..=last].fill(0);
        list.iter().for_each(|&index| places[slot(index)] = 1);

        let first = triangles.len();
        triangles.resize(first + list.len() / 3, [0; 3]);
        let corners = triangles[first..].as_flattened_mut().iter_mut().zip(list);
        if places[..=last].iter().fold(1, |all, is_used| all & is_used) == 1 {
            self.indices[..=last].iter_mut().enumerate().for_each(|(n, index)| *index = least + n as u32);
            corners.for_each(|(corner, &index)| *corner = slot(index) as u16);
            self.count = last + 1;
            return true;
        }
        let mut count = 0;
        for (n, place) in places[..=last].iter_mut().enumerate() {
            self.indices[count] = least + n as u32;
            count += usize::from(std::mem::replace(place, count as u16));
        }
        corners.for_each(|(corner, &index)| *corner = places[slot(index)]);
        self.count = count;
        true
    }
}
