//! The cycle estimate: one wave, alone on a SIMD, issuing in order. Latencies are those of LLVM's scheduling model.

use crate::field;
use crate::inst::{Inst, Rate, Reg, Unit};

const SALU_LATENCY: u64 = 2;
const TAKEN_BRANCH: u64 = 16;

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
    pub fn issue(&mut self, inst: &Inst, halves: u64) {
        if self.delayed.1 != 0 {
            self.delayed.1 -= 1;
            if self.delayed.1 == 0 {
                self.wait_for(self.delayed.0);
            }
        }
        let stall = self.stall_until(inst.uses.reads.iter().fold(0, |ready, reg| self.ready[reg.index()].max(ready)));
        let (cycles, ready) = match inst.unit {
            Unit::Valu(rate) => {
                let (cycles, latency) = match rate {
                    Rate::Full => (1, 5),
                    Rate::Quarter => (4, 8),
                    Rate::Trans => (1, 10),
                    Rate::Double | Rate::DoubleTrans => (16, 38),
                };
                if rate.is_trans() { &mut self.trans } else { &mut self.valus }.push(self.now + latency);
                self.unannounced += stall;
                (cycles * halves, self.now + latency)
            }
            Unit::Salu => {
                self.last_salu = self.now;
                (1, self.now + SALU_LATENCY)
            }
            // The counters time what memory instructions write.
            Unit::Lds | Unit::Vmem(_) => return self.now += halves,
            _ => return self.now += 1,
        };
        for reg in &inst.uses.writes {
            self.ready[reg.index()] = ready;
        }
        self.now += cycles;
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
    pub fn delay(&mut self, hint: u32) {
        self.now -= 1;
        self.wait_for(field(hint, 3, 0));
        self.delayed = (field(hint, 10, 7), field(hint, 6, 4) + 1);
    }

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
