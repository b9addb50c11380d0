//! The root block, through which a shader finds everything else.

use super::BufferDescriptor;
use crate::error::{Error, Result};
use std::mem::offset_of;
use wavejit::{WJ_PUSH_CONSTANT_BYTES, wj_root_block as RootBlock};

/// Uniform and storage together.
pub const DYNAMIC_BUFFERS: usize = 32;
const BYTES: usize = size_of::<RootBlock>() + DYNAMIC_BUFFERS * size_of::<BufferDescriptor>();

#[derive(Clone)]
#[repr(align(16))]
pub struct Root([u8; BYTES]);

impl Default for Root {
    fn default() -> Self {
        Self([0; BYTES])
    }
}

impl Root {
    pub(super) fn pointer(&self) -> *const RootBlock {
        self.0.as_ptr().cast()
    }

    pub fn dword(&self, index: usize) -> u32 {
        u32::from_le_bytes(self.0.as_chunks().0[index])
    }

    pub fn set_address(&mut self, set: usize, address: u64) {
        self.put(offset_of!(RootBlock, set_addresses) + set * size_of::<u64>(), &address.to_le_bytes());
    }

    pub fn set_group_counts(&mut self, counts: [u32; 3]) {
        self.put(offset_of!(RootBlock, group_counts), counts.map(u32::to_le_bytes).as_flattened());
    }

    /// The base vertex, first instance, draw index and view index.
    pub fn set_draw(&mut self, parameters: [u32; 4]) {
        self.put(offset_of!(RootBlock, group_counts), parameters.map(u32::to_le_bytes).as_flattened());
    }

    pub fn set_push_constants(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        if offset + bytes.len() > WJ_PUSH_CONSTANT_BYTES {
            return Err(Error::misuse(format!("push constants end past {WJ_PUSH_CONSTANT_BYTES} bytes")));
        }
        self.put(offset_of!(RootBlock, push_constants) + offset, bytes);
        Ok(())
    }

    pub fn set_dynamic_descriptor(&mut self, index: usize, descriptor: BufferDescriptor) {
        let offset = size_of::<RootBlock>() + index * size_of::<BufferDescriptor>();
        self.put(offset, descriptor.map(u32::to_le_bytes).as_flattened());
    }

    fn put(&mut self, offset: usize, bytes: &[u8]) {
        self.0[offset..][..bytes.len()].copy_from_slice(bytes);
    }
}
