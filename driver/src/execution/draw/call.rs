//! One draw of one view, with its counts known, and what the rasterizer is told of it.

use super::feedback::Feedback;
use crate::error::{Error, Result};
use crate::execution::command::{Counts, Draw, Span};
use crate::execution::rendering::Rendering;
use crate::wj::Root;
use ash::vk::{self, PrimitiveTopology as Topology};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use wavejit_raster as raster;

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub draw: &'a Draw,
    pub span: Span,
    /// Its place among the draws of an indirect command.
    pub index: u32,
    /// With multiview, the vertex shader makes this the layer.
    pub view: u32,
}

/// What the calls that run together share.
pub struct Context<'a> {
    pub rendering: &'a Rendering,
    pub feedback: &'a Feedback,
    /// `None` outside an occlusion query.
    pub samples_passed: Option<&'a AtomicU64>,
}

impl Context<'_> {
    pub fn count_samples(&self, passed: u32) {
        self.samples_passed.inspect(|total| _ = total.fetch_add(passed.into(), Relaxed));
    }

    /// Cut to the attachments, so that no program's mistake can reach past them.
    pub fn target(&self) -> raster::Target {
        let area = &self.rendering.area;
        let least =
            |axis: usize| self.rendering.attachments().map(|texels| texels.size[axis]).min().unwrap_or(i32::MAX as u32);
        let attached = raster::Rect { min: [0; 2], max: [least(0) as i32, least(1) as i32] };
        let layers = if area.view_mask == 0 { area.layers.end } else { u32::BITS };
        raster::Target { area: rect(area.rect).intersection(attached), layers: layers.min(least(2)) }
    }
}

/// Reads the counts of a command's draws.
pub fn spans(draw: &Draw) -> impl Iterator<Item = Span> {
    let draws = match &draw.counts {
        Counts::Direct(_) | Counts::Captured { .. } => 1,
        Counts::Indirect(draws) => {
            draws.count.as_ref().map_or(u32::MAX, |count| count.words::<1>(0)[0]).min(draws.max_count)
        }
    };
    (0..draws).map(move |index| match &draw.counts {
        Counts::Direct(span) => *span,
        Counts::Captured { span, counter, skipped_bytes, stride } => {
            let bytes = counter.words::<1>(0)[0].saturating_sub(*skipped_bytes);
            Span { count: bytes.checked_div(*stride).unwrap_or(0), ..*span }
        }
        Counts::Indirect(draws) => {
            let offset = u64::from(index) * u64::from(draws.stride);
            if draw.is_indexed {
                let [count, instances, first_index, base_vertex, first_instance] = draws.records.words(offset);
                Span { count, instances, first_index, base_vertex, first_instance }
            } else {
                let [count, instances, base_vertex, first_instance] = draws.records.words(offset);
                Span { count, instances, first_index: 0, base_vertex, first_instance }
            }
        }
    })
}

impl<'a> Call<'a> {
    pub fn root(&self) -> Root {
        let mut root = self.draw.arguments.root.clone();
        root.set_draw([self.span.base_vertex, self.span.first_instance, self.index, self.view]);
        root
    }

    /// `record` and `quads_per_wave` describe the shaders.
    pub fn with_shaders<S>(
        &self,
        shaders: S,
        record: raster::Record,
        quads_per_wave: usize,
        context: &Context<'_>,
    ) -> Result<raster::Draw<'a, S>> {
        let state = &*self.draw.state;
        if context.rendering.attachments().any(|texels| texels.samples != state.output.samples)
            && !state.raster.discards
        {
            return Err(Error::misuse("a pipeline and its attachments have different sample counts"));
        }
        let viewport = |(viewport, &scissor): (&vk::Viewport, &vk::Rect2D)| raster::Viewport {
            origin: [viewport.x, viewport.y],
            size: [viewport.width, viewport.height],
            depth: [viewport.min_depth, viewport.max_depth],
            scissor: rect(scissor),
        };
        let depth_bits = context.rendering.depth.as_ref().and_then(|depth| match depth.format {
            vk::Format::D16_UNORM => Some(16),
            vk::Format::X8_D24_UNORM_PACK32 => Some(24),
            _ => None,
        });
        let bias = state.raster.depth_bias;
        let state = raster::State {
            topology: topology(state.input.topology)?,
            provoking_last: state.raster.provoking_vertex == vk::ProvokingVertexModeEXT::LAST_VERTEX,
            record,
            captures: context.feedback.is_active(),
            discards: state.raster.discards || state.raster.viewport_count == 0,
            viewports: state
                .raster
                .viewports
                .iter()
                .zip(&state.raster.scissors)
                .take(state.raster.viewport_count)
                .map(viewport)
                .collect(),
            clips_depth: state.raster.clips_depth.unwrap_or(!state.raster.clamps_depth),
            depth_from_minus_one: state.raster.depth_from_minus_one,
            clamps_depth: state.raster.clamps_depth,
            depth_bias: state.raster.has_depth_bias.then_some(raster::DepthBias {
                constant: bias.constant,
                slope: bias.slope,
                clamp: bias.clamp,
                depth_bits,
            }),
            depth_test: raster::DepthTest::default(),
            front_is_clockwise: state.raster.front_face == vk::FrontFace::CLOCKWISE,
            culls_front: state.raster.cull_mode.contains(vk::CullModeFlags::FRONT),
            culls_back: state.raster.cull_mode.contains(vk::CullModeFlags::BACK),
            polygon_mode: match state.raster.polygon_mode {
                vk::PolygonMode::LINE => raster::PolygonMode::Line,
                vk::PolygonMode::POINT => raster::PolygonMode::Point,
                _ => raster::PolygonMode::Fill,
            },
            line_width: state.raster.line_width,
            multisampled: state.output.samples > 1,
            sample_mask: state.output.sample_mask,
            quads_per_wave,
        };
        Ok(raster::Draw { shaders, vertices: self.vertices(), instances: self.span.instances, state })
    }

    fn vertices(&self) -> raster::Vertices<'a> {
        let (Draw { inputs, state, is_indexed, .. }, Span { count, first_index, .. }) = (self.draw, self.span);
        if !is_indexed {
            return raster::Vertices::Sequence { count };
        }
        let first = first_index as usize;
        let indices = match (&inputs.indices, inputs.index_type) {
            (None, _) => raster::Indices::U32(&[]),
            (Some(region), vk::IndexType::UINT16) => raster::Indices::U16(region.indices(first)),
            (Some(region), vk::IndexType::UINT32) => raster::Indices::U32(region.indices(first)),
            (Some(region), _) => raster::Indices::U8(region.indices(first)),
        };
        raster::Vertices::Indexed { indices, count, restart: state.input.restarts }
    }
}

fn rect(vk::Rect2D { offset, extent }: vk::Rect2D) -> raster::Rect {
    let max = [offset.x.saturating_add_unsigned(extent.width), offset.y.saturating_add_unsigned(extent.height)];
    raster::Rect { min: [offset.x, offset.y], max }
}

fn topology(topology: Topology) -> Result<raster::Topology> {
    Ok(match topology {
        Topology::POINT_LIST => raster::Topology::Points,
        Topology::LINE_LIST => raster::Topology::Lines,
        Topology::LINE_STRIP => raster::Topology::LineStrip,
        Topology::TRIANGLE_LIST => raster::Topology::Triangles,
        Topology::TRIANGLE_STRIP => raster::Topology::TriangleStrip,
        Topology::TRIANGLE_FAN => raster::Topology::TriangleFan,
        Topology::LINE_LIST_WITH_ADJACENCY => raster::Topology::LinesWithAdjacency,
        Topology::LINE_STRIP_WITH_ADJACENCY => raster::Topology::LineStripWithAdjacency,
        Topology::TRIANGLE_LIST_WITH_ADJACENCY => raster::Topology::TrianglesWithAdjacency,
        Topology::TRIANGLE_STRIP_WITH_ADJACENCY => raster::Topology::TriangleStripWithAdjacency,
        _ => return Err(Error::unsupported("patches")),
    })
}
