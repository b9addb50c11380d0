//! Regions become blocks, branches and changes of EXEC.
//!
//! Two graphs are built at once. Scalars live along the wave's edges, which run through both arms
//! of a divergent `if`; vector registers live along a lane's, which lead straight to its target.
//! Every edge that carries results gets a block for its copies. Most of those coalesce, and
//! `finish::jumps` then removes what was around them.

use super::Selector;
use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::isa::{Mnemonic, flag};
use crate::backend::amd::operand::OFF;
use crate::codegen::code::{File, Opcode, Operand, Path};
use crate::codegen::phis::{self, Moves};
use crate::codegen::regions::{Exit, Regions, Walk};
use crate::ir::{Flags, Inst, Op, Relation, Ty, Value};
use smallvec::{SmallVec, smallvec};

/// How many of a loop's exits wait for its end. Later steps take time for each that is pending.
const MAX_TESTS: usize = 4;

/// An edge whose target block does not exist yet.
pub struct Arrival {
    from: u32,
    path: Path,
    /// The instruction that jumps there, if any.
    branch: Option<u32>,
}

pub type Arrivals = SmallVec<[Arrival; 4]>;

#[derive(Default)]
pub struct Region {
    /// A loop's first block.
    header: u32,
    /// Edges to the start of an `if`'s second arm, and to the region's end.
    to_else: Arrivals,
    to_end: Arrivals,
    /// Whether the wave is in the first arm of an `if` whose second it must run too.
    owes_else: bool,
    /// A loop's tests, each with its break. Their copies follow the loop, where no iteration has to jump over them.
    tests: SmallVec<[(Arrival, Value); 1]>,
}

impl Walk for Selector<'_> {
    type Region = Region;

    fn regions(&mut self) -> &mut Regions<Region> {
        &mut self.tables.regions
    }

    fn open(&mut self, at: Value, inst: &Inst) -> Region {
        let mut region = Region::default();
        self.divergent_depth += u32::from(inst.is_divergent() && at != Value::ROOT);
        if inst.op == Op::Loop && inst.is_divergent() {
            self.part_lanes_in(at);
        }
        // Lanes add themselves to a divergent region's masks as they leave it.
        for result in self.body.phis(inst.link()) {
            if self.is_gathered(result) {
                let mask = self.new_phi(result, File::Scalar);
                self.assign(mask, Value::FALSE);
            }
        }
        let condition = inst.args[0];
        match inst.op {
            Op::Loop => {
                self.pass(at, self.body.operands(inst));
                self.loops.push(at);
                region.header = self.fall_through(at, Path::Both);
            }
            Op::If if self.body.is_divergent(condition) => {
                self.part_lanes_in(at);
                self.note_election(condition, Relation::EQ, self.body.else_of(at));
                region.owes_else = !self.has_idle_else(at);
                if !region.owes_else {
                    // All lanes take the second arm's constants; the first arm overwrites them.
                    self.pass(inst.link(), self.body.break_parts(&self.body[inst.link().previous()]).1);
                }
                if region.owes_else || self.tables.uses[at.previous().index()] != 0 {
                    let mask = self.source(condition);
                    self.tables.homes[at.previous()] = self.mask_op(s_and_saveexec_b32, &[mask]);
                } else {
                    self.keep_lanes(condition, true);
                }
                let skip = inst.flags.has(Flags::SKIP).then(|| self.branch(s_cbranch_execz, Path::Wave));
                let others = if region.owes_else { &mut region.to_else } else { &mut region.to_end };
                others.extend(skip.into_iter().chain([self.arrival(Path::Lane)]));
                self.fall_through(at, Path::Both);
            }
            Op::If => {
                self.set_scc(condition);
                region.to_else.push(self.branch(s_cbranch_scc0, Path::Both));
                self.fall_through(at, Path::Both);
            }
            _ => {}
        }
        region
    }

    fn second_arm(&mut self, at: Value, opener: Value) {
        let condition = self.body[opener].args[0];
        let arrivals = std::mem::take(&mut self.tables.regions[opener].to_else);
        if !std::mem::take(&mut self.tables.regions[opener].owes_else) {
            return self.land(at, arrivals);
        }
        let (lanes, mut wave): (Arrivals, _) = arrivals.into_iter().partition(|arrival| arrival.path == Path::Lane);
        self.land(at, std::mem::take(&mut wave));
        let sources = [self.home(opener.previous()), self.source(condition)];
        self.salu_into(self.for_masks(s_and_not1_b32), self.exec(), &sources);
        if self.body[at].flags.has(Flags::SKIP) {
            let skip = self.branch(s_cbranch_execz, Path::Wave);
            self.tables.regions[opener].to_end.push(skip);
        }
        wave.push(self.arrival(Path::Wave));
        wave.extend(lanes);
        self.land(at, wave);
    }

    fn leave(&mut self, exit: Exit) {
        let Exit { at, opener, condition, .. } = exit;
        if self.body[at.previous()].op == Op::Else && self.has_idle_else(self.body[at.previous()].link()) {
            return;
        }
        if self.parted_in.is_some() || self.body.is_divergent(condition) {
            self.part_lanes_in(opener);
        }
        if self.body.is_divergent(condition) {
            self.note_election(condition, Relation::NE, exit.end);
            return self.leave_in_some_lanes(exit);
        }
        let is_test = self.loops.last() == Some(&opener) && self.tables.regions.is_innermost(opener);
        if condition != Value::TRUE && is_test && self.tables.regions[opener].tests.len() < MAX_TESTS {
            self.set_scc(condition);
            let leaving = self.branch(s_cbranch_scc1, Path::Both);
            self.tables.regions[opener].tests.push((leaving, at));
            self.fall_through(at, Path::Both);
            return;
        }
        let staying = (condition != Value::TRUE).then(|| {
            self.set_scc(condition);
            let staying = self.branch(s_cbranch_scc0, Path::Both);
            self.fall_through(at, Path::Both);
            staying
        });
        self.gather(exit, Value::TRUE);
        self.pass(exit.end, exit.args);
        let (wave, lanes) = (self.branch(s_branch, Path::Wave), self.arrival(Path::Lane));
        self.send(opener, Some(wave), lanes);
        if let Some(staying) = staying {
            self.land(at, smallvec![staying]);
        }
    }

    fn repeat(&mut self, opener: Value, args: &[Value]) {
        self.pass(opener, args);
        let header = self.tables.regions[opener].header;
        self.emit(s_branch.with(header), &[]);
        self.code.edge(self.code.current_block(), header, Path::Both);
    }

    fn close(&mut self, end: Value, opener: Value, mut region: Region) {
        if self.loops.last() == Some(&opener) {
            self.loops.pop();
        }
        for (leaving, at) in region.tests {
            let exit = Exit::at(self.body, at);
            self.land(end, smallvec![leaving]);
            self.gather(exit, Value::TRUE);
            self.pass(end, exit.args);
            region.to_end.push(self.branch(s_branch, Path::Both));
        }
        self.divergent_depth -= u32::from(self.body[opener].is_divergent() && opener != Value::ROOT);
        self.parted_in.take_if(|region| *region == opener);
        self.land(end, region.to_end);
        while let Some((_, register)) = self.tables.outliving.pop_if(|kept| kept.0 == opener) {
            self.emit(keep.with(0).flagged(flag::EFFECT), &[register]);
        }
    }
}

impl Selector<'_> {
    pub(super) fn control(&mut self, at: Value, inst: &Inst) {
        let is_phi = |op: Op| matches!(op, Op::Param | Op::Result);
        if !is_phi(inst.op) {
            return self.walk(self.body, at);
        }
        // Until a divergent region's `end_cf`, most of the lanes that it gave results to are off.
        let next = self.body[at.next()].op;
        if !is_phi(next) && next != Op::EndCf {
            self.unpack_phis(at);
        }
    }

    pub(super) fn mask(&mut self, at: Value, inst: &Inst) -> Operand {
        if inst.op == Op::EndCf {
            self.code.copy(self.exec(), self.home(inst.args[0]));
            self.unpack_phis(at.previous());
            return OFF;
        }
        let saved = self.code.register(File::Scalar, self.mask_dwords());
        self.code.copy(saved, self.exec());
        saved
    }

    fn part_lanes_in(&mut self, opener: Value) {
        self.parted_in = Some(self.parted_in.map_or(opener, |outer| outer.min(opener)));
    }

    /// Whether a divergent `if` needs no second arm, since that one only yields constants.
    fn has_idle_else(&self, opener: Value) -> bool {
        let (body, end) = (self.body, self.body[opener].link());
        let first = &body[body.else_of(opener).next()];
        let is_idle = |(result, &arg): (Value, &Value)| match self.is_gathered(result) {
            true => body.bits(self.known_in_arm(arg, opener, false)) == Some(0),
            false => arg.is_constant(),
        };
        body.is_divergent(body[opener].args[0]) && first.op == Op::Break && first.link() == opener && {
            let (condition, args) = body.break_parts(first);
            condition == Value::TRUE && body.phis(end).zip(args).all(is_idle)
        }
    }

    /// A `Bool` as far as it is decided by being in one arm of an `if`.
    fn known_in_arm(&self, value: Value, opener: Value, first_arm: bool) -> Value {
        match self.body.args_of(opener, Op::If) {
            Some([condition, ..]) if value == condition => Value::boolean(first_arm),
            Some([condition, ..]) if self.body.are_opposites(value, condition) => Value::boolean(!first_arm),
            _ => value,
        }
    }

    fn leave_in_some_lanes(&mut self, exit: Exit) {
        let Exit { at, opener, end, condition, args } = exit;
        self.gather(exit, condition);
        let staying = self.arrival(Path::Lane);
        let lanes = if args.iter().enumerate().all(|(n, _)| self.is_gathered(end.phi(n))) {
            self.keep_lanes(condition, false);
            self.arrival(Path::Lane)
        } else {
            let mask = self.source(condition);
            let saved = self.mask_op(s_and_saveexec_b32, &[mask]);
            self.fall_through(at, Path::Both);
            self.pass(end, args);
            self.salu_into(self.for_masks(s_and_not1_b32), self.exec(), &[saved, self.exec()]);
            self.arrival(Path::Lane)
        };
        let skip = self.body[at].flags.has(Flags::SKIP).then(|| self.branch(s_cbranch_execz, Path::Wave));
        self.send(opener, skip, lanes);
        self.land(at, smallvec![self.arrival(Path::Wave), staying]);
    }

    /// Narrows EXEC to the lanes where `condition` is as given.
    fn keep_lanes(&mut self, condition: Value, holds: bool) {
        let comparison = self.absorbable(condition).copied().filter(|inst| !self.is_scalar_comparison(inst));
        match comparison.and_then(|inst| Some((inst, inst.op.negated()?))) {
            Some((inst, negated)) => self.compare_into(self.exec(), if holds { inst.op } else { negated }, &inst),
            None => {
                let sources = [self.exec(), self.source(condition)];
                self.salu_into(self.for_masks(if holds { s_and_b32 } else { s_and_not1_b32 }), self.exec(), &sources);
            }
        }
    }

    fn send(&mut self, target: Value, wave: Option<Arrival>, lanes: Arrival) {
        let region = &mut self.tables.regions[target];
        if region.owes_else { &mut region.to_else } else { &mut region.to_end }.extend(wave);
        region.to_end.push(lanes);
    }

    /// Whether a phi is a mask that different lanes write at different times.
    fn is_gathered(&self, phi: Value) -> bool {
        let inst = &self.body[phi];
        inst.op == Op::Result && inst.ty == Ty::Bool && self.body[self.body[inst.link()].link()].is_divergent()
    }

    /// Adds the active lanes in which `condition` holds to the masks that the break gives `true`.
    fn gather(&mut self, Exit { at, opener, end, args, .. }: Exit, condition: Value) {
        let mut leaving = None;
        for (result, &arg) in self.body.phis(end).zip(args) {
            let arg = self.known_in_arm(arg, opener, at < self.body.else_of(opener));
            if !self.is_gathered(result) || self.body.bits(arg) == Some(0) {
                continue;
            }
            let and = |selector: &mut Self, mask: Operand, value: Value| match selector.source(value) {
                _ if value == Value::TRUE => mask,
                other => selector.mask_op(s_and_b32, &[mask, other]),
            };
            let lanes = *leaving.get_or_insert_with(|| and(self, self.exec(), condition));
            let added = and(self, lanes, arg);
            self.salu_into(self.for_masks(s_or_b32), self.home(result), &[self.home(result), added]);
        }
    }

    fn new_phi(&mut self, phi: Value, file: File) -> Operand {
        let ty = self.body[phi].ty;
        let register = self.code.register(file, if ty == Ty::Bool { self.mask_dwords() } else { ty.dwords() });
        self.tables.homes[phi] = register;
        self.tables.pruner.carried.push(register);
        register
    }

    /// Where a phi is best kept, judging by its first input. Any choice is right for a uniform one.
    fn file_for(&self, phi: Value, first: Value) -> File {
        let inst = &self.body[phi];
        let is_float = |value: Value| self.body.def(value).is_some_and(|inst| inst.op.float_operands().is_some());
        let (marker, n) = self.body.phi_place(phi);
        let in_vgpr = inst.is_divergent()
            || self.in_vgpr(first)
            || (inst.op == Op::Param && is_float(self.body.next_values(marker)[n]));
        if in_vgpr && inst.ty != Ty::Bool { File::Vector } else { File::Scalar }
    }

    /// Copies arguments to the phis after `marker`, all at once.
    #[inline(always)]
    fn pass(&mut self, marker: Value, args: &[Value]) {
        if !args.is_empty() {
            self.copy_to_phis(marker, args);
        }
    }

    fn copy_to_phis(&mut self, marker: Value, args: &[Value]) {
        let mut pairs = Moves::new();
        let mut constants: SmallVec<[(Value, Value); 16]> = SmallVec::new();
        for (n, (phi, &arg)) in self.body.phis(marker).zip(args).enumerate() {
            let packed = self.tables.halves.pair_of(phi);
            if self.is_gathered(phi) || packed.is_some_and(|pair| pair[1] == phi) {
                continue;
            }
            if self.home(phi) == OFF {
                self.new_phi(phi, if packed.is_some() { File::Vector } else { self.file_for(phi, arg) });
            }
            if packed.is_some() {
                pairs.push((self.home(phi), self.pack_halves([arg, args[n + 1]])));
            } else if arg.is_constant() {
                constants.push((phi, arg));
            } else {
                pairs.push((self.home(phi), self.home(arg)));
            }
        }
        phis::copy_all(self.code, &mut pairs);
        for &(phi, arg) in &constants {
            match arg {
                Value::UNREAD => _ = self.code.push(Opcode::Undefined, &[self.home(phi).def()]),
                _ => self.assign(self.home(phi), arg),
            }
        }
    }

    pub(super) fn arrival(&self, path: Path) -> Arrival {
        Arrival { from: self.code.current_block(), path, branch: None }
    }

    pub(super) fn branch(&mut self, op: Mnemonic, path: Path) -> Arrival {
        self.emit(op, &[]);
        Arrival { branch: Some(self.code.insts.len() as u32 - 1), ..self.arrival(path) }
    }

    pub(super) fn fall_through(&mut self, at: Value, path: Path) -> u32 {
        let (from, to) = (self.code.current_block(), self.start_block(at));
        self.code.edge(from, to, path);
        to
    }

    /// Starts the block that these edges lead to.
    pub(super) fn land(&mut self, at: Value, arrivals: Arrivals) {
        let block = self.start_block(at);
        for Arrival { from, path, branch } in arrivals {
            self.code.edge(from, block, path);
            if let Some(Opcode::Target(instr)) = branch.map(|index| &mut self.code.insts[index as usize].opcode) {
                instr.imm = block;
            }
        }
    }
}
