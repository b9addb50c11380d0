//! WMMA.

use half::f16;
use wavejit_sim::FaultKind::{Hazard, Operand};

use crate::assembly::Bench;
use crate::tools::{expect_fault, to_bytes, to_words};

fn a(row: usize, k: usize) -> i32 {
    ((3 * row + 5 * k) % 11) as i32 - 5
}

fn b(k: usize, column: usize) -> i32 {
    ((7 * k + column) % 13) as i32 - 6
}

fn c(row: usize, column: usize) -> i32 {
    (16 * row + column) as i32
}

/// 64 VGPRs.
fn bench(wave_size: u32) -> Bench {
    let mut bench = Bench::new(wave_size);
    bench.info.rsrc[0] |= wave_size / 4 - 1;
    bench
}

/// Multiplies `a` and `b`, whose elements have `bits` bits, and adds `c`. The layout is that of the ISA guide's
/// figures.
fn check(
    wave_size: usize,
    opcode: &str,
    modifiers: &str,
    bits: usize,
    element: fn(i32) -> u32,
    result: fn(i32) -> u32,
) {
    let pack = |value: &dyn Fn(usize) -> i32, reg: usize| {
        (0..32 / bits).map(|i| (element(value(reg * 32 / bits + i)) & ((1 << bits) - 1)) << (i * bits)).sum::<u32>()
    };
    let place = |lane: usize, reg: usize| (reg * wave_size / 16 + lane / 16, lane % 16);
    let mut words = Vec::new();
    for lane in 0..wave_size {
        words.extend((0..8).map(|reg| pack(&|k| a(lane % 16, k), reg)));
        words.extend((0..8).map(|reg| pack(&|k| b(k, lane % 16), reg)));
        words.extend((0..8).map(|reg| place(lane, reg)).map(|(row, column)| result(c(row, column))));
    }
    let mut bench = bench(wave_size as u32);
    let address = bench.memory.allocate(&to_bytes(&words));
    bench.sgprs[..2].copy_from_slice(&[address as u32, (address >> 32) as u32]);
    let quads = |format: &dyn Fn(String, usize) -> String| {
        String::from_iter((0..6).map(|i| format(format!("v[{}:{}]", 8 + 4 * i, 11 + 4 * i), 16 * i)))
    };
    let (factor, sum) = (bits / 2 - 1, 256 / wave_size - 1);
    let text = format!(
        "v_mul_u32_u24 v1, 96, v0; {} s_waitcnt 0
         v_wmma_{opcode} v[24:{last}], v[8:{}], v[16:{}], v[24:{last}] {modifiers}; {}",
        quads(&|regs, offset| format!("global_load_b128 {regs}, v1, s[4:5] offset:{offset};")),
        8 + factor,
        16 + factor,
        quads(&|regs, offset| format!("global_store_b128 v1, {regs}, s[4:5] offset:{offset};")),
        last = 24 + sum,
    );
    bench.run(&text).unwrap_or_else(|fault| panic!("{fault}"));
    let found = to_words(&bench.memory.read(address, 4 * words.len()));
    for (lane, reg) in (0..wave_size).flat_map(|lane| (0..=sum).map(move |reg| (lane, reg))) {
        let (row, column) = place(lane, reg);
        let expected = c(row, column) + (0..16).map(|k| a(row, k) * b(k, column)).sum::<i32>();
        assert_eq!(found[24 * lane + 16 + reg], result(expected), "{opcode}, row {row}, column {column}");
    }
}

#[test]
fn products() {
    let half = |x: i32| f16::from_f32(x as f32).to_bits().into();
    let single = |x: i32| (x as f32).to_bits();
    for wave_size in [32, 64] {
        check(wave_size, "f32_16x16x16_f16", "", 16, half, single);
        check(wave_size, "f32_16x16x16_bf16", "", 16, |x| (x as f32).to_bits() >> 16, single);
        check(wave_size, "f16_16x16x16_f16", "", 16, half, half);
        check(wave_size, "f16_16x16x16_f16", "op_sel:[0,0,1]", 16, half, |x| {
            u32::from(f16::from_f32(x as f32).to_bits()) << 16
        });
        check(wave_size, "i32_16x16x16_iu8", "neg_lo:[1,1,0]", 8, |x| x as u32, |x| x as u32);
        check(wave_size, "i32_16x16x16_iu4", "neg_lo:[1,1,0]", 4, |x| x as u32, |x| x as u32);
    }
}

#[test]
fn rules() {
    let bench = bench(32);
    let (name, zeros) = ("v_wmma_i32_16x16x16_iu4", "v_mov_b32 v2, 0; v_mov_b32 v3, 0");
    let check = |kind, detail, text: &str| expect_fault(kind, name, detail, text, |text| bench.run(text));
    let first = format!("{name} v[8:15], v[2:3], v[2:3], 0");
    check(Operand, "repeat", &format!("{zeros}; v_and_b32 v3, {{31|15}}, v0; {first}"));
    check(Hazard, "v8", &format!("{zeros}; {first}; {{|v_nop}}; {name} v[16:23], v[8:9], v[2:3], 0"));
}
