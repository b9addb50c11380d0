//! The request that `compile`'s files and flags describe.

use super::Arguments;
use crate::options::read_module;
use crate::output::tell;
use crate::spec;
use crate::stages::default_request;
use anyhow::{Context, Result, bail, ensure};
use std::path::PathBuf;
use wavejit_runtime::fossilize::{self, Databases, Source};
use wavejit_runtime::{Module, Request, Robustness, Target};

pub fn from_arguments(arguments: &Arguments, target: Target) -> Result<Request> {
    let names = || arguments.file_names();
    let mut request = match arguments.pipeline {
        Some(hash) => recorded_request(&arguments.files, hash, target)?,
        None => default_request(&read_modules(&arguments.files)?, &arguments.entry, target).with_context(names)?,
    };
    apply_flags(arguments, &mut request).with_context(names)?;
    Ok(request)
}

fn read_modules(files: &[PathBuf]) -> Result<Vec<Module>> {
    let read = |file: &PathBuf| {
        let is_database = fossilize::is_database(file);
        ensure!(!is_database, "this is a Fossilize database: choose a pipeline with --pipeline HASH");
        read_module(file)
    };
    let modules = files.iter().take(2).map(|file| read(file).with_context(|| file.display().to_string()));
    let modules = modules.collect::<Result<_>>()?;
    ensure!(files.len() <= 2, "a pipeline has at most two modules, a vertex shader and a fragment shader");
    Ok(modules)
}

fn recorded_request(files: &[PathBuf], hash: u64, target: Target) -> Result<Request> {
    let mut databases = Databases::default();
    files.iter().try_for_each(|file| databases.add(Source::File(file.clone())))?;
    let Some(&id) = databases.pipelines().iter().find(|id| id.hash == hash) else {
        databases.cuts.iter().chain(&databases.bad_entries).for_each(|problem| tell(problem));
        bail!("pipeline {hash:016x} is in none of the inputs");
    };
    let requests = databases.pipeline(id).and_then(|pipeline| pipeline.requests(target));
    let mut requests = requests.with_context(|| format!("pipeline {hash:016x} cannot be compiled"))?;
    if requests.len() > 1 {
        tell("the pipeline was created with several kinds of robustness; this is the first");
    }
    Ok(requests.swap_remove(0))
}

/// They hold for each stage, and win over what a database has recorded.
fn apply_flags(arguments: &Arguments, request: &mut Request) -> Result<()> {
    let modules: Vec<_> = request.stages().map(|stage| &stage.module).collect();
    let mut values = spec::resolve(&arguments.spec, &modules)?.into_iter();
    request.for_each_stage(|stage| {
        stage.specialization.extend(values.next().unwrap_or_default());
        stage.options.subgroup.required_size = arguments.subgroup_size.or(stage.options.subgroup.required_size);
        if arguments.robust {
            stage.options.robustness = Robustness::ALL;
        }
    });
    Ok(())
}
