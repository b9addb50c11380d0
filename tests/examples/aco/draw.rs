//! Rasterizes a draw, with both its stages on the simulator. There is no depth test and no blending.

use std::collections::BTreeMap;
use std::error::Error;
use std::sync::Mutex;

use ash::vk;
use wavejit_raster::{
    self as raster, Fragments, Indices, Rasterizer, Record, Rect, SAMPLE_POSITIONS, Shaders, State, Topology,
    VertexIds, Viewport,
};
use wavejit_sim::{
    Config, Fragment, FragmentShader, Interpolants, Memory, Quad, Quads, Report, Shape, VertexShader, Vertices,
};

use crate::Result;
use crate::pipeline::Pipeline;
use crate::stage::{Graphics, Tables};

/// In a vertex's record, the position comes before these.
const POINT_SIZE: usize = 4;
const LAYER: usize = 5;
const DISTANCES: usize = 6;
const ATTRIBUTES: usize = 14;

pub struct Draw {
    pub vertices: u32,
    pub indices: Option<Vec<u32>>,
    pub instances: u32,
    pub size: [u32; 2],
    pub scissor: Rect,
}

#[derive(Default)]
pub struct Picture {
    /// The last fragment at each x, y and sample.
    pub samples: BTreeMap<[u32; 3], Fragment>,
    pub report: Report,
}

struct Simulated<'a> {
    vertex: &'a VertexShader,
    fragment: &'a FragmentShader,
    /// Of each stage.
    user_sgprs: [Vec<u32>; 2],
    ring_table: u64,
    sample_positions: &'a [[f32; 2]],
    per_sample: bool,
    memory: &'a Memory,
    config: &'a Config,
    picture: &'a Mutex<Picture>,
}

impl Draw {
    pub fn run(
        &self,
        pipeline: &Pipeline,
        stages: &Graphics,
        tables: &Tables,
        memory: &Memory,
        config: &Config,
    ) -> Result<Picture> {
        let (outputs, picture) = (stages.vertex.code.outputs(), Mutex::default());
        let state = State {
            topology: match pipeline.topology {
                vk::PrimitiveTopology::POINT_LIST => Topology::Points,
                vk::PrimitiveTopology::TRIANGLE_STRIP => Topology::TriangleStrip,
                _ => Topology::Triangles,
            },
            record: Record {
                dwords: ATTRIBUTES + outputs.attribute_dwords,
                point_size: outputs.has_point_size.then_some(POINT_SIZE),
                layer: outputs.has_layer.then_some(LAYER),
                viewport: None,
                distances: DISTANCES,
                clip_distances: outputs.clip_mask.count_ones() as usize,
                cull_distances: outputs.cull_mask.count_ones() as usize,
            },
            viewports: vec![Viewport {
                origin: [0.0; 2],
                size: self.size.map(|size| size as f32),
                depth: [0.0, 1.0],
                scissor: self.scissor,
            }],
            multisampled: pipeline.multisampled,
            quads_per_wave: stages.fragment.code.quads_per_wave(),
            ..State::default()
        };
        let shaders = Simulated {
            vertex: &stages.vertex.code,
            fragment: &stages.fragment.code,
            user_sgprs: [(stages.vertex.user_sgprs)(tables), (stages.fragment.user_sgprs)(tables)],
            ring_table: tables.ring,
            sample_positions: if pipeline.multisampled { &SAMPLE_POSITIONS } else { &[[0.5; 2]] },
            per_sample: stages.per_sample,
            memory,
            config,
            picture: &picture,
        };
        let vertices = match &self.indices {
            Some(indices) => {
                raster::Vertices::Indexed { indices: Indices::U32(indices), count: self.vertices, restart: false }
            }
            None => raster::Vertices::Sequence { count: self.vertices },
        };
        let target = raster::Target { area: self.scissor, layers: 8 };
        let no_threads: raster::Spawn = |_, _| Err(std::io::ErrorKind::Unsupported.into());
        Rasterizer::new(1, no_threads)
            .render(&target, &[raster::Draw { shaders, vertices, instances: self.instances, state }])
            .map_err(|error| error as Box<dyn Error>)?;
        Ok(picture.into_inner()?)
    }
}

impl Shaders for Simulated<'_> {
    type Scratch = ();
    type Error = Box<dyn Error + Send + Sync>;

    fn shade_vertices(&self, (): &mut (), ids: &VertexIds, records: &mut [u32]) -> Result<(), Self::Error> {
        let (indices, instances) = (&ids.indices[..ids.count], &ids.instances[..ids.count]);
        let vertices = Vertices { ring_table: self.ring_table, user_sgprs: &self.user_sgprs[0], indices, instances };
        let (vertices, report) = self.vertex.run(&vertices, self.memory, self.config)?;
        let outputs = self.vertex.outputs();
        let named_by = |mask: u8| (0..8).filter(move |i| mask >> i & 1 != 0);
        let distances = Vec::from_iter(named_by(outputs.clip_mask).chain(named_by(outputs.cull_mask)));
        for (vertex, record) in vertices.iter().zip(records.chunks_mut(ATTRIBUTES + outputs.attribute_dwords)) {
            record[..POINT_SIZE].copy_from_slice(&vertex.position.map(f32::to_bits));
            (record[POINT_SIZE], record[LAYER]) = (vertex.point_size.to_bits(), vertex.layer);
            record[DISTANCES..]
                .iter_mut()
                .zip(&distances)
                .for_each(|(dword, &i)| *dword = vertex.distances[i].to_bits());
            record[ATTRIBUTES..].copy_from_slice(&vertex.attributes);
        }
        self.picture.lock().expect("there is one thread").report += report;
        Ok(())
    }

    fn shade_fragments(&self, (): &mut (), fragments: &Fragments) -> Result<(), Self::Error> {
        let (picture, samples) =
            (&mut *self.picture.lock().expect("there is one thread"), self.sample_positions.len() as u32);
        let primitive = |index: usize| &fragments.primitives[fragments.quads[index].primitive as usize];
        let interpolate = |index: usize, place: [f32; 2]| {
            let raster::Interpolants { depth, inverse_w, perspective, linear } = primitive(index).at(place);
            Interpolants { depth, inverse_w, perspective, linear }
        };
        let passes = if self.per_sample { Vec::from_iter((0..samples).map(Some)) } else { vec![None] };
        for sample in passes {
            let quads = Vec::from_iter(fragments.quads.iter().enumerate().map(|(index, quad)| Quad {
                x: quad.x,
                y: quad.y,
                coverage: quad.coverage,
                sample,
                shape: Shape::ALL[primitive(index).kind as usize],
                last_provokes: false,
                attributes: primitive(index).vertices.map(|start| &fragments.records[start as usize + ATTRIBUTES..]),
                primitive_id: primitive(index).id,
                is_front: primitive(index).is_front != 0,
                layer: fragments.layer,
            }));
            let all = Quads { user_sgprs: &self.user_sgprs[1], sample_positions: self.sample_positions, quads: &quads };
            let (shaded, report) = self.fragment.run(&all, interpolate, self.memory, self.config)?;
            picture.report += report;
            for (quad, pixels) in quads.iter().zip(shaded) {
                let shaded_samples = sample.map_or(0..samples, |sample| sample..sample + 1);
                for (sample, pixel) in shaded_samples.flat_map(|sample| (0..4).map(move |pixel| (sample, pixel))) {
                    if let Some(fragment) =
                        pixels[pixel as usize].filter(|_| quad.coverage >> (4 * sample + pixel) & 1 != 0)
                    {
                        picture.samples.insert([quad.x + pixel % 2, quad.y + pixel / 2, sample], fragment);
                    }
                }
            }
        }
        Ok(())
    }
}
