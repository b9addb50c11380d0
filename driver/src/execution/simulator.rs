//! Runs gfx1100 code on the simulator.

use crate::error::Result;
use crate::object::descriptor::Set;
use crate::object::memory::Heap;
use crate::object::simulated::{Simulated, fault};
use crate::wj::Root;
use std::num::NonZero;
use std::sync::LazyLock;
use std::thread;
use wavejit_sim::{Config, Dispatch, Memory};

static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));

pub fn dispatch<'a>(
    code: &Simulated,
    root: &mut Root,
    sets: impl Iterator<Item = &'a Set>,
    heap: &Heap,
    base: [u32; 3],
    groups: [u32; 3],
) -> Result<()> {
    let copies: Vec<u32> = code.root_copies.iter().map(|&dword| root.dword(dword.into())).collect();
    let (root, allocations) = (root.bytes_mut().as_mut_ptr_range(), heap.regions());
    let root = (root.start as u64, root.end.addr() - root.start.addr());
    let user_sgprs = [&[root.0 as u32, (root.0 >> 32) as u32], copies.as_slice()].concat();

    let mut memory = Memory::new();
    // A descriptor's size is rounded up to whole dwords, which the padding has room for.
    let allocated = allocations.iter().map(|region| (region.address(), region.size().next_multiple_of(4) as usize));
    for (address, size) in allocated.chain(sets.map(Set::visible)).chain([root]) {
        // SAFETY: the borrows and `allocations` keep these alive. Sets are atomics, and no
        // reference to the others is used until the run ends.
        unsafe { memory.allow(address as *mut u8, size) };
    }
    let config = Config { threads: *CORES, ..Config::default() };
    wavejit_sim::run(&code.program, &Dispatch { user_sgprs: &user_sgprs, base, groups }, &memory, &config)
        .map(drop)
        .map_err(fault)
}
