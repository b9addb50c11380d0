//! Catches scalar loads of what the workgroup has written. The scalar cache does not see vector stores, so such a
//! load may return old contents however long it waits.

use std::collections::HashMap;

use crate::exec::lanes;
use crate::fault::{Result, require};

/// Dwords in a block, one for each bit of a `u64`.
const BLOCK: u64 = 64;

/// The dwords of global memory that a workgroup has written whole.
#[derive(Default)]
pub struct Written {
    blocks: HashMap<u64, u64>,
}

impl Written {
    pub fn clear(&mut self) {
        self.blocks.clear();
    }

    pub fn record(&mut self, addresses: &[u64; 32], active: u32, dwords: usize) {
        let mut all = lanes(active).flat_map(|lane| (addresses[lane] / 4..).take(dwords)).peekable();
        while let Some(first) = all.peek() {
            // Neighbouring lanes mostly share a block, which is then looked up once.
            let block = first / BLOCK;
            let bits = self.blocks.entry(block).or_default();
            while let Some(dword) = all.next_if(|dword| dword / BLOCK == block) {
                *bits |= 1 << (dword % BLOCK);
            }
        }
    }

    pub fn check_scalar_load(&self, address: u64, dwords: usize) -> Result {
        for dword in (address / 4..).take(dwords) {
            let is_written = self.blocks.get(&(dword / BLOCK)).is_some_and(|bits| bits >> (dword % BLOCK) & 1 != 0);
            require!(!is_written, Access, "the scalar cache may be stale: the workgroup has written {:#x}", 4 * dword);
        }
        Ok(())
    }
}
