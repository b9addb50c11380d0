//! Interleaves independent chains of arithmetic, so that fewer instructions wait for the one before
//! and more can pair. It runs before allocation, when no reuse of a register ties them together.
//!
//! Of a small window, one that can pair with the last goes next, or else the oldest whose sources are ready.
//! Only plain vector arithmetic overtakes; all else keeps its order, and nothing passes a change of EXEC.

use super::banks::{self, Banks, Half};
use crate::backend::amd::isa::{Format, Instr, MASK_IN, TRANS, WRITES_EXEC};
use crate::backend::amd::operand::{NULL, Source};
use crate::codegen::code::{Function, Inst, Opcode, Operand, Role};
use crate::support::{List, members};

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
    /// Those that must go before it, those that must go after it, and those of them that read its result.
    before: u32,
    after: u32,
    readers: u32,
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
    /// The oldest instruction that has not gone, the next to enter, and where the next one goes.
    oldest: usize,
    next: usize,
    placed: usize,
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

fn is_barrier(inst: &Inst<Instr>, operands: &[Operand]) -> bool {
    let writes_fixed =
        operands.first().is_some_and(|first| first.role == Role::Fixed && (first.is_vgpr() || first.value != NULL));
    match inst.opcode {
        Opcode::Target(Instr { op, .. }) => {
            matches!(op.format(), Format::Sopp | Format::Pseudo | Format::Export)
                || op.has(WRITES_EXEC)
                || (writes_fixed && op.results() != 0)
        }
        Opcode::Copy | Opcode::Undefined => writes_fixed,
    }
}

/// An instruction's latency and lead. Loads go as early as they can, and a copy most likely vanishes.
fn timing(inst: &Inst<Instr>) -> (u32, u32) {
    let Opcode::Target(Instr { op, .. }) = inst.opcode else { return (0, u32::MAX) };
    match op.format() {
        Format::Vmem | Format::Mimg => (64, 12),
        Format::Smem | Format::Ds => (24, 12),
        Format::LdsDirect => (8, 12),
        _ if op.has(TRANS) => (TRANS_LATENCY, 0),
        _ if op.is_valu() => (VALU_LATENCY, 0),
        _ => (2, 0),
    }
}

impl Interleaver {
    pub fn run(&mut self, code: &mut Function<Instr>, pairs: bool) {
        self.pairs = pairs;
        self.banks.start(code.register_of.len());
        self.units.reset(code.register_of.len(), Unit::default());
        self.old.clone_from(&code.insts);
        (self.oldest, self.next, self.placed, self.now) = (0, 0, 0, 0);
        self.open = None;
        let window = if code.insts.len() > LONG_CODE { WINDOW_IN_LONG_CODE } else { WINDOW };
        for block in 0..code.blocks.len() {
            for at in code.block_insts(block) {
                let inst = self.old[at];
                if is_barrier(&inst, code.operands_of(&inst)) {
                    self.shrink(code, 0);
                    self.open = None;
                    (code.insts[at], self.oldest, self.next, self.placed) = (inst, at + 1, at + 1, at + 1);
                } else {
                    self.enter(&inst, code.operands_of(&inst));
                    self.shrink(code, window - 1);
                }
            }
            self.shrink(code, 0);
        }
    }

    #[inline]
    fn enter(&mut self, inst: &Inst<Instr>, operands: &[Operand]) {
        let (own, (latency, lead)) = (bit(self.next), timing(inst));
        let (mut sources, mut others, mut ready) = (0, 0, 0);
        let (oldest, pending) = (self.oldest as u32, self.pending);
        for operand in operands.iter().filter(|operand| operand.is_allocated()) {
            for unit in &mut self.units[operand.units()] {
                sources |= if unit.written > oldest { bit(unit.written as usize - 1) } else { 0 };
                ready = ready.max(unit.available);
                // A register that is written anew waits for all that may still read it.
                others |= if operand.writes() && unit.touched > oldest.max(unit.written) { pending } else { 0 };
                unit.touched = self.next as u32 + 1;
            }
        }
        for result in operands.iter().take(2).filter(|operand| operand.writes()) {
            self.units[result.units()].iter_mut().for_each(|unit| unit.written = self.next as u32 + 1);
        }
        // Masks stay close to their users, where they can be in VCC.
        let overtakes = matches!(inst.opcode, Opcode::Target(Instr { op, .. }) if op.is_valu() && !op.has(MASK_IN) && operands[0].is_vgpr());
        if !overtakes {
            others |= std::mem::replace(&mut self.last_ordered, own);
        }
        let before = (sources | others) & pending;
        for earlier in members(before.into()) {
            self.window[earlier].after |= own;
            self.window[earlier].readers |= if sources >> earlier & 1 != 0 { own } else { 0 };
        }
        self.window[self.next % SLOTS] = Waiting { before, after: 0, readers: 0, ready, latency, lead };
        self.pending |= own;
        self.halves = self.halves & !own | if self.pairs && banks::is_half(inst, operands) { own } else { 0 };
        self.free |= if before == 0 { own } else { 0 };
        self.next += 1;
    }

    /// Places instructions until the window spans no more than `span`.
    #[inline]
    fn shrink(&mut self, code: &mut Function<Instr>, span: usize) {
        while self.next - self.oldest > span {
            let partner =
                self.open.take().and_then(|(first, later)| Some((self.find_partner(code, first, later)?, first)));
            let position = partner.map_or_else(|| self.choose(), |partner| partner.0);
            self.place(code, position, partner.map(|partner| partner.1));
            let gone = self.pending.rotate_right(self.oldest as u32).trailing_zeros() as usize;
            self.oldest = (self.oldest + gone).min(self.next);
        }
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
            best = best.min((time, position));
        }
        best.1
    }

    #[inline]
    fn place(&mut self, code: &mut Function<Instr>, position: usize, partner: Option<Half>) {
        let (inst, own) = (self.old[position], bit(position));
        let Waiting { after, readers, ready, latency, lead, .. } = self.window[position % SLOTS];
        let available = self.now.max(ready) + latency;
        self.now = self.now.max(ready.saturating_sub(lead)) + u32::from(latency != 0);
        for later in members(after.into()) {
            let waiting = &mut self.window[later];
            waiting.before &= !own;
            waiting.ready = waiting.ready.max(if readers >> later & 1 != 0 { available } else { 0 });
            self.free |= u32::from(waiting.before == 0) << later;
        }
        if let Some(result) = code.operands_of(&inst).first().filter(|first| first.writes()) {
            self.units[result.units()].iter_mut().for_each(|unit| unit.available = available);
        }
        (self.pending, self.free, self.last_ordered) =
            (self.pending & !own, self.free & !own, self.last_ordered & !own);
        if self.pairs {
            self.banks.plan(code, &inst, partner);
        }
        if self.halves & own != 0 && partner.is_none() {
            self.open = Some((self.banks.half(&inst, code.operands_of(&inst)), after));
        }
        code.insts[self.placed] = inst;
        self.placed += 1;
    }
}
