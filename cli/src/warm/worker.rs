//! What `warm`'s worker processes do. They write no cache of wavejit's, so a kill leaves no damage.

use super::job::{Job, Made, StageStatistics};
use crate::replay::Replayer;
use crate::workers::{self, Refusal};
use anyhow::Result;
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
    let runtime = Runtime::new(Config::default());
    let answer = |replayer: &mut Option<Replayer>, job| match (job, replayer) {
        (Job::Compile(request), _) => compile(&runtime, &request),
        (Job::Replay { recording, with_statistics }, Some(replayer)) => {
            let objects = replayer.replay(recording, with_statistics)?;
            let stages = if with_statistics { objects.statistics()? } else { Vec::new() };
            Ok(Made { binary: Vec::new(), time: objects.compile_time, stages })
        }
        (Job::Replay { .. }, None) => Err(Refusal::Failed("this worker has no driver".into())),
    };
    Ok(workers::serve(|| arguments.vulkan.then(Replayer::new).transpose(), answer)?)
}

fn compile(runtime: &Runtime, request: &[u8]) -> Result<Made, Refusal> {
    let (request, start) = (decode_request(request)?, Instant::now());
    let binary = runtime.compile_direct(request)?;
    let time = start.elapsed();
    let stages = binary.stages().map(|stage| StageStatistics {
        stage: stage.metadata().stage.name().into(),
        values: stage.statistics().iter().map(|(name, value)| (name.into(), value.to_string())).collect(),
    });
    Ok(Made { binary: binary.serialize(), time, stages: stages.collect() })
}
