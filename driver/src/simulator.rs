//! Runs gfx1100 code on the simulator.

use crate::command::Root;
use crate::descriptor::Set;
use crate::error::{Error, Result};
use crate::instance::allows_poison;
use crate::memory::Heap;
use crate::wj::Binary;
use ash::vk;
use std::num::NonZero;
use std::sync::LazyLock;
use std::thread;
use wavejit_sim::{Config, Dispatch, FaultKind, Memory, Program, ProgramInfo};

static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));

pub struct Simulated {
    program: Program,
    root_copies: Vec<u16>,
}

impl Simulated {
    pub fn new(binary: &Binary) -> Result<Self> {
        let (info, (code, root_copies)) = (binary.info()?, binary.code_and_root_copies()?);
        let info = ProgramInfo {
            wave_size: info.subgroup_size,
            rsrc: info.rsrc,
            lds_bytes: info.shared_bytes,
            scratch_bytes_per_lane: info.scratch_bytes,
            workgroup_size: info.workgroup_size,
        };
        Ok(Self { program: Program::new(code, info).map_err(fault)?, root_copies: root_copies.to_vec() })
    }

    pub fn dispatch<'a>(
        &self,
        root: &mut Root,
        sets: impl Iterator<Item = &'a Set>,
        heap: &Heap,
        base: [u32; 3],
        groups: [u32; 3],
    ) -> Result<()> {
        let copies: Vec<u32> = self.root_copies.iter().map(|&dword| root.dword(dword.into())).collect();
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
        let config = Config { threads: *CORES, check_poison: !allows_poison(), ..Config::default() };
        wavejit_sim::run(&self.program, &Dispatch { user_sgprs: &user_sgprs, base, groups }, &memory, &config)
            .map(drop)
            .map_err(|cause| match cause.kind {
                FaultKind::Poison => fault(format_args!("{cause}; WAVEJIT_ALLOW_POISON=1 tolerates this")),
                _ => fault(cause),
            })
    }
}

fn fault(cause: impl std::fmt::Display) -> Error {
    Error::new(vk::Result::ERROR_DEVICE_LOST, format!("simulated gfx1100: {cause}"))
}
