//! A pack that a runtime takes binaries from.

use super::files::{File, Writers};
use super::format::entry::Entry;
use super::format::pack::Pack;
use super::format::record::Kind;
use super::lazy::Lazy;
use crate::{Binary, Key};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

pub struct PackCache {
    pub path: PathBuf,
    pack: Lazy<Pack<File>>,
}

impl PackCache {
    pub fn new(path: PathBuf) -> Self {
        // The host may change its working folder before the pack is opened again.
        Self { path: std::path::absolute(&path).unwrap_or(path), pack: Lazy::default() }
    }

    pub fn open(&self) -> io::Result<Option<Arc<Pack<File>>>> {
        self.pack.get(|| {
            let pack = Pack(File::open(&self.path)?);
            pack.0.writers()?.at_most(Writers::OnlyUs, "this file")?;
            pack.count_rows().map(|_| pack)
        })
    }

    pub fn find(&self, key: &Key) -> io::Result<Option<Binary>> {
        let Some(pack) = self.open()? else { return Ok(None) };
        // It is being overwritten, most likely, and the next to open it may find it whole.
        let record = pack.find(&(Kind::Entry, *key)).inspect_err(|_| self.pack.close())?;
        Ok(record.and_then(|record| Entry::of(&record)?.binary()))
    }
}
