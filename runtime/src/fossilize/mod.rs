//! Reads Fossilize databases, the record of a program's pipelines that Steam and Valve's Vulkan layer write.
//!
//! Only an index is kept in memory. A pipeline's parts are read when it is asked for, from whichever database has them.

mod applications;
mod archive;
mod graphics;
mod layout;
mod objects;
mod pipeline;
mod recording;

pub use layout::{Binding, PushConstantRange};
pub use objects::Tag;
pub use pipeline::{Pipeline, Stage, stage_name};
pub use recording::{Object, Recording, items};

use crate::{Error, ErrorKind, Result};
use applications::Applications;
use archive::{Blob, Piece};
use objects::Hash;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::path::{Path, PathBuf};

/// Goes by how a plain file starts.
pub fn is_database(path: &Path) -> bool {
    let mut magic = [0; archive::MAGIC.len()];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && magic == *archive::MAGIC
}

/// Files are opened for each read, since a folder may hold more than a process can keep open.
pub enum Source {
    File(PathBuf),
    Bytes(Vec<u8>),
}

trait Stream: Read + Seek {}
impl<T: Read + Seek> Stream for T {}

impl Source {
    fn open(&self) -> io::Result<Box<dyn Stream + '_>> {
        Ok(match self {
            Self::File(path) => Box::new(File::open(path)?),
            Self::Bytes(bytes) => Box::new(Cursor::new(bytes)),
        })
    }

    fn name(&self) -> String {
        match self {
            Self::File(path) => path.display().to_string(),
            Self::Bytes(_) => "database".into(),
        }
    }
}

/// Names an object in one of the databases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id {
    pub tag: Tag,
    pub hash: u64,
    source: usize,
}

#[derive(Default)]
pub struct Databases {
    sources: Vec<Source>,
    blobs: BTreeMap<Id, Blob>,
    pipelines: Vec<Id>,
    applications: Applications,
    /// What could not be read, other than pipelines and their parts.
    pub bad_entries: Vec<String>,
    pub cuts: Vec<String>,
}

impl Databases {
    /// Files in the same container that describe no pipelines add nothing: Steam keeps several kinds of them.
    pub fn add(&mut self, source: Source) -> Result<()> {
        let (index, name) = (self.sources.len(), source.name());
        let (mut has_own_entries, mut foreign) = (false, Vec::new());
        let mut walk = || {
            let mut file = source.open().map_err(unreadable)?;
            archive::walk(source.open().map_err(unreadable)?, |piece| match piece {
                Piece::Blob(blob) if blob.is_only_a_name() => {}
                Piece::Blob(Blob { tag: None, hash, .. }) => foreign.push(hash),
                Piece::Blob(blob) => {
                    has_own_entries = true;
                    if let Err(error) = self.add_blob(index, blob, &mut *file) {
                        self.bad_entries.push(format!("{name}: entry {:016x}: {error}", blob.hash));
                    }
                }
                Piece::Damage(at) => self.bad_entries.push(format!("{name}: the entry at byte {at} is damaged")),
                Piece::Cut(at) => self.cuts.push(format!("{name} is cut off at byte {at}; read up to there")),
            })
        };
        let walked = walk();
        let misnamed = foreign.iter().filter(|_| has_own_entries);
        self.bad_entries.extend(misnamed.map(|hash| format!("{name}: entry {hash:016x}: its name is damaged")));
        self.sources.push(source);
        walked.map_err(within(name))
    }

    fn add_blob(&mut self, source: usize, blob: Blob, file: &mut dyn Stream) -> Result<()> {
        match blob.tag.and_then(Tag::from_number) {
            Some(Tag::Application) => self.applications.add(source, blob.hash, &blob.read(file)?)?,
            Some(Tag::ApplicationLink) => self.applications.add_link(&blob.read(file)?)?,
            Some(tag) => {
                let id = Id { tag, hash: blob.hash, source };
                if self.blobs.insert(id, blob).is_none() && tag.is_pipeline() {
                    self.pipelines.push(id);
                }
            }
            None => {}
        }
        Ok(())
    }

    /// Of every kind, libraries included, in the order of the files.
    pub fn pipelines(&self) -> &[Id] {
        &self.pipelines
    }

    pub fn file_name(&self, id: Id) -> String {
        self.sources[id.source].name()
    }

    /// Decodes the first sound copy of a part of `whole`, trying the copy in its own database first.
    fn part<T>(&self, whole: Id, tag: Tag, Hash(hash): Hash, decode: impl Fn(&[u8]) -> Result<T>) -> Result<T> {
        let own = Id { tag, hash, source: whole.source };
        let others = self.blobs.range(Id { source: 0, ..own }..=Id { source: usize::MAX, ..own });
        let mut result = Err(damaged("it is in none of the inputs"));
        for (&id, _) in self.blobs.get_key_value(&own).into_iter().chain(others.filter(|(id, _)| **id != own)) {
            result = self.read(id).and_then(|blob| decode(&blob));
            if result.is_ok() {
                break;
            }
        }
        result.map_err(within(format!("{} {hash:016x}", tag.name())))
    }

    fn read(&self, id: Id) -> Result<Vec<u8>> {
        self.blobs[&id].read(&mut *self.sources[id.source].open().map_err(unreadable)?)
    }
}

fn damaged(problem: impl Display) -> Error {
    Error::new(ErrorKind::BadData, problem.to_string())
}

fn unreadable(cause: io::Error) -> Error {
    Error::new(ErrorKind::System, cause.to_string())
}

/// Says where an error arose.
fn within(place: impl Display) -> impl FnOnce(Error) -> Error {
    move |error| Error::new(error.kind(), format!("{place}: {error}"))
}
