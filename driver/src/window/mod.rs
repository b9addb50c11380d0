//! Showing pictures in windows. A window system's library is loaded when its first surface is made.

mod wayland;
mod x11;

pub use wayland::WaylandWindow;
pub use x11::X11Window;

use crate::error::{Error, Result};
use ash::vk;
use memmap2::MmapMut;
use rustix::fs::{MemfdFlags, memfd_create};
use std::fmt::Display;
use std::fs::File;
use std::io;

/// Every window takes blue, green, red and alpha bytes.
pub const PIXEL_BYTES: usize = 4;
pub const FORMATS: [vk::Format; 2] = [vk::Format::B8G8R8A8_SRGB, vk::Format::B8G8R8A8_UNORM];

pub trait Window: Send + Sync {
    /// `None` if the window takes the size of what is presented.
    fn size(&self) -> Result<Option<vk::Extent2D>>;

    fn can_present(&self) -> Result<bool> {
        Ok(true)
    }

    /// Whether the program's own requests must find each frame sent when `vkQueuePresentKHR` has returned.
    fn is_synchronous(&self) -> bool {
        false
    }

    fn alpha_modes(&self) -> vk::CompositeAlphaFlagsKHR;

    fn presenter(&self, format: FrameFormat) -> Result<Box<dyn Presenter>>;
}

#[derive(Clone, Copy)]
pub struct FrameFormat {
    pub size: vk::Extent2D,
    pub is_opaque: bool,
    /// Whether each frame should be seen, and not replaced by a later one.
    pub is_paced: bool,
}

impl FrameFormat {
    fn row_bytes(self) -> usize {
        self.size.width as usize * PIXEL_BYTES
    }

    fn bytes(self) -> usize {
        self.row_bytes() * self.size.height as usize
    }
}

pub trait Presenter: Send {
    /// `paint` fills in the frame's rows, which have no gaps.
    fn present(&mut self, paint: &dyn Fn(&mut [u8])) -> Result<()>;
}

/// `VK_EXT_headless_surface`, which shows nothing.
pub struct Headless;

impl Window for Headless {
    fn size(&self) -> Result<Option<vk::Extent2D>> {
        Ok(None)
    }

    fn alpha_modes(&self) -> vk::CompositeAlphaFlagsKHR {
        vk::CompositeAlphaFlagsKHR::OPAQUE | vk::CompositeAlphaFlagsKHR::PRE_MULTIPLIED
    }

    fn presenter(&self, _: FrameFormat) -> Result<Box<dyn Presenter>> {
        Ok(Box::new(Self))
    }
}

impl Presenter for Headless {
    fn present(&mut self, _: &dyn Fn(&mut [u8])) -> Result<()> {
        Ok(())
    }
}

/// Memory that a server can map too.
fn shared_memory(bytes: usize) -> Result<(File, MmapMut)> {
    let create = || -> io::Result<_> {
        let file = File::from(memfd_create(c"wavejit-frame", MemfdFlags::CLOEXEC)?);
        file.set_len(bytes as u64)?;
        // SAFETY: the file is new and has no name, and the server only reads it.
        let mapping = unsafe { MmapMut::map_mut(&file) }?;
        Ok((file, mapping))
    };
    create().map_err(|error| Error::new(vk::Result::ERROR_OUT_OF_HOST_MEMORY, format!("cannot share a frame: {error}")))
}

fn lost(cause: impl Display) -> Error {
    Error::new(vk::Result::ERROR_SURFACE_LOST_KHR, format!("the window is lost: {cause}"))
}
