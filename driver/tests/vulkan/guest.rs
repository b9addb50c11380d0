//! The driver's manners in someone else's process.

use crate::harness::*;
use ash::vk;
use std::collections::HashMap;
use std::ffi::{CStr, OsStr, OsString};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{fs, thread};

/// The signals that each thread blocks, by its id. A thread that ends meanwhile is left out.
fn signal_masks() -> HashMap<OsString, u64> {
    let mask = |task: fs::DirEntry| {
        let status = fs::read_to_string(task.path().join("status")).ok()?;
        let field = |name| status.lines().find_map(|line| line.strip_prefix(name)).unwrap();
        (field("Threads:\t") != "0").then(|| (task.file_name(), u64::from_str_radix(field("SigBlk:\t"), 16).unwrap()))
    };
    fs::read_dir("/proc/self/task").unwrap().flatten().filter_map(mask).collect()
}

#[test]
fn its_threads_block_signals() {
    let check = |gpu: &Gpu| unsafe {
        let (done, tests_own) = (AtomicBool::new(false), signal_masks());
        let (layout, set) = gpu.storage_set(&[gpu.buffer(&[0]).whole()]);
        let source =
            "layout(binding = 0) buffer B { uint n; }; void main() { for (int i = 0; i < 999; i++) atomicAdd(n, 1); }";
        let kernel = gpu.kernel(source, &[layout]);
        let (has_seen_one_run, blocks) =
            (AtomicBool::new(false), |mask: u64, signal: i32| mask >> (signal - 1) & 1 == 1);
        let watch = || {
            let (mut seen, watcher) = (HashMap::new(), libc::gettid().to_string());
            while !done.load(Relaxed) {
                let is_ours = |id: &OsStr| id != watcher.as_str() && !tests_own.contains_key(id);
                for (id, mask) in signal_masks().into_iter().filter(|(id, _)| is_ours(id)) {
                    // glibc starts and ends a thread with all signals blocked, so the least is its own mask.
                    *seen.entry(id).or_insert(mask) &= mask;
                    has_seen_one_run.fetch_or(!blocks(mask, libc::SIGSEGV), Relaxed);
                }
            }
            seen.into_values().collect()
        };
        let masks: Vec<u64> = thread::scope(|scope| {
            let watcher = scope.spawn(watch);
            // On a busy machine the watcher may miss many dispatches.
            for _ in (0..5000).take_while(|&round| round < 20 || !has_seen_one_run.load(Relaxed)) {
                gpu.run(|commands| {
                    gpu.bind(commands, kernel, &[set], &[]);
                    gpu.cmd_dispatch(commands, 32, 1, 1);
                });
            }
            done.store(true, Relaxed);
            watcher.join().unwrap()
        });
        let blocking = |signal: i32| masks.iter().filter(|&&mask| blocks(mask, signal)).count();
        assert_eq!([blocking(libc::SIGTERM), blocking(libc::SIGUSR1)], [masks.len(); 2]);
        assert!(blocking(libc::SIGSEGV) < masks.len());
    };
    TARGETS.iter().for_each(|target| with(&[("WAVEJIT_TARGET", target)], check));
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
    // The layer would answer in the driver's place.
    unvalidated(|gpu| {
        let has = |name: &CStr| unsafe { gpu.instance.get_device_proc_addr(gpu.handle(), name.as_ptr()) }.is_some();
        for name in [c"vkQueueSubmit2", c"vkCmdPushDescriptorSetKHR", c"vkGetCalibratedTimestampsEXT"] {
            assert!(has(name), "{name:?}");
        }
        // These come with their extension, though their features are off.
        assert!(has(c"vkCmdSetRasterizationSamplesEXT") && has(c"vkCmdSetTessellationDomainOriginEXT"));
        for name in [c"vkQueueSubmit2KHR", c"vkGetCalibratedTimestampsKHR", c"vkCmdPushDescriptorSet"] {
            assert!(!has(name), "{name:?}");
        }
    });
}

#[test]
fn running_out_of_memory_is_an_error() {
    unvalidated(|gpu| unsafe {
        let mut handles = vec![vk::Handle::from_raw(1); 1 << 22];
        let pages: u64 = fs::read_to_string("/proc/self/statm").unwrap().split(' ').next().unwrap().parse().unwrap();
        let limit = pages * 4096 + (64 << 20);
        assert_eq!(libc::setrlimit(libc::RLIMIT_AS, &libc::rlimit { rlim_cur: limit, rlim_max: limit }), 0);
        let queries = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(1 << 30);
        assert_eq!(gpu.create_query_pool(&queries, None), Err(vk::Result::ERROR_OUT_OF_HOST_MEMORY));

        let info = vk::CommandBufferAllocateInfo::default().command_pool(gpu.pool).command_buffer_count(1 << 22);
        let allocated = (gpu.fp_v1_0().allocate_command_buffers)(gpu.handle(), &info, handles.as_mut_ptr());
        assert_eq!(allocated, vk::Result::ERROR_OUT_OF_HOST_MEMORY);
        assert!(handles.iter().all(|&handle| handle == vk::CommandBuffer::null()));

        let buffer = gpu.buffer(&[0; 1 << 14]);
        let recording = gpu.try_record(vk::CommandBufferLevel::PRIMARY, |commands| {
            (0..1 << 14).for_each(|_| gpu.cmd_update_buffer(commands, buffer.handle, 0, &[1; 1 << 16]));
        });
        assert_eq!(recording, Err(vk::Result::ERROR_OUT_OF_HOST_MEMORY));
        gpu.run(|commands| gpu.cmd_fill_buffer(commands, buffer.handle, 0, 4, 7));
        assert_eq!(buffer.read()[..2], [7, 0]);
    });
}
