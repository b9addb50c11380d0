use crate::recorder::{self, SIDE, SPARE, at_pixel, draw, in_clip_space};
use fastrand::Rng;
use wavejit_raster::{DepthBias, Record, State};

/// The weights at which the triangle meets a pixel's ray, found with no clipping and no snapping.
fn weights(corners: &[[f64; 4]; 3], pixel: [f64; 2]) -> [f64; 3] {
    let [x, y] = pixel.map(|at| at / f64::from(SIDE / 2) - 1.0);
    let [a, b, c] = corners.map(|corner| [corner[0] - x * corner[3], corner[1] - y * corner[3]]);
    let parts = [[b, c], [c, a], [a, b]].map(|[p, q]| p[0] * q[1] - p[1] * q[0]);
    parts.map(|part| part / parts.iter().sum::<f64>())
}

#[test]
fn clipped_triangles_cover_and_interpolate_as_their_rays_say() {
    let (mut inside, mut cut) = (0, 0);
    for seed in 0..150 {
        let mut random = Rng::with_seed(seed);
        let record = Record { dwords: 8, distances: SPARE, clip_distances: 1, ..Record::default() };
        let state =
            State { record, clips_depth: seed % 3 != 0, depth_from_minus_one: random.bool(), ..recorder::state() };
        let mut between = |low: f32, high: f32| low + (high - low) * random.f32();
        let corners =
            [(); 3].map(|()| [between(-3.0, 3.0), between(-3.0, 3.0), between(-1.0, 2.0), between(-0.5, 3.0)]);
        let distances = [(); 3].map(|()| between(-0.5, 1.0));
        let mut vertices = corners.map(in_clip_space);
        vertices.iter_mut().zip(distances).for_each(|(vertex, distance)| vertex[SPARE] = distance.to_bits());
        let (picture, corners) = (draw(&vertices, &state), corners.map(|corner| corner.map(f64::from)));

        // Whether it is within the triangle and within the planes, and depth, 1/w, i, j and their linear forms.
        let expect = |pixel: [f64; 2]| {
            let weights = weights(&corners, pixel);
            let mix = |values: [f64; 3]| (0..3).map(|n| weights[n] * values[n]).sum::<f64>();
            let [z, w] = [2, 3].map(|axis| mix(corners.map(|corner| corner[axis])));
            let depth = if state.depth_from_minus_one { (z / w + 1.0) / 2.0 } else { z / w };
            let is_met = w > 0.0 && weights.iter().all(|&weight| weight > 0.0);
            let is_kept = mix(distances.map(f64::from)) > 0.0 && (!state.clips_depth || (0.0..1.0).contains(&depth));
            let linear = [1, 2].map(|n| weights[n] * corners[n][3] / w);
            ((is_met, is_met && is_kept), [depth, 1.0 / w, weights[1], weights[2], linear[0], linear[1]])
        };
        for sample in recorder::samples(&state) {
            let [x, y] = recorder::place(&state, sample).map(f64::from);
            let (status, values) = expect([x, y]);
            // Snapping moves things by less than this.
            let nearby =
                [[0.02, 0.0], [-0.02, 0.0], [0.0, 0.02], [0.0, -0.02]].map(|[dx, dy]| expect([x + dx, y + dy]));
            if nearby.iter().any(|near| near.0 != status) {
                continue;
            }
            assert_eq!(picture.get(&sample).map_or(0, Vec::len), usize::from(status.1), "seed {seed} {sample:?}");
            cut += usize::from(status == (true, false));
            let Some(at) = picture.get(&sample).map(|hits| hits[0].at) else { continue };
            let found = [at.depth, at.inverse_w, at.perspective[0], at.perspective[1], at.linear[0], at.linear[1]];
            for n in 0..6 {
                let slack = nearby.iter().map(|near| (near.1[n] - values[n]).abs()).sum::<f64>()
                    + 1e-4 * (1.0 + values[n].abs());
                assert!(
                    (f64::from(found[n]) - values[n]).abs() <= slack,
                    "seed {seed} {sample:?}: {found:?} {values:?}"
                );
            }
            inside += 1;
        }
    }
    assert!(inside > 50_000 && cut > 50_000, "{inside} {cut}");
}

#[test]
fn a_cull_distance_drops_only_what_is_wholly_outside() {
    let state = State {
        record: Record { dwords: 8, distances: SPARE, cull_distances: 1, ..Record::default() },
        ..recorder::state()
    };
    let covered = |distances: [f32; 3]| {
        let mut triangle = [[0.0, 0.0], [8.0, 0.0], [0.0, 8.0]].map(|corner| at_pixel(corner, 0.5));
        triangle.iter_mut().zip(distances).for_each(|(vertex, distance)| vertex[SPARE] = distance.to_bits());
        draw(&triangle, &state).len()
    };
    assert_eq!([covered([-1.0; 3]), covered([-1.0, -1.0, 0.0])], [0, 28]);
}

#[test]
fn depth_bias_follows_the_slope_and_the_format() {
    let triangle = [at_pixel([0.0, 0.0], 0.25), at_pixel([64.0, 0.0], 0.75), at_pixel([0.0, 64.0], 0.25)];
    let depth = |depth_bias| draw(&triangle, &State { depth_bias, ..recorder::state() })[&[0, 0, 0]][0].at.depth;
    let added = |constant, slope, clamp, depth_bits| {
        depth(Some(DepthBias { constant, slope, clamp, depth_bits })) - depth(None)
    };
    assert_eq!(added(0.0, 2.0, 0.0, None), 1.0 / 64.0);
    assert_eq!(added(0.0, -2.0, -1.0 / 256.0, None), -1.0 / 256.0);
    assert_eq!(added(4.0, 0.0, 0.0, Some(16)), 8.0 / 65536.0);
    assert_eq!(added(4.0, 0.0, 0.0, None), 2.0 * f32::EPSILON);
}
