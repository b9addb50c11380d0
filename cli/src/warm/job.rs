//! What `warm` and its worker processes say to each other.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::io::{self, Read, Write};
use std::time::Duration;
use wavejit_runtime::ErrorKind;
use wavejit_runtime::fossilize::Recording;

#[derive(Serialize, Deserialize)]
pub enum Job {
    /// A request with its modules, for wavejit's compiler.
    Compile(#[serde(with = "serde_bytes")] Vec<u8>),
    Replay {
        recording: Recording,
        with_statistics: bool,
    },
}

/// The answer to a job. A worker's first message is one too, and says whether it can work at all.
pub type Outcome = Result<Made, Refusal>;

#[derive(Default, Serialize, Deserialize)]
pub struct Made {
    /// Serialized. A driver keeps its own.
    #[serde(with = "serde_bytes")]
    pub binary: Vec<u8>,
    pub time: Duration,
    pub stages: Vec<StageStatistics>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct StageStatistics {
    pub stage: String,
    /// Names and numbers.
    pub values: Vec<(String, String)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Refusal {
    /// Nothing is wrong with the input. Reasons are counted, so they do not say which input it was.
    Skipped(String),
    Failed(String),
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

pub fn send(mut channel: impl Write, message: &impl Serialize) -> io::Result<()> {
    let bytes = rmp_serde::to_vec(message).map_err(io::Error::other)?;
    channel.write_all(&(bytes.len() as u64).to_le_bytes())?;
    channel.write_all(&bytes)
}

pub fn receive<T: DeserializeOwned>(mut channel: impl Read) -> io::Result<T> {
    let (mut length, mut bytes) = ([0; 8], Vec::new());
    channel.read_exact(&mut length)?;
    channel.take(u64::from_le_bytes(length)).read_to_end(&mut bytes)?;
    rmp_serde::from_slice(&bytes).map_err(io::Error::other)
}
