//! The least of a Wayland compositor, on a thread: it tells the test what each commit shows.

use super::{Gpu, LOADER};
use ash::{khr, vk};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use wayland_client::globals::{GlobalListContents, registry_queue_init};
use wayland_client::protocol as client;
use wayland_client::{Connection, Proxy, QueueHandle, delegate_noop};
use wayland_server::protocol::{wl_buffer, wl_callback, wl_compositor, wl_shm, wl_shm_pool, wl_surface};
use wayland_server::{Client, DataInit, Dispatch, Display, DisplayHandle, GlobalDispatch, New, Resource};

pub struct Compositor {
    pub surface: vk::SurfaceKHR,
    /// The pixels of each commit.
    pub frames: mpsc::Receiver<Vec<u32>>,
    is_stopping: Arc<AtomicBool>,
    thread: JoinHandle<()>,
}

impl Compositor {
    pub fn start(gpu: &Gpu) -> Self {
        let ((ours, theirs), (shown, frames)) = (UnixStream::pair().unwrap(), mpsc::channel());
        let is_stopping = Arc::new(AtomicBool::new(false));
        let stop = is_stopping.clone();
        let thread = thread::spawn(move || {
            let (mut display, mut state) =
                (Display::new().unwrap(), State { shown, bound: Vec::new(), attached: None, held: None, frame: None });
            display.handle().create_global::<State, wl_compositor::WlCompositor, ()>(1, ());
            display.handle().create_global::<State, wl_shm::WlShm, ()>(1, ());
            display.handle().insert_client(theirs, Arc::new(())).unwrap();
            while !stop.load(Relaxed) {
                display.dispatch_clients(&mut state).unwrap();
                display.flush_clients().unwrap();
                thread::sleep(Duration::from_millis(1));
            }
        });

        let connection = Box::leak(Box::new(Connection::from_socket(ours).unwrap()));
        let (globals, queue) = Box::leak(Box::new(registry_queue_init::<Program>(connection).unwrap()));
        let compositor: client::wl_compositor::WlCompositor = globals.bind(&queue.handle(), 1..=1, ()).unwrap();
        let surface = compositor.create_surface(&queue.handle(), ()).id().as_ptr();
        let info = vk::WaylandSurfaceCreateInfoKHR::default().display(connection.backend().display_ptr().cast());
        let wayland = khr::wayland_surface::Instance::new(&LOADER, &gpu.instance);
        let surface = unsafe { wayland.create_wayland_surface(&info.surface(surface.cast()), None) }.unwrap();
        Self { surface, frames, is_stopping, thread }
    }

    pub fn stop(self) {
        self.is_stopping.store(true, Relaxed);
        self.thread.join().unwrap();
    }
}

struct Program;

impl wayland_client::Dispatch<client::wl_registry::WlRegistry, GlobalListContents> for Program {
    fn event(
        _: &mut Self,
        _: &client::wl_registry::WlRegistry,
        _: client::wl_registry::Event,
        _: &GlobalListContents,
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
    }
}
delegate_noop!(Program: client::wl_compositor::WlCompositor);
delegate_noop!(Program: ignore client::wl_surface::WlSurface);

struct State {
    shown: mpsc::Sender<Vec<u32>>,
    bound: Vec<&'static str>,
    attached: Option<wl_buffer::WlBuffer>,
    frame: Option<wl_callback::WlCallback>,
    /// Like a real compositor, it keeps a buffer until the next.
    held: Option<wl_buffer::WlBuffer>,
}

impl<I: Resource + 'static> GlobalDispatch<I, ()> for State
where
    State: Dispatch<I, ()>,
{
    fn bind(state: &mut Self, _: &DisplayHandle, _: &Client, global: New<I>, _: &(), init: &mut DataInit<Self>) {
        let name = I::interface().name;
        assert!(!state.bound.contains(&name), "a second {name}, which can never be freed");
        state.bound.push(name);
        init.init(global, ());
    }
}

macro_rules! requests {
    ($state:ident, $data:ident, $init:ident; $($interface:ty, $kept:ty { $($request:pat => $body:expr,)* })*) => {
        $(impl Dispatch<$interface, $kept> for State {
            #[allow(unused_variables)]
            fn request($state: &mut Self, _: &Client, _: &$interface, request: <$interface as Resource>::Request, $data: &$kept, _: &DisplayHandle, $init: &mut DataInit<Self>) {
                match request {
                    $($request => { $body; })*
                    _ => {}
                }
            }
        })*
    };
}

requests! { state, data, init;
    wl_compositor::WlCompositor, () { wl_compositor::Request::CreateSurface { id } => init.init(id, ()), }
    wl_shm::WlShm, () { wl_shm::Request::CreatePool { id, fd, .. } => init.init(id, Arc::new(File::from(fd))), }
    wl_shm_pool::WlShmPool, Arc<File> {
        wl_shm_pool::Request::CreateBuffer { id, height, stride, .. } => init.init(id, (data.clone(), height * stride)),
    }
    wl_buffer::WlBuffer, (Arc<File>, i32) {}
    wl_callback::WlCallback, () {}
    wl_surface::WlSurface, () {
        wl_surface::Request::Attach { buffer, .. } => state.attached = buffer,
        wl_surface::Request::Frame { callback } => state.frame = Some(init.init(callback, ())),
        wl_surface::Request::Commit => state.commit(),
    }
}

impl State {
    fn commit(&mut self) {
        let buffer = self.attached.take().unwrap();
        let (file, bytes): &(Arc<File>, i32) = buffer.data().unwrap();
        let mut pixels = vec![[0; 4]; *bytes as usize / 4];
        file.read_exact_at(pixels.as_flattened_mut(), 0).unwrap();
        self.shown.send(pixels.into_iter().map(u32::from_le_bytes).collect()).unwrap();
        assert_ne!(self.held.as_ref(), Some(&buffer), "a buffer was reused before its release");
        self.frame.take().inspect(|frame| frame.done(0));
        self.held.replace(buffer).inspect(wl_buffer::WlBuffer::release);
    }
}
