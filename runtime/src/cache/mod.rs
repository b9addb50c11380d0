//! The caches, in the order that they are asked: memory, packs, disk. `docs/cache.md` describes the files.

mod disk;
mod files;
pub mod format;
mod lazy;
pub mod maintain;
mod memory;
mod pack;
mod store;
#[cfg(test)]
pub mod tests;

use crate::counters::{Event, Tally};
use crate::guest::Lock;
use crate::{Binary, Config, Key, Logger, Request};
use disk::DiskCache;
use memory::MemoryCache;
use pack::PackCache;
use std::io;
use std::path::Path;
use std::sync::Arc;

pub use store::bound::DEFAULT_BOUND;

/// A full disk fails every write, and the log should not hear of them all.
const MAX_LOGGED_ERRORS: u64 = 8;

pub struct Caches {
    memory: Option<Lock<MemoryCache>>,
    packs: Vec<PackCache>,
    disk: Option<DiskCache>,
    logger: Logger,
    tally: Arc<Tally>,
}

impl Caches {
    pub fn new(config: Config, tally: Arc<Tally>) -> Self {
        let bound = config.stated_disk_cache_bytes();
        let logger = config.logger.unwrap_or_else(|| Box::new(|_| ()));
        config.unreadable_variables.iter().for_each(|problem| logger(&format!("{problem}; it is left out")));
        let packs: Vec<_> = config.packs.into_iter().map(PackCache::new).collect();
        for pack in &packs {
            if let Err(error) = pack.open() {
                logger(&format!("pack {}: {error}", pack.path.display()));
            }
        }
        Self {
            memory: (config.memory_cache_bytes > 0).then(|| Lock::new(MemoryCache::new(config.memory_cache_bytes))),
            packs,
            disk: config.cache_folder.map(|path| DiskCache::new(path, bound, config.keep_recipes)),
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

    pub fn find(&self, key: &Key, request: &Request) -> Option<Binary> {
        self.find_in_memory(key).or_else(|| {
            let binary = self.find_in_packs(key).or_else(|| self.find_on_disk(key, request))?;
            self.remember(key, &binary);
            Some(binary)
        })
    }

    pub fn store(&self, key: &Key, request: &Request, binary: &Binary) {
        self.remember(key, binary);
        if let Some(disk) = &self.disk {
            disk.put(key, request, binary).unwrap_or_else(|error| self.report("disk cache", &disk.path, &error));
        }
    }

    fn find_in_packs(&self, key: &Key) -> Option<Binary> {
        let find = |pack: &PackCache| pack.find(key).map_err(|error| self.report("pack", &pack.path, &error)).ok()?;
        let binary = self.packs.iter().find_map(find)?;
        self.tally.count(Event::PackHit);
        Some(binary)
    }

    fn find_on_disk(&self, key: &Key, request: &Request) -> Option<Binary> {
        let disk = self.disk.as_ref()?;
        let binary = disk.find(key, request, |error| self.report("disk cache", &disk.path, &error))?;
        self.tally.count(Event::DiskHit);
        Some(binary)
    }

    fn remember(&self, key: &Key, binary: &Binary) {
        if let Some(memory) = &self.memory {
            memory.lock().insert(key, binary);
        }
    }

    fn report(&self, what: &str, path: &Path, error: &io::Error) {
        if self.tally.count(Event::DiskError) < MAX_LOGGED_ERRORS {
            (self.logger)(&format!("{what} {}: {error}", path.display()));
        }
    }
}
