//! Reflection, through the Rust API for its content and through the C ABI for its form.

use super::*;
use std::ffi::c_void;
use wavejit_runtime::reflection::{EntryPoint, InterfaceVariable};
use wavejit_runtime::{ErrorKind, Module, SpecValue};
use wavejit_test_tools::{assemble, glsl_stage};

fn entry_of(stage: &str, source: &str, specialization: &[SpecValue]) -> EntryPoint {
    let module = Module::new(glsl_stage(stage, &format!("#version 460\n{source}")));
    module.reflect(specialization).unwrap().entry_points.remove(0)
}

fn bindings(entry: &EntryPoint) -> Vec<(u32, u32, &str, u32, bool)> {
    entry.bindings.iter().map(|it| (it.set, it.binding, it.descriptor_type.name(), it.count, it.used)).collect()
}

#[test]
fn bindings_have_their_types_counts_and_uses() {
    let source = "#extension GL_EXT_nonuniform_qualifier : require
        #extension GL_EXT_ray_query : require
        layout(constant_id = 1) const int N = 2;
        layout(local_size_x_id = 4, local_size_y = 3) in;
        layout(set = 9, binding = 0) buffer Out { vec4 result; };
        layout(binding = 5) uniform sampler2D pictures[N > 2 ? N * 2 + 1 : 1];
        layout(binding = 4) uniform texture2D unbounded[];
        layout(binding = 3) uniform sampler half_of_one;
        layout(binding = 3) uniform texture2D other_half;
        layout(binding = 2, r32ui) uniform uimageBuffer counters;
        layout(binding = 1) uniform Unused { float unused; };
        layout(binding = 0) uniform accelerationStructureEXT scene;
        vec4 read(sampler2D picture) { return textureLod(picture, vec2(0), 0); }
        void count() { imageAtomicAdd(counters, 0, 1); }
        void main() {
            result = read(pictures[0]) + textureLod(sampler2D(unbounded[gl_NumWorkGroups.x], half_of_one), vec2(0), 0);
            if (N == 99) count();
        }";
    let entry = entry_of("comp", source, &[SpecValue { id: 1, bits: 3 }, SpecValue { id: 4, bits: 16 }]);
    let expected = [
        (0, 0, "acceleration_structure", 1, false),
        (0, 1, "uniform_buffer", 1, false),
        (0, 2, "storage_texel_buffer", 1, true),
        (0, 3, "combined_image_sampler", 1, true),
        (0, 4, "sampled_image", 0, true),
        (0, 5, "combined_image_sampler", 7, true),
        (9, 0, "storage_buffer", 1, true),
    ];
    assert_eq!(bindings(&entry), expected);
    assert_eq!((entry.stage_name(), entry.workgroup_size, &entry.built_ins[..]), ("compute", [16, 3, 1], &[24][..]));
    assert_eq!(entry.bindings[6].name, "Out");
}

#[test]
fn push_constants_count_as_far_as_they_are_read() {
    let used = |expression: &str| {
        let source = format!(
            "layout(push_constant) uniform P {{ int i; vec2 v; float a[4]; layout(row_major) mat2x3 m; float last; }};
            layout(binding = 0) buffer Out {{ float result; }}; void main() {{ result = {expression}; }}"
        );
        let found = entry_of("comp", &source, &[]).push_constants;
        (found.bytes, found.dwords, found.indexed)
    };
    assert_eq!(used("1"), (0, 0, false));
    assert_eq!(used("v.y + a[2]"), (28, 0b100_1000, false));
    assert_eq!(used("a[i]"), (32, 0b1111_0001, true));
    assert_eq!(used("m[1].z"), (56, 0b11_1111 << 8, false));
}

#[test]
fn interface_variables_come_by_location() {
    let describe = |variables: &[InterfaceVariable]| -> Vec<String> {
        let line = |it: &InterfaceVariable| {
            let number = it.number.unwrap();
            format!(
                "{}.{}+{} {number}x{} {} {}",
                it.location, it.component, it.locations, it.components, it.name, it.used
            )
        };
        variables.iter().map(line).collect()
    };
    let source = "layout(location = 4) in mat3 basis; layout(location = 0) in dvec3 wide;
        layout(location = 2, component = 1) in ivec2 packed;
        layout(location = 1) out Block { vec4 colours[2]; uint flags; } block;
        void main() { gl_Position = vec4(basis[gl_InstanceIndex], packed.x); block.flags = 1; }";
    let vertex = entry_of("vert", source, &[]);
    assert_eq!(
        describe(&vertex.inputs),
        ["0.0+2 f64x3 wide false", "2.1+1 i32x2 packed true", "4.0+3 f32x3 basis true"]
    );
    assert_eq!(describe(&vertex.outputs), ["1.0+2 f32x4 colours false", "3.0+1 u32x1 flags true"]);
    assert_eq!(vertex.built_ins, [0, 43], "Position and InstanceIndex, but not the rest of gl_PerVertex");

    let source = "layout(triangles) in; layout(points, max_vertices = 1) out; layout(location = 0) in vec2 uv[];
        void main() { gl_Position = gl_in[1].gl_Position + uv[2].x; }";
    let geometry = entry_of("geom", source, &[]);
    assert_eq!((geometry.stage(), geometry.stage_name()), (None, "geometry"));
    assert_eq!(describe(&geometry.inputs), ["0.0+1 f32x2 uv true"]);
}

const TWO_ENTRY_POINTS: &str = r#"OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %writer "writer"
    OpEntryPoint Vertex %idle "idle"
    OpExecutionMode %writer LocalSize 8 2 1
    OpDecorate %block Block
    OpMemberDecorate %block 0 Offset 0
    OpDecorate %buffer DescriptorSet 1
    OpDecorate %buffer Binding 2
    OpDecorate %value SpecId 7
    %void = OpTypeVoid
    %function = OpTypeFunction %void
    %int = OpTypeInt 32 1
    %zero = OpConstant %int 0
    %value = OpSpecConstant %int -2
    %block = OpTypeStruct %int
    %to_block = OpTypePointer StorageBuffer %block
    %to_int = OpTypePointer StorageBuffer %int
    %buffer = OpVariable %to_block StorageBuffer
    %writer = OpFunction %void None %function
    %1 = OpLabel
    %member = OpAccessChain %to_int %buffer %zero
    OpStore %member %value
    OpReturn
    OpFunctionEnd
    %idle = OpFunction %void None %function
    %2 = OpLabel
    OpReturn
    OpFunctionEnd"#;

#[test]
fn c_hears_of_each_entry_point() {
    type Heard = Vec<(String, u32, [u32; 3], wj_declared_binding, wj_spec_constant)>;
    unsafe extern "C" fn receive(heard: *mut c_void, entry: *const wj_entry_point) {
        unsafe {
            let entry = &*entry;
            let name = CStr::from_ptr(entry.name).to_str().unwrap().into();
            (*heard.cast::<Heard>()).push((
                name,
                entry.stage,
                entry.workgroup_size,
                *entry.bindings,
                *entry.spec_constants,
            ));
        }
    }
    let (module, mut heard) = (module(&assemble(TWO_ENTRY_POINTS)), Heard::new());
    ok(unsafe { wj_reflect(module.0, ptr::null(), 0, Some(receive), (&raw mut heard).cast()) });
    let binding = |used| wj_declared_binding { set: 1, binding: 2, descriptor_type: 7, count: 1, used };
    let constant = wj_spec_constant { id: 7, number: WJ_NUMBER_SINT, bits: 32, default_value: 0xffff_fffe };
    let expected = [
        ("writer".into(), WJ_STAGE_COMPUTE, [8, 2, 1], binding(true), constant),
        ("idle".into(), WJ_STAGE_VERTEX, [0; 3], binding(false), constant),
    ];
    assert_eq!(heard, expected);
}

#[test]
fn a_damaged_module_is_never_an_internal_error() {
    let sound = spirv(FILL);
    for word in 5..sound.len() / 4 {
        for value in [0, 1, 7, 0x2_001e, u32::MAX] {
            let mut damaged = sound.clone();
            damaged[4 * word..][..4].copy_from_slice(&value.to_le_bytes());
            let kind = Module::new(damaged).reflect(&[]).err().map(|error| error.kind());
            assert_ne!(kind, Some(ErrorKind::Internal), "{value} at word {word}");
        }
    }
    let cut_short = Module::new(sound[..sound.len() - 4].into()).reflect(&[]);
    assert_eq!(cut_short.unwrap_err().kind(), ErrorKind::InvalidModule);
}

#[test]
fn a_target_takes_just_the_capabilities_that_it_lists() {
    const TOLERATED: [u32; 6] = [2, 3, 23, 24, 53, 54];
    let (runtime, mut info) = (runtime(Default::default()), wj_target_info::default());
    ok(unsafe { wj_target_query(c"gfx1100".as_ptr(), &mut info) });
    let listed = unsafe { std::slice::from_raw_parts(info.capabilities, info.capability_count) };
    let plain = assemble(TWO_ENTRY_POINTS);
    for capability in (0..72).chain(4420..4480).chain(listed.iter().copied()).filter(|it| !TOLERATED.contains(it)) {
        let declaration = [0x2_0011, capability].map(u32::to_le_bytes);
        let module = module(&[&plain[..20], declaration.as_flattened(), &plain[20..]].concat());
        let refusal = obtain(wj_compile_direct, &runtime, &request(&module, info.target)).err();
        assert_eq!(refusal, (!listed.contains(&capability)).then_some(WJ_UNSUPPORTED), "capability {capability}");
    }
    let extensions = unsafe { std::slice::from_raw_parts(info.extensions, info.extension_count) };
    assert!(extensions.iter().any(|&name| unsafe { CStr::from_ptr(name) } == c"SPV_KHR_16bit_storage"));
    assert!(listed.is_sorted() && !listed.contains(&2), "no geometry shaders");
    assert_eq!((info.float_controls[1] & 0xf, info.denorm_independence), (0xf, 0));
}
