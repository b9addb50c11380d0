//! Transform feedback: where each buffer stands, and writing primitives to them.

use crate::execution::command::FeedbackRegions;
use crate::object::memory::Region;
use crate::object::query::Values;
use crate::physical::limits::FEEDBACK_BUFFERS;
use crate::wj::Capture;
use parking_lot::Mutex;
use std::mem;

#[derive(Default)]
pub struct Feedback {
    /// `None` while it is not active.
    buffers: Option<FeedbackRegions>,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    offsets: [u64; FEEDBACK_BUFFERS],
    written: u64,
    offered: u64,
}

impl Feedback {
    pub fn is_active(&self) -> bool {
        self.buffers.is_some()
    }

    pub fn begin(&mut self, buffers: &FeedbackRegions, counters: &FeedbackRegions) {
        let start = |counter: &Option<Region>| counter.as_ref().map_or(0, |counter| counter.words::<1>(0)[0].into());
        self.progress.get_mut().offsets = counters.each_ref().map(start);
        self.buffers = Some(buffers.clone());
    }

    pub fn end(&mut self, counters: &FeedbackRegions) {
        for (counter, offset) in counters.iter().zip(self.progress.get_mut().offsets) {
            counter.iter().for_each(|counter| counter.write(0, &(offset as u32).to_le_bytes()));
        }
        self.buffers = None;
    }

    /// The primitives written and offered since the last call.
    pub fn take_counts(&mut self) -> Values {
        let progress = self.progress.get_mut();
        [mem::take(&mut progress.written), mem::take(&mut progress.offered)]
    }

    /// Writes one primitive, unless a buffer lacks room for all of it.
    pub fn capture(&self, captures: &[Capture], records: &[&[u32]]) {
        let (Some(buffers), progress) = (&self.buffers, &mut *self.progress.lock()) else { return };
        progress.offered += 1;
        let starts = progress.offsets;
        let bound =
            captures.iter().filter_map(|capture| Some((capture, buffers.get(capture.buffer as usize)?.as_ref()?)));
        let place = |capture: &Capture, vertex: usize| {
            starts[capture.buffer as usize] + vertex as u64 * u64::from(capture.stride)
        };
        if bound.clone().any(|(capture, buffer)| place(capture, records.len()) > buffer.size()) {
            return;
        }
        for (capture, buffer) in bound {
            for (vertex, record) in records.iter().enumerate() {
                buffer.write(
                    place(capture, vertex) + u64::from(capture.offset),
                    &record[capture.place as usize].to_le_bytes(),
                );
            }
            progress.offsets[capture.buffer as usize] = place(capture, records.len());
        }
        progress.written += 1;
    }
}
