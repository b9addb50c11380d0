//! Checks what a group of vertex waves exported and stored, and makes vertices of it.

use super::launch::Batch;
use super::{Vector, Vertex, VertexShader};
use crate::exec::{Exported, Ring, StoreTo, Wave};
use crate::fault::{Result, require, trap};
use crate::inst::Target;
use crate::schedule::Runner;
use crate::{Fault, bit, field, first_lanes};

impl VertexShader {
    pub(super) fn collect(&self, runner: &Runner, batch: &Batch, shaded: &mut Vec<Vertex>) -> Result<(), Fault> {
        let (ring, wave_size) = (&runner.group.ring, self.code.setup.wave_size as usize);
        for (number, wave) in runner.waves.iter().enumerate() {
            let first = number * wave_size;
            let [vertices, primitives] = batch.counts(first, wave_size);
            let start = shaded.len();
            shaded.extend((first..first + vertices).map(|index| Vertex {
                attributes: ring.slots.record(|slot, channel| ring.get(index, slot, channel)),
                ..Vertex::default()
            }));

            let mut positions = 0;
            for export in wave.exports.iter().filter(|export| export.lanes != 0 || export.done) {
                match export.target {
                    Target::Primitive => check_primitives(export, wave, ring, batch, first, primitives),
                    _ => {
                        positions += 1;
                        self.read_positions(export, wave, positions - 1, &mut shaded[start..])
                    }
                }
                .map_err(|trap| runner.fault(number, export.pc, &trap))?;
            }
            self.check_end(wave, positions, [vertices, primitives])
                .and_then(|()| self.check_allocation(wave, number, batch))
                .map_err(|trap| runner.fault(number, wave.last_pc(), &trap))?;
        }
        Ok(())
    }

    fn read_positions(&self, export: &Exported, wave: &Wave, place: usize, vertices: &mut [Vertex]) -> Result {
        let (target, count) = (export.target, self.vectors.len());
        require!(place < count, Export, "SPI_SHADER_POS_FORMAT has only {count} position exports");
        require!(target == Target::Position(place), Export, "{target} is exported where pos{place} is due");
        check_lanes(export, vertices.len(), "vertices")?;
        require!(export.done == (place + 1 == count), Export, "`done` belongs on the last of {count} position exports");
        if export.done {
            // Fragment waves may start from here, and a culled group's part of the ring may be used again.
            wave.check_stored_before(StoreTo::VertexSlots, export)?;
            if self.registers.slots().of_vertex == 0 {
                wave.check_stored_before(StoreTo::Memory, export)?;
            }
        }

        let outputs = self.outputs();
        for (lane, vertex) in vertices.iter_mut().enumerate() {
            let float = |channel: usize| export.needed(channel, lane, u32::MAX).map(f32::from_bits);
            match self.vectors[place] {
                // A shader need not write its position.
                Vector::Position => {
                    for (channel, absent) in [0.0, 0.0, 0.0, 1.0].into_iter().enumerate() {
                        vertex.position[channel] = export.word(channel, lane, u32::MAX)?.map_or(absent, f32::from_bits);
                    }
                }
                Vector::Miscellany => {
                    if outputs.has_point_size {
                        vertex.point_size = float(0)?;
                    }
                    if outputs.has_layer {
                        vertex.layer = field(export.needed(2, lane, 0x1fff)?, 12, 0);
                    }
                    if outputs.has_viewport {
                        vertex.viewport = field(export.needed(2, lane, 0xf_0000)?, 19, 16);
                    }
                }
                Vector::Distances { first } => {
                    let used = u32::from(outputs.clip_mask | outputs.cull_mask) >> first;
                    for channel in (0..4).filter(|&channel| bit(used, channel as u32)) {
                        vertex.distances[first + channel] = float(channel)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn check_end(&self, wave: &Wave, positions: usize, [vertices, primitives]: [usize; 2]) -> Result {
        require!(vertices == 0 || positions == self.vectors.len(), Export, "the wave ends without pos{positions}");
        let has_primitives = wave.exports.iter().any(|export| export.target == Target::Primitive && export.done);
        require!(primitives == 0 || has_primitives, Export, "the wave ends without exporting its primitives");
        Ok(())
    }

    fn check_allocation(&self, wave: &Wave, number: usize, batch: &Batch) -> Result {
        let counts = (batch.primitives << 12 | batch.vertices()) as u32;
        match (wave.allocation, self.registers.needs_allocation() && number == 0) {
            (None, false) => Ok(()),
            (None, true) => trap!(Export, "without PRIMGEN_PASSTHRU_NO_MSG, the first wave must send GS_ALLOC_REQ"),
            (Some(_), false) => trap!(Export, "GS_ALLOC_REQ is for the first wave, without PRIMGEN_PASSTHRU_NO_MSG"),
            (Some(asked), true) if asked == counts => Ok(()),
            (Some(asked), true) => trap!(Export, "GS_ALLOC_REQ asked for {asked:#x}, and the group has {counts:#x}"),
        }
    }
}

fn check_lanes(export: &Exported, count: usize, what: &str) -> Result {
    require!(export.lanes != 0, Export, "an export with `done` and no lanes can hang the chip");
    require!(export.lanes == first_lanes(count), Export, "EXEC is {:#x}, for {count} {what}", export.lanes);
    Ok(())
}

fn check_primitives(export: &Exported, wave: &Wave, ring: &Ring, batch: &Batch, first: usize, count: usize) -> Result {
    require!(export.done, Export, "the primitive export lacks `done`");
    check_lanes(export, count, "primitives")?;
    wave.check_stored_before(StoreTo::PrimitiveSlots, export)?;
    for (lane, primitive) in (first..first + count).enumerate() {
        let (found, given) = (export.needed(0, lane, u32::MAX)?, batch.primitive_word(primitive));
        require!(found == given, Export, "lane {lane} exports the primitive {found:#x}, and was given {given:#x}");
        // A vertex shader knows nothing else about a primitive.
        for slot in (ring.slots.of_vertex..).take(ring.slots.of_primitive) {
            let stored = ring.get(primitive, slot, 0);
            let is_id = stored.poison == 0 && stored.value == u64::from(batch.primitive_id(primitive));
            require!(is_id, Export, "lane {lane} has not stored its primitive's id to slot {slot}");
        }
    }
    Ok(())
}
