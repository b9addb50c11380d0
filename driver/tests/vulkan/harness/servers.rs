//! Window servers of the tests' own, and windows on them.

use super::{Gpu, LOADER};
use ash::{khr, vk};
use std::ffi::CString;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use x11rb::connection::Connection;
use x11rb::protocol::xproto::{ConfigureWindowAux, ConnectionExt, ImageFormat, WindowClass};
use x11rb::xcb_ffi::XCBConnection;

/// Ends when it is dropped.
pub struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        unsafe { libc::kill(self.0.id() as i32, libc::SIGTERM) };
        self.0.wait().unwrap();
    }
}

pub struct XWindow {
    pub connection: XCBConnection,
    pub surface: vk::SurfaceKHR,
    window: u32,
}

impl XWindow {
    pub fn open(gpu: &Gpu, options: &[&str], size: vk::Extent2D) -> (Server, Self) {
        let mut server = Command::new("Xvfb");
        server.args(["-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "64x64x24"]).args(options);
        let mut server = Server(server.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
        let number = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (connection, screen) = XCBConnection::connect(Some(&CString::new(format!(":{number}")).unwrap())).unwrap();
        let (root, window) = (connection.setup().roots[screen].root, connection.generate_id().unwrap());
        let (width, height, class) = (size.width as u16, size.height as u16, WindowClass::INPUT_OUTPUT);
        connection.create_window(0, window, root, 0, 0, width, height, 0, class, 0, &Default::default()).unwrap();
        connection.map_window(window).unwrap().check().unwrap();
        let info =
            vk::XcbSurfaceCreateInfoKHR::default().connection(connection.get_raw_xcb_connection()).window(window);
        let surface =
            unsafe { khr::xcb_surface::Instance::new(&LOADER, &gpu.instance).create_xcb_surface(&info, None) };
        (server, Self { connection, surface: surface.unwrap(), window })
    }

    pub fn resize(&self, width: u32) {
        self.connection
            .configure_window(self.window, &ConfigureWindowAux::new().width(width))
            .unwrap()
            .check()
            .unwrap();
    }

    /// Without their unused top bytes.
    pub fn pixels(&self, size: vk::Extent2D) -> Vec<u32> {
        let (width, height) = (size.width as u16, size.height as u16);
        let image = self.connection.get_image(ImageFormat::Z_PIXMAP, self.window, 0, 0, width, height, !0).unwrap();
        image.reply().unwrap().data.as_chunks().0.iter().map(|&pixel| u32::from_le_bytes(pixel) & 0xff_ffff).collect()
    }
}
