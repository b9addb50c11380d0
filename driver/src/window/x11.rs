//! X11 windows, through the program's own connection. Every request's error is taken here, so none reaches its events.

use super::{FrameFormat, PIXEL_BYTES, Presenter, Window, lost, shared_memory};
use crate::error::Result;
use ash::vk;
use memmap2::MmapMut;
use rustix::net::{AddressFamily, getsockname};
use std::ffi::c_void;
use std::fs::File;
use std::sync::Arc;
use x11rb::connection::{Connection, RequestConnection};
use x11rb::errors::ReplyOrIdError;
use x11rb::protocol::shm::{self, ConnectionExt as _};
use x11rb::protocol::xproto::{ConnectionExt as _, CreateGCAux, ImageFormat, ImageOrder, VisualClass};
use x11rb::xcb_ffi::{XCBConnection, load_libxcb};

type XResult<T> = std::result::Result<T, ReplyOrIdError>;

/// More than the fields of a `PutImage` request take.
const REQUEST_HEADER_BYTES: usize = 32;

#[derive(Clone)]
pub struct X11Window {
    connection: Arc<XCBConnection>,
    window: u32,
}

impl X11Window {
    /// # Safety
    /// `connection` is an `xcb_connection_t` that outlives the window and its presenters.
    pub unsafe fn of_xcb(connection: *mut c_void, window: u32) -> Result<Self> {
        load_libxcb().map_err(lost)?;
        // SAFETY: the caller's promise; the connection is only borrowed.
        let connection = unsafe { XCBConnection::from_raw_xcb_connection(connection, false) }.map_err(lost)?;
        Ok(Self { connection: Arc::new(connection), window })
    }

    /// # Safety
    /// `display` is a `Display` that outlives the window and its presenters.
    pub unsafe fn of_xlib(display: *mut c_void, window: u32) -> Result<Self> {
        // SAFETY: the library has no initializers, the function has this type, and its result belongs to the display.
        unsafe {
            let library = libloading::Library::new("libX11-xcb.so.1").map_err(lost)?;
            let connection_of = library.get::<unsafe extern "C" fn(*mut c_void) -> *mut c_void>(b"XGetXCBConnection\0");
            Self::of_xcb(connection_of.map_err(lost)?(display), window)
        }
    }

    /// Whether the visual's pixels are laid out as ours are.
    pub fn supports_visual(&self, visual: u32) -> bool {
        let setup = self.connection.setup();
        let is_wide = |depth: u8| {
            setup
                .pixmap_formats
                .iter()
                .any(|format| format.depth == depth && usize::from(format.bits_per_pixel) == 8 * PIXEL_BYTES)
        };
        let depths = setup.roots.iter().flat_map(|screen| &screen.allowed_depths).filter(|depth| is_wide(depth.depth));
        let found = depths.flat_map(|depth| &depth.visuals).find(|found| found.visual_id == visual);
        setup.image_byte_order == ImageOrder::LSB_FIRST
            && found.is_some_and(|found| {
                [VisualClass::TRUE_COLOR, VisualClass::DIRECT_COLOR].contains(&found.class)
                    && [found.red_mask, found.green_mask, found.blue_mask] == [0xff_0000, 0xff00, 0xff]
            })
    }

    /// `None` if the server cannot map our memory.
    fn attach(&self, file: File) -> XResult<Option<shm::Seg>> {
        let connection = &*self.connection;
        // Sending a descriptor over a network would close the connection.
        let is_local = getsockname(connection).is_ok_and(|name| name.address_family() == AddressFamily::UNIX);
        if !is_local || connection.extension_information(shm::X11_EXTENSION_NAME)?.is_none() {
            return Ok(None);
        }
        let version = connection.shm_query_version()?.reply()?;
        if (version.major_version, version.minor_version) < (1, 2) {
            return Ok(None);
        }
        let segment = connection.generate_id()?;
        Ok(connection.shm_attach_fd(segment, file, true)?.check().is_ok().then_some(segment))
    }
}

impl Window for X11Window {
    fn size(&self) -> Result<Option<vk::Extent2D>> {
        let geometry = self.connection.get_geometry(self.window).map_err(lost)?.reply().map_err(lost)?;
        Ok(Some(vk::Extent2D { width: geometry.width.into(), height: geometry.height.into() }))
    }

    fn can_present(&self) -> Result<bool> {
        let attributes = self.connection.get_window_attributes(self.window).map_err(lost)?.reply().map_err(lost)?;
        Ok(self.supports_visual(attributes.visual))
    }

    fn alpha_modes(&self) -> vk::CompositeAlphaFlagsKHR {
        vk::CompositeAlphaFlagsKHR::OPAQUE | vk::CompositeAlphaFlagsKHR::INHERIT
    }

    fn presenter(&self, format: FrameFormat) -> Result<Box<dyn Presenter>> {
        let (file, frame) = shared_memory(format.bytes())?;
        let create = || -> XResult<_> {
            let depth = self.connection.get_geometry(self.window)?.reply()?.depth;
            let context = self.connection.generate_id()?;
            self.connection.create_gc(context, self.window, &CreateGCAux::new().graphics_exposures(0))?.check()?;
            Ok(X11Presenter { target: self.clone(), format, depth, context, frame, segment: self.attach(file)? })
        };
        Ok(Box::new(create().map_err(lost)?))
    }
}

struct X11Presenter {
    target: X11Window,
    format: FrameFormat,
    depth: u8,
    context: u32,
    frame: MmapMut,
    segment: Option<shm::Seg>,
}

impl X11Presenter {
    /// Returns once the server has read the frame.
    fn put_frame(&self) -> XResult<()> {
        let Self { target: X11Window { connection, window }, depth, context, .. } = self;
        let (width, height) = (self.format.size.width as u16, self.format.size.height as u16);
        if let Some(segment) = self.segment {
            let layout = ImageFormat::Z_PIXMAP.into();
            let put = connection.shm_put_image(
                *window, *context, width, height, 0, 0, width, height, 0, 0, *depth, layout, false, segment, 0,
            )?;
            return Ok(put.check()?);
        }
        let row_bytes = self.format.row_bytes();
        let band_rows = (connection.maximum_request_bytes() - REQUEST_HEADER_BYTES) / row_bytes;
        for (top, band) in (0_usize..).step_by(band_rows).zip(self.frame.chunks(band_rows * row_bytes)) {
            let (rows, top) = ((band.len() / row_bytes) as u16, top as i16);
            connection
                .put_image(ImageFormat::Z_PIXMAP, *window, *context, width, rows, 0, top, 0, *depth, band)?
                .check()?;
        }
        Ok(())
    }
}

impl Presenter for X11Presenter {
    fn present(&mut self, paint: &dyn Fn(&mut [u8])) -> Result<()> {
        paint(&mut self.frame);
        if self.format.is_opaque && usize::from(self.depth) == 8 * PIXEL_BYTES {
            self.frame.as_chunks_mut::<PIXEL_BYTES>().0.iter_mut().for_each(|[.., alpha]| *alpha = u8::MAX);
        }
        self.put_frame().map_err(lost)
    }
}

impl Drop for X11Presenter {
    fn drop(&mut self) {
        let connection = &self.target.connection;
        // A server that has gone has freed these already.
        let detached = self.segment.map(|segment| connection.shm_detach(segment));
        detached
            .into_iter()
            .chain([connection.free_gc(self.context)])
            .flatten()
            .for_each(|request| _ = request.check());
    }
}
