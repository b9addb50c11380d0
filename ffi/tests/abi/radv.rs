//! RADV's argument registers and descriptor sizes, passed through the C ABI and run on the simulator.

use super::machine::{bytes, descriptor, simulate};
use super::*;
use wavejit_sim::Memory;

const SHADER: &str = "#version 450
    layout(local_size_x = 64) in;
    layout(push_constant) uniform Push { uint in_register; uint in_memory[3]; };
    layout(set = 0, binding = 0) uniform usampler2D pictures[2];
    layout(set = 0, binding = 1) writeonly buffer Out { uint results[]; };
    layout(set = 2, binding = 0) readonly buffer Dynamic { uint inputs[]; };
    void main() {
        uint i = gl_GlobalInvocationID.x;
        uint texel = textureLod(pictures[1], vec2(float(i) + 0.5, 0.5) / vec2(4, 1), 0).x;
        results[i] = inputs[i] * in_register + in_memory[i % 3] + gl_NumWorkGroups.x * 100000 + texel;
    }";

// RADV's combined descriptor is an image, its FMASK, and then the sampler.
const COMBINED_BYTES: u32 = 96;
const SAMPLER_OFFSET: u32 = 64;
// Offsets in the range that RADV's 32-bit pointers reach. Dynamic descriptors follow the push constants.
const SET_0: u64 = 0x100;
const PUSH_CONSTANTS: u64 = 0x300;
const DYNAMIC_OFFSET: u32 = 16;

/// Returns the address of the 32-bit range, and of the results.
fn fill(memory: &mut Memory) -> (u64, u64) {
    const R32_UINT: u32 = 98;
    let (range, results) = (memory.allocate(&[0; 0x400]), memory.allocate(&[0; 128 * 4]));
    let inputs = memory.allocate(&bytes(0..128));
    let address = memory.allocate(&bytes((1..=64).map(|texel| texel * 1_000_000)));
    let image = wj_image { format: R32_UINT, width: 4, height: 1, slices: 1, levels: 1, ..Default::default() };
    let view = wj_image_view { address, view_type: 1, format: R32_UINT, levels: 1, layers: 1, ..Default::default() };
    let buffer = |address| descriptor::<16>(|out| unsafe { wj_write_buffer_descriptor(address, 128 * 4, out) });

    let second_picture = range + SET_0 + u64::from(COMBINED_BYTES);
    memory.write(second_picture, &descriptor::<32>(|out| unsafe { wj_write_image_descriptor(&image, &view, out) }));
    let repeating = descriptor::<16>(|out| unsafe { wj_write_sampler_descriptor(&Default::default(), out) });
    memory.write(second_picture + u64::from(SAMPLER_OFFSET), &repeating);
    memory.write(range + SET_0 + 2 * u64::from(COMBINED_BYTES), &buffer(results));
    memory.write(range + PUSH_CONSTANTS, &bytes([0xdead, 1000, 2000, 3000]));
    memory.write(range + PUSH_CONSTANTS + u64::from(DYNAMIC_OFFSET), &buffer(inputs));
    (range, results)
}

#[test]
fn a_shader_runs_with_radvs_layout() {
    let (runtime, module) = (runtime(Default::default()), module(&spirv(SHADER)));
    for target in [WJ_TARGET_GFX1100, WJ_TARGET_GFX1100_WAVE64] {
        let mut memory = Memory::new();
        let (range, results) = fill(&mut memory);
        // The ring table, a pointer for each used set, the push constants' pointer, one of their dwords, the counts.
        let user_sgprs = [0, 0, (range + SET_0) as u32, 0, (range + PUSH_CONSTANTS) as u32, 3, 2, 1, 1];
        let in_sgpr = |sgpr| wj_place { kind: WJ_PLACE_SGPR, sgpr, offset: 0 };
        let behind_push = |offset| wj_place { kind: WJ_PLACE_BEHIND_NARROW_POINTER, sgpr: 4, offset };
        let sets = [in_sgpr(2), wj_place::default(), in_sgpr(3)];
        let arguments = wj_arguments {
            sets: sets.as_ptr(),
            set_count: sets.len(),
            inline_push_constants: &wj_inline_dword { dword: 0, sgpr: 5 },
            inline_push_constant_count: 1,
            user_sgprs: user_sgprs.len() as u32,
            address_high: (range >> 32) as u32,
            set_address_bytes: 4,
            push_constants: behind_push(0),
            dynamic_descriptors: behind_push(DYNAMIC_OFFSET),
            group_counts: in_sgpr(6),
            ..Default::default()
        };
        let one_buffer = wj_binding { count: 1, stride: 16, ..Default::default() };
        let bindings = [
            wj_binding { count: 2, stride: COMBINED_BYTES, sampler_offset: SAMPLER_OFFSET, ..Default::default() },
            wj_binding { binding: 1, offset: 2 * COMBINED_BYTES, ..one_buffer },
            wj_binding { set: 2, kind: WJ_BINDING_DYNAMIC_BUFFER, ..one_buffer },
        ];
        let layout =
            wj_layout { bindings: bindings.as_ptr(), binding_count: 3, arguments: &arguments, ..Default::default() };
        let binary = compile(&runtime, &wj_request { layout: &layout, ..request(&module, target) });

        simulate(&binary, &user_sgprs, 2, &memory);
        let expected = (0..128).map(|i| i * 3 + (i % 3 + 1) * 1000 + 200_000 + (i % 4 + 1) * 1_000_000);
        assert_eq!(memory.read(results, 128 * 4), bytes(expected));
    }
}
