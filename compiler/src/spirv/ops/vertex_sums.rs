//! Fuses a vertex shader's products into their sums by how the module writes them.
//!
//! `lower` decides by all of a product's uses, which two shaders that compute one position do not share,
//! so it must leave positions alone. What is decided here depends on nothing but the sum's own expression.

use super::floats::Mode;
use crate::Stage;
use crate::ir::{Denormals, Flags, Float, Op, Value};
use crate::spirv::Translator;
use crate::spirv::module::binary::take;
use crate::spirv::module::values::{Computation, Numbers, Operand};
use crate::spirv::refusal::Result;
use ::spirv::Op as Spv;
use std::ops::Range;

impl Translator<'_> {
    pub fn fuses_as_written(&self, mode: Mode) -> bool {
        self.out.info.stage == Stage::Vertex
            && mode.float == Float::F32
            && !mode.flags.has(Flags::EXACT)
            && self.out.info.denormals[Float::F32 as usize] != Denormals::Flush
    }

    /// Follows the definition of the product `c`.
    pub fn keep_factors(&mut self, c: Computation, shapes: [Numbers; 2]) -> Result<()> {
        let [a, b] = take(c.args)?;
        let factors = [self.shaped(a, shapes[0])?, self.shaped(b, shapes[1])?];
        for n in 0..shapes[0].len {
            let pair = factors.map(|factor| self.ids.scalars[(factor.at + n.min(factor.len - 1)) as usize]);
            self.ids.scalars.extend(pair);
        }
        self.ids.slot_mut(c.id)?.has_factors = true;
        Ok(())
    }

    /// Matrices are added column by column, so a column has to keep its factors.
    pub fn define_part_of_product(&mut self, c: Computation, product: Operand, part: Range<u32>) -> Result<()> {
        let scalars = |first: u32, each: u32| (first + each * part.start) as usize..(first + each * part.end) as usize;
        let mark = self.mark();
        self.ids.scalars.extend_from_within(scalars(product.at, 1));
        self.define_from(c, mark)?;
        self.ids.scalars.extend_from_within(scalars(product.at + product.len, 2));
        self.ids.slot_mut(c.id)?.has_factors = true;
        Ok(())
    }

    /// An `OpFAdd` or `OpFSub`. Of two products, it takes in the second.
    pub fn sum_as_written(&mut self, c: Computation, shape: Numbers) -> Result<()> {
        let ids: [u32; 2] = take(c.args)?;
        let (operands, mark) = ([self.shaped(ids[0], shape)?, self.shaped(ids[1], shape)?], self.mark());
        let slots = ids.map(|id| self.ids.slot(id));
        // A difference may be `x - floor(x)`, whose terms must have one `x`.
        let may_fuse = |other: usize| c.op == Spv::FAdd || slots[other].is_constant || slots[other].has_factors;
        let side = [1, 0].into_iter().find(|&side| slots[side].has_factors && may_fuse(1 - side));
        for n in 0..shape.len {
            let mut terms = operands.map(|operand| self.part(operand, n));
            let fused = side.map(|side| {
                let [first, second] = self.factors(operands[side], n);
                terms[side] = first;
                (side, second)
            });
            let mut floats = Mode::F32.on(self.out);
            if c.op == Spv::FSub {
                terms[1] = floats.negate(terms[1]);
            }
            self.ids.scalars.push(match fused {
                Some((side, factor)) => floats.multiply_add(terms[side], factor, terms[1 - side]),
                None => floats.op(Op::FAdd, &terms),
            });
        }
        self.define_from(c, mark)
    }

    fn factors(&mut self, product: Operand, n: u32) -> [Value; 2] {
        [0, 1].map(|factor| self.part(product, product.len + 2 * n + factor))
    }
}
