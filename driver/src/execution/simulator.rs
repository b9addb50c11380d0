//! What the simulator may touch, and dispatches on it.

use crate::error::Result;
use crate::object::descriptor::Set;
use crate::object::memory::Heap;
use crate::object::pipeline::simulated::{Stage, fault};
use crate::wj::Root;
use std::marker::PhantomData;
use wavejit_sim::{Config, Dispatch, Memory, Program};

/// Plain data of the driver's, lent to a shader.
pub struct Table<'a> {
    start: *mut u8,
    bytes: usize,
    /// Where the shader's pointer leads.
    entry: usize,
    lent: PhantomData<&'a mut ()>,
}

impl<'a> Table<'a> {
    pub fn new<T: Copy>(data: &'a mut [T]) -> Self {
        Self { bytes: size_of_val(data), start: data.as_mut_ptr().cast(), entry: 0, lent: PhantomData }
    }

    pub fn of_root(root: &'a mut Root) -> Self {
        Self { entry: Root::ENTRY, ..Self::new(root.chunks()) }
    }

    pub fn address(&self) -> u64 {
        self.start as u64 + self.entry as u64
    }
}

/// The tables' addresses, and then the dwords of the root block that the code wants at hand.
pub fn user_sgprs(tables: &[&Table<'_>], root: &Root, root_copies: &[u16]) -> Vec<u32> {
    let addresses = tables.iter().flat_map(|table| [table.address() as u32, (table.address() >> 32) as u32]);
    addresses.chain(root_copies.iter().map(|&dword| root.dword(dword.into()))).collect()
}

/// Shaders that run in `body` reach all device memory, these sets and tables, and nothing else.
pub fn with_memory<'a, T>(
    heap: &Heap,
    sets: impl Iterator<Item = &'a Set>,
    tables: &[Table<'_>],
    body: impl FnOnce(&Memory) -> T,
) -> T {
    let (mut memory, allocations) = (Memory::new(), heap.regions());
    // A descriptor's size is rounded up to whole dwords, which the padding has room for.
    let allocated = allocations.iter().map(|region| (region.address(), region.size().next_multiple_of(4) as usize));
    for (address, size) in
        allocated.chain(sets.map(Set::visible)).chain(tables.iter().map(|table| (table.start as u64, table.bytes)))
    {
        // SAFETY: the borrows and `allocations` keep these alive. Sets are atomics, tables are lent, and device
        // memory is not written through references.
        unsafe { memory.allow(address as *mut u8, size) };
    }
    body(&memory)
}

pub fn dispatch<'a>(
    stage: &Stage<Program>,
    root: &Root,
    sets: impl Iterator<Item = &'a Set>,
    heap: &Heap,
    base: [u32; 3],
    groups: [u32; 3],
) -> Result<()> {
    let mut lent = root.clone();
    let table = Table::of_root(&mut lent);
    let user_sgprs = user_sgprs(&[&table], root, &stage.root_copies);
    let config = Config { threads: wavejit::guest::cores(), ..Config::default() };
    with_memory(heap, sets, &[table], |memory| {
        wavejit_sim::run(&stage.code, &Dispatch { user_sgprs: &user_sgprs, base, groups }, memory, &config)
            .map(drop)
            .map_err(fault)
    })
}
