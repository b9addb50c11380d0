//! One thread's memory for workgroup variables, private variables and spills.

use memmap2::MmapMut;
use std::io;

/// Whole pages on every system, and wider than the stride of a lane-interleaved array's overrun.
const GUARD_BYTES: usize = 64 << 10;
/// A larger one is not kept while its thread has nothing to do.
const MAX_IDLE_BYTES: usize = 8 << 20;
const ALIGNMENT: usize = 64;

/// A mapping between two guards, kept from one dispatch to the next.
#[derive(Default)]
pub struct Workspace(Option<MmapMut>);

impl Workspace {
    /// Returns that many bytes, which end at the upper guard.
    pub fn reserve(&mut self, bytes: usize) -> io::Result<*mut u8> {
        let bytes = bytes.next_multiple_of(ALIGNMENT);
        let pages = match &mut self.0 {
            Some(pages) if pages.len() >= bytes + 2 * GUARD_BYTES => pages,
            slot => slot.insert(map_guarded(bytes)?),
        };
        let start = pages.len() - GUARD_BYTES - bytes;
        Ok(pages.as_mut_ptr().wrapping_add(start))
    }

    pub fn trim(&mut self) {
        self.0.take_if(|pages| pages.len() > MAX_IDLE_BYTES + 2 * GUARD_BYTES);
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
