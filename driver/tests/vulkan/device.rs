//! What the device says about itself, and what it refuses.

use crate::harness::*;
use ash::vk;

fn subgroup_sizes(gpu: &Gpu) -> [u32; 3] {
    let (mut v11, mut v13) =
        (vk::PhysicalDeviceVulkan11Properties::default(), vk::PhysicalDeviceVulkan13Properties::default());
    let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut v11).push_next(&mut v13);
    unsafe { gpu.instance.get_physical_device_properties2(gpu.physical, &mut all) };
    [v13.min_subgroup_size, v11.subgroup_size, v13.max_subgroup_size]
}

#[test]
fn the_variable_chooses_the_device() {
    for target in ["gfx1100", "gfx1100-wave64", "avx512", "avx2"] {
        with(&[("WAVEJIT_TARGET", target)], |gpu| {
            let (name, sizes) = match std::env::var("WAVEJIT_TARGET").unwrap().as_str() {
                "gfx1100" => ("wavejit (gfx1100, simulated)", [32, 32, 64]),
                "gfx1100-wave64" => ("wavejit (gfx1100-wave64, simulated)", [32, 64, 64]),
                "avx512" => ("wavejit (avx512)", [16; 3]),
                _ => ("wavejit (avx2)", [8; 3]),
            };
            assert_eq!((gpu.name().as_str(), subgroup_sizes(gpu)), (name, sizes));
        });
    }
}

#[test]
fn the_default_device_is_native() {
    with(&[], |gpu| assert!(gpu.name().starts_with("wavejit (avx"), "{}", gpu.name()));
}

#[test]
fn an_unknown_target_gives_no_device_and_a_reason() {
    let stderr = stderr_of(&[("WAVEJIT_TARGET", "gfx9000"), ("WAVEJIT_LOG", "1")], || {
        assert!(unsafe { instance().enumerate_physical_devices() }.unwrap_or_default().is_empty());
        assert!(messages().contains("gfx9000"), "{}", messages());
    });
    assert!(
        stderr.starts_with("wavejit: ") && stderr.contains("WAVEJIT_TARGET") && stderr.contains("gfx9000"),
        "{stderr}"
    );
}

#[test]
fn a_feature_that_is_not_offered_is_refused() {
    unvalidated(|gpu| unsafe {
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
        let geometry = vk::PhysicalDeviceFeatures::default().geometry_shader(true);
        let mut astc = vk::PhysicalDeviceVulkan13Features::default().texture_compression_astc_hdr(true);
        for info in [info.enabled_features(&geometry), info.push_next(&mut astc)] {
            assert_eq!(
                gpu.instance.create_device(gpu.physical, &info, None).err(),
                Some(vk::Result::ERROR_FEATURE_NOT_PRESENT)
            );
        }
    });
}

#[test]
fn extension_and_core_structures_agree_and_keep_their_chain() {
    on_one_target(|gpu| unsafe {
        let mut storage = vk::PhysicalDevice16BitStorageFeatures::default();
        let mut unknown = vk::PhysicalDeviceMeshShaderFeaturesEXT::default().mesh_shader(true);
        let mut v11 = vk::PhysicalDeviceVulkan11Features::default().protected_memory(true);
        let mut all =
            vk::PhysicalDeviceFeatures2::default().push_next(&mut storage).push_next(&mut unknown).push_next(&mut v11);
        gpu.instance.get_physical_device_features2(gpu.physical, &mut all);
        assert_eq!(
            [storage.storage_buffer16_bit_access, v11.storage_buffer16_bit_access, v11.variable_pointers],
            [1; 3]
        );
        assert_eq!(v11.protected_memory, 0);
        assert_eq!(unknown.mesh_shader, 1);
    });
}

#[test]
fn private_data_belongs_to_one_slot_and_one_object() {
    on_one_target(|gpu| unsafe {
        let [first, second] = [(); 2].map(|()| gpu.create_private_data_slot(&Default::default(), None).unwrap());
        let [fence, other] = [(); 2].map(|()| gpu.create_fence(&Default::default(), None).unwrap());
        gpu.set_private_data(fence, first, 4).unwrap();
        gpu.set_private_data(fence, first, 5).unwrap();
        gpu.set_private_data(gpu.queues[0], first, 6).unwrap();
        assert_eq!([gpu.get_private_data(fence, first), gpu.get_private_data(gpu.queues[0], first)], [5, 6]);
        assert_eq!([gpu.get_private_data(fence, second), gpu.get_private_data(other, first)], [0, 0]);
    });
}

#[test]
fn a_huge_allocation_is_refused() {
    unvalidated(|gpu| {
        let huge = vk::MemoryAllocateInfo::default().allocation_size(u64::MAX - 7);
        assert_eq!(unsafe { gpu.allocate_memory(&huge, None) }, Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY));
    });
}

#[test]
fn destroying_a_device_ends_its_threads() {
    with(&[], |gpu| unsafe {
        let ours = || {
            let names = std::fs::read_dir("/proc/self/task")
                .unwrap()
                .map(|task| std::fs::read_to_string(task.unwrap().path().join("comm")));
            names.flatten().filter(|name| name.starts_with("wavejit")).count()
        };
        assert_eq!(ours(), 0);
        gpu.run(|_| {});
        assert_eq!(ours(), 0);
        let barrier = gpu.record(|commands| gpu.cmd_pipeline_barrier2(commands, &Default::default()));
        // With a time limit this thread leaves the work to the device's.
        gpu.wait_for_fences(&[gpu.submit(barrier)], true, 600_000_000_000).unwrap();
        assert_eq!(ours(), 1);
        gpu.destroy_command_pool(gpu.pool, None);
        gpu.destroy_device(None);
        // The kernel lists a thread for a moment after it is joined.
        let ended = (0..1000).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(1));
            ours() == 0
        });
        assert!(ended);
    });
}
