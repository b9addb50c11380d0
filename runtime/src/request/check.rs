//! Slips in an embedder's request that would otherwise show as a fault on the GPU, or not at all. The back end
//! checks the argument registers themselves.

use crate::layout::{Binding, BindingKind};
use crate::{Error, Layout, Result, Target};
use std::fmt;

/// Past this, a scalar load's offset turns negative.
const MAX_OFFSET: u32 = i32::MAX as u32;

/// The bindings are in ascending order.
pub fn check_layout(layout: &Layout, target: Target) -> Result<()> {
    let same_name = |pair: &&[Binding]| (pair[0].set, pair[0].binding) == (pair[1].set, pair[1].binding);
    if let Some([first, _]) = layout.bindings.windows(2).filter(|pair| pair[0] != pair[1]).find(same_name) {
        return Err(Error::invalid(format!("set {} has binding {} twice", first.set, first.binding)));
    }
    layout.bindings.iter().try_for_each(check_binding)?;
    if layout.arguments.is_some() && !target.is_gpu() {
        let name = target.name();
        return Err(Error::invalid(format!("the layout has argument registers, but {name} takes only a root block")));
    }
    Ok(())
}

/// The stages of a pipeline may differ in wave size, and in nothing else of their target.
pub fn check_one_chip(first: Target, second: Target) -> Result<()> {
    if first.chip() != second.chip() {
        return Err(Error::invalid(format!("one stage is for {}, the other for {}", first.name(), second.name())));
    }
    Ok(())
}

fn check_binding(&Binding { set, binding, kind, count, offset, stride, sampler_offset, .. }: &Binding) -> Result<()> {
    let has_descriptors = kind != BindingKind::InlineBytes;
    let fields = [
        ("offset", offset, count > 0),
        ("stride", stride, has_descriptors && count > 1),
        ("sampler offset", sampler_offset, has_descriptors && count > 0),
    ];
    let mut used = fields.into_iter().filter(|&(.., is_used)| is_used);
    used.try_for_each(|(field, bytes, _)| {
        check_offset(bytes, format_args!("set {set}, binding {binding}: the {field}"))
    })
}

fn check_offset(bytes: u32, name: fmt::Arguments) -> Result<()> {
    match bytes {
        _ if !bytes.is_multiple_of(4) => Err(Error::invalid(format!("{name} is {bytes}, not a multiple of 4"))),
        0..=MAX_OFFSET => Ok(()),
        _ => Err(Error::invalid(format!("{name} is {bytes}, which is 2 GiB or more"))),
    }
}
