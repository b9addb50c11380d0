//! Makes up the layout and state that bare modules need, from what they declare.

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use wavejit_runtime::fossilize::{Object, Recording, Tag};
use wavejit_runtime::reflection::EntryPoint;
use wavejit_runtime::vulkan::{ColorAttachment, PipelineState, VertexAttribute, VertexBinding};
use wavejit_runtime::{Module, Request, Stage, Target};

const VERTEX: u32 = 0x1;
const FRAGMENT: u32 = 0x10;
const COMPUTE: u32 = 0x20;
/// Each kind of object has its own hashes, and these serve.
const ONLY: u64 = 1;

pub fn compute(request: &Request) -> Result<Recording> {
    let mut parts = Parts::default();
    let (stage, _) = parts.add_stage(request, Stage::Compute, COMPUTE)?;
    Ok(parts.finish(Tag::ComputePipeline, json!({ "layout": hash(ONLY), "stage": stage })))
}

/// Triangles with attributes of four floats, drawn into one target of four bytes a pixel.
pub fn graphics(vertex: &Module, fragment: &Module, target: Target) -> Result<(Request, Recording)> {
    const TRIANGLES: u32 = 3;
    const RGBA8: u32 = 37;
    const RGBA32F: u32 = 109;
    const RENDERING: u32 = 1_000_044_002;
    const VIEWPORT_AND_SCISSOR: [u32; 2] = [0, 1];
    let [vertex, fragment] = [vertex, fragment].map(|module| Request::new(module.clone(), target));
    let mut parts = Parts::default();
    let (vertex_stage, entry) = parts.add_stage(&vertex, Stage::Vertex, VERTEX)?;
    let (fragment_stage, _) = parts.add_stage(&fragment, Stage::Fragment, FRAGMENT)?;

    let mut state = PipelineState::default();
    let attribute = |location: u32| VertexAttribute { location, binding: 0, format: RGBA32F, offset: 16 * location };
    state.vertex_attributes = entry.inputs.iter().map(|input| attribute(input.location)).collect();
    state.vertex_bindings = vec![VertexBinding::default()];
    state.colors = vec![ColorAttachment { format: RGBA8, write_mask: 0xf, ..Default::default() }];
    state.topology = TRIANGLES;
    let attributes = (state.vertex_attributes.iter()).map(
        |attribute| json!({ "location": attribute.location, "format": attribute.format, "offset": attribute.offset }),
    );
    let info = json!({
        "layout": hash(ONLY),
        "stages": [vertex_stage, fragment_stage],
        "vertexInputState": { "bindings": [{ "stride": 256 }], "attributes": Value::from_iter(attributes) },
        "inputAssemblyState": { "topology": TRIANGLES },
        "viewportState": { "viewportCount": 1, "scissorCount": 1 },
        "rasterizationState": { "lineWidth": 1 },
        "multisampleState": { "rasterizationSamples": 1 },
        "colorBlendState": { "attachments": [{ "colorWriteMask": 0xf }] },
        "dynamicState": { "dynamicState": VIEWPORT_AND_SCISSOR },
        "pNext": [{ "sType": RENDERING, "colorAttachmentFormats": [RGBA8] }],
    });
    Ok((Request::graphics(Some(vertex), Some(fragment), Some(&state))?, parts.finish(Tag::GraphicsPipeline, info)))
}

#[derive(Default)]
struct Parts {
    objects: Vec<(Tag, u64, Object)>,
    /// By set and binding.
    bindings: BTreeMap<u32, BTreeMap<u32, Value>>,
    push_constant_bytes: u32,
}

impl Parts {
    fn add_stage(&mut self, request: &Request, stage: Stage, bit: u32) -> Result<(Value, EntryPoint)> {
        const REQUIRED_SUBGROUP_SIZE: u32 = 1_000_225_001;
        let reflection = request.module.reflect(&request.specialization)?;
        let is_wanted = |entry: &&EntryPoint| {
            entry.stage() == Some(stage) && request.entry.as_ref().is_none_or(|name| *name == entry.name)
        };
        let entry = reflection.entry_points.iter().find(is_wanted).context("it has no such entry point")?;
        for declared in &entry.bindings {
            let binding = json!({
                "binding": declared.binding, "descriptorType": declared.descriptor_type as u32,
                "descriptorCount": declared.count.max(1), "stageFlags": VERTEX | FRAGMENT | COMPUTE,
            });
            self.bindings.entry(declared.set).or_default().insert(declared.binding, binding);
        }
        self.push_constant_bytes = self.push_constant_bytes.max(entry.push_constants.bytes.next_multiple_of(4));
        let words =
            request.module.bytes().unwrap_or_default().as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
        self.objects.push((Tag::Module, bit.into(), Object::Spirv(words.collect())));

        let data: Vec<u8> = request.specialization.iter().flat_map(|value| value.bits.to_le_bytes()).collect();
        let entries = (0..).step_by(8).zip(&request.specialization).filter_map(|(offset, value)| {
            let constant = reflection.spec_constants.iter().find(|constant| constant.id == value.id)?;
            Some(json!({ "constantID": value.id, "offset": offset, "size": constant.number.bits / 8 }))
        });
        let size = request.options.subgroup.required_size;
        let info = json!({
            "stage": bit, "module": hash(bit.into()), "name": entry.name,
            "specializationInfo": { "data": BASE64_STANDARD.encode(data), "mapEntries": Value::from_iter(entries) },
            "pNext": Value::from_iter(size.map(|size| json!({ "sType": REQUIRED_SUBGROUP_SIZE, "requiredSubgroupSize": size }))),
        });
        Ok((info, entry.clone()))
    }

    fn finish(mut self, tag: Tag, pipeline: Value) -> Recording {
        /// More than any device has, so that the driver refuses a stray number.
        const MAX_SETS: u32 = 64;
        let sets = 0..self.bindings.last_key_value().map_or(0, |(&last, _)| last.min(MAX_SETS) + 1);
        for set in sets.clone() {
            let bindings = Value::from_iter(self.bindings.remove(&set).unwrap_or_default().into_values());
            self.objects.push((Tag::SetLayout, ONLY + u64::from(set), Object::Info(json!({ "bindings": bindings }))));
        }
        let range = json!({ "stageFlags": VERTEX | FRAGMENT | COMPUTE, "size": self.push_constant_bytes.max(4) });
        let sets = Value::from_iter(sets.map(|set| hash(ONLY + u64::from(set))));
        let layout = json!({ "setLayouts": sets, "pushConstantRanges": [range] });
        self.objects.extend([(Tag::PipelineLayout, ONLY, Object::Info(layout)), (tag, ONLY, Object::Info(pipeline))]);
        Recording { application: Value::Null, objects: self.objects }
    }
}

fn hash(number: u64) -> String {
    format!("{number:016x}")
}
