//! What to compile.

use super::{Error, ErrorKind, Layout, Options, Result, State, Target};

/// One shader.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// A SPIR-V binary in either byte order.
    pub module: &'a [u8],
    /// `None` takes the module's only entry point for the stage.
    pub entry: Option<&'a str>,
    pub specialization: &'a [SpecValue],
    /// `None` packs the bindings that the module declares.
    pub layout: Option<&'a Layout>,
    pub options: Options,
}

impl<'a> Request<'a> {
    pub fn new(module: &'a [u8], target: Target) -> Self {
        Self { module, entry: None, specialization: &[], layout: None, options: Options::new(target) }
    }
}

/// A vertex shader, a fragment shader, or both. Each has its own layout and options, for one machine.
#[derive(Clone, Copy, Debug)]
pub struct GraphicsRequest<'a> {
    pub vertex: Option<Request<'a>>,
    pub fragment: Option<Request<'a>>,
    pub state: &'a State,
}

impl<'a> GraphicsRequest<'a> {
    /// Refuses a request that contradicts itself, and otherwise gives its first shader.
    pub(crate) fn check(&self) -> Result<&Request<'a>> {
        let invalid = |message: &str| Error::new(ErrorKind::InvalidRequest, message);
        let first =
            self.vertex.as_ref().or(self.fragment.as_ref()).ok_or_else(|| invalid("the request has no shader"))?;
        if self.fragment.is_some_and(|fragment| fragment.options.target.chip() != first.options.target.chip()) {
            return Err(invalid("the two shaders are for different machines"));
        }
        self.state.contradiction().map_or(Ok(first), |message| Err(invalid(message)))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stage {
    #[default]
    Compute,
    Vertex,
    Fragment,
}

impl Stage {
    pub fn name(self) -> &'static str {
        match self {
            Self::Compute => "compute",
            Self::Vertex => "vertex",
            Self::Fragment => "fragment",
        }
    }
}

/// The raw bits of one specialization constant. Ids that the module lacks are ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SpecValue {
    pub id: u32,
    pub bits: u64,
}
