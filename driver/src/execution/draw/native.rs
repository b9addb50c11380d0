//! Drawing with x86-64 code, which has vertex fetch, the tests and blending compiled in.

use super::call::{Call, Context};
use crate::error::{Error, Result};
use crate::execution::rendering::Rendering;
use crate::object::pipeline::Code;
use crate::object::texels::Texels;
use crate::wj::{self, Capture, Root, ShaderThread};
use ash::vk;
use wavejit::{WJ_BINARY_OPAQUE, WJ_BINARY_TESTS_EARLY};
use wavejit_raster::{self as raster, Rasterizer};

/// Made when a thread first shades.
pub type Scratch = Option<ShaderThread>;

pub fn render(
    rasterizer: &mut Rasterizer<Scratch>,
    runtime: &wj::Runtime,
    calls: &[Call<'_>],
    context: &Context<'_>,
) -> Result<()> {
    let mut draws = Vec::new();
    draws.try_reserve_exact(calls.len())?;
    for call in calls {
        let code = &*call.draw.code;
        let (record, captures) = code.first.vertex_record()?;
        let last_stage = code.fragment.as_ref().unwrap_or(&code.first).info()?;
        let place = |dword: u32| (dword != 0).then_some(dword as usize);
        let record = raster::Record {
            dwords: record.dwords as usize,
            point_size: place(record.point_size),
            layer: place(record.layer),
            viewport: place(record.viewport),
            distances: record.distances as usize,
            clip_distances: record.clip_distances as usize,
            cull_distances: record.cull_distances as usize,
        };
        let (vertex, fragment) = (vertex_state(call), fragment_state(call, context));
        let shaders = Shaders { runtime, context, code, captures, root: call.root(), vertex, fragment };
        let mut draw = call.with_shaders(shaders, record, last_stage.workgroup_size[0] as usize / 4, context)?;
        draw.state.depth_test = depth_test(&draw.shaders.fragment, last_stage.flags, context);
        draws.push(draw);
    }
    rasterizer.render(&context.target(), &draws)
}

fn depth_test(state: &wj::FragmentState, binary_flags: u32, context: &Context<'_>) -> raster::DepthTest {
    let passes = match vk::CompareOp::from_raw(state.depth_compare_op as i32) {
        _ if state.depth_test == 0 => None,
        vk::CompareOp::LESS | vk::CompareOp::LESS_OR_EQUAL => Some(raster::Nearer::Less),
        vk::CompareOp::GREATER | vk::CompareOp::GREATER_OR_EQUAL => Some(raster::Nearer::Greater),
        _ => None,
    };
    let decides_alone =
        binary_flags & WJ_BINARY_TESTS_EARLY != 0 && state.stencil_test == 0 && state.depth_bounds_test == 0;
    let is_opaque = binary_flags & WJ_BINARY_OPAQUE != 0 && context.samples_passed.is_none();
    raster::DepthTest { passes, writes: state.depth_write != 0, decides_alone, is_opaque }
}

fn vertex_state(call: &Call<'_>) -> wj::VertexState {
    let buffer = |binding: usize| {
        let (address, size) = call.draw.inputs.buffers[binding];
        wj::VertexBuffer {
            address,
            bytes: size.try_into().unwrap_or(u32::MAX),
            stride: call.draw.state.input.strides[binding],
        }
    };
    wj::VertexState { buffers: std::array::from_fn(buffer) }
}

fn fragment_state(call: &Call<'_>, context: &Context<'_>) -> wj::FragmentState {
    let (state, rendering) = (&*call.draw.state, context.rendering);
    let attachment = |texels: &Option<Texels>| {
        texels.as_ref().map_or_else(Default::default, |Texels { rows, samples, size, .. }| wj::Attachment {
            address: rows.region.address(),
            layer_pitch: rows.slice_pitch * u64::from(*samples),
            sample_pitch: rows.slice_pitch,
            row_pitch: rows.row_pitch as u32,
            rows: size[1],
        })
    };
    let [front, back] = state.fragment.stencil.map(|face: vk::StencilOpState| wj::StencilFace {
        fail_op: face.fail_op.as_raw() as u32,
        pass_op: face.pass_op.as_raw() as u32,
        depth_fail_op: face.depth_fail_op.as_raw() as u32,
        compare_op: face.compare_op.as_raw() as u32,
        compare_mask: face.compare_mask,
        write_mask: face.write_mask,
        reference: face.reference,
    });
    let (has_depth, has_stencil) = (rendering.depth.is_some(), rendering.stencil.is_some());
    wj::FragmentState {
        colors: rendering.colors.each_ref().map(attachment),
        depth: attachment(&rendering.depth),
        stencil: attachment(&rendering.stencil),
        blend_constants: state.output.blend_constants,
        depth_test: (has_depth && state.fragment.tests_depth).into(),
        depth_write: (has_depth && state.fragment.tests_depth && state.fragment.writes_depth).into(),
        depth_compare_op: state.fragment.depth_compare.as_raw() as u32,
        depth_bounds_test: (has_depth && state.fragment.tests_bounds).into(),
        depth_bounds: state.fragment.depth_bounds,
        stencil_test: (has_stencil && state.fragment.tests_stencil).into(),
        front,
        back,
    }
}

struct Shaders<'a> {
    runtime: &'a wj::Runtime,
    context: &'a Context<'a>,
    code: &'a Code,
    captures: &'a [Capture],
    root: Root,
    vertex: wj::VertexState,
    fragment: wj::FragmentState,
}

impl Shaders<'_> {
    fn thread<'s>(&self, scratch: &'s mut Scratch) -> Result<&'s mut ShaderThread> {
        match scratch {
            Some(thread) => Ok(thread),
            None => Ok(scratch.insert(ShaderThread::new(self.runtime)?)),
        }
    }
}

impl raster::Shaders for Shaders<'_> {
    type Scratch = Scratch;
    type Error = Error;

    fn shade_vertices(&self, scratch: &mut Scratch, ids: &raster::VertexIds<'_>, records: &mut [u32]) -> Result<()> {
        self.thread(scratch)?.shade_vertices(&self.code.first, &self.root, &self.vertex, ids, records)
    }

    fn shade_fragments(&self, scratch: &mut Scratch, fragments: &raster::Fragments<'_>) -> Result<()> {
        let Some(binary) = &self.code.fragment else { return Ok(()) };
        let counts = self.context.samples_passed.is_some();
        let passed = self.thread(scratch)?.shade_fragments(binary, &self.root, &self.fragment, fragments, counts)?;
        self.context.count_samples(passed);
        Ok(())
    }

    fn expect(&self, pixels: raster::Rect, layer: u32) {
        let ([left, top], [right, bottom]) = (pixels.min.map(|at| at as u32), pixels.max.map(|at| at as u32));
        let Rendering { colors, depth, stencil, .. } = self.context.rendering;
        let tested = [(depth, self.fragment.depth_test), (stencil, self.fragment.stencil_test)];
        let tested = tested.into_iter().filter_map(|(texels, is_on)| (is_on != 0).then_some(texels));
        tested.chain(colors).flatten().for_each(|texels| texels.prefetch(left..right, top..bottom, layer));
    }

    fn capture(&self, records: &[&[u32]]) {
        self.context.feedback.capture(self.captures, records);
    }
}
