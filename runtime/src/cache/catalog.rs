//! All that some caches and packs hold, found by reading them through. It keeps where records are, not their bytes.

use super::entry::Entry;
use super::files::{Access, FOLDER_PREFIX, Folder, unless_missing};
use super::index::INDEX_NAME;
use super::pack::{PACK_MAGIC, Pack};
use super::record::{Kind, Name, Piece, Record, scan};
use super::segment::{list_segments, segment_name};
use crate::{Error, ErrorKind, Key, Module, Request, Result, Target};
use std::collections::BTreeMap;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, fs};

#[derive(Default)]
pub struct Catalog {
    pub(super) files: Vec<Source>,
    /// The newest copy of each record.
    pub(super) records: BTreeMap<Name, Listing>,
    pub damage: Vec<Damage>,
    /// Of all files, indexes included.
    pub bytes: u64,
}

pub(super) enum Source {
    Segment(Arc<Folder>, u32),
    Pack(Pack),
}

#[derive(Clone)]
pub(super) struct Listing {
    pub file: usize,
    pub extent: Range<usize>,
    checksum: u128,
    /// An entry's target, if this compiler made it.
    target: Option<Target>,
    /// The module of an entry's recipe.
    pub module: Option<Key>,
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
    /// Entries that can be compiled again: they have a recipe, and its module is there.
    pub recipes: usize,
    pub modules: usize,
}

pub fn is_pack(path: &Path) -> bool {
    let mut magic = [0; PACK_MAGIC.len()];
    fs::File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok() && magic == *PACK_MAGIC
}

/// Whether this is one user's folder in a cache, and not some other folder with such a name.
pub fn is_user_folder(path: &Path) -> bool {
    let user = path.file_name().and_then(|name| name.to_str()?.strip_prefix(FOLDER_PREFIX));
    let has_segments = |folder: Folder| list_segments(&folder).is_ok_and(|segments| !segments.is_empty());
    user.is_some_and(|user| user.parse::<u32>().is_ok())
        && (path.join(INDEX_NAME).is_file() || Folder::open_named(path.into()).is_ok_and(has_segments))
}

/// In a shared parent, other users' folders are closed to us and do not count.
fn user_folders(path: &Path) -> io::Result<Vec<PathBuf>> {
    if is_user_folder(path) {
        return Ok(vec![path.to_owned()]);
    }
    let mut folders = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    folders.retain(|path| is_user_folder(path));
    folders.sort();
    Ok(folders)
}

impl Catalog {
    /// This user's own cache, which need not exist yet; or a pack.
    pub fn of_own_cache(cache: &Path) -> Result<Self> {
        let mut catalog = Self::default();
        let result = if cache.is_file() {
            catalog.add_pack(cache)
        } else if Folder::private_path(cache).symlink_metadata().is_ok() {
            Folder::open_private(cache).and_then(|folder| catalog.add_folder(folder))
        } else {
            Ok(())
        };
        result.map_err(|cause| Error::system(cache.display(), cause)).map(|()| catalog)
    }

    /// Adds a pack or a cache, whoever made it: caches come back from other machines under other user ids.
    pub fn add(&mut self, path: &Path) -> Result<()> {
        let add = |catalog: &mut Self| {
            if fs::metadata(path)?.is_file() {
                return catalog.add_pack(path);
            }
            let folders = user_folders(path)?;
            if folders.is_empty() && fs::read_dir(path)?.next().is_some() {
                return Err(io::Error::other("not a wavejit cache that this user can read"));
            }
            folders.into_iter().try_for_each(|folder| catalog.add_folder(Folder::open_named(folder)?))
        };
        add(self).map_err(|cause| Error::system(path.display(), cause))
    }

    pub fn summary(&self) -> Summary {
        let mut summary = Summary::default();
        for (&(kind, _), listing) in &self.records {
            summary.entries += usize::from(kind == Kind::Entry);
            summary.modules += usize::from(kind == Kind::Module);
            summary.recipes += usize::from(self.module_of(listing).is_some());
            if let Some(target) = listing.target {
                *summary.current.entry(target.name()).or_default() += 1;
            }
        }
        summary
    }

    pub fn entry_keys(&self) -> impl Iterator<Item = Key> {
        self.records.keys().filter(|name| name.0 == Kind::Entry).map(|name| name.1)
    }

    /// The request that an entry was made from, with its module.
    pub fn recipe(&self, key: &Key) -> Result<Request> {
        let read = |name: &Name| self.read(name).map_err(|cause| Error::system("cannot read the recipe", cause));
        let missing = |what: &str| Error::new(ErrorKind::NotFound, format!("the cache has no {what} for this entry"));
        let record = read(&(Kind::Entry, *key))?;
        let request = Entry::parse(record.payload()).and_then(|entry| entry.recipe());
        let mut request = request.ok_or_else(|| missing("recipe"))?;
        let module = (Kind::Module, request.module.digest());
        if !self.records.contains_key(&module) {
            return Err(missing("module"));
        }
        request.module = Module::new(read(&module)?.payload().to_vec());
        Ok(request)
    }

    pub(super) fn module_of(&self, entry: &Listing) -> Option<Name> {
        entry.module.map(|digest| (Kind::Module, digest)).filter(|name| self.records.contains_key(name))
    }

    pub(super) fn read(&self, name: &Name) -> io::Result<Record> {
        let Listing { file, extent, .. } = self.records.get(name).ok_or(io::ErrorKind::NotFound)?;
        let bytes = match &self.files[*file] {
            Source::Pack(pack) => pack.bytes()[extent.clone()].to_vec(),
            Source::Segment(folder, id) => {
                folder.open(&segment_name(*id), Access::Read)?.read_vec(extent.start as u64, extent.len())?
            }
        };
        let record = Record::check(bytes).filter(|record| record.name() == *name);
        record.ok_or_else(|| io::Error::other("a record changed while it was being read"))
    }

    fn add_pack(&mut self, path: &Path) -> io::Result<()> {
        let pack = Pack::open(path)?;
        self.add_pieces(path, pack.scan());
        self.bytes += pack.bytes().len() as u64;
        self.files.push(Source::Pack(pack));
        Ok(())
    }

    pub(super) fn add_folder(&mut self, folder: Folder) -> io::Result<()> {
        let folder = Arc::new(folder);
        if let Some(index) = unless_missing(folder.open(INDEX_NAME, Access::Read))? {
            self.bytes += index.size()?.unwrap_or(0);
        }
        for segment in list_segments(&folder)? {
            let name = segment_name(segment.id);
            let Some(file) = unless_missing(folder.open(&name, Access::Read))? else { continue };
            self.add_pieces(&folder.path.join(name), scan(&file.read_vec(0, segment.bytes as usize)?));
            self.bytes += segment.bytes;
            self.files.push(Source::Segment(folder.clone(), segment.id));
        }
        Ok(())
    }

    fn add_pieces<'a>(&mut self, path: &Path, pieces: impl Iterator<Item = Piece<'a>>) {
        for (extent, record) in pieces {
            let Some(record) = record else {
                self.damage.push(Damage { path: path.to_owned(), extent });
                continue;
            };
            let entry = Entry::parse(record.payload()).filter(|_| record.name().0 == Kind::Entry);
            let listing = Listing {
                file: self.files.len(),
                extent,
                checksum: record.checksum(),
                target: entry.as_ref().and_then(Entry::binary).map(|binary| binary.metadata().target),
                module: entry.and_then(|entry| entry.module_digest()),
            };
            // Copies can differ in their recipes. The choice among them must not depend on order, or packs would.
            let rank = |listing: &Listing| (listing.module.is_some(), listing.checksum);
            if self.records.get(&record.name()).is_none_or(|known| rank(&listing) >= rank(known)) {
                self.records.insert(record.name(), listing);
            }
        }
    }
}
