//! `waterfall`: a descriptor must be in scalar registers, so an access through one that differs
//! between lanes becomes a loop. Each round serves the lanes that agree with the first.
//!
//! Needs: uniformity.

use crate::ir::{Body, Builder, Inst, Op, Ty, Value, Values};
use crate::passes::Context;

/// The positions of the operands that are divergent descriptors.
fn divergent_descriptors<'a>(body: &'a Body, inst: &'a Inst) -> impl Iterator<Item = usize> + 'a {
    inst.descriptors().filter(|&position| body.is_divergent(inst.args[position]))
}

pub fn run(mut cx: Context) -> bool {
    let old = cx.old;
    if old.iter().all(|(_, inst)| inst.op.is_arithmetic() || divergent_descriptors(old, inst).next().is_none()) {
        return false;
    }
    cx.rewriter().run(|rewriter, at| {
        if divergent_descriptors(old, &old[at]).next().is_none() {
            return rewriter.step(at);
        }
        let mut inst = rewriter.translate(at);
        let out = &mut *rewriter.out;
        let region = out.open_loop(&[]);
        let mut agrees = Value::TRUE;
        for position in divergent_descriptors(old, &old[at]) {
            let load = out[inst.args[position]];
            let first = out.halves(load.base()).map(|half| out.op(Op::ReadFirst, &[half]));
            let address = out.op(Op::Pack64, &first);
            let same = out.equal(load.base(), address);
            agrees = out.op(Op::And, &[agrees, same]);
            inst.args[position] = out.load_constant(load.ty, address, load.imm);
        }
        out.if_then(agrees, |out| {
            let value = out.emit(inst);
            let results = scalars(out, value);
            out.jump(region, &results);
        });
        out.repeat(&[]);
        let results = out.close();
        let value = if let Ty::Tuple(_) = inst.ty { Some(out.tuple(&results)) } else { results.first().copied() };
        rewriter.set(at, value.unwrap_or(Value::NONE));
        at.next()
    });
    true
}

/// A value as results can carry it.
fn scalars(out: &mut Builder, value: Value) -> Values {
    match out.ty(value) {
        Ty::Void => Values::new(),
        Ty::Tuple(count) => (0..count as u32).map(|dword| out.extract(Ty::B32, value, dword)).collect(),
        _ => Values::from_slice(&[value]),
    }
}
