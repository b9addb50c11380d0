//! Submission, fences, semaphores, events and timestamps.

use crate::harness::*;
use ash::vk;
use std::thread;

const MILLISECOND: u64 = 1_000_000;

fn timeline(gpu: &Gpu, value: u64) -> vk::Semaphore {
    let mut kind =
        vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE).initial_value(value);
    unsafe { gpu.create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut kind), None) }.unwrap()
}

fn signal(gpu: &Gpu, semaphore: vk::Semaphore, value: u64) {
    unsafe { gpu.signal_semaphore(&vk::SemaphoreSignalInfo::default().semaphore(semaphore).value(value)) }.unwrap();
}

fn submit(
    gpu: &Gpu,
    queue: usize,
    wait: (vk::Semaphore, u64),
    commands: vk::CommandBuffer,
    signal: (vk::Semaphore, u64),
) -> vk::Fence {
    let point = |(semaphore, value)| {
        [vk::SemaphoreSubmitInfo::default()
            .semaphore(semaphore)
            .value(value)
            .stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)]
    };
    let (waits, signals, commands) =
        (point(wait), point(signal), [vk::CommandBufferSubmitInfo::default().command_buffer(commands)]);
    let info = vk::SubmitInfo2::default()
        .wait_semaphore_infos(&waits)
        .command_buffer_infos(&commands)
        .signal_semaphore_infos(&signals);
    unsafe {
        let fence = gpu.create_fence(&Default::default(), None).unwrap();
        gpu.queue_submit2(gpu.queues[queue], &[info], fence).unwrap();
        fence
    }
}

fn fill(gpu: &Gpu, buffer: &Buffer, value: u32) -> vk::CommandBuffer {
    gpu.record(|commands| unsafe { gpu.cmd_fill_buffer(commands, buffer.handle, 0, 4, value) })
}

#[test]
fn submission_returns_before_the_work_can_run() {
    on_one_target(|gpu| unsafe {
        let (buffer, semaphore) = (gpu.buffer(&[0]), timeline(gpu, 1));
        let fence = submit(gpu, 0, (semaphore, 5), fill(gpu, &buffer, 7), (semaphore, 9));
        signal(gpu, semaphore, 4);
        assert_eq!(gpu.wait_for_fences(&[fence], true, 20 * MILLISECOND), Err(vk::Result::TIMEOUT));
        assert_eq!((gpu.get_fence_status(fence), buffer.read()), (Ok(false), vec![0]));

        signal(gpu, semaphore, 5);
        // Polling never runs the work, so the device's own thread must.
        while !gpu.get_fence_status(fence).unwrap() {}
        assert_eq!((gpu.get_semaphore_counter_value(semaphore), buffer.read()), (Ok(9), vec![7]));
        gpu.reset_fences(&[fence]).unwrap();
        assert_eq!(gpu.get_fence_status(fence), Ok(false));
    });
}

#[test]
fn a_fence_without_work_waits_only_for_earlier_work() {
    on_one_target(|gpu| unsafe {
        let (buffer, semaphore) = (gpu.buffer(&[0]), timeline(gpu, 0));
        submit(gpu, 0, (semaphore, 1), fill(gpu, &buffer, 7), (semaphore, 2));
        let fences = [0, 1].map(|queue| {
            let fence = gpu.create_fence(&Default::default(), None).unwrap();
            gpu.queue_submit(gpu.queues[queue], &[], fence).unwrap();
            fence
        });
        assert_eq!(fences.map(|fence| gpu.get_fence_status(fence)), [Ok(false), Ok(true)]);
        signal(gpu, semaphore, 1);
        gpu.wait_for_fences(&fences, true, u64::MAX).unwrap();
        assert_eq!(buffer.read(), [7]);
    });
}

#[test]
fn a_queue_waits_for_what_another_is_given_later() {
    on_each_target(|gpu| unsafe {
        let (buffer, semaphore) = (gpu.buffer(&[0]), timeline(gpu, 0));
        submit(gpu, 0, (semaphore, 1), fill(gpu, &buffer, 2), (semaphore, 2));
        submit(gpu, 1, (semaphore, 0), fill(gpu, &buffer, 1), (semaphore, 1));
        gpu.device_wait_idle().unwrap();
        assert_eq!(buffer.read(), [2]);
    });
}

/// To hold the signal back, it waits sooner than Vulkan allows.
#[test]
fn a_wait_uses_up_a_binary_semaphore() {
    unvalidated(|gpu| unsafe {
        let (buffer, gate, done) = (gpu.buffer(&[0]), timeline(gpu, 0), timeline(gpu, 0));
        let binary = gpu.create_semaphore(&Default::default(), None).unwrap();
        for round in 1..=2 {
            submit(gpu, 0, (gate, round), fill(gpu, &buffer, 100), (binary, 0));
            let fence = submit(gpu, 1, (binary, 0), fill(gpu, &buffer, round as u32), (done, round));
            assert_eq!(gpu.wait_for_fences(&[fence], true, 20 * MILLISECOND), Err(vk::Result::TIMEOUT));
            signal(gpu, gate, round);
            gpu.queue_wait_idle(gpu.queues[1]).unwrap();
            assert_eq!(buffer.read(), [round as u32]);
        }
    });
}

#[test]
fn waits_take_all_or_any() {
    on_one_target(|gpu| unsafe {
        let fences = [vk::FenceCreateFlags::empty(), vk::FenceCreateFlags::SIGNALED]
            .map(|flags| gpu.create_fence(&vk::FenceCreateInfo::default().flags(flags), None).unwrap());
        assert_eq!([true, false].map(|all| gpu.wait_for_fences(&fences, all, 0)), [Err(vk::Result::TIMEOUT), Ok(())]);
        gpu.queue_submit(gpu.queues[0], &[], fences[0]).unwrap();
        assert_eq!(gpu.wait_for_fences(&fences, true, u64::MAX - 1), Ok(()));

        let semaphores = [timeline(gpu, 0), timeline(gpu, 3)];
        let all = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&[1, 3]);
        assert_eq!(gpu.wait_semaphores(&all, 0), Err(vk::Result::TIMEOUT));
        assert_eq!(gpu.wait_semaphores(&all.flags(vk::SemaphoreWaitFlags::ANY), 0), Ok(()));
        thread::scope(|scope| {
            scope.spawn(|| signal(gpu, semaphores[0], 1));
            assert_eq!(gpu.wait_semaphores(&all, u64::MAX), Ok(()));
        });
    });
}

#[test]
fn threads_that_submit_and_wait_at_once_lose_nothing() {
    const ROUNDS: u64 = 500;
    on_each_target(|gpu| unsafe {
        let (semaphore, commands) = (timeline(gpu, 0), [gpu.record(|_| {}), gpu.record(|_| {})]);
        thread::scope(|scope| {
            for (queue, timeout) in [(0, u64::MAX), (1, u64::MAX - 1)] {
                scope.spawn(move || {
                    for turn in (queue as u64..2 * ROUNDS).step_by(2) {
                        let fence = submit(gpu, queue, (semaphore, turn), commands[queue], (semaphore, turn + 1));
                        gpu.wait_for_fences(&[fence], true, timeout).unwrap();
                    }
                });
            }
        });
        assert_eq!(gpu.get_semaphore_counter_value(semaphore), Ok(2 * ROUNDS));
    });
}

/// Vulkan no longer lets the host set an event that a submitted command waits for, but programs do.
#[test]
fn events_pass_between_host_and_device() {
    unvalidated(|gpu| unsafe {
        let [from_host, to_host] = [(); 2].map(|()| gpu.create_event(&Default::default(), None).unwrap());
        let (host, all) = (vk::PipelineStageFlags::HOST, vk::PipelineStageFlags::ALL_COMMANDS);
        let fence = gpu.submit(gpu.record(|commands| {
            gpu.cmd_wait_events(commands, &[from_host], host, all, &[], &[], &[]);
            gpu.cmd_set_event(commands, to_host, all);
            gpu.cmd_reset_event2(commands, from_host, vk::PipelineStageFlags2::ALL_COMMANDS);
        }));
        assert_eq!(gpu.wait_for_fences(&[fence], true, 20 * MILLISECOND), Err(vk::Result::TIMEOUT));
        assert_eq!(gpu.get_event_status(to_host), Ok(false));
        gpu.set_event(from_host).unwrap();
        gpu.wait_for_fences(&[fence], true, u64::MAX).unwrap();
        assert_eq!([gpu.get_event_status(from_host), gpu.get_event_status(to_host)], [Ok(false), Ok(true)]);
    });
}

#[test]
fn timestamps_lie_between_calibrated_readings() {
    on_one_target(|gpu| unsafe {
        use vk::QueryResultFlags as Flags;
        let clock = ash::ext::calibrated_timestamps::Device::new(&gpu.instance, gpu);
        let now = || clock.get_calibrated_timestamps(&[vk::CalibratedTimestampInfoKHR::default()]).unwrap().0[0];
        let pool = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(3);
        let (pool, copied, before) = (gpu.create_query_pool(&pool, None).unwrap(), gpu.buffer(&[9; 6]), now());
        gpu.submit(gpu.record(|commands| {
            gpu.cmd_reset_query_pool(commands, pool, 0, 3);
            gpu.cmd_write_timestamp(commands, vk::PipelineStageFlags::TOP_OF_PIPE, pool, 0);
            gpu.cmd_write_timestamp2(commands, vk::PipelineStageFlags2::ALL_COMMANDS, pool, 1);
            gpu.cmd_copy_query_pool_results(commands, pool, 1, 2, copied.handle, 0, 12, Flags::WITH_AVAILABILITY);
        }));
        let mut stamps = [0_u64; 2];
        gpu.get_query_pool_results(pool, 0, &mut stamps, Flags::TYPE_64 | Flags::WAIT).unwrap();
        assert!([before, stamps[0], stamps[1], now()].is_sorted());
        assert_eq!(copied.read(), [stamps[1] as u32, 1, 9, 9, 0, 9]);

        gpu.reset_query_pool(pool, 1, 1);
        assert_eq!(gpu.get_query_pool_results(pool, 0, &mut stamps, Flags::TYPE_64), Err(vk::Result::NOT_READY));
    });
}
