//! A cache's size bound: where the folder keeps it, and how it is shared out.

use super::index::Index;
use crate::cache::files::{Access, Folder, Listed};
use crate::cache::format::record::MAX_RECORD_BYTES;
use std::io;

pub const DEFAULT_BOUND: u64 = 1 << 30;

/// An empty file has the bound in its name, which cannot be torn and needs no free disk.
const PREFIX: &str = "bound-";
/// How many processes can write at once, unaware of each other, before the bound is passed.
const WRITERS: u64 = 16;

fn stated_by(file: &Listed) -> Option<u64> {
    file.name.strip_prefix(PREFIX)?.parse().ok()
}

/// The bound of the folder that has these files. Processes that race to set it can leave several.
pub fn recorded_bound(files: &[Listed]) -> u64 {
    files.iter().filter_map(stated_by).max().unwrap_or(DEFAULT_BOUND)
}

pub fn record_bound(folder: &Folder, files: &[Listed], bound: u64) -> io::Result<()> {
    if recorded_bound(files) != bound {
        folder.open(&format!("{PREFIX}{bound}"), Access::WriteOrCreate)?;
        for other in files.iter().filter(|file| stated_by(file).is_some_and(|stated| stated != bound)) {
            folder.remove(&other.name)?;
        }
    }
    Ok(())
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Budget {
    /// What a writer evicts down to. The rest of the bound is for allowances.
    pub all_files: u64,
    /// What a process may write before it measures the cache again.
    pub allowance: u64,
    pub index: u64,
    /// Of a segment of entries and its segment of modules together.
    pub one_pair: u64,
    pub one_record: u64,
}

impl Budget {
    pub fn new(bound: u64) -> Self {
        // A small index has few levels to overflow into, so it gets a larger share.
        let index = Index::size_within((bound / 4).min(32 << 10).max(bound / 8));
        let slack = bound / 16;
        Self {
            all_files: bound - slack,
            allowance: slack / WRITERS,
            index,
            one_pair: (bound / 32).min(8 << 20),
            one_record: ((bound - slack).saturating_sub(index) / 2).min(MAX_RECORD_BYTES as u64),
        }
    }
}
