use crate::recorder::{self, Recorder};
use wavejit_raster::Topology::*;
use wavejit_raster::{Indices, State, Topology, Vertices};

fn captured(topology: Topology, provoking_last: bool, vertices: Vertices, instances: u32) -> (Vec<Vec<u32>>, usize) {
    let state = State { topology, provoking_last, captures: true, discards: true, ..recorder::state() };
    let recorder = Recorder { state, ..Recorder::default() };
    recorder::run(&recorder, vertices, instances, 3);
    (recorder.captured.into_inner().unwrap(), recorder.shaded.into_inner().unwrap())
}

/// The specification's primitives of one run of vertices.
fn primitives(topology: Topology, provoking_last: bool, run: &[u32]) -> Vec<Vec<u32>> {
    let evens = |run: &[u32]| run.chunks_exact(2).map(|pair| pair[0]).collect::<Vec<_>>();
    match topology {
        Points => run.chunks(1).map(Vec::from).collect(),
        Lines => run.chunks_exact(2).map(Vec::from).collect(),
        LineStrip => run.windows(2).map(Vec::from).collect(),
        Triangles => run.chunks_exact(3).map(Vec::from).collect(),
        TriangleStrip => {
            let mut triangles: Vec<_> = run.windows(3).map(Vec::from).collect();
            triangles.iter_mut().skip(1).step_by(2).for_each(|odd| odd.swap(1, if provoking_last { 0 } else { 2 }));
            triangles
        }
        TriangleFan if provoking_last => run.windows(2).skip(1).map(|rim| vec![run[0], rim[0], rim[1]]).collect(),
        TriangleFan => run.windows(2).skip(1).map(|rim| vec![rim[0], rim[1], run[0]]).collect(),
        LinesWithAdjacency => run.chunks_exact(4).map(|four| four[1..3].into()).collect(),
        LineStripWithAdjacency => run.windows(4).map(|four| four[1..3].into()).collect(),
        TrianglesWithAdjacency => primitives(Triangles, provoking_last, &evens(run)),
        TriangleStripWithAdjacency => primitives(TriangleStrip, provoking_last, &evens(run)),
    }
}

#[test]
fn every_topology_with_restarts_across_chunks_and_instances() {
    let mut random = fastrand::Rng::with_seed(1);
    let topologies = [Points, Lines, LineStrip, Triangles, TriangleStrip, TriangleFan].into_iter().chain([
        LinesWithAdjacency,
        LineStripWithAdjacency,
        TrianglesWithAdjacency,
        TriangleStripWithAdjacency,
    ]);
    for topology in topologies {
        for (count, instances, rarity) in [(30_000, 2, 5000), (30_000, 1, 7), (23, 900, 11), (1, 3, 9), (0, 1, 9)] {
            let provoking_last = random.bool();
            let index = |_| if random.u32(..rarity) == 0 { u16::MAX } else { random.u16(..1000) };
            let indices: Vec<u16> = (0..count).map(index).collect();
            let of_instance = |instance: u32| {
                indices.split(|&index| index == u16::MAX).flat_map(move |run| {
                    let run: Vec<u32> = run.iter().map(|&index| u32::from(index) + 1000 * instance).collect();
                    primitives(topology, provoking_last, &run)
                })
            };
            let vertices = Vertices::Indexed { indices: Indices::U16(&indices), count, restart: true };
            let expected: Vec<_> = (0..instances).flat_map(of_instance).collect();
            assert!(captured(topology, provoking_last, vertices, instances).0 == expected, "{topology:?} {count}");
        }
    }
}

#[test]
fn an_index_is_shaded_once_and_zero_past_the_end() {
    let vertices = Vertices::Indexed { indices: Indices::U8(&[7, 255, 7, 255]), count: 6, restart: false };
    assert_eq!(captured(Triangles, false, vertices, 1), (vec![vec![7, 255, 7], vec![255, 0, 0]], 3));
}

#[test]
fn indices_that_share_a_hash_stay_apart() {
    let indices: Vec<u32> = (0..600).map(|n| [0, 8192 + 8191, 2 * 8192 + 8190, u32::MAX, 5][n * n / 7 % 5]).collect();
    let vertices = Vertices::Indexed { indices: Indices::U32(&indices), count: 600, restart: false };
    assert_eq!(captured(Triangles, false, vertices, 1).0, primitives(Triangles, false, &indices));
}

#[test]
fn of_indices_that_lie_close_only_those_in_use_are_shaded() {
    for (step, first) in [(1, 0), (3, 70_000), (3, u32::MAX - 147)] {
        let indices: Vec<u32> = (0..300).map(|n| first + n * 7 % 50 * step).collect();
        let vertices = Vertices::Indexed { indices: Indices::U32(&indices), count: 300, restart: false };
        assert_eq!(captured(Triangles, false, vertices, 1), (primitives(Triangles, false, &indices), 50));
    }
}
