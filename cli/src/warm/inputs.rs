//! Finds what there is to compile in the files and folders that the user names.

use crate::fossilize::{self, Databases, Source};
use crate::options::read_module;
use anyhow::{Context, Result, ensure};
use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;
use wavejit_runtime::internal::catalog::{Catalog, is_pack, is_user_folder};
use wavejit_runtime::internal::record::Name;
use wavejit_runtime::{Request, Target, find_target};

/// What is taken from a folder. A file that is named outright may be called anything.
const EXTENSIONS: [&str; 4] = ["spv", "spirv", "foz", "pack"];

#[derive(Default)]
pub struct Inputs {
    pub modules: Vec<PathBuf>,
    pub databases: Databases,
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
    Pipeline(usize),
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
        Ok(inputs)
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
        let mut magic = Vec::new();
        let read = File::open(path).and_then(|file| file.take(fossilize::MAGIC.len() as u64).read_to_end(&mut magic));
        read.with_context(|| path.display().to_string())?;
        if is_pack(path) {
            self.caches.add(path)?;
        } else if magic == fossilize::MAGIC || is_named(path, "foz") {
            self.databases.add(Source::File(path.to_owned()))?;
        } else {
            self.modules.push(path.to_owned());
        }
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.modules.len() + self.databases.compute_pipelines() + self.entries.len()
    }

    /// In the same order on every machine.
    pub fn items(&self) -> impl Iterator<Item = Item<'_>> + Send {
        let modules = self.modules.iter().map(|path| Item::Module(path));
        modules
            .chain((0..self.databases.compute_pipelines()).map(Item::Pipeline))
            .chain(self.entries.iter().map(Item::Entry))
    }

    /// With no target, a cache's entry keeps its own and the rest are for the host.
    pub fn requests(&self, item: Item, target: Option<Target>) -> Result<Vec<Request>> {
        let or_host = || target.map_or_else(|| find_target("host"), Ok);
        match item {
            Item::Module(path) => Ok(vec![Request::new(read_module(path)?, or_host()?)]),
            Item::Pipeline(pipeline) => self.databases.requests(pipeline, or_host()?),
            Item::Entry(entry) => {
                let mut request = self.caches.recipe(entry)?;
                request.options.target = target.unwrap_or(request.options.target);
                Ok(vec![request])
            }
        }
    }

    pub fn name(&self, item: Item) -> String {
        match item {
            Item::Module(path) => path.display().to_string(),
            Item::Pipeline(pipeline) => self.databases.pipeline_name(pipeline),
            Item::Entry((_, key)) => format!("cache entry {:016x}", u64::from_be_bytes(key.as_chunks().0[0])),
        }
    }
}

fn has_extension(path: &Path) -> bool {
    EXTENSIONS.iter().any(|extension| is_named(path, extension))
}

fn is_named(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}
