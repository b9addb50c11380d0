//! Surfaces and swapchains.

pub mod surface;
pub mod swapchain;
