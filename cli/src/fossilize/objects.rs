//! The JSON in the blobs, as far as it bears on a compute pipeline's code.

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use std::collections::BTreeMap;
use wavejit_runtime::SpecValue;
use wavejit_runtime::vulkan::RobustnessFeatures;

/// A reference to another blob. 0 is the null handle.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hash(pub u64);

impl<'de> Deserialize<'de> for Hash {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        u64::from_str_radix(&String::deserialize(deserializer)?, 16).map(Self).map_err(D::Error::custom)
    }
}

/// The object in `{"version": 6, "KIND": {"HASH": OBJECT}}`, and the bytes after the JSON's NUL.
pub fn parse<T: DeserializeOwned>(blob: &[u8]) -> Result<(T, &[u8])> {
    #[derive(Deserialize)]
    struct Envelope<T> {
        #[serde(alias = "setLayouts", alias = "pipelineLayouts", alias = "shaderModules", alias = "computePipelines")]
        objects: BTreeMap<Hash, T>,
    }
    let mut parts = blob.splitn(2, |&byte| byte == 0);
    let envelope: Envelope<T> = serde_json::from_slice(parts.next().unwrap_or_default())?;
    Ok((envelope.objects.into_values().next().context("it is empty")?, parts.next().unwrap_or_default()))
}

/// Any `pNext` structure. No two of those that matter share a field name.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Extension {
    s_type: u32,
    pub required_subgroup_size: Option<u32>,
    storage_buffers: u32,
    uniform_buffers: u32,
    images: u32,
    robust_buffer_access2: u32,
    robust_image_access: u32,
    robust_image_access2: u32,
    null_descriptor: u32,
}

impl Extension {
    pub fn robustness_behaviors(&self) -> Option<[u32; 3]> {
        const PIPELINE_ROBUSTNESS_CREATE_INFO: u32 = 1_000_068_000;
        (self.s_type == PIPELINE_ROBUSTNESS_CREATE_INFO).then_some([
            self.storage_buffers,
            self.uniform_buffers,
            self.images,
        ])
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Application {
    #[serde(default)]
    physical_device_features: Features,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Features {
    robust_buffer_access: u32,
    p_next: Vec<Extension>,
}

impl Application {
    pub fn robustness(&self) -> RobustnessFeatures {
        let features = &self.physical_device_features;
        let any = |feature: fn(&Extension) -> u32| features.p_next.iter().any(|extension| feature(extension) != 0);
        RobustnessFeatures {
            buffers: features.robust_buffer_access != 0 || any(|next| next.robust_buffer_access2),
            images: any(|next| next.robust_image_access | next.robust_image_access2),
            null_descriptor: any(|next| next.null_descriptor),
        }
    }
}

/// Says that an application created an object.
#[derive(Deserialize)]
pub struct LinkBlob {
    pub link: Link,
}

#[derive(Deserialize)]
pub struct Link {
    pub application: Hash,
    pub tag: u8,
    pub hash: Hash,
}

#[derive(Deserialize)]
pub struct SetLayout {
    #[serde(default)]
    pub bindings: Vec<Binding>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Binding {
    pub binding: u32,
    pub descriptor_type: u32,
    pub descriptor_count: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PipelineLayout {
    #[serde(default)]
    pub set_layouts: Vec<Hash>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ShaderModule {
    code_size: usize,
    #[serde(default)]
    varint_offset: usize,
    varint_size: Option<usize>,
    /// Base64, in place of the varints.
    code: Option<String>,
}

impl ShaderModule {
    /// `tail` holds the words, seven bits a byte from the lowest up; a set top bit means that more follow.
    pub fn spirv(&self, tail: &[u8]) -> Result<Vec<u8>> {
        let spirv = match (self.varint_size, &self.code) {
            (Some(size), _) => {
                let varints =
                    tail.get(self.varint_offset..).and_then(|tail| tail.get(..size)).context("it is cut off")?;
                let word =
                    |varint: &[u8]| varint.iter().rev().fold(0, |word: u32, byte| word << 7 | u32::from(byte & 0x7f));
                varints.split_inclusive(|byte| byte & 0x80 == 0).flat_map(|varint| word(varint).to_le_bytes()).collect()
            }
            (None, code) => BASE64_STANDARD.decode(code.as_deref().context("it has no code")?)?,
        };
        ensure!(spirv.len() == self.code_size, "its code is not the size that it says");
        Ok(spirv)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ComputePipeline {
    pub layout: Hash,
    pub stage: Stage,
    #[serde(default)]
    pub p_next: Vec<Extension>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Stage {
    pub module: Hash,
    pub name: String,
    #[serde(default)]
    pub specialization_info: Specialization,
    #[serde(default)]
    pub p_next: Vec<Extension>,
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
        let data = BASE64_STANDARD.decode(&self.data).context("its specialization data")?;
        let value = |&MapEntry { id, offset, size }: &MapEntry| {
            let bytes = data.get(offset..).and_then(|data| data.get(..size));
            let bytes = bytes.with_context(|| format!("specialization constant {id} lies outside the data"))?;
            Ok(SpecValue { id, bits: bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)) })
        };
        self.map_entries.iter().map(value).collect()
    }
}
