//! Shaders that copy given records, check what the rasterizer promises, and note every sample.

use std::collections::{BTreeMap, TryReserveError};
use std::sync::Mutex;
use wavejit_raster::*;

/// A position, the vertex's number, and three spare dwords.
pub type Vertex = [u32; 8];
pub const NUMBER: usize = 4;
pub const SPARE: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    /// The vertices' numbers.
    pub vertices: [u32; 3],
    pub provoking: u32,
    pub id: u32,
    pub is_front: bool,
    pub layer: u32,
    pub at: Interpolants,
}

/// By x, y and sample, in the order of shading.
pub type Picture = BTreeMap<[u32; 3], Vec<Hit>>;

#[derive(Default)]
pub struct Recorder {
    pub vertices: Vec<Vertex>,
    pub state: State,
    pub picture: Mutex<Picture>,
    pub captured: Mutex<Vec<Vec<u32>>>,
    pub shaded: Mutex<usize>,
}

pub fn place(state: &State, [x, y, sample]: [u32; 3]) -> [f32; 2] {
    let [dx, dy] = if state.multisampled { SAMPLE_POSITIONS[sample as usize] } else { [0.5; 2] };
    [x as f32 + dx, y as f32 + dy]
}

impl Shaders for &Recorder {
    type Scratch = ();
    type Error = TryReserveError;

    fn shade_vertices(&self, (): &mut (), ids: &VertexIds, records: &mut [u32]) -> Result<(), TryReserveError> {
        assert!(ids.indices.len().is_multiple_of(VERTEX_PADDING) && records.len() == 8 * ids.indices.len());
        for ((record, &index), &instance) in records.chunks_mut(8).zip(ids.indices).zip(ids.instances) {
            record.copy_from_slice(self.vertices.get(index as usize).unwrap_or(&[0; 8]));
            record[NUMBER] = index + 1000 * instance;
        }
        *self.shaded.lock().unwrap() += ids.count;
        Ok(())
    }

    fn shade_fragments(&self, (): &mut (), fragments: &Fragments) -> Result<(), TryReserveError> {
        let mut picture = self.picture.lock().unwrap();
        assert!(fragments.quads.len().is_multiple_of(self.state.quads_per_wave));
        for wave in fragments.quads.chunks(self.state.quads_per_wave) {
            if wave[0].coverage & Quad::IN_BLOCKS != 0 {
                assert!(wave.chunks(2).all(|pair| (pair[0].x + 2, pair[0].y) == (pair[1].x, pair[1].y)));
                assert!(wave.chunks(4).all(|block| block.iter().all(|quad| quad.primitive == block[3].primitive)));
            }
            for (n, quad) in wave.iter().enumerate() {
                if quad.coverage == 0 {
                    assert!(n > 0 && *quad == Quad { coverage: 0, ..wave[0] });
                    continue;
                }
                assert!(wave[..n].iter().all(|other| (other.x, other.y) != (quad.x, quad.y)));
                let primitive = &fragments.primitives[quad.primitive as usize];
                for bit in (0..16).filter(|bit| quad.coverage >> bit & 1 != 0) {
                    let sample = [quad.x + bit % 2, quad.y + bit / 2 % 2, bit / 4];
                    picture.entry(sample).or_default().push(Hit {
                        vertices: primitive.vertices.map(|start| fragments.records[start as usize + NUMBER]),
                        provoking: fragments.records[primitive.provoking as usize + NUMBER],
                        id: primitive.id,
                        is_front: primitive.is_front == 1,
                        layer: fragments.layer,
                        at: primitive.at(place(&self.state, sample)),
                    });
                }
            }
        }
        Ok(())
    }

    fn capture(&self, records: &[&[u32]]) {
        self.captured.lock().unwrap().push(records.iter().map(|record| record[NUMBER]).collect());
    }
}

pub const SIDE: u32 = 128;
pub const WHOLE: Rect = Rect { min: [0; 2], max: [SIDE as i32; 2] };

pub fn state() -> State {
    let viewport = Viewport { origin: [0.0; 2], size: [SIDE as f32; 2], depth: [0.0, 1.0], scissor: WHOLE };
    State {
        record: Record { dwords: 8, ..Record::default() },
        viewports: vec![viewport],
        quads_per_wave: 4,
        ..State::default()
    }
}

pub fn in_clip_space(position: [f32; 4]) -> Vertex {
    std::array::from_fn(|n| position.get(n).map_or(0, |coordinate| coordinate.to_bits()))
}

pub fn at_pixel([x, y]: [f32; 2], depth: f32) -> Vertex {
    in_clip_space([x / (SIDE / 2) as f32 - 1.0, y / (SIDE / 2) as f32 - 1.0, depth, 1.0])
}

pub fn run(recorder: &Recorder, vertices: Vertices, instances: u32, threads: usize) {
    let mut rasterizer = Rasterizer::new(threads, |_, body| Ok(Box::new(std::thread::spawn(body))));
    let draw = Draw { shaders: recorder, vertices, instances, state: recorder.state.clone() };
    rasterizer.render(&Target { area: WHOLE, layers: 4 }, &[draw]).unwrap();
}

pub fn draw_on(threads: usize, vertices: &[Vertex], state: &State) -> Picture {
    let recorder = Recorder { vertices: vertices.into(), state: state.clone(), ..Recorder::default() };
    run(&recorder, Vertices::Sequence { count: vertices.len() as u32 }, 1, threads);
    recorder.picture.into_inner().unwrap()
}

pub fn draw(vertices: &[Vertex], state: &State) -> Picture {
    draw_on(2, vertices, state)
}

pub fn samples(state: &State) -> impl Iterator<Item = [u32; 3]> + use<> {
    let count = if state.multisampled { 4 } else { 1 };
    (0..SIDE * SIDE * count).map(move |n| [n / count % SIDE, n / count / SIDE, n % count])
}
