//! `hoist`: computes before a loop what would be the same in each of its iterations, and loads
//! once the descriptors and push constants that several branches would each load.
//!
//! Moves only what may run anywhere: arithmetic, and loads that the layout proves to be in bounds.

use crate::Stage;
use crate::ir::table::PURE;
use crate::ir::{Body, Care, Flags, Inst, Op, Value};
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
        let (mut outermost, mut start) = (Value::NONE, Value::ROOT.next());
        for &marker in &body.markers()[1..] {
            let stretch = body.between(std::mem::replace(&mut start, marker.next()), marker);
            if loops.is_empty() {
                let arguments = stretch.filter(|(_, inst)| inst.flags.has(Flags::IN_BOUNDS));
                arguments.for_each(|(at, _)| self.arguments.push((at, outermost.min(at))));
            } else {
                let movable = stretch.filter(|(_, inst)| inst.is_speculable() && inst.op != Op::Tuple);
                movable.for_each(|(at, inst)| self.leave_loops(body, at, inst, &mut loops));
            }
            match body[marker] {
                Inst { op: Op::Break, .. } => {}
                end @ Inst { op: Op::End, .. } => {
                    loops.pop_if(|open| open.0 == end.link());
                    outermost = if outermost == end.link() { Value::NONE } else { outermost };
                }
                Inst { op, .. } => {
                    outermost = outermost.min(marker);
                    loops.extend((op == Op::Loop).then_some((marker, budget)));
                }
            }
        }
    }

    /// Sends a value before the outermost loop that starts after its operands are there, if that has budget left.
    #[inline]
    fn leave_loops(&mut self, body: &Body, at: Value, inst: &Inst, loops: &mut [(Value, u32)]) {
        let place = |&operand: &Value| self.destination.get(operand).map_or(Value::ROOT, |&sent| sent.min(operand));
        let ready = inst.args.iter().map(place).fold(Value::ROOT, Value::max);
        if loops.last().is_none_or(|innermost| innermost.0 < ready) {
            return;
        }
        let (opener, left) = &mut loops[loops.partition_point(|open| open.0 < ready)];
        let is_free =
            matches!(inst.op, Op::Input(_) | Op::Extract | Op::Lo | Op::Hi) || inst.flags.has(Flags::IN_BOUNDS);
        let is_long = body[*opener].link().index() - opener.index() > LONG_LOOP;
        if !(is_long && inst.ty.is_tuple()) && (is_free || *left > 0) {
            *left -= u32::from(!is_free);
            self.send(at, *opener);
        }
    }

    /// Sends loads of one place, and their bases, to before the first; numbering then merges them.
    fn share_arguments(&mut self, body: &Body, stage: Stage) {
        let place = |load: &Inst| (load.ty.is_tuple(), load.imm, load.ty.dwords());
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
