//! A pipeline with its modules, layout and state looked up and its libraries merged, and the requests that it makes.

use super::graphics::{GraphicsPipeline, RenderPass};
use super::layout::{Binding, MergedLayout, PushConstantRange};
use super::objects::{
    Chain, ComputePipeline, Hash, PipelineRobustness, RecordedStage, RequiredSubgroupSize, Tag, parse, spirv_of,
};
use super::{Databases, Id, damaged};
use crate::vulkan::{
    PipelineState, RobustnessFeatures, derive_independent_layout, derive_layout, derive_robustness, part,
};
use crate::{Error, Layout, Module, Request, Result, Robustness, SpecValue, Target};

const VERTEX: u32 = 0x1;
const FRAGMENT: u32 = 0x10;
const COMPUTE: u32 = 0x20;
const INDEPENDENT_SETS: u32 = 0x2;
/// Each library that is of any use adds one of four parts.
pub(super) const MAX_LIBRARY_DEPTH: usize = 8;

/// Of a `VkShaderStageFlagBits`.
pub fn stage_name(bit: u32) -> &'static str {
    const NAMES: [&str; 8] = [
        "vertex",
        "tessellation control",
        "tessellation evaluation",
        "geometry",
        "fragment",
        "compute",
        "task",
        "mesh",
    ];
    NAMES.get(bit.trailing_zeros() as usize).unwrap_or(&"ray tracing")
}

/// In Vulkan's numbers, and for no particular target.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Pipeline {
    /// In the order in which they run.
    pub stages: Vec<Stage>,
    pub bindings: Vec<Binding>,
    pub push_constant_ranges: Vec<PushConstantRange>,
    /// `VkPipelineLayoutCreateFlags`.
    pub layout_flags: u32,
    /// `None` for compute.
    pub state: Option<PipelineState>,
    /// For a library, its `VkGraphicsPipelineLibraryFlagsEXT`.
    pub library_parts: Option<u32>,
    /// The devices that it was created on. There is at least one.
    devices: Vec<RobustnessFeatures>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stage {
    /// A `VkShaderStageFlagBits`.
    pub stage: u32,
    pub module: Module,
    pub entry: String,
    pub specialization: Vec<SpecValue>,
    pub required_subgroup_size: Option<u32>,
    behaviors: PipelineRobustness,
}

impl Stage {
    /// Vertex inputs are robust when storage buffers are.
    fn robustness(&self, device: RobustnessFeatures) -> Robustness {
        let PipelineRobustness { storage_buffers, uniform_buffers, vertex_inputs, images } = self.behaviors;
        let [own, for_inputs] = [storage_buffers, vertex_inputs]
            .map(|storage| derive_robustness(device, [storage, uniform_buffers, images]));
        if self.stage == VERTEX && for_inputs.storage_buffers { for_inputs } else { own }
    }
}

impl Pipeline {
    /// What a driver would ask for: one request for each robustness that the pipeline was created with.
    pub fn requests(&self, target: Target) -> Result<Vec<Request>> {
        if let Some(other) = self.stages.iter().find(|stage| ![VERTEX, FRAGMENT, COMPUTE].contains(&stage.stage)) {
            return Err(Error::unsupported(format!("pipelines with {} shaders", stage_name(other.stage))));
        }
        if self.library_parts.is_some() && self.stages.is_empty() {
            return Err(Error::unsupported("pipeline libraries with no shader"));
        }
        let described: Vec<_> = self.bindings.iter().map(|binding| binding.described).collect();
        let derive = if self.layout_flags & INDEPENDENT_SETS != 0 { derive_independent_layout } else { derive_layout };
        let layout = Layout::new(derive(&described)?.bindings);
        self.robustness_variants().iter().map(|robustness| self.request(target, &layout, robustness)).collect()
    }

    /// The distinct ways in which it was created, each with the robustness of every stage.
    pub fn robustness_variants(&self) -> Vec<Vec<Robustness>> {
        let mut variants = Vec::new();
        for &device in &self.devices {
            let variant = self.stages.iter().map(|stage| stage.robustness(device)).collect();
            if !variants.contains(&variant) {
                variants.push(variant);
            }
        }
        variants
    }

    fn request(&self, target: Target, layout: &Layout, robustness: &[Robustness]) -> Result<Request> {
        let request_for = |bit: u32| {
            let (stage, &robustness) = self.stages.iter().zip(robustness).find(|(stage, _)| stage.stage == bit)?;
            let mut request = Request::new(stage.module.clone(), target);
            request.entry = Some(stage.entry.clone());
            request.specialization = stage.specialization.clone();
            request.layout = Some(layout.clone());
            request.options.subgroup.required_size = stage.required_subgroup_size;
            request.options.robustness = robustness;
            Some(request)
        };
        match (&self.state, request_for(VERTEX)) {
            (None, _) => request_for(COMPUTE).ok_or_else(|| damaged("it has no compute stage")),
            (Some(_), None) if self.library_parts.is_none() => Err(damaged("it has no vertex stage")),
            (Some(state), vertex) => Request::graphics(vertex, request_for(FRAGMENT), Some(state)),
        }
    }
}

impl Databases {
    pub fn pipeline(&self, id: Id) -> Result<Pipeline> {
        let mut reader =
            Reader { databases: self, id, pipeline: Pipeline::default(), parts: 0, layout: MergedLayout::default() };
        match id.tag {
            Tag::ComputePipeline => reader.read_compute(&parse(&self.read(id)?)?)?,
            Tag::GraphicsPipeline => {
                let recorded: GraphicsPipeline = parse(&self.read(id)?)?;
                reader.read_graphics(&recorded, &mut { MAX_LIBRARY_DEPTH })?;
                reader.pipeline.library_parts = recorded.is_library()?.then_some(reader.parts);
                reader.pipeline.state.get_or_insert_default().library_parts =
                    reader.pipeline.library_parts.unwrap_or(0);
            }
            _ => return Err(Error::unsupported("ray tracing pipelines")),
        }
        let Reader { mut pipeline, layout, .. } = reader;
        pipeline.bindings = layout.bindings(self, id)?;
        pipeline.layout_flags = layout.flags;
        pipeline.push_constant_ranges = layout.push_constant_ranges;
        // Task and mesh shaders have higher bits than the fragment shader that follows them.
        pipeline.stages.sort_by_key(|stage| (stage.stage == FRAGMENT, stage.stage));
        pipeline.devices = self.applications.of(id).iter().map(|application| application.robustness()).collect();
        Ok(pipeline)
    }
}

struct Reader<'a> {
    databases: &'a Databases,
    id: Id,
    pipeline: Pipeline,
    /// Those of a graphics pipeline that have been read.
    parts: u32,
    layout: MergedLayout,
}

impl Reader<'_> {
    fn read_compute(&mut self, ComputePipeline { layout, stage, p_next }: &ComputePipeline) -> Result<()> {
        self.read_stage(COMPUTE, stage, p_next)?;
        self.layout.add(self.databases, self.id, *layout)
    }

    fn read_graphics(&mut self, recorded: &GraphicsPipeline, libraries_left: &mut usize) -> Result<()> {
        let parts = recorded.own_parts()?;
        if parts & self.parts != 0 {
            return Err(damaged("two of its libraries have the same part"));
        }
        self.parts |= parts;
        let uses_attachments = parts & !part::VERTEX_INPUT != 0;
        let rendering = match recorded.render_pass.unless_null().filter(|_| uses_attachments) {
            Some(pass) => {
                self.part(Tag::RenderPass, pass, |blob| parse::<RenderPass>(blob)?.rendering(recorded.subpass))?
            }
            None => recorded.p_next.find()?.unwrap_or_default(),
        };
        recorded.describe(parts, &rendering, self.pipeline.state.get_or_insert_default())?;
        for stage in &recorded.stages {
            if parts & (if stage.stage == FRAGMENT { part::FRAGMENT_SHADER } else { part::PRE_RASTERIZATION }) != 0 {
                self.read_stage(stage.stage, stage, &recorded.p_next)?;
            }
        }
        if let Some(layout) = recorded.layout.unless_null() {
            self.layout.add(self.databases, self.id, layout)?;
        }
        for library in recorded.libraries()? {
            *libraries_left = libraries_left.checked_sub(1).ok_or_else(|| damaged("it has too many libraries"))?;
            self.read_graphics(&self.part(Tag::GraphicsPipeline, library, parse)?, libraries_left)?;
        }
        Ok(())
    }

    fn read_stage(&mut self, bit: u32, recorded: &RecordedStage, pipeline_chain: &Chain) -> Result<()> {
        if !bit.is_power_of_two() || self.pipeline.stages.iter().any(|other| other.stage == bit) {
            return Err(damaged(format!("its stage {bit:#x} is not one stage of its own")));
        }
        let behaviors: PipelineRobustness = recorded.p_next.find()?.or(pipeline_chain.find()?).unwrap_or_default();
        let size: Option<RequiredSubgroupSize> = recorded.p_next.find()?;
        self.pipeline.stages.push(Stage {
            stage: bit,
            module: Module::new(self.part(Tag::Module, recorded.module, spirv_of)?),
            entry: recorded.name.clone(),
            specialization: recorded.specialization_info.values()?,
            required_subgroup_size: size.map(|size| size.required_subgroup_size),
            behaviors,
        });
        Ok(())
    }

    fn part<T>(&self, tag: Tag, hash: Hash, decode: impl Fn(&[u8]) -> Result<T>) -> Result<T> {
        self.databases.part(self.id, tag, hash, decode)
    }
}
