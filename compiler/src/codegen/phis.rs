//! The copies that give parameters and results their values.

use crate::codegen::code::{Function, Operand};
use smallvec::SmallVec;

/// Pairs of a register and what goes there.
pub type Moves = SmallVec<[(Operand, Operand); 16]>;

/// Makes the moves as if all at once.
pub fn copy_all<T: Copy>(code: &mut Function<T>, moves: &mut [(Operand, Operand)]) {
    // Sources that an earlier copy would overwrite are saved first; most of these coalesce.
    let mut written: SmallVec<[(u32, usize); 16]> = moves.iter().map(|pair| pair.0.value).zip(0..).collect();
    written.sort_unstable();
    for index in 1..moves.len() {
        let from = moves[index].1;
        let nearest = written.partition_point(|&(unit, _)| unit <= from.value).checked_sub(1).map(|at| written[at].1);
        if from.is_allocated() && nearest.is_some_and(|writer| writer < index && moves[writer].0.overlaps(from)) {
            moves[index].1 = code.register(from.file, from.count.into());
            code.copy(moves[index].1, from);
        }
    }
    moves.iter().filter(|(to, from)| to != from).for_each(|&(to, from)| code.copy(to, from));
}
