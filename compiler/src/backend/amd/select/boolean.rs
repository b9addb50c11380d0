//! Comparisons and logic on lane masks, and their way into SCC.

use super::Selector;
use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::isa::{Instr, Mnemonic};
use crate::backend::amd::operand::VCC;
use crate::codegen::code::{File, Operand, Place, Role};
use crate::ir::{Float, Inst, Op, Relation, Sign, Ty, Value};

/// How far logic on scalar comparisons is followed to see that a mask is all zeros or all ones.
const MAX_DEPTH: u32 = 4;

impl Selector<'_> {
    pub(super) fn boolean(&mut self, at: Value, inst: &Inst) -> Operand {
        let [a, b, c] = inst.args;
        let mask = match inst.op {
            Op::Copy => return self.source(a),
            _ if self.is_scalar_comparison(inst) => {
                self.set_scc(at);
                return self.mask_op(s_cselect_b32, &[self.mask_constant(true), self.mask_constant(false)]);
            }
            Op::ICmp(..) | Op::FCmp(..) => {
                let result = self.new_mask();
                self.compare_into(result, inst.op, inst);
                return result;
            }
            Op::Not => {
                let mask = self.source(a);
                self.mask_op(s_not_b32, &[mask])
            }
            Op::Select => {
                let [condition, then, otherwise] = [a, b, c].map(|value| self.source(value));
                let sides = [
                    self.mask_op(s_and_b32, &[then, condition]),
                    self.mask_op(s_and_not1_b32, &[otherwise, condition]),
                ];
                self.mask_op(s_or_b32, &sides)
            }
            op => {
                let inverted = |value| self.body.args_of(value, Op::Not).map(|args| args[0]).filter(|_| op != Op::Xor);
                let (plain, with_not) = match op {
                    Op::And => (s_and_b32, s_and_not1_b32),
                    Op::Or => (s_or_b32, s_or_not1_b32),
                    _ => (s_xor_b32, s_xor_b32),
                };
                let (op, operands) = match (inverted(a), inverted(b)) {
                    (_, Some(b)) => (with_not, [a, b]),
                    (Some(a), _) => (with_not, [b, a]),
                    _ => (plain, [a, b]),
                };
                let sources = operands.map(|value| self.source(value));
                self.mask_op(op, &sources)
            }
        };
        // SCC now says whether any bit is set.
        if self.is_solid(at, MAX_DEPTH) {
            self.scc = at;
        }
        mask
    }

    /// A register for a vector instruction's lane mask. The short encodings need it to be VCC.
    pub(super) fn new_mask(&mut self) -> Operand {
        let mask = self.code.register(File::Scalar, self.mask_dwords());
        self.code.place(mask, Place::Prefer(VCC));
        mask
    }

    pub(super) fn mask_op(&mut self, op: Mnemonic, sources: &[Operand]) -> Operand {
        self.salu(self.for_masks(op), self.mask_dwords(), sources)
    }

    pub(super) fn is_scalar_comparison(&self, inst: &Inst) -> bool {
        let fits =
            |relation| self.body.ty(inst.args[0]) == Ty::B32 || relation == Relation::EQ || relation == Relation::NE;
        matches!(inst.op, Op::ICmp(_, relation) if self.is_scalar(inst) && fits(relation))
    }

    /// Whether a mask is all zeros or all ones, inactive lanes included.
    fn is_solid(&self, value: Value, depth: u32) -> bool {
        let Some(inst) = self.body.def(value) else { return true };
        match inst.op {
            Op::And | Op::Or | Op::Xor | Op::Not => {
                depth > 0 && self.body.operands(inst).iter().all(|&operand| self.is_solid(operand, depth - 1))
            }
            _ => self.is_scalar_comparison(inst),
        }
    }

    /// Puts a uniform `Bool` in SCC.
    pub(super) fn set_scc(&mut self, condition: Value) {
        if self.scc == condition {
            return;
        }
        match self.body.def(condition) {
            Some(inst @ &Inst { op: Op::ICmp(sign, relation), args: [a, b, _], .. })
                if self.is_scalar_comparison(inst) =>
            {
                let op = match sign {
                    _ if self.body.ty(a) == Ty::B64 => s_cmp_u64,
                    Sign::Signed => s_cmp_i32,
                    Sign::Unsigned => s_cmp_u32,
                };
                let mut sources = [a, b].map(|value| self.source(value));
                if sources.iter().all(|source| source.role == Role::Immediate) {
                    sources[0] = self.in_sgprs(a);
                }
                self.emit(op.with(relation.0.into()), &sources);
            }
            _ => {
                let mask = self.source(condition);
                self.mask_op(s_and_b32, &[mask, self.exec()]);
            }
        }
        self.scc = condition;
    }

    /// Compares `inst`'s operands as `op` does. With EXEC as the result this is a `v_cmpx`.
    pub(super) fn compare_into(&mut self, result: Operand, op: Op, inst: &Inst) {
        let operands = [inst.args[0], inst.args[1]];
        let wide = self.body.ty(operands[0]) == Ty::B64;
        let (instr, sources): (Instr, _) = match op {
            Op::FCmp(float, relation) => {
                let op = match float {
                    Float::F16 => v_cmp_f16,
                    Float::F32 => v_cmp_f32,
                    Float::F64 => v_cmp_f64,
                };
                (op.with(relation.0.into()), operands.map(|value| self.float_source(value, float)))
            }
            Op::ICmp(sign, relation) => {
                let op = match (sign, wide) {
                    (Sign::Signed, false) => v_cmp_i32,
                    (Sign::Unsigned, false) => v_cmp_u32,
                    (Sign::Signed, true) => v_cmp_i64,
                    (Sign::Unsigned, true) => v_cmp_u64,
                };
                (op.with(relation.0.into()), operands.map(|value| self.source(value)))
            }
            _ => unreachable!("only comparisons are passed"),
        };
        self.valu_into(instr, &[result], &sources);
    }
}
