//! Which registers a wave saves and restores at each barrier. A call counts as one here.
//!
//! Each register has its own place in the wave's frame. So one that has not been written since the
//! last barrier need not be saved again, and one that is not read before the next need not be restored.

use super::code::Program;
use crate::codegen::code::File;
use crate::support::List;

/// A set of registers of all files, numbered from `first_bit`.
pub type Registers = u64;

pub fn first_bit(file: File) -> u32 {
    match file {
        File::Scalar => 0,
        File::Mask => 16,
        File::Vector => 32,
    }
}

#[derive(Clone, Copy, Default)]
pub struct Exchange {
    pub live: Registers,
    pub saved: Registers,
    pub restored: Registers,
}

/// Code without a barrier or a jump. It ends with the barrier of this number, or with its block.
#[derive(Clone, Copy, Default)]
struct Stretch {
    written: Registers,
    read_first: Registers,
    barrier: Option<usize>,
}

/// Completes the exchanges, one for each barrier, whose `live` is set.
pub fn plan(program: &Program, exchanges: &mut [Exchange]) {
    let (stretches, links) = stretches(program);
    let mut dirty = List::filled(stretches.len(), 0);
    settle(|| {
        links.iter().fold(false, |changed, &(from, to)| {
            let outgoing = dirty[from] | stretches[from].written;
            grow(&mut dirty[to], outgoing) || changed
        })
    });

    let mut wanted: List<Registers> = stretches.iter().map(|stretch| stretch.read_first).collect();
    for (index, stretch) in stretches.iter().enumerate() {
        if let Some(exchange) = stretch.barrier.map(|barrier| &mut exchanges[barrier]) {
            exchange.saved = exchange.live & (dirty[index] | stretch.written);
            wanted[index] |= exchange.saved & !stretch.written;
        }
    }
    settle(|| {
        links.iter().rev().fold(false, |changed, &(from, to)| {
            let incoming = wanted[to] & !stretches[from].written;
            grow(&mut wanted[from], incoming) || changed
        })
    });
    for (index, stretch) in stretches.iter().enumerate() {
        if let Some(exchange) = stretch.barrier.map(|barrier| &mut exchanges[barrier]) {
            exchange.restored = exchange.live & wanted[index + 1];
        }
    }
}

fn settle(mut step: impl FnMut() -> bool) {
    while step() {}
}

fn grow(set: &mut Registers, more: Registers) -> bool {
    let grows = more & !*set != 0;
    *set |= more;
    grows
}

/// The stretches in order, and the jumps between them.
fn stretches(program: &Program) -> (List<Stretch>, List<(usize, usize)>) {
    let function = &program.function;
    let (mut stretches, mut firsts, mut barriers) = (List::new(), List::new(), 0..);
    for block in 0..function.blocks.len() {
        firsts.push(stretches.len());
        let mut stretch = Stretch::default();
        for inst in &function.insts[function.block_insts(block)] {
            let (mut read, mut written) = (0, 0);
            for operand in function.operands_of(inst) {
                // The value of what is no register may be anything.
                let place = first_bit(operand.file).wrapping_add(operand.value);
                read |= Registers::from(operand.reads()).wrapping_shl(place);
                written |= Registers::from(operand.writes()).wrapping_shl(place);
            }
            stretch.read_first |= read & !stretch.written;
            stretch.written |= written;
            if inst.reports_live {
                stretches.push(Stretch { barrier: barriers.next(), ..std::mem::take(&mut stretch) });
            }
        }
        stretches.push(stretch);
    }
    firsts.push(stretches.len());
    let links =
        function.edges.iter().map(|edge| (firsts[edge.from as usize + 1] - 1, firsts[edge.to as usize])).collect();
    (stretches, links)
}
