//! The descriptors that a module declares, since a Vulkan pipeline needs a layout and a bare module has none.

use ash::vk::DescriptorType;
use spirv::{Decoration, Dim, Op, StorageClass};
use std::collections::{BTreeMap, HashMap};
use wavejit_cli::inspect::Words;

/// Each descriptor's type and count, by set and binding.
pub fn descriptors(module: &Words) -> BTreeMap<(u32, u32), (DescriptorType, u32)> {
    let (mut decorations, mut constants) = (HashMap::new(), HashMap::new());
    let (mut types, mut found) = (HashMap::new(), BTreeMap::new());
    for declaration in module.declarations() {
        let decoration = |id: u32, decoration: Decoration| decorations.get(&(id, decoration as u32)).copied();
        let described = match declaration {
            (Op::Decorate, &[id, decoration, ref value @ ..]) => {
                decorations.insert((id, decoration), value.first().copied().unwrap_or(0));
                None
            }
            (Op::Constant | Op::SpecConstant, &[_, id, value]) => {
                constants.insert(id, value);
                None
            }
            (Op::TypeStruct, &[id, ..]) if decoration(id, Decoration::BufferBlock).is_some() => {
                Some((id, (DescriptorType::STORAGE_BUFFER, 1)))
            }
            (Op::TypeStruct, &[id, ..]) => Some((id, (DescriptorType::UNIFORM_BUFFER, 1))),
            (Op::TypeSampler, &[id]) => Some((id, (DescriptorType::SAMPLER, 1))),
            (Op::TypeImage, &[id, _, dim, _, _, _, sampled, ..]) => Some((id, (image_type(dim, sampled), 1))),
            (Op::TypeSampledImage, &[id, image]) => types.get(&image).map(|&(kind, _)| match kind {
                DescriptorType::SAMPLED_IMAGE => (id, (DescriptorType::COMBINED_IMAGE_SAMPLER, 1)),
                texel_buffer => (id, (texel_buffer, 1)),
            }),
            (Op::TypeArray, &[id, element, length]) => {
                types.get(&element).map(|&(kind, _)| (id, (kind, constants.get(&length).copied().unwrap_or(1))))
            }
            (Op::TypePointer, &[id, class, pointee]) if class == StorageClass::StorageBuffer as u32 => {
                types.get(&pointee).map(|&(_, count)| (id, (DescriptorType::STORAGE_BUFFER, count)))
            }
            (Op::TypeRuntimeArray, &[id, inner]) | (Op::TypePointer, &[id, _, inner]) => {
                types.get(&inner).map(|&same| (id, same))
            }
            (Op::Variable, &[pointer, id, ..]) => {
                let place = decoration(id, Decoration::DescriptorSet).zip(decoration(id, Decoration::Binding));
                found.extend(place.zip(types.get(&pointer).copied()));
                None
            }
            _ => None,
        };
        types.extend(described);
    }
    found
}

fn image_type(dim: u32, sampled: u32) -> DescriptorType {
    match (dim == Dim::DimBuffer as u32, sampled == 1) {
        (true, true) => DescriptorType::UNIFORM_TEXEL_BUFFER,
        (true, false) => DescriptorType::STORAGE_TEXEL_BUFFER,
        (false, true) => DescriptorType::SAMPLED_IMAGE,
        (false, false) => DescriptorType::STORAGE_IMAGE,
    }
}
