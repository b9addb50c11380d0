//! The JSON of modules, stages and compute pipelines, as far as it bears on a pipeline's code.

use super::damaged;
use crate::guest::with_default_floats;
use crate::{Result, SpecValue};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;

/// What kind of thing an entry holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Tag {
    Application,
    Sampler,
    SetLayout,
    PipelineLayout,
    Module,
    RenderPass,
    GraphicsPipeline,
    ComputePipeline,
    ApplicationLink,
    RayTracingPipeline,
}

impl Tag {
    /// In the order of their numbers.
    const ALL: [(Self, &str); 10] = [
        (Self::Application, "application"),
        (Self::Sampler, "sampler"),
        (Self::SetLayout, "set layout"),
        (Self::PipelineLayout, "layout"),
        (Self::Module, "module"),
        (Self::RenderPass, "render pass"),
        (Self::GraphicsPipeline, "graphics pipeline"),
        (Self::ComputePipeline, "compute pipeline"),
        (Self::ApplicationLink, "link"),
        (Self::RayTracingPipeline, "ray tracing pipeline"),
    ];

    pub(super) fn from_number(number: u8) -> Option<Self> {
        Self::ALL.get(usize::from(number)).map(|row| row.0)
    }

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    pub fn is_pipeline(self) -> bool {
        matches!(self, Self::GraphicsPipeline | Self::ComputePipeline | Self::RayTracingPipeline)
    }
}

/// A reference to another blob. 0 is the null handle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hash(pub u64);

impl Hash {
    pub fn unless_null(self) -> Option<Self> {
        (self.0 != 0).then_some(self)
    }
}

impl<'de> Deserialize<'de> for Hash {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        u64::from_str_radix(&String::deserialize(deserializer)?, 16).map(Self).map_err(D::Error::custom)
    }
}

/// A NUL ends the JSON, where more follows it.
fn split(blob: &[u8]) -> (&[u8], &[u8]) {
    let mut parts = blob.splitn(2, |&byte| byte == 0);
    (parts.next().unwrap_or_default(), parts.next().unwrap_or_default())
}

pub fn from_json<T: DeserializeOwned>(blob: &[u8]) -> Result<T> {
    with_default_floats(|| serde_json::from_slice(split(blob).0)).map_err(damaged)
}

/// `{"version": 6, "KIND": {"HASH": OBJECT}}`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound = "T: DeserializeOwned")]
pub struct Envelope<T> {
    #[serde(default, alias = "samplers", alias = "setLayouts", alias = "pipelineLayouts", alias = "shaderModules")]
    #[serde(alias = "renderPasses", alias = "computePipelines", alias = "graphicsPipelines")]
    objects: BTreeMap<Hash, T>,
    #[serde(default)]
    render_passes2: BTreeMap<Hash, T>,
}

impl<T> Envelope<T> {
    pub fn has_render_pass_2(&self) -> bool {
        self.objects.is_empty()
    }

    pub fn open(self) -> Result<T> {
        self.objects.into_values().chain(self.render_passes2.into_values()).next().ok_or_else(|| damaged("it is empty"))
    }
}

pub fn parse<T: DeserializeOwned>(blob: &[u8]) -> Result<T> {
    from_json::<Envelope<T>>(blob)?.open()
}

/// A `pNext` chain.
#[derive(Default, Deserialize, Serialize)]
pub struct Chain(Vec<Value>);

/// A structure that a chain may hold.
pub trait Extension: DeserializeOwned {
    const TYPE: u64;
}

impl Chain {
    pub fn find<T: Extension>(&self) -> Result<Option<T>> {
        self.0.iter().find(|next| next["sType"] == T::TYPE).map(T::deserialize).transpose().map_err(damaged)
    }

    pub fn enables(&self, feature: &str) -> bool {
        self.0.iter().any(|next| next[feature].as_u64().is_some_and(|enabled| enabled != 0))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RequiredSubgroupSize {
    pub required_subgroup_size: u32,
}

impl Extension for RequiredSubgroupSize {
    const TYPE: u64 = 1_000_225_001;
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PipelineRobustness {
    pub storage_buffers: u32,
    pub uniform_buffers: u32,
    pub vertex_inputs: u32,
    pub images: u32,
}

impl Extension for PipelineRobustness {
    const TYPE: u64 = 1_000_068_000;
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ShaderModule {
    code_size: usize,
    #[serde(default)]
    varint_offset: usize,
    varint_size: Option<usize>,
    /// Base64, in place of the varints.
    code: Option<String>,
}

/// The words follow the JSON, seven bits a byte from the lowest up; a set top bit means that more follow.
pub fn spirv_of(blob: &[u8]) -> Result<Vec<u8>> {
    let module: ShaderModule = parse(blob)?;
    let spirv = match (module.varint_size, &module.code) {
        (Some(size), _) => {
            let varints = split(blob).1.get(module.varint_offset..).and_then(|tail| tail.get(..size));
            let varints = varints.ok_or_else(|| damaged("it is cut off"))?.split_inclusive(|byte| byte & 0x80 == 0);
            let word =
                |varint: &[u8]| varint.iter().rev().fold(0, |word: u32, byte| word << 7 | u32::from(byte & 0x7f));
            varints.flat_map(|varint| word(varint).to_le_bytes()).collect()
        }
        (None, Some(code)) => BASE64_STANDARD.decode(code).map_err(damaged)?,
        (None, None) => return Err(damaged("it has no code")),
    };
    if spirv.len() == module.code_size { Ok(spirv) } else { Err(damaged("its code is not the size that it says")) }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ComputePipeline {
    pub layout: Hash,
    pub stage: RecordedStage,
    #[serde(default)]
    pub p_next: Chain,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RecordedStage {
    #[serde(default)]
    pub stage: u32,
    pub module: Hash,
    pub name: String,
    #[serde(default)]
    pub specialization_info: Specialization,
    #[serde(default)]
    pub p_next: Chain,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Specialization {
    data: String,
    map_entries: Vec<MapEntry>,
}

#[derive(Deserialize)]
struct MapEntry {
    #[serde(rename = "constantID")]
    id: u32,
    offset: usize,
    size: usize,
}

impl Specialization {
    pub fn values(&self) -> Result<Vec<SpecValue>> {
        let data = BASE64_STANDARD.decode(&self.data).map_err(|_| damaged("its specialization data is not Base64"))?;
        let value = |&MapEntry { id, offset, size }: &MapEntry| {
            let bytes = data.get(offset..).and_then(|data| data.get(..size));
            let bytes = bytes.ok_or_else(|| damaged(format!("specialization constant {id} lies outside the data")))?;
            Ok(SpecValue { id, bits: bytes.iter().take(8).rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)) })
        };
        self.map_entries.iter().map(value).collect()
    }
}
