//! Where a shader finds its resources. The embedder decides; the root block is the default.
//!
//! Every target reads gfx1100's own descriptors, so one writer serves them all.

pub use super::descriptor;

/// The default argument block: byte offsets and sizes.
pub mod root {
    pub const SET_ADDRESSES: u32 = 0;
    pub const MAX_SETS: u32 = 8;
    /// The addresses of further sets lie before the block: that of set n at 8 * (n - 32).
    pub const MAX_SETS_WITH_PREFIX: u32 = 32;
    pub const GROUP_COUNTS: u32 = 64;
    /// A draw has these four in place of the group counts.
    pub const BASE_VERTEX: u32 = 64;
    pub const FIRST_INSTANCE: u32 = 68;
    pub const DRAW_INDEX: u32 = 72;
    pub const VIEW_INDEX: u32 = 76;
    pub const PUSH_CONSTANTS: u32 = 80;
    pub const PUSH_CONSTANT_BYTES: u32 = 256;
    pub const DYNAMIC_DESCRIPTORS: u32 = 336;
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Layout {
    pub bindings: Vec<Binding>,
    /// An existing driver's own argument registers (gfx1100 only); `None` is the root block.
    pub arguments: Option<Arguments>,
}

impl Layout {
    pub fn new(bindings: Vec<Binding>) -> Self {
        Self { bindings, arguments: None }
    }

    pub fn with_arguments(self, arguments: Option<Arguments>) -> Self {
        Self { arguments, ..self }
    }

    pub fn binding(&self, set: u32, binding: u32) -> Option<&Binding> {
        self.bindings.iter().find(|entry| entry.set == set && entry.binding == binding)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Binding {
    pub set: u32,
    pub binding: u32,
    pub kind: BindingKind,
    /// Descriptors in the array, or bytes of inline data.
    pub count: u32,
    /// Bytes from the set's address, or from the first dynamic descriptor.
    pub offset: u32,
    /// Bytes between the array's descriptors.
    pub stride: u32,
    /// Bytes from the start of a descriptor to its sampler.
    pub sampler_offset: u32,
}

impl Binding {
    /// Its offsets and its stride are 0.
    pub fn new(set: u32, binding: u32, kind: BindingKind, count: u32) -> Self {
        Self { set, binding, kind, count, offset: 0, stride: 0, sampler_offset: 0 }
    }

    pub fn at(self, offset: u32, stride: u32) -> Self {
        Self { offset, stride, ..self }
    }

    pub fn with_sampler_offset(self, sampler_offset: u32) -> Self {
        Self { sampler_offset, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BindingKind {
    Descriptors,
    InlineBytes,
    DynamicBuffer,
    /// Buffers that are only a 64-bit address. They have no length, and so cannot be robust.
    BufferAddress,
    DynamicBufferAddress,
    /// Descriptors whose sampler is always this one. It goes into the code, and need not be in the set.
    ImmutableSampler([u32; 4]),
}

impl BindingKind {
    /// Whether it lies among the dynamic descriptors, and not in its set.
    pub fn is_dynamic(self) -> bool {
        matches!(self, Self::DynamicBuffer | Self::DynamicBufferAddress)
    }

    pub fn is_address(self) -> bool {
        matches!(self, Self::BufferAddress | Self::DynamicBufferAddress)
    }
}

/// Where each input is when a wave starts. SGPRs are counted from the first user SGPR, which is s8
/// in a vertex wave. The workgroup id and TG_SIZE follow as many as RSRC2 says.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Arguments {
    pub user_sgprs: u8,
    /// The high half of every 32-bit pointer.
    pub address_high: u32,
    /// Each set's address, by set number.
    pub sets: Vec<Option<SetAddress>>,
    pub push_constants: Option<Memory>,
    /// Push constant dwords that are also, or only, in registers.
    pub inline_push_constants: Vec<InlineDword>,
    pub dynamic_descriptors: Option<Memory>,
    /// Three consecutive dwords.
    pub group_counts: Option<Place>,
    pub draw: DrawArguments,
}

/// What vertex and fragment shaders read besides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct DrawArguments {
    pub base_vertex: Option<Place>,
    pub first_instance: Option<Place>,
    pub draw_index: Option<Place>,
    pub view_index: Option<Place>,
    /// A buffer descriptor for each binding or, with robust storage buffers, for each location.
    pub vertex_descriptors: Option<Memory>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SetAddress {
    pub place: Place,
    /// One dword, completed by `address_high`.
    pub narrow: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// In user SGPRs, from this one on.
    Sgpr(u8),
    Memory(Memory),
}

/// Memory at an offset behind a pointer in user SGPRs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Memory {
    pub sgpr: u8,
    /// The pointer is one SGPR, completed by `address_high`.
    pub narrow: bool,
    pub offset: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct InlineDword {
    pub dword: u8,
    pub sgpr: u8,
}
