//! Writes Fossilize databases as Valve's layer does.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use std::io::Write;

pub const HEADER: &[u8] = b"\x81FOSSILIZEDB\0\0\0\x06";

pub fn hash(number: u64) -> String {
    format!("{number:016x}")
}

/// Those with even hashes are deflated.
pub fn blob(tag: u8, number: u64, content: &[u8]) -> Vec<u8> {
    let mut deflated = flate2::write::ZlibEncoder::new(Vec::new(), Default::default());
    deflated.write_all(content).unwrap();
    let (format, stored) =
        if number.is_multiple_of(2) { (2, deflated.finish().unwrap()) } else { (1, content.to_vec()) };
    let mut crc = flate2::Crc::new();
    crc.update(&stored);
    let words = [stored.len() as u32, format, crc.sum(), content.len() as u32].map(u32::to_le_bytes);
    [format!("{tag:024x}{}", hash(number)).as_bytes(), words.as_flattened(), &stored].concat()
}

pub fn object(kind: &str, number: u64, fields: Value) -> Vec<u8> {
    json!({ "version": 6, kind: { hash(number): fields } }).to_string().into_bytes()
}

pub fn application(number: u64, features: Value) -> Vec<u8> {
    blob(0, number, json!({ "version": 6, "physicalDeviceFeatures": features }).to_string().as_bytes())
}

pub fn link(application: u64, pipeline: u64) -> Vec<u8> {
    let link = json!({ "version": 6, "link": { "application": hash(application), "tag": 7, "hash": hash(pipeline) } });
    blob(8, application << 32 | pipeline, link.to_string().as_bytes())
}

pub fn parts(spirv: &[u8]) -> Vec<u8> {
    [module(2, spirv), layouts()].concat()
}

pub fn module(number: u64, spirv: &[u8]) -> Vec<u8> {
    let mut varints = Vec::new();
    for mut word in spirv.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)) {
        while word > 0x7f {
            varints.push(word as u8 | 0x80);
            word >>= 7;
        }
        varints.push(word as u8);
    }
    let module = json!({ "varintOffset": 0, "varintSize": varints.len(), "codeSize": spirv.len() });
    blob(4, number, &[&object("shaderModules", number, module)[..], &[0], &varints].concat())
}

/// Layout 3, with storage buffers at bindings 5 and 0.
pub fn layouts() -> Vec<u8> {
    let bindings = [5, 0].map(|binding| json!({ "descriptorType": 7, "descriptorCount": 1, "binding": binding }));
    [
        blob(2, 1, &object("setLayouts", 1, json!({ "bindings": bindings }))),
        blob(3, 3, &object("pipelineLayouts", 3, json!({ "setLayouts": [hash(1), hash(0)] }))),
    ]
    .concat()
}

/// Its hash is also the value of constant 1.
pub fn pipeline(number: u64, stage_extensions: Value) -> Vec<u8> {
    let specialization = json!({
        "data": BASE64_STANDARD.encode((number << 16).to_le_bytes()),
        "mapEntries": [{ "constantID": 1, "offset": 2, "size": 4 }],
    });
    let stage =
        json!({ "module": hash(2), "name": "main", "specializationInfo": specialization, "pNext": stage_extensions });
    blob(7, number, &object("computePipelines", number, json!({ "layout": hash(3), "stage": stage })))
}

pub fn pipelines(numbers: impl IntoIterator<Item = u64>) -> Vec<u8> {
    numbers.into_iter().flat_map(|number| pipeline(number, json!([]))).collect()
}

pub fn ray_tracing_pipeline() -> Vec<u8> {
    blob(9, 9, &object("raytracingPipelines", 9, json!({})))
}

pub fn whole(spirv: &[u8], count: u64) -> Vec<u8> {
    [HEADER, &parts(spirv), &pipelines(1..=count)].concat()
}
