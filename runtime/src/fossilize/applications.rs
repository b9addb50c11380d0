//! Which programs created which pipelines, and with what features.

use super::Id;
use super::objects::{Chain, Hash, Tag, from_json};
use crate::Result;
use crate::vulkan::RobustnessFeatures;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::{BTreeSet, HashMap};

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Application {
    application_info: Value,
    physical_device_features: Features,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct Features {
    robust_buffer_access: u32,
    p_next: Chain,
}

impl Application {
    pub fn robustness(&self) -> RobustnessFeatures {
        let Features { robust_buffer_access, p_next } = &self.physical_device_features;
        RobustnessFeatures {
            buffers: *robust_buffer_access != 0 || p_next.enables("robustBufferAccess2"),
            images: p_next.enables("robustImageAccess") || p_next.enables("robustImageAccess2"),
            null_descriptor: p_next.enables("nullDescriptor"),
        }
    }

    /// Steam's databases gather very many versions of one program, and one of them will do.
    fn identity(&self) -> String {
        let info = &self.application_info;
        json!([info["applicationName"], info["engineName"], self.physical_device_features]).to_string()
    }
}

#[derive(Deserialize)]
struct LinkBlob {
    link: Link,
}

/// Says that an application created an object.
#[derive(Deserialize)]
struct Link {
    application: Hash,
    tag: u8,
    hash: Hash,
}

#[derive(Default)]
pub struct Applications {
    /// The maps lead to places in this.
    distinct: Vec<Application>,
    by_identity: HashMap<String, usize>,
    by_hash: HashMap<u64, usize>,
    by_source: HashMap<usize, BTreeSet<usize>>,
    /// A pipeline's tag and hash, and the hash of an application that created it.
    links: BTreeSet<(Tag, u64, u64)>,
    unknown: Application,
}

impl Applications {
    pub fn add(&mut self, source: usize, hash: u64, blob: &[u8]) -> Result<()> {
        let application: Application = from_json(blob)?;
        let place = *self.by_identity.entry(application.identity()).or_insert_with(|| {
            self.distinct.push(application);
            self.distinct.len() - 1
        });
        self.by_hash.entry(hash).or_insert(place);
        self.by_source.entry(source).or_default().insert(place);
        Ok(())
    }

    pub fn add_link(&mut self, blob: &[u8]) -> Result<()> {
        let LinkBlob { link } = from_json(blob)?;
        let tag = Tag::from_number(link.tag).filter(|tag| tag.is_pipeline());
        self.links.extend(tag.map(|tag| (tag, link.hash.0, link.application.0)));
        Ok(())
    }

    /// Those linked to the pipeline; else those in its database; else all. There is always one.
    pub fn of(&self, Id { tag, hash, source }: Id) -> Vec<&Application> {
        let linked = self.links.range((tag, hash, 0)..=(tag, hash, u64::MAX));
        let linked: BTreeSet<usize> = linked.filter_map(|(.., hash)| self.by_hash.get(hash).copied()).collect();
        match Some(&linked).filter(|linked| !linked.is_empty()).or(self.by_source.get(&source)) {
            Some(places) => places.iter().map(|&place| &self.distinct[place]).collect(),
            None if self.distinct.is_empty() => vec![&self.unknown],
            None => self.distinct.iter().collect(),
        }
    }
}
