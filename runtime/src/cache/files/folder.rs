//! One user's folder in a cache. Files are reached through its descriptor, so that nobody can swap the folder once
//! it has been checked.

use super::{File, Writers, call, unless_missing};
use crate::cache::format::Format;
use rustix::fs::{self, AtFlags, Dir, FileType, FlockOperation, Mode, OFlags, Timespec, Timestamps};
use rustix::process;
use std::fs::DirBuilder;
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

const FOLDER: OFlags = OFlags::DIRECTORY.union(OFlags::CLOEXEC);

/// This user's.
pub fn folder_name(format: Format) -> String {
    format!("v{}-{}", format as u8, process::geteuid().as_raw())
}

/// The number of the format, if this is what any user's folder is called.
pub fn parse_folder_name(name: &str) -> Option<u8> {
    let (format, user) = name.strip_prefix('v')?.split_once('-')?;
    user.parse::<u32>().ok().and(format.parse().ok())
}

pub struct Folder {
    descriptor: File,
    pub path: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    WriteOrCreate,
    CreateNew,
}

/// A plain file.
#[derive(Clone, Debug)]
pub struct Listed {
    pub name: String,
    pub bytes: u64,
    pub modified: Timespec,
}

impl Folder {
    /// Opens this user's folder in `cache`, and refuses one that anybody else could write code into.
    pub fn open_private(cache: &Path, format: Format) -> io::Result<Self> {
        let path = cache.join(folder_name(format));
        let descriptor = File::from(call(|| fs::open(&path, FOLDER | OFlags::NOFOLLOW, Mode::empty()))?);
        descriptor.writers()?.at_most(Writers::OnlyUs, &path)?;
        Ok(Self { descriptor, path })
    }

    /// `~/.cache` may be among the missing parents, and other programs count on its being private.
    pub fn open_or_create_private(cache: &Path) -> io::Result<Self> {
        if let Some(folder) = unless_missing(Self::open_private(cache, Format::CURRENT))? {
            return Ok(folder);
        }
        call(|| DirBuilder::new().recursive(true).mode(0o700).create(cache.join(folder_name(Format::CURRENT))))?;
        Self::open_private(cache, Format::CURRENT)
    }

    /// Opens a folder that the user has named as a source, whoever owns it.
    pub fn open_named(path: PathBuf) -> io::Result<Self> {
        Ok(Self { descriptor: call(|| fs::open(&path, FOLDER, Mode::empty()))?.into(), path })
    }

    pub fn writers(&self) -> io::Result<Writers> {
        self.descriptor.writers()
    }

    pub fn open(&self, name: &str, access: Access) -> io::Result<File> {
        let flags = match access {
            Access::Read => OFlags::RDONLY,
            Access::Write => OFlags::RDWR,
            Access::WriteOrCreate => OFlags::RDWR | OFlags::CREATE,
            Access::CreateNew => OFlags::RDWR | OFlags::CREATE | OFlags::EXCL,
        } | OFlags::CLOEXEC
            | OFlags::NOFOLLOW
            | OFlags::NONBLOCK;
        call(|| fs::openat(&self.descriptor, name, flags, Mode::RUSR | Mode::WUSR)).map(File::from)
    }

    /// Refuses a file that another user can write to.
    pub fn open_trusted(&self, name: &str, access: Access) -> io::Result<File> {
        let file = self.open(name, access)?;
        file.writers()?.at_most(Writers::OnlyUs, name).map(|()| file)
    }

    pub fn list(&self) -> io::Result<Vec<Listed>> {
        let mut files = Vec::new();
        for entry in call(|| Dir::read_from(&self.descriptor))? {
            files.extend(self.look_up(&entry?.file_name().to_string_lossy())?);
        }
        Ok(files)
    }

    pub fn look_up(&self, name: &str) -> io::Result<Option<Listed>> {
        let status = unless_missing(call(|| fs::statat(&self.descriptor, name, AtFlags::SYMLINK_NOFOLLOW)))?;
        Ok(status.filter(|status| FileType::from_raw_mode(status.st_mode).is_file()).map(|status| Listed {
            name: name.to_owned(),
            bytes: status.st_size as u64,
            modified: Timespec { tv_sec: status.st_mtime, tv_nsec: status.st_mtime_nsec as _ },
        }))
    }

    pub fn set_modified(&self, name: &str, time: Timespec) -> io::Result<()> {
        let times = Timestamps { last_access: time, last_modification: time };
        call(|| fs::utimensat(&self.descriptor, name, &times, AtFlags::SYMLINK_NOFOLLOW))
    }

    /// Returns whether it was this call that removed the file.
    pub fn remove(&self, name: &str) -> io::Result<bool> {
        Ok(unless_missing(call(|| fs::unlinkat(&self.descriptor, name, AtFlags::empty())))?.is_some())
    }

    /// Waits for others who have called this to close the folder. Where the file system has no locks, it does not.
    pub fn lock(&self) {
        while fs::flock(&self.descriptor, FlockOperation::LockExclusive)
            .is_err_and(|error| error.kind() == ErrorKind::Interrupted)
        {}
    }
}
