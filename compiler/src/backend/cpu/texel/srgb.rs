//! The sRGB transfer function. The polynomials are minimax fits of its curved part, listed from the constant term up.

use crate::ir::{Builder, Float::F32, Op, Relation, Value};

/// In the encoded number less one, so that white is exact. Within 9e-5.
const TO_LINEAR: [f64; 6] = [1.0, 2.27753874, 1.53645207, 0.28162414, 0.10086536, 0.07721614];
/// In the linear number's fourth root. Within 0.01 of a step.
const FROM_LINEAR: [f32; 5] = [-0.064_800_74, 0.197_811_82, 1.117_551_8, -0.329_038_5, 0.078_475_61];

const SLOPE_NEAR_BLACK: f64 = 12.92;
/// The encoded number where the curve starts.
const KNEE: f64 = 0.04045;

pub fn look_up(out: &mut Builder, byte: Value) -> Value {
    out.look_up(&TABLE, byte)
}

pub fn to_linear(out: &mut Builder, byte: Value) -> Value {
    let below_white = out.binary(Op::ISub, byte, 255);
    let [number, below_white] = [byte, below_white].map(|integer| out.unary(Op::SToF(F32), integer));
    let mut scale = 255.0;
    let in_steps = TO_LINEAR.map(|coefficient| {
        scale /= 255.0;
        (coefficient * scale) as f32
    });
    let curved = out.polynomial(below_white, &in_steps);
    let straight = out.fmul(number, (1.0 / (255.0 * SLOPE_NEAR_BLACK)) as f32);
    let is_dark = out.float_is(number, Relation::LE, (255.0 * KNEE) as f32);
    out.select(is_dark, straight, curved)
}

pub fn from_linear(out: &mut Builder, linear: Value) -> Value {
    let linear = out.clamp_float(linear, 0.0, 1.0);
    let root = out.unary(Op::Sqrt(F32), linear);
    let root = out.unary(Op::Sqrt(F32), root);
    let (curved, straight) = (out.polynomial(root, &FROM_LINEAR), out.fmul(linear, SLOPE_NEAR_BLACK as f32));
    let is_dark = out.float_is(linear, Relation::LE, (KNEE / SLOPE_NEAR_BLACK) as f32);
    out.select(is_dark, straight, curved)
}

const TABLE: [u32; 256] = {
    let mut table = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        let encoded = byte as f64 / 255.0;
        let base = (encoded + 0.055) / 1.055;
        let linear = if encoded <= KNEE { encoded / SLOPE_NEAR_BLACK } else { base * base * fifth_root(base * base) };
        table[byte] = (linear as f32).to_bits();
        byte += 1;
    }
    table
};

/// By Newton's method, since `powf` cannot run at compile time. For `x` in (0.001, 1].
const fn fifth_root(x: f64) -> f64 {
    let (mut root, mut steps) = (1.0, 0);
    while steps < 16 {
        root = (4.0 * root + x / (root * root * root * root)) / 5.0;
        steps += 1;
    }
    root
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_polynomials_agree_with_the_table_and_each_other() {
        let mut out = Builder::default();
        out.start_shader(8);
        for byte in 0..256 {
            let encoded = out.u32(byte);
            let linear = to_linear(&mut out, encoded);
            let again = from_linear(&mut out, linear);
            let [linear, again] = [linear, again].map(|value| f32::from_bits(out.bits(value).unwrap() as u32));
            let exact = f32::from_bits(TABLE[byte as usize]);
            assert!((linear - exact).abs() <= if byte % 255 == 0 { 0.0 } else { 9e-5 }, "{byte}");
            assert!((255.0 * again - byte as f32).abs() < 0.08, "{byte}");
        }
    }
}
