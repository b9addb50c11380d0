//! Surfaces, and what can be presented to them.

use crate::api::arguments::{Allocator, enumerate, enumerate_with};
use crate::api::guard::status;
use crate::api::handle::{Handle, handles};
use crate::chain::OutChain;
use crate::error::{Error, Result, catch};
use crate::physical::limits::IMAGE_EXTENT;
use crate::window::{FORMATS, Headless, WaylandWindow, Window, X11Window};
use ash::vk;
use std::sync::Arc;

handles! {
    SurfaceKHR => Arc<dyn Window>,
}

const LARGEST: vk::Extent2D = vk::Extent2D { width: IMAGE_EXTENT, height: IMAGE_EXTENT };

unsafe fn create<W: Window + 'static>(
    instance: vk::Instance,
    out: *mut vk::SurfaceKHR,
    open: impl FnOnce() -> Result<W>,
) -> vk::Result {
    status(&instance.get().log, || open().map(|window| out.write(vk::SurfaceKHR::create(Arc::new(window)))))
}

pub unsafe extern "system" fn create_xcb(
    instance: vk::Instance,
    info: *const vk::XcbSurfaceCreateInfoKHR<'_>,
    _: Allocator<'_>,
    out: *mut vk::SurfaceKHR,
) -> vk::Result {
    create(instance, out, || X11Window::of_xcb((*info).connection, (*info).window))
}

pub unsafe extern "system" fn create_xlib(
    instance: vk::Instance,
    info: *const vk::XlibSurfaceCreateInfoKHR<'_>,
    _: Allocator<'_>,
    out: *mut vk::SurfaceKHR,
) -> vk::Result {
    create(instance, out, || X11Window::of_xlib((*info).dpy, (*info).window as u32))
}

pub unsafe extern "system" fn create_wayland(
    instance: vk::Instance,
    info: *const vk::WaylandSurfaceCreateInfoKHR<'_>,
    _: Allocator<'_>,
    out: *mut vk::SurfaceKHR,
) -> vk::Result {
    create(instance, out, || WaylandWindow::new((*info).display, (*info).surface))
}

pub unsafe extern "system" fn create_headless(
    instance: vk::Instance,
    _: *const vk::HeadlessSurfaceCreateInfoEXT<'_>,
    _: Allocator<'_>,
    out: *mut vk::SurfaceKHR,
) -> vk::Result {
    create(instance, out, || Ok(Headless))
}

pub unsafe extern "system" fn destroy(instance: vk::Instance, surface: vk::SurfaceKHR, _: Allocator<'_>) {
    let _ = status(&instance.get().log, || {
        surface.destroy();
        Ok(())
    });
}

pub unsafe extern "system" fn xcb_support(
    _: vk::PhysicalDevice,
    _family: u32,
    connection: *mut vk::xcb_connection_t,
    visual: vk::xcb_visualid_t,
) -> vk::Bool32 {
    catch(|| X11Window::of_xcb(connection, 0)).is_ok_and(|server| server.supports_visual(visual)).into()
}

pub unsafe extern "system" fn xlib_support(
    _: vk::PhysicalDevice,
    _family: u32,
    display: *mut vk::Display,
    visual: vk::VisualID,
) -> vk::Bool32 {
    catch(|| X11Window::of_xlib(display, 0)).is_ok_and(|server| server.supports_visual(visual)).into()
}

pub unsafe extern "system" fn wayland_support(
    _: vk::PhysicalDevice,
    _family: u32,
    _: *mut vk::wl_display,
) -> vk::Bool32 {
    vk::TRUE
}

pub unsafe extern "system" fn support(
    device: vk::PhysicalDevice,
    _family: u32,
    surface: vk::SurfaceKHR,
    out: *mut vk::Bool32,
) -> vk::Result {
    status(&device.get().log, || surface.get().can_present().map(|can| out.write(can.into())))
}

pub unsafe extern "system" fn capabilities(
    device: vk::PhysicalDevice,
    surface: vk::SurfaceKHR,
    out: *mut vk::SurfaceCapabilitiesKHR,
) -> vk::Result {
    use vk::ImageUsageFlags as Usage;
    status(&device.get().log, || {
        let size = surface.get().size()?;
        out.write(vk::SurfaceCapabilitiesKHR {
            min_image_count: 2,
            max_image_count: 0,
            current_extent: size.unwrap_or(vk::Extent2D { width: u32::MAX, height: u32::MAX }),
            min_image_extent: size.unwrap_or(vk::Extent2D { width: 1, height: 1 }),
            max_image_extent: size.unwrap_or(LARGEST),
            max_image_array_layers: 1,
            supported_transforms: vk::SurfaceTransformFlagsKHR::IDENTITY,
            current_transform: vk::SurfaceTransformFlagsKHR::IDENTITY,
            supported_composite_alpha: surface.get().alpha_modes(),
            supported_usage_flags: Usage::TRANSFER_SRC
                | Usage::TRANSFER_DST
                | Usage::SAMPLED
                | Usage::COLOR_ATTACHMENT
                | Usage::INPUT_ATTACHMENT,
        });
        Ok(())
    })
}

pub unsafe extern "system" fn capabilities2(
    device: vk::PhysicalDevice,
    info: *const vk::PhysicalDeviceSurfaceInfo2KHR<'_>,
    out: *mut vk::SurfaceCapabilities2KHR<'_>,
) -> vk::Result {
    OutChain::new(out).put(vk::SurfaceProtectedCapabilitiesKHR::default());
    capabilities(device, (*info).surface, &raw mut (*out).surface_capabilities)
}

fn surface_format(format: vk::Format) -> vk::SurfaceFormatKHR {
    vk::SurfaceFormatKHR { format, color_space: vk::ColorSpaceKHR::SRGB_NONLINEAR }
}

pub unsafe extern "system" fn formats(
    _: vk::PhysicalDevice,
    _: vk::SurfaceKHR,
    count: *mut u32,
    out: *mut vk::SurfaceFormatKHR,
) -> vk::Result {
    enumerate(&FORMATS.map(surface_format), count, out)
}

pub unsafe extern "system" fn formats2(
    _: vk::PhysicalDevice,
    _: *const vk::PhysicalDeviceSurfaceInfo2KHR<'_>,
    count: *mut u32,
    out: *mut vk::SurfaceFormat2KHR<'_>,
) -> vk::Result {
    enumerate_with(&FORMATS, count, out, |&format, out| (*out).surface_format = surface_format(format))
}

pub unsafe extern "system" fn present_modes(
    _: vk::PhysicalDevice,
    _: vk::SurfaceKHR,
    count: *mut u32,
    out: *mut vk::PresentModeKHR,
) -> vk::Result {
    enumerate(&[vk::PresentModeKHR::FIFO, vk::PresentModeKHR::MAILBOX, vk::PresentModeKHR::IMMEDIATE], count, out)
}

pub unsafe extern "system" fn present_rectangles(
    device: vk::PhysicalDevice,
    surface: vk::SurfaceKHR,
    count: *mut u32,
    out: *mut vk::Rect2D,
) -> vk::Result {
    status(&device.get().log, || {
        enumerate(&[surface.get().size()?.unwrap_or(LARGEST).into()], count, out).result().map_err(Error::from)
    })
}
