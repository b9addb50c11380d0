//! The bytes of recipes and binaries, as `docs/cache.md` describes them: fields in order, little-endian.

use crate::vulkan::{ColorAttachment, PipelineState, VertexAttribute, VertexBinding};
use wavejit_compiler::format::Numeric;
use wavejit_compiler::host::{Capture, Steps, VertexRecord};
use wavejit_compiler::layout::{
    Arguments, Binding, BindingKind, DrawArguments, InlineDword, Memory, Place, SetAddress,
};
use wavejit_compiler::state::{Attribute, Blend, Channels, Color, DepthFormat, Equation, State};
use wavejit_compiler::{
    Binary, Layout, Metadata, Part, PassSet, Register, RegisterLimits, Robustness, SpecValue, Stage, Statistics, Target,
};

pub trait Codec: Sized {
    fn put(&self, out: &mut Vec<u8>);

    /// Takes a value off the front of `input`, or finds that there is none.
    fn take(input: &mut &[u8]) -> Option<Self>;

    fn put_all(items: &[Self], out: &mut Vec<u8>) {
        items.iter().for_each(|item| item.put(out));
    }

    fn take_all(count: usize, input: &mut &[u8]) -> Option<Vec<Self>> {
        (0..count).map(|_| Self::take(input)).collect()
    }
}

pub fn put_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    (bytes.len() as u32).put(out);
    out.extend_from_slice(bytes);
}

pub fn take_bytes<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = u32::take(input)?;
    input.split_off(..length as usize)
}

impl Codec for u8 {
    fn put(&self, out: &mut Vec<u8>) {
        out.push(*self);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        input.split_off_first().copied()
    }

    fn put_all(items: &[Self], out: &mut Vec<u8>) {
        out.extend_from_slice(items);
    }

    fn take_all(count: usize, input: &mut &[u8]) -> Option<Vec<Self>> {
        input.split_off(..count).map(<[u8]>::to_vec)
    }
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Codec for $number {
            fn put(&self, out: &mut Vec<u8>) {
                out.extend_from_slice(&self.to_le_bytes());
            }

            fn take(input: &mut &[u8]) -> Option<Self> {
                Some(Self::from_le_bytes(input.split_off(..size_of::<Self>())?.try_into().ok()?))
            }
        }
    )*};
}
numbers!(u16, u32, u64, f32);

impl Codec for bool {
    fn put(&self, out: &mut Vec<u8>) {
        out.push(u8::from(*self));
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        [false, true].get(usize::from(u8::take(input)?)).copied()
    }
}

impl<T: Codec> Codec for Option<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.is_some().put(out);
        T::put_all(self.as_slice(), out);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        if bool::take(input)? { T::take(input).map(Some) } else { Some(None) }
    }
}

impl<T: Codec> Codec for Vec<T> {
    fn put(&self, out: &mut Vec<u8>) {
        (self.len() as u32).put(out);
        T::put_all(self, out);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        T::take_all(u32::take(input)? as usize, input)
    }
}

impl<T: Codec + Copy + Default, const N: usize> Codec for [T; N] {
    fn put(&self, out: &mut Vec<u8>) {
        T::put_all(self, out);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        let mut items = [T::default(); N];
        for item in &mut items {
            *item = T::take(input)?;
        }
        Some(items)
    }
}

impl Codec for String {
    fn put(&self, out: &mut Vec<u8>) {
        put_bytes(self.as_bytes(), out);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        Self::from_utf8(Vec::take(input)?).ok()
    }
}

// Targets and passes go by name, so that a recipe outlives changes to their enums.

impl Codec for Target {
    fn put(&self, out: &mut Vec<u8>) {
        put_bytes(self.name().as_bytes(), out);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        let name = take_bytes(input)?;
        Self::ALL.iter().copied().find(|target| target.name().as_bytes() == name)
    }
}

impl Codec for PassSet {
    fn put(&self, out: &mut Vec<u8>) {
        self.iter().map(|switch| switch.name()).collect::<Vec<_>>().join(",").put(out);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        String::take(input)?.parse().ok()
    }
}

/// A variant goes by its place in the list here, so new ones come last.
macro_rules! enums {
    ($($name:ident { $($variant:ident),* })*) => {$(
        impl Codec for $name {
            fn put(&self, out: &mut Vec<u8>) {
                out.push([$(Self::$variant),*].iter().position(|variant| variant == self).expect("it is listed") as u8);
            }

            fn take(input: &mut &[u8]) -> Option<Self> {
                [$(Self::$variant),*].get(usize::from(u8::take(input)?)).copied()
            }
        }
    )*};
}

enums! {
    Stage { Compute, Vertex, Fragment }
    Numeric { Unorm, Snorm, Uint, Sint, Uscaled, Sscaled, Float, Srgb, SharedExponent }
    DepthFormat { Unorm16, Unorm24, Float32 }
}

impl Codec for BindingKind {
    fn put(&self, out: &mut Vec<u8>) {
        out.push(PLAIN_BINDING_KINDS.iter().position(|kind| kind == self).map_or(IMMUTABLE_SAMPLER, |n| n as u8));
        if let Self::ImmutableSampler(words) = self {
            words.put(out);
        }
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        match u8::take(input)? {
            IMMUTABLE_SAMPLER => Codec::take(input).map(Self::ImmutableSampler),
            plain => PLAIN_BINDING_KINDS.get(usize::from(plain)).copied(),
        }
    }
}

const PLAIN_BINDING_KINDS: [BindingKind; 5] = {
    use BindingKind::*;
    [Descriptors, InlineBytes, DynamicBuffer, BufferAddress, DynamicBufferAddress]
};
const IMMUTABLE_SAMPLER: u8 = 0xff;

impl Codec for Place {
    fn put(&self, out: &mut Vec<u8>) {
        matches!(self, Self::Memory(_)).put(out);
        match self {
            Self::Sgpr(sgpr) => sgpr.put(out),
            Self::Memory(memory) => memory.put(out),
        }
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        if bool::take(input)? { Memory::take(input).map(Self::Memory) } else { u8::take(input).map(Self::Sgpr) }
    }
}

impl Codec for Statistics {
    fn put(&self, out: &mut Vec<u8>) {
        self.iter().for_each(|(_, value)| value.put(out));
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        Self::from_values(&<[u64; Statistics::NAMES.len()]>::take(input)?)
    }
}

/// Only the compiler can name all the fields of these at once, so a debug build checks that none is missing here.
macro_rules! growing_structs {
    ($($name:ident = $blank:expr => { $($field:ident),* })*) => {$(
        impl Codec for $name {
            fn put(&self, out: &mut Vec<u8>) {
                let start = out.len();
                $(self.$field.put(out);)*
                debug_assert_eq!(Self::take(&mut &out[start..]).as_ref(), Some(self), "the codec lacks a field");
            }

            fn take(input: &mut &[u8]) -> Option<Self> {
                let mut taken = $blank;
                $(taken.$field = Codec::take(input)?;)*
                Some(taken)
            }
        }
    )*};
}

/// A field that is added to one of these structs does not compile until it is listed here.
macro_rules! structs {
    ($($name:ident { $($field:ident),* })*) => {$(
        impl Codec for $name {
            fn put(&self, out: &mut Vec<u8>) {
                $(self.$field.put(out);)*
            }

            fn take(input: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: Codec::take(input)?),* })
            }
        }
    )*};
}

// Later versions read these in recipes: a change needs a new cache format.
structs! {
    SpecValue { id, bits }
    RegisterLimits { scalar, vector }
    SetAddress { place, narrow }
    Memory { sgpr, narrow, offset }
    InlineDword { dword, sgpr }
    PipelineState {
        vertex_bindings, vertex_attributes, topology, polygon_mode, rasterizer_discard, view_mask, samples,
        min_sample_shading, alpha_to_coverage, alpha_to_one, colors, logic_op, depth_format, stencil_format,
        dynamic_states, library_parts
    }
    VertexBinding { binding, input_rate, divisor }
    VertexAttribute { location, binding, format, offset }
    ColorAttachment { format, blend_enable, color_blend, alpha_blend, write_mask }
}

growing_structs! {
    Robustness = Self::default() => { storage_buffers, uniform_buffers, images }
    Layout = Self::default() => { bindings, arguments }
    Binding = Self::new(0, 0, BindingKind::Descriptors, 0) => { set, binding, kind, count, offset, stride, sampler_offset }
    Arguments = Self::default() => {
        user_sgprs, address_high, sets, push_constants, inline_push_constants, dynamic_descriptors, group_counts,
        draw
    }
    DrawArguments = Self::default() => { base_vertex, first_instance, draw_index, view_index, vertex_descriptors }
}

// Only the compiler that wrote these reads them or hashes them into keys, so they may change freely.
structs! {
    Binary { bytes, metadata, statistics }
    Capture { place, buffer, offset, stride }
    Register { address, value }
    Part { target, stage, wave_size, slots, kills, is_robust, arguments, early_tests, writes_memory, per_sample }
    State {
        attributes, draws_points, multiview, linked_later, samples, sample_shading, alpha_to_coverage, alpha_to_one,
        colors, logic_op, depth, has_stencil, needs_prolog, needs_epilog
    }
    Attribute { location, buffer, offset, format, divisor }
    Color { format, write_mask, blend }
    Channels { bits, numeric, order }
    Blend { color, alpha }
    Equation { source, destination, op }
}

growing_structs! {
    Metadata = Self::new(Target::Gfx1100) => {
        target, entry, code_bytes, constant_bytes, wave_size, workgroup_size, shared_bytes, scratch_bytes, rsrc,
        root_copies, workspace_bytes, stage, registers, per_sample, only_samples, record, varyings, inputs,
        missing_part, steps, tests_early, is_opaque
    }
    VertexRecord = Self::default() => {
        dwords, point_size, layer, viewport, distances, clip_distances, cull_distances, captures
    }
    Steps = Self::default() => { starts, rows }
}
