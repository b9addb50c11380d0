//! Catches a missing wait before a barrier.
//!
//! A barrier with stores still pending is legal, so the fault comes later: when another wave loads what such a
//! store writes, before the storing wave has waited for it.

use std::collections::VecDeque;
use std::ops::Range;

use crate::exec::lanes;
use crate::fault::{Result, trap};
use crate::inst::Inst;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Space {
    Lds,
    Global,
}

/// The bytes that half a wave touches.
#[derive(Clone, Copy)]
pub struct Access {
    pub lanes: u32,
    pub addresses: [u64; 32],
    pub bytes: u64,
}

impl Access {
    pub fn ranges(&self) -> impl Iterator<Item = Range<u64>> {
        lanes(self.lanes).map(|lane| self.addresses[lane]..self.addresses[lane].saturating_add(self.bytes))
    }

    fn hull(&self) -> Range<u64> {
        self.ranges().reduce(hull).unwrap_or_default()
    }
}

fn hull(a: Range<u64>, b: Range<u64>) -> Range<u64> {
    a.start.min(b.start)..a.end.max(b.end)
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

struct Store<'a> {
    inst: &'a Inst,
    /// Its place in its wave's counter.
    ticket: u64,
    access: Access,
    /// The hull of its bytes, once it has crossed a barrier.
    exposed: Option<Range<u64>>,
}

/// A workgroup's pending stores to one space.
#[derive(Default)]
pub struct Releases<'a> {
    by_wave: Vec<VecDeque<Store<'a>>>,
    /// The hull of all exposed stores, which most loads miss.
    exposed: Option<Range<u64>>,
}

impl<'a> Releases<'a> {
    /// With no waves, nothing is tracked.
    pub fn reset(&mut self, waves: usize) {
        self.by_wave.resize_with(waves, VecDeque::new);
        self.by_wave.iter_mut().for_each(VecDeque::clear);
        self.exposed = None;
    }

    /// `progress` is that of the wave's counter.
    #[inline(always)]
    pub fn store(
        &mut self,
        wave: usize,
        inst: &'a Inst,
        (finished, ticket): (u64, u64),
        access: impl FnOnce() -> Access,
    ) {
        if wave < self.by_wave.len() {
            self.finish(wave, finished);
            self.by_wave[wave].push_back(Store { inst, ticket, access: access(), exposed: None });
        }
    }

    pub fn finish(&mut self, wave: usize, finished: u64) {
        if let Some(stores) = self.by_wave.get_mut(wave) {
            while stores.front().is_some_and(|store| store.ticket < finished) {
                stores.pop_front();
            }
        }
    }

    pub fn cross_barrier(&mut self) {
        let stores = self.by_wave.iter_mut().flatten();
        self.exposed =
            stores.map(|store| store.exposed.get_or_insert_with(|| store.access.hull()).clone()).reduce(hull);
    }

    #[inline(always)]
    pub fn load(&self, wave: usize, access: impl FnOnce() -> Access) -> Result {
        self.exposed.as_ref().map_or(Ok(()), |exposed| self.check_load(wave, &access(), exposed))
    }

    #[cold]
    fn check_load(&self, wave: usize, load: &Access, exposed: &Range<u64>) -> Result {
        let hull = load.hull();
        if !overlap(&hull, exposed) {
            return Ok(());
        }
        for (other, stores) in self.by_wave.iter().enumerate().filter(|&(other, _)| other != wave) {
            for store in stores.iter().filter(|store| store.exposed.as_ref().is_some_and(|bytes| overlap(bytes, &hull)))
            {
                if load.ranges().any(|read| store.access.ranges().any(|written| overlap(&read, &written))) {
                    let Inst { mnemonic, offset, .. } = store.inst;
                    return trap!(
                        Wait,
                        "wave {other} passed a barrier with {mnemonic} at {offset:#x} to these bytes pending"
                    );
                }
            }
        }
        Ok(())
    }
}
