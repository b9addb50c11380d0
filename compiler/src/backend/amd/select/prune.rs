//! What `Pruner` keeps of gfx11 code.

use super::Selector;
use crate::backend::amd::isa::{Format, READS_SCC, WRITES_EXEC, WRITES_SCC, flag};
use crate::backend::amd::operand::NULL;
use crate::codegen::code::{File, Opcode, Operand};
use std::hint::select_unpredictable;

impl Selector<'_> {
    pub(super) fn prune(&mut self) {
        // One cell takes the marks of what is no register, which spares a branch.
        let (no_register, mut scc_needed) = (self.code.register_of.len(), false);
        self.tables.pruner.run(self.code, 1, |inst, operands, is_read| {
            let is_needed = |result: &Operand| {
                if result.is_allocated() {
                    is_read[result.value as usize] || is_read[result.units()].contains(&true)
                } else {
                    result.value != NULL || result.file != File::Scalar
                }
            };
            let stays = match inst.opcode {
                Opcode::Target(instr) => {
                    let op = instr.op;
                    let stays = operands[..op.results()].iter().any(is_needed)
                        || instr.has(flag::EFFECT)
                        || matches!(op.format(), Format::Sopp | Format::Export)
                        || op.has(WRITES_EXEC)
                        || (scc_needed && op.has(WRITES_SCC));
                    if stays && op.has(READS_SCC | WRITES_SCC) {
                        scc_needed = op.has(READS_SCC);
                    }
                    stays
                }
                _ => is_needed(&operands[0]),
            };
            for operand in if stays { operands } else { &[] } {
                is_read[select_unpredictable(operand.reads(), operand.value as usize, no_register)] = true;
                if operand.count > 1 && operand.reads() {
                    is_read[operand.units()].fill(true);
                }
            }
            stays
        });
    }
}
