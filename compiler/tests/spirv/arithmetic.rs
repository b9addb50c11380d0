//! Arithmetic whose form the front end chooses. The rest is checked on compiled code.

use crate::{Shader, Text, by_lane, glsl};
use wavejit_compiler::ir::Op;

fn narrow(decoration: &str, inputs: [f32; 8]) -> Vec<u32> {
    let body = "%bits = OpLoad %uint %slot %single = OpBitcast %float %bits %narrow = OpFConvert %half %single
        %low = OpBitcast %ushort %narrow %result = OpUConvert %uint %low OpStore %slot %result OpReturn";
    let declarations = "%half = OpTypeFloat 16 %ushort = OpTypeInt 16 0";
    Shader::of(&Text { modes: decoration, declarations, body, ..Text::default() }.assemble())
        .run_on(&inputs.map(f32::to_bits))
}

#[test]
fn a_conversion_rounds_as_decorated() {
    let inputs = [1.0, 2049.0, 2051.0, -2051.5, 1e9, f32::INFINITY, 5e-8, -0.0];
    assert_eq!(narrow("", inputs), [0x3c00, 0x6800, 0x6802, 0xe802, 0x7c00, 0x7c00, 1, 0x8000]);
    let truncated = narrow("OpDecorate %narrow FPRoundingMode RTZ", inputs);
    assert_eq!(truncated, [0x3c00, 0x6800, 0x6801, 0xe801, 0x7bff, 0x7c00, 0, 0x8000]);
}

#[test]
fn a_mix_by_a_step_chooses_an_end() {
    let mixed = |weight: &str| {
        let shader = Shader::of(&glsl("", &format!("data[lane] = uint(mix(float(lane), 40.0, {weight}));")));
        (shader.count(|op| matches!(op, Op::Fma(_))), shader.run())
    };
    assert_eq!(mixed("step(3.0, float(lane))"), (0, by_lane(|lane| if lane >= 3 { 40 } else { lane })));
    assert_eq!(mixed("lane > 4 ? 0.0 : 1.0"), (0, by_lane(|lane| if lane > 4 { lane } else { 40 })));
    assert_eq!(mixed("lane > 4 ? 0.0 : 0.5"), (2, by_lane(|lane| if lane > 4 { lane } else { 20 + lane / 2 })));
}
