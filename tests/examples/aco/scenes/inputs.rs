//! Vertex fetch, interpolation and built-in inputs.

use ash::vk::{Format, PrimitiveTopology};

use crate::scene::{PLAIN, SIZE, Scene};

const PASS_ON: &str = "layout(location = 1) in vec4 value; void main() { result = value; }";

pub const SCENES: &[Scene] = &[
    Scene {
        name: "interpolation",
        fragment: "void main() { result = vec4(uv, gl_FragCoord.xy); }",
        expected: |p| vec![p.u, p.v, p.x, p.y],
        ..PLAIN
    },
    Scene {
        name: "perspective",
        vertex: "layout(location = 1) noperspective out float even;
            void main() { corner(); even = uv.x; gl_Position.z = uv.y; gl_Position *= 1 + uv.x; }",
        fragment: "layout(location = 1) noperspective in float even;
            void main() { result = vec4(uv.x, even, gl_FragCoord.zw); }",
        expected: |p| vec![p.u / (2.0 - p.u), p.u, p.v, 1.0 - p.u / 2.0],
        ..PLAIN
    },
    Scene {
        name: "flat inputs and the primitive's id",
        vertex: "layout(location = 1) flat out int first; layout(location = 2) flat out double wide;
            void main() { corner(); first = gl_VertexIndex - 7; wide = gl_VertexIndex + 0.1lf; }",
        fragment: "layout(location = 1) flat in int first; layout(location = 2) flat in double wide;
            void main() { result = vec4(first, wide, gl_PrimitiveID, gl_FrontFacing); }",
        expected: |p| vec![p.triangle() - 7.0, p.triangle() + 0.1, p.triangle(), 0.0],
        ..PLAIN
    },
    Scene {
        name: "16-bit inputs",
        vertex: "layout(location = 1) out f16vec4 value; void main() { corner(); value = f16vec4(uv, 3 - uv * 2); }",
        fragment: "layout(location = 1) in f16vec4 value; void main() { result = value; }",
        expected: |p| vec![p.u, p.v, 3.0 - 2.0 * p.u, 3.0 - 2.0 * p.v],
        tolerance: 2e-3,
        ..PLAIN
    },
    Scene {
        name: "many inputs, chosen at run time",
        vertex: "layout(location = 1) out vec4 values[12]; layout(push_constant) uniform Push { float numbers[16]; };
            void main() {
                corner();
                for (int i = 0; i < 12; i++) values[i] = vec4(uv * numbers[i], i, numbers[0] + uv.x);
            }",
        fragment: "layout(location = 1) in vec4 values[12]; void main() { result = values[int(gl_FragCoord.x) % 12]; }",
        expected: |p| {
            let index = p.x.floor() % 12.0;
            vec![p.u * (index + 1.0), p.v * (index + 1.0), index, 1.0 + p.u]
        },
        ..PLAIN
    },
    Scene {
        name: "interpolation at an offset",
        fragment: "void main() {
                result = vec4(interpolateAtOffset(uv, vec2(0.25, -0.375)) * SIZE, interpolateAtCentroid(uv));
            }",
        expected: |p| vec![p.x + 0.25, p.y - 0.375, p.u, p.v],
        ..PLAIN
    },
    Scene {
        name: "centroids and coverage",
        vertex: "layout(location = 1) centroid out float across; void main() { corner(); across = uv.x + uv.y - 1; }",
        fragment: "layout(location = 1) centroid in float across;
            void main() { result = vec4(across > 0, interpolateAtSample(uv, 2) * SIZE, gl_SampleMaskIn[0]); }",
        expected: |p| {
            let places =
                wavejit_raster::SAMPLE_POSITIONS.map(|[s, t]| (p.x - 0.5 + s) / SIZE[0] + (p.y - 0.5 + t) / SIZE[1]);
            let coverage: u8 = (0..4).filter(|&i| places[i].floor() == p.triangle()).map(|i| 1 << i).sum();
            vec![p.triangle(), p.x - 0.375, p.y + 0.125, coverage.into()]
        },
        multisampled: true,
        ..PLAIN
    },
    Scene {
        name: "sample shading",
        vertex: "layout(location = 1) sample out vec2 place; void main() { corner(); place = uv * SIZE; }",
        fragment: "layout(location = 1) sample in vec2 place;
            void main() { result = vec4(place.x, gl_SamplePosition.y, gl_SampleID, gl_SampleMaskIn[0]); }",
        expected: |p| vec![p.at[0], p.at[1].fract(), p.sample as f32, (1 << p.sample) as f32],
        multisampled: true,
        ..PLAIN
    },
    Scene {
        name: "barycentrics",
        vertex: "layout(location = 1) out vec2 ends; void main() { corner(); ends = uv * SIZE; }",
        fragment: "layout(location = 1) pervertexEXT in vec2 ends[];
            void main() { result = vec4(mat3x2(ends[0], ends[1], ends[2]) * gl_BaryCoordEXT, ends[0]); }",
        expected: |p| vec![p.x, p.y, p.triangle() * SIZE[0], 0.0],
        ..PLAIN
    },
    Scene {
        name: "clip distances and layers",
        vertex: "out float gl_ClipDistance[5];
            void main() { corner(); gl_ClipDistance = float[](1, uv.x - 0.5, 2, 3, 0.6 - uv.y); gl_Layer = 3; }",
        fragment: "in float gl_ClipDistance[5];
            void main() { result = vec4(gl_ClipDistance[1], gl_ClipDistance[4], gl_Layer, 0); }",
        expected: |p| if p.u > 0.5 && p.v < 0.6 { vec![p.u - 0.5, 0.6 - p.v, 3.0, 0.0] } else { Vec::new() },
        // Clipping makes new corners, which are snapped to 1/256 of a pixel.
        tolerance: 1e-3,
        ..PLAIN
    },
    Scene {
        name: "points",
        vertex: "void main() {
                gl_Position = vec4(2 * vec2(4, 4) / SIZE - 1, 0, 1);
                gl_PointSize = 4;
                uv = vec2(gl_VertexIndex);
            }",
        fragment: "void main() { result = vec4(gl_PointCoord, uv); }",
        expected: |p| match [p.x, p.y].map(|at| (at - 2.0) / 4.0) {
            [s @ 0.0..1.0, t @ 0.0..1.0] => vec![s, t, 3.0, 3.0],
            _ => Vec::new(),
        },
        topology: PrimitiveTopology::POINT_LIST,
        ..PLAIN
    },
    Scene {
        name: "plain and normalized attributes",
        vertex: "layout(location = 0) in vec4 place; layout(location = 1) in vec4 bytes;
            layout(location = 2) in vec2 shorts;
            layout(location = 1) out vec4 value;
            void main() { gl_Position = place; value = vec4(bytes.ra, shorts); }",
        fragment: PASS_ON,
        attributes: &[
            (Format::R16G16_SSCALED, 4, &[0xffff_ffff, 0xffff_0001, 0x0001_ffff, 0x0001_0001], false),
            (Format::B8G8R8A8_UNORM, 4, &[0x3300_0000, 0x33ff_0000, 0x3300_0000, 0x33ff_0000], false),
            (Format::R16G16_SNORM, 8, &[0x8000_0000, 9, 0x8000_0000, 9, 0x8000_7fff, 9, 0x8000_7fff, 9], false),
        ],
        expected: |p| vec![p.u, 0.2, p.v, -1.0],
        ..PLAIN
    },
    Scene {
        name: "packed and instanced attributes",
        vertex: "layout(location = 0) in vec4 packed; layout(location = 1) in vec3 halves;
            layout(location = 2) in ivec3 whole;
            layout(location = 3) in vec3 small; layout(location = 1) out vec4 value;
            void main() {
                corner();
                value = vec4(packed.g + packed.a, halves.z, whole.z + gl_InstanceIndex, small.b);
            }",
        fragment: PASS_ON,
        attributes: &[
            (Format::A2B10G10R10_SNORM_PACK32, 4, &[0, 0xc008_0400], true),
            (Format::R16G16B16_SFLOAT, 8, &[0, 0, 0, 0x4500], true),
            (Format::R32G32B32_SINT, 12, &[0, 0, 0, 1, 2, 0xffff_fff0], true),
            (Format::B10G11R11_UFLOAT_PACK32, 4, &[0, 0x8c00_0000], true),
        ],
        instances: 2,
        expected: |_| vec![-2.0, 5.0, -15.0, 6.0],
        ..PLAIN
    },
];
