//! A request as bytes: its recipe, from which any later release can compile it again, and its key.

use super::{Graphics, Key, Module, Request};
use crate::codec::Codec;
use crate::vulkan::PipelineState;
use crate::{IDENTITY, Options, Stage};

impl Request {
    pub(crate) fn key(&self) -> Key {
        let mut bytes = Vec::with_capacity(1024);
        IDENTITY.put(&mut bytes);
        self.stage().put(&mut bytes);
        self.graphics.iter().for_each(|graphics| graphics.state.put(&mut bytes));
        self.leaves_samples_open().put(&mut bytes);
        for stage in self.stages() {
            // Requiring the size that the target has anyway changes nothing.
            let Options { subgroup, target, .. } = stage.options;
            stage.put_stage(subgroup.required_size.filter(|&size| size != target.default_wave_size()), &mut bytes);
        }
        blake3::hash(&bytes).into()
    }

    fn put_stage(&self, required_size: Option<u32>, out: &mut Vec<u8>) {
        self.module.digest().put(out);
        self.entry.put(out);
        self.specialization.put(out);
        self.layout.put(out);
        self.options.target.put(out);
        required_size.put(out);
        self.options.robustness.put(out);
        self.options.disabled.put(out);
        self.options.registers.put(out);
    }

    fn take_stage(input: &mut &[u8]) -> Option<Self> {
        let module = Module::from_digest(Codec::take(input)?);
        let (entry, specialization, layout) = (Codec::take(input)?, Codec::take(input)?, Codec::take(input)?);
        let mut options = Options::new(Codec::take(input)?);
        options.subgroup.required_size = Codec::take(input)?;
        options.robustness = Codec::take(input)?;
        options.disabled = Codec::take(input)?;
        options.registers = Codec::take(input)?;
        Some(Self { module, entry, specialization, layout, options, graphics: None })
    }
}

/// A recipe has only the digests of its modules.
impl Codec for Request {
    fn put(&self, out: &mut Vec<u8>) {
        self.put_stage(self.options.subgroup.required_size, out);
        self.stage().put(out);
        if let Some(Graphics { next, given, .. }) = self.graphics.as_deref() {
            given.put(out);
            next.is_some().put(out);
            next.iter().for_each(|next| next.put_stage(next.options.subgroup.required_size, out));
        }
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        let (first, stage) = (Self::take_stage(input)?, Stage::take(input)?);
        if stage == Stage::Compute {
            return Some(first);
        }
        let given: Option<PipelineState> = Codec::take(input)?;
        let next = if bool::take(input)? { Some(Self::take_stage(input)?) } else { None };
        first.followed_by(stage, next, given.as_ref()).ok()
    }
}
