//! The register allocator that all targets share. It takes one register file at a time:
//!
//! 1. `liveness` gives each unit its exact ranges along the file's path.
//! 2. `coalesce` joins registers that a copy connects and whose ranges do not overlap.
//! 3. `assign` gives each group the first registers that are free throughout.
//! 4. If some find none, `spill` moves the least used groups to slots, and it starts over. In a
//!    file without tuples, `evict` makes that needless.
//!
//! A group keeps one place for life, so no edge ever needs a fix-up. `check` proves the outcome
//! from the code alone.

mod assign;
mod busy;
mod check;
mod coalesce;
mod evict;
mod flow;
mod liveness;
mod lives;
mod spill;

use crate::codegen::code::{File, Function, Opcode, Operand, Path, Role};
use crate::support::List;
use crate::{Error, ErrorKind, Result};
use assign::Assignment;
use coalesce::Groups;
use evict::Eviction;
use liveness::Liveness;
use spill::Spiller;
use std::hint::select_unpredictable;

/// One of a target's register files.
#[derive(Clone, Copy, Debug)]
pub struct FileRules<'a> {
    pub file: File,
    /// The registers to use, best first. A tuple takes consecutive numbers.
    pub registers: &'a [u8],
    /// Whether its values live along the wave's path or a lane's.
    pub path: Path,
    /// Whether pairs start at an even register, and longer tuples at a multiple of four.
    pub aligned: bool,
    /// Using this many costs nothing.
    pub plenty: u32,
}

impl FileRules<'_> {
    fn alignment(&self, count: u8) -> u32 {
        if self.aligned { count.next_power_of_two().min(4).into() } else { 1 }
    }

    #[inline]
    fn manages(&self, operand: Operand) -> bool {
        (operand.file == self.file) & operand.is_allocated()
    }

    #[inline]
    fn is_move<T>(&self, opcode: &Opcode<T>, operands: &[Operand]) -> bool {
        is_move(opcode, operands) && operands[0].file == self.file
    }
}

/// Whether an instruction only moves bits within one file and its slots.
#[inline]
fn is_move<T>(opcode: &Opcode<T>, operands: &[Operand]) -> bool {
    let inside = |operand: Operand| operand.file == operands[0].file && operand.role != Role::Fixed;
    matches!(opcode, Opcode::Copy)
        && inside(operands[0])
        && (inside(operands[1]) || operands[1].role == Role::Immediate)
}

/// Whether any operand is a marked unit of the file. The last mark is never set.
#[inline]
fn names_any(operands: &[Operand], rules: &FileRules, marks: &[bool]) -> bool {
    let unit =
        |&operand: &Operand| select_unpredictable(rules.manages(operand), operand.value as usize, marks.len() - 1);
    operands.iter().fold(false, |any, operand| any | marks[unit(operand)])
}

/// What one file's allocation took.
#[derive(Clone, Debug, Default)]
pub struct Usage {
    /// One more than the highest register used.
    pub registers: u32,
    /// How many of those hold a value that is not spilled.
    pub taken: u32,
    pub slots: u32,
    /// Units that were spilled.
    pub spilled: u32,
    /// For each instruction that `reports_live`, in order: the registers that live across it.
    pub live_across: List<List<u8>>,
}

/// Where a unit is whenever it lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Home {
    Register(u32),
    Slot(u32),
    /// Nowhere: it is this immediate, made anew for each use.
    Constant(u32),
}

#[derive(Default)]
pub struct Allocator {
    liveness: Liveness,
    groups: Groups,
    assignment: Assignment,
    spiller: Spiller,
}

impl Allocator {
    /// With `verify`, an independent check follows the allocation.
    pub fn start<'a, T: Copy>(&'a mut self, code: &'a mut Function<T>, verify: bool) -> Allocation<'a, T> {
        self.spiller.forget();
        self.liveness.scan(code);
        self.groups.start(code);
        Allocation { original: verify.then(|| code.clone()), allocator: self, code, is_scanned: true }
    }
}

/// One function on its way. Every file that it uses must be allocated before `finish`.
pub struct Allocation<'a, T> {
    allocator: &'a mut Allocator,
    code: &'a mut Function<T>,
    original: Option<Function<T>>,
    /// False once spilling has changed the code.
    is_scanned: bool,
}

impl<T: Copy> Allocation<'_, T> {
    pub fn allocate(&mut self, rules: &FileRules) -> Result<Usage> {
        let (Allocator { liveness, groups, assignment, spiller }, code) = (&mut *self.allocator, &mut *self.code);
        spiller.start(code);
        let mut live_across = List::new();
        for round in 0.. {
            if !std::mem::replace(&mut self.is_scanned, true) {
                liveness.scan(code);
                groups.start(code);
            }
            liveness.connect(code, rules);
            groups.coalesce(code, rules, liveness);
            let (mut homeless, mut has_tuples) = (List::new(), false);
            if round > 0 || !assignment.in_order(code, rules, groups, liveness) {
                let order = spiller.by_priority(code, rules, groups, liveness);
                homeless = assignment.by_priority(code, rules, groups, liveness, &order, round);
                has_tuples = groups.has_tuples(code, rules.file);
                if !has_tuples && !homeless.is_empty() {
                    let eviction = Eviction { code, rules, liveness, spiller, order: &order };
                    eviction.make_room(groups, assignment, &mut homeless);
                }
            }
            if homeless.iter().any(|&group| !spiller.can_spill(code, group)) {
                let message = format!("one instruction needs more {:?} registers than there are", rules.file);
                return Err(Error::new(ErrorKind::LimitExceeded, message));
            }
            live_across = liveness.reporting.iter().map(|&at| assignment.live_across(at)).collect();
            assignment.spread(code, groups);
            if homeless.is_empty() {
                break;
            }
            spiller.spill(code, rules, groups, liveness, &homeless);
            self.is_scanned = false;
            if !has_tuples && assignment.place_temporaries(code, rules, &mut spiller.temporaries) {
                break;
            }
        }
        let (registers, slots, spilled) = (assignment.registers_used(), spiller.slots(), spiller.spilled_units());
        Ok(Usage { registers, taken: assignment.registers_taken(), slots, spilled, live_across })
    }

    /// Replaces units by their registers. `files` are those that were allocated.
    pub fn finish(self, files: &[FileRules]) -> Result<()> {
        let Allocator { assignment, spiller, .. } = self.allocator;
        rename(self.code, assignment.by_unit());
        let Some(original) = self.original else { return Ok(()) };
        let home = |unit: usize| spiller.home(unit).unwrap_or_else(|| Home::Register(assignment.register_of(unit)));
        files.iter().try_for_each(|rules| {
            check::check(&original, self.code, rules, home)
                .map_err(|what| Error::new(ErrorKind::Internal, format!("wrong {:?} allocation: {what}", rules.file)))
        })
    }
}

/// Puts registers in the place of units, and drops what then does nothing.
#[inline(never)]
fn rename<T: Copy>(code: &mut Function<T>, registers: &[u32]) {
    for operand in code.operands.iter_mut() {
        let is_allocated = operand.is_allocated();
        let register = registers[select_unpredictable(is_allocated, operand.value as usize, 0)];
        operand.value = select_unpredictable(is_allocated, register, operand.value);
    }
    let mut kept = 0;
    for block in 0..code.blocks.len() {
        let insts = code.block_insts(block);
        code.blocks[block].first_inst = kept as u32;
        // The slot and the register of a spill that has just happened.
        let mut spilled = None;
        for at in insts {
            let inst = &code.insts[at];
            match inst.opcode {
                Opcode::Undefined => continue,
                Opcode::Copy
                    if let [to, from] = code.operands[inst.operands()]
                        && to.file == from.file =>
                {
                    let is_in_place = to.is_allocated() && from.is_allocated() && to.value == from.value;
                    if is_in_place || spilled == Some((from, to.with_role(Role::Use))) {
                        continue;
                    }
                    spilled = (to.role == Role::Slot && from.is_allocated()).then_some((to, from));
                }
                _ => spilled = None,
            }
            code.insts[kept] = code.insts[at];
            kept += 1;
        }
    }
    code.insts.truncate(kept);
}
