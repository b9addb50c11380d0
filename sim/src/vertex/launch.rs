//! What a group of vertex waves starts with.

use std::ops::Range;

use super::{VertexShader, Vertices};
use crate::exec::{GARBAGE, Ring};
use crate::schedule::Runner;
use crate::{Fault, Work, first_lanes};

pub const GROUP_LANES: usize = 128;

/// One group's vertices and primitives.
///
/// The caller assembles primitives only after shading. A passthrough shader merely hands its primitives on, so the
/// group gets made-up ones, and must export those unchanged.
pub struct Batch<'a> {
    vertices: Vertices<'a>,
    pub primitives: usize,
}

impl<'a> Batch<'a> {
    pub fn new(all: &Vertices<'a>, range: Range<usize>) -> Self {
        let vertices = Vertices { indices: &all.indices[range.clone()], instances: &all.instances[range], ..*all };
        // As in lists, strips and meshes, so that either mask is at times the shorter one.
        let count = vertices.indices.len();
        let choices = [count.div_ceil(3), count, (2 * count).min(GROUP_LANES)];
        Self { vertices, primitives: choices[(count + vertices.indices[0] as usize) % 3] }
    }

    pub fn vertices(&self) -> usize {
        self.vertices.indices.len()
    }

    pub fn primitive_word(&self, primitive: usize) -> u32 {
        (0..3).map(|corner| ((3 * primitive + corner) % self.vertices()) << (10 * corner)).sum::<usize>() as u32
    }

    pub fn primitive_id(&self, primitive: usize) -> u32 {
        self.vertices.indices[0].wrapping_add(1000 + primitive as u32)
    }

    /// How many vertices and primitives the wave that starts at lane `first` of the group has.
    pub fn counts(&self, first: usize, wave_size: usize) -> [usize; 2] {
        [self.vertices(), self.primitives].map(|count| count.saturating_sub(first).min(wave_size))
    }
}

impl VertexShader {
    pub(super) fn launch(&self, runner: &mut Runner, batch: &Batch) -> Result<(), Fault> {
        let Vertices { ring_table, user_sgprs, indices, instances } = batch.vertices;
        let wave_size = self.code.setup.wave_size as usize;
        let waves = batch.vertices().max(batch.primitives).div_ceil(wave_size);
        let ring_place = 1 + indices[0] % 0x7000;
        runner.group.ring = Ring::new(self.registers.slots(), ring_place, waves * wave_size);
        runner.start(Work::Vertices { first: indices[0], instance: instances[0] }, waves)?;

        let group_info = (batch.vertices() << 12 | batch.primitives << 22) as u32;
        for (number, wave) in runner.waves.iter_mut().enumerate() {
            let first = number * wave_size;
            let counts = batch.counts(first, wave_size);
            let wave_info = (counts[0] | counts[1] << 8 | number << 24 | waves << 28) as u32;
            wave.set_sgprs(0, [ring_table as u32, (ring_table >> 32) as u32, group_info, wave_info]);
            wave.set_sgprs(5, [ring_place]);
            wave.set_user_sgprs(8, user_sgprs);
            // The shader must make its own masks.
            wave.set_exec((u64::from(GARBAGE) * 0x1_0000_0001) & first_lanes(wave_size));

            let [vertex_lanes, primitive_lanes] = counts.map(first_lanes);
            wave.set_vgpr(0, primitive_lanes, |lane| batch.primitive_word(first + lane));
            if self.registers.has_primitive_id() {
                wave.set_vgpr(2, primitive_lanes, |lane| batch.primitive_id(first + lane));
            }
            wave.set_vgpr(5, vertex_lanes, |lane| indices[first + lane]);
            if self.registers.has_instance() {
                wave.set_vgpr(8, vertex_lanes, |lane| instances[first + lane]);
            }
        }
        Ok(())
    }
}
