//! The stencil test, and the update that follows it and the depth test.

use super::attachment::{self, Pixels};
use super::depth::Fragment;
use super::fragment::Samples;
use super::state_field;
use crate::host::{FragmentState, StencilFace};
use crate::ir::{Builder, Op, Relation, Sign, Ty, Value};
use std::mem::offset_of;

const ATTACHMENT: usize = offset_of!(FragmentState, stencil);
const LARGEST: u32 = 0xff;

pub fn is_on(out: &mut Builder, samples: &Samples) -> Value {
    if !samples.state.has_stencil {
        return Value::FALSE;
    }
    let (switch, exists) =
        (state_field(out, Ty::B32, offset_of!(FragmentState, stencil_test)), attachment::exists(out, ATTACHMENT));
    let is_on = out.unsigned_is(switch, Relation::NE, 0);
    out.binary(Op::And, is_on, exists)
}

/// Returns the covered lanes that pass both tests.
pub fn test(out: &mut Builder, samples: &Samples, fragment: Fragment, depth_passes: Value) -> Value {
    let is_on = is_on(out, samples);
    let [passes] =
        out.if_else(is_on, |out| [test_and_update(out, samples, fragment, depth_passes)], |_| [fragment.is_covered]);
    out.binary(Op::And, passes, depth_passes)
}

fn test_and_update(out: &mut Builder, samples: &Samples, fragment: Fragment, depth_passes: Value) -> Value {
    let is_front = samples.quads.is_front(out);
    let [fail_op, pass_op, depth_fail_op, function, compare_mask, write_mask, reference] = [
        offset_of!(StencilFace, fail_op),
        offset_of!(StencilFace, pass_op),
        offset_of!(StencilFace, depth_fail_op),
        offset_of!(StencilFace, compare_op),
        offset_of!(StencilFace, compare_mask),
        offset_of!(StencilFace, write_mask),
        offset_of!(StencilFace, reference),
    ]
    .map(|field| {
        let [front, back] = [offset_of!(FragmentState, front), offset_of!(FragmentState, back)]
            .map(|face| state_field(out, Ty::B32, face + field));
        out.select(is_front, front, back)
    });
    let pixels = Pixels::new(out, ATTACHMENT, 1, samples.quads, fragment.sample);
    let (stored, reference) =
        (pixels.load(out)[0], out.binary(Op::And, fragment.stencil.unwrap_or(reference), LARGEST));
    let [left, right] = [reference, stored].map(|value| out.binary(Op::And, value, compare_mask));
    let passes = out.passes(function, |relation| Op::ICmp(Sign::Unsigned, relation), left, right);

    let op = out.select(depth_passes, pass_op, depth_fail_op);
    let op = out.select(passes, op, fail_op);
    let (more, less) = (out.binary(Op::IAdd, stored, 1), out.binary(Op::ISub, stored, 1));
    let (at_most, at_least) = (out.binary(Op::UMin, more, LARGEST), out.binary(Op::SMax, less, 0));
    let by_stencil_op = [stored, Value::ZERO, reference, at_most, at_least, out.not(stored), more, less];
    let updated = out.pick(&by_stencil_op, op);
    let (differences, written) = (out.binary(Op::Xor, stored, updated), out.choose(fragment.is_covered, write_mask, 0));
    let changes = out.binary(Op::And, differences, written);
    let (merged, is_changed) = (out.binary(Op::Xor, stored, changes), out.has_bits(changes, LARGEST));
    // An attachment that is only tested may be read by others meanwhile.
    let some_change = out.in_any_lane(is_changed);
    out.if_then(some_change, |out| pixels.store(out, &[merged]));
    out.binary(Op::And, fragment.is_covered, passes)
}
