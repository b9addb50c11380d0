//! `--shard I/N`: one of N runs over the same inputs, which together do all the work once.

use std::str::FromStr;
use wavejit_runtime::Key;

#[derive(Clone, Copy)]
pub struct Shard {
    index: u64,
    count: u64,
}

impl Shard {
    pub fn has_key(self, key: &Key) -> bool {
        self.has_hash(u64::from_le_bytes(key.as_chunks().0[3]))
    }

    pub fn has_hash(self, hash: u64) -> bool {
        hash % self.count == self.index
    }

    /// What has no key is counted by the first shard alone, so that the shards' counts add up.
    pub fn is_first(self) -> bool {
        self.index == 0
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = |text: &str| text.trim().parse().ok();
        match text.split_once('/').and_then(|(index, count)| number(index).zip(number(count))) {
            Some((index, count)) if index < count => Ok(Self { index, count }),
            Some(_) => Err("shards count from 0, so I must be less than N"),
            None => Err("expected I/N, such as 0/4"),
        }
    }
}
