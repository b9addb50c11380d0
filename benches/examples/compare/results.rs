//! The figures of a comparison, as text, JSON and CSV.

use crate::drivers::Drivers;
use serde::Serialize;
use serde_json::{Value, json};
use std::io::{self, Write};
use std::time::Duration;
use wavejit_cli::{as_text, harmless};

/// How many of the pipelines with the least speed-up are named.
const WEAKEST: usize = 3;

pub struct Sample {
    pub name: String,
    /// wavejit's, and the peer's.
    pub times: [Duration; 2],
}

impl Sample {
    fn speedup(&self) -> f64 {
        self.times[1].div_duration_f64(self.times[0])
    }
}

pub struct Comparison<'a> {
    pub drivers: &'a Drivers,
    /// At least one.
    pub samples: Vec<Sample>,
    pub left_out: usize,
}

#[derive(Serialize)]
struct Spread<'a> {
    name: &'a str,
    device: &'a str,
    median_ms: f64,
    p99_ms: f64,
    worst_ms: f64,
    total_ms: f64,
}

impl Comparison<'_> {
    /// In ascending order.
    pub fn milliseconds(&self, side: usize) -> Vec<f64> {
        let mut times: Vec<_> = self.samples.iter().map(|sample| sample.times[side].as_secs_f64() * 1e3).collect();
        times.sort_by(f64::total_cmp);
        times
    }

    /// The geometric mean.
    pub fn speedup(&self) -> f64 {
        (self.samples.iter().map(|sample| sample.speedup().ln()).sum::<f64>() / self.samples.len() as f64).exp()
    }

    fn spreads(&self) -> [Spread<'_>; 2] {
        [0, 1].map(|side| {
            let (times, driver) = (self.milliseconds(side), &self.drivers.both[side]);
            let [median_ms, p99_ms, worst_ms] =
                [50, 99, 100].map(|percent| times[(times.len() * percent).div_ceil(100) - 1]);
            Spread {
                name: &driver.name,
                device: &driver.device,
                median_ms,
                p99_ms,
                worst_ms,
                total_ms: times.iter().sum(),
            }
        })
    }

    pub fn json(&self) -> Value {
        let [own, peer] = self.spreads();
        json!({
            "speedup": self.speedup(), "speedup_in_total": peer.total_ms / own.total_ms,
            "target": self.drivers.target.name(), "includes_first_use": !self.drivers.target.is_gpu(),
            "pipelines": self.samples.len(), "left_out": self.left_out, "wavejit": own, "peer": peer,
        })
    }

    pub fn text(&self) -> String {
        let (count, target, spreads) = (self.samples.len(), self.drivers.target, self.spreads());
        let extent = if target.is_gpu() { "creation" } else { "creation and first use" };
        let mut lines = vec![
            format!(
                "{count} pipelines for {}, {} left out; CPU milliseconds of {extent}",
                target.name(),
                self.left_out
            ),
            format!("{:<12}{:>10}{:>10}{:>10}{:>12}", "", "median", "p99", "worst", "total"),
        ];
        lines.extend(spreads.iter().map(|Spread { name, device, median_ms, p99_ms, worst_ms, total_ms }| {
            format!("{name:<12}{median_ms:>10.2}{p99_ms:>10.2}{worst_ms:>10.2}{total_ms:>12.1}  {device}")
        }));
        let mut weakest: Vec<_> = self.samples.iter().collect();
        weakest.sort_by(|a, b| a.speedup().total_cmp(&b.speedup()));
        lines.extend(
            weakest.iter().take(WEAKEST).map(|sample| format!("weakest: {:.2}x {}", sample.speedup(), sample.name)),
        );
        let ([own, peer], speedup) = (&spreads, self.speedup());
        let in_total = peer.total_ms / own.total_ms;
        lines.push(format!(
            "wavejit is {speedup:.2}x as fast as {} (geometric mean; {in_total:.2}x in total)",
            peer.name
        ));
        lines.iter().map(|line| harmless(line)).collect::<Vec<_>>().join("\n")
    }

    pub fn write_csv(&self, out: impl Write) -> io::Result<()> {
        let mut out = csv::Writer::from_writer(out);
        out.write_record(["pipeline", "wavejit_microseconds", "peer_microseconds", "speedup"])?;
        for sample in &self.samples {
            let [own, peer] = sample.times.map(|time| time.as_micros().to_string());
            out.write_record([as_text(&sample.name), own, peer, format!("{:.3}", sample.speedup())])?;
        }
        out.flush()
    }
}
