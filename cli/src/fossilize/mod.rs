//! Reads Fossilize databases, the record of a program's pipelines that Steam and Valve's Vulkan layer write.
//!
//! Only an index is kept in memory. A pipeline's parts are read when it is asked for, from whichever database has them.

mod archive;
mod objects;

pub use archive::MAGIC;

use anyhow::{Context, Result, anyhow};
use archive::{Blob, Piece};
use objects::{
    Application, ComputePipeline, Extension, Hash, LinkBlob, PipelineLayout, SetLayout, ShaderModule, parse,
};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::path::PathBuf;
use wavejit_runtime::vulkan::{RobustnessFeatures, SetBinding, derive_layout, derive_robustness};
use wavejit_runtime::{Layout, Module, Request, Target};

const APPLICATION: u8 = 0;
const SET_LAYOUT: u8 = 2;
const PIPELINE_LAYOUT: u8 = 3;
const SHADER_MODULE: u8 = 4;
const GRAPHICS_PIPELINE: u8 = 6;
const COMPUTE_PIPELINE: u8 = 7;
const APPLICATION_LINK: u8 = 8;
const RAY_TRACING_PIPELINE: u8 = 9;

/// Files are opened for each read, since a folder may hold more than a process can keep open.
pub enum Source {
    File(PathBuf),
    Bytes(Vec<u8>),
}

trait Stream: Read + Seek {}
impl<T: Read + Seek> Stream for T {}

impl Source {
    fn open(&self) -> io::Result<Box<dyn Stream + '_>> {
        Ok(match self {
            Self::File(path) => Box::new(File::open(path)?),
            Self::Bytes(bytes) => Box::new(Cursor::new(bytes)),
        })
    }

    fn name(&self) -> String {
        match self {
            Self::File(path) => path.display().to_string(),
            Self::Bytes(_) => "database".into(),
        }
    }
}

#[derive(Default)]
pub struct Databases {
    sources: Vec<Source>,
    /// Modules and layouts by tag, hash and source.
    parts: BTreeMap<(u8, u64, usize), Blob>,
    /// With their sources.
    pipelines: Vec<(usize, Blob)>,
    /// By hash and source.
    applications: BTreeMap<(u64, usize), RobustnessFeatures>,
    /// Pairs of a compute pipeline and an application that created it.
    links: BTreeSet<(u64, u64)>,
    /// Graphics and ray tracing pipelines.
    pub other_pipelines: usize,
    /// What could not be read, other than pipelines and their parts.
    pub bad_entries: Vec<String>,
    pub cuts: Vec<String>,
}

impl Databases {
    pub fn add(&mut self, source: Source) -> Result<()> {
        let (index, name) = (self.sources.len(), source.name());
        let (mut has_own_entries, mut foreign) = (false, Vec::new());
        let result = source.open().and_then(|walked| Ok((walked, source.open()?))).map(|(walked, mut file)| {
            archive::walk(walked, |piece| match piece {
                Piece::Blob(blob) if blob.is_only_a_name() => {}
                Piece::Blob(Blob { tag: None, hash, .. }) => foreign.push(hash),
                Piece::Blob(blob @ Blob { tag: Some(tag), .. }) => {
                    has_own_entries = true;
                    if let Err(error) = self.add_blob(index, tag, blob, &mut *file) {
                        self.bad_entries.push(format!("{name}: entry {:016x}: {error:#}", blob.hash));
                    }
                }
                Piece::Damage(at) => self.bad_entries.push(format!("{name}: the entry at byte {at} is damaged")),
                Piece::Cut(at) => self.cuts.push(format!("{name} is cut off at byte {at}; read up to there")),
            })
        });
        let misnamed = foreign.iter().filter(|_| has_own_entries);
        self.bad_entries.extend(misnamed.map(|hash| format!("{name}: entry {hash:016x}: its name is damaged")));
        self.sources.push(source);
        result.map_err(anyhow::Error::from).and_then(|walked| walked).context(name)
    }

    fn add_blob(&mut self, source: usize, tag: u8, blob: Blob, file: &mut dyn Stream) -> Result<()> {
        match tag {
            SET_LAYOUT | PIPELINE_LAYOUT | SHADER_MODULE => _ = self.parts.insert((tag, blob.hash, source), blob),
            COMPUTE_PIPELINE => self.pipelines.push((source, blob)),
            GRAPHICS_PIPELINE | RAY_TRACING_PIPELINE => self.other_pipelines += 1,
            APPLICATION => {
                let application: Application = serde_json::from_slice(&blob.read(file)?)?;
                self.applications.insert((blob.hash, source), application.robustness());
            }
            APPLICATION_LINK => {
                let LinkBlob { link } = serde_json::from_slice(&blob.read(file)?)?;
                self.links.extend((link.tag == COMPUTE_PIPELINE).then_some((link.hash.0, link.application.0)));
            }
            _ => {}
        }
        Ok(())
    }

    pub fn compute_pipelines(&self) -> usize {
        self.pipelines.len()
    }

    pub fn pipeline_name(&self, pipeline: usize) -> String {
        let (source, blob) = &self.pipelines[pipeline];
        format!("{}: pipeline {:016x}", self.sources[*source].name(), blob.hash)
    }

    /// What a driver would ask for: one request for each robustness that the pipeline was created with.
    pub fn requests(&self, pipeline: usize, target: Target) -> Result<Vec<Request>> {
        let (source, blob) = self.pipelines[pipeline];
        let ComputePipeline { layout, stage, p_next } = parse(&self.read(source, &blob)?)?.0;
        let spirv = self.part(SHADER_MODULE, "module", stage.module, |blob| {
            parse::<ShaderModule>(blob).and_then(|(module, tail)| module.spirv(tail))
        })?;
        let mut request = Request::new(Module::new(spirv), target);
        request.specialization = stage.specialization_info.values()?;
        request.layout = Some(self.layout(layout)?);
        request.options.subgroup.required_size = stage.p_next.iter().find_map(|next| next.required_subgroup_size);
        request.entry = Some(stage.name);

        let behaviors = stage.p_next.iter().chain(&p_next).find_map(Extension::robustness_behaviors);
        let mut requests: Vec<Request> = Vec::new();
        for device in self.devices(source, blob.hash) {
            request.options.robustness = derive_robustness(device, behaviors.unwrap_or_default());
            if requests.iter().all(|other| other.options != request.options) {
                requests.push(request.clone());
            }
        }
        Ok(requests)
    }

    /// Those of the applications linked to the pipeline; else of those in its database; else of all.
    fn devices(&self, source: usize, pipeline: u64) -> Vec<RobustnessFeatures> {
        let linked = self.links.range((pipeline, 0)..=(pipeline, u64::MAX));
        let linked = linked.filter_map(|&(_, hash)| self.applications.range((hash, 0)..=(hash, usize::MAX)).next());
        let mut devices: Vec<_> = linked.map(|(_, device)| *device).collect();
        if devices.is_empty() {
            devices.extend(self.applications.iter().filter(|(key, _)| key.1 == source).map(|(_, device)| device));
        }
        if devices.is_empty() {
            devices.extend(self.applications.values());
        }
        if devices.is_empty() { vec![RobustnessFeatures::default()] } else { devices }
    }

    fn layout(&self, hash: Hash) -> Result<Layout> {
        /// More than any device has. The limit proper is `derive_layout`'s, but it would come after all were read.
        const MAX_SETS: usize = 64;
        let layout: PipelineLayout = self.part(PIPELINE_LAYOUT, "layout", hash, |blob| Ok(parse(blob)?.0))?;
        anyhow::ensure!(layout.set_layouts.len() <= MAX_SETS, "its layout has {} sets", layout.set_layouts.len());
        let mut described = Vec::new();
        for (set, hash) in (0..).zip(layout.set_layouts).filter(|(_, hash)| hash.0 != 0) {
            let layout: SetLayout = self.part(SET_LAYOUT, "set layout", hash, |blob| Ok(parse(blob)?.0))?;
            described.extend(layout.bindings.iter().map(|binding| SetBinding {
                set,
                binding: binding.binding,
                descriptor_type: binding.descriptor_type,
                count: binding.descriptor_count,
            }));
        }
        Ok(Layout { bindings: derive_layout(&described)?.bindings, arguments: None })
    }

    /// Decodes the first sound copy.
    fn part<T>(&self, tag: u8, what: &str, Hash(hash): Hash, decode: impl Fn(&[u8]) -> Result<T>) -> Result<T> {
        let mut result = Err(anyhow!("it is in none of the inputs"));
        for (&(_, _, source), blob) in self.parts.range((tag, hash, 0)..=(tag, hash, usize::MAX)) {
            result = result.or_else(|_| decode(&self.read(source, blob)?));
        }
        result.with_context(|| format!("{what} {hash:016x}"))
    }

    fn read(&self, source: usize, blob: &Blob) -> Result<Vec<u8>> {
        blob.read(&mut *self.sources[source].open()?)
    }
}
