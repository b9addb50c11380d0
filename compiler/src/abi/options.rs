//! How to compile.

use super::{Error, ErrorKind, Result, Target};
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Options {
    pub target: Target,
    pub subgroup: SubgroupRules,
    pub robustness: Robustness,
    pub disabled: PassSet,
    /// Shrinks the register files, so that small tests reach the spill paths.
    pub registers: RegisterLimits,
    /// Verifies the IR after each pass and checks the register allocation. On in debug builds.
    pub verify: bool,
}

impl Options {
    pub fn new(target: Target) -> Self {
        Self {
            target,
            subgroup: SubgroupRules::default(),
            robustness: Robustness::default(),
            disabled: PassSet::default(),
            registers: RegisterLimits::default(),
            verify: cfg!(debug_assertions),
        }
    }

    pub fn with_robustness(self, robustness: Robustness) -> Self {
        Self { robustness, ..self }
    }

    pub fn with_disabled(self, disabled: PassSet) -> Self {
        Self { disabled, ..self }
    }

    pub fn with_verify(self, verify: bool) -> Self {
        Self { verify, ..self }
    }

    /// The number of lanes that the code will have.
    pub fn wave_size(&self) -> Result<u32> {
        match self.subgroup.required_size {
            None => Ok(self.target.default_wave_size()),
            Some(size) if self.target.wave_sizes().contains(&size) => Ok(size),
            Some(size) => {
                Err(Error::new(ErrorKind::Unsupported, format!("{} has no subgroup size {size}", self.target.name())))
            }
        }
    }
}

/// Waves are always filled in order and never vary in size, so Vulkan's "full" and "varying"
/// flags hold for every binary and need no field here.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct SubgroupRules {
    pub required_size: Option<u32>,
}

/// Which accesses must be safe out of bounds. Each gives robustness2's results, null descriptors
/// included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Robustness {
    pub storage_buffers: bool,
    pub uniform_buffers: bool,
    pub images: bool,
}

impl Robustness {
    pub const ALL: Self = Self { storage_buffers: true, uniform_buffers: true, images: true };

    pub fn with_storage_buffers(self, storage_buffers: bool) -> Self {
        Self { storage_buffers, ..self }
    }

    pub fn with_uniform_buffers(self, uniform_buffers: bool) -> Self {
        Self { uniform_buffers, ..self }
    }

    pub fn with_images(self, images: bool) -> Self {
        Self { images, ..self }
    }

    /// With any of them, no other index leaves its memory either: workgroup, private or constant.
    pub fn confines_indices(self) -> bool {
        self.storage_buffers || self.uniform_buffers || self.images
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RegisterLimits {
    pub scalar: Option<u16>,
    pub vector: Option<u16>,
}

/// An optimization that can be turned off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OptionalPass {
    /// Leaving uniform branches as scalar jumps; off, every branch is masked.
    SkipUniform,
    Unswitch,
    LoopSelect,
    PhiCycles,
    Unroll,
    Flatten,
    Hoist,
    MergeMemory,
    Schedule,
}

impl OptionalPass {
    pub const ALL: [Self; 9] = [
        Self::SkipUniform,
        Self::Unswitch,
        Self::LoopSelect,
        Self::PhiCycles,
        Self::Unroll,
        Self::Flatten,
        Self::Hoist,
        Self::MergeMemory,
        Self::Schedule,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::SkipUniform => "skip_uniform",
            Self::Unswitch => "unswitch",
            Self::LoopSelect => "loop_select",
            Self::PhiCycles => "phi_cycles",
            Self::Unroll => "unroll",
            Self::Flatten => "flatten",
            Self::Hoist => "hoist",
            Self::MergeMemory => "merge_memory",
            Self::Schedule => "schedule",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct PassSet(u32);

impl PassSet {
    pub fn with(self, pass: OptionalPass) -> Self {
        Self(self.0 | 1 << pass as u32)
    }

    pub fn contains(self, pass: OptionalPass) -> bool {
        self.0 & 1 << pass as u32 != 0
    }

    pub fn iter(self) -> impl Iterator<Item = OptionalPass> {
        OptionalPass::ALL.into_iter().filter(move |&pass| self.contains(pass))
    }
}

/// Parses names separated by commas.
impl FromStr for PassSet {
    type Err = Error;

    fn from_str(names: &str) -> Result<Self> {
        let mut names = names.split(',').map(str::trim).filter(|name| !name.is_empty());
        names.try_fold(Self::default(), |set, name| {
            let pass = OptionalPass::ALL.into_iter().find(|pass| pass.name() == name);
            pass.map(|pass| set.with(pass)).ok_or_else(|| {
                let known = OptionalPass::ALL.map(OptionalPass::name).join(", ");
                let message = format!("'{name}' is not an optional pass; those are {known}");
                Error::new(ErrorKind::InvalidRequest, message)
            })
        })
    }
}
