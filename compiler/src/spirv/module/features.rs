//! The capabilities and extensions that a module may declare.

use super::binary::Literal;
use crate::machine::Machine;
use crate::spirv::refusal::{Result, unsupported, unsupported_enumerant};
use crate::{Features, FloatControls};
use ::spirv::Capability::{self, *};

#[rustfmt::skip]
const CAPABILITIES: &[Capability] = &[
    Matrix, Shader, Float16, Float64, Int8, Int16, Int64, Int64Atomics, DeviceGroup, StorageBuffer16BitAccess,
    UniformAndStorageBuffer16BitAccess, StoragePushConstant16, StorageBuffer8BitAccess,
    UniformAndStorageBuffer8BitAccess, StoragePushConstant8, WorkgroupMemoryExplicitLayoutKHR,
    WorkgroupMemoryExplicitLayout8BitAccessKHR, WorkgroupMemoryExplicitLayout16BitAccessKHR,
    VariablePointersStorageBuffer, VariablePointers, PhysicalStorageBufferAddresses, VulkanMemoryModel,
    VulkanMemoryModelDeviceScope, AtomicFloat32AddEXT, AtomicFloat32MinMaxEXT, DenormPreserve, DenormFlushToZero,
    SignedZeroInfNanPreserve, RoundingModeRTE, FloatControls2, FMAKHR, DotProduct, DotProductInputAll,
    DotProductInput4x8Bit, DotProductInput4x8BitPacked, BitInstructions, ExpectAssumeKHR, ReplicatedCompositesEXT,
    UniformDecoration, GroupNonUniform, GroupNonUniformVote, GroupNonUniformArithmetic, GroupNonUniformBallot,
    GroupNonUniformShuffle, GroupNonUniformShuffleRelative, GroupNonUniformClustered, GroupNonUniformQuad,
    GroupNonUniformRotateKHR, QuadControlKHR, SubgroupBallotKHR, SubgroupVoteKHR, Sampled1D, Image1D, SampledBuffer,
    ImageBuffer, SampledCubeArray, ImageCubeArray, ImageQuery, ImageGatherExtended, MinLod, StorageImageExtendedFormats,
    StorageImageReadWithoutFormat, StorageImageWriteWithoutFormat, ShaderNonUniform, RuntimeDescriptorArray,
    UniformBufferArrayDynamicIndexing, SampledImageArrayDynamicIndexing, StorageBufferArrayDynamicIndexing,
    StorageImageArrayDynamicIndexing, UniformTexelBufferArrayDynamicIndexing, StorageTexelBufferArrayDynamicIndexing,
    UniformBufferArrayNonUniformIndexing, SampledImageArrayNonUniformIndexing, StorageBufferArrayNonUniformIndexing,
    StorageImageArrayNonUniformIndexing, UniformTexelBufferArrayNonUniformIndexing,
    StorageTexelBufferArrayNonUniformIndexing, StorageImageMultisample, ImageMSArray, ComputeDerivativeGroupQuadsKHR,
    ComputeDerivativeGroupLinearKHR, ClipDistance, CullDistance, SampleRateShading, DerivativeControl,
    InterpolationFunction, InputAttachment, InputAttachmentArrayDynamicIndexing, InputAttachmentArrayNonUniformIndexing,
    MultiViewport, ShaderLayer, ShaderViewportIndex, ShaderViewportIndexLayerEXT, DrawParameters, MultiView,
    StorageInputOutput16, DemoteToHelperInvocation, StencilExportEXT, TransformFeedback, CooperativeMatrixKHR,
    FragmentBarycentricKHR, RoundingModeRTZ, Int64ImageEXT, ShaderClockKHR,
];

/// A fragment shader needs these for `PrimitiveId` and `Layer`, and they may serve the module's
/// other entry points. What else they allow is refused at its use.
const TOLERATED: &[Capability] = &[Geometry, Tessellation, TessellationPointSize, GeometryPointSize, GeometryStreams];

/// Transform feedback is refused at its use, since it may serve another entry point.
fn has(machine: &Machine, capability: Capability) -> bool {
    !machine.lacks.contains(&capability) && (capability != TransformFeedback || machine.captures)
}

pub fn features(machine: &Machine) -> Features {
    let supports = |capability: &Capability| CAPABILITIES.contains(capability) && has(machine, *capability);
    let mut capabilities: Vec<u32> = CAPABILITIES.iter().copied().filter(supports).map(|it| it as u32).collect();
    capabilities.sort_unstable();
    let controls = FloatControls {
        denorm_preserve: supports(&DenormPreserve),
        denorm_flush_to_zero: supports(&DenormFlushToZero),
        signed_zero_inf_nan_preserve: supports(&SignedZeroInfNanPreserve),
        rounding_mode_rte: supports(&RoundingModeRTE),
        rounding_mode_rtz: supports(&RoundingModeRTZ),
    };
    let independent_denormals = machine.independent_denormals;
    let is_of_use = |name: &&str| NEEDS.iter().all(|(extension, capability)| extension != name || supports(capability));
    let extensions = EXTENSIONS.iter().copied().filter(is_of_use).collect();
    Features { capabilities, extensions, float_controls: [controls; 3], independent_denormals }
}

pub fn check_capability(number: u32, lacking: &[Capability]) -> Result<()> {
    if CAPABILITIES.iter().chain(TOLERATED).any(|known| *known as u32 == number && !lacking.contains(known)) {
        return Ok(());
    }
    Err(unsupported_enumerant("capability", Capability::from_u32(number), number))
}

/// The commonest come first.
const EXTENSIONS: &[&str] = &[
    "SPV_KHR_float_controls",
    "SPV_KHR_storage_buffer_storage_class",
    "SPV_KHR_16bit_storage",
    "SPV_KHR_8bit_storage",
    "SPV_KHR_integer_dot_product",
    "SPV_KHR_non_semantic_info",
    "SPV_KHR_physical_storage_buffer",
    "SPV_KHR_bit_instructions",
    "SPV_KHR_compute_shader_derivatives",
    "SPV_KHR_cooperative_matrix",
    "SPV_KHR_device_group",
    "SPV_KHR_expect_assume",
    "SPV_KHR_float_controls2",
    "SPV_KHR_fma",
    "SPV_KHR_fragment_shader_barycentric",
    "SPV_KHR_maximal_reconvergence",
    "SPV_KHR_multiview",
    "SPV_KHR_no_integer_wrap_decoration",
    "SPV_KHR_quad_control",
    "SPV_KHR_relaxed_extended_instruction",
    "SPV_KHR_shader_ballot",
    "SPV_KHR_shader_clock",
    "SPV_KHR_shader_draw_parameters",
    "SPV_KHR_subgroup_rotate",
    "SPV_KHR_subgroup_uniform_control_flow",
    "SPV_KHR_subgroup_vote",
    "SPV_KHR_terminate_invocation",
    "SPV_KHR_variable_pointers",
    "SPV_KHR_vulkan_memory_model",
    "SPV_KHR_workgroup_memory_explicit_layout",
    "SPV_EXT_demote_to_helper_invocation",
    "SPV_EXT_descriptor_indexing",
    "SPV_EXT_physical_storage_buffer",
    "SPV_EXT_replicated_composites",
    "SPV_EXT_shader_atomic_float_add",
    "SPV_EXT_shader_atomic_float_min_max",
    "SPV_EXT_shader_image_int64",
    "SPV_EXT_shader_stencil_export",
    "SPV_EXT_shader_viewport_index_layer",
    "SPV_NV_compute_shader_derivatives",
    "SPV_AMD_gpu_shader_half_float",
    "SPV_AMD_gpu_shader_int16",
    "SPV_AMD_shader_trinary_minmax",
    "SPV_GOOGLE_decorate_string",
    "SPV_GOOGLE_hlsl_functionality1",
    "SPV_GOOGLE_user_type",
];

/// The extensions that hold nothing but one capability, which a machine may lack.
const NEEDS: &[(&str, Capability)] = &[
    ("SPV_KHR_cooperative_matrix", CooperativeMatrixKHR),
    ("SPV_KHR_fragment_shader_barycentric", FragmentBarycentricKHR),
    ("SPV_EXT_shader_image_int64", Int64ImageEXT),
];

pub fn check_extension(name: Literal) -> Result<()> {
    if EXTENSIONS.iter().any(|known| name.is(known)) {
        return Ok(());
    }
    Err(unsupported(format_args!("extension {}", name.text().escape_debug())))
}
