//! Swapchains. Presenting copies an image to the window, after which the image is free again.

use super::image::Image;
use super::memory::{DeviceMemory, Heap, Region};
use super::sync::Counter;
use super::texels::Texels;
use crate::error::{Error, Result, catch};
use crate::window::{FrameFormat, Presenter, Window};
use ash::vk;
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub struct Swapchain {
    window: Arc<dyn Window>,
    size: vk::Extent2D,
    frames: Vec<Frame>,
    next_frame: AtomicUsize,
    /// `None` once the swapchain is destroyed, after which the window may be gone.
    presenter: Mutex<Option<Box<dyn Presenter>>>,
    /// Why nothing more can be presented.
    failure: Mutex<Option<Error>>,
}

struct Frame {
    texels: Texels,
    memory: DeviceMemory,
    is_acquired: Counter,
}

impl Swapchain {
    pub fn new(
        window: Arc<dyn Window>,
        info: &vk::SwapchainCreateInfoKHR<'_>,
        heap: &Arc<Heap>,
    ) -> Result<(Self, Vec<Image>)> {
        let image_info = vk::ImageCreateInfo::default()
            .format(info.image_format)
            .extent(info.image_extent.into())
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1);
        let (mut frames, mut images) = (Vec::new(), Vec::new());
        for _ in 0..info.min_image_count {
            let image = Image::new(&image_info)?;
            let memory = heap.add(Region::allocate(image.requirements().size)?)?;
            image.bind(&memory.region, 0)?;
            frames.push(Frame {
                texels: image.stored(vk::ImageAspectFlags::COLOR, 0)?,
                memory,
                is_acquired: Counter::default(),
            });
            images.push(image);
        }
        let presenter = window.presenter(FrameFormat {
            size: info.image_extent,
            is_opaque: info.composite_alpha == vk::CompositeAlphaFlagsKHR::OPAQUE,
            is_paced: info.present_mode == vk::PresentModeKHR::FIFO,
        })?;
        let (next_frame, failure) = Default::default();
        let presenter = Mutex::new(Some(presenter));
        Ok((Self { window, size: info.image_extent, frames, next_frame, presenter, failure }, images))
    }

    pub fn memory(&self, image: usize) -> Result<&Region> {
        let frame =
            self.frames.get(image).ok_or_else(|| Error::misuse(format!("the swapchain has no image {image}")))?;
        Ok(&frame.memory.region)
    }

    /// What earlier calls found to be wrong.
    pub fn status(&self) -> Result<()> {
        self.failure.lock().clone().map_or(Ok(()), Err)
    }

    /// Asks the window whether it is still there, and still of our size.
    pub fn check_window(&self) -> Result<()> {
        self.status()?;
        let is_resized = self.window.size()?.is_some_and(|size| size != self.size);
        if is_resized { Err(vk::Result::ERROR_OUT_OF_DATE_KHR.into()) } else { Ok(()) }
    }

    /// Images take turns, as programs expect them to.
    fn free_image(&self) -> Option<usize> {
        let (first, count) = (self.next_frame.load(Relaxed), self.frames.len());
        (first..first + count).map(|turn| turn % count).find(|&image| !self.frames[image].is_acquired.is_set())
    }

    /// Whether `vkQueuePresentKHR` must still wait for the image to be shown.
    pub fn holds_up(&self, image: usize) -> bool {
        self.window.is_synchronous() && self.frames[image].is_acquired.is_set()
    }

    pub fn has_free_image(&self) -> bool {
        self.free_image().is_some()
    }

    pub fn acquire(&self) -> Option<usize> {
        let image = self.free_image()?;
        self.frames[image].is_acquired.set(1);
        self.next_frame.store(image + 1, Relaxed);
        Some(image)
    }

    /// A failure loses the window and not the device, so it waits for the next call on the swapchain.
    pub fn present(&self, image: usize) {
        let Frame { texels, is_acquired, .. } = &self.frames[image];
        let paint = |pixels: &mut [u8]| {
            let rows = pixels.chunks_mut(texels.extent().row_bytes as usize);
            (0..).zip(rows).for_each(|(y, row)| texels.read([0, y, 0], 0, row));
        };
        if let Some(presenter) = &mut *self.presenter.lock()
            && let Err(error) = self.status().and_then(|()| catch(|| presenter.present(&paint)))
        {
            *self.failure.lock() = Some(error);
        }
        is_acquired.set(0);
    }

    /// Presents that are still queued will show nothing.
    pub fn close(&self) {
        *self.presenter.lock() = None;
    }
}
