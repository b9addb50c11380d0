//! Decides whether two waves run as one, each value in two registers.
//!
//! That halves the scalar work and the barriers, and gives the processor two independent chains of
//! arithmetic. It pays while the values fit in the registers, and is allowed when the shader cannot
//! tell which lanes form a wave.

use super::select::is_call;
use crate::backend::cpu::shape::Shapes;
use crate::ir::{Body, Info, Input, Op, Ty, Value};
use crate::support::List;
use crate::{Options, Target};

/// A guarded store of four dwords holds eight registers at once.
const FEWEST_REGISTERS: u16 = 10;
/// A few more registers than `avx2` has, since a value that is only read costs little in memory.
/// Code that needs more has enough to do at once as it is.
const MAX_PRESSURE: u32 = 22;

/// Makes a wave of a vertex or fragment shader as wide as two or four, if it can be. Its way through vertices, textures and
/// attachments is one long chain of latencies, so this pays even where values spill.
pub fn widen_stage(body: &Body, info: &mut Info, options: &Options) {
    let sees_waves = |op: Op| op.is_convergent() && !op.needs_quads() || op == Op::Input(Input::LaneId);
    if has_registers(options) && !body.iter().any(|(_, inst)| sees_waves(inst.op)) {
        info.wave_size *= if options.target == Target::Avx2 && mostly_waits(body) { 4 } else { 2 };
        info.workgroup_size[0] = info.wave_size;
    }
}

/// Whether there are loops, and they are such long chains of arithmetic that even a pair would leave the processor idle.
fn mostly_waits(body: &Body) -> bool {
    /// A pair takes about a cycle for each operation. Four waves spill, and pay only where the chain is far longer.
    const CYCLES_FOR_TWO_OPERATIONS: u32 = 3;
    if !body.may_have_loops() {
        return false;
    }
    // By value: the cycles from the start of its outermost loop.
    let mut ready = List::filled(body.len(), 0u32);
    let (mut depth, mut start, mut longest, mut cycles, mut operations) = (0, Value::ROOT, 0, 0, 0);
    for (at, inst) in body.iter() {
        let (latency, count) = match inst.op {
            op if is_call(op) => return false,
            Op::Loop => {
                (start, depth) = (if depth == 0 { at } else { start }, depth + 1);
                continue;
            }
            Op::End if body[inst.link()].op == Op::Loop => {
                depth -= 1;
                cycles += if depth == 0 { std::mem::take(&mut longest) } else { 0 };
                continue;
            }
            _ if depth == 0 => continue,
            Op::Load(_) | Op::Store(_) | Op::Atomic(..) => (0, 8),
            Op::Sqrt(_) | Op::Rcp(_) | Op::FDiv(_) => (14, 2),
            Op::Rsq(_) => (25, 4),
            Op::Exp2(_) | Op::Log2(_) | Op::Sin(_) | Op::Cos(_) => (40, 14),
            Op::FNeg(_) => (0, 0),
            op => (if op.is_arithmetic() { 3 } else { 0 }, op.is_arithmetic().into()),
        };
        let within = body.operands(inst).iter().filter(|&&operand| !operand.is_constant() && operand > start);
        ready[at.index()] = within.map(|operand| ready[operand.index()]).max().unwrap_or(0) + latency;
        (longest, operations) = (longest.max(ready[at.index()]), operations + count);
    }
    2 * cycles > CYCLES_FOR_TWO_OPERATIONS * operations
}

fn has_registers(options: &Options) -> bool {
    options.registers.vector.is_none_or(|limit| limit >= FEWEST_REGISTERS)
}

/// Whether a pair would be right, and is worth finding the shapes for.
pub fn is_possible(body: &Body, info: &Info, options: &Options) -> bool {
    let sees_waves =
        |op: Op| op.is_convergent() || is_call(op) || matches!(op, Op::Input(Input::LaneId | Input::WaveId));
    info.invocations().is_multiple_of(2 * info.wave_size)
        // Without a loop, a pair of 512-bit waves only takes longer to compile.
        && (body.may_have_loops() || options.target == Target::Avx2 && fits_a_row(info))
        && has_registers(options)
        && !body.iter().any(|(_, inst)| sees_waves(inst.op))
}

pub fn pays(body: &Body, info: &Info, shapes: &Shapes) -> bool {
    // A pair that spans rows of the workgroup would have to gather where one wave need not.
    (fits_a_row(info) || mostly_computes(body, shapes)) && pressure(body, shapes) <= MAX_PRESSURE
}

fn fits_a_row(info: &Info) -> bool {
    info.workgroup_size[0].is_multiple_of(2 * info.wave_size)
}

/// Whether there are loops, and the deepest access memory at uniform addresses only.
fn mostly_computes(body: &Body, shapes: &Shapes) -> bool {
    let (mut depth, mut deepest_loop, mut deepest_access) = (0, 0, 0);
    for (_, inst) in body.iter() {
        match inst.op {
            Op::Loop => depth += 1,
            Op::End if body[inst.link()].op == Op::Loop => depth -= 1,
            Op::Load(_) | Op::Store(_) | Op::Atomic(..)
                if !inst.args[..2].iter().all(|&arg| shapes.of(body, arg).is_uniform()) =>
            {
                deepest_access = deepest_access.max(depth);
            }
            _ => {}
        }
        deepest_loop = deepest_loop.max(depth);
    }
    deepest_access < deepest_loop
}

/// Estimates the registers in use at the busiest point of the deepest loops.
fn pressure(body: &Body, shapes: &Shapes) -> u32 {
    let registers = |value| match shapes.of(body, value) {
        shape if !shape.in_vector || shape.invariant || body.ty(value) == Ty::Void || body.ty(value).is_tuple() => 0,
        shape => body.ty(value).dwords() * if shape.is_uniform() { 1 } else { 2 },
    };
    // By value: the depth of the deepest loop that reads it, plus one.
    let mut read_at = List::filled(body.len(), 0);
    // By depth: the registers of the live values that are read there or deeper.
    let (mut live, mut peak) = (vec![0u32], (0, 0));
    for (at, inst) in body.iter().rev() {
        match inst.op {
            Op::End if body[inst.link()].op == Op::Loop => live.push(0),
            Op::Loop => {
                let inner = live.pop().unwrap_or(0);
                *live.last_mut().expect("the root is no loop") += inner;
            }
            _ => {}
        }
        let depth = live.len();
        if read_at[at.index()] != 0 {
            live[depth - 1] = live[depth - 1].saturating_sub(registers(at));
        }
        for &operand in body.operands(inst).iter().filter(|operand| !operand.is_constant()) {
            if read_at[operand.index()] < depth {
                read_at[operand.index()] = depth;
                live[depth - 1] += registers(operand);
            }
        }
        peak = peak.max((depth, live[depth - 1]));
    }
    peak.1
}
