//! `wavejit report`, in the manner of Mesa's shader-db.

use super::{Shader, TIME, Table};
use crate::output::{harmless, print};
use anyhow::{Context, Result, ensure};
use std::collections::HashSet;
use std::path::PathBuf;

/// For all other statistics, less is better.
const MORE_IS_BETTER: [&str; 3] = ["Subgroups per SIMD", "MaxWaves", "VOPD"];

/// Says what got better and worse between two runs of `warm --stats`
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_name = "OLD.csv")]
    old: PathBuf,
    #[arg(value_name = "NEW.csv")]
    new: PathBuf,
    /// How many shaders to name in each list
    #[arg(long, value_name = "N", default_value = "5")]
    top: usize,
}

/// One statistic of one shader.
struct Change<'a> {
    shader: &'a Shader,
    source: &'a str,
    old: f64,
    new: f64,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let read = |path: &PathBuf| Table::read(path).with_context(|| path.display().to_string());
    let (mut old, mut new) = (read(&arguments.old)?, read(&arguments.new)?);
    if old.has_one_target() && new.has_one_target() {
        old.forget_target();
        new.forget_target();
    }
    let shared = old.rows.keys().filter(|shader| new.rows.contains_key(shader)).count();
    ensure!(shared > 0, "the two files have no shader in common");

    let mut lines = vec![format!("{shared} shaders in both files")];
    let mut unchanged = Vec::new();
    // Drivers list hashes among their statistics.
    for name in old.names.iter().filter(|name| !name.to_lowercase().contains("hash")) {
        let mut changes = changes(&old, &new, name);
        if name == TIME {
            let mut pipelines = HashSet::new();
            changes.retain(|Change { shader, .. }| {
                pipelines.insert((&shader.pipeline, &shader.target, shader.occurrence))
            });
            lines.push(format!("total compile time in microseconds: {}", total(&changes)));
        } else if changes.iter().any(|change| change.old != change.new) {
            lines.extend(describe_statistic(name, changes, arguments.top));
        } else if !changes.is_empty() {
            unchanged.push(name.as_str());
        }
    }
    if !unchanged.is_empty() {
        lines.extend([String::new(), format!("unchanged: {}", unchanged.join(", "))]);
    }
    lines.push(String::new());
    for (title, here, there) in [("LOST", &old, &new), ("GAINED", &new, &old)] {
        let only_here: Vec<_> = here.rows.iter().filter(|(shader, _)| !there.rows.contains_key(shader)).collect();
        lines.push(format!("{title}: {}", only_here.len()));
        lines
            .extend(only_here.iter().take(arguments.top).map(|(shader, row)| format!("  {}", name_of(shader, &row.0))));
    }
    Ok(print(lines.iter().map(|line| harmless(line) + "\n").collect::<String>())?)
}

/// For each shader that has the statistic in both files.
fn changes<'a>(old: &'a Table, new: &'a Table, name: &str) -> Vec<Change<'a>> {
    let [old_column, new_column] = [old, new].map(|table| table.names.iter().position(|column| column == name));
    let change = |(shader, (_, before)): (&'a Shader, &(String, Vec<Option<f64>>))| {
        let (source, after) = new.rows.get(shader)?;
        Some(Change { shader, source, old: before[old_column?]?, new: after[new_column?]? })
    };
    old.rows.iter().filter_map(change).collect()
}

fn describe_statistic(name: &str, mut changes: Vec<Change>, top: usize) -> Vec<String> {
    let mut lines = vec![String::new(), format!("total {name} in shared shaders: {}", total(&changes))];
    changes.retain(|change| change.old != change.new);
    lines.push(format!("{name} in affected shaders: {}", total(&changes)));
    let size = |change: &Change| ((change.new - change.old) / change.old).abs();
    changes.sort_by(|a, b| size(b).total_cmp(&size(a)));
    let (helped, hurt): (Vec<_>, Vec<_>) =
        changes.iter().partition(|change| (change.new > change.old) == MORE_IS_BETTER.contains(&name));
    for (title, list) in [("helped", helped), ("HURT", hurt)] {
        lines.push(format!("{title}: {}", list.len()));
        let line =
            |change: &&Change| format!("  {}: {}", name_of(change.shader, change.source), step(change.old, change.new));
        lines.extend(list.iter().take(top).map(line));
    }
    lines
}

fn total(changes: &[Change]) -> String {
    step(changes.iter().map(|change| change.old).sum(), changes.iter().map(|change| change.new).sum())
}

fn step(old: f64, new: f64) -> String {
    if old == 0.0 { format!("0 -> {new}") } else { format!("{old} -> {new} ({:+.2}%)", (new - old) / old * 100.0) }
}

fn name_of(Shader { pipeline, target, stage, .. }: &Shader, source: &str) -> String {
    let parts = [source, if pipeline == source { "" } else { pipeline }, target, stage];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
}
