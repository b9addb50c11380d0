//! Counts a loop's iterations by running its counter.

use crate::ir::{Body, Op, Value, eval};

/// How deep an expression of the counter is followed.
const MAX_DEPTH: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trips {
    /// How often the loop goes round before `exit` is taken. Other exits may end it sooner.
    pub repeats: u32,
    pub exit: Value,
}

/// `outside` gives the bits of a value from before the loop, if they are known.
pub fn count(body: &Body, opener: Value, limit: u32, outside: impl Fn(Value) -> Option<u64>) -> Option<Trips> {
    let counter = Counter { body, opener, outside };
    exits_of_every_iteration(body, opener).find_map(|exit| {
        let condition = body.break_parts(&body[exit]).0;
        let param = counter.find(condition, MAX_DEPTH)?;
        let n = body.phi_place(param).1;
        let mut bits = (counter.outside)(body.operands(&body[opener])[n])?;
        for repeats in 0..=limit {
            if counter.evaluate(condition, param, bits, MAX_DEPTH)? != 0 {
                return Some(Trips { repeats, exit });
            }
            bits = counter.evaluate(body.next_values(opener)[n], param, bits, MAX_DEPTH)?;
        }
        None
    })
}

/// Breaks out of the loop that no iteration can get around.
fn exits_of_every_iteration(body: &Body, opener: Value) -> impl Iterator<Item = Value> {
    let mut at = opener.next();
    // The outermost block that the walk has entered. A break to it may skip the rest of it.
    let mut block = None;
    std::iter::from_fn(move || {
        while at < body[opener].link() {
            let (here, inst) = (at, &body[at]);
            at = at.next();
            match inst.op {
                Op::Break if inst.link() <= opener => return Some(here),
                Op::Block => block = block.or(Some(here)),
                Op::If | Op::Loop | Op::Break => at = body[block.take().unwrap_or(here)].link().next(),
                Op::End if block == Some(inst.link()) => block = None,
                _ => {}
            }
        }
        None
    })
}

struct Counter<'a, F> {
    body: &'a Body,
    opener: Value,
    outside: F,
}

impl<F: Fn(Value) -> Option<u64>> Counter<'_, F> {
    /// The first of the loop's parameters that `value` is computed from.
    fn find(&self, value: Value, depth: u32) -> Option<Value> {
        let inst = self.body.def(value).filter(|_| value > self.opener)?;
        if inst.op == Op::Param && inst.link() == self.opener {
            return Some(value);
        }
        let depth = depth.checked_sub(1).filter(|_| inst.op.is_arithmetic())?;
        self.body.operands(inst).iter().find_map(|&operand| self.find(operand, depth))
    }

    #[inline(always)]
    fn evaluate(&self, value: Value, param: Value, bits: u64, depth: u32) -> Option<u64> {
        match value {
            _ if value == param => Some(bits),
            _ if value.is_constant() || value < self.opener => (self.outside)(value),
            _ => self.compute(value, param, bits, depth),
        }
    }

    fn compute(&self, value: Value, param: Value, bits: u64, depth: u32) -> Option<u64> {
        let inst = &self.body[value];
        let depth = depth.checked_sub(1).filter(|_| inst.op.is_arithmetic() && !inst.op.has_list())?;
        let operands = self.body.operands(inst);
        let mut args = [0; 3];
        for (arg, &operand) in args.iter_mut().zip(operands) {
            *arg = self.evaluate(operand, param, bits, depth)?;
        }
        let ty = self.body.ty(*operands.first()?);
        let result = eval::eval(inst.op, ty, args)?;
        // A count that depends on denormals is left to the machine.
        let is_certain =
            inst.op.float_operands().is_none() || eval::with_flushing(inst.op, ty, args, |_| true)? == result;
        is_certain.then_some(result & inst.ty.ones())
    }
}
