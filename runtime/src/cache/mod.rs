//! The caches, in the order that they are asked.

mod memory;

use crate::counters::{Event, Tally};
use crate::guest::Lock;
use crate::{Binary, Config, Key, Request};
use memory::MemoryCache;
use std::sync::Arc;

pub struct Caches {
    memory: Option<Lock<MemoryCache>>,
    tally: Arc<Tally>,
}

impl Caches {
    pub fn new(config: Config, tally: Arc<Tally>) -> Self {
        let bound = config.memory_cache_bytes;
        Self { memory: (bound > 0).then(|| Lock::new(MemoryCache::new(bound))), tally }
    }

    pub fn any(&self) -> bool {
        self.memory.is_some()
    }

    pub fn find_in_memory(&self, key: &Key) -> Option<Binary> {
        let binary = self.memory.as_ref()?.lock().find(key)?;
        self.tally.count(Event::MemoryHit);
        Some(binary)
    }

    pub fn find(&self, key: &Key) -> Option<Binary> {
        self.find_in_memory(key)
    }

    pub fn store(&self, key: &Key, _: &Request, binary: &Binary) {
        if let Some(memory) = &self.memory {
            memory.lock().insert(key, binary);
        }
    }
}
