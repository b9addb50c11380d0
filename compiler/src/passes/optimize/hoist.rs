//! `hoist`: computes before a loop what would be the same in each of its iterations, and loads
//! once the descriptors and push constants that several branches would each load.
//!
//! Moves only what may run anywhere: arithmetic, and loads that the layout proves to be in bounds.

use crate::Stage;
use crate::ir::table::PURE;
use crate::ir::{Body, Care, Flags, Inst, Op, Ty, Value};
use crate::machine::Machine;
use crate::passes::Context;
use crate::support::{IdMap, List};

/// How many dwords of repeated argument loads may stay in registers.
const MAX_SHARED_DWORDS: u32 = 32;
const LONG_BODY: usize = 3000;
/// The descriptors of a longer loop would spill, and loading them costs it little.
const LONG_LOOP: usize = 300;

#[derive(Default)]
pub struct Hoist {
    /// By value: the region before which it is computed, if it moves.
    destination: IdMap<Value, Value>,
    /// Each region with a value that moves before it, sorted.
    moves: List<(Value, Value)>,
    /// Those values, in their old order.
    moved: List<Value>,
    /// Each argument load that stays inside a region, with the outermost region around it.
    arguments: List<(Value, Value)>,
}

impl Hoist {
    pub fn run(&mut self, mut cx: Context, machine: &Machine) -> bool {
        self.plan(cx.old, machine.hoisted_values);
        if machine.scalar_descriptors {
            self.share_arguments(cx.old, cx.out.info.stage);
        }
        if self.moves.is_empty() {
            return false;
        }
        self.moves.sort_unstable();
        self.moved.clear();
        self.moved.extend(self.moves.iter().map(|entry| entry.1));
        self.moved.sort_unstable();
        let (mut moves, mut moved) = (self.moves.iter().peekable(), self.moved.iter().peekable());
        cx.rewriter(Care::Verbatim).run(|rewriter, at| {
            while let Some(&(_, value)) = moves.next_if(|entry| entry.0 <= at) {
                // Its loop was in an arm that has just folded away, and so were its operands.
                if rewriter.old.operands(&rewriter.old[value]).iter().any(|&used| rewriter.get(used) == Value::NONE) {
                    continue;
                }
                let copy = rewriter.out.emit(rewriter.translate(value));
                rewriter.set(value, copy);
            }
            while moved.next_if(|&&value| value < at).is_some() {}
            let next_moved = moved.peek().map_or(Value::NONE, |&&value| value);
            if next_moved == at {
                return at.next();
            }
            rewriter.step_until(at, PURE, next_moved.min(moves.peek().map_or(Value::NONE, |entry| entry.0)))
        });
        true
    }

    fn send(&mut self, value: Value, before: Value) {
        self.destination[value] = before;
        self.moves.push((before, value));
    }

    fn plan(&mut self, body: &Body, budget: u32) {
        self.destination.reset(body.len(), Value::NONE);
        self.moves.clear();
        self.arguments.clear();
        // The open loops, each with what is left of its budget.
        let mut loops: List<(Value, u32)> = List::new();
        let mut outermost = Value::NONE;
        for (at, inst) in body.iter().skip(1) {
            match inst.op {
                Op::Block | Op::Loop | Op::If => {
                    outermost = outermost.min(at);
                    loops.extend((inst.op == Op::Loop).then_some((at, budget)));
                }
                Op::End => {
                    loops.pop_if(|open| open.0 == inst.link());
                    outermost = if outermost == inst.link() { Value::NONE } else { outermost };
                }
                _ if loops.is_empty() => {
                    self.arguments.extend(inst.flags.has(Flags::IN_BOUNDS).then_some((at, outermost.min(at))))
                }
                _ if inst.op == Op::Tuple || !inst.is_speculable() => {}
                _ => {
                    let operands = body.operands(inst).iter().filter(|operand| !operand.is_constant());
                    let ready = operands.map(|&operand| self.destination[operand].min(operand)).max();
                    let first = loops.partition_point(|open| Some(open.0) < ready);
                    let Some((opener, left)) = loops.get_mut(first) else { continue };
                    let is_free = matches!(inst.op, Op::Input(_) | Op::Extract | Op::Lo | Op::Hi)
                        || inst.flags.has(Flags::IN_BOUNDS);
                    let is_long = body[*opener].link().index() - opener.index() > LONG_LOOP;
                    if is_long && matches!(inst.ty, Ty::Tuple(_)) {
                        continue;
                    }
                    if is_free || *left > 0 {
                        *left -= u32::from(!is_free);
                        self.send(at, *opener);
                    }
                }
            }
        }
    }

    /// Sends loads of one place, and their bases, to before the first; numbering then merges them.
    fn share_arguments(&mut self, body: &Body, stage: Stage) {
        let place = |load: &Inst| (matches!(load.ty, Ty::Tuple(_)), load.imm, load.ty.dwords());
        let mut arguments = std::mem::take(&mut self.arguments);
        arguments.sort_unstable_by_key(|&(at, _)| (place(&body[at]), at));
        // In a long shader they would spill, which costs more than loading them again. Fragments have most uniforms.
        let mut room = match stage {
            _ if body.len() < LONG_BODY => MAX_SHARED_DWORDS,
            Stage::Fragment => 0,
            _ => MAX_SHARED_DWORDS / 4,
        };
        let is_same = |a: &Inst, b: &Inst| place(a) == place(b) && body[a.base()].op == body[b.base()].op;
        // Descriptors, which sort last, gain the most.
        for loads in arguments.chunk_by(|a, b| is_same(&body[a.0], &body[b.0])).rev().filter(|loads| loads.len() > 1) {
            let (first, before) = loads[0];
            let Some(left) = room.checked_sub(body[first].ty.dwords()) else { continue };
            room = left;
            for &(load, _) in loads {
                let base = body[load].base();
                if before <= self.destination[base].min(base) {
                    self.send(base, before);
                }
                self.send(load, before);
            }
        }
        self.arguments = arguments;
    }
}
