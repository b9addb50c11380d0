//! Compiling and dispatching.

use super::request::stage_number;
use super::{Binary, GraphicsState, Owned, Request, Root, Target, check, output};
use crate::error::Result;
use crate::log::Log;
use ash::vk::ShaderStageFlags as Stages;
use std::ffi::{CStr, c_char, c_void};
use std::sync::Arc;
use wavejit::*;

pub type Key = [u8; WJ_HASH_BYTES];

pub struct Job(Owned<wj_job>);

impl Job {
    pub fn wait(&self) -> Result<Binary> {
        // SAFETY: the job is live.
        Binary::new(|out| unsafe { wj_job_wait(self.0.object, out) })
    }

    pub fn cancel(&self) {
        // SAFETY: the job is live, so the call cannot fail either.
        unsafe { wj_job_cancel(self.0.object) };
    }
}

/// A vertex input or fragment output library.
pub struct Interface(Owned<wj_interface>);

pub struct Runtime {
    runtime: Owned<wj_runtime>,
    /// Dropped after `runtime`, whose callback uses it.
    _log: Arc<Log>,
}

impl Runtime {
    pub fn new(log: Arc<Log>) -> Result<Self> {
        unsafe extern "C" fn warn(log: *mut c_void, message: *const c_char) {
            // SAFETY: the log outlives the runtime, and the message is a C string.
            unsafe { (*log.cast::<Log>()).warn(&CStr::from_ptr(message).to_string_lossy()) }
        }
        let info = wj_runtime_info {
            flags: WJ_RUNTIME_READ_ENVIRONMENT,
            log: Some(warn),
            log_user: Arc::as_ptr(&log).cast_mut().cast(),
            ..Default::default()
        };
        // SAFETY: `info` is complete, and its callback may be called from any thread.
        let runtime = Owned::new(wj_runtime_destroy, |out| unsafe { wj_runtime_create(&info, out) })?;
        Ok(Self { runtime, _log: log })
    }

    pub(super) fn pointer(&self) -> *const wj_runtime {
        self.runtime.object
    }

    pub fn compile(&self, request: &Request) -> Result<Binary> {
        // SAFETY: the runtime is live, and `lend` vouches for the request.
        request.lend(|request| Binary::new(|out| unsafe { wj_compile(self.runtime.object, request, out) }))
    }

    /// A miss is `VK_PIPELINE_COMPILE_REQUIRED`.
    pub fn lookup(&self, request: &Request) -> Result<Binary> {
        // SAFETY: as in `compile`.
        request.lend(|request| Binary::new(|out| unsafe { wj_lookup(self.runtime.object, request, out) }))
    }

    pub fn submit(&self, request: &Request) -> Result<Job> {
        // SAFETY: as in `compile`; the job keeps no pointer into the request.
        let submit = |request: &wj_request, out: &mut *mut wj_job| unsafe {
            wj_submit(self.runtime.object, request, WJ_PRIORITY_HIGH, None, std::ptr::null_mut(), out)
        };
        request.lend(|request| Owned::new(wj_job_release, |out| submit(request, out))).map(Job)
    }

    pub fn link(&self, vertex: &Binary, fragment: Option<&Binary>, state: &GraphicsState) -> Result<Binary> {
        let (fragment, state) = (fragment.map_or(std::ptr::null(), Binary::pointer), state.describe());
        // SAFETY: the runtime and the binaries are live, and so is what the state points to.
        Binary::new(|out| unsafe { wj_link(self.runtime.object, vertex.pointer(), fragment, &state, out) })
    }

    /// `robustness` is that which the stage's shaders will likely have.
    pub fn interface(
        &self,
        target: Target,
        stage: Stages,
        robustness: u32,
        state: &GraphicsState,
    ) -> Result<Interface> {
        let (stage, state) = (stage_number(stage), &state.describe());
        let request = wj_request { target: target.id(), stage, robustness, state, ..Default::default() };
        // SAFETY: the runtime is live, and so is what the state points to.
        Owned::new(wj_interface_release, |out| unsafe { wj_interface_create(self.runtime.object, &request, out) })
            .map(Interface)
    }

    pub fn link_libraries(
        &self,
        input: &Interface,
        vertex: &Binary,
        fragment: Option<&Binary>,
        output: &Interface,
    ) -> Result<Binary> {
        let (runtime, fragment) = (self.runtime.object, fragment.map_or(std::ptr::null(), Binary::pointer));
        // SAFETY: all of these are live.
        Binary::new(|out| unsafe {
            wj_link_libraries(runtime, input.0.object, vertex.pointer(), fragment, output.0.object, out)
        })
    }

    pub fn key(&self, request: &Request) -> Result<Key> {
        request.lend(|request| {
            // SAFETY: as in `compile`, and a key has the size that the header asks for.
            output(|key: &mut Key| unsafe { wj_request_key(self.runtime.object, request, key.as_mut_ptr()) })
        })
    }

    pub fn ir(&self, request: &Request) -> Result<Vec<String>> {
        self.listing(request, WJ_LISTING_IR)
    }

    pub fn assembly(&self, request: &Request) -> Result<Vec<String>> {
        self.listing(request, WJ_LISTING_ASSEMBLY)
    }

    /// A text for each stage.
    fn listing(&self, request: &Request, kind: u32) -> Result<Vec<String>> {
        unsafe extern "C" fn receive(out: *mut c_void, text: *const c_char, _: usize) {
            // SAFETY: `out` is the vector below, and `text` is a C string.
            unsafe { (*out.cast::<Vec<String>>()).push(CStr::from_ptr(text).to_string_lossy().into_owned()) }
        }
        // SAFETY: as in `compile`; `receive` runs only during the call.
        let list = |request: &wj_request, out: *mut Vec<String>| unsafe {
            wj_listing(self.runtime.object, request, kind, Some(receive), out.cast())
        };
        request.lend(|request| output(|out| list(request, out)))
    }

    pub fn dispatch(&self, binary: &Binary, root: &Root, base: [u32; 3], count: [u32; 3]) -> Result<()> {
        let info = wj_dispatch_info { root: root.pointer(), base, count, ..Default::default() };
        // SAFETY: the root block and its sets are ours. The application vouched, by submitting, for
        // the resources in those sets and for what its shader does with them.
        check(unsafe { wj_dispatch(self.runtime.object, binary.pointer(), &info) })
    }
}
