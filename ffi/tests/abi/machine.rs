//! Runs a binary with a root block, on the simulator or on this CPU.

use super::*;
use std::ffi::c_void;
use wavejit_sim::{Chip, Config, Dispatch, Memory, Program, ProgramInfo};

pub enum Machine {
    Simulated(Memory),
    Native(Vec<Box<[Page]>>),
}

#[derive(Clone, Copy)]
#[repr(align(256))]
pub struct Page(#[allow(dead_code, reason = "it is read through addresses")] [u8; 256]);

pub fn bytes(words: impl IntoIterator<Item = u32>) -> Vec<u8> {
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

pub fn descriptor<const N: usize>(write: impl FnOnce(*mut c_void) -> wj_status) -> [u8; N] {
    let mut descriptor = [0; N];
    ok(write(descriptor.as_mut_ptr().cast()));
    descriptor
}

pub fn simulate(binary: &Owned<wj_binary>, user_sgprs: &[u32], groups: u32, memory: &Memory) {
    let (info, code) = query(binary);
    let info = ProgramInfo {
        chip: Chip::GFX1100,
        wave_size: info.subgroup_size,
        rsrc: info.rsrc,
        lds_bytes: info.shared_bytes,
        scratch_bytes_per_lane: info.scratch_bytes,
        workgroup_size: info.workgroup_size,
    };
    let dispatch = Dispatch { user_sgprs, base: [0; 3], groups: [groups, 1, 1] };
    wavejit_sim::run(&Program::new(code, info).unwrap(), &dispatch, memory, &Config::default()).unwrap();
}

impl Machine {
    /// With its target. Those that this CPU cannot run are left out.
    pub fn each() -> impl Iterator<Item = (Self, u32)> {
        let native = [c"avx2", c"avx512"].into_iter().filter_map(|name| {
            let mut info = wj_target_info::default();
            ok(unsafe { wj_target_query(name.as_ptr(), &mut info) });
            info.can_dispatch.then(|| (Self::Native(Vec::new()), info.target))
        });
        let simulated = [WJ_TARGET_GFX1100, WJ_TARGET_GFX1100_WAVE64];
        simulated.into_iter().map(|target| (Self::Simulated(Memory::new()), target)).chain(native)
    }

    pub fn allocate(&mut self, contents: &[u8]) -> u64 {
        match self {
            Self::Simulated(memory) => memory.allocate(contents),
            Self::Native(blocks) => {
                let block = blocks.push_mut(vec![Page([0; 256]); contents.len().div_ceil(256)].into()).as_mut_ptr();
                unsafe { block.cast::<u8>().copy_from(contents.as_ptr(), contents.len()) };
                block as u64
            }
        }
    }

    pub fn read(&self, address: u64, bytes: usize) -> Vec<u8> {
        match self {
            Self::Simulated(memory) => memory.read(address, bytes),
            Self::Native(_) => unsafe { std::slice::from_raw_parts(address as *const u8, bytes) }.into(),
        }
    }

    pub fn run_one_group(&self, runtime: &Owned<wj_runtime>, binary: &Owned<wj_binary>, root: u64) {
        let Self::Simulated(memory) = self else {
            let info = wj_dispatch_info { root: root as *const _, count: [1; 3], ..Default::default() };
            return ok(unsafe { wj_dispatch(runtime.0, binary.0, &info) });
        };
        let info = query(binary).0;
        let copies = unsafe { std::slice::from_raw_parts(info.root_copies, info.root_copy_count as usize) };
        let copies = copies.iter().flat_map(|&dword| memory.read(root + 4 * u64::from(dword), 4));
        let sgprs: Vec<u8> = root.to_le_bytes().into_iter().chain(copies).collect();
        simulate(
            binary,
            &sgprs.as_chunks().0.iter().map(|&dword| u32::from_le_bytes(dword)).collect::<Vec<_>>(),
            1,
            memory,
        );
    }
}
