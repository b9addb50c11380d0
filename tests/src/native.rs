//! Calls x86-64 code as `Binary` documents it, less kindly than the runtime does: the workspace holds
//! rubbish, and it and every buffer end at a page that faults.

use memmap2::{Mmap, MmapMut};
use wavejit_compiler::Binary;

const PAGE: usize = 4096;

type Entry = unsafe extern "sysv64" fn(root: *const u8, workspace: *mut u8, x: u32, y: u32, z: u32, count: u32);
type StageEntry<B, S> = unsafe extern "sysv64" fn(root: *const u8, workspace: *mut u8, *mut B, *const S, waves: u32);

/// Bytes that end as near to a guard page as their alignment allows.
pub struct Guarded {
    pages: MmapMut,
    start: usize,
    length: usize,
}

impl Guarded {
    pub fn new(contents: &[u8], alignment: usize) -> Self {
        let usable = contents.len().next_multiple_of(PAGE);
        let mut pages = MmapMut::map_anon(usable + PAGE).expect("memory for a buffer");
        let start = usable - contents.len().next_multiple_of(alignment);
        pages[start..][..contents.len()].copy_from_slice(contents);
        // SAFETY: the page is the mapping's last, and `contents` stops short of it.
        let status = unsafe { libc::mprotect(pages.as_mut_ptr().add(usable).cast(), PAGE, libc::PROT_NONE) };
        assert_eq!(status, 0, "cannot protect a guard page");
        Self { pages, start, length: contents.len() }
    }

    pub fn address(&mut self) -> u64 {
        self.pages[self.start..].as_mut_ptr().expose_provenance() as u64
    }

    pub fn contents(&self) -> &[u8] {
        &self.pages[self.start..][..self.length]
    }
}

/// A binary in executable memory, with a workspace.
struct Loaded {
    code: Mmap,
    workspace: Guarded,
}

impl Loaded {
    fn new(binary: &Binary) -> Self {
        let mut code = MmapMut::map_anon(binary.bytes.len()).expect("memory for code");
        code.copy_from_slice(&binary.bytes);
        let workspace = Guarded::new(&vec![0xcd; binary.metadata.workspace_bytes as usize], 64);
        Self { code: code.make_exec().expect("executable memory"), workspace }
    }
}

/// # Safety
/// This CPU must have the binary's instructions, and `root` must lead to all the memory that the shader uses.
pub unsafe fn dispatch(binary: &Binary, root: u64, groups: u32) {
    let Loaded { code, mut workspace } = Loaded::new(binary);
    // SAFETY: the code starts at its first byte and has this signature; the rest is the caller's promise.
    unsafe {
        let entry = std::mem::transmute::<*const u8, Entry>(code.as_ptr());
        entry(root as *const u8, workspace.address() as *mut u8, 0, 0, 0, groups);
    }
}

/// Runs vertex or fragment code.
///
/// # Safety
/// As for `dispatch`. The batch and the state are of the binary's stage, and lead to memory for so many waves.
pub unsafe fn shade<B, S>(binary: &Binary, root: u64, batch: &mut B, state: &S, waves: u32) {
    let Loaded { code, mut workspace } = Loaded::new(binary);
    // SAFETY: the code starts at its first byte and has this signature; the rest is the caller's promise.
    unsafe {
        let entry = std::mem::transmute::<*const u8, StageEntry<B, S>>(code.as_ptr());
        entry(root as *const u8, workspace.address() as *mut u8, batch, state, waves);
    }
}
