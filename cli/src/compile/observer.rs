//! Times and dumps passes as they end.

use crate::output::tell;
use std::io::{self, Write};
use std::time::{Duration, Instant};
use wavejit_runtime::Listing;
use wavejit_runtime::internal::{Dump, Observer};

pub const EVERY_PASS: &str = "all";

pub struct Recorder<'a> {
    listing: Option<Listing>,
    /// One for each stage.
    pub texts: Vec<String>,
    dump_after: &'a [String],
    times: Vec<(&'static str, Duration)>,
    pass_start: Instant,
}

impl<'a> Recorder<'a> {
    pub fn new(listing: Option<Listing>, dump_after: &'a [String]) -> Self {
        Self { listing, texts: Vec::new(), dump_after, times: Vec::new(), pass_start: Instant::now() }
    }

    pub fn report(&self, with_times: bool) {
        for pass in self.dump_after.iter().filter(|&pass| pass != EVERY_PASS) {
            if !self.times.iter().any(|(name, _)| name == pass) {
                tell(&format!("{pass} did not run: it is off, or this shader has nothing for it"));
            }
        }
        if with_times {
            let total: Duration = self.times.iter().map(|(_, time)| *time).sum();
            for (name, time) in self.times.iter().chain([&("total", total)]) {
                let (micros, share) = (time.as_secs_f64() * 1e6, time.div_duration_f64(total) * 100.0);
                let _ = writeln!(io::stderr(), "{name:<14}{micros:>11.1} us {share:>5.1}%");
            }
        }
    }
}

impl Observer for Recorder<'_> {
    fn pass_finished(&mut self, name: &'static str, result: &dyn Dump) {
        self.times.push((name, self.pass_start.elapsed()));
        if self.dump_after.iter().any(|pass| pass == name || pass == EVERY_PASS) {
            let _ = writeln!(io::stderr(), "; after {name}\n{}", result.text());
        }
        self.texts.extend(self.listing.and_then(|listing| listing.render(name, result)));
        self.pass_start = Instant::now();
    }
}
