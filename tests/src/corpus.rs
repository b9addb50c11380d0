//! Recorded pipelines: Fossilize databases, or `.spv` modules with a `pipelines.jsonl` that has one pipeline a line.

use crate::stages::Stages;
use serde_json::Value;
use std::error::Error;
use std::path::{Path, PathBuf};
use wavejit_runtime::fossilize::{Databases, Source, is_database};
use wavejit_runtime::internal::Borrowed;
use wavejit_runtime::{Module, Request, SpecValue, Target};

pub struct Pipeline {
    pub name: String,
    request: Request,
}

impl Pipeline {
    pub fn stages(&self) -> Stages<'_> {
        match self.request.borrowed().expect("a corpus has its modules") {
            Borrowed::Compute(request) => Stages::Compute(request),
            Borrowed::Graphics(request) => Stages::Graphics(request),
        }
    }
}

/// The recorded layout and subgroup size are left out, so that every target can take the pipeline.
fn listed(folder: &Path, line: &str, target: Target) -> Result<Pipeline, Box<dyn Error>> {
    let record: Value = serde_json::from_str(line)?;
    let module = record["module"].as_str().ok_or("a pipeline names no module")?;
    let value = |spec: &Value| Some(SpecValue { id: spec["id"].as_u64()? as u32, bits: spec["value"].as_u64()? });
    let specialization: Option<Vec<SpecValue>> = record["spec"].as_array().into_iter().flatten().map(value).collect();
    let bytes = std::fs::read(folder.join(module)).map_err(|error| format!("{module}: {error}"))?;
    let mut request = Request::new(Module::new(bytes), target);
    request.entry = record["entry"].as_str().map(String::from);
    request.specialization = specialization.ok_or("a specialization constant lacks its id or value")?;
    Ok(Pipeline { name: folder.join(record["name"].as_str().unwrap_or(module)).display().to_string(), request })
}

fn read_list(path: &Path, target: Target) -> Result<Vec<Pipeline>, Box<dyn Error>> {
    let (folder, text) = (path.with_file_name(""), std::fs::read_to_string(path)?);
    let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    lines
        .map(|(number, line)| Ok(listed(&folder, line, target).map_err(|error| format!("line {number}: {error}"))?))
        .collect()
}

fn read_database(path: &Path, target: Target) -> Result<Vec<Pipeline>, Box<dyn Error>> {
    let (mut databases, mut pipelines) = (Databases::default(), Vec::new());
    databases.add(Source::File(path.into()))?;
    for &id in databases.pipelines() {
        let name = format!("{} {:016x}", path.display(), id.hash);
        let requests = databases.pipeline(id).and_then(|pipeline| pipeline.requests(target));
        let requests = requests.map_err(|error| format!("{:016x}: {error}", id.hash))?;
        pipelines.extend(requests.into_iter().map(|request| Pipeline { name: name.clone(), request }));
    }
    Ok(pipelines)
}

/// The pipelines in a file, or in a folder and those below it. Databases count only if there is no list.
pub fn read(root: &str, target: Target) -> Result<Vec<Pipeline>, Box<dyn Error>> {
    let entries = walkdir::WalkDir::new(root).sort_by_file_name().into_iter();
    let paths: Vec<PathBuf> = entries.map(|entry| entry.map(|entry| entry.into_path())).collect::<Result<_, _>>()?;
    let has_lists = paths.iter().any(|path| path.ends_with("pipelines.jsonl"));
    let mut pipelines = Vec::new();
    for path in &paths {
        let found = match has_lists {
            true if path.ends_with("pipelines.jsonl") => read_list(path, target),
            false if is_database(path) => read_database(path, target),
            _ => continue,
        };
        pipelines.extend(found.map_err(|error| format!("{}: {error}", path.display()))?);
    }
    if pipelines.is_empty() {
        Err(format!("{root} has no pipelines.jsonl and no database").into())
    } else {
        Ok(pipelines)
    }
}
