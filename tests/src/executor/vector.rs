//! Vector instructions whose elements stay in their places.

use super::machine::{Flags, Machine, Vector, ones, signed, size};
use super::{Fault, crossing, host};
use iced_x86::{Instruction, Mnemonic::*, OpKind, RoundingControl};
use std::cmp::Ordering;

const DENORMALS_ARE_ZERO: u32 = 1 << 6;

pub fn step(machine: &mut Machine, inst: &Instruction) -> Result<(), Fault> {
    if inst.rounding_control() != RoundingControl::None {
        return Err("the executor has no embedded rounding".into());
    }
    if let Some(operation) = host::find(inst) {
        return on_host(machine, inst, &operation);
    }
    let count = u32::from(inst.immediate8());
    let by_immediate = inst.op_kind(inst.op_count() - 1) == OpKind::Immediate8;
    let left = |_, b: u64| b.unbounded_shl(count);
    let right = |_, b: u64| b.unbounded_shr(count);
    let arithmetic = |size: usize| move |_, b: u64| signed(b, size).unbounded_shr(count) as u64;
    match inst.mnemonic() {
        Vmovups | Vmovdqu | Vmovdqu32 => map(machine, inst, 4, |_, b| b),
        Vmovupd | Vmovdqu64 => map(machine, inst, 8, |_, b| b),
        Vmovdqu8 => map(machine, inst, 1, |_, b| b),
        Vmovdqu16 => map(machine, inst, 2, |_, b| b),
        Vpand | Vpandd | Vandps => map(machine, inst, 4, |a, b| a & b),
        Vpandn | Vpandnd | Vandnps => map(machine, inst, 4, |a, b| !a & b),
        Vpor | Vpord | Vorps => map(machine, inst, 4, |a, b| a | b),
        Vpxor | Vpxord | Vxorps => map(machine, inst, 4, |a, b| a ^ b),
        Vpmullq => map(machine, inst, 8, u64::wrapping_mul),
        Vpsllw if by_immediate => map(machine, inst, 2, left),
        Vpslld if by_immediate => map(machine, inst, 4, left),
        Vpsllq if by_immediate => map(machine, inst, 8, left),
        Vpsrlw if by_immediate => map(machine, inst, 2, right),
        Vpsrld if by_immediate => map(machine, inst, 4, right),
        Vpsrlq if by_immediate => map(machine, inst, 8, right),
        Vpsraw if by_immediate => map(machine, inst, 2, arithmetic(2)),
        Vpsrad if by_immediate => map(machine, inst, 4, arithmetic(4)),
        Vplzcntd => map(machine, inst, 4, |_, b| (b as u32).leading_zeros().into()),
        Vpmovzxbd => resize(machine, inst, 1, 4),
        Vpmovzxwd => resize(machine, inst, 2, 4),
        Vpmovzxdq => resize(machine, inst, 4, 8),
        Vpmovdb => resize(machine, inst, 4, 1),
        Vpmovdw => resize(machine, inst, 4, 2),
        Vpmovqd => resize(machine, inst, 8, 4),

        Vpcmpeqd => compare(machine, inst, 4, |a, b| a == b),
        Vpcmpgtd => compare(machine, inst, 4, |a, b| a as i32 > b as i32),
        Vpcmpd => compare(machine, inst, 4, |a, b| integers_hold(count, (a as i32).cmp(&(b as i32)))),
        Vpcmpud => compare(machine, inst, 4, |a, b| integers_hold(count, a.cmp(&b))),
        Vptestmd => compare(machine, inst, 4, |a, b| a & b != 0),
        Vptestnmd => compare(machine, inst, 4, |a, b| a & b == 0),
        Vcmpps | Vcmppd => {
            let size = if inst.mnemonic() == Vcmpps { 4 } else { 8 };
            let flushes = machine.mxcsr & DENORMALS_ARE_ZERO != 0;
            compare(machine, inst, size, |a, b| {
                floats_hold(count, float(a, size, flushes).partial_cmp(&float(b, size, flushes)))
            })
        }
        Vptest | Vtestps => {
            let bits = if inst.mnemonic() == Vptest { u64::MAX } else { 0x8000_0000_8000_0000 };
            let (a, b) = (machine.vector(inst, 0)?, machine.vector(inst, 1)?);
            let none = |flip: u64| Some((0..8).all(|n| (a.get(8, n) ^ flip) & b.get(8, n) & bits == 0));
            machine.flags = Flags { zero: none(0), carry: none(u64::MAX), sign: Some(false), overflow: Some(false) };
            Ok(())
        }
        Vmovmskps | Vpmovd2m => signs(machine, inst, 1, 4).and_then(|signs| machine.write(inst, 0, signs)),
        Vpmovm2d | Vpmovm2q => {
            let (mask, size) = (machine.read(inst, 1)?, if inst.mnemonic() == Vpmovm2d { 4 } else { 8 });
            machine.set_vector(inst, size, &Vector::from_fn(size, |n| (mask >> n & 1).wrapping_neg()))
        }
        Vblendvps => signs(machine, inst, 3, 4).and_then(|mask| blend(machine, inst, mask)),
        Vblendmps | Vpblendmd => blend(machine, inst, machine.enabled(inst)),
        Vpblendd | Vblendps => blend(machine, inst, count.into()),
        Vmaskmovps | Vpmaskmovd => {
            let mask = signs(machine, inst, 1, 4)?;
            let value = machine.vector_where(inst, 2, mask)?;
            machine.set_vector_where(inst, 4, &value, if inst.op0_kind() == OpKind::Memory { mask } else { u64::MAX })
        }
        Vpternlogd => {
            let (d, [a, b]) = (machine.vector(inst, 0)?, sources(machine, inst, 4)?);
            let term = |n: usize, row: u32| {
                let literal = |vector: &Vector, bit: u32| vector.get(8, n) ^ if row & bit == 0 { u64::MAX } else { 0 };
                literal(&d, 4) & literal(&a, 2) & literal(&b, 1)
            };
            let rows = (0..8).filter(|row| count >> row & 1 != 0);
            machine.set_vector(inst, 4, &Vector::from_fn(8, |n| rows.clone().fold(0, |sum, row| sum | term(n, row))))
        }
        _ => crossing::step(machine, inst),
    }
}

/// The last two operands after the first, immediates aside; with only one, the first is zero.
/// Memory is not touched for the result's elements, of `element` bytes, that `{k}` turns off.
fn sources(machine: &mut Machine, inst: &Instruction, element: usize) -> Result<[Vector; 2], Fault> {
    let last = inst.op_count() - 1 - u32::from(inst.op_kind(inst.op_count() - 1) == OpKind::Immediate8);
    // These read their whole operand whatever the mask: the manual's exception classes with "NF".
    let never_spares = matches!(
        inst.mnemonic(),
        Vpshufb | Vpmaddwd | Vpmaddubsw | Vpackuswb | Vpackusdw | Vpunpckldq | Vpunpckhdq | Vpunpcklqdq | Vpunpckhqdq
    );
    let lanes = size(inst, if inst.op0_register().is_k() { 1 } else { 0 }) / element;
    let is_masked = inst.op_mask().is_k() && !never_spares;
    let wanted = if is_masked { machine.enabled(inst) & u64::MAX >> (64 - lanes) } else { u64::MAX };
    Ok([
        if last > 1 { machine.vector(inst, last - 1)? } else { Vector::ZERO },
        machine.vector_where(inst, last, wanted)?,
    ])
}

fn on_host(machine: &mut Machine, inst: &Instruction, operation: &host::Operation) -> Result<(), Fault> {
    let [a, b] = sources(machine, inst, operation.element)?;
    let old = if inst.op0_kind() == OpKind::Memory { Vector::ZERO } else { machine.vector(inst, 0)? };
    let (taken, made) = operation.step;
    let mut result = Vector::ZERO;
    // A narrowing instruction may fill only half of its `xmm`, so its source gives the length.
    let source_bytes = if inst.is_broadcast() { inst.op_code().memory_size().size() } else { size(inst, 1) };
    for n in 0..if made < taken { source_bytes / taken } else { size(inst, 0) / made } {
        let piece = |vector: &Vector| {
            let mut bytes = [0; 16];
            bytes[..taken].copy_from_slice(vector.element(taken, n));
            u128::from_le_bytes(bytes)
        };
        let piece = (operation.kernel)(machine.mxcsr, [&old, &a, &b].map(piece));
        result.element_mut(made, n).copy_from_slice(&piece.to_le_bytes()[..made]);
    }
    machine.set_vector(inst, operation.element, &result)
}

fn map(
    machine: &mut Machine,
    inst: &Instruction,
    size: usize,
    function: impl Fn(u64, u64) -> u64,
) -> Result<(), Fault> {
    let [a, b] = sources(machine, inst, size)?;
    machine.set_vector(inst, size, &Vector::from_fn(size, |n| function(a.get(size, n), b.get(size, n))))
}

/// Zero-extends or truncates each element.
fn resize(machine: &mut Machine, inst: &Instruction, from: usize, to: usize) -> Result<(), Fault> {
    let [_, source] = sources(machine, inst, to)?;
    machine.set_vector(inst, to, &Vector::from_fn(to, |n| if n * from < 64 { source.get(from, n) } else { 0 }))
}

fn compare(
    machine: &mut Machine,
    inst: &Instruction,
    element: usize,
    holds: impl Fn(u64, u64) -> bool,
) -> Result<(), Fault> {
    if !inst.op0_register().is_k() {
        return map(machine, inst, element, |a, b| if holds(a, b) { ones(element) } else { 0 });
    }
    let [a, b] = sources(machine, inst, element)?;
    let mask = bits(size(inst, 1) / element, |n| holds(a.get(element, n), b.get(element, n)));
    machine.write(inst, 0, mask & machine.enabled(inst))
}

fn integers_hold(predicate: u32, order: Ordering) -> bool {
    [order.is_eq(), order.is_lt(), order.is_le(), false][predicate as usize & 3] != (predicate & 4 != 0)
}

/// Bit 2 of a predicate negates it, bit 3 flips its answer for NaN, and bit 4 is about signalling.
fn floats_hold(predicate: u32, order: Option<Ordering>) -> bool {
    match order {
        Some(order) => integers_hold(predicate, order),
        None => (predicate & 3 == 3) ^ (predicate & 4 != 0) ^ (predicate & 8 != 0),
    }
}

fn float(bits: u64, size: usize, flushes: bool) -> f64 {
    let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
    let (value, is_denormal) =
        if size == 4 { (single.into(), single.is_subnormal()) } else { (double, double.is_subnormal()) };
    if flushes && is_denormal { 0.0 } else { value }
}

fn bits(count: usize, bit: impl Fn(usize) -> bool) -> u64 {
    (0..count).map(|n| u64::from(bit(n)) << n).sum()
}

fn signs(machine: &mut Machine, inst: &Instruction, operand: u32, element: usize) -> Result<u64, Fault> {
    let vector = machine.vector(inst, operand)?;
    Ok(bits(size(inst, operand) / element, |n| signed(vector.get(element, n), element) < 0))
}

/// Takes the second source's dwords where `mask` is set. A `{k}` is that choice, not a write mask.
fn blend(machine: &mut Machine, inst: &Instruction, mask: u64) -> Result<(), Fault> {
    let first = if inst.zeroing_masking() { Vector::ZERO } else { machine.vector(inst, 1)? };
    let second = machine.vector_where(inst, 2, machine.enabled(inst))?;
    let result = Vector::from_fn(4, |n| if mask >> n & 1 != 0 { second.get(4, n) } else { first.get(4, n) });
    machine.set_vector_where(inst, 4, &result, u64::MAX)
}
