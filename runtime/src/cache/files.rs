//! Every I/O call of the disk cache. Files are reached through their folder's descriptor, so that nobody can swap
//! the folder once it has been checked.

use super::faults;
use rustix::fs::{self, AtFlags, Dir, FileType, FlockOperation, Mode, OFlags};
use rustix::process::{self, Resource};
use std::fs::DirBuilder;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::{DirBuilderExt, FileExt};
use std::path::{Path, PathBuf};

/// The format's version. A user's folder is this, followed by the user's id.
pub const FOLDER_PREFIX: &str = "v1-";

const FOLDER: OFlags = OFlags::DIRECTORY.union(OFlags::CLOEXEC);

fn call<T, E: Into<io::Error>>(operation: impl FnOnce() -> Result<T, E>) -> io::Result<T> {
    faults::inject()?;
    operation().map_err(Into::into)
}

pub struct Folder {
    descriptor: OwnedFd,
    pub path: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    WriteOrCreate,
    CreateNew,
}

impl Folder {
    pub fn private_path(cache: &Path) -> PathBuf {
        cache.join(format!("{FOLDER_PREFIX}{}", process::geteuid().as_raw()))
    }

    /// Opens or makes this user's folder in `cache`, and refuses one that anybody else could write code into.
    pub fn open_private(cache: &Path) -> io::Result<Self> {
        let path = Self::private_path(cache);
        let open = || call(|| fs::open(&path, FOLDER | OFlags::NOFOLLOW, Mode::empty()));
        let descriptor = match open() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                call(|| DirBuilder::new().recursive(true).create(cache))?;
                call(|| DirBuilder::new().recursive(true).mode(0o700).create(&path))?;
                open()?
            }
            result => result?,
        };
        let status = call(|| fs::fstat(&descriptor))?;
        if status.st_uid != process::geteuid().as_raw() || status.st_mode & 0o022 != 0 {
            let message = format!("other users can write to {}", path.display());
            return Err(io::Error::new(ErrorKind::PermissionDenied, message));
        }
        Ok(Self { descriptor, path })
    }

    /// Opens a folder that the user has named as a source, whoever owns it.
    pub fn open_named(path: PathBuf) -> io::Result<Self> {
        Ok(Self { descriptor: call(|| fs::open(&path, FOLDER, Mode::empty()))?, path })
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
        call(|| fs::openat(&self.descriptor, name, flags, Mode::RUSR | Mode::WUSR)).map(|file| File(file.into()))
    }

    /// The names and sizes of the plain files.
    pub fn list(&self) -> io::Result<Vec<(String, u64)>> {
        let mut files = Vec::new();
        for entry in call(|| Dir::read_from(&self.descriptor))? {
            let entry = entry?;
            let status = call(|| fs::statat(&self.descriptor, entry.file_name(), AtFlags::SYMLINK_NOFOLLOW));
            if let Some(status) = unless_missing(status)?
                && FileType::from_raw_mode(status.st_mode) == FileType::RegularFile
            {
                files.push((entry.file_name().to_string_lossy().into_owned(), status.st_size as u64));
            }
        }
        Ok(files)
    }

    pub fn remove(&self, name: &str) -> io::Result<()> {
        unless_missing(call(|| fs::unlinkat(&self.descriptor, name, AtFlags::empty()))).map(drop)
    }
}

/// Any process may evict a file at any moment.
pub fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

pub struct File(std::fs::File);

impl File {
    /// Fills as much of `buffer` as the file has, and returns how much that is.
    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let mut filled = 0;
        while filled < buffer.len() {
            match call(|| self.0.read_at(&mut buffer[filled..], offset + filled as u64))? {
                0 => break,
                count => filled += count,
            }
        }
        Ok(filled)
    }

    /// Returns fewer bytes where the file ends early.
    pub fn read_vec(&self, offset: u64, bytes: usize) -> io::Result<Vec<u8>> {
        let mut buffer = Vec::new();
        buffer.try_reserve_exact(bytes)?;
        buffer.resize(bytes, 0);
        let filled = self.read_at(&mut buffer, offset)?;
        buffer.truncate(filled);
        Ok(buffer)
    }

    pub fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        // Past this limit the kernel would not fail the write, but kill the process.
        if process::getrlimit(Resource::Fsize).current.is_some_and(|limit| offset + bytes.len() as u64 > limit) {
            return Err(ErrorKind::FileTooLarge.into());
        }
        let (first, second) = bytes.split_at(faults::torn_length(bytes.len()));
        call(|| self.0.write_all_at(first, offset))?;
        if second.is_empty() { Ok(()) } else { call(|| self.0.write_all_at(second, offset + first.len() as u64)) }
    }

    /// The file's size, or `None` once it has been removed.
    pub fn size(&self) -> io::Result<Option<u64>> {
        call(|| fs::fstat(&self.0)).map(|status| (status.st_nlink > 0).then_some(status.st_size as u64))
    }

    pub fn truncate(&self, bytes: u64) -> io::Result<()> {
        call(|| self.0.set_len(bytes))
    }

    /// The lock lasts until the file is closed, however the process ends.
    pub fn try_lock(&self) -> io::Result<()> {
        call(|| fs::flock(&self.0, FlockOperation::NonBlockingLockExclusive))
    }

    /// Runs `body` with the bytes locked, or returns `None` if another process has them. Where the file system has
    /// no locks, it runs regardless.
    pub fn with_locked<T>(&self, bytes: Range<u64>, body: impl FnOnce() -> T) -> Option<T> {
        let set_lock = |kind: i32| {
            let lock = libc::flock {
                l_type: kind as _,
                l_whence: libc::SEEK_SET as _,
                l_start: bytes.start as _,
                l_len: (bytes.end - bytes.start) as _,
                l_pid: 0,
            };
            // SAFETY: this command reads one `flock`, which outlives the call.
            let status = unsafe { libc::fcntl(self.0.as_raw_fd(), libc::F_OFD_SETLK, &raw const lock) };
            if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
        };
        if call(|| set_lock(libc::F_WRLCK)).is_err_and(|error| error.kind() == ErrorKind::WouldBlock) {
            return None;
        }
        let result = body();
        // At worst other processes avoid these bytes until this one ends.
        let _ = call(|| set_lock(libc::F_UNLCK));
        Some(result)
    }
}
