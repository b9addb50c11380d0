//! Assembles a snippet and runs it as one workgroup.

use object::{Object, ObjectSection};
use wavejit_sim::{Chip, Config, Dispatch, Fault, Memory, Program, ProgramInfo, Report};
use wavejit_test_tools::pipe;

use crate::tools::{to_bytes, to_words};

pub const BUFFER_BYTES: u32 = 1024;
pub const RAW_BUFFER: u32 = 0x3001_6fac;

/// Statements are separated by `;`.
pub fn assemble(text: &str, chip: Chip, wave_size: u32) -> Vec<u8> {
    let cpu = format!("-mcpu={}", chip.name());
    let wave = format!("-mattr=+wavefrontsize{wave_size}");
    let arguments = ["-triple=amdgcn-amd-amdhsa", &cpu, &wave, "-filetype=obj"];
    let elf = pipe("llvm-mc-22", &arguments, format!("{}\ns_endpgm\n", text.replace(';', "\n")).as_bytes());
    object::File::parse(&*elf).unwrap().section_by_name(".text").unwrap().data().unwrap().to_vec()
}

/// A snippet starts with a buffer's address in s[0:1] and its descriptor in s[0:3]. Dword `i` of it holds `i`.
/// It has 16 VGPRs, 256 bytes of LDS and 16 of scratch, and keeps denormals.
pub struct Bench {
    pub info: ProgramInfo,
    pub config: Config,
    pub memory: Memory,
    pub buffer: u64,
    /// s4 to s15.
    pub sgprs: [u32; 12],
    pub groups: [u32; 3],
}

impl Bench {
    pub fn new(wave_size: u32) -> Self {
        let rsrc1 = (wave_size / 16 - 1) | 0xf << 16 | 1 << 21 | 1 << 29 | 1 << 30;
        let rsrc2 = 1 | 16 << 1 | 0xf << 7 | 2 << 11;
        let workgroup_size = [wave_size, 1, 1];
        let info = ProgramInfo {
            chip: Chip::GFX1100,
            wave_size,
            rsrc: [rsrc1, rsrc2, 0],
            lds_bytes: 256,
            scratch_bytes_per_lane: 16,
            workgroup_size,
        };
        let mut memory = Memory::new();
        let buffer = memory.allocate(&to_bytes(&Vec::from_iter(0..BUFFER_BYTES / 4)));
        let config = Config { step_limit: 100_000, check_undefined: true, ..Config::default() };
        Self { info, config, memory, buffer, sgprs: [0; 12], groups: [1; 3] }
    }

    pub fn run(&self, text: &str) -> Result<Report, Fault> {
        let program = Program::new(&assemble(text, self.info.chip, self.info.wave_size), self.info).unwrap();
        let descriptor = [self.buffer as u32, (self.buffer >> 32) as u32, BUFFER_BYTES, RAW_BUFFER];
        let user_sgprs = [&descriptor[..], &self.sgprs].concat();
        let dispatch = Dispatch { user_sgprs: &user_sgprs, base: [0; 3], groups: self.groups };
        wavejit_sim::run(&program, &dispatch, &self.memory, &self.config)
    }

    pub fn words(&self) -> Vec<u32> {
        to_words(&self.memory.read(self.buffer, BUFFER_BYTES as usize))
    }

    /// Runs `text`, and returns what each lane then has in `count` registers from v1 on.
    pub fn results(&self, text: &str, count: usize) -> Vec<Vec<u32>> {
        let exec = if self.info.wave_size == 64 { "s_mov_b64 exec, -1" } else { "s_mov_b32 exec_lo, -1" };
        let store = format!("global_store_b{} v15, v[1:{count}], s[0:1]", 32 * count);
        let text =
            format!("{text}; s_waitcnt 0; s_waitcnt_depctr 0; {exec}; v_mul_u32_u24 v15, {}, v0; {store}", 4 * count);
        self.run(&text).unwrap_or_else(|fault| panic!("{fault}\n{text}"));
        self.words().chunks(count).take(self.info.wave_size as usize).map(<[u32]>::to_vec).collect()
    }
}
