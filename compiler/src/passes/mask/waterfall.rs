//! `waterfall`: a descriptor must be in scalar registers, so an access through one that differs
//! between lanes becomes a loop. Each round serves the lanes that agree with the first.
//!
//! Needs: uniformity.

use crate::ir::table::{READS, WRITES};
use crate::ir::{Body, Builder, Care, Inst, Op, Ty, Value, Values};
use crate::passes::Context;

/// The positions of the operands that are divergent descriptors.
fn divergent_descriptors<'a>(body: &'a Body, inst: &'a Inst) -> impl Iterator<Item = usize> + 'a {
    inst.descriptors().filter(|&position| body.is_divergent(inst.args[position]))
}

pub fn run(mut cx: Context) -> bool {
    let old = cx.old;
    let has_divergent_address =
        old.iter().fold(false, |any, (_, inst)| any | (inst.is_divergent() & (inst.ty == Ty::B64)));
    if !has_divergent_address || old.iter().all(|(_, inst)| divergent_descriptors(old, inst).next().is_none()) {
        return false;
    }
    cx.rewriter(Care::Fold).run(|rewriter, at| {
        if divergent_descriptors(old, &old[at]).next().is_none() {
            return rewriter.step_until(at, READS.and(WRITES), Value::NONE);
        }
        let mut inst = rewriter.translate(at);
        let region = rewriter.out.open_loop(&[]);
        let (mut agrees, mut known) = (Value::TRUE, None);
        for position in divergent_descriptors(old, &old[at]) {
            let steps = steps_from_index(old, old[old[at].args[position]].base());
            let index = rewriter.get(steps[steps.len() - 1]);
            let mut first = match known {
                Some((same, first)) if same == index => first,
                _ => read_first(rewriter.out, index),
            };
            known = Some((index, first));
            let same = rewriter.out.equal(index, first);
            agrees = rewriter.out.op(Op::And, &[agrees, same]);
            for pair in steps.windows(2).rev() {
                let args = old[pair[0]].args.map(|arg| if arg == pair[1] { first } else { rewriter.get(arg) });
                first = rewriter.out.emit(rewriter.translate(pair[0]).with_args(args));
            }
            let load = rewriter.out[inst.args[position]];
            inst.args[position] = rewriter.out.load_constant(load.ty, first, load.imm);
        }
        let out = &mut *rewriter.out;
        out.if_then(agrees, |out| {
            let value = out.emit(inst);
            let results = scalars(out, value);
            out.jump(region, &results);
        });
        out.repeat(&[]);
        let results = out.close();
        let value = if inst.ty.is_tuple() { Some(out.tuple(&results)) } else { results.first().copied() };
        rewriter.set(at, value.unwrap_or(Value::NONE));
        at.next()
    });
    true
}

/// An address, and then what it is computed from as long as just one thing is divergent. Lanes that agree
/// on the last agree on all, and the scalar unit can compute them.
fn steps_from_index(body: &Body, address: Value) -> Values {
    const MAX_STEPS: usize = 6;
    let source = |&value: &Value| {
        let inst = body.def(value).filter(|inst| matches!(inst.op, Op::IAdd | Op::IMul | Op::Shl | Op::Pack64))?;
        let mut divergent = body.operands(inst).iter().copied().filter(|&operand| body.is_divergent(operand));
        divergent.next().filter(|_| divergent.next().is_none())
    };
    std::iter::successors(Some(address), source).take(MAX_STEPS).collect()
}

fn read_first(out: &mut Builder, value: Value) -> Value {
    if out.ty(value) == Ty::B32 {
        return out.op(Op::ReadFirst, &[value]);
    }
    let halves = out.halves(value).map(|half| out.op(Op::ReadFirst, &[half]));
    out.op(Op::Pack64, &halves)
}

/// A value as results can carry it.
fn scalars(out: &mut Builder, value: Value) -> Values {
    match out.ty(value) {
        Ty::Void => Values::new(),
        ty if ty.is_tuple() => (0..ty.dwords()).map(|dword| out.extract(Ty::B32, value, dword)).collect(),
        _ => Values::from_slice(&[value]),
    }
}
