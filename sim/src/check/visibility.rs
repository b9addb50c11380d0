//! Catches a missing `buffer_gl0_inv` after a barrier.
//!
//! In WGP mode a group's waves may have different L0 caches. What one stored before a barrier, another is sure to see
//! only with `glc`, or once it has invalidated its cache after that barrier.

use std::collections::HashMap;

use super::Access;
use crate::fault::{Result, require};

#[derive(Default)]
pub struct Visibility {
    barriers: u64,
    /// For each wave, `barriers` at its last invalidation. With no waves, nothing is tracked.
    invalidated: Vec<u64>,
    /// For each address, the wave that last stored to it, and `barriers` then.
    stores: HashMap<u64, (usize, u64)>,
}

impl Visibility {
    pub fn reset(&mut self, waves: usize) {
        self.barriers = 0;
        self.invalidated.clear();
        self.invalidated.resize(waves, 0);
        self.stores.clear();
    }

    #[inline(always)]
    pub fn is_tracked(&self) -> bool {
        !self.invalidated.is_empty()
    }

    pub fn cross_barrier(&mut self) {
        self.barriers += 1;
    }

    pub fn invalidate(&mut self, wave: usize) {
        if let Some(last) = self.invalidated.get_mut(wave) {
            *last = self.barriers;
        }
    }

    pub fn store(&mut self, wave: usize, access: &Access) {
        self.stores.extend(access.ranges().flatten().map(|address| (address, (wave, self.barriers))));
    }

    pub fn check_cached_load(&self, wave: usize, access: &Access) -> Result {
        let unseen = self.invalidated[wave]..self.barriers;
        if unseen.is_empty() {
            return Ok(());
        }
        for address in access.ranges().flatten() {
            let Some(&(other, barriers)) = self.stores.get(&address) else { continue };
            require!(
                other == wave || !unseen.contains(&barriers),
                Wait,
                "wave {other} stored to {address:#x} before a barrier, and no buffer_gl0_inv has followed that"
            );
        }
        Ok(())
    }
}
