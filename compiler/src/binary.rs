//! What a compile produces.

use crate::Target;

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

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Metadata {
    pub target: Target,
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
    /// gfx1100: COMPUTE_PGM_RSRC1 to 3.
    pub rsrc: [u32; 3],
    /// gfx1100 with the root block: s2, s3 and on must hold the root dwords with these indices.
    pub root_copies: Vec<u16>,
    /// x86-64: the memory that one thread needs to run a workgroup.
    pub workspace_bytes: u32,
}

/// Static counts, with RADV's names and meanings. x86-64 fills those that have a counterpart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics(pub [u64; Statistics::NAMES.len()]);

impl Statistics {
    /// Each statistic's name and description.
    pub const NAMES: [(&str, &str); 14] = [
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

    pub fn iter(&self) -> impl Iterator<Item = (&'static str, u64)> {
        Self::NAMES.into_iter().map(|(name, _)| name).zip(self.0)
    }

    pub fn get(&self, name: &str) -> Option<u64> {
        self.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
    }
}
