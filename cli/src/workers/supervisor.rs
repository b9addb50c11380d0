//! Gives jobs to one worker process, and replaces it when it crashes, hangs or eats memory.

use super::{Refusal, SUBCOMMAND, receive, send};
use anyhow::{Context, Result, anyhow};
use indicatif::HumanBytes;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::ffi::OsString;
use std::io::{self, ErrorKind, Read};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::Duration;

/// How often a busy worker is looked at. Time is counted in these, so none passes while `warm` is suspended.
const TICK: Duration = Duration::from_millis(20);
/// A short `--timeout` is meant for pipelines, and not for loading a driver or for its saving its cache.
const LEAST_TIME_TO_START_OR_END: Duration = Duration::from_secs(60);

pub struct Settings {
    pub timeout: Duration,
    pub max_memory: u64,
    /// The variables that choose and set up a Vulkan driver. `None` is wavejit's compiler.
    pub driver: Option<Vec<(&'static str, OsString)>>,
}

pub struct Supervisor<'a> {
    settings: &'a Settings,
    /// Started when first needed.
    worker: Option<Worker>,
}

impl<'a> Supervisor<'a> {
    pub fn new(settings: &'a Settings) -> Self {
        Self { settings, worker: None }
    }

    /// An error means that no job can be done.
    pub fn run<Answer: DeserializeOwned>(&mut self, job: &impl Serialize) -> Result<Result<Answer, Refusal>> {
        let mut worker = match self.worker.take() {
            Some(worker) => worker,
            None => Worker::start(self.settings)?,
        };
        worker.time_left = self.settings.timeout;
        match send(&worker.channel, job).and_then(|()| receive(&mut worker)) {
            Ok(outcome) => {
                // What one job leaks must not be held against a later one.
                self.worker = Some(worker).filter(|worker| worker.resident_bytes() <= self.settings.max_memory / 2);
                Ok(outcome)
            }
            Err(error) => Ok(Err(Refusal::Failed(worker.explain(&error, self.settings.timeout)))),
        }
    }
}

struct Worker {
    process: Child,
    channel: UnixStream,
    time_left: Duration,
    max_memory: u64,
}

impl Worker {
    fn start(settings: &Settings) -> Result<Self> {
        let (channel, far_end) = UnixStream::pair()?;
        channel.set_read_timeout(Some(TICK))?;
        channel.set_write_timeout(Some(settings.timeout.max(LEAST_TIME_TO_START_OR_END)))?;
        // This very program, even if an upgrade has replaced its file. Drivers print, and our output may be JSON.
        let process = Command::new("/proc/self/exe")
            .arg0("wavejit")
            .arg(SUBCOMMAND)
            .args(settings.driver.is_some().then_some("--vulkan"))
            .envs(settings.driver.iter().flatten().cloned())
            .stdin(OwnedFd::from(far_end))
            .stdout(io::stderr())
            .spawn()
            .context("no worker process can be started")?;
        let time_left = settings.timeout.max(LEAST_TIME_TO_START_OR_END);
        let mut worker = Self { process, channel, time_left, max_memory: settings.max_memory };
        match receive::<Result<(), String>>(&mut worker) {
            Ok(Ok(())) => Ok(worker),
            Ok(Err(why)) => Err(anyhow!(why).context("the driver cannot be used")),
            Err(error) => Err(anyhow!(worker.explain(&error, time_left)).context("a worker process could not start")),
        }
    }

    fn resident_bytes(&self) -> u64 {
        let pages = std::fs::read_to_string(format!("/proc/{}/statm", self.process.id())).unwrap_or_default();
        pages.split(' ').nth(1).and_then(|pages| pages.parse().ok()).unwrap_or(0) * rustix::param::page_size() as u64
    }

    /// Ends the process, and says what became of it.
    fn explain(&mut self, error: &io::Error, timeout: Duration) -> String {
        // It may be dead already, and then its status stands.
        let _ = self.process.kill();
        match (error.kind(), self.process.wait()) {
            (ErrorKind::TimedOut | ErrorKind::WouldBlock, _) => format!("no result after {timeout:?} (see --timeout)"),
            (ErrorKind::OutOfMemory, _) => {
                format!("it took more than {} (see --max-memory)", HumanBytes(self.max_memory))
            }
            (_, Ok(status)) => format!("its worker process crashed ({status})"),
            (_, Err(_)) => format!("its worker process was lost: {error}"),
        }
    }
}

/// Waits for what the worker says, while it keeps to its limits.
impl Read for Worker {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.channel.read(buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    self.time_left = self.time_left.saturating_sub(TICK)
                }
                result => return result,
            }
            if self.time_left.is_zero() {
                return Err(ErrorKind::TimedOut.into());
            } else if self.resident_bytes() > self.max_memory {
                return Err(ErrorKind::OutOfMemory.into());
            } else if self.process.try_wait()?.is_some() {
                // A process that the driver started may still hold the socket.
                return self.channel.read(buffer).or(Ok(0));
            }
        }
    }
}

/// Lets a driver save its cache first.
impl Drop for Worker {
    fn drop(&mut self) {
        self.time_left = LEAST_TIME_TO_START_OR_END;
        let _ = self.channel.shutdown(Shutdown::Write).and_then(|()| io::copy(self, &mut io::sink()));
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
