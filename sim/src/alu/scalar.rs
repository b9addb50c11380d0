//! The table of SALU opcodes.

use std::sync::LazyLock;

use super::Spread::{self, Equality, Monotone};
use super::function::{Flag, Function, Input, Lane, Output, Signature};
use super::integer::{add_carrying, sub_borrowing};
use crate::inst::SavedExec;

/// SOP2 opcodes start at 0, and the other encodings at these bases.
pub const SOP1: u32 = 0x80;
pub const SOPC: u32 = 0x180;
pub const SOPK: u32 = 0x200;

const BITS: Spread = Spread::BITS;
const UPWARD: Spread = Spread::UPWARD;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scc {
    Kept,
    /// Set if the result is not zero.
    NonZero,
    /// The function's own flag.
    Computed,
}

type Run = dyn Fn(u64, u64, bool) -> (u64, bool) + Send + Sync;

/// A SOP1 function's second source is its destination, or EXEC if it has `exec`.
pub struct ScalarDef {
    pub name: String,
    pub signature: Signature,
    pub run: Box<Run>,
    pub scc: Scc,
    pub spread: Spread,
    pub exec: Option<SavedExec>,
}

impl ScalarDef {
    fn tested(&mut self) -> &mut Self {
        self.scc = Scc::NonZero;
        self
    }

    fn spread(&mut self, spread: Spread) -> &mut Self {
        self.spread = spread;
        self
    }
}

struct Table(Vec<Option<ScalarDef>>);

impl Table {
    fn op<P, F: Function<P>>(&mut self, opcode: u32, name: &str, function: F) -> &mut ScalarDef {
        let run = move |a, b, flag| function.call([a, b, 0], Lane { flag, ..Lane::default() });
        self.insert(opcode, name, F::SIGNATURE, Box::new(run))
    }

    #[inline(never)]
    fn insert(&mut self, opcode: u32, name: &str, signature: Signature, run: Box<Run>) -> &mut ScalarDef {
        let scc = if signature.writes_flag { Scc::Computed } else { Scc::Kept };
        let def = ScalarDef { name: name.into(), signature, run, scc, spread: Spread::Whole, exec: None };
        self.0[opcode as usize].insert(def)
    }
}

pub fn scalar_def(opcode: u32) -> Option<&'static ScalarDef> {
    static TABLE: LazyLock<Table> = LazyLock::new(|| {
        let mut table = Table((0..SOPK + 32).map(|_| None).collect());
        arithmetic(&mut table);
        compares(&mut table);
        words(&mut table);
        sized::<u32, i32>(&mut table);
        sized::<u64, i64>(&mut table);
        table
    });
    TABLE.0.get(opcode as usize)?.as_ref()
}

fn arithmetic(t: &mut Table) {
    t.op(0, "s_add_u32", u32::overflowing_add).spread(UPWARD);
    t.op(1, "s_sub_u32", u32::overflowing_sub).spread(UPWARD);
    t.op(2, "s_add_i32", i32::overflowing_add).spread(UPWARD);
    t.op(3, "s_sub_i32", i32::overflowing_sub).spread(UPWARD);
    t.op(4, "s_addc_u32", add_carrying).spread(UPWARD);
    t.op(5, "s_subb_u32", sub_borrowing).spread(UPWARD);
    t.op(6, "s_absdiff_i32", |a: i32, b: i32| a.wrapping_sub(b).wrapping_abs()).tested();
    for shift in 1..=4 {
        t.op(13 + shift, &format!("s_lshl{shift}_add_u32"), move |a: u32, b: u32| {
            let sum = (u64::from(a) << shift) + u64::from(b);
            (sum as u32, sum >> 32 != 0)
        })
        .spread(UPWARD);
    }
    t.op(18, "s_min_i32", |a: i32, b: i32| (a.min(b), a < b));
    t.op(19, "s_min_u32", |a: u32, b: u32| (a.min(b), a < b));
    t.op(20, "s_max_i32", |a: i32, b: i32| (a.max(b), a >= b));
    t.op(21, "s_max_u32", |a: u32, b: u32| (a.max(b), a >= b));
    t.op(44, "s_mul_i32", u32::wrapping_mul).spread(UPWARD);
    t.op(45, "s_mul_hi_u32", |a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32);
    t.op(46, "s_mul_hi_i32", |a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32);
    t.op(SOP1 + 21, "s_abs_i32", i32::wrapping_abs).tested();
    t.op(SOPK + 15, "s_addk_i32", i32::overflowing_add).spread(UPWARD);
    t.op(SOPK + 16, "s_mulk_i32", u32::wrapping_mul).spread(UPWARD);
}

fn compares(t: &mut Table) {
    // Which of less, equal and greater make each condition true.
    let conditions = [("eq", 0b010), ("lg", 0b101), ("gt", 0b100), ("ge", 0b110), ("lt", 0b001), ("le", 0b011)];
    for (i, (name, orderings)) in (0..).zip(conditions) {
        let holds = move |ordering: std::cmp::Ordering| orderings >> (ordering as i32 + 1) & 1 != 0;
        let spread = |otherwise: Spread| if i < 2 { Equality } else { otherwise };
        for (base, prefix) in [(SOPC, "s_cmp"), (SOPK + 3, "s_cmpk")] {
            t.op(base + i, &format!("{prefix}_{name}_i32"), move |a: i32, b: i32| holds(a.cmp(&b)))
                .spread(spread(Spread::Whole));
            t.op(base + 6 + i, &format!("{prefix}_{name}_u32"), move |a: u32, b: u32| holds(a.cmp(&b)))
                .spread(spread(Monotone));
        }
    }
    t.op(SOPC + 16, "s_cmp_eq_u64", |a: u64, b: u64| a == b).spread(Equality);
    t.op(SOPC + 17, "s_cmp_lg_u64", |a: u64, b: u64| a != b).spread(Equality);
}

fn words(t: &mut Table) {
    t.op(50, "s_pack_ll_b32_b16", |a: u32, b: u32| a & 0xffff | b << 16).spread(BITS);
    t.op(51, "s_pack_lh_b32_b16", |a: u32, b: u32| a & 0xffff | b & 0xffff_0000).spread(BITS);
    t.op(52, "s_pack_hh_b32_b16", |a: u32, b: u32| a >> 16 | b & 0xffff_0000).spread(BITS);
    t.op(53, "s_pack_hl_b32_b16", |a: u32, b: u32| a >> 16 | b << 16).spread(BITS);
    t.op(SOP1 + 14, "s_sext_i32_i8", |a: u32| i32::from(a as i8)).spread(BITS);
    t.op(SOP1 + 15, "s_sext_i32_i16", |a: u32| i32::from(a as i16)).spread(BITS);
    t.op(SOP1 + 20, "s_bitreplicate_b64_b32", |a: u32| {
        (0..32).map(|i| (u64::from(a >> i & 1) * 3) << (2 * i)).sum::<u64>()
    })
    .spread(BITS);
    t.op(SOPK, "s_movk_i32", |a: u32| a);
    t.op(SOPK + 2, "s_cmovk_i32", |old: u32, new: u32, scc: Flag| if scc.0 { new } else { old }).spread(BITS);
}

/// A 32- or 64-bit integer, so that one definition serves both widths.
trait Word: Input + Output + Copy + 'static {
    const BITS: u32;
    /// Extended by its sign, if it has one.
    fn wide(self) -> u64;
    fn cut(wide: u64) -> Self;
}

macro_rules! word {
    ($($ty:ty),+) => {$(
        impl Word for $ty {
            const BITS: u32 = <$ty>::BITS;
            fn wide(self) -> u64 {
                self as u64
            }
            fn cut(wide: u64) -> Self {
                wide as Self
            }
        }
    )+};
}

word!(u32, i32, u64, i64);

/// The 64-bit form of each of these opcodes directly follows the 32-bit one.
fn sized<U: Word, I: Word>(t: &mut Table) {
    let (bits, wide) = (U::BITS, U::BITS / 64);
    let name = |stem: &str| format!("s_{stem}{bits}");
    let place = |n: u32| n % U::BITS;
    let [by_first, by_second] = [Spread::Bits([bits - 1, 0, 0]), Spread::Bits([0, bits - 1, 0])];

    type Logic = fn(u64, u64) -> u64;
    let logic: [(&str, Option<u32>, u32, Logic); 10] = [
        ("and", Some(22), 32, |a, b| a & b),
        ("or", Some(24), 34, |a, b| a | b),
        ("xor", Some(26), 36, |a, b| a ^ b),
        ("nand", Some(28), 38, |a, b| !(a & b)),
        ("nor", Some(30), 40, |a, b| !(a | b)),
        ("xnor", Some(32), 42, |a, b| !(a ^ b)),
        ("and_not0", None, 44, |a, b| !a & b),
        ("or_not0", None, 46, |a, b| !a | b),
        ("and_not1", Some(34), 48, |a, b| a & !b),
        ("or_not1", Some(36), 50, |a, b| a | !b),
    ];
    for (stem, plain, saveexec, f) in logic {
        let mut define = |opcode: u32, suffix: &str, exec: Option<SavedExec>| {
            let function = move |a: U, b: U| U::cut(f(a.wide(), b.wide()));
            t.op(opcode + wide, &name(&format!("{stem}{suffix}_b")), function).tested().spread(BITS).exec = exec;
        };
        if let Some(opcode) = plain {
            define(opcode, "", None);
        }
        define(SOP1 + saveexec, "_saveexec", Some(SavedExec::Old));
        if stem.starts_with("and_not") {
            define(SOP1 + 30 + saveexec / 2, "_wrexec", Some(SavedExec::New));
        }
    }

    t.op(SOP1 + wide, &name("mov_b"), |a: U| a).spread(BITS);
    t.op(SOP1 + 2 + wide, &name("cmov_b"), |new: U, old: U, scc: Flag| if scc.0 { new } else { old }).spread(BITS);
    t.op(48 + wide, &name("cselect_b"), |a: U, b: U, scc: Flag| if scc.0 { a } else { b }).spread(BITS);
    t.op(SOP1 + 30 + wide, &name("not_b"), |a: U| U::cut(!a.wide())).tested().spread(BITS);
    t.op(SOP1 + 4 + wide, &name("brev_b"), |a: U| U::cut(a.wide().reverse_bits() >> (64 - U::BITS))).spread(BITS);

    t.op(8 + wide, &name("lshl_b"), move |a: U, n: u32| U::cut(a.wide() << place(n))).tested().spread(by_second);
    t.op(10 + wide, &name("lshr_b"), move |a: U, n: u32| U::cut(a.wide() >> place(n))).tested().spread(by_second);
    t.op(12 + wide, &name("ashr_i"), move |a: I, n: u32| I::cut((a.wide() as i64 >> place(n)) as u64))
        .tested()
        .spread(by_second);
    let unused = |control: u32| 64u32.saturating_sub(control >> 16 & 0x7f);
    let extract = Spread::Bits([0, 0x7f_0000 | (bits - 1), 0]);
    t.op(38 + 2 * wide, &name("bfe_u"), move |a: U, control: u32| {
        U::cut(a.wide() >> place(control) & u64::MAX.unbounded_shr(unused(control)))
    })
    .tested()
    .spread(extract);
    t.op(39 + 2 * wide, &name("bfe_i"), move |a: I, control: u32| {
        I::cut((a.wide() as i64 >> place(control)).unbounded_shl(unused(control)).unbounded_shr(unused(control)) as u64)
    })
    .tested()
    .spread(extract);
    t.op(42 + wide, &name("bfm_b"), move |width: u32, at: u32| U::cut(((1 << place(width)) - 1) << place(at)))
        .spread(Spread::Bits([bits - 1, bits - 1, 0]));
    t.op(SOP1 + 16 + wide, &name("bitset0_b"), move |n: u32, a: U| U::cut(a.wide() & !(1 << place(n))))
        .spread(by_first);
    t.op(SOP1 + 18 + wide, &name("bitset1_b"), move |n: u32, a: U| U::cut(a.wide() | 1 << place(n))).spread(by_first);
    t.op(SOPC + 12 + 2 * wide, &name("bitcmp0_b"), move |a: U, n: u32| a.wide() >> place(n) & 1 == 0).spread(by_second);
    t.op(SOPC + 13 + 2 * wide, &name("bitcmp1_b"), move |a: U, n: u32| a.wide() >> place(n) & 1 == 1).spread(by_second);

    let leading = |x: u64| if x == 0 { u32::MAX } else { x.leading_zeros() - (64 - U::BITS) };
    let trailing = |x: u64| if x == 0 { u32::MAX } else { x.trailing_zeros() };
    t.op(SOP1 + 8 + wide, &name("ctz_i32_b"), move |a: U| trailing(a.wide())).spread(Monotone);
    t.op(SOP1 + 10 + wide, &name("clz_i32_u"), move |a: U| leading(a.wide())).spread(Monotone);
    t.op(SOP1 + 12 + wide, &name(if wide == 1 { "cls_i32_i" } else { "cls_i" }), move |a: I| {
        leading(a.wide() ^ (a.wide() as i64 >> 63) as u64)
    });
    t.op(SOP1 + 22 + wide, &name("bcnt0_i32_b"), |a: U| U::BITS - a.wide().count_ones()).tested().spread(Monotone);
    t.op(SOP1 + 24 + wide, &name("bcnt1_i32_b"), |a: U| a.wide().count_ones()).tested().spread(Monotone);

    // Gives each group of four bits that has any set `fill`, `stride` bits apart.
    let quads =
        |x: u64, fill: u64, stride: u32| (0..16).filter(|i| x >> (4 * i) & 15 != 0).map(|i| fill << (stride * i)).sum();
    t.op(SOP1 + 26 + wide, &name("quadmask_b"), move |a: U| U::cut(quads(a.wide(), 1, 1))).tested().spread(BITS);
    t.op(SOP1 + 28 + wide, &name("wqm_b"), move |a: U| U::cut(quads(a.wide(), 15, 4))).tested().spread(BITS);
}
