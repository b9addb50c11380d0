//! VALU floating-point operations and conversions. Operand types take care of denormals and of rounding to f16.

use super::Rounding::Zero;
use super::function::{Bits, Flag, Half, HalfPair, Input, Lane};
use super::half_rows::Terms;
use super::real::{
    Division, approximate, approximate_double, approximate_half, cos_turns, cube, fix_quotient, flush16, flush32,
    fract, frexp, max, max64, median, min, min64, narrow, sin_turns, sum_for_half, to_snorm, to_unorm,
};
use super::rounding::{DOUBLE, SINGLE, scaled};
use super::vector::{Form, INTERPOLATE, PACKED, Table, VOP1, VOP2};
use super::{Mode, Spread};
use crate::inst::Rate;
use crate::signed;

pub(super) fn define(t: &mut Table) {
    single(t);
    double(t);
    half(t);
    extremes(t);
    rounding_and_parts(t);
    transcendentals(t);
    division(t);
    conversions(t);
    packing(t);
    interpolation(t);
}

fn fma32(a: f32, b: f32, c: f32, lane: Lane) -> f32 {
    SINGLE.fma([a, b, c].map(f64::from), 0, lane.mode.single().rounding) as f32
}

fn product32(a: f64, b: f64, scale: i32, lane: Lane) -> f32 {
    SINGLE.product(a, b, scale, lane.mode.single().rounding) as f32
}

fn single(t: &mut Table) {
    t.op(VOP2 + 3, "v_add_f32", |a: f32, b: f32| a + b).directed(|a: f32, b: f32, l: Lane| fma32(a, 1.0, b, l));
    t.op(VOP2 + 4, "v_sub_f32", |a: f32, b: f32| a - b).directed(|a: f32, b: f32, l: Lane| fma32(b, -1.0, a, l));
    t.op(VOP2 + 5, "v_subrev_f32", |b: f32, a: f32| a - b).directed(|b: f32, a: f32, l: Lane| fma32(b, -1.0, a, l));
    t.op(VOP2 + 8, "v_mul_f32", |a: f32, b: f32| a * b)
        .directed(|a: f32, b: f32, l: Lane| product32(a.into(), b.into(), 0, l));
    for (opcode, name, form) in [
        (531, "v_fma_f32", Form::Plain),
        (VOP2 + 43, "v_fmac_f32", Form::Accumulate),
        (VOP2 + 44, "v_fmamk_f32", Form::LiteralFactor),
        (VOP2 + 45, "v_fmaak_f32", Form::LiteralAddend),
        (PACKED + 32, "v_fma_mix_f32", Form::Plain),
    ] {
        t.op(opcode, name, f32::mul_add).directed(fma32).form(form);
    }
    t.op(796, "v_ldexp_f32", |a: f32, n: i32| scaled(a.into(), n.clamp(-400, 400)) as f32)
        .directed(|a: f32, n: i32, l: Lane| product32(a.into(), 1.0, n, l));

    t.op(
        VOP2 + 7,
        "v_mul_dx9_zero_f32",
        |a: f32, b: f32, l: Lane| {
            if a == 0.0 || b == 0.0 { 0.0 } else { product32(a.into(), b.into(), 0, l) }
        },
    );
    for (opcode, name, form) in
        [(521, "v_fma_dx9_zero_f32", Form::Plain), (VOP2 + 6, "v_fmac_dx9_zero_f32", Form::Accumulate)]
    {
        t.op(opcode, name, |a: f32, b: f32, c: f32, l: Lane| if a == 0.0 || b == 0.0 { c } else { fma32(a, b, c, l) })
            .form(form);
    }
    for (opcode, name, form) in
        [(PACKED + 19, "v_dot2_f32_f16", Form::Plain), (VOP2 + 2, "v_dot2acc_f32_f16", Form::Accumulate)]
    {
        t.op(opcode, name, dot2).form(form);
    }
    for (i, name) in ["v_cubeid_f32", "v_cubesc_f32", "v_cubetc_f32", "v_cubema_f32"].into_iter().enumerate() {
        t.op(524 + i as u32, name, move |x: f32, y: f32, z: f32| cube(x, y, z)[i]);
    }
}

#[inline(always)]
fn dot2(HalfPair(a): HalfPair, HalfPair(b): HalfPair, c: f32) -> f32 {
    c + a[0] * b[0] + a[1] * b[1]
}

fn double(t: &mut Table) {
    let fma = |a: f64, b: f64, c: f64, lane: Lane| DOUBLE.fma([a, b, c], 0, lane.mode.other().rounding);
    let product = |a: f64, b: f64, scale: i32, lane: Lane| DOUBLE.product(a, b, scale, lane.mode.other().rounding);
    t.op(807, "v_add_f64", |a: f64, b: f64| a + b).directed(move |a: f64, b: f64, l: Lane| fma(a, 1.0, b, l));
    t.op(808, "v_mul_f64", |a: f64, b: f64| a * b).directed(move |a: f64, b: f64, l: Lane| product(a, b, 0, l));
    t.op(532, "v_fma_f64", f64::mul_add).directed(fma);
    t.op(811, "v_ldexp_f64", move |a: f64, n: i32, l: Lane| product(a, 1.0, n, l));
}

/// The product of two f16 is exact in f32. A packed opcode is defined by what it does to one half.
fn half(t: &mut Table) {
    for (opcode, name) in [(VOP2 + 50, "v_add_f16"), (PACKED + 15, "v_pk_add_f16")] {
        t.op(opcode, name, |a: Half, b: Half, l: Lane| Half(sum_for_half(a.0, b.0, l.mode))).by_half_rows(Terms::Sum);
    }
    t.op(VOP2 + 51, "v_sub_f16", |a: Half, b: Half, l: Lane| Half(sum_for_half(a.0, -b.0, l.mode)));
    t.op(VOP2 + 52, "v_subrev_f16", |b: Half, a: Half, l: Lane| Half(sum_for_half(a.0, -b.0, l.mode)));
    for (opcode, name) in [(VOP2 + 53, "v_mul_f16"), (PACKED + 16, "v_pk_mul_f16")] {
        t.op(opcode, name, |a: Half, b: Half| Half(a.0 * b.0)).by_half_rows(Terms::Product);
    }
    for (opcode, name, form) in [
        (584, "v_fma_f16", Form::Plain),
        (VOP2 + 54, "v_fmac_f16", Form::Accumulate),
        (VOP2 + 55, "v_fmamk_f16", Form::LiteralFactor),
        (VOP2 + 56, "v_fmaak_f16", Form::LiteralAddend),
        (VOP2 + 60, "v_pk_fmac_f16", Form::Accumulate),
        (PACKED + 14, "v_pk_fma_f16", Form::Plain),
    ] {
        t.op(opcode, name, |a: Half, b: Half, c: Half, l: Lane| Half(sum_for_half(a.0 * b.0, c.0, l.mode)))
            .by_half_rows(Terms::Both)
            .form(form);
    }
    for (opcode, name) in [(PACKED + 33, "v_fma_mixlo_f16"), (PACKED + 34, "v_fma_mixhi_f16")] {
        t.op(opcode, name, |a: f32, b: f32, c: f32| Half(a.mul_add(b, c)))
            .directed(|a: f32, b: f32, c: f32, l: Lane| Half(fma32(a, b, c, l)));
    }
    t.op(VOP2 + 59, "v_ldexp_f16", |a: Half, n: i16| Half(scaled(a.0.into(), n.clamp(-60, 60).into()) as f32));
    t.op(614, "v_dot2_f16_f16", |a: HalfPair, b: HalfPair, c: Half| Half(dot2(a, b, c.0)));
}

/// The decoder routes the parameters from their lanes.
fn interpolation(t: &mut Table) {
    t.op(INTERPOLATE, "v_interp_p10_f32", f32::mul_add).directed(fma32);
    t.op(INTERPOLATE + 1, "v_interp_p2_f32", f32::mul_add).directed(fma32);
    t.op(INTERPOLATE + 2, "v_interp_p10_f16_f32", |p: Half, i: f32, base: Half, l: Lane| fma32(p.0, i, base.0, l));
    t.op(INTERPOLATE + 3, "v_interp_p2_f16_f32", |p: Half, j: f32, sum: f32, l: Lane| Half(fma32(p.0, j, sum, l)));
    let truncated = |operands: [f32; 3]| SINGLE.fma(operands.map(f64::from), 0, Zero) as f32;
    t.op(INTERPOLATE + 4, "v_interp_p10_rtz_f16_f32", move |p: Half, i: f32, base: Half| truncated([p.0, i, base.0]));
    t.op(INTERPOLATE + 5, "v_interp_p2_rtz_f16_f32", move |p: Half, j: f32, sum: f32, l: Lane| {
        Bits(flush16(narrow(truncated([p.0, j, sum]), Zero, false), l.mode.other().writes_denormals) as u16)
    });
}

/// Defines an operation on three values for f32 and for f16.
fn ternary(
    t: &mut Table,
    name: &str,
    opcodes: [u32; 2],
    f: impl Fn(f32, f32, f32, Mode) -> f32 + Copy + Send + Sync + 'static,
) {
    t.op(opcodes[0], &format!("v_{name}_f32"), move |a: f32, b: f32, c: f32, l: Lane| f(a, b, c, l.mode));
    t.op(opcodes[1], &format!("v_{name}_f16"), move |a: Half, b: Half, c: Half, l: Lane| {
        Half(f(a.0, b.0, c.0, l.mode))
    });
}

fn extremes(t: &mut Table) {
    t.op(VOP2 + 15, "v_min_f32", |a: f32, b: f32, l: Lane| min(a, b, l.mode));
    t.op(VOP2 + 16, "v_max_f32", |a: f32, b: f32, l: Lane| max(a, b, l.mode));
    t.op(809, "v_min_f64", |a: f64, b: f64, l: Lane| min64(a, b, l.mode));
    t.op(810, "v_max_f64", |a: f64, b: f64, l: Lane| max64(a, b, l.mode));
    for (opcode, name) in [(VOP2 + 58, "v_min_f16"), (PACKED + 17, "v_pk_min_f16")] {
        t.op(opcode, name, |a: Half, b: Half, l: Lane| Half(min(a.0, b.0, l.mode)));
    }
    for (opcode, name) in [(VOP2 + 57, "v_max_f16"), (PACKED + 18, "v_pk_max_f16")] {
        t.op(opcode, name, |a: Half, b: Half, l: Lane| Half(max(a.0, b.0, l.mode)));
    }
    ternary(t, "min3", [537, 585], |a, b, c, mode| min(min(a, b, mode), c, mode));
    ternary(t, "max3", [540, 588], |a, b, c, mode| max(max(a, b, mode), c, mode));
    ternary(t, "maxmin", [606, 608], |a, b, c, mode| min(max(a, b, mode), c, mode));
    ternary(t, "minmax", [607, 609], |a, b, c, mode| max(min(a, b, mode), c, mode));
    ternary(t, "med3", [543, 591], median);
}

/// Defines a VOP1 operation with exact results for f16, f32 and f64.
fn exact(t: &mut Table, name: &str, opcodes: [u32; 3], f: impl Fn(f64) -> f64 + Copy + Send + Sync + 'static) {
    t.op(VOP1 + opcodes[0], &format!("v_{name}_f16"), move |a: Half| Half(f(a.0.into()) as f32));
    t.op(VOP1 + opcodes[1], &format!("v_{name}_f32"), move |a: f32| f(a.into()) as f32);
    t.op(VOP1 + opcodes[2], &format!("v_{name}_f64"), f);
}

fn rounding_and_parts(t: &mut Table) {
    exact(t, "trunc", [93, 33, 23], f64::trunc);
    exact(t, "ceil", [92, 34, 24], f64::ceil);
    exact(t, "rndne", [94, 35, 25], f64::round_ties_even);
    exact(t, "floor", [91, 36, 26], f64::floor);
    exact(t, "frexp_mant", [89, 64, 61], |a| frexp(a).0);
    t.op(VOP1 + 90, "v_frexp_exp_i16_f16", |a: Half| frexp(a.0.into()).1 as i16);
    t.op(VOP1 + 63, "v_frexp_exp_i32_f32", |a: f32| frexp(a.into()).1);
    t.op(VOP1 + 60, "v_frexp_exp_i32_f64", |a: f64| frexp(a).1);
    t.op(VOP1 + 95, "v_fract_f16", |a: Half| Half(fract(a.0.into(), 1.0 - 1.0 / 2048.0) as f32));
    t.op(VOP1 + 32, "v_fract_f32", |a: f32| fract(a.into(), 1f32.next_down().into()) as f32);
    t.op(VOP1 + 62, "v_fract_f64", |a: f64| fract(a, 1f64.next_down()));
}

/// Defines a transcendental for f16, f32 and, where it has an opcode, f64.
fn transcendental(t: &mut Table, name: &str, opcodes: &[u32], f: impl Fn(f64) -> f64 + Copy + Send + Sync + 'static) {
    t.op(VOP1 + opcodes[0], &format!("v_{name}_f16"), move |a: Half, l: Lane| {
        Bits(flush16(approximate_half(f(a.0.into()), l.mode.bias), l.mode.other().writes_denormals) as u16)
    })
    .rate(Rate::Trans);
    transcendental32(t, name, opcodes[1], f);
    if let Some(opcode) = opcodes.get(2) {
        t.op(VOP1 + opcode, &format!("v_{name}_f64"), move |a: f64, l: Lane| approximate_double(f(a), l.mode.bias))
            .rate(Rate::DoubleTrans);
    }
}

fn transcendental32(t: &mut Table, name: &str, opcode: u32, f: impl Fn(f64) -> f64 + Copy + Send + Sync + 'static) {
    // The others flush denormals in every mode.
    let follows_mode = matches!(name, "sin" | "cos");
    let flush = move |x: f32| f32::from_bits(flush32(x.to_bits(), follows_mode));
    t.op(VOP1 + opcode, &format!("v_{name}_f32"), move |a: f32, l: Lane| {
        flush(approximate(f(flush(a).into()), l.mode.bias))
    })
    .rate(Rate::Trans);
}

fn transcendentals(t: &mut Table) {
    transcendental(t, "rcp", &[84, 42, 47], f64::recip);
    transcendental32(t, "rcp_iflag", 43, f64::recip);
    transcendental(t, "sqrt", &[85, 51, 52], f64::sqrt);
    transcendental(t, "rsq", &[86, 46, 49], |a| a.sqrt().recip());
    transcendental(t, "log", &[87, 39], f64::log2);
    transcendental(t, "exp", &[88, 37], f64::exp2);
    transcendental(t, "sin", &[96, 53], sin_turns);
    transcendental(t, "cos", &[97, 54], cos_turns);
}

fn division(t: &mut Table) {
    const F32: Division = Division { precision: SINGLE, shift: 64, huge: 96 };
    const F64: Division = Division { precision: DOUBLE, shift: 128, huge: 768 };
    t.op(764, "v_div_scale_f32", |x: f32, d: f32, n: f32| {
        let (value, flag) = F32.scale(x.into(), d.into(), n.into());
        (value as f32, flag)
    });
    t.op(765, "v_div_scale_f64", |x: f64, d: f64, n: f64| F64.scale(x, d, n));
    // This one reads denormals in every mode.
    t.op(567, "v_div_fmas_f32", |a: Bits<u32>, b: Bits<u32>, c: Bits<u32>, f: Flag| {
        F32.fmas([a, b, c].map(|x| f32::from_bits(x.0).into()), f.0) as f32
    });
    t.op(568, "v_div_fmas_f64", |a: f64, b: f64, c: f64, f: Flag| F64.fmas([a, b, c], f.0));
    ternary(t, "div_fixup", [551, 596], |q, d, n, _| fix_quotient(q.into(), d.into(), n.into()) as f32);
    t.op(552, "v_div_fixup_f64", fix_quotient);
}

/// Rust's casts from float to integer saturate and turn NaN into 0, as the hardware does.
fn conversions(t: &mut Table) {
    t.op(VOP1 + 3, "v_cvt_i32_f64", |a: f64| a as i32);
    t.op(VOP1 + 21, "v_cvt_u32_f64", |a: f64| a as u32);
    t.op(VOP1 + 8, "v_cvt_i32_f32", |a: f32| a as i32);
    t.op(VOP1 + 7, "v_cvt_u32_f32", |a: f32| a as u32);
    t.op(VOP1 + 83, "v_cvt_i16_f16", |a: Half| a.0 as i16);
    t.op(VOP1 + 82, "v_cvt_u16_f16", |a: Half| a.0 as u16);
    t.op(VOP1 + 12, "v_cvt_nearest_i32_f32", |a: f32| (f64::from(a) + 0.5).floor() as i32);
    t.op(VOP1 + 13, "v_cvt_floor_i32_f32", |a: f32| a.floor() as i32);

    t.op(VOP1 + 4, "v_cvt_f64_i32", |a: i32| f64::from(a));
    t.op(VOP1 + 22, "v_cvt_f64_u32", |a: u32| f64::from(a));
    t.op(VOP1 + 5, "v_cvt_f32_i32", |a: i32| a as f32).directed(|a: i32, l: Lane| product32(a.into(), 1.0, 0, l));
    t.op(VOP1 + 6, "v_cvt_f32_u32", |a: u32| a as f32).directed(|a: u32, l: Lane| product32(a.into(), 1.0, 0, l));
    t.op(VOP1 + 81, "v_cvt_f16_i16", |a: i16| Half(a.into()));
    t.op(VOP1 + 80, "v_cvt_f16_u16", |a: u16| Half(a.into()));
    t.op(VOP1 + 14, "v_cvt_off_f32_i4", |a: u32| signed(a, 4) as f32 / 16.0).spread(Spread::Bits([15, 0, 0]));
    for byte in 0..4 {
        t.op(VOP1 + 17 + byte, &format!("v_cvt_f32_ubyte{byte}"), move |a: u32| f32::from((a >> (8 * byte)) as u8))
            .spread(Spread::Monotone);
    }

    t.op(VOP1 + 10, "v_cvt_f16_f32", |a: f32| Half(a));
    t.op(VOP1 + 11, "v_cvt_f32_f16", |a: Half| a.0);
    t.op(VOP1 + 15, "v_cvt_f32_f64", |a: f64| a as f32).directed(|a: f64, l: Lane| product32(a, 1.0, 0, l));
    t.op(VOP1 + 16, "v_cvt_f64_f32", |a: f32| f64::from(a));
}

fn packing(t: &mut Table) {
    t.op(785, "v_pack_b32_f16", |a: Bits<u16>, b: Bits<u16>, l: Lane| {
        let keep = l.mode.other().reads_denormals && l.mode.other().writes_denormals;
        flush16(a.0.into(), keep) | flush16(b.0.into(), keep) << 16
    })
    .spread(Spread::Halves);
    t.op(VOP2 + 47, "v_cvt_pk_rtz_f16_f32", |a: f32, b: f32, l: Lane| {
        let keep = l.mode.other().writes_denormals;
        flush16(narrow(a, Zero, false), keep) | flush16(narrow(b, Zero, false), keep) << 16
    })
    .spread(Spread::Halves);
    pair(t, 774, "v_cvt_pk_i16_f32", |a: f32| (a as i16 as u16).into());
    pair(t, 775, "v_cvt_pk_u16_f32", |a: f32| (a as u16).into());
    pair(t, 801, "v_cvt_pk_norm_i16_f32", |a: f32| to_snorm(a, 16));
    pair(t, 802, "v_cvt_pk_norm_u16_f32", |a: f32| to_unorm(a, 16));
    pair(t, 786, "v_cvt_pk_norm_i16_f16", |a: Half| to_snorm(a.0, 16));
    pair(t, 787, "v_cvt_pk_norm_u16_f16", |a: Half| to_unorm(a.0, 16));
    t.op(550, "v_cvt_pk_u8_f32", |a: f32, byte: u32, word: u32| {
        let shift = byte % 4 * 8;
        word & !(0xff << shift) | u32::from(a as u8) << shift
    })
    .spread(Spread::Bits([u32::MAX, 3, 0]));
    t.op(VOP1 + 99, "v_cvt_norm_i16_f16", |a: Half| to_snorm(a.0, 16) as u16);
    t.op(VOP1 + 100, "v_cvt_norm_u16_f16", |a: Half| to_unorm(a.0, 16) as u16);
}

/// Defines an operation that converts two values and packs them into the halves of a word.
fn pair<T: Input + 'static>(t: &mut Table, opcode: u32, name: &str, convert: fn(T) -> u32) {
    t.op(opcode, name, move |a: T, b: T| convert(a) | convert(b) << 16).spread(Spread::Halves);
}
