//! Export formats, and the outputs that are not colours.

use ash::vk::{BlendFactor, Format};

use crate::pipeline::Color;
use crate::scene::{PLAIN, Scene, color};

const SIGNED_RAMP: &str = "layout(location = 0) out vec4 result; void main() { result = vec4(uv, 1 - 2 * uv); }";
const RAMP: &str = "layout(location = 0) out vec4 result; void main() { result = vec4(uv, 1 - uv); }";

pub const SCENES: &[Scene] = &[
    Scene {
        name: "8-bit colours",
        fragment: RAMP,
        colors: &[color(Format::B8G8R8A8_UNORM)],
        expected: |p| vec![p.u, p.v, 1.0 - p.u, 1.0 - p.v],
        tolerance: 1e-3,
        ..PLAIN
    },
    Scene {
        name: "16-bit unsigned normalized colours",
        fragment: SIGNED_RAMP,
        colors: &[color(Format::R16G16B16A16_UNORM)],
        expected: |p| vec![p.u, p.v, (1.0 - 2.0 * p.u).max(0.0), (1.0 - 2.0 * p.v).max(0.0)],
        ..PLAIN
    },
    Scene {
        name: "16-bit signed normalized colours",
        fragment: SIGNED_RAMP,
        colors: &[color(Format::R16G16B16A16_SNORM)],
        expected: |p| vec![p.u, p.v, 1.0 - 2.0 * p.u, 1.0 - 2.0 * p.v],
        ..PLAIN
    },
    Scene {
        name: "integer colours, with a gap",
        fragment: "layout(location = 0) out uvec4 bytes; layout(location = 2) out ivec2 shorts;
            layout(location = 3) out int word;
            void main() {
                ivec2 at = ivec2(gl_FragCoord.xy);
                bytes = uvec4(at, 200, 7);
                shorts = -1000 * at;
                word = -100000 * at.y;
            }",
        colors: &[
            color(Format::R8G8B8A8_UINT),
            color(Format::UNDEFINED),
            color(Format::R16G16_SINT),
            color(Format::R32_SINT),
        ],
        expected: |p| {
            let [x, y] = [p.x, p.y].map(f32::floor);
            vec![x, y, 200.0, 7.0, -1000.0 * x, -1000.0 * y, -100_000.0 * y]
        },
        ..PLAIN
    },
    Scene {
        name: "two channels, and one with alpha",
        fragment: "layout(location = 0) out vec2 pair; layout(location = 1) out vec4 blended;
            void main() { pair = uv; blended = vec4(uv.y, 0, 0, uv.x); }",
        colors: &[
            color(Format::R32G32_SFLOAT),
            Color { format: Format::R32_SFLOAT, blend: Some(BlendFactor::SRC_ALPHA) },
        ],
        expected: |p| vec![p.u, p.v, p.v, p.u],
        ..PLAIN
    },
    Scene {
        name: "dual-source blending",
        fragment: "layout(location = 0, index = 0) out vec4 first; layout(location = 0, index = 1) out vec4 second;
            void main() {
                if (int(gl_FragCoord.x) % 3 == 0) discard;
                first = vec4(uv, 1, 0);
                second = vec4(0, 1, 1 - uv);
            }",
        colors: &[Color { format: Format::R8G8B8A8_UNORM, blend: Some(BlendFactor::SRC1_COLOR) }],
        expected: |p| {
            if p.x % 3.0 < 1.0 { Vec::new() } else { vec![p.u, p.v, 1.0, 0.0, 0.0, 1.0, 1.0 - p.u, 1.0 - p.v] }
        },
        tolerance: 1e-3,
        ..PLAIN
    },
    Scene {
        name: "depth and stencil",
        fragment: "void main() { result = vec4(2); gl_FragDepth = uv.x; gl_FragStencilRefARB = int(gl_FragCoord.y); }",
        expected: |p| vec![2.0, 2.0, 2.0, 2.0, p.u, p.y.floor()],
        ..PLAIN
    },
    Scene {
        name: "stencil and sample mask",
        fragment: "void main() {
                result = vec4(2);
                gl_FragStencilRefARB = 200;
                gl_SampleMask[0] = int(gl_FragCoord.x);
            }",
        expected: |p| vec![2.0, 2.0, 2.0, 2.0, 200.0, p.x.floor()],
        multisampled: true,
        ..PLAIN
    },
    Scene {
        name: "alpha to coverage beside depth",
        fragment: "void main() { result = uv.xxxy; gl_FragDepth = 0.25; }",
        expected: |p| vec![p.u, p.u, p.u, p.v, 0.25, p.v],
        multisampled: true,
        alpha_to_coverage: true,
        ..PLAIN
    },
];
