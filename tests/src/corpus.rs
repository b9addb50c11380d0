//! Folders of recorded pipelines: `.spv` modules, and a `pipelines.jsonl` with one pipeline a line.

use serde_json::Value;
use std::error::Error;
use std::path::Path;
use wavejit_compiler::{Request, SpecValue, Target};

pub struct Pipeline {
    pub name: String,
    module: Vec<u8>,
    entry: Option<String>,
    specialization: Vec<SpecValue>,
}

impl Pipeline {
    /// The recorded layout and subgroup size are left out, so that every target can take the pipeline.
    pub fn request(&self, target: Target) -> Request<'_> {
        Request {
            entry: self.entry.as_deref(),
            specialization: &self.specialization,
            ..Request::new(&self.module, target)
        }
    }
}

fn pipeline(folder: &Path, line: &str) -> Result<Pipeline, Box<dyn Error>> {
    let record: Value = serde_json::from_str(line)?;
    let module = record["module"].as_str().ok_or("a pipeline names no module")?;
    let value = |spec: &Value| Some(SpecValue { id: spec["id"].as_u64()? as u32, bits: spec["value"].as_u64()? });
    let specialization: Option<Vec<SpecValue>> = record["spec"].as_array().into_iter().flatten().map(value).collect();
    Ok(Pipeline {
        name: folder.join(record["name"].as_str().unwrap_or(module)).display().to_string(),
        module: std::fs::read(folder.join(module)).map_err(|error| format!("{module}: {error}"))?,
        entry: record["entry"].as_str().map(String::from),
        specialization: specialization.ok_or("a specialization constant lacks its id or value")?,
    })
}

/// The pipelines in a folder and in those below it.
pub fn read(folder: &Path) -> Result<Vec<Pipeline>, Box<dyn Error>> {
    let mut paths: Vec<_> =
        std::fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<_>>()?;
    paths.sort();
    let mut pipelines = Vec::new();
    for path in paths {
        if path.is_dir() {
            pipelines.extend(read(&path)?);
        } else if path.ends_with("pipelines.jsonl") {
            for (number, line) in
                (1..).zip(std::fs::read_to_string(&path)?.lines()).filter(|(_, line)| !line.trim().is_empty())
            {
                pipelines
                    .push(pipeline(folder, line).map_err(|error| format!("{}:{number}: {error}", path.display()))?);
            }
        }
    }
    Ok(pipelines)
}
