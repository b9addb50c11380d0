//! `merge_memory`: joins neighbouring loads, and neighbouring stores, within straight-line code.
//!
//! A joined load stands where its first part stood, a joined store where its last did; neither
//! crosses a fence or an access that may alias. Accesses whose offsets differ by a constant also
//! come to share the lowest of those offsets. That one is in bounds, so adding to it cannot wrap;
//! robust accesses, of which that is not known, keep their own.

use crate::ir::table::{READS, REGION, WRITES};
use crate::ir::{Access, Body, Builder, Care, Flags, Inst, Op, Rewriter, Sign, Space, Ty, Value, Values};
use crate::machine::Machine;
use crate::passes::Context;
use crate::support::{IdMap, List};

const MAX_BYTES: i64 = 16;
/// Offsets further apart than this are not shared; it suits every target's immediate.
const MAX_SHARED_DISTANCE: i64 = 4080;

const DROPPED: u32 = u32::MAX;

/// Accesses that may be reordered among themselves and whose distances are known.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Group {
    /// Stands for the stretch of code, the direction, the space and the flags.
    window: u64,
    base: Value,
    variable: Value,
}

#[derive(Clone, Copy)]
struct Part {
    group: Group,
    /// The constant inside the offset operand, and that plus `imm`.
    added: i32,
    start: i64,
    at: Value,
    access: Access,
}

impl Part {
    fn end(&self) -> i64 {
        self.start + i64::from(self.access.bytes)
    }
}

/// One access of the new body.
struct Joined {
    parts: std::ops::Range<usize>,
    access: Access,
    /// The constant to add to the group's variable, for the offset operand.
    added: i32,
    place: Value,
}

#[derive(Default)]
pub struct MergeMemory {
    /// Control flow, and all that touches memory.
    landmarks: List<Value>,
    parts: List<Part>,
    overwritten: List<Value>,
    joined: List<Joined>,
    /// By instruction: its entry in `joined`, plus one; or `DROPPED`.
    joined_of: IdMap<Value, u32>,
}

impl MergeMemory {
    pub fn run(&mut self, mut cx: Context, machine: &Machine) -> bool {
        self.collect(cx.old);
        self.parts.sort_unstable_by_key(|part| (part.group, part.start, part.at));
        self.drop_overwritten(cx.old);
        self.joined.clear();
        let mut first = 0;
        for group in self.parts.chunk_by(|a, b| a.group == b.group) {
            if group.len() > 1 {
                join(cx.old, group, first, machine, &mut self.joined);
            }
            first += group.len();
        }
        if self.joined.is_empty() && self.overwritten.is_empty() {
            return false;
        }
        self.joined_of.reset(cx.old.len(), 0);
        for (joined, number) in self.joined.iter().zip(1..) {
            self.parts[joined.parts.clone()].iter().for_each(|part| self.joined_of[part.at] = number);
        }
        self.overwritten.iter().for_each(|&store| self.joined_of[store] = DROPPED);
        // Only the fields that are cut out of a wider load, and new offsets, give anything to fold.
        let mut joined_parts = self.joined.iter().flat_map(|joined| &self.parts[joined.parts.clone()]);
        let may_fold = joined_parts.any(|part| part.access.bytes < 4 || part.added != 0);
        cx.rewriter(if may_fold { Care::Number } else { Care::Verbatim }).run(|rewriter, at| {
            let Some(index) = self.joined_of[at].checked_sub(1) else {
                return rewriter.step_until(at, READS.and(WRITES), Value::NONE);
            };
            if let Some(joined) = self.joined.get(index as usize).filter(|joined| joined.place == at) {
                emit(rewriter, joined, &self.parts[joined.parts.clone()]);
            }
            at.next()
        });
        true
    }

    /// Takes out each store of private memory whose bytes a later one of its group writes again.
    fn drop_overwritten(&mut self, body: &Body) {
        self.overwritten.clear();
        self.parts.dedup_by(|later, earlier| {
            let repeats = earlier.access.space == Space::Scratch
                && (earlier.group, earlier.start, earlier.end()) == (later.group, later.start, later.end())
                && body[earlier.at].ty == Ty::Void;
            if repeats {
                self.overwritten.push(std::mem::replace(earlier, *later).at);
            }
            repeats
        });
    }

    fn collect(&mut self, body: &Body) {
        self.parts.clear();
        // Where the windows of read-only loads, and of each class's loads and stores, began.
        let mut straight = Value::ROOT;
        let (mut loads, mut stores) = ([Value::ROOT; 3], [Value::ROOT; 3]);
        let mut last_store = [None; 3];
        body.gather(&mut self.landmarks, |_, inst| {
            inst.op.effects().has(REGION.and(READS).and(WRITES)) & (inst.op != Op::Nop)
        });
        for &at in &self.landmarks {
            let inst = &body[at];
            let access = match inst.op {
                Op::Load(access) | Op::Store(access) if !inst.flags.has(Flags::COHERENT) => access,
                op => {
                    (loads, stores) = ([at; 3], [at; 3]);
                    straight = if op.is_control() || op == Op::Barrier { at } else { straight };
                    continue;
                }
            };
            let class = usize::from(access.space == Space::Shared) + 2 * usize::from(access.space == Space::Scratch);
            let [base, offset, _] = inst.args;
            let split = body.with_constant(offset, Op::IAdd).filter(|_| !inst.flags.has(Flags::ROBUST));
            let (variable, added) = split.map_or((offset, 0), |(variable, added)| (variable, added as i32));
            let is_store = inst.ty == Ty::Void;
            let window = if is_store {
                loads[class] = at;
                if last_store[class].replace((base, variable, inst.flags)) != Some((base, variable, inst.flags)) {
                    stores[class] = at;
                }
                stores[class]
            } else if inst.flags.has(Flags::READ_ONLY) {
                straight
            } else {
                stores[class] = at;
                loads[class]
            };
            let kind = [is_store, inst.flags.has(Flags::READ_ONLY), inst.flags.has(Flags::ROBUST)];
            let window = kind
                .into_iter()
                .fold((window.index() as u64) << 3 | access.space as u64, |key, bit| key << 1 | u64::from(bit));
            let start = i64::from(added) + i64::from(inst.imm);
            self.parts.push(Part { group: Group { window, base, variable }, added, start, at, access });
        }
    }
}

/// Cuts one group, sorted by address, into accesses. `first` is its place among all parts.
fn join(body: &Body, group: &[Part], first: usize, machine: &Machine, joined: &mut List<Joined>) {
    let inst = &body[group[0].at];
    let is_store = inst.ty == Ty::Void;
    if is_store && group.windows(2).any(|pair| pair[0].end() > pair[1].start) {
        return;
    }
    let is_argument = inst.is_argument_load(body);
    let (mut index, mut added) = (0, group[0].added);
    while let Some(head) = group.get(index) {
        let align = alignment(body, head);
        let (mut count, mut bytes, mut end) = (1, i64::from(head.access.bytes), head.end());
        for (part, taken) in group[index + 1..].iter().zip(2..) {
            let distance = part.start - head.start;
            // Skipping a few push constants costs less than another load.
            let gap = if is_argument && body[part.at].ty == Ty::B32 { 8 } else { 0 };
            let size = end.max(part.end()) - head.start;
            let is_narrow = part.access.bytes < 4 || head.access.bytes < 4;
            if part.start > end + gap
                || size > if is_argument { machine.argument_bytes.into() } else { MAX_BYTES }
                || distance % i64::from(part.access.bytes.min(if is_argument { 16 } else { 4 })) != 0
                || (is_narrow && inst.flags.has(Flags::ROBUST))
            {
                break;
            }
            end = head.start + size;
            if (size % 4 == 0 || size <= 2) && (machine.unaligned || i64::from(align) >= size.min(4)) {
                (count, bytes) = (taken, size);
            }
        }
        let parts = &group[index..index + count];
        if head.added < added || head.start - i64::from(added) > MAX_SHARED_DISTANCE {
            added = head.added;
        }
        let places = parts.iter().map(|part| part.at);
        let place = if is_store { places.max() } else { places.min() }.unwrap_or(head.at);
        if count > 1 || added != head.added {
            let access = Access { space: head.access.space, bytes: bytes as u8, align };
            joined.push(Joined { parts: first + index..first + index + count, access, added, place });
        }
        index += count;
    }
}

fn alignment(body: &Body, part: &Part) -> u8 {
    let of_base = match part.access.space {
        Space::Shared => 4,
        // The least that Vulkan drivers ask of a buffer's offset.
        Space::Buffer | Space::Scratch => 2,
        _ if body[part.at].is_argument_load(body) => 2,
        _ => 0,
    };
    let zeros = body.low_zeros(part.group.variable).min(part.start.trailing_zeros()).min(of_base);
    part.access.align.max(1 << zeros)
}

fn emit(rewriter: &mut Rewriter, joined: &Joined, parts: &[Part]) {
    let old = rewriter.old;
    let (head, access) = (&parts[0], joined.access);
    let base = rewriter.get(head.group.base);
    let offset = rewriter.out.op_imm(Op::IAdd, rewriter.get(head.group.variable), joined.added as u64);
    let distance = |part: &Part| (part.start - head.start) as u32;
    let flags = old[head.at].flags.without(Flags::DIVERGENT);
    let place = |inst: Inst| inst.with_imm((head.start - i64::from(joined.added)) as u32).with_flags(flags);

    if old[head.at].ty == Ty::Void {
        let mut dwords = Values::new();
        for run in parts.chunk_by(|a, b| distance(a) / 4 == distance(b) / 4) {
            let pieces: List<_> =
                run.iter().map(|part| (rewriter.get(old[part.at].data()), part.access.bytes)).collect();
            dwords.push(pack(rewriter.out, &pieces));
        }
        let data = if let [only] = dwords[..] { only } else { rewriter.out.tuple(&dwords) };
        rewriter.out.emit(place(Inst::new(Op::Store(access), Ty::Void, &[base, offset, data])));
        return;
    }
    let whole = parts.iter().find(|part| part.access.bytes == access.bytes).map(|part| old[part.at].ty);
    let ty = whole.unwrap_or(if access.bytes <= 4 { Ty::B32 } else { Ty::tuple(u32::from(access.bytes) / 4) });
    let loaded = rewriter.out.emit(place(Inst::new(Op::Load(access), ty, &[base, offset])));
    for part in parts {
        let out = &mut *rewriter.out;
        let mut value = match ty {
            _ if ty == old[part.at].ty => loaded,
            Ty::B64 => out.halves(loaded)[distance(part) as usize / 4],
            _ => out.extract(old[part.at].ty, loaded, distance(part) / 4),
        };
        if part.access.bytes < 4 {
            value = out.field(Sign::Unsigned, value, distance(part) % 4 * 8, u32::from(part.access.bytes) * 8);
        }
        rewriter.set(part.at, value);
    }
}

/// Lays narrow values, each with its size in bytes, end to end in one dword.
fn pack(out: &mut Builder, pieces: &[(Value, u8)]) -> Value {
    match *pieces {
        [(only, _)] => only,
        [(low, 1), (high, 1)] => {
            let (low, high) = (out.op_imm(Op::And, low, 0xff), out.op_imm(Op::Shl, high, 8));
            out.op(Op::Or, &[low, high])
        }
        _ => {
            let (low, high) = pieces.split_at(if pieces[0].1 == 2 { 1 } else { 2 });
            let halves = [pack(out, low), pack(out, high)];
            out.op(Op::Pack16, &halves)
        }
    }
}
