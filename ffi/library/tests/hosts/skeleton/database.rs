//! What Fossilize's layer would record of the skeleton's application.

use serde_json::{Value, json};
use wavejit_test_tools::fossilize::{HEADER, blob, hash, module, object};

pub fn of_the_application(modules: &[Vec<u8>; 4]) -> Vec<u8> {
    let binding = |binding: u32, kind: u32| json!({ "binding": binding, "descriptorType": kind, "descriptorCount": 1 });
    let mut combined = binding(0, 1);
    combined["immutableSamplers"] = json!([hash(1)]);
    let sets: Vec<String> = [1, 0, 0, 0, 0, 0, 0, 0, 0, 2].map(hash).into();
    let stage = |bit: u32, module: u64| json!({ "stage": bit, "module": hash(module), "name": "main" });
    let compute = |number| {
        blob(7, number, &object("computePipelines", number, json!({ "layout": hash(1), "stage": stage(32, number) })))
    };
    let graphics = |number, mut fields: Value| {
        fields["layout"] = hash(1).into();
        blob(6, number, &object("graphicsPipelines", number, fields))
    };
    let library = |number, part: u32, stage: Value| {
        graphics(
            number,
            json!({ "flags": 0x800, "stages": [stage], "pNext": [{ "sType": 1_000_320_002, "flags": part }] }),
        )
    };
    let whole = json!({
        "stages": [stage(1, 3), stage(16, 4)],
        "vertexInputState": {
            "bindings": [{ "binding": 0, "stride": 12, "inputRate": 0 }],
            "attributes": [
                { "location": 0, "binding": 0, "format": 103, "offset": 0 },
                { "location": 1, "binding": 0, "format": 37, "offset": 8 },
            ],
        },
        "inputAssemblyState": { "topology": 3 },
        "multisampleState": { "rasterizationSamples": 1 },
        "colorBlendState": { "attachments": [{ "colorWriteMask": 15 }] },
        "pNext": [{ "sType": 1_000_044_002, "colorAttachmentFormats": [37] }],
    });
    [
        HEADER.to_vec(),
        (1..).zip(modules).flat_map(|(number, spirv)| module(number, spirv)).collect(),
        blob(1, 1, &object("samplers", 1, json!({ "addressModeU": 2, "addressModeV": 2 }))),
        blob(2, 1, &object("setLayouts", 1, json!({ "bindings": [binding(1, 7), combined] }))),
        blob(2, 2, &object("setLayouts", 2, json!({ "bindings": [binding(0, 8)] }))),
        blob(3, 1, &object("pipelineLayouts", 1, json!({ "setLayouts": sets }))),
        compute(1),
        compute(2),
        graphics(3, whole),
        library(4, 2, stage(1, 3)),
        library(5, 4, stage(16, 4)),
    ]
    .concat()
}
