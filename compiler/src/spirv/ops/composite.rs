//! Instructions that only rearrange scalars, or choose between them.

use crate::ir::{Builder, Sign, Value};
use crate::spirv::Translator;
use crate::spirv::module::binary::{nth, split, take};
use crate::spirv::module::types::{Kind, Packing, Scalar, Strides, TypeId};
use crate::spirv::module::values::{Computation, Def, Operand};
use crate::spirv::refusal::{Result, ensure, invalid};
use ::spirv::Op as Spv;
use smallvec::SmallVec;

impl Translator<'_> {
    /// Defines a result as another id. A pointer stays a record.
    pub fn copy(&mut self, c: Computation, source: u32) -> Result<()> {
        if let Def::Pointer(..) | Def::Global(..) = self.ids.slot(source).def {
            let pointer = self.pointer(source)?;
            return self.define_pointer(c, pointer);
        }
        let operand = self.typed(source, c.ty)?;
        self.ids.bind(c.id, Def::Value(c.ty, operand.at))
    }

    pub fn construct(&mut self, c: Computation) -> Result<()> {
        if let Kind::Cooperative(..) = self.types[c.ty].kind {
            return self.replicate(c);
        }
        // Reading a pointer appends its scalars, which must not land among the result's.
        let mut operands = SmallVec::<[Operand; 8]>::new();
        for &id in c.args {
            operands.push(self.operand(id)?);
        }
        let mark = self.mark();
        operands.iter().try_for_each(|&operand| self.append(operand))?;
        self.ids.slot_mut(c.id)?.is_constant = c.args.iter().all(|&id| self.ids.slot(id).is_constant);
        self.define_from(c, mark)
    }

    pub fn replicate(&mut self, c: Computation) -> Result<()> {
        self.afford(c.ty)?;
        let operand = self.operand(nth(c.args, 0)?)?;
        let mark = self.mark();
        (0..self.types[c.ty].len).try_for_each(|_| self.append(operand))?;
        self.define_from(c, mark)
    }

    /// The type of the part that `indices` lead to, and how many scalars come before it.
    fn find_part(&self, mut ty: TypeId, indices: &[u32]) -> Result<(TypeId, u32)> {
        let mut before = 0;
        for &index in indices {
            if !self.types[ty].is_composite() || index >= self.types[ty].len {
                return Err(invalid(format_args!("the composite has no part {index}")));
            }
            if let Some((element, _)) = self.types.element(ty, Packing::Local, Strides::default()) {
                (ty, before) = (element, before + index * self.types[element].scalars);
            } else {
                let member = &self.types.members(ty)[index as usize];
                (ty, before) = (member.ty, before + member.first_scalar);
            }
        }
        Ok((ty, before))
    }

    pub fn extract(&mut self, c: Computation) -> Result<()> {
        let ([id], indices) = split(c.args)?;
        let whole = self.operand(id)?;
        let (ty, before) = self.find_part(whole.ty, indices)?;
        if self.ids.slot(id).has_factors {
            return self.define_part_of_product(c, whole, before..before + self.types[ty].scalars);
        }
        self.define_as(c, whole.at + before, self.types[ty].scalars)
    }

    pub fn insert(&mut self, c: Computation) -> Result<()> {
        let ([part, whole], indices) = split(c.args)?;
        let whole = self.operand(whole)?;
        let (ty, before) = self.find_part(whole.ty, indices)?;
        let part = self.typed(part, ty)?;
        let mark = self.mark();
        self.append(whole)?;
        self.ids.scalars.copy_within(part.at as usize..(part.at + part.len) as usize, (mark + before) as usize);
        self.define_from(c, mark)
    }

    pub fn shuffle_vectors(&mut self, c: Computation) -> Result<()> {
        const UNDEFINED: u32 = u32::MAX;
        let ([first, second], indices) = split(c.args)?;
        let ((first, shape), (second, _)) = (self.numbers(first)?, self.numbers(second)?);
        let mark = self.mark();
        for &index in indices {
            let value = match index {
                UNDEFINED => Value::undefined(shape.scalar.ty()),
                _ if index < first.len => self.ids.scalars[(first.at + index) as usize],
                _ if index - first.len < second.len => self.ids.scalars[(second.at + index - first.len) as usize],
                _ => return Err(invalid(format_args!("the vectors have no component {index}"))),
            };
            self.ids.scalars.push(value);
        }
        self.define_from(c, mark)
    }

    pub fn dynamic_component(&mut self, c: Computation) -> Result<()> {
        let [vector, second] = take(c.args)?;
        let (vector, shape) = self.numbers(vector)?;
        let mut components = self.parts(vector);
        if c.op == Spv::VectorExtractDynamic {
            let index = self.index(second, Sign::Unsigned)?;
            let value = pick(self.out, &components, index);
            return self.define(c, &[value]);
        }
        let (value, index) = (self.scalar(second, shape.scalar)?, self.index(nth(c.args, 2)?, Sign::Unsigned)?);
        for (component, n) in components.iter_mut().zip(0..) {
            let here = self.out.u32(n);
            let chosen = self.out.equal(index, here);
            *component = self.out.select(chosen, value, *component);
        }
        self.define(c, &components)
    }

    pub fn select(&mut self, c: Computation) -> Result<()> {
        let [condition, then, otherwise] = take(c.args)?;
        let (condition, shape) = self.numbers(condition)?;
        let per_component = matches!(self.types[c.ty].kind, Kind::Vector(_)) && shape.len == self.types[c.ty].len;
        ensure(shape.scalar == Scalar::Bool && (shape.len == 1 || per_component), "the condition has the wrong type")?;
        let (then, otherwise) = (self.typed(then, c.ty)?, self.typed(otherwise, c.ty)?);
        let mark = self.mark();
        for n in 0..then.len {
            let values = [self.part(condition, n.min(shape.len - 1)), self.part(then, n), self.part(otherwise, n)];
            self.ids.scalars.push(self.out.select(values[0], values[1], values[2]));
        }
        self.define_from(c, mark)
    }
}

/// `values[index]`, or the first if there is none such.
fn pick(out: &mut Builder, values: &[Value], index: Value) -> Value {
    values.iter().zip(0..).skip(1).fold(values[0], |others, (&value, n)| {
        let here = out.u32(n);
        let chosen = out.equal(index, here);
        out.select(chosen, value, others)
    })
}
