//! What to compile.

use super::{Binding, GraphicsState, Owned, SpecValue, Target, output};
use crate::error::Result;
use ash::vk::ShaderStageFlags as Stages;
use std::ffi::CStr;
use std::ptr;
use std::sync::Arc;
use wavejit::*;

pub type Digest = [u8; WJ_HASH_BYTES];

/// The library hashes a module when its digest is first needed, if ever.
pub struct Module(Owned<wj_module>);

impl Module {
    pub fn new(spirv: &[u8]) -> Result<Self> {
        // SAFETY: the pointer and the size are those of a slice, which the library copies.
        Owned::new(wj_module_release, |out| unsafe { wj_module_create(spirv.as_ptr().cast(), spirv.len(), out) })
            .map(Self)
    }

    pub fn from_digest(digest: &Digest) -> Result<Self> {
        // SAFETY: a digest has the size that the header asks for.
        Owned::new(wj_module_release, |out| unsafe { wj_module_from_digest(digest.as_ptr(), out) }).map(Self)
    }

    pub fn digest(&self) -> Result<Digest> {
        // SAFETY: the module is live, and a digest has the size that the header asks for.
        output(|digest: &mut Digest| unsafe { wj_module_digest(self.0.object, digest.as_mut_ptr()) })
    }
}

pub struct Request {
    /// Of any stage, if it is alone.
    pub first: Shader,
    pub fragment: Option<Shader>,
    pub state: Option<GraphicsState>,
    pub target: Target,
}

#[derive(Clone)]
pub struct Shader {
    pub stage: Stages,
    pub module: Arc<Module>,
    pub entry: Arc<CStr>,
    pub bindings: Arc<[Binding]>,
    pub specialization: Vec<SpecValue>,
    /// 0 is the target's default.
    pub required_subgroup_size: u32,
    /// From `RobustFeatures::robustness`.
    pub robustness: u32,
}

impl Shader {
    /// If so, AMD vertex code wants a descriptor for each attribute.
    pub fn fetches_robustly(&self) -> bool {
        self.robustness & WJ_ROBUST_STORAGE_BUFFERS != 0
    }
}

pub(super) fn stage_number(stage: Stages) -> u32 {
    match stage {
        Stages::VERTEX => WJ_STAGE_VERTEX,
        Stages::FRAGMENT => WJ_STAGE_FRAGMENT,
        _ => WJ_STAGE_COMPUTE,
    }
}

impl Request {
    /// Every pointer in what `call` is given stays valid until it returns.
    pub(super) fn lend<T>(&self, call: impl FnOnce(&wj_request) -> T) -> T {
        let layout = |shader: &Shader| wj_layout {
            bindings: shader.bindings.as_ptr(),
            binding_count: shader.bindings.len(),
            ..Default::default()
        };
        let layouts = (layout(&self.first), self.fragment.as_ref().map(layout));
        let describe = |shader: &Shader, layout: &wj_layout| wj_request {
            module: shader.module.0.object,
            entry: shader.entry.as_ptr(),
            specialization: shader.specialization.as_ptr(),
            specialization_count: shader.specialization.len(),
            layout,
            target: self.target.id(),
            stage: stage_number(shader.stage),
            required_subgroup_size: shader.required_subgroup_size,
            robustness: shader.robustness,
            ..Default::default()
        };
        let fragment = self.fragment.as_ref().zip(layouts.1.as_ref()).map(|(shader, layout)| describe(shader, layout));
        let state = self.state.as_ref().map(GraphicsState::describe);
        call(&wj_request {
            next_stage: fragment.as_ref().map_or(ptr::null(), ptr::from_ref),
            state: state.as_ref().map_or(ptr::null(), ptr::from_ref),
            ..describe(&self.first, &layouts.0)
        })
    }
}
