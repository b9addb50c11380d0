//! What a module asks of its pipeline, read without compiling it.

use super::Stage;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reflection {
    pub entry_points: Vec<EntryPoint>,
    /// In the order of their declarations.
    pub spec_constants: Vec<SpecConstant>,
}

/// "Used" means by an instruction that the entry point can reach through calls, whichever way its branches go. So
/// no specialization makes the code need more.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct EntryPoint {
    pub name: String,
    /// SPIR-V's number.
    pub execution_model: u32,
    /// Zeros where the stage has none.
    pub workgroup_size: [u32; 3],
    /// All that the module declares, in ascending order. Aliases of different types come once for each.
    pub bindings: Vec<DeclaredBinding>,
    pub push_constants: PushConstantUse,
    /// By ascending location. A block comes as its members.
    pub inputs: Vec<InterfaceVariable>,
    pub outputs: Vec<InterfaceVariable>,
    /// SPIR-V's numbers of those that are used, in ascending order.
    pub built_ins: Vec<u32>,
}

impl EntryPoint {
    /// `None` for a stage that wavejit does not compile.
    pub fn stage(&self) -> Option<Stage> {
        [Stage::Compute, Stage::Vertex, Stage::Fragment].into_iter().find(|stage| stage.name() == self.stage_name())
    }

    pub fn stage_name(&self) -> &'static str {
        use spirv::ExecutionModel::{self, *};
        match ExecutionModel::from_u32(self.execution_model) {
            Some(GLCompute) => "compute",
            Some(Vertex) => "vertex",
            Some(Fragment) => "fragment",
            Some(TessellationControl) => "tessellation_control",
            Some(TessellationEvaluation) => "tessellation_evaluation",
            Some(Geometry) => "geometry",
            Some(TaskEXT | TaskNV) => "task",
            Some(MeshEXT | MeshNV) => "mesh",
            Some(RayGenerationKHR) => "ray_generation",
            Some(IntersectionKHR) => "intersection",
            Some(AnyHitKHR) => "any_hit",
            Some(ClosestHitKHR) => "closest_hit",
            Some(MissKHR) => "miss",
            Some(CallableKHR) => "callable",
            Some(Kernel) => "kernel",
            None => "unknown",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeclaredBinding {
    pub set: u32,
    pub binding: u32,
    pub descriptor_type: DescriptorType,
    /// 0 for an array of no fixed length.
    pub count: u32,
    pub used: bool,
    /// Empty if the module has no names, here and in the other structs.
    pub name: String,
}

/// Each has the number of its `VkDescriptorType`. A module does not say whether a buffer is dynamic or inline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum DescriptorType {
    Sampler = 0,
    CombinedImageSampler = 1,
    SampledImage = 2,
    StorageImage = 3,
    UniformTexelBuffer = 4,
    StorageTexelBuffer = 5,
    UniformBuffer = 6,
    StorageBuffer = 7,
    InputAttachment = 10,
    AccelerationStructure = 1_000_150_000,
}

impl DescriptorType {
    pub fn name(self) -> &'static str {
        match self {
            Self::Sampler => "sampler",
            Self::CombinedImageSampler => "combined_image_sampler",
            Self::SampledImage => "sampled_image",
            Self::StorageImage => "storage_image",
            Self::UniformTexelBuffer => "uniform_texel_buffer",
            Self::StorageTexelBuffer => "storage_texel_buffer",
            Self::UniformBuffer => "uniform_buffer",
            Self::StorageBuffer => "storage_buffer",
            Self::InputAttachment => "input_attachment",
            Self::AccelerationStructure => "acceleration_structure",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PushConstantUse {
    /// The end of the last byte that is used.
    pub bytes: u32,
    /// A bit for each of the first 64 dwords that is used.
    pub dwords: u64,
    /// Some are read at a computed index, so registers alone cannot hold them.
    pub indexed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct InterfaceVariable {
    pub location: u32,
    pub component: u32,
    /// How many it takes: matrices, arrays and wide vectors take several.
    pub locations: u32,
    /// Of a scalar, a vector or a matrix's column, or of those in an array. `None` for structures.
    pub number: Option<NumberType>,
    pub components: u32,
    pub used: bool,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpecConstant {
    pub id: u32,
    pub number: NumberType,
    /// The bits that it has unless it is specialized.
    pub default: u64,
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NumberType {
    pub kind: NumberKind,
    /// A `Bool` takes 32.
    pub bits: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NumberKind {
    Bool,
    Uint,
    Sint,
    Float,
}

/// As in Rust: `bool`, `u32`, `i16`, `f64`.
impl std::fmt::Display for NumberType {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.kind {
            NumberKind::Bool => f.write_str("bool"),
            NumberKind::Uint => write!(f, "u{}", self.bits),
            NumberKind::Sint => write!(f, "i{}", self.bits),
            NumberKind::Float => write!(f, "f{}", self.bits),
        }
    }
}
