//! Pipeline layouts, with their sets and immutable samplers.

use super::objects::{Chain, Extension, Hash, Tag, parse};
use super::{Databases, Id};
use crate::vulkan::{Sampler, SetBinding};
use crate::{Error, Result};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

/// More than any device has. The limit proper is `derive_layout`'s, but it would come after all were read.
const MAX_SETS: usize = 64;

/// What a driver's own layout may depend on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Binding {
    pub described: SetBinding,
    /// `VkShaderStageFlags`.
    pub stages: u32,
    /// `VkDescriptorBindingFlags`.
    pub flags: u32,
    /// `VkDescriptorSetLayoutCreateFlags`.
    pub set_flags: u32,
    /// Each with its maximum anisotropy, which is 0 if that is off.
    pub immutable_samplers: Vec<(Sampler, f32)>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PushConstantRange {
    pub stage_flags: u32,
    pub offset: u32,
    pub size: u32,
}

/// The union of some layouts. Libraries with independent sets each leave holes that the others fill.
#[derive(Default)]
pub struct MergedLayout {
    sets: Vec<Option<Hash>>,
    pub flags: u32,
    pub push_constant_ranges: Vec<PushConstantRange>,
}

impl MergedLayout {
    pub fn add(&mut self, databases: &Databases, pipeline: Id, layout: Hash) -> Result<()> {
        let PipelineLayout { flags, set_layouts, push_constant_ranges } =
            databases.part(pipeline, Tag::PipelineLayout, layout, parse)?;
        if set_layouts.len() > MAX_SETS {
            return Err(Error::unsupported(format!("layouts with more than {MAX_SETS} sets")));
        }
        self.flags |= flags;
        self.sets.resize(self.sets.len().max(set_layouts.len()), None);
        self.sets.iter_mut().zip(set_layouts).for_each(|(known, set)| *known = known.or(set.unless_null()));
        if self.push_constant_ranges.is_empty() {
            self.push_constant_ranges = push_constant_ranges;
        }
        Ok(())
    }

    pub fn bindings(&self, databases: &Databases, pipeline: Id) -> Result<Vec<Binding>> {
        let mut samplers = BTreeMap::new();
        let mut sampler = |&hash: &Hash| match samplers.entry(hash) {
            Entry::Occupied(known) => Ok(*known.get()),
            Entry::Vacant(new) => Ok(*new.insert(databases.part(pipeline, Tag::Sampler, hash, read_sampler)?)),
        };
        let mut bindings = Vec::new();
        for (set, hash) in (0..).zip(&self.sets).filter_map(|(set, hash)| Some((set, (*hash)?))) {
            let layout: SetLayout = databases.part(pipeline, Tag::SetLayout, hash, parse)?;
            let flags = layout.p_next.find::<BindingFlags>()?.unwrap_or_default().binding_flags;
            for (index, recorded) in layout.bindings.iter().enumerate() {
                let RecordedBinding { binding, descriptor_type, descriptor_count: count, .. } = *recorded;
                let immutable = recorded.immutable_samplers.iter().filter(|hash| hash.unless_null().is_some());
                bindings.push(Binding {
                    described: SetBinding { set, binding, descriptor_type, count },
                    stages: recorded.stage_flags,
                    flags: flags.get(index).copied().unwrap_or(0),
                    set_flags: layout.flags,
                    immutable_samplers: immutable.map(&mut sampler).collect::<Result<_>>()?,
                });
            }
        }
        Ok(bindings)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PipelineLayout {
    flags: u32,
    set_layouts: Vec<Hash>,
    push_constant_ranges: Vec<PushConstantRange>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SetLayout {
    flags: u32,
    bindings: Vec<RecordedBinding>,
    p_next: Chain,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RecordedBinding {
    binding: u32,
    descriptor_type: u32,
    descriptor_count: u32,
    #[serde(default)]
    stage_flags: u32,
    #[serde(default)]
    immutable_samplers: Vec<Hash>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct BindingFlags {
    binding_flags: Vec<u32>,
}

impl Extension for BindingFlags {
    const TYPE: u64 = 1_000_161_000;
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RecordedSampler {
    mag_filter: u32,
    min_filter: u32,
    mipmap_mode: u32,
    address_mode_u: u32,
    address_mode_v: u32,
    address_mode_w: u32,
    mip_lod_bias: f32,
    anisotropy_enable: u32,
    max_anisotropy: f32,
    compare_enable: u32,
    compare_op: u32,
    min_lod: f32,
    max_lod: f32,
    border_color: u32,
    unnormalized_coordinates: u32,
    p_next: Chain,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Reduction {
    reduction_mode: u32,
}

impl Extension for Reduction {
    const TYPE: u64 = 1_000_130_001;
}

fn read_sampler(blob: &[u8]) -> Result<(Sampler, f32)> {
    let recorded: RecordedSampler = parse(blob)?;
    let sampler = Sampler {
        mag_filter: recorded.mag_filter,
        min_filter: recorded.min_filter,
        mipmap_mode: recorded.mipmap_mode,
        address_modes: [recorded.address_mode_u, recorded.address_mode_v, recorded.address_mode_w],
        lod_bias: recorded.mip_lod_bias,
        min_lod: recorded.min_lod,
        max_lod: recorded.max_lod,
        compare_op: if recorded.compare_enable != 0 { recorded.compare_op } else { 0 },
        border_color: recorded.border_color,
        reduction_mode: recorded.p_next.find::<Reduction>()?.unwrap_or_default().reduction_mode,
        unnormalized: recorded.unnormalized_coordinates != 0,
    };
    Ok((sampler, if recorded.anisotropy_enable != 0 { recorded.max_anisotropy } else { 0.0 }))
}
