//! Loads, stores and atomics, at integer coordinates.

use super::expect;
use super::formats::Format;
use super::kernel::{IMAGES, Kernel, QUERIES, Query};
use super::texture::{Shape, Texture};
use fastrand::Rng;
use wavejit_compiler::Target;
use wavejit_runtime::vulkan::texel_buffer_descriptor;

const PREFIXES: [&str; 3] = ["", "u", "i"];

/// Coordinates, then a level. About half are outside the view, some far outside.
fn places(rng: &mut Rng, texture: &Texture) -> Vec<[i32; 4]> {
    let mut place = || {
        let level = rng.u32(..texture.view.levels);
        let [x, y, z] = texture.bounds(level);
        let bounds = [x, y, z, texture.view.levels as i32];
        let mut place = [rng.i32(0..x), rng.i32(0..y), rng.i32(0..z), level as i32];
        let axis = rng.usize(..6);
        let used = texture.shape.axes + usize::from(texture.shape.layered || texture.shape.is_cube());
        if axis < used || axis == 3 && !texture.view.storage {
            place[axis] = rng.choice([-1, bounds[axis], bounds[axis], 1 << 16, 1 << 30, i32::MIN]).unwrap();
        }
        place
    };
    (0..QUERIES).map(|_| place()).collect()
}

fn queries(places: &[[i32; 4]], data: impl Fn(usize) -> [u32; 4]) -> Vec<Query> {
    places.iter().enumerate().map(|(n, place)| [place.map(|at| at as u32), data(n)]).collect()
}

fn check_loads(kernel: &Kernel, rng: &mut Rng, texture: &Texture) {
    let places = places(rng, texture);
    let outcome = kernel.run(&queries(&places, |_| [0; 4]), &[texture]);
    for (place @ [x, y, z, level], found) in places.into_iter().zip(outcome.results) {
        expect(texture, place, found, texture.fetch([x, y, z], level), 0.0);
    }
}

fn storage(rng: &mut Rng, format: &Format, shape: Shape) -> Texture {
    let mut texture = Texture::random(rng, format, shape);
    (texture.view.storage, texture.view.levels) = (true, 1);
    texture
}

fn writable_formats(prefix: &str) -> impl Iterator<Item = Format> {
    Format::all().filter(move |format| format.prefix() == prefix && format.texel.image_features() & 2 != 0)
}

/// Something to store: in range or out of it, but never halfway between two of a channel's values.
fn colour(rng: &mut Rng, format: &Format) -> [u32; 4] {
    [(); 4].map(|()| match rng.u8(..4) {
        _ if !format.prefix().is_empty() => (rng.i32(..) >> rng.u32(..32)) as u32,
        0 => rng.choice([0.0, 1.0, -1.0, 3.0, -96.0, f32::INFINITY]).unwrap().to_bits(),
        _ => (rng.i32(1..31) as f32 / 32.0).mul_add(2.0, -1.0).mul_add(0.75, 0.0625).to_bits(),
    })
}

fn check_stores(kernel: &Kernel, rng: &mut Rng, texture: &Texture) {
    let places = places(rng, texture);
    // Invocations that share a texel store the same colour, so their order cannot matter.
    let colours: Vec<[u32; 4]> = places.iter().map(|_| colour(rng, &texture.format)).collect();
    let colour_at = |n: usize| colours[places.iter().position(|place| *place == places[n]).unwrap()];
    let outcome = kernel.run(&queries(&places, colour_at), &[texture]);
    let (mut expected, size) = (texture.memory.clone(), texture.format.texel.bytes() as usize);
    for (n, &[x, y, z, _]) in places.iter().enumerate() {
        if let Some(offset) = texture.offset([x, y, z], 0) {
            let texel = &texture.format.texel.encode(colour_at(n))[..size];
            assert_eq!(&outcome.memory[offset..][..size], texel, "{} of {:x?}", texture.format.name, colour_at(n));
            expected[offset..][..size].copy_from_slice(texel);
        }
    }
    assert!(outcome.memory == expected, "{} {}: a store went astray", texture.format.name, texture.shape.name);
}

fn every_format_loads_under_any_swizzle(target: Target) {
    let mut rng = Rng::with_seed(1);
    for prefix in PREFIXES {
        let kernel = Kernel::new(target, &format!("uniform {prefix}sampler2D"), "give(texelFetch(image, i.xy, i.w))");
        for format in Format::all().filter(|format| format.prefix() == prefix) {
            for swizzle in [[0; 4], [0; 4], [(); 4].map(|()| rng.u32(..7))] {
                let mut texture = Texture::random(&mut rng, &format, Shape::PLANE);
                texture.view.swizzle = swizzle;
                check_loads(&kernel, &mut rng, &texture);
            }
        }
    }
}

fn every_writable_format_stores(target: Target) {
    let mut rng = Rng::with_seed(2);
    for prefix in PREFIXES {
        let data = if prefix.is_empty() { "q".into() } else { format!("{prefix}vec4(j)") };
        let kernel = Kernel::new(
            target,
            &format!("writeonly uniform {prefix}image2D"),
            &format!("imageStore(image, i.xy, {data})"),
        );
        for format in writable_formats(prefix).flat_map(|format| [format.clone(), format]) {
            let texture = storage(&mut rng, &format, Shape::PLANE);
            check_stores(&kernel, &mut rng, &texture);
        }
    }
}

fn every_shape_finds_its_texels(target: Target) {
    let mut rng = Rng::with_seed(3);
    let formats = ["R8_UNORM", "R8G8B8A8_UNORM", "R32G32B32A32_SFLOAT"].map(Format::named);
    for shape in Shape::FLAT.into_iter().chain([Shape::CUBE, Shape::CUBES]) {
        let (name, at) = (shape.name, if shape.is_cube() { "xyz" } else { shape.coordinates() });
        let fetch = format!("give(texelFetch(image, i.{at}, i.w))");
        let fetch = (!shape.is_cube()).then(|| Kernel::new(target, &format!("uniform sampler{name}"), &fetch));
        let load = Kernel::new(target, &format!("uniform image{name}"), &format!("give(imageLoad(image, i.{at}))"));
        let store = Kernel::new(target, &format!("uniform image{name}"), &format!("imageStore(image, i.{at}, q)"));
        for format in formats.iter().cycle().take(9) {
            let (sampled, stored) = (Texture::random(&mut rng, format, shape), storage(&mut rng, format, shape));
            fetch.iter().for_each(|fetch| check_loads(fetch, &mut rng, &sampled));
            check_loads(&load, &mut rng, &stored);
            check_stores(&store, &mut rng, &stored);
        }
    }
}

fn atomics_count_inside_the_view_only(target: Target) {
    let mut rng = Rng::with_seed(4);
    let body = "uint old = imageAtomicAdd(image, i.xyz, 1u);
        memoryBarrierImage(); barrier();
        give(uvec4(old, imageAtomicCompSwap(image, i.xyz, old, ~old - 100u), 0, 0))";
    let kernel = Kernel::new(target, "layout(r32ui) uniform uimage2DArray", body);
    for _ in 0..4 {
        let texture = storage(&mut rng, &Format::named("R32_UINT"), Shape::PLANES);
        let places = places(&mut rng, &texture);
        let outcome = kernel.run(&queries(&places, |_| [0; 4]), &[&texture]);
        let mut expected = texture.memory.clone();
        for &place @ [x, y, z, _] in &places {
            let Some(offset) = texture.offset([x, y, z], 0) else { continue };
            let first = texture.fetch([x, y, z], 0)[0] as u32;
            let mut seen: Vec<[u32; 4]> =
                (0..QUERIES).filter(|&n| places[n] == place).map(|n| outcome.results[n]).collect();
            seen.sort();
            let last = first + seen.len() as u32;
            assert_eq!(seen, (first..last).map(|old| [old, last, 0, 0]).collect::<Vec<_>>());
            expected[offset..][..4].copy_from_slice(&last.to_le_bytes());
        }
        assert!(outcome.memory == expected);
    }
}

fn a_matching_compare_exchange_writes(target: Target) {
    let body = "give(uvec4(imageAtomicCompSwap(image, int(n), uint(i.x), uint(j.x))))";
    let kernel = Kernel::new(target, "layout(r32ui) uniform uimageBuffer", body);
    let queries: Vec<Query> = (0..QUERIES as u32).map(|n| [[n % 2; 4], [n + 1; 4]]).collect();
    let format = Format::named("R32_UINT").texel;
    let outcome = kernel.run_described(&queries, &[&[0; 200]], |_, address| {
        texel_buffer_descriptor(address, 200, format).unwrap().into()
    });
    assert_eq!(outcome.results, [[0; 4]; QUERIES]);
    assert_eq!(outcome.memory, wavejit_tests::harness::bytes((0..50).map(|n| if n % 2 == 0 { n + 1 } else { 0 })));
}

fn float_atomics_lose_no_lane(target: Target) {
    let queries: Vec<Query> = (0..QUERIES as u32).map(|n| [[n % 3; 4], [(n as f32).to_bits(); 4]]).collect();
    let format = Format::named("R32_SFLOAT").texel;
    // The third texel is outside the view.
    for (operation, expected) in [("Add", [570.0f32, 1590.0, 5.0]), ("Max", [57.0, 1000.0, 5.0])] {
        let kernel = Kernel::new(
            target,
            "layout(r32f) uniform imageBuffer",
            &format!("imageAtomic{operation}(image, i.x, q.x)"),
        );
        let memory = wavejit_tests::harness::bytes([0.0f32, 1000.0, 5.0].map(f32::to_bits));
        let describe = |_, address| texel_buffer_descriptor(address, 8, format).unwrap().into();
        let outcome = kernel.run_described(&queries, &[&memory], describe);
        assert_eq!(outcome.memory, wavejit_tests::harness::bytes(expected.map(f32::to_bits)), "{operation}");
    }
}

fn texel_buffers_end_where_they_say(target: Target) {
    const TEXELS: usize = 41;
    let mut rng = Rng::with_seed(5);
    for prefix in PREFIXES {
        let data = if prefix.is_empty() { "q".into() } else { format!("{prefix}vec4(j)") };
        let body = format!("give(imageLoad(image, i.x)); imageStore(image, i.x, {data})");
        let kernel = Kernel::new(target, &format!("uniform {prefix}imageBuffer"), &body);
        for format in writable_formats(prefix) {
            let size = format.texel.bytes() as usize;
            // The view starts one texel in, and a texel follows it.
            let mut memory: Vec<u8> = (0..(TEXELS + 2) * size).map(|_| rng.u8(..)).collect();
            let queries: Vec<Query> =
                (0..QUERIES as i32).map(|n| [[(n - 5) as u32; 4], colour(&mut rng, &format)]).collect();
            let describe = |_, address: u64| {
                texel_buffer_descriptor(address + size as u64, (TEXELS * size) as u64, format.texel).unwrap().into()
            };
            let outcome = kernel.run_described(&queries, &[&memory], describe);
            let label = Texture::random(&mut rng, &format, Shape::LINE);
            for ([[index, ..], colour], found) in queries.into_iter().zip(outcome.results) {
                let texel = memory[size..].chunks_mut(size).take(TEXELS).nth(index as usize);
                expect(
                    &label,
                    index,
                    found,
                    texel.as_ref().map_or(format.complete([0.0; 4]), |texel| format.decode(texel)),
                    0.0,
                );
                texel.into_iter().for_each(|texel| texel.copy_from_slice(&format.texel.encode(colour)[..size]));
            }
            assert_eq!(outcome.memory, memory, "{}", format.name);
        }
    }
}

fn null_descriptors_give_zeros(target: Target) {
    let queries = [[[0; 4]; 2]; QUERIES];
    for (declaration, body) in [
        (
            "uniform sampler2D",
            "give(texelFetch(image, i.xy, 0) + textureLod(image, p.xy, 0) + textureGather(image, p.xy))",
        ),
        ("uniform samplerCubeArray", "give(textureLod(image, p + 1, 0))"),
        ("uniform samplerBuffer", "give(texelFetch(image, i.x))"),
        (
            "layout(r32ui) uniform uimage3D",
            "imageStore(image, i.xyz, uvec4(7)); give(imageLoad(image, i.xyz) + imageAtomicOr(image, i.xyz, 1))",
        ),
    ] {
        let outcome = Kernel::new(target, declaration, body).run_described(&queries, &[&[0]], |_, _| vec![0; 12]);
        assert_eq!(outcome.results, [[0; 4]; QUERIES], "{declaration}");
    }
}

fn lanes_may_read_images_of_different_formats(target: Target) {
    let mut rng = Rng::with_seed(6);
    let body = format!("give(texelFetch(images[nonuniformEXT(n % {IMAGES})], i.xy, i.w))");
    let kernel = Kernel::new(target, "uniform sampler2D", &body);
    let formats: Vec<Format> = Format::all().filter(|format| format.prefix().is_empty()).collect();
    for formats in formats.as_chunks::<IMAGES>().0 {
        let textures = formats.each_ref().map(|format| Texture::random(&mut rng, format, Shape::PLANE));
        let places: Vec<[i32; 4]> = (0..QUERIES).map(|n| places(&mut rng, &textures[n % IMAGES])[0]).collect();
        let outcome = kernel.run(&queries(&places, |_| [0; 4]), &textures.each_ref());
        for (n, place @ [x, y, z, level]) in places.into_iter().enumerate() {
            let texture = &textures[n % IMAGES];
            expect(texture, place, outcome.results[n], texture.fetch([x, y, z], level), 0.0);
        }
    }
}

on_every_target!(
    every_format_loads_under_any_swizzle,
    every_writable_format_stores,
    every_shape_finds_its_texels,
    atomics_count_inside_the_view_only,
    a_matching_compare_exchange_writes,
    float_atomics_lose_no_lane,
    texel_buffers_end_where_they_say,
    null_descriptors_give_zeros,
    lanes_may_read_images_of_different_formats
);
