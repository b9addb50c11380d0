//! Shaders and transfers agree on where texels are.

use crate::harness::*;
use ash::vk::{self, DescriptorType as Type, ImageViewType};

#[test]
fn a_shader_stores_to_one_level_and_some_layers() {
    on_each_target(|gpu| unsafe {
        let image = gpu.image(vk::Format::R32_UINT, [7, 5, 1], 3, 3);
        let clear = vk::ClearColorValue { uint32: [9; 4] };
        gpu.run(|commands| {
            gpu.cmd_clear_color_image(commands, image.handle, vk::ImageLayout::GENERAL, &clear, &[Image::ALL])
        });
        let layout = gpu.set_layout(&[binding(0, Type::STORAGE_IMAGE, 1)]);
        let (set, part) = (gpu.set(layout), Image::ALL.base_mip_level(1).level_count(1).base_array_layer(1));
        gpu.write_image(set, 0, Type::STORAGE_IMAGE, gpu.view(&image, ImageViewType::TYPE_2D_ARRAY, part));
        let source = "layout(local_size_x = 3, local_size_y = 2, local_size_z = 2) in;
            layout(binding = 0, r32ui) uniform uimage2DArray target;
            void main() {
                ivec3 at = ivec3(gl_LocalInvocationID), size = imageSize(target);
                imageStore(target, at, imageLoad(target, at) + gl_LocalInvocationIndex + 100 * size.x * size.y * size.z);
            }";
        gpu.run_one_group(gpu.kernel(source, &[layout]), &[set]);
        let expected: Vec<u32> = [9; 6].into_iter().chain(1209..1221).collect();
        assert_eq!(gpu.download(&image, Image::region(Image::layers(1, 0, 3), [3, 2, 1])), expected);
        assert_eq!(gpu.download(&image, Image::region(Image::layers(0, 0, 3), [7, 5, 1])), [9; 105]);
    });
}

#[test]
fn samplers_filter_wherever_they_are_bound() {
    on_each_target(|gpu| unsafe {
        let image = gpu.image(vk::Format::R32_SFLOAT, [2, 2, 1], 2, 1);
        gpu.upload(&image, Image::region(Image::layers(0, 0, 1), [2, 2, 1]), &[0.0, 4.0, 8.0, 12.0].map(f32::to_bits));
        gpu.upload(&image, Image::region(Image::layers(1, 0, 1), [1, 1, 1]), &[50_f32.to_bits()]);
        let [nearest, linear] = [vk::Filter::NEAREST, vk::Filter::LINEAR].map(|filter| {
            gpu.create_sampler(
                &vk::SamplerCreateInfo::default().mag_filter(filter).min_filter(filter).max_lod(1.0),
                None,
            )
            .unwrap()
        });
        let immutable = [linear];
        let layout = gpu.set_layout(&[
            binding(0, Type::STORAGE_BUFFER, 1),
            binding(1, Type::COMBINED_IMAGE_SAMPLER, 1).immutable_samplers(&immutable),
            binding(2, Type::COMBINED_IMAGE_SAMPLER, 1),
            binding(3, Type::SAMPLED_IMAGE, 1),
            binding(4, Type::SAMPLER, 1),
        ]);
        let (set, out, view) =
            (gpu.set(layout), gpu.buffer(&[0; 4]), gpu.view(&image, ImageViewType::TYPE_2D, Image::ALL));
        gpu.write_buffers(set, 0, Type::STORAGE_BUFFER, &[out.whole()]);
        gpu.write_image(set, 1, Type::COMBINED_IMAGE_SAMPLER, view.sampler(nearest));
        gpu.write_image(set, 2, Type::COMBINED_IMAGE_SAMPLER, view.sampler(nearest));
        gpu.write_image(set, 3, Type::SAMPLED_IMAGE, view);
        gpu.write_image(set, 4, Type::SAMPLER, vk::DescriptorImageInfo::default().sampler(linear));
        let source = "layout(binding = 0) buffer Out { vec4 result; };
            layout(binding = 1) uniform sampler2D fixed_linear;
            layout(binding = 2) uniform sampler2D nearest;
            layout(binding = 3) uniform texture2D picture;
            layout(binding = 4) uniform sampler linear;
            void main() {
                vec2 at = vec2(0.625, 0.25);
                result = vec4(textureLod(fixed_linear, at, 0).r, textureLod(nearest, at, 0).r,
                              textureLod(sampler2D(picture, linear), at.yx, 0).r, textureLod(nearest, at, 1).r);
            }";
        let kernel = gpu.kernel(source, &[layout]);
        gpu.run_one_group(kernel, &[set]);
        assert_eq!(out.read_floats(), [3.0, 4.0, 6.0, 50.0]);

        let mut largest = vk::SamplerReductionModeCreateInfo::default().reduction_mode(vk::SamplerReductionMode::MAX);
        let info = vk::SamplerCreateInfo::default().mag_filter(vk::Filter::LINEAR).min_filter(vk::Filter::LINEAR);
        let largest = gpu.create_sampler(&info.push_next(&mut largest), None).unwrap();
        gpu.write_image(set, 4, Type::SAMPLER, vk::DescriptorImageInfo::default().sampler(largest));
        gpu.run_one_group(kernel, &[set]);
        assert_eq!(out.read_floats()[2], 8.0);
    });
}

#[test]
fn texel_buffers_convert_and_start_at_their_offset() {
    on_each_target(|gpu| unsafe {
        let (input, out) = (gpu.buffer(&[0, 0, 0, 0, 0x0403_0201, 0x0807_0605]), gpu.buffer(&[0; 2]));
        let layout =
            gpu.set_layout(&[binding(0, Type::UNIFORM_TEXEL_BUFFER, 1), binding(1, Type::STORAGE_TEXEL_BUFFER, 1)]);
        let set = gpu.set(layout);
        let views = [
            (Type::UNIFORM_TEXEL_BUFFER, &input, 16, vk::Format::R8G8B8A8_UINT),
            (Type::STORAGE_TEXEL_BUFFER, &out, 0, vk::Format::R16G16_UINT),
        ];
        for (number, (kind, buffer, offset, format)) in (0..).zip(views) {
            let info = vk::BufferViewCreateInfo::default()
                .buffer(buffer.handle)
                .format(format)
                .offset(offset)
                .range(vk::WHOLE_SIZE);
            let view = [gpu.create_buffer_view(&info, None).unwrap()];
            let write = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(number).descriptor_type(kind);
            gpu.update_descriptor_sets(&[write.texel_buffer_view(&view)], &[]);
        }
        let source = "layout(binding = 0) uniform utextureBuffer source;
            layout(binding = 1, rg16ui) uniform writeonly uimageBuffer target;
            void main() { imageStore(target, 1, texelFetch(source, textureSize(source) - 1).wyxx); }";
        let source = format!("#extension GL_EXT_samplerless_texture_functions : require\n{source}");
        gpu.run_one_group(gpu.kernel(&source, &[layout]), &[set]);
        assert_eq!(out.read(), [0, 0x0006_0008]);
    });
}

#[test]
fn unsupported_images_are_reported_as_such() {
    on_one_target(|gpu| unsafe {
        use vk::ImageUsageFlags as Usage;
        let ask = |format, usage| {
            let (kind, tiling) = (vk::ImageType::TYPE_2D, vk::ImageTiling::OPTIMAL);
            let answer = gpu.instance.get_physical_device_image_format_properties(
                gpu.physical,
                format,
                kind,
                tiling,
                usage,
                Default::default(),
            );
            answer.map(|properties| properties.sample_counts)
        };
        let refused = Err(vk::Result::ERROR_FORMAT_NOT_SUPPORTED);
        assert_eq!(
            ask(vk::Format::R8G8B8A8_UNORM, Usage::STORAGE),
            Ok(vk::SampleCountFlags::TYPE_1 | vk::SampleCountFlags::TYPE_4)
        );
        assert_eq!(ask(vk::Format::R8G8B8A8_UNORM, Usage::DEPTH_STENCIL_ATTACHMENT), refused);
        assert_eq!(ask(vk::Format::R8G8B8A8_SRGB, Usage::STORAGE), refused);
        assert_eq!(ask(vk::Format::ETC2_R8G8B8_UNORM_BLOCK, Usage::SAMPLED), refused);
    });
}

#[test]
fn texels_of_64_bits_take_every_atomic() {
    const LANES: i64 = 48;
    const STEP: i64 = 0x1_c000_0001;
    for_signs(|gpu, format, kind| unsafe {
        let (image, out) = (gpu.image(format, [4, 2, 1], 1, 1), gpu.buffer(&[0; 2 * 10]));
        let clear = vk::ClearColorValue { uint32: [0x0f0f_0f0f, 7, 0, 0] };
        gpu.run(|commands| {
            gpu.cmd_clear_color_image(commands, image.handle, GENERAL, &clear, &[Image::ALL]);
            gpu.barrier(commands);
        });
        let layout = gpu.set_layout(&[binding(0, Type::STORAGE_IMAGE, 1), binding(1, Type::STORAGE_BUFFER, 1)]);
        let set = gpu.set(layout);
        gpu.write_image(set, 0, Type::STORAGE_IMAGE, gpu.view(&image, ImageViewType::TYPE_2D, Image::ALL));
        gpu.write_buffers(set, 1, Type::STORAGE_BUFFER, &[out.whole()]);
        let source = format!(
            "#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
            #extension GL_EXT_shader_image_int64 : require
            {kind}
            layout(local_size_x = {LANES}) in;
            layout(binding = 1) buffer Out {{ T texels[10]; }};
            void main() {{
                int lane = int(gl_LocalInvocationIndex);
                T own = T(int64_t(lane - 9) * {STEP}l);
                imageAtomicAdd(target, ivec2(0, 0), own);
                imageAtomicMin(target, ivec2(1, 0), own);
                imageAtomicMax(target, ivec2(2, 0), own);
                imageAtomicAnd(target, ivec2(3, 0), ~(T(1) << lane % 34));
                imageAtomicOr(target, ivec2(0, 1), T(1) << lane + 8);
                imageAtomicXor(target, ivec2(1, 1), own);
                if (lane == 5) {{
                    texels[8] = imageAtomicExchange(target, ivec2(2, 1), own);
                    imageAtomicCompSwap(target, ivec2(3, 1), T(0x0f0f0f0f), T(1));
                    imageAtomicCompSwap(target, ivec2(3, 1), texels[8], T(2) << 40);
                    texels[9] = imageAtomicAdd(target, ivec2(4, 0), own);
                }}
                memoryBarrierImage(), barrier();
                if (lane < 8) texels[lane] = imageLoad(target, ivec2(lane % 4, lane / 4)).x;
            }}"
        );
        gpu.run_one_group(gpu.kernel(&source, &[layout]), &[set]);

        let (first, own) = (0x7_0f0f_0f0f_i64, || (0..LANES).map(|lane| (lane - 9) * STEP));
        let order =
            |number: &i64| if format == vk::Format::R64_SINT { i128::from(*number) } else { (*number as u64).into() };
        let expected = [
            first + own().sum::<i64>(),
            own().chain([first]).min_by_key(order).unwrap(),
            own().chain([first]).max_by_key(order).unwrap(),
            4 << 32,
            first | ((1 << LANES) - 1) << 8,
            own().fold(first, |all, one| all ^ one),
            -4 * STEP,
            2 << 40,
            first,
            0,
        ];
        assert_eq!(out.read(), expected.map(|number| [number as u32, (number >> 32) as u32]).concat(), "{format:?}");
    });
}

fn for_signs(body: impl Fn(&Gpu, vk::Format, &str)) {
    on_each_target(|gpu| {
        body(
            gpu,
            vk::Format::R64_UINT,
            "#define T uint64_t\nlayout(binding = 0, r64ui) uniform coherent u64image2D target;",
        );
        body(
            gpu,
            vk::Format::R64_SINT,
            "#define T int64_t\nlayout(binding = 0, r64i) uniform coherent i64image2D target;",
        );
    });
}
