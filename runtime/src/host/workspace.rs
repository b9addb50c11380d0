//! One thread's memory for workgroup variables, private variables and spills.

use super::finder::Finder;
use super::routines::Routines;
use crate::{Error, Metadata};
use memmap2::MmapMut;
use std::sync::Arc;
use std::{io, ptr};

/// Whole pages on every system, and wider than the stride of a lane-interleaved array's overrun.
const GUARD_BYTES: usize = 64 << 10;
/// A larger one is not kept while its thread has nothing to do.
const MAX_IDLE_BYTES: usize = 8 << 20;
const ALIGNMENT: usize = 64;

/// A mapping between two guards, kept from one dispatch to the next.
#[derive(Default)]
pub struct Workspace {
    pages: Option<MmapMut>,
    finder: Option<Box<Finder>>,
}

/// Good until its workspace is next used.
#[derive(Clone, Copy)]
pub struct Reserved {
    memory: *mut u8,
    finder: *mut Finder,
}

impl Reserved {
    /// The memory as one call takes it: with the finder's address first.
    ///
    /// # Safety
    /// It is still good, and only this thread uses it.
    pub unsafe fn for_call(self) -> *mut u8 {
        // SAFETY: the caller's promise. The memory is aligned, and not empty.
        unsafe { self.memory.cast::<*mut Finder>().write(self.finder) };
        self.memory
    }
}

impl Workspace {
    /// Memory for this code, which ends at the upper guard.
    pub fn reserve(&mut self, code: &Metadata, routines: &Arc<Routines>) -> io::Result<Reserved> {
        let bytes = (code.workspace_bytes as usize).max(1).next_multiple_of(ALIGNMENT);
        let pages = match &mut self.pages {
            Some(pages) if pages.len() >= bytes + 2 * GUARD_BYTES => pages,
            slot => slot.insert(map_guarded(bytes)?),
        };
        let start = pages.len() - GUARD_BYTES - bytes;
        let finder = match &mut self.finder {
            Some(finder) if finder.serves(routines, code.target) => finder,
            slot => slot.insert(Box::new(Finder::new(routines.clone(), code.target))),
        };
        finder.take_failure();
        Ok(Reserved { memory: pages.as_mut_ptr().wrapping_add(start), finder: ptr::from_mut(finder) })
    }

    /// Why the last code got no image routine, if it did not.
    pub fn failure(&mut self) -> Option<Error> {
        self.finder.as_mut()?.take_failure()
    }

    pub fn trim(&mut self) {
        self.pages.take_if(|pages| pages.len() > MAX_IDLE_BYTES + 2 * GUARD_BYTES);
    }
}

fn map_guarded(bytes: usize) -> io::Result<MmapMut> {
    let mut pages = MmapMut::map_anon(bytes.max(GUARD_BYTES).next_power_of_two() + 2 * GUARD_BYTES)?;
    for start in [0, pages.len() - GUARD_BYTES] {
        // SAFETY: the range is whole pages of our own mapping, which Rust code never reads or writes.
        if unsafe { libc::mprotect(pages.as_mut_ptr().add(start).cast(), GUARD_BYTES, libc::PROT_NONE) } != 0 {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(pages)
}
