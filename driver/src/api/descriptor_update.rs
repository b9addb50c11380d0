//! Writing descriptors: directly, from templates, and pushed into a command buffer.

use super::arguments::{Allocator, array};
use super::guard::{best_effort, create, record};
use super::handle::{Handle, handles};
use crate::chain::find;
use crate::error::{Error, Result};
use crate::fallible;
use crate::object::descriptor::{Set, Slot};
use ash::vk::{self, DescriptorType as Type};
use std::ffi::c_void;
use std::mem::offset_of;

handles! {
    DescriptorUpdateTemplate => Template,
}

pub struct Template {
    entries: Vec<vk::DescriptorUpdateTemplateEntry>,
    /// Only for pushing.
    point: vk::PipelineBindPoint,
}

/// A `VkWriteDescriptorSet` is a template entry whose data has a known stride.
unsafe fn apply_write(set: &Set, write: &vk::WriteDescriptorSet<'_>) -> Result<()> {
    let (data, stride): (*const c_void, usize) = match write.descriptor_type {
        Type::INLINE_UNIFORM_BLOCK => {
            let block = find::<vk::WriteDescriptorSetInlineUniformBlock<'_>>(write.p_next);
            (block.ok_or_else(|| Error::misuse("an inline uniform block is written without data"))?.p_data, 0)
        }
        Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => {
            (write.p_texel_buffer_view.cast(), size_of::<vk::BufferView>())
        }
        Type::SAMPLER
        | Type::COMBINED_IMAGE_SAMPLER
        | Type::SAMPLED_IMAGE
        | Type::STORAGE_IMAGE
        | Type::INPUT_ATTACHMENT => (write.p_image_info.cast(), size_of::<vk::DescriptorImageInfo>()),
        _ => (write.p_buffer_info.cast(), size_of::<vk::DescriptorBufferInfo>()),
    };
    let entry = vk::DescriptorUpdateTemplateEntry {
        dst_binding: write.dst_binding,
        dst_array_element: write.dst_array_element,
        descriptor_count: write.descriptor_count,
        descriptor_type: write.descriptor_type,
        offset: 0,
        stride,
    };
    apply_entry(set, &entry, data)
}

unsafe fn apply_entry(set: &Set, entry: &vk::DescriptorUpdateTemplateEntry, data: *const c_void) -> Result<()> {
    let stride = if entry.descriptor_type == Type::INLINE_UNIFORM_BLOCK { size_of::<u32>() } else { entry.stride };
    for (index, slot) in set.slots(entry.dst_binding, entry.dst_array_element, entry.descriptor_count).enumerate() {
        let slot = slot?;
        if slot.kind() != entry.descriptor_type {
            return Err(Error::misuse(format!("a write to binding {} has the wrong type", entry.dst_binding)));
        }
        write_slot(&slot, data.byte_add(entry.offset + index * stride))?;
    }
    Ok(())
}

/// A template's data need not be aligned.
unsafe fn write_slot(slot: &Slot<'_>, source: *const c_void) -> Result<()> {
    match slot.kind() {
        Type::INLINE_UNIFORM_BLOCK => slot.write(&[source.cast::<u32>().read_unaligned()]),
        Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => {
            slot.write(source.cast::<vk::BufferView>().read_unaligned().get_optional().unwrap_or(&Default::default()));
        }
        Type::SAMPLER
        | Type::COMBINED_IMAGE_SAMPLER
        | Type::SAMPLED_IMAGE
        | Type::STORAGE_IMAGE
        | Type::INPUT_ATTACHMENT => {
            if slot.kind() != Type::SAMPLER {
                let view = source.byte_add(offset_of!(vk::DescriptorImageInfo, image_view)).cast::<vk::ImageView>();
                let view = view
                    .read_unaligned()
                    .get_optional()
                    .map(|view| if slot.kind() == Type::STORAGE_IMAGE { view.storage } else { view.sampled });
                slot.write(&view.unwrap_or_default());
            }
            if slot.takes_sampler() {
                let sampler = source.byte_add(offset_of!(vk::DescriptorImageInfo, sampler)).cast::<vk::Sampler>();
                slot.write_sampler(sampler.read_unaligned().get_optional().unwrap_or(&Default::default()));
            }
        }
        _ => {
            let info = source.cast::<vk::DescriptorBufferInfo>().read_unaligned();
            let range = info.buffer.get_optional().map(|buffer| buffer.visible_range(info.offset, info.range));
            let (address, size) = range.transpose()?.unwrap_or_default();
            slot.write_buffer(address, size);
        }
    }
    Ok(())
}

pub unsafe extern "system" fn update_sets(
    device: vk::Device,
    write_count: u32,
    writes: *const vk::WriteDescriptorSet<'_>,
    copy_count: u32,
    copies: *const vk::CopyDescriptorSet<'_>,
) {
    // One bad write must not lose the others.
    for write in array(writes, write_count) {
        best_effort(device, |_| apply_write(write.dst_set.get(), write));
    }
    for copy in array(copies, copy_count) {
        best_effort(device, |_| copy.dst_set.get().copy_from(copy.src_set.get(), copy));
    }
}

pub unsafe extern "system" fn create_template(
    device: vk::Device,
    info: *const vk::DescriptorUpdateTemplateCreateInfo<'_>,
    _: Allocator<'_>,
    out: *mut vk::DescriptorUpdateTemplate,
) -> vk::Result {
    create(device, out, |_| {
        let entries =
            fallible::copy(array((*info).p_descriptor_update_entries, (*info).descriptor_update_entry_count))?;
        Ok(Template { entries, point: (*info).pipeline_bind_point })
    })
}

unsafe fn apply_template(set: &Set, template: vk::DescriptorUpdateTemplate, data: *const c_void) -> Result<()> {
    template.get().entries.iter().try_for_each(|entry| apply_entry(set, entry, data))
}

pub unsafe extern "system" fn update_set_with_template(
    device: vk::Device,
    set: vk::DescriptorSet,
    template: vk::DescriptorUpdateTemplate,
    data: *const c_void,
) {
    best_effort(device, |_| apply_template(set.get(), template, data));
}

pub unsafe extern "system" fn cmd_push(
    commands: vk::CommandBuffer,
    point: vk::PipelineBindPoint,
    layout: vk::PipelineLayout,
    index: u32,
    count: u32,
    writes: *const vk::WriteDescriptorSet<'_>,
) {
    let write_all = |set: &Set| array(writes, count).iter().try_for_each(|write| apply_write(set, write));
    record(commands, |recorder| recorder.bindings(point).push_descriptors(layout.get(), index as usize, write_all));
}

pub unsafe extern "system" fn cmd_push_with_template(
    commands: vk::CommandBuffer,
    template: vk::DescriptorUpdateTemplate,
    layout: vk::PipelineLayout,
    index: u32,
    data: *const c_void,
) {
    let write_all = |set: &Set| apply_template(set, template, data);
    record(commands, |recorder| {
        recorder.bindings(template.get().point).push_descriptors(layout.get(), index as usize, write_all)
    });
}
