//! In a long shader, loads a uniform or a fragment input only where it is first needed. Until then
//! it would hold a register, and the scalar ones would spill.
//!
//! A value moves into the innermost arm that has all its uses, but never into a loop. An input
//! stays out of divergent regions, where its quad's other lanes would lack it.

use super::loads::FirstWrite;
use crate::ir::table::{Class, WRITES};
use crate::ir::{Body, Flags, Float, Info, Inst, Op, Space, Value};
use crate::support::{IdMap, List};

/// Shorter shaders have registers to spare.
const MIN_INSTS: usize = 800;
/// A load that is used sooner than this has no time to lose.
const MIN_DISTANCE: usize = 64;
const MAX_DEPTH: usize = 16;

#[derive(Default)]
pub struct Sink {
    /// By position: the opener or `else` that starts its arm.
    arms: IdMap<Value, Value>,
    /// What stays where it is, last first.
    staying: List<Value>,
    /// By value: where its first and its last user will stand.
    users: IdMap<Value, [Value; 2]>,
    /// Each value that moves, after the position before which it goes.
    moves: List<(Value, Value)>,
    /// The next write or barrier. A read-only buffer may be bound to memory that the shader updates.
    next_write: Option<Value>,
}

fn is_uniform_load(body: &Body, inst: &Inst) -> bool {
    let cannot_fault = inst.space() == Some(Space::Buffer) || inst.is_argument_load(body);
    inst.flags.has(Flags::READ_ONLY) && !inst.is_divergent() && cannot_fault
}

impl Sink {
    /// Lists all the body's positions in their new order.
    pub fn run(&mut self, body: &Body, info: &Info, first_write: &mut FirstWrite, order: &mut List<Value>) {
        order.clear();
        // Two `f16` operations may become one, where the first stands.
        let has_halves =
            || info.has_halves && body.iter().any(|(_, inst)| inst.op.result_class() == Class::Real(Float::F16));
        if body.len() < MIN_INSTS || has_halves() {
            return order.extend(Value::ROOT.until(body.end()));
        }
        self.find_arms(body);
        let writes_memory = first_write.of(body) != Value::NONE;
        self.next_write = None;
        self.users.reset(body.len() + 1, [Value::NONE, Value::ROOT]);
        self.moves.clear();
        self.staying.clear();
        for (at, inst) in body.iter().rev() {
            let is_in_time = |&place: &Value| {
                inst.space() != Some(Space::Buffer) || self.next_write.is_none_or(|write| place <= write)
            };
            let place = self.destination(body, at, inst).filter(is_in_time).unwrap_or(at);
            if writes_memory && inst.op.effects().has(WRITES) {
                self.next_write = Some(at);
            }
            if place == at {
                self.staying.push(at);
            } else {
                self.moves.push((place, at));
            }
            for &operand in if inst.op.has_list() { body.operands(inst) } else { &inst.args } {
                let [first, last] = self.users.or_last(operand);
                (*first, *last) = (place.min(*first), place.max(*last));
            }
        }
        self.moves.sort_unstable();
        let mut moves = self.moves.iter().peekable();
        for &at in self.staying.iter().rev() {
            while let Some(&(_, moved)) = moves.next_if(|&&(place, _)| place == at) {
                order.push(moved);
            }
            order.push(at);
        }
    }

    fn find_arms(&mut self, body: &Body) {
        let mut arm = Value::ROOT;
        self.arms.clear();
        for (at, inst) in body.iter() {
            self.arms.push(arm);
            arm = match inst.op {
                Op::Block | Op::Loop | Op::If | Op::Else => at,
                Op::End => self.arms[inst.link()],
                _ => arm,
            };
        }
    }

    #[inline]
    fn destination(&self, body: &Body, at: Value, inst: &Inst) -> Option<Value> {
        let least_distance = match inst.op {
            Op::Extract if is_uniform_load(body, &body[inst.args[0]]) => 0,
            Op::Load(_) if is_uniform_load(body, inst) => MIN_DISTANCE,
            op if op.reads_slot() => MIN_DISTANCE,
            _ => return None,
        };
        let [first, last] = Some(self.users[at]).filter(|users| users[0] != Value::NONE)?;
        let (mut place, mut inner) = (first, first);
        for _ in 0..MAX_DEPTH {
            let arm = self.arms[inner];
            if arm == self.arms[at] {
                return (place.index() - at.index() > least_distance).then_some(place);
            }
            inner = if body[arm].op == Op::Else { body[arm].link() } else { arm };
            let region = &body[inner];
            let end = if body[arm].op == Op::If { body.else_of(arm) } else { region.link() };
            if end < last || region.op == Op::Loop || (region.is_divergent() && inst.is_divergent()) {
                place = inner;
            }
        }
        None
    }
}
