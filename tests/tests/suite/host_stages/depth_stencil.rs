use super::canvas::{self, Canvas, Image, PIXELS};
use fastrand::Rng;
use wavejit_runtime::host_abi::{FragmentState, StencilFace};

/// Each with a depth's bytes, and what stands for 1.
const FORMATS: [(u32, usize, Option<u32>); 3] = [(128, 2, Some(0xffff)), (129, 4, Some(0xff_ffff)), (130, 4, None)];
/// All formats hold these well enough.
const DEPTHS: [f32; 5] = [0.0, 0.2, 0.5, 0.8, 1.0];

fn holds<T: PartialOrd>(op: u32, a: T, b: T) -> bool {
    [false, a < b, a == b, a <= b, a > b, a != b, a >= b, true][op as usize]
}

fn random_face(rng: &mut Rng) -> StencilFace {
    let [fail_op, pass_op, depth_fail_op, compare_op] = [(); 4].map(|()| rng.u32(..8));
    let [compare_mask, write_mask, reference] = [(); 3].map(|()| if rng.bool() { u32::MAX } else { rng.u32(..) });
    StencilFace { fail_op, pass_op, depth_fail_op, compare_op, compare_mask, write_mask, reference }
}

/// Updates one sample as the specification says, and returns whether it passes.
fn test(state: &FragmentState, face: StencilFace, own: f32, depth: &mut f32, stencil: &mut u8) -> bool {
    if state.depth_bounds_test == 1 && !(state.depth_bounds[0]..=state.depth_bounds[1]).contains(depth) {
        return false;
    }
    let (reference, mask, old) = (face.reference as u8, face.compare_mask as u8, *stencil);
    let stencil_passes = state.stencil_test == 0 || holds(face.compare_op, reference & mask, old & mask);
    let depth_passes = state.depth_test == 0 || holds(state.depth_compare_op, own, *depth);
    if state.stencil_test == 1 {
        let op = [[face.fail_op; 2], [face.depth_fail_op, face.pass_op]][usize::from(stencil_passes)]
            [usize::from(depth_passes)];
        let by_op = [
            old,
            0,
            reference,
            old.saturating_add(1),
            old.saturating_sub(1),
            !old,
            old.wrapping_add(1),
            old.wrapping_sub(1),
        ];
        *stencil = by_op[op as usize] & face.write_mask as u8 | old & !face.write_mask as u8;
    }
    if stencil_passes && depth_passes && state.depth_test == 1 && state.depth_write == 1 {
        *depth = own;
    }
    stencil_passes && depth_passes
}

#[test]
fn tests_follow_their_state_early_late_and_after_a_discard() {
    let mains = ["", "gl_FragDepth = uintBitsToFloat(given[0].x);", "if (given[0].y == 0) discard;"];
    let shaders = mains.map(|main| canvas::fragment_shader("", main));
    let mut rng = Rng::with_seed(4);
    for target in canvas::targets() {
        for (case, samples) in (0..9).flat_map(|case| [(case, 1), (case, 4)]) {
            let ((format, size, largest), kind) = (FORMATS[case / 3], case % 3);
            let mut pipeline = canvas::triangles(samples);
            (pipeline.depth_format, pipeline.stencil_format) = (format, format);
            let binary = canvas::compile(target, &shaders[kind], &pipeline);
            let stored = |depths: &[f32]| -> Vec<u8> {
                let bits = |depth: f32| {
                    largest.map_or(depth.to_bits(), |largest| (depth * largest as f32).round_ties_even() as u32)
                };
                depths.iter().flat_map(|&depth| bits(depth).to_le_bytes().into_iter().take(size)).collect()
            };
            for _ in 0..60 {
                let canvas = Canvas::random(&mut rng, samples as usize, |rng| rng.choice(DEPTHS).unwrap().to_bits());
                let mut depths: Vec<f32> = canvas.covered.iter().map(|_| rng.choice(DEPTHS).unwrap()).collect();
                let mut stencils: Vec<u8> = depths.iter().map(|_| rng.choice([0, 1, 77, 254, 255]).unwrap()).collect();
                let (mut depth, mut stencil) = (Image::new(&stored(&depths), size), Image::new(&stencils, 1));
                let [depth_test, depth_write, depth_bounds_test, stencil_test] = [(); 4].map(|()| rng.u32(..2));
                let state = FragmentState {
                    depth: depth.attachment(),
                    stencil: stencil.attachment(),
                    depth_test,
                    depth_write,
                    depth_compare_op: rng.u32(..8),
                    depth_bounds_test,
                    depth_bounds: [0.1, 0.9],
                    stencil_test,
                    front: random_face(&mut rng),
                    back: random_face(&mut rng),
                    ..FragmentState::default()
                };
                let mut passed = 0;
                for at in (0..depths.len()).filter(|&at| canvas.covered[at]) {
                    let [written, keeps, ..] = canvas.inputs[at % PIXELS][0];
                    let face = if Canvas::is_front(at % PIXELS) { state.front } else { state.back };
                    let own = if kind == 1 { f32::from_bits(written) } else { 0.5 };
                    passed += u32::from(
                        (kind != 2 || keeps != 0) && test(&state, face, own, &mut depths[at], &mut stencils[at]),
                    );
                }
                assert_eq!(canvas.draw(&binary, &state), passed, "{target:?} {case} {state:?}");
                assert_eq!(
                    (depth.memory.contents(), stencil.memory.contents()),
                    (&stored(&depths)[..], &stencils[..]),
                    "{target:?} {case} {state:?}"
                );
            }
        }
    }
}
