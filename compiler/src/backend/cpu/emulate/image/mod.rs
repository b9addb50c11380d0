//! Image operations, as loads and stores of linear memory that gfx1100's descriptors describe.
//!
//! A descriptor is read only at run time. It is nearly always uniform, so branching on its fields
//! is cheap, and loops over them keep the code short. Nothing outside a view is ever touched: such
//! a load gives zeros (and the ones that the view supplies), and such a store is dropped.

mod cube;
mod decode;
mod encode;
mod sampler;
mod sampling;
mod tables;
mod view;

pub use sampling::sample;

use crate::ir::{Atomic, Builder, Dim, Flags, Inst, Op, Relation, Space, Ty, Value};
use view::{Address, View};

/// Red, green, blue and alpha.
type Texel = [Value; 4];

pub fn load(out: &mut Builder, dim: Dim, inst: &Inst) -> Value {
    let (view, address) = locate(out, dim, inst, inst.imm == 1);
    let outside = decode::without_memory(out, &view, |_, _| Value::ZERO);
    let texel = out.if_else(address.inside, |out| decode::read(out, &view, address.offset), |_| outside);
    out.tuple(&texel)
}

pub fn store(out: &mut Builder, dim: Dim, inst: &Inst) -> Value {
    let (view, address) = locate(out, dim, inst, false);
    let texel = [0, 1, 2, 3].map(|n| out.extract(Ty::B32, inst.args[2], n));
    let write = |out: &mut Builder| {
        encode::write(out, &view, address.offset, texel);
        []
    };
    out.if_else(address.inside, write, |_| []);
    Value::ZERO
}

pub fn atomic(out: &mut Builder, dim: Dim, atomic: Atomic, inst: &Inst) -> Value {
    let (view, address) = locate(out, dim, inst, false);
    // In a view of narrower texels, the access could pass the end.
    let fits = out.unsigned_is(view.format.size_log2, Relation::GE, 2);
    let allowed = out.binary(Op::And, address.inside, fits);
    let update = Inst::new(Op::Atomic(Space::Global, atomic), inst.ty, &[view.base, address.offset, inst.args[2]]);
    out.if_else(allowed, |out| [out.emit(update.with_flags(inst.flags))], |_| [Value::ZERO])[0]
}

/// The view and the texel that an operation with integer coordinates names.
fn locate(out: &mut Builder, dim: Dim, inst: &Inst, has_level: bool) -> (View, Address) {
    let view = View::read(out, dim, inst.args[0], Flags::COHERENT.when(inst.flags.has(Flags::COHERENT)));
    let mut next = operands(inst.args[1]);
    let mut position = [Value::ZERO; 3];
    position[..view.axes].fill_with(|| next(out));
    let layer = if has_layers(dim) { next(out) } else { Value::ZERO };
    let level = if has_level { next(out) } else { Value::ZERO };

    let mut address = view.level(out, level).address(out, &view, position, layer);
    for (index, last) in [(level, view.last_level), (layer, view.last_layer)] {
        let exists = out.unsigned_is(index, Relation::LE, last);
        address.inside = out.binary(Op::And, address.inside, exists);
    }
    (view, address)
}

fn has_layers(dim: Dim) -> bool {
    matches!(dim, Dim::Array1D | Dim::Array2D | Dim::Cube)
}

/// Takes a tuple's dwords in turn.
fn operands(tuple: Value) -> impl FnMut(&mut Builder) -> Value {
    let mut taken = 0;
    move |out| {
        taken += 1;
        out.extract(Ty::B32, tuple, taken - 1)
    }
}
