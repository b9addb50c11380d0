//! A fragment wave starts with the VGPRs that it asks for, and loads its inputs from LDS.

use super::colors::Exports;
use super::varyings::{POINT_COORD_CONTROL, PRIMITIVE_ID_CONTROL, Varyings};
use super::{Locations, bit, check_varyings, register};
use crate::ir::{Body, DepthOrder, Graphics, Info, Input, Op, Slot, Weights};
use crate::{Register, Result, State};

/// A run of VGPRs that a wave can start with, by its bit in SPI_PS_INPUT_ENA.
#[derive(Clone, Copy)]
pub struct Given(u32);

impl Given {
    pub const PULL_MODEL: Self = Self(3);
    pub const FRONT_FACE: Self = Self(12);
    /// The kind of primitive in 1:0, the sample's id in 11:8, and the layer in 28:16.
    pub const ANCILLARY: Self = Self(13);
    pub const COVERAGE: Self = Self(14);
    const VGPRS: [u32; 16] = [2, 2, 2, 3, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1];

    pub fn weights(weights: Weights) -> Self {
        Self(match weights {
            Weights::Sample => 0,
            Weights::Center => 1,
            Weights::Centroid => 2,
            Weights::LinearSample => 4,
            Weights::LinearCenter => 5,
            Weights::LinearCentroid => 6,
        })
    }

    pub fn position(axis: u8) -> Self {
        Self(8 + u32::from(axis))
    }

    fn of(input: Input) -> Option<Self> {
        Some(match input {
            Input::Barycentric(weights, _) => Self::weights(weights),
            Input::PointCoord(_) => Self::weights(Weights::Center),
            Input::PullModel(_) => Self::PULL_MODEL,
            Input::FragCoord(axis) => Self::position(axis),
            Input::FrontFacing => Self::FRONT_FACE,
            Input::PrimitiveKind | Input::SampleId | Input::Layer => Self::ANCILLARY,
            Input::Coverage => Self::COVERAGE,
            _ => return None,
        })
    }

    fn mask(self) -> u32 {
        1 << self.0
    }
}

/// Its inputs are numbered in this order: varyings, the point coordinate, the primitive's id.
#[derive(Default)]
pub struct Fragment {
    /// SPI_PS_INPUT_ENA.
    enabled: u32,
    pub varyings: Varyings,
    /// An SGPR then follows the word for M0, with two bits for each quad.
    pub reads_first_vertex: bool,
    reads_point_coord: bool,
    reads_primitive_id: bool,
    /// `None` leaves them to an epilog.
    pub exports: Option<Exports>,
}

impl Fragment {
    pub fn of(body: &Body, graphics: &Graphics, state: &State) -> Result<Self> {
        const PERSPECTIVE: u32 = 0xf;
        const ANY_WEIGHTS: u32 = 0x7f;
        let mut plan = Self {
            varyings: Varyings::of(graphics),
            exports: (!state.needs_epilog).then(|| Exports::of(graphics, state)),
            ..Self::default()
        };
        for (_, inst) in body.iter() {
            if let Op::Input(input) = inst.op {
                plan.enabled |= Given::of(input).map_or(0, Given::mask);
                plan.reads_point_coord |= matches!(input, Input::PointCoord(_));
                plan.reads_primitive_id |= input == Input::PrimitiveId;
                plan.reads_first_vertex |= input == Input::FirstVertex;
            }
        }
        // The hardware needs some weights, and perspective ones to give w.
        if plan.enabled & if plan.has(Given::position(3)) { PERSPECTIVE } else { ANY_WEIGHTS } == 0 {
            plan.enabled |= Given::weights(Weights::Center).mask();
        }
        check_varyings(plan.input_count())?;
        Ok(plan)
    }

    pub fn has(&self, given: Given) -> bool {
        self.enabled & given.mask() != 0
    }

    pub fn first_vgpr(&self, given: Given) -> u32 {
        (0..given.0).filter(|&lower| self.has(Given(lower))).map(|lower| Given::VGPRS[lower as usize]).sum()
    }

    pub fn input_vgprs(&self) -> u32 {
        self.first_vgpr(Given(Given::VGPRS.len() as u32))
    }

    pub fn point_coord_input(&self) -> u32 {
        self.varyings.count()
    }

    pub fn primitive_id_input(&self) -> u32 {
        self.point_coord_input() + u32::from(self.reads_point_coord)
    }

    pub fn input_count(&self) -> u32 {
        self.primitive_id_input() + u32::from(self.reads_primitive_id)
    }

    pub fn registers(&self, info: &Info) -> Vec<Register> {
        const POSITION_AT_SAMPLE: u32 = 2 << 16;
        let graphics = &info.graphics;
        let mut registers = vec![
            register(Register::SPI_PS_INPUT_ENA, self.enabled),
            register(Register::SPI_PS_INPUT_ADDR, self.enabled),
            register(Register::SPI_PS_IN_CONTROL, self.input_count() | bit(15, info.wave_size == 32)),
            register(Register::SPI_BARYC_CNTL, if graphics.per_sample { POSITION_AT_SAMPLE } else { 0 }),
            register(Register::DB_SHADER_CONTROL, depth_control(graphics)),
        ];
        registers.extend(self.exports.iter().flat_map(Exports::registers));
        let controls = (self.varyings.controls())
            .chain(self.reads_point_coord.then_some(POINT_COORD_CONTROL))
            .chain(self.reads_primitive_id.then_some(PRIMITIVE_ID_CONTROL));
        registers.extend(controls.zip(0..).map(|(value, n)| register(Register::SPI_PS_INPUT_CNTL_0 + 4 * n, value)));
        if let Some(count) = graphics.varyings {
            self.varyings.connect(&mut registers, Locations::first(count));
        }
        registers
    }
}

/// DB_SHADER_CONTROL.
fn depth_control(graphics: &Graphics) -> u32 {
    let writes = |slot: Slot| graphics.outputs.contains(slot);
    let exports = bit(0, writes(Slot::DEPTH)) | bit(1, writes(Slot::STENCIL)) | bit(8, writes(Slot::SAMPLE_MASK));
    let order = match graphics.depth_order {
        DepthOrder::Any | DepthOrder::Unchanged => 0,
        DepthOrder::Less => 1,
        DepthOrder::Greater => 2,
    };
    let tests = bit(4, graphics.early_tests || !graphics.writes_memory) | bit(12, graphics.early_tests);
    // A shader that stores must run even where its fragments change nothing.
    let always_runs = bit(9, graphics.writes_memory) | bit(10, graphics.writes_memory);
    exports | bit(6, graphics.kills) | tests | always_runs | order << 13
}
