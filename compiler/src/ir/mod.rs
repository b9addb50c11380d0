//! The IR: structured SSA over scalars, stored flat. `docs/ir.md` states its rules.
//!
//! A body is one array of instructions, and a value is its instruction's position. Control flow is a
//! nest of regions, so dominance is scope, and a loop is a range of positions.

mod bounds;
mod builder;
mod constants;
pub mod eval;
mod fold;
pub mod graph;
mod info;
mod interface;
pub mod interpreter;
mod numbering;
mod op;
mod patterns;
mod qualifiers;
mod regions;
mod rewriter;
mod sampling;
mod shorthand;
mod spelling;
pub mod table;
pub mod text;
pub mod verify;
mod views;

pub use builder::Builder;
pub use info::{Denormals, Info, ProvenBytes};
pub use interface::{DepthOrder, Graphics, Slot, Slots};
pub use op::Op;
pub use qualifiers::*;
pub use regions::Values;
pub use rewriter::{Care, Rewriter, Successor};
pub use sampling::{Level, Sample, Vector};

use crate::support::{Id, List};
use std::ops::{BitOr, Index};

/// An instruction's position, or a constant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);

impl Value {
    const CONSTANT: u32 = 1 << 31;
    /// Fills unused operand slots and side tables.
    pub const NONE: Self = Self(u32::MAX);
    /// The block around the whole body.
    pub const ROOT: Self = Self(0);

    pub const fn at(index: usize) -> Self {
        Self(index as u32)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// Constants, undefined values among them, are visible everywhere and in every pass.
    pub fn is_constant(self) -> bool {
        self.0 >= Self::CONSTANT
    }

    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }

    pub fn previous(self) -> Self {
        Self(self.0 - 1)
    }

    /// Given a loop its `n`th parameter, given an `end` its `n`th result.
    pub fn phi(self, n: usize) -> Self {
        Self(self.0 + 1 + n as u32)
    }

    /// The positions from this one up to, and without, `end`.
    pub fn until(self, end: Self) -> impl DoubleEndedIterator<Item = Self> {
        (self.0..end.0).map(Self)
    }
}

impl Id for Value {
    #[inline(always)]
    fn index(self) -> usize {
        self.0 as usize
    }
}

/// The low five bits count its dwords.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Ty {
    /// Tuples: this many dwords, on their way to or from memory. Never a parameter or a result.
    X1 = 1, X2, X3, X4, X5, X6, X7, X8, X9, X10, X11, X12, X13, X14, X15, X16,
    Void = 0x21,
    Bool = 0x41,
    B32 = 0x61,
    B64 = 0x62,
    /// The set of active lanes, as `annotate` saves it.
    Mask = 0x81,
}

impl Ty {
    /// A tuple of 1 to 16 dwords.
    pub const fn tuple(dwords: u32) -> Self {
        use Ty::*;
        [X1, X2, X3, X4, X5, X6, X7, X8, X9, X10, X11, X12, X13, X14, X15, X16][dwords as usize - 1]
    }

    pub fn is_tuple(self) -> bool {
        self as u8 <= Self::X16 as u8
    }

    pub fn dwords(self) -> u32 {
        self as u32 & 31
    }

    /// The bits that a constant of this type may have.
    pub fn ones(self) -> u64 {
        match self {
            Self::Bool => 1,
            Self::B64 => u64::MAX,
            _ => u32::MAX.into(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags(u16);

impl Flags {
    pub const NONE: Self = Self(0);
    /// Set by `uniformity`. A value may differ between lanes; lanes may part inside a region.
    pub const DIVERGENT: Self = Self(1);
    /// Float arithmetic that may not be fused or simplified. An output that must be the same in
    /// every pipeline that computes it alike.
    pub const EXACT: Self = Self(2);
    /// A load of memory that the dispatch never writes.
    pub const READ_ONLY: Self = Self(4);
    /// An atomic, volatile or coherent load or store: it happens once, whole, where it stands.
    pub const COHERENT: Self = Self(8);
    /// An access that may be out of bounds, and then reads zero or writes nothing.
    pub const ROBUST: Self = Self(16);
    /// The loop's author asked for it to be unrolled.
    pub const UNROLL: Self = Self(32);
    /// The region's author asked for it to be neither unrolled nor flattened.
    pub const KEEP: Self = Self(64);
    /// Set by `annotate` on an `if`, `else` or `break`: when no lane is left, the wave must jump
    /// over what follows rather than run it.
    pub const SKIP: Self = Self(128);
    /// Set by the builder on a load of the driver's own memory that the layout proves to be there.
    pub const IN_BOUNDS: Self = Self(256);

    pub fn has(self, flags: Self) -> bool {
        self.0 & flags.0 != 0
    }

    pub fn without(self, flags: Self) -> Self {
        Self(self.0 & !flags.0)
    }

    pub fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::NONE }
    }
}

impl BitOr for Flags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

#[derive(Clone, Copy, Debug)]
#[repr(C, align(8))]
pub struct Inst {
    /// The operands, padded with `Value::NONE`; for an `Op` with a list, the list's place.
    pub args: [Value; 3],
    /// Each `Op` says what this means.
    pub imm: u32,
    pub op: Op,
    pub flags: Flags,
    pub ty: Ty,
    /// How many low bits of a `B32` are known to be zero.
    zeros: u8,
    /// An upper bound of a `B32`, unsigned.
    max: u32,
    /// For numbering: the last instruction before it with a like hash.
    rival: Value,
}

const _: () = assert!(size_of::<Inst>() == 32);

impl Inst {
    #[inline]
    pub fn new(op: Op, ty: Ty, operands: &[Value]) -> Self {
        debug_assert!(operands.len() <= 3);
        let args = std::array::from_fn(|n| operands.get(n).copied().unwrap_or(Value::NONE));
        Self { op, ty, flags: Flags::NONE, zeros: 0, args, imm: 0, max: u32::MAX, rival: Value::ROOT }
    }

    pub fn with_imm(self, imm: u32) -> Self {
        Self { imm, ..self }
    }

    /// The same instruction on operands that are equal, or that the target reads as equal.
    pub fn with_args(self, args: [Value; 3]) -> Self {
        Self { args, ..self }
    }

    pub fn with_flags(self, flags: Flags) -> Self {
        Self { flags, ..self }
    }

    /// An opener's `end`; the opener of an `else`, an `end` or a jump's target; a phi's marker.
    pub fn link(&self) -> Value {
        Value(self.imm)
    }

    pub fn is_divergent(&self) -> bool {
        self.flags.has(Flags::DIVERGENT)
    }

    /// Whether it only computes its value: it can be numbered, and moved past any write.
    #[inline(always)]
    pub fn is_pure(&self) -> bool {
        self.op.is_arithmetic() | self.flags.has(Flags::READ_ONLY)
    }

    /// Whether it may also run where it otherwise would not.
    #[inline]
    pub fn is_speculable(&self) -> bool {
        self.op.is_arithmetic() || self.flags.has(Flags::IN_BOUNDS)
    }

    /// Whether it reads push constants or a descriptor, at a constant offset. That offset may still
    /// be out of bounds, in code that never runs.
    #[inline]
    pub fn is_argument_load(&self, body: &Body) -> bool {
        let limit = |base: &Inst| match base.op {
            Op::Input(Input::PushAddress) => crate::layout::root::PUSH_CONSTANT_BYTES,
            Op::Input(Input::SetAddress(_) | Input::DynamicAddress | Input::VertexDescriptors | Input::Host(_)) => {
                1 << 30
            }
            _ => 0,
        };
        matches!(self.op, Op::Load(Access { space: Space::Global, .. }))
            && self.flags.has(Flags::READ_ONLY)
            && self.args[1] == Value::ZERO
            && body.def(self.args[0]).is_some_and(|base| self.imm < limit(base))
    }

    /// Whether it must run even if nothing uses its value.
    #[inline]
    pub fn has_effect(&self) -> bool {
        self.op.effects().has(table::WRITES.and(table::HANDS_OVER)) | self.flags.has(Flags::COHERENT)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Constant {
    bits: u64,
    ty: Ty,
}

#[derive(Clone, Debug, Default)]
pub struct Body {
    insts: List<Inst>,
    lists: List<Value>,
    constants: List<Constant>,
    markers: List<Value>,
    may_have_loops: bool,
}

impl Index<Value> for Body {
    type Output = Inst;

    #[inline]
    fn index(&self, value: Value) -> &Inst {
        &self.insts[value.index()]
    }
}

impl Body {
    pub fn len(&self) -> usize {
        self.insts.len()
    }

    pub fn is_empty(&self) -> bool {
        self.insts.is_empty()
    }

    /// How many instructions and operands its buffers have room for.
    pub fn footprint(&self) -> usize {
        self.insts.capacity() + self.lists.capacity()
    }

    /// The position after the last instruction.
    pub fn end(&self) -> Value {
        Value::at(self.len())
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Value, &Inst)> {
        self.insts.iter().enumerate().map(|(index, inst)| (Value::at(index), inst))
    }

    /// The instructions from `start` up to, and without, `end`.
    #[inline]
    pub fn between(&self, start: Value, end: Value) -> impl DoubleEndedIterator<Item = (Value, &Inst)> {
        (start.0..end.0).zip(&self.insts[start.index()..end.index()]).map(|(at, inst)| (Value(at), inst))
    }

    /// Openers, ends and breaks, in order.
    pub fn markers(&self) -> &[Value] {
        &self.markers
    }

    /// Lists the positions of the instructions that are `wanted`. Where that takes no branch, this is much
    /// quicker than a walk that tests them.
    #[inline]
    pub fn gather(&self, found: &mut List<Value>, wanted: impl Fn(Value, &Inst) -> bool) {
        found.resize(self.len(), Value::NONE);
        let (mut count, room) = (0, &mut found[..]);
        for (at, inst) in self.iter() {
            room[count] = at;
            count += usize::from(wanted(at, inst));
        }
        found.truncate(count);
    }

    /// The instruction that computes `value`, unless it is a constant.
    #[inline]
    pub fn def(&self, value: Value) -> Option<&Inst> {
        self.insts.get(value.index())
    }

    /// The operands of `value`, if `op` computes it.
    #[inline(always)]
    pub fn args_of(&self, value: Value, op: Op) -> Option<[Value; 3]> {
        self.def(value).filter(|inst| inst.op == op).map(|inst| inst.args)
    }

    /// The operands of `value`, if `op` computes it from a value and a constant.
    #[inline(always)]
    pub fn with_constant(&self, value: Value, op: Op) -> Option<(Value, u64)> {
        let [left, right, _] = self.args_of(value, op)?;
        Some((left, self.bits(right)?))
    }

    #[inline(always)]
    pub fn operands<'a>(&'a self, inst: &'a Inst) -> &'a [Value] {
        let [a, b, c] = inst.args;
        match inst.op {
            op if op.has_list() => &self.lists[a.index()..b.index()],
            Op::If => &inst.args[..1],
            // Counting takes no branch, which a switch on the operation would often mispredict.
            _ => {
                &inst.args
                    [..usize::from(a != Value::NONE) + usize::from(b != Value::NONE) + usize::from(c != Value::NONE)]
            }
        }
    }

    /// A constant's bits. An undefined value reads as zero.
    #[inline]
    pub fn bits(&self, value: Value) -> Option<u64> {
        self.constants.get(value.0.wrapping_sub(Value::CONSTANT) as usize).map(|constant| constant.bits)
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Ty {
        self.def(value).map_or_else(|| self.constants[(value.0 - Value::CONSTANT) as usize].ty, |inst| inst.ty)
    }

    #[inline]
    pub fn is_divergent(&self, value: Value) -> bool {
        // Looking up a constant as well spares a branch.
        self.insts[value.index().min(self.len() - 1)].is_divergent() & !value.is_constant()
    }

    pub fn set_flags(&mut self, value: Value, flags: Flags) {
        self.insts[value.index()].flags = flags;
    }

    pub fn clear_flags(&mut self, flags: Flags) {
        self.insts.iter_mut().for_each(|inst| inst.flags = inst.flags.without(flags));
    }

    pub fn set_imm(&mut self, value: Value, imm: u32) {
        self.insts[value.index()].imm = imm;
    }

    /// Puts a `nop` in the place of a value that nothing uses.
    pub fn erase(&mut self, value: Value) {
        self.insts[value.index()] = Inst::new(Op::Nop, Ty::Void, &[]);
    }

    /// False only if there is no loop.
    pub fn may_have_loops(&self) -> bool {
        self.may_have_loops
    }

    /// The `else` of an `if`.
    pub fn else_of(&self, opener: Value) -> Value {
        self[opener].args[1]
    }

    /// The parameters that follow a loop's opener, or the results that follow an `end`.
    pub fn phis(&self, marker: Value) -> impl Iterator<Item = Value> + '_ {
        marker.next().until(self.end()).take_while(|&at| matches!(self[at].op, Op::Param | Op::Result))
    }

    /// The loop of a parameter or the `end` of a result, and which of its phis it is.
    pub fn phi_place(&self, phi: Value) -> (Value, usize) {
        let marker = self[phi].link();
        (marker, phi.index() - marker.phi(0).index())
    }

    /// A break's condition and arguments.
    pub fn break_parts<'a>(&'a self, inst: &'a Inst) -> (Value, &'a [Value]) {
        let operands = self.operands(inst);
        (operands[0], &operands[1..])
    }

    /// Counts each value's uses into `uses`.
    pub fn count_uses(&self, uses: &mut List<u32>) {
        // Constants and absent operands count in entries past the end, which spares a branch for each. With one
        // entry, each count would wait for the last.
        uses.reset(self.len() + 3, 0);
        let (uses, end) = (&mut uses[..], self.len());
        for inst in &self.insts {
            if inst.op.has_list() {
                self.operands(inst).iter().for_each(|operand| uses[operand.index().min(end)] += 1);
            } else {
                inst.args.iter().zip(end..).for_each(|(operand, spare)| uses[operand.index().min(spare)] += 1);
            }
        }
    }
}
