//! A wave's state, its launch, and the loop that steps it.

use super::local::Shadow;
use super::registers::{Scalars, Vgprs};
use super::{Group, vectorized};
use crate::alu::{Mode, Shadowed};
use crate::check::{Clock, Hazards, Space, Waits};
use crate::fault::{Result, require, trap};
use crate::inst::{Condition, Counts, Inst, MemoryOp, Op, Part, Reg, Scalar, Unit};
use crate::{Hazard, ProgramInfo, Report};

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
    /// Its place in the workgroup.
    pub(super) index: usize,
    pub(super) mode: Mode,
    pub(super) scalars: Scalars,
    /// One for each 32 lanes.
    pub(super) halves: Vec<Vgprs>,
    /// Lane after lane.
    pub(super) scratch: Shadow,
    pub(super) waits: Waits<'a>,
    pub(super) clock: Clock,
    hazards: Hazards<'a>,
    report: Report,
}

impl<'a> Wave<'a> {
    pub fn new(info: &ProgramInfo, index: usize) -> Self {
        Self {
            state: State::Ended,
            pc: 0,
            index,
            mode: Mode::default(),
            scalars: Scalars::new(false),
            halves: (0..info.halves()).map(|_| Vgprs::new(info.vgprs() as usize)).collect(),
            scratch: Shadow::new(info.scratch_bytes_per_lane.next_multiple_of(4) as usize * info.wave_size as usize),
            waits: Waits::default(),
            clock: Clock::default(),
            hazards: Hazards::default(),
            report: Report::default(),
        }
    }

    /// Sets what the hardware sets at the start of a wave, and poisons the rest.
    pub fn launch(&mut self, group: &Group, user_sgprs: &[u32], [x, y, z]: [u32; 3]) {
        let (info, poisoned) = (&group.program.info, group.config.check_poison);
        (self.state, self.pc) = (State::Running, 0);
        self.mode = Mode::at_launch(info.rsrc[0], group.config.transcendental_bias);
        self.waits.reset(info.loads_return_in_order());
        (self.clock, self.hazards, self.report) = Default::default();
        self.scratch.reset(poisoned);

        self.scalars = Scalars::new(poisoned);
        let tg_size = info.waves() | (self.index as u32) << 20 | u32::from(self.index == 0) << 31;
        let system =
            [x, y, z, tg_size].into_iter().zip(info.system_sgprs()).filter_map(|(value, on)| on.then_some(value));
        for (number, value) in
            (0..info.user_sgprs()).zip(user_sgprs.iter().copied()).chain((info.user_sgprs()..).zip(system))
        {
            self.scalars.set_clean(Reg(number as u16), value);
        }

        self.scalars.set_clean(Reg::EXEC.plus(1), 0);
        let [width, height, _] = info.workgroup_size;
        let enabled_ids = u32::MAX >> (32 - 10 * info.local_id_axes().min(3));
        for (half, vgprs) in self.halves.iter_mut().enumerate() {
            let first = self.index as u32 * info.wave_size + 32 * half as u32;
            let exec = u32::MAX.unbounded_shr((first + 32).saturating_sub(info.invocations()));
            let id = |i: u32| (i % width) | (i / width % height) << 10 | (i / width / height) << 20;
            self.scalars.set_clean(Reg::EXEC.plus(half), exec);
            vgprs.reset(poisoned);
            vgprs.write(Reg::vgpr(0), Part::Word, exec, &super::per_lane(|lane| id(first + lane as u32) & enabled_ids));
        }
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
                let (insts, mut steps) = (&group.program.insts, 0);
                while steps < budget && self.state == State::Running {
                    self.pc = self.step(&insts[self.pc], group)?;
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
        self.waits.check(inst)?;
        self.hazards.check(inst, self.halves.len() == 2, group.config)?;
        self.clock.issue(inst);
        match inst.unit {
            Unit::Control => {}
            Unit::Branch => self.report.branches += 1,
            Unit::Salu => self.report.salu += 1,
            Unit::Valu(_) => self.report.valu += 1,
            Unit::Smem => self.report.smem += 1,
            Unit::Lds => self.report.lds += 1,
            Unit::Vmem(_) => self.report.vmem += 1,
        }
        match &inst.op {
            Op::Trap(trap) => return Err(trap.clone()),
            Op::Nop => {}
            Op::End => {
                self.state = State::Ended;
                group.releases.iter_mut().for_each(|releases| releases.finish(self.index, u64::MAX));
            }
            Op::Barrier => self.state = State::AtBarrier,
            Op::ReleaseVgprs => self.release_vgprs(group)?,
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
            Op::GetMode { dst, shift, bits } => {
                self.scalars.set_clean(*dst, self.mode.bits >> shift & u32::MAX >> (32 - bits))
            }
            Op::Scalar(op) => self.scalar(op)?,
            Op::Vector { ops, dpp } => self.vector(ops, dpp.as_deref(), &mut group.valu)?,
            Op::Lane(op) => self.lane_op(op, &mut group.valu)?,
            Op::Indexed(op) => self.indexed_move(op, &group.program.info)?,
            Op::Memory(op) => {
                vectorized(
                    #[inline(always)]
                    || self.memory(inst, op, group),
                )?;
                let stall = self.waits.issue(inst, self.clock.completion(inst.unit));
                self.clock.wait_for_memory(stall);
            }
        }
        Ok(self.pc + 1)
    }

    #[inline(always)]
    fn memory(&mut self, inst: &'a Inst, op: &MemoryOp, group: &mut Group<'a>) -> Result {
        if let MemoryOp::Scalar(load) = op {
            return self.scalar_load(load, group);
        }
        for half in 0..self.halves.len() {
            let at = Site { inst, half, lanes: self.scalars.exec(half) };
            match op {
                _ if at.lanes == 0 => {}
                MemoryOp::Scalar(_) => {}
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
        let program = group.program;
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
        if !matches!(group.program.insts[self.pc + 1].op, Op::End) {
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
