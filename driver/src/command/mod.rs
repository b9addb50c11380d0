//! Command buffers. Recording resolves every handle and checks every bound, so running is simple.

mod executor;
mod recorder;
mod root;
pub mod transfer;

pub use executor::Executor;
pub use recorder::{CommandBuffer, Recorder};
pub use root::Root;

use crate::descriptor::Set;
use crate::memory::Region;
use crate::pipeline::Pipeline;
use crate::query::QueryPool;
use crate::sync::Counter;
use crate::wj;
use ash::vk;
use std::ops::Range;
use std::sync::Arc;

/// A finished recording.
pub type Commands = Arc<Vec<Command>>;

/// There is no barrier: each command is complete before the next starts.
pub enum Command {
    Dispatch(Box<Dispatch>),
    Copy(transfer::Copy),
    Fill(transfer::Fill),
    Update {
        target: Region,
        bytes: Box<[u8]>,
    },
    SetEvent {
        event: Arc<Counter>,
        set: bool,
    },
    WaitEvent(Arc<Counter>),
    ResetQueries {
        pool: Arc<QueryPool>,
        queries: Range<usize>,
    },
    WriteTimestamp {
        pool: Arc<QueryPool>,
        query: usize,
    },
    CopyQueries {
        pool: Arc<QueryPool>,
        queries: Range<usize>,
        target: Region,
        stride: u64,
        flags: vk::QueryResultFlags,
    },
    Execute(Commands),
}

pub struct Dispatch {
    pipeline: Arc<Pipeline>,
    arguments: Arguments,
    groups: Groups,
}

pub enum Groups {
    Direct { base: [u32; 3], count: [u32; 3] },
    Indirect(Region),
}

/// All that a shader is given.
#[derive(Clone, Default)]
struct Arguments {
    root: Root,
    /// Keeps alive the sets whose addresses are in `root`.
    sets: [Option<Arc<Set>>; wj::MAX_SETS],
}
