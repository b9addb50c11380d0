//! Every way to a binary gives the same one.

use super::*;
use std::ffi::{CString, c_char, c_void};
use std::sync::Mutex;

#[test]
fn a_second_runtime_finds_the_binary_on_disk_by_the_digest_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = CString::new(folder.path().to_str().unwrap()).unwrap();
    let info = wj_runtime_info { cache_folder: path.as_ptr(), ..Default::default() };
    let (first, second, module) = (runtime(info), runtime(info), module(&spirv(FILL)));
    let mut digest = [0; WJ_HASH_BYTES];
    ok(unsafe { wj_module_digest(module.0, digest.as_mut_ptr()) });
    let stand_in = make(wj_module_release, |out| unsafe { wj_module_from_digest(digest.as_ptr(), out) }).unwrap();
    let (whole, by_digest) = (request(&module, WJ_TARGET_GFX1100), request(&stand_in, WJ_TARGET_GFX1100));

    let direct = obtain(wj_compile_direct, &first, &whole).unwrap();
    assert_eq!(obtain(wj_lookup, &first, &whole).err(), Some(WJ_NOT_FOUND));
    assert_eq!(obtain(wj_compile, &second, &by_digest).err(), Some(WJ_NOT_FOUND));
    let binaries = [compile(&first, &whole), obtain(wj_lookup, &second, &by_digest).unwrap(), compile(&second, &whole)];
    assert!(binaries.iter().all(|binary| query(binary).1 == query(&direct).1));
    let counted = counters(&second);
    assert_eq!((counted.compiled, counted.disk_hits, counted.memory_hits), (0, 1, 1));

    let key = |request: &wj_request| {
        let mut key = [0; WJ_HASH_BYTES];
        ok(unsafe { wj_request_key(first.0, request, key.as_mut_ptr()) });
        key
    };
    assert_eq!(key(&whole), key(&wj_request { flags: WJ_REQUEST_REQUIRE_FULL_SUBGROUPS, ..by_digest }));
    assert_ne!(key(&whole), key(&wj_request { robustness: WJ_ROBUST_IMAGES, ..whole }));
}

#[test]
fn equal_jobs_compile_once_and_each_calls_back() {
    unsafe extern "C" fn note(user: *mut c_void, status: wj_status, binary: *mut wj_binary) {
        unsafe { &*user.cast::<Mutex<Vec<wj_status>>>() }.lock().unwrap().push(status);
        unsafe { wj_binary_release(binary) };
    }
    for flags in [0, WJ_RUNTIME_NO_THREADS] {
        let (runtime, module) = (runtime(wj_runtime_info { flags, ..Default::default() }), module(&spirv(FILL)));
        let (request, heard) = (request(&module, WJ_TARGET_GFX1100), Mutex::new(Vec::<wj_status>::new()));
        let user = ptr::from_ref(&heard).cast_mut().cast();
        let submit = |out| unsafe { wj_submit(runtime.0, &request, WJ_PRIORITY_LOW, Some(note), user, out) };
        let jobs: Vec<_> = (0..20).map(|_| make(wj_job_release, submit).unwrap()).collect();
        drop(module);
        for job in &jobs {
            make(wj_binary_release, |out| unsafe { wj_job_wait(job.0, out) }).unwrap();
            assert!(unsafe { wj_job_poll(job.0) });
        }
        assert_eq!(*heard.lock().unwrap(), [WJ_OK; 20]);
        let counted = counters(&runtime);
        assert_eq!((counted.compiled, counted.shared + counted.memory_hits), (1, 19));
    }
}

#[test]
fn a_binary_survives_serialization_with_its_statistics() {
    let binary = compile(&runtime(Default::default()), &request(&module(&spirv(FILL)), WJ_TARGET_GFX1100_WAVE64));
    let mut size = 0;
    ok(unsafe { wj_binary_serialize(binary.0, ptr::null_mut(), &mut size) });
    let mut data = vec![0u8; size];
    assert_eq!(
        unsafe { wj_binary_serialize(binary.0, data.as_mut_ptr().cast(), &mut (size - 1)) },
        WJ_INVALID_ARGUMENT
    );
    ok(unsafe { wj_binary_serialize(binary.0, data.as_mut_ptr().cast(), &mut size) });

    let load =
        |data: &[u8]| make(wj_binary_release, |out| unsafe { wj_binary_load(data.as_ptr().cast(), data.len(), out) });
    let loaded = load(&data).unwrap();
    let (info, code) = query(&loaded);
    assert_eq!((code, info.subgroup_size, info.workgroup_size), (query(&binary).1, 64, [32, 1, 1]));
    let mut statistic = wj_statistic::default();
    ok(unsafe { wj_binary_statistic(loaded.0, 0, &mut statistic) });
    assert!(unsafe { CStr::from_ptr(statistic.name.as_ptr()) } == c"Instructions" && statistic.value > 3);
    assert_eq!(unsafe { wj_binary_statistic(loaded.0, info.statistic_count, &mut statistic) }, WJ_INVALID_ARGUMENT);
    assert_eq!(load(&data[..size - 1]).err(), Some(WJ_BAD_DATA));
}

unsafe extern "C" fn append(user: *mut c_void, text: *const c_char) {
    unsafe { (*user.cast::<String>()).push_str(CStr::from_ptr(text).to_str().unwrap()) };
}

#[test]
fn a_listing_comes_on_request() {
    unsafe extern "C" fn receive(user: *mut c_void, text: *const c_char, _: usize) {
        unsafe { append(user, text) }
    }
    let (runtime, module, mut text) = (runtime(Default::default()), module(&spirv(FILL)), String::new());
    let request = request(&module, WJ_TARGET_GFX1100);
    ok(unsafe { wj_listing(runtime.0, &request, WJ_LISTING_ASSEMBLY, Some(receive), (&raw mut text).cast()) });
    assert!(text.contains("s_endpgm"), "{text}");
}

#[test]
fn an_unusable_cache_and_pack_are_logged_and_fail_nothing() {
    let (mut log, module) = (String::new(), module(&spirv(FILL)));
    let runtime = runtime(wj_runtime_info {
        cache_folder: c"/dev/null/cache".as_ptr(),
        packs: c"/dev/null/shaders.pack".as_ptr(),
        log: Some(append),
        log_user: (&raw mut log).cast(),
        ..Default::default()
    });
    compile(&runtime, &request(&module, WJ_TARGET_GFX1100));
    assert!(log.contains("/dev/null/cache") && log.contains("shaders.pack"), "{log}");
    assert_eq!(counters(&runtime).disk_errors, 1);
}
