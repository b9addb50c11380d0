//! Runs a dispatch: workgroups over host threads, and a workgroup's waves in turns.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::exec::{Group, State, Wave};
use crate::fault::{Trap, new_trap};
use crate::{Config, Dispatch, Fault, FaultKind, Memory, Program, Report};

/// Turns end, so that a wave which spins on another's store lets that one run.
const LONG_TURN: u64 = 8192;
const SHORT_TURN: u64 = 48;

/// Runs every workgroup of `dispatch`. If several fault, the result is the fault of the first.
pub fn run(program: &Program, dispatch: &Dispatch, memory: &Memory, config: &Config) -> Result<Report, Fault> {
    let count = dispatch.groups.iter().fold(1u64, |count, &groups| count.saturating_mul(groups.into()));
    let next = AtomicU64::new(0);
    let work = || {
        let mut runner = Runner::new(program, dispatch, memory, config);
        // Groups start in order, so one may wait for an earlier one.
        while let Ok(index) = next.fetch_update(Relaxed, Relaxed, |index| (index < count).then(|| index + 1)) {
            if let Err(fault) = runner.run_group(index) {
                next.store(count, Relaxed);
                return Err((index, fault));
            }
        }
        Ok(runner.report)
    };
    let results: Vec<_> = std::thread::scope(|scope| {
        let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, work).ok();
        let helpers: Vec<_> = (1..count.min(config.threads as u64)).filter_map(spawn).collect();
        let joined =
            helpers.into_iter().map(|helper| helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        std::iter::once(work()).chain(joined).collect()
    });
    if let Some((_, fault)) = results.iter().filter_map(|result| result.as_ref().err()).min_by_key(|(index, _)| index) {
        return Err(fault.clone());
    }
    let mut total = Report::default();
    results.into_iter().flatten().for_each(|report| total += report);
    Ok(total)
}

/// One thread's state, reused from group to group.
struct Runner<'a> {
    dispatch: &'a Dispatch<'a>,
    group: Group<'a>,
    waves: Vec<Wave<'a>>,
    report: Report,
}

impl<'a> Runner<'a> {
    fn new(program: &'a Program, dispatch: &'a Dispatch, memory: &'a Memory, config: &'a Config) -> Self {
        let waves = (0..program.info.waves() as usize).map(|index| Wave::new(&program.info, index)).collect();
        Self { dispatch, group: Group::new(program, memory, config), waves, report: Report::default() }
    }

    fn run_group(&mut self, index: u64) -> Result<(), Fault> {
        let Dispatch { user_sgprs, base, groups } = *self.dispatch;
        let [width, height, _] = groups.map(u64::from);
        let position = [index % width, index / width % height, index / width / height];
        let id = std::array::from_fn(|axis| base[axis].wrapping_add(position[axis] as u32));
        self.group.reset();
        for wave in &mut self.waves {
            wave.launch(&self.group, user_sgprs, id);
        }
        self.take_turns(index).map_err(|(wave, trap)| {
            let inst = &self.group.program.insts[self.waves[wave].pc];
            let Trap { kind, detail } = *trap;
            Fault { kind, offset: inst.offset, mnemonic: inst.mnemonic, group: id, wave: wave as u32, detail }
        })?;
        self.waves.iter().for_each(|wave| self.report += wave.report());
        Ok(())
    }

    /// An error names the wave.
    fn take_turns(&mut self, group_index: u64) -> Result<(), (usize, Box<Trap>)> {
        let Config { step_limit, wave_order_seed, .. } = *self.group.config;
        let mut random = SplitMix(wave_order_seed ^ group_index.rotate_left(32));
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
                return Err((
                    index,
                    new_trap(FaultKind::StepLimit, format_args!("the workgroup ran {step_limit} instructions")),
                ));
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
