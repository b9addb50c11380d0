//! Chooses where each local variable will live.

use crate::ir::table::{Effects, PINNED, READS, WRITES};
use crate::ir::{Access, Body, Flags, Info, Inst, Op, Space, Ty, Value};
use crate::support::{IdMap, List};
use std::collections::BTreeMap;

/// Those of loads, stores and recalls.
pub const EFFECTS: Effects = READS.and(WRITES).and(PINNED);
/// Larger variables go to memory however they are indexed: each slot may cost a phi in each region.
const MAX_PROMOTED_BYTES: u32 = 16 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// It stays a variable for now.
    Local,
    Unread,
    /// In values: one slot for each dword, from this one on.
    Slots(u32),
    /// At this offset of the constant tables, or of scratch memory.
    Table(u32),
    Scratch(u32),
}

#[derive(Clone, Copy, Default)]
struct Usage {
    read: bool,
    indexed: bool,
    /// Some store's place or value is computed.
    varies: bool,
    ty: Option<Ty>,
    mixes_types: bool,
}

#[derive(Default)]
pub struct Variables {
    usage: List<Usage>,
    homes: List<Home>,
    sizes: List<u32>,
    /// By value: the slot that carries it out of its scope, plus one.
    value_slots: IdMap<Value, u32>,
    pub slot_count: u32,
    /// The values that have such a slot, in order.
    pub recalled: List<Value>,
    /// What `may_access`.
    accesses: List<Value>,
}

fn variable(body: &Body, inst: &Inst) -> usize {
    body.bits(inst.base()).unwrap_or(0) as usize
}

/// True of all that reads or writes a slot, and cheap to ask. Nothing local is read-only.
#[inline]
pub fn may_access(inst: &Inst) -> bool {
    inst.op.effects().has(EFFECTS) & !inst.flags.has(Flags::READ_ONLY)
}

/// The type that a load or store of a local variable moves.
pub fn accessed_type(body: &Body, inst: &Inst) -> Option<Ty> {
    match inst.op {
        Op::Load(Access { space: Space::Local, .. }) => Some(inst.ty),
        Op::Store(Access { space: Space::Local, .. }) => Some(body.ty(inst.data())),
        _ => None,
    }
}

impl Variables {
    /// Erases the stores to variables that are never read. Returns whether anything else moves.
    pub fn place(&mut self, body: &mut Body, info: &mut Info, last: Option<u32>) -> bool {
        self.usage.reset(info.locals.len(), Usage::default());
        self.value_slots.reset(body.len(), 0);
        self.slot_count = 0;
        self.recalled.clear();
        body.gather(&mut self.accesses, |_, inst| may_access(inst));
        for inst in self.accesses.iter().map(|&at| &body[at]) {
            if let Some(ty) = accessed_type(body, inst) {
                let usage = &mut self.usage[variable(body, inst)];
                let (is_load, indexed) = (inst.ty != Ty::Void, inst.offset() != Value::ZERO);
                usage.read |= is_load;
                usage.indexed |= indexed;
                usage.varies |= !is_load && (indexed || !inst.data().is_constant());
                usage.mixes_types |= usage.ty.replace(ty).is_some_and(|other| other != ty);
            } else if inst.op == Op::Recall
                && let Some(slot @ 0) = self.value_slots.get_mut(inst.value())
            {
                self.slot_count += 1;
                *slot = self.slot_count;
                self.recalled.push(inst.value());
            }
        }

        for &at in &self.accesses {
            if body[at].space() == Some(Space::Local) && !self.usage[variable(body, &body[at])].read {
                body.erase(at);
            }
        }

        self.recalled.sort_unstable();
        self.sizes.clone_from(&info.locals);
        let tables = if last.is_some() { self.constant_contents(body) } else { BTreeMap::new() };
        self.homes.clear();
        for (index, (usage, &size)) in self.usage.iter().zip(&self.sizes).enumerate() {
            let take = |next: &mut u32, amount: u32| std::mem::replace(next, next.saturating_add(amount));
            self.homes.push(match (last, tables.get(&index)) {
                _ if !usage.read => Home::Unread,
                _ if !usage.indexed && size <= MAX_PROMOTED_BYTES => Home::Slots(take(&mut self.slot_count, size / 4)),
                (None, _) => Home::Local,
                (_, Some(contents)) => {
                    let start = info.tables.len().next_multiple_of(16);
                    info.tables.resize(start + size as usize, 0);
                    for (&offset, &bits) in contents.range(..size) {
                        info.tables[start + (offset & !3) as usize..][..4].copy_from_slice(&bits.to_le_bytes());
                    }
                    Home::Table(start as u32)
                }
                (Some(limit), _) if size <= limit && !usage.mixes_types => {
                    Home::Slots(take(&mut self.slot_count, size / 4))
                }
                _ => Home::Scratch(take(&mut info.scratch_bytes, size)),
            });
        }
        if !self.homes.contains(&Home::Local) {
            info.locals.clear();
        }
        self.slot_count > 0 || self.homes.iter().any(|home| !matches!(home, Home::Local | Home::Unread))
    }

    /// The dwords of each indexed variable whose every element is only ever given one constant.
    /// Reading one before that store is undefined, so it may as well hold the constant already.
    fn constant_contents(&self, body: &Body) -> BTreeMap<usize, BTreeMap<u32, u32>> {
        let candidates = self.usage.iter().enumerate().filter(|(_, usage)| usage.indexed && !usage.varies);
        let mut tables: BTreeMap<_, _> = candidates.map(|(index, _)| (index, BTreeMap::new())).collect();
        if tables.is_empty() {
            return tables;
        }
        for (_, inst) in body.iter().filter(|(_, inst)| inst.ty == Ty::Void) {
            let Some(ty) = accessed_type(body, inst) else { continue };
            let Some(bits) = body.bits(inst.data()) else { continue };
            let Some(contents) = tables.get_mut(&variable(body, inst)) else { continue };
            let conflicts = (0..ty.dwords()).any(|n| {
                let dword = (bits >> (32 * n)) as u32;
                contents.insert(inst.imm.saturating_add(4 * n), dword).is_some_and(|earlier| earlier != dword)
            });
            if conflicts {
                tables.remove(&variable(body, inst));
            }
        }
        tables
    }

    pub fn home(&self, body: &Body, access: &Inst) -> Home {
        self.homes[variable(body, access)]
    }

    pub fn size(&self, body: &Body, access: &Inst) -> u32 {
        self.sizes[variable(body, access)]
    }

    #[inline]
    pub fn is_recalled(&self, at: Value) -> bool {
        self.value_slots[at] != 0
    }

    #[inline]
    pub fn slot_of_value(&self, value: Value) -> Option<usize> {
        (*self.value_slots.get(value)? as usize).checked_sub(1)
    }

    /// The slots that an access may touch, in the order of their indices.
    #[inline(always)]
    pub fn slots_of_access(&self, body: &Body, access: &Inst) -> impl Iterator<Item = usize> + use<> {
        let (offset, imm) = (access.offset(), access.imm);
        let (first, room) = match self.home(body, access) {
            Home::Slots(first) => (first, self.size(body, access).saturating_sub(imm)),
            _ => (0, 0),
        };
        let (count, stride) = if offset == Value::ZERO {
            (room.min(1), 0)
        } else {
            let stride = Index::of(body, offset).stride;
            (room.min(body.max(offset).saturating_add(1)).div_ceil(stride), stride)
        };
        (0..count).map(move |n| (first + (imm + n * stride) / 4) as usize)
    }
}

/// What chooses among the places of an access: when `value` grows by `step`, the place moves by `stride` bytes.
pub struct Index {
    pub value: Value,
    /// A power of two.
    pub step: u32,
    stride: u32,
}

impl Index {
    pub fn of(body: &Body, offset: Value) -> Self {
        let never_wraps = |&(value, factor): &(Value, u64)| u64::from(body.max(value)) * factor <= u32::MAX.into();
        match body.with_constant(offset, Op::IMul).filter(never_wraps) {
            Some((value, factor @ 4..)) if factor % 4 == 0 => Self { value, step: 1, stride: factor as u32 },
            _ => {
                let step = 1 << body.low_zeros(offset).clamp(2, 30);
                Self { value: offset, step, stride: step }
            }
        }
    }
}
