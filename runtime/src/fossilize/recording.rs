//! A pipeline exactly as it was recorded, with all that it refers to, for replay through a Vulkan driver.

use super::objects::{Envelope, Hash, Tag, from_json, spirv_of};
use super::pipeline::MAX_LIBRARY_DEPTH;
use super::{Databases, Id, damaged};
use crate::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::HashSet;

#[derive(Clone, Serialize, Deserialize)]
pub struct Recording {
    /// Fossilize's JSON of the program and its device's features.
    pub application: Value,
    /// Each follows those that it refers to, so the pipeline is last.
    pub objects: Vec<(Tag, u64, Object)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Object {
    /// Fossilize's JSON of the create-info.
    Info(Value),
    /// The same, of a `VkRenderPassCreateInfo2`.
    RenderPass2(Value),
    Spirv(Vec<u32>),
}

impl Databases {
    /// One for each application that created the pipeline.
    pub fn recordings(&self, pipeline: Id) -> Result<Vec<Recording>> {
        if pipeline.tag == Tag::RayTracingPipeline {
            return Err(Error::unsupported("ray tracing pipelines"));
        }
        let mut gatherer = Gatherer { databases: self, pipeline, seen: HashSet::new(), objects: Vec::new() };
        gatherer.gather(pipeline.tag, Hash(pipeline.hash), 0)?;
        let recording = |application| {
            let application = serde_json::to_value(application).map_err(damaged)?;
            Ok(Recording { application, objects: gatherer.objects.clone() })
        };
        self.applications.of(pipeline).into_iter().map(recording).collect()
    }
}

struct Gatherer<'a> {
    databases: &'a Databases,
    pipeline: Id,
    seen: HashSet<(Tag, u64)>,
    objects: Vec<(Tag, u64, Object)>,
}

impl Gatherer<'_> {
    fn gather(&mut self, tag: Tag, hash: Hash, depth: usize) -> Result<()> {
        if !self.seen.insert((tag, hash.0)) {
            return Ok(());
        }
        if tag.is_pipeline() && depth > MAX_LIBRARY_DEPTH {
            return Err(damaged("its libraries are nested too deeply"));
        }
        let object = self.databases.part(self.pipeline, tag, hash, |blob| decode(tag, blob))?;
        if let Object::Info(info) = &object {
            for (tag, reference) in references(tag, info).into_iter().filter(|(_, reference)| !reference.is_null()) {
                if let Some(hash) = Hash::deserialize(reference).map_err(damaged)?.unless_null() {
                    self.gather(tag, hash, depth + 1)?;
                }
            }
        }
        self.objects.push((tag, hash.0, object));
        Ok(())
    }
}

fn decode(tag: Tag, blob: &[u8]) -> Result<Object> {
    if tag == Tag::Module {
        return Ok(Object::Spirv(spirv_of(blob)?.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()));
    }
    let envelope: Envelope<Value> = from_json(blob)?;
    if envelope.has_render_pass_2() {
        envelope.open().map(Object::RenderPass2)
    } else {
        envelope.open().map(Object::Info)
    }
}

/// Fossilize leaves an empty array out.
pub fn items(array: &Value) -> &[Value] {
    array.as_array().map_or(&[], Vec::as_slice)
}

fn references(tag: Tag, info: &Value) -> Vec<(Tag, &Value)> {
    match tag {
        Tag::SetLayout => {
            let samplers = items(&info["bindings"]).iter().flat_map(|binding| items(&binding["immutableSamplers"]));
            samplers.map(|sampler| (Tag::Sampler, sampler)).collect()
        }
        Tag::PipelineLayout => items(&info["setLayouts"]).iter().map(|set| (Tag::SetLayout, set)).collect(),
        Tag::ComputePipeline | Tag::GraphicsPipeline => {
            let stages = items(&info["stages"]).iter().chain([&info["stage"]]);
            let libraries = items(&info["pNext"]).iter().flat_map(|next| items(&next["libraries"]));
            [(Tag::PipelineLayout, &info["layout"]), (Tag::RenderPass, &info["renderPass"])]
                .into_iter()
                .chain(stages.map(|stage| (Tag::Module, &stage["module"])))
                .chain(libraries.map(|library| (tag, library)))
                .collect()
        }
        _ => Vec::new(),
    }
}
