//! Finds what there is to compile in the files and folders that the user names.

use crate::cache::short_name;
use crate::options::read_module;
use crate::stages::default_request;
use anyhow::{Context, Result, bail, ensure};
use std::collections::HashSet;
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;
use wavejit_runtime::fossilize::{self, Databases, Id, Source};
use wavejit_runtime::internal::catalog::Catalog;
use wavejit_runtime::internal::maintain::{is_pack, is_user_folder};
use wavejit_runtime::internal::record::Name;
use wavejit_runtime::{Error, ErrorKind, Request, Target, find_target};

/// What is taken from a folder. A file that is named outright may be called anything.
const EXTENSIONS: [&str; 4] = ["spv", "spirv", "foz", "pack"];

#[derive(Default)]
pub struct Inputs {
    pub modules: Vec<PathBuf>,
    pub databases: Databases,
    pipelines: Vec<Id>,
    pub caches: Catalog,
    entries: Vec<Name>,
    /// The devices and inodes of the folders that have been walked.
    walked: HashSet<(u64, u64)>,
    /// Files and folders that could not be read.
    pub unreadable: Vec<String>,
}

/// One thing to compile.
#[derive(Clone, Copy)]
pub enum Item<'a> {
    Module(&'a Path),
    Pipeline(Id),
    Entry(&'a Name),
}

impl Inputs {
    /// Fails at once for a path that is not there or holds nothing of use, which is most likely a slip.
    pub fn find(paths: &[PathBuf]) -> Result<Self> {
        let mut inputs = Self::default();
        for path in paths {
            path.metadata().with_context(|| path.display().to_string())?;
            ensure!(inputs.walk(path), "{}: no .spv file, .foz file or cache is in this folder", path.display());
        }
        inputs.entries = inputs.caches.entries();
        inputs.pipelines = inputs.databases.pipelines().to_vec();
        Ok(inputs)
    }

    /// Drops all but the pipelines with these hashes, if there are any.
    pub fn keep_only(&mut self, hashes: &[u64]) -> Result<()> {
        if !hashes.is_empty() {
            self.modules.clear();
            self.pipelines.retain(|id| hashes.contains(&id.hash));
            self.entries.retain(|entry| hashes.contains(&short_name(entry)));
        }
        let found: Vec<_> =
            self.pipelines.iter().map(|id| id.hash).chain(self.entries.iter().map(short_name)).collect();
        let absent = hashes.iter().find(|hash| !found.contains(hash));
        absent.map_or(Ok(()), |hash| bail!("pipeline {hash:016x} is in none of the inputs"))
    }

    /// Returns whether there was anything.
    fn walk(&mut self, root: &Path) -> bool {
        // macOS leaves a `._NAME.spv` beside each file in an archive.
        let is_sidecar = |entry: &walkdir::DirEntry| entry.file_name().as_encoded_bytes().starts_with(b"._");
        let mut entries = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
        let (mut found, found_earlier) = (false, !self.walked.is_empty());
        while let Some(entry) = entries.next() {
            let result = match entry {
                Err(error) if error.loop_ancestor().is_some() => continue,
                Err(error) if error.path().is_some_and(|path| path.is_symlink() && !has_extension(path)) => continue,
                Err(error) => Err(error.into()),
                Ok(entry) if entry.depth() == 0 && !entry.file_type().is_dir() => self.add_file(entry.path()),
                // Links can lead to one folder by very many ways.
                Ok(entry) if entry.file_type().is_dir() && !self.is_first_visit(&entry) => {
                    entries.skip_current_dir();
                    found |= found_earlier;
                    continue;
                }
                Ok(entry) if entry.file_type().is_dir() && is_user_folder(entry.path()) => {
                    entries.skip_current_dir();
                    self.caches.add(entry.path()).map_err(Into::into)
                }
                Ok(entry) if !entry.file_type().is_file() || is_sidecar(&entry) || !has_extension(entry.path()) => {
                    continue;
                }
                // Other programs have packs too.
                Ok(entry) if is_named(entry.path(), "pack") && !is_pack(entry.path()) => continue,
                Ok(entry) => self.add_file(entry.path()),
            };
            self.unreadable.extend(result.err().map(|error| format!("{error:#}")));
            found = true;
        }
        found
    }

    fn is_first_visit(&mut self, folder: &walkdir::DirEntry) -> bool {
        folder.metadata().map_or(true, |folder| self.walked.insert((folder.dev(), folder.ino())))
    }

    fn add_file(&mut self, path: &Path) -> Result<()> {
        ensure!(path.is_file(), "{}: not a plain file", path.display());
        File::open(path).with_context(|| path.display().to_string())?;
        if is_pack(path) {
            self.caches.add(path)?;
        } else if fossilize::is_database(path) || is_named(path, "foz") {
            self.databases.add(Source::File(path.to_owned()))?;
        } else {
            self.modules.push(path.to_owned());
        }
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.modules.len() + self.pipelines.len() + self.entries.len()
    }

    /// In the same order on every machine.
    pub fn items(&self) -> impl Iterator<Item = Item<'_>> + Send {
        let modules = self.modules.iter().map(|path| Item::Module(path));
        modules.chain(self.pipelines.iter().copied().map(Item::Pipeline)).chain(self.entries.iter().map(Item::Entry))
    }

    /// With no target, a cache's entry keeps its own and the rest are for the host.
    pub fn requests(&self, item: Item, target: Option<Target>) -> Result<Vec<Request>> {
        let or_host = || target.map_or_else(|| find_target("host"), Ok);
        match item {
            Item::Module(path) => Ok(vec![default_request(&[read_module(path)?], &[], or_host()?)?]),
            Item::Pipeline(pipeline) => Ok(self.databases.pipeline(pipeline)?.requests(or_host()?)?),
            Item::Entry(entry) => {
                let request = self.caches.recipe(entry)?;
                Ok(vec![retarget(request, target)?])
            }
        }
    }

    /// The file that it is in, and what it is called there.
    pub fn origin(&self, item: Item) -> (String, String) {
        match item {
            Item::Module(path) => (path.display().to_string(), path.display().to_string()),
            Item::Pipeline(id) => (self.databases.file_name(id), format!("{:016x}", id.hash)),
            Item::Entry(entry) => ("cache".into(), format!("{:016x}", short_name(entry))),
        }
    }

    pub fn name(&self, item: Item) -> String {
        match (item, self.origin(item)) {
            (Item::Module(_), (path, _)) => path,
            (Item::Pipeline(_), (path, hash)) => format!("{path}: pipeline {hash}"),
            (Item::Entry(_), (_, key)) => format!("cache entry {key}"),
        }
    }
}

fn retarget(request: Request, target: Option<Target>) -> Result<Request> {
    let Some(target) = target else { return Ok(request) };
    if !target.is_gpu()
        && request.stages().any(|stage| stage.layout.as_ref().is_some_and(|layout| layout.arguments.is_some()))
    {
        return Err(Error::new(ErrorKind::Unsupported, format!("{} has no argument registers", target.name())).into());
    }
    Ok(request.retargeted(target)?)
}

pub fn has_extension(path: &Path) -> bool {
    EXTENSIONS.iter().any(|extension| is_named(path, extension))
}

fn is_named(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}
