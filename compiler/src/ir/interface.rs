//! What a vertex or fragment shader exchanges with the pipeline: dwords, each in a slot.

/// Four times a location, plus a component.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot(pub u32);

impl Slot {
    /// Attributes, varyings and colours have the locations below this. The second source of
    /// dual-source blending has location 1.
    pub const LOCATIONS: u32 = 32;

    /// Built-ins that a fragment shader reads as varyings: eight, eight and one.
    pub const CLIP_VARYINGS: Self = Self::at(32, 0);
    pub const CULL_VARYINGS: Self = Self::at(34, 0);
    pub const VIEWPORT_VARYING: Self = Self::at(36, 0);

    /// From here on, slots are read by the pipeline and not by a shader.
    pub const POSITION: Self = Self::at(37, 0);
    pub const POINT_SIZE: Self = Self::at(38, 0);
    pub const LAYER: Self = Self::at(38, 1);
    pub const VIEWPORT: Self = Self::at(38, 2);
    pub const CLIP_DISTANCES: Self = Self::at(39, 0);
    pub const CULL_DISTANCES: Self = Self::at(41, 0);
    pub const DEPTH: Self = Self::at(43, 0);
    pub const STENCIL: Self = Self::at(43, 1);
    pub const SAMPLE_MASK: Self = Self::at(43, 2);
    pub const COUNT: usize = 44 * 4;

    pub const fn at(location: u32, component: u32) -> Self {
        Self(4 * location + component)
    }

    pub fn location(self) -> u32 {
        self.0 / 4
    }

    pub fn component(self) -> u32 {
        self.0 % 4
    }

    pub fn is_varying(self) -> bool {
        self < Self::POSITION
    }

    pub fn plus(self, count: u32) -> Self {
        Self(self.0 + count)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A set of slots.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Slots(pub [u64; Slot::COUNT.div_ceil(64)]);

impl Slots {
    pub fn of_locations(locations: impl Iterator<Item = u32>) -> Self {
        let mut slots = Self::default();
        locations.for_each(|location| slots.insert(Slot::at(location, 0)));
        slots.whole_locations()
    }

    /// With all four components of each location that has any.
    pub fn whole_locations(self) -> Self {
        const FIRST_COMPONENTS: u64 = u64::MAX / 0xf;
        Self(self.0.map(|word| ((word | word >> 1 | word >> 2 | word >> 3) & FIRST_COMPONENTS) * 0xf))
    }

    pub fn insert(&mut self, slot: Slot) {
        self.0[slot.index() / 64] |= 1 << (slot.0 % 64);
    }

    pub fn contains(&self, slot: Slot) -> bool {
        self.0[slot.index() / 64] >> (slot.0 % 64) & 1 != 0
    }

    /// A bit for each component of a location.
    pub fn components(&self, location: u32) -> u8 {
        (self.0[location as usize / 16] >> (location % 16 * 4)) as u8 & 0xf
    }

    pub fn count(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    /// In ascending order.
    pub fn iter(&self) -> impl Iterator<Item = Slot> + use<> {
        self.0.into_iter().zip((0..).step_by(64)).flat_map(|(word, first)| {
            let rest = |&bits: &u64| Some(bits & (bits - 1)).filter(|&rest| rest != 0);
            std::iter::successors((word != 0).then_some(word), rest)
                .map(move |bits| Slot(first + bits.trailing_zeros()))
        })
    }
}

/// What is known of a vertex or fragment shader besides its instructions.
#[derive(Clone, Copy, Debug, Default)]
pub struct Graphics {
    /// What `link` leaves: the slots that are read, and those that are written.
    pub inputs: Slots,
    pub outputs: Slots,
    /// The inputs, by how they are read.
    pub interpolated: Slots,
    pub flat: Slots,
    pub per_vertex: Slots,
    /// If both stages are linked: how many locations, from 0 on, pass between them.
    pub varyings: Option<u32>,
    /// The fragment stage reads the primitive's id, or may.
    pub passes_primitive_id: bool,
    pub clip_distances: u8,
    pub cull_distances: u8,
    /// The bytes of a vertex in each transform feedback buffer; 0 where nothing is captured.
    pub capture_strides: [u32; 4],

    pub per_sample: bool,
    /// The code is right only for the state's sample count. Other code for several samples serves one too.
    pub depends_on_samples: bool,
    pub early_tests: bool,
    pub depth_order: DepthOrder,
    /// Some lane may be demoted.
    pub kills: bool,
    /// Memory that others see is written.
    pub writes_memory: bool,
    /// Set by `whole_quads`: helper lanes must run from the start.
    pub needs_quads: bool,
    /// The shader wants helper lanes to take part in all subgroup operations.
    pub keeps_helpers: bool,
}

/// What a fragment shader promises of the depth that it writes, against the one that it is given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DepthOrder {
    #[default]
    Any,
    Greater,
    Less,
    Unchanged,
}
