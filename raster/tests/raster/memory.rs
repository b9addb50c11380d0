//! Every allocation of a draw may fail.

use crate::recorder::{self, Vertex, WHOLE, at_pixel};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::collections::TryReserveError;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use wavejit_raster::*;

thread_local! {
    static ALLOCATIONS_LEFT: Cell<usize> = const { Cell::new(usize::MAX) };
}

struct Rationed;

#[global_allocator]
static ALLOCATOR: Rationed = Rationed;

// SAFETY: it fails, or leaves the work to the system's.
unsafe impl GlobalAlloc for Rationed {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let left = ALLOCATIONS_LEFT.replace(ALLOCATIONS_LEFT.get().saturating_sub(1));
        // SAFETY: the caller's promise.
        if left == 0 { std::ptr::null_mut() } else { unsafe { System.alloc(layout) } }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// Shaders that allocate nothing.
struct Counter {
    vertices: Vec<Vertex>,
    samples: AtomicU32,
}

impl Shaders for &Counter {
    type Scratch = ();
    type Error = TryReserveError;

    fn shade_vertices(&self, (): &mut (), ids: &VertexIds, records: &mut [u32]) -> Result<(), TryReserveError> {
        records
            .chunks_mut(8)
            .zip(ids.indices)
            .for_each(|(record, &n)| record.copy_from_slice(&self.vertices[n as usize]));
        Ok(())
    }

    fn shade_fragments(&self, (): &mut (), fragments: &Fragments) -> Result<(), TryReserveError> {
        self.samples.fetch_add(fragments.quads.iter().map(|quad| quad.coverage.count_ones()).sum(), Relaxed);
        Ok(())
    }
}

#[test]
fn want_of_memory_is_an_error_that_harms_no_later_draw() {
    let mut random = fastrand::Rng::with_seed(1);
    let vertices =
        (0..90).map(|_| at_pixel([(); 2].map(|()| 128.0 * random.f32()), 1.4 * random.f32() - 0.2)).collect();
    let counter = Counter { vertices, samples: AtomicU32::new(0) };
    let draws = [PolygonMode::Fill, PolygonMode::Line].map(|polygon_mode| Draw {
        shaders: &counter,
        vertices: Vertices::Sequence { count: 90 },
        instances: 2,
        state: State { polygon_mode, ..recorder::state() },
    });
    let mut counts = Vec::new();
    for allowed in 0.. {
        let mut rasterizer = Rasterizer::new(1, |_, _| unreachable!());
        let mut render = || rasterizer.render(&Target { area: WHOLE, layers: 1 }, &draws);
        ALLOCATIONS_LEFT.set(allowed);
        let rationed = render();
        ALLOCATIONS_LEFT.set(usize::MAX);
        counter.samples.store(0, Relaxed);
        render().unwrap();
        counts.push(counter.samples.load(Relaxed));
        if rationed.is_ok() {
            break;
        }
    }
    assert!(counts.len() > 20 && counts[0] > 0 && counts.iter().all(|&count| count == counts[0]), "{counts:?}");
}
