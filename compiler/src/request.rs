//! What to compile, and for what.

use crate::{Error, ErrorKind, Layout, Result, State};
use std::str::FromStr;

/// One shader.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// A SPIR-V binary in either byte order.
    pub module: &'a [u8],
    /// `None` takes the module's only entry point for the stage.
    pub entry: Option<&'a str>,
    pub specialization: &'a [SpecValue],
    /// `None` packs the bindings that the module declares.
    pub layout: Option<&'a Layout>,
    pub options: Options,
}

impl<'a> Request<'a> {
    pub fn new(module: &'a [u8], target: Target) -> Self {
        Self { module, entry: None, specialization: &[], layout: None, options: Options::new(target) }
    }
}

/// A vertex shader, a fragment shader, or both. Each has its own layout and options, for one machine.
#[derive(Clone, Copy, Debug)]
pub struct GraphicsRequest<'a> {
    pub vertex: Option<Request<'a>>,
    pub fragment: Option<Request<'a>>,
    pub state: &'a State,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stage {
    #[default]
    Compute,
    Vertex,
    Fragment,
}

impl Stage {
    pub fn name(self) -> &'static str {
        match self {
            Self::Compute => "compute",
            Self::Vertex => "vertex",
            Self::Fragment => "fragment",
        }
    }
}

/// The raw bits of one specialization constant. Ids that the module lacks are ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SpecValue {
    pub id: u32,
    pub bits: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Gfx1100,
    Gfx1100Wave64,
    Avx512,
    Avx2,
}

impl Target {
    pub const ALL: [Self; 4] = [Self::Gfx1100, Self::Gfx1100Wave64, Self::Avx512, Self::Avx2];

    pub fn name(self) -> &'static str {
        match self {
            Self::Gfx1100 => "gfx1100",
            Self::Gfx1100Wave64 => "gfx1100-wave64",
            Self::Avx512 => "avx512",
            Self::Avx2 => "avx2",
        }
    }

    pub fn is_gpu(self) -> bool {
        matches!(self, Self::Gfx1100 | Self::Gfx1100Wave64)
    }

    pub fn default_wave_size(self) -> u32 {
        match self {
            Self::Gfx1100 => 32,
            Self::Gfx1100Wave64 => 64,
            Self::Avx512 => 16,
            Self::Avx2 => 8,
        }
    }

    pub fn wave_sizes(self) -> &'static [u32] {
        match self {
            Self::Gfx1100 | Self::Gfx1100Wave64 => &[32, 64],
            Self::Avx512 => &[16],
            Self::Avx2 => &[8],
        }
    }
}

/// Waves are always filled in order and never vary in size, so Vulkan's "full" and "varying"
/// flags hold for every binary and need no field here.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SubgroupRules {
    pub required_size: Option<u32>,
}

/// Which accesses must be safe out of bounds. Each gives robustness2's results, null descriptors
/// included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Robustness {
    pub storage_buffers: bool,
    pub uniform_buffers: bool,
    pub images: bool,
}

impl Robustness {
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
pub enum Switch {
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

impl Switch {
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
    pub fn with(self, switch: Switch) -> Self {
        Self(self.0 | 1 << switch as u32)
    }

    pub fn contains(self, switch: Switch) -> bool {
        self.0 & 1 << switch as u32 != 0
    }

    pub fn iter(self) -> impl Iterator<Item = Switch> {
        Switch::ALL.into_iter().filter(move |&switch| self.contains(switch))
    }
}

/// Parses names separated by commas.
impl FromStr for PassSet {
    type Err = Error;

    fn from_str(names: &str) -> Result<Self> {
        let mut names = names.split(',').map(str::trim).filter(|name| !name.is_empty());
        names.try_fold(Self::default(), |set, name| {
            let switch = Switch::ALL.into_iter().find(|switch| switch.name() == name);
            switch.map(|switch| set.with(switch)).ok_or_else(|| {
                let known = Switch::ALL.map(Switch::name).join(", ");
                let message = format!("'{name}' is not an optional pass; those are {known}");
                Error::new(ErrorKind::InvalidRequest, message)
            })
        })
    }
}
