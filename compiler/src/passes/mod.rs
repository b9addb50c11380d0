//! The middle end. Each pass reads `Pass::old` and says whether it built a new body in `Pass::out`;
//! one that finds nothing to do builds nothing.

pub mod annotate;
mod division;
pub mod flatten;
pub mod hoist;
pub mod loop_select;
pub mod lower;
pub mod merge_exits;
pub mod merge_memory;
pub mod phi_cycles;
mod products;
pub mod promote;
pub mod unroll;
pub mod unswitch;

use crate::analysis::nest::Nest;
use crate::ir::{Body, Builder, Rewriter, Successor};
use crate::support::List;

/// What a pass works on.
pub struct Pass<'a> {
    pub old: &'a Body,
    pub out: &'a mut Builder,
    /// Describes `old` right after `uniformity`; other passes compute it when they need it.
    pub nest: &'a mut Nest,
    pub map: &'a mut List<Successor>,
}

impl Pass<'_> {
    pub fn rewriter(&mut self) -> Rewriter<'_> {
        Rewriter::new(self.old, self.out, self.map)
    }
}

/// Empties a side table and gives it `len` copies of `value`.
pub fn reset<T: Clone>(table: &mut Vec<T>, len: usize, value: T) {
    table.clear();
    table.resize(len, value);
}
