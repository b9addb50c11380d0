//! Walking Fossilize databases, for a driver that makes its own requests.

use crate::arguments::{c_array, c_string, invalid, items};
use crate::derive::wj_vk_binding;
use crate::descriptor::{WJ_SAMPLER_UNNORMALIZED, wj_sampler};
use crate::graphics::{with_c_state, wj_pipeline_state};
use crate::request::{robustness_flags, wj_module, wj_spec_value};
use crate::status::{guard, status_of, wj_status};
use std::ffi::{CString, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::ptr;
use wavejit_runtime::fossilize::{Binding, Databases, Pipeline, Source, Stage};
use wavejit_runtime::vulkan::{Sampler, SetBinding};
use wavejit_runtime::{Error, ErrorKind, Result, Robustness, SpecValue};

/// A `VkPipelineShaderStageCreateInfo`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct wj_recorded_stage {
    /// A `VkShaderStageFlagBits`, since it may be a stage that wavejit lacks.
    pub vk_stage: u32,
    /// 0 if it has none.
    pub required_subgroup_size: u32,
    /// `WJ_ROBUST_*`, as `wj_derive_robustness` gives them.
    pub robustness: u32,
    /// A job that is submitted with it keeps it alive. Do not release it.
    pub module: *const wj_module,
    pub spirv: *const c_void,
    pub spirv_bytes: usize,
    pub entry: *const c_char,
    pub specialization: *const wj_spec_value,
    pub specialization_count: usize,
}

/// What a layout says of a binding beyond its `wj_vk_binding`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct wj_binding_details {
    /// `VkShaderStageFlags`.
    pub stages: u32,
    /// `VkDescriptorBindingFlags`.
    pub flags: u32,
    /// `VkDescriptorSetLayoutCreateFlags`.
    pub set_flags: u32,
    pub immutable_samplers: *const *const wj_sampler,
    pub immutable_sampler_count: usize,
}

/// A `VkPushConstantRange`, field for field.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct wj_push_constant_range {
    pub stages: u32,
    pub offset: u32,
    pub bytes: u32,
}

/// A pipeline, with any libraries merged into it. It and all that it points to last until the visit returns.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct wj_recorded_pipeline {
    pub struct_size: usize,
    /// Fossilize's; 0 for damage that belongs to no pipeline.
    pub hash: u64,
    /// Unless this is `WJ_OK`, `problem` says why there is nothing more.
    pub status: wj_status,
    pub problem: *const c_char,
    /// In the order in which they run.
    pub stages: *const wj_recorded_stage,
    pub stage_count: usize,
    /// Two arrays of `binding_count`.
    pub bindings: *const wj_vk_binding,
    pub binding_details: *const wj_binding_details,
    pub binding_count: usize,
    pub push_constant_ranges: *const wj_push_constant_range,
    pub push_constant_range_count: usize,
    /// Null for compute.
    pub state: *const wj_pipeline_state,
    /// For a library, its `VkGraphicsPipelineLibraryFlagsEXT`; 0 for a whole pipeline.
    pub library_parts: u32,
    /// `VkPipelineLayoutCreateFlags`.
    pub layout_flags: u32,
}

/// Visits each pipeline of some Fossilize databases on this thread, once for each robustness that it was created
/// with. Its parts may be in any of the files. A visit may call the library, and returns 0 to go on; anything else
/// ends the walk with `WJ_CANCELLED`. A file that is cut off is read up to the cut.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_database_walk(
    paths: *const *const c_char,
    path_count: usize,
    visit: Option<unsafe extern "C" fn(user: *mut c_void, pipeline: *const wj_recorded_pipeline) -> i32>,
    user: *mut c_void,
) -> wj_status {
    guard(|| {
        let visit = visit.ok_or_else(|| invalid("`visit` is null"))?;
        let mut databases = Databases::default();
        // SAFETY: the header's contract.
        for &path in unsafe { items(paths, path_count, "paths") }? {
            // SAFETY: likewise.
            let path = unsafe { c_string(path) }.ok_or_else(|| invalid("a path is null"))?;
            databases.add(Source::File(OsStr::from_bytes(path.to_bytes()).into()))?;
        }
        // SAFETY: the pipeline outlives the call.
        walk(&databases, &|pipeline| match unsafe { visit(user, pipeline) } {
            0 => Ok(()),
            _ => Err(Error::new(ErrorKind::Cancelled, "a visit has ended the walk")),
        })
    })
}

type Visit<'a> = &'a dyn Fn(&wj_recorded_pipeline) -> Result<()>;

const NO_PIPELINE: wj_recorded_pipeline = wj_recorded_pipeline {
    struct_size: size_of::<wj_recorded_pipeline>(),
    hash: 0,
    status: wj_status::WJ_OK,
    problem: c"".as_ptr(),
    stages: ptr::null(),
    stage_count: 0,
    bindings: ptr::null(),
    binding_details: ptr::null(),
    binding_count: 0,
    push_constant_ranges: ptr::null(),
    push_constant_range_count: 0,
    state: ptr::null(),
    library_parts: 0,
    layout_flags: 0,
};

fn walk(databases: &Databases, visit: Visit) -> Result<()> {
    let visit_problem = |hash: u64, error: Error| {
        let problem = c_array::<1024>(&error.to_string());
        visit(&wj_recorded_pipeline { hash, status: status_of(&error), problem: problem.as_ptr(), ..NO_PIPELINE })
    };
    databases.bad_entries.iter().try_for_each(|problem| visit_problem(0, Error::new(ErrorKind::BadData, problem)))?;
    databases.pipelines().iter().try_for_each(|&id| match databases.pipeline(id) {
        Ok(pipeline) => visit_pipeline(id.hash, &pipeline, visit),
        Err(error) => visit_problem(id.hash, error),
    })
}

fn visit_pipeline(hash: u64, pipeline: &Pipeline, visit: Visit) -> Result<()> {
    let samplers: Vec<Vec<_>> =
        pipeline.bindings.iter().map(|binding| binding.immutable_samplers.iter().map(c_sampler).collect()).collect();
    let samplers: Vec<Vec<_>> = samplers.iter().map(|samplers| samplers.iter().map(ptr::from_ref).collect()).collect();
    let (bindings, details): (Vec<_>, Vec<_>) =
        pipeline.bindings.iter().zip(&samplers).map(|(binding, samplers)| c_binding(binding, samplers)).unzip();
    let ranges: Vec<_> = (pipeline.push_constant_ranges.iter())
        .map(|range| wj_push_constant_range { stages: range.stage_flags, offset: range.offset, bytes: range.size })
        .collect();
    let parts: Vec<_> = pipeline.stages.iter().map(StageParts::new).collect();

    pipeline.robustness_variants().into_iter().try_for_each(|robustness| {
        let stages: Vec<_> =
            parts.iter().zip(robustness).map(|(parts, robustness)| parts.c_stage(robustness)).collect();
        let recorded = wj_recorded_pipeline {
            hash,
            stages: stages.as_ptr(),
            stage_count: stages.len(),
            bindings: bindings.as_ptr(),
            binding_details: details.as_ptr(),
            binding_count: bindings.len(),
            push_constant_ranges: ranges.as_ptr(),
            push_constant_range_count: ranges.len(),
            library_parts: pipeline.library_parts.unwrap_or(0),
            layout_flags: pipeline.layout_flags,
            ..NO_PIPELINE
        };
        match &pipeline.state {
            Some(state) => with_c_state(state, |state| visit(&wj_recorded_pipeline { state, ..recorded })),
            None => visit(&recorded),
        }
    })
}

/// What a `wj_recorded_stage` points to.
struct StageParts<'a> {
    stage: &'a Stage,
    module: wj_module,
    entry: CString,
    specialization: Vec<wj_spec_value>,
}

impl<'a> StageParts<'a> {
    fn new(stage: &'a Stage) -> Self {
        let specialization = stage.specialization.iter().map(|&SpecValue { id, bits }| wj_spec_value { id, bits });
        let entry = CString::new(stage.entry.as_str()).unwrap_or_default();
        Self { stage, module: wj_module(stage.module.clone()), entry, specialization: specialization.collect() }
    }

    fn c_stage(&self, robustness: Robustness) -> wj_recorded_stage {
        let spirv = self.stage.module.bytes().unwrap_or_default();
        wj_recorded_stage {
            vk_stage: self.stage.stage,
            required_subgroup_size: self.stage.required_subgroup_size.unwrap_or(0),
            robustness: robustness_flags(robustness),
            module: &self.module,
            spirv: spirv.as_ptr().cast(),
            spirv_bytes: spirv.len(),
            entry: self.entry.as_ptr(),
            specialization: self.specialization.as_ptr(),
            specialization_count: self.specialization.len(),
        }
    }
}

fn c_binding(recorded: &Binding, samplers: &[*const wj_sampler]) -> (wj_vk_binding, wj_binding_details) {
    let Binding { described: SetBinding { set, binding, descriptor_type, count }, stages, flags, set_flags, .. } =
        *recorded;
    let (immutable_samplers, immutable_sampler_count) = (samplers.as_ptr(), samplers.len());
    (
        wj_vk_binding { set, binding, descriptor_type, count },
        wj_binding_details { stages, flags, set_flags, immutable_samplers, immutable_sampler_count },
    )
}

fn c_sampler(&(sampler, max_anisotropy): &(Sampler, f32)) -> wj_sampler {
    wj_sampler {
        struct_size: size_of::<wj_sampler>(),
        mag_filter: sampler.mag_filter,
        min_filter: sampler.min_filter,
        mipmap_mode: sampler.mipmap_mode,
        address_modes: sampler.address_modes,
        lod_bias: sampler.lod_bias,
        min_lod: sampler.min_lod,
        max_lod: sampler.max_lod,
        compare_op: sampler.compare_op,
        border_color: sampler.border_color,
        reduction_mode: sampler.reduction_mode,
        flags: if sampler.unnormalized { WJ_SAMPLER_UNNORMALIZED } else { 0 },
        max_anisotropy,
    }
}
