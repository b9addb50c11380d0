use super::*;
use crate::ErrorKind;
use crate::layout::BindingKind;
use wavejit_compiler::format::Format;

const RGBA8: u32 = 37;

fn format(vk_format: u32) -> TexelFormat {
    TexelFormat::new(vk_format).unwrap()
}

fn binding(set: u32, binding: u32, descriptor_type: u32, count: u32) -> SetBinding {
    SetBinding { set, binding, descriptor_type, count }
}

#[test]
fn bindings_are_packed_in_ascending_order_whatever_the_order_given() {
    let described = [
        binding(2, 0, 9, 1),
        binding(0, 7, 7, 1),
        binding(0, 3, 1_000_138_000, 20),
        binding(0, 1, 1, 2),
        binding(0, 2, 8, 3),
    ];
    let derived = derive_layout(&described).unwrap();
    assert_eq!(derived.bindings.iter().map(|binding| binding.offset).collect::<Vec<_>>(), [48, 128, 96, 0, 0]);
    assert_eq!(derived.set_bytes, [144, 0, 0, 0, 0, 0, 0, 0]);
    assert_eq!((derived.bindings[3].stride, derived.bindings[3].sampler_offset), (48, 32));
    assert_eq!(derived.bindings[2].kind, BindingKind::InlineBytes);
}

#[test]
fn an_independent_sets_dynamic_buffers_do_not_depend_on_the_other_sets() {
    let last_offset = |described: &[SetBinding]| derive_independent_layout(described).map(|it| it.bindings[0].offset);
    assert_eq!(last_offset(&[binding(31, 1, 8, 1), binding(31, 0, 9, 2)]), Ok(31 * 512 + 32));
    assert_eq!(last_offset(&[binding(31, 1, 8, 1), binding(31, 0, 9, 2), binding(0, 0, 8, 32)]), Ok(31 * 512 + 32));
    assert!(last_offset(&[binding(0, 0, 8, 33)]).is_err());
}

#[test]
fn impossible_layouts_are_refused() {
    let kind = |described: &[SetBinding]| derive_layout(described).unwrap_err().kind();
    assert_eq!(kind(&[binding(0, 1, 7, 1), binding(0, 1, 6, 1)]), ErrorKind::InvalidArgument);
    assert_eq!(kind(&[binding(32, 0, 7, 1)]), ErrorKind::LimitExceeded);
    assert_eq!(kind(&[binding(0, 0, 7, u32::MAX)]), ErrorKind::LimitExceeded);
    assert_eq!(kind(&[binding(0, 0, 1_000_440_000, 1)]), ErrorKind::Unsupported);
}

#[test]
fn a_pipeline_overrides_its_device_except_for_null_descriptors() {
    let robust = |device, behaviors| {
        let robust = derive_robustness(device, behaviors);
        [robust.storage_buffers, robust.uniform_buffers, robust.images]
    };
    let device = RobustnessFeatures { buffers: true, ..Default::default() };
    assert_eq!(robust(device, [0, 0, 0]), [true, true, false]);
    assert_eq!(robust(RobustnessFeatures { images: true, ..device }, [0, 0, 0]), [true, true, false]);
    assert_eq!(robust(device, [1, 0, 3]), [false, true, true]);
    assert_eq!(robust(RobustnessFeatures { null_descriptor: true, ..device }, [1, 1, 1]), [true; 3]);
}

#[test]
fn every_hardware_format_has_a_vulkan_format() {
    let used: Vec<_> = (0..200).filter_map(|vk_format| TexelFormat::new(vk_format).ok()).collect();
    assert!(Format::ALL.iter().all(|&hardware| used.iter().any(|format| format.hardware == hardware)));
    assert_eq!([100, 98, 43, 44].map(|id| format(id).image_features()), [0x1007, 0x7, 0x1001, 0x1001]);
    assert_eq!([100, 98, 43, 44].map(|id| format(id).buffer_features()), [0x38, 0x38, 0, 0x8]);
}

#[test]
fn colours_are_packed_as_vulkan_lays_them_out() {
    let packed = |vk_format, color: [f32; 4]| u128::from_le_bytes(format(vk_format).encode(color.map(f32::to_bits)));
    let orange = [1.0, 0.5, 0.0, 1.0];
    assert_eq!(packed(RGBA8, orange), 0xff00_80ff);
    assert_eq!(packed(44, orange), 0xffff_8000, "B8G8R8A8");
    assert_eq!(packed(43, [1.0, 0.5, 0.0, 0.5]), 0x8000_bcff, "sRGB");
    assert_eq!(packed(38, [-1.0, 2.0, 0.0, -0.5]), 0xc000_7f81, "snorm");
    assert_eq!(packed(3, orange), 0x08ff, "B4G4R4A4");
    assert_eq!(packed(4, orange), 0xfc00, "R5G6B5");
    assert_eq!(packed(8, [0.0, 0.0, 1.0, 1.0]), 0x801f, "A1R5G5B5");
    assert_eq!(packed(64, orange), 0xc008_03ff, "A2B10G10R10");
    assert_eq!(packed(97, orange), 0x3c00_0000_3800_3c00, "half");
    assert_eq!(packed(122, [1.0, -1.0, 0.5, 0.0]), 0x1c0 << 22 | 0x3c0, "B10G11R11");
    assert_eq!(packed(123, orange), 16 << 27 | 128 << 9 | 256, "E5B9G9R9");
    assert_eq!(format(21).encode([-300i32 as u32, 5, 0, 0])[..2], [0x80, 5], "R8G8_SINT");
}

#[test]
fn levels_lie_smallest_first_and_round_up() {
    let image = Image { format: format(RGBA8), width: 129, height: 5, slices: 2, levels: 3 };
    let layouts = [0, 1, 2].map(|level| image.layout(level).map(|layout| (layout.offset, layout.row_pitch)).unwrap());
    assert_eq!(layouts, [(2 * 256 + 3 * 512, 768), (2 * 256, 512), (0, 256)]);
    assert_eq!(image.layout(0).unwrap().slice_pitch, 2048 + 5 * 768);
    assert!(image.layout(3).is_err() && Image { width: 1 << 20, ..image }.layout(0).is_err());
}

#[test]
fn descriptors_have_the_hardware_fields() {
    assert_eq!(buffer_descriptor(0x7f12_3456_7890, 10), [0x3456_7890, 0x7f12, 10, 0x3001_6fac]);
    assert_eq!(buffer_descriptor(0, 10), [0; 4]);
    assert_eq!(texel_buffer_descriptor(0x100, 41, format(100)), Ok([0x100, 4 << 16, 10, 22 << 12 | 0x204]));

    let image = Image { format: format(RGBA8), width: 64, height: 2, slices: 6, levels: 2 };
    let (format, swizzle) = (image.format, [6, 1, 2, 0]);
    let view =
        ImageView { view_type: 5, format, swizzle, base_level: 1, levels: 1, base_layer: 2, layers: 3, storage: false };
    let words = [0x1006, 3 << 30 | 42 << 20 | 1 << 16, 1 << 14 | 15, 0xd001_1e47, 2, 0, 0, 0];
    assert_eq!(image.descriptor(0x10_0000, &view), Ok(words));
    assert!(image.descriptor(0x10_0000, &ImageView { layers: 5, ..view }).is_err());
    assert!(image.descriptor(0x10_0080, &view).is_err() && image.descriptor(1 << 48, &view).is_err());
    assert_eq!(image.descriptor(0xffff_8000_0010_0000, &view).unwrap()[..2], [words[0], words[1] | 0x80]);

    let sampler =
        Sampler { mag_filter: 1, address_modes: [0, 2, 3], max_lod: 1000.0, lod_bias: -1.0, ..Default::default() };
    let words = [6 << 6 | 2 << 3, 0xf00 << 12, 1 << 26 | 1 << 20 | 0x3f00, 2 << 30];
    assert_eq!(Sampler { border_color: 4, ..sampler }.descriptor(), Ok(words));
    assert_eq!(Sampler { mag_filter: 0, ..sampler }.descriptor().unwrap()[0], words[0] | 1 << 27, "TRUNC_COORD");
}

#[test]
fn every_format_unpacks_to_colours_that_pack_to_the_same_colours() {
    for format in (0..130).filter_map(|number| TexelFormat::new(number).ok()) {
        let mut texels: Vec<u8> = (0..4096_u32).map(|n| (n.wrapping_mul(0x9e37_79b9) >> 24) as u8).collect();
        let [mut first, mut second] = [[[0; 4]; 256]; 2];
        format.unpack(&texels, &mut first);
        format.pack(&first, &mut texels);
        format.unpack(&texels, &mut second);
        assert_eq!(first, second, "{format:?}");
    }
}

#[test]
fn texels_unpack_to_their_colours() {
    let unpack = |vk_format, texel: &[u8]| {
        let mut color = [[0; 4]];
        format(vk_format).unpack(texel, &mut color);
        color[0].map(f32::from_bits)
    };
    assert_eq!(unpack(44, &[255, 0, 51, 0]), [0.2, 0.0, 1.0, 0.0]);
    assert_eq!(unpack(4, &0xf800_u16.to_le_bytes()), [1.0, 0.0, 0.0, 1.0]);
    assert_eq!(unpack(10, &[0x80]), [-1.0, 0.0, 0.0, 1.0]);
    assert_eq!(unpack(125, &[0xff, 0xff, 0xff, 0x12]), [1.0, 0.0, 0.0, 1.0]);
    assert!((unpack(43, &[188, 0, 0, 0])[0] - 0.502_886).abs() < 1e-6);
}

#[test]
fn a_vertex_buffer_counts_the_vertices_that_fit() {
    let records = |bytes, stride, needed| vertex_buffer_descriptor(0x1000, bytes, stride, needed).unwrap()[2];
    assert_eq!([records(40, 16, 8), records(39, 16, 8), records(7, 16, 8), records(40, 0, 8)], [3, 2, 0, 40]);
}

#[test]
fn a_multisampled_view_counts_layers_and_samples() {
    let image = Image { format: format(RGBA8), width: 4, height: 1, slices: 12, levels: 1 };
    let (base_level, levels, swizzle, storage) = (0, 1, [0; 4], false);
    let view = ImageView {
        view_type: 5,
        format: image.format,
        swizzle,
        base_level,
        levels,
        base_layer: 1,
        layers: 2,
        storage,
    };
    let words = image.multisampled_descriptor(0x1000, &view, 4).unwrap();
    assert_eq!([words[0], words[3] >> 28, words[3] >> 16 & 15, words[4]], [0x14, 15, 2, 1]);
    let pitch = |width: u32| Image { width, ..image }.multisampled_layout().unwrap().row_pitch;
    assert_eq!([64, 65, 192, 1024].map(pitch), [256, 768, 768, 4352]);
}
