//! A decoded program.

/// What a driver tells the hardware about a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProgramInfo {
    pub wave_size: u32,
    /// COMPUTE_PGM_RSRC1 to 3.
    pub rsrc: [u32; 3],
    pub lds_bytes: u32,
    pub scratch_bytes_per_lane: u32,
    pub workgroup_size: [u32; 3],
}

/// The hardware could not launch this program.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ProgramError(String);

/// Code, entered at its first byte and followed by its constant tables. Decoded once, for any number of runs.
pub struct Program {}

impl Program {
    pub fn new(_bytes: &[u8], _info: ProgramInfo) -> Result<Self, ProgramError> {
        Ok(Self {})
    }
}
