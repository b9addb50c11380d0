//! The hazards that span several instructions, followed along the path that the wave takes.

use smallvec::SmallVec;

use crate::code::{Setup, Stage};
use crate::fault::{Result, require};
use crate::inst::{Counts, Inst, LaneOp, MatrixOp, Op, ParameterLoad, Reg, Returns, Unit};
use crate::{Config, Hazard, bit, field};

const VCC: u128 = 3 << Reg::VCC.0;
const EXEC: u128 = 3 << Reg::EXEC.0;

/// A transcendental's result is unsafe while at most this many VALUs have followed it.
const TRANS_WINDOW: u64 = 5;
/// Partial forwarding: the most VALUs between the two writes, and between the second and the reader.
const BETWEEN_WRITES: usize = 2;
const BEFORE_READER: usize = 4;
const FORWARDING_WINDOW: usize = BETWEEN_WRITES + BEFORE_READER + 2;
/// No more VALUs than this are ever under way.
const VALUS_IN_FLIGHT: u64 = 15;
/// The priority that a graphics wave on RDNA3.5 must export at.
const EXPORT_PRIORITY: u32 = 2;

impl Hazard {
    #[cold]
    pub(crate) fn raise(self, config: &Config, detail: std::fmt::Arguments) -> Result {
        require!(config.waived_hazards.contains(&self), Hazard, "{self}: {detail}");
        Ok(())
    }

    /// Raises a hazard that needs no other instruction.
    #[cold]
    fn raise_alone(self, config: &Config) -> Result {
        let detail = match self {
            Self::MadForwarding => "the result overlaps a source",
            Self::TwoPasses => "the first half's mask overwrites an SGPR that the second half reads",
            Self::DualScalars => "one half reads two scalar values",
            Self::LongClause => "more than 32 instructions",
            _ => "no s_nop comes before it",
        };
        self.raise(config, format_args!("{detail}"))
    }
}

#[derive(Default)]
pub struct Hazards<'a> {
    /// VALUs executed so far.
    valus: u64,
    /// `valus` when the VALU pipeline last drained.
    drained: u64,
    /// The last two transcendentals, each with `valus` just after it.
    trans: [Option<(&'a Inst, u64)>; 2],
    after_cmpx: bool,
    /// A ring of the last VALUs.
    recent: [Option<&'a Inst>; VALUS_IN_FLIGHT as usize + 1],
    /// In a fragment wave, the memory instructions that may not have read their VGPRs yet, each with `valus` then.
    unread: SmallVec<[(&'a Inst, u64); 4]>,
    priority: u32,
    after_export: bool,

    /// Wave64 only, as is the rest. Bit `n`: a SALU wrote EXEC, and `n` VALUs have followed.
    exec_writes: u8,
    /// SGPRs whose present value a VALU has read as a lane mask.
    masks: u128,
    /// Masks that were overwritten since the last wait for that unit.
    salu_overwritten: u128,
    valu_overwritten: u128,
}

impl<'a> Hazards<'a> {
    #[inline(always)]
    pub fn check(&mut self, inst: &'a Inst, setup: &Setup, config: &Config) -> Result {
        if let Some(hazard) = inst.flaw {
            hazard.raise_alone(config)?;
        }
        if setup.wave_size == 64 {
            self.check_wave64(inst, config)?;
        }
        if setup.chip.is_rdna3_5 {
            self.check_priority(inst, config)?;
        }
        match inst.unit {
            Unit::Valu(rate) => {
                if self.trans[0].is_some_and(|(_, at)| self.valus - at <= TRANS_WINDOW) && !setup.chip.is_rdna3_5 {
                    self.check_trans_use(inst, config)?;
                }
                if self.after_cmpx || inst.uses.scalar_writes & EXEC != 0 {
                    self.check_permlane(inst, config)?;
                }
                if let Op::Matrix(op) = &inst.op {
                    self.check_matrix(op, config)?;
                }
                self.recent[self.valus as usize % self.recent.len()] = Some(inst);
                self.valus += 1;
                if rate.is_trans() {
                    self.trans = [Some((inst, self.valus)), self.trans[0]];
                }
            }
            Unit::Lds | Unit::Vmem(_) => {
                self.drain();
                if setup.stage == Stage::Fragment {
                    self.unread.retain(|&mut (earlier, valus)| valus == self.valus && !std::ptr::eq(earlier, inst));
                    self.unread.push((inst, self.valus));
                }
            }
            Unit::Export(_) => {
                self.drain();
                self.unread.clear();
            }
            _ => {}
        }
        Ok(())
    }

    #[inline(always)]
    fn drain(&mut self) {
        (self.drained, self.trans, self.exec_writes, self.valu_overwritten) = (self.valus, [None; 2], 0, 0);
    }

    /// The VALU that `age` others have followed.
    fn valu(&self, age: u64) -> Option<&'a Inst> {
        self.recent[self.valus.checked_sub(age + 1)? as usize % self.recent.len()]
    }

    /// What has finished has read its sources.
    #[inline(always)]
    pub fn wait_for_memory(&mut self, counts: Counts) {
        self.unread.retain(|(inst, _)| match inst.unit {
            Unit::Lds => counts.lgkm != Some(0),
            Unit::Vmem(Returns::Nothing) => counts.vs != Some(0),
            _ => counts.vm != Some(0),
        });
    }

    /// A parameter load goes its own way, and may overtake what still uses its destination.
    pub fn check_parameter_load(&mut self, load: &ParameterLoad, config: &Config) -> Result {
        let uses_dst = |inst: &Inst| inst.uses.all.contains(load.dst);
        let in_flight = (0..VALUS_IN_FLIGHT.min(self.valus - self.drained)).filter_map(|age| self.valu(age));
        let (mut overtaken, mut has_trans) = (None, false);
        for (age, valu) in (0..).zip(in_flight) {
            // Transcendentals finish out of order, so a count proves nothing.
            has_trans |= matches!(valu.unit, Unit::Valu(rate) if rate.is_trans());
            if uses_dst(valu) {
                overtaken = (load.wait_vdst > if has_trans { 0 } else { age }).then_some(valu);
                break;
            }
        }
        let unread = self.unread.iter().find(|&&(inst, valus)| valus == self.valus && uses_dst(inst));
        if let Some(Inst { mnemonic, offset, .. }) = overtaken.or(unread.map(|&(inst, _)| inst)) {
            Hazard::ParameterLoad
                .raise(config, format_args!("{mnemonic} at {offset:#x} may still use {}", load.dst))?;
        }
        if load.wait_vdst == 0 {
            self.drain();
        }
        Ok(())
    }

    fn check_matrix(&self, op: &MatrixOp, config: &Config) -> Result {
        let Some(before) = self.valu(0).filter(|before| matches!(before.op, Op::Matrix(_))) else { return Ok(()) };
        let dwords = op.element.bits() as usize / 2;
        let mut factors = op.factors.iter().flat_map(|factor| (0..dwords).map(|i| factor.reg.plus(i)));
        if let Some(reg) = factors.find(|&reg| before.uses.written.contains(reg)) {
            Hazard::Wmma.raise(config, format_args!("it multiplies {reg}, which the WMMA just before it writes"))?;
        }
        Ok(())
    }

    /// RDNA3.5 must export at a raised priority, and drop that after each run of exports.
    fn check_priority(&mut self, inst: &Inst, config: &Config) -> Result {
        let is_export = matches!(inst.op, Op::Export(_));
        if is_export && self.priority < EXPORT_PRIORITY {
            Hazard::ExportPriority.raise(config, format_args!("the wave's priority is below {EXPORT_PRIORITY}"))?;
        }
        if self.after_export && !is_export && !matches!(inst.op, Op::SetPriority(0)) {
            Hazard::ExportPriority.raise(config, format_args!("s_setprio 0 must follow a run of exports"))?;
        }
        if let Op::SetPriority(priority) = inst.op {
            self.priority = priority;
        }
        self.after_export = is_export;
        Ok(())
    }

    /// `s_waitcnt_depctr`: a field of zero waits for its kind of write.
    pub fn wait(&mut self, counts: u32) {
        if field(counts, 15, 12) == 0 {
            self.drain();
        }
        if field(counts, 11, 9) == 0 {
            self.valu_overwritten &= VCC;
        }
        if field(counts, 4, 2) == 0 {
            self.unread.clear();
        }
        if !bit(counts, 1) {
            self.valu_overwritten &= !VCC;
        }
        if !bit(counts, 0) {
            self.salu_overwritten = 0;
        }
    }

    fn check_trans_use(&self, inst: &Inst, config: &Config) -> Result {
        for (trans, _) in self.trans.iter().flatten().filter(|(_, at)| self.valus - at <= TRANS_WINDOW) {
            if let Some(reg) = trans.uses.writes.iter().find(|reg| inst.uses.reads.contains(reg)) {
                let (mnemonic, offset) = (trans.mnemonic, trans.offset);
                Hazard::TransUse
                    .raise(config, format_args!("it reads {reg} too soon after {mnemonic} at {offset:#x}"))?;
            }
        }
        Ok(())
    }

    fn check_permlane(&mut self, inst: &Inst, config: &Config) -> Result {
        match inst.op {
            Op::Lane(LaneOp::Nop) => return Ok(()),
            Op::Lane(LaneOp::Permute16 { .. } | LaneOp::SwapHalves { .. }) => {
                Hazard::CmpxPermlane.raise(config, format_args!("no other VALU separates it from a write of EXEC"))?;
            }
            _ => {}
        }
        self.after_cmpx = inst.uses.scalar_writes & EXEC != 0;
        Ok(())
    }

    #[inline(always)]
    fn check_wave64(&mut self, inst: &'a Inst, config: &Config) -> Result {
        let uses = &inst.uses;
        let unsettled = uses.scalar_reads & (self.salu_overwritten | self.valu_overwritten);
        if unsettled != 0 && matches!(inst.unit, Unit::Salu | Unit::Branch | Unit::Valu(_)) {
            let reg = Reg(unsettled.trailing_zeros() as u16);
            Hazard::MaskWrite
                .raise(config, format_args!("it reads {reg}, a lane mask that was overwritten without a wait"))?;
        }
        // The mask stays in a latch only until a VALU reads the next SGPR.
        if matches!(inst.unit, Unit::Valu(_)) && uses.scalar_reads & !EXEC != 0 {
            self.masks = 0;
        }
        let overwritten = self.masks & uses.scalar_writes;
        self.masks = self.masks & !overwritten | uses.mask_reads;
        match inst.unit {
            Unit::Salu => {
                self.salu_overwritten |= overwritten;
                self.exec_writes |= u8::from(uses.scalar_writes & EXEC != 0);
            }
            Unit::Valu(_) => {
                self.valu_overwritten |= overwritten;
                if self.exec_writes > 1 {
                    self.check_forwarding(inst, config)?;
                }
                self.exec_writes <<= 1;
            }
            _ => {}
        }
        Ok(())
    }

    fn check_forwarding(&self, inst: &Inst, config: &Config) -> Result {
        // For each source written lately, how many VALUs have followed its writer.
        let window = FORWARDING_WINDOW.min((self.valus - self.drained) as usize);
        let age_of = |reg: &Reg| {
            (0..window).find(|&age| self.valu(age as u64).is_some_and(|inst| inst.uses.writes.contains(reg)))
        };
        let sources = || inst.uses.reads.iter().filter(|reg| reg.is_vgpr()).filter_map(|reg| Some((reg, age_of(reg)?)));
        for (new, new_age) in sources().filter(|&(_, age)| age <= BEFORE_READER) {
            for (old, old_age) in sources().filter(|&(_, age)| age > new_age && age - new_age - 1 <= BETWEEN_WRITES) {
                if (new_age + 1..=old_age).any(|age| self.exec_writes >> age & 1 != 0) {
                    Hazard::PartialForwarding.raise(
                        config,
                        format_args!("it reads {old} and {new}, written either side of a change of EXEC"),
                    )?;
                }
            }
        }
        Ok(())
    }
}
