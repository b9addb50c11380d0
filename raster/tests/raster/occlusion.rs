//! Told of the depth test, the rasterizer drops only samples that would fail it.

use crate::recorder::{self, Picture, Recorder, SIDE, Vertex, WHOLE, at_pixel};
use fastrand::Rng;
use std::collections::BTreeMap;
use wavejit_raster::*;

/// `None` passes always.
fn passes(nearer: Option<Nearer>, own: u16, stored: u16) -> bool {
    nearer.is_none_or(|nearer| if nearer == Nearer::Less { own <= stored } else { own >= stored })
}

/// Each sample that passes in a 16-bit attachment, and how many were tested.
fn test_depths(draws: &[(Vec<Vertex>, State)], tells: bool) -> (Vec<(usize, [u32; 3], u32)>, usize) {
    let recorder = |(vertices, state): &(Vec<Vertex>, State)| {
        let depth_test = if tells { state.depth_test } else { DepthTest::default() };
        Recorder { vertices: vertices.clone(), state: State { depth_test, ..state.clone() }, ..Recorder::default() }
    };
    let recorders: Vec<Recorder> = draws.iter().map(recorder).collect();
    let all = Vec::from_iter(recorders.iter().map(|shaders| Draw {
        shaders,
        vertices: Vertices::Sequence { count: shaders.vertices.len() as u32 },
        instances: 1,
        state: shaders.state.clone(),
    }));
    Rasterizer::new(1, |_, _| unreachable!()).render(&Target { area: WHOLE, layers: 2 }, &all).unwrap();

    let (mut depths, mut passed, mut tested) = (vec![0x8000; (8 * SIDE * SIDE) as usize], Vec::new(), 0);
    for (number, (recorder, (_, state))) in recorders.iter().zip(draws).enumerate() {
        let picture: Picture = std::mem::take(&mut recorder.picture.lock().unwrap());
        let [least, greatest] = if state.clamps_depth { state.viewports[0].depth } else { [0.0, 1.0] };
        for (at @ [x, y, sample], hit) in picture.iter().flat_map(|(&at, hits)| hits.iter().map(move |hit| (at, hit))) {
            let own = (hit.at.depth.clamp(least, greatest) * 65535.0).round() as u16;
            let stored = &mut depths[(((hit.layer * 4 + sample) * SIDE + y) * SIDE + x) as usize];
            let is_discarded = !state.depth_test.decides_alone && (x + y) % 3 == 0;
            tested += 1;
            if passes(state.depth_test.passes, own, *stored) && !is_discarded {
                passed.push((number, at, hit.id));
                *stored = if state.depth_test.writes { own } else { *stored };
            }
        }
    }
    (passed, tested)
}

fn random_draw(random: &mut Rng, nearer: Nearer, multisampled: bool) -> (Vec<Vertex>, State) {
    let passes =
        [None, Some(Nearer::Less), Some(Nearer::Greater)].get(random.usize(..20)).unwrap_or(&Some(nearer)).to_owned();
    let clamps_depth = random.u32(..4) == 0;
    let mut state = State {
        depth_test: DepthTest {
            passes,
            writes: random.u32(..5) != 0,
            decides_alone: random.u32(..5) != 0,
            is_opaque: false,
        },
        sample_mask: if random.u32(..5) == 0 { 0b0110 } else { u32::MAX },
        record: Record { dwords: 8, layer: Some(recorder::SPARE), ..Record::default() },
        clips_depth: !clamps_depth,
        clamps_depth,
        multisampled,
        ..recorder::state()
    };
    state.viewports[0].depth = if clamps_depth { [0.3, 0.6] } else { [0.0, 1.0] };
    let mut vertices = Vec::new();
    for _ in 0..5 {
        // Few depths and slight slopes make many ties.
        let (depth, slope) = (random.i32(-1..7) as f32 / 5.0, [0.0, 1e-5, 0.05, 2.0][random.usize(..4)]);
        let layer = u32::from(random.u32(..12) == 0);
        for _ in 0..3 {
            let vertex = vertices.push_mut(at_pixel(
                [(); 2].map(|()| random.f32() * 220.0 - 70.0),
                depth + slope * (random.f32() - 0.5),
            ));
            vertex[recorder::SPARE] = layer;
        }
    }
    (vertices, state)
}

#[test]
fn only_hidden_samples_are_dropped() {
    let mut dropped = 0;
    for seed in 0..24 {
        let (mut random, nearer) = (Rng::with_seed(seed), if seed % 2 == 0 { Nearer::Less } else { Nearer::Greater });
        let draws: Vec<_> = (0..8).map(|_| random_draw(&mut random, nearer, seed % 3 == 0)).collect();
        let [(expected, all), (found, tested)] = [false, true].map(|tells| test_depths(&draws, tells));
        assert!(found == expected, "seed {seed}");
        dropped += all - tested;
    }
    assert!(dropped > 100_000, "{dropped}");
}

#[test]
fn an_opaque_draw_loses_only_what_it_later_replaces() {
    let mut dropped = 0;
    for seed in 0..24 {
        let (mut random, nearer) = (Rng::with_seed(seed), if seed % 2 == 0 { Nearer::Less } else { Nearer::Greater });
        let mut draws: Vec<_> = (0..4).map(|_| random_draw(&mut random, nearer, seed % 3 == 0)).collect();
        for (_, state) in &mut draws {
            (state.depth_test.is_opaque, state.record.layer) = (true, state.record.layer.filter(|_| seed % 4 == 0));
        }
        let [all, kept] = [false, true].map(|tells| test_depths(&draws, tells).0);
        dropped += all.len() - kept.len();
        // With layers, a place is in several, and nothing may be lost.
        assert!(seed % 4 != 0 || all == kept, "seed {seed}");
        let last = |passed: Vec<_>| BTreeMap::from_iter(passed.into_iter().map(|(draw, at, id)| ((draw, at), id)));
        assert!(last(all) == last(kept), "seed {seed}");
    }
    assert!(dropped > 2_000, "{dropped}");
}
