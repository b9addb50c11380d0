//! Dispatches, and what a failed one does.

use crate::harness::*;
use ash::vk;

/// Each workgroup of a 4x4x4 grid stores the group counts at its own id.
const GRID: &str = "layout(binding = 0) buffer B { uint cells[4][4][4]; };
    void main() {
        uvec3 id = gl_WorkGroupID, count = gl_NumWorkGroups;
        cells[id.z][id.y][id.x] += count.x * 100 + count.y * 10 + count.z;
    }";

fn grid(base: [u32; 3], count: [u32; 3]) -> Vec<u32> {
    let inside = |cell: u32| (0..3).all(|axis| (cell >> (2 * axis) & 3).wrapping_sub(base[axis]) < count[axis]);
    (0..64).map(|cell| if inside(cell) { count[0] * 100 + count[1] * 10 + count[2] } else { 0 }).collect()
}

#[test]
fn a_base_moves_the_ids_but_not_the_counts() {
    on_each_target(|gpu| unsafe {
        let cells = gpu.buffer(&[0; 64]);
        let (layout, set) = gpu.storage_set(&[cells.whole()]);
        let info = gpu.pipeline_info(&spirv(GRID), &[layout]).flags(vk::PipelineCreateFlags::DISPATCH_BASE);
        gpu.run(|commands| {
            gpu.bind(commands, gpu.build(vk::PipelineCache::null(), info), &[set], &[]);
            gpu.cmd_dispatch(commands, 4, 0, 4);
            gpu.cmd_dispatch_base(commands, 1, 2, 3, 3, 2, 1);
        });
        assert_eq!(cells.read(), grid([1, 2, 3], [3, 2, 1]));
    });
}

#[test]
fn shaders_read_clocks_and_take_medians() {
    let source = "#extension GL_AMD_shader_trinary_minmax : require
        #extension GL_ARB_gpu_shader_int64 : require
        #extension GL_ARB_shader_clock : require
        #extension GL_EXT_shader_realtime_clock : require
        layout(binding = 0) buffer B { uint median, a, b, c; uint64_t first; uint rose; };
        void main() {
            median = mid3(a, b, c);
            if (first == 0) first = clockARB(); else rose = uint(clockRealtimeEXT() > first);
        }";
    on_each_target(|gpu| {
        let data = gpu.buffer(&[0, 9, 2, 5, 0, 0, 0]);
        let (layout, set) = gpu.storage_set(&[data.whole()]);
        let kernel = gpu.kernel(source, &[layout]);
        (0..2).for_each(|_| gpu.run_one_group(kernel, &[set]));
        assert_eq!([data.read()[0], data.read()[6]], [5, 1]);
    });
}

#[test]
fn indirect_counts_are_read_when_the_command_runs() {
    on_each_target(|gpu| unsafe {
        let (cells, counts) = (gpu.buffer(&[0; 64]), gpu.buffer(&[0, 1, 3, 4]));
        let (layout, set) = gpu.storage_set(&[cells.whole()]);
        gpu.run(|commands| {
            gpu.cmd_fill_buffer(commands, counts.handle, 4, 4, 2);
            gpu.barrier(commands);
            gpu.bind(commands, gpu.kernel(GRID, &[layout]), &[set], &[]);
            gpu.cmd_dispatch_indirect(commands, counts.handle, 4);
        });
        assert_eq!(cells.read(), grid([0; 3], [2, 3, 4]));
    });
}

#[test]
fn each_dispatch_keeps_the_push_constants_it_was_recorded_with() {
    on_each_target(|gpu| unsafe {
        let out = gpu.buffer(&[0; 3]);
        let (layout, set) = gpu.storage_set(&[out.whole()]);
        let source = "layout(binding = 0) buffer B { uint results[]; };
            layout(push_constant) uniform P { uint index; layout(offset = 252) uint value; };
            void main() { results[index] = value; }";
        let kernel = gpu.kernel(source, &[layout]);
        gpu.run(|commands| {
            gpu.push(commands, kernel, 0, &[0; 64]);
            gpu.bind(commands, kernel, &[set], &[]);
            for (offset, word) in [(252, 10), (0, 1), (0, 2), (252, 20)] {
                gpu.push(commands, kernel, offset, &[word]);
                gpu.cmd_dispatch(commands, 1, 1, 1);
                gpu.barrier(commands);
            }
        });
        assert_eq!(out.read(), [10, 10, 20]);
    });
}

const THROUGH_ADDRESS: &str = "#extension GL_EXT_buffer_reference : require
    layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint words[]; };
    layout(push_constant) uniform P { Words target; uint index; };
    void main() { target.words[index] += 5; }";

fn add_through_address(gpu: &Gpu, buffer: &Buffer, index: u32) -> Result<(), vk::Result> {
    let address =
        unsafe { gpu.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(buffer.handle)) };
    let kernel = gpu.kernel(THROUGH_ADDRESS, &[]);
    gpu.try_run(|commands| {
        gpu.bind(commands, kernel, &[], &[]);
        gpu.push(commands, kernel, 0, &[address as u32, (address >> 32) as u32, index]);
        unsafe { gpu.cmd_dispatch(commands, 1, 1, 1) };
    })
}

#[test]
fn a_device_address_reaches_a_buffer_that_is_not_bound() {
    on_each_target(|gpu| {
        let buffer = gpu.buffer(&[1, 2]);
        assert_eq!(add_through_address(gpu, &buffer, 1), Ok(()), "{}", messages());
        assert_eq!(buffer.read(), [1, 7]);
    });
}

#[test]
fn a_simulated_fault_loses_the_device_and_says_why() {
    let stderr = stderr_of(&[("WAVEJIT_TARGET", "gfx1100"), ("WAVEJIT_LOG", "1")], || unsafe {
        let gpu = Gpu::open();
        let buffer = gpu.buffer(&[1, 2]);
        assert_eq!(add_through_address(&gpu, &buffer, 2), Err(vk::Result::ERROR_DEVICE_LOST));
        assert!(messages().contains("bad access"), "{}", messages());
        assert_eq!(gpu.queue_submit(gpu.queues[0], &[], vk::Fence::null()), Err(vk::Result::ERROR_DEVICE_LOST));
        assert_eq!(gpu.device_wait_idle(), Err(vk::Result::ERROR_DEVICE_LOST));
        gpu.free_memory(buffer.memory, None);
        gpu.destroy_device(None);
    });
    assert!(stderr.starts_with("wavejit: the device is lost") && stderr.contains("bad access"), "{stderr}");
}

#[test]
fn binding_a_pipeline_that_was_never_made_fails_the_recording() {
    unvalidated(|gpu| {
        let missing = Kernel {
            pipeline: vk::Pipeline::null(),
            layout: gpu.pipeline_layout(&[]),
            point: vk::PipelineBindPoint::COMPUTE,
        };
        assert!(
            gpu.try_record(vk::CommandBufferLevel::PRIMARY, |commands| gpu.bind(commands, missing, &[], &[])).is_err()
        );
        assert_eq!(messages(), "ERROR: the application passed a null handle");
    });
}

#[test]
fn avx512_code_runs_only_where_it_can() {
    with(&[("WAVEJIT_TARGET", "avx512")], |gpu| {
        let buffer = gpu.buffer(&[1]);
        let result = add_through_address(gpu, &buffer, 0);
        if cpu_has_avx512() {
            assert_eq!((result, buffer.read()), (Ok(()), vec![6]));
        } else {
            assert_eq!((result, buffer.read()), (Err(vk::Result::ERROR_DEVICE_LOST), vec![1]));
            assert!(messages().contains("CPU"), "{}", messages());
        }
    });
}

fn cpu_has_avx512() -> bool {
    let mut info = wavejit::wj_target_info::default();
    unsafe { wavejit::wj_target_query(c"avx512".as_ptr(), &mut info) };
    info.can_dispatch
}

#[test]
fn a_pipeline_gets_the_subgroup_size_it_requires() {
    on_each_target(|gpu| unsafe {
        let mut sizes = vk::PhysicalDeviceSubgroupSizeControlProperties::default();
        gpu.instance.get_physical_device_properties2(
            gpu.physical,
            &mut vk::PhysicalDeviceProperties2::default().push_next(&mut sizes),
        );
        let out = gpu.buffer(&[0; 2]);
        let (layout, set) = gpu.storage_set(&[out.whole()]);
        let code = spirv(
            "#extension GL_KHR_shader_subgroup_arithmetic : require
            layout(local_size_x = 64) in;
            layout(binding = 0) buffer B { uint size, lanes; };
            void main() {
                uint total = subgroupAdd(1u);
                if (gl_LocalInvocationIndex == 0) { size = gl_SubgroupSize; lanes = total; }
            }",
        );
        for size in [sizes.min_subgroup_size, sizes.max_subgroup_size] {
            let mut required =
                vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default().required_subgroup_size(size);
            let info = gpu.pipeline_info(&code, &[layout]);
            gpu.run_one_group(
                gpu.build(vk::PipelineCache::null(), info.stage(info.stage.push_next(&mut required))),
                &[set],
            );
            assert_eq!(out.read(), [size; 2]);
        }
    });
}
