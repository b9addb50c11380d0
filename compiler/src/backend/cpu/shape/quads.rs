//! Offsets that vary from one four lanes to the next, but step evenly within each: a row of a tile, say.

use super::{Kind, Shapes, is_sum};
use crate::ir::{Body, Op, Ty, Value};

/// Bounds the search from one offset.
const MAX_VISITS: u32 = 24;

impl Shapes {
    /// What each lane adds to the one before it in its four, if that is one number for certain.
    pub fn step_in_quads(&self, body: &Body, value: Value) -> Option<u32> {
        self.find_step(body, value, &mut (0..MAX_VISITS))
    }

    fn find_step(&self, body: &Body, value: Value, visits: &mut impl Iterator) -> Option<u32> {
        let shape = self.of(body, value);
        if shape.is_uniform() {
            return Some(0);
        }
        if shape.kind == Kind::Exact {
            let quads = self.pattern(shape)[..self.lanes].as_chunks::<4>().0;
            let step = quads[0][1].wrapping_sub(quads[0][0]);
            let is_even = |quad: &[u32; 4]| (1..4).all(|lane| quad[lane] == quad[lane - 1].wrapping_add(step));
            return quads.iter().all(is_even).then_some(step);
        }
        visits.next()?;
        let inst = body.def(value).filter(|inst| inst.ty == Ty::B32)?;
        let mut steps =
            || Some([self.find_step(body, inst.args[0], visits)?, self.find_step(body, inst.args[1], visits)?]);
        match inst.op {
            _ if inst.op == Op::IAdd || is_sum(body, inst) => steps().map(|[a, b]| a.wrapping_add(b)),
            Op::ISub => steps().map(|[a, b]| a.wrapping_sub(b)),
            _ if let Some((_, factor)) = body.as_scaled(value) => steps().map(|[a, _]| a.wrapping_mul(factor as u32)),
            Op::IMul | Op::UMulHi | Op::UDiv | Op::LShr | Op::And | Op::UMin => (steps()? == [0; 2]).then_some(0),
            _ => None,
        }
    }
}
