//! Levels of detail from gradients, anisotropy, and images too large for 32-bit offsets.

use super::formats::Format;
use super::kernel::{Kernel, QUERIES};
use super::texture::{Shape, Texture};
use fastrand::Rng;
use wavejit_compiler::Target;
use wavejit_runtime::vulkan::{Image, ImageView, Sampler};
use wavejit_runtime::{Config, Grid, Module, Request, Runtime};
use wavejit_tests::tools;

/// Sixteen texels a side, each the number that `texel` gives for its column and level.
fn pyramid(sampler: Sampler, texel: impl Fn(i32, i32) -> f32) -> Texture {
    let mut texture = Texture::random(&mut Rng::with_seed(0), &Format::named("R32_SFLOAT"), Shape::PLANE);
    texture.image = Image { width: 16, height: 16, slices: 1, levels: 5, ..texture.image };
    texture.view = ImageView { base_level: 0, levels: 5, base_layer: 0, layers: 1, ..texture.view };
    (texture.sampler, texture.memory) = (sampler, vec![0; texture.image.layout(0).unwrap().slice_pitch as usize]);
    for (level, at) in (0..5).flat_map(|level| (0..256).map(move |at| (level, at))) {
        if let Some(offset) = texture.offset([at % 16, at / 16, 0], level) {
            texture.memory[offset..][..4].copy_from_slice(&texel(at % 16, level).to_le_bytes());
        }
    }
    texture
}

fn the_least_level_bounds_the_sum_with_the_bias(target: Target) {
    let declaration = "uniform sampler2D";
    let kernel =
        Kernel::new(target, declaration, "give(textureGradClampARB(image, vec2(0), vec2(p.x, 0), vec2(0, p.y), p.z))");
    let texture = pyramid(Sampler { lod_bias: 1.0, max_lod: 5.0, ..Sampler::default() }, |_, level| level as f32);
    let cases = [([1.0, 1.0, 2.0], 2.0), ([1.0, 1.0, 0.0], 1.0), ([1.0, 4.0, 2.0], 3.0), ([0.0, 0.0, 9.0], 4.0)];
    let query = |n: usize| cases[n % 4].0;
    let queries: [_; QUERIES] =
        std::array::from_fn(|n| [[query(n)[0] / 16.0, query(n)[1] / 16.0, query(n)[2], 0.0].map(f32::to_bits); 2]);
    let results = kernel.run(&queries, &[&texture]).results;
    assert_eq!([0, 1, 2, 3].map(|n| f32::from_bits(results[n][0])), cases.map(|case| case.1));
}

on_every_target!(the_least_level_bounds_the_sum_with_the_bias);

/// Runs one invocation on this CPU. It has an image and its sampler, and four results.
fn run_on_host(declaration: &str, body: &str, descriptors: &[u32]) -> [f32; 4] {
    let source = format!(
        "#version 450
        layout(set = 0, binding = 0) {declaration} image;
        layout(set = 1, binding = 0) buffer Out {{ vec4 result; }};
        void main() {{ {body} }}"
    );
    let (runtime, target) = (Runtime::new(Config::default()), wavejit_runtime::find_target("host").unwrap());
    let binary = runtime.compile(Request::new(Module::new(tools::glsl(&source)), target)).unwrap();
    let mut result = [0.0; 4];
    let buffer = wavejit_tests::harness::buffer_descriptor(result.as_mut_ptr().expose_provenance() as u64, 16);
    let mut root = [0u64; 64];
    root[..2].copy_from_slice(&[descriptors.as_ptr(), buffer.as_ptr()].map(|set| set.expose_provenance() as u64));
    // SAFETY: the root leads to all that the shader uses.
    unsafe { runtime.dispatch(&binary, root.as_ptr().cast(), Grid { base: [0; 3], count: [1; 3] }) }.unwrap();
    result
}

#[test]
fn an_anisotropic_filter_keeps_what_lies_across_its_line() {
    let filtered = |max_anisotropy: f32, gradients: &str| {
        let sampler = Sampler { mag_filter: 1, min_filter: 1, mipmap_mode: 1, max_lod: 5.0, ..Sampler::default() };
        let texture =
            pyramid(sampler, |column, level| if level == 0 { (column % 2) as f32 } else { 10.0 * level as f32 });
        let mut memory = wavejit_tests::native::Guarded::new(&texture.memory, 256);
        let descriptors = [
            &texture.image.descriptor(memory.address(), &texture.view).unwrap()[..],
            &sampler.anisotropic_descriptor(max_anisotropy).unwrap(),
        ]
        .concat();
        run_on_host(
            "uniform sampler2D",
            &format!("result = textureGrad(image, vec2(1.5 / 16), {gradients});"),
            &descriptors,
        )[0]
    };
    let (along_stripes, across_stripes) = ("vec2(1, 0) / 16, vec2(0, 4) / 16", "vec2(4, 0) / 16, vec2(0, 1) / 16");
    assert_eq!(
        [filtered(0.0, along_stripes), filtered(2.0, along_stripes), filtered(16.0, along_stripes)],
        [20.0, 10.0, 1.0]
    );
    assert_eq!(filtered(16.0, across_stripes), 0.5);
}

#[test]
fn layers_beyond_four_gibibytes_are_their_own() {
    let small = Texture::random(&mut Rng::with_seed(0), &Format::named("R32_UINT"), Shape::PLANES);
    let image = Image { width: 16384, height: 16384, slices: 5, levels: 1, ..small.image };
    let view = ImageView { base_level: 0, levels: 1, base_layer: 0, layers: 5, storage: true, ..small.view };
    let mut memory = memmap2::MmapOptions::new().len(5 << 30).no_reserve_swap().map_anon().unwrap();
    let descriptor = image.descriptor(memory.as_mut_ptr().expose_provenance() as u64, &view).unwrap();
    let body = "imageStore(image, ivec3(1, 0, 4), uvec4(40));
        imageAtomicAdd(image, ivec3(1, 0, 4), 2);
        result = vec4(imageLoad(image, ivec3(1, 0, 4)).x, imageLoad(image, ivec3(1, 0, 0)).x, 0, 0);";
    assert_eq!(run_on_host("layout(r32ui) uniform uimage2DArray", body, &descriptor), [42.0, 0.0, 0.0, 0.0]);
    assert_eq!([memory[4], memory[(4 << 30) + 4]], [0, 42]);
}
