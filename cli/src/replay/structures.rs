//! Vulkan's create-infos, member by member, under the names that Fossilize gives them.

use super::marshal::Member::*;
use super::marshal::{ITSELF, Structure};
use ash::vk::StructureType as Type;
use ash::{ext, khr};
use std::ffi::CStr;
use wavejit_runtime::fossilize::Tag;

const WORD: Structure = &[Words(&[ITSELF])];

pub const SAMPLER: Structure = &[
    Head(Type::SAMPLER_CREATE_INFO),
    Words(&["flags", "magFilter", "minFilter", "mipmapMode", "addressModeU", "addressModeV", "addressModeW"]),
    Floats(&["mipLodBias"]),
    Words(&["anisotropyEnable"]),
    Floats(&["maxAnisotropy"]),
    Words(&["compareEnable", "compareOp"]),
    Floats(&["minLod", "maxLod"]),
    Words(&["borderColor", "unnormalizedCoordinates"]),
];

const BINDING: Structure = &[
    Words(&["binding", "descriptorType", "descriptorCount", "stageFlags"]),
    Array("immutableSamplers", &[Handle(ITSELF, Tag::Sampler)]),
];

pub const SET_LAYOUT: Structure =
    &[Head(Type::DESCRIPTOR_SET_LAYOUT_CREATE_INFO), Words(&["flags"]), List("bindings", BINDING)];

pub const PIPELINE_LAYOUT: Structure = &[
    Head(Type::PIPELINE_LAYOUT_CREATE_INFO),
    Words(&["flags"]),
    List("setLayouts", &[Handle(ITSELF, Tag::SetLayout)]),
    List("pushConstantRanges", &[Words(&["stageFlags", "offset", "size"])]),
];

const ATTACHMENT_WORDS: &[&str] = &[
    "flags",
    "format",
    "samples",
    "loadOp",
    "storeOp",
    "stencilLoadOp",
    "stencilStoreOp",
    "initialLayout",
    "finalLayout",
];
const DEPENDENCY_WORDS: &[&str] =
    &["srcSubpass", "dstSubpass", "srcStageMask", "dstStageMask", "srcAccessMask", "dstAccessMask", "dependencyFlags"];
const REFERENCE: Structure = &[Words(&["attachment", "layout"])];
const REFERENCE_2: Structure = &[Head(Type::ATTACHMENT_REFERENCE_2), Words(&["attachment", "layout", "aspectMask"])];

const SUBPASS: Structure = &[
    Words(&["flags", "pipelineBindPoint"]),
    List("inputAttachments", REFERENCE),
    List("colorAttachments", REFERENCE),
    Array("resolveAttachments", REFERENCE),
    Pointer("depthStencilAttachment", REFERENCE),
    List("preserveAttachments", WORD),
];

pub const RENDER_PASS: Structure = &[
    Head(Type::RENDER_PASS_CREATE_INFO),
    Words(&["flags"]),
    List("attachments", &[Words(ATTACHMENT_WORDS)]),
    List("subpasses", SUBPASS),
    List("dependencies", &[Words(DEPENDENCY_WORDS)]),
];

const SUBPASS_2: Structure = &[
    Head(Type::SUBPASS_DESCRIPTION_2),
    Words(&["flags", "pipelineBindPoint", "viewMask"]),
    List("inputAttachments", REFERENCE_2),
    List("colorAttachments", REFERENCE_2),
    Array("resolveAttachments", REFERENCE_2),
    Pointer("depthStencilAttachment", REFERENCE_2),
    List("preserveAttachments", WORD),
];

pub const RENDER_PASS_2: Structure = &[
    Head(Type::RENDER_PASS_CREATE_INFO_2),
    Words(&["flags"]),
    List("attachments", &[Head(Type::ATTACHMENT_DESCRIPTION_2), Words(ATTACHMENT_WORDS)]),
    List("subpasses", SUBPASS_2),
    List("dependencies", &[Head(Type::SUBPASS_DEPENDENCY_2), Words(DEPENDENCY_WORDS), Words(&["viewOffset"])]),
    List("correlatedViewMasks", WORD),
];

const SPECIALIZATION: Structure =
    &[List("mapEntries", &[Words(&["constantID", "offset"]), Long("size")]), Base64("data")];

const STAGE: Structure = &[
    Head(Type::PIPELINE_SHADER_STAGE_CREATE_INFO),
    Words(&["flags", "stage"]),
    Handle("module", Tag::Module),
    Text("name"),
    Pointer("specializationInfo", SPECIALIZATION),
];

/// A base pipeline is only a hint, and is left out.
const NO_BASE: Structure = &[Long("none"), Words(&["none"])];

pub const COMPUTE_PIPELINE: Structure = &[
    Head(Type::COMPUTE_PIPELINE_CREATE_INFO),
    Words(&["flags"]),
    Inline("stage", STAGE),
    Handle("layout", Tag::PipelineLayout),
    Inline("none", NO_BASE),
];

const VERTEX_INPUT: Structure = &[
    Head(Type::PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO),
    Words(&["flags"]),
    List("bindings", &[Words(&["binding", "stride", "inputRate"])]),
    List("attributes", &[Words(&["location", "binding", "format", "offset"])]),
];

const INPUT_ASSEMBLY: Structure =
    &[Head(Type::PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO), Words(&["flags", "topology", "primitiveRestartEnable"])];

const TESSELLATION: Structure =
    &[Head(Type::PIPELINE_TESSELLATION_STATE_CREATE_INFO), Words(&["flags", "patchControlPoints"])];

const VIEWPORT: Structure = &[
    Head(Type::PIPELINE_VIEWPORT_STATE_CREATE_INFO),
    Words(&["flags", "viewportCount"]),
    Array("viewports", &[Floats(&["x", "y", "width", "height", "minDepth", "maxDepth"])]),
    Words(&["scissorCount"]),
    Array("scissors", &[Words(&["x", "y", "width", "height"])]),
];

const RASTERIZATION: Structure = &[
    Head(Type::PIPELINE_RASTERIZATION_STATE_CREATE_INFO),
    Words(&["flags", "depthClampEnable", "rasterizerDiscardEnable", "polygonMode", "cullMode", "frontFace"]),
    Words(&["depthBiasEnable"]),
    Floats(&["depthBiasConstantFactor", "depthBiasClamp", "depthBiasSlopeFactor", "lineWidth"]),
];

const MULTISAMPLE: Structure = &[
    Head(Type::PIPELINE_MULTISAMPLE_STATE_CREATE_INFO),
    Words(&["flags", "rasterizationSamples", "sampleShadingEnable"]),
    Floats(&["minSampleShading"]),
    Array("sampleMask", WORD),
    Words(&["alphaToCoverageEnable", "alphaToOneEnable"]),
];

const STENCIL: Structure =
    &[Words(&["failOp", "passOp", "depthFailOp", "compareOp", "compareMask", "writeMask", "reference"])];

const DEPTH_STENCIL: Structure = &[
    Head(Type::PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO),
    Words(&["flags", "depthTestEnable", "depthWriteEnable", "depthCompareOp", "depthBoundsTestEnable"]),
    Words(&["stencilTestEnable"]),
    Inline("front", STENCIL),
    Inline("back", STENCIL),
    Floats(&["minDepthBounds", "maxDepthBounds"]),
];

const BLEND_ATTACHMENT: Structure = &[
    Words(&["blendEnable", "srcColorBlendFactor", "dstColorBlendFactor", "colorBlendOp"]),
    Words(&["srcAlphaBlendFactor", "dstAlphaBlendFactor", "alphaBlendOp", "colorWriteMask"]),
];

const COLOR_BLEND: Structure = &[
    Head(Type::PIPELINE_COLOR_BLEND_STATE_CREATE_INFO),
    Words(&["flags", "logicOpEnable", "logicOp"]),
    List("attachments", BLEND_ATTACHMENT),
    Fixed("blendConstants", 4, &[Floats(&[ITSELF])]),
];

const DYNAMIC: Structure =
    &[Head(Type::PIPELINE_DYNAMIC_STATE_CREATE_INFO), Words(&["flags"]), List("dynamicState", WORD)];

pub const GRAPHICS_PIPELINE: Structure = &[
    Head(Type::GRAPHICS_PIPELINE_CREATE_INFO),
    Words(&["flags"]),
    List("stages", STAGE),
    Pointer("vertexInputState", VERTEX_INPUT),
    Pointer("inputAssemblyState", INPUT_ASSEMBLY),
    Pointer("tessellationState", TESSELLATION),
    Pointer("viewportState", VIEWPORT),
    Pointer("rasterizationState", RASTERIZATION),
    Pointer("multisampleState", MULTISAMPLE),
    Pointer("depthStencilState", DEPTH_STENCIL),
    Pointer("colorBlendState", COLOR_BLEND),
    Pointer("dynamicState", DYNAMIC),
    Handle("layout", Tag::PipelineLayout),
    Handle("renderPass", Tag::RenderPass),
    Words(&["subpass"]),
    Inline("none", NO_BASE),
];

/// What a chain may hold, with the device extension that it needs unless Vulkan 1.3 has it.
#[rustfmt::skip]
pub const EXTENSIONS: &[(Option<&CStr>, Structure)] = &[
    (None, &[Head(Type::SAMPLER_REDUCTION_MODE_CREATE_INFO), Words(&["reductionMode"])]),
    (None, &[Head(Type::DESCRIPTOR_SET_LAYOUT_BINDING_FLAGS_CREATE_INFO), List("bindingFlags", WORD)]),
    (None, &[Head(Type::RENDER_PASS_MULTIVIEW_CREATE_INFO),
        List("viewMasks", WORD), List("viewOffsets", WORD), List("correlationMasks", WORD)]),
    (None, &[Head(Type::RENDER_PASS_INPUT_ATTACHMENT_ASPECT_CREATE_INFO),
        List("aspectReferences", &[Words(&["subpass", "inputAttachmentIndex", "aspectMask"])])]),
    (None, &[Head(Type::ATTACHMENT_DESCRIPTION_STENCIL_LAYOUT), Words(&["stencilInitialLayout", "stencilFinalLayout"])]),
    (None, &[Head(Type::ATTACHMENT_REFERENCE_STENCIL_LAYOUT), Words(&["stencilLayout"])]),
    (None, &[Head(Type::SUBPASS_DESCRIPTION_DEPTH_STENCIL_RESOLVE),
        Words(&["depthResolveMode", "stencilResolveMode"]), Pointer("depthStencilResolveAttachment", REFERENCE_2)]),
    (None, &[Head(Type::MEMORY_BARRIER_2),
        Long("srcStageMask"), Long("srcAccessMask"), Long("dstStageMask"), Long("dstAccessMask")]),
    (None, &[Head(Type::PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO), Words(&["requiredSubgroupSize"])]),
    (None, &[Head(Type::PIPELINE_TESSELLATION_DOMAIN_ORIGIN_STATE_CREATE_INFO), Words(&["domainOrigin"])]),
    (None, &[Head(Type::PIPELINE_RENDERING_CREATE_INFO), Words(&["viewMask"]),
        List("colorAttachmentFormats", WORD), Words(&["depthAttachmentFormat", "stencilAttachmentFormat"])]),
    (Some(ext::custom_border_color::NAME), &[Head(Type::SAMPLER_CUSTOM_BORDER_COLOR_CREATE_INFO_EXT),
        Fixed("customBorderColor", 4, WORD), Words(&["format"])]),
    (Some(ext::mutable_descriptor_type::NAME), &[Head(Type::MUTABLE_DESCRIPTOR_TYPE_CREATE_INFO_EXT),
        List("mutableDescriptorTypeLists", &[List(ITSELF, WORD)])]),
    (Some(ext::pipeline_robustness::NAME), &[Head(Type::PIPELINE_ROBUSTNESS_CREATE_INFO_EXT),
        Words(&["storageBuffers", "uniformBuffers", "vertexInputs", "images"])]),
    (Some(khr::maintenance5::NAME), &[Head(Type::PIPELINE_CREATE_FLAGS_2_CREATE_INFO_KHR), Long("flags")]),
    (Some(khr::pipeline_library::NAME), &[Head(Type::PIPELINE_LIBRARY_CREATE_INFO_KHR),
        List("libraries", &[Handle(ITSELF, Tag::GraphicsPipeline)])]),
    (Some(ext::graphics_pipeline_library::NAME), &[Head(Type::GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT),
        Words(&["flags"])]),
    (Some(ext::vertex_attribute_divisor::NAME), &[Head(Type::PIPELINE_VERTEX_INPUT_DIVISOR_STATE_CREATE_INFO_KHR),
        List("vertexBindingDivisors", &[Words(&["binding", "divisor"])])]),
    (Some(ext::depth_clip_enable::NAME), &[Head(Type::PIPELINE_RASTERIZATION_DEPTH_CLIP_STATE_CREATE_INFO_EXT),
        Words(&["flags", "depthClipEnable"])]),
    (Some(ext::depth_clip_control::NAME), &[Head(Type::PIPELINE_VIEWPORT_DEPTH_CLIP_CONTROL_CREATE_INFO_EXT),
        Words(&["negativeOneToOne"])]),
    (Some(ext::depth_bias_control::NAME), &[Head(Type::DEPTH_BIAS_REPRESENTATION_INFO_EXT),
        Words(&["depthBiasRepresentation", "depthBiasExact"])]),
    (Some(ext::transform_feedback::NAME), &[Head(Type::PIPELINE_RASTERIZATION_STATE_STREAM_CREATE_INFO_EXT),
        Words(&["flags", "rasterizationStream"])]),
    (Some(ext::conservative_rasterization::NAME), &[Head(Type::PIPELINE_RASTERIZATION_CONSERVATIVE_STATE_CREATE_INFO_EXT),
        Words(&["flags", "conservativeRasterizationMode"]), Floats(&["extraPrimitiveOverestimationSize"])]),
    (Some(ext::line_rasterization::NAME), &[Head(Type::PIPELINE_RASTERIZATION_LINE_STATE_CREATE_INFO_KHR),
        Words(&["lineRasterizationMode", "stippledLineEnable", "lineStippleFactor"]), Short("lineStipplePattern")]),
    (Some(ext::provoking_vertex::NAME), &[Head(Type::PIPELINE_RASTERIZATION_PROVOKING_VERTEX_STATE_CREATE_INFO_EXT),
        Words(&["provokingVertexMode"])]),
    (Some(ext::color_write_enable::NAME), &[Head(Type::PIPELINE_COLOR_WRITE_CREATE_INFO_EXT),
        Words(&["attachmentCount"]), Array("colorWriteEnables", WORD)]),
    (Some(ext::blend_operation_advanced::NAME), &[Head(Type::PIPELINE_COLOR_BLEND_ADVANCED_STATE_CREATE_INFO_EXT),
        Words(&["srcPremultiplied", "dstPremultiplied", "blendOverlap"])]),
    (Some(khr::fragment_shading_rate::NAME), &[Head(Type::PIPELINE_FRAGMENT_SHADING_RATE_STATE_CREATE_INFO_KHR),
        Inline("fragmentSize", &[Words(&["width", "height"])]), Fixed("combinerOps", 2, WORD)]),
    (Some(khr::dynamic_rendering_local_read::NAME), &[Head(Type::RENDERING_ATTACHMENT_LOCATION_INFO_KHR),
        Words(&["colorAttachmentCount"]), Array("colorAttachmentLocations", WORD)]),
    (Some(khr::dynamic_rendering_local_read::NAME), &[Head(Type::RENDERING_INPUT_ATTACHMENT_INDEX_INFO_KHR),
        Words(&["colorAttachmentCount"]), Array("colorAttachmentInputIndices", WORD),
        Pointer("depthInputAttachmentIndex", WORD), Pointer("stencilInputAttachmentIndex", WORD)]),
];

#[cfg(test)]
mod tests {
    use super::super::marshal::Marshal;
    use super::*;
    use ash::vk;
    use serde_json::json;
    use std::collections::HashMap;

    #[test]
    fn the_nested_structures_have_the_sizes_of_c() {
        let handles = HashMap::new();
        let mut marshal = Marshal::new(&handles, &[]);
        for (structure, bytes) in [
            (BINDING, size_of::<vk::DescriptorSetLayoutBinding>()),
            (SUBPASS, size_of::<vk::SubpassDescription>()),
            (SUBPASS_2, size_of::<vk::SubpassDescription2>()),
            (REFERENCE_2, size_of::<vk::AttachmentReference2>()),
            (SPECIALIZATION, size_of::<vk::SpecializationInfo>()),
            (STAGE, size_of::<vk::PipelineShaderStageCreateInfo>()),
            (VERTEX_INPUT, size_of::<vk::PipelineVertexInputStateCreateInfo>()),
            (VIEWPORT, size_of::<vk::PipelineViewportStateCreateInfo>()),
            (RASTERIZATION, size_of::<vk::PipelineRasterizationStateCreateInfo>()),
            (MULTISAMPLE, size_of::<vk::PipelineMultisampleStateCreateInfo>()),
            (DEPTH_STENCIL, size_of::<vk::PipelineDepthStencilStateCreateInfo>()),
            (COLOR_BLEND, size_of::<vk::PipelineColorBlendStateCreateInfo>()),
        ] {
            assert_eq!(marshal.size_of(structure), bytes);
        }
    }

    #[test]
    fn a_chain_an_array_and_a_handle_arrive_where_vulkan_reads_them() {
        let handles = HashMap::from([((Tag::PipelineLayout, 0xab), 77)]);
        let mut marshal = Marshal::new(&handles, &[]);
        let rendering =
            json!({ "sType": 1_000_044_002, "colorAttachmentFormats": [37, 44], "depthAttachmentFormat": 126 });
        let info = json!({ "layout": "00000000000000ab", "subpass": 3, "pNext": [rendering] });
        let info = marshal.pointer::<vk::GraphicsPipelineCreateInfo>(GRAPHICS_PIPELINE, &info).ok().unwrap();
        // SAFETY: `marshal` owns what the pointers lead to.
        let (info, rendering) = unsafe { (*info, *(*info).p_next.cast::<vk::PipelineRenderingCreateInfo>()) };
        // SAFETY: likewise, and the array has two elements.
        let second = unsafe { *rendering.p_color_attachment_formats.add(1) };
        assert_eq!((vk::Handle::as_raw(info.layout), info.subpass, info.p_viewport_state.is_null()), (77, 3, true));
        assert_eq!(
            (rendering.color_attachment_count, second.as_raw(), rendering.depth_attachment_format.as_raw()),
            (2, 44, 126)
        );
    }
}
