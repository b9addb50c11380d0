//! Compiles as a driver does: through the C ABI, starting from the bytes of a module.

use std::ffi::{CStr, CString};
use std::path::Path;
use std::ptr;
use wavejit::*;
use wavejit_runtime::layout::{Binding, BindingKind};
use wavejit_runtime::vulkan::PipelineState;
use wavejit_runtime::{Request, Stage};

pub struct Library(pub *mut wj_runtime);

// SAFETY: the header lets any thread use a runtime.
unsafe impl Sync for Library {}

/// A request's parts as C wants them.
pub struct Call<'a> {
    pub stages: Vec<StageCall<'a>>,
    state: Option<PipelineState>,
}

#[derive(Clone)]
pub struct StageCall<'a> {
    spirv: &'a [u8],
    entry: Option<CString>,
    pub specialization: Vec<wj_spec_value>,
    bindings: Option<Vec<wj_binding>>,
    request: wj_request,
}

// SAFETY: the pointers in `request` are null.
unsafe impl Sync for StageCall<'_> {}

pub struct Code(pub *mut wj_binary);

impl Library {
    pub fn new(flags: u32, cache: Option<&Path>) -> Self {
        let cache = cache.and_then(|path| CString::new(path.as_os_str().as_encoded_bytes()).ok());
        let cache_folder = cache.as_deref().map_or(ptr::null(), CStr::as_ptr);
        let mut runtime = ptr::null_mut();
        // SAFETY: the arguments outlive the call.
        check(unsafe {
            wj_runtime_create(&wj_runtime_info { flags, cache_folder, ..Default::default() }, &mut runtime)
        });
        Self(runtime)
    }

    pub fn compile(&self, call: &Call) -> Code {
        let mut binary = ptr::null_mut();
        let mut compile = |next_stage: *const wj_request, state: *const wj_pipeline_state| {
            call.stages[0].with_request(|first| {
                // SAFETY: the arguments outlive the call.
                check(unsafe { wj_compile(self.0, &wj_request { next_stage, state, ..first }, &mut binary) })
            });
        };
        let mut with_state = |state: *const wj_pipeline_state| match call.stages.get(1) {
            Some(next) => next.with_request(|next| compile(&next, state)),
            None => compile(ptr::null(), state),
        };
        match &call.state {
            Some(state) => with_c_state(state, |state| with_state(state)),
            None => with_state(ptr::null()),
        }
        Code(binary)
    }

    /// Of the stages that `Call::libraries` gives.
    pub fn link(&self, stages: &[Code], state: &wj_pipeline_state) -> Code {
        let (fragment, mut binary) = (stages.get(1).map_or(ptr::null_mut(), |code| code.0), ptr::null_mut());
        // SAFETY: the arguments outlive the call.
        check(unsafe { wj_link(self.0, stages[0].0, fragment, state, &mut binary) });
        Code(binary)
    }

    pub fn counters(&self) -> wj_counters {
        let mut counters = wj_counters::default();
        // SAFETY: the runtime is alive.
        check(unsafe { wj_runtime_counters(self.0, &mut counters) });
        counters
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        // SAFETY: this is the only owner.
        unsafe { wj_runtime_destroy(self.0) }
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        // SAFETY: this is the only owner.
        unsafe { wj_binary_release(self.0) }
    }
}

impl<'a> Call<'a> {
    pub fn new(request: &'a Request) -> Self {
        let first = match request.stage() {
            Stage::Vertex => WJ_STAGE_VERTEX,
            Stage::Fragment => WJ_STAGE_FRAGMENT,
            _ => WJ_STAGE_COMPUTE,
        };
        let stages =
            request.stages().zip([first, WJ_STAGE_FRAGMENT]).map(|(stage, number)| StageCall::new(stage, number));
        Self { stages: stages.collect(), state: request.state().cloned() }
    }

    /// Each stage of a graphics pipeline as a library of its own.
    pub fn libraries(&self) -> impl Iterator<Item = Self> {
        const PRE_RASTERIZATION: u32 = 2;
        const FRAGMENT_SHADER: u32 = 4;
        self.stages.iter().zip([PRE_RASTERIZATION, FRAGMENT_SHADER]).map(|(stage, part)| {
            let mut state = self.state.clone().unwrap_or_default();
            state.library_parts = part;
            Self { stages: vec![stage.clone()], state: Some(state) }
        })
    }
}

impl<'a> StageCall<'a> {
    fn with_request(&self, body: impl FnOnce(wj_request)) {
        let layout = self.bindings.as_ref().map(|bindings| wj_layout {
            bindings: bindings.as_ptr(),
            binding_count: bindings.len(),
            ..Default::default()
        });
        let mut module = ptr::null_mut();
        // SAFETY: the bytes outlive the call.
        check(unsafe { wj_module_create(self.spirv.as_ptr().cast(), self.spirv.len(), &mut module) });
        body(wj_request {
            module,
            entry: self.entry.as_deref().map_or(ptr::null(), CStr::as_ptr),
            specialization: self.specialization.as_ptr(),
            specialization_count: self.specialization.len(),
            layout: layout.as_ref().map_or(ptr::null(), ptr::from_ref),
            ..self.request
        });
        // SAFETY: this is its only release.
        unsafe { wj_module_release(module) }
    }

    fn new(request: &'a Request, stage: u32) -> Self {
        let binding = |&Binding { set, binding, kind, count, offset, stride, sampler_offset, .. }: &Binding| {
            let kind = match kind {
                BindingKind::InlineBytes => WJ_BINDING_INLINE_BYTES,
                BindingKind::DynamicBuffer => WJ_BINDING_DYNAMIC_BUFFER,
                _ => WJ_BINDING_DESCRIPTORS,
            };
            wj_binding { set, binding, kind, count, offset, stride, sampler_offset }
        };
        let robust = request.options.robustness;
        Self {
            spirv: request.module.bytes().unwrap_or_default(),
            entry: request.entry.clone().and_then(|entry| CString::new(entry).ok()),
            specialization: request
                .specialization
                .iter()
                .map(|value| wj_spec_value { id: value.id, bits: value.bits })
                .collect(),
            bindings: request.layout.as_ref().map(|layout| layout.bindings.iter().map(binding).collect()),
            request: wj_request {
                target: WJ_TARGET_GFX1100 + request.options.target as u32,
                stage,
                required_subgroup_size: request.options.subgroup.required_size.unwrap_or(0),
                robustness: u32::from(robust.storage_buffers) * WJ_ROBUST_STORAGE_BUFFERS
                    + u32::from(robust.uniform_buffers) * WJ_ROBUST_UNIFORM_BUFFERS
                    + u32::from(robust.images) * WJ_ROBUST_IMAGES,
                ..Default::default()
            },
        }
    }
}

/// # Panics
/// If the call failed: its time would mean nothing.
pub fn check(status: wj_status) {
    // SAFETY: the text lasts until this thread's next call.
    assert!(status == wj_status::WJ_OK, "{:?}", unsafe { CStr::from_ptr(wj_last_error()) });
}
