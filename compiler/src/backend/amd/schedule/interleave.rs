//! Interleaves independent chains of arithmetic, so that fewer instructions wait for the one before
//! and more can pair. It runs before allocation, when no reuse of a register ties them together.
//!
//! Of a small window, one that can pair with the last goes next, or else the oldest whose sources are ready.
//! Only plain vector arithmetic overtakes; all else keeps its order, and nothing passes a change of EXEC.

use super::banks::{self, Banks, Half};
use crate::backend::amd::isa::{Family, Format, Instr, MASK_IN, TRANS, WRITES_EXEC};
use crate::backend::amd::operand::{NULL, Source};
use crate::codegen::code::{Function, Inst, Opcode, Operand, Role};
use crate::support::{List, members};
use std::hint::select_unpredictable;

/// A set of instructions has a bit for each, at its position modulo this.
const SLOTS: usize = u32::BITS as usize;
/// A wider window finds more to do, and keeps more values alive.
const WINDOW: usize = 20;
/// A long shader has no registers to spare.
const LONG_CODE: usize = 2500;
const WINDOW_IN_LONG_CODE: usize = 12;
/// In instructions, of which some will pair.
const VALU_LATENCY: u32 = 8;
const TRANS_LATENCY: u32 = 12;
/// How long a pair may wait for its second half's sources.
const PARTNER_SLACK: u32 = 2;

#[derive(Clone, Copy, Default)]
struct Unit {
    /// One more than the position of its last writer, and of the last instruction that named it.
    written: u32,
    touched: u32,
    available: u32,
}

#[derive(Clone, Copy, Default)]
struct Waiting {
    /// Those that must go before it, those whose results it reads, and those that must go after it.
    before: u32,
    sources: u32,
    after: u32,
    /// When its sources are ready, counting instructions.
    ready: u32,
    latency: u32,
    /// How long before that it may be chosen.
    lead: u32,
}

#[derive(Default)]
pub struct Interleaver {
    units: List<Unit>,
    old: List<Inst<Instr>>,
    window: [Waiting; SLOTS],
    /// The oldest instruction that has not gone, and the next to enter.
    oldest: usize,
    next: usize,
    pending: u32,
    free: u32,
    last_ordered: u32,
    now: u32,
    /// Whether instructions can pair at all, and those in the window that may.
    pairs: bool,
    halves: u32,
    /// The last one placed, if it waits for a partner, and those that depend on it.
    open: Option<(Half, u32)>,
    banks: Banks,
}

fn bit(position: usize) -> u32 {
    1 << (position % SLOTS)
}

/// Most operands are one unit, for which a loop would take longer to set up than to run.
#[inline(always)]
fn update(units: &mut [Unit], operand: &Operand, change: impl Fn(&mut Unit)) {
    match operand.count {
        1 => change(&mut units[operand.value as usize]),
        _ => units[operand.units()].iter_mut().for_each(change),
    }
}

/// What an instruction needs of those before it.
#[derive(Clone, Copy, Default)]
struct Needs {
    /// Those whose results it reads. Bit 1 is the oldest in the window, and bit 0 takes all that have left.
    sources: u32,
    ready: u32,
    /// Whether it writes a register anew that some in the window may still read. It then waits for all.
    overwrites: bool,
}

impl Needs {
    /// Also enters the instruction at `position` in `units`.
    #[inline(never)]
    fn of(units: &mut [Unit], operands: &[Operand], oldest: u32, position: u32) -> Self {
        let mut needs = Self::default();
        for operand in operands.iter().filter(|operand| operand.is_allocated()) {
            needs = match operand.count {
                1 => needs.and(&mut units[operand.value as usize], operand, oldest, position),
                _ => needs.and_tuple(units, operand, oldest, position),
            };
        }
        for index in 0..2 {
            if let Some(result) = operands.get(index).filter(|operand| operand.writes()) {
                update(units, result, |unit| unit.written = position + 1);
            }
        }
        needs
    }

    #[inline(always)]
    fn and(self, unit: &mut Unit, operand: &Operand, oldest: u32, position: u32) -> Self {
        let touched = std::mem::replace(&mut unit.touched, position + 1);
        Self {
            sources: self.sources | 1 << unit.written.saturating_sub(oldest),
            ready: self.ready.max(unit.available),
            overwrites: self.overwrites | (operand.writes() && touched > oldest.max(unit.written)),
        }
    }

    #[cold]
    #[inline(never)]
    fn and_tuple(self, units: &mut [Unit], operand: &Operand, oldest: u32, position: u32) -> Self {
        units[operand.units()].iter_mut().fold(self, |needs, unit| needs.and(unit, operand, oldest, position))
    }
}

fn is_barrier(inst: &Inst<Instr>, operands: &[Operand]) -> bool {
    let writes_fixed =
        operands.first().is_some_and(|first| first.role == Role::Fixed && (first.is_vgpr() || first.value != NULL));
    match inst.opcode {
        Opcode::Target(Instr { op, .. }) => {
            matches!(op.family(), Family::Program | Family::Branch | Family::Pseudo)
                || op.format() == Format::Export
                || op.has(WRITES_EXEC)
                || (writes_fixed && op.results() != 0)
        }
        Opcode::Copy | Opcode::Undefined => writes_fixed,
    }
}

/// An instruction's latency and lead. Loads go as early as they can, and a copy most likely vanishes.
fn timing(inst: &Inst<Instr>) -> (u32, u32) {
    let Opcode::Target(Instr { op, .. }) = inst.opcode else { return (0, u32::MAX) };
    match op.family() {
        Family::Valu => (if op.has(TRANS) { TRANS_LATENCY } else { VALU_LATENCY }, 0),
        Family::Vmem => (64, 12),
        _ if op.format() == Format::LdsDirect => (8, 12),
        Family::Smem | Family::Local => (24, 12),
        _ => (2, 0),
    }
}

impl Interleaver {
    #[inline(never)]
    pub fn run(&mut self, code: &mut Function<Instr>, pairs: bool) {
        self.pairs = pairs;
        self.banks.start(code.register_of.len());
        self.units.reset(code.register_of.len(), Unit::default());
        std::mem::swap(&mut self.old, &mut code.insts);
        code.insts.clear();
        code.insts.reserve(self.old.len());
        (self.oldest, self.next, self.now) = (0, 0, 0);
        self.open = None;
        let window = if self.old.len() > LONG_CODE { WINDOW_IN_LONG_CODE } else { WINDOW };
        for block in 0..code.blocks.len() {
            let end = code.blocks.get(block + 1).map_or(self.old.len(), |next| next.first_inst as usize);
            // Of the instructions that may enter: the block's end, or a barrier once that is found.
            let mut limit = end;
            while self.oldest < end {
                while self.next < limit.min(self.oldest + window) {
                    let inst = self.old[self.next];
                    if is_barrier(&inst, code.operands_of(&inst)) {
                        limit = self.next;
                    } else {
                        self.enter(&inst, code.operands_of(&inst));
                    }
                }
                if self.pending == 0 {
                    code.insts.push(self.old[limit]);
                    (self.open, self.oldest, self.next, limit) = (None, limit + 1, limit + 1, end);
                } else {
                    self.place_next(code);
                }
            }
        }
    }

    #[inline]
    fn enter(&mut self, inst: &Inst<Instr>, operands: &[Operand]) {
        let (own, (latency, lead)) = (bit(self.next), timing(inst));
        let Needs { sources, overwrites, ready } =
            Needs::of(&mut self.units, operands, self.oldest as u32, self.next as u32);
        let (sources, pending) = ((sources >> 1).rotate_left(self.oldest as u32), self.pending);
        let mut others = if overwrites { pending } else { 0 };
        // Masks stay close to their users, where they can be in VCC.
        let overtakes = matches!(inst.opcode, Opcode::Target(Instr { op, .. }) if op.is_valu() && !op.has(MASK_IN) && operands[0].is_vgpr());
        if !overtakes {
            others |= std::mem::replace(&mut self.last_ordered, own);
        }
        let before = (sources | others) & pending;
        for earlier in members(before.into()) {
            self.window[earlier].after |= own;
        }
        self.window[self.next % SLOTS] = Waiting { before, sources, after: 0, ready, latency, lead };
        self.pending |= own;
        self.halves = self.halves & !own | if self.pairs && banks::is_half(inst, operands) { own } else { 0 };
        self.free |= if before == 0 { own } else { 0 };
        self.next += 1;
    }

    #[inline]
    fn place_next(&mut self, code: &mut Function<Instr>) {
        let partner = self.open.take().and_then(|(first, later)| Some((self.find_partner(code, first, later)?, first)));
        let position = partner.map_or_else(|| self.choose(), |partner| partner.0);
        self.place(code, position, partner.map(|partner| partner.1));
        let gone = self.pending.rotate_right(self.oldest as u32).trailing_zeros() as usize;
        self.oldest = (self.oldest + gone).min(self.next);
    }

    #[inline]
    fn find_partner(&self, code: &Function<Instr>, first: Half, later: u32) -> Option<usize> {
        let candidates = (self.free & self.halves & !later).rotate_right(self.oldest as u32);
        members(candidates.into()).map(|age| self.oldest + age).find(|&position| {
            let inst = &self.old[position];
            self.window[position % SLOTS].ready <= self.now + PARTNER_SLACK
                && first.suits(self.banks.half(inst, code.operands_of(inst)))
        })
    }

    #[inline]
    fn choose(&self) -> usize {
        let mut best = (u32::MAX, 0);
        for position in members(self.free.rotate_right(self.oldest as u32).into()).map(|age| self.oldest + age) {
            let Waiting { ready, lead, .. } = self.window[position % SLOTS];
            let time = ready.saturating_sub(lead);
            if time <= self.now {
                return position;
            }
            best = select_unpredictable(time < best.0, (time, position), best);
        }
        best.1
    }

    #[inline]
    fn place(&mut self, code: &mut Function<Instr>, position: usize, partner: Option<Half>) {
        let (inst, own) = (&self.old[position], bit(position));
        code.insts.push(*inst);
        let Waiting { after, ready, latency, lead, .. } = self.window[position % SLOTS];
        let available = self.now.max(ready) + latency;
        self.now = self.now.max(ready.saturating_sub(lead)) + u32::from(latency != 0);
        for later in members(after.into()) {
            let waiting = &mut self.window[later];
            waiting.before &= !own;
            waiting.ready = waiting.ready.max(if waiting.sources & own != 0 { available } else { 0 });
            self.free |= u32::from(waiting.before == 0) << later;
        }
        if let Some(result) = code.operands_of(inst).first().filter(|first| first.writes()) {
            update(&mut self.units, result, |unit| unit.available = available);
        }
        (self.pending, self.free, self.last_ordered) =
            (self.pending & !own, self.free & !own, self.last_ordered & !own);
        if self.pairs {
            self.banks.plan(code, inst, partner);
        }
        if self.halves & own != 0 && partner.is_none() {
            self.open = Some((self.banks.half(inst, code.operands_of(inst)), after));
        }
    }
}
