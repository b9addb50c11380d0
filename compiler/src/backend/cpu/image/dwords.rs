//! Linear filtering of the commonest images, which are flat and have four normalized bytes in a texel, in integers.
//!
//! The weights of one level are exact. Those of two are rounded, so that they still add up to exactly one.

use super::detail::STEP_BITS;
use super::footprint::Footprint;
use super::places::Places;
use super::sampling::Lookup;
use super::view::Address;
use crate::backend::cpu::texel::Texel;
use crate::ir::{Builder, Float::F32, Inst, Op, Relation, Ty, Value};
use smallvec::SmallVec;

/// The weights of all rows add up to two to this. Twice as much must fit a signed word.
const ROW_BITS: u32 = 13;
/// What the filter makes of a byte of ones.
pub const WHITE: u32 = 255 << (STEP_BITS + ROW_BITS);
const WHOLE: u32 = 1 << STEP_BITS;

/// The stored channels, as floats up to `WHITE`. `footprint` gives that of the first level, or of the second, which is
/// read only if some lane `blends`.
pub fn filter(
    out: &mut Builder,
    lookup: &Lookup,
    blends: Value,
    blend: Value,
    footprint: impl Fn(&mut Builder, Value) -> Footprint,
) -> Texel {
    let add_level = |out: &mut Builder, sums: Texel, round: u32, share: Value| {
        let round = out.u32(round);
        let footprint = footprint(out, round);
        let level = filter_level(out, lookup, &footprint, share);
        [0, 1, 2, 3].map(|channel| match lookup.view.needs_channel(channel) {
            true => out.binary(Op::IAdd, sums[channel], level[channel]),
            false => Value::ZERO,
        })
    };
    // The operations take each byte less 128.
    let (bias, share) = (out.u32(128 << (STEP_BITS + ROW_BITS)), out.binary(Op::ISub, WHOLE, blend));
    let first = add_level(out, [bias; 4], 0, share);
    let sums = out.if_else(blends, |out| add_level(out, first, 1, blend), |_| first);
    sums.map(|sum| out.unary(Op::SToF(F32), sum))
}

/// `share` is the level's weight, in steps.
fn filter_level(out: &mut Builder, lookup: &Lookup, footprint: &Footprint, share: Value) -> Texel {
    let ([left, across], is_apart) = if footprint.only_clamps(0) && footprint.may_leave == Value::FALSE {
        (clamped_pair(out, footprint), Value::FALSE)
    } else {
        ([footprint.first[0], footprint.steps[0]], footprint.is_apart(out))
    };
    let (some_are_apart, weights) = (out.in_any_lane(is_apart), weights(out, across, footprint.steps[1], share));
    let apply = |out: &mut Builder, op: Op, operands: &[Value]| {
        let operands: SmallVec<[Value; 3]> = operands.iter().copied().chain([out.tuple(&weights)]).collect();
        out.load_dwords(Inst::new(op, Ty::Void, &operands), 16)
    };
    let at_addresses = |out: &mut Builder, addresses: &[Address]| {
        let offsets: SmallVec<[Value; 4]> = addresses.iter().map(|&[_, offset]| offset).collect();
        let operands = [addresses[0][0], out.tuple(&offsets)];
        apply(out, Op::FilterAt, &operands)
    };
    let by_texels = |out: &mut Builder| {
        let (places, taps) = (Places::new(out, lookup, footprint), [0, 1, 2, 3].map(|tap| out.u32(tap)));
        let located = taps.map(|tap| places.of(out, tap));
        let are_corners = taps.map(|tap| match lookup.face {
            Some(_) => footprint.is_past_corner(out, &places.taps, tap),
            None => Value::FALSE,
        });
        let has_corner =
            are_corners.into_iter().fold(Value::FALSE, |any, is_corner| out.binary(Op::Or, any, is_corner));
        let some_lack = if lookup.face.is_some() { out.in_any_lane(has_corner) } else { footprint.may_leave };
        let made_up = |out: &mut Builder| {
            let texels = load_texels(out, lookup, located);
            let texels = if lookup.face.is_some() { fill_corners(out, texels, are_corners) } else { texels };
            let texels = out.tuple(&texels);
            apply(out, Op::FilterTexels, &[texels])
        };
        out.if_else(some_lack, made_up, |out| at_addresses(out, &located.map(|(address, _)| address)))
    };
    let by_pairs = |out: &mut Builder| {
        let (rows, slice) = (footprint.taps_in_pairs(out).pairs[1], lookup.slice(out, lookup.face));
        let addresses = rows.map(|row| lookup.view.address(out, &footprint.level, [left, row, Value::ZERO], slice));
        at_addresses(out, &addresses)
    };
    out.if_else(some_are_apart, by_texels, by_pairs)
}

/// The first of two texels side by side, and the second's weight. At an edge, one of the last pair gets it all.
/// A row of one texel has padding.
fn clamped_pair(out: &mut Builder, footprint: &Footprint) -> [Value; 2] {
    let (first, last) = (footprint.first[0], out.binary(Op::ISub, footprint.level.size[0], 1));
    let (penultimate, column) = (out.binary(Op::ISub, last, 1), out.clamp_signed(first, 0, last));
    let left = out.binary(Op::SMin, first, penultimate);
    let left = out.binary(Op::SMax, left, 0);
    let (is_at_edge, beyond) = (out.unsigned_is(first, Relation::GE, last), out.binary(Op::ISub, column, left));
    let lopsided = out.binary(Op::Shl, beyond, STEP_BITS);
    [left, out.select(is_at_edge, lopsided, footprint.steps[0])]
}

/// As the operations take them. All three are in steps.
fn weights(out: &mut Builder, across: Value, down: Value, share: Value) -> [Value; 2] {
    const TWICE: u32 = 0x1_0001;
    // A whole weight fits no byte. So where the columns' are even they are halved, and the rows' doubled.
    let is_odd = out.binary(Op::And, across, 1);
    let halvings = out.binary(Op::Xor, is_odd, 1);
    let (right, whole) = (out.binary(Op::LShr, across, halvings), out.binary(Op::LShr, WHOLE * TWICE, halvings));
    let moved = out.binary(Op::IMul, right, (WHOLE - 1) * TWICE);
    let columns = out.binary(Op::IAdd, moved, whole);

    let lower = if out.bits(share) == Some(WHOLE.into()) {
        out.binary(Op::Shl, down, ROW_BITS - STEP_BITS)
    } else {
        let product = out.binary(Op::IMul, down, share);
        out.binary(Op::LShr, product, 2 * STEP_BITS - ROW_BITS)
    };
    let (both, moved) = (out.binary(Op::Shl, share, ROW_BITS - STEP_BITS), out.binary(Op::IMul, lower, 0xffff));
    let rows = out.binary(Op::IAdd, moved, both);
    [columns, out.binary(Op::Shl, rows, halvings)]
}

/// Takes each tap's address, and whether it is off the border.
fn load_texels(out: &mut Builder, lookup: &Lookup, taps: [(Address, Value); 4]) -> [Value; 4] {
    let white = out.u32(u8::MAX.into());
    let border = lookup.sampler.border(out, lookup.view, white);
    let border = pack(out, border);
    taps.map(|(address, is_inside)| {
        let texel = lookup.view.load(out, address, 4)[0];
        out.select(is_inside, texel, border)
    })
}

/// Only three texels meet at a cube's corner. Their mean stands for the fourth.
fn fill_corners(out: &mut Builder, texels: [Value; 4], are_corners: [Value; 4]) -> [Value; 4] {
    let others = [0, 1, 2, 3].map(|tap| out.choose(are_corners[tap], 0, texels[tap]));
    let [even, odd] = [0, 8].map(|shift| {
        others.into_iter().fold(Value::ZERO, |sums, texel| {
            let shifted = out.binary(Op::LShr, texel, shift);
            let bytes = out.binary(Op::And, shifted, 0x00ff_00ff);
            out.binary(Op::IAdd, sums, bytes)
        })
    });
    let means = [(even, 0), (odd, 0), (even, 16), (odd, 16)].map(|(sums, offset)| {
        const THIRD: u32 = (1u32 << 16).div_ceil(3);
        let sum = out.unsigned_field(sums, offset, 16);
        let mean = out.binary(Op::IMul, sum, THIRD);
        let rounded = out.binary(Op::IAdd, mean, 1 << 15);
        out.binary(Op::LShr, rounded, 16)
    });
    let mean = pack(out, means);
    [0, 1, 2, 3].map(|tap| out.select(are_corners[tap], mean, texels[tap]))
}

fn pack(out: &mut Builder, bytes: [Value; 4]) -> Value {
    bytes.into_iter().zip([0, 8, 16, 24]).fold(Value::ZERO, |dword, (byte, shift)| {
        let placed = out.binary(Op::Shl, byte, shift);
        out.binary(Op::Or, dword, placed)
    })
}
