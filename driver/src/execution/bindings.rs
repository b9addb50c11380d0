//! What is bound at one bind point. Commands share it until it changes.

use crate::error::{Error, Result};
use crate::object::descriptor::{PipelineLayout, Set};
use crate::object::pipeline::Pipeline;
use crate::wj::{self, Root};
use std::sync::Arc;

/// All that a shader is given.
#[derive(Clone, Default)]
pub struct Arguments {
    pub root: Root,
    /// Keeps alive the sets whose addresses are in `root`.
    sets: [Option<Arc<Set>>; wj::MAX_SETS],
}

impl Arguments {
    pub fn sets(&self) -> impl Iterator<Item = &Set> {
        self.sets.iter().flatten().map(Arc::as_ref)
    }
}

#[derive(Default)]
pub struct Bindings {
    pub(super) pipeline: Option<Arc<Pipeline>>,
    pub(super) arguments: Arc<Arguments>,
}

impl Bindings {
    pub(super) fn pipeline(&self) -> Result<&Arc<Pipeline>> {
        self.pipeline.as_ref().ok_or_else(|| Error::misuse("no pipeline is bound"))
    }

    /// Takes one of `dynamic_offsets` for each dynamic buffer of the set.
    pub fn bind_set(
        &mut self,
        layout: &PipelineLayout,
        index: usize,
        set: Arc<Set>,
        dynamic_offsets: &mut impl Iterator<Item = u32>,
    ) -> Result<()> {
        let arguments = Arc::make_mut(&mut self.arguments);
        for (slot, (address, size)) in (layout.set(index)?.first_dynamic..).zip(set.dynamic_buffers()) {
            let offset = dynamic_offsets.next().ok_or_else(|| Error::misuse("a dynamic buffer has no offset"))?;
            let address = if address == 0 { 0 } else { address + u64::from(offset) };
            arguments.root.set_dynamic_descriptor(slot, wj::buffer_descriptor(address, size));
        }
        arguments.root.set_address(index, set.visible().0);
        arguments.sets[index] = Some(set);
        Ok(())
    }

    /// Earlier commands keep what they saw, so `write` is given a copy of the last pushed set.
    pub fn push_descriptors(
        &mut self,
        layout: &PipelineLayout,
        index: usize,
        write: impl FnOnce(&Set) -> Result<()>,
    ) -> Result<()> {
        let set_layout = &layout.set(index)?.layout;
        let set = match &self.arguments.sets[index] {
            Some(earlier) if earlier.layout() == set_layout => earlier.duplicate()?,
            _ => Set::new(set_layout.clone(), 0, false)?,
        };
        write(&set)?;
        self.bind_set(layout, index, Arc::new(set), &mut std::iter::empty())
    }

    pub fn push_constants(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        Arc::make_mut(&mut self.arguments).root.set_push_constants(offset, bytes)
    }
}
