//! The attribute ring, which carries a vertex shader's outputs. The simulator owns it, so it keeps their poison.

use super::global::Targets;
use super::local::Shadow;
use super::wave::Site;
use super::{Group, StoreTo, Wave, lanes, lanes_where, per_lane};
use crate::alu::Shadowed;
use crate::fault::{Result, require};
use crate::inst::Transfer;
use crate::vertex::Slots;

/// In the upper half of the address space, where no host memory is.
pub const RING_ADDRESS: u64 = 0xffff_ff00_0000_0000;
const RING_BYTES: u32 = 32 << 20;

/// The attribute ring's descriptor: swizzled by 16 bytes and 32 indices. A shader adds the stride.
pub const ATTRIBUTE_RING: [u32; 4] =
    [RING_ADDRESS as u32, (RING_ADDRESS >> 32) as u32 & 0xffff | 3 << 30, RING_BYTES, 0xfac | 63 << 12 | 2 << 21];

/// One group's part of the ring.
#[derive(Default)]
pub struct Ring {
    pub slots: Slots,
    address: u64,
    lanes: usize,
    contents: Shadow,
}

impl Ring {
    /// `place` counts 512 bytes.
    pub fn new(slots: Slots, place: u32, lanes: usize) -> Self {
        Self { slots, address: RING_ADDRESS + 512 * u64::from(place), lanes, contents: Shadow::default() }
    }

    fn stride(&self) -> usize {
        16 * (self.slots.of_vertex + self.slots.of_primitive)
    }

    pub(super) fn reset(&mut self, poisoned: bool) -> Result {
        self.contents.reset(self.lanes * self.stride(), poisoned)
    }

    /// `index` is a lane's number in the group.
    pub fn get(&self, index: usize, slot: usize, channel: usize) -> Shadowed {
        self.contents.dword(index / 32 * 32 * self.stride() + 512 * slot + index % 32 * 16 + 4 * channel)
    }
}

impl Wave<'_> {
    pub(super) fn store_to_ring(
        &mut self,
        transfer: Transfer,
        stride: u32,
        targets: &Targets,
        at: Site,
        group: &mut Group,
    ) -> Result {
        let (ring, bytes) = (&mut group.ring, transfer.bytes());
        require!(matches!(transfer, Transfer::Store(_)), Unsupported, "the attribute ring is only for stores");
        require!(
            stride as usize == ring.stride(),
            Access,
            "the stride is {stride}, and the registers say {}",
            ring.stride()
        );
        let offsets = per_lane(|lane| targets.addresses[lane].wrapping_sub(ring.address));
        let size = (ring.lanes * ring.stride()) as u64;
        let is_inside =
            |lane: usize| targets.bytes[lane] as usize == bytes && offsets[lane].saturating_add(bytes as u64) <= size;
        let stray =
            at.lanes & !lanes_where(|lane| is_inside(lane) && offsets[lane].is_multiple_of(bytes.min(4) as u64));
        require!(stray == 0, Access, "lanes {stray:#x} store outside the group's part of the attribute ring");

        for lane in lanes(at.lanes) {
            let slot = offsets[lane] as usize % (32 * ring.stride()) / 512;
            self.note_store(if slot < ring.slots.of_vertex { StoreTo::VertexSlots } else { StoreTo::PrimitiveSlots });
        }
        let offsets = offsets.map(|offset| offset as u32);
        ring.contents.transfer(transfer, &offsets, [at.lanes; 2], &mut self.halves[at.half], &mut group.loaded);
        Ok(())
    }
}
