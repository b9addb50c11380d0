//! Runs the timed commands of an Amber script, in part, so that two compilers' cycles can be compared.
//!
//! It reads only what that needs. Buffers start as zeros, images hold a pattern, and expectations are ignored.

use std::collections::HashMap;

use ash::vk;
use wavejit_raster::Rect;
use wavejit_sim::Report;
use wavejit_test_tools::glsl_stage;
use wavejit_tests::harness::bytes;

use crate::Result;
use crate::draw::Draw;
use crate::gpu::Gpu;
use crate::pipeline::{Attribute, Buffer, Color, Pipeline, Resource, Texture};
use crate::scenes::trilinear;

/// How much of a timed command runs: workgroups along each axis, pixels along each side, and vertices and instances.
const GROUPS: u32 = 4;
const PIXELS: i32 = 96;
const VERTICES: u32 = 24_000;
const INSTANCES: u32 = 1000;

const PASSTHROUGH: &str = "#version 460
    void main() { gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2 - 1, 0, 1); }";

#[derive(Clone, Default)]
struct Declared {
    pipeline: Pipeline,
    indices: Option<Buffer>,
    size: [u32; 2],
}

#[derive(Default)]
struct Script<'a> {
    modules: HashMap<&'a str, Vec<u8>>,
    /// Each with the size of an element.
    buffers: HashMap<&'a str, (Buffer, u32)>,
    textures: HashMap<&'a str, Texture>,
    pipelines: HashMap<&'a str, Declared>,
}

/// The number after `keyword`.
fn number(words: &[&str], keyword: &str) -> Option<u32> {
    words.iter().skip_while(|&&word| word != keyword).nth(1)?.parse().ok()
}

fn named<T: Clone>(things: &HashMap<&str, T>, name: &str) -> Result<T> {
    Ok(things.get(name).ok_or(format!("nothing is called {name}"))?.clone())
}

/// Leaves the report of the timed commands in `gpu`.
pub fn run(text: &str, gpu: &mut Gpu) -> Result {
    let (mut script, mut lines, mut timed) = (Script::default(), text.lines(), Report::default());
    let last_timed = text.lines().rfind(|line| line.starts_with("RUN TIMED_EXECUTION"));
    while let Some(line) = lines.next() {
        let words = Vec::from_iter(line.split_whitespace());
        let mut block = || Vec::from_iter(lines.by_ref().take_while(|&line| line != "END"));
        match words[..] {
            ["SHADER", _, name, "PASSTHROUGH"] => drop(script.modules.insert(name, glsl_stage("vert", PASSTHROUGH))),
            ["SHADER", stage, name, "GLSL", ..] => {
                drop(script.modules.insert(name, glsl_stage(&stage[..4], &block().join("\n"))))
            }
            ["BUFFER", name, "DATA_TYPE", ty, "SIZE", count, ..] => {
                let element = [("mat4", 64), ("vec4", 16)]
                    .iter()
                    .find(|(prefix, _)| ty.starts_with(prefix))
                    .map_or(4, |kind| kind.1);
                script
                    .buffers
                    .insert(name, (gpu.heap.add(&vec![0; element as usize * count.parse::<usize>()?]), element));
            }
            ["IMAGE", name, ..] => drop(script.textures.insert(name, texture(&words))),
            ["PIPELINE", _, name] => {
                let declared = script.declare(&block(), gpu)?;
                script.pipelines.insert(name, declared);
            }
            ["RUN", "TIMED_EXECUTION", name, ref command @ ..] => {
                gpu.report = Report::default();
                run_part(named(&script.pipelines, name)?, command, gpu)?;
                timed += gpu.report;
            }
            ["RUN", name, x, y, z] => {
                let groups = [x.parse()?, y.parse()?, z.parse()?];
                gpu.dispatch(&named(&script.pipelines, name)?.pipeline, groups, [[0; 3], groups])?;
            }
            _ => {}
        }
        if Some(line) == last_timed {
            break;
        }
    }
    gpu.report = timed;
    last_timed.map(drop).ok_or("it has no timed command".into())
}

fn texture(words: &[&str]) -> Texture {
    let [width, height, levels] = ["WIDTH", "HEIGHT", "MIP_LEVELS"].map(|keyword| number(words, keyword).unwrap_or(1));
    let (view, layers) =
        if words.contains(&"DIM_CUBE") { (vk::ImageViewType::CUBE, 6) } else { (vk::ImageViewType::TYPE_2D, 1) };
    let texel = |[x, y, ..]: [u32; 4]| bytes([(x << 16 | y).wrapping_mul(0x9e37_79b1)]);
    Texture { format: vk::Format::R8G8B8A8_UNORM, view, size: [width, height, layers], levels, samples: 1, texel }
}

impl Script<'_> {
    /// Bindings and locations must come in order.
    fn declare(&self, lines: &[&str], gpu: &mut Gpu) -> Result<Declared> {
        let mut declared = Declared::default();
        let pipeline = &mut declared.pipeline;
        for words in lines.iter().map(|line| Vec::from_iter(line.split_whitespace())) {
            match words[..] {
                ["ATTACH", name, ..] => pipeline.modules.push(named(&self.modules, name)?),
                ["FRAMEBUFFER_SIZE", width, height] => declared.size = [width.parse()?, height.parse()?],
                ["INDEX_DATA", name] => declared.indices = Some(named(&self.buffers, name)?.0),
                ["VERTEX_DATA", name, ..] => {
                    let (buffer, stride) = named(&self.buffers, name)?;
                    let format = if stride == 16 { vk::Format::R32G32B32A32_SFLOAT } else { vk::Format::R32_SFLOAT };
                    pipeline.attributes.push(Attribute {
                        buffer,
                        format,
                        stride,
                        per_instance: words.contains(&"instance"),
                    });
                }
                ["BIND", "BUFFER", name, "AS", kind, ..] => match kind {
                    "color" => pipeline.colors.push(Color { format: vk::Format::R8G8B8A8_UNORM, blend: None }),
                    "resolve" => pipeline.multisampled = true,
                    "uniform" => pipeline.resources.push(Resource::Uniform(named(&self.buffers, name)?.0)),
                    // What fills an image through a buffer writes to none.
                    "storage" if self.textures.contains_key(name) => {
                        pipeline.resources.push(Resource::Storage(gpu.heap.add(&[])))
                    }
                    "storage" => pipeline.resources.push(Resource::Storage(named(&self.buffers, name)?.0)),
                    "combined_image_sampler" => {
                        pipeline.resources.push(Resource::Sampled(named(&self.textures, name)?, trilinear()))
                    }
                    _ => {}
                },
                _ => {}
            }
        }
        Ok(declared)
    }
}

/// Runs the workgroups or the pixels in the middle.
fn run_part(Declared { mut pipeline, indices, size }: Declared, command: &[&str], gpu: &mut Gpu) -> Result {
    if let [Ok(x), Ok(y), Ok(z)] = Vec::from_iter(command.iter().map(|word| word.parse::<u32>()))[..] {
        let part = [[x, y, z].map(|count| count.saturating_sub(GROUPS) / 2), [x, y, z].map(|count| count.min(GROUPS))];
        return gpu.dispatch(&pipeline, [x, y, z], part);
    }
    let is_list = command.contains(&"TRIANGLE_LIST");
    pipeline.topology =
        if is_list { vk::PrimitiveTopology::TRIANGLE_LIST } else { vk::PrimitiveTopology::TRIANGLE_STRIP };
    let indices = indices.map(|buffer| gpu.heap.read(buffer));
    let vertices =
        number(command, "COUNT").or(indices.as_ref().map(|indices| indices.len() as u32)).unwrap_or(4).min(VERTICES);
    let instances = number(command, "INSTANCE_COUNT").unwrap_or(1).min(INSTANCES).min(8 * VERTICES / vertices);
    let [min, max] = [-PIXELS, PIXELS].map(|side| size.map(|size| (size as i32 + side) / 2));
    gpu.draw(&pipeline, &Draw { vertices, indices, instances, size, scissor: Rect { min, max } }).map(drop)
}
