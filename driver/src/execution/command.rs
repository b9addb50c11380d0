//! What a command buffer holds.

use super::bindings::Arguments;
use super::rendering::{Rendering, Slot};
use super::transfer::{ClearValue, Transfer};
use crate::object::draw_state::DrawState;
use crate::object::memory::Region;
use crate::object::pipeline::Code;
use crate::object::query::QueryPool;
use crate::object::swapchain::Swapchain;
use crate::object::sync::Counter;
use crate::physical::limits::{FEEDBACK_BUFFERS, VERTEX_BINDINGS};
use ash::vk;
use std::ops::Range;
use std::sync::Arc;

/// A finished recording.
pub type Commands = Arc<Vec<Command>>;

/// Draws that follow each other run together. Every other command waits for them, and is complete before the next.
pub enum Command {
    Dispatch(Dispatch),
    Draw(Draw),
    Transfer(Box<dyn Transfer>),
    Barrier,
    BeginRendering(Box<Rendering>),
    ClearAttachment {
        slot: Slot,
        value: ClearValue,
        rect: vk::ClearRect,
    },
    EndRendering,
    /// The buffers, and for each the counter that says where to go on.
    BeginFeedback(Box<[FeedbackRegions; 2]>),
    EndFeedback {
        counters: Box<FeedbackRegions>,
    },
    SetEvent {
        event: Arc<Counter>,
        set: bool,
    },
    WaitEvent(Arc<Counter>),
    Query {
        pool: Arc<QueryPool>,
        queries: Range<usize>,
        action: QueryAction,
    },
    Execute(Commands),
    Present {
        swapchain: Arc<Swapchain>,
        image: usize,
    },
}

pub type FeedbackRegions = [Option<Region>; FEEDBACK_BUFFERS];

pub enum QueryAction {
    Reset,
    Begin,
    End,
    WriteTimestamp,
    Copy { target: Region, stride: u64, flags: vk::QueryResultFlags },
}

pub struct Dispatch {
    pub code: Arc<Code>,
    pub arguments: Arc<Arguments>,
    pub groups: Groups,
}

pub enum Groups {
    Direct { base: [u32; 3], count: [u32; 3] },
    Indirect(Region),
}

pub struct Draw {
    pub code: Arc<Code>,
    pub fetches_robustly: bool,
    pub arguments: Arc<Arguments>,
    pub state: Arc<DrawState>,
    pub inputs: Arc<VertexInputs>,
    pub is_indexed: bool,
    pub counts: Counts,
}

#[derive(Clone, Default)]
pub struct VertexInputs {
    /// The address and size of each, as in a descriptor. A null one is all zeros.
    pub buffers: [(u64, u64); VERTEX_BINDINGS],
    pub indices: Option<Region>,
    pub index_type: vk::IndexType,
}

pub enum Counts {
    Direct(Span),
    Indirect(Box<IndirectDraws>),
    /// As many vertices as transform feedback wrote.
    Captured {
        span: Span,
        counter: Box<Region>,
        skipped_bytes: u32,
        stride: u32,
    },
}

pub struct IndirectDraws {
    pub records: Region,
    pub stride: u32,
    pub max_count: u32,
    pub count: Option<Region>,
}

/// The vertices, or indices, and the instances of one draw.
#[derive(Clone, Copy, Default)]
pub struct Span {
    pub count: u32,
    pub instances: u32,
    pub first_index: u32,
    /// Added to each index, with wrapping.
    pub base_vertex: u32,
    pub first_instance: u32,
}
