//! `whole_quads`: keeps a fragment wave's two masks apart: the lanes that run, and those that count.
//!
//! If anything needs whole quads, helper lanes run from the start, through all of the shader. What
//! must be exact, a store or an atomic, goes under `if (!is_helper)`, and later passes mask that like
//! any branch. A helper's atomic gives zero, so once quads are no longer needed, helpers leave each
//! loop that may wait on memory.
//!
//! Needs: `link`'s survey.

use crate::ir::{Flags, Inst, Op, Rewriter, Ty, Value, Values};
use crate::passes::Context;

pub fn run(mut cx: Context) -> bool {
    let (old, graphics) = (cx.old, &mut cx.out.info.graphics);
    let needs_quads = |op: Op| op.needs_quads() || (graphics.keeps_helpers && op.is_convergent());
    let last_in_quads = old.iter().rfind(|(_, inst)| needs_quads(inst.op)).map(|(at, _)| at);
    graphics.needs_quads = last_in_quads.is_some();
    if !graphics.writes_memory || !(graphics.needs_quads || graphics.kills) {
        return false;
    }
    // The end of the outermost loop so far.
    let mut looping_until = Value::ROOT;
    cx.rewriter().run(|rewriter, at| match old[at].op {
        Op::Loop if at > looping_until => {
            looping_until = old[at].link();
            let next = rewriter.step(at);
            if Some(at) > last_in_quads {
                send_helpers_out(rewriter, at);
            }
            next
        }
        _ if !old[at].writes_shared_memory() => rewriter.step(at),
        _ if old[at].ty == Ty::Void => guard_stores(rewriter, at),
        _ => {
            let (atomic, counts) = (rewriter.translate(at), counts(rewriter));
            let [value] = rewriter.out.if_else(counts, |out| [out.emit(atomic)], |out| [out.constant(atomic.ty, 0)]);
            rewriter.set(at, value);
            at.next()
        }
    });
    true
}

fn counts(rewriter: &mut Rewriter) -> Value {
    let is_helper = rewriter.out.op(Op::IsHelper, &[]);
    rewriter.out.not(is_helper)
}

/// Puts a run of stores under one guard, after the arithmetic between them.
fn guard_stores(rewriter: &mut Rewriter, first: Value) -> Value {
    let (old, mut stores, mut at) = (rewriter.old, Values::new(), first);
    loop {
        match &old[at] {
            inst if inst.writes_shared_memory() && inst.ty == Ty::Void => stores.push(at),
            inst if inst.op.is_arithmetic() || inst.op == Op::Nop => drop(rewriter.step(at)),
            _ => break,
        }
        at = at.next();
    }
    let counts = counts(rewriter);
    let guard = rewriter.out.open_if(counts);
    for store in stores {
        rewriter.step(store);
    }
    rewriter.out.jump(guard, &[]);
    rewriter.out.open_else();
    rewriter.out.jump(guard, &[]);
    rewriter.out.close();
    at
}

/// At the top of a loop that has just been opened, sends helpers along its first exit.
fn send_helpers_out(rewriter: &mut Rewriter, opener: Value) {
    let old = rewriter.old;
    let inside = || opener.until(old[opener].link()).map(|at| &old[at]);
    let may_wait = |inst: &Inst| inst.ty != Ty::Void && (inst.op.writes_memory() || inst.flags.has(Flags::COHERENT));
    if let Some(exit) = inside().find(|inst| inst.op == Op::Break && inst.link() <= opener)
        && inside().any(may_wait)
    {
        let zeros: Values = old.break_parts(exit).1.iter().map(|&arg| rewriter.out.constant(old.ty(arg), 0)).collect();
        let is_helper = rewriter.out.op(Op::IsHelper, &[]);
        rewriter.out.jump_if(is_helper, rewriter.get(exit.link()), &zeros);
    }
}
