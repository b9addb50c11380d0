//! The one way to make IR. It folds constants, simplifies, and numbers values as they arrive.

use super::numbering::Numbering;
use super::regions::Frame;
use super::{Body, Flags, Info, Inst, Op, Ty, Value};
use crate::Stage;
use crate::support::{BitSet, List};
use std::ops::{Deref, Range};

/// In instructions: how far a load from a fixed place stands in for later ones.
const MAX_UNIFORM_REACH: usize = 150;

#[derive(Default)]
pub struct Builder {
    pub info: Info,
    pub(super) body: Body,
    pub(super) frames: List<Frame>,
    /// The results of all regions that have been left. Each has its type, and the one defined value that it has had so
    /// far (`NONE` if several).
    pub(super) results: List<(Ty, Value)>,
    pub(super) reachable: bool,
    /// The values whose arm has ended.
    pub(super) hidden: BitSet,
    /// The ended arms that are in no other.
    pub(super) ended_arms: List<Range<usize>>,
    pub(super) constant_table: List<u32>,
    /// Pure instructions.
    pub(super) numbering: Numbering,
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
        let mut locals = std::mem::take(&mut self.info.locals);
        locals.clear();
        self.info = Info { wave_size, workgroup_size: [1; 3], locals, ..Info::default() };
        self.reset_constants();
        self.start_body(0);
    }

    /// Says, before anything is emitted, roughly how many instructions will come.
    pub fn expect(&mut self, insts: usize) {
        self.numbering.reset(insts);
        self.body.insts.reserve(insts);
    }

    /// Starts another body of the same shader, inside its root block.
    pub fn start_body(&mut self, expected_len: usize) {
        self.body.insts.clear();
        self.body.lists.clear();
        self.body.may_have_loops = false;
        self.body.markers.clear();
        self.frames.clear();
        self.results.clear();
        self.hidden.clear();
        self.ended_arms.clear();
        self.numbering.reset(expected_len);
        self.reachable = true;
        self.open_block();
    }

    /// Closes the root block and moves the body into `finished`, whose buffers are kept for reuse.
    pub fn finish(&mut self, finished: &mut Body) {
        self.jump(Value::ROOT, &[]);
        self.close();
        let Body { insts, markers, .. } = &mut self.body;
        markers.retain(|marker| insts[marker.index()].op != Op::Nop);
        std::mem::swap(markers, &mut finished.markers);
        std::mem::swap(insts, &mut finished.insts);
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
        let (rival, may_repeat) = self.enter_if_pure(&inst, inst.args);
        let value = self.push(Inst { rival, ..inst });
        if may_repeat { self.settle(value) } else { value }
    }

    /// Adds an instruction as it is.
    #[inline]
    pub fn push(&mut self, inst: Inst) -> Value {
        let value = self.body.end();
        self.body.insts.push(inst);
        value
    }

    #[inline(always)]
    pub(super) fn push_list(&mut self, inst: Inst, first: Option<Value>, rest: &[Value]) -> Value {
        let start = Value::at(self.body.lists.len());
        first.into_iter().for_each(|value| self.body.lists.push(value));
        rest.iter().for_each(|&value| self.body.lists.push(value));
        let end = Value::at(self.body.lists.len());
        self.push(inst.with_args([start, end, Value::NONE]))
    }

    pub fn tuple(&mut self, parts: &[Value]) -> Value {
        let dwords: u32 = parts.iter().map(|&part| self.ty(part).dwords()).sum();
        self.push_list(Inst::new(Op::Tuple, Ty::tuple(dwords), &[]), None, parts)
    }

    /// Whether `value` may be an operand here.
    #[inline]
    pub fn is_visible(&self, value: Value) -> bool {
        !self.hidden.contains(value.index())
    }

    /// `value` as an operand, wherever it was defined. Only for code that `promote` will see.
    #[inline(always)]
    pub fn recall(&mut self, value: Value) -> Value {
        if self.is_visible(value) { value } else { self.push_recall(value) }
    }

    #[cold]
    fn push_recall(&mut self, value: Value) -> Value {
        self.push(Inst::new(Op::Recall, self.ty(value), &[value]))
    }

    pub fn add_flags(&mut self, value: Value, flags: Flags) {
        self.body.set_flags(value, self[value].flags | flags);
    }

    /// Adds a copy of `inst`, for the caller to change. That takes fewer moves than putting one together.
    #[inline(always)]
    pub(super) fn push_copy(&mut self, inst: &Inst) -> &mut Inst {
        self.body.insts.push_from(inst)
    }

    /// Numbers the next instruction. Returns its rival, and whether it must `settle` once it is added.
    #[inline(always)]
    pub(super) fn enter_if_pure(&mut self, inst: &Inst, args: [Value; 3]) -> (Value, bool) {
        if inst.is_pure() { self.numbering.enter(inst, args, self.body.end()) } else { (Value::ROOT, false) }
    }

    /// Takes the last instruction back if an equal one serves.
    #[inline(never)]
    pub(super) fn settle(&mut self, value: Value) -> Value {
        let Self { body, numbering, hidden, info, .. } = self;
        let serves = |found: Value, inst: &Inst| {
            // A long fragment shader has more uniforms than there are registers to keep them in.
            let is_cheaper_to_reload = value.index() - found.index() > MAX_UNIFORM_REACH
                && info.stage == Stage::Fragment
                && matches!(inst.op, Op::Load(_))
                && inst.offset() == Value::ZERO;
            !hidden.contains(found.index()) && !is_cheaper_to_reload
        };
        let Some(found) = numbering.settle(&mut body.insts, serves) else { return value };
        body.insts.pop();
        found
    }
}
