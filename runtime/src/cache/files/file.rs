//! An open file, and who else can write to it.

use super::{call, faults};
use crate::cache::format::pack::Storage;
use crate::guest;
use rustix::fs::{self, FlockOperation, Mode, OFlags, Stat};
use rustix::process::{self, Resource};
use std::io::{self, ErrorKind};
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::path::Path;

/// Who can change a file. Code is run only from where no other user can.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Writers {
    /// This user, and root.
    OnlyUs,
    /// Another owner, or a group.
    SomeOthers,
    Everyone,
}

impl Writers {
    pub(super) fn of(status: &Stat) -> Self {
        let (mode, is_ours) = (Mode::from_raw_mode(status.st_mode), status.st_uid == process::geteuid().as_raw());
        if mode.contains(Mode::WOTH) {
            Self::Everyone
        } else if mode.contains(Mode::WGRP) || !(is_ours || status.st_uid == 0) {
            Self::SomeOthers
        } else {
            Self::OnlyUs
        }
    }

    /// Refuses a file that more than `allowed` can change.
    pub fn at_most(self, allowed: Self, path: impl AsRef<Path>) -> io::Result<()> {
        if self <= allowed {
            return Ok(());
        }
        let message = format!("other users can write to {}, so no code is taken from it", path.as_ref().display());
        Err(io::Error::new(ErrorKind::PermissionDenied, message))
    }
}

pub struct File {
    file: ManuallyDrop<std::fs::File>,
    generation: u32,
}

/// A forked child may have closed what it inherited, and have opened files of its own under the same numbers.
impl Drop for File {
    fn drop(&mut self) {
        if self.generation == guest::generation() {
            // SAFETY: the field is not used again.
            unsafe { ManuallyDrop::drop(&mut self.file) }
        }
    }
}

impl From<OwnedFd> for File {
    fn from(descriptor: OwnedFd) -> Self {
        Self { file: ManuallyDrop::new(descriptor.into()), generation: guest::generation() }
    }
}

impl AsFd for File {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}

impl Storage for File {
    fn length(&self) -> io::Result<usize> {
        Ok(self.status()?.st_size as usize)
    }

    fn read(&self, extent: Range<usize>) -> io::Result<Vec<u8>> {
        self.read_vec(extent.start as u64, extent.len())
    }
}

impl File {
    /// For reading. A pipe in the file's place does not block.
    pub fn open(path: &Path) -> io::Result<Self> {
        call(|| fs::open(path, OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY, Mode::empty())).map(Self::from)
    }

    pub(super) fn status(&self) -> io::Result<Stat> {
        call(|| fs::fstat(self))
    }

    pub fn writers(&self) -> io::Result<Writers> {
        Ok(Writers::of(&self.status()?))
    }

    /// The file's size, or `None` once it has been removed.
    pub fn size(&self) -> io::Result<Option<u64>> {
        self.status().map(|status| (status.st_nlink > 0).then_some(status.st_size as u64))
    }

    /// Fills as much of `buffer` as the file has, and returns how much that is.
    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let mut filled = 0;
        while filled < buffer.len() {
            match call(|| self.file.read_at(&mut buffer[filled..], offset + filled as u64)) {
                Ok(0) => break,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                count => filled += count?,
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

    /// It may have been removed.
    pub fn read_whole(&self) -> io::Result<Vec<u8>> {
        self.read_vec(0, self.length()?)
    }

    pub fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        // Past this limit the kernel would not fail the write, but kill the process.
        if process::getrlimit(Resource::Fsize).current.is_some_and(|limit| offset + bytes.len() as u64 > limit) {
            return Err(ErrorKind::FileTooLarge.into());
        }
        let (first, second) = bytes.split_at(faults::torn_length(bytes.len()));
        call(|| self.file.write_all_at(first, offset))?;
        if second.is_empty() { Ok(()) } else { call(|| self.file.write_all_at(second, offset + first.len() as u64)) }
    }

    pub fn truncate(&self, bytes: u64) -> io::Result<()> {
        call(|| self.file.set_len(bytes))
    }

    /// The lock lasts until the file is closed, however the process ends.
    pub fn try_lock(&self) -> io::Result<()> {
        call(|| fs::flock(self, FlockOperation::NonBlockingLockExclusive))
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
            let status = unsafe { libc::fcntl(self.file.as_raw_fd(), libc::F_OFD_SETLK, &raw const lock) };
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
