//! Swapchains, on each kind of surface.

use crate::harness::*;
use ash::prelude::VkResult;
use ash::{ext, khr, vk};
use x11rb::connection::Connection;

const SIZE: vk::Extent2D = vk::Extent2D { width: 21, height: 10 };

struct Swapchain<'a> {
    gpu: &'a Gpu,
    functions: khr::swapchain::Device,
    handle: vk::SwapchainKHR,
    images: Vec<vk::Image>,
}

fn frame(number: u32) -> Vec<u32> {
    (0..SIZE.width * SIZE.height).map(|pixel| number << 16 | pixel).collect()
}

impl<'a> Swapchain<'a> {
    unsafe fn new(gpu: &'a Gpu, surface: vk::SurfaceKHR) -> Self {
        let (surfaces, functions) =
            (khr::surface::Instance::new(&LOADER, &gpu.instance), khr::swapchain::Device::new(&gpu.instance, gpu));
        unsafe {
            assert!(surfaces.get_physical_device_surface_support(gpu.physical, 0, surface).unwrap());
            let capabilities = surfaces.get_physical_device_surface_capabilities(gpu.physical, surface).unwrap();
            assert!([SIZE.width, u32::MAX].contains(&capabilities.current_extent.width));
            let info = vk::SwapchainCreateInfoKHR::default()
                .surface(surface)
                .min_image_count(3)
                .image_format(vk::Format::B8G8R8A8_UNORM)
                .image_extent(SIZE)
                .image_array_layers(1)
                .image_usage(vk::ImageUsageFlags::TRANSFER_DST | vk::ImageUsageFlags::TRANSFER_SRC)
                .pre_transform(capabilities.current_transform)
                .composite_alpha(vk::CompositeAlphaFlagsKHR::OPAQUE)
                .present_mode(vk::PresentModeKHR::FIFO);
            let handle = functions.create_swapchain(&info, None).unwrap();
            Self { gpu, images: functions.get_swapchain_images(handle).unwrap(), functions, handle }
        }
    }

    /// Gives the image that it used.
    fn show(&self, pixels: &[u32]) -> VkResult<u32> {
        let (gpu, source) = (self.gpu, self.gpu.buffer(pixels).handle);
        unsafe {
            let [acquired, drawn] = [(); 2].map(|()| [gpu.create_semaphore(&Default::default(), None).unwrap()]);
            let (index, _) =
                self.functions.acquire_next_image(self.handle, u64::MAX, acquired[0], vk::Fence::null())?;
            let image = self.images[index as usize];
            let commands = [gpu.record(|commands| {
                gpu.transition(commands, image, Image::ALL, vk::ImageLayout::UNDEFINED, GENERAL);
                let region = Image::region(Image::layers(0, 0, 1), [SIZE.width, SIZE.height, 1]);
                gpu.cmd_copy_buffer_to_image(commands, source, image, GENERAL, &[region]);
                gpu.transition(commands, image, Image::ALL, GENERAL, vk::ImageLayout::PRESENT_SRC_KHR);
            })];
            let submit = vk::SubmitInfo::default()
                .wait_semaphores(&acquired)
                .wait_dst_stage_mask(&[vk::PipelineStageFlags::ALL_COMMANDS]);
            gpu.queue_submit(
                gpu.queues[0],
                &[submit.command_buffers(&commands).signal_semaphores(&drawn)],
                vk::Fence::null(),
            )?;
            let (swapchains, indices) = ([self.handle], [index]);
            let present =
                vk::PresentInfoKHR::default().wait_semaphores(&drawn).swapchains(&swapchains).image_indices(&indices);
            self.functions.queue_present(gpu.queues[1], &present)?;
            gpu.device_wait_idle().map(|()| index)
        }
    }

    fn destroy(self) {
        unsafe { self.functions.destroy_swapchain(self.handle, None) };
    }
}

#[test]
fn a_headless_swapchain_hands_its_images_out_in_turn() {
    on_one_target(|gpu| unsafe {
        let headless = ext::headless_surface::Instance::new(&LOADER, &gpu.instance);
        let swapchain = Swapchain::new(gpu, headless.create_headless_surface(&Default::default(), None).unwrap());
        assert_eq!((0..5).map(|number| swapchain.show(&frame(number)).unwrap()).collect::<Vec<_>>(), [0, 1, 2, 0, 1]);

        let fence = gpu.create_fence(&Default::default(), None).unwrap();
        let acquired = swapchain.functions.acquire_next_image(swapchain.handle, 0, vk::Semaphore::null(), fence);
        assert_eq!((acquired, gpu.get_fence_status(fence)), (Ok((2, false)), Ok(true)));
        let image =
            Image { handle: swapchain.images[2], format: vk::Format::B8G8R8A8_UNORM, memory: vk::DeviceMemory::null() };
        gpu.run(|commands| {
            gpu.transition(commands, image.handle, Image::ALL, vk::ImageLayout::PRESENT_SRC_KHR, GENERAL)
        });
        assert_eq!(gpu.download(&image, Image::region(Image::layers(0, 0, 1), [SIZE.width, SIZE.height, 1])), frame(2));
    });
}

#[test]
fn an_x_window_shows_each_frame_with_shared_memory_or_without() {
    on_one_target(|gpu| {
        for options in [&[][..], &["-extension", "MIT-SHM"]] {
            let (_server, window) = XWindow::open(gpu, options, SIZE);
            let swapchain = unsafe { Swapchain::new(gpu, window.surface) };
            for number in 0..4 {
                swapchain.show(&frame(number)).unwrap();
                assert_eq!(window.pixels(SIZE), frame(number));
            }
            swapchain.destroy();
            assert!(window.connection.poll_for_event().unwrap().is_none());
        }
    });
}

#[test]
fn a_resized_x_window_and_a_lost_server_are_errors() {
    unvalidated(|gpu| {
        let (server, window) = XWindow::open(gpu, &[], SIZE);
        let swapchain = unsafe { Swapchain::new(gpu, window.surface) };
        swapchain.show(&frame(0)).unwrap();
        window.resize(30);
        assert_eq!(swapchain.show(&frame(1)), Err(vk::Result::ERROR_OUT_OF_DATE_KHR));
        drop(server);
        assert_eq!(swapchain.show(&frame(2)), Err(vk::Result::ERROR_SURFACE_LOST_KHR));
        swapchain.destroy();
        gpu.run(|_| {});
    });
}

#[test]
fn a_wayland_compositor_gets_each_frame_until_it_is_lost() {
    // libwayland itself may print when its server goes.
    stderr_of(&[("WAVEJIT_TARGET", "gfx1100")], || {
        let gpu = Gpu::open();
        let compositor = Compositor::start(&gpu);
        unsafe { Swapchain::new(&gpu, compositor.surface) }.destroy();
        let swapchain = unsafe { Swapchain::new(&gpu, compositor.surface) };
        for number in 0..8 {
            swapchain.show(&frame(number)).unwrap();
            assert_eq!(compositor.frames.recv().unwrap(), frame(number));
        }
        compositor.stop();
        assert_eq!(swapchain.show(&frame(8)), Err(vk::Result::ERROR_SURFACE_LOST_KHR));
        swapchain.destroy();
    });
}
