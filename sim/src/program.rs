//! A decoded program, and the state that the hardware launches it with.

use crate::inst::{Inst, Op};
use crate::{Memory, bit, decode, field};

const MAX_INVOCATIONS: u64 = 1024;
const MAX_LDS_BYTES: u32 = 64 << 10;
/// COMPUTE_TMPRING_SIZE counts a wave's scratch in 15 bits of 256 bytes.
const MAX_WAVE_SCRATCH_BYTES: u64 = 0x7fff * 256;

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

impl ProgramInfo {
    /// How many runs of 32 lanes make a wave.
    pub(crate) fn halves(&self) -> usize {
        self.wave_size as usize / 32
    }

    pub(crate) fn vgprs(&self) -> u32 {
        (field(self.rsrc[0], 5, 0) + 1) * (256 / self.wave_size)
    }

    pub(crate) fn loads_return_in_order(&self) -> bool {
        bit(self.rsrc[0], 30)
    }

    pub(crate) fn scratch_enabled(&self) -> bool {
        bit(self.rsrc[1], 0)
    }

    pub(crate) fn user_sgprs(&self) -> usize {
        field(self.rsrc[1], 5, 1) as usize
    }

    /// Which of the workgroup ids x, y, z and TG_SIZE follow the user SGPRs.
    pub(crate) fn system_sgprs(&self) -> [bool; 4] {
        [7, 8, 9, 10].map(|index| bit(self.rsrc[1], index))
    }

    pub(crate) fn local_id_axes(&self) -> usize {
        field(self.rsrc[1], 12, 11) as usize + 1
    }

    pub(crate) fn invocations(&self) -> u32 {
        self.workgroup_size.iter().product()
    }

    pub(crate) fn waves(&self) -> u32 {
        self.invocations().div_ceil(self.wave_size)
    }

    fn validate(&self) -> Result<(), String> {
        let Self { wave_size, workgroup_size, lds_bytes, scratch_bytes_per_lane, .. } = *self;
        if wave_size != 32 && wave_size != 64 {
            return Err(format!("the wave size is {wave_size}, not 32 or 64"));
        }
        let invocations = workgroup_size.iter().fold(1u64, |product, &size| product.saturating_mul(size.into()));
        if !(1..=MAX_INVOCATIONS).contains(&invocations) {
            return Err(format!("a workgroup of {workgroup_size:?} does not have 1 to {MAX_INVOCATIONS} invocations"));
        }
        // An AMDHSA descriptor leaves the field zero, and its loader fills it in.
        let lds_limit = Some(field(self.rsrc[1], 23, 15) * 512).filter(|&bytes| bytes != 0).unwrap_or(MAX_LDS_BYTES);
        if lds_bytes > lds_limit.min(MAX_LDS_BYTES) {
            return Err(format!("{lds_bytes} bytes of LDS are more than RSRC2 or the hardware allows"));
        }
        if u64::from(scratch_bytes_per_lane) * u64::from(wave_size) > MAX_WAVE_SCRATCH_BYTES {
            return Err(format!("{scratch_bytes_per_lane} bytes of scratch per lane are more than a wave can have"));
        }
        let initialized = self.user_sgprs() + self.system_sgprs().iter().filter(|&&enabled| enabled).count();
        if self.user_sgprs() > 16 {
            return Err(format!("RSRC2 asks for {} user SGPRs, of 16", self.user_sgprs()));
        }
        if wave_size == 32 && initialized < 16 {
            return Err(format!("gfx1100 needs 16 user and system SGPRs in wave32, and RSRC2 has {initialized}"));
        }
        let halves = self.halves() as u32;
        let simds = if bit(self.rsrc[0], 29) { 4 } else { 2 };
        let waves_per_simd = 1536 / (self.vgprs() * halves).next_multiple_of(24);
        if self.vgprs() > 256 || self.waves() > simds * waves_per_simd {
            return Err(format!("{} waves of {} VGPRs do not fit on {simds} SIMDs", self.waves(), self.vgprs()));
        }
        Ok(())
    }
}

/// The hardware could not launch this program.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ProgramError(String);

/// Code, entered at its first byte and followed by its constant tables. Decoded once, for any number of runs.
pub struct Program {
    pub(crate) info: ProgramInfo,
    pub(crate) insts: Vec<Inst>,
    pub(crate) has_barrier: bool,
    /// A copy of the bytes, at `address`, for the program to read its tables from.
    pub(crate) image: Memory,
    pub(crate) address: u64,
}

impl Program {
    /// Decodes `bytes` up to the first `s_code_end`. A bad instruction faults when a wave reaches it.
    pub fn new(bytes: &[u8], info: ProgramInfo) -> Result<Self, ProgramError> {
        info.validate().map_err(ProgramError)?;
        let mut image = Memory::new();
        let address = image.allocate(bytes);
        let insts = decode::program(bytes, &info);
        let has_barrier = insts.iter().any(|inst| matches!(inst.op, Op::Barrier));
        Ok(Self { info, insts, has_barrier, image, address })
    }

    /// Each instruction's offset and mnemonic, with the reason if it would fault wherever it ran.
    pub fn instructions(&self) -> impl Iterator<Item = (u32, &'static str, Option<&str>)> {
        // The last is the decoder's own guard.
        self.insts[..self.insts.len() - 1].iter().map(|inst| match &inst.op {
            Op::Trap(trap) => (inst.offset, inst.mnemonic, Some(trap.detail.as_str())),
            _ => (inst.offset, inst.mnemonic, None),
        })
    }
}
