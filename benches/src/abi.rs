//! Compiles as a driver does: through the C ABI, starting from the bytes of a module.

use std::ffi::{CStr, CString};
use std::path::Path;
use std::ptr;
use wavejit::*;
use wavejit_runtime::Request;
use wavejit_runtime::layout::{Binding, BindingKind};

pub struct Library(pub *mut wj_runtime);

// SAFETY: the header lets any thread use a runtime.
unsafe impl Sync for Library {}

/// A request's parts as C wants them.
pub struct Call<'a> {
    spirv: &'a [u8],
    entry: Option<CString>,
    pub specialization: Vec<wj_spec_value>,
    bindings: Option<Vec<wj_binding>>,
    request: wj_request,
}

// SAFETY: the pointers in `request` are null.
unsafe impl Sync for Call<'_> {}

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
        let layout = call.bindings.as_ref().map(|bindings| wj_layout {
            bindings: bindings.as_ptr(),
            binding_count: bindings.len(),
            ..Default::default()
        });
        let (mut module, mut binary) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: the arguments outlive the calls, and the module is released once.
        unsafe {
            check(wj_module_create(call.spirv.as_ptr().cast(), call.spirv.len(), &mut module));
            let request = wj_request {
                module,
                entry: call.entry.as_deref().map_or(ptr::null(), CStr::as_ptr),
                specialization: call.specialization.as_ptr(),
                specialization_count: call.specialization.len(),
                layout: layout.as_ref().map_or(ptr::null(), ptr::from_ref),
                ..call.request
            };
            check(wj_compile(self.0, &request, &mut binary));
            wj_module_release(module);
        }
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
        let binding = |&Binding { set, binding, kind, count, offset, stride, sampler_offset }: &Binding| {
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
