//! The hazards that span several instructions, followed along the path that the wave takes.

use crate::fault::{Result, require};
use crate::inst::{Inst, LaneOp, Op, Reg, Unit};
use crate::{Config, Hazard, bit, field};

const VCC: u128 = 3 << Reg::VCC.0;
const EXEC: u128 = 3 << Reg::EXEC.0;

/// A transcendental's result is unsafe while at most this many VALUs have followed it.
const TRANS_WINDOW: u64 = 5;
/// Partial forwarding: the most VALUs between the two writes, and between the second and the reader.
const BETWEEN_WRITES: usize = 2;
const BEFORE_READER: usize = 4;
const FORWARDING_WINDOW: usize = BETWEEN_WRITES + BEFORE_READER + 2;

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

    /// Wave64 only, as is the rest: a ring of the last VALUs.
    recent: [Option<&'a Inst>; FORWARDING_WINDOW],
    /// Bit `n`: a SALU wrote EXEC, and `n` VALUs have followed.
    exec_writes: u8,
    /// SGPRs whose present value a VALU has read as a lane mask.
    masks: u128,
    /// Masks that were overwritten since the last wait for that unit.
    salu_overwritten: u128,
    valu_overwritten: u128,
}

impl<'a> Hazards<'a> {
    #[inline(always)]
    pub fn check(&mut self, inst: &'a Inst, is_wave64: bool, config: &Config) -> Result {
        if let Some(hazard) = inst.flaw {
            hazard.raise_alone(config)?;
        }
        if is_wave64 {
            self.check_wave64(inst, config)?;
        }
        match inst.unit {
            Unit::Valu(rate) => {
                if self.trans[0].is_some_and(|(_, at)| self.valus - at <= TRANS_WINDOW) {
                    self.check_trans_use(inst, config)?;
                }
                if self.after_cmpx || inst.uses.scalar_writes & EXEC != 0 {
                    self.check_permlane(inst, config)?;
                }
                self.valus += 1;
                if rate.is_trans() {
                    self.trans = [Some((inst, self.valus)), self.trans[0]];
                }
            }
            Unit::Lds | Unit::Vmem(_) => self.drain(),
            _ => {}
        }
        Ok(())
    }

    #[inline(always)]
    fn drain(&mut self) {
        (self.drained, self.trans, self.exec_writes) = (self.valus, [None; 2], 0);
    }

    /// `s_waitcnt_depctr`: a field of zero waits for its kind of write.
    pub fn wait(&mut self, counts: u32) {
        if field(counts, 15, 12) == 0 {
            self.drain();
        }
        if field(counts, 11, 9) == 0 {
            self.valu_overwritten &= VCC;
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
                self.recent[self.valus as usize % FORWARDING_WINDOW] = Some(inst);
            }
            _ => {}
        }
        Ok(())
    }

    fn check_forwarding(&self, inst: &Inst, config: &Config) -> Result {
        // For each source written lately, how many VALUs have followed its writer.
        let window = FORWARDING_WINDOW.min((self.valus - self.drained) as usize);
        let writer = |age: usize| self.recent[(self.valus as usize - 1 - age) % FORWARDING_WINDOW];
        let age_of =
            |reg: &Reg| (0..window).find(|&age| writer(age).is_some_and(|inst| inst.uses.writes.contains(reg)));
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
