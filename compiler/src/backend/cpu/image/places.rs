//! Where each tap of a footprint lies in memory, wherever that is: in the level, on its border or on another face.

use super::cube;
use super::footprint::{Footprint, Taps};
use super::sampling::Lookup;
use super::view::Address;
use crate::ir::{Builder, Op, Relation, Value};
use std::array::from_fn;

pub struct Places<'a> {
    lookup: &'a Lookup<'a>,
    footprint: &'a Footprint,
    pub taps: Taps,
    /// By tap.
    on_cube: Option<[Address; 4]>,
}

impl<'a> Places<'a> {
    pub fn new(out: &mut Builder, lookup: &'a Lookup<'a>, footprint: &'a Footprint) -> Self {
        let mut places = Self { lookup, footprint, taps: footprint.taps(out), on_cube: None };
        if let Some(face) = lookup.face.filter(|_| footprint.linear != Value::FALSE) {
            let on_own_face = [0, 1, 2, 3].map(|tap| {
                let tap = out.u32(tap);
                let position = places.taps.of(out, tap);
                places.address(out, position, Some(face))
            });
            places.on_cube = Some((0..2).fold(on_own_face, |so_far, axis| places.cross(out, face, axis, so_far)));
        }
        places
    }

    /// Where to read a tap, and whether it is off the border.
    pub fn of(&self, out: &mut Builder, tap: Value) -> (Address, Value) {
        if let Some(addresses) = self.on_cube {
            return ([0, 1].map(|part| out.pick(&addresses.map(|address| address[part]), tap)), Value::TRUE);
        }
        let (Lookup { view, face, .. }, position) = (self.lookup, self.taps.of(out, tap));
        let has_border = face.is_none() && self.footprint.may_leave != Value::FALSE;
        let is_inside = if has_border { view.contains(out, &self.footprint.level, position) } else { Value::TRUE };
        let position = position.map(|index| out.choose(is_inside, index, 0));
        (self.address(out, position, *face), is_inside)
    }

    fn address(&self, out: &mut Builder, position: [Value; 3], face: Option<Value>) -> Address {
        let slice = self.lookup.slice(out, face);
        self.lookup.view.address(out, &self.footprint.level, position, slice)
    }

    /// Moves the two taps that leave the face along an axis, if any lane has such.
    fn cross(&self, out: &mut Builder, face: Value, axis: usize, addresses: [Address; 4]) -> [Address; 4] {
        let size = self.footprint.level.size[0];
        let are_out = self.taps.pairs[axis].map(|index| out.unsigned_is(index, Relation::GE, size));
        let leaves = out.op(Op::Or, &are_out);
        let some_leave = out.in_any_lane(leaves);
        // An address's other part is the same for every tap.
        let part = usize::from(self.lookup.view.is_compact());
        let before = addresses.map(|address| address[part]);
        let moved = |out: &mut Builder| {
            let (beyond, positions) = cube::cross_edge(out, [size, face], axis, are_out[1], self.taps.pairs[1 - axis]);
            let beyond = positions.map(|position| self.address(out, position, Some(beyond))[part]);
            from_fn(|tap| out.select(are_out[tap >> axis & 1], beyond[tap >> (1 - axis) & 1], before[tap]))
        };
        out.if_else(some_leave, moved, |_| before).map(|own| from_fn(|n| if n == part { own } else { addresses[0][n] }))
    }
}
