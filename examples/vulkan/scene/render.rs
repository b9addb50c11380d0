//! One frame of the scene.

use super::model::{BACKGROUND, Model, PAINT_SIDE, SIZE, Vertex};
use super::pipeline::{AREA, COLOR_FORMAT, DEPTH_FORMAT, Pipeline, SAMPLES};
use crate::Result;
use crate::gpu::Gpu;
use crate::resources::{Buffer, Image};
use ash::vk::{self, BufferUsageFlags, ImageLayout, ImageUsageFlags as Usage, PipelineBindPoint};
use std::time::{Duration, Instant};

const ONE_SAMPLE: vk::SampleCountFlags = vk::SampleCountFlags::TYPE_1;

/// The pixels, and how long drawing them took.
pub fn render(gpu: &Gpu, pipeline: &Pipeline<'_>, model: &Model) -> Result<(Vec<[u8; 3]>, Duration)> {
    let words =
        |&Vertex { position: p, normal: n, uv }: &Vertex| [p.x, p.y, p.z, n.x, n.y, n.z, uv.x, uv.y].map(f32::to_bits);
    let vertices =
        Buffer::new(gpu, BufferUsageFlags::VERTEX_BUFFER, &model.vertices.iter().flat_map(words).collect::<Vec<_>>())?;
    let indices = Buffer::new(gpu, BufferUsageFlags::INDEX_BUFFER, model.triangles.as_flattened())?;
    let paint = upload_paint(gpu, model)?;
    let color = Image::new(gpu, COLOR_FORMAT, SIZE, SAMPLES, Usage::COLOR_ATTACHMENT)?;
    let depth = Image::new(gpu, DEPTH_FORMAT, SIZE, SAMPLES, Usage::DEPTH_STENCIL_ATTACHMENT)?;
    let resolved = Image::new(gpu, COLOR_FORMAT, SIZE, ONE_SAMPLE, Usage::COLOR_ATTACHMENT | Usage::TRANSFER_SRC)?;

    let cleared = |image: &Image<'_>, value: vk::ClearValue| {
        let attachment =
            vk::RenderingAttachmentInfo::default().image_view(image.view).image_layout(ImageLayout::GENERAL);
        attachment.load_op(vk::AttachmentLoadOp::CLEAR).clear_value(value)
    };
    let colors = [cleared(&color, vk::ClearValue { color: vk::ClearColorValue { float32: BACKGROUND } })
        .resolve_mode(vk::ResolveModeFlags::AVERAGE)
        .resolve_image_view(resolved.view)
        .resolve_image_layout(ImageLayout::GENERAL)];
    let far = cleared(&depth, vk::ClearValue { depth_stencil: vk::ClearDepthStencilValue { depth: 1.0, stencil: 0 } });
    let rendering =
        vk::RenderingInfo::default().render_area(AREA).layer_count(1).color_attachments(&colors).depth_attachment(&far);
    let texture = [vk::DescriptorImageInfo::default().image_view(paint.view).image_layout(ImageLayout::GENERAL)];
    let texture = vk::WriteDescriptorSet::default()
        .descriptor_type(vk::DescriptorType::COMBINED_IMAGE_SAMPLER)
        .image_info(&texture);
    let camera = model.to_clip.to_cols_array().map(f32::to_ne_bytes);

    let (device, start) = (&gpu.device, Instant::now());
    // SAFETY: everything bound matches the pipeline, and outlives the commands.
    gpu.run(|commands| unsafe {
        device.cmd_begin_rendering(commands, &rendering);
        device.cmd_bind_pipeline(commands, PipelineBindPoint::GRAPHICS, pipeline.handle);
        gpu.push_descriptor.cmd_push_descriptor_set(
            commands,
            PipelineBindPoint::GRAPHICS,
            pipeline.layout,
            0,
            &[texture],
        );
        device.cmd_push_constants(commands, pipeline.layout, vk::ShaderStageFlags::VERTEX, 0, camera.as_flattened());
        device.cmd_bind_vertex_buffers(commands, 0, &[vertices.handle], &[0]);
        device.cmd_bind_index_buffer(commands, indices.handle, 0, vk::IndexType::UINT32);
        device.cmd_draw_indexed(commands, 3 * model.triangles.len() as u32, 1, 0, 0, 0);
        device.cmd_end_rendering(commands);
    })?;
    let time = start.elapsed();
    Ok((download(gpu, &resolved)?, time))
}

fn upload_paint<'a>(gpu: &'a Gpu, model: &Model) -> Result<Image<'a>> {
    let texels: Vec<u32> = model.paint.iter().map(|&texel| u32::from_ne_bytes(texel)).collect();
    let staged = Buffer::new(gpu, BufferUsageFlags::TRANSFER_SRC, &texels)?;
    let paint = Image::new(gpu, COLOR_FORMAT, [PAINT_SIDE; 2], ONE_SAMPLE, Usage::SAMPLED | Usage::TRANSFER_DST)?;
    // SAFETY: the buffer is as large as the image.
    gpu.run(|commands| unsafe {
        gpu.device.cmd_copy_buffer_to_image(
            commands,
            staged.handle,
            paint.handle,
            ImageLayout::GENERAL,
            &[paint.whole()],
        );
    })?;
    Ok(paint)
}

fn download(gpu: &Gpu, image: &Image<'_>) -> Result<Vec<[u8; 3]>> {
    let pixels = Buffer::new(gpu, BufferUsageFlags::TRANSFER_DST, &vec![0; (SIZE[0] * SIZE[1]) as usize])?;
    // SAFETY: the buffer is as large as the image.
    gpu.run(|commands| unsafe {
        gpu.device.cmd_copy_image_to_buffer(
            commands,
            image.handle,
            ImageLayout::GENERAL,
            pixels.handle,
            &[image.whole()],
        );
    })?;
    Ok(pixels.read()?.into_iter().map(u32::to_ne_bytes).map(|[red, green, blue, _]| [red, green, blue]).collect())
}
