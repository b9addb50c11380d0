//! From a draw's elements to primitives, and to the list of vertices that they need, each once.

use crate::plan::Span;
use crate::{Indices, State, Topology, Vertices};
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

/// One instance's part of a span.
#[derive(Default)]
pub struct Assembly {
    /// The index of each vertex.
    pub indices: Vec<u32>,
    /// Each primitive's vertices, as places in `indices`.
    pub primitives: Vec<[u16; 3]>,
}

/// Finds an index's place among those met so far, by open addressing.
#[derive(Default)]
pub struct Places(Vec<u16>);

const FREE: u16 = u16::MAX;

impl Assembly {
    pub fn fill(&mut self, span: &Span, vertices: &Vertices, state: &State, places: &mut Places) {
        let layout = state.topology.layout();
        self.indices.clear();
        self.primitives.clear();
        places.0.clear();
        places.0.resize(
            (2 * layout.corners * (span.elements.len().div_ceil(layout.step as usize) + 1)).next_power_of_two(),
            FREE,
        );

        for (run_start, primitives) in vertices.runs(span, layout) {
            for n in primitives {
                let [a, b, c] = state.topology.corners(n, state.provoking_last);
                let mut place = |element: u32| places.find(vertices.index(run_start + element), &mut self.indices);
                self.primitives.push([place(a), place(b), place(c)]);
            }
        }
    }
}

impl Places {
    #[inline]
    fn find(&mut self, index: u32, indices: &mut Vec<u32>) -> u16 {
        const GOLDEN_RATIO: u32 = 0x9e37_79b9;
        let mut slot = ((u64::from(index.wrapping_mul(GOLDEN_RATIO)) * self.0.len() as u64) >> 32) as usize;
        loop {
            match self.0[slot] {
                FREE => {
                    self.0[slot] = indices.len() as u16;
                    indices.push(index);
                    return self.0[slot];
                }
                place if indices[usize::from(place)] == index => return place,
                _ => slot = (slot + 1) & (self.0.len() - 1),
            }
        }
    }
}
