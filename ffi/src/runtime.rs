//! Creating a runtime, and reading its counters.

use crate::arguments::{borrow, c_array, c_string, hand_out, known_flags, release, size_tagged, tagged, write_tagged};
use crate::status::{guard, wj_status};
use std::env;
use std::ffi::{OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use wavejit_runtime::{Config, Result, Runtime};

/// Compilers, caches and threads.
pub struct wj_runtime(pub(crate) Runtime);

/// Lets the `WAVEJIT_*` variables override the rest, and makes `cache_folder` default to the user's cache folder.
/// Without it, or in a set-id process, the library reads no variable.
pub const WJ_RUNTIME_READ_ENVIRONMENT: u32 = 1;
/// Starts no thread, ever: `wj_submit` and `wj_dispatch` do all their work on the caller's.
pub const WJ_RUNTIME_NO_THREADS: u32 = 2;
/// Turns the memory cache off. With no cache at all nothing is hashed, and equal requests are compiled apart.
pub const WJ_RUNTIME_NO_MEMORY_CACHE: u32 = 4;
/// Keeps SPIR-V and requests out of the disk cache, which then cannot warm another.
pub const WJ_RUNTIME_NO_RECIPES: u32 = 8;
/// Names dispatched code for profilers, in `/tmp/perf-PID.map`.
pub const WJ_RUNTIME_PERF_MAP: u32 = 16;

/// Zero is the default of every field.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct wj_runtime_info {
    pub struct_size: usize,
    /// `WJ_RUNTIME_*`.
    pub flags: u32,
    /// The most threads that compile in the background. Default: one a core.
    pub compile_threads: u32,
    /// The most threads that run one dispatch, the caller's included. Default: one a core.
    pub dispatch_threads: u32,
    /// The most jobs of one priority that may wait for a thread. Default: 4096.
    pub queue_limit: u32,
    /// Default: 64 MiB.
    pub memory_cache_bytes: u64,
    /// The folder keeps it. Default: the last that was stated for the folder, or else 1 GiB.
    pub disk_cache_bytes: u64,
    /// Default: no disk cache.
    pub cache_folder: *const c_char,
    /// Files from `wavejit cache pack`, separated by `:`.
    pub packs: *const c_char,
    /// Hears of trouble that fails no call, such as a full disk. Any thread may call it until the runtime is destroyed.
    pub log: Option<unsafe extern "C" fn(user: *mut c_void, message: *const c_char)>,
    pub log_user: *mut c_void,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct wj_counters {
    pub struct_size: usize,
    /// Runs of the compiler that gave a binary.
    pub compiled: u64,
    /// Runs of the compiler that gave an error.
    pub failed: u64,
    pub memory_hits: u64,
    pub disk_hits: u64,
    pub pack_hits: u64,
    /// Requests that joined an equal one in flight.
    pub shared: u64,
    /// Reads and writes of the disk cache that failed.
    pub disk_errors: u64,
}
size_tagged!(wj_runtime_info, wj_counters);

/// Cheap: threads start, and the disk cache opens, when first needed. A cache or pack that cannot be used is logged
/// and left out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_runtime_create(info: *const wj_runtime_info, runtime: *mut *mut wj_runtime) -> wj_status {
    // SAFETY: the header's contract.
    guard(|| unsafe { hand_out(runtime, "runtime", || Ok(wj_runtime(Runtime::new(config(&tagged(info, "info")?)?)))) })
}

/// Cancels the jobs that have not started, and waits for those that have and for the runtime's threads. Neither `log`
/// nor a job's callback is called afterwards. A callback that submits meanwhile gets `WJ_CANCELLED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_runtime_destroy(runtime: *mut wj_runtime) {
    // SAFETY: the header's contract.
    if let Some(runtime) = unsafe { runtime.as_ref() } {
        guard(|| {
            runtime.0.shut_down();
            Ok(())
        });
    }
    // SAFETY: likewise.
    unsafe { release(runtime) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_runtime_counters(runtime: *const wj_runtime, counters: *mut wj_counters) -> wj_status {
    guard(|| {
        // SAFETY: the header's contract.
        let now = unsafe { borrow(runtime, "runtime") }?.0.counters();
        let now = wj_counters {
            struct_size: 0,
            compiled: now.compiled,
            failed: now.failed,
            memory_hits: now.memory_hits,
            disk_hits: now.disk_hits,
            pack_hits: now.pack_hits,
            shared: now.shared,
            disk_errors: now.disk_errors,
        };
        // SAFETY: the header's contract.
        unsafe { write_tagged(counters, now, "counters") }
    })
}

unsafe fn config(info: &wj_runtime_info) -> Result<Config> {
    known_flags(info.flags, 2 * WJ_RUNTIME_PERF_MAP - 1, "info")?;
    let has = |flag: u32| info.flags & flag != 0;
    let count = |count: u32| (count != 0).then_some(count as usize);
    let bytes = |bytes: u64| (bytes != 0).then_some(bytes);
    let text = |pointer: *const c_char| {
        // SAFETY: the header's contract.
        unsafe { c_string(pointer) }.filter(|text| !text.is_empty()).map(|text| OsStr::from_bytes(text.to_bytes()))
    };

    let mut config = Config::default();
    config.compile_threads = count(info.compile_threads);
    config.dispatch_threads = count(info.dispatch_threads);
    config.queue_limit = count(info.queue_limit).unwrap_or(config.queue_limit);
    config.memory_cache_bytes = bytes(info.memory_cache_bytes).unwrap_or(config.memory_cache_bytes);
    config.disk_cache_bytes = bytes(info.disk_cache_bytes).unwrap_or(config.disk_cache_bytes);
    config.disk_cache_bytes_is_stated = info.disk_cache_bytes != 0;
    config.cache_folder = text(info.cache_folder).map(Into::into);
    config.packs = text(info.packs).into_iter().flat_map(env::split_paths).collect();
    config.keep_recipes = !has(WJ_RUNTIME_NO_RECIPES);
    config.perf_map = has(WJ_RUNTIME_PERF_MAP);
    if let Some(log) = info.log {
        let user = UserPointer(info.log_user);
        // SAFETY: the header lets any thread make this call, and the message outlives it.
        config.logger = Some(Box::new(move |message| unsafe { log(user.get(), c_array::<1024>(message).as_ptr()) }));
    }
    if has(WJ_RUNTIME_READ_ENVIRONMENT) {
        config = config.with_environment()?;
    }
    if has(WJ_RUNTIME_NO_THREADS) {
        (config.compile_threads, config.dispatch_threads) = (Some(0), Some(1));
    }
    if has(WJ_RUNTIME_NO_MEMORY_CACHE) {
        config.memory_cache_bytes = 0;
    }
    Ok(config)
}

/// A callback's context, which is only ever handed back.
pub(crate) struct UserPointer(pub *mut c_void);

// SAFETY: the header says that callbacks may come on any thread.
unsafe impl Send for UserPointer {}
// SAFETY: likewise.
unsafe impl Sync for UserPointer {}

impl UserPointer {
    /// A closure that calls this captures the whole value, and not just the pointer.
    pub fn get(&self) -> *mut c_void {
        self.0
    }
}
