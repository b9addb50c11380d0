//! Swapchains, and presenting their images.

use crate::api::arguments::{Allocator, array, enumerate_with, objects};
use crate::api::guard::{self, best_effort, on_device, status};
use crate::api::handle::{Handle, Owned, handles};
use crate::chain::put;
use crate::error::{Error, Result};
use crate::execution::{Batch, Command, FOREVER};
use crate::object::swapchain::Swapchain;
use ash::vk;
use std::sync::Arc;

handles! {
    SwapchainKHR => SwapchainWithImages,
}

pub struct SwapchainWithImages {
    pub swapchain: Arc<Swapchain>,
    images: Vec<Owned<vk::Image>>,
}

pub unsafe extern "system" fn create(
    device: vk::Device,
    info: *const vk::SwapchainCreateInfoKHR<'_>,
    _: Allocator<'_>,
    out: *mut vk::SwapchainKHR,
) -> vk::Result {
    guard::create(device, out, |device| {
        let (swapchain, images) = Swapchain::new((*info).surface.get().clone(), &*info, &device.heap)?;
        Ok(SwapchainWithImages { swapchain: Arc::new(swapchain), images: images.into_iter().map(Owned::new).collect() })
    })
}

pub unsafe extern "system" fn destroy(device: vk::Device, handle: vk::SwapchainKHR, _: Allocator<'_>) {
    best_effort(device, |_| {
        handle.get_optional().inspect(|owner| owner.swapchain.close());
        handle.destroy();
        Ok(())
    });
}

pub unsafe extern "system" fn images(
    device: vk::Device,
    swapchain: vk::SwapchainKHR,
    count: *mut u32,
    out: *mut vk::Image,
) -> vk::Result {
    on_device(device, |_| {
        enumerate_with(&swapchain.get().images, count, out, |image, out| out.write(image.handle()))
            .result()
            .map_err(Error::from)
    })
}

pub unsafe extern "system" fn acquire(
    device: vk::Device,
    swapchain: vk::SwapchainKHR,
    timeout: u64,
    semaphore: vk::Semaphore,
    fence: vk::Fence,
    out: *mut u32,
) -> vk::Result {
    on_device(device, |device| {
        let swapchain = &swapchain.get().swapchain;
        swapchain.check_window()?;
        if timeout != 0 {
            device.scheduler.wait(timeout, || swapchain.has_free_image())?;
        }
        out.write(swapchain.acquire().ok_or(vk::Result::NOT_READY)? as u32);
        // The image is free at once.
        semaphore.get_optional().inspect(|semaphore| device.scheduler.signal(&semaphore.point(0)));
        fence.get_optional().inspect(|fence| device.scheduler.signal(&fence.point()));
        Ok(())
    })
}

pub unsafe extern "system" fn acquire2(
    device: vk::Device,
    info: *const vk::AcquireNextImageInfoKHR<'_>,
    out: *mut u32,
) -> vk::Result {
    let vk::AcquireNextImageInfoKHR { swapchain, timeout, semaphore, fence, .. } = *info;
    acquire(device, swapchain, timeout, semaphore, fence, out)
}

pub unsafe extern "system" fn present(queue: vk::Queue, info: *const vk::PresentInfoKHR<'_>) -> vk::Result {
    let (queue, info) = (queue.get(), &*info);
    status(&queue.scheduler.log, || {
        let swapchains = objects(info.p_swapchains, info.swapchain_count).map(|owner| &owner.swapchain);
        let images = swapchains
            .clone()
            .zip(array(info.p_image_indices, info.swapchain_count).iter().map(|&image| image as usize));
        let presents = images.clone().map(|(swapchain, image)| {
            swapchain.memory(image).map(|_| Command::Present { swapchain: swapchain.clone(), image })
        });
        let waits = objects(info.p_wait_semaphores, info.wait_semaphore_count).map(|semaphore| semaphore.point(0));
        let commands = vec![Arc::new(presents.collect::<Result<_>>()?)];
        queue.scheduler.submit(
            queue.index,
            vec![Batch { waits: waits.collect(), commands, signals: Vec::new() }],
            None,
        )?;
        queue.scheduler.wait(FOREVER, || !images.clone().any(|(swapchain, image)| swapchain.holds_up(image)))?;
        let mut outcome = Ok(());
        for (index, status) in swapchains.map(|swapchain| swapchain.status()).enumerate() {
            if !info.p_results.is_null() {
                info.p_results
                    .add(index)
                    .write(status.as_ref().map_or_else(|error| error.code, |()| vk::Result::SUCCESS));
            }
            outcome = outcome.and(status);
        }
        outcome
    })
}

pub unsafe extern "system" fn group_capabilities(
    _: vk::Device,
    out: *mut vk::DeviceGroupPresentCapabilitiesKHR<'_>,
) -> vk::Result {
    let mut capabilities =
        vk::DeviceGroupPresentCapabilitiesKHR::default().modes(vk::DeviceGroupPresentModeFlagsKHR::LOCAL);
    capabilities.present_mask[0] = 1;
    put(out, capabilities);
    vk::Result::SUCCESS
}

pub unsafe extern "system" fn group_modes(
    _: vk::Device,
    _: vk::SurfaceKHR,
    out: *mut vk::DeviceGroupPresentModeFlagsKHR,
) -> vk::Result {
    out.write(vk::DeviceGroupPresentModeFlagsKHR::LOCAL);
    vk::Result::SUCCESS
}
