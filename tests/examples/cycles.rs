//! Shows what each optional pass is worth on the simulator: instructions run and cycles estimated,
//! with that pass off over with all on. The estimate compares schedules; it does not predict time.
//!
//! `cargo run -p wavejit-tests --example cycles -- [gfx1100] [gfx1100-wave64]`

use std::error::Error;
use wavejit_compiler::{OptionalPass, PassSet, Target};
use wavejit_sim::Report;
use wavejit_tests::harness::{self, Failure, Job, bytes};
use wavejit_tests::tools;

const WORDS: usize = 8192;

fn jobs() -> [(&'static str, Job); 4] {
    let mut rng = fastrand::Rng::with_seed(1);
    let numbers = bytes((0..WORDS).map(|_| rng.f32().to_bits() ^ rng.u32(..8)));
    let job = |source: &str, buffers: usize, push_constants: &[u32]| Job {
        module: tools::glsl(source),
        buffers: vec![numbers.clone(); buffers],
        push_constants: bytes(push_constants.iter().copied()),
        groups: 2,
        ..Job::default()
    };
    [
        ("matrix product", job(include_str!("../../benches/shaders/typical.comp"), 4, &[64, 32, 128, 0, 0])),
        ("prefix sum", job(include_str!("../shaders/prefix_sum.comp"), 1, &[])),
        ("blur", job(include_str!("../shaders/blur.comp"), 2, &[128, 12, 0])),
        ("hash search", job(include_str!("../shaders/search.comp"), 2, &[1024])),
    ]
}

fn measure(job: &Job, target: Target, disabled: PassSet) -> Result<Report, Failure> {
    let binary = job.compile(harness::checked(target).with_disabled(disabled))?;
    Ok(job.simulate(&binary, &harness::simulator_config(), &|addresses| job.describe(addresses))?.1)
}

fn row(title: &str, cells: impl Iterator<Item = String>) {
    println!("{title:18}{}", cells.map(|cell| format!("{cell:>20}")).collect::<String>());
}

fn main() -> Result<(), Box<dyn Error>> {
    let (jobs, names): (_, Vec<String>) = (jobs(), std::env::args().skip(1).collect());
    for target in harness::targets_named(&names)?.into_iter().filter(|target| target.is_gpu()) {
        let with = |disabled: PassSet| -> Result<Vec<Report>, Failure> {
            jobs.iter().map(|(_, job)| measure(job, target, disabled)).collect()
        };
        let all_on = with(PassSet::default())?;
        row(target.name(), jobs.iter().map(|(name, _)| name.to_string()));
        row("", jobs.iter().map(|_| "instrs   cycles".into()));
        row("all on", all_on.iter().map(|report| format!("{} {:8}", report.instructions, report.cycles)));
        for switch in OptionalPass::ALL {
            let ratios = with(PassSet::default().with(switch))?.into_iter().zip(&all_on).map(|(off, on)| {
                let ratio = |off: u64, on: u64| off as f64 / on as f64;
                format!("{:.2}x {:7.2}x", ratio(off.instructions, on.instructions), ratio(off.cycles, on.cycles))
            });
            row(&format!("no {}", switch.name()), ratios);
        }
    }
    Ok(())
}
