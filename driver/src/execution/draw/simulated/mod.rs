//! Drawing on the simulated gfx1100, which is told only what a driver would put in registers and memory.

mod blend;
mod depth_stencil;
mod fragments;

use super::call::{Call, Context};
use crate::error::{Error, Result};
use crate::execution::simulator::{self, Table};
use crate::object::memory::Heap;
use crate::object::pipeline::simulated::{GraphicsStages, Simulated, fault};
use crate::object::texels::Texels;
use crate::physical::limits::VERTEX_BINDINGS;
use crate::wj::{self, BufferDescriptor, Color, Root};
use wavejit_raster::{self as raster, Rasterizer};
use wavejit_sim::{ATTRIBUTE_RING, Config, Memory, Vertices};

// Where a vertex's record keeps what follows its position.
const POINT_SIZE: usize = 4;
const LAYER: usize = 5;
const VIEWPORT: usize = 6;
const DISTANCES: usize = 8;
const ATTRIBUTES: usize = 16;

/// Where the code looks for the attribute ring among the descriptors of the ring table.
const ATTRIBUTE_RING_ENTRY: usize = 10;

/// What a call's shaders find behind their pointers.
struct Tables {
    root: Root,
    vertex_buffers: [BufferDescriptor; VERTEX_BINDINGS],
    rings: [BufferDescriptor; ATTRIBUTE_RING_ENTRY + 1],
}

impl Tables {
    fn new(call: &Call<'_>) -> Result<Self> {
        let mut rings = [BufferDescriptor::default(); ATTRIBUTE_RING_ENTRY + 1];
        rings[ATTRIBUTE_RING_ENTRY] = ATTRIBUTE_RING;
        Ok(Self { root: call.root(), vertex_buffers: vertex_descriptors(call)?, rings })
    }
}

/// One for each binding, or in robust code one for each location.
fn vertex_descriptors(call: &Call<'_>) -> Result<[BufferDescriptor; VERTEX_BINDINGS]> {
    let mut descriptors = [BufferDescriptor::default(); VERTEX_BINDINGS];
    for attribute in call.draw.state.input.attributes.iter() {
        let binding = attribute.binding as usize;
        let ((address, size), stride) = (call.draw.inputs.buffers[binding], call.draw.state.input.strides[binding]);
        let end = attribute.offset + wj::attribute_bytes(attribute.format).unwrap_or(0);
        let (entry, needed) =
            if call.draw.fetches_robustly { (attribute.location as usize, end) } else { (binding, 1) };
        descriptors[entry] = wj::vertex_buffer_descriptor(address, size, stride, needed)?;
    }
    Ok(descriptors)
}

pub fn render(rasterizer: &mut Rasterizer<()>, heap: &Heap, calls: &[Call<'_>], context: &Context<'_>) -> Result<()> {
    let mut tables: Vec<Tables> = calls.iter().map(Tables::new).collect::<Result<_>>()?;
    let places: Vec<[Table<'_>; 3]> = tables
        .iter_mut()
        .map(|tables| {
            [Table::of_root(&mut tables.root), Table::new(&mut tables.vertex_buffers), Table::new(&mut tables.rings)]
        })
        .collect();
    let sets = calls.iter().flat_map(|call| call.draw.arguments.sets());
    simulator::with_memory(heap, sets, places.as_flattened(), |memory| {
        let mut draws = Vec::new();
        for (call, [root_table, buffers, rings]) in calls.iter().zip(&places) {
            let root = &call.root();
            let Some(Simulated::Graphics(stages)) = call.draw.code.simulated()? else {
                unreachable!("only graphics pipelines are recorded in draws")
            };
            let fragment_copies = stages.fragment.as_ref().map_or(&[][..], |fragment| &fragment.root_copies);
            let shaders = Shaders {
                call: *call,
                context,
                stages,
                memory,
                ring_table: rings.address(),
                vertex_sgprs: simulator::user_sgprs(&[root_table, buffers], root, &stages.vertex.root_copies),
                fragment_sgprs: simulator::user_sgprs(&[root_table], root, fragment_copies),
            };
            let quads_per_wave = stages.fragment.as_ref().map_or(1, |fragment| fragment.code.quads_per_wave());
            draws.push(call.with_shaders(shaders, record(stages), quads_per_wave, context)?);
        }
        rasterizer.render(&context.target(), &draws)
    })
}

fn record(stages: &GraphicsStages) -> raster::Record {
    let outputs = stages.vertex.code.outputs();
    raster::Record {
        dwords: ATTRIBUTES + outputs.attribute_dwords,
        point_size: outputs.has_point_size.then_some(POINT_SIZE),
        layer: outputs.has_layer.then_some(LAYER),
        viewport: outputs.has_viewport.then_some(VIEWPORT),
        distances: DISTANCES,
        clip_distances: outputs.clip_mask.count_ones() as usize,
        cull_distances: outputs.cull_mask.count_ones() as usize,
    }
}

struct Shaders<'a> {
    call: Call<'a>,
    context: &'a Context<'a>,
    stages: &'a GraphicsStages,
    memory: &'a Memory,
    ring_table: u64,
    vertex_sgprs: Vec<u32>,
    fragment_sgprs: Vec<u32>,
}

impl raster::Shaders for Shaders<'_> {
    type Scratch = ();
    type Error = Error;

    fn shade_vertices(&self, (): &mut (), ids: &raster::VertexIds<'_>, records: &mut [u32]) -> Result<()> {
        let (indices, instances) = (&ids.indices[..ids.count], &ids.instances[..ids.count]);
        let vertices = Vertices { ring_table: self.ring_table, user_sgprs: &self.vertex_sgprs, indices, instances };
        let (shaded, _) = self.stages.vertex.code.run(&vertices, self.memory, &Config::default()).map_err(fault)?;
        for (record, vertex) in records.chunks_mut(record(self.stages).dwords).zip(shaded) {
            record[..POINT_SIZE].copy_from_slice(&vertex.position.map(f32::to_bits));
            (record[POINT_SIZE], record[LAYER], record[VIEWPORT]) =
                (vertex.point_size.to_bits(), vertex.layer, vertex.viewport);
            record[DISTANCES..ATTRIBUTES].copy_from_slice(&vertex.distances.map(f32::to_bits));
            record[ATTRIBUTES..].copy_from_slice(&vertex.attributes);
        }
        Ok(())
    }

    fn shade_fragments(&self, (): &mut (), fragments: &raster::Fragments<'_>) -> Result<()> {
        fragments::shade(self, fragments)
    }
}

/// One sample of one pixel, in any attachment.
#[derive(Clone, Copy)]
struct Sample {
    texel: [u32; 3],
    number: u32,
}

impl Sample {
    fn store(self, texels: &Texels, color: Color) -> Result<()> {
        let bytes = &mut [0; 16][..texels.texel_bytes as usize];
        wj::pack(texels.format, &[color], bytes).map(|()| texels.write(self.texel, self.number, bytes))
    }

    fn load(self, texels: &Texels) -> Result<Color> {
        let (mut bytes, mut color) = ([0; 16], [Color::default()]);
        let bytes = &mut bytes[..texels.texel_bytes as usize];
        texels.read(self.texel, self.number, bytes);
        wj::unpack(texels.format, bytes, &mut color).map(|()| color[0])
    }
}
