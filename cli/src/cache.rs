//! `wavejit cache`.

use crate::options::CacheFolder;
use crate::output::{Protection, print, replace_file, tell};
use anyhow::{Result, ensure};
use indicatif::HumanBytes;
use serde_json::json;
use std::path::{Path, PathBuf};
use wavejit_runtime::internal::catalog::{Catalog, Description};
use wavejit_runtime::internal::maintain::{self, Writers};
use wavejit_runtime::internal::parse_size;
use wavejit_runtime::internal::record::Name;
use wavejit_runtime::{Config, Stage, Target};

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
    /// Shows each entry of the cache or a pack, the next to be evicted first
    List {
        /// Prints one JSON array
        #[arg(long)]
        json: bool,
    },
    /// Checks every record of the cache or a pack, and fails if any is damaged
    Verify,
    /// Drops damage, duplicates and then the oldest entries, and rebuilds the index
    Prune {
        /// The most to leave, such as 512M [default: the cache's bound]
        #[arg(long, value_name = "SIZE", value_parser = parse_size)]
        max_size: Option<u64>,
    },
    /// Removes all of this user's entries, recipes included
    Clear,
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
    let bound = bound(&cache, &config);
    let report = match &arguments.action {
        Action::Stats { json } => stats(&cache, bound, *json),
        Action::List { json } => list(&cache, *json),
        Action::Clear => clear(&cache),
        Action::Verify => verify(&cache),
        Action::Prune { max_size } => prune(&cache, max_size.unwrap_or(bound)),
        Action::Merge { sources } => merge(&cache, &config, sources),
        Action::Pack { output, no_recipes } => pack(&cache, output, config.keep_recipes && !no_recipes),
    }?;
    Ok(print(if report.is_empty() { report } else { report + "\n" })?)
}

fn bound(cache: &Path, config: &Config) -> u64 {
    config.stated_disk_cache_bytes().unwrap_or_else(|| maintain::bound(cache))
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

/// The start of an entry's key, which `warm --pipeline` takes.
pub fn short_name((_, key): &Name) -> u64 {
    u64::from_be_bytes(key.as_chunks().0[0])
}

fn list(cache: &Path, json: bool) -> Result<String> {
    let catalog = Catalog::of_own_cache(cache)?;
    let (mut objects, mut lines) = (Vec::new(), Vec::new());
    for name in catalog.entries() {
        // A program may have evicted it meanwhile.
        let Ok(Description { bytes, is_current, has_recipe, target, stages }) = catalog.describe(&name) else {
            continue;
        };
        let (key, target) = (format!("{:016x}", short_name(&name)), target.map(Target::name));
        let stages: Vec<_> = stages.into_iter().map(Stage::name).collect();
        if json {
            objects.push(json!({
                "key": key, "target": target, "stages": stages, "bytes": bytes, "stale": !is_current, "recipe": has_recipe,
            }));
        } else {
            let notes = [if is_current { "" } else { "  stale" }, if has_recipe { "" } else { "  no recipe" }].concat();
            lines.push(format!("{key}  {:<14}  {:<15}  {bytes:>8}{notes}", target.unwrap_or("?"), stages.join("+")));
        }
    }
    Ok(if json { json!(objects).to_string() } else { lines.join("\n") })
}

fn clear(cache: &Path) -> Result<String> {
    ensure!(!cache.is_file(), "{}: a pack cannot be cleared", cache.display());
    let catalog = Catalog::of_own_cache(cache)?;
    maintain::clear(cache)?;
    Ok(format!("removed {} entries, {}", catalog.summary().entries, HumanBytes(catalog.bytes)))
}

fn verify(cache: &Path) -> Result<String> {
    ensure!(cache.exists(), "{}: there is no cache here", cache.display());
    let mut catalog = Catalog::default();
    catalog.add(cache)?;
    ensure!(catalog.bytes > 0 || cache.read_dir()?.next().is_some(), "{}: there is no cache here", cache.display());
    catalog.damage.iter().for_each(|damage| tell(&damage.to_string()));
    catalog
        .unread
        .iter()
        .for_each(|path| tell(&format!("{} is closed to this user or version: not checked", path.display())));
    let own = Catalog::of_own_cache(cache)?;
    own.check_writers(if cache.is_file() { Writers::SomeOthers } else { Writers::OnlyUs })?;
    // A kill between a record and its index slot leaves one too, so these are no damage.
    let unindexed = if cache.is_file() { 0 } else { maintain::count_missing(cache, own.entries())? };
    if unindexed > 0 {
        tell(&format!("the index has lost {unindexed} sound entries; `wavejit cache prune` brings them back"));
    }
    let (entries, damaged) = (catalog.summary().entries, catalog.damage.len());
    let cure = if cache.is_file() { "make the pack again" } else { "`wavejit cache prune` removes the damage" };
    ensure!(damaged == 0, "{entries} entries are sound, {damaged} damaged; {cure}");
    Ok(format!("{entries} entries are sound, 0 damaged"))
}

fn prune(cache: &Path, bound: u64) -> Result<String> {
    ensure!(!cache.is_file(), "{}: a pack cannot be pruned", cache.display());
    let measure = || Catalog::of_own_cache(cache).map(|catalog| (catalog.summary().entries, catalog.bytes));
    let (entries_before, bytes_before) = measure()?;
    maintain::prune(cache, bound)?;
    let (entries, bytes) = measure()?;
    Ok(format!("kept {entries} of {entries_before} entries, {} of {}", HumanBytes(bytes), HumanBytes(bytes_before)))
}

fn merge(cache: &Path, config: &Config, sources: &[PathBuf]) -> Result<String> {
    let mut catalog = Catalog::default();
    sources.iter().try_for_each(|source| catalog.add(source))?;
    catalog.hold(cache)?;
    tell_what_is_left_out(&catalog);
    let added = maintain::merge(cache, config.stated_disk_cache_bytes(), &catalog, config.keep_recipes)?;
    warn_of_eviction(cache, catalog.entries())?;
    Ok(format!("added {added} of {} entries", catalog.summary().entries))
}

pub fn tell_what_is_left_out(catalog: &Catalog) {
    catalog.damage.iter().for_each(|damage| tell(&format!("{damage}, left out")));
    catalog
        .unread
        .iter()
        .for_each(|path| tell(&format!("{} is closed to this user or version, left out", path.display())));
}

pub fn warn_of_eviction(cache: &Path, stored: impl IntoIterator<Item = Name>) -> Result<()> {
    let evicted = maintain::count_missing(cache, stored)?;
    if evicted > 0 {
        let bound = HumanBytes(maintain::bound(cache));
        tell(&format!("{evicted} entries are gone already: raise WAVEJIT_CACHE_SIZE, now {bound}"));
    }
    Ok(())
}

fn pack(cache: &Path, output: &Path, keep_recipes: bool) -> Result<String> {
    let catalog = Catalog::of_own_cache(cache)?;
    let entries = catalog.summary().entries;
    ensure!(entries > 0, "{}: there are no entries to pack", cache.display());
    ensure!(output.is_file() || !output.exists(), "{}: a pack must be a plain file", output.display());
    tell_what_is_left_out(&catalog);
    replace_file(output, Protection::ReadOnly, |mut out| maintain::pack(&catalog, keep_recipes, &mut out))?;
    Ok(format!("packed {entries} entries, {}", HumanBytes(output.metadata()?.len())))
}
