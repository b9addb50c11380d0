//! VALU compares. The low bits of an opcode say which orderings make it true.

use super::Spread;
use super::function::{Bits, Half, Input};
use super::vector::Table;
use crate::bit;

const FLOAT_CONDITIONS: [&str; 16] =
    ["f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "t"];
const INTEGER_CONDITIONS: [&str; 8] = ["f", "lt", "eq", "le", "gt", "ne", "ge", "t"];

pub(super) fn define(t: &mut Table) {
    for (base, prefix) in [(0, "v_cmp"), (128, "v_cmpx")] {
        family(t, base, prefix, "f16", |x: Half| x.0);
        family(t, base + 16, prefix, "f32", |x: f32| x);
        family(t, base + 32, prefix, "f64", |x: f64| x);
        family(t, base + 48, prefix, "i16", |x: i16| x);
        family(t, base + 56, prefix, "u16", |x: u16| x);
        family(t, base + 64, prefix, "i32", |x: i32| x);
        family(t, base + 72, prefix, "u32", |x: u32| x);
        family(t, base + 80, prefix, "i64", |x: i64| x);
        family(t, base + 88, prefix, "u64", |x: u64| x);
        let name = |ty: &str| format!("{prefix}_class_{ty}");
        t.op(base + 125, &name("f16"), |x: Bits<u16>, set: u16| bit(set.into(), class(x.0.into(), 16, 10)));
        t.op(base + 126, &name("f32"), |x: Bits<u32>, set: u32| bit(set, class(x.0.into(), 32, 23)));
        t.op(base + 127, &name("f64"), |x: Bits<u64>, set: u32| bit(set, class(x.0, 64, 52)));
    }
}

fn family<T: Input + 'static, V: PartialOrd>(
    t: &mut Table,
    base: u32,
    prefix: &str,
    ty: &str,
    value: impl Fn(T) -> V + Copy + Send + Sync + 'static,
) {
    let is_float = ty.starts_with('f');
    let conditions = if is_float { &FLOAT_CONDITIONS[..] } else { &INTEGER_CONDITIONS };
    let exists = |name: &str| is_float || !ty.ends_with("16") || !matches!(name, "f" | "t");
    for (condition, name) in (0..).zip(conditions).filter(|(_, name)| exists(name)) {
        let holds = move |a: T, b: T| {
            let (a, b) = (value(a), value(b));
            let (less, equal, greater) = (a < b, a == b, a > b);
            let unordered = !(less | equal | greater);
            less & bit(condition, 0)
                | equal & bit(condition, 1)
                | greater & bit(condition, 2)
                | unordered & bit(condition, 3)
        };
        t.op(base + condition, &format!("{prefix}_{name}_{ty}"), holds).spread(match *name {
            "eq" | "ne" if !is_float => Spread::Equality,
            _ if ty.starts_with('u') => Spread::Monotone,
            _ => Spread::Whole,
        });
    }
}

/// The bit of a class mask that stands for this float: the NaNs, then from minus to plus infinity.
#[inline(always)]
fn class(bits: u64, width: u32, fraction_bits: u32) -> u32 {
    let magnitude = bits & ((1 << (width - 1)) - 1);
    let infinity = ((1 << (width - 1)) - 1) >> fraction_bits << fraction_bits;
    let rank =
        u32::from(magnitude != 0) + u32::from(magnitude >> fraction_bits != 0) + u32::from(magnitude == infinity);
    match (magnitude > infinity, magnitude != bits) {
        (true, _) => (magnitude >> (fraction_bits - 1) & 1) as u32,
        (false, true) => 5 - rank,
        (false, false) => 6 + rank,
    }
}
