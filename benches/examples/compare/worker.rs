//! The process that holds a driver and times it.

use crate::first_use;
use anyhow::Result;
use ash::vk;
use serde::{Deserialize, Serialize};
use std::time::Duration;
use wavejit_cli::replay::{Device, Replayer};
use wavejit_cli::workers::{self, Refusal};
use wavejit_runtime::fossilize::Recording;

#[derive(Serialize, Deserialize)]
pub enum Job {
    Describe,
    Time { recording: Recording, with_first_use: bool },
}

/// What a driver compiles for.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Machine {
    Cpu,
    Amd,
    Other,
}

#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub time: Duration,
    pub device: String,
    pub machine: Machine,
}

pub fn serve() -> Result<()> {
    Ok(workers::serve(Replayer::new, answer)?)
}

fn answer(replayer: &mut Replayer, job: Job) -> Result<Answer, Refusal> {
    let Job::Time { mut recording, with_first_use } = job else {
        return replayer
            .device()
            .map(|device| describe(device, Duration::ZERO))
            .ok_or(Refusal::Failed("no device".into()));
    };
    let draw = if with_first_use { first_use::prepare(&mut recording) } else { None };
    let objects = replayer.replay(recording, false)?;
    let first_use = with_first_use.then(|| first_use::time(&objects, draw.as_ref())).transpose();
    let first_use = first_use.map_err(|error| Refusal::Failed(format!("at its first use the driver says: {error}")))?;
    Ok(describe(objects.device, objects.compile_time + first_use.unwrap_or_default()))
}

fn describe(device: &Device, time: Duration) -> Answer {
    const AMD: u32 = 0x1002;
    let machine = match device.properties {
        vk::PhysicalDeviceProperties { vendor_id: AMD, .. } => Machine::Amd,
        vk::PhysicalDeviceProperties { device_type: vk::PhysicalDeviceType::CPU, .. } => Machine::Cpu,
        _ => Machine::Other,
    };
    Answer { time, device: device.name(), machine }
}
