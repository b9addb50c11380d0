//! How the disk bound is shared out.

use super::index::Index;
use super::record::MAX_RECORD_BYTES;

/// How many processes can write at once, unaware of each other, before the bound is passed.
const WRITERS: u64 = 16;

#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub index: u64,
    /// What a writer evicts down to. The eighth of the bound that is left is for allowances.
    pub segments: u64,
    /// What a process may write before it measures the cache again.
    pub allowance: u64,
    /// A segment with more than this in newer ones is cold: a hit in it is copied forward.
    pub warm: u64,
    pub one_segment: u64,
    pub one_record: u64,
}

impl Budget {
    pub fn new(bound: u64) -> Self {
        // A small index has few levels to overflow into, so it gets a larger share.
        let index = Index::size_within((bound / 4).min(32 << 10).max(bound / 8));
        let slack = bound / 8;
        let segments = (bound - slack).saturating_sub(index);
        Self {
            index,
            segments,
            allowance: slack / WRITERS,
            warm: segments / 4 * 3,
            one_segment: (bound / 32).min(8 << 20),
            one_record: (segments / 2).min(MAX_RECORD_BYTES as u64),
        }
    }
}
