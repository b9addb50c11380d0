//! Standard output, standard error, and files that are replaced whole or not at all.

use anyhow::{Context, Result};
use nix::sys::signal::{SigSet, SigmaskHow};
use rustix::fs::{AtFlags, CWD, Mode, linkat};
use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Seek, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// Writes a command's result. A reader that has seen enough, such as `head`, is no failure.
pub fn print(result: impl AsRef<[u8]>) -> io::Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(result.as_ref()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

/// Writes one line to standard error.
pub fn tell(message: &str) {
    let _ = writeln!(io::stderr(), "wavejit: {}", harmless(message));
}

/// Names from files must not steer the terminal.
pub fn harmless(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() }).collect()
}

#[derive(Clone, Copy)]
pub enum Protection {
    /// That of the file that is replaced, if there is one.
    Usual,
    ReadOnly,
}

/// Puts what `write` writes at `path`. A failure or a signal leaves the old file, and nothing else.
pub fn replace_file(
    path: &Path,
    protection: Protection,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let write = |file: &File| {
        let mut out = BufWriter::new(file);
        write(&mut out).and_then(|()| out.flush())
    };
    let replace = || -> io::Result<()> {
        let Some(path) = plain_file_behind(path)? else { return write(&File::options().append(true).open(path)?) };
        let folder = path.parent().unwrap_or(&path);
        let nameless = tempfile::tempfile_in(folder)?;
        write(&nameless)?;
        nameless.set_permissions(permissions(&path, protection))?;
        nameless.sync_all()?;

        // The file has a temporary name for a moment, and Ctrl-C waits for that to pass.
        let mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
        let renamed = with_a_name(nameless, folder).and_then(|named| Ok(named.into_temp_path().persist(&path)?));
        mask.thread_set_mask()?;
        renamed
    };
    replace().with_context(|| path.display().to_string())
}

/// Where the links lead. `None` for a device, a pipe or an open descriptor, which can only be written to.
fn plain_file_behind(path: &Path) -> io::Result<Option<PathBuf>> {
    const MAX_LINKS: usize = 40;
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let folder = path.parent().unwrap_or(&path).canonicalize()?;
        match fs::read_link(&path) {
            _ if folder.starts_with("/proc") => return Ok(None),
            Ok(target) => path = folder.join(target),
            Err(_) => return Ok((path.is_file() || !path.exists()).then_some(path)),
        }
    }
    Err(rustix::io::Errno::LOOP.into())
}

fn permissions(path: &Path, protection: Protection) -> Permissions {
    let umask = rustix::process::umask(Mode::RWXG | Mode::RWXO);
    rustix::process::umask(umask);
    let old = path.metadata().map(|old| old.permissions().mode() & 0o777);
    Permissions::from_mode(match protection {
        Protection::Usual => old.unwrap_or(0o666 & !umask.bits()),
        Protection::ReadOnly => 0o444 & !umask.bits() & old.unwrap_or(0o777),
    })
}

fn with_a_name(mut nameless: File, folder: &Path) -> io::Result<NamedTempFile<()>> {
    let descriptor = format!("/proc/self/fd/{}", nameless.as_raw_fd());
    tempfile::Builder::new().make_in(folder, |name| {
        if linkat(CWD, &descriptor, CWD, name, AtFlags::SYMLINK_FOLLOW).is_ok() {
            return Ok(());
        }
        // Some file systems, such as NFS, cannot give a file its first name later.
        let mut copy = File::create_new(name)?;
        let permitted = copy.set_permissions(nameless.metadata()?.permissions());
        let copied = permitted.and(nameless.rewind()).and_then(|()| io::copy(&mut nameless, &mut copy));
        copied.and_then(|_| copy.sync_all()).inspect_err(|_| _ = fs::remove_file(name))
    })
}
