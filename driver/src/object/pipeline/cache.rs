//! `VkPipelineCache`.
//!
//! Its data is Vulkan's header and then, for each entry, a key, a 32-bit size and a serialized binary.
//! A binary carries its own checksum, and a damaged key matches no request.

use crate::error::Result;
use crate::physical::VENDOR_ID;
use crate::wj::{self, Binary, Key, Target};
use ash::vk;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::iter;
use std::sync::Arc;

pub struct PipelineCache {
    header: Vec<u8>,
    /// Ordered, so that equal caches give equal data.
    entries: Mutex<BTreeMap<Key, Arc<Binary>>>,
}

impl PipelineCache {
    /// Whatever is foreign or damaged in `data` is left out.
    pub fn new(target: Target, data: &[u8]) -> Self {
        let version = vk::PipelineCacheHeaderVersion::ONE.as_raw() as u32;
        let fields = [size_of::<vk::PipelineCacheHeaderVersionOne>() as u32, version, VENDOR_ID, target.id()];
        let header = [fields.map(u32::to_le_bytes).as_flattened(), &wj::compiler_uuid()].concat();
        let mut rest = data.strip_prefix(header.as_slice()).unwrap_or_default();
        let entries = iter::from_fn(|| take_entry(&mut rest))
            .filter_map(|(key, serialized)| Some((key, Arc::new(Binary::load(serialized).ok()?))));
        Self { header, entries: Mutex::new(entries.collect()) }
    }

    pub fn get(&self, key: &Key) -> Option<Arc<Binary>> {
        self.entries.lock().get(key).cloned()
    }

    pub fn insert(&self, key: Key, binary: Arc<Binary>) {
        self.entries.lock().insert(key, binary);
    }

    pub fn merge(&self, other: &Self) {
        let mut entries = other.entries.lock().clone();
        self.entries.lock().append(&mut entries);
    }

    /// As many whole entries as fit in `room`, and whether that is all of them.
    pub fn data(&self, room: usize) -> Result<(Vec<u8>, bool)> {
        if room < self.header.len() {
            return Ok((Vec::new(), false));
        }
        let (mut data, entries) = (self.header.clone(), self.entries.lock().clone());
        for (key, binary) in entries {
            let serialized = binary.serialize()?;
            let entry = [key.as_slice(), &(serialized.len() as u32).to_le_bytes(), &serialized];
            let bytes: usize = entry.iter().map(|part| part.len()).sum();
            if bytes > room - data.len() {
                return Ok((data, false));
            }
            data.try_reserve(bytes)?;
            entry.iter().for_each(|part| data.extend_from_slice(part));
        }
        Ok((data, true))
    }
}

fn take_entry<'a>(data: &mut &'a [u8]) -> Option<(Key, &'a [u8])> {
    let (key, rest) = data.split_first_chunk()?;
    let (size, rest) = rest.split_first_chunk()?;
    let (serialized, rest) = rest.split_at_checked(u32::from_le_bytes(*size) as usize)?;
    *data = rest;
    Some((*key, serialized))
}
