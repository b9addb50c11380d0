//! Scalar float operations and conversions, with the precision that Vulkan asks of each.

use super::integer::INTEGERS;
use super::interval::{Interval, Precision, corners};
use super::{Allowed, Case, Domain};
use crate::scalar::{FLOAT_COMPARISONS, Operation, Type, compare_floats};
use spirv::{GlslStd450Op as Glsl, Op};
use std::f64::consts::PI;

pub const FLOATS: [Type; 3] = [Type::Float(16), Type::F32, Type::Float(64)];

const ONE: Interval = Interval(1.0, 1.0);
const HALF: Interval = Interval(0.5, 0.5);

type Formula = fn(Precision, [Interval; 3]) -> Interval;

fn operands<T: Copy>(row: &[u64], decode: impl Fn(u64) -> T) -> [T; 3] {
    std::array::from_fn(|index| decode(row[index.min(row.len() - 1)]))
}

fn bounded(operation: impl Into<Operation>, arity: usize, ty: Type, strict: bool, formula: Formula) -> Case {
    let precision = Precision { ty, may_flush: !strict };
    let expect = move |row: &[u64]| formula(precision, operands(row, |bits| precision.operand(bits))).into();
    Case { strict, ..Case::scalar(operation, &vec![ty; arity], ty, expect) }
}

/// Strict modules get the one IEEE result, special values and the sign of zero included.
fn correctly_rounded(
    operation: Operation,
    arity: usize,
    (from, to): (Type, Type),
    strict: bool,
    function: fn([f64; 3]) -> f64,
) -> Case {
    let expect = move |row: &[u64]| {
        if strict {
            return Allowed::Bits(to.encode_float(function(operands(row, |bits| from.decode_float(bits)))));
        }
        let range = corners(operands(row, |bits| Precision { ty: from, may_flush: true }.operand(bits)), function);
        Precision { ty: to, may_flush: true }.rounded(range).into()
    };
    Case { strict, ..Case::scalar(operation, &vec![from; arity], to, expect) }
}

pub fn float_cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for (ty, strict) in FLOATS.into_iter().flat_map(|ty| [(ty, false), (ty, true)]) {
        cases.extend(basic(ty, strict).into_iter().chain(inherited(ty, strict)).chain(predicates(ty, strict)));
        cases.extend(exponents(ty, strict));
        // GLSL.std.450 has these only for 16 and 32 bits.
        cases.extend(transcendental(ty, strict).into_iter().filter(|_| ty.bits() < 64));
    }
    cases
}

fn basic(ty: Type, strict: bool) -> Vec<Case> {
    let exact = |operation: Operation, arity: usize, function: fn([f64; 3]) -> f64| {
        correctly_rounded(operation, arity, (ty, ty), strict, function)
    };
    let case = |op: Glsl, arity: usize, formula: Formula| bounded(op, arity, ty, strict, formula);
    let ignoring_nan = |op: Glsl, function: fn(f64, f64) -> f64| Case {
        strict: true,
        ..Case::scalar(op, &[ty; 2], ty, move |row| match function(ty.decode_float(row[0]), ty.decode_float(row[1])) {
            0.0 => Allowed::Within(Interval::point(0.0)),
            // Hardware may treat a signalling NaN differently.
            _ if row.iter().any(|&bits| ty.decode_float(bits).is_nan() && bits != ty.encode_float(f64::NAN)) => {
                Allowed::Anything
            }
            value => Allowed::Bits(ty.encode_float(value)),
        })
    };
    let mut cases = vec![
        exact(Op::FAdd.into(), 2, |[a, b, _]| a + b),
        exact(Op::FSub.into(), 2, |[a, b, _]| a - b),
        exact(Op::FMul.into(), 2, |[a, b, _]| a * b),
        exact(Op::FNegate.into(), 1, |[x, ..]| -x),
        exact(Glsl::FAbs.into(), 1, |[x, ..]| x.abs()),
        exact(Glsl::Floor.into(), 1, |[x, ..]| x.floor()),
        exact(Glsl::Ceil.into(), 1, |[x, ..]| x.ceil()),
        exact(Glsl::Trunc.into(), 1, |[x, ..]| x.trunc()),
        exact(Glsl::RoundEven.into(), 1, |[x, ..]| x.round_ties_even()),
        case(Glsl::Round, 1, |_, [x, ..]| {
            corners([x], |[x]| x.round())
                .hull(corners([x], |[x]| if x.fract().abs() == 0.5 { x.trunc() } else { x.round() }))
        }),
        case(Glsl::Fract, 1, |p, [x, ..]| {
            let exact = corners([x], |[x]| x - x.floor());
            // The reference's own subtraction rounds a tiny negative up to 1.
            p.rounded(Interval(exact.0.min(1f64.next_down()), exact.1))
        }),
        case(Glsl::FSign, 1, |_, [x, ..]| corners([x], |[x]| if x == 0.0 { 0.0 } else { x.signum() })),
        case(Glsl::Step, 2, |_, [edge, x, _]| corners([edge, x], |[edge, x]| (x >= edge).into())),
        case(Glsl::FMin, 2, |_, [a, b, _]| corners([a, b], |[a, b]| a.min(b))),
        case(Glsl::FMax, 2, |_, [a, b, _]| corners([a, b], |[a, b]| a.max(b))),
    ];
    let clamp: Formula =
        |_, operands| corners(operands, |[x, low, high]| if low <= high { x.clamp(low, high) } else { f64::NAN });
    cases.extend([Glsl::FClamp, Glsl::NClamp].map(|op| case(op, 3, clamp)));
    cases.extend(
        [ignoring_nan(Glsl::NMin, f64::min), ignoring_nan(Glsl::NMax, f64::max)].into_iter().filter(|_| strict),
    );
    cases
}

fn inherited(ty: Type, strict: bool) -> Vec<Case> {
    let case = |operation: Operation, arity: usize, formula: Formula| bounded(operation, arity, ty, strict, formula);
    fn remainder(p: Precision, x: Interval, y: Interval, whole: fn(f64) -> f64) -> Interval {
        p.sub(x, p.mul(y, corners([p.div(x, y)], |[quotient]| whole(quotient))))
    }
    vec![
        case(Op::FDiv.into(), 2, |p, [a, b, _]| p.div(a, b)),
        case(Op::FRem.into(), 2, |p, [x, y, _]| remainder(p, x, y, f64::trunc)),
        case(Op::FMod.into(), 2, |p, [x, y, _]| remainder(p, x, y, f64::floor)),
        case(Glsl::Fma.into(), 3, |p, [a, b, c]| p.add(p.mul(a, b), c)),
        case(Glsl::Sqrt.into(), 1, |p, [x, ..]| p.sqrt(x)),
        case(Glsl::InverseSqrt.into(), 1, |p, [x, ..]| p.inverse_sqrt(x)),
        case(Glsl::FMix.into(), 3, |p, [x, y, a]| {
            // The formula may be rearranged.
            let expanded = p.add(p.sub(x, p.mul(x, a)), p.mul(y, a));
            p.add(p.mul(x, p.sub(ONE, a)), p.mul(y, a)).hull(p.add(x, p.mul(p.sub(y, x), a))).hull(expanded)
        }),
        case(Glsl::SmoothStep.into(), 3, |p, [low, high, x]| {
            let t = corners([p.div(p.sub(x, low), p.sub(high, low))], |[t]| t.clamp(0.0, 1.0));
            let slope = p.sub(Interval::point(3.0), p.mul(Interval::point(2.0), t));
            p.mul(p.mul(t, t), slope).hull(p.mul(t, p.mul(t, slope))).only_if(low.1 < high.0)
        }),
    ]
}

fn transcendental(ty: Type, strict: bool) -> Vec<Case> {
    let case = |op: Glsl, formula: Formula| {
        bounded(op, 1 + usize::from(matches!(op, Glsl::Pow | Glsl::Atan2)), ty, strict, formula)
    };
    fn hyperbolic(p: Precision, x: Interval, combine: fn(Precision, Interval, Interval) -> Interval) -> Interval {
        p.mul(combine(p, p.exponential(f64::exp, x), p.exponential(f64::exp, Interval(-x.1, -x.0))), HALF)
    }
    fn cathetus(p: Precision, x: Interval) -> Interval {
        p.sqrt(p.sub(ONE, p.mul(x, x)))
    }
    vec![
        case(Glsl::Radians, |p, [x, ..]| p.mul(x, p.constant(PI / 180.0))),
        case(Glsl::Degrees, |p, [x, ..]| p.mul(x, p.constant(180.0 / PI))),
        case(Glsl::Exp, |p, [x, ..]| p.exponential(f64::exp, x)),
        case(Glsl::Exp2, |p, [x, ..]| p.exponential(f64::exp2, x)),
        case(Glsl::Log, |p, [x, ..]| p.logarithm(f64::ln, x)),
        case(Glsl::Log2, |p, [x, ..]| p.logarithm(f64::log2, x)),
        case(Glsl::Pow, |p, [x, y, _]| p.exponential(f64::exp2, p.mul(y, p.logarithm(f64::log2, x)))),
        case(Glsl::Sin, |p, [x, ..]| p.sinusoid(f64::sin, x)),
        case(Glsl::Cos, |p, [x, ..]| p.sinusoid(f64::cos, x)),
        case(Glsl::Tan, |p, [x, ..]| p.div(p.sinusoid(f64::sin, x), p.sinusoid(f64::cos, x))),
        case(Glsl::Atan, |p, [x, ..]| p.atan(x)),
        case(Glsl::Atan2, |p, [y, x, _]| p.atan2(y, x)),
        case(Glsl::Asin, |p, [x, ..]| p.atan2(x, cathetus(p, x))),
        case(Glsl::Acos, |p, [x, ..]| p.atan2(cathetus(p, x), x)),
        case(Glsl::Sinh, |p, [x, ..]| hyperbolic(p, x, Precision::sub)),
        case(Glsl::Cosh, |p, [x, ..]| hyperbolic(p, x, Precision::add)),
        case(Glsl::Tanh, |p, [x, ..]| p.div(hyperbolic(p, x, Precision::sub), hyperbolic(p, x, Precision::add))),
        case(Glsl::Asinh, |p, [x, ..]| p.logarithm(f64::ln, p.add(x, p.sqrt(p.add(p.mul(x, x), ONE))))),
        case(Glsl::Acosh, |p, [x, ..]| p.logarithm(f64::ln, p.add(x, p.sqrt(p.sub(p.mul(x, x), ONE))))),
        case(Glsl::Atanh, |p, [x, ..]| p.mul(p.logarithm(f64::ln, p.div(p.add(ONE, x), p.sub(ONE, x))), HALF)),
    ]
}

fn predicates(ty: Type, strict: bool) -> Vec<Case> {
    let compare = |op: Op| {
        Case::scalar(op, &[ty; 2], Type::Bool, move |row| {
            let holds = |[a, b]: [f64; 2]| compare_floats(op, a, b).expect("a comparison");
            if strict {
                return Allowed::Bits(holds([row[0], row[1]].map(|bits| ty.decode_float(bits))).into());
            }
            corners([row[0], row[1]].map(|bits| Precision { ty, may_flush: true }.operand(bits)), |pair| {
                holds(pair).into()
            })
            .into()
        })
    };
    let class = |op: Op, test: fn(f64) -> bool| {
        Case::scalar(op, &[ty], Type::Bool, move |row| Allowed::Bits(test(ty.decode_float(row[0])).into()))
    };
    let select = Case::scalar(Op::Select, &[Type::Bool, ty, ty], ty, |row| Allowed::Bits(row[2 - row[0] as usize]));
    let special =
        [class(Op::IsNan, f64::is_nan), class(Op::IsInf, f64::is_infinite), select].into_iter().filter(|_| strict);
    FLOAT_COMPARISONS.map(compare).into_iter().chain(special).map(|case| Case { strict, ..case }).collect()
}

fn exponents(ty: Type, strict: bool) -> [Case; 3] {
    let precision = Precision { ty, may_flush: !strict };
    let (normal, largest, _) = ty.float_limits();
    let scale = |x: f64, power: i32| x * 2f64.powi(power / 2) * 2f64.powi(power - power / 2);
    let ldexp = Case::scalar(Glsl::Ldexp, &[ty, Type::U32], ty, move |row| {
        let power = row[1] as i32;
        let scaled = precision.rounded(corners([precision.operand(row[0])], |[x]| scale(x, power)));
        // Past the type's own exponents the result may be flushed, or is undefined.
        let scaled = if f64::from(power) < normal.log2() { scaled.hull(Interval::point(0.0)) } else { scaled };
        scaled.only_if(f64::from(power) <= largest.log2().ceil()).into()
    });
    let frexp = Case::pair(Glsl::FrexpStruct, &[ty], [ty, Type::U32], move |row| match ty.decode_float(row[0]) {
        0.0 => [Allowed::Within(Interval::point(0.0)), Allowed::Bits(0)],
        x if !x.is_finite() || (x.abs() < normal && !strict) => [Allowed::Anything; 2],
        x => {
            let estimate = x.abs().log2().floor() as i32;
            let power = (estimate - 1..).find(|&power| scale(x.abs(), -power) < 1.0).expect("x is finite");
            [Allowed::Bits(ty.encode_float(scale(x, -power))), Allowed::Bits(power as u64)]
        }
    });
    let modf = Case::pair(Glsl::ModfStruct, &[ty], [ty; 2], move |row| {
        [f64::fract, f64::trunc].map(|part| corners([precision.operand(row[0])], |[x]| part(x)).into())
    });
    [ldexp.drawing(1, Domain::Exponent), frexp, modf].map(|case| Case { strict, ..case })
}

pub fn conversion_cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for (float, strict) in FLOATS.into_iter().flat_map(|ty| [(ty, false), (ty, true)]) {
        for to in FLOATS.into_iter().filter(|&to| to != float) {
            cases.push(correctly_rounded(Op::FConvert.into(), 1, (float, to), strict, |[x, ..]| x));
        }
        for (integer, signed) in INTEGERS.into_iter().flat_map(|ty| [(ty, false), (ty, true)]) {
            cases.push(Case { strict, ..to_float(integer, signed, float, strict) });
            cases.extend((!strict).then(|| to_integer(float, integer, signed)));
        }
    }
    cases.push(Case::scalar(Op::QuantizeToF16, &[Type::F32], Type::F32, |row| match Type::F32.decode_float(row[0]) {
        x if x.abs() >= 65536.0 => Allowed::Bits(Type::F32.encode_float(x * f64::INFINITY)),
        x => Precision { ty: Type::Float(16), may_flush: true }.constant(x).into(),
    }));
    cases.extend(packing());
    cases
}

fn to_float(from: Type, signed: bool, to: Type, strict: bool) -> Case {
    Case::scalar(if signed { Op::ConvertSToF } else { Op::ConvertUToF }, &[from], to, move |row| {
        let number: i128 = if signed { from.signed(row[0]).into() } else { row[0].into() };
        match to {
            _ if !strict => Precision { ty: to, may_flush: false }.constant(number as f64).into(),
            // Going by way of f64 would round twice.
            Type::F32 => Allowed::Bits((number as f32).to_bits().into()),
            _ => Allowed::Bits(to.encode_float(number as f64)),
        }
    })
}

fn to_integer(from: Type, to: Type, signed: bool) -> Case {
    Case::scalar(if signed { Op::ConvertFToS } else { Op::ConvertFToU }, &[from], to, move |row| {
        let (whole, size) = (from.decode_float(row[0]).trunc(), 2f64.powi(to.bits() as i32));
        let range = if signed { -size / 2.0..size / 2.0 } else { 0.0..size };
        if range.contains(&whole) { Allowed::Bits(whole as i128 as u64) } else { Allowed::Anything }
    })
}

/// Packs give their word as narrow integers, so that each field has its own tolerance.
fn packing() -> Vec<Case> {
    let single = Precision { ty: Type::F32, may_flush: true };
    let half = Precision { ty: Type::Float(16), may_flush: true };
    let as_fields = |case: Case, field: Type, count: u32| {
        let Case { emit, .. } = case;
        let emit = move |module: &mut crate::module::Module, parts: &[u32]| {
            let word = emit(module, parts);
            super::spread(module, Op::Bitcast.into(), (field, count), &word)
        };
        Case { emit: Box::new(emit), outputs: vec![field; count as usize], ..case }
    };
    let word = (Type::U32, 1);
    let mut cases = Vec::new();
    for (pack, unpack, bits, signed) in [
        (Glsl::PackSnorm4x8, Glsl::UnpackSnorm4x8, 8, true),
        (Glsl::PackUnorm4x8, Glsl::UnpackUnorm4x8, 8, false),
        (Glsl::PackSnorm2x16, Glsl::UnpackSnorm2x16, 16, true),
        (Glsl::PackUnorm2x16, Glsl::UnpackUnorm2x16, 16, false),
    ] {
        let (field, count) = (Type::Int(bits), 32 / bits);
        let (scale, least) = ((field.mask() >> u32::from(signed)) as f64, -f64::from(signed));
        let to_field = move |&bits: &u64| {
            let scaled = single.mul(corners([single.operand(bits)], |[x]| x.clamp(least, 1.0)), Interval::point(scale));
            let (low, high) = ((scaled.0 - 0.5).ceil(), (scaled.1 + 0.5).floor());
            if low == high { Allowed::Bits(low as i64 as u64) } else { Allowed::Anything }
        };
        let from_field = move |word: u64, index: u32| {
            let bits = word >> (index * bits) & field.mask();
            let number = if signed { field.signed(bits) as f64 } else { bits as f64 };
            corners([single.div(Interval::point(number), Interval::point(scale))], |[x]| x.max(-1.0)).into()
        };
        cases.push(as_fields(
            Case::vector(pack, &[(Type::F32, count)], word, move |row| row.iter().map(to_field).collect()),
            field,
            count,
        ));
        cases.push(Case::vector(unpack, &[word], (Type::F32, count), move |row| {
            (0..count).map(|index| from_field(row[0], index)).collect()
        }));
    }
    let to_halves = move |row: &[u64]| row.iter().map(|&bits| half.rounded(single.operand(bits)).into()).collect();
    let from_halves = move |row: &[u64]| [row[0] & 0xffff, row[0] >> 16].map(|bits| half.operand(bits).into()).into();
    cases.push(as_fields(Case::vector(Glsl::PackHalf2x16, &[(Type::F32, 2)], word, to_halves), half.ty, 2));
    cases.push(Case::vector(Glsl::UnpackHalf2x16, &[word], (Type::F32, 2), from_halves));
    let (double, words) = ((Type::Float(64), 1), (Type::U32, 2));
    let split = |row: &[u64]| {
        [row[0], row[0] >> 32]
            .map(|bits| if f64::from_bits(row[0]).is_nan() { Allowed::Anything } else { Allowed::Bits(bits) })
            .into()
    };
    cases.push(Case {
        strict: true,
        ..Case::vector(Glsl::PackDouble2x32, &[words], double, |row| vec![Allowed::Bits(row[1] << 32 | row[0])])
    });
    cases.push(Case { strict: true, ..Case::vector(Glsl::UnpackDouble2x32, &[double], words, split) });
    cases
}
