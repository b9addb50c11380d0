//! What a compile produces.

use crate::host::{Steps, VertexRecord};
use crate::layout::Arguments;
use crate::{Stage, Target};

/// Position-independent code, entered at its first byte, followed by its constant tables.
///
/// x86-64 code is called as
/// `extern "sysv64" fn(root: *const u8, workspace: *mut u8, x: u32, y: u32, z: u32, count: u32)`.
/// It runs `count` (at least 1) whole workgroups, from id (x, y, z) along x. `workspace` is
/// `Metadata::workspace_bytes` of the calling thread's own, aligned to 64, as is the code. The code
/// sets and restores MXCSR itself and uses a few dozen bytes of stack.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Binary {
    pub bytes: Vec<u8>,
    pub metadata: Metadata,
    pub statistics: Statistics,
}

impl Binary {
    pub fn without_bytes(&self) -> Self {
        Self { bytes: Vec::new(), metadata: self.metadata.clone(), statistics: self.statistics }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Metadata {
    pub target: Target,
    pub stage: Stage,
    pub entry: String,
    /// Bytes of code, padding included; the constant tables take the rest.
    pub code_bytes: u32,
    pub constant_bytes: u32,
    pub wave_size: u32,
    pub workgroup_size: [u32; 3],
    /// Workgroup memory (LDS).
    pub shared_bytes: u32,
    /// Private memory and spills, per lane.
    pub scratch_bytes: u32,
    /// AMD: COMPUTE_PGM_RSRC1 to 3, or the stage's SPI_SHADER_PGM_RSRC1, 2 and 4.
    pub rsrc: [u32; 3],
    /// AMD, vertex and fragment: the other registers that a driver must program for this code.
    pub registers: Vec<Register>,
    /// AMD: a bit for each location that vertex code leaves for the next stage.
    pub varyings: u64,
    /// AMD: the locations that fragment code reads interpolated, flat, and at each vertex.
    pub inputs: [u64; 3],
    /// The prolog or epilog without which the code cannot run.
    pub missing_part: Option<Part>,
    /// A fragment shader must run for each sample.
    pub per_sample: bool,
    /// x86-64 fragment code tests depth and stencil before the shader runs.
    pub tests_early: bool,
    /// Besides, a sample that passes replaces what the code writes, and has no other effect.
    pub is_opaque: bool,
    /// The sample count that a fragment shader's code has built in, if it has one.
    pub only_samples: Option<u8>,
    /// AMD with the root block: the user SGPRs after the pointers hold the root dwords with these indices.
    pub root_copies: Vec<u16>,
    /// x86-64: the memory that one thread needs to run a workgroup.
    pub workspace_bytes: u32,
    /// x86-64 vertex code: what it writes.
    pub record: Option<VertexRecord>,
    /// x86-64 code that was linked from a library.
    pub steps: Option<Steps>,
}

impl Metadata {
    /// Of no code at all.
    pub fn new(target: Target) -> Self {
        Self {
            target,
            stage: Stage::Compute,
            entry: String::new(),
            code_bytes: 0,
            constant_bytes: 0,
            wave_size: target.default_wave_size(),
            workgroup_size: [1; 3],
            shared_bytes: 0,
            scratch_bytes: 0,
            rsrc: [0; 3],
            registers: Vec::new(),
            varyings: 0,
            inputs: [0; 3],
            missing_part: None,
            per_sample: false,
            tests_early: false,
            is_opaque: false,
            only_samples: None,
            root_copies: Vec::new(),
            workspace_bytes: 0,
            record: None,
            steps: None,
        }
    }

    /// The value for the register at `address`, if this code sets it.
    pub fn register(&self, address: u32) -> Option<u32> {
        self.registers.iter().find(|register| register.address == address).map(|register| register.value)
    }
}

/// All that a vertex shader's prolog, or a fragment shader's epilog, depends on besides the state.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Part {
    pub target: Target,
    pub stage: Stage,
    pub wave_size: u32,
    /// A bit for each attribute's or output's dword that passes between the two.
    pub slots: [u64; 3],
    pub kills: bool,
    /// AMD's prologs depend on these two.
    pub is_robust: bool,
    pub arguments: Option<Arguments>,
    /// x86-64's epilogs depend on these three.
    pub early_tests: bool,
    pub writes_memory: bool,
    pub per_sample: bool,
}

impl Part {
    /// For a shader that does nothing.
    pub fn empty(target: Target, stage: Stage) -> Self {
        Self {
            target,
            stage,
            wave_size: target.default_wave_size(),
            slots: [0; 3],
            kills: false,
            is_robust: false,
            arguments: None,
            early_tests: false,
            writes_memory: false,
            per_sample: false,
        }
    }
}

/// One of a GPU's context registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Register {
    /// In bytes, as AMD's register reference gives it.
    pub address: u32,
    pub value: u32,
}

impl Register {
    pub const VGT_SHADER_STAGES_EN: u32 = 0x28b54;
    pub const VGT_PRIMITIVEID_EN: u32 = 0x28a84;
    pub const SPI_VS_OUT_CONFIG: u32 = 0x286c4;
    pub const SPI_SHADER_IDX_FORMAT: u32 = 0x28708;
    pub const SPI_SHADER_POS_FORMAT: u32 = 0x2870c;
    pub const PA_CL_VS_OUT_CNTL: u32 = 0x2881c;

    pub const SPI_PS_INPUT_ENA: u32 = 0x286cc;
    pub const SPI_PS_INPUT_ADDR: u32 = 0x286d0;
    pub const SPI_PS_IN_CONTROL: u32 = 0x286d8;
    pub const SPI_BARYC_CNTL: u32 = 0x286e0;
    pub const SPI_SHADER_Z_FORMAT: u32 = 0x28710;
    pub const SPI_SHADER_COL_FORMAT: u32 = 0x28714;
    pub const CB_SHADER_MASK: u32 = 0x2823c;
    pub const DB_SHADER_CONTROL: u32 = 0x2880c;
    /// The first of 32, one for each input.
    pub const SPI_PS_INPUT_CNTL_0: u32 = 0x28644;
}

/// Static counts, with RADV's names and meanings. x86-64 fills those that have a counterpart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics(pub(crate) [u64; Statistics::TABLE.len()]);

impl Statistics {
    /// Each statistic's name and description.
    pub const NAMES: &[(&str, &str)] = &Self::TABLE;

    pub(crate) const TABLE: [(&str, &str); 14] = [
        ("Instructions", "Instruction count, with waits, delays and clauses"),
        ("Code size", "Code size in bytes"),
        ("VALU", "Vector ALU instructions"),
        ("SALU", "Scalar ALU instructions"),
        ("VMEM", "Vector memory instructions"),
        ("SMEM", "Scalar memory instructions"),
        ("Branches", "Branch instructions"),
        ("SGPRs", "Scalar registers per subgroup"),
        ("VGPRs", "Vector registers per subgroup, as allocated"),
        ("Spilled SGPRs", "Scalar registers spilled"),
        ("Spilled VGPRs", "Vector registers spilled"),
        ("Scratch size", "Private memory in bytes per subgroup"),
        ("LDS size", "Workgroup memory in bytes"),
        ("Subgroups per SIMD", "Subgroups in flight on one SIMD; a wave64 counts twice"),
    ];

    /// In the order of `NAMES`.
    pub fn from_values(values: &[u64]) -> Option<Self> {
        values.try_into().ok().map(Self)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&'static str, u64)> {
        Self::TABLE.into_iter().map(|(name, _)| name).zip(self.0)
    }

    pub fn get(&self, name: &str) -> Option<u64> {
        self.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
    }
}
