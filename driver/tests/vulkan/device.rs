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
fn graphics_is_claimed_only_on_request() {
    for claim in ["0", "1"] {
        with(&[("WAVEJIT_CLAIM_GRAPHICS", claim)], |gpu| unsafe {
            let claimed = std::env::var("WAVEJIT_CLAIM_GRAPHICS").unwrap() == "1";
            let flags = gpu.instance.get_physical_device_queue_family_properties(gpu.physical)[0].queue_flags;
            let mut driver = vk::PhysicalDeviceDriverProperties::default();
            gpu.instance.get_physical_device_properties2(
                gpu.physical,
                &mut vk::PhysicalDeviceProperties2::default().push_next(&mut driver),
            );
            let extensions = gpu.instance.enumerate_device_extension_properties(gpu.physical).unwrap();
            assert!(flags.contains(vk::QueueFlags::COMPUTE));
            assert_eq!(flags.contains(vk::QueueFlags::GRAPHICS), claimed);
            assert_eq!(driver.conformance_version.major != 0, claimed);
            assert_eq!(
                extensions.iter().any(|offer| offer.extension_name_as_c_str() == Ok(ash::khr::swapchain::NAME)),
                claimed
            );
        });
    }
}

#[test]
fn graphics_calls_fail_cleanly() {
    with(&[("WAVEJIT_CLAIM_GRAPHICS", "1")], |gpu| unsafe {
        let refused = vk::Result::ERROR_FEATURE_NOT_PRESENT;
        assert_eq!(gpu.create_render_pass(&Default::default(), None), Err(refused));
        let pipelines = gpu.create_graphics_pipelines(vk::PipelineCache::null(), &[Default::default(); 2], None);
        assert_eq!(pipelines, Err((vec![vk::Pipeline::null(); 2], refused)));
        assert_eq!(
            gpu.try_record(vk::CommandBufferLevel::PRIMARY, |commands| gpu.cmd_draw(commands, 3, 1, 0, 0)),
            Err(refused)
        );
        assert!(messages().contains("compute-only"), "{}", messages());

        let buffer = gpu.buffer(&[0]);
        gpu.run(|commands| gpu.cmd_fill_buffer(commands, buffer.handle, 0, 4, 7));
        assert_eq!(buffer.read(), [7]);
    });
}

#[test]
fn a_feature_that_is_not_offered_is_refused() {
    on_one_target(|gpu| unsafe {
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
        let geometry = vk::PhysicalDeviceFeatures::default().geometry_shader(true);
        let mut rendering = vk::PhysicalDeviceVulkan13Features::default().dynamic_rendering(true);
        for info in [info.enabled_features(&geometry), info.push_next(&mut rendering)] {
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
        let mut storage = vk::PhysicalDevice16BitStorageFeatures::default().storage_input_output16(true);
        let mut unknown = vk::PhysicalDeviceMeshShaderFeaturesEXT::default().mesh_shader(true);
        let mut v11 = vk::PhysicalDeviceVulkan11Features::default().multiview(true);
        let mut all =
            vk::PhysicalDeviceFeatures2::default().push_next(&mut storage).push_next(&mut unknown).push_next(&mut v11);
        gpu.instance.get_physical_device_features2(gpu.physical, &mut all);
        assert_eq!(
            [storage.storage_buffer16_bit_access, v11.storage_buffer16_bit_access, v11.variable_pointers],
            [1; 3]
        );
        assert_eq!([storage.storage_input_output16, v11.storage_input_output16, v11.multiview], [0; 3]);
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
    on_one_target(|gpu| {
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
        // With a time limit this thread leaves the work to the device's.
        gpu.wait_for_fences(&[gpu.submit(gpu.record(|_| {}))], true, 600_000_000_000).unwrap();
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
