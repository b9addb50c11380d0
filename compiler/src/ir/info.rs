//! What is known of a shader besides its instructions.

use super::{Float, Graphics, Input, Op};
use crate::Stage;
use crate::support::List;
use smallvec::SmallVec;

#[derive(Clone, Debug, Default)]
pub struct Info {
    pub stage: Stage,
    pub entry: String,
    /// Outside compute shaders, one wave.
    pub workgroup_size: [u32; 3],
    pub wave_size: u32,
    /// False only if no operation takes or gives an `f16`.
    pub has_halves: bool,
    pub shared_bytes: u32,
    /// The size in bytes of each `Space::Local` variable.
    pub locals: List<u32>,
    /// Bytes of `Space::Scratch` that one lane needs.
    pub scratch_bytes: u32,
    /// Constant tables, at `Input::TableAddress`.
    pub tables: List<u8>,
    /// Denormals of each `Float`, as the shader asks for them.
    pub denormals: [Denormals; 3],
    /// By `Float`: whether its results round toward zero, and not to nearest.
    pub truncates: [bool; 3],
    pub proven: ProvenBytes,
    /// Indices are clamped to keep the shader inside its memory, so bounds must hold on any input.
    pub confines_indices: bool,
    pub graphics: Graphics,
}

/// How many bytes certainly lie behind each address that the driver gives.
#[derive(Clone, Debug, Default)]
pub struct ProvenBytes {
    pub sets: SmallVec<[u32; 8]>,
    pub push_constants: u32,
    pub dynamic_descriptors: u32,
}

impl ProvenBytes {
    pub fn behind(&self, address: Op) -> u32 {
        match address {
            Op::Input(Input::SetAddress(set)) => self.sets.get(usize::from(set)).copied().unwrap_or(0),
            Op::Input(Input::PushAddress) => self.push_constants,
            Op::Input(Input::DynamicAddress) => self.dynamic_descriptors,
            Op::Input(Input::Host(_)) => u32::MAX,
            _ => 0,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Denormals {
    #[default]
    Any,
    Preserve,
    Flush,
}

impl Info {
    /// Whether constants are folded with denormals flushed. That is every machine's default for `F32`.
    pub fn flushes(&self, float: Float) -> bool {
        match self.denormals[float as usize] {
            Denormals::Any => float == Float::F32,
            mode => mode == Denormals::Flush,
        }
    }

    /// Whether a float result may depend on how an operand was made or how often it is used, which the rest of the
    /// shader decides. A position must not.
    pub fn may_look_back(&self) -> bool {
        self.stage != Stage::Vertex
    }

    pub fn invocations(&self) -> u32 {
        self.workgroup_size.iter().product()
    }

    pub fn waves(&self) -> u32 {
        self.invocations().div_ceil(self.wave_size)
    }
}
