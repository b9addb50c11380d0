use super::*;
use serde_json::{Value, json};

#[test]
fn a_compute_shader_is_described_as_json() {
    let sandbox = Sandbox::new();
    let found: Value = serde_json::from_str(&sandbox.ok("reflect a.spv --json").out).unwrap();
    let entry = &found["entry_points"][0];
    let binding = json!({ "set": 0, "binding": 0, "type": "storage_buffer", "count": 1, "used": true });
    assert!(binding.as_object().unwrap().iter().all(|(name, value)| entry["bindings"][0][name] == *value), "{entry}");
    assert_eq!(
        ["name", "stage", "workgroup_size", "push_constant_bytes", "inputs", "outputs"].map(|name| entry[name].clone()),
        [json!("main"), json!("compute"), json!([32, 2, 1]), json!(4), json!([]), json!([])]
    );
    let constants = found["specialization_constants"].as_array().unwrap();
    assert!(constants.contains(&json!({ "id": 0, "type": "f32", "default": 2.0, "name": "SCALE" })), "{found}");
}

#[test]
fn a_fragment_shader_is_described_as_text_under_its_specialization() {
    let sandbox = Sandbox::new();
    let glsl = "#version 450
        layout(constant_id = 7) const int COUNT = 2; layout(constant_id = 8) const int BIAS = -3;
        layout(set = 1, binding = 2) uniform sampler2D pictures[COUNT]; layout(binding = 5) uniform sampler spare;
        layout(location = 1, component = 2) in vec2 place; layout(location = 0) out vec4 pixel;
        void main() { pixel = texture(pictures[1], place + gl_FragCoord.xy) + BIAS; }";
    sandbox.shader("a.frag", glsl, "f.spv");
    let text = sandbox.ok("reflect f.spv --spec 7=9").out;
    for expected in [
        "fragment main\n",
        "set 0, binding 5: sampler spare (unused)\n",
        "set 1, binding 2: combined_image_sampler[9] pictures\n",
        "input 1, component 2: 2 x f32 place\n",
        "built-ins: FragCoord\n",
        "constant 8: i32 BIAS = -3\n",
    ] {
        assert!(text.contains(expected), "{expected}: {text}");
    }
    sandbox.fails("reflect a.frag", 1, "GLSL");
    sandbox.write("header.spv", &sandbox.read("f.spv")[..20]);
    sandbox.fails("reflect header.spv", 1, "no entry point");
}

#[test]
fn a_module_that_is_valid_only_once_specialized_compiles() {
    let sandbox = Sandbox::new();
    let glsl = "#version 450
        layout(constant_id = 0) const uint COUNT = 1; layout(binding = 0) buffer Data { uint x; } data[COUNT - 1];
        shared uint staged[COUNT - 1]; void main() { staged[data[0].x] = 1; data[1].x = staged[0]; }";
    let module = wavejit_test_tools::glsl(&glsl.replace("COUNT = 1", "COUNT = 77"));
    let text = wavejit_test_tools::disassemble(&module).replace(" 77", " 1");
    sandbox.write("b.spv", wavejit_test_tools::assemble(&text));
    sandbox.ok("compile b.spv --target gfx1100 --spec 0=5");
}
