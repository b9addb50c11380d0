//! Finds the products that sums may absorb. A fused product is never rounded, so every one of its
//! uses must fuse it: `x - floor(x)` would otherwise see two values of `x`.
//!
//! That depends on what else a shader computes, so nothing that an invariant output depends on is fused.

use crate::Stage;
use crate::ir::{Body, Denormals, Flags, Float, Info, Inst, Op, Rewriter, Ty, Value};
use crate::support::{IdMap, List};

#[derive(Default)]
pub struct Products {
    /// By value, with a last entry that stands for all constants: whether some use needs it rounded.
    rounded: IdMap<Value, bool>,
    /// Likewise: whether an invariant output may depend on it.
    invariant: IdMap<Value, bool>,
    /// The operands of each sum, of which it can absorb only one.
    rivals: List<[Value; 2]>,
    /// By `Float`: whether `a / b` is the product of `a` and a reciprocal.
    quotients: [bool; 3],
}

impl Products {
    pub fn find(&mut self, body: &Body, info: &Info, divides_by_reciprocal: bool) {
        self.quotients = Float::ALL.map(|float| {
            divides_by_reciprocal && float != Float::F64 && info.denormals[float as usize] == Denormals::Any
        });
        self.rounded.reset(body.len() + 1, false);
        self.rivals.clear();
        if info.stage == Stage::Vertex {
            self.round_invariants(body);
        }
        let rounded = &mut self.rounded.as_mut_slice()[..=body.len()];
        for (at, inst) in body.iter().rev() {
            let is_rounded = rounded[at.index()];
            let round = |operand: &Value| rounded[operand.index().min(body.len())] = true;
            match inst.op {
                Op::FNeg(float) if !is_rounded && !is_cast(body, inst, float) => {}
                Op::FAdd(float)
                    if may_fuse(inst)
                        && info.denormals[float as usize] != Denormals::Flush
                        && !is_cast(body, inst, float) =>
                {
                    let [a, b, _] = inst.args;
                    self.rivals.push([a, b]);
                }
                op if op.has_list() => body.operands(inst).iter().for_each(round),
                _ => inst.args.iter().for_each(round),
            }
        }
        for index in (0..self.rivals.len()).rev() {
            // The earlier one is the likelier to be shared.
            if let [Some(first), Some(second)] = self.rivals[index].map(|operand| self.product(body, operand)) {
                self.rounded[first.min(second)] = true;
            }
        }
    }

    fn round_invariants(&mut self, body: &Body) {
        self.invariant.reset(body.len() + 1, false);
        // Once one comes out of a region or of memory, so may all that earlier regions and stores take in.
        let mut is_indirect = false;
        for (at, inst) in body.iter().rev() {
            let is_invariant = match inst.op {
                Op::StoreOutput => inst.flags.has(Flags::EXACT),
                _ => self.invariant[at] || (is_indirect && inst.ty == Ty::Void),
            };
            if is_invariant {
                is_indirect |= inst.ty != Ty::Void && !inst.is_pure();
                self.rounded[at] = true;
                body.operands(inst).iter().for_each(|&operand| *self.invariant.or_last(operand) = true);
            }
        }
    }

    /// The product that `value` is or negates, unless that is rounded.
    #[inline]
    fn product(&self, body: &Body, value: Value) -> Option<Value> {
        let (product, inst) = match body.def(value)? {
            &Inst { op: Op::FNeg(_), args: [negated, ..], .. } => (negated, body.def(negated)?),
            inst => (value, inst),
        };
        let multiplies = match inst.op {
            Op::FMul(_) => true,
            Op::FDiv(float) => self.quotients[float as usize],
            _ => false,
        };
        (multiplies && may_fuse(inst) && !self.rounded[product]).then_some(product)
    }

    /// The sum at `at` as one operation with its product, on new operands.
    #[inline]
    pub fn fused(&self, rewriter: &mut Rewriter, at: Value, float: Float) -> Option<Inst> {
        let old = rewriter.old;
        let [a, b, _] = old[at].args;
        let (term, product, addend) =
            [(a, b), (b, a)].into_iter().find_map(|(term, addend)| Some((term, self.product(old, term)?, addend)))?;
        let [x, mut y, _] = rewriter.translate(product).args;
        if old[product].op == Op::FDiv(float) {
            y = rewriter.out.op(Op::Rcp(float), &[y]);
        }
        if term != product {
            y = rewriter.out.op(Op::FNeg(float), &[y]);
        }
        Some(Inst::new(Op::Fma(float), float.ty(), &[x, y, rewriter.get(addend)]))
    }
}

fn may_fuse(inst: &Inst) -> bool {
    !inst.flags.has(Flags::EXACT)
}

/// Whether it reads, as floats of one width, the bits of an operation on another.
fn is_cast(body: &Body, inst: &Inst, float: Float) -> bool {
    body.operands(inst)
        .iter()
        .filter_map(|&operand| body.def(operand))
        .any(|operand| matches!(operand.op, Op::FMul(other) | Op::FDiv(other) | Op::FNeg(other) if other != float))
}
