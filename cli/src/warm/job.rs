//! What `warm` and its worker processes say to each other.

use serde::{Deserialize, Serialize};
use std::time::Duration;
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

/// The answer to a job.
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
