//! All that some caches and packs hold, found by reading them through. It keeps where records are, not their bytes.

use super::find::{UserFolders, own_folders, user_folders};
use crate::cache::files::{Access, File, Folder, Writers, unless_missing};
use crate::cache::format::entry::Entry;
use crate::cache::format::pack::{Pack, Storage};
use crate::cache::format::record::{Name, Piece, Record, scan};
use crate::cache::store::index::INDEX_NAME;
use crate::cache::store::segment::{Segment, segments_among};
use crate::{Error, ErrorKind, Module, Request, Result, Stage, Target};
use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, fs, thread};

#[derive(Default)]
pub struct Catalog {
    /// A folder's segments are in the order of their last use.
    pub(super) files: Vec<Source>,
    /// One copy of each record.
    pub(super) records: BTreeMap<Name, Listing>,
    pub damage: Vec<Damage>,
    /// Folders that are another user's and closed to us, or of a later format.
    pub unread: Vec<PathBuf>,
    /// Of all files, indexes included.
    pub bytes: u64,
}

/// A pack or a segment.
pub(super) struct Source {
    pub path: PathBuf,
    pub writers: Writers,
    pub segment: Option<(Arc<Folder>, Segment)>,
    /// Always for a pack. Segments are many, so they are opened for each read unless they are held.
    open: Option<File>,
    /// Where its last sound record ends.
    pub sound_bytes: usize,
}

#[derive(Clone)]
pub(super) struct Listing {
    pub file: usize,
    pub extent: Range<usize>,
    checksum: u128,
    /// An entry's target, if this compiler made it.
    pub target: Option<Target>,
    /// Those of an entry's recipe, if it has one.
    pub modules: Option<Vec<Name>>,
}

/// Bytes that are no record.
pub struct Damage {
    pub path: PathBuf,
    pub extent: Range<usize>,
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} damaged bytes at offset {}", self.path.display(), self.extent.len(), self.extent.start)
    }
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub entries: usize,
    /// The entries that this compiler can use, by target name. The others are stale.
    pub current: BTreeMap<&'static str, usize>,
    /// Entries that can be compiled again: they have a recipe, and its modules are there.
    pub recipes: usize,
    pub modules: usize,
}

/// What `wavejit cache list` says of an entry.
pub struct Description {
    pub bytes: usize,
    /// Whether this compiler made it.
    pub is_current: bool,
    /// With all of its modules.
    pub has_recipe: bool,
    /// These are unknown for a stale entry without a recipe.
    pub target: Option<Target>,
    pub stages: Vec<Stage>,
}

impl Catalog {
    /// This user's own cache, which need not exist yet; or a pack.
    pub fn of_own_cache(cache: &Path) -> Result<Self> {
        let mut catalog = Self::default();
        let result = if cache.is_file() {
            catalog.add_pack(cache)
        } else {
            own_folders(cache)
                .and_then(|folders| folders.into_iter().try_for_each(|(_, folder)| catalog.add_folder(folder.into())))
        };
        result.map_err(|cause| Error::system(cache.display(), cause)).map(|()| catalog)
    }

    /// Adds a pack or a cache, whoever made it: caches come back from other machines under other user ids.
    pub fn add(&mut self, path: &Path) -> Result<()> {
        let added = fs::metadata(path)
            .and_then(|metadata| if metadata.is_dir() { self.add_cache(path) } else { self.add_pack(path) });
        added.map_err(|cause| Error::system(path.display(), cause))
    }

    /// Keeps the segments in `cache` readable, even if writing to that cache evicts them.
    pub fn hold(&mut self, cache: &Path) -> Result<()> {
        let Ok(cache) = cache.canonicalize() else { return Ok(()) };
        for source in &mut self.files {
            if let Some((folder, segment)) = &source.segment
                && folder.path.canonicalize().is_ok_and(|path| path.starts_with(&cache))
            {
                source.open = unless_missing(folder.open(&segment.id.name(), Access::Read))
                    .map_err(|cause| Error::system(source.path.display(), cause))?;
            }
        }
        Ok(())
    }

    pub(super) fn held_entries(&self) -> impl Iterator<Item = &Name> {
        let is_held = |source: &Source| source.segment.is_some() && source.open.is_some();
        self.records
            .iter()
            .filter(move |(name, at)| name.0.is_entry() && is_held(&self.files[at.file]))
            .map(|(name, _)| name)
    }

    /// Fails if more users than `allowed` could have put code into one of the files.
    pub fn check_writers(&self, allowed: Writers) -> io::Result<()> {
        self.files.iter().try_for_each(|source| source.writers.at_most(allowed, &source.path))
    }

    pub fn summary(&self) -> Summary {
        let mut summary = Summary::default();
        for (&(kind, _), listing) in &self.records {
            summary.entries += usize::from(kind.is_entry());
            summary.modules += usize::from(!kind.is_entry());
            summary.recipes += usize::from(self.modules_of(listing).is_some());
            if let Some(target) = listing.target {
                *summary.current.entry(target.name()).or_default() += 1;
            }
        }
        summary
    }

    /// Within one cache, in the order in which they would be evicted.
    pub fn entries(&self) -> Vec<Name> {
        let mut entries: Vec<_> = self.records.iter().filter(|(name, _)| name.0.is_entry()).collect();
        entries.sort_by_key(|(_, listing)| (listing.file, listing.extent.start));
        entries.into_iter().map(|(name, _)| *name).collect()
    }

    pub fn describe(&self, name: &Name) -> io::Result<Description> {
        let record = self.read(name)?;
        let entry = Entry::of(&record).ok_or(io::ErrorKind::NotFound)?;
        let (listing, recipe) = (&self.records[name], entry.recipe());
        let stages = match entry.binary() {
            Some(binary) => binary.stages().map(|stage| stage.metadata().stage).collect(),
            None => recipe.iter().flat_map(stages_of).collect(),
        };
        Ok(Description {
            bytes: listing.extent.len(),
            is_current: listing.target.is_some(),
            has_recipe: self.modules_of(listing).is_some(),
            target: listing.target.or(recipe.map(|recipe| recipe.options.target)),
            stages,
        })
    }

    /// The request that an entry was made from, with its modules.
    pub fn recipe(&self, entry: &Name) -> Result<Request> {
        let missing = |what: &str| Error::new(ErrorKind::NotFound, format!("the cache has no {what} for this entry"));
        let read = |name: &Name, what: &str| {
            let record = unless_missing(self.read(name));
            record.map_err(|cause| Error::system("cannot read the recipe", cause))?.ok_or_else(|| missing(what))
        };
        let record = read(entry, "recipe")?;
        let entry = Entry::of(&record).ok_or_else(|| missing("recipe"))?;
        let mut request = entry.recipe().ok_or_else(|| missing("recipe"))?;
        for (module, name) in request.modules_mut().zip(entry.modules()) {
            *module = Module::new(read(&name, "module")?.payload().to_vec());
        }
        Ok(request)
    }

    /// `None` unless the entry has a recipe, and all of its modules are there.
    pub(super) fn modules_of<'a>(&self, entry: &'a Listing) -> Option<&'a [Name]> {
        entry.modules.as_deref().filter(|modules| modules.iter().all(|name| self.records.contains_key(name)))
    }

    pub(super) fn read(&self, name: &Name) -> io::Result<Record> {
        let Listing { file, extent, .. } = self.records.get(name).ok_or(io::ErrorKind::NotFound)?;
        let bytes = match &self.files[*file] {
            Source { open: Some(file), .. } => file.read(extent.clone())?,
            Source { segment, .. } => {
                let (folder, segment) = segment.as_ref().ok_or(io::ErrorKind::NotFound)?;
                folder.open(&segment.id.name(), Access::Read)?.read(extent.clone())?
            }
        };
        let record = Record::check(bytes).filter(|record| record.name() == *name);
        record.ok_or_else(|| io::Error::other("a record changed while it was being read"))
    }

    fn add_cache(&mut self, path: &Path) -> io::Result<()> {
        let UserFolders { readable, unread } = user_folders(path)?;
        self.unread.extend(unread);
        readable.into_iter().try_for_each(|folder| self.add_folder(Folder::open_named(folder)?.into()))
    }

    fn add_pack(&mut self, path: &Path) -> io::Result<()> {
        let pack = Pack(File::open(path)?);
        let (writers, bytes) = (pack.0.writers()?, pack.0.length()?);
        let scanned = pack.scan(|piece| self.add_piece(path, piece));
        self.bytes += bytes as u64;
        self.files.push(Source { path: path.into(), writers, segment: None, open: Some(pack.0), sound_bytes: bytes });
        scanned
    }

    pub(super) fn add_folder(&mut self, folder: Arc<Folder>) -> io::Result<()> {
        let files = folder.list()?;
        self.bytes += files.iter().filter(|file| file.name == INDEX_NAME).map(|index| index.bytes).sum::<u64>();
        for segment in segments_among(&files) {
            let path = folder.path.join(segment.id.name());
            let Some(file) = unless_missing(folder.open(&segment.id.name(), Access::Read))? else { continue };
            let (writers, bytes) = (file.writers()?.max(folder.writers()?), file.read_whole()?);
            let mut sound_bytes = 0;
            for (extent, record) in scan(&bytes) {
                if record.is_some() {
                    sound_bytes = extent.end;
                } else if extent.end == bytes.len() && is_being_written(&file, bytes.len())? {
                    break;
                }
                self.add_piece(&path, (extent, record));
            }
            self.bytes += bytes.len() as u64;
            self.files.push(Source {
                path,
                writers,
                segment: Some((folder.clone(), segment)),
                open: None,
                sound_bytes,
            });
        }
        Ok(())
    }

    /// The piece belongs to the file that is pushed next.
    fn add_piece(&mut self, path: &Path, (extent, record): Piece<impl AsRef<[u8]>>) {
        let Some(record) = record else { return self.damage.push(Damage { path: path.to_owned(), extent }) };
        let entry = Entry::of(&record);
        let listing = Listing {
            file: self.files.len(),
            extent,
            checksum: record.checksum(),
            target: entry.as_ref().and_then(Entry::binary).map(|binary| binary.metadata().target),
            modules: entry.filter(Entry::has_recipe).map(|entry| entry.modules().collect()),
        };
        // Copies can differ in their recipes. The choice among them must not depend on order, or packs would.
        let rank = |listing: &Listing| (listing.modules.is_some(), listing.checksum);
        if self.records.get(&record.name()).is_none_or(|known| rank(&listing) >= rank(known)) {
            self.records.insert(record.name(), listing);
        }
    }
}

/// Only a fragment stage follows another.
fn stages_of(request: &Request) -> impl Iterator<Item = Stage> {
    request.stages().zip([request.stage(), Stage::Fragment]).map(|(_, stage)| stage)
}

/// Whether an append was under way when this many bytes were read. A live writer is given time to finish it.
fn is_being_written(file: &File, bytes_read: usize) -> io::Result<bool> {
    const PATIENCE: Duration = Duration::from_millis(50);
    if file.try_lock().is_err() {
        thread::sleep(PATIENCE);
    }
    Ok(file.length()? != bytes_read)
}
