use super::canvas::{self, Canvas, Image, PIXELS};
use fastrand::Rng;
use std::array::from_fn;
use wavejit_runtime::host_abi::FragmentState;
use wavejit_runtime::vulkan::{Color, ColorAttachment, Numeric, PipelineState, TexelFormat};
use wavejit_runtime::{Module, Stage, Target};

const R8G8B8A8_UNORM: u32 = 37;
const R32G32B32A32_SFLOAT: u32 = 109;
const B10G11R11_UFLOAT: u32 = 122;
const CONSTANTS: [f32; 4] = [0.25, 0.5, 0.625, 0.875];

fn shader(ty: &str, cast: &str) -> Module {
    let outputs = format!("layout(location = 0) out {ty} first; layout(location = 0, index = 1) out {ty} second;");
    canvas::fragment_shader(&outputs, &format!("first = {cast}(given[0]); second = {cast}(given[1]);"))
}

fn unpack(format: TexelFormat, bytes: &[u8]) -> Color {
    let mut color = [[0; 4]];
    format.unpack(bytes, &mut color);
    color[0]
}

/// Calls `check` with each covered sample's inputs, and its bytes before and after. The others must stay.
fn draw(
    target: Target,
    shader: &Module,
    state: &PipelineState,
    rng: &mut Rng,
    mut check: impl FnMut(&[Color; 2], &[u8], &[u8]),
) {
    let format = TexelFormat::new(state.colors[0].format).unwrap();
    let (size, samples) = (format.bytes() as usize, state.samples as usize);
    let is_integer = matches!(format.numeric(), Numeric::Uint | Numeric::Sint);
    let number =
        |rng: &mut Rng| if is_integer { rng.u32(..2) } else { (rng.u32(..=1280) as f32 / 1024.0 - 0.125).to_bits() };
    let canvas = Canvas::random(rng, samples, number);
    let before: Vec<u8> =
        (0..samples * PIXELS).flat_map(|_| format.encode(from_fn(|_| number(rng))).into_iter().take(size)).collect();
    let (mut image, mut fragment_state) =
        (Image::new(&before, size), FragmentState { blend_constants: CONSTANTS, ..FragmentState::default() });
    fragment_state.colors[0] = image.attachment();
    canvas.draw(&canvas::compile(target, shader, state), &fragment_state);
    for (at, (before, after)) in before.chunks(size).zip(image.memory.contents().chunks(size)).enumerate() {
        if canvas.covered[at] {
            check(&canvas.inputs[at % PIXELS], before, after);
        } else {
            assert_eq!(before, after, "{state:?}");
        }
    }
}

fn plain(format: u32, samples: u32) -> PipelineState {
    let color = ColorAttachment { format, write_mask: 0xf, ..ColorAttachment::default() };
    let mut state = canvas::triangles(samples);
    state.colors.push(color);
    state
}

#[test]
fn every_format_is_written_under_its_mask() {
    let shaders = [shader("vec4", "uintBitsToFloat"), shader("uvec4", "uvec4"), shader("ivec4", "ivec4")];
    let formats: Vec<_> = (1..=R32G32B32A32_SFLOAT)
        .chain([B10G11R11_UFLOAT])
        .filter_map(|number| Some((number, TexelFormat::new(number).ok()?)))
        .collect();
    assert!(formats.len() > 40);
    let mut rng = Rng::with_seed(1);
    for target in canvas::targets() {
        for &(number, format) in &formats {
            let mut state = plain(number, if rng.bool() { 1 } else { 4 });
            let mask = if rng.bool() { 0xf } else { rng.u32(..16) | 1 };
            state.colors[0].write_mask = mask;
            let kind = [Numeric::Uint, Numeric::Sint]
                .iter()
                .position(|&integer| integer == format.numeric())
                .map_or(0, |n| n + 1);
            draw(target, &shaders[kind], &state, &mut rng, |&[source, _], before, after| {
                let (old, found) = (unpack(format, before), unpack(format, after));
                // Within a hair of halfway between two steps, either will do.
                let near = [1.0, 0.999_999, 1.000_001, 0.999, 1.001].map(|scale| {
                    let scaled =
                        source.map(|bits| if kind == 0 { (f32::from_bits(bits) * scale).to_bits() } else { bits });
                    unpack(format, &format.encode(scaled)[..after.len()])
                });
                for n in 0..4 {
                    let is_right = if mask >> n & 1 != 0 {
                        near.iter().any(|near| near[n] == found[n])
                    } else {
                        found[n] == old[n]
                    };
                    assert!(
                        is_right,
                        "{target:?} format {number} mask {mask:x}: {found:x?} for {source:x?}, not {:x?}",
                        near[0]
                    );
                }
            });
        }
    }
}

fn factor(number: u32, n: usize, [source, second, destination]: [[f32; 4]; 3]) -> f32 {
    let saturated = if n == 3 { 1.0 } else { source[3].min(1.0 - destination[3]) };
    let both = |value: f32| [value, 1.0 - value];
    let first = [0.0, source[n], destination[n], source[3], destination[3], CONSTANTS[n], CONSTANTS[3]]
        .into_iter()
        .flat_map(both);
    first.chain([saturated]).chain(both(second[n])).chain(both(second[3])).nth(number as usize).unwrap()
}

#[test]
fn every_factor_and_operation_blends() {
    let (shader, mut rng) = (shader("vec4", "uintBitsToFloat"), Rng::with_seed(2));
    for (target, first_factor) in
        canvas::targets().into_iter().flat_map(|target| (0..19).map(move |factor| (target, factor)))
    {
        let (number, tolerance, range) = if rng.bool() {
            (R8G8B8A8_UNORM, 0.501 / 255.0, [0.0, 1.0])
        } else {
            (R32G32B32A32_SFLOAT, 1e-6, [f32::MIN, f32::MAX])
        };
        let equations = [[first_factor, rng.u32(..19), rng.u32(..3)], [rng.u32(..19), first_factor, rng.u32(..5)]];
        let (mut state, format) = (plain(number, if rng.bool() { 1 } else { 4 }), TexelFormat::new(number).unwrap());
        state.colors[0] = ColorAttachment {
            blend_enable: true,
            color_blend: equations[0],
            alpha_blend: equations[1],
            ..state.colors[0]
        };
        draw(target, &shader, &state, &mut rng, |&[first, second], before, after| {
            let floats = |color: Color| color.map(|bits| f32::from_bits(bits).clamp(range[0], range[1]));
            let colors @ [source, _, destination] = [first, second, unpack(format, before)].map(floats);
            for (n, found) in floats(unpack(format, after)).into_iter().enumerate() {
                let [source_factor, destination_factor, op] = equations[n / 3];
                let [a, b] = [
                    source[n] * factor(source_factor, n, colors),
                    destination[n] * factor(destination_factor, n, colors),
                ];
                let expected =
                    [a + b, a - b, b - a, source[n].min(destination[n]), source[n].max(destination[n])][op as usize];
                assert!(
                    (found - expected.clamp(range[0], range[1])).abs() <= tolerance,
                    "{target:?} {equations:?} {n}: {found} {expected}"
                );
            }
        });
    }
}

#[test]
fn every_logic_operation_applies_to_the_bits() {
    let (shader, mut rng, format) =
        (shader("vec4", "uintBitsToFloat"), Rng::with_seed(3), TexelFormat::new(R8G8B8A8_UNORM).unwrap());
    for (target, op) in canvas::targets().into_iter().flat_map(|target| (0..16).map(move |op| (target, op))) {
        let mut state = plain(R8G8B8A8_UNORM, 1);
        state.logic_op = Some(op);
        draw(target, &shader, &state, &mut rng, |&[source, _], before, after| {
            for ((&s, &d), &found) in format.encode(source).iter().zip(before).zip(after) {
                let by_op = [
                    0,
                    s & d,
                    s & !d,
                    s,
                    !s & d,
                    d,
                    s ^ d,
                    s | d,
                    !(s | d),
                    !(s ^ d),
                    !d,
                    s | !d,
                    !s,
                    !s | d,
                    !(s & d),
                    !0,
                ];
                assert_eq!(found, by_op[op as usize], "{target:?} {op}");
            }
        });
    }
}

#[test]
fn only_code_that_replaces_pixels_and_does_no_more_is_opaque() {
    let is_opaque = |declarations: &str, main: &str, state: &PipelineState| {
        let declarations = format!("layout(location = 0) out vec4 color; {declarations}");
        let shader = canvas::fragment_shader(&declarations, &format!("color = vec4(given[0]); {main}"));
        canvas::compile(canvas::targets()[0], &shader, state).stage(Stage::Fragment).unwrap().metadata().is_opaque
    };
    let (state, mut blending) = (plain(R8G8B8A8_UNORM, 1), plain(R8G8B8A8_UNORM, 1));
    blending.colors[0] = ColorAttachment { blend_enable: true, color_blend: [1, 1, 0], ..state.colors[0] };
    let discards = "if (given[1].x == 0) discard;";
    assert!(is_opaque("", "", &state));
    assert!(!is_opaque("", "", &blending));
    assert!(!is_opaque("", discards, &state));
    assert!(!is_opaque("layout(early_fragment_tests) in;", discards, &state));
    assert!(!is_opaque("layout(binding = 1) buffer Log { uint count; };", "atomicAdd(count, 1);", &state));
}
