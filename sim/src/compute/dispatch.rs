//! Launches a dispatch's workgroups, over host threads.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::fault::Result;
use crate::float_state::with_default_floats;
use crate::schedule::Runner;
use crate::{Config, Fault, Hazard, Memory, Program, Report, Work, first_lanes};

/// One launch of a program.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dispatch<'a> {
    /// Values for s0 and on. User SGPRs that RSRC2 counts beyond these start as poison.
    pub user_sgprs: &'a [u32],
    /// The id of the first workgroup.
    pub base: [u32; 3],
    /// Workgroups along each axis.
    pub groups: [u32; 3],
}

/// Runs every workgroup of `dispatch`. If several fault, the result is the fault of the first.
pub fn run(program: &Program, dispatch: &Dispatch, memory: &Memory, config: &Config) -> Result<Report, Fault> {
    let count = dispatch.groups.iter().fold(1u64, |count, &groups| count.saturating_mul(groups.into()));
    let next = AtomicU64::new(0);
    let run_groups = || {
        let mut runner = Runner::new(&program.code, memory, config);
        // Groups start in order, so one may wait for an earlier one.
        while let Ok(index) = next.fetch_update(Relaxed, Relaxed, |index| (index < count).then(|| index + 1)) {
            if let Err(fault) = run_group(&mut runner, program, dispatch, index) {
                next.store(count, Relaxed);
                return Err((index, fault));
            }
        }
        Ok(runner.report)
    };
    let work = || with_default_floats(run_groups);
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

fn run_group(runner: &mut Runner, program: &Program, dispatch: &Dispatch, index: u64) -> Result<(), Fault> {
    let Program { info, code } = program;
    let [columns, rows, _] = dispatch.groups.map(u64::from);
    let position = [index % columns, index / columns % rows, index / columns / rows];
    let [x, y, z] = std::array::from_fn(|axis| dispatch.base[axis].wrapping_add(position[axis] as u32));
    runner.start(Work::Workgroup([x, y, z]), info.waves() as usize)?;
    check_sgpr_count(program, runner.group.config).map_err(|trap| runner.fault(0, 0, &trap))?;

    let [width, height, _] = info.workgroup_size;
    let enabled_ids = u32::MAX >> (32 - 10 * info.local_id_axes());
    let local_id = |i: u32| ((i % width) | (i / width % height) << 10 | (i / width / height) << 20) & enabled_ids;
    for (wave, number) in runner.waves.iter_mut().zip(0..) {
        let tg_size = info.waves() | number << 20 | u32::from(number == 0) << 31;
        let system = [x, y, z, tg_size].into_iter().zip(info.system_sgprs());
        wave.set_user_sgprs(0, dispatch.user_sgprs);
        wave.set_sgprs(code.setup.user_sgprs, system.filter_map(|(value, on)| on.then_some(value)));

        let first = number * info.wave_size;
        let lanes = first_lanes((info.invocations() - first).min(info.wave_size) as usize);
        wave.set_exec(lanes);
        wave.set_vgpr(0, lanes, |lane| local_id(first + lane as u32));
    }
    runner.finish(index)
}

fn check_sgpr_count(Program { info, code }: &Program, config: &Config) -> Result {
    let count = code.setup.user_sgprs + info.system_sgprs().iter().filter(|&&enabled| enabled).count();
    if info.chip.needs_16_sgprs && info.wave_size == 32 && count < 16 {
        let chip = info.chip.name();
        let detail = format_args!("{chip} needs 16 user and system SGPRs in wave32, and RSRC2 has {count}");
        Hazard::FewSgprs.raise(config, detail)?;
    }
    Ok(())
}
