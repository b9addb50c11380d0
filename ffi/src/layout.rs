//! Where a shader finds its resources.

use crate::arguments::{choose, invalid, items, known_flags, size_tagged, tagged};
use wavejit_runtime::guest::memory;
use wavejit_runtime::layout::{Arguments, Binding, BindingKind, InlineDword, Memory, Place, SetAddress, root};
use wavejit_runtime::{Layout, Result};

pub const WJ_MAX_SETS: usize = 8;
/// The most sets of a layout. With a root block, the addresses of those from `WJ_MAX_SETS` on lie before it.
pub const WJ_MAX_LAYOUT_SETS: usize = 32;
pub const WJ_PUSH_CONSTANT_BYTES: usize = 256;

/// What a shader's one pointer leads to, unless its layout has `arguments`. The descriptors of dynamic buffers
/// follow it, with their offsets added.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct wj_root_block {
    pub set_addresses: [u64; WJ_MAX_SETS],
    /// In a draw, these and `reserved` hold the base vertex, first instance, draw index and view index.
    pub group_counts: [u32; 3],
    pub reserved: u32,
    pub push_constants: [u8; WJ_PUSH_CONSTANT_BYTES],
}
const _: () = assert!(size_of::<wj_root_block>() == root::DYNAMIC_DESCRIPTORS as usize);

/// A root block for more than `WJ_MAX_SETS` sets. The shader's pointer still leads to `root`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct wj_extended_root_block {
    pub later_set_addresses: [u64; 24],
    pub root: wj_root_block,
}
const _: () =
    assert!(size_of::<wj_extended_root_block>() - size_of::<wj_root_block>() == 8 * (WJ_MAX_LAYOUT_SETS - WJ_MAX_SETS));

pub const WJ_BINDING_DESCRIPTORS: u32 = 0;
pub const WJ_BINDING_INLINE_BYTES: u32 = 1;
pub const WJ_BINDING_DYNAMIC_BUFFER: u32 = 2;
/// Buffers that are only a 64-bit address. They cannot be robust, and their lengths and variable pointers to them are
/// `WJ_UNSUPPORTED`.
pub const WJ_BINDING_BUFFER_ADDRESS: u32 = 3;
pub const WJ_BINDING_DYNAMIC_BUFFER_ADDRESS: u32 = 4;

/// Offsets and strides, here and in a `wj_place`, are multiples of 4.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct wj_binding {
    pub set: u32,
    pub binding: u32,
    /// A `WJ_BINDING_*`.
    pub kind: u32,
    /// Descriptors in the array, or bytes of inline data.
    pub count: u32,
    /// Bytes from the set's address, or from the first dynamic descriptor.
    pub offset: u32,
    /// Bytes between the array's descriptors.
    pub stride: u32,
    /// Bytes from the start of a descriptor to its sampler.
    pub sampler_offset: u32,
}

/// The driver does not pass this input.
pub const WJ_PLACE_NONE: u32 = 0;
/// In user SGPRs, from `sgpr` on.
pub const WJ_PLACE_SGPR: u32 = 1;
/// At `offset` behind the pointer in two SGPRs from `sgpr` on.
pub const WJ_PLACE_BEHIND_POINTER: u32 = 2;
/// At `offset` behind the pointer whose low half is in `sgpr`, and whose high half is `address_high`.
pub const WJ_PLACE_BEHIND_NARROW_POINTER: u32 = 3;

/// Where an input is when a wave starts.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct wj_place {
    /// A `WJ_PLACE_*`.
    pub kind: u32,
    pub sgpr: u32,
    pub offset: u32,
}

/// A dword of the push constants that is also, or only, in a user SGPR.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct wj_inline_dword {
    pub dword: u32,
    pub sgpr: u32,
}

/// An existing gfx1100 driver's own argument registers. No two inputs may share an SGPR, unless they lie behind the
/// same pointer. The binary's `workgroup_id_sgpr` says where the hardware's own SGPRs start.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct wj_arguments {
    pub struct_size: usize,
    /// Where each set's address is, by set number.
    pub sets: *const wj_place,
    pub set_count: usize,
    pub inline_push_constants: *const wj_inline_dword,
    pub inline_push_constant_count: usize,
    pub user_sgprs: u32,
    /// The high half of every 32-bit pointer and address.
    pub address_high: u32,
    /// 4 or 8: the size of a set's address.
    pub set_address_bytes: u32,
    /// Behind a pointer, or nowhere.
    pub push_constants: wj_place,
    /// Behind a pointer, or nowhere.
    pub dynamic_descriptors: wj_place,
    /// Three consecutive dwords.
    pub group_counts: wj_place,
    /// A draw's inputs. A vertex wave's user SGPR 0 is s8, and its s[0:1] point to RADV's ring table.
    pub base_vertex: wj_place,
    pub first_instance: wj_place,
    pub draw_index: wj_place,
    pub view_index: wj_place,
    /// Behind a pointer, or nowhere: the table of `wj_write_vertex_buffer_descriptor`s.
    pub vertex_descriptors: wj_place,
    pub reserved: u32,
}

/// The one sampler of all the descriptors of a `WJ_BINDING_DESCRIPTORS`. It goes into the code, and need not be in the
/// set.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct wj_immutable_sampler {
    pub set: u32,
    pub binding: u32,
    pub descriptor: [u32; 4],
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct wj_layout {
    pub struct_size: usize,
    /// In any order.
    pub bindings: *const wj_binding,
    pub binding_count: usize,
    /// Null gives the shader a pointer to a `wj_root_block`.
    pub arguments: *const wj_arguments,
    pub immutable_samplers: *const wj_immutable_sampler,
    pub immutable_sampler_count: usize,
}
size_tagged!(wj_arguments since base_vertex, wj_layout since immutable_samplers);

/// By `WJ_BINDING_*`.
pub(crate) const BINDING_KINDS: [BindingKind; 5] = [
    BindingKind::Descriptors,
    BindingKind::InlineBytes,
    BindingKind::DynamicBuffer,
    BindingKind::BufferAddress,
    BindingKind::DynamicBufferAddress,
];

pub(crate) unsafe fn read_layout(layout: *const wj_layout) -> Result<Layout> {
    // SAFETY: the header's contract.
    let (given, samplers, arguments) = unsafe {
        let layout = tagged(layout, "layout")?;
        let arguments = (!layout.arguments.is_null()).then(|| read_arguments(layout.arguments));
        let samplers = items(layout.immutable_samplers, layout.immutable_sampler_count, "immutable_samplers")?;
        (items(layout.bindings, layout.binding_count, "bindings")?, samplers, arguments.transpose()?)
    };
    let mut bindings = memory::with_capacity(given.len())?;
    for &wj_binding { set, binding, kind, count, offset, stride, sampler_offset } in given {
        let kind = choose(kind, &BINDING_KINDS, "wj_binding.kind")?;
        bindings.push(Binding::new(set, binding, kind, count).at(offset, stride).with_sampler_offset(sampler_offset));
    }
    bindings.sort_unstable_by_key(|binding| (binding.set, binding.binding));
    for &wj_immutable_sampler { set, binding, descriptor } in samplers {
        let found = bindings.binary_search_by_key(&(set, binding), |binding| (binding.set, binding.binding));
        let found = found.ok().map(|index| &mut bindings[index]).filter(|found| found.kind == BindingKind::Descriptors);
        let misplaced = || invalid(format!("set {set}, binding {binding} cannot take an immutable sampler"));
        found.ok_or_else(misplaced)?.kind = BindingKind::ImmutableSampler(descriptor);
    }
    Ok(Layout::new(bindings).with_arguments(arguments))
}

unsafe fn read_arguments(arguments: *const wj_arguments) -> Result<Arguments> {
    // SAFETY: the header's contract.
    let (given, sets, inline_dwords) = unsafe {
        let given = tagged(arguments, "arguments")?;
        let inline_dwords =
            items(given.inline_push_constants, given.inline_push_constant_count, "inline_push_constants");
        (given, items(given.sets, given.set_count, "sets")?, inline_dwords?)
    };
    memory::ensure(size_of_val(sets).saturating_add(size_of_val(inline_dwords)).saturating_mul(4))?;
    known_flags(given.reserved, 0, "reserved")?;
    let narrow = given.set_address_bytes == 4;
    if !narrow && given.set_address_bytes != 8 && !sets.is_empty() {
        return Err(invalid(format!("`set_address_bytes` is {}, not 4 or 8", given.set_address_bytes)));
    }
    let set_address = |place: &wj_place| Ok(read_place(place)?.map(|place| SetAddress { place, narrow }));
    let inline_dword = |given: &wj_inline_dword| {
        Ok(InlineDword { dword: byte(given.dword, "dword")?, sgpr: byte(given.sgpr, "sgpr")? })
    };
    let memory = |place: &wj_place, name: &str| match read_place(place)? {
        Some(Place::Memory(memory)) => Ok(Some(memory)),
        Some(Place::Sgpr(_)) => Err(invalid(format!("`{name}` must be behind a pointer"))),
        None => Ok(None),
    };
    let mut arguments = Arguments::default();
    arguments.user_sgprs = byte(given.user_sgprs, "user_sgprs")?;
    arguments.address_high = given.address_high;
    arguments.sets = sets.iter().map(set_address).collect::<Result<_>>()?;
    arguments.push_constants = memory(&given.push_constants, "push_constants")?;
    arguments.inline_push_constants = inline_dwords.iter().map(inline_dword).collect::<Result<_>>()?;
    arguments.dynamic_descriptors = memory(&given.dynamic_descriptors, "dynamic_descriptors")?;
    arguments.group_counts = read_place(&given.group_counts)?;
    arguments.draw.base_vertex = read_place(&given.base_vertex)?;
    arguments.draw.first_instance = read_place(&given.first_instance)?;
    arguments.draw.draw_index = read_place(&given.draw_index)?;
    arguments.draw.view_index = read_place(&given.view_index)?;
    arguments.draw.vertex_descriptors = memory(&given.vertex_descriptors, "vertex_descriptors")?;
    Ok(arguments)
}

fn read_place(&wj_place { kind, sgpr, offset }: &wj_place) -> Result<Option<Place>> {
    let sgpr = byte(sgpr, "sgpr")?;
    let behind = |narrow: bool| Some(Place::Memory(Memory { sgpr, narrow, offset }));
    choose(kind, &[None, Some(Place::Sgpr(sgpr)), behind(false), behind(true)], "wj_place.kind")
}

fn byte(value: u32, name: &str) -> Result<u8> {
    value.try_into().map_err(|_| invalid(format!("`{name}` cannot be {value}")))
}
