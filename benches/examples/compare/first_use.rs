//! Uses a pipeline once, since drivers for the CPU compile only then.
//!
//! No shader may run, because no descriptor is bound: the dispatch has no workgroups, and the draw has one vertex of
//! a line or triangle. That is enough for lavapipe to compile every stage.

use ash::prelude::VkResult;
use ash::vk;
use serde_json::Value;
use std::time::Duration;
use wavejit_cli::replay::{Objects, timed};
use wavejit_runtime::fossilize::{Object, Recording, Tag, items};

const PIXEL: vk::Rect2D =
    vk::Rect2D { offset: vk::Offset2D { x: 0, y: 0 }, extent: vk::Extent2D { width: 1, height: 1 } };
/// Enough for any view mask that drivers take.
const LAYERS: u32 = 8;
const VERTEX_BUFFERS: usize = 16;

/// Fossilize's JSON of what a draw has to match.
pub struct Draw {
    pipeline: Value,
    render_pass: Value,
}

/// Makes the topology one of which a single vertex draws nothing. `None` for compute.
pub fn prepare(recording: &mut Recording) -> Option<Draw> {
    let mut draw = None;
    let mut render_pass = Value::Null;
    for (tag, _, object) in &mut recording.objects {
        match (tag, object) {
            (Tag::RenderPass, Object::Info(info) | Object::RenderPass2(info)) => render_pass = info.clone(),
            (Tag::GraphicsPipeline, Object::Info(info)) => {
                if let Some(topology) =
                    info.pointer_mut("/inputAssemblyState/topology").filter(|topology| **topology == 0)
                {
                    *topology = vk::PrimitiveTopology::LINE_LIST.as_raw().into();
                }
                // A pipeline that links libraries has its state in those, which come before it.
                let merged = draw.get_or_insert_with(|| Value::Object(Default::default()));
                for (name, value) in info.as_object().into_iter().flatten() {
                    match (&mut merged[name], value) {
                        (Value::Array(known), Value::Array(more)) => known.extend(more.iter().cloned()),
                        (known, _) if known.is_null() || *known == 0 => *known = value.clone(),
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }
    draw.map(|pipeline| Draw { pipeline, render_pass })
}

/// The CPU time from recording the commands to their end.
pub fn time(objects: &Objects, draw: Option<&Draw>) -> VkResult<Duration> {
    let (calls, mut time) = (&objects.device.calls, Duration::ZERO);
    let mut scene = Scene { calls, undo: Vec::new() };
    // SAFETY: the structures are complete, and `scene` keeps each object until the queue is idle. Unbound descriptors
    // and unset dynamic state are against Vulkan's rules, and a driver that minds brings down only its worker.
    unsafe {
        let pool = calls.create_command_pool(&Default::default(), None)?;
        scene.undo.push(Box::new(move |calls| calls.destroy_command_pool(pool, None)));
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        let commands = calls.allocate_command_buffers(&info)?[0];
        calls.begin_command_buffer(commands, &Default::default())?;
        match draw {
            Some(draw) => scene.draw(commands, objects, draw, &mut time)?,
            None => timed(&mut time, || {
                let pipeline = objects.last(Tag::ComputePipeline).unwrap_or_default();
                calls.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipeline);
                calls.cmd_dispatch(commands, 0, 0, 0);
            }),
        }
        timed(&mut time, || {
            let queue = calls.get_device_queue(0, 0);
            calls.end_command_buffer(commands)?;
            calls.queue_submit(queue, &[vk::SubmitInfo::default().command_buffers(&[commands])], vk::Fence::null())?;
            calls.queue_wait_idle(queue)
        })?;
    }
    Ok(time)
}

type Undo = Box<dyn FnOnce(&ash::Device)>;

/// The objects that one use needs.
struct Scene<'a> {
    calls: &'a ash::Device,
    undo: Vec<Undo>,
}

impl Drop for Scene<'_> {
    fn drop(&mut self) {
        self.undo.drain(..).rev().for_each(|undo| undo(self.calls));
    }
}

fn number(value: &Value) -> u32 {
    value.as_u64().unwrap_or(0) as u32
}

impl Scene<'_> {
    /// # Safety
    /// As in `time`, with `commands` recording.
    unsafe fn draw(
        &mut self,
        commands: vk::CommandBuffer,
        objects: &Objects,
        draw: &Draw,
        time: &mut Duration,
    ) -> VkResult<()> {
        let calls = self.calls;
        let topology =
            vk::PrimitiveTopology::from_raw(number(&draw.pipeline["inputAssemblyState"]["topology"]).max(1) as i32);
        // SAFETY: the caller's promise.
        unsafe {
            let buffer = self.vertex_buffer()?;
            let mut draw_nothing = || {
                timed(time, || {
                    let pipeline = objects.last(Tag::GraphicsPipeline).unwrap_or_default();
                    let viewport = vk::Viewport::default().width(1.0).height(1.0).max_depth(1.0);
                    calls.cmd_set_viewport_with_count(commands, &[viewport]);
                    calls.cmd_set_scissor_with_count(commands, &[PIXEL]);
                    calls.cmd_set_primitive_topology(commands, topology);
                    calls.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, pipeline);
                    calls.cmd_bind_vertex_buffers(commands, 0, &[buffer; VERTEX_BUFFERS], &[0; VERTEX_BUFFERS]);
                    calls.cmd_draw(commands, 1, 1, 0, 0);
                });
            };
            let Some(pass) = objects.last(Tag::RenderPass) else {
                self.begin_rendering(commands, &draw.pipeline)?;
                draw_nothing();
                calls.cmd_end_rendering(commands);
                return Ok(());
            };
            self.begin_render_pass(commands, pass, &draw.render_pass)?;
            for subpass in 0..items(&draw.render_pass["subpasses"]).len() as u32 {
                if subpass > 0 {
                    calls.cmd_next_subpass(commands, vk::SubpassContents::INLINE);
                }
                if subpass == number(&draw.pipeline["subpass"]) {
                    draw_nothing();
                }
            }
            calls.cmd_end_render_pass(commands);
        }
        Ok(())
    }

    /// # Safety
    /// As for `draw`.
    unsafe fn begin_render_pass(
        &mut self,
        commands: vk::CommandBuffer,
        pass: vk::RenderPass,
        recorded: &Value,
    ) -> VkResult<()> {
        let view = |attachment: &Value| self.attachment(number(&attachment["format"]), number(&attachment["samples"]));
        let views = items(&recorded["attachments"]).iter().map(view).collect::<VkResult<Vec<_>>>()?;
        let info =
            vk::FramebufferCreateInfo::default().render_pass(pass).attachments(&views).width(1).height(1).layers(1);
        let clears = vec![vk::ClearValue::default(); views.len()];
        // SAFETY: the caller's promise.
        unsafe {
            let framebuffer = self.calls.create_framebuffer(&info, None)?;
            self.undo.push(Box::new(move |calls| calls.destroy_framebuffer(framebuffer, None)));
            let info = vk::RenderPassBeginInfo::default().render_pass(pass).framebuffer(framebuffer).render_area(PIXEL);
            self.calls.cmd_begin_render_pass(commands, &info.clear_values(&clears), vk::SubpassContents::INLINE);
        }
        Ok(())
    }

    /// # Safety
    /// As for `draw`.
    unsafe fn begin_rendering(&mut self, commands: vk::CommandBuffer, pipeline: &Value) -> VkResult<()> {
        let is_rendering = |next: &&Value| next["sType"] == vk::StructureType::PIPELINE_RENDERING_CREATE_INFO.as_raw();
        let size = |next: &&Value| {
            items(&next["colorAttachmentFormats"]).len() + number(&next["depthAttachmentFormat"]) as usize
        };
        let rendering = items(&pipeline["pNext"]).iter().filter(is_rendering).max_by_key(size).unwrap_or(&Value::Null);
        let samples = number(&pipeline["multisampleState"]["rasterizationSamples"]);
        let mut attachment = |format: u32| -> VkResult<_> {
            let view = if format == 0 { vk::ImageView::null() } else { self.attachment(format, samples)? };
            Ok(vk::RenderingAttachmentInfo::default().image_view(view).image_layout(vk::ImageLayout::GENERAL))
        };
        let colors = items(&rendering["colorAttachmentFormats"]).iter().map(number).map(&mut attachment);
        let colors = colors.collect::<VkResult<Vec<_>>>()?;
        let formats = ["depthAttachmentFormat", "stencilAttachmentFormat"].map(|name| number(&rendering[name]));
        let both = attachment(formats[0].max(formats[1]))?;
        let [depth, stencil] = formats.map(|format| if format == 0 { Default::default() } else { both });
        let info =
            vk::RenderingInfo::default().render_area(PIXEL).layer_count(1).view_mask(number(&rendering["viewMask"]));
        let info = info.color_attachments(&colors).depth_attachment(&depth).stencil_attachment(&stencil);
        // SAFETY: the caller's promise.
        unsafe { self.calls.cmd_begin_rendering(commands, &info) };
        Ok(())
    }

    fn attachment(&mut self, format: u32, samples: u32) -> VkResult<vk::ImageView> {
        use vk::{Format, ImageAspectFlags as Aspects, ImageUsageFlags as Usage};
        let format = Format::from_raw(format as i32);
        let aspects = match format {
            Format::D16_UNORM | Format::X8_D24_UNORM_PACK32 | Format::D32_SFLOAT => Aspects::DEPTH,
            Format::D16_UNORM_S8_UINT | Format::D24_UNORM_S8_UINT | Format::D32_SFLOAT_S8_UINT => {
                Aspects::DEPTH | Aspects::STENCIL
            }
            Format::S8_UINT => Aspects::STENCIL,
            _ => Aspects::COLOR,
        };
        let usage = if aspects == Aspects::COLOR { Usage::COLOR_ATTACHMENT } else { Usage::DEPTH_STENCIL_ATTACHMENT };
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(format)
            .extent(PIXEL.extent.into());
        let info = info.mip_levels(1).array_layers(LAYERS).samples(vk::SampleCountFlags::from_raw(samples.max(1)));
        let range = vk::ImageSubresourceRange::default().aspect_mask(aspects).level_count(1).layer_count(LAYERS);
        // SAFETY: the structures are complete, and each object is destroyed once, after the queue is idle.
        unsafe {
            let image = self.calls.create_image(&info.usage(usage | Usage::INPUT_ATTACHMENT), None)?;
            self.undo.push(Box::new(move |calls| calls.destroy_image(image, None)));
            let memory = self.memory(self.calls.get_image_memory_requirements(image))?;
            self.calls.bind_image_memory(image, memory, 0)?;
            let info = vk::ImageViewCreateInfo::default().image(image).view_type(vk::ImageViewType::TYPE_2D_ARRAY);
            let view = self.calls.create_image_view(&info.format(format).subresource_range(range), None)?;
            self.undo.push(Box::new(move |calls| calls.destroy_image_view(view, None)));
            Ok(view)
        }
    }

    fn vertex_buffer(&mut self) -> VkResult<vk::Buffer> {
        let info = vk::BufferCreateInfo::default().size(4096).usage(vk::BufferUsageFlags::VERTEX_BUFFER);
        // SAFETY: as in `attachment`.
        unsafe {
            let buffer = self.calls.create_buffer(&info, None)?;
            self.undo.push(Box::new(move |calls| calls.destroy_buffer(buffer, None)));
            let memory = self.memory(self.calls.get_buffer_memory_requirements(buffer))?;
            self.calls.bind_buffer_memory(buffer, memory, 0).map(|()| buffer)
        }
    }

    fn memory(&mut self, needs: vk::MemoryRequirements) -> VkResult<vk::DeviceMemory> {
        let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size);
        // SAFETY: as in `attachment`.
        unsafe {
            let memory =
                self.calls.allocate_memory(&info.memory_type_index(needs.memory_type_bits.trailing_zeros()), None)?;
            self.undo.push(Box::new(move |calls| calls.free_memory(memory, None)));
            Ok(memory)
        }
    }
}
