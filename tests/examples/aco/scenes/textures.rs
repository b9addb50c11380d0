//! Sampling, with RADV's own sampler descriptors.

use ash::vk::{self, Filter, Format, ImageViewType as View, SamplerAddressMode, SamplerCreateInfo, SamplerMipmapMode};
use wavejit_tests::harness::bytes;

use crate::pipeline::Texture;
use crate::scene::{PLAIN, Scene};

/// Each texel holds its own x, y, z and level.
const fn numbered(view: View, size: [u32; 3], levels: u32) -> Texture {
    Texture {
        format: Format::R32G32B32A32_SFLOAT,
        view,
        size,
        levels,
        samples: 1,
        texel: |at| bytes(at.map(|n| (n as f32).to_bits())),
    }
}

const MIPMAPPED: Texture = numbered(View::TYPE_2D, [64, 64, 1], 7);

fn nearest() -> SamplerCreateInfo<'static> {
    SamplerCreateInfo::default().max_lod(vk::LOD_CLAMP_NONE)
}

pub fn trilinear() -> SamplerCreateInfo<'static> {
    nearest().mag_filter(Filter::LINEAR).min_filter(Filter::LINEAR).mipmap_mode(SamplerMipmapMode::LINEAR)
}

pub const SCENES: &[Scene] = &[
    Scene {
        name: "nearest texels, repeated",
        fragment: "layout(binding = 0) uniform sampler2D image;
            void main() { result = texture(image, uv * SIZE / vec2(5, 3)); }",
        texture: Some((numbered(View::TYPE_2D, [5, 3, 1], 1), nearest)),
        expected: |p| vec![p.x.floor() % 5.0, p.y.floor() % 3.0, 0.0, 0.0],
        ..PLAIN
    },
    Scene {
        name: "implicit levels and bias",
        fragment: "layout(binding = 0) uniform sampler2D image;
            void main() {
                vec2 at = (uv * SIZE * 3 + 8) / 64;
                result = vec4(texture(image, at).w, texture(image, at, 1.25).w,
                              textureQueryLod(image, at).y, texture(image, at / 1.5).x);
            }",
        texture: Some((MIPMAPPED, trilinear)),
        expected: |p| vec![3f32.log2(), 3f32.log2() + 1.25, 3f32.log2(), (3.0 * p.x + 8.0) / 3.0 - 0.5],
        tolerance: 1e-3,
        ..PLAIN
    },
    Scene {
        name: "explicit levels, gradients and clamps",
        fragment: "layout(binding = 0) uniform sampler2D image;
            void main() {
                vec2 step = vec2(gl_FragCoord.x + 0.5, 0) / 64;
                result = vec4(textureLod(image, uv, uv.x * 4).w, textureGrad(image, uv, step, step.yx).w,
                              textureGradClampARB(image, uv, step, step.yx, 2).w,
                              textureProjLod(image, vec3(1, 1, 4), 0).x);
            }",
        texture: Some((MIPMAPPED, || trilinear().mip_lod_bias(0.5))),
        expected: |p| vec![4.0 * p.u + 0.5, (p.x + 0.5).log2() + 0.5, ((p.x + 0.5).log2() + 0.5).max(2.0), 11.5],
        ..PLAIN
    },
    Scene {
        name: "sampling under a branch",
        fragment: "layout(binding = 0) uniform sampler2D image;
            void main() { result = vec4(-1); if (int(gl_FragCoord.x) / 2 % 2 == 0) result = texture(image, uv).wwww; }",
        texture: Some((MIPMAPPED, trilinear)),
        expected: |p| vec![if p.x % 4.0 < 2.0 { (64f32 / 9.0).log2() } else { -1.0 }; 4],
        ..PLAIN
    },
    Scene {
        name: "anisotropy",
        fragment: "layout(binding = 0) uniform sampler2D image;
            void main() { result = texture(image, (uv * SIZE * vec2(2, 8) + 4) / 128 / 2); }",
        texture: Some((numbered(View::TYPE_2D, [256, 256, 1], 4), || {
            trilinear().anisotropy_enable(true).max_anisotropy(8.0)
        })),
        expected: |p| vec![p.x + 1.5, 4.0 * p.y + 1.5, 0.0, 1.0],
        tolerance: 1e-3,
        ..PLAIN
    },
    Scene {
        name: "fetches and sizes of odd levels",
        fragment: "layout(binding = 0) uniform sampler2DArray image;
            void main() {
                ivec3 size = textureSize(image, 2);
                vec4 texel = texelFetch(image, ivec3(ivec2(gl_FragCoord.xy) % size.xy, size.z - 1), 2);
                result = texel + vec4(0, 0, 0, 10 * textureQueryLevels(image));
            }",
        texture: Some((numbered(View::TYPE_2D_ARRAY, [67, 21, 3], 5), nearest)),
        expected: |p| vec![p.x.floor(), p.y.floor() % 5.0, 2.0, 52.0],
        ..PLAIN
    },
    Scene {
        name: "layers and offsets",
        fragment: "layout(binding = 0) uniform sampler2DArray image;
            void main() { result = textureOffset(image, vec3(uv * SIZE / 16, uv.x * 3), ivec2(2, -1)); }",
        texture: Some((numbered(View::TYPE_2D_ARRAY, [16, 16, 3], 1), || {
            nearest().address_mode_v(SamplerAddressMode::CLAMP_TO_EDGE)
        })),
        expected: |p| vec![p.x + 1.5, (p.y - 1.5).max(0.0), (3.0 * p.u).round().min(2.0), 0.0],
        ..PLAIN
    },
    Scene {
        name: "gathers",
        fragment: "layout(binding = 0) uniform sampler2D image;
            void main() {
                vec2 at = (gl_FragCoord.xy + 0.25) / 16;
                result = textureGather(image, at, 0) + 100 * textureGather(image, at, 1);
            }",
        texture: Some((numbered(View::TYPE_2D, [16, 16, 1], 1), nearest)),
        expected: |p| [100.0, 101.0, 1.0, 0.0].map(|corner| p.x.floor() + 100.0 * p.y.floor() + corner).to_vec(),
        ..PLAIN
    },
    Scene {
        name: "depth comparison and borders",
        fragment: "layout(binding = 0) uniform sampler2DShadow image;
            void main() { result = vec4(texture(image, vec3((gl_FragCoord.x + 0.5) / 8, 0.5, 3.5))); }",
        texture: Some((numbered(View::TYPE_2D, [8, 8, 1], 1), || {
            trilinear()
                .compare_enable(true)
                .compare_op(vk::CompareOp::LESS)
                .address_mode_u(SamplerAddressMode::CLAMP_TO_BORDER)
        })),
        expected: |p| {
            vec![[0.0, 1.0].map(|step| f32::from((4.0..8.0).contains(&(p.x + step)))).iter().sum::<f32>() / 2.0; 4]
        },
        ..PLAIN
    },
    Scene {
        name: "multisampled fetches",
        fragment: "layout(binding = 0) uniform sampler2DMSArray image;
            void main() {
                ivec2 at = ivec2(gl_FragCoord.xy);
                result = texelFetch(image, ivec3(at, 1), at.x % textureSamples(image));
                result.w = textureSize(image).z;
            }",
        texture: Some((Texture { samples: 4, ..numbered(View::TYPE_2D_ARRAY, [14, 9, 2], 1) }, nearest)),
        expected: |p| vec![p.x.floor(), p.y.floor(), 4.0 + p.x.floor() % 4.0, 2.0],
        ..PLAIN
    },
    Scene {
        name: "volumes",
        fragment: "layout(binding = 0) uniform sampler3D image;
            void main() { result = textureLod(image, 0.25 + uv.xyx / 2, 1); }",
        texture: Some((numbered(View::TYPE_3D, [16, 8, 8], 3), trilinear)),
        expected: |p| vec![1.5 + 4.0 * p.u, 0.5 + 2.0 * p.v, 0.5 + 2.0 * p.u, 1.0],
        ..PLAIN
    },
    Scene {
        name: "cube arrays",
        fragment: "layout(binding = 0) uniform samplerCubeArray image;
            void main() { result = texture(image, vec4(-1, (uv * SIZE - 8).yx / 16, 1)); }",
        texture: Some((numbered(View::CUBE_ARRAY, [64, 64, 12], 4), trilinear)),
        expected: |p| vec![p.x + 7.5, 23.5 - p.y, 7.0, 1.0],
        tolerance: 1e-3,
        ..PLAIN
    },
    Scene {
        name: "sRGB in a vertex shader",
        vertex: "layout(binding = 0) uniform sampler1D image; layout(location = 1) out vec4 value;
            void main() { corner(); value = texture(image, uv.x / 2); }",
        fragment: "layout(location = 1) in vec4 value; void main() { result = value; }",
        texture: Some((
            Texture {
                format: Format::B8G8R8A8_SRGB,
                view: View::TYPE_1D,
                size: [2, 1, 1],
                levels: 1,
                samples: 1,
                texel: |[x, ..]| vec![255 * x as u8, 188, 0, 51],
            },
            nearest,
        )),
        expected: |p| vec![0.0, 0.50289, p.u, 0.2],
        ..PLAIN
    },
];
