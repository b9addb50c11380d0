//! Code that is mapped for execution.

use crate::guest::Section;
use crate::{Binary, Error, ErrorKind, Result, can_run};
use memmap2::{Mmap, MmapMut};
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::sync::atomic::AtomicU64;
use std::{mem, process};
use wavejit_compiler::host::LINKED_ENTRY;

/// The calling convention of `wavejit_compiler::Binary`, which is C's on the only systems that can run it.
pub type Entry = unsafe extern "C" fn(root: *const u8, workspace: *mut u8, x: u32, y: u32, z: u32, count: u32);
pub type StageEntry =
    unsafe extern "C" fn(root: *const u8, workspace: *mut u8, batch: *mut u8, state: *const u8, waves: u32);

pub struct Executable {
    code: Mmap,
    /// What a workgroup took in the last dispatch; 0 before the first.
    pub nanos_per_group: AtomicU64,
}

impl Executable {
    /// The binary's own, which its first run maps.
    pub fn of(binary: &Binary, perf_map: bool) -> Result<&Self> {
        if let Some(executable) = binary.executable().get() {
            return Ok(executable);
        }
        let executable = Self::map(binary, perf_map)?;
        let _section = Section::enter();
        Ok(binary.executable().get_or_init(|| executable))
    }

    pub fn map(binary: &Binary, perf_map: bool) -> Result<Self> {
        let target = binary.metadata().target;
        if !can_run(target) {
            let reason = if target.is_gpu() { "it is for a GPU" } else { "this CPU lacks its instructions" };
            return Err(Error::unsupported(format!("cannot dispatch {} code: {reason}", target.name())));
        }
        if binary.bytes().len() <= LINKED_ENTRY {
            return Err(Error::new(ErrorKind::BadData, "the binary has no code"));
        }
        let name = perf_map.then_some(binary.metadata().entry.as_str());
        let code = map_code(binary.bytes(), binary.metadata().code_bytes as usize, name)?;
        Ok(Self { code, nanos_per_group: AtomicU64::new(0) })
    }

    pub fn entry(&self) -> Entry {
        // SAFETY: the mapping is executable, and the compiler's code has an entry there.
        unsafe { mem::transmute::<*const u8, Entry>(self.code[LINKED_ENTRY..].as_ptr()) }
    }

    /// Of the program at `start`: 0, or one of the binary's steps.
    pub fn stage_entry(&self, start: u32) -> StageEntry {
        // SAFETY: likewise.
        unsafe { mem::transmute::<*const u8, StageEntry>(self.code[start as usize + LINKED_ENTRY..].as_ptr()) }
    }
}

/// The pages are writable first and executable afterwards, never both. With a name, they appear in profiles.
pub fn map_code(bytes: &[u8], code_bytes: usize, name: Option<&str>) -> Result<Mmap> {
    let code = MmapMut::map_anon(bytes.len()).and_then(|mut pages| {
        pages.copy_from_slice(bytes);
        pages.make_exec()
    });
    let code = code.map_err(|cause| Error::system("cannot map code for execution", cause))?;
    if let Some(name) = name {
        // A dispatch does not fail for want of a name in a profile.
        let _ = add_to_perf_map(&code, code_bytes, name);
    }
    Ok(code)
}

fn add_to_perf_map(code: &[u8], bytes: usize, name: &str) -> io::Result<()> {
    // Nearly every entry point is called `main`, so a hash tells them apart.
    let (address, entry, hash) = (code.as_ptr().addr(), name.escape_default(), blake3::hash(code));
    let line = format!("{address:x} {bytes:x} wavejit:{entry}:{}\n", &hash.to_hex()[..8]);
    let mut options = OpenOptions::new();
    options.append(true).create(true).mode(0o600).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    options.open(format!("/tmp/perf-{}.map", process::id()))?.write_all(line.as_bytes())
}
