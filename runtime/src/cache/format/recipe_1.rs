//! Reads the recipes of format 1, which knew only compute shaders. It spells out every field, so that the types are
//! free to grow.

use crate::codec::Codec;
use crate::layout::{Arguments, Binding, BindingKind, InlineDword, Memory, Place, SetAddress};
use crate::{Layout, Module, Request, SpecValue};

type Input<'a, 'bytes> = &'a mut &'bytes [u8];

pub fn read(mut recipe: &[u8]) -> Option<Request> {
    let input = &mut recipe;
    let module = Module::from_digest(take(input)?);
    let entry = take(input)?;
    let specialization = list(input, |input| Some(SpecValue { id: take(input)?, bits: take(input)? }))?;
    let layout = optional(input, layout)?;

    let mut request = Request::new(module, take(input)?);
    (request.entry, request.specialization, request.layout) = (entry, specialization, layout);
    let options = &mut request.options;
    options.subgroup.required_size = take(input)?;
    [options.robustness.storage_buffers, options.robustness.uniform_buffers, options.robustness.images] = take(input)?;
    options.disabled = take(input)?;
    [options.registers.scalar, options.registers.vector] = take(input)?;
    Some(request)
}

fn layout(input: Input) -> Option<Layout> {
    Some(Layout::new(list(input, binding)?).with_arguments(optional(input, arguments)?))
}

fn binding(input: Input) -> Option<Binding> {
    const KINDS: [BindingKind; 3] = [BindingKind::Descriptors, BindingKind::InlineBytes, BindingKind::DynamicBuffer];
    let [set, binding] = take(input)?;
    let kind = *KINDS.get(usize::from(u8::take(input)?))?;
    let [count, offset, stride, sampler_offset] = take(input)?;
    Some(Binding::new(set, binding, kind, count).at(offset, stride).with_sampler_offset(sampler_offset))
}

fn arguments(input: Input) -> Option<Arguments> {
    let set_address = |input: Input| Some(SetAddress { place: place(input)?, narrow: take(input)? });
    let inline_dword = |input: Input| Some(InlineDword { dword: take(input)?, sgpr: take(input)? });
    let mut arguments = Arguments::default();
    arguments.user_sgprs = take(input)?;
    arguments.address_high = take(input)?;
    arguments.sets = list(input, |input| optional(input, set_address))?;
    arguments.push_constants = optional(input, memory)?;
    arguments.inline_push_constants = list(input, inline_dword)?;
    arguments.dynamic_descriptors = optional(input, memory)?;
    arguments.group_counts = optional(input, place)?;
    Some(arguments)
}

fn place(input: Input) -> Option<Place> {
    if take(input)? { memory(input).map(Place::Memory) } else { take(input).map(Place::Sgpr) }
}

fn memory(input: Input) -> Option<Memory> {
    Some(Memory { sgpr: take(input)?, narrow: take(input)?, offset: take(input)? })
}

fn take<T: Codec>(input: Input) -> Option<T> {
    T::take(input)
}

fn optional<T>(input: Input, item: impl Fn(Input) -> Option<T>) -> Option<Option<T>> {
    if take(input)? { item(input).map(Some) } else { Some(None) }
}

fn list<T>(input: Input, item: impl Fn(Input) -> Option<T>) -> Option<Vec<T>> {
    (0..u32::take(input)?).map(|_| item(input)).collect()
}
