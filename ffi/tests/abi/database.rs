use super::*;
use serde_json::json;
use std::ffi::{CString, c_void};
use std::slice;
use wavejit_test_tools::fossilize::{module, *};

type Visit<'a> = &'a mut dyn FnMut(&wj_recorded_pipeline) -> i32;

fn walk(files: &[&[u8]], mut visit: Visit) -> wj_status {
    unsafe extern "C" fn call(user: *mut c_void, pipeline: *const wj_recorded_pipeline) -> i32 {
        unsafe { (*user.cast::<Visit>())(&*pipeline) }
    }
    let folder = tempfile::tempdir().unwrap();
    let write = |(number, bytes): (usize, &&[u8])| {
        let path = folder.path().join(number.to_string());
        std::fs::write(&path, bytes).unwrap();
        CString::new(path.to_str().unwrap()).unwrap()
    };
    let paths: Vec<_> = files.iter().enumerate().map(write).collect();
    let paths: Vec<_> = paths.iter().map(|path| path.as_ptr()).collect();
    unsafe { wj_database_walk(paths.as_ptr(), paths.len(), Some(call), (&raw mut visit).cast()) }
}

#[test]
fn a_visit_can_compile_what_it_is_handed() {
    let (runtime, spirv, mut hashes) = (runtime(Default::default()), spirv(FILL), Vec::new());
    let recorded = [HEADER, &application(1, json!({ "robustBufferAccess": 1 })), &pipelines([7, 8])].concat();
    ok(walk(&[&recorded, &[HEADER, &parts(&spirv)].concat()], &mut |pipeline| unsafe {
        let [stage] = slice::from_raw_parts(pipeline.stages, pipeline.stage_count) else { panic!("one stage") };
        assert_eq!(slice::from_raw_parts(stage.spirv.cast::<u8>(), stage.spirv_bytes), spirv);
        assert_eq!((stage.vk_stage, (*stage.specialization).bits, pipeline.state.is_null()), (32, pipeline.hash, true));
        assert_eq!(stage.robustness, WJ_ROBUST_STORAGE_BUFFERS | WJ_ROBUST_UNIFORM_BUFFERS);
        assert_eq!((pipeline.binding_count, (*pipeline.bindings).binding), (2, 5));
        let (module, entry, target) = (stage.module, stage.entry, WJ_TARGET_GFX1100);
        compile(&runtime, &wj_request { module, entry, target, ..Default::default() });
        hashes.push(pipeline.hash);
        0
    }));
    assert_eq!(hashes, [7, 8]);
}

#[test]
fn a_graphics_pipeline_comes_with_its_state_and_all_of_its_layout() {
    let binding = json!({ "binding": 4, "descriptorType": 0, "descriptorCount": 1, "stageFlags": 16, "immutableSamplers": [hash(1)] });
    let set = json!({ "flags": 1, "bindings": [binding], "pNext": [{ "sType": 1_000_161_000, "bindingFlags": [4] }] });
    let layout = json!({ "setLayouts": [hash(0), hash(1)], "pushConstantRanges": [{ "stageFlags": 1, "offset": 8, "size": 4 }] });
    let graphics = json!({
        "layout": hash(1),
        "stages": [{ "stage": 1, "module": hash(1), "name": "main" }],
        "multisampleState": { "rasterizationSamples": 4, "alphaToCoverageEnable": 1 },
        "pNext": [{ "sType": 1_000_044_002, "colorAttachmentFormats": [0, 37] }],
    });
    let database = [
        HEADER,
        &module(1, &spirv(FILL)),
        &blob(1, 1, &object("samplers", 1, json!({ "magFilter": 1, "compareOp": 3, "maxLod": 2.5 }))),
        &blob(2, 1, &object("setLayouts", 1, set)),
        &blob(3, 1, &object("pipelineLayouts", 1, layout)),
        &blob(6, 1, &object("graphicsPipelines", 1, graphics)),
    ];
    let status = walk(&[&database.concat()], &mut |pipeline| unsafe {
        let (state, details, range) = (*pipeline.state, *pipeline.binding_details, *pipeline.push_constant_ranges);
        assert_eq!((state.samples, state.flags, (*state.colors.add(1)).format), (4, WJ_STATE_ALPHA_TO_COVERAGE, 37));
        assert_eq!(((*pipeline.bindings).set, details.stages, details.flags, details.set_flags), (1, 16, 4, 1));
        let sampler = **details.immutable_samplers;
        assert_eq!((sampler.mag_filter, sampler.compare_op, sampler.max_lod, range.offset), (1, 0, 2.5, 8));
        1
    });
    assert_eq!(status, WJ_CANCELLED);
}

#[test]
fn a_bad_pipeline_is_handed_over_with_its_problem_and_a_bad_file_ends_the_call() {
    let mut problems = Vec::new();
    ok(walk(&[&[HEADER, &pipelines([1]), &ray_tracing_pipeline()].concat()], &mut |pipeline| {
        problems.push((pipeline.status, unsafe { CStr::from_ptr(pipeline.problem) }.to_str().unwrap().to_owned()));
        0
    }));
    assert_eq!(problems[0], (WJ_BAD_DATA, "module 0000000000000002: it is in none of the inputs".into()));
    assert_eq!(problems[1].0, WJ_UNSUPPORTED);
    assert_eq!(walk(&[b"this is no database at all"], &mut |_| 0), WJ_BAD_DATA);
    assert_eq!(unsafe { wj_database_walk(ptr::null(), 0, None, ptr::null_mut()) }, WJ_INVALID_ARGUMENT);
}
