//! A wave's state, and the loop that steps it.

use super::export::{Exported, LastStore};
use super::local::Shadow;
use super::registers::{Scalars, Vgprs};
use super::{Group, StoreTo, vectorized};
use crate::alu::{Mode, Shadowed};
use crate::check::{Clock, Hazards, Helpers, Space, Waits};
use crate::code::Code;
use crate::fault::{Result, require, trap};
use crate::inst::{Condition, Counts, HardwareRegister, Inst, MemoryOp, Op, Reg, Scalar, Unit};
use crate::{Hazard, Report};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Running,
    AtBarrier,
    Ended,
}

pub struct Wave<'a> {
    pub state: State,
    /// An instruction's index. After a trap, the one that caused it.
    pub pc: usize,
    pub exports: Vec<Exported>,
    /// The M0 of its GS_ALLOC_REQ.
    pub allocation: Option<u32>,
    pub(super) code: &'a Code,
    /// `Config::check_undefined`.
    pub(super) is_strict: bool,
    /// Its place in the group.
    pub(super) index: usize,
    pub(super) mode: Mode,
    pub(super) scalars: Scalars,
    /// One for each 32 lanes.
    pub(super) halves: Vec<Vgprs>,
    /// Lane after lane.
    pub(super) scratch: Shadow,
    pub(super) waits: Waits<'a>,
    pub(super) clock: Clock,
    pub(super) helpers: Helpers,
    /// By `StoreTo`.
    pub(super) last_stores: [Option<LastStore>; 3],
    hazards: Hazards<'a>,
    report: Report,
}

impl<'a> Wave<'a> {
    pub fn new(group: &Group<'a>) -> Self {
        let setup = &group.code.setup;
        Self {
            state: State::Ended,
            pc: 0,
            exports: Vec::new(),
            allocation: None,
            code: group.code,
            is_strict: group.config.check_undefined,
            index: 0,
            mode: setup.mode,
            scalars: Scalars::new(),
            halves: (0..setup.halves()).map(|_| Vgprs::new(setup.vgprs as usize)).collect(),
            scratch: Shadow::default(),
            waits: Waits::default(),
            clock: Clock::default(),
            helpers: Helpers::default(),
            last_stores: [None; 3],
            hazards: Hazards::default(),
            report: Report::default(),
        }
    }

    /// Goes back to the first instruction, with poison in every register.
    pub fn reset(&mut self, index: usize, group: &Group) -> Result {
        let setup = &self.code.setup;
        (self.state, self.pc, self.index) = (State::Running, 0, index);
        self.mode = Mode { bias: group.config.transcendental_bias, ..setup.mode };
        self.waits.reset(setup.loads_return_in_order);
        self.exports.clear();
        (self.allocation, self.last_stores, self.helpers) = Default::default();
        (self.clock, self.hazards, self.report) = Default::default();
        self.scalars = Scalars::new();
        self.halves.iter_mut().for_each(Vgprs::reset);
        self.scratch.reset((setup.scratch_bytes_per_lane * setup.wave_size) as usize, self.is_strict)
    }

    /// The index of the `s_endpgm` that it has ended with.
    pub fn last_pc(&self) -> usize {
        self.pc - 1
    }

    pub(super) fn exec(&self) -> u64 {
        (0..self.halves.len()).map(|half| u64::from(self.scalars.exec(half)) << (32 * half)).sum()
    }

    /// How many of its stores have finished, and how many were issued.
    pub(super) fn store_progress(&self) -> (u64, u64) {
        self.waits.progress(Space::Global)
    }

    pub fn report(&self) -> Report {
        let Clock { now, memory_stalls, alu_stalls, unannounced, .. } = self.clock;
        Report {
            waves: 1,
            cycles: now + unannounced,
            memory_stalls,
            alu_stalls: alu_stalls + unannounced,
            ..self.report
        }
    }

    /// Runs until the wave stops or has taken `budget` steps, and returns how many it took.
    pub fn run(&mut self, group: &mut Group<'a>, budget: u64) -> Result<u64> {
        vectorized(
            #[inline(always)]
            || {
                let (insts, mut steps) = (&group.code.insts, 0);
                while steps < budget && self.state == State::Running {
                    let inst = &insts[self.pc];
                    self.pc = self.step(inst, group)?;
                    if self.helpers.are_idle() {
                        self.helpers.follow(inst, self.exec());
                    }
                    steps += 1;
                }
                self.report.instructions += steps;
                Ok(steps)
            },
        )
    }

    /// Returns the next instruction's index.
    #[inline(always)]
    fn step(&mut self, inst: &'a Inst, group: &mut Group<'a>) -> Result<usize> {
        if let Some(count) = inst.wait_exp {
            self.clock.wait_for_memory(self.waits.wait(Counts { exp: Some(count.into()), ..Counts::default() }));
        }
        self.waits.check(inst)?;
        self.hazards.check(inst, &self.code.setup, group.config)?;
        self.clock.issue(inst);
        match inst.unit {
            Unit::Control => {}
            Unit::Branch => self.report.branches += 1,
            Unit::Salu => self.report.salu += 1,
            Unit::Valu(_) => self.report.valu += 1,
            Unit::Smem => self.report.smem += 1,
            Unit::Lds | Unit::Parameter => self.report.lds += 1,
            Unit::Export(_) => self.report.exports += 1,
            Unit::Vmem(_) => self.report.vmem += 1,
        }
        match &inst.op {
            Op::Trap(trap) => return Err(trap.clone()),
            Op::Nop | Op::SetPriority(_) => {}
            Op::End => {
                self.state = State::Ended;
                group.releases.iter_mut().for_each(|releases| releases.finish(self.index, u64::MAX));
            }
            Op::Barrier => self.state = State::AtBarrier,
            Op::ReleaseVgprs => self.release_vgprs(group)?,
            Op::Allocate => self.allocate()?,
            Op::Invalidate => group.visibility.invalidate(self.index),
            Op::Wait(counts) => self.wait(*counts, group),
            Op::WaitAlu(counts) => {
                self.hazards.wait(*counts);
                self.clock.wait_for_alu(*counts);
            }
            Op::Delay(hint) => self.clock.delay(*hint),
            Op::Branch { condition, target } => {
                if self.holds(*condition)? {
                    self.clock.take_branch();
                    return Ok(*target);
                }
            }
            Op::Jump { link, target } => return self.jump(inst, *link, *target, group),
            Op::SetMode { value, shift, bits } => self.set_mode(*value, *shift, *bits)?,
            Op::GetRegister { register, dst, shift, bits } => {
                let value = match register {
                    HardwareRegister::Mode => self.mode.bits,
                    HardwareRegister::ShaderCycles => self.clock.now as u32 & 0xf_ffff,
                };
                self.scalars.set_clean(*dst, value >> shift & u32::MAX >> (32 - bits))
            }
            Op::Scalar(op) => self.scalar(op)?,
            Op::ScalarFloat(op) => self.scalar_float(op)?,
            Op::Vector { ops, dpp } => self.vector(ops, dpp.as_deref(), &mut group.valu)?,
            Op::Lane(op) => self.lane_op(op, &mut group.valu)?,
            Op::Indexed(op) => self.indexed_move(op, inst.unit)?,
            Op::Matrix(op) => vectorized(
                #[inline(always)]
                || self.multiply_matrices(op),
            )?,
            Op::Memory(op) => {
                vectorized(
                    #[inline(always)]
                    || self.memory(inst, op, group),
                )?;
                self.count(inst);
            }
            Op::Parameter(load) => {
                self.hazards.check_parameter_load(load, group.config)?;
                self.load_parameter(load, &group.parameters)?;
                self.count(inst);
            }
            Op::Export(export) => {
                self.export(export)?;
                self.count(inst);
            }
        }
        Ok(self.pc + 1)
    }

    /// Puts an instruction that finishes later on its counter.
    #[inline(always)]
    fn count(&mut self, inst: &'a Inst) {
        let stall = self.waits.issue(inst, self.clock.completion(inst.unit));
        self.clock.wait_for_memory(stall);
    }

    #[inline(always)]
    fn memory(&mut self, inst: &'a Inst, op: &MemoryOp, group: &mut Group<'a>) -> Result {
        match op {
            MemoryOp::Scalar(load) => return self.scalar_load(load, group),
            MemoryOp::RealTime { dst, dwords } => return self.real_time(*dst, *dwords),
            _ if op.writes_memory() && self.exec() != 0 => {
                self.helpers.check_store(self.exec())?;
                self.note_store(StoreTo::Memory);
            }
            _ => {}
        }
        for half in 0..self.halves.len() {
            let at = Site { inst, half, lanes: self.scalars.exec(half) };
            match op {
                _ if at.lanes == 0 => {}
                MemoryOp::Scalar(_) | MemoryOp::RealTime { .. } => {}
                MemoryOp::Lds(op) => self.lds(op, at, group)?,
                MemoryOp::Permute(op) => self.permute(op, at),
                MemoryOp::Scratch(op) => self.scratch(op, at, group)?,
                MemoryOp::Global(op) => self.global(op, at, group)?,
                MemoryOp::Buffer(op) => self.buffer(op, at, group)?,
                MemoryOp::Image(op) => self.image(op, at, &mut group.bus)?,
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn wait(&mut self, counts: Counts, group: &mut Group) {
        self.clock.wait_for_memory(self.waits.wait(counts));
        self.hazards.wait_for_memory(counts);
        for space in [Space::Lds, Space::Global] {
            group.releases[space as usize].finish(self.index, self.waits.progress(space).0);
        }
    }

    #[inline(always)]
    fn holds(&self, condition: Condition) -> Result<bool> {
        let (Condition::Zero(tested) | Condition::NonZero(tested)) = condition else { return Ok(true) };
        let nonzero = self.scalars.get(tested).is_nonzero();
        if nonzero.poison != 0 {
            self.scalars.clean(tested, "a branch condition")?;
        }
        Ok((nonzero.value != 0) == matches!(condition, Condition::NonZero(_)))
    }

    fn jump(&mut self, inst: &Inst, link: Option<Reg>, target: Option<Reg>, group: &Group) -> Result<usize> {
        let program = group.code;
        let target = target.map(|reg| self.scalars.clean(Scalar::Pair(reg), "a jump's target")).transpose()?;
        if let Some(link) = link {
            self.scalars.set(link, 2, Shadowed::clean(program.address + u64::from(inst.offset) + 4))?;
        }
        let Some(offset) = target.map(|address| address.wrapping_sub(program.address)) else { return Ok(self.pc + 1) };
        self.clock.take_branch();
        match program.insts.binary_search_by_key(&offset, |inst| inst.offset.into()) {
            Ok(index) => Ok(index),
            Err(_) => trap!(Access, "no instruction starts at the jump's target, {offset:#x}"),
        }
    }

    fn set_mode(&mut self, value: Scalar, shift: u32, bits: u32) -> Result {
        let (value, written) = (self.scalars.get(value), u32::MAX >> (32 - bits) << shift);
        require!((value.poison as u32) << shift & written == 0, Poison, "MODE gets bits that were never written");
        self.mode.bits = self.mode.bits & !written | (value.value as u32) << shift & written;
        Ok(())
    }

    fn release_vgprs(&self, group: &Group) -> Result {
        let is_scratch = |inst: &&Inst| matches!(inst.op, Op::Memory(MemoryOp::Scratch(_)));
        if let Some(Inst { mnemonic, offset, .. }) = self.waits.pending_stores().find(is_scratch) {
            Hazard::EarlyRelease.raise(group.config, format_args!("{mnemonic} at {offset:#x} is still pending"))?;
        }
        if !matches!(group.code.insts[self.pc + 1].op, Op::End) {
            Hazard::EarlyRelease.raise(group.config, format_args!("the program goes on without its VGPRs"))?;
        }
        Ok(())
    }
}

/// The part of a wave that a vector memory instruction is working on.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub inst: &'a Inst,
    pub half: usize,
    pub lanes: u32,
}
