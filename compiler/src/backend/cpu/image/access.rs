//! Loads, stores and atomics: one texel, named by integers.

use super::view::{Address, View};
use super::{Call, Detail, Operation, Row, argument, is_active};
use crate::backend::cpu::texel::decode::Precision;
use crate::backend::cpu::texel::{Texel, encode};
use crate::ir::{Atomic, Builder, Inst, Op, Relation, Space, Value};

pub fn load(out: &mut Builder, operation: &Operation, view: &View) -> Texel {
    let (address, is_inside) = locate(out, operation, view, argument);
    // Every coding reads zero bits as zero.
    let words = out.if_else(is_inside, |out| view.load_texel(out, address), |_| [Value::ZERO; 4]);
    let stored = view.decode(out, words, Precision::Exact);
    view.swizzle(out, stored)
}

/// Stores ignore the channel selects. They have no results.
pub fn store(out: &mut Builder, operation: &Operation, view: &View) -> Texel {
    let (address, is_inside) = locate(out, operation, view, argument);
    let (texel, count) = ([0, 1, 2, 3].map(|component| argument(out, Row::Texel(component))), out.u32(4));
    let words = view.rounds(out, count, [Value::ZERO; 4], |out, component, words| {
        let (channel, number) = (view.format.channel(out, component), out.pick(&texel, component));
        encode::insert(out, &channel, number, words)
    });
    let is_active = is_active(out);
    let stores = out.binary(Op::And, is_inside, is_active);
    out.if_then(stores, |out| view.store_texel(out, address, words));
    [Value::ZERO; 4]
}

/// Inline, since it needs no format.
pub fn atomic(out: &mut Builder, atomic: Atomic, inst: &Inst) -> Value {
    let Call { operation, image, arguments, .. } = Call::new(out, inst);
    let view = View::read(out, &operation, image, None);
    let argument =
        |_: &mut Builder, row: Row| arguments.iter().find(|given| given.0 == row).map_or(Value::ZERO, |given| given.1);
    let ([base, offset], is_inside) = locate(out, &operation, &view, argument);
    // In a view of narrower texels, the access could pass the end. A null view's are the narrowest.
    let fits = out.unsigned_is(view.format.size_log2, Relation::GE, (4 * inst.ty.dwords()).ilog2());
    let allowed = out.binary(Op::And, is_inside, fits);
    let update = Inst::new(Op::Atomic(Space::Global, atomic), inst.ty, &[base, offset, inst.data()]);
    out.if_else(allowed, |out| [out.emit(update.with_flags(inst.flags))], |out| [out.constant(inst.ty, 0)])[0]
}

/// The texel's address, and whether the view has it.
fn locate(
    out: &mut Builder,
    operation: &Operation,
    view: &View,
    mut argument: impl FnMut(&mut Builder, Row) -> Value,
) -> (Address, Value) {
    let mut argument_if = |is_given: bool, row: Row| if is_given { argument(out, row) } else { Value::ZERO };
    let position = [0, 1, 2].map(|axis| argument_if(axis < operation.dim.axes(), Row::Coordinate(axis)));
    let layer = argument_if(operation.has_layers(), Row::Layer);
    let level_number = argument_if(operation.detail == Detail::Given, Row::Level);
    let sample = argument_if(operation.dim.is_multisampled(), Row::Sample);

    let known_level = if view.last_level == Value::ZERO { Value::ZERO } else { level_number };
    let (level, slice) = (view.level(out, known_level), view.slice(out, layer, sample));
    let beyond_samples = out.binary(Op::LShr, sample, view.samples_log2);
    let mut is_inside = view.contains(out, &level, position);
    for (index, last) in [(level_number, view.last_level), (layer, view.last_layer), (beyond_samples, Value::ZERO)] {
        let exists = out.unsigned_is(index, Relation::LE, last);
        is_inside = out.binary(Op::And, is_inside, exists);
    }
    (view.address(out, &level, position, slice), is_inside)
}
