//! Drops the instructions whose results nothing reads, and puts deferred ones in their places.
//! One backward walk is enough, because what a loop carries round counts as read.

use crate::codegen::code::{Function, Inst, Operand};
use crate::support::List;

pub struct Pruner<T> {
    /// Registers that a back edge may write after their readers.
    pub carried: List<Operand>,
    /// Instructions that belong before the one at an earlier position.
    pub deferred: List<(u32, Inst<T>)>,
    is_read: List<bool>,
}

impl<T> Default for Pruner<T> {
    fn default() -> Self {
        Self { carried: List::new(), deferred: List::new(), is_read: List::new() }
    }
}

impl<T: Copy> Pruner<T> {
    pub fn clear(&mut self) {
        self.carried.clear();
        self.deferred.clear();
    }

    /// `keeps` judges an instruction and marks what it reads, in a table that has an entry for each
    /// unit and then `cells` more, which are the back end's own.
    #[inline]
    pub fn run(
        &mut self,
        code: &mut Function<T>,
        cells: usize,
        mut keeps: impl FnMut(&Inst<T>, &[Operand], &mut [bool]) -> bool,
    ) {
        self.is_read.reset(code.register_of.len() + cells, false);
        self.carried.iter().for_each(|register| self.is_read[register.units()].fill(true));
        self.deferred.sort_by_key(|entry| entry.0);
        // What stays gathers at the end, where the deferred ones have made room.
        let mut end = code.insts.len();
        code.insts.extend(self.deferred.iter().map(|entry| entry.1));
        let mut kept = code.insts.len();
        let (insts, operands, is_read) = (&mut code.insts[..], &code.operands[..], &mut self.is_read[..]);
        for block in code.blocks.iter_mut().rev() {
            let start = block.first_inst as usize;
            for at in (start..end).rev() {
                let mut from = at;
                loop {
                    let stays = keeps(&insts[from], &operands[insts[from].operands()], is_read);
                    insts[kept - 1] = insts[from];
                    kept -= usize::from(stays);
                    let Some((_, deferred)) = self.deferred.pop_if(|entry| entry.0 as usize == at) else { break };
                    from = kept - 1;
                    insts[from] = deferred;
                }
            }
            (block.first_inst, end) = (kept as u32, start);
        }
        code.insts.drain(..kept);
        code.blocks.iter_mut().for_each(|block| block.first_inst -= kept as u32);
    }
}
