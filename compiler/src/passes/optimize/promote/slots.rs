//! Finds the regions at which each slot needs a parameter or a result.
//!
//! Every way out of a region hands over every slot that the region assigns, which is quadratic where
//! many values cross many exits. Past a budget, the dearest slots live in scratch memory instead.

use super::variables::{Variables, accessed_type, may_access};
use crate::ir::table::Rows;
use crate::ir::{Body, Op, Ty, Value};
use crate::support::{IdMap, List};

/// The arguments of breaks that promotion may add: these, and so many for each instruction.
const FREE_ARGUMENTS: u64 = 2048;
const ARGUMENTS_PER_INST: u64 = 8;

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
    /// How many arguments it would take, at most.
    cost: u64,
    scratch: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Touch {
    Load,
    Store,
    /// A store through a computed index, which may keep the old value.
    Update,
}

#[derive(Clone, Copy)]
enum Event {
    /// With how many times a slot that the region assigns is handed over.
    Open {
        handovers: u32,
    },
    Close,
    Access {
        slot: u32,
        touch: Touch,
    },
}

/// A region that `find_births` is inside.
struct Open {
    opener: Value,
    arm_end: Value,
    event: usize,
    /// How many regions had opened before it.
    number: u32,
    breaks: u32,
    /// The regions that its breaks pass, each of which may hand their arguments on.
    passed: u32,
}

#[derive(Default)]
pub struct Slots {
    slots: List<Slot>,
    /// Each region with a slot that it stores to, sorted.
    assignments: List<(Value, u32)>,
    /// By opener: where its assignments start and end.
    spans: IdMap<Value, (u32, u32)>,
    events: List<(Value, Event)>,
    open: List<Open>,
    /// For the later walks: each open region, with the handovers of all that are around it, and the open loops.
    around: List<(Value, u64)>,
    loops: List<Value>,
    /// The instructions that may make events.
    landmarks: List<Value>,
}

impl Slots {
    pub fn compute(&mut self, body: &Body, variables: &Variables, scratch_bytes: &mut u32) {
        let unused = Slot {
            ty: Ty::Void,
            birth: Value::ROOT,
            arm_end: Value::ROOT,
            last_store: Value::ROOT,
            death: Value::ROOT,
            cost: 0,
            scratch: None,
        };
        self.slots.reset(variables.slot_count as usize, unused);
        self.find_births(body, variables);
        self.find_deaths_and_costs(body);
        self.keep_within(FREE_ARGUMENTS + ARGUMENTS_PER_INST * body.len() as u64, scratch_bytes);
        self.find_assignments();
        self.assignments.sort_unstable_by_key(|&(opener, slot)| (opener.index() as u64) << 32 | u64::from(slot));
        self.spans.reset(body.len(), (0, 0));
        let mut start = 0;
        for run in self.assignments.chunk_by(|a, b| a.0 == b.0) {
            self.spans[run[0].0] = (start, start + run.len() as u32);
            start += run.len() as u32;
        }
    }

    fn find_births(&mut self, body: &Body, variables: &Variables) {
        self.events.clear();
        self.open.clear();
        let (mut arm_end, mut regions) = (body.end(), 0);
        let markers = Rows::of(&[Op::Block, Op::Loop, Op::If, Op::Else, Op::End, Op::Break]);
        body.gather(&mut self.landmarks, |at, inst| {
            may_access(inst) | markers.has(&inst.op) | variables.is_recalled(at)
        });
        for &at in &self.landmarks {
            let inst = &body[at];
            let mut touch = |index: usize, ty: Ty, touch: Touch| {
                let slot = &mut self.slots[index];
                if slot.ty == Ty::Void {
                    (slot.ty, slot.arm_end) = (ty, arm_end);
                    slot.birth = if touch == Touch::Store { at } else { Value::ROOT };
                } else if at > slot.arm_end {
                    slot.birth = Value::ROOT;
                }
                self.events.push((at, Event::Access { slot: index as u32, touch }));
            };
            if let Some(ty) = accessed_type(body, inst) {
                let kind = match inst.op {
                    Op::Load(_) => Touch::Load,
                    _ if inst.offset() == Value::ZERO => Touch::Store,
                    _ => Touch::Update,
                };
                variables.slots_of_access(body, inst).for_each(|slot| touch(slot, ty, kind));
            } else if inst.op == Op::Recall {
                variables.slot_of_value(inst.value()).into_iter().for_each(|slot| touch(slot, inst.ty, Touch::Load));
            }
            if let Some(slot) = variables.slot_of_value(at) {
                touch(slot, inst.ty, Touch::Store);
            }
            match inst.op {
                Op::Block | Op::Loop | Op::If => {
                    self.open.push(Open {
                        opener: at,
                        arm_end,
                        event: self.events.len(),
                        number: regions,
                        breaks: 0,
                        passed: 0,
                    });
                    self.events.push((at, Event::Open { handovers: 0 }));
                    arm_end = if inst.op == Op::If { body.else_of(at) } else { inst.link() };
                    regions += 1;
                }
                Op::Else => arm_end = body[inst.link()].link(),
                Op::Break => {
                    let (target, depth) =
                        (self.open.partition_point(|open| open.opener < inst.link()), self.open.len());
                    let region = &mut self.open[target];
                    region.breaks += 1;
                    region.passed = region.passed.saturating_add((depth - 1 - target) as u32);
                }
                Op::End => {
                    let region = self.open.pop().expect("a region is open");
                    let handovers = 1 + region.breaks + region.passed.min(regions - region.number);
                    self.events[region.event].1 = Event::Open { handovers };
                    self.events.push((at, Event::Close));
                    arm_end = region.arm_end;
                }
                _ => {}
            }
        }
    }

    fn find_deaths_and_costs(&mut self, body: &Body) {
        let (open, loops, mut handed) = (&mut self.around, &mut self.loops, 0);
        for &(at, event) in &self.events {
            match event {
                Event::Open { handovers } => {
                    open.push((at, handed));
                    handed += u64::from(handovers);
                    loops.extend((body[at].op == Op::Loop).then_some(at));
                }
                Event::Close => {
                    handed = open.pop().map_or(0, |region| region.1);
                    loops.pop_if(|&mut opener| opener == body[at].link());
                }
                Event::Access { slot, touch } => {
                    let slot = &mut self.slots[slot as usize];
                    if touch != Touch::Store {
                        let outermost = loops.get(loops.partition_point(|&opener| opener < slot.birth));
                        slot.death = slot.death.max(outermost.map_or(at, |&opener| body[opener].link()));
                    }
                    if touch != Touch::Load {
                        let known = slot.birth.max(std::mem::replace(&mut slot.last_store, at));
                        let outermost = open.get(open.partition_point(|region| region.0 <= known));
                        slot.cost += outermost.map_or(0, |region| handed - region.1);
                    }
                }
            }
        }
    }

    fn keep_within(&mut self, budget: u64, scratch_bytes: &mut u32) {
        let is_read = |slot: &Slot| slot.death != Value::ROOT;
        let mut total: u64 = self.slots.iter().filter(|slot| is_read(slot)).map(|slot| slot.cost).sum();
        if total <= budget {
            return;
        }
        let mut order: List<usize> = (0..self.slots.len()).filter(|&index| is_read(&self.slots[index])).collect();
        order.sort_unstable_by_key(|&index| (self.slots[index].cost, index));
        while let Some(index) = order.pop_if(|_| total > budget) {
            let slot = &mut self.slots[index];
            total -= slot.cost;
            slot.scratch = Some(*scratch_bytes);
            *scratch_bytes += 4 * slot.ty.dwords();
        }
    }

    fn find_assignments(&mut self) {
        self.assignments.clear();
        self.slots.iter_mut().for_each(|slot| slot.last_store = Value::ROOT);
        let open = &mut self.around;
        for &(at, event) in &self.events {
            match event {
                Event::Open { .. } => open.push((at, 0)),
                Event::Close => drop(open.pop()),
                Event::Access { touch: Touch::Load, .. } => {}
                Event::Access { slot: index, .. } => {
                    let slot = &mut self.slots[index as usize];
                    let known = slot.birth.max(std::mem::replace(&mut slot.last_store, at));
                    if slot.scratch.is_none() && slot.death != Value::ROOT {
                        let regions = open.iter().rev().take_while(|region| region.0 > known);
                        self.assignments.extend(regions.map(|region| (region.0, index)));
                    }
                }
            }
        }
    }

    /// Where in scratch memory a slot lives, if it does.
    #[inline]
    pub fn scratch(&self, slot: usize) -> Option<u32> {
        self.slots[slot].scratch
    }

    pub fn types(&self) -> impl Iterator<Item = Ty> {
        self.slots.iter().map(|slot| slot.ty)
    }

    pub fn ty(&self, slot: usize) -> Ty {
        self.slots[slot].ty
    }

    /// The slots that are born before a region and stored to inside it.
    pub fn assigned(&self, opener: Value) -> impl DoubleEndedIterator<Item = usize> {
        let (start, end) = self.spans[opener];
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
