//! `wavejit warm-worker`: the process that compiles, so that a pipeline that brings it down costs only itself.
//!
//! Its standard input is a socket to `warm`. It writes no cache of wavejit's, so a kill leaves no damage.

use super::job::{Job, Made, Outcome, Refusal, StageStatistics, receive, send};
use crate::replay::Replayer;
use anyhow::Result;
use rustix::process::{Resource, Rlimit, Signal, set_parent_process_death_signal, setrlimit};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::Instant;
use wavejit_runtime::internal::decode_request;
use wavejit_runtime::{Config, Runtime};

#[derive(clap::Args)]
#[command(hide = true)]
pub struct Arguments {
    /// Opens the Vulkan driver that the environment names
    #[arg(long)]
    vulkan: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    set_parent_process_death_signal(Some(Signal::KILL))?;
    setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
    // If the machine runs short of memory, this is the process to lose. Where that is refused, the kernel guesses.
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    let channel = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut replayer = match arguments.vulkan.then(Replayer::new).transpose() {
        Ok(replayer) => replayer,
        Err(error) => return Ok(send(&channel, &Outcome::Err(error.into()))?),
    };
    send(&channel, &Outcome::Ok(Made::default()))?;

    let runtime = Runtime::new(Config::default());
    while let Ok(job) = receive(&channel) {
        let outcome = match (job, &mut replayer) {
            (Job::Compile(request), _) => compile(&runtime, &request),
            (Job::Replay { recording, with_statistics }, Some(replayer)) => replayer.replay(recording, with_statistics),
            (Job::Replay { .. }, None) => Err(Refusal::Failed("this worker has no driver".into())),
        };
        send(&channel, &outcome)?;
    }
    Ok(())
}

fn compile(runtime: &Runtime, request: &[u8]) -> Outcome {
    let (request, start) = (decode_request(request)?, Instant::now());
    let binary = runtime.compile_direct(request)?;
    let time = start.elapsed();
    let stages = binary.stages().map(|stage| StageStatistics {
        stage: stage.metadata().stage.name().into(),
        values: stage.statistics().iter().map(|(name, value)| (name.into(), value.to_string())).collect(),
    });
    Ok(Made { binary: binary.serialize(), time, stages: stages.collect() })
}
