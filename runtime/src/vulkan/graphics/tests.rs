use super::*;
use crate::ErrorKind::{self, InvalidArgument, LimitExceeded, Unsupported};

const RGBA8: u32 = 37;
const BGRA8_SRGB: u32 = 50;
const RG32_FLOAT: u32 = 103;
const RGB64_FLOAT: u32 = 118;
const D24_S8: u32 = 129;

type Change = fn(&mut PipelineState);

fn derived(target: Target, change: Change) -> Result<State> {
    let attribute = |location| VertexAttribute { location, binding: 3, format: RG32_FLOAT, offset: 8 * location };
    let over = [6, 7, 0];
    let mut state = PipelineState {
        vertex_bindings: vec![VertexBinding { binding: 3, input_rate: 0, divisor: 1 }],
        vertex_attributes: vec![attribute(0), attribute(1)],
        topology: 3,
        samples: 4,
        colors: vec![ColorAttachment {
            format: RGBA8,
            blend_enable: true,
            color_blend: over,
            alpha_blend: over,
            write_mask: 15,
        }],
        ..PipelineState::default()
    };
    change(&mut state);
    state.derive(target, true, true)
}

/// On gfx1100 and on x86-64.
fn changes_code(change: Change) -> [bool; 2] {
    [Target::Gfx1100, Target::Avx2].map(|target| derived(target, change).unwrap() != derived(target, |_| ()).unwrap())
}

#[test]
fn state_that_no_code_depends_on_is_left_out() {
    let changes: [Change; 7] = [
        |state| state.vertex_attributes.reverse(),
        |state| state.vertex_bindings.push(VertexBinding::default()),
        |state| state.vertex_bindings[0].divisor = 7,
        |state| (state.topology, state.polygon_mode) = (1, 1),
        |state| state.min_sample_shading = 0.25,
        |state| state.colors.push(ColorAttachment { format: RGBA8, ..Default::default() }),
        |state| state.dynamic_states = vec![0, 1, 4, dynamic::RASTERIZER_DISCARD_ENABLE, dynamic::LOGIC_OP],
    ];
    assert_eq!(changes.map(changes_code), [[false; 2]; 7]);
}

#[test]
fn what_a_gpu_does_in_hardware_is_only_in_native_code() {
    let changes: [Change; 4] = [
        |state| state.colors[0].format = BGRA8_SRGB,
        |state| state.colors[0].color_blend = [6, 1, 2],
        |state| state.depth_format = D24_S8,
        |state| state.stencil_format = D24_S8,
    ];
    assert_eq!(changes.map(changes_code), [[false, true]; 4]);
}

#[test]
fn the_rest_counts_everywhere() {
    let changes: [Change; 12] = [
        |state| state.vertex_attributes[1].offset = 12,
        |state| state.vertex_bindings[0].input_rate = 1,
        |state| state.polygon_mode = 2,
        |state| state.dynamic_states = vec![dynamic::PRIMITIVE_TOPOLOGY],
        |state| state.view_mask = 3,
        |state| state.samples = 1,
        |state| state.min_sample_shading = 0.5,
        |state| state.alpha_to_coverage = true,
        |state| state.colors[0].write_mask = 7,
        |state| state.colors[0].alpha_blend = [17, 0, 0],
        |state| state.logic_op = Some(6),
        |state| state.rasterizer_discard = true,
    ];
    assert_eq!(changes.map(changes_code), [[true; 2]; 12]);
}

#[test]
fn contradictory_state_is_named() {
    let cases: [(Change, ErrorKind, &str); 9] = [
        (|state| state.vertex_attributes[1].binding = 2, InvalidArgument, "location 1 has no binding 2"),
        (|state| state.vertex_attributes[0].format = RGB64_FLOAT, InvalidArgument, "location 1 overlaps"),
        (|state| state.vertex_attributes[1].location = 32, LimitExceeded, "location 32"),
        (|state| state.vertex_attributes[1].format = D24_S8, Unsupported, "VkFormat 129"),
        (|state| state.vertex_bindings.push(state.vertex_bindings[0]), InvalidArgument, "binding 3 is described twice"),
        (|state| state.samples = 3, InvalidArgument, "3 is not"),
        (|state| state.colors[0].color_blend[1] = 19, InvalidArgument, "19 is not a VkBlendFactor"),
        (|state| state.colors.resize(9, Default::default()), LimitExceeded, "9 colour"),
        (|state| state.depth_format = RGBA8, InvalidArgument, "neither depth"),
    ];
    for (change, kind, words) in cases {
        let error = derived(Target::Avx2, change).unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(words), "{error}");
    }
}
