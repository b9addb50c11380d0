//! Graphics pipelines and libraries, as requests and binaries. The skeleton's test and the driver's run the code.

use super::*;
use std::ffi::{c_char, c_void};
use wavejit_test_tools::glsl_stage;

const VERTEX: &str = "#version 450
    layout(location = 0) in vec4 position; layout(location = 0) out vec4 color;
    void main() { gl_Position = position; color = position * 0.5; }";
const FRAGMENT: &str = "#version 450
    layout(location = 0) in vec4 color; layout(location = 0) out vec4 pixel; void main() { pixel = color; }";

const RGBA8: u32 = 37;
const PRE_RASTERIZATION: u32 = 2;
const FRAGMENT_SHADER: u32 = 4;
const DYNAMIC_VERTEX_INPUT: u32 = 1_000_352_000;
const DYNAMIC_WRITE_MASK: u32 = 1_000_455_012;

fn whole_state() -> wj_pipeline_state {
    wj_pipeline_state {
        vertex_bindings: &wj_vertex_binding { binding: 0, input_rate: 0, divisor: 1 },
        vertex_binding_count: 1,
        vertex_attributes: &wj_vertex_attribute { location: 0, binding: 0, format: RGBA8, offset: 0 },
        vertex_attribute_count: 1,
        colors: &wj_color_attachment {
            format: RGBA8,
            blend_enable: 0,
            color_blend: [0; 3],
            alpha_blend: [0; 3],
            write_mask: 15,
        },
        color_count: 1,
        topology: 3,
        ..Default::default()
    }
}

/// Lends the request for whichever stages are given.
fn with_request<T>(sources: [Option<&str>; 2], state: wj_pipeline_state, body: impl FnOnce(&wj_request) -> T) -> T {
    let stages = [(WJ_STAGE_VERTEX, "vert"), (WJ_STAGE_FRAGMENT, "frag")].into_iter().zip(sources);
    let modules: Vec<_> =
        stages.filter_map(|((stage, name), source)| Some((stage, module(&glsl_stage(name, source?))))).collect();
    let requests: Vec<_> =
        modules.iter().map(|&(stage, ref module)| wj_request { stage, ..request(module, WJ_TARGET_GFX1100) }).collect();
    body(&wj_request { next_stage: requests.get(1).map_or(ptr::null(), ptr::from_ref), state: &state, ..requests[0] })
}

fn compile_stages(
    runtime: &Owned<wj_runtime>,
    sources: [Option<&str>; 2],
    state: wj_pipeline_state,
) -> Owned<wj_binary> {
    with_request(sources, state, |request| compile(runtime, request))
}

fn stage(binary: &Owned<wj_binary>, stage: u32) -> Result<Owned<wj_binary>, wj_status> {
    make(wj_binary_release, |out| unsafe { wj_binary_stage(binary.0, stage, out) })
}

fn code_of_both(binary: &Owned<wj_binary>) -> [Vec<u8>; 2] {
    [WJ_STAGE_VERTEX, WJ_STAGE_FRAGMENT].map(|which| query(&stage(binary, which).unwrap()).1.to_vec())
}

fn link(
    runtime: &Owned<wj_runtime>,
    vertex: &Owned<wj_binary>,
    fragment: Option<&Owned<wj_binary>>,
    state: wj_pipeline_state,
) -> Result<Owned<wj_binary>, wj_status> {
    let fragment = fragment.map_or(ptr::null(), |fragment| fragment.0);
    make(wj_binary_release, |out| unsafe { wj_link(runtime.0, vertex.0, fragment, &state, out) })
}

#[test]
fn a_pipeline_is_one_compile_and_one_cache_entry() {
    let folder = tempfile::tempdir().unwrap();
    let path = std::ffi::CString::new(folder.path().to_str().unwrap()).unwrap();
    let [first, second] = [3, 4].map(|topology| {
        let runtime = runtime(wj_runtime_info { cache_folder: path.as_ptr(), ..Default::default() });
        let binary =
            compile_stages(&runtime, [Some(VERTEX), Some(FRAGMENT)], wj_pipeline_state { topology, ..whole_state() });
        let (info, counters) = (query(&stage(&binary, WJ_STAGE_FRAGMENT).unwrap()).0, counters(&runtime));
        assert!(info.stage == WJ_STAGE_FRAGMENT && info.register_count > 0 && query(&binary).0.flags == 0);
        (code_of_both(&binary), [counters.compiled, counters.disk_hits])
    });
    assert_eq!((first.0, first.1, second.1), (second.0, [1, 0], [0, 1]));
}

#[test]
fn a_depth_only_pipeline_has_no_fragment_stage_and_cannot_be_dispatched() {
    let runtime = runtime(Default::default());
    let binary = compile_stages(&runtime, [Some(VERTEX), None], whole_state());
    assert_eq!(stage(&binary, WJ_STAGE_FRAGMENT).err(), Some(WJ_NOT_FOUND));
    let info = wj_dispatch_info { root: ptr::dangling(), count: [1; 3], ..Default::default() };
    assert_eq!(unsafe { wj_dispatch(runtime.0, binary.0, &info) }, WJ_INVALID_ARGUMENT);
}

#[test]
fn each_stage_has_a_listing() {
    unsafe extern "C" fn receive(texts: *mut c_void, text: *const c_char, _: usize) {
        unsafe { (*texts.cast::<Vec<String>>()).push(CStr::from_ptr(text).to_str().unwrap().into()) }
    }
    let (runtime, mut texts) = (runtime(Default::default()), Vec::<String>::new());
    ok(with_request([Some(VERTEX), Some(FRAGMENT)], whole_state(), |request| unsafe {
        wj_listing(runtime.0, request, WJ_LISTING_ASSEMBLY, Some(receive), (&raw mut texts).cast())
    }));
    assert!(matches!(&texts[..], [vertex, fragment] if vertex.contains("exp pos0") && fragment.contains("exp mrt0")));
}

#[test]
fn libraries_and_dynamic_state_link_with_no_compile() {
    let (runtime, dynamic_states) = (runtime(Default::default()), [DYNAMIC_VERTEX_INPUT, DYNAMIC_WRITE_MASK]);
    let library = |library_parts| wj_pipeline_state { library_parts, ..Default::default() };
    let vertex = compile_stages(&runtime, [Some(VERTEX), None], library(PRE_RASTERIZATION));
    let fragment = compile_stages(&runtime, [None, Some(FRAGMENT)], library(FRAGMENT_SHADER));
    let dynamic =
        wj_pipeline_state { dynamic_states: dynamic_states.as_ptr(), dynamic_state_count: 2, ..whole_state() };
    let both = compile_stages(&runtime, [Some(VERTEX), Some(FRAGMENT)], dynamic);
    assert_eq!([&vertex, &fragment, &both].map(|binary| query(binary).0.flags), [WJ_BINARY_NEEDS_LINK; 3]);

    for (first, second) in [(&vertex, Some(&fragment)), (&both, None)] {
        let linked = link(&runtime, first, second, dynamic).unwrap();
        let other =
            link(&runtime, first, second, wj_pipeline_state { vertex_attribute_count: 0, color_count: 0, ..dynamic });
        assert_eq!(query(&linked).0.flags, 0);
        assert!(code_of_both(&linked).into_iter().zip(code_of_both(&other.unwrap())).all(|(one, other)| one != other));
    }
    assert_eq!(counters(&runtime).compiled, 3);
    for (first, second) in [(&fragment, None), (&vertex, Some(&vertex)), (&both, Some(&fragment))] {
        assert_eq!(link(&runtime, first, second, whole_state()).err(), Some(WJ_INVALID_ARGUMENT));
    }
}

#[test]
fn interface_libraries_link_as_their_state_does_whatever_shaders_they_expected() {
    let runtime = runtime(Default::default());
    let interface = |stage, robustness, state: wj_pipeline_state| {
        let request = wj_request { target: WJ_TARGET_GFX1100, stage, robustness, state: &state, ..Default::default() };
        make(wj_interface_release, |out| unsafe { wj_interface_create(runtime.0, &request, out) })
    };
    let library = |library_parts| wj_pipeline_state { library_parts, ..Default::default() };
    let shaders = |vertex: &str, fragment: &str| {
        let vertex = compile_stages(&runtime, [Some(vertex), None], library(PRE_RASTERIZATION));
        [vertex, compile_stages(&runtime, [None, Some(fragment)], library(FRAGMENT_SHADER))]
    };
    let link_libraries =
        |input: &Owned<wj_interface>, [vertex, fragment]: &[Owned<wj_binary>; 2], output: &Owned<wj_interface>| {
            make(wj_binary_release, |out| unsafe {
                wj_link_libraries(runtime.0, input.0, vertex.0, fragment.0, output.0, out)
            })
        };
    let expected = shaders(VERTEX, FRAGMENT);
    let unexpected = shaders(
        "#version 450\nvoid main() { gl_Position = vec4(1); }",
        "#version 450\nvoid main() { gl_FragDepth = 0; }",
    );
    let output = interface(WJ_STAGE_FRAGMENT, 0, whole_state()).unwrap();
    for (pair, robustness) in [(&expected, 0), (&unexpected, 0), (&expected, WJ_ROBUST_STORAGE_BUFFERS)] {
        let input = interface(WJ_STAGE_VERTEX, robustness, whole_state()).unwrap();
        let by_state = link(&runtime, &pair[0], Some(&pair[1]), whole_state()).unwrap();
        assert_eq!(code_of_both(&link_libraries(&input, pair, &output).unwrap()), code_of_both(&by_state));
        assert_eq!(link_libraries(&output, pair, &input).err(), Some(WJ_INVALID_ARGUMENT));
    }
    assert_eq!(interface(WJ_STAGE_COMPUTE, 0, whole_state()).err(), Some(WJ_INVALID_ARGUMENT));
    let unbound = wj_pipeline_state { vertex_binding_count: 0, ..whole_state() };
    assert_eq!(interface(WJ_STAGE_VERTEX, 0, unbound).err(), Some(WJ_INVALID_ARGUMENT));
}

#[test]
fn a_library_that_is_not_told_its_sample_count_serves_each() {
    let (runtime, source) = (runtime(Default::default()), FRAGMENT.replace("= color", "= color * gl_SamplePosition.x"));
    let shaders = wj_pipeline_state { library_parts: PRE_RASTERIZATION | FRAGMENT_SHADER, ..Default::default() };
    let library = compile_stages(&runtime, [Some(VERTEX), Some(&source)], shaders);
    for samples in [1, 2, 4, 8] {
        let told = wj_pipeline_state { library_parts: FRAGMENT_SHADER, samples, ..shaders };
        let vertex = compile_stages(
            &runtime,
            [Some(VERTEX), None],
            wj_pipeline_state { library_parts: PRE_RASTERIZATION, ..shaders },
        );
        let (fragment, state) =
            (compile_stages(&runtime, [None, Some(&source)], told), wj_pipeline_state { samples, ..whole_state() });
        let linked = link(&runtime, &library, None, state).unwrap();
        assert_eq!(code_of_both(&linked), code_of_both(&link(&runtime, &vertex, Some(&fragment), state).unwrap()));
        assert_eq!(query(&stage(&linked, WJ_STAGE_FRAGMENT).unwrap()).0.flags == WJ_BINARY_PER_SAMPLE, samples > 1);
    }
}
