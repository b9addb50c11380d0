//! Has wavejit compile a pipeline, for RADV's descriptor set.

use ash::vk;
use wavejit_compiler::Layout;
use wavejit_compiler::layout::{Binding, BindingKind};
use wavejit_runtime::vulkan::{ColorAttachment, PipelineState, VertexAttribute, VertexBinding};
use wavejit_runtime::{Binary, Config, Module, Request, Runtime};
use wavejit_sim::{Chip, Program};
use wavejit_tests::draw::{fragment_shader, vertex_shader};
use wavejit_tests::harness::compute_program;

use crate::Result;
use crate::pipeline::Pipeline;
use crate::radv::Set;
use crate::stage::{Compiled, Graphics, Stage, Tables, UserSgprs, halves};

pub fn compile(pipeline: &Pipeline, set: &Set, chip: Chip, wave_size: u32) -> Result<Compiled> {
    let name = format!("{}{}", chip.name(), if wave_size == 64 { "-wave64" } else { "" });
    let target = wavejit_tests::harness::targets_named(&[name])?[0];
    let binding = |(&(offset, stride), binding): (&(u32, u32), u32)| {
        Binding::new(0, binding, BindingKind::Descriptors, 1).at(offset, stride).with_sampler_offset(stride - 16)
    };
    let layout = Layout::new(set.bindings.iter().zip(0..).map(binding).collect());
    let request = |module: &Vec<u8>| {
        let mut request = Request::new(Module::new(module.clone()), target);
        request.layout = Some(layout.clone());
        request
    };
    let request = match &pipeline.modules[..] {
        [vertex, fragment] => {
            Request::graphics(Some(request(vertex)), Some(request(fragment)), Some(&state(pipeline)))?
        }
        modules => request(&modules[0]),
    };
    let binary = Runtime::new(Config::default()).compile_direct(request)?;
    Ok(match Vec::from_iter(binary.stages())[..] {
        [vertex, fragment] => Compiled::Graphics(Box::new(Graphics {
            vertex: Stage {
                code: vertex_shader(vertex.bytes(), vertex.metadata())?,
                user_sgprs: user_sgprs(vertex, |tables| vec![tables.root, tables.vertex_buffers]),
            },
            fragment: Stage {
                code: fragment_shader(fragment.bytes(), fragment.metadata())?,
                user_sgprs: user_sgprs(fragment, |tables| vec![tables.root]),
            },
            vertex_buffers: u32::MAX,
            per_sample: fragment.metadata().per_sample,
        })),
        _ => Compiled::Compute(Box::new(compute(&binary)?)),
    })
}

fn state(pipeline: &Pipeline) -> PipelineState {
    let mut state = PipelineState::default();
    for (attribute, binding) in pipeline.attributes.iter().zip(0..) {
        state.vertex_bindings.push(VertexBinding { binding, input_rate: attribute.per_instance.into(), divisor: 1 });
        state.vertex_attributes.push(VertexAttribute {
            location: binding,
            binding,
            format: attribute.format.as_raw() as u32,
            offset: 0,
        });
    }
    for color in &pipeline.colors {
        let equation =
            [color.blend.unwrap_or_default().as_raw(), vk::BlendFactor::ONE.as_raw(), vk::BlendOp::ADD.as_raw()];
        let equation = equation.map(i32::cast_unsigned);
        state.colors.push(ColorAttachment {
            format: color.format.as_raw() as u32,
            blend_enable: color.blend.is_some(),
            color_blend: equation,
            alpha_blend: equation,
            write_mask: 15,
        });
    }
    state.topology = pipeline.topology.as_raw() as u32;
    (state.samples, state.alpha_to_coverage) = (pipeline.samples(), pipeline.alpha_to_coverage);
    [state.depth_format, state.stencil_format] = [Pipeline::DEPTH_STENCIL.as_raw() as u32; 2];
    state
}

fn user_sgprs(binary: &Binary, pointers: fn(&Tables) -> Vec<u64>) -> UserSgprs {
    let copies = binary.metadata().root_copies.clone();
    Box::new(move |tables| {
        let copies = copies.iter().map(|&dword| tables.root_dwords[usize::from(dword)]);
        pointers(tables).into_iter().flat_map(halves).chain(copies).collect()
    })
}

fn compute(binary: &Binary) -> Result<Stage<Program>> {
    let code = compute_program(binary.bytes(), binary.metadata())?;
    Ok(Stage { code, user_sgprs: user_sgprs(binary, |tables| vec![tables.root]) })
}
