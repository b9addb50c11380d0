//! The caches, in the order that they are asked: memory, packs, disk. `docs/cache.md` describes the files.

mod budget;
pub mod catalog;
mod disk;
pub mod entry;
mod faults;
mod files;
mod index;
pub mod maintain;
mod memory;
pub mod pack;
pub mod record;
mod segment;
mod store;
#[cfg(test)]
pub mod tests;

use crate::counters::{Event, Tally};
use crate::guest::Lock;
use crate::{Binary, Config, Key, Logger, Request};
use disk::DiskCache;
use entry::Entry;
use memory::MemoryCache;
use pack::Pack;
use record::Kind;
use std::io;
use std::sync::Arc;

/// A full disk fails every write, and the log should not hear of them all.
const MAX_LOGGED_ERRORS: u64 = 8;

pub struct Caches {
    memory: Option<Lock<MemoryCache>>,
    packs: Vec<Pack>,
    disk: Option<DiskCache>,
    logger: Logger,
    tally: Arc<Tally>,
}

impl Caches {
    pub fn new(config: Config, tally: Arc<Tally>) -> Self {
        let logger = config.logger.unwrap_or_else(|| Box::new(|_| ()));
        let packs = config.packs.iter().filter_map(|path| {
            Pack::open(path).map_err(|error| logger(&format!("pack {}: {error}", path.display()))).ok()
        });
        Self {
            memory: (config.memory_cache_bytes > 0).then(|| Lock::new(MemoryCache::new(config.memory_cache_bytes))),
            packs: packs.collect(),
            disk: config.cache_folder.map(|path| DiskCache::new(path, config.disk_cache_bytes, config.keep_recipes)),
            logger,
            tally,
        }
    }

    pub fn any(&self) -> bool {
        self.memory.is_some() || self.disk.is_some() || !self.packs.is_empty()
    }

    pub fn find_in_memory(&self, key: &Key) -> Option<Binary> {
        let binary = self.memory.as_ref()?.lock().find(key)?;
        self.tally.count(Event::MemoryHit);
        Some(binary)
    }

    pub fn find(&self, key: &Key) -> Option<Binary> {
        self.find_in_memory(key).or_else(|| {
            let binary = self.find_in_packs(key).or_else(|| self.find_on_disk(key))?;
            self.remember(key, &binary);
            Some(binary)
        })
    }

    pub fn store(&self, key: &Key, request: &Request, binary: &Binary) {
        self.remember(key, binary);
        if let Some(disk) = &self.disk {
            disk.put(key, request, binary).unwrap_or_else(|error| self.report(disk, &error));
        }
    }

    fn find_in_packs(&self, key: &Key) -> Option<Binary> {
        let find = |pack: &Pack| Entry::parse(pack.find(&(Kind::Entry, *key))?.payload())?.binary();
        let binary = self.packs.iter().find_map(find)?;
        self.tally.count(Event::PackHit);
        Some(binary)
    }

    fn find_on_disk(&self, key: &Key) -> Option<Binary> {
        let disk = self.disk.as_ref()?;
        let binary = disk.find(key, |error| self.report(disk, &error))?;
        self.tally.count(Event::DiskHit);
        Some(binary)
    }

    fn remember(&self, key: &Key, binary: &Binary) {
        if let Some(memory) = &self.memory {
            memory.lock().insert(key, binary);
        }
    }

    fn report(&self, disk: &DiskCache, error: &io::Error) {
        if self.tally.count(Event::DiskError) < MAX_LOGGED_ERRORS {
            (self.logger)(&format!("disk cache {}: {error}", disk.path.display()));
        }
    }
}
