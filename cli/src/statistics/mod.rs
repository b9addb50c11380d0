//! The CSV file that `warm --stats` writes and `report` compares.

pub mod report;

use crate::warm::job::StageStatistics;
use anyhow::{Context, Result, ensure};
use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

/// The columns that say what a row is about. Those of numbers follow.
const LABELS: [&str; 4] = ["source", "pipeline", "target", "stage"];
/// Of the whole pipeline, in each of its rows.
const TIME: &str = "microseconds";

pub struct Row {
    pub source: String,
    pub pipeline: String,
    pub target: &'static str,
    pub time: Duration,
    pub statistics: StageStatistics,
}

pub fn write<'a>(rows: impl Iterator<Item = &'a Row> + Clone, out: impl Write) -> io::Result<()> {
    let mut names: Vec<&str> = Vec::new();
    for (name, _) in rows.clone().flat_map(|row| &row.statistics.values) {
        if !names.contains(&name.as_str()) {
            names.push(name);
        }
    }
    let mut out = csv::Writer::from_writer(out);
    out.write_record(LABELS.iter().chain([&TIME]).chain(&names).map(|name| as_text(name)))?;
    for Row { source, pipeline, target, time, statistics: StageStatistics { stage, values } } in rows {
        let value = |name: &&str| values.iter().find(|value| value.0 == *name).map(|value| value.1.clone());
        let labels = [source.as_str(), pipeline, target, stage].map(as_text).into_iter();
        out.write_record(
            labels
                .chain([time.as_micros().to_string()])
                .chain(names.iter().map(|name| value(name).unwrap_or_default())),
        )?;
    }
    out.flush()
}

/// A spreadsheet would run a file's name that starts like a formula.
pub fn as_text(text: &str) -> String {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{text}") } else { text.to_owned() }
}

/// What a row is matched by in another file. Its source is left out, since a database may move.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Shader {
    pipeline: String,
    target: String,
    /// A pipeline has several rows for a stage where it was created in several ways.
    occurrence: usize,
    stage: String,
}

struct Table {
    /// Of the columns of numbers.
    names: Vec<String>,
    /// A shader's source, and its numbers.
    rows: BTreeMap<Shader, (String, Vec<Option<f64>>)>,
}

impl Table {
    fn read(path: &Path) -> Result<Self> {
        let mut reader = csv::ReaderBuilder::new().trim(csv::Trim::All).from_path(path)?;
        let header = reader.headers()?.clone();
        let position = |label: &str| {
            let found = header.iter().position(|name| name == label);
            found
                .with_context(|| format!("it has no column '{label}'; `warm --stats` writes them, separated by commas"))
        };
        let labels = LABELS.into_iter().map(position).collect::<Result<Vec<_>>>()?;
        let columns: Vec<_> = header.iter().enumerate().filter(|(_, name)| !LABELS.contains(name)).collect();

        let (mut rows, mut occurrences) = (BTreeMap::new(), HashMap::new());
        for (line, record) in (2..).zip(reader.records()) {
            let record = record?;
            let number = |&(column, name): &(usize, &str)| {
                let (text, number) = (&record[column], record[column].parse().ok().filter(|n: &f64| n.is_finite()));
                ensure!(number.is_some() || text.is_empty(), "row {line}: {name} is '{text}', which is no number");
                Ok(number)
            };
            let [source, pipeline, target, stage] = [0, 1, 2, 3].map(|label| record[labels[label]].to_owned());
            let first = Shader { pipeline, target, occurrence: 0, stage };
            let occurrence = *occurrences.entry(first.clone()).and_modify(|seen| *seen += 1).or_insert(0);
            rows.insert(Shader { occurrence, ..first }, (source, columns.iter().map(number).collect::<Result<_>>()?));
        }
        Ok(Self { names: columns.iter().map(|(_, name)| (*name).to_owned()).collect(), rows })
    }

    /// Where each file is of one target, the two targets are compared with each other.
    fn has_one_target(&self) -> bool {
        let first = self.rows.keys().next();
        self.rows.keys().all(|shader| first.is_some_and(|first| first.target == shader.target))
    }

    fn forget_target(&mut self) {
        let rows = std::mem::take(&mut self.rows).into_iter();
        self.rows = rows.map(|(shader, row)| (Shader { target: String::new(), ..shader }, row)).collect();
    }
}
