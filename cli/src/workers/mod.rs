//! Worker processes, so that a pipeline that brings one down costs only itself.
//!
//! A worker is this same program, with a socket as its standard input. Its first message says whether it can work at
//! all, and each further one answers a job.

mod supervisor;

pub use supervisor::{Settings, Supervisor};

use rustix::process::{Resource, Rlimit, Signal, set_parent_process_death_signal, setrlimit};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use wavejit_runtime::ErrorKind;

/// A worker's first argument.
pub const SUBCOMMAND: &str = "warm-worker";

#[derive(Clone, Serialize, Deserialize)]
pub enum Refusal {
    /// Nothing is wrong with the input. Reasons are counted, so they do not say which input it was.
    Skipped(String),
    Failed(String),
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Skipped(why) | Self::Failed(why)) = self;
        f.write_str(why)
    }
}

impl From<wavejit_runtime::Error> for Refusal {
    fn from(error: wavejit_runtime::Error) -> Self {
        let message = error.to_string();
        match error.kind() {
            ErrorKind::Unsupported | ErrorKind::LimitExceeded | ErrorKind::NotFound => {
                Self::Skipped(message.rsplit_once(" (at word ").map_or(&*message, |(reason, _)| reason).to_owned())
            }
            _ => Self::Failed(message),
        }
    }
}

impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Self {
        error.downcast::<wavejit_runtime::Error>().map_or_else(|other| Self::Failed(format!("{other:#}")), Self::from)
    }
}

fn send(mut channel: impl Write, message: &impl Serialize) -> io::Result<()> {
    let bytes = rmp_serde::to_vec(message).map_err(io::Error::other)?;
    channel.write_all(&(bytes.len() as u64).to_le_bytes())?;
    channel.write_all(&bytes)
}

fn receive<T: DeserializeOwned>(mut channel: impl Read) -> io::Result<T> {
    let (mut length, mut bytes) = ([0; 8], Vec::new());
    channel.read_exact(&mut length)?;
    channel.take(u64::from_le_bytes(length)).read_to_end(&mut bytes)?;
    rmp_serde::from_slice(&bytes).map_err(io::Error::other)
}

/// The whole life of a worker.
pub fn serve<State, Job: DeserializeOwned, Answer: Serialize>(
    start: impl FnOnce() -> anyhow::Result<State>,
    answer: impl Fn(&mut State, Job) -> Result<Answer, Refusal>,
) -> io::Result<()> {
    set_parent_process_death_signal(Some(Signal::KILL))?;
    setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
    // If the machine runs short of memory, this is the process to lose. Where that is refused, the kernel guesses.
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    let channel = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let state = start().map_err(|error| format!("{error:#}"));
    send(&channel, &state.as_ref().map(drop))?;
    let Ok(mut state) = state else { return Ok(()) };
    while let Ok(job) = receive(&channel) {
        send(&channel, &answer(&mut state, job))?;
    }
    Ok(())
}
