//! A vertex's attributes on their way from the ring to a fragment wave, as plain dwords that a rasterizer can keep.
//!
//! The first dword has the numbers of slots. Then come four dwords for each vertex slot, and then a bit for each of
//! their halves that is poison.

use crate::alu::Shadowed;

/// How many vectors of four dwords each vertex and each primitive has in the ring.
#[derive(Clone, Copy, Default)]
pub struct Slots {
    pub of_vertex: usize,
    pub of_primitive: usize,
}

impl Slots {
    pub fn record_dwords(self) -> usize {
        1 + 4 * self.of_vertex + self.of_vertex.div_ceil(4)
    }

    /// `dword` is given a slot and a channel.
    pub fn record(self, dword: impl Fn(usize, usize) -> Shadowed) -> Vec<u32> {
        let mut record = vec![0; self.record_dwords()];
        record[0] = (self.of_vertex | self.of_primitive << 8) as u32;
        let (values, marks) = record[1..].split_at_mut(4 * self.of_vertex);
        for (i, value) in values.iter_mut().enumerate() {
            let found = dword(i / 4, i % 4);
            let halves = u32::from(found.poison & 0xffff != 0) | u32::from(found.poison >> 16 != 0) << 1;
            *value = found.value as u32;
            marks[i / 16] |= halves << (i % 16 * 2);
        }
        record
    }
}

#[derive(Clone, Copy)]
pub struct Attributes<'a> {
    pub slots: Slots,
    values: &'a [u32],
    marks: &'a [u32],
}

impl<'a> Attributes<'a> {
    /// `None` if `record` is too short to be one.
    pub fn new(record: &'a [u32]) -> Option<Self> {
        let [of_vertex, of_primitive, ..] = record.first()?.to_le_bytes().map(usize::from);
        let slots = Slots { of_vertex, of_primitive };
        let (values, marks) = record.get(1..slots.record_dwords())?.split_at(4 * of_vertex);
        Some(Self { slots, values, marks })
    }

    pub fn get(&self, slot: usize, channel: usize) -> Option<Shadowed> {
        let i = 4 * slot + channel;
        let value = (*self.values.get(i)?).into();
        let halves = u64::from(self.marks[i / 16] >> (i % 16 * 2));
        Some(Shadowed { value, poison: (halves & 1) * 0xffff + (halves >> 1 & 1) * 0xffff_0000 })
    }
}
