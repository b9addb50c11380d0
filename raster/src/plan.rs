//! Cuts a draw into spans, each small enough for one chunk.

use crate::Draw;
use crate::clip::MAX_CORNERS;
use std::ops::Range;

/// Enough that few vertices are shaded by two chunks, and few enough that a draw gives each thread some.
const MAX_PRIMITIVES: usize = 2048;
/// A patch has 16 bits for its primitive, and an outline makes one of each corner.
const _: () = assert!(MAX_PRIMITIVES * MAX_CORNERS <= 1 << 16);
/// Bounds a chunk's records, even if no vertex is shared.
const MAX_RECORD_DWORDS: usize = 1 << 17;

/// The primitives of some instances whose last element is among `elements`.
#[derive(Clone, Debug, Default)]
pub struct Span {
    pub draw: usize,
    pub instances: Range<u32>,
    pub elements: Range<u32>,
    /// The element after the last restart before `elements`.
    pub run_start: u32,
    /// Counted within an instance.
    pub first_primitive: u32,
    pub most_primitives: u32,
}

pub fn spans<S>(number: usize, draw: &Draw<S>) -> impl Iterator<Item = Span> {
    let (layout, count) = (draw.state.topology.layout(), draw.vertices.count());
    let primitives = (MAX_RECORD_DWORDS / (layout.corners * draw.state.record.dwords)).clamp(1, MAX_PRIMITIVES);
    let most_elements = primitives as u32 * layout.step;
    let instances = if count < layout.elements { 0 } else { draw.instances };
    let instances_at_once = (most_elements / count.max(1)).max(1);
    pieces(instances, instances_at_once).flat_map(move |instances| {
        pieces(count, most_elements).scan((0, 0), move |next, elements| {
            let ((run_start, first_primitive), instances) = (*next, instances.clone());
            let most_primitives = (elements.len() as u32).div_ceil(layout.step) * instances.len() as u32;
            let span = Span { draw: number, instances, elements, run_start, first_primitive, most_primitives };
            if span.elements.end < count {
                *next = draw
                    .vertices
                    .runs(&span, layout)
                    .fold(*next, |(_, before), (start, primitives)| (start, before + primitives.len() as u32));
            }
            Some(span)
        })
    })
}

fn pieces(count: u32, size: u32) -> impl Iterator<Item = Range<u32>> {
    (0..count).step_by(size as usize).map(move |start| start..count.min(start.saturating_add(size)))
}
