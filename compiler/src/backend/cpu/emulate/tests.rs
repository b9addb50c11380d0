//! Runs each expansion on constants, which the builder folds step by step as a machine would.

use super::lower;
use crate::ir::{Builder, Denormals, Float, Inst, Op, Ty, Value, eval};
use Float::{F16, F32, F64};

fn builder(denormals: Denormals) -> Builder {
    let mut out = Builder::default();
    out.start_shader(8);
    out.info.denormals = [denormals; 3];
    out
}

fn run(denormals: Denormals, op: Op, x: u64, exponent: i32) -> u64 {
    let mut out = builder(denormals);
    let ty = op.float_operands().unwrap().ty();
    let operands = [out.constant(ty, x), out.u32(exponent as u32)];
    let result = lower(&mut out, &Inst::new(op, ty, &operands[..op.arity()])).unwrap();
    out.bits(result).unwrap()
}

fn apply(op: fn(Float) -> Op, x: f32) -> f32 {
    f32::from_bits(run(Denormals::Any, op(F32), x.to_bits().into(), 0) as u32)
}

fn ulps(found: f32, exact: f64) -> f64 {
    let exponent = (exact.abs().log2().floor() as i32).max(-126);
    (f64::from(found) - exact).abs() / 2f64.powi(exponent - 23)
}

fn evenly(from: f64, to: f64) -> impl Iterator<Item = f32> {
    (0..=10_007).map(move |n| (from + (to - from) * f64::from(n) / 10_007.0) as f32)
}

fn every_binade() -> impl Iterator<Item = f32> {
    (f32::MIN_POSITIVE.to_bits()..f32::INFINITY.to_bits()).step_by(200_003).map(f32::from_bits)
}

#[test]
fn exp2_is_within_three_ulps() {
    for x in evenly(-1.0, 1.0).chain(evenly(-126.0, 127.999)) {
        assert!(ulps(apply(Op::Exp2, x), f64::from(x).exp2()) <= 3.0, "{x}");
    }
}

#[test]
fn log2_keeps_its_relative_accuracy_near_one() {
    for x in evenly(0.25, 4.0).chain(evenly(0.999, 1.001)).chain(every_binade()) {
        let (found, exact) = (apply(Op::Log2, x), f64::from(x).log2());
        let allowed = if (0.5..=2.0).contains(&x) { 5.0 } else { 3.0 };
        assert!(ulps(found, exact) <= allowed, "{x}");
    }
}

#[test]
fn powers_of_two_are_exact() {
    for n in -126..=127 {
        assert_eq!(apply(Op::Exp2, n as f32), 2f32.powi(n));
        assert_eq!(apply(Op::Log2, 2f32.powi(n)), n as f32);
    }
}

#[test]
fn sines_stay_accurate_for_large_angles() {
    for x in evenly(-7.0, 7.0).chain(evenly(-1e5, 1e5)) {
        assert!((f64::from(apply(Op::Sin, x)) - f64::from(x).sin()).abs() < 3e-7, "{x}");
        assert!((f64::from(apply(Op::Cos, x)) - f64::from(x).cos()).abs() < 3e-7, "{x}");
    }
}

#[test]
fn no_sine_exceeds_one() {
    for x in every_binade().chain(evenly(1.5702, 1.5714)).flat_map(|x| [x, -x]) {
        assert!(apply(Op::Sin, x).abs() <= 1.0 && apply(Op::Cos, x).abs() <= 1.0, "{x}");
    }
}

#[test]
fn special_values_match_the_definition() {
    let anywhere = [0.0, -0.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN, -f32::NAN];
    type Case<'a, T> = (fn(T) -> Op, &'a [f32]);
    let cases: [Case<_>; 4] = [
        (Op::Exp2, &[128.0, 1e30, -200.0, -1e30, 1e-20, -1e-20]),
        (Op::Log2, &[-1.0, -1e-30, f32::MIN]),
        (Op::Sin, &[1e-20, std::f32::consts::FRAC_PI_2]),
        (Op::Cos, &[1e-20, std::f32::consts::PI]),
    ];
    for (op, values) in cases {
        for &x in anywhere.iter().chain(values) {
            let expected = f32::from_bits(eval::eval(op(F32), Ty::B32, [x.to_bits().into(), 0, 0]).unwrap() as u32);
            let found = apply(op, x);
            assert!(found.to_bits() == expected.to_bits() || found.is_nan() && expected.is_nan(), "{:?} {x}", op(F32));
        }
    }
}

#[test]
fn denormals_are_kept_on_request() {
    let keep = |op, x: f32| f32::from_bits(run(Denormals::Preserve, op, x.to_bits().into(), 0) as u32);
    for x in evenly(-160.0, -120.0) {
        assert!(ulps(keep(Op::Exp2(F32), x), f64::from(x).exp2()) <= 3.0, "{x}");
    }
    for x in evenly(1e-45, 2e-38) {
        assert!(ulps(keep(Op::Log2(F32), x), f64::from(x).log2()) <= 3.0, "{x}");
    }
}

#[test]
fn halves_are_within_one_ulp() {
    for op in [Op::Exp2(F16), Op::Log2(F16), Op::Sin(F16), Op::Cos(F16)] {
        for x in (0..0x1_0000).step_by(16) {
            let expected = eval::eval(op, Ty::B32, [x, 0, 0]).unwrap();
            let found = run(Denormals::Any, op, x, 0);
            let both_nan = [expected, found].iter().all(|&bits| eval::to_f64(F16, bits).is_nan());
            assert!(both_nan || expected.abs_diff(found) <= 1, "{op:?} {x:#x}");
        }
    }
}

#[test]
fn ldexp_and_frexp_are_exact() {
    let numbers = [0.0, 1.0, 0.75, 1.500_000_1, 1e-45, 3e-39, 3.4e38, 5e-324, 1e-310, 1.7e308, f64::INFINITY];
    for float in [F32, F64] {
        for x in numbers.into_iter().flat_map(|x| [x, -x]).map(|x| eval::from_f64(float, x)) {
            let check = |op: Op, ty: Ty, exponent: i32| {
                let expected = eval::eval(op, float.ty(), [x, exponent as u64, 0]).unwrap() & ty.ones();
                assert_eq!(run(Denormals::Preserve, op, x, exponent), expected, "{op:?} {x:#x} {exponent}");
            };
            check(Op::FrexpMantissa(float), float.ty(), 0);
            check(Op::FrexpExponent(float), Ty::B32, 0);
            for exponent in (-300..300).chain((-2200..2200).step_by(37)).chain([-1074, -1075, i32::MIN, i32::MAX]) {
                check(Op::Ldexp(float), float.ty(), exponent);
            }
        }
    }
}

#[test]
fn a_cosine_shares_the_reduction_of_its_sine() {
    let mut out = builder(Denormals::Any);
    let x = out.push(Inst::new(Op::Copy, Ty::B32, &[Value::ZERO]));
    let mut cost = |op| {
        let before = out.len();
        lower(&mut out, &Inst::new(op, Ty::B32, &[x]));
        out.len() - before
    };
    assert_eq!((cost(Op::Sin(F32)), cost(Op::Cos(F32))), (14, 6));
}
