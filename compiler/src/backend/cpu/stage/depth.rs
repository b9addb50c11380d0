//! The depth bounds, stencil and depth tests. Only the formats are compiled in: Vulkan lets all else change between
//! draws, and reading it costs a few instructions on masks.

use super::attachment::{self, Pixels};
use super::fragment::{BySample, MAX_SAMPLES, Samples};
use super::{state_field, stencil};
use crate::backend::cpu::texel::{decode, encode};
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

/// Updates the attachments, and returns which lanes pass and whether any does. All samples share each branch, since
/// few are well predicted.
pub fn test(out: &mut Builder, samples: &Samples, fragments: &[Fragment]) -> (BySample<Value>, Value) {
    let Some(format) = samples.state.depth else {
        let passes: BySample<Value> =
            fragments.iter().map(|&fragment| stencil::test(out, samples, fragment, Value::TRUE)).collect();
        let some_pass = in_any_sample(out, &passes);
        return (passes, some_pass);
    };
    let depths = Depths::new(out, samples, fragments, format);
    let (tests_depth, tests_bounds) =
        (is_on(out, offset_of!(FragmentState, depth_test)), is_on(out, offset_of!(FragmentState, depth_bounds_test)));
    let reads = out.binary(Op::Or, tests_depth, tests_bounds);
    let stored = out.if_else(reads, |out| depths.load(out), |_| [Value::ZERO; MAX_SAMPLES]);
    let covered = each_sample(fragments.len(), |n| fragments[n].is_covered);
    let in_bounds = |out: &mut Builder| each_sample(fragments.len(), |n| depths.in_bounds(out, stored[n], covered[n]));
    let covered = out.if_else(tests_bounds, in_bounds, |_| covered);
    let test = |(n, &fragment): (usize, &Fragment)| {
        let depth_passes = depths.pass(out, n, stored[n], tests_depth);
        stencil::test(out, samples, Fragment { is_covered: covered[n], ..fragment }, depth_passes)
    };
    let passes: BySample<Value> = fragments.iter().enumerate().map(test).collect();

    let may_write = is_on(out, offset_of!(FragmentState, depth_write));
    let (writes, some_pass) = (out.binary(Op::And, tests_depth, may_write), in_any_sample(out, &passes));
    let writes = out.binary(Op::And, writes, some_pass);
    out.if_then(writes, |out| {
        Pixels::access(out, &depths.pixels, |out, pixels| {
            for (n, pixels) in pixels.iter().enumerate() {
                let merged = out.select(passes[n], depths.own[n], stored[n]);
                pixels.store(out, &[merged]);
            }
            []
        });
    });
    (passes, some_pass)
}

fn in_any_sample(out: &mut Builder, conditions: &[Value]) -> Value {
    let in_lane = conditions.iter().fold(Value::FALSE, |any, &condition| out.binary(Op::Or, any, condition));
    out.in_any_lane(in_lane)
}

/// Drops the lanes that `test` would drop with no trace. It writes nothing.
pub fn may_pass(out: &mut Builder, samples: &Samples, fragments: &[Fragment]) -> [Value; MAX_SAMPLES] {
    let covered = each_sample(fragments.len(), |n| fragments[n].is_covered);
    let Some(format) = samples.state.depth else { return covered };
    let (tests_depth, tests_stencil) =
        (is_on(out, offset_of!(FragmentState, depth_test)), stencil::is_on(out, samples));
    let decides = out.select(tests_stencil, Value::FALSE, tests_depth);
    let test = |out: &mut Builder| {
        let depths = Depths::new(out, samples, fragments, format);
        let stored = depths.load(out);
        each_sample(fragments.len(), |n| {
            let passes = depths.pass(out, n, stored[n], Value::TRUE);
            out.binary(Op::And, covered[n], passes)
        })
    };
    out.if_else(decides, test, |_| covered)
}

/// Padded, to be a region's results.
fn each_sample(count: usize, mut value: impl FnMut(usize) -> Value) -> [Value; MAX_SAMPLES] {
    std::array::from_fn(|n| if n < count { value(n) } else { Value::ZERO })
}

fn is_on(out: &mut Builder, switch: usize) -> Value {
    let (switch, exists) = (state_field(out, Ty::B32, switch), attachment::exists(out, ATTACHMENT));
    let is_on = out.unsigned_is(switch, Relation::NE, 0);
    out.binary(Op::And, is_on, exists)
}

struct Depths {
    pixels: BySample<Pixels>,
    /// Of a normalized format, what stands for 1.
    largest: Option<u32>,
    /// The fragments' depths, as they would be stored.
    own: BySample<Value>,
}

impl Depths {
    fn new(out: &mut Builder, samples: &Samples, fragments: &[Fragment], format: DepthFormat) -> Self {
        let (bytes, largest) = match format {
            DepthFormat::Unorm16 => (2, Some(0xffff)),
            DepthFormat::Unorm24 => (4, Some(0xff_ffff)),
            DepthFormat::Float32 => (4, None),
        };
        let as_stored = |fragment: &Fragment| {
            largest.map_or(fragment.depth, |largest: u32| {
                let scaled = out.fmul(fragment.depth, largest as f32);
                let steps = encode::nearest_integer(out, scaled);
                out.binary(Op::UMin, steps, largest)
            })
        };
        let own = fragments.iter().map(as_stored).collect();
        let pixels = |fragment: &Fragment| Pixels::new(out, ATTACHMENT, bytes, samples.quads, fragment.sample);
        Self { pixels: fragments.iter().map(pixels).collect(), largest, own }
    }

    fn load(&self, out: &mut Builder) -> [Value; MAX_SAMPLES] {
        Pixels::access(out, &self.pixels, |out, pixels| each_sample(pixels.len(), |n| pixels[n].load(out)[0]))
    }

    fn pass(&self, out: &mut Builder, fragment: usize, stored: Value, is_tested: Value) -> Value {
        let function = state_field(out, Ty::B32, offset_of!(FragmentState, depth_compare_op));
        let function = out.choose(is_tested, function, u32::from(Relation::ORDERED.0));
        // Depths are not negative, so floats compare as their bits do.
        let stored = out.binary(Op::And, stored, self.largest.unwrap_or(i32::MAX as u32));
        let [first, end] = [PASSING.map(|(first, _)| first as u32), PASSING.map(|(_, count)| count)].map(|table| {
            let entries = table.map(|entry| out.u32(entry ^ SIGN));
            out.pick(&entries, function)
        });
        let own = out.binary(Op::ISub, self.own[fragment], first);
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
