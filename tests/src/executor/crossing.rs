//! Vector instructions that move elements: between places, or to general registers.

use super::machine::{Machine, Vector, size};
use super::{Fault, unknown};
use iced_x86::{Instruction, Mnemonic::*, OpKind};

pub fn step(machine: &mut Machine, inst: &Instruction) -> Result<(), Fault> {
    let immediate = usize::from(inst.immediate8());
    match inst.mnemonic() {
        Vmovd => extract(machine, inst, 4, 0),
        Vmovq => extract(machine, inst, 8, 0),
        Vmovhps if inst.op0_kind() == OpKind::Memory => extract(machine, inst, 8, 1),
        Vpextrb => extract(machine, inst, 1, immediate),
        Vpextrw => extract(machine, inst, 2, immediate),
        Vpextrd => extract(machine, inst, 4, immediate),
        Vpextrq => extract(machine, inst, 8, immediate),
        Vextracti128 | Vextracti32x4 => extract(machine, inst, 16, immediate),
        Vextracti32x8 => extract(machine, inst, 32, immediate),

        Vmovhps => insert(machine, inst, 8, 1),
        Vpinsrb => insert(machine, inst, 1, immediate),
        Vpinsrw => insert(machine, inst, 2, immediate),
        Vpinsrd => insert(machine, inst, 4, immediate),
        Vpinsrq => insert(machine, inst, 8, immediate),
        Vinserti128 | Vinserti32x4 => insert(machine, inst, 16, immediate),
        Vinserti32x8 => insert(machine, inst, 32, immediate),

        Vpbroadcastb => permute(machine, inst, 1, |_| (1, 0)),
        Vpbroadcastw => permute(machine, inst, 2, |_| (1, 0)),
        Vpbroadcastd | Vbroadcastss => permute(machine, inst, 4, |_| (1, 0)),
        Vpbroadcastq => permute(machine, inst, 8, |_| (1, 0)),
        Vbroadcasti128 | Vbroadcasti32x4 => permute(machine, inst, 4, |n| (1, n % 4)),
        Vbroadcasti32x8 => permute(machine, inst, 4, |n| (1, n % 8)),
        Vpshufd => permute(machine, inst, 4, |n| (1, among_four(immediate, n))),
        Vshufps => permute(machine, inst, 4, |n| (1 + n % 4 / 2, among_four(immediate, n))),
        Vpermq if inst.op2_kind() == OpKind::Immediate8 => permute(machine, inst, 8, |n| (1, among_four(immediate, n))),
        Vpermd | Vpermps => {
            let (indices, lanes) = (machine.vector(inst, 1)?, size(inst, 0) / 4);
            permute(machine, inst, 4, |n| (2, indices.get(4, n) as usize % lanes))
        }
        Vpermt2d | Vpermi2d | Vpermi2w => {
            let (chooser, low_table) = if inst.mnemonic() == Vpermt2d { (1, 0) } else { (0, 1) };
            let element = if inst.mnemonic() == Vpermi2w { 2 } else { 4 };
            let (indices, lanes) = (machine.vector(inst, chooser)?, size(inst, 0) / element);
            permute(machine, inst, element, |n| {
                let index = indices.get(element, n) as usize;
                (if index & lanes == 0 { low_table } else { 2 }, index % lanes)
            })
        }

        _ => unknown(inst),
    }
}

/// The element of its group of four that element `n` takes: two bits of the immediate say.
fn among_four(immediate: usize, n: usize) -> usize {
    n & !3 | immediate >> (n % 4 * 2) & 3
}

/// `origin` gives the operand and the element that each of the result's comes from.
fn permute(
    machine: &mut Machine,
    inst: &Instruction,
    size: usize,
    origin: impl Fn(usize) -> (usize, usize),
) -> Result<(), Fault> {
    let mut operands = [Vector::ZERO; 3];
    for n in 0..inst.op_count().min(3) {
        operands[n as usize] = machine.vector(inst, n)?;
    }
    let element = |(operand, n): (usize, usize)| operands[operand].get(size, n);
    machine.set_vector(inst, size, &Vector::from_fn(size, |n| element(origin(n))))
}

fn extract(machine: &mut Machine, inst: &Instruction, piece: usize, index: usize) -> Result<(), Fault> {
    let (source, mut result) = (machine.vector(inst, 1)?, Vector::ZERO);
    result.element_mut(piece, 0).copy_from_slice(source.element(piece, index % (size(inst, 1) / piece)));
    if inst.op0_register().is_gpr() {
        machine.write(inst, 0, result.get(8, 0))
    } else {
        machine.set_vector(inst, 4, &result)
    }
}

fn insert(machine: &mut Machine, inst: &Instruction, piece: usize, index: usize) -> Result<(), Fault> {
    let (mut result, source) = (machine.vector(inst, 1)?, machine.vector(inst, 2)?);
    result.element_mut(piece, index % (size(inst, 0) / piece)).copy_from_slice(source.element(piece, 0));
    machine.set_vector(inst, 4, &result)
}
