//! Expressions of several operations that look like a cheaper one, and are not quite.

use wavejit_compiler::Target;
use wavejit_tests::harness::{self, Job, bytes, words};
use wavejit_tests::tools;

/// glslang keeps one width for each mode.
const PRESERVE: &str = "spirv_execution_mode(capabilities = [4464], 4459, 32);
    spirv_execution_mode(capabilities = [4466], 4461, 32); spirv_execution_mode(capabilities = [4467], 4462, 16);";
const FLUSH: &str = "spirv_execution_mode(capabilities = [4465], 4460, 32);";

/// Evaluates each expression, a `uint` of the words `x` and `y` or the floats `a` and `b`, on each row. It does so
/// three times: with divergent, uniform and constant operands.
fn evaluate(target: Target, declarations: &str, expressions: &[&str], rows: &[[u32; 2]]) -> Vec<Vec<[u32; 3]>> {
    let count = rows.len();
    let store =
        |(n, expression): (usize, &&str)| format!("results[({n} * {count} + row) * 3 + form] = {expression};\n");
    let constant = |(row, [x, y]): (usize, &[u32; 2])| format!("each({x}u, {y}u, {row}, 2);\n");
    let module = tools::glsl(&format!(
        "#version 460
        #extension GL_EXT_spirv_intrinsics : require
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        #define B floatBitsToUint
        #define H(h) uint(float16BitsToUint16(h))
        layout(local_size_x = {count}) in;
        layout(binding = 0) readonly buffer Rows {{ uvec2 rows[]; }};
        layout(binding = 1) buffer Results {{ uint results[]; }};
        {declarations}
        void each(uint x, uint y, uint row, uint form) {{ float a = uintBitsToFloat(x), b = uintBitsToFloat(y); {} }}
        void main() {{
            uint i = gl_LocalInvocationIndex;
            each(rows[i].x, rows[i].y, i, 0);
            if (i > 0) return;
            for (uint row = 0; row < rows.length(); row++) each(rows[row].x, rows[row].y, row, 1);
            {}
        }}",
        expressions.iter().enumerate().map(store).collect::<String>(),
        rows.iter().enumerate().map(constant).collect::<String>()
    ));
    let buffers = vec![bytes(rows.iter().flatten().copied()), vec![0; 12 * count * expressions.len()]];
    let results = Job { module, buffers, groups: 1, ..Job::default() }.run(harness::checked(target)).unwrap();
    words(&results[1]).as_chunks().0.chunks(count).map(<[_]>::to_vec).collect()
}

type Case = (&'static str, fn(u32, u32) -> u32);

fn check(target: Target, declarations: &str, cases: &[Case], rows: &[[u32; 2]], agree: fn(u32, u32) -> bool) {
    let expressions: Vec<&str> = cases.iter().map(|case| case.0).collect();
    let mut wrong = Vec::new();
    for ((expression, expected), results) in cases.iter().zip(evaluate(target, declarations, &expressions, rows)) {
        let is_wrong =
            |&(&[x, y], found): &(&[u32; 2], [u32; 3])| found.iter().any(|&bits| !agree(bits, expected(x, y)));
        wrong.extend(
            rows.iter().zip(results).find(is_wrong).map(|(&[x, y], found)| {
                format!("{expression} of {x:#x}, {y:#x} is {found:x?}, not {:x}", expected(x, y))
            }),
        );
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn pairs(values: &[u32]) -> Vec<[u32; 2]> {
    values.iter().flat_map(|&x| values.iter().map(move |&y| [x, y])).collect()
}

macro_rules! of_floats {
    ($($glsl:literal => |$a:pat_param, $b:pat_param| $rust:expr,)+) => {
        [$((concat!("B(", $glsl, ")"), (|x, y| {
            let ($a, $b) = (f32::from_bits(x), f32::from_bits(y));
            f32::to_bits($rust)
        }) as fn(u32, u32) -> u32),)+]
    };
}

#[allow(clippy::neg_cmp_op_on_partial_ord, clippy::eq_op, reason = "NaNs are the point")]
fn special_values_are_kept_on_request(target: Target) {
    let cases = of_floats![
        "a < b ? a : b" => |a, b| if a < b { a } else { b },
        "a >= b ? a : b" => |a, b| if a >= b { a } else { b },
        "a < 0 ? 0 : a" => |a, _| if a < 0.0 { 0.0 } else { a },
        "a > 1 ? 1 : a" => |a, _| if a > 1.0 { 1.0 } else { a },
        "a < 0 ? -a : a" => |a, _| if a < 0.0 { -a } else { a },
        "a != 0 ? a : 0" => |a, _| if a != 0.0 { a } else { 0.0 },
        "float(!(a < b))" => |a, b| (!(a < b)).into(),
        "float(a < b || a >= b)" => |a, b| (!a.is_nan() && !b.is_nan()).into(),
        "float(a - b > 0)" => |a, b| (a - b > 0.0).into(),
        "float(abs(a) >= 0)" => |a, _| (a.abs() >= 0.0).into(),
        "float(a == a)" => |a, _| (a == a).into(),
        "-(a - b)" => |a, b| -(a - b),
        "-(a + b)" => |a, b| -(a + b),
        "-a - b" => |a, b| -a - b,
        "0 - a" => |a, _| 0.0 - a,
        "a - a" => |a, _| a - a,
        "(a + b) * 2" => |a, b| (a + b) * 2.0,
        "(a + b) * 0.5" => |a, b| (a + b) * 0.5,
        "abs(a) * -abs(b)" => |a, b| a.abs() * -b.abs(),
        "a * float(b > 0)" => |a, b| a * f32::from(b > 0.0),
        "a + (b > 0 ? 1.0 : 0.0)" => |a, b| a + f32::from(b > 0.0),
        "float(double(a) * double(b))" => |a, b| a * b,
        "float(float16_t(a))" => |a, _| half::f16::from_f32(a).to_f32(),
    ];
    let values = [0.0, -0.0, 1e-45, -1.5e-38, 1.0, -3.3e38, f32::INFINITY, f32::NAN].map(f32::to_bits);
    let agree = |found: u32, expected: u32| {
        found == expected || [found, expected].iter().all(|&bits| f32::from_bits(bits).is_nan())
    };
    check(target, PRESERVE, &cases, &pairs(&values), agree);
}

fn moves_keep_every_bit(target: Target) {
    let cases: [Case; 11] = [
        ("B(y > 4 ? a : 1.0)", |x, y| if y > 4 { x } else { 0x3f80_0000 }),
        ("B(mix(a, b, x < y))", |x, y| x.max(y)),
        ("B(vec3(a, b, a)[y % 3])", |x, y| [x, y, x][y as usize % 3]),
        ("B(transpose(mat2(1, a, b, 1))[1][0])", |x, _| x),
        ("B(through_memory(a, y))", |x, _| x),
        ("y > 4 ? x ^ 0x80000000u : x", |x, y| if y > 4 { x ^ 1 << 31 } else { x }),
        ("y > 4 ? B(a) & 0x7fffffffu : B(b)", |x, y| if y > 4 { x & !(1 << 31) } else { y }),
        ("packFloat2x16(unpackFloat2x16(x).yx)", |x, _| x.rotate_left(16)),
        ("packFloat2x16(f16vec2(unpackFloat2x16(x).x, unpackFloat2x16(y).y))", |x, y| x & 0xffff | y & !0xffff),
        ("H(y > 4 ? unpackFloat2x16(x).y : unpackFloat2x16(x).x)", |x, y| if y > 4 { x >> 16 } else { x & 0xffff }),
        ("unpackDouble2x32(y > 4 ? packDouble2x32(uvec2(y, x)) : 1.0lf).y", |x, y| if y > 4 { x } else { 0x3ff0_0000 }),
    ];
    let array = "float through_memory(float a, uint n) { float v[100]; v[n % 100] = a; return v[n % 100]; }";
    let values = [1, 0x8000_0005, 0x7f80_0001, 0x7c01_fd55, 0x7ff0_0001, 0x0001_83ff];
    for mode in ["", FLUSH] {
        check(target, &format!("{mode}{array}"), &cases, &pairs(&values), |found, expected| found == expected);
    }
}

/// Each input lies just past a tie of the narrow type, by less than a type in between can hold.
fn narrowing_rounds_once(target: Target) {
    let fma = "spirv_instruction(extensions = [\"SPV_KHR_fma\"], capabilities = [6030], id = 4427)
        float16_t fused(float16_t a, float16_t b, float16_t c);";
    let cases: [Case; 6] = [
        ("H(float16_t(packDouble2x32(uvec2(x, 0x3ff00200))))", |_, _| 0x3c01),
        ("H(float16_t(packDouble2x32(uvec2(-x, 0x3ff005ff))))", |_, _| 0x3c01),
        ("B(float(0x1000001000000000ul + x))", |_, _| 0x5d80_0001),
        ("B(float(-0x1000001000000000l - x))", |_, _| 0xdd80_0001),
        ("H(fused(float16_t(683 * y), 3.0hf, uint16BitsToFloat16(uint16_t(x))))", |_, _| 0x6801),
        ("H(fused(float16_t(293 * y), 7.0hf, -uint16BitsToFloat16(uint16_t(x))))", |_, _| 0x6801),
    ];
    check(target, &format!("{PRESERVE}{fma}"), &cases, &[[1, 1], [5, 1]], |found, expected| found == expected);
}

fn flushing_reaches_composite_operations(target: Target) {
    let magnitudes = [
        "B(dot(vec2(a, b), vec2(1, 0)))",
        "B((mat2(a, 0, 0, b) * vec2(1, 0)).x)",
        "B((vec2(a, b) * 1).y)",
        "B(determinant(mat2(a, 0, 0, 1)))",
        "B(mix(a, b, 0.0))",
        "B(max(a, a))",
        "B(clamp(a, -1, 1))",
        "B(-(-a))",
        "B(a / 1)",
        "B(a - 0)",
        "B(fma(a, 1, 0))",
        "B(ldexp(a, 0))",
        "B(float(double(a)))",
        "B(reflect(a, 0))",
        "B(distance(a, 0))",
        "B(y > 4 ? -a : abs(b))",
    ];
    let cases = magnitudes.map(|expression| (expression, (|_, _| 0) as fn(u32, u32) -> u32));
    check(target, FLUSH, &cases, &pairs(&[1, 0x807f_ffff, 0x0040_0000]), |found, _| found << 1 == 0);
}

on_every_target!(
    special_values_are_kept_on_request,
    moves_keep_every_bit,
    narrowing_rounds_once,
    flushing_reaches_composite_operations
);
