//! What is fixed-function on a GPU between a vertex shader and a fragment shader.
//!
//! Draws are cut into *chunks* of a few thousand primitives, and chunks are taken a *batch* at a time, which bounds
//! memory. First each thread takes whole chunks: it assembles, shades vertices, clips, sets up and bins. Then each
//! takes whole tiles, and walks the batch's triangles in order. So no result depends on the number of threads.
#![deny(unsafe_code)]
#![warn(clippy::print_stdout, clippy::print_stderr)]

mod assemble;
mod bins;
mod cells;
mod chunk;
mod clip;
mod cpu;
mod draw;
mod large;
mod memory;
mod mesh;
mod occlusion;
mod patches;
mod plan;
mod planes;
mod project;
mod setup;
mod shaders;
mod shapes;
mod small;
mod threads;
mod tile;
mod waves;

pub use draw::*;
pub use shaders::*;
pub use threads::Spawn;

use chunk::Chunk;
use memory::Allocated;
use plan::Span;
use std::collections::TryReserveError;
use std::sync::{Mutex, MutexGuard, PoisonError};
use threads::Threads;

/// No fragment lies further right or down than this.
pub const MAX_EXTENT: i32 = 16384;
/// Larger points and wider lines are drawn at this size.
pub const MAX_WIDTH: f32 = 1024.0;

/// A batch ends at either limit. Its data should still be in a cache when the tiles read it.
const BATCH_CHUNKS: usize = 128;
const PRIMITIVES_FOR_THREAD: usize = 1 << 13;

/// Threads and buffers, kept from one call to the next. `Scratch` is the shaders' own, one for each thread.
pub struct Rasterizer<Scratch> {
    threads: Threads,
    /// Each is made when its thread first has work.
    workers: Vec<Mutex<Option<Worker<Scratch>>>>,
    chunks: Vec<Chunk>,
}

struct Worker<Scratch> {
    scratch: Scratch,
    geometry: chunk::Buffers,
    tile: tile::Buffers,
}

impl<Scratch: Default> Worker<Scratch> {
    fn new() -> Allocated<Self> {
        Ok(Self { scratch: Scratch::default(), geometry: chunk::Buffers::new()?, tile: tile::Buffers::new()? })
    }
}

impl<Scratch: Default + Send> Rasterizer<Scratch> {
    /// `threads` counts the caller's. `spawn` starts the others when there is first work to share.
    pub fn new(threads: usize, spawn: Spawn) -> Self {
        let workers: Vec<_> = (0..threads.max(1)).map(|_| Mutex::default()).collect();
        Self { threads: Threads::new(workers.len() - 1, spawn), workers, chunks: Vec::new() }
    }

    /// Draws, in order. A shader's error, or want of memory, ends it early.
    pub fn render<S: Shaders<Scratch = Scratch>>(
        &mut self,
        target: &Target,
        draws: &[Draw<S>],
    ) -> Result<(), S::Error> {
        let area = target.area.intersection(Rect { min: [0; 2], max: [MAX_EXTENT; 2] });
        let target = Target { area, ..*target };
        let mut spans = draws.iter().enumerate().flat_map(|(number, draw)| plan::spans(number, draw)).peekable();
        self.chunks.try_reserve(BATCH_CHUNKS - self.chunks.len())?;
        let mut chunks = std::mem::take(&mut self.chunks);
        let mut result = Ok(());
        while result.is_ok() && spans.peek().is_some() {
            let batch = next_batch(&mut chunks, &mut spans, self.workers.len());
            result = self.render_batch(&target, draws, batch);
        }
        self.chunks = chunks;
        result
    }

    fn render_batch<S: Shaders<Scratch = Scratch>>(
        &mut self,
        target: &Target,
        draws: &[Draw<S>],
        batch: &mut [Chunk],
    ) -> Result<(), S::Error> {
        let (count, waiting) = (batch.len(), Mutex::new(batch.iter_mut()));
        self.share_with_workers(count, |worker, _| {
            let chunk = lock(&waiting).next().expect("there is a chunk for each turn");
            chunk.fill(target, &draws[chunk.span.draw], &mut worker.scratch, &mut worker.geometry)
        })?;
        batch.iter().for_each(|chunk| chunk.capture(&draws[chunk.span.draw]));

        let tiles = bins::Tiles::around(batch.iter().map(|chunk| chunk.bins.tiles));
        self.share_with_workers(tiles.count(), |worker, number| {
            tile::shade(tiles.nth(number), batch, draws, &mut worker.scratch, &mut worker.tile)
        })
    }

    /// Lends the threads to other work, such as a clear: runs `turn` with each number below `count`, until one fails.
    pub fn share<E: Send>(&mut self, count: usize, turn: impl Fn(usize) -> Result<(), E> + Sync) -> Result<(), E> {
        self.threads.share(count, |_, numbers| numbers.try_for_each(&turn))
    }

    fn share_with_workers<E: Send + From<TryReserveError>>(
        &mut self,
        count: usize,
        turn: impl Fn(&mut Worker<Scratch>, usize) -> Result<(), E> + Sync,
    ) -> Result<(), E> {
        self.threads.share(count, |thread, numbers| {
            let mut slot = lock(&self.workers[thread]);
            // After a panic, its buffers are fit only to be dropped.
            let mut worker = slot.take().map_or_else(Worker::new, Ok)?;
            let result = numbers.try_for_each(|number| turn(&mut worker, number));
            *slot = Some(worker);
            result
        })
    }
}

/// Gives chunks their spans, until the batch is full.
fn next_batch<'a>(
    chunks: &'a mut Vec<Chunk>,
    spans: &mut impl Iterator<Item = Span>,
    threads: usize,
) -> &'a mut [Chunk] {
    let (mut count, mut primitives) = (0, 0);
    while count < BATCH_CHUNKS
        && primitives < threads * PRIMITIVES_FOR_THREAD
        && let Some(span) = spans.next()
    {
        if count == chunks.len() {
            chunks.push(Chunk::default());
        }
        primitives += span.most_primitives as usize;
        chunks[count].span = span;
        count += 1;
    }
    &mut chunks[..count]
}

/// Nothing behind these locks is left half changed by a panic, or else it is reset before its next use.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
