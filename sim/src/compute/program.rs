//! A compute program, and the state that the hardware launches it with.

use crate::code::{Code, Setup, Stage, launchable};
use crate::{Chip, ProgramError, bit, field};

const MAX_INVOCATIONS: u64 = 1024;
const MAX_LDS_BYTES: u32 = 64 << 10;

/// What a driver tells the hardware about a compute program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProgramInfo {
    pub chip: Chip,
    pub wave_size: u32,
    /// COMPUTE_PGM_RSRC1 to 3.
    pub rsrc: [u32; 3],
    pub lds_bytes: u32,
    pub scratch_bytes_per_lane: u32,
    pub workgroup_size: [u32; 3],
}

impl ProgramInfo {
    /// Which of the workgroup ids x, y, z and TG_SIZE follow the user SGPRs.
    pub(super) fn system_sgprs(&self) -> [bool; 4] {
        [7, 8, 9, 10].map(|index| bit(self.rsrc[1], index))
    }

    pub(super) fn local_id_axes(&self) -> u32 {
        (field(self.rsrc[1], 12, 11) + 1).min(3)
    }

    pub(super) fn invocations(&self) -> u32 {
        self.workgroup_size.iter().product()
    }

    pub(super) fn waves(&self) -> u32 {
        self.invocations().div_ceil(self.wave_size)
    }

    fn setup(&self) -> Result<Setup, ProgramError> {
        let Self { chip, wave_size, rsrc: [rsrc1, rsrc2, _], workgroup_size, lds_bytes, scratch_bytes_per_lane } =
            *self;
        let setup = Setup::new(chip, Stage::Compute, wave_size, [rsrc1, rsrc2], scratch_bytes_per_lane)?;
        let invocations = workgroup_size.iter().fold(1u64, |product, &size| product.saturating_mul(size.into()));
        launchable!(
            (1..=MAX_INVOCATIONS).contains(&invocations),
            "a workgroup of {workgroup_size:?} does not have 1 to {MAX_INVOCATIONS} invocations"
        );
        // An AMDHSA descriptor leaves the field zero, and its loader fills it in.
        let lds_limit = Some(field(rsrc2, 23, 15) * 512).filter(|&bytes| bytes != 0).unwrap_or(MAX_LDS_BYTES);
        launchable!(
            lds_bytes <= lds_limit.min(MAX_LDS_BYTES),
            "{lds_bytes} bytes of LDS are more than RSRC2 or the hardware allows"
        );
        let (waves, vgprs, simds) = (self.waves(), setup.vgprs, if setup.spans_two_cus { 4 } else { 2 });
        launchable!(
            waves <= simds * chip.waves_per_simd(vgprs * setup.halves() as u32),
            "{waves} waves of {vgprs} VGPRs do not fit on {simds} SIMDs"
        );
        Ok(Setup { lds_bytes: lds_bytes.next_multiple_of(4), ..setup })
    }
}

/// Code, entered at its first byte and followed by its constant tables. Decoded once, for any number of runs.
pub struct Program {
    pub(super) info: ProgramInfo,
    pub(super) code: Code,
}

impl Program {
    /// Decodes `bytes` up to the first `s_code_end`. A bad instruction faults when a wave reaches it.
    pub fn new(bytes: &[u8], info: ProgramInfo) -> Result<Self, ProgramError> {
        Ok(Self { info, code: Code::new(bytes, info.setup()?) })
    }

    /// Each instruction's offset and mnemonic.
    pub fn instructions(&self) -> impl Iterator<Item = (u32, &'static str)> {
        self.code.insts.iter().map(|inst| (inst.offset, inst.mnemonic))
    }
}
