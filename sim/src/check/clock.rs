//! The cycle estimate: one wave, alone on a SIMD, issuing in order. Latencies are those of LLVM's scheduling model.

use crate::field;
use crate::inst::{Inst, Rate, Reg, Unit, Uses};

const TAKEN_BRANCH: u64 = 16;

/// What an instruction costs. The lists have fixed lengths, which saves the clock its branches.
#[derive(Default)]
pub struct Timing {
    reads: [Reg; 6],
    writes: [Reg; 4],
    cycles: u8,
    latency: u8,
}

impl Timing {
    pub fn new(unit: Unit, uses: &Uses, halves: u8) -> Self {
        let (cycles, latency) = match unit {
            Unit::Valu(Rate::Full) => (halves, 5),
            Unit::Valu(Rate::Quarter) => (4 * halves, 8),
            Unit::Valu(Rate::Trans) => (halves, 10),
            Unit::Valu(Rate::Double | Rate::DoubleTrans) => (16 * halves, 38),
            Unit::Valu(Rate::Matrix) => (32, 32),
            Unit::Salu => (1, 2),
            // The counters time what memory instructions write.
            Unit::Lds | Unit::Vmem(_) | Unit::Parameter | Unit::Export(_) => (halves, 0),
            Unit::Smem | Unit::Branch | Unit::Control => (1, 0),
        };
        // No register has these numbers.
        let (never_written, never_read) = (Reg(254), Reg(255));
        let reads = std::array::from_fn(|i| uses.reads.get(i).copied().unwrap_or(never_written));
        let writes = std::array::from_fn(|i| uses.writes.get(i).copied().unwrap_or(never_read));
        Self { reads, writes, cycles, latency }
    }
}

pub struct Clock {
    pub now: u64,
    pub memory_stalls: u64,
    pub alu_stalls: u64,
    /// VALU stalls that no `s_delay_alu` announced. They also keep other waves off the SIMD, so they count twice.
    pub unannounced: u64,
    /// The cycle from which each register's ALU result can be read.
    ready: [u64; Reg::COUNT],
    /// The same for the latest instructions, as `s_delay_alu` names them.
    valus: History,
    trans: History,
    last_salu: u64,
    /// The second half of an `s_delay_alu`, and how many more instructions start before it applies, its own included.
    delayed: (u32, u32),
}

#[derive(Default)]
struct History {
    ready: [u64; 4],
    count: usize,
}

impl History {
    #[inline(always)]
    fn push(&mut self, ready: u64) {
        self.ready[self.count % 4] = ready;
        self.count += 1;
    }

    fn back(&self, distance: u32) -> u64 {
        self.ready[self.count.wrapping_sub(distance as usize) % 4]
    }
}

impl Default for Clock {
    fn default() -> Self {
        Self {
            now: 0,
            memory_stalls: 0,
            alu_stalls: 0,
            unannounced: 0,
            ready: [0; Reg::COUNT],
            valus: History::default(),
            trans: History::default(),
            last_salu: 0,
            delayed: (0, 0),
        }
    }
}

impl Clock {
    #[inline(always)]
    pub fn issue(&mut self, inst: &Inst) {
        if self.delayed.1 != 0 {
            self.delayed.1 -= 1;
            if self.delayed.1 == 0 {
                self.wait_for(self.delayed.0);
            }
        }
        let Timing { reads, writes, cycles, latency } = &inst.timing;
        let stall = self.stall_until(reads.iter().fold(0, |ready, reg| self.ready[reg.index()].max(ready)));
        let ready = self.now + u64::from(*latency);
        for reg in writes {
            self.ready[reg.index()] = ready;
        }
        if let Unit::Valu(rate) = inst.unit {
            if rate.is_trans() { &mut self.trans } else { &mut self.valus }.push(ready);
            self.unannounced += stall;
        } else if inst.unit == Unit::Salu {
            self.last_salu = self.now;
        }
        self.now += u64::from(*cycles);
    }

    /// The cycle in which a memory instruction that was just issued finishes.
    pub fn completion(&self, unit: Unit) -> u64 {
        self.now + if matches!(unit, Unit::Vmem(_)) { 320 } else { 20 }
    }

    #[inline(always)]
    fn stall_until(&mut self, cycle: u64) -> u64 {
        let stall = cycle.saturating_sub(self.now);
        self.alu_stalls += stall;
        self.now += stall;
        stall
    }

    pub fn wait_for_memory(&mut self, cycle: u64) {
        self.memory_stalls += cycle.saturating_sub(self.now);
        self.now = self.now.max(cycle);
    }

    /// `s_waitcnt_depctr`.
    pub fn wait_for_alu(&mut self, counts: u32) {
        if field(counts, 15, 12) == 0 {
            self.stall_until(self.valus.back(1).max(self.trans.back(1)));
        }
    }

    /// `s_delay_alu`, which takes no cycle of its own.
    #[inline(always)]
    pub fn delay(&mut self, hint: u32) {
        self.now -= 1;
        self.wait_for(field(hint, 3, 0));
        self.delayed = (field(hint, 10, 7), field(hint, 6, 4) + 1);
    }

    #[inline(always)]
    fn wait_for(&mut self, dependency: u32) {
        self.stall_until(match dependency {
            1..=4 => self.valus.back(dependency),
            5..=7 => self.trans.back(dependency - 4),
            9..=11 => self.last_salu + u64::from(dependency) - 7,
            _ => 0,
        });
    }

    pub fn take_branch(&mut self) {
        self.now += TAKEN_BRANCH;
    }
}
