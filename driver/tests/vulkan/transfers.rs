//! Copies, fills and clears, and memory from the host.

use crate::harness::*;
use ash::vk::{self, ImageLayout};

fn counting(count: u32) -> Vec<u32> {
    (1..=count).collect()
}

#[test]
fn buffers_are_filled_updated_and_copied_in_order() {
    on_one_target(|gpu| unsafe {
        let (source, target) = (gpu.buffer(&counting(4)), gpu.buffer(&[0; 3000]));
        gpu.run(|commands| {
            gpu.cmd_fill_buffer(commands, target.handle, 4, vk::WHOLE_SIZE, 9);
            gpu.cmd_update_buffer(commands, source.handle, 4, &[5, 0, 0, 0]);
            gpu.barrier(commands);
            gpu.cmd_copy_buffer(
                commands,
                source.handle,
                target.handle,
                &[vk::BufferCopy { src_offset: 0, dst_offset: 8, size: 8 }],
            );
            let regions = [vk::BufferCopy2::default().src_offset(12).dst_offset(21).size(1)];
            let info = vk::CopyBufferInfo2::default().src_buffer(source.handle).dst_buffer(target.handle);
            gpu.cmd_copy_buffer2(commands, &info.regions(&regions));
        });
        assert_eq!(target.read()[..6], [0, 9, 1, 5, 9, 0x409]);
        assert_eq!(target.read()[6..], [9; 2994]);
    });
}

#[test]
fn a_copy_past_the_end_is_refused_when_recorded() {
    unvalidated(|gpu| unsafe {
        let (source, target) = (gpu.buffer(&[1; 8]), gpu.buffer(&[0; 4]));
        let recorded = gpu.try_record(vk::CommandBufferLevel::PRIMARY, |commands| {
            gpu.cmd_copy_buffer(commands, source.handle, target.handle, &[vk::BufferCopy::default().size(32)]);
        });
        assert!(recorded.is_err());
        assert!(messages().contains("32 bytes at offset 0 do not fit in 16 bytes"), "{}", messages());
    });
}

#[test]
fn secondary_and_reused_command_buffers_run() {
    on_one_target(|gpu| unsafe {
        let buffer = gpu.buffer(&[1, 2, 3]);
        let shift = |commands, to: u64| {
            let step = vk::BufferCopy { src_offset: to - 4, dst_offset: to, size: 4 };
            gpu.cmd_copy_buffer(commands, buffer.handle, buffer.handle, &[step]);
            gpu.barrier(commands);
        };
        let secondary = gpu.try_record(vk::CommandBufferLevel::SECONDARY, |commands| shift(commands, 8)).unwrap();
        let primary = gpu.record(|commands| {
            gpu.cmd_execute_commands(commands, &[secondary]);
            shift(commands, 4);
        });
        for expected in [[1, 1, 2], [1, 1, 1]] {
            gpu.wait_for_fences(&[gpu.submit(primary)], true, u64::MAX).unwrap();
            assert_eq!(buffer.read(), expected);
        }
    });
}

#[test]
fn levels_and_layers_do_not_overlap() {
    on_one_target(|gpu| {
        let image = gpu.image(vk::Format::R32_UINT, [70, 5, 1], 4, 3);
        let levels = [[70, 5], [35, 2], [17, 1], [8, 1]].into_iter().zip(0..).map(|([width, height], level)| {
            let texels: Vec<u32> = counting(width * height * 3).iter().map(|texel| level << 16 | texel).collect();
            (Image::region(Image::layers(level, 0, 3), [width, height, 1]), texels)
        });
        levels.clone().for_each(|(region, texels)| gpu.upload(&image, region, &texels));
        levels.for_each(|(region, texels)| assert_eq!(gpu.download(&image, region), texels));
    });
}

#[test]
fn a_box_is_copied_with_the_buffers_pitches() {
    on_one_target(|gpu| unsafe {
        let image = gpu.image(vk::Format::R32_UINT, [4, 3, 3], 1, 1);
        let corner = Image::region(Image::layers(0, 0, 1), [2, 2, 2]).image_offset(vk::Offset3D { x: 2, y: 1, z: 1 });
        gpu.upload(&image, corner.buffer_offset(4).buffer_row_length(3).buffer_image_height(4), &counting(18));
        assert_eq!(gpu.download(&image, corner), [2, 3, 5, 6, 14, 15, 17, 18]);

        let layout = gpu.get_image_subresource_layout(
            image.handle,
            vk::ImageSubresource::default().aspect_mask(vk::ImageAspectFlags::COLOR),
        );
        let mapped = gpu.map_memory(image.memory, layout.offset, layout.size, Default::default()).unwrap();
        assert_eq!(
            *mapped.byte_add((2 * layout.depth_pitch + 2 * layout.row_pitch + 3 * 4) as usize).cast::<u32>(),
            18
        );
    });
}

#[test]
fn slices_are_copied_to_layers() {
    on_one_target(|gpu| unsafe {
        let volume = gpu.image(vk::Format::R32_UINT, [2, 1, 3], 1, 1);
        let array = gpu.image(vk::Format::R8G8B8A8_UNORM, [2, 1, 1], 1, 4);
        gpu.upload(&volume, Image::region(Image::layers(0, 0, 1), [2, 1, 3]), &counting(6));
        let regions = [vk::ImageCopy2::default()
            .src_subresource(Image::layers(0, 0, 1))
            .src_offset(vk::Offset3D { x: 0, y: 0, z: 1 })
            .dst_subresource(Image::layers(0, 2, 2))
            .extent(vk::Extent3D { width: 2, height: 1, depth: 2 })];
        let info = vk::CopyImageInfo2::default().src_image(volume.handle).dst_image(array.handle).regions(&regions);
        let info = info.src_image_layout(ImageLayout::GENERAL).dst_image_layout(ImageLayout::GENERAL);
        gpu.run(|commands| gpu.cmd_copy_image2(commands, &info));
        assert_eq!(gpu.download(&array, Image::region(Image::layers(0, 2, 2), [2, 1, 1])), [3, 4, 5, 6]);
    });
}

#[test]
fn a_clear_encodes_its_colour_and_keeps_to_its_range() {
    on_one_target(|gpu| unsafe {
        let image = gpu.image(vk::Format::R8G8B8A8_UNORM, [4, 2, 1], 2, 2);
        gpu.run(|commands| {
            let clear = |float32, range| {
                gpu.cmd_clear_color_image(
                    commands,
                    image.handle,
                    ImageLayout::GENERAL,
                    &vk::ClearColorValue { float32 },
                    &[range],
                );
                gpu.barrier(commands);
            };
            clear([1.0, 0.0, 0.2, 2.0], Image::ALL);
            clear([0.0, 1.0, 0.0, 0.0], Image::ALL.base_mip_level(1).base_array_layer(1));
        });
        assert_eq!(gpu.download(&image, Image::region(Image::layers(0, 0, 2), [4, 2, 1])), [0xff33_00ff; 16]);
        assert_eq!(
            gpu.download(&image, Image::region(Image::layers(1, 0, 2), [2, 1, 1])),
            [0xff33_00ff, 0xff33_00ff, 0xff00, 0xff00]
        );
    });
}

#[test]
fn a_shader_writes_imported_host_memory() {
    #[repr(align(64))]
    struct Lines([u32; 32]);
    on_each_target(|gpu| unsafe {
        let (mut lines, kind) = (Box::new(Lines([5; 32])), vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT);
        let mut import =
            vk::ImportMemoryHostPointerInfoEXT::default().handle_type(kind).host_pointer(lines.0.as_mut_ptr().cast());
        let memory = gpu
            .allocate_memory(&vk::MemoryAllocateInfo::default().allocation_size(128).push_next(&mut import), None)
            .unwrap();
        let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(kind);
        let info = vk::BufferCreateInfo::default()
            .size(8)
            .usage(vk::BufferUsageFlags::STORAGE_BUFFER)
            .push_next(&mut external);
        let buffer = gpu.create_buffer(&info, None).unwrap();
        gpu.bind_buffer_memory(buffer, memory, 64).unwrap();
        let (layout, set) = gpu.storage_set(&[vk::DescriptorBufferInfo { buffer, offset: 0, range: 8 }]);
        gpu.run_one_group(
            gpu.kernel("layout(binding = 0) buffer B { uint a, b; }; void main() { b = a * 3; }", &[layout]),
            &[set],
        );
        gpu.free_memory(memory, None);
        assert_eq!(lines.0[16..19], [5, 15, 5]);
    });
}
