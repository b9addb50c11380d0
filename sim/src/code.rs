//! Decoded code, and the part of its launch state that all stages share.

use crate::alu::Mode;
use crate::float_state::with_default_floats;
use crate::inst::{Inst, Op};
use crate::{Chip, Memory, bit, decode, field};

/// The TMPRING_SIZE registers count a wave's scratch in 15 bits of 256 bytes.
const MAX_WAVE_SCRATCH_BYTES: u64 = 0x7fff * 256;

/// The hardware could not launch this program.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ProgramError(pub(crate) String);

/// Returns a [`ProgramError`] unless the condition holds.
macro_rules! launchable {
    ($condition:expr, $($reason:tt)+) => {
        if !$condition {
            return Err($crate::ProgramError(format!($($reason)+)));
        }
    };
}

pub(crate) use launchable;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Compute,
    Vertex,
    Fragment,
}

#[derive(Clone, Copy)]
pub struct Setup {
    pub chip: Chip,
    pub stage: Stage,
    pub wave_size: u32,
    pub vgprs: u32,
    pub user_sgprs: usize,
    pub mode: Mode,
    /// MEM_ORDERED.
    pub loads_return_in_order: bool,
    /// WGP_MODE: a group's waves may have different L0 caches.
    pub spans_two_cus: bool,
    pub scratch_enabled: bool,
    pub scratch_bytes_per_lane: u32,
    pub lds_bytes: u32,
}

impl Setup {
    /// From a stage's RSRC1 and RSRC2. It has no LDS yet.
    pub fn new(
        chip: Chip,
        stage: Stage,
        wave_size: u32,
        [rsrc1, rsrc2]: [u32; 2],
        scratch_bytes_per_lane: u32,
    ) -> Result<Self, ProgramError> {
        launchable!(wave_size == 32 || wave_size == 64, "the wave size is {wave_size}, not 32 or 64");
        launchable!(
            u64::from(scratch_bytes_per_lane) * u64::from(wave_size) <= MAX_WAVE_SCRATCH_BYTES,
            "{scratch_bytes_per_lane} bytes of scratch per lane are more than a wave can have"
        );
        let vgprs = (field(rsrc1, 5, 0) + 1) * (256 / wave_size);
        launchable!(vgprs <= 256, "RSRC1 asks for {vgprs} VGPRs, of 256");
        let (mem_ordered, fp16_overflow, spans_two_cus) = match stage {
            Stage::Compute => (30, 26, bit(rsrc1, 29)),
            Stage::Vertex => (25, 31, bit(rsrc1, 27)),
            Stage::Fragment => (25, 29, false),
        };
        let (top_bit, most) = if stage == Stage::Compute { (0, 16) } else { (field(rsrc2, 27, 27), 32) };
        let user_sgprs = (top_bit << 5 | field(rsrc2, 5, 1)) as usize;
        launchable!(user_sgprs <= most, "RSRC2 asks for {user_sgprs} user SGPRs, of {most}");
        Ok(Self {
            chip,
            stage,
            wave_size,
            vgprs,
            user_sgprs,
            mode: Mode::at_launch(rsrc1, bit(rsrc1, fp16_overflow)),
            loads_return_in_order: bit(rsrc1, mem_ordered),
            spans_two_cus,
            scratch_enabled: bit(rsrc2, 0),
            scratch_bytes_per_lane: scratch_bytes_per_lane.next_multiple_of(4),
            lds_bytes: 0,
        })
    }

    /// How many runs of 32 lanes make a wave.
    pub fn halves(&self) -> usize {
        self.wave_size as usize / 32
    }
}

/// Instructions, and then constant tables. A wave starts at the first byte.
pub struct Code {
    pub setup: Setup,
    pub insts: Vec<Inst>,
    pub has_barrier: bool,
    /// A copy of the bytes, at `address`, for the code to read its tables from.
    pub image: Memory,
    pub address: u64,
}

impl Code {
    pub fn new(bytes: &[u8], setup: Setup) -> Self {
        let mut image = Memory::new();
        let address = image.allocate(bytes);
        let insts = with_default_floats(|| decode::program(bytes, &setup));
        let has_barrier = insts.iter().any(|inst| matches!(inst.op, Op::Barrier));
        Self { setup, insts, has_barrier, image, address }
    }
}
