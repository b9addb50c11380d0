//! Every way for a buffer to reach a shader.

use crate::harness::*;
use ash::vk::{self, DescriptorType as Type};

const COPY: &str = "layout(binding = 0) buffer Out { uint result; };
    layout(binding = 1) buffer In { uint value; };
    void main() { result = value; }";

#[test]
fn dynamic_offsets_go_in_the_order_of_sets_and_bindings() {
    on_each_target(|gpu| unsafe {
        let (out, input) = (gpu.buffer(&[0; 8]), gpu.buffer(&(0..64).collect::<Vec<_>>()));
        let layouts = [
            gpu.set_layout(&[binding(7, Type::UNIFORM_BUFFER_DYNAMIC, 2), binding(3, Type::STORAGE_BUFFER, 1)]),
            gpu.set_layout(&[binding(0, Type::STORAGE_BUFFER_DYNAMIC, 1)]),
        ];
        let sets = layouts.map(|layout| gpu.set(layout));
        gpu.write_buffers(sets[0], 7, Type::UNIFORM_BUFFER_DYNAMIC, &[input.range(0, 4), input.range(16, 4)]);
        gpu.write_buffers(sets[0], 3, Type::STORAGE_BUFFER, &[input.range(48, 4)]);
        gpu.write_buffers(sets[1], 0, Type::STORAGE_BUFFER_DYNAMIC, &[out.range(0, 16)]);
        let source = "layout(set = 0, binding = 3) buffer Fixed { uint fixed_value; };
            layout(set = 0, binding = 7) uniform Moved { uint value; } moved[2];
            layout(set = 1, binding = 0) buffer Out { uint results[]; };
            void main() {
                results[0] = moved[0].value; results[1] = moved[1].value;
                results[2] = fixed_value; results[3] = results.length();
            }";
        let kernel = gpu.kernel(source, &layouts);
        gpu.run(|commands| {
            gpu.bind(commands, kernel, &sets, &[32, 64, 0]);
            gpu.cmd_dispatch(commands, 1, 1, 1);
            gpu.cmd_bind_descriptor_sets(commands, vk::PipelineBindPoint::COMPUTE, kernel.layout, 1, &sets[1..], &[16]);
            gpu.cmd_dispatch(commands, 1, 1, 1);
        });
        assert_eq!(out.read(), [8, 20, 12, 4, 8, 20, 12, 4]);
    });
}

#[test]
fn writes_and_copies_run_on_into_the_next_binding() {
    on_each_target(|gpu| unsafe {
        let (out, inputs) = (gpu.buffer(&[0; 3]), [1, 2, 3].map(|value| gpu.buffer(&[value]).whole()));
        // Some programs leave garbage where only sampler bindings have samplers.
        let mut with_garbage = binding(0, Type::STORAGE_BUFFER, 1);
        with_garbage.p_immutable_samplers = std::ptr::dangling();
        let layout = gpu.set_layout(&[
            with_garbage,
            binding(1, Type::STORAGE_BUFFER, 2),
            binding(2, Type::STORAGE_BUFFER, 0),
            binding(3, Type::STORAGE_BUFFER, 1),
        ]);
        let [written, copied] = [(); 2].map(|()| gpu.set(layout));
        gpu.write_buffers(written, 0, Type::STORAGE_BUFFER, &[inputs[0], inputs[1], inputs[2], out.whole()]);
        let copy = vk::CopyDescriptorSet::default().src_set(written).dst_set(copied);
        let copies = [copy.src_binding(3).descriptor_count(1), copy.dst_binding(1).descriptor_count(3)];
        gpu.update_descriptor_sets(&[], &copies);
        let source = "layout(binding = 0) buffer Out { uint results[]; };
            layout(binding = 1) buffer Pair { uint value; } pair[2];
            layout(binding = 3) buffer Last { uint last; };
            void main() { results[0] = pair[0].value; results[1] = pair[1].value; results[2] = last; }";
        gpu.run_one_group(gpu.kernel(source, &[layout]), &[copied]);
        assert_eq!(out.read(), [1, 2, 3]);
    });
}

#[test]
fn a_write_past_the_set_is_reported() {
    unvalidated(|gpu| {
        let buffer = gpu.buffer(&[0]).whole();
        gpu.write_buffers(gpu.storage_set(&[buffer]).1, 0, Type::STORAGE_BUFFER, &[buffer; 9]);
        assert!(messages().contains("does not fit in its set"), "{}", messages());
    });
}

#[test]
fn a_template_writes_buffers_and_inline_data() {
    #[repr(C)]
    struct Data([u32; 2], vk::DescriptorBufferInfo);
    on_each_target(|gpu| unsafe {
        let out = gpu.buffer(&[0; 3]);
        let layout = gpu.set_layout(&[binding(0, Type::INLINE_UNIFORM_BLOCK, 12), binding(1, Type::STORAGE_BUFFER, 1)]);
        let set = gpu.set(layout);
        let mut block = vk::WriteDescriptorSetInlineUniformBlock::default().data(&[1, 0, 0, 0, 9, 9, 9, 9]);
        let write = vk::WriteDescriptorSet::default().dst_set(set).descriptor_type(Type::INLINE_UNIFORM_BLOCK);
        gpu.update_descriptor_sets(&[write.descriptor_count(8).push_next(&mut block)], &[]);
        let entry = vk::DescriptorUpdateTemplateEntry::default();
        let entries = [
            entry.descriptor_type(Type::INLINE_UNIFORM_BLOCK).dst_array_element(4).descriptor_count(8),
            entry.descriptor_type(Type::STORAGE_BUFFER).dst_binding(1).descriptor_count(1).offset(8),
        ];
        let template = vk::DescriptorUpdateTemplateCreateInfo::default()
            .descriptor_update_entries(&entries)
            .descriptor_set_layout(layout);
        let template = gpu.create_descriptor_update_template(&template, None).unwrap();
        gpu.update_descriptor_set_with_template(set, template, std::ptr::from_ref(&Data([2, 3], out.whole())).cast());
        let source = "layout(binding = 0) uniform In { uvec3 value; };
            layout(binding = 1) buffer Out { uvec3 result; };
            void main() { result = value; }";
        gpu.run_one_group(gpu.kernel(source, &[layout]), &[set]);
        assert_eq!(out.read(), [1, 2, 3]);
    });
}

#[test]
fn a_push_changes_only_what_it_names_and_only_for_later_dispatches() {
    on_each_target(|gpu| unsafe {
        let pusher = ash::khr::push_descriptor::Device::new(&gpu.instance, gpu);
        let bindings = [0, 1].map(|number| binding(number, Type::STORAGE_BUFFER, 1));
        let layout =
            vk::DescriptorSetLayoutCreateInfo::default().flags(vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR);
        let kernel = gpu.kernel(COPY, &[gpu.create_descriptor_set_layout(&layout.bindings(&bindings), None).unwrap()]);
        let (input, first, second) = (gpu.buffer(&[8]), gpu.buffer(&[0]), gpu.buffer(&[0]));
        let entries =
            [vk::DescriptorUpdateTemplateEntry::default().descriptor_type(Type::STORAGE_BUFFER).descriptor_count(1)];
        let template = vk::DescriptorUpdateTemplateCreateInfo::default()
            .descriptor_update_entries(&entries)
            .template_type(vk::DescriptorUpdateTemplateType::PUSH_DESCRIPTORS_KHR)
            .pipeline_bind_point(vk::PipelineBindPoint::COMPUTE)
            .pipeline_layout(kernel.layout);
        let template = gpu.create_descriptor_update_template(&template, None).unwrap();
        gpu.run(|commands| {
            gpu.bind(commands, kernel, &[], &[]);
            let buffers = [first.whole(), input.whole()];
            let write = vk::WriteDescriptorSet::default().descriptor_type(Type::STORAGE_BUFFER).buffer_info(&buffers);
            pusher.cmd_push_descriptor_set(commands, vk::PipelineBindPoint::COMPUTE, kernel.layout, 0, &[write]);
            gpu.cmd_dispatch(commands, 1, 1, 1);
            pusher.cmd_push_descriptor_set_with_template(
                commands,
                template,
                kernel.layout,
                0,
                std::ptr::from_ref(&second.whole()).cast(),
            );
            gpu.cmd_dispatch(commands, 1, 1, 1);
        });
        assert_eq!([first.read(), second.read()], [[8], [8]]);
    });
}

#[test]
fn lanes_index_a_variable_array_that_was_written_after_binding() {
    on_each_target(|gpu| assert_eq!(index_a_variable_array(gpu, "lane % 3"), [10, 20, 30, 10, 20, 30, 10]));
}

#[test]
fn a_robust_index_past_a_variable_array_reads_zero() {
    on_each_target(|_| {
        assert_eq!(index_a_variable_array(&Gpu::with_robustness(true), "lane * 100000"), [10, 0, 0, 0, 0, 0, 0])
    });
}

fn index_a_variable_array(gpu: &Gpu, index: &str) -> Vec<u32> {
    use vk::DescriptorBindingFlags as Flags;
    unsafe {
        let flags =
            [Flags::empty(), Flags::VARIABLE_DESCRIPTOR_COUNT | Flags::PARTIALLY_BOUND | Flags::UPDATE_AFTER_BIND];
        let mut flags = vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
        let bindings = [binding(0, Type::STORAGE_BUFFER, 1), binding(1, Type::STORAGE_BUFFER, 500_000)];
        let layout = vk::DescriptorSetLayoutCreateInfo::default()
            .flags(vk::DescriptorSetLayoutCreateFlags::UPDATE_AFTER_BIND_POOL);
        let layouts =
            [gpu.create_descriptor_set_layout(&layout.bindings(&bindings).push_next(&mut flags), None).unwrap()];
        let mut count = vk::DescriptorSetVariableDescriptorCountAllocateInfo::default().descriptor_counts(&[5]);
        let info =
            vk::DescriptorSetAllocateInfo::default().descriptor_pool(gpu.descriptor_pool()).set_layouts(&layouts);
        let set = gpu.allocate_descriptor_sets(&info.push_next(&mut count)).unwrap()[0];
        let out = gpu.buffer(&[0; 7]);
        gpu.write_buffers(set, 0, Type::STORAGE_BUFFER, &[out.whole()]);
        let source = "#extension GL_EXT_nonuniform_qualifier : require
            layout(local_size_x = 7) in;
            layout(binding = 0) buffer Out { uint results[]; };
            layout(binding = 1) buffer In { uint value; } inputs[];
            void main() { uint lane = gl_LocalInvocationIndex; results[lane] = inputs[nonuniformEXT(INDEX)].value; }";
        let commands = gpu.record(|commands| {
            gpu.bind(commands, gpu.kernel(&source.replace("INDEX", index), &layouts), &[set], &[]);
            gpu.cmd_dispatch(commands, 1, 1, 1);
        });
        gpu.write_buffers(set, 1, Type::STORAGE_BUFFER, &[10, 20, 30].map(|value| gpu.buffer(&[value]).whole()));
        assert_eq!(gpu.wait_for_fences(&[gpu.submit(commands)], true, u64::MAX), Ok(()), "{}", messages());
        out.read()
    }
}

#[test]
fn a_pool_holds_its_count_of_sets() {
    unvalidated(|gpu| unsafe {
        let (pool, layouts) = (gpu.descriptor_pool(), [gpu.set_layout(&[])]);
        let allocate = || {
            gpu.allocate_descriptor_sets(
                &vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts),
            )
        };
        let sets = allocate().unwrap();
        assert_eq!(allocate(), Err(vk::Result::ERROR_OUT_OF_POOL_MEMORY));
        gpu.free_descriptor_sets(pool, &sets).unwrap();
        assert!(allocate().is_ok());
        gpu.reset_descriptor_pool(pool, Default::default()).unwrap();
        assert!(allocate().is_ok());
    });
}

/// Four lanes each swap a word between two buffers.
const SWAP: &str = "layout(local_size_x = 4) in;
    layout(binding = 0) buffer A { uint a[]; };
    layout(binding = 1) buffer B { uint b[]; };
    void main() { uint i = gl_LocalInvocationIndex, old = a[i]; a[i] = b[i]; b[i] = old; }";

#[test]
fn a_robust_device_keeps_to_ranges_and_takes_null_descriptors() {
    on_each_target(|_| {
        let gpu = Gpu::with_robustness(true);
        let (a, b) = (gpu.buffer(&[1, 2, 3, 4]), gpu.buffer(&[5, 6, 7, 8]));
        let (layout, set) = gpu.storage_set(&[a.whole(), b.range(0, 8)]);
        let kernel = gpu.kernel(SWAP, &[layout]);
        gpu.run_one_group(kernel, &[set]);
        assert_eq!([a.read(), b.read()], [[5, 6, 0, 0], [1, 2, 7, 8]]);
        gpu.write_buffers(set, 1, Type::STORAGE_BUFFER, &[vk::DescriptorBufferInfo::default().range(vk::WHOLE_SIZE)]);
        gpu.run_one_group(kernel, &[set]);
        assert_eq!(a.read(), [0; 4]);
    });
}

#[test]
fn one_pipeline_can_ask_for_robustness() {
    on_each_target(|gpu| {
        let (a, b) = (gpu.buffer(&[1, 2, 3, 4]), gpu.buffer(&[5, 6, 7, 8]));
        let (layout, set) = gpu.storage_set(&[a.whole(), b.range(0, 12)]);
        let behavior = vk::PipelineRobustnessBufferBehaviorEXT::ROBUST_BUFFER_ACCESS_2;
        let mut robust = vk::PipelineRobustnessCreateInfoEXT::default().storage_buffers(behavior);
        let info = gpu.pipeline_info(&spirv(SWAP), &[layout]).push_next(&mut robust);
        gpu.run_one_group(gpu.build(vk::PipelineCache::null(), info), &[set]);
        assert_eq!([a.read(), b.read()], [[5, 6, 7, 0], [1, 2, 3, 8]]);
    });
}

#[test]
fn all_thirty_two_sets_are_reached() {
    on_each_target(|gpu| {
        let buffers: Vec<Buffer> = (0..32).map(|set| gpu.buffer(&[1 << set])).collect();
        let (layouts, sets): (Vec<_>, Vec<_>) = buffers.iter().map(|buffer| gpu.storage_set(&[buffer.whole()])).unzip();
        let blocks: String =
            (0..32).map(|n| format!("layout(set = {n}, binding = 0) buffer B{n} {{ uint word{n}; }};")).collect();
        let sum: String = (0..31).map(|n| format!("word31 += word{n};")).collect();
        gpu.run_one_group(gpu.kernel(&format!("{blocks} void main() {{ {sum} }}"), &layouts), &sets);
        assert_eq!(buffers[31].read(), [u32::MAX]);
    });
}
