//! Transfers that do more than copy: blits, compressed blocks, and the two planes of depth and stencil.

use crate::harness::*;
use ash::vk::{self, Filter, Format, ImageAspectFlags as Aspect};

fn region(size: [u32; 3]) -> vk::BufferImageCopy {
    Image::region(Image::layers(0, 0, 1), size)
}

/// The target's texels, after a blit between these corners.
fn blit(gpu: &Gpu, source: &Image, corners: [[i32; 3]; 2], format: Format, size: [u32; 3], filter: Filter) -> Vec<u32> {
    let (target, layers) = (gpu.image(format, size, 1, 1), Image::layers(0, 0, 1));
    let offsets = |corners: [[i32; 3]; 2]| corners.map(|[x, y, z]| vk::Offset3D { x, y, z });
    let blit = vk::ImageBlit::default().src_subresource(layers).dst_subresource(layers);
    let blit = blit.src_offsets(offsets(corners)).dst_offsets(offsets([[0; 3], size.map(|side| side as i32)]));
    gpu.run(|commands| unsafe {
        gpu.cmd_blit_image(commands, source.handle, GENERAL, target.handle, GENERAL, &[blit], filter)
    });
    gpu.download(&target, region(size))
}

#[test]
fn a_blit_scales_flips_and_converts() {
    on_one_target(|gpu| {
        let source = gpu.image(Format::R8G8B8A8_UNORM, [2, 2, 1], 1, 1);
        gpu.upload(&source, region([2, 2, 1]), &[0x10, 0x50, 0x2000, 0xff00_00c8]);
        let (same, swapped) = (source.format, Format::B8G8R8A8_UNORM);
        let flipped = [[2, 2, 0], [0, 0, 1]];
        assert_eq!(blit(gpu, &source, flipped, same, [2, 2, 1], Filter::NEAREST), [0xff00_00c8, 0x2000, 0x50, 0x10]);
        let top = [[0; 3], [2, 1, 1]];
        assert_eq!(
            blit(gpu, &source, top, swapped, [4, 1, 1], Filter::NEAREST),
            [0x10, 0x10, 0x50, 0x50].map(|red| red << 16)
        );
        assert_eq!(blit(gpu, &source, top, same, [4, 1, 1], Filter::LINEAR), [0x10, 0x20, 0x40, 0x50]);
        assert_eq!(blit(gpu, &source, [[0; 3], [2, 2, 1]], same, [1; 3], Filter::LINEAR), [0x4000_084a]);
    });
}

/// Threads share these by rows.
#[test]
fn large_transfers_reach_every_row() {
    on_one_target(|gpu| unsafe {
        let (format, size @ [width, height, _]) = (Format::R8G8B8A8_UNORM, [512, 333, 1]);
        let (image, texels) = (gpu.image(format, size, 1, 1), Vec::from_iter(0..width * height));
        gpu.upload(&image, region(size), &texels);
        let flipped = blit(gpu, &image, [[0, height as i32, 0], [width as i32, 0, 1]], format, size, Filter::NEAREST);
        assert!(flipped.chunks(width as usize).rev().eq(texels.chunks(width as usize)));

        let info = Image::info(format, size, 1, 1).samples(vk::SampleCountFlags::TYPE_4);
        let (samples, layers) = (gpu.image_of(info), Image::layers(0, 0, 1));
        let resolve = vk::ImageResolve::default().src_subresource(layers).dst_subresource(layers);
        gpu.run(|commands| {
            let color = vk::ClearColorValue { float32: [1.0, 0.2, 0.0, 1.0] };
            gpu.cmd_clear_color_image(commands, samples.handle, GENERAL, &color, &[Image::ALL]);
            gpu.barrier(commands);
            let regions = [resolve.extent(region(size).image_extent)];
            gpu.cmd_resolve_image(commands, samples.handle, GENERAL, image.handle, GENERAL, &regions);
        });
        assert!(gpu.download(&image, region(size)) == vec![0xff00_33ff; texels.len()]);
    });
}

#[test]
fn a_blit_filters_depth_slices_and_srgb_as_light() {
    on_one_target(|gpu| {
        let source = gpu.image_of(Image::info(Format::R8G8B8A8_SRGB, [1, 1, 4], 1, 1));
        gpu.upload(&source, region([1, 1, 4]), &[0, 0xff, 0xff, 0xff]);
        let red = blit(gpu, &source, [[0; 3], [1, 1, 4]], Format::R32_SFLOAT, [1, 1, 2], Filter::LINEAR);
        assert_eq!(red, [0.5, 1.0].map(f32::to_bits));
    });
}

#[test]
fn compressed_blocks_are_sampled_and_copied_back() {
    // Red and blue as end points, with a row of each of the four mixes; then transparent black.
    const BLOCKS: [u32; 4] = [0x001f_f800, 0xffaa_5500, 0xf800_001f, 0xffff_ffff];
    on_each_target(|gpu| unsafe {
        let image = gpu.image_of(Image::info(Format::BC1_RGBA_UNORM_BLOCK, [12, 7, 1], 2, 1));
        let level = Image::region(Image::layers(1, 0, 1), [6, 3, 1]);
        gpu.upload(&image, level, &BLOCKS);
        assert_eq!(gpu.download(&image, level)[..4], BLOCKS);

        let kind = vk::DescriptorType::COMBINED_IMAGE_SAMPLER;
        let layout = gpu.set_layout(&[binding(0, kind, 1)]);
        let (set, sampler) = (gpu.set(layout), gpu.create_sampler(&Default::default(), None).unwrap());
        gpu.write_image(set, 0, kind, gpu.view(&image, vk::ImageViewType::TYPE_2D, Image::ALL).sampler(sampler));
        let fragment = "layout(binding = 0) uniform sampler2D image; layout(location = 0) out uint color;
            void main() { color = packUnorm4x8(texelFetch(image, ivec2(gl_FragCoord) % ivec2(6, 3), 1)); }";
        let pipeline = gpu.graphics(&Recipe { sets: &[layout], ..Recipe::new(COVER, fragment) });
        let pixels = gpu.paint(&gpu.canvas(Format::R32_UINT), |commands| {
            gpu.bind(commands, pipeline, &[set], &[]);
            gpu.cover(commands, pipeline, 0.0);
        });
        let rows = [0xff00_00ff, 0xffff_0000, 0xff55_00aa];
        assert_eq!(pixels, picture(|x, y| if x % 6 < 4 { rows[y as usize % 3] } else { 0 }));
    });
}

#[test]
fn a_view_reads_compressed_blocks_with_its_own_sign() {
    on_each_target(|gpu| unsafe {
        let formats = [Format::BC4_UNORM_BLOCK, Format::BC4_SNORM_BLOCK];
        let kind = vk::DescriptorType::COMBINED_IMAGE_SAMPLER;
        let layout = gpu.set_layout(&[
            binding(0, kind, 1),
            binding(1, kind, 1),
            binding(2, vk::DescriptorType::STORAGE_BUFFER, 1),
        ]);
        let (set, out, sampler) =
            (gpu.set(layout), gpu.buffer(&[0; 2]), gpu.create_sampler(&Default::default(), None).unwrap());
        gpu.write_buffers(set, 2, vk::DescriptorType::STORAGE_BUFFER, &[out.whole()]);
        let source = "layout(binding = 0) uniform sampler2D without; layout(binding = 1) uniform sampler2D with;
            layout(binding = 2) buffer Out { ivec2 result; };
            void main() {
                result = ivec2(round(vec2(255, 127) * vec2(texelFetch(without, ivec2(1), 0).r, texelFetch(with, ivec2(1), 0).r)));
            }";
        let kernel = gpu.kernel(source, &[layout]);
        for own in formats {
            let image = gpu.image_of(Image::info(own, [4, 4, 1], 1, 1).flags(vk::ImageCreateFlags::MUTABLE_FORMAT));
            // Every texel is the first end point.
            gpu.upload(&image, region([4, 4, 1]), &[0xc0, 0]);
            for (number, format) in (0..).zip(formats) {
                let view = gpu.view(&Image { format, ..image }, vk::ImageViewType::TYPE_2D, Image::ALL);
                gpu.write_image(set, number, kind, view.sampler(sampler));
            }
            gpu.run_one_group(kernel, &[set]);
            assert_eq!(out.read(), [0xc0, -0x40_i32 as u32], "{own:?}");
        }
    });
}

#[test]
fn depth_and_stencil_are_cleared_and_copied_apart() {
    on_one_target(|gpu| unsafe {
        for (format, half) in [(Format::D24_UNORM_S8_UINT, 0x80_0000), (Format::D32_SFLOAT_S8_UINT, 0x3f00_0000)] {
            let [first, second] = [(); 2].map(|()| gpu.canvas(format).image);
            let both = Aspect::DEPTH | Aspect::STENCIL;
            let plane = |aspect| Image::region(Image::layers(0, 0, 1).aspect_mask(aspect), [4, 1, 1]);
            gpu.run(|commands| {
                let value = vk::ClearDepthStencilValue { depth: 0.5, stencil: 0x1ab };
                gpu.cmd_clear_depth_stencil_image(
                    commands,
                    first.handle,
                    GENERAL,
                    &value,
                    &[Image::ALL.aspect_mask(both)],
                );
                gpu.barrier(commands);
            });
            gpu.upload(
                &first,
                plane(Aspect::STENCIL).image_extent(vk::Extent3D { width: 2, height: 1, depth: 1 }),
                &[0x0201],
            );
            let copy = vk::ImageCopy::default().extent(WHOLE.extent.into());
            let copy =
                copy.src_subresource(plane(both).image_subresource).dst_subresource(plane(both).image_subresource);
            gpu.run(|commands| gpu.cmd_copy_image(commands, first.handle, GENERAL, second.handle, GENERAL, &[copy]));
            assert_eq!(gpu.download(&second, plane(Aspect::DEPTH)), [half; 4]);
            assert_eq!(gpu.download(&second, plane(Aspect::STENCIL))[0], 0xabab_0201);
        }
    });
}
