//! Measures how compile time and peak memory grow when a shader grows tenfold along one dimension.
//!
//! `cargo run --release -p wavejit-tests --example growth -- [vertex|fragment] [TARGET]...`

use peak_alloc::PeakAlloc;
use std::error::Error;
use std::process::ExitCode;
use std::time::Duration;
use wavejit_compiler::{Compiler, Dump, Observer, Options, Request, State, Target};
use wavejit_tests::harness;
use wavejit_tests::shapes::Shape;
use wavejit_tests::stages::Stages;

const MAX_GROWTH: f64 = 15.0;
const RUNS: usize = 9;

#[global_allocator]
static ALLOCATOR: PeakAlloc = PeakAlloc;

/// Unlike the wall clock, this stands still while another process has the core.
fn cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live value.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Finds the pass that takes longest.
struct Slowest {
    last: Duration,
    pass: (Duration, &'static str),
}

impl Observer for Slowest {
    fn pass_finished(&mut self, name: &'static str, _: &dyn Dump) {
        self.pass = self.pass.max((cpu_time() - self.last, name));
        self.last = cpu_time();
    }
}

struct Cost {
    milliseconds: f64,
    kibibytes: f64,
    slowest_pass: &'static str,
}

/// For each module, the fastest of several compiles and the most memory that one held. They take
/// turns, so that a slow spell of the machine meets both. Each starts cold: a compiler keeps its
/// buffers only up to a bound, so a used one would spare only the small module its page faults.
fn costs(modules: [Vec<u8>; 2], target: Target) -> wavejit_compiler::Result<[Cost; 2]> {
    let (options, state) = (Options::new(target).with_verify(false), State::default());
    let mut costs = [(); 2].map(|()| Cost { milliseconds: f64::MAX, kibibytes: 0.0, slowest_pass: "" });
    for _ in 0..RUNS {
        for (module, cost) in modules.iter().zip(&mut costs) {
            let compiler = &mut Compiler::default();
            // SAFETY: it only returns free pages to the system.
            unsafe { libc::malloc_trim(0) };
            let stages = Stages::alone(Request { options, ..Request::new(module, target) }, &state);
            ALLOCATOR.reset_peak_usage();
            let (before, start) = (ALLOCATOR.current_usage(), cpu_time());
            let mut slowest = Slowest { last: start, pass: (Duration::ZERO, "") };
            stages.compile_on(compiler, &mut slowest)?;
            let milliseconds = (cpu_time() - start).as_secs_f64() * 1e3;
            if milliseconds < cost.milliseconds {
                (cost.milliseconds, cost.slowest_pass) = (milliseconds, slowest.pass.1);
            }
            cost.kibibytes = cost.kibibytes.max((ALLOCATOR.peak_usage() - before) as f64 / 1024.0);
        }
    }
    Ok(costs)
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let mut within_bound = true;
    let (stage, names) = harness::stage_and_arguments();
    for target in harness::targets_named(&names)? {
        println!(
            "{:20} {:>6} {:>9} {:>7} {:>9} {:>7}  slowest pass",
            target.name(),
            "size",
            "ms",
            "growth",
            "KiB",
            "growth"
        );
        for shape in Shape::ALL {
            let (name, size) = (format!("{shape:?}"), shape.large_size());
            match costs([size / 10, size].map(|size| shape.module(stage, size)), target) {
                Ok([small, Cost { milliseconds, kibibytes, slowest_pass }]) => {
                    let (time, memory) = (milliseconds / small.milliseconds, kibibytes / small.kibibytes);
                    let verdict = if time.max(memory) > MAX_GROWTH { "  OVER" } else { "" };
                    println!(
                        "{name:20} {size:6} {milliseconds:9.2} {time:6.1}x {kibibytes:9.0} {memory:6.1}x  {slowest_pass}{verdict}"
                    );
                    within_bound &= verdict.is_empty();
                }
                Err(error) => {
                    println!("{name:20} {size:6} refused: {error}");
                    within_bound = false;
                }
            }
        }
    }
    Ok(if within_bound { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
