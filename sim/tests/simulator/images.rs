//! Images, samplers and texel formats.

use wavejit_sim::Memory;

use crate::assembly::Bench;
use crate::tools::{to_bytes, to_words};

const R32_UINT: u32 = 20;
pub const R32_FLOAT: u32 = 22;
const IDENTITY: u32 = 0xfac;
const LINE_ARRAY: u32 = 12;
pub const PLANE: u32 = 9;
const VOLUME: u32 = 10;
pub const CUBE: u32 = 11;
const PLANE_ARRAY: u32 = 13;
const SAMPLES_ARRAY: u32 = 15;

pub const CLAMP: u32 = 0o222;
const TRUNC_COORD: u32 = 1 << 27;
const LINEAR: u32 = 5 << 20;

/// An image's descriptor and address. Each texel holds 1000 × level + 100 × z + 10 × y + x. Sizes are powers of two up
/// to 8.
pub fn numbered_image(memory: &mut Memory, kind: u32, format: u32, size: [u32; 3], levels: u32) -> ([u32; 8], u64) {
    let ([width, height, depth], mut words) = (size, Vec::new());
    for z in 0..depth {
        for level in (0..levels).rev() {
            for y in 0..(height >> level).max(1) {
                let row = (0..64).map(|x| 1000 * level + 100 * z + 10 * y + x);
                words.extend(row.map(|value| if format == R32_FLOAT { (value as f32).to_bits() } else { value }));
            }
        }
    }
    let address = memory.allocate(&to_bytes(&words));
    let mut descriptor = [0; 8];
    descriptor[..5].copy_from_slice(&[
        (address >> 8) as u32,
        (address >> 40) as u32 | (levels - 1) << 16 | format << 20 | (width - 1) << 30,
        (width - 1) >> 2 | (height - 1) << 14,
        IDENTITY | (levels - 1) << 16 | kind << 28,
        depth - 1,
    ]);
    (descriptor, address)
}

/// An image in s[4:11], and room for a sampler in s[12:15].
struct Scene {
    bench: Bench,
    address: u64,
}

impl Scene {
    fn new(kind: u32, format: u32, size: [u32; 3], levels: u32) -> Self {
        let mut bench = Bench::new(32);
        let (descriptor, address) = numbered_image(&mut bench.memory, kind, format, size, levels);
        bench.sgprs[..8].copy_from_slice(&descriptor);
        Self { bench, address }
    }

    fn sampler(&mut self, modes: u32, filters: u32, border: u32) -> &Self {
        self.bench.sgprs[8..].copy_from_slice(&[modes, 0xfff << 12, filters, border << 30]);
        self
    }

    /// Runs `text` with `operands` in v5 and on.
    fn run(&self, text: &str, operands: &[u32], count: usize) -> Vec<u32> {
        let moves: String = (5..).zip(operands).map(|(reg, value)| format!("v_mov_b32 v{reg}, {value};")).collect();
        self.bench.results(&format!("{moves}{text}"), count).swap_remove(0)
    }

    fn sample(&self, variant: &str, dim: &str, operands: &[f32]) -> f32 {
        let text =
            format!("image_sample_{variant} v1, v[5:{}], s[4:11], s[12:15] dmask:1 dim:{dim}", 4 + operands.len());
        f32::from_bits(self.run(&text, &Vec::from_iter(operands.iter().map(|x| x.to_bits())), 1)[0])
    }
}

#[test]
fn loads_stores_atomics_and_sizes() {
    let array = Scene::new(PLANE_ARRAY, R32_UINT, [8, 4, 3], 3);
    let load = "image_load_mip v[1:4], v[5:8], s[4:11] dmask:15 dim:2D_ARRAY";
    assert_eq!(array.run(load, &[3, 1, 2, 1], 4), [1213, 0, 0, 1]);
    assert_eq!(array.run(load, &[4, 1, 2, 1], 4), [0; 4]);
    assert_eq!(array.run("image_load v1, [v7, v5, v6], s[4:11] dmask:1 dim:2D_ARRAY", &[3, 1, 7], 1), [137]);
    let size = "image_get_resinfo v[1:4], v5, s[4:11] dmask:15 dim:2D_ARRAY";
    assert_eq!(array.run(size, &[2], 4), [2, 1, 3, 3]);
    assert_eq!(Scene::new(VOLUME, R32_UINT, [8, 4, 4], 2).run(size, &[1], 4), [4, 2, 2, 2]);
    let lines = Scene::new(LINE_ARRAY, R32_UINT, [8, 1, 3], 1);
    assert_eq!(lines.run("image_load v1, v[5:6], s[4:11] dmask:1 dim:1D_ARRAY", &[5, 2], 1), [205]);

    // The channels that the format lacks are poison here.
    let plane = Scene::new(PLANE, R32_UINT, [4, 4, 1], 1);
    let text = "v_mov_b32 v1, 7; image_store v[1:4], v[5:6], s[4:11] dmask:15 dim:2D unorm
                image_atomic_add v1, v[5:6], s[4:11] dmask:1 dim:2D unorm glc";
    assert_eq!(plane.run(text, &[2, 1], 1), [7]);
    assert_eq!(to_words(&plane.bench.memory.read(plane.address + 256, 16)), [10, 11, 7 * 33, 13]);

    // Texels of two dwords. The sum carries into the second.
    let wide = Scene::new(PLANE, 48, [4, 4, 1], 1);
    let text = "v_mov_b32 v1, -1; v_mov_b32 v2, 0; image_atomic_add v[1:2], v[5:6], s[4:11] dmask:3 dim:2D unorm glc";
    assert_eq!(wide.run(text, &[1, 0], 2), [2, 3]);
    assert_eq!(to_words(&wide.bench.memory.read(wide.address + 8, 8)), [2u32.wrapping_sub(32), 34]);

    assert_eq!(Bench::new(32).results("image_load v[1:2], v0, s[4:11] dmask:9 dim:1D", 2)[0], [0, 0]);
}

#[test]
fn filters_and_address_modes() {
    let mut plane = Scene::new(PLANE, R32_FLOAT, [4, 4, 1], 3);
    assert_eq!(plane.sampler(CLAMP, 0, 0).sample("lz", "2D", &[0.3, 0.6]), 21.0);
    assert_eq!(plane.sampler(CLAMP, LINEAR, 0).sample("lz", "2D", &[0.5, 0.4375]), 14.0);
    assert_eq!(plane.sampler(CLAMP | 1 << 15, 0, 0).sample("lz", "2D", &[3.5, 1.5]), 13.0);
    // Repeat, mirror, clamp, mirror once and a white border, at texels 5 and -2.
    let outside =
        [0, 1, 2, 3, 6].map(|mode| [1.3, -0.3].map(|x| plane.sampler(mode, 0, 2).sample("lz", "2D", &[x, 0.0])));
    assert_eq!(outside, [[1.0, 2.0], [2.0, 1.0], [3.0, 0.0], [3.0, 1.0], [1.0, 1.0]]);
    let by_mip_filter =
        [0, 1, 2].map(|filter| plane.sampler(CLAMP, filter << 26, 0).sample("l", "2D", &[0.0, 0.0, 1.75]));
    assert_eq!(by_mip_filter, [0.0, 2000.0, 1750.0]);
    assert_eq!(plane.sampler(CLAMP, 2 << 26, 0).sample("d", "2D", &[0.5, 0.0, 0.0, 0.25, 0.0, 0.0]), 1000.0);

    let offsets = f32::from_bits(0x3f | 2 << 8);
    assert_eq!(plane.sampler(CLAMP, 0, 0).sample("lz_o", "2D", &[offsets, 0.6, 0.3]), 31.0);
    let less = 1 << 12;
    assert_eq!(plane.sampler(CLAMP | less, LINEAR, 0).sample("c_lz", "2D", &[11.5, 0.5, 0.5]), 0.75);
    let gathered =
        plane.run("image_gather4_lz v[1:4], v[5:6], s[4:11], s[12:15] dmask:1 dim:2D", &[0.5f32.to_bits(); 2], 4);
    assert_eq!(gathered, [21f32, 22.0, 12.0, 11.0].map(f32::to_bits));

    let mut volume = Scene::new(VOLUME, R32_FLOAT, [2, 2, 2], 1);
    assert_eq!(volume.sampler(CLAMP, LINEAR, 0).sample("lz", "3D", &[0.5; 3]), 55.5);
    let mut array = Scene::new(PLANE_ARRAY, R32_FLOAT, [2, 2, 3], 1);
    array.sampler(CLAMP, LINEAR, 0);
    assert_eq!([0.6, 9.0].map(|layer| array.sample("lz", "2D_ARRAY", &[0.5, 0.5, layer])), [105.5, 205.5]);
}

#[test]
fn pitches_slices_and_samples() {
    let size = |dim: &str| format!("image_get_resinfo v[1:4], v5, s[4:11] dmask:15 dim:{dim}");
    // Rows of 128 texels take two of the 64 that the image was made with.
    let mut pitched = Scene::new(PLANE, R32_UINT, [4, 8, 1], 1);
    pitched.bench.sgprs[4] = 127;
    assert_eq!(pitched.run(&size("2D_ARRAY"), &[0], 4), [4, 8, 1, 1]);
    assert_eq!(pitched.run("image_load v1, v[5:6], s[4:11] dmask:1 dim:2D", &[3, 2], 1), [43]);

    // The slices 1 to 3 of level 1.
    let mut sliced = Scene::new(VOLUME, R32_UINT, [8; 3], 2);
    sliced.bench.sgprs[3] |= 1 << 12;
    sliced.bench.sgprs[4..6].copy_from_slice(&[3 | 1 << 16, 1]);
    assert_eq!(sliced.run(&size("3D"), &[0], 4), [4, 4, 3, 1]);
    assert_eq!(sliced.run("image_load v1, v[5:7], s[4:11] dmask:1 dim:3D", &[1, 2, 2], 1), [1321]);

    // Two layers of four samples.
    let mut samples = Scene::new(SAMPLES_ARRAY, R32_UINT, [4, 4, 8], 1);
    for (word, bits) in [(1, 2 << 16), (3, 2 << 16), (4, 6)] {
        samples.bench.sgprs[word] ^= bits;
    }
    let load = "image_load v1, v[5:8], s[4:11] dmask:1 dim:2D_MSAA_ARRAY";
    assert_eq!([2, 4].map(|sample| samples.run(load, &[3, 1, 1, sample], 1)[0]), [613, 0]);
}

#[test]
fn a_layer_may_start_beyond_four_gibibytes() {
    let mut scene = Scene::new(PLANE_ARRAY, R32_UINT, [1, 1, 5], 1);
    let address = 0xffff_8000_0000_0000_u64;
    scene.bench.memory.allocate_at(address + (4 << 30), &42u32.to_le_bytes());
    scene.bench.sgprs[..3].copy_from_slice(&[0, 0x80 | R32_UINT << 20 | 3 << 30, 0xfff | 0x3fff << 14]);
    assert_eq!(scene.run("image_load v1, v[5:7], s[4:11] dmask:1 dim:2D_ARRAY", &[0, 0, 4], 1), [42]);
}

#[test]
fn trunc_coord() {
    let mut array = Scene::new(PLANE_ARRAY, R32_FLOAT, [4, 4, 2], 1);
    let mut nearest = |modes: u32| array.sampler(modes, 0, 0).sample("lz", "2D_ARRAY", &[0.4999, 0.0, 0.75]);
    assert_eq!([nearest(CLAMP), nearest(CLAMP | TRUNC_COORD)], [102.0, 1.0]);
    let gather = "v_mov_b32 v5, 0; v_mov_b32 v6, 0; image_gather4_lz v[1:4], v[5:6], s[4:11], s[12:15] dmask:1 dim:2D";
    assert!(array.bench.run(gather).unwrap_err().detail.contains("TRUNC_COORD"));
}

#[test]
fn the_least_level_applies_after_the_bias() {
    let mut plane = Scene::new(PLANE, R32_FLOAT, [8, 8, 1], 4);
    let bias_of_one = 256;
    let operands = [0.125, 0.0, 0.0, 0.125, 0.0, 0.0, 2.0];
    assert_eq!(plane.sampler(CLAMP, 1 << 26 | bias_of_one, 0).sample("d_cl", "2D", &operands), 2000.0);
}

#[test]
fn addresses_of_sixteen_bits() {
    let mut plane = Scene::new(PLANE, R32_FLOAT, [4, 4, 1], 3);
    plane.sampler(CLAMP, 1 << 26, 0);
    let run = |text: &str, operands: &[u32]| f32::from_bits(plane.run(text, operands, 1)[0]);
    assert_eq!(run("image_load_mip v1, v[5:6], s[4:11] dmask:1 dim:2D a16", &[0x1_0000, 1]), 1010.0);
    assert_eq!(run("image_sample_l v1, v[5:6], s[4:11], s[12:15] dmask:1 dim:2D a16", &[0x3a00, 0x3c00]), 1001.0);
    assert_eq!(run("image_sample_d_g16 v1, v[5:8], s[4:11], s[12:15] dmask:1 dim:2D", &[0, 0x3c00_0000, 0, 0]), 2000.0);
}

#[test]
fn cubes_filter_across_edges() {
    let mut cubes = Scene::new(CUBE, R32_FLOAT, [2, 2, 12], 1);
    cubes.sampler(CLAMP, LINEAR, 0);
    assert_eq!(cubes.sample("lz", "CUBE", &[1.5, 1.5, 8.0 + 3.0]), 905.5);
    // The right edge of +Z meets the left of +X, and its top meets the bottom of +Y.
    assert_eq!(cubes.sample("lz", "CUBE", &[2.0, 1.75, 4.0]), (411.0 + 10.0) / 2.0);
    assert_eq!(cubes.sample("lz", "CUBE", &[1.25, 1.0, 4.0]), (400.0 + 210.0) / 2.0);
    assert_eq!(cubes.sample("lz", "CUBE", &[2.0, 1.0, 4.0]), (401.0 + 0.0 + 211.0) / 3.0);

    let project = "v_cubeid_f32 v1, v5, v6, v7; v_cubesc_f32 v2, v5, v6, v7; v_cubetc_f32 v3, v5, v6, v7; v_cubema_f32 v4, v5, v6, v7";
    assert_eq!(cubes.run(project, &[-3f32, 1.0, 2.0].map(f32::to_bits), 4), [1f32, 2.0, -1.0, -6.0].map(f32::to_bits));
}

#[test]
fn formats_load_and_store_through_texel_buffers() {
    let floats = |channels: [f32; 4]| channels.map(f32::to_bits);
    let bgra = 0xf2e;
    let cases = [
        (42, IDENTITY, 0x33ff_0000, floats([0.0, 0.0, 1.0, 0.2])),
        (42, bgra, 0x33ff_0000, floats([1.0, 0.0, 0.0, 0.2])),
        (43, IDENTITY, 0x0081_007f, floats([1.0, 0.0, -1.0, 0.0])),
        (47, IDENTITY, 0x80ff_027f, [127, 2, u32::MAX, -128i32 as u32]),
        (29, IDENTITY, 0xc000_3800, floats([0.5, -2.0, 0.0, 1.0])),
        (36, IDENTITY, 0x400f_fc00, floats([0.0, 1.0, 0.0, 1.0 / 3.0])),
        (30, IDENTITY, 0x8c1c_03c0, floats([1.0, 0.5, 6.0, 1.0])),
    ];
    for (format, selects, bits, channels) in cases {
        let mut bench = Bench::new(32);
        let address = bench.memory.allocate(&to_bytes(&[bits, 0]));
        bench.sgprs[..4].copy_from_slice(&[
            address as u32,
            (address >> 32) as u32 | 4 << 16,
            2,
            selects | format << 12,
        ]);
        let text = "buffer_load_format_xyzw v[1:4], v0, s[4:7], 0 idxen; v_add_nc_u32 v5, 1, v0; s_waitcnt 0
                    buffer_store_format_xyzw v[1:4], v5, s[4:7], 0 idxen";
        let lanes = bench.results(text, 4);
        assert_eq!((&lanes[0][..], &lanes[2][..]), (&channels[..], &[0; 4][..]), "format {format}");
        assert_eq!(to_words(&bench.memory.read(address, 8)), [bits; 2], "format {format}");
    }
}

#[test]
fn formats_of_images_only() {
    let load = |format: u32, bits: u32| {
        let scene = Scene::new(PLANE, format, [1, 1, 1], 1);
        scene.bench.memory.write(scene.address, &bits.to_le_bytes());
        Vec::from_iter(
            scene.run("image_load v[1:4], v[5:6], s[4:11] dmask:15 dim:2D", &[0, 0], 4).into_iter().map(f32::from_bits),
        )
    };
    let srgb = load(66, 0x33ff_bc00);
    assert!((srgb[1] - 0.50289).abs() < 1e-5 && [srgb[0], srgb[2], srgb[3]] == [0.0, 1.0, 0.2], "{srgb:?}");
    assert_eq!(load(67, 16 << 27 | 64 << 18 | 256), [1.0, 0.0, 0.25, 1.0]);
    assert_eq!(load(76, 0x5533_3333)[0], 0.2);
    assert_eq!(load(68, 0x07e0), [0.0, 1.0, 0.0, 1.0]);
}
