//! What the commands have in common.

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use wavejit_runtime::{Config, Module, PassSet, Target};

/// Well past the compiler's own limit, which gives the better message. This one only ends endless input.
pub const MAX_MODULE_BYTES: u64 = 256 << 20;

/// Leaves a name, so that `host` on a CPU without AVX2 is a refusal and not wrong usage.
pub fn target_names() -> impl TypedValueParser<Value = String> {
    PossibleValuesParser::new(["host"].into_iter().chain(Target::ALL.map(Target::name)))
}

#[derive(clap::Args)]
pub struct Disable {
    /// Turns optional passes off, besides those in WAVEJIT_DISABLE
    #[arg(long, value_name = "PASS,...", value_parser = |names: &str| names.parse::<PassSet>())]
    disable: Vec<PassSet>,
}

impl Disable {
    pub fn apply(&self, config: &mut Config) {
        config.disabled = self.disable.iter().flat_map(|set| set.iter()).fold(config.disabled, PassSet::with);
    }
}

#[derive(clap::Args)]
pub struct CacheFolder {
    /// The cache [default: WAVEJIT_CACHE, or wavejit under XDG_CACHE_HOME]
    #[arg(long, value_name = "DIR", global = true)]
    cache: Option<PathBuf>,
}

impl CacheFolder {
    /// The folder, and the rest of the environment's settings.
    pub fn resolve(&self) -> Result<(PathBuf, Config)> {
        let mut config = Config::default().with_environment()?;
        config.cache_folder = self.cache.clone().or(config.cache_folder);
        let folder = config.cache_folder.clone();
        Ok((
            folder.context("there is no cache (WAVEJIT_CACHE is off, or HOME is not set); name one with --cache")?,
            config,
        ))
    }
}

/// `-` is standard input.
pub fn read_module(path: &Path) -> Result<Module> {
    let source: Box<dyn Read> =
        if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    source.take(MAX_MODULE_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_MODULE_BYTES, "too large for a shader: more than {} MiB", MAX_MODULE_BYTES >> 20);
    Ok(Module::new(bytes))
}
