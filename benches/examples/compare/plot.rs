//! For each driver, the share of pipelines that compile within a time.

use crate::results::Comparison;
use wavejit_cli::harmless;

const COLORS: [&str; 2] = ["#0072b2", "#d55e00"];
/// The area of the curves, in a picture of 640 by 360.
const LEFT: f64 = 56.0;
const RIGHT: f64 = 612.0;
const TOP: f64 = 40.0;
const BOTTOM: f64 = 310.0;

pub fn svg(comparison: &Comparison) -> String {
    let times = [0, 1].map(|side| comparison.milliseconds(side));
    let decades = times.iter().flatten().map(|time| time.log10());
    let first = decades.clone().fold(f64::MAX, f64::min).floor();
    let last = decades.fold(f64::MIN, f64::max).ceil().max(first + 1.0);
    let x = |decade: f64| LEFT + (RIGHT - LEFT) * (decade - first) / (last - first);
    let y = |share: f64| BOTTOM - (BOTTOM - TOP) * share;
    let grid_line =
        |[x1, y1, x2, y2]: [f64; 4]| format!(r##"<path d="M{x1:.1} {y1:.1}L{x2:.1} {y2:.1}" stroke="#ddd"/>"##);

    let (count, target) = (comparison.samples.len(), comparison.drivers.target.name());
    let title = format!("{count} pipelines for {target}: wavejit is {:.1} times as fast", comparison.speedup());
    let mut parts = vec![
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 360" font-family="sans-serif" font-size="13">"#
            .into(),
        r#"<rect width="640" height="360" fill="white"/>"#.into(),
        label(LEFT, TOP - 18.0, "start", "black", &title),
        label(
            LEFT.midpoint(RIGHT),
            BOTTOM + 40.0,
            "middle",
            "black",
            "Share of pipelines that compile within this CPU time",
        ),
    ];
    for decade in first as i32..=last as i32 {
        let (at, digits) = (x(decade.into()), (-decade).max(0) as usize);
        parts.push(grid_line([at, TOP, at, BOTTOM]));
        parts.push(label(at, BOTTOM + 18.0, "middle", "black", &format!("{:.digits$} ms", 10f64.powi(decade))));
    }
    for percent in (0..=100).step_by(25) {
        let at = y(f64::from(percent) / 100.0);
        parts.push(grid_line([LEFT, at, RIGHT, at]));
        parts.push(label(LEFT - 6.0, at + 4.0, "end", "black", &format!("{percent}%")));
    }
    for (side, (times, color)) in times.iter().zip(COLORS).enumerate() {
        let step = |(below, time): (usize, &f64)| {
            format!("H{:.1}V{:.1}", x(time.log10()), y((below + 1) as f64 / count as f64))
        };
        let steps: String = times.iter().enumerate().map(step).collect();
        let start = x(times[0].log10());
        parts.push(format!(r#"<path d="M{start:.1} {BOTTOM}{steps}" fill="none" stroke="{color}" stroke-width="2"/>"#));
        parts.push(label(
            RIGHT - 8.0,
            BOTTOM - 30.0 + 18.0 * side as f64,
            "end",
            color,
            &comparison.drivers.both[side].name,
        ));
    }
    parts.join("\n") + "\n</svg>\n"
}

fn label(x: f64, y: f64, anchor: &str, color: &str, text: &str) -> String {
    let text = harmless(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}" fill="{color}">{text}</text>"#)
}
