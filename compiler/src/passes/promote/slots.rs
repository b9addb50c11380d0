//! Finds the regions at which each slot needs a parameter or a result.

use super::variables::{Variables, accessed_type};
use crate::ir::{Body, Op, Ty, Value};
use crate::support::List;

#[derive(Clone, Copy)]
struct Slot {
    ty: Ty,
    /// A store that every other access follows within its arm, so that no region around it needs
    /// a phi. The root if there is none.
    birth: Value,
    arm_end: Value,
    last_store: Value,
    /// No load can follow this position, not even by way of a back edge.
    death: Value,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Touch {
    Load,
    Store,
    /// A store through a computed index, which may keep the old value.
    Update,
}

#[derive(Default)]
pub struct Slots {
    slots: List<Slot>,
    /// Each region with a slot that it stores to, sorted.
    assignments: List<(Value, u32)>,
    /// By opener: where its assignments start and end.
    spans: List<(u32, u32)>,
    /// The accesses and the markers, in order. A marker has no slot.
    events: List<(Value, Option<(u32, Touch)>)>,
}

impl Slots {
    pub fn compute(&mut self, body: &Body, variables: &Variables) {
        let unused = Slot {
            ty: Ty::Void,
            birth: Value::ROOT,
            arm_end: Value::ROOT,
            last_store: Value::ROOT,
            death: Value::ROOT,
        };
        self.slots.reset(variables.slot_count as usize, unused);
        self.find_births(body, variables);
        self.find_assignments(body);
        self.assignments.sort_unstable();
        self.spans.reset(body.len(), (0, 0));
        let mut start = 0;
        for run in self.assignments.chunk_by(|a, b| a.0 == b.0) {
            self.spans[run[0].0.index()] = (start, start + run.len() as u32);
            start += run.len() as u32;
        }
    }

    fn find_births(&mut self, body: &Body, variables: &Variables) {
        self.events.clear();
        let mut arm_ends = List::from_iter([body.end()]);
        for (at, inst) in body.iter() {
            let arm_end = arm_ends[arm_ends.len() - 1];
            let mut touch = |index: usize, ty: Ty, touch: Touch| {
                let slot = &mut self.slots[index];
                if slot.ty == Ty::Void {
                    (slot.ty, slot.arm_end) = (ty, arm_end);
                    slot.birth = if touch == Touch::Store { at } else { Value::ROOT };
                } else if at > slot.arm_end {
                    slot.birth = Value::ROOT;
                }
                self.events.push((at, Some((index as u32, touch))));
            };
            if let Some(ty) = accessed_type(body, inst) {
                let kind = match inst.op {
                    Op::Load(_) => Touch::Load,
                    _ if inst.args[1] == Value::ZERO => Touch::Store,
                    _ => Touch::Update,
                };
                variables.slots_of_access(body, inst).for_each(|(slot, _)| touch(slot, ty, kind));
            } else if inst.op == Op::Recall {
                variables.slot_of_value(inst.args[0]).into_iter().for_each(|slot| touch(slot, inst.ty, Touch::Load));
            }
            if let Some(slot) = variables.slot_of_value(at) {
                touch(slot, inst.ty, Touch::Store);
            }
            if matches!(inst.op, Op::Else | Op::End) {
                arm_ends.pop();
            }
            match inst.op {
                Op::If => arm_ends.push(body.else_of(at)),
                Op::Block | Op::Loop => arm_ends.push(inst.link()),
                Op::Else => arm_ends.push(body[inst.link()].link()),
                _ => {}
            }
            if inst.op.is_opener() || inst.op == Op::End {
                self.events.push((at, None));
            }
        }
    }

    fn find_assignments(&mut self, body: &Body) {
        self.assignments.clear();
        let (mut open, mut loops) = (List::new(), List::new());
        for &(at, event) in &self.events {
            let Some((index, touch)) = event else {
                if body[at].op == Op::End {
                    let closed = open.pop();
                    loops.pop_if(|&mut opener| Some(opener) == closed);
                } else {
                    open.push(at);
                    loops.extend((body[at].op == Op::Loop).then_some(at));
                }
                continue;
            };
            let slot = &mut self.slots[index as usize];
            if touch != Touch::Store {
                let outermost = loops.get(loops.partition_point(|&opener| opener < slot.birth));
                slot.death = slot.death.max(outermost.map_or(at, |&opener| body[opener].link()));
            }
            if touch != Touch::Load {
                let known = slot.birth.max(std::mem::replace(&mut slot.last_store, at));
                self.assignments
                    .extend(open.iter().rev().take_while(|&&opener| opener > known).map(|&opener| (opener, index)));
            }
        }
    }

    pub fn types(&self) -> impl Iterator<Item = Ty> {
        self.slots.iter().map(|slot| slot.ty)
    }

    pub fn ty(&self, slot: usize) -> Ty {
        self.slots[slot].ty
    }

    /// The slots that are born before a region and stored to inside it.
    pub fn assigned(&self, opener: Value) -> impl DoubleEndedIterator<Item = usize> {
        let (start, end) = self.spans[opener.index()];
        self.assignments[start as usize..end as usize].iter().map(|&(_, slot)| slot as usize)
    }

    pub fn parameters(&self, opener: Value) -> impl Iterator<Item = usize> {
        self.assigned(opener).filter(move |&slot| self.slots[slot].death > opener)
    }

    pub fn results(&self, body: &Body, opener: Value) -> impl DoubleEndedIterator<Item = usize> {
        let end = body[opener].link();
        self.assigned(opener).filter(move |&slot| self.slots[slot].death > end)
    }
}
