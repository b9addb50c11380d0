//! A device of the driver that the loader finds, set up as a recorded program had it.

use anyhow::{Context, Result};
use ash::vk::{self, StructureType as Type};
use ash::{ext, khr};
use serde_json::Value;
use std::ffi::{CStr, CString};
use wavejit_runtime::fossilize::items;

/// Extensions that need one of the instance's, or that conflict with core Vulkan. None bears on a pipeline's code.
const UNWANTED: [&str; 10] = [
    "swapchain",
    "display",
    "present",
    "hdr_metadata",
    "full_screen",
    "video",
    "low_latency",
    "address_binding_report",
    "negative_viewport_height",
    "EXT_buffer_device_address",
];

/// Features that are enabled as far as the device has them, since a database does not say which a program used.
#[rustfmt::skip]
const OPTIONAL_FEATURES: [(&CStr, Type); 31] = [
    (ext::color_write_enable::NAME, Type::PHYSICAL_DEVICE_COLOR_WRITE_ENABLE_FEATURES_EXT),
    (ext::custom_border_color::NAME, Type::PHYSICAL_DEVICE_CUSTOM_BORDER_COLOR_FEATURES_EXT),
    (ext::depth_bias_control::NAME, Type::PHYSICAL_DEVICE_DEPTH_BIAS_CONTROL_FEATURES_EXT),
    (ext::depth_clip_control::NAME, Type::PHYSICAL_DEVICE_DEPTH_CLIP_CONTROL_FEATURES_EXT),
    (ext::depth_clip_enable::NAME, Type::PHYSICAL_DEVICE_DEPTH_CLIP_ENABLE_FEATURES_EXT),
    (ext::extended_dynamic_state2::NAME, Type::PHYSICAL_DEVICE_EXTENDED_DYNAMIC_STATE_2_FEATURES_EXT),
    (ext::extended_dynamic_state3::NAME, Type::PHYSICAL_DEVICE_EXTENDED_DYNAMIC_STATE_3_FEATURES_EXT),
    (ext::fragment_shader_interlock::NAME, Type::PHYSICAL_DEVICE_FRAGMENT_SHADER_INTERLOCK_FEATURES_EXT),
    (ext::graphics_pipeline_library::NAME, Type::PHYSICAL_DEVICE_GRAPHICS_PIPELINE_LIBRARY_FEATURES_EXT),
    (ext::line_rasterization::NAME, Type::PHYSICAL_DEVICE_LINE_RASTERIZATION_FEATURES_KHR),
    (ext::mutable_descriptor_type::NAME, Type::PHYSICAL_DEVICE_MUTABLE_DESCRIPTOR_TYPE_FEATURES_EXT),
    (ext::non_seamless_cube_map::NAME, Type::PHYSICAL_DEVICE_NON_SEAMLESS_CUBE_MAP_FEATURES_EXT),
    (ext::pipeline_robustness::NAME, Type::PHYSICAL_DEVICE_PIPELINE_ROBUSTNESS_FEATURES_EXT),
    (ext::primitive_topology_list_restart::NAME, Type::PHYSICAL_DEVICE_PRIMITIVE_TOPOLOGY_LIST_RESTART_FEATURES_EXT),
    (ext::provoking_vertex::NAME, Type::PHYSICAL_DEVICE_PROVOKING_VERTEX_FEATURES_EXT),
    (ext::shader_atomic_float::NAME, Type::PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT),
    (ext::shader_atomic_float2::NAME, Type::PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_2_FEATURES_EXT),
    (ext::shader_image_atomic_int64::NAME, Type::PHYSICAL_DEVICE_SHADER_IMAGE_ATOMIC_INT64_FEATURES_EXT),
    (ext::transform_feedback::NAME, Type::PHYSICAL_DEVICE_TRANSFORM_FEEDBACK_FEATURES_EXT),
    (ext::vertex_attribute_divisor::NAME, Type::PHYSICAL_DEVICE_VERTEX_ATTRIBUTE_DIVISOR_FEATURES_KHR),
    (ext::vertex_input_dynamic_state::NAME, Type::PHYSICAL_DEVICE_VERTEX_INPUT_DYNAMIC_STATE_FEATURES_EXT),
    (khr::acceleration_structure::NAME, Type::PHYSICAL_DEVICE_ACCELERATION_STRUCTURE_FEATURES_KHR),
    (khr::cooperative_matrix::NAME, Type::PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR),
    (khr::dynamic_rendering_local_read::NAME, Type::PHYSICAL_DEVICE_DYNAMIC_RENDERING_LOCAL_READ_FEATURES_KHR),
    (khr::fragment_shader_barycentric::NAME, Type::PHYSICAL_DEVICE_FRAGMENT_SHADER_BARYCENTRIC_FEATURES_KHR),
    (khr::maintenance5::NAME, Type::PHYSICAL_DEVICE_MAINTENANCE_5_FEATURES_KHR),
    (khr::pipeline_executable_properties::NAME, Type::PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR),
    (khr::ray_query::NAME, Type::PHYSICAL_DEVICE_RAY_QUERY_FEATURES_KHR),
    (khr::shader_clock::NAME, Type::PHYSICAL_DEVICE_SHADER_CLOCK_FEATURES_KHR),
    (khr::shader_quad_control::NAME, Type::PHYSICAL_DEVICE_SHADER_QUAD_CONTROL_FEATURES_KHR),
    (khr::workgroup_memory_explicit_layout::NAME, Type::PHYSICAL_DEVICE_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR),
];

/// Features that drivers put in their caches' keys. Fossilize records them, and they are enabled as recorded.
#[rustfmt::skip]
const RECORDED_FEATURES: [(&CStr, Type, &[&str]); 6] = [
    (ext::robustness2::NAME, Type::PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT,
        &["robustBufferAccess2", "robustImageAccess2", "nullDescriptor"]),
    (khr::fragment_shading_rate::NAME, Type::PHYSICAL_DEVICE_FRAGMENT_SHADING_RATE_FEATURES_KHR,
        &["pipelineFragmentShadingRate", "primitiveFragmentShadingRate", "attachmentFragmentShadingRate"]),
    (ext::mesh_shader::NAME, Type::PHYSICAL_DEVICE_MESH_SHADER_FEATURES_EXT,
        &["taskShader", "meshShader", "multiviewMeshShader", "primitiveFragmentShadingRateMeshShader", "meshShaderQueries"]),
    (ext::descriptor_buffer::NAME, Type::PHYSICAL_DEVICE_DESCRIPTOR_BUFFER_FEATURES_EXT,
        &["descriptorBuffer", "descriptorBufferCaptureReplay", "descriptorBufferImageLayoutIgnored",
          "descriptorBufferPushDescriptors"]),
    (ext::primitives_generated_query::NAME, Type::PHYSICAL_DEVICE_PRIMITIVES_GENERATED_QUERY_FEATURES_EXT,
        &["primitivesGeneratedQuery", "primitivesGeneratedQueryWithRasterizerDiscard",
          "primitivesGeneratedQueryWithNonZeroStreams"]),
    (ext::image_2d_view_of_3d::NAME, Type::PHYSICAL_DEVICE_IMAGE_2D_VIEW_OF_3D_FEATURES_EXT,
        &["image2DViewOf3D", "sampler2DViewOf3D"]),
];

/// Any structure of features: a head, then as many of the flags as its type has.
#[repr(C)]
struct Features {
    head: vk::BaseOutStructure<'static>,
    flags: [vk::Bool32; 64],
}

pub struct Device {
    /// What it was set up for.
    pub application: Value,
    instance: Instance,
    pub calls: ash::Device,
    pub properties: vk::PhysicalDeviceProperties,
    pub extensions: Vec<CString>,
    /// The stages that pipelines may have.
    pub stages: vk::ShaderStageFlags,
    pub subgroup_sizes: std::ops::RangeInclusive<u32>,
}

struct Instance(ash::Instance);

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: its device has gone, if it had one.
        unsafe { self.0.destroy_instance(None) }
    }
}

/// Drivers finish writing their caches here.
impl Drop for Device {
    fn drop(&mut self) {
        // SAFETY: each replay destroys what it has made.
        unsafe { self.calls.destroy_device(None) }
    }
}

impl Device {
    pub fn open(loader: &ash::Entry, application: &Value) -> Result<Self> {
        let instance =
            create_instance(loader, &application["applicationInfo"]).context("no instance can be created")?;
        // SAFETY: the instance is valid.
        let physical = *unsafe { instance.0.enumerate_physical_devices() }?.first().context("it has no device")?;
        // SAFETY: so is its device.
        let (offered, properties) = unsafe {
            let extensions = instance.0.enumerate_device_extension_properties(physical)?;
            (extensions, instance.0.get_physical_device_properties(physical))
        };
        let is_wanted = |name: &&CStr| !UNWANTED.iter().any(|part| name.to_string_lossy().contains(part));
        let names = offered.iter().filter_map(|extension| extension.extension_name_as_c_str().ok());
        let extensions: Vec<CString> = names.filter(is_wanted).map(CString::from).collect();

        let mut chain = empty_feature_chain(properties.api_version, &extensions);
        let mut features = vk::PhysicalDeviceFeatures2::default();
        for link in &mut chain {
            link.head.p_next = std::mem::replace(&mut features.p_next, (&raw mut *link).cast()).cast();
        }
        let mut sizes = vk::PhysicalDeviceSubgroupSizeControlProperties::default();
        // SAFETY: each link is at least as large as the structure of its type.
        unsafe {
            instance.0.get_physical_device_features2(physical, &mut features);
            let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut sizes);
            instance.0.get_physical_device_properties2(physical, &mut properties);
        }
        keep_to_the_record(&mut features.features, &mut chain, &application["physicalDeviceFeatures"]);

        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let names: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&names);
        let info = vk::DeviceCreateInfo { p_next: (&raw const features).cast(), ..info };
        // SAFETY: all that `info` points to outlives the call.
        let calls = unsafe { instance.0.create_device(physical, &info, None) }.context("no device can be created")?;
        Ok(Self {
            application: application.clone(),
            instance,
            calls,
            properties,
            stages: stages(&features.features, &extensions),
            extensions,
            subgroup_sizes: sizes.min_subgroup_size..=sizes.max_subgroup_size,
        })
    }

    pub fn name(&self) -> String {
        self.properties.device_name_as_c_str().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn statistics_calls(&self) -> Option<khr::pipeline_executable_properties::Device> {
        has(&self.extensions, khr::pipeline_executable_properties::NAME)
            .then(|| khr::pipeline_executable_properties::Device::new(&self.instance.0, &self.calls))
    }
}

fn has(extensions: &[CString], name: &CStr) -> bool {
    extensions.iter().any(|extension| **extension == *name)
}

/// Drivers choose workarounds by the program's names, and so their code.
fn create_instance(loader: &ash::Entry, recorded: &Value) -> Result<Instance> {
    let text = |name: &str| CString::new(recorded[name].as_str().unwrap_or_default()).unwrap_or_default();
    let number = |name: &str| recorded[name].as_u64().unwrap_or(0) as u32;
    let (application_name, engine_name) = (text("applicationName"), text("engineName"));
    let application = vk::ApplicationInfo::default()
        .application_name(&application_name)
        .application_version(number("applicationVersion"))
        .engine_name(&engine_name)
        .engine_version(number("engineVersion"))
        .api_version(number("apiVersion").max(vk::API_VERSION_1_3));
    // SAFETY: all that the structure points to outlives the call.
    Ok(Instance(unsafe {
        loader.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)
    }?))
}

fn empty_feature_chain(version: u32, extensions: &[CString]) -> Vec<Features> {
    let core = [
        (vk::API_VERSION_1_2, Type::PHYSICAL_DEVICE_VULKAN_1_1_FEATURES),
        (vk::API_VERSION_1_2, Type::PHYSICAL_DEVICE_VULKAN_1_2_FEATURES),
        (vk::API_VERSION_1_3, Type::PHYSICAL_DEVICE_VULKAN_1_3_FEATURES),
    ];
    let of_extensions = OPTIONAL_FEATURES.into_iter().chain(RECORDED_FEATURES.map(|(name, kind, _)| (name, kind)));
    let kinds = (core.into_iter().filter(|&(since, _)| version >= since).map(|(_, kind)| kind))
        .chain(of_extensions.filter(|(name, _)| has(extensions, name)).map(|(_, kind)| kind));
    kinds
        .map(|s_type| Features { head: vk::BaseOutStructure { s_type, ..Default::default() }, flags: [0; 64] })
        .collect()
}

fn keep_to_the_record(core: &mut vk::PhysicalDeviceFeatures, chain: &mut [Features], recorded: &Value) {
    let structures = || items(&recorded["pNext"]).iter().chain([recorded]);
    let was_enabled = |name: &str| u32::from(structures().any(|flags| flags[name].as_u64().is_some_and(|on| on != 0)));
    core.robust_buffer_access &= was_enabled("robustBufferAccess");
    for link in chain {
        let names = match RECORDED_FEATURES.iter().find(|row| row.1 == link.head.s_type) {
            Some((.., names)) => *names,
            None if link.head.s_type == Type::PHYSICAL_DEVICE_VULKAN_1_3_FEATURES => &["robustImageAccess"],
            None => &[],
        };
        link.flags.iter_mut().zip(names).for_each(|(flag, name)| *flag &= was_enabled(name));
    }
}

fn stages(features: &vk::PhysicalDeviceFeatures, extensions: &[CString]) -> vk::ShaderStageFlags {
    use vk::ShaderStageFlags as Stages;
    let optional = [
        (features.tessellation_shader != 0, Stages::TESSELLATION_CONTROL | Stages::TESSELLATION_EVALUATION),
        (features.geometry_shader != 0, Stages::GEOMETRY),
        (has(extensions, ext::mesh_shader::NAME), Stages::TASK_EXT | Stages::MESH_EXT),
    ];
    let always = Stages::COMPUTE | Stages::VERTEX | Stages::FRAGMENT;
    optional.into_iter().filter(|&(is_there, _)| is_there).fold(always, |all, (_, stages)| all | stages)
}
