//! A vertex shader runs on the geometry stage, which passes its primitives through unchanged.
//! Varyings go to the attribute ring, and positions are exported.

use super::{Locations, bit, check_varyings, register};
use crate::ir::{Body, Graphics, Info, Input, Op, Slot, Slots};
use crate::{Register, Result};
use smallvec::SmallVec;

/// The SGPRs that precede the user SGPRs.
pub const RING_TABLE: usize = 0;
/// The wave's vertex count in 7:0, its primitive count in 15:8 and its index in 27:24.
pub const WAVE_INFO: usize = 3;
/// The group's place in the attribute ring, in 14:0.
pub const RING_OFFSET: usize = 5;
pub const FIRST_USER_SGPR: u8 = 8;

/// The VGPRs.
pub const PRIMITIVE: usize = 0;
pub const PRIMITIVE_ID: usize = 2;
pub const VERTEX_ID: usize = 5;
pub const INSTANCE_ID: usize = 8;
/// After a prolog.
pub const FIRST_ATTRIBUTE: u32 = 9;

/// In the ring table.
pub const RING_DESCRIPTOR: u32 = 160;
pub const RING_SLOT_BYTES: u32 = 16;

/// In RSRC2.
pub const WITH_INSTANCE_ID: u32 = 3 << 16;

pub struct Vertex {
    reads_instance: bool,
    /// What a prolog fetches, if one does: whole locations, so that one prolog serves many shaders.
    pub prolog_slots: Option<Slots>,
    /// Each has the ring slot of its number.
    pub varyings: Locations,
    /// The ring slot of the primitive's id, if that is passed on.
    pub primitive_id: Option<u32>,
}

impl Vertex {
    pub fn of(body: &Body, graphics: &Graphics, has_prolog: bool) -> Result<Self> {
        let varyings = graphics.varyings.map_or_else(|| Locations::of_varyings(&graphics.outputs), Locations::first);
        check_varyings(varyings.count())?;
        Ok(Self {
            reads_instance: body.iter().any(|(_, inst)| inst.op == Op::Input(Input::InstanceIndex)),
            prolog_slots: has_prolog.then(|| graphics.inputs.whole_locations()),
            varyings,
            primitive_id: graphics.passes_primitive_id.then(|| primitive_id_slot(varyings)),
        })
    }

    pub fn input_vgprs(&self) -> u32 {
        match self.prolog_slots {
            Some(slots) => FIRST_ATTRIBUTE + slots.count(),
            None => 1 + if self.reads_instance { INSTANCE_ID } else { VERTEX_ID } as u32,
        }
    }

    pub fn ring_stride(&self) -> u32 {
        RING_SLOT_BYTES * self.primitive_id.map_or(self.varyings.count(), |slot| slot + 1)
    }

    /// GS_VGPR_COMP_CNT and ES_VGPR_COMP_CNT, in their places in RSRC1 and RSRC2.
    pub fn vgpr_requests(&self) -> [u32; 2] {
        [bit(30, self.primitive_id.is_some()), if self.reads_instance { WITH_INSTANCE_ID } else { 0 }]
    }

    pub fn registers(&self, info: &Info) -> Vec<Register> {
        const ES_IS_REAL: u32 = 2 << 3;
        const PRIMGEN_EN: u32 = 1 << 13;
        const TWO_PRIMITIVE_GROUPS: u32 = 2 << 15;
        const PASSTHROUGH_WITHOUT_MESSAGE: u32 = 3 << 25;
        const FOUR_COMPONENTS: u32 = 4;
        let (graphics, passes_id) = (&info.graphics, self.primitive_id.is_some());
        let stages = ES_IS_REAL | PRIMGEN_EN | TWO_PRIMITIVE_GROUPS | PASSTHROUGH_WITHOUT_MESSAGE;
        let ring = self.varyings.count().saturating_sub(1) << 1 | bit(7, self.ring_stride() == 0) | bit(8, passes_id);

        let distances = distances(graphics).len() as u32;
        let positions = 1 + u32::from(has_miscellany(graphics)) + distances.div_ceil(4);
        let writes = |slot: Slot| graphics.outputs.contains(slot);
        let masks = ((1 << graphics.clip_distances) - 1) | ((1 << distances) - 1) << 8;
        let uses = bit(16, writes(Slot::POINT_SIZE)) | bit(18, writes(Slot::LAYER)) | bit(19, writes(Slot::VIEWPORT));
        let vectors = bit(21, has_miscellany(graphics)) | bit(22, distances > 0) | bit(23, distances > 4);
        vec![
            register(Register::VGT_SHADER_STAGES_EN, stages | bit(22, info.wave_size == 32)),
            // A vertex that provokes two primitives must be shaded for each.
            register(Register::VGT_PRIMITIVEID_EN, bit(2, passes_id)),
            register(Register::SPI_VS_OUT_CONFIG, ring),
            register(Register::SPI_SHADER_IDX_FORMAT, 1),
            register(Register::SPI_SHADER_POS_FORMAT, (0..positions).map(|n| FOUR_COMPONENTS << (4 * n)).sum()),
            register(Register::PA_CL_VS_OUT_CNTL, masks | uses | vectors | bit(24, positions > 1)),
        ]
    }
}

/// It follows the vertices' slots, of which the ring always has one.
pub fn primitive_id_slot(varyings: Locations) -> u32 {
    varyings.count().max(1)
}

/// Whether the export with point size, layer and viewport is needed.
pub fn has_miscellany(graphics: &Graphics) -> bool {
    graphics.outputs.components(Slot::POINT_SIZE.location()) != 0
}

/// The clip distances and then the cull distances, as they are exported.
pub fn distances(graphics: &Graphics) -> SmallVec<[Slot; 8]> {
    let run = |first: Slot, count: u8| (0..count.into()).map(move |n| first.plus(n));
    run(Slot::CLIP_DISTANCES, graphics.clip_distances)
        .chain(run(Slot::CULL_DISTANCES, graphics.cull_distances))
        .collect()
}
