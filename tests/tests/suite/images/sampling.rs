//! Sampling and gathering, through random samplers.

use super::expect;
use super::formats::Format;
use super::kernel::{Kernel, QUERIES, Query};
use super::texture::{Shape, Texture};
use fastrand::Rng;
use wavejit_compiler::Target;
use wavejit_runtime::vulkan::Sampler;

/// Each of four weights may be off by a step of 1/256.
const FILTER_TOLERANCE: f64 = 4.0 / 256.0;
const OFFSET: [i32; 3] = [-8, 7, 2];

const COLOURS: [&str; 7] = [
    "R8G8B8A8_UNORM",
    "R16G16B16A16_SFLOAT",
    "R32G32B32A32_SFLOAT",
    "R32_SFLOAT",
    "B8G8R8A8_SRGB",
    "R8G8_UNORM",
    "B4G4R4A4_UNORM_PACK16",
];
const DEPTHS: [&str; 2] = ["D16_UNORM", "D32_SFLOAT"];

struct Probe {
    point: [f32; 4],
    lod: f32,
    reference: f32,
}

impl Probe {
    /// A multiple of 1/61 is never near the edge or the centre of a texel, where results jump.
    fn random(rng: &mut Rng, texture: &Texture) -> Self {
        let mut point = [0.0; 4];
        let mut between = |low: i32, high: i32| rng.i32(low..high) as f32 + rng.i32(1..61) as f32 / 61.0;
        let reach = if texture.sampler.unnormalized { 12 } else { 3 };
        point[..texture.shape.coordinates().len()].fill_with(|| between(1 - reach, reach));
        let (lod, reference) = (between(-1, 4), between(-1, 2));
        if texture.shape.is_cube() {
            point[..3].fill_with(|| (rng.i32(1..61) as f32 / 30.5 - 1.0) * 2.0);
            point[rng.usize(..3)] = if rng.bool() { 2.0 } else { -2.0 };
        }
        Self { point, lod: if texture.sampler.unnormalized { 0.0 } else { lod }, reference }
    }

    fn query(&self) -> Query {
        [self.point, [self.lod, self.reference, 0.0, 0.0]].map(|vector| vector.map(f32::to_bits))
    }
}

fn random_texture(rng: &mut Rng, formats: &[&str], shape: Shape) -> Texture {
    let format = Format::named(rng.choice(formats).unwrap());
    let mut texture = Texture::random(rng, &format, shape);
    let is_float = format.prefix().is_empty();
    if is_float {
        texture.tame(rng);
    }
    let [mag_filter, min_filter, mipmap_mode] = [(); 3].map(|()| u32::from(is_float && rng.bool()));
    texture.sampler = Sampler {
        mag_filter,
        min_filter,
        mipmap_mode,
        address_modes: [(); 3].map(|()| rng.u32(..5)),
        lod_bias: rng.choice([0.0, 0.0, -1.0, 0.5]).unwrap(),
        min_lod: rng.choice([0.0, 0.0, 0.0, 0.75]).unwrap(),
        max_lod: rng.choice([1000.0, 1000.0, 1.25]).unwrap(),
        compare_op: rng.u32(..8),
        border_color: rng.u32(..3) * 2 + u32::from(!is_float),
        ..Sampler::default()
    };
    texture
}

/// Vulkan gathers from the base level. The simulator lets the sampler's bias and clamp move it.
fn gathered_texture(rng: &mut Rng, formats: &[&str], shape: Shape, target: Target) -> Texture {
    let mut texture = random_texture(rng, formats, shape);
    if target.is_gpu() {
        (texture.sampler.lod_bias, texture.sampler.min_lod) = (0.0, 0.0);
    }
    texture
}

/// Runs a kernel on textures from `make`. `expected` gives `None` where the specification leaves a choice.
fn check(
    kernel: &Kernel,
    tolerance: f64,
    make: impl Fn(&mut Rng) -> Texture,
    expected: impl Fn(&Texture, &Probe) -> Option<[f64; 4]>,
) {
    let (mut rng, mut checked) = (Rng::with_seed(7), 0);
    for _ in 0..24 {
        let texture = make(&mut rng);
        let probes: Vec<Probe> = (0..QUERIES).map(|_| Probe::random(&mut rng, &texture)).collect();
        let outcome = kernel.run(&probes.iter().map(Probe::query).collect::<Vec<_>>(), &[&texture]);
        for (probe, found) in probes.iter().zip(outcome.results) {
            let Some(expected) = expected(&texture, probe) else { continue };
            expect(&texture, (probe.point, probe.lod, probe.reference), found, expected, tolerance);
            checked += 1;
        }
    }
    assert!(checked > 8 * QUERIES);
}

fn sampled(texture: &Texture, probe: &Probe) -> Option<[f64; 4]> {
    Some(texture.sample(probe.point, probe.lod, [0; 3], |colour| colour))
}

fn gathered(texture: &Texture, probe: &Probe, offset: [i32; 3], pick: impl Fn([f64; 4]) -> f64) -> Option<[f64; 4]> {
    let colours: Option<Vec<_>> = texture.taps(probe.point, 0, true, offset).iter().map(|tap| tap.colour).collect();
    colours.map(|colours| [2, 3, 1, 0].map(|tap| pick(colours[tap])))
}

fn depth_test(texture: &Texture, probe: &Probe, [depth, ..]: [f64; 4]) -> f64 {
    let reference =
        f64::from(if texture.format.name == "D16_UNORM" { probe.reference.clamp(0.0, 1.0) } else { probe.reference });
    let passes = [
        false,
        reference < depth,
        reference == depth,
        reference <= depth,
        reference > depth,
        reference != depth,
        reference >= depth,
        true,
    ];
    u8::from(passes[texture.sampler.compare_op as usize]).into()
}

fn every_shape_is_filtered(target: Target) {
    for shape in Shape::FLAT.into_iter().chain([Shape::CUBE, Shape::CUBES]) {
        let body = format!("give(textureLod(image, p.{}, q.x))", shape.coordinates());
        let kernel = Kernel::new(target, &format!("uniform sampler{}", shape.name), &body);
        check(&kernel, FILTER_TOLERANCE, |rng| random_texture(rng, &COLOURS, shape), sampled);
    }
}

/// x86-64 has a filter of its own for these, with a short way for each kind of edge.
fn four_bytes_are_filtered_up_to_every_edge(target: Target) {
    let kernel = Kernel::new(target, "uniform sampler2D", "give(textureLod(image, p.xy, q.x))");
    for address_mode in 0..5 {
        let make = |rng: &mut Rng| {
            let mut texture = random_texture(rng, &["R8G8B8A8_UNORM"], Shape::PLANE);
            let sampler = &mut texture.sampler;
            (sampler.mag_filter, sampler.min_filter, sampler.address_modes[0]) = (1, 1, address_mode);
            if rng.bool() {
                sampler.address_modes[1] = address_mode;
            }
            texture
        };
        check(&kernel, FILTER_TOLERANCE, make, sampled);
    }
}

fn offsets_apply_before_wrapping(target: Target) {
    let body = format!("give(textureLodOffset(image, p.xyz, q.x, ivec3{:?}))", <(i32, i32, i32)>::from(OFFSET));
    let kernel = Kernel::new(target, "uniform sampler3D", &body);
    let expected =
        |texture: &Texture, probe: &Probe| Some(texture.sample(probe.point, probe.lod, OFFSET, |colour| colour));
    check(&kernel, FILTER_TOLERANCE, |rng| random_texture(rng, &COLOURS, Shape::VOLUME), expected);
}

fn samplers_can_reduce_swizzle_and_take_texel_coordinates(target: Target) {
    let kernel = Kernel::new(target, "uniform sampler2D", "give(textureLod(image, p.xy, q.x))");
    let variants: [fn(&mut Rng, &mut Texture); 3] = [
        |rng, texture| texture.sampler.reduction_mode = rng.u32(1..3),
        |rng, texture| texture.view.swizzle = [(); 4].map(|()| rng.u32(..7)),
        |rng, texture| {
            let Sampler { mag_filter, border_color, .. } = texture.sampler;
            let address_modes = [(); 3].map(|()| rng.u32(2..4));
            texture.sampler = Sampler {
                mag_filter,
                min_filter: mag_filter,
                address_modes,
                border_color,
                unnormalized: true,
                ..Sampler::default()
            };
            texture.view.levels = 1;
        },
    ];
    for vary in variants {
        let make = |rng: &mut Rng| {
            let mut texture = random_texture(rng, &COLOURS, Shape::PLANE);
            vary(rng, &mut texture);
            texture
        };
        check(&kernel, FILTER_TOLERANCE, make, sampled);
    }
}

fn integers_come_through_whole(target: Target) {
    let kernel = Kernel::new(target, "uniform isampler2D", "give(textureLod(image, p.xy, q.x))");
    check(
        &kernel,
        0.0,
        |rng| random_texture(rng, &["R32G32B32A32_SINT", "R32_SINT", "R8G8_SINT"], Shape::PLANE),
        sampled,
    );
}

fn gathers_take_four_texels_in_order(target: Target) {
    let kernel =
        Kernel::new(target, "uniform sampler2DArray", "give(textureGatherOffset(image, p.xyz, ivec2(-8, 7), 1))");
    let expected = |texture: &Texture, probe: &Probe| gathered(texture, probe, OFFSET, |colour| colour[1]);
    check(&kernel, 0.0, |rng| gathered_texture(rng, &COLOURS, Shape::PLANES, target), expected);

    let kernel = Kernel::new(target, "uniform usamplerCube", "give(textureGather(image, p.xyz, 3))");
    let expected = |texture: &Texture, probe: &Probe| gathered(texture, probe, [0; 3], |colour| colour[3]);
    check(
        &kernel,
        0.0,
        |rng| gathered_texture(rng, &["R32G32B32A32_UINT", "R8G8B8A8_UINT"], Shape::CUBE, target),
        expected,
    );
}

fn depths_are_compared_before_filtering(target: Target) {
    let make = |rng: &mut Rng| random_texture(rng, &DEPTHS, Shape::PLANE);
    let kernel = Kernel::new(target, "uniform sampler2DShadow", "give(vec4(textureLod(image, vec3(p.xy, q.y), q.x)))");
    check(&kernel, FILTER_TOLERANCE, make, |texture, probe| {
        Some(texture.sample(probe.point, probe.lod, [0; 3], |colour| [depth_test(texture, probe, colour); 4]))
    });
    let kernel = Kernel::new(target, "uniform sampler2DShadow", "give(textureGather(image, p.xy, q.y))");
    let make = |rng: &mut Rng| gathered_texture(rng, &DEPTHS, Shape::PLANE, target);
    check(&kernel, 0.0, make, |texture, probe| {
        gathered(texture, probe, [0; 3], |colour| depth_test(texture, probe, colour))
    });
}

/// The simulator and the executor fail any access outside the image.
fn wild_coordinates_stay_inside_the_image(target: Target) {
    let wild = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, -3e9, 1e7, 0.0, -1e-30];
    let mut rng = Rng::with_seed(8);
    for shape in [Shape::VOLUME, Shape::PLANES, Shape::CUBES] {
        let body = format!("give(textureLod(image, p.{}, q.x))", shape.coordinates());
        let kernel = Kernel::new(target, &format!("uniform sampler{}", shape.name), &body);
        for _ in 0..8 {
            let texture = random_texture(&mut rng, &COLOURS, shape);
            let queries =
                [(); QUERIES].map(|()| [(); 2].map(|()| [(); 4].map(|()| rng.choice(wild).unwrap().to_bits())));
            let results = kernel.run(&queries, &[&texture]).results;
            let is_colour = |&bits: &u32| (0.0..=1.001).contains(&f32::from_bits(bits));
            assert!(results.as_flattened().iter().all(is_colour), "{}: {results:x?}", shape.name);
        }
    }
}

on_every_target!(
    every_shape_is_filtered,
    four_bytes_are_filtered_up_to_every_edge,
    offsets_apply_before_wrapping,
    samplers_can_reduce_swizzle_and_take_texel_coordinates,
    integers_come_through_whole,
    gathers_take_four_texels_in_order,
    depths_are_compared_before_filtering,
    wild_coordinates_stay_inside_the_image
);
