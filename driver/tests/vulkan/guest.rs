//! The driver's manners in someone else's process.

use crate::harness::*;
use ash::vk;
use std::ffi::CStr;
use std::fs;

#[test]
fn its_threads_block_signals() {
    on_each_target(|gpu| unsafe {
        // With a time limit this thread leaves the work to the device's.
        gpu.wait_for_fences(&[gpu.submit(gpu.record(|_| {}))], true, 600_000_000_000).unwrap();
        let tasks = fs::read_dir("/proc/self/task").unwrap();
        let statuses = tasks.map(|task| fs::read_to_string(task.unwrap().path().join("status")).unwrap());
        let ours: Vec<String> = statuses.filter(|status| status.starts_with("Name:\twavejit")).collect();
        assert!(!ours.is_empty());
        for status in ours {
            let blocked = status.lines().find_map(|line| line.strip_prefix("SigBlk:\t")).unwrap();
            let blocked = u64::from_str_radix(blocked, 16).unwrap();
            let blocks = |signal: i32| blocked >> (signal - 1) & 1 == 1;
            assert_eq!([libc::SIGTERM, libc::SIGUSR1, libc::SIGSEGV].map(blocks), [true, true, false]);
        }
    });
}

#[cfg(target_arch = "x86_64")]
#[test]
fn the_callers_float_mode_changes_no_result_and_is_kept() {
    /// Rounds toward zero, flushes denormals, and traps on every exception.
    const HOSTILE: u32 = 0xe040;
    fn swap_mode(wanted: u32) -> u32 {
        let mut previous = 0_u32;
        unsafe { std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut previous, in(reg) &wanted) };
        previous
    }
    let check = |gpu: &Gpu| unsafe {
        let buffer = gpu.buffer(&[1.0_f32, 3.0, 0.0, 0.0, 0.0].map(f32::to_bits));
        let (layout, set) = gpu.storage_set(&[buffer.whole()]);
        let source = "layout(binding = 0) buffer B { float d[]; };
            void main() { d[3] = d[0] + d[1] * 3e-8; d[4] = d[0] / d[2]; }";
        let info = gpu.pipeline_info(&spirv(source), &[layout]);
        let image = gpu.image(vk::Format::R16G16_UNORM, [1, 1, 1], 1, 1);
        let color = vk::ClearColorValue { float32: [0.7, f32::NAN, 0.0, 0.0] };

        let usual = swap_mode(HOSTILE);
        gpu.run_one_group(gpu.build(vk::PipelineCache::null(), info), &[set]);
        gpu.run(|commands| {
            gpu.cmd_clear_color_image(commands, image.handle, vk::ImageLayout::GENERAL, &color, &[Image::ALL]);
        });
        assert_eq!(swap_mode(usual), HOSTILE);

        assert_eq!(buffer.read_floats()[3..], [1.0 + f32::EPSILON, f32::INFINITY]);
        assert_eq!(gpu.download(&image, Image::region(Image::layers(0, 0, 1), [1, 1, 1])), [45874]);
    };
    // The validation layer itself would trap.
    TARGETS.iter().for_each(|target| with(&[("WAVEJIT_TARGET", target)], check));
}

#[test]
fn only_enabled_extensions_have_functions() {
    on_one_target(|gpu| {
        let has = |name: &CStr| unsafe { gpu.instance.get_device_proc_addr(gpu.handle(), name.as_ptr()) }.is_some();
        for name in [c"vkQueueSubmit2", c"vkCmdPushDescriptorSetKHR", c"vkGetCalibratedTimestampsEXT"] {
            assert!(has(name), "{name:?}");
        }
        for name in [c"vkQueueSubmit2KHR", c"vkGetCalibratedTimestampsKHR", c"vkCmdPushDescriptorSet"] {
            assert!(!has(name), "{name:?}");
        }
    });
}

#[test]
fn running_out_of_memory_is_an_error() {
    unvalidated(|gpu| unsafe {
        let pages: u64 = fs::read_to_string("/proc/self/statm").unwrap().split(' ').next().unwrap().parse().unwrap();
        let limit = pages * 4096 + (64 << 20);
        assert_eq!(libc::setrlimit(libc::RLIMIT_AS, &libc::rlimit { rlim_cur: limit, rlim_max: limit }), 0);
        let queries = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(1 << 30);
        assert_eq!(gpu.create_query_pool(&queries, None), Err(vk::Result::ERROR_OUT_OF_HOST_MEMORY));

        let buffer = gpu.buffer(&[0; 1 << 14]);
        let recording = gpu.try_record(vk::CommandBufferLevel::PRIMARY, |commands| {
            (0..1 << 14).for_each(|_| gpu.cmd_update_buffer(commands, buffer.handle, 0, &[1; 1 << 16]));
        });
        assert_eq!(recording, Err(vk::Result::ERROR_OUT_OF_HOST_MEMORY));
        gpu.run(|commands| gpu.cmd_fill_buffer(commands, buffer.handle, 0, 4, 7));
        assert_eq!(buffer.read()[..2], [7, 0]);
    });
}
