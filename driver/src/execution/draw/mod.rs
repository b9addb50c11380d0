//! Drawing. Draws are gathered until something needs their results, so that the rasterizer's tiles serve many at once.

mod call;
mod feedback;
mod native;
mod simulated;

use super::command::Draw;
use super::rendering::Rendering;
use super::transfer::Transfer;
use crate::error::{Error, Result};
use crate::object::memory::Heap;
use crate::object::query::Values;
use crate::object::rows::Extent;
use crate::wj;
use ash::vk;
use call::{Call, Context};
use feedback::Feedback;
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use wavejit::guest;
use wavejit_raster::{Rasterizer, Spawn};

/// Bounds the memory for draws that wait.
const MAX_GATHERED: usize = 1024;
/// A thread takes a transfer's rows in bands of about this size. Fewer bands are not worth waking one for.
const BAND_BYTES: u64 = 64 << 10;
const MIN_BANDS: u64 = 6;

/// What a device keeps for drawing.
pub struct Renderer {
    runtime: Arc<wj::Runtime>,
    heap: Arc<Heap>,
    /// A device draws with one of these.
    native: Mutex<Rasterizer<native::Scratch>>,
    simulated: Mutex<Rasterizer<()>>,
}

impl Renderer {
    pub fn new(runtime: Arc<wj::Runtime>, heap: Arc<Heap>) -> Self {
        let (cores, spawn): (usize, Spawn) =
            (guest::cores(), |name, body| Ok(Box::new(guest::Worker::spawn(name, body)?)));
        Self {
            runtime,
            heap,
            native: Rasterizer::new(cores, spawn).into(),
            simulated: Rasterizer::new(cores, spawn).into(),
        }
    }

    /// Shares a large one among the threads that draw, unless another queue has them.
    pub fn transfer(&self, transfer: &dyn Transfer) -> Result<()> {
        let Extent { row_bytes, rows, slices } = transfer.extent();
        let band = (BAND_BYTES / row_bytes.saturating_mul(slices).max(1)).max(1);
        let run_band = |number: usize| transfer.run(number as u64 * band..rows.min((number as u64 + 1) * band));
        match (rows >= MIN_BANDS * band).then(|| self.native.try_lock()).flatten() {
            Some(mut rasterizer) => rasterizer.share(rows.div_ceil(band) as usize, run_band),
            None => transfer.run(0..rows),
        }
    }
}

/// What drawing carries from one command of a batch to the next.
pub struct Drawing<'a> {
    renderer: &'a Renderer,
    pub rendering: Option<&'a Rendering>,
    pub feedback: Feedback,
    samples_passed: Option<AtomicU64>,
    gathered: Vec<Call<'a>>,
}

impl<'a> Drawing<'a> {
    pub fn new(renderer: &'a Renderer) -> Self {
        Self { renderer, rendering: None, feedback: Feedback::default(), samples_passed: None, gathered: Vec::new() }
    }

    pub fn rendering(&self) -> Result<&'a Rendering> {
        self.rendering.ok_or_else(|| Error::misuse("a command that needs a render pass is outside one"))
    }

    pub fn add(&mut self, draw: &'a Draw) -> Result<()> {
        let area = &self.rendering()?.area;
        for (index, span) in (0..).zip(call::spans(draw)).filter(|(_, span)| span.count > 0 && span.instances > 0) {
            let views = area.views().chain((area.view_mask == 0).then_some(0));
            self.gathered.extend(views.map(|view| Call { draw, span, index, view }));
            if self.gathered.len() >= MAX_GATHERED {
                self.flush()?;
            }
        }
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        let Some(first) = self.gathered.first() else { return Ok(()) };
        let context = Context {
            rendering: self.rendering()?,
            feedback: &self.feedback,
            samples_passed: self.samples_passed.as_ref(),
        };
        let Renderer { runtime, heap, native, simulated } = self.renderer;
        if first.draw.code.is_simulated() {
            simulated::render(&mut simulated.lock(), heap, &self.gathered, &context)?;
        } else {
            native::render(&mut native.lock(), runtime, &self.gathered, &context)?;
        }
        self.gathered.clear();
        Ok(())
    }

    pub fn start_counting(&mut self, kind: vk::QueryType) {
        match kind {
            vk::QueryType::OCCLUSION => self.samples_passed = Some(AtomicU64::new(0)),
            _ => _ = self.feedback.take_counts(),
        }
    }

    pub fn stop_counting(&mut self, kind: vk::QueryType) -> Values {
        match kind {
            vk::QueryType::OCCLUSION => [self.samples_passed.take().unwrap_or_default().into_inner(), 0],
            _ => self.feedback.take_counts(),
        }
    }
}
