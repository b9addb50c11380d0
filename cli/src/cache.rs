//! `wavejit cache`.

use crate::options::CacheFolder;
use crate::{print, tell};
use anyhow::{Context, Result, ensure};
use indicatif::HumanBytes;
use serde_json::json;
use std::fs::Permissions;
use std::io::{BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;
use wavejit_runtime::internal::catalog::Catalog;
use wavejit_runtime::internal::{maintain, parse_size};

/// Inspects and manages the disk cache
#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    cache: CacheFolder,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Shows what the cache, or a pack, holds
    Stats {
        /// Prints one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Checks every record of the cache or a pack, and fails if any is damaged
    Verify,
    /// Drops damage, duplicates and then the oldest entries, and rebuilds the index
    Prune {
        /// The most to leave, such as 512M [default: WAVEJIT_CACHE_SIZE, or 1G]
        #[arg(long, value_name = "SIZE", value_parser = parse_size)]
        max_size: Option<u64>,
    },
    /// Copies in the entries of other caches and packs. They hold code that will run: merge only what you trust
    Merge {
        #[arg(required = true, value_name = "SOURCE")]
        sources: Vec<PathBuf>,
    },
    /// Writes the cache as one reproducible, read-only file, for WAVEJIT_PACKS
    Pack {
        /// The file to write
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
        /// Leaves out the SPIR-V and the requests
        #[arg(long)]
        no_recipes: bool,
    },
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (cache, config) = arguments.cache.resolve()?;
    let bound = config.disk_cache_bytes;
    let report = match &arguments.action {
        Action::Stats { json } => stats(&cache, bound, *json),
        Action::Verify => verify(&cache),
        Action::Prune { max_size } => prune(&cache, max_size.unwrap_or(bound)),
        Action::Merge { sources } => merge(&cache, bound, sources, config.keep_recipes),
        Action::Pack { output, no_recipes } => pack(&cache, output, config.keep_recipes && !no_recipes),
    }?;
    Ok(print(report + "\n")?)
}

fn stats(cache: &Path, bound: u64, json: bool) -> Result<String> {
    let catalog = Catalog::of_own_cache(cache)?;
    let summary = catalog.summary();
    let stale = summary.entries - summary.current.values().sum::<usize>();
    if json {
        let object = json!({
            "path": cache.to_string_lossy(), "bytes": catalog.bytes, "max_bytes": bound, "entries": summary.entries,
            "targets": summary.current, "stale": stale, "recipes": summary.recipes, "modules": summary.modules,
            "damaged": catalog.damage.len(),
        });
        return Ok(object.to_string());
    }
    let mut lines = vec![
        format!("path: {}", cache.display()),
        format!("size: {} of {}", HumanBytes(catalog.bytes), HumanBytes(bound)),
        format!("entries: {}", summary.entries),
    ];
    lines.extend(summary.current.iter().map(|(target, entries)| format!("  {target}: {entries}")));
    lines.extend((stale > 0).then(|| format!("  from other versions of wavejit: {stale}")));
    lines.push(format!(
        "recipes: {}\nmodules: {}\ndamaged: {}",
        summary.recipes,
        summary.modules,
        catalog.damage.len()
    ));
    Ok(lines.join("\n"))
}

fn verify(cache: &Path) -> Result<String> {
    ensure!(cache.exists(), "{}: there is no cache here", cache.display());
    let catalog = Catalog::of_own_cache(cache)?;
    catalog.damage.iter().for_each(|damage| tell(&damage.to_string()));
    // A kill between a record and its index slot leaves one too, so these are no damage.
    let unindexed = if cache.is_file() { 0 } else { maintain::count_missing(cache, catalog.entry_keys())? };
    if unindexed > 0 {
        tell(&format!("the index has lost {unindexed} sound entries; `wavejit cache prune` brings them back"));
    }
    let (entries, damaged) = (catalog.summary().entries, catalog.damage.len());
    let cure = if cache.is_file() { "make the pack again" } else { "`wavejit cache prune` removes the damage" };
    ensure!(damaged == 0, "{entries} entries are sound, {damaged} damaged; {cure}");
    Ok(format!("{entries} entries are sound, 0 damaged"))
}

fn prune(cache: &Path, bound: u64) -> Result<String> {
    let measure = || Catalog::of_own_cache(cache).map(|catalog| (catalog.summary().entries, catalog.bytes));
    let (entries_before, bytes_before) = measure()?;
    if bytes_before > 0 {
        maintain::prune(cache, bound)?;
    }
    let (entries, bytes) = measure()?;
    Ok(format!("kept {entries} of {entries_before} entries, {} of {}", HumanBytes(bytes), HumanBytes(bytes_before)))
}

fn merge(cache: &Path, bound: u64, sources: &[PathBuf], keep_recipes: bool) -> Result<String> {
    let mut catalog = Catalog::default();
    sources.iter().try_for_each(|source| catalog.add(source))?;
    catalog.damage.iter().for_each(|damage| tell(&format!("{damage}, left out")));
    let added = maintain::merge(cache, bound, &catalog, keep_recipes)?;
    warn_of_eviction(maintain::count_missing(cache, catalog.entry_keys())?, bound);
    Ok(format!("added {added} of {} entries", catalog.summary().entries))
}

pub fn warn_of_eviction(evicted: usize, bound: u64) {
    if evicted > 0 {
        tell(&format!("{evicted} entries are gone already: raise WAVEJIT_CACHE_SIZE, now {}", HumanBytes(bound)));
    }
}

fn pack(cache: &Path, output: &Path, keep_recipes: bool) -> Result<String> {
    let catalog = Catalog::of_own_cache(cache)?;
    let entries = catalog.summary().entries;
    ensure!(entries > 0, "{}: there are no entries to pack", cache.display());
    catalog.damage.iter().for_each(|damage| tell(&format!("{damage}, left out")));
    // Running programs may have the old pack mapped, so it is replaced and never written to.
    let write = || -> Result<u64> {
        ensure!(output.is_file() || !output.exists(), "a pack must be a plain file");
        let mut file = NamedTempFile::new_in(output.parent().unwrap_or(output))?;
        let mut out = BufWriter::new(file.as_file_mut());
        maintain::pack(&catalog, keep_recipes, &mut out)?;
        out.flush()?;
        drop(out);
        file.as_file().set_permissions(Permissions::from_mode(0o444))?;
        file.as_file().sync_all()?;
        Ok(file.persist(output).map_err(|failure| failure.error)?.metadata()?.len())
    };
    let bytes = write().with_context(|| output.display().to_string())?;
    Ok(format!("packed {entries} entries, {}", HumanBytes(bytes)))
}
