//! What real drivers' layouts have: many sets, immutable samplers, mutable descriptors and bare addresses.

use super::machine::{Machine, bytes, descriptor};
use super::*;

const SHADER: &str = "#version 450
    #extension GL_EXT_nonuniform_qualifier : require
    layout(local_size_x = 8) in;
    layout(set = 31, binding = 0) buffer Out { uint count; uint results[]; };
    layout(set = 8, binding = 0) uniform usampler2D repeated[2];
    layout(set = 3, binding = 0) uniform sampler clamping;
    layout(set = 0, binding = 0) uniform utexture2D as_pictures[2];
    layout(set = 0, binding = 0) readonly buffer AsBuffers { uint value; } as_buffers[2];
    layout(set = 0, binding = 1) uniform Bare { uvec4 scale; } bare[2];
    void main() {
        uint i = gl_LocalInvocationIndex;
        vec2 place = vec2(float(i) + 0.5, 0.5) / vec2(4, 1);
        uint texels = textureLod(repeated[1], place, 0).x + 10 * textureLod(usampler2D(as_pictures[0], clamping), place, 0).x;
        results[i] = texels + as_buffers[1].value * bare[nonuniformEXT(i % 2)].scale.y;
        atomicAdd(count, 1);
    }";

fn with_layout<T>(request: wj_request, body: impl FnOnce(&wj_request) -> T) -> T {
    const CLAMP_TO_EDGE: u32 = 2;
    let one = wj_binding { count: 1, ..Default::default() };
    let bindings = [
        wj_binding { set: 31, kind: WJ_BINDING_BUFFER_ADDRESS, ..one },
        wj_binding { set: 8, count: 2, stride: 32, ..one },
        wj_binding { set: 3, ..one },
        wj_binding { count: 2, stride: 32, ..one },
        wj_binding { binding: 1, kind: WJ_BINDING_DYNAMIC_BUFFER_ADDRESS, count: 2, stride: 8, ..one },
    ];
    let samplers = [(8, 0), (3, CLAMP_TO_EDGE)].map(|(set, mode)| {
        let mut fixed = wj_immutable_sampler { set, ..Default::default() };
        let sampler = wj_sampler { address_modes: [mode; 3], ..Default::default() };
        ok(unsafe { wj_write_sampler_descriptor(&sampler, fixed.descriptor.as_mut_ptr().cast()) });
        fixed
    });
    let layout = wj_layout {
        bindings: bindings.as_ptr(),
        binding_count: bindings.len(),
        immutable_samplers: samplers.as_ptr(),
        immutable_sampler_count: samplers.len(),
        ..Default::default()
    };
    body(&wj_request { layout: &layout, ..request })
}

/// Returns the addresses of the root block and of the results.
fn fill(machine: &mut Machine) -> (u64, u64) {
    const R32_UINT: u32 = 98;
    let address = machine.allocate(&bytes(1..=64));
    let image = wj_image { format: R32_UINT, width: 4, height: 1, slices: 1, levels: 1, ..Default::default() };
    let view = wj_image_view { address, view_type: 1, format: R32_UINT, levels: 1, layers: 1, ..Default::default() };
    let picture = descriptor::<32>(|out| unsafe { wj_write_image_descriptor(&image, &view, out) });
    let (hundred, results) = (machine.allocate(&bytes([100])), machine.allocate(&[0; 36]));
    let buffer = descriptor::<32>(|out| unsafe { wj_write_buffer_descriptor(hundred, 4, out) });

    let mut block = [0u64; 24 + 42 + 2];
    block[24] = machine.allocate([picture, buffer].as_flattened());
    block[0] = machine.allocate([[0; 32], picture].as_flattened());
    block[23] = machine.allocate(&results.to_le_bytes());
    [block[66], block[67]] = [3, 5].map(|scale| machine.allocate(&bytes([0, scale, 0, 0])));
    let block = machine.allocate(block.map(u64::to_le_bytes).as_flattened());
    (block + std::mem::offset_of!(wj_extended_root_block, root) as u64, results)
}

#[test]
fn a_shader_runs_with_them_all() {
    let (runtime, module) = (runtime(Default::default()), module(&spirv(SHADER)));
    for (mut machine, target) in Machine::each() {
        let binary = with_layout(request(&module, target), |request| compile(&runtime, request));
        let (root, results) = fill(&mut machine);
        machine.run_one_group(&runtime, &binary, root);
        assert_eq!(machine.read(results, 36), bytes([8, 311, 522, 333, 544, 341, 542, 343, 544]), "target {target}");
    }
}

#[test]
fn what_a_bare_address_cannot_do_is_refused() {
    let runtime = runtime(Default::default());
    let attempt = |source: &str, robustness| {
        let module = module(&spirv(source));
        let request = wj_request { robustness, ..request(&module, WJ_TARGET_GFX1100) };
        let status = with_layout(request, |request| obtain(wj_compile, &runtime, request).err());
        assert!(last_error().contains("bare address"), "{}", last_error());
        status
    };
    assert_eq!(attempt(SHADER, WJ_ROBUST_UNIFORM_BUFFERS), Some(WJ_INVALID_ARGUMENT));
    assert_eq!(attempt(&SHADER.replace("count, 1", "count, results.length()"), 0), Some(WJ_UNSUPPORTED));
}
