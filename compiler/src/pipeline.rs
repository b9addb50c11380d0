//! The passes, in order.

use crate::{Binary, Error, ErrorKind, Request, Result};

/// What a pass left behind, rendered only when asked.
pub trait Dump {
    fn text(&self) -> String;

    /// A Graphviz picture of the control flow, where the pass left IR.
    fn graph(&self) -> Option<String> {
        None
    }
}

/// Hears of each pass as it ends, to time or dump it. The last IR follows `annotate`, and the
/// assembly listing follows `encode`.
pub trait Observer {
    fn pass_finished(&mut self, name: &'static str, result: &dyn Dump);
}

impl Observer for () {
    fn pass_finished(&mut self, _: &'static str, _: &dyn Dump) {}
}

/// One worker's compiler. It keeps its buffers between shaders.
#[derive(Default)]
pub struct Compiler {}

impl Compiler {
    /// Every name that an observer can hear. A pass whose trigger is absent does not run.
    pub const PASSES: &[&str] = &["parse", "structurize", "annotate", "encode"];

    pub fn compile(&mut self, request: &Request) -> Result<Binary> {
        self.compile_observed(request, &mut ())
    }

    pub fn compile_observed(&mut self, request: &Request, _: &mut dyn Observer) -> Result<Binary> {
        let target = request.options.target.name();
        Err(Error::new(ErrorKind::Unsupported, format!("{target} has no back end yet")))
    }
}
