//! Wayland surfaces, through the program's own connection and an event queue of ours.

use super::{FrameFormat, Presenter, Window, lost, shared_memory};
use crate::error::Result;
use ash::vk;
use memmap2::MmapMut;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use std::ffi::c_void;
use std::io::ErrorKind;
use std::os::fd::AsFd;
use std::sync::OnceLock;
use std::time::{Duration, Instant};
use wayland_client::backend::{Backend, ObjectId, WaylandError};
use wayland_client::protocol::wl_buffer::WlBuffer;
use wayland_client::protocol::wl_callback::WlCallback;
use wayland_client::protocol::wl_registry::{self, WlRegistry};
use wayland_client::protocol::wl_shm::{Format, WlShm};
use wayland_client::protocol::wl_shm_pool::WlShmPool;
use wayland_client::protocol::wl_surface::WlSurface;
use wayland_client::{Connection, Dispatch, EventQueue, Proxy, QueueHandle, delegate_noop};

/// A compositor asks for no frames of a hidden window, which must not stop the device.
const LONGEST_WAIT: Duration = Duration::from_millis(100);
const MAX_BUFFERS: usize = 4;

#[derive(Clone)]
pub struct WaylandWindow {
    connection: Connection,
    surface: WlSurface,
    /// For all its swapchains, since the compositor keeps a registry and a `wl_shm` as long as the connection.
    shm: OnceLock<WlShm>,
}

impl WaylandWindow {
    /// # Safety
    /// These are a `wl_display` and a `wl_surface` of it, which outlive the window and its presenters.
    pub unsafe fn new(display: *mut c_void, surface: *mut c_void) -> Result<Self> {
        // SAFETY: the caller's promise; both are only borrowed.
        let (backend, id) = unsafe {
            (Backend::from_foreign_display(display.cast()), ObjectId::from_ptr(WlSurface::interface(), surface.cast()))
        };
        let connection = Connection::from_backend(backend);
        let surface = id.and_then(|id| WlSurface::from_id(&connection, id)).map_err(lost)?;
        Ok(Self { connection, surface, shm: OnceLock::new() })
    }

    fn shm(&self) -> Result<&WlShm> {
        if let Some(shm) = self.shm.get() {
            return Ok(shm);
        }
        let (mut queue, mut globals) = (self.connection.new_event_queue(), Globals::default());
        self.connection.display().get_registry(&queue.handle(), ());
        queue.roundtrip(&mut globals).map_err(lost)?;
        let shm = globals.shm.ok_or_else(|| lost("the compositor has no wl_shm"))?;
        Ok(self.shm.get_or_init(|| shm))
    }
}

impl Window for WaylandWindow {
    fn size(&self) -> Result<Option<vk::Extent2D>> {
        self.connection.backend().last_error().map_or(Ok(None), |error| Err(lost(error)))
    }

    /// The commit also applies whatever state the program has given the surface.
    fn is_synchronous(&self) -> bool {
        true
    }

    fn alpha_modes(&self) -> vk::CompositeAlphaFlagsKHR {
        vk::CompositeAlphaFlagsKHR::OPAQUE | vk::CompositeAlphaFlagsKHR::PRE_MULTIPLIED
    }

    fn presenter(&self, format: FrameFormat) -> Result<Box<dyn Presenter>> {
        let (shm, queue, heard) = (self.shm()?.clone(), self.connection.new_event_queue(), Heard::default());
        Ok(Box::new(WaylandPresenter { target: self.clone(), format, queue, heard, shm, buffers: Vec::new() }))
    }
}

#[derive(Default)]
struct Globals {
    shm: Option<WlShm>,
}

/// What the compositor has told us.
#[derive(Default)]
struct Heard {
    awaits_frame: bool,
    /// Which buffers it may still read.
    holds: [bool; MAX_BUFFERS],
}

struct WaylandPresenter {
    target: WaylandWindow,
    format: FrameFormat,
    queue: EventQueue<Heard>,
    heard: Heard,
    shm: WlShm,
    buffers: Vec<(WlBuffer, MmapMut)>,
}

impl WaylandPresenter {
    /// Takes events until the compositor is ready for a frame, or has had its time.
    fn wait(&mut self) -> Result<()> {
        let deadline = Instant::now() + LONGEST_WAIT;
        loop {
            self.queue.dispatch_pending(&mut self.heard).map_err(lost)?;
            let Some(reader) = self.queue.prepare_read() else { continue };
            let is_ready = !self.heard.awaits_frame && self.heard.holds.contains(&false);
            let patience = if is_ready { Duration::ZERO } else { deadline.saturating_duration_since(Instant::now()) };
            let (socket, timeout) = (reader.connection_fd(), Timespec::try_from(patience).map_err(lost)?);
            match poll(&mut [PollFd::new(&socket, PollFlags::IN)], Some(&timeout)) {
                Ok(0) => return Ok(()),
                Ok(_) => tolerate_blocking(reader.read().map(drop))?,
                Err(rustix::io::Errno::INTR) => {}
                Err(error) => return Err(lost(error)),
            }
            if patience.is_zero() {
                return self.queue.dispatch_pending(&mut self.heard).map(drop).map_err(lost);
            }
        }
    }

    fn add_buffer(&mut self) -> Result<()> {
        let (format, queue) = (self.format, self.queue.handle());
        let (file, pixels) = shared_memory(format.bytes())?;
        let pool = self.shm.create_pool(file.as_fd(), format.bytes() as i32, &queue, ());
        let layout = if format.is_opaque { Format::Xrgb8888 } else { Format::Argb8888 };
        let (width, height, pitch) = (format.size.width as i32, format.size.height as i32, format.row_bytes() as i32);
        self.buffers.push((pool.create_buffer(0, width, height, pitch, layout, &queue, self.buffers.len()), pixels));
        pool.destroy();
        Ok(())
    }
}

impl Presenter for WaylandPresenter {
    fn present(&mut self, paint: &dyn Fn(&mut [u8])) -> Result<()> {
        self.wait()?;
        // A compositor that keeps every buffer is not showing them, so the frame can be dropped.
        let Some(free) = self.heard.holds.iter().position(|is_held| !is_held) else { return Ok(()) };
        if free == self.buffers.len() {
            self.add_buffer()?;
        }
        let (surface, (buffer, pixels)) = (&self.target.surface, &mut self.buffers[free]);
        paint(pixels);
        self.heard.holds[free] = true;
        surface.attach(Some(buffer), 0, 0);
        surface.damage(0, 0, i32::MAX, i32::MAX);
        if self.format.is_paced && !self.heard.awaits_frame {
            self.heard.awaits_frame = true;
            surface.frame(&self.queue.handle(), ());
        }
        surface.commit();
        tolerate_blocking(self.target.connection.flush())
    }
}

impl Drop for WaylandPresenter {
    fn drop(&mut self) {
        self.buffers.iter().for_each(|(buffer, _)| buffer.destroy());
    }
}

fn tolerate_blocking(result: std::result::Result<(), WaylandError>) -> Result<()> {
    match result {
        Err(WaylandError::Io(error)) if error.kind() == ErrorKind::WouldBlock => Ok(()),
        result => result.map_err(lost),
    }
}

impl Dispatch<WlRegistry, ()> for Globals {
    fn event(
        globals: &mut Self,
        registry: &WlRegistry,
        event: wl_registry::Event,
        _: &(),
        _: &Connection,
        queue: &QueueHandle<Self>,
    ) {
        if let wl_registry::Event::Global { name, interface, .. } = event
            && interface == WlShm::interface().name
        {
            globals.shm = Some(registry.bind(name, 1, queue, ()));
        }
    }
}

/// A buffer's only event is its release.
impl Dispatch<WlBuffer, usize> for Heard {
    fn event(
        heard: &mut Self,
        _: &WlBuffer,
        _: <WlBuffer as Proxy>::Event,
        &index: &usize,
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        heard.holds[index] = false;
    }
}

impl Dispatch<WlCallback, ()> for Heard {
    fn event(
        heard: &mut Self,
        _: &WlCallback,
        _: <WlCallback as Proxy>::Event,
        _: &(),
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        heard.awaits_frame = false;
    }
}

delegate_noop!(Globals: ignore WlShm);
delegate_noop!(Heard: WlShmPool);
