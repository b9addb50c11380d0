//! The layout and robustness that `wavejit warm` derives from Vulkan's descriptions.

use crate::arguments::{items, known_flags, write};
use crate::layout::{BINDING_KINDS, wj_binding};
use crate::request::robustness_flags;
use crate::status::{guard, wj_status};
use wavejit_runtime::Result;
use wavejit_runtime::guest::memory;
use wavejit_runtime::layout::Binding;
use wavejit_runtime::vulkan::{
    DerivedLayout, INDEPENDENT_DYNAMIC_BYTES, RobustnessFeatures, SetBinding, derive_independent_layout, derive_layout,
    derive_robustness,
};

/// A `VkDescriptorSetLayoutBinding`, with the number of its set.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct wj_vk_binding {
    pub set: u32,
    pub binding: u32,
    /// A `VkDescriptorType`.
    pub descriptor_type: u32,
    pub count: u32,
}

/// Lays out `count` bindings as `wavejit warm` does, and writes them to `bindings` in the order given. `set_bytes`,
/// unless null, gets the sizes of the first `WJ_MAX_SETS` sets; align each set to 16. A set's layout depends neither
/// on its number nor on the other sets, except that the offsets of dynamic buffers run on through all of them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_derive_layout(
    described: *const wj_vk_binding,
    count: usize,
    bindings: *mut wj_binding,
    set_bytes: *mut u32,
) -> wj_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        let derived = place(derive_layout, items(described, count, "described")?, bindings)?;
        if set_bytes.is_null() { Ok(()) } else { write(set_bytes, &derived.set_bytes, "set_bytes") }
    })
}

/// The room that each set of an independent layout has for its dynamic buffers.
pub const WJ_INDEPENDENT_DYNAMIC_BYTES: u32 = 512;
const _: () = assert!(WJ_INDEPENDENT_DYNAMIC_BYTES == INDEPENDENT_DYNAMIC_BYTES);

/// The same for a layout with `VK_PIPELINE_LAYOUT_CREATE_INDEPENDENT_SETS_BIT_EXT`, whose libraries each see only some
/// of the sets: the dynamic buffers of set n start at n times `WJ_INDEPENDENT_DYNAMIC_BYTES`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_derive_independent_layout(
    described: *const wj_vk_binding,
    count: usize,
    bindings: *mut wj_binding,
) -> wj_status {
    // SAFETY: the header's contract.
    guard(|| unsafe { place(derive_independent_layout, items(described, count, "described")?, bindings).map(drop) })
}

unsafe fn place(
    derive: fn(&[SetBinding]) -> Result<DerivedLayout>,
    described: &[wj_vk_binding],
    bindings: *mut wj_binding,
) -> Result<DerivedLayout> {
    let derived = derive(&memory::mapped(described, |&wj_vk_binding { set, binding, descriptor_type, count }| {
        SetBinding { set, binding, descriptor_type, count }
    })?)?;
    let placed = memory::mapped(
        &derived.bindings,
        |&Binding { set, binding, kind, count, offset, stride, sampler_offset, .. }| {
            let kind = BINDING_KINDS.iter().take_while(|&&other| other != kind).count() as u32;
            wj_binding { set, binding, kind, count, offset, stride, sampler_offset }
        },
    )?;
    // SAFETY: the header's contract.
    unsafe { write(bindings, &placed, "bindings") }.map(|()| derived)
}

/// The device enabled `robustBufferAccess` or `robustBufferAccess2`.
pub const WJ_FEATURE_ROBUST_BUFFER_ACCESS: u32 = 1;
/// The device enabled `robustImageAccess` or `robustImageAccess2`. Image accesses are robust in all code, so this
/// changes no request.
pub const WJ_FEATURE_ROBUST_IMAGE_ACCESS: u32 = 2;
pub const WJ_FEATURE_NULL_DESCRIPTOR: u32 = 4;

/// Writes the `WJ_ROBUST_*` that `wavejit warm` gives a pipeline on a device with these `WJ_FEATURE_*`. The three
/// behaviors are those of the stage's `VkPipelineRobustnessCreateInfo`, else of the pipeline's, else 0. A vertex
/// stage fetches robustly with `WJ_ROBUST_STORAGE_BUFFERS`, so it also gets what `vertexInputs` gives in that place.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_derive_robustness(
    features: u32,
    storage_buffers: u32,
    uniform_buffers: u32,
    images: u32,
    robustness: *mut u32,
) -> wj_status {
    guard(|| {
        known_flags(features, 2 * WJ_FEATURE_NULL_DESCRIPTOR - 1, "features")?;
        let device = RobustnessFeatures {
            buffers: features & WJ_FEATURE_ROBUST_BUFFER_ACCESS != 0,
            images: features & WJ_FEATURE_ROBUST_IMAGE_ACCESS != 0,
            null_descriptor: features & WJ_FEATURE_NULL_DESCRIPTOR != 0,
        };
        let flags = robustness_flags(derive_robustness(device, [storage_buffers, uniform_buffers, images]));
        // SAFETY: the header's contract.
        unsafe { write(robustness, &[flags], "robustness") }
    })
}
