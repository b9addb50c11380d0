//! Drops the instructions whose results nothing reads, in one walk from the end.

use super::Selector;
use crate::machine::{File, Opcode, Operand};
use crate::target::rdna3::isa::{Format, READS_SCC, WRITES_EXEC, WRITES_SCC, flag};
use crate::target::rdna3::operand::NULL;
use std::hint::select_unpredictable;

impl Selector<'_> {
    pub(super) fn prune(&mut self) {
        let (code, needed) = (&mut *self.code, &mut self.tables.needed);
        // A last entry takes the marks of what is no register, which spares a branch.
        let units = code.register_of.len();
        needed.reset(units + 1, false);
        // A back edge writes these after their readers.
        self.tables.phis.iter().for_each(|phi| needed[phi.units()].fill(true));
        let mut scc_needed = false;
        let (mut kept, mut end) = (code.insts.len(), code.insts.len());
        for block in (0..code.blocks.len()).rev() {
            let start = code.blocks[block].first_inst as usize;
            for at in (start..end).rev() {
                let inst = code.insts[at];
                let operands = &code.operands[inst.operands()];
                let is_needed = |result: &Operand| {
                    if result.is_allocated() {
                        needed[result.value as usize] || needed[result.units()].contains(&true)
                    } else {
                        result.value != NULL || result.file != File::Scalar
                    }
                };
                let stays = match inst.opcode {
                    Opcode::Target(instr) => {
                        let op = instr.op;
                        let stays = instr.has(flag::EFFECT)
                            || op.format() == Format::Sopp
                            || op.has(WRITES_EXEC)
                            || (scc_needed && op.has(WRITES_SCC))
                            || operands[..op.results()].iter().any(is_needed);
                        if stays {
                            scc_needed = op.has(READS_SCC) || (scc_needed && !op.has(WRITES_SCC));
                        }
                        stays
                    }
                    _ => is_needed(&operands[0]),
                };
                if stays {
                    for operand in operands {
                        let first = select_unpredictable(operand.reads(), operand.value as usize, units);
                        needed[first] = true;
                        if operand.count > 1 && operand.reads() {
                            needed[operand.units()].fill(true);
                        }
                    }
                    kept -= 1;
                    code.insts[kept] = inst;
                }
            }
            (code.blocks[block].first_inst, end) = (kept as u32, start);
        }
        code.insts.drain(..kept);
        code.blocks.iter_mut().for_each(|block| block.first_inst -= kept as u32);
    }
}
