//! The depth bounds, stencil and depth tests. Only the formats are compiled in: Vulkan lets all else change between
//! draws, and reading it costs a few instructions on masks.

use super::attachment::{self, Pixels};
use super::fragment::Samples;
use super::{state_field, stencil};
use crate::backend::cpu::texel::decode;
use crate::host::FragmentState;
use crate::ir::{Builder, Float::F32, Op, Relation, Sign, Ty, Value};
use crate::state::DepthFormat;
use std::mem::offset_of;

const ATTACHMENT: usize = offset_of!(FragmentState, depth);

/// Flipping it makes a signed comparison, which is the cheaper, do for an unsigned one.
const SIGN: u32 = 1 << 31;
/// By `VkCompareOp`: the first difference from the stored depth that passes, and how many do, counting round.
const PASSING: [(i32, u32); 8] = {
    let (least, one_side) = (-i32::MAX, i32::MAX as u32);
    [
        (0, 0),
        (least, one_side),
        (0, 1),
        (least, one_side + 1),
        (1, one_side),
        (1, u32::MAX),
        (0, one_side + 1),
        (least, u32::MAX),
    ]
};

/// One sample of each lane.
#[derive(Clone, Copy)]
pub struct Fragment {
    pub sample: Value,
    pub is_covered: Value,
    pub depth: Value,
    /// The shader's own reference.
    pub stencil: Option<Value>,
}

/// Updates the attachments, and returns which lanes pass.
pub fn test(out: &mut Builder, samples: &Samples, fragment: Fragment) -> Value {
    let Some(format) = samples.state.depth else { return stencil::test(out, samples, fragment, Value::TRUE) };
    let depths = Depths::new(out, samples, fragment, format);
    let (tests_depth, tests_bounds) =
        (is_on(out, offset_of!(FragmentState, depth_test)), is_on(out, offset_of!(FragmentState, depth_bounds_test)));
    let reads = out.binary(Op::Or, tests_depth, tests_bounds);
    let read = |out: &mut Builder| {
        let stored = depths.pixels.load(out)[0];
        let [is_covered] = out.if_else(
            tests_bounds,
            |out| [depths.in_bounds(out, stored, fragment.is_covered)],
            |_| [fragment.is_covered],
        );
        [stored, is_covered, depths.pass(out, stored, tests_depth)]
    };
    let [stored, is_covered, depth_passes] =
        out.if_else(reads, read, |_| [Value::undefined(Ty::B32), fragment.is_covered, Value::TRUE]);
    let passes = stencil::test(out, samples, Fragment { is_covered, ..fragment }, depth_passes);

    let (may_write, some_pass) = (is_on(out, offset_of!(FragmentState, depth_write)), out.in_any_lane(passes));
    let writes = out.binary(Op::And, tests_depth, may_write);
    let writes = out.binary(Op::And, writes, some_pass);
    out.if_then(writes, |out| {
        let merged = out.select(passes, depths.own, stored);
        depths.pixels.store(out, &[merged]);
    });
    passes
}

/// Drops the lanes that `test` would drop with no trace. It writes nothing.
pub fn may_pass(out: &mut Builder, samples: &Samples, fragment: Fragment) -> Value {
    let Some(format) = samples.state.depth else { return fragment.is_covered };
    let (tests_depth, tests_stencil) =
        (is_on(out, offset_of!(FragmentState, depth_test)), stencil::is_on(out, samples));
    let decides = out.select(tests_stencil, Value::FALSE, tests_depth);
    let test = |out: &mut Builder| {
        let depths = Depths::new(out, samples, fragment, format);
        let stored = depths.pixels.load(out)[0];
        let passes = depths.pass(out, stored, Value::TRUE);
        [out.binary(Op::And, fragment.is_covered, passes)]
    };
    out.if_else(decides, test, |_| [fragment.is_covered])[0]
}

fn is_on(out: &mut Builder, switch: usize) -> Value {
    let (switch, exists) = (state_field(out, Ty::B32, switch), attachment::exists(out, ATTACHMENT));
    let is_on = out.unsigned_is(switch, Relation::NE, 0);
    out.binary(Op::And, is_on, exists)
}

struct Depths {
    pixels: Pixels,
    /// Of a normalized format, what stands for 1.
    largest: Option<u32>,
    /// The fragment's depth, as it would be stored.
    own: Value,
}

impl Depths {
    fn new(out: &mut Builder, samples: &Samples, fragment: Fragment, format: DepthFormat) -> Self {
        let (bytes, largest) = match format {
            DepthFormat::Unorm16 => (2, Some(0xffff)),
            DepthFormat::Unorm24 => (4, Some(0xff_ffff)),
            DepthFormat::Float32 => (4, None),
        };
        let own = largest.map_or(fragment.depth, |largest: u32| {
            let scaled = out.fmul(fragment.depth, largest as f32);
            let rounded = out.unary(Op::RoundEven(F32), scaled);
            let steps = out.unary(Op::FToS(F32), rounded);
            out.binary(Op::UMin, steps, largest)
        });
        Self { pixels: Pixels::new(out, ATTACHMENT, bytes, samples.quads, fragment.sample), largest, own }
    }

    fn pass(&self, out: &mut Builder, stored: Value, is_tested: Value) -> Value {
        let function = state_field(out, Ty::B32, offset_of!(FragmentState, depth_compare_op));
        let function = out.choose(is_tested, function, u32::from(Relation::ORDERED.0));
        // Depths are not negative, so floats compare as their bits do.
        let stored = out.binary(Op::And, stored, self.largest.unwrap_or(i32::MAX as u32));
        let first = out.look_up(&PASSING.map(|(first, _)| first as u32 ^ SIGN), function);
        let end = out.look_up(&PASSING.map(|(_, count)| count ^ SIGN), function);
        let own = out.binary(Op::ISub, self.own, first);
        let difference = out.binary(Op::ISub, own, stored);
        out.compare(Sign::Signed, Relation::LT, difference, end)
    }

    fn in_bounds(&self, out: &mut Builder, stored: Value, is_covered: Value) -> Value {
        let depth = self.largest.map_or(stored, |largest| {
            let (steps, largest) = (out.binary(Op::And, stored, largest), out.u32(largest));
            let steps = out.unary(Op::SToF(F32), steps);
            decode::fraction(out, steps, largest)
        });
        [(0, Relation::GE), (4, Relation::LE)].into_iter().fold(is_covered, |so_far, (end, relation)| {
            let bound = state_field(out, Ty::B32, offset_of!(FragmentState, depth_bounds) + end);
            let is_within = out.float_is(depth, relation, bound);
            out.binary(Op::And, so_far, is_within)
        })
    }
}
