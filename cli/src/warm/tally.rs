//! What a warm-up has done.

use crate::output::{print, tell};
use serde_json::json;
use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

#[derive(Default)]
pub struct Tally {
    pub compiled: usize,
    pub cached: usize,
    /// By reason.
    pub skipped: BTreeMap<String, usize>,
    pub failed: usize,
}

impl Tally {
    pub fn print(&self, time: Duration, as_json: bool) -> io::Result<()> {
        let Self { compiled, cached, skipped: reasons, failed } = self;
        let (skipped, seconds) = (reasons.values().sum::<usize>(), time.as_secs_f64());
        if as_json {
            let object = json!({
                "compiled": compiled, "cached": cached, "skipped": skipped, "failed": failed,
                "skipped_because": reasons, "seconds": seconds,
            });
            return print(format!("{object}\n"));
        }
        reasons.iter().for_each(|(reason, count)| tell(&format!("skipped {count}: {reason}")));
        print(format!("{compiled} compiled, {cached} cached, {skipped} skipped, {failed} failed in {seconds:.2} s\n"))
    }
}
