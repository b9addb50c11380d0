//! What to compile.

use super::{Binding, Owned, SpecValue, Target, output};
use crate::error::Result;
use ash::vk::{self, ShaderStageFlags as Stages};
use std::ffi::CStr;
use std::ptr;
use std::sync::Arc;
use wavejit::*;

pub use wavejit::{WJ_STATE_ALPHA_TO_COVERAGE, WJ_STATE_ALPHA_TO_ONE, WJ_STATE_LOGIC_OP, WJ_STATE_RASTERIZER_DISCARD};
pub use wavejit::{
    wj_color_attachment as ColorAttachment, wj_pipeline_state as PlainState, wj_vertex_binding as VertexBinding,
};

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

pub struct Request<'a> {
    /// A compute or a vertex shader.
    pub first: Shader<'a>,
    pub fragment: Option<Shader<'a>>,
    pub state: Option<GraphicsState<'a>>,
    pub bindings: &'a [Binding],
    pub target: Target,
}

pub struct Shader<'a> {
    pub stage: Stages,
    pub module: Arc<Module>,
    pub entry: &'a CStr,
    pub specialization: Vec<SpecValue>,
    /// 0 is the target's default.
    pub required_subgroup_size: u32,
    /// From `RobustFeatures::robustness`.
    pub robustness: u32,
}

pub struct GraphicsState<'a> {
    /// Its pointers are not used.
    pub plain: PlainState,
    pub bindings: Vec<VertexBinding>,
    pub attributes: &'a [vk::VertexInputAttributeDescription],
    pub colors: Vec<ColorAttachment>,
    pub dynamic: &'a [vk::DynamicState],
}

impl Shader<'_> {
    /// If so, AMD vertex code wants a descriptor for each attribute.
    pub fn fetches_robustly(&self) -> bool {
        self.robustness & WJ_ROBUST_STORAGE_BUFFERS != 0
    }
}

impl Request<'_> {
    /// Every pointer in what `call` is given stays valid until it returns.
    pub(super) fn lend<T>(&self, call: impl FnOnce(&wj_request) -> T) -> T {
        let layout =
            wj_layout { bindings: self.bindings.as_ptr(), binding_count: self.bindings.len(), ..Default::default() };
        let describe = |shader: &Shader<'_>| wj_request {
            module: shader.module.0.object,
            entry: shader.entry.as_ptr(),
            specialization: shader.specialization.as_ptr(),
            specialization_count: shader.specialization.len(),
            layout: &layout,
            target: self.target.id(),
            stage: match shader.stage {
                Stages::VERTEX => WJ_STAGE_VERTEX,
                Stages::FRAGMENT => WJ_STAGE_FRAGMENT,
                _ => WJ_STAGE_COMPUTE,
            },
            required_subgroup_size: shader.required_subgroup_size,
            robustness: shader.robustness,
            ..Default::default()
        };
        let fragment = self.fragment.as_ref().map(describe);
        let state = self.state.as_ref().map(|state| wj_pipeline_state {
            vertex_bindings: state.bindings.as_ptr(),
            vertex_binding_count: state.bindings.len(),
            vertex_attributes: state.attributes.as_ptr().cast(),
            vertex_attribute_count: state.attributes.len(),
            colors: state.colors.as_ptr(),
            color_count: state.colors.len(),
            dynamic_states: state.dynamic.as_ptr().cast(),
            dynamic_state_count: state.dynamic.len(),
            ..state.plain
        });
        call(&wj_request {
            next_stage: fragment.as_ref().map_or(ptr::null(), ptr::from_ref),
            state: state.as_ref().map_or(ptr::null(), ptr::from_ref),
            ..describe(&self.first)
        })
    }
}
