//! What vertex and fragment shaders hand on, and what a killed lane may still do.

use crate::{LANES, Shader};
use wavejit_compiler::ir::{Body, Builder, Op, Slot, verify};
use wavejit_compiler::spirv::Frontend;
use wavejit_compiler::{ErrorKind, Request, Result, Stage, Target};
use wavejit_test_tools::{assemble, glsl_stage};

fn translate_module(stage: Stage, module: &[u8]) -> Result<Shader> {
    let (mut out, mut body) = (Builder::default(), Body::default());
    out.start_shader(LANES);
    out.info.stage = stage;
    Frontend::default().translate(
        &Request::new(module, Target::Avx2),
        &Default::default(),
        &[],
        &mut out,
        &mut |_| {},
    )?;
    out.finish(&mut body);
    verify::structure(&body).unwrap_or_else(|error| panic!("{error}\n{body}"));
    Ok(Shader { body, info: out.info })
}

fn vertex(declarations: &str, body: &str) -> Result<Shader> {
    let source = format!("#version 460\n{declarations} void main() {{ int n = gl_VertexIndex; {body} }}");
    translate_module(Stage::Vertex, &glsl_stage("vert", &source))
}

fn immediates(shader: &Shader, op: Op) -> Vec<u32> {
    shader.body.iter().filter(|(_, inst)| inst.op == op).map(|(_, inst)| inst.imm).collect()
}

#[test]
fn a_computed_index_writes_only_its_own_built_in() {
    let slots = |first: Slot, count: u32| (first.0..first.0 + count).collect::<Vec<_>>();
    let position = vertex("", "gl_Position[n] = 1;").unwrap();
    assert_eq!(immediates(&position, Op::StoreOutput), slots(Slot::POSITION, 4));
    let clips = vertex("out float gl_ClipDistance[8];", "gl_ClipDistance[n] = -1;").unwrap();
    let expected = [slots(Slot::CLIP_VARYINGS, 8), slots(Slot::CLIP_DISTANCES, 8)].concat();
    assert_eq!(immediates(&clips, Op::StoreOutput), expected);
}

#[test]
fn nine_distances_are_refused() {
    let arrays = "out float gl_ClipDistance[5]; out float gl_CullDistance[4];";
    let error = vertex(arrays, "gl_ClipDistance[n] = gl_CullDistance[n] = 1;").unwrap_err();
    assert!(error.kind == ErrorKind::LimitExceeded && error.message.contains("distances"), "{error:?}");
}

#[test]
fn each_block_of_an_array_is_captured_in_a_buffer_of_its_own() {
    let blocks =
        "layout(location = 0, xfb_buffer = 1, xfb_stride = 16) out B { layout(xfb_offset = 4) float x[2]; } b[2];";
    let shader = vertex(blocks, "b[0].x[n] = 1; b[1].x[n] = 2;").unwrap();
    assert_eq!(immediates(&shader, Op::Capture), [1 << 24 | 4, 1 << 24 | 8, 2 << 24 | 4, 2 << 24 | 8]);
    assert_eq!(shader.info.graphics.capture_strides, [0, 16, 16, 0]);
}

/// A library is compiled before its attachments are known.
#[test]
fn a_narrow_colour_is_widened_by_its_own_sign() {
    let source = "#version 460
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(location = 0) out i16vec2 negative; layout(location = 1) out uint16_t large;
        void main() { negative = i16vec2(-3, 4); large = uint16_t(0xfffd); }";
    let Shader { body, .. } = translate_module(Stage::Fragment, &glsl_stage("frag", source)).unwrap();
    let stores = body.iter().filter(|(_, inst)| inst.op == Op::StoreOutput);
    let stored: Vec<_> = stores.map(|(_, inst)| body.bits(inst.value())).collect();
    assert_eq!(stored, [0xffff_fffd, 4, 0xfffd].map(Some));
}

#[test]
fn a_boolean_viewport_is_refused() {
    let module = assemble(
        "OpCapability Shader OpCapability MultiViewport OpMemoryModel Logical GLSL450
        OpEntryPoint Fragment %main \"main\" %viewport OpExecutionMode %main OriginUpperLeft
        OpDecorate %viewport BuiltIn ViewportIndex
        %void = OpTypeVoid %procedure = OpTypeFunction %void %bool = OpTypeBool %input = OpTypePointer Input %bool
        %viewport = OpVariable %input Input
        %main = OpFunction %void None %procedure %entry = OpLabel %read = OpLoad %bool %viewport OpReturn OpFunctionEnd",
    );
    let error = translate_module(Stage::Fragment, &module).unwrap_err();
    assert!(error.kind == ErrorKind::InvalidModule && error.message.contains("built-in"), "{error:?}");
}

#[test]
fn a_member_cannot_be_per_vertex_on_its_own() {
    let module = assemble(
        "OpCapability Shader OpMemoryModel Logical GLSL450
        OpEntryPoint Fragment %main \"main\" %block OpExecutionMode %main OriginUpperLeft
        OpDecorate %block Location 0 OpDecorate %members Block OpMemberDecorate %members 0 PerVertexKHR
        %void = OpTypeVoid %procedure = OpTypeFunction %void %float = OpTypeFloat 32 %members = OpTypeStruct %float
        %input = OpTypePointer Input %members %block = OpVariable %input Input
        %main = OpFunction %void None %procedure %entry = OpLabel %read = OpLoad %members %block OpReturn OpFunctionEnd",
    );
    let error = translate_module(Stage::Fragment, &module).unwrap_err();
    assert!(error.kind == ErrorKind::Unsupported && error.message.contains("PerVertexKHR"), "{error:?}");
}

/// The interpreter has memory only for the first descriptor's buffer, and fails on any other.
#[test]
fn a_killed_lane_does_not_reach_the_descriptor_that_the_kill_guarded() {
    let source = "#version 460
        #extension GL_EXT_nonuniform_qualifier : require
        #extension GL_KHR_shader_subgroup_basic : require
        layout(binding = 0) buffer Data { uint data[]; } buffers[100];
        void main() {
            uint lane = gl_SubgroupInvocationID, step = uint(dFdxFine(uintBitsToFloat(0x4b000000 + lane)));
            uint chosen = lane % 2 * 99;
            if (chosen != 0) discard;
            buffers[0].data[lane] = buffers[nonuniformEXT(chosen)].data[lane] + step + 6;
        }";
    let shader = translate_module(Stage::Fragment, &glsl_stage("frag", source)).unwrap();
    assert_eq!(shader.run(), [7, 0, 7, 0, 7, 0, 7, 0]);
}

#[test]
fn a_position_fuses_as_it_is_written_whatever_else_uses_its_products() {
    let fused = |body: &str| {
        let declarations = "layout(location = 0) in vec4 a; layout(location = 0) out float other;";
        vertex(declarations, body).unwrap().count(|op| matches!(op, Op::Fma(_)))
    };
    assert_eq!(fused("gl_Position = vec4(a.x * a.y + a.z);"), 1);
    assert_eq!(fused("other = floor(a.x * a.y); gl_Position = vec4(a.x * a.y + a.z);"), 1);
    assert_eq!(fused("gl_Position = a * a.x + a.wzyx * a.y;"), 4);
    assert_eq!(fused("gl_Position = vec4(mat2(a) * a.x + mat2(a.wzyx) * a.y);"), 4);
    assert_eq!(fused("gl_Position = vec4(a.x * a.y - 1.0, a.x * a.y - a.z * a.w, 0.0, 1.0);"), 2);
    assert_eq!(fused("gl_Position = a * 2.0 - 1.0;"), 4);
    // A named product has one value, and so has one that the other term may come from.
    assert_eq!(fused("float product = a.x * a.y; gl_Position = vec4(product + a.z);"), 0);
    assert_eq!(fused("gl_Position = vec4(a.x * a.y - floor(a.x * a.y));"), 0);
    assert_eq!(fused("float cell = floor(a.x * a.y); gl_Position = vec4(a.x * a.y - cell);"), 0);
    assert_eq!(fused("precise float sum = a.x * a.y + a.z; gl_Position = vec4(sum);"), 0);
}

#[test]
fn a_position_takes_short_forms_only_for_what_the_module_writes_out() {
    let count =
        |body: &str, wanted: fn(Op) -> bool| vertex("layout(location = 0) in vec4 a;", body).unwrap().count(wanted);
    let is_logarithm = |op| matches!(op, Op::Log2(_));
    assert_eq!(count("gl_Position = vec4(pow(a.x, 3.0));", is_logarithm), 0);
    assert_eq!(count("float power = 2.0; gl_Position = vec4(pow(a.x, power));", is_logarithm), 1);
    assert_eq!(count("gl_Position = vec4(mix(a.x, a.y, step(0.5, a.z)));", |op| matches!(op, Op::Fma(_))), 2);
}
