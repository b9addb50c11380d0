//! The middle end. Each pass reads `Context::old` and says whether it built a new body in `Context::out`;
//! one that finds nothing to do builds nothing.

pub mod link;
pub mod lower;
pub mod mask;
pub mod optimize;

use crate::analysis::nest::Nest;
use crate::ir::{Body, Builder, Care, Rewriter, Successor};
use crate::support::List;

/// What a pass works on.
pub struct Context<'a> {
    pub old: &'a Body,
    pub out: &'a mut Builder,
    /// Describes `old` right after `uniformity`; other passes compute it when they need it.
    pub nest: &'a mut Nest,
    pub map: &'a mut List<Successor>,
}

impl Context<'_> {
    pub fn rewriter(&mut self, care: Care) -> Rewriter<'_> {
        Rewriter::new(self.old, self.out, self.map, care)
    }
}
