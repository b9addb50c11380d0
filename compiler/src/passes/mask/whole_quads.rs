//! `whole_quads`: keeps a fragment wave's two masks apart: the lanes that run, and those that count.
//!
//! If anything needs whole quads, helper lanes run from the start, through all of the shader. What
//! must be exact, a store or an atomic, goes under `if (!is_helper)`, and later passes mask that like
//! any branch. A helper's atomic gives zero, so once quads are no longer needed, helpers leave the
//! shader from each loop that may wait on memory.
//!
//! Needs: `link`'s survey.

use crate::ir::{Body, Care, Flags, Inst, Op, Rewriter, Ty, Value, Values};
use crate::passes::{Context, link};
use crate::support::List;

pub fn run(mut cx: Context) -> bool {
    let (old, graphics) = (cx.old, &mut cx.out.info.graphics);
    let needs_quads = |op: Op| op.needs_quads() || (graphics.keeps_helpers && op.is_convergent());
    let last_in_quads = old.iter().rfind(|(_, inst)| needs_quads(inst.op)).map(|(at, _)| at);
    graphics.needs_quads = last_in_quads.is_some();
    if !graphics.writes_memory || !(graphics.needs_quads || graphics.kills) {
        return false;
    }
    let mut waiting = waiting_loops(old, last_in_quads.unwrap_or(Value::ROOT)).into_iter().peekable();
    let mut rewriter = cx.rewriter(Care::Fold);
    let exit = waiting.peek().map(|_| Exit::open(&mut rewriter));
    rewriter.run(|rewriter, at| match exit {
        Some(exit) if at >= exit.first_output => old.end(),
        Some(exit) if old[at].op == Op::Loop => {
            let next = rewriter.step(at);
            while waiting.next_if(|&opener| opener < at).is_some() {}
            if waiting.peek() == Some(&at) {
                exit.send_helpers(rewriter);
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
    if let Some(exit) = exit {
        exit.close(&mut rewriter);
    }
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

/// The loops that may wait on memory, of those that run only after the last use of quads.
fn waiting_loops(body: &Body, last_in_quads: Value) -> List<Value> {
    let may_wait = |inst: &Inst| inst.ty != Ty::Void && (inst.op.writes_memory() || inst.flags.has(Flags::COHERENT));
    let mut waits = body.iter().filter(|(_, inst)| may_wait(inst)).map(|(at, _)| at).peekable();
    let (mut quads_end, mut loops) = (last_in_quads, List::new());
    for (opener, inst) in body.iter().filter(|(_, inst)| inst.op == Op::Loop) {
        while waits.next_if(|&wait| wait < opener).is_some() {}
        if opener < quads_end {
            quads_end = quads_end.max(inst.link());
        } else if waits.peek().is_some_and(|&wait| wait < inst.link()) {
            loops.push(opener);
        }
    }
    loops
}

/// A block around all but the outputs. A helper that left only its loop would go on with made-up results.
#[derive(Clone, Copy)]
struct Exit {
    block: Value,
    first_output: Value,
}

impl Exit {
    fn open(rewriter: &mut Rewriter) -> Self {
        Self { block: rewriter.out.open_block(), first_output: link::outputs_start(rewriter.old) }
    }

    fn send_helpers(self, rewriter: &mut Rewriter) {
        let zeros: Values = link::outputs(rewriter.old).map(|_| Value::ZERO).collect();
        let is_helper = rewriter.out.op(Op::IsHelper, &[]);
        rewriter.out.jump_if(is_helper, self.block, &zeros);
    }

    fn close(self, rewriter: &mut Rewriter) {
        let old = rewriter.old;
        let values: Values = link::outputs(old).map(|at| rewriter.get(old[at].value())).collect();
        rewriter.out.jump(self.block, &values);
        for (at, value) in link::outputs(old).zip(rewriter.out.close()) {
            rewriter.out.emit(Inst::new(Op::StoreOutput, Ty::Void, &[value]).with_imm(old[at].imm));
        }
        rewriter.out.jump(Value::ROOT, &[]);
    }
}
