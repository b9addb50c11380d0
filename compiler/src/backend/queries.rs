//! Answers a shader's questions about a resource from its descriptor.

use crate::descriptor::{Field, buffer, image};
use crate::ir::{Builder, Dim, Op, Query, Sign, Ty, Value};

pub fn read(out: &mut Builder, descriptor: Value, field: Field, sign: Sign) -> Value {
    let dword = out.load_constant(Ty::B32, descriptor, field.dword * 4);
    out.field(sign, dword, field.first_bit, field.width)
}

pub fn buffer_size(out: &mut Builder, descriptor: Value) -> Value {
    read(out, descriptor, buffer::RECORDS, Sign::Unsigned)
}

pub fn image_query(out: &mut Builder, dim: Dim, query: Query, descriptor: Value, level: Value) -> Value {
    if dim == Dim::Buffer {
        return buffer_size(out, descriptor);
    }
    let mut view = View { out, dim, descriptor };
    let answer = match query {
        Query::Side(axis) => view.side(axis.into(), level),
        Query::Layers => view.layers(),
        Query::Levels => view.span(image::BASE_LEVEL, image::LAST_LEVEL),
        Query::Samples => {
            let operands = [view.out.u32(1), view.field(image::LAST_LEVEL)];
            view.out.op(Op::Shl, &operands)
        }
    };
    let is_null = view.field_is(image::TYPE, 0);
    out.select(is_null, Value::ZERO, answer)
}

pub struct View<'a> {
    pub out: &'a mut Builder,
    pub dim: Dim,
    pub descriptor: Value,
}

impl View<'_> {
    fn field(&mut self, field: Field) -> Value {
        read(self.out, self.descriptor, field, Sign::Unsigned)
    }

    fn field_is(&mut self, field: Field, number: u32) -> Value {
        let (value, number) = (self.field(field), self.out.u32(number));
        self.out.equal(value, number)
    }

    /// How many there are from one field's number to another's.
    fn span(&mut self, first: Field, last: Field) -> Value {
        let ends = [self.field(last), self.field(first)];
        let difference = self.out.op(Op::ISub, &ends);
        self.out.op_imm(Op::IAdd, difference, 1)
    }

    /// Drivers describe an array of one layer as a plain image.
    fn layers(&mut self) -> Value {
        let (is_plain, one) = (self.field_is(image::TYPE, image::TYPE_2D), self.out.u32(1));
        let layers = self.span(image::BASE_LAYER, image::DEPTH_OR_LAST_LAYER);
        self.out.select(is_plain, one, layers)
    }

    /// The size along an axis, `level` levels past the view's first.
    pub fn side(&mut self, axis: usize, level: Value) -> Value {
        let last = if axis == 0 {
            let (low, high) = (self.field(image::WIDTH_LOW), self.field(image::WIDTH_HIGH));
            let high = self.out.op_imm(Op::Shl, high, image::WIDTH_LOW.width.into());
            self.out.op(Op::Or, &[low, high])
        } else {
            self.field(if axis == 1 { image::HEIGHT } else { image::DEPTH_OR_LAST_LAYER })
        };
        let full = self.out.op_imm(Op::IAdd, last, 1);
        if self.dim.is_multisampled() {
            return full;
        }
        let base_level = self.field(image::BASE_LEVEL);
        let level = self.out.op(Op::IAdd, &[base_level, level]);
        let halved = self.out.op(Op::LShr, &[full, level]);
        let side = self.out.op_imm(Op::UMax, halved, 1);
        if axis < 2 {
            return side;
        }
        let is_sliced = self.field_is(image::ARRAY_PITCH, 1);
        let slices = self.span(image::BASE_LAYER, image::DEPTH_OR_LAST_LAYER);
        self.out.select(is_sliced, slices, side)
    }
}
