//! A shortcut for f16 arithmetic, the inner loop of most inference kernels: in the usual mode, the host can convert
//! whole rows to f32 and back.

use half::f16;
use half::slice::HalfFloatSliceExt;

use super::real::sum_for_half;
use super::{Inputs, Mode, Outputs, Rounding, Row};

/// `a` × `b` + `c`, of the sources that an operation has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Terms {
    Sum,
    Product,
    Both,
}

pub fn applies(mode: Mode) -> bool {
    let controls = mode.other();
    controls.rounding == Rounding::Nearest
        && controls.reads_denormals
        && controls.writes_denormals
        && !mode.saturates_f16()
}

#[multiversion::multiversion(targets("x86_64+avx2+f16c"))]
pub fn run(terms: Terms, inputs: &Inputs, outputs: &mut Outputs) {
    let (mut a, b) = (widen(inputs.words[0][0]), widen(inputs.words[1][0]));
    if terms != Terms::Sum {
        a.iter_mut().zip(&b).for_each(|(a, b)| *a *= b);
    }
    if terms != Terms::Product {
        let addend = if terms == Terms::Sum { b } else { widen(inputs.words[2][0]) };
        for lane in 0..32 {
            a[lane] = sum_for_half(a[lane], addend[lane], Mode::default());
        }
    }
    let mut halves = [f16::ZERO; 32];
    halves.convert_from_f32_slice(&a);
    outputs.words[0].iter_mut().zip(&halves).for_each(|(word, half)| *word = half.to_bits().into());
}

#[inline(always)]
fn widen(row: &Row) -> [f32; 32] {
    let (mut halves, mut floats) = ([f16::ZERO; 32], [0.0; 32]);
    halves.iter_mut().zip(row).for_each(|(half, &word)| *half = f16::from_bits(word as u16));
    halves.convert_to_f32_slice(&mut floats);
    floats
}
