//! Vertex and fragment shaders, bare and from databases.

use super::database::*;
use super::*;
use serde_json::{Value, json};
use wavejit_runtime::fossilize::{Databases, Pipeline, Source};
use wavejit_runtime::vulkan::{ColorAttachment, PipelineState, VertexAttribute, VertexBinding};
use wavejit_test_tools::glsl_stage;

const VERTEX: &str = "#version 450
    layout(location = 0) in vec4 position; layout(location = 0) out vec4 color;
    void main() { gl_Position = position; color = position * 0.5; }";
const FRAGMENT: &str = "#version 450
    layout(location = 0) in vec4 color; layout(location = 0) out vec4 pixel;
    layout(constant_id = 0) const float GAIN = 1; void main() { pixel = color * GAIN; }";
const RGBA8: u32 = 37;
const D32: u32 = 126;

fn stage(bit: u32, module: u64) -> Value {
    json!({ "stage": bit, "module": hash(module), "name": "main" })
}

/// The members of each of the four parts that a library can have.
fn parts_of_a_pipeline() -> [Value; 4] {
    let divisors = json!({ "sType": 1_000_190_001, "vertexBindingDivisors": [{ "binding": 2, "divisor": 3 }] });
    let input = json!({
        "bindings": [{ "binding": 2, "stride": 8, "inputRate": 1 }],
        "attributes": [{ "location": 0, "binding": 2, "format": RGBA8, "offset": 4 }],
        "pNext": [divisors],
    });
    let blend = json!({ "blendEnable": 1, "srcColorBlendFactor": 6, "dstAlphaBlendFactor": 1, "colorWriteMask": 7 });
    [
        json!({ "vertexInputState": input, "inputAssemblyState": { "topology": 3 } }),
        json!({ "stages": [stage(1, 20)], "layout": hash(3), "dynamicState": { "dynamicState": [0] } }),
        json!({ "stages": [stage(16, 21)], "layout": hash(3) }),
        json!({ "colorBlendState": { "attachments": [blend] }, "multisampleState": { "rasterizationSamples": 4 } }),
    ]
}

fn with(mut object: Value, more: &Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

/// Pipelines 1 to 4 are one pipeline, described in four ways. 5 has a geometry shader, and 10 to 13 are libraries.
fn database() -> Vec<u8> {
    let parts = parts_of_a_pipeline();
    let whole = with(parts.iter().fold(json!({}), with), &json!({ "stages": [stage(16, 21), stage(1, 20)] }));
    let rendering = json!({ "sType": 1_000_044_002, "colorAttachmentFormats": [RGBA8], "depthAttachmentFormat": D32,
        "stencilAttachmentFormat": D32 });
    let subpass = json!({ "colorAttachments": [{ "attachment": 1 }], "depthStencilAttachment": { "attachment": 0 } });
    let pass = json!({ "attachments": [{ "format": D32 }, { "format": RGBA8 }], "subpasses": [{}, subpass] });
    let graphics = |number, fields| blob(6, number, &object("graphicsPipelines", number, fields));
    let in_pass = |pass| with(whole.clone(), &json!({ "renderPass": hash(pass), "subpass": 1 }));
    let library = |(part, fields): (u64, &Value)| {
        let chain = json!([{ "sType": 1_000_320_002, "flags": 1 << part }, rendering]);
        graphics(10 + part, with(json!({ "flags": 0x800, "pNext": chain }), fields))
    };
    let link = json!({ "sType": 1_000_290_000, "libraries": ([13, 12, 11, 10].map(hash)) });
    [
        HEADER.to_vec(),
        layouts(),
        module(20, &glsl_stage("vert", VERTEX)),
        module(21, &glsl_stage("frag", FRAGMENT)),
        blob(5, 30, &object("renderPasses", 30, pass.clone())),
        blob(5, 31, &object("renderPasses2", 31, pass)),
        graphics(1, in_pass(30)),
        graphics(2, in_pass(31)),
        graphics(3, with(whole.clone(), &json!({ "pNext": [rendering] }))),
        graphics(4, json!({ "layout": hash(0), "pNext": [link] })),
        graphics(5, with(in_pass(30), &json!({ "stages": [stage(1, 20), stage(8, 20)] }))),
        (0..).zip(&parts).flat_map(library).collect(),
    ]
    .concat()
}

fn read(database: Vec<u8>, hash: u64) -> wavejit_runtime::Result<Pipeline> {
    let mut databases = Databases::default();
    databases.add(Source::Bytes(database))?;
    databases.pipeline(*databases.pipelines().iter().find(|id| id.hash == hash).unwrap())
}

#[test]
fn render_passes_dynamic_rendering_and_libraries_give_the_same_pipeline() {
    let mut state = PipelineState::default();
    state.vertex_bindings = vec![VertexBinding { binding: 2, input_rate: 1, divisor: 3 }];
    state.vertex_attributes = vec![VertexAttribute { location: 0, binding: 2, format: RGBA8, offset: 4 }];
    let (color_blend, alpha_blend) = ([6, 0, 0], [0, 1, 0]);
    state.colors = vec![ColorAttachment { format: RGBA8, blend_enable: true, color_blend, alpha_blend, write_mask: 7 }];
    (state.topology, state.samples, state.depth_format, state.stencil_format) = (3, 4, D32, D32);
    state.dynamic_states = vec![0];
    let database = database();
    for hash in 1..=4 {
        let pipeline = read(database.clone(), hash).unwrap();
        assert_eq!(pipeline.state.as_ref(), Some(&state), "pipeline {hash}");
        assert_eq!(pipeline.stages.iter().map(|stage| stage.stage).collect::<Vec<_>>(), [1, 16]);
        assert_eq!((pipeline.bindings.len(), pipeline.library_parts), (2, None));
    }
    assert_eq!(read(database, 12).unwrap().library_parts, Some(4));
}

#[test]
fn robust_vertex_inputs_make_only_the_vertex_stage_robust() {
    let asked =
        json!({ "sType": 1_000_068_000, "storageBuffers": 1, "uniformBuffers": 1, "vertexInputs": 2, "images": 1 });
    let fields = json!({ "stages": [stage(1, 20), stage(16, 21)], "layout": hash(3), "pNext": [asked] });
    let pipeline = read([database(), blob(6, 40, &object("graphicsPipelines", 40, fields))].concat(), 40).unwrap();
    assert_eq!(
        Vec::from_iter(pipeline.robustness_variants()[0].iter().map(|stage| stage.storage_buffers)),
        [true, false]
    );
}

#[test]
fn a_library_that_links_itself_is_an_error() {
    let link = json!({ "flags": 0x800, "pNext": [{ "sType": 1_000_290_000, "libraries": [hash(1)] }] });
    let error = read([HEADER, &blob(6, 1, &object("graphicsPipelines", 1, link))].concat(), 1).unwrap_err();
    assert!(error.to_string().contains("too many libraries"), "{error}");
}

#[test]
fn what_cannot_be_compiled_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("a.foz", database());
    sandbox.write("v.spv", glsl_stage("vert", VERTEX));
    sandbox.write(
        "g.spv",
        glsl_stage("geom", "#version 450\nlayout(points) in; layout(points, max_vertices = 1) out; void main() {}"),
    );
    sandbox.fails("warm a.foz --pipeline 5", 0, "skipped 1: pipelines with geometry shaders");
    sandbox.fails("compile a.foz --pipeline 5", 1, "geometry");
    sandbox.fails("compile a.foz --pipeline 6", 1, "in none of the inputs");
    sandbox.fails("compile a.foz", 1, "--pipeline HASH");
    sandbox.fails("compile g.spv", 1, "geometry shaders are not supported");
    sandbox.fails("compile v.spv v.spv", 1, "a vertex shader and a fragment shader");
    sandbox.fails("compile v.spv -o v.hsaco", 1, "compute");
}

#[test]
fn a_pipeline_is_warmed_once_however_it_is_described_and_refills_from_its_recipe() {
    let sandbox = Sandbox::new();
    sandbox.write("a.foz", database());
    assert_eq!(sandbox.warm("a.foz --target gfx1100 --cache c --pipeline 1,2,3 --stats a.csv"), [1, 2, 0, 0]);
    assert!(sandbox.ok("cache list --cache c").out.contains("vertex+fragment"));
    assert_eq!(String::from_utf8(sandbox.read("a.csv")).unwrap().matches("0001,gfx1100,").count(), 2);
    assert_eq!(sandbox.warm("c --target gfx1101-wave64 --cache d"), [1, 0, 0, 0]);
    assert_eq!(sandbox.warm("a.foz --target gfx1101-wave64 --cache d --pipeline 3"), [0, 1, 0, 0]);
}

#[test]
fn stages_compile_alone_linked_and_as_recorded() {
    let sandbox = Sandbox::new();
    sandbox.write("a.foz", database());
    sandbox.write("v.spv", glsl_stage("vert", VERTEX));
    sandbox.write("f.spv", glsl_stage("frag", FRAGMENT));
    let compile = |line: &str| sandbox.ok(&format!("compile {line} --target gfx1100")).out;
    assert!(compile("v.spv").contains("exp pos0") && compile("f.spv").contains("exp mrt0"));
    let linked = compile("v.spv f.spv");
    let [vertex, fragment] = ["vertex", "fragment"].map(|stage| compile(&format!("f.spv v.spv --stage {stage}")));
    assert_eq!(linked, format!("; vertex shader\n{vertex}; fragment shader\n{fragment}"));
    assert_ne!(compile("v.spv f.spv --spec 0=3"), linked);
    // The recorded attachment has eight bits a channel, so its colours go out as halves.
    assert!(compile("a.foz --pipeline 1").contains("v_cvt_pk") && !linked.contains("v_cvt_pk"));
    assert_eq!(compile("v.spv f.spv --emit stats").matches("Instructions: ").count(), 2);
    sandbox.fails("compile v.spv --stage fragment --target gfx1100", 1, "no fragment stage");
}
