//! Chooses the order in which straight-line code is selected, so that loads issue early
//! and side by side. One wait then covers a whole batch, and the batch can be a clause.
//!
//! At each load, later loads of its kind move up to it together with the arithmetic that their
//! addresses need, until the batch would hold too many registers. Arithmetic that does not need the
//! batch then goes before that which does.

use super::sink::Sink;
use crate::ir::table::Class;
use crate::ir::{Access, Body, Flags, Float, Info, Inst, Op, Space, Value};
use crate::support::{IdMap, List};

/// How much arithmetic may move up for the sake of one load.
const MAX_ADDRESS_INSTS: usize = 12;
/// A shorter shader has registers to spend on hiding latency.
const SHORT_BODY: usize = 1500;
/// How much further a batch looks for each barrier, and how far at most.
const BARRIER_REACH: usize = 64;
const MAX_WINDOW: usize = 2048;
/// How far ahead work is sought for the wait, and how many instructions that need the batch it may pass.
const MEANWHILE_WINDOW: usize = 200;
const MAX_PASSED: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Scalar,
    Vector,
    Shared,
}

impl Kind {
    fn of(inst: &Inst) -> Option<Self> {
        Some(match inst.op {
            _ if inst.flags.has(Flags::COHERENT) => return None,
            Op::Load(Access { space: Space::Shared, .. }) => Self::Shared,
            Op::Load(access)
                if inst.flags.has(Flags::READ_ONLY)
                    && !inst.is_divergent()
                    && (access.bytes >= 4 || !inst.flags.has(Flags::ROBUST)) =>
            {
                Self::Scalar
            }
            Op::Load(_) | Op::ImageLoad(_) | Op::Filter(_) | Op::FilterQuads(_) | Op::Fetch(_) => Self::Vector,
            _ => return None,
        })
    }

    /// How many instructions ahead a batch looks, and how many registers it may fill.
    fn limits(self, is_short: bool) -> (usize, u32) {
        match self {
            Self::Scalar => (256, if is_short { 32 } else { 16 }),
            Self::Vector => (200, if is_short { 48 } else { 32 }),
            Self::Shared => (96, 16),
        }
    }
}

/// An instruction that a batch may take, or may have to stop at.
#[derive(Clone, Copy)]
struct Landmark {
    /// Its place in the order after sinking.
    index: usize,
    kind: Option<Kind>,
}

#[derive(Default)]
pub struct Schedule {
    pub order: List<Value>,
    sink: Sink,
    sunk: List<Value>,
    landmarks: List<Landmark>,
    placed: IdMap<Value, bool>,
    batch: List<Value>,
    needed: List<Value>,
    first_write: FirstWrite,
}

impl Schedule {
    pub fn run(&mut self, body: &Body, info: &Info, enabled: bool) {
        self.order.clear();
        if !enabled {
            return self.order.extend(Value::ROOT.until(body.end()));
        }
        self.first_write = FirstWrite::default();
        let mut sunk = std::mem::take(&mut self.sunk);
        self.sink.run(body, info, &mut self.first_write, &mut sunk);
        self.placed.reset(body.len(), false);
        let mut landmarks = std::mem::take(&mut self.landmarks);
        landmarks.clear();
        for (index, &at) in sunk.iter().enumerate() {
            let inst = &body[at];
            if !inst.op.is_arithmetic() && inst.op != Op::Nop {
                landmarks.push(Landmark { index, kind: Kind::of(inst) });
            }
        }
        let mut done = 0;
        for (n, landmark) in landmarks.iter().enumerate() {
            if let Some(kind) = landmark.kind.filter(|_| !self.placed[sunk[landmark.index]]) {
                self.place_rest(&sunk[done..landmark.index]);
                self.place_batch(body, &sunk, &landmarks[n..], kind);
                done = landmark.index + 1;
            }
        }
        self.place_rest(&sunk[done..]);
        (self.sunk, self.landmarks) = (sunk, landmarks);
    }

    /// Places those of `values` that have not moved up.
    fn place_rest(&mut self, values: &[Value]) {
        self.order.reserve(values.len());
        for &value in values {
            if !std::mem::replace(&mut self.placed[value], true) {
                self.order.push(value);
            }
        }
    }

    fn place(&mut self, value: Value) {
        self.placed[value] = true;
        self.order.push(value);
    }

    fn place_batch(&mut self, body: &Body, sunk: &[Value], landmarks: &[Landmark], kind: Kind) {
        let (mut window, mut room) = kind.limits(body.len() < SHORT_BODY);
        let (start, mut overwritten) = (landmarks[0].index, false);
        for landmark in landmarks {
            let (distance, at) = (landmark.index - start, sunk[landmark.index]);
            let inst = &body[at];
            // The longer a workgroup waits together, the more a load gains by being early.
            window += if inst.op == Op::Barrier && distance <= window { BARRIER_REACH } else { 0 };
            if distance >= window.min(MAX_WINDOW) {
                break;
            }
            // Until the shader has written memory, a barrier orders none of its read-only loads.
            if inst.op.is_control()
                || matches!(inst.op, Op::SaveMask | Op::EndCf | Op::Demote)
                || (inst.op == Op::Barrier && (kind != Kind::Vector || self.first_write.of(body) < at))
            {
                break;
            }
            if inst.has_effect() {
                let shared_store = matches!(inst.op, Op::Store(Access { space: Space::Shared, .. }));
                overwritten |= !matches!(inst.op, Op::Store(_)) || shared_store == (kind == Kind::Shared);
            } else if landmark.kind == Some(kind) && !self.placed[at] && (inst.is_pure() || !overwritten) {
                if inst.ty.dwords() > room && distance != 0 {
                    break;
                }
                if self.place_operands(body, at, kind) {
                    room = room.saturating_sub(inst.ty.dwords());
                    self.batch.push(at);
                }
            }
        }
        if kind == Kind::Scalar {
            // Selection joins neighbours.
            self.batch.sort_unstable_by_key(|&load| (body[load].args, body[load].imm, load));
        }
        for index in 0..self.batch.len() {
            self.place(self.batch[index]);
        }
        if kind == Kind::Vector && body.len() < SHORT_BODY {
            self.work_meanwhile(body, &sunk[start..]);
        }
        self.batch.clear();
    }

    fn work_meanwhile(&mut self, body: &Body, upcoming: &[Value]) {
        self.batch.iter().for_each(|&load| self.placed[load] = false);
        let mut passed = 0;
        for &at in upcoming.iter().take(MEANWHILE_WINDOW) {
            let inst = &body[at];
            if self.placed[at] || inst.op == Op::Nop || self.batch.contains(&at) {
                continue;
            }
            if !inst.is_pure() || passed > MAX_PASSED {
                break;
            }
            let is_ready = |operand: &Value| self.placed.get(*operand) != Some(&false);
            if is_movable(inst) && body.operands(inst).iter().all(is_ready) {
                self.place(at);
            } else {
                passed += usize::from(inst.op != Op::Extract);
            }
        }
        self.batch.iter().for_each(|&load| self.placed[load] = true);
    }

    /// Places what `load` still needs, if that is only a little arithmetic, or its descriptor.
    fn place_operands(&mut self, body: &Body, load: Value, kind: Kind) -> bool {
        self.needed.clear();
        self.needed.push(load);
        let mut next = 0;
        while let Some(&user) = self.needed.get(next) {
            for &operand in body.operands(&body[user]) {
                if self.placed.get(operand) != Some(&false) || self.needed.contains(&operand) {
                    continue;
                }
                let movable =
                    is_movable(&body[operand]) || (kind != Kind::Scalar && body[operand].is_argument_load(body));
                if !movable || self.needed.len() > MAX_ADDRESS_INSTS {
                    return false;
                }
                self.needed.push(operand);
            }
            next += 1;
        }
        self.needed[1..].sort_unstable();
        for index in 1..self.needed.len() {
            self.place(self.needed[index]);
        }
        true
    }
}

/// An `f16` may be computed together with one whose operands are not ready.
fn is_movable(inst: &Inst) -> bool {
    inst.op.is_arithmetic() && inst.op.result_class() != Class::Real(Float::F16)
}

/// The first write to a buffer or an image, or the outermost loop around it. Few shaders need to know.
#[derive(Default)]
pub struct FirstWrite(Option<Value>);

impl FirstWrite {
    pub fn of(&mut self, body: &Body) -> Value {
        *self.0.get_or_insert_with(|| {
            let writes = |inst: &Inst| inst.writes_shared_memory() && inst.space() != Some(Space::Shared);
            let Some((write, _)) = body.iter().find(|(_, inst)| writes(inst)) else { return Value::NONE };
            Value::ROOT.until(write).find(|&at| body[at].op == Op::Loop && body[at].link() > write).unwrap_or(write)
        })
    }
}
