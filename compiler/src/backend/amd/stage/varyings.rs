//! A fragment wave's inputs, and the SPI_PS_INPUT_CNTL that says where each comes from.
//!
//! The hardware prepares a whole input in one way. So a location whose components are read in several is several inputs.

use super::{Locations, MAX_VARYINGS, vertex};
use crate::Register;
use crate::ir::{Graphics, Op, Slot};

/// The fields of SPI_PS_INPUT_CNTL.
const NO_SLOT: u32 = 0x20;
const FLAT: u32 = 1 << 10;
/// With the two above as well, it gives each vertex's own value, in the primitive's order.
const IN_VERTEX_ORDER: u32 = 1 << 11;
const PER_PRIMITIVE: u32 = 1 << 12;
const FROM_POINT_SPRITE: u32 = 1 << 17;

pub const POINT_COORD_CONTROL: u32 = NO_SLOT | FROM_POINT_SPRITE;
pub const PRIMITIVE_ID_CONTROL: u32 = NO_SLOT | PER_PRIMITIVE;

/// The locations that are read interpolated, flat, and at each vertex. Their inputs are numbered in that order.
#[derive(Clone, Copy, Default)]
pub struct Varyings(pub [Locations; 3]);

impl Varyings {
    pub fn of(Graphics { interpolated, flat, per_vertex, .. }: &Graphics) -> Self {
        Self([interpolated, flat, per_vertex].map(Locations::of_varyings))
    }

    pub fn count(self) -> u32 {
        self.0.map(Locations::count).iter().sum()
    }

    /// The input from which `op` reads that slot.
    pub fn number(self, op: Op, slot: Slot) -> Option<u32> {
        let way = match op {
            Op::Interpolate => 0,
            Op::LoadInput => 1,
            _ => 2,
        };
        Some(self.0[..way].iter().map(|earlier| earlier.count()).sum::<u32>() + self.0[way].number(slot.location())?)
    }

    /// Before `connect`.
    pub fn controls(self) -> impl Iterator<Item = u32> {
        let controls = [NO_SLOT, NO_SLOT | FLAT, NO_SLOT | FLAT | IN_VERTEX_ORDER].into_iter().zip(self.0);
        controls.flat_map(|(control, locations)| std::iter::repeat_n(control, locations.count() as usize))
    }

    /// Gives each SPI_PS_INPUT_CNTL the ring slot in which the vertex stage leaves its input, whatever slot it had.
    pub fn connect(self, registers: &mut [Register], written: Locations) {
        let mut locations = self.0.into_iter().flat_map(Locations::iter).zip(self.controls());
        let controls = Register::SPI_PS_INPUT_CNTL_0..Register::SPI_PS_INPUT_CNTL_0 + 4 * MAX_VARYINGS;
        for control in registers.iter_mut().filter(|register| controls.contains(&register.address)) {
            let (slot, unconnected) = match locations.next() {
                Some((location, unconnected)) => (written.number(location), unconnected),
                None if control.value & PER_PRIMITIVE == 0 => continue,
                None => (Some(vertex::primitive_id_slot(written)), PRIMITIVE_ID_CONTROL),
            };
            control.value = match slot {
                None => NO_SLOT,
                Some(slot) if unconnected & IN_VERTEX_ORDER != 0 => unconnected | slot,
                Some(slot) => unconnected & !NO_SLOT | slot,
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_link_replaces_the_slots_of_the_first() {
        let varyings = Varyings([Locations(0), Locations(1 << 3), Locations(0)]);
        let mut registers = [Register { address: Register::SPI_PS_INPUT_CNTL_0, value: NO_SLOT | FLAT }];
        for (written, expected) in [(0b1111, FLAT | 3), (0b0001, NO_SLOT), (0b1010, FLAT | 1)] {
            varyings.connect(&mut registers, Locations(written));
            assert_eq!(registers[0].value, expected);
        }
    }
}
