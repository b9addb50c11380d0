//! A small picture whose every sample is known from a formula.

use ash::vk::{self, Format};
use wavejit_raster::{Rect, SAMPLE_POSITIONS};
use wavejit_sim::Fragment;
use wavejit_test_tools::glsl_stage;
use wavejit_tests::harness::bytes;

use crate::Result;
use crate::draw::Draw;
use crate::gpu::Gpu;
use crate::pipeline::{Attribute, Color, Pipeline, Resource, Texture};

/// No sample lies on the diagonal of this, and its last row of quads is half empty.
pub const SIZE: [f32; 2] = [14.0, 9.0];

const PRELUDE: &str = "#version 460
    #extension GL_EXT_shader_explicit_arithmetic_types : require
    #extension GL_KHR_shader_subgroup_arithmetic : require
    #extension GL_KHR_shader_subgroup_quad : require
    const vec2 SIZE = vec2(14, 9);
";
const VERTEX_PRELUDE: &str = "#extension GL_ARB_shader_viewport_layer_array : require
    layout(location = 0) out vec2 uv;
    void corner() { uv = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1); gl_Position = vec4(2 * uv - 1, 0.5, 1); }
";
const FRAGMENT_PRELUDE: &str = "#extension GL_EXT_demote_to_helper_invocation : require
    #extension GL_EXT_fragment_shader_barycentric : require
    #extension GL_ARB_shader_stencil_export : require
    #extension GL_ARB_sparse_texture_clamp : require
    layout(location = 0) in vec2 uv;
";
const RESULT: &str = "layout(location = 0) out vec4 result;\n";

#[derive(Clone, Copy)]
pub struct Place {
    /// The pixel's centre, in pixels and from 0 to 1.
    pub x: f32,
    pub y: f32,
    pub u: f32,
    pub v: f32,
    pub sample: u32,
    /// The sample's place, in pixels.
    pub at: [f32; 2],
}

impl Place {
    /// 0 above the diagonal and 1 below it. That is also the number of the provoking vertex.
    pub fn triangle(self) -> f32 {
        (self.at[0] / SIZE[0] + self.at[1] / SIZE[1]).floor()
    }
}

/// Two triangles that fill the picture. The vertex shader calls `corner`, which sets the position and `uv`.
#[derive(Clone, Copy)]
pub struct Scene {
    pub name: &'static str,
    pub vertex: &'static str,
    pub fragment: &'static str,
    /// A sample's colours, then its depth, stencil, mask and alpha, as far as they are exported. Nothing if it is not
    /// drawn.
    pub expected: fn(Place) -> Vec<f32>,
    pub tolerance: f32,
    /// If there are none, the fragment shader has a `vec4 result` for 32-bit floats.
    pub colors: &'static [Color],
    /// Each with its stride and its dwords, and whether it advances by instance.
    pub attributes: &'static [(Format, u32, &'static [u32], bool)],
    pub texture: Option<(Texture, fn() -> vk::SamplerCreateInfo<'static>)>,
    /// What a storage buffer of zeros holds afterwards.
    pub stored: &'static [u32],
    pub topology: vk::PrimitiveTopology,
    pub instances: u32,
    pub multisampled: bool,
    pub alpha_to_coverage: bool,
}

pub const PLAIN: Scene = Scene {
    name: "",
    vertex: "void main() { corner(); }",
    fragment: "",
    expected: |_| Vec::new(),
    tolerance: 1e-4,
    colors: &[],
    attributes: &[],
    texture: None,
    stored: &[],
    topology: vk::PrimitiveTopology::TRIANGLE_STRIP,
    instances: 1,
    multisampled: false,
    alpha_to_coverage: false,
};

pub const fn color(format: Format) -> Color {
    Color { format, blend: None }
}

impl Scene {
    pub fn check(&self, gpu: &mut Gpu) -> Result {
        let result = if self.colors.is_empty() { RESULT } else { "" };
        let stored = gpu.heap.add(&vec![0; 4 * self.stored.len()]);
        let attribute = |&(format, stride, dwords, per_instance): &(Format, u32, &[u32], bool)| Attribute {
            buffer: gpu.heap.add(&bytes(dwords.iter().copied())),
            format,
            stride,
            per_instance,
        };
        let pipeline = Pipeline {
            modules: vec![
                glsl_stage("vert", &[PRELUDE, VERTEX_PRELUDE, self.vertex].concat()),
                glsl_stage("frag", &[PRELUDE, FRAGMENT_PRELUDE, result, self.fragment].concat()),
            ],
            resources: vec![
                self.texture
                    .map_or(Resource::Storage(stored), |(texture, sampler)| Resource::Sampled(texture, sampler())),
            ],
            push_constants: Vec::from_iter((1..=16u8).map(|number| f32::from(number).to_bits())),
            attributes: self.attributes.iter().map(attribute).collect(),
            topology: self.topology,
            colors: if self.colors.is_empty() {
                vec![color(Format::R32G32B32A32_SFLOAT)]
            } else {
                self.colors.to_vec()
            },
            multisampled: self.multisampled,
            alpha_to_coverage: self.alpha_to_coverage,
        };
        let size = SIZE.map(|size| size as u32);
        let scissor = Rect { min: [0; 2], max: size.map(|size| size as i32) };
        let picture =
            gpu.draw(&pipeline, &Draw { vertices: 4, indices: None, instances: self.instances, size, scissor })?;

        let pixels = (0..size[1]).flat_map(|y| (0..size[0]).map(move |x| [x, y]));
        for key in pixels.flat_map(|[x, y]| (0..pipeline.samples()).map(move |sample| [x, y, sample])) {
            let found = picture.samples.get(&key).map_or(Vec::new(), |fragment| numbers(fragment, &pipeline.colors));
            let expected = (self.expected)(self.place(key));
            let is_close = |(a, b): (&f32, &f32)| (a - b).abs() <= self.tolerance * b.abs().max(1.0);
            if found.len() != expected.len() || !found.iter().zip(&expected).all(is_close) {
                return Err(format!("x, y and sample {key:?} have {found:?}, not {expected:?}").into());
            }
        }
        match gpu.heap.read(stored) {
            found if found == self.stored => Ok(()),
            found => Err(format!("it stored {found:?}, not {:?}", self.stored).into()),
        }
    }

    fn place(&self, [x, y, sample]: [u32; 3]) -> Place {
        let [s, t] = if self.multisampled { SAMPLE_POSITIONS[sample as usize] } else { [0.5; 2] };
        let (at, x, y) = ([x as f32 + s, y as f32 + t], x as f32 + 0.5, y as f32 + 0.5);
        Place { x, y, u: x / SIZE[0], v: y / SIZE[1], sample, at }
    }
}

/// The channels that each attachment keeps or blends with, and the rest of what was exported.
fn numbers(fragment: &Fragment, colors: &[Color]) -> Vec<f32> {
    let mut numbers = Vec::new();
    for (index, channels) in fragment.colors.iter().enumerate().filter_map(|(index, color)| Some((index, (*color)?))) {
        // A second source goes with the first attachment.
        let Color { format, blend } = *colors.get(index).unwrap_or(&colors[0]);
        let name = format!("{format:?}");
        let (layout, kind) = name.split_once('_').unwrap_or_default();
        let kept = "RGBA"
            .chars()
            .zip(channels)
            .filter(|&(letter, _)| layout.contains(letter) || letter == 'A' && blend.is_some());
        numbers
            .extend(kept.map(|(_, bits)| if kind.contains("INT") { bits as i32 as f32 } else { f32::from_bits(bits) }));
    }
    numbers.extend(fragment.depth);
    numbers.extend([fragment.stencil, fragment.sample_mask].into_iter().flatten().map(|bits| bits as f32));
    numbers.extend(fragment.alpha);
    numbers
}
