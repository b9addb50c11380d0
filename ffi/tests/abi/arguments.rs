//! Wrong calls get errors that name the cause.

use super::*;
use std::ptr::{null, null_mut};

#[test]
fn null_is_an_error_everywhere() {
    let (mut bytes, mut binary) = ([0u8; 32], null_mut());
    let statuses = unsafe {
        [
            wj_compiler_identity(null_mut()),
            wj_target_query(null(), &mut Default::default()),
            wj_target_query(c"avx2".as_ptr(), null_mut()),
            wj_runtime_create(null(), &mut null_mut()),
            wj_runtime_create(&Default::default(), null_mut()),
            wj_runtime_counters(null(), &mut Default::default()),
            wj_module_create(null(), 4, &mut null_mut()),
            wj_module_from_digest(null(), &mut null_mut()),
            wj_module_digest(null(), bytes.as_mut_ptr()),
            wj_compile(null(), null(), &mut binary),
            wj_compile_direct(null(), null(), &mut binary),
            wj_lookup(null(), null(), null_mut()),
            wj_request_key(null(), null(), bytes.as_mut_ptr()),
            wj_listing(null(), null(), 0, None, null_mut()),
            wj_submit(null(), null(), 0, None, null_mut(), &mut null_mut()),
            wj_job_wait(null(), &mut binary),
            wj_job_cancel(null()),
            wj_binary_query(null(), &mut Default::default()),
            wj_binary_statistic(null(), 0, &mut Default::default()),
            wj_binary_serialize(null(), null_mut(), &mut 0),
            wj_binary_load(null(), 9, &mut binary),
            wj_binary_share(null(), &mut binary),
            wj_dispatch(null(), null(), &Default::default()),
            wj_derive_layout(null(), 1, null_mut(), null_mut()),
            wj_derive_robustness(0, 0, 0, 0, null_mut()),
            wj_format_query(37, null_mut()),
            wj_format_encode(37, null(), null_mut()),
            wj_image_query(null(), 0, null_mut()),
            wj_write_buffer_descriptor(8, 8, null_mut()),
            wj_write_texel_buffer_descriptor(8, 8, 37, null_mut()),
            wj_write_image_descriptor(null(), null(), null_mut()),
            wj_write_sampler_descriptor(null(), null_mut()),
        ]
    };
    assert_eq!(statuses, [WJ_INVALID_ARGUMENT; 32]);
    unsafe {
        wj_runtime_destroy(null_mut());
        wj_module_release(null_mut());
        wj_job_release(null_mut());
        wj_binary_release(null_mut());
        assert!(wj_job_poll(null()));
    }
}

#[test]
fn a_wrong_request_names_its_fault() {
    let (runtime, good, text) = (runtime(Default::default()), module(&spirv(FILL)), module(FILL.as_bytes()));
    let (sound, state) = (request(&good, WJ_TARGET_GFX1100), wj_pipeline_state::default());
    let cases = [
        (wj_request { struct_size: 16, ..sound }, WJ_INVALID_ARGUMENT, "struct_size"),
        (wj_request { module: null(), ..sound }, WJ_INVALID_ARGUMENT, "module"),
        (wj_request { target: 0, ..sound }, WJ_INVALID_ARGUMENT, "target"),
        (wj_request { flags: 1 << 9, ..sound }, WJ_INVALID_ARGUMENT, "0x200"),
        (wj_request { specialization_count: 2, ..sound }, WJ_INVALID_ARGUMENT, "specialization"),
        (wj_request { entry: c"absent".as_ptr(), ..sound }, WJ_INVALID_ARGUMENT, "absent"),
        (wj_request { stage: 3, ..sound }, WJ_UNSUPPORTED, "stage"),
        (wj_request { next_stage: &sound, ..sound }, WJ_INVALID_ARGUMENT, "next_stage"),
        (wj_request { state: &state, ..sound }, WJ_INVALID_ARGUMENT, "state"),
        (wj_request { disabled_passes: c"unroll,tidy".as_ptr(), ..sound }, WJ_INVALID_ARGUMENT, "tidy"),
        (wj_request { required_subgroup_size: 16, ..sound }, WJ_UNSUPPORTED, "subgroup size 16"),
        (wj_request { module: text.0, ..sound }, WJ_INVALID_MODULE, "GLSL"),
    ];
    for (request, status, word) in cases {
        assert_eq!(obtain(wj_compile, &runtime, &request).err(), Some(status), "{word}");
        assert!(last_error().contains(word), "{}", last_error());
    }
}

#[test]
fn structs_of_a_later_header_work_unless_they_use_what_is_new() {
    #[repr(C)]
    struct Later<T>(T, u64);
    let mut later =
        Later(wj_runtime_info { struct_size: size_of::<Later<wj_runtime_info>>(), ..Default::default() }, 0);
    let create =
        |info: &Later<_>| make(wj_runtime_destroy, |out| unsafe { wj_runtime_create(ptr::from_ref(info).cast(), out) });
    assert!(create(&later).is_ok());
    later.1 = 1;
    assert_eq!(create(&later).err(), Some(WJ_UNSUPPORTED));

    let mut result = Later(wj_target_info { struct_size: size_of::<Later<wj_target_info>>(), ..Default::default() }, 7);
    ok(unsafe { wj_target_query(c"gfx1100-wave64".as_ptr(), &mut result.0) });
    let Later(info, untouched) = result;
    assert_eq!((info.default_subgroup_size, info.min_subgroup_size, info.can_dispatch, untouched), (64, 32, false, 7));
    assert_eq!(
        unsafe { wj_target_query(c"avx2".as_ptr(), &mut wj_target_info { struct_size: 8, ..info }) },
        WJ_INVALID_ARGUMENT
    );
}

#[test]
fn structs_of_an_earlier_header_are_not_written_past_their_end() {
    let (runtime, module) = (runtime(Default::default()), module(&spirv(FILL)));
    let binary = compile(&runtime, &request(&module, WJ_TARGET_GFX1100));
    let mut info = wj_binary_info { struct_size: 80, workgroup_id_sgpr: 77, ..Default::default() };
    ok(unsafe { wj_binary_query(binary.0, &mut info) });
    assert_eq!((info.struct_size, info.subgroup_size, info.workgroup_id_sgpr), (80, 32, 77));
    assert_eq!(query(&binary).0.workgroup_id_sgpr, 13);
}

#[test]
fn a_slip_in_a_layout_is_named() {
    let (runtime, module) = (runtime(Default::default()), module(&spirv(FILL)));
    let attempt = |target, bindings: &[wj_binding], arguments: wj_arguments| {
        let layout = wj_layout {
            bindings: bindings.as_ptr(),
            binding_count: bindings.len(),
            arguments: &arguments,
            ..Default::default()
        };
        obtain(wj_compile, &runtime, &wj_request { layout: &layout, ..request(&module, target) })
    };
    let place = |kind, sgpr, offset| wj_place { kind, sgpr, offset };
    let (buffer, set) = (wj_binding { count: 1, stride: 16, ..Default::default() }, place(WJ_PLACE_SGPR, 1, 0));
    let sound = wj_arguments {
        sets: &set,
        set_count: 1,
        set_address_bytes: 8,
        user_sgprs: 6,
        push_constants: place(WJ_PLACE_BEHIND_POINTER, 3, 0),
        group_counts: place(WJ_PLACE_BEHIND_POINTER, 3, 16),
        ..Default::default()
    };
    let first_system_sgpr = |target| query(&attempt(target, &[buffer], sound).unwrap()).0.workgroup_id_sgpr;
    assert_eq!([WJ_TARGET_GFX1100, WJ_TARGET_GFX1100_WAVE64].map(first_system_sgpr), [12, 6]);

    let refused = |target, bindings: &[wj_binding], arguments, words: &str| {
        assert_eq!(attempt(target, bindings, arguments).err(), Some(WJ_INVALID_ARGUMENT), "{words}");
        assert!(last_error().contains(words), "{}", last_error());
    };
    refused(WJ_TARGET_AVX2, &[buffer], sound, "only a root block");
    for (group_counts, words) in [
        (place(WJ_PLACE_SGPR, 0, 0), "one SGPR"),
        (place(WJ_PLACE_SGPR, 5, 0), "past"),
        (place(WJ_PLACE_BEHIND_POINTER, 4, 0), "one SGPR"),
        (place(WJ_PLACE_BEHIND_NARROW_POINTER, 3, 0), "one SGPR"),
        (place(WJ_PLACE_BEHIND_POINTER, 3, 18), "not a multiple of 4"),
    ] {
        refused(WJ_TARGET_GFX1100, &[buffer], wj_arguments { group_counts, ..sound }, words);
    }
    for (second, words) in [
        (wj_binding { offset: 16, ..buffer }, "binding 0 twice"),
        (wj_binding { binding: 1, offset: 17, ..buffer }, "the offset is 17"),
        (wj_binding { binding: 1, count: 2, stride: 18, ..buffer }, "the stride is 18"),
        (wj_binding { binding: 1, offset: u32::MAX - 3, ..buffer }, "2 GiB"),
        (wj_binding { binding: 1, sampler_offset: 33, ..buffer }, "the sampler offset is 33"),
    ] {
        refused(WJ_TARGET_GFX1100, &[buffer, second], sound, words);
    }
}
