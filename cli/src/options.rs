//! What the commands have in common.

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use std::env;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use wavejit_runtime::internal::limits::MODULE_BYTES;
use wavejit_runtime::{Config, Module, PassSet, Target, find_target};

/// Leaves a name, so that `host` on a CPU without AVX2 is a refusal and not wrong usage.
pub fn target_names() -> impl TypedValueParser<Value = String> {
    PossibleValuesParser::new(["host"].into_iter().chain(Target::ALL.iter().map(|target| target.name())))
}

/// The targets named by a flag, or else by WAVEJIT_TARGET. There may be none.
pub fn chosen_targets(named: &[String]) -> Result<Vec<Target>> {
    match env::var("WAVEJIT_TARGET") {
        Ok(name) if named.is_empty() && !name.is_empty() => Ok(vec![find_target(&name).context("WAVEJIT_TARGET")?]),
        _ => named.iter().map(|name| Ok(find_target(name)?)).collect(),
    }
}

/// Unlike the library, the command has a user at hand to mend a variable.
pub fn config_from_environment() -> Result<Config> {
    let config = Config::default().with_environment()?;
    ensure!(config.unreadable_variables.is_empty(), config.unreadable_variables.join("; "));
    Ok(config)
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
    pub fn named(&self) -> Option<&Path> {
        self.cache.as_deref()
    }

    /// The folder, and the rest of the environment's settings.
    pub fn resolve(&self) -> Result<(PathBuf, Config)> {
        let mut config = config_from_environment()?;
        config.cache_folder = self.cache.clone().or(config.cache_folder);
        let folder = config.cache_folder.clone();
        Ok((
            folder.context("there is no cache (WAVEJIT_CACHE is off, or HOME is not set); name one with --cache")?,
            config,
        ))
    }
}

/// A pipeline's hash, as Fossilize's tools and `warm` print it.
pub fn parse_hash(text: &str) -> Result<u64, &'static str> {
    let digits = text.trim().trim_start_matches("0x").trim_start_matches("0X");
    u64::from_str_radix(digits, 16).map_err(|_| "expected up to 16 hex digits, such as 9bb524a9840a7825")
}

/// `-` is standard input.
pub fn read_module(path: &Path) -> Result<Module> {
    let source: Box<dyn Read> =
        if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    source.take(u64::from(MODULE_BYTES) + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= MODULE_BYTES as usize, "past the limit of {} MiB for a module", MODULE_BYTES >> 20);
    Ok(Module::new(bytes))
}
