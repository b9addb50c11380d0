use crate::recorder::{self, Picture, SIDE, SPARE, Vertex, at_pixel, draw, in_clip_space};
use fastrand::Rng;
use std::collections::BTreeMap;
use wavejit_raster::{PolygonMode, Record, Rect, State, Topology, Viewport};

fn pixels(picture: &Picture) -> Vec<[u32; 2]> {
    assert!(picture.values().all(|hits| hits.len() == 1));
    picture.keys().map(|&[x, y, _]| [x, y]).collect()
}

/// A sample on an edge is inside if a step right, and then a far smaller one down, would take it in.
fn covers(corners: &[[f32; 2]], [x, y]: [f32; 2]) -> Option<bool> {
    let side = |n: usize| {
        let ([ax, ay], [bx, by]) = (corners[n].map(f64::from), corners[(n + 1) % 3].map(f64::from));
        let cross = (bx - ax) * (f64::from(y) - ay) - (by - ay) * (f64::from(x) - ax);
        [cross, ay - by, bx - ax].into_iter().find(|&value| value != 0.0).map(|value| value > 0.0)
    };
    side(0).filter(|_| side(0) == side(1) && side(1) == side(2))
}

fn random_state(random: &mut Rng) -> State {
    let mut state = State {
        multisampled: random.bool(),
        sample_mask: if random.bool() { u32::MAX } else { random.u32(..) },
        quads_per_wave: 1 << random.u32(..5),
        provoking_last: random.bool(),
        front_is_clockwise: random.bool(),
        culls_back: random.u32(..4) == 0,
        culls_front: random.u32(..6) == 0,
        ..recorder::state()
    };
    state.viewports[0].scissor =
        Rect { min: [(); 2].map(|()| random.i32(-9..40)), max: [(); 2].map(|()| random.i32(70..150)) };
    state
}

#[test]
fn triangles_cover_what_the_reference_does_in_order() {
    for seed in 0..60 {
        let mut random = Rng::with_seed(seed);
        let state = random_state(&mut random);
        let mut corners = Vec::new();
        for _ in 0..40 {
            // Coarse grids put many samples on edges.
            let (reach, grid) = ([2, 4, 8, 9, 20, 70, 5000][random.usize(..7)], [2, 8, 256][random.usize(..3)]);
            let centre = [(); 2].map(|()| random.i32(0..SIDE as i32));
            let mut near = |centre: i32| centre as f32 + random.i32(-reach * grid..reach * grid) as f32 / grid as f32;
            corners.extend([(); 3].map(|()| centre.map(&mut near)));
        }
        let mut expected = BTreeMap::<_, Vec<_>>::new();
        let Rect { min, max } = state.viewports[0].scissor;
        for sample in recorder::samples(&state).filter(|sample| state.sample_mask >> sample[2] & 1 != 0) {
            let is_in_scissor = (0..2).all(|axis| (min[axis]..max[axis]).contains(&(sample[axis] as i32)));
            for (n, triangle) in corners.chunks(3).enumerate().filter(|_| is_in_scissor) {
                let Some(is_clockwise) = covers(triangle, recorder::place(&state, sample)) else { continue };
                let is_front = is_clockwise == state.front_is_clockwise;
                if !if is_front { state.culls_front } else { state.culls_back } {
                    expected
                        .entry(sample)
                        .or_default()
                        .push((3 * n as u32 + 2 * u32::from(state.provoking_last), is_front));
                }
            }
        }
        let picture = draw(&corners.iter().map(|&corner| at_pixel(corner, 0.5)).collect::<Vec<_>>(), &state);
        let found =
            picture.iter().map(|(&at, hits)| (at, hits.iter().map(|hit| (hit.provoking, hit.is_front)).collect()));
        assert!(found.collect::<BTreeMap<_, Vec<_>>>() == expected, "seed {seed}");
    }
}

#[test]
fn a_deep_pile_keeps_its_order() {
    let mut random = Rng::with_seed(5);
    let mut corners = Vec::new();
    for _ in 0..300 {
        let reach = [1.5, 3.9, 30.0][random.usize(..3)];
        corners.extend(
            [[-reach, -reach], [reach, -reach], [0.0, reach]].map(|[x, y]| at_pixel([63.5 + x, 63.5 + y], 0.5)),
        );
    }
    let picture = draw(&corners, &recorder::state());
    assert!(picture[&[63, 63, 0]].iter().map(|hit| hit.id).eq(0..300));
    assert!(picture.values().all(|hits| hits.is_sorted_by(|a, b| a.id < b.id)));
}

#[test]
fn a_clipped_fan_covers_each_sample_once() {
    for seed in 0..40 {
        let mut random = Rng::with_seed(seed);
        let state = State { multisampled: seed % 2 == 0, topology: Topology::TriangleFan, ..recorder::state() };
        let mut vertex = |[x, y]: [f32; 2]| {
            let w = 0.01 + 10.0 * random.f32();
            in_clip_space([x * w, y * w, 0.5 * w, w])
        };
        let mut fan = vec![vertex([0.1, -0.3])];
        let reach = 10f32.powi(1 + seed as i32 % 6);
        fan.extend((0..17).map(|n| n as f32 * 0.3696).map(|angle| vertex([angle.cos() * reach, angle.sin() * reach])));
        fan.push(fan[1]);
        assert_eq!(pixels(&draw(&fan, &state)).len(), recorder::samples(&state).count(), "seed {seed}");
    }
}

#[test]
fn the_thread_count_changes_nothing() {
    let mut random = Rng::with_seed(3);
    let mut vertices = Vec::new();
    for _ in 0..40_000 {
        let centre = [(); 2].map(|()| random.f32() * SIDE as f32);
        vertices.extend([(); 3].map(|()| at_pixel(centre.map(|at| at + 4.0 * random.f32()), 0.5)));
    }
    let alone = recorder::draw_on(1, &vertices, &recorder::state());
    assert!(alone.values().all(|hits| hits.is_sorted_by_key(|hit| hit.vertices[0])) && alone.len() > 10_000);
    assert!(alone.values().flatten().all(|hit| 3 * hit.id == hit.vertices[0]));
    assert!(alone == recorder::draw_on(5, &vertices, &recorder::state()));
}

#[test]
fn wild_numbers_stay_inside_the_scissor() {
    let wild = [0.0, -0.0, 1.0, -1.0, 0.3, 1e-40, 1e-20, 3e38, -3e38, 1e9, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];
    let mut hits = 0;
    for seed in 0..300 {
        let mut random = Rng::with_seed(seed);
        let mut state = State {
            topology: [Topology::Points, Topology::LineStrip, Topology::TriangleStrip][seed as usize % 3],
            polygon_mode: [PolygonMode::Fill, PolygonMode::Line, PolygonMode::Point][random.usize(..3)],
            clips_depth: random.bool(),
            line_width: wild[random.usize(..wild.len())],
            record: Record {
                dwords: 8,
                point_size: Some(SPARE),
                distances: SPARE + 1,
                clip_distances: random.usize(..3),
                ..Record::default()
            },
            ..random_state(&mut random)
        };
        let scissor = Rect { min: [61, 59], max: [if seed % 7 == 0 { 61 } else { 68 }, 67] };
        let mut number = || wild[random.usize(..wild.len())];
        state.viewports[0].scissor = scissor;
        if seed % 5 == 0 {
            state.viewports[0] = Viewport {
                origin: [number(), number()],
                size: [number(), number()],
                depth: [number(), number()],
                scissor,
            };
        }
        let vertices: Vec<Vertex> = (0..300).map(|_| [(); 8].map(|()| number().to_bits())).collect();
        for sample in draw(&vertices, &state).keys() {
            assert!((0..2).all(|axis| (scissor.min[axis]..scissor.max[axis]).contains(&(sample[axis] as i32))));
            hits += 1;
        }
    }
    assert!(hits > 1000);
}

#[test]
fn a_line_has_one_pixel_in_each_column_and_strips_do_not_overlap() {
    let state = State { topology: Topology::LineStrip, ..recorder::state() };
    let strip = [[2.25, 3.5], [40.5, 20.25], [100.25, 9.0]].map(|corner| at_pixel(corner, 0.5));
    let found = pixels(&draw(&strip, &state));
    assert!(found.iter().map(|pixel| pixel[0]).eq(2..100));
    assert!(found.contains(&[2, 3]) && found.contains(&[40, 20]));
    assert_eq!(pixels(&draw(&strip, &State { line_width: 3.0, ..state })).len(), 3 * 98);
}

#[test]
fn points_are_squares_with_coordinates_in_their_layer_and_viewport() {
    let record = Record {
        dwords: 8,
        point_size: Some(SPARE),
        layer: Some(SPARE + 1),
        viewport: Some(SPARE + 2),
        ..Record::default()
    };
    let mut state = State { topology: Topology::Points, record, ..recorder::state() };
    state.viewports.push(Viewport { origin: [54.0, 0.0], ..state.viewports[0] });
    let point = |layer: u32| {
        let mut vertex = at_pixel([10.0, 20.0], 0.5);
        vertex[SPARE..].copy_from_slice(&[4f32.to_bits(), layer, 1]);
        vertex
    };
    let picture = draw(&[point(3), point(4)], &state);
    assert_eq!(pixels(&picture), (62..66).flat_map(|x| (18..22).map(move |y| [x, y])).collect::<Vec<_>>());
    let hit = picture[&[62, 21, 0]][0];
    assert_eq!((hit.at.perspective, hit.layer), ([0.125, 0.875], 3));
}

#[test]
fn polygon_modes_draw_edges_and_corners() {
    let triangle = [[10.5, 10.5], [50.5, 10.5], [10.5, 30.5]].map(|corner| at_pixel(corner, 0.5));
    let corners = draw(&triangle, &State { polygon_mode: PolygonMode::Point, ..recorder::state() });
    assert_eq!(pixels(&corners), [[10, 10], [10, 30], [50, 10]]);
    let edges = draw(&triangle, &State { polygon_mode: PolygonMode::Line, ..recorder::state() });
    assert!(
        [[30, 10, 0], [10, 20, 0], [30, 20, 0]].iter().all(|at| edges.contains_key(at))
            && !edges.contains_key(&[15, 15, 0])
    );
}
