//! Runs a group of waves in turns.

use crate::code::Code;
use crate::exec::{Group, State, Wave};
use crate::fault::{Result, Trap, new_trap};
use crate::{Config, Fault, FaultKind, Memory, Report, Work};

/// Turns end, so that a wave which spins on another's store lets that one run.
const LONG_TURN: u64 = 8192;
const SHORT_TURN: u64 = 48;

/// One thread's state, reused from group to group.
pub struct Runner<'a> {
    pub group: Group<'a>,
    pub waves: Vec<Wave<'a>>,
    pub report: Report,
    work: Work,
}

impl<'a> Runner<'a> {
    pub fn new(code: &'a Code, memory: &'a Memory, config: &'a Config) -> Self {
        let group = Group::new(code, memory, config);
        Self { group, waves: Vec::new(), report: Report::default(), work: Work::Workgroup([0; 3]) }
    }

    /// Begins a group of waves in which nothing has been written. The stage then sets what the hardware would.
    pub fn start(&mut self, work: Work, waves: usize) -> Result<(), Fault> {
        self.work = work;
        self.waves.resize_with(waves, || Wave::new(&self.group));
        let reset_waves =
            self.waves.iter_mut().enumerate().try_for_each(|(index, wave)| wave.reset(index, &self.group));
        reset_waves.and_then(|()| self.group.reset(waves)).map_err(|trap| self.fault(0, 0, &trap))
    }

    /// Runs the waves to their ends. `number` varies their order from group to group.
    pub fn finish(&mut self, number: u64) -> Result<(), Fault> {
        self.take_turns(number).map_err(|(wave, trap)| self.fault(wave, self.waves[wave].pc, &trap))?;
        self.waves.iter().for_each(|wave| self.report += wave.report());
        Ok(())
    }

    pub fn fault(&self, wave: usize, pc: usize, trap: &Trap) -> Fault {
        let (inst, Trap { kind, detail }) = (&self.group.code.insts[pc], trap.clone());
        Fault { kind, offset: inst.offset, mnemonic: inst.mnemonic, work: self.work, wave: wave as u32, detail }
    }

    /// An error names the wave.
    fn take_turns(&mut self, number: u64) -> Result<(), (usize, Box<Trap>)> {
        let Config { step_limit, wave_order_seed, .. } = *self.group.config;
        let mut random = SplitMix(wave_order_seed ^ number.rotate_left(32));
        let (mut steps_left, mut next) = (step_limit, 0);
        loop {
            let (first, turn) = match wave_order_seed {
                0 => (next, LONG_TURN),
                _ => (random.below(self.waves.len() as u64) as usize, 1 + random.below(SHORT_TURN)),
            };
            let mut order = (first..self.waves.len()).chain(0..first);
            let Some(index) = order.find(|&index| self.waves[index].state == State::Running) else {
                if self.waves.iter().all(|wave| wave.state == State::Ended) {
                    return Ok(());
                }
                self.group.open_barrier(&mut self.waves);
                continue;
            };
            if steps_left == 0 {
                let trap = new_trap(FaultKind::StepLimit, format_args!("the group ran {step_limit} instructions"));
                return Err((index, trap));
            }
            steps_left -= self.waves[index].run(&mut self.group, turn.min(steps_left)).map_err(|trap| (index, trap))?;
            next = index + 1;
        }
    }
}

struct SplitMix(u64);

impl SplitMix {
    fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ mixed >> 31) % bound
    }
}
