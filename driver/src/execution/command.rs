//! What a command buffer holds.

use super::transfer;
use crate::object::descriptor::Set;
use crate::object::memory::Region;
use crate::object::pipeline::Pipeline;
use crate::object::query::QueryPool;
use crate::object::sync::Counter;
use crate::wj::{self, Root};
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
    pub pipeline: Arc<Pipeline>,
    pub arguments: Arguments,
    pub groups: Groups,
}

pub enum Groups {
    Direct { base: [u32; 3], count: [u32; 3] },
    Indirect(Region),
}

/// All that a shader is given.
#[derive(Clone, Default)]
pub struct Arguments {
    pub root: Root,
    /// Keeps alive the sets whose addresses are in `root`.
    pub sets: [Option<Arc<Set>>; wj::MAX_SETS],
}
