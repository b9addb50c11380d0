//! Creating pipelines: batches, caches, identifiers and what can be asked about the result.

use crate::harness::*;
use ash::vk::{self, Handle, PipelineCreateFlags as Flags, PipelineCreationFeedbackFlags as Feedback};
use std::ffi::CStr;

const NO_CACHE: vk::PipelineCache = vk::PipelineCache::null();
const NEVER_COMPILE: Flags = Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED;

/// Pipelines that each store a number of their own.
struct Storers<'a> {
    gpu: &'a Gpu,
    out: Buffer,
    layout: vk::DescriptorSetLayout,
    set: vk::DescriptorSet,
}

impl<'a> Storers<'a> {
    fn new(gpu: &'a Gpu) -> Self {
        let out = gpu.buffer(&[0]);
        let (layout, set) = gpu.storage_set(&[out.whole()]);
        Self { gpu, out, layout, set }
    }

    fn code(value: u32) -> Vec<u32> {
        spirv(&format!("layout(binding = 0) buffer B {{ uint result; }}; void main() {{ result = {value}; }}"))
    }

    fn info(&self, value: u32) -> vk::ComputePipelineCreateInfo<'static> {
        self.gpu.pipeline_info(&Self::code(value), &[self.layout])
    }

    /// The call's result, and what each pipeline that it made stores.
    fn create(
        &self,
        cache: vk::PipelineCache,
        infos: &[vk::ComputePipelineCreateInfo],
    ) -> (vk::Result, Vec<Option<u32>>) {
        let created = unsafe { self.gpu.create_compute_pipelines(cache, infos, None) };
        let (pipelines, result) = created.map_or_else(|failure| failure, |pipelines| (pipelines, vk::Result::SUCCESS));
        let run = |pipeline: vk::Pipeline| {
            self.gpu.run_one_group(
                Kernel { pipeline, layout: infos[0].layout, point: vk::PipelineBindPoint::COMPUTE },
                &[self.set],
            );
            self.out.read()[0]
        };
        (result, pipelines.into_iter().map(|pipeline| (!pipeline.is_null()).then(|| run(pipeline))).collect())
    }

    fn cache(&self, data: &[u8]) -> vk::PipelineCache {
        unsafe { self.gpu.create_pipeline_cache(&vk::PipelineCacheCreateInfo::default().initial_data(data), None) }
            .unwrap()
    }
}

#[test]
fn a_batch_is_compiled_in_its_order() {
    on_each_target(|gpu| {
        let storers = Storers::new(gpu);
        let infos = [1, 2, 3, 2].map(|value| storers.info(value));
        assert_eq!(storers.create(NO_CACHE, &infos), (vk::Result::SUCCESS, [1, 2, 3, 2].map(Some).into()));
    });
}

#[test]
fn a_bad_module_fails_alone_and_with_a_reason() {
    unvalidated(|gpu| {
        let storers = Storers::new(gpu);
        let code = Storers::code(1);
        let (good, cut) = (storers.info(5), gpu.pipeline_info(&code[..code.len() - 3], &[storers.layout]));
        assert_eq!(
            storers.create(NO_CACHE, &[good, cut, good]),
            (vk::Result::ERROR_UNKNOWN, vec![Some(5), None, Some(5)])
        );
        assert!(messages().contains("cannot create a pipeline") && messages().contains("word"), "{}", messages());
        let stop = cut.flags(Flags::EARLY_RETURN_ON_FAILURE);
        assert_eq!(
            storers.create(NO_CACHE, &[good, stop, good]),
            (vk::Result::ERROR_UNKNOWN, vec![Some(5), None, None])
        );
        assert_eq!(
            storers.create(NO_CACHE, &[cut, good.flags(NEVER_COMPILE)]),
            (vk::Result::ERROR_UNKNOWN, vec![None; 2])
        );
    });
}

#[test]
fn specialization_reads_each_entrys_own_bytes() {
    on_each_target(|gpu| {
        let storers = Storers::new(gpu);
        let code = spirv(
            "#extension GL_EXT_shader_explicit_arithmetic_types : require
            layout(constant_id = 4) const uint16_t small = 0us;
            layout(constant_id = 9) const uint64_t large = 0ul;
            layout(binding = 0) buffer B { uint result; };
            void main() { result = uint(small) + uint(large >> 32); }",
        );
        let entries = [(9, 3, 8), (4, 1, 2), (77, 0, 4)]
            .map(|(constant_id, offset, size)| vk::SpecializationMapEntry { constant_id, offset, size });
        let values = vk::SpecializationInfo::default().map_entries(&entries).data(&[9, 2, 1, 9, 9, 9, 9, 0, 0, 3, 0]);
        let info = gpu.pipeline_info(&code, &[storers.layout]);
        assert_eq!(
            storers.create(NO_CACHE, &[info.stage(info.stage.specialization_info(&values))]).1,
            [Some(0x03_0102)]
        );
    });
}

#[test]
fn cache_data_carries_pipelines_and_feedback_says_so() {
    on_one_target(|gpu| unsafe {
        let storers = Storers::new(gpu);
        let (infos, first, second) = ([1, 2].map(|value| storers.info(value)), storers.cache(&[]), storers.cache(&[]));
        let feedback_of = |cache, index: usize| {
            let mut feedback = vk::PipelineCreationFeedback::default();
            let mut request =
                vk::PipelineCreationFeedbackCreateInfo::default().pipeline_creation_feedback(&mut feedback);
            gpu.build(cache, infos[index].push_next(&mut request));
            feedback.flags
        };
        assert_eq!([feedback_of(first, 0), feedback_of(second, 1)], [Feedback::VALID; 2]);
        assert_eq!(feedback_of(first, 0), Feedback::VALID | Feedback::APPLICATION_PIPELINE_CACHE_HIT);

        let infos = infos.map(|info| info.flags(NEVER_COMPILE));
        assert_eq!(storers.create(first, &infos), (vk::Result::PIPELINE_COMPILE_REQUIRED, vec![Some(1), None]));
        gpu.merge_pipeline_caches(first, &[second]).unwrap();
        let restored = storers.cache(&gpu.get_pipeline_cache_data(first).unwrap());
        assert_eq!(storers.create(restored, &infos), (vk::Result::SUCCESS, vec![Some(1), Some(2)]));
    });
}

#[test]
fn damaged_or_cut_cache_data_costs_only_the_entries_it_touches() {
    on_one_target(|gpu| unsafe {
        let storers = Storers::new(gpu);
        let (infos, cache) = ([1, 2].map(|value| storers.info(value)), storers.cache(&[]));
        assert_eq!(storers.create(cache, &infos).0, vk::Result::SUCCESS);
        let (data, infos) = (gpu.get_pipeline_cache_data(cache).unwrap(), infos.map(|info| info.flags(NEVER_COMPILE)));
        let hits = |data: &[u8]| {
            let results = storers.create(storers.cache(data), &infos).1;
            assert!(matches!(results[..], [None | Some(1), None | Some(2)]));
            results.iter().flatten().count()
        };
        for at in 0..data.len() {
            let mut damaged = data.clone();
            damaged[at] ^= 0x10;
            let most = usize::from(at >= size_of::<vk::PipelineCacheHeaderVersionOne>());
            assert!(hits(&damaged) <= most && hits(&data[..at]) <= most, "at byte {at}");
        }

        let (mut partial, mut size) = (vec![0_u8; data.len()], data.len() - 1);
        let result =
            (gpu.fp_v1_0().get_pipeline_cache_data)(gpu.handle(), cache, &mut size, partial.as_mut_ptr().cast());
        assert_eq!(
            (result, hits(&partial[..size]), hits(&data[..data.len() - 1]), hits(&data)),
            (vk::Result::INCOMPLETE, 1, 1, 2)
        );
    });
}

#[test]
fn an_identifier_finds_what_another_device_left_on_disk() {
    with(&[("WAVEJIT_CACHE", "")], |first| unsafe {
        let code = Storers::code(6);
        let identifiers = ash::ext::shader_module_identifier::Device::new(&first.instance, first);
        let [mut of_code, mut of_module] = [vk::ShaderModuleIdentifierEXT::default(); 2];
        let info = Storers::new(first).info(6);
        (identifiers.fp().get_shader_module_identifier_ext)(first.handle(), info.stage.module, &mut of_module);
        let module = vk::ShaderModuleCreateInfo::default().code(&code);
        (identifiers.fp().get_shader_module_create_info_identifier_ext)(first.handle(), &module, &mut of_code);
        assert_eq!(of_code.identifier_as_slice(), of_module.identifier_as_slice());

        let by_identifier = |identifier: &[u8]| {
            let second = Gpu::open();
            let (storers, mut named) = (
                Storers::new(&second),
                vk::PipelineShaderStageModuleIdentifierCreateInfoEXT::default().identifier(identifier),
            );
            let info = storers.info(0).flags(NEVER_COMPILE);
            storers.create(NO_CACHE, &[info.stage(info.stage.module(vk::ShaderModule::null()).push_next(&mut named))])
        };
        let miss = (vk::Result::PIPELINE_COMPILE_REQUIRED, vec![None]);
        assert_eq!(by_identifier(of_code.identifier_as_slice()), miss);
        first.build(NO_CACHE, info);
        first.destroy_device(None);
        assert_eq!(by_identifier(of_code.identifier_as_slice()), (vk::Result::SUCCESS, vec![Some(6)]));
        assert_eq!(by_identifier(&of_code.identifier[..5]), miss);
    });
}

#[test]
fn an_executable_has_statistics_and_assembly() {
    on_one_target(|gpu| unsafe {
        let query = ash::khr::pipeline_executable_properties::Device::new(&gpu.instance, gpu);
        let info = Storers::new(gpu)
            .info(1)
            .flags(Flags::CAPTURE_STATISTICS_KHR | Flags::CAPTURE_INTERNAL_REPRESENTATIONS_KHR);
        let pipeline = gpu.build(NO_CACHE, info).pipeline;
        let executables =
            query.get_pipeline_executable_properties(&vk::PipelineInfoKHR::default().pipeline(pipeline)).unwrap();
        assert_eq!(executables.iter().map(|executable| executable.subgroup_size).collect::<Vec<_>>(), [32]);

        let executable = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline);
        let statistics = query.get_pipeline_executable_statistics(&executable).unwrap();
        let stores = statistics.iter().find(|statistic| statistic.name_as_c_str() == Ok(c"VMEM"));
        assert_eq!(stores.map(|statistic| statistic.value.u64), Some(1));

        let mut listings = query.get_pipeline_executable_internal_representations(&executable).unwrap();
        let mut texts: Vec<Vec<u8>> = listings.iter().map(|listing| vec![1; listing.data_size]).collect();
        listings.iter_mut().zip(&mut texts).for_each(|(listing, text)| listing.p_data = text.as_mut_ptr().cast());
        let read = query.fp().get_pipeline_executable_internal_representations_khr;
        assert_eq!(
            read(gpu.handle(), &executable, &mut (listings.len() as u32), listings.as_mut_ptr()),
            vk::Result::SUCCESS
        );
        assert!(CStr::from_bytes_with_nul(&texts[1]).unwrap().to_str().unwrap().contains("s_endpgm"));
    });
}
