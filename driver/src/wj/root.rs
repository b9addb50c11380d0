//! The root block, through which a shader finds everything else.

use super::BufferDescriptor;
use crate::error::{Error, Result};
use std::mem::offset_of;
use wavejit::{WJ_MAX_SETS, WJ_PUSH_CONSTANT_BYTES, wj_extended_root_block as Extended, wj_root_block as RootBlock};

/// Uniform and storage together.
pub const DYNAMIC_BUFFERS: usize = 32;
const CHUNK_BYTES: usize = size_of::<BufferDescriptor>();

#[derive(Clone, Copy, Default)]
#[repr(align(16))]
pub struct Chunk([u8; CHUNK_BYTES]);

/// An extended root block, and then the descriptors of dynamic buffers.
#[derive(Clone)]
pub struct Root(Vec<Chunk>);

impl Default for Root {
    fn default() -> Self {
        Self(vec![Chunk::default(); size_of::<Extended>() / CHUNK_BYTES + DYNAMIC_BUFFERS])
    }
}

impl Root {
    /// Where a shader's pointer leads, from the start of `chunks`.
    pub const ENTRY: usize = offset_of!(Extended, root);

    pub fn chunks(&mut self) -> &mut [Chunk] {
        &mut self.0
    }

    pub(super) fn pointer(&self) -> *const RootBlock {
        self.0.as_ptr().wrapping_byte_add(Self::ENTRY).cast()
    }

    pub fn dword(&self, index: usize) -> u32 {
        let offset = Self::ENTRY + index * size_of::<u32>();
        u32::from_le_bytes(self.0[offset / CHUNK_BYTES].0.as_chunks().0[offset % CHUNK_BYTES / size_of::<u32>()])
    }

    pub fn set_address(&mut self, set: usize, address: u64) {
        let offset = match set.checked_sub(WJ_MAX_SETS) {
            Some(later) => offset_of!(Extended, later_set_addresses) + later * size_of::<u64>(),
            None => offset_of!(Extended, root.set_addresses) + set * size_of::<u64>(),
        };
        self.put(offset, &address.to_le_bytes());
    }

    pub fn group_counts(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.dword(offset_of!(RootBlock, group_counts) / size_of::<u32>() + axis))
    }

    pub fn set_group_counts(&mut self, counts: [u32; 3]) {
        self.put(offset_of!(Extended, root.group_counts), counts.map(u32::to_le_bytes).as_flattened());
    }

    /// The base vertex, first instance, draw index and view index.
    pub fn set_draw(&mut self, parameters: [u32; 4]) {
        self.put(offset_of!(Extended, root.group_counts), parameters.map(u32::to_le_bytes).as_flattened());
    }

    pub fn set_push_constants(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        if offset + bytes.len() > WJ_PUSH_CONSTANT_BYTES {
            return Err(Error::misuse(format!("push constants end past {WJ_PUSH_CONSTANT_BYTES} bytes")));
        }
        self.put(offset_of!(Extended, root.push_constants) + offset, bytes);
        Ok(())
    }

    /// Independent sets each have room for all the dynamic buffers, so the block may grow.
    pub fn set_dynamic_descriptor(&mut self, index: usize, descriptor: BufferDescriptor) {
        let chunk = size_of::<Extended>() / CHUNK_BYTES + index;
        self.0.resize(self.0.len().max(chunk + 1), Chunk::default());
        self.0[chunk].0.copy_from_slice(descriptor.map(u32::to_le_bytes).as_flattened());
    }

    fn put(&mut self, mut offset: usize, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let room = &mut self.0[offset / CHUNK_BYTES].0[offset % CHUNK_BYTES..];
            let (part, rest) = bytes.split_at(room.len().min(bytes.len()));
            room[..part.len()].copy_from_slice(part);
            (offset, bytes) = (offset + part.len(), rest);
        }
    }
}
