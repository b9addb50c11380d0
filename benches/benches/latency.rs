//! The spread of cold compile times, tail included: for each pass, through the C ABI and through Vulkan.
//! Criterion estimates a typical time, so this keeps every sample itself.

use anyhow::Result;
use std::env;
use std::time::{Duration, Instant};
use wavejit::WJ_RUNTIME_NO_MEMORY_CACHE;
use wavejit_benches::abi::{Call, Library};
use wavejit_benches::{Shader, chosen_shaders, is_measuring, target};
use wavejit_cli::replay::{Device, Replayer};
use wavejit_runtime::Runtime;
use wavejit_runtime::internal::{Compiler, Dump, Observer};

/// A few shaders are compiled again and again, until a 99th percentile means something.
const MIN_SAMPLES: usize = 600;
/// Other drivers can be a hundred times slower.
const MAX_VULKAN_TIME: Duration = Duration::from_secs(10);

type Sample<'a> = (Duration, &'a Shader);

fn main() -> Result<()> {
    // SAFETY: there is no other thread yet.
    unsafe {
        env::set_var("WAVEJIT_CACHE", "off");
        env::set_var("MESA_SHADER_CACHE_DISABLE", "true");
        env::set_var("__GL_SHADER_DISK_CACHE", "0");
    }
    let target = target()?;
    let shaders = chosen_shaders(target)?;
    let rounds = if is_measuring() { MIN_SAMPLES.div_ceil(shaders.len()) } else { 1 };
    let every_round = || shaders.iter().cycle().take(rounds * shaders.len());
    println!("{} shaders for {}, {rounds} times each; microseconds", shaders.len(), target.name());
    println!("{:<14}{:>8}{:>10}{:>10}{:>10}{:>10}  worst shader", "", "samples", "mean", "median", "p99", "worst");

    for (pass, samples) in Compiler::PASSES.iter().zip(time_passes(every_round())?) {
        print_row(pass, samples);
    }

    let library = Library::new(WJ_RUNTIME_NO_MEMORY_CACHE, None);
    let through_abi = every_round().map(|shader| {
        let (call, start) = (Call::new(&shader.request), Instant::now());
        library.compile(&call);
        (start.elapsed(), shader)
    });
    print_row("C ABI", through_abi.collect());

    match time_vulkan(&shaders, rounds) {
        Ok((device, samples)) => {
            print_row("Vulkan", samples);
            println!("The Vulkan device is {device}. A driver may leave part of its compiling to the first use.");
        }
        Err(error) => println!("Vulkan skipped: {error}. VK_DRIVER_FILES names a driver."),
    }
    Ok(())
}

/// By pass. One that runs twice in a compile gives one sample, and one that does not run gives none.
fn time_passes<'a>(shaders: impl Iterator<Item = &'a Shader>) -> Result<Vec<Vec<Sample<'a>>>> {
    struct Timer(Vec<(&'static str, Instant)>);
    impl Observer for Timer {
        fn pass_finished(&mut self, name: &'static str, _: &dyn Dump) {
            self.0.push((name, Instant::now()));
        }
    }
    let (runtime, mut timer) = (Runtime::new(Default::default()), Timer(Vec::new()));
    let mut samples = vec![Vec::new(); Compiler::PASSES.len()];
    for shader in shaders {
        timer.0.clear();
        timer.0.push(("", Instant::now()));
        runtime.compile_observed(shader.request.clone(), &mut timer)?;
        for (pass, samples) in Compiler::PASSES.iter().zip(&mut samples) {
            let runs = timer.0.windows(2).filter(|ends| ends[1].0 == *pass).map(|ends| ends[1].1 - ends[0].1);
            samples.extend(runs.reduce(|first, second| first + second).map(|time| (time, shader)));
        }
    }
    Ok(samples)
}

/// Each round has a new device, because drivers remember pipelines.
fn time_vulkan(shaders: &[Shader], rounds: usize) -> Result<(String, Vec<Sample<'_>>)> {
    let (start, mut name, mut samples) = (Instant::now(), String::new(), Vec::new());
    for round in (0..rounds).take_while(|_| start.elapsed() < MAX_VULKAN_TIME) {
        let mut replayer = Replayer::new()?;
        name = replayer.device().map(Device::name).unwrap_or_default();
        for (shader, recording) in shaders.iter().filter_map(|shader| Some((shader, shader.recording.clone()?))) {
            match replayer.replay(recording, false) {
                Ok(objects) => samples.push((objects.compile_time, shader)),
                Err(refusal) if round == 0 => eprintln!("Vulkan left out {}: {refusal}", shader.name),
                Err(_) => {}
            }
        }
    }
    Ok((name, samples))
}

fn print_row(name: &str, mut samples: Vec<Sample>) {
    samples.sort_by_key(|sample| sample.0);
    let Some((_, worst_shader)) = samples.last() else { return };
    let micros = |time: Duration| time.as_secs_f64() * 1e6;
    let mean = micros(samples.iter().map(|sample| sample.0).sum()) / samples.len() as f64;
    let [median, p99, worst] =
        [50, 99, 100].map(|percent| micros(samples[(samples.len() * percent).div_ceil(100) - 1].0));
    println!("{name:<14}{:>8}{mean:>10.1}{median:>10.1}{p99:>10.1}{worst:>10.1}  {}", samples.len(), worst_shader.name);
}
