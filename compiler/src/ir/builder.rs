//! The one way to make IR. It folds constants, simplifies, and numbers values as they arrive.

use super::regions::Frame;
use super::{Body, Flags, Info, Inst, Op, Ty, Value};
use crate::Stage;
use crate::support::List;
use std::ops::{Deref, Range};

pub(super) const HASH_FACTOR: u64 = 0x9e37_79b9_7f4a_7c15;
/// An entry of the numbering table is a value under a few bits of its hash, which spare most probes
/// a look at the instruction.
const VALUE_BITS: u32 = (1 << 24) - 1;
/// In instructions: how far a load from a fixed place stands in for later ones.
const MAX_UNIFORM_REACH: usize = 300;

#[derive(Default)]
pub struct Builder {
    pub info: Info,
    pub(super) body: Body,
    pub(super) frames: List<Frame>,
    pub(super) reachable: bool,
    /// By value, as far as the last arm that has ended: whether its own arm has.
    pub(super) hidden: List<bool>,
    /// The ended arms that are in no other.
    pub(super) ended_arms: List<Range<usize>>,
    pub(super) constant_table: List<u32>,
    /// Pure instructions, by open addressing. Zero is free, since the root block is not pure.
    numbers: List<u32>,
    numbered: usize,
}

impl Deref for Builder {
    type Target = Body;

    #[inline]
    fn deref(&self) -> &Body {
        &self.body
    }
}

impl Builder {
    /// Starts a shader, inside its root block. Set `info.workgroup_size` and `info.denormals`
    /// before emitting anything: folding depends on them.
    pub fn start_shader(&mut self, wave_size: u32) {
        self.info = Info { wave_size, workgroup_size: [1; 3], ..Info::default() };
        self.reset_constants();
        self.start_body(256);
    }

    /// Starts another body of the same shader, inside its root block.
    pub fn start_body(&mut self, expected_len: usize) {
        self.body.insts.clear();
        self.body.lists.clear();
        self.body.may_have_loops = false;
        self.frames.clear();
        self.hidden.clear();
        self.ended_arms.clear();
        self.numbers.clear();
        self.numbers.resize((expected_len * 4).next_power_of_two(), 0);
        self.numbered = 0;
        self.reachable = true;
        self.open_block();
    }

    /// Closes the root block and moves the body into `finished`, whose buffers are kept for reuse.
    pub fn finish(&mut self, finished: &mut Body) {
        self.jump(Value::ROOT, &[]);
        self.close();
        std::mem::swap(&mut self.body.insts, &mut finished.insts);
        std::mem::swap(&mut self.body.lists, &mut finished.lists);
        finished.may_have_loops = self.body.may_have_loops;
        finished.constants.clone_from(&self.body.constants);
    }

    /// Adds an instruction that is not control flow, or finds a value that already equals it.
    pub fn emit(&mut self, mut inst: Inst) -> Value {
        debug_assert!(self.reachable && !inst.op.is_control() && inst.op != Op::Tuple);
        if let Some(value) = self.fold(&mut inst) {
            return value;
        }
        if inst.ty == Ty::B32 {
            self.bound(&mut inst);
            if inst.max == 0 && inst.is_pure() {
                return Value::ZERO;
            }
        }
        if inst.is_pure() { self.number(inst) } else { self.push(inst) }
    }

    /// Adds an instruction as it is.
    #[inline]
    pub fn push(&mut self, inst: Inst) -> Value {
        let value = self.body.end();
        self.body.insts.push(inst);
        value
    }

    pub(super) fn push_list(&mut self, op: Op, ty: Ty, first: Option<Value>, rest: &[Value]) -> Value {
        let start = Value::at(self.body.lists.len());
        self.body.lists.extend(first);
        rest.iter().for_each(|&value| self.body.lists.push(value));
        let end = Value::at(self.body.lists.len());
        self.push(Inst::new(op, ty, &[start, end]))
    }

    pub fn tuple(&mut self, parts: &[Value]) -> Value {
        let dwords: u32 = parts.iter().map(|&part| self.ty(part).dwords()).sum();
        self.push_list(Op::Tuple, Ty::tuple(dwords), None, parts)
    }

    /// Whether `value` may be an operand here.
    #[inline]
    pub fn is_visible(&self, value: Value) -> bool {
        self.hidden.get(value.index()) != Some(&true)
    }

    /// `value` as an operand, wherever it was defined. Only for code that `promote` will see.
    #[inline]
    pub fn recall(&mut self, value: Value) -> Value {
        if self.is_visible(value) { value } else { self.push(Inst::new(Op::Recall, self.ty(value), &[value])) }
    }

    pub fn add_flags(&mut self, value: Value, flags: Flags) {
        self.body.set_flags(value, self[value].flags | flags);
    }

    #[inline(always)]
    pub(super) fn number(&mut self, inst: Inst) -> Value {
        let (hash, value) = (hash(&inst), self.push(inst));
        let slot = hash as usize & (self.numbers.len() - 1);
        if self.numbers[slot] != 0 {
            return self.number_last(hash);
        }
        self.enter_number(slot, hash, value);
        value
    }

    /// Takes the last instruction back if an equal one is visible.
    #[inline(never)]
    fn number_last(&mut self, hash: u32) -> Value {
        let value = self.end().previous();
        let slot = self.number_slot(value, hash);
        let found = Value(self.numbers[slot] & VALUE_BITS);
        if found != Value::ROOT && self.is_visible(found) && !self.is_cheaper_to_reload(found) {
            self.body.insts.pop();
            return found;
        }
        self.enter_number(slot, hash, value);
        value
    }

    /// A long fragment shader has more uniforms than there are registers to keep them in.
    #[inline]
    fn is_cheaper_to_reload(&self, found: Value) -> bool {
        self.len() - found.index() > MAX_UNIFORM_REACH
            && self.info.stage == Stage::Fragment
            && matches!(self[found].op, Op::Load(_))
            && self[found].offset() == Value::ZERO
    }

    #[inline(always)]
    fn enter_number(&mut self, slot: usize, hash: u32, value: Value) {
        if value.0 <= VALUE_BITS {
            self.numbers[slot] = hash & !VALUE_BITS | value.0;
            self.numbered += 1;
        }
        if self.numbered * 2 > self.numbers.len() {
            self.grow_numbers();
        }
    }

    /// Where the equal of `value` is in the table, or the empty slot where it belongs.
    #[inline(always)]
    fn number_slot(&self, value: Value, hash: u32) -> usize {
        let (inst, mask) = (&self[value], self.numbers.len() - 1);
        let is_equal = |other: &Inst| {
            (other.args, other.imm, other.flags, other.ty) == (inst.args, inst.imm, inst.flags, inst.ty)
                && other.op == inst.op
        };
        let mut slot = hash as usize & mask;
        loop {
            let entry = self.numbers[slot];
            if entry == 0 || (entry ^ hash <= VALUE_BITS && is_equal(&self[Value(entry & VALUE_BITS)])) {
                return slot;
            }
            slot = (slot + 1) & mask;
        }
    }

    #[cold]
    fn grow_numbers(&mut self) {
        let larger = List::filled(self.numbers.len() * 4, 0);
        for entry in std::mem::replace(&mut self.numbers, larger).into_iter().filter(|&entry| entry != 0) {
            let value = Value(entry & VALUE_BITS);
            let slot = self.number_slot(value, hash(&self[value]));
            self.numbers[slot] = entry;
        }
    }
}

#[inline(always)]
fn hash(inst: &Inst) -> u32 {
    let pair = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
    let first = pair(inst.args[0].0, inst.args[1].0).wrapping_mul(HASH_FACTOR);
    ((first.rotate_left(29) ^ pair(inst.imm, inst.args[2].0)).wrapping_mul(HASH_FACTOR) >> 32) as u32
}
