//! `lower`: fuses products into sums, expands what the target lacks, and brings each address into
//! the form `variable + constant`, so that neighbours can share the variable part.

pub mod division;
mod products;

use crate::ir::table::Rows;
use crate::ir::{Builder, Care, Flags, Inst, Op, Space, Ty, Value};
use crate::machine::Backend;
use crate::passes::Context;
use crate::support::IdMap;
use crate::{Error, ErrorKind, Result};
use products::Products;

/// How deep an address expression is searched for constants.
const MAX_DEPTH: u32 = 6;

/// One instruction may expand to thousands, and the front end's limit counts it as one.
pub const MAX_INSTS: usize = 3 << 19;

#[derive(Default)]
pub struct Lower {
    products: Products,
    /// By new value: its variable and constant parts, once they are known.
    parts: IdMap<Value, Option<(Value, u32)>>,
}

impl Lower {
    pub fn run(&mut self, mut cx: Context, backend: &mut dyn Backend) -> Result<()> {
        let machine = backend.machine();
        self.parts.clear();
        self.products.find(cx.old, &cx.out.info, machine.divides_by_reciprocal);
        let native = Rows::of(machine.native);
        cx.rewriter(Care::Number).run(|rewriter, at| {
            if native.has(&rewriter.old[at].op) {
                debug_assert_eq!(backend.legalize(rewriter.out, &rewriter.translate(at)), None);
                rewriter.copy(at);
                return at.next();
            }
            if rewriter.out.len() > MAX_INSTS {
                return rewriter.old.end();
            }
            if let Op::FAdd(float) = rewriter.old[at].op
                && let Some(fused) = self.products.fused(rewriter, at, float)
            {
                let value = backend.legalize(rewriter.out, &fused).unwrap_or_else(|| rewriter.out.emit(fused));
                rewriter.set(at, value);
                return at.next();
            }
            rewriter.replace(at, |out, inst| match inst.op {
                Op::UDiv | Op::UMod | Op::SDiv | Op::SRem
                    if let [dividend, divisor, _] = inst.args
                        && (!machine.divides || inst.ty == Ty::B64 || divisor.is_constant()) =>
                {
                    Some(division::expand(out, inst.op, dividend, divisor))
                }
                _ if let Some(space) = inst.space() => {
                    let inst = self.split_address(out, *inst, space == Space::Shared && machine.shared_offsets_wrap);
                    Some(backend.legalize(out, &inst).unwrap_or_else(|| out.emit(inst)))
                }
                _ => backend.legalize(out, inst),
            })
        });
        if cx.out.len() > MAX_INSTS {
            let message = format!("more than {MAX_INSTS} instructions once operations are expanded for the target");
            return Err(Error::new(ErrorKind::LimitExceeded, message));
        }
        Ok(())
    }

    fn split_address(&mut self, out: &mut Builder, mut inst: Inst, wraps: bool) -> Inst {
        let (variable, constant) = self.split(out, inst.offset(), MAX_DEPTH);
        let sum = inst.imm.wrapping_add(constant);
        let cannot_wrap = out.max(variable).checked_add(constant).and_then(|max| max.checked_add(inst.imm)).is_some();
        if (cannot_wrap || wraps) && sum < 1 << 16 {
            inst = inst.with_offset(variable, sum);
        } else if !inst.flags.has(Flags::ROBUST) {
            inst = inst.with_offset(out.op_imm(Op::IAdd, variable, constant.into()), inst.imm);
        }
        inst
    }

    fn split(&mut self, out: &mut Builder, value: Value, depth: u32) -> (Value, u32) {
        let Some(&inst) = out.def(value) else { return (Value::ZERO, out.bits(value).unwrap_or(0) as u32) };
        if let Some(&Some(parts @ (variable, _))) = self.parts.get(value)
            && out.is_visible(variable)
        {
            return parts;
        }
        let [a, b, _] = inst.args;
        let is_sum = inst.op == Op::IAdd || (inst.op == Op::Or && out.possible_bits(a) & out.possible_bits(b) == 0);
        let parts = if depth == 0 {
            (value, 0)
        } else if is_sum || inst.op == Op::ISub {
            let [(a, left), (b, right)] = [a, b].map(|operand| self.split(out, operand, depth - 1));
            match inst.op {
                _ if left == 0 && right == 0 => (value, 0),
                Op::ISub => (out.op(Op::ISub, &[a, b]), left.wrapping_sub(right)),
                _ => (out.op(Op::IAdd, &[a, b]), left.wrapping_add(right)),
            }
        } else if let Some((scaled, factor)) = out.as_scaled(value) {
            match self.split(out, scaled, depth - 1) {
                (_, 0) => (value, 0),
                (variable, constant) => (out.op_imm(Op::IMul, variable, factor), constant.wrapping_mul(factor as u32)),
            }
        } else {
            (value, 0)
        };
        self.parts.insert(value, Some(parts), None);
        parts
    }
}
