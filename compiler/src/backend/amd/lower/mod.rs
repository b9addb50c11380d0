//! What the machine needs spelled out in IR, where it can still be shared and hoisted.

mod fetch;
mod float;
mod sample;

use crate::backend::queries;
use crate::ir::{Builder, Dim, Float, Input, Inst, Op, Relation, Sample, Sign, Slot, Space, Ty, Value};

pub use fetch::{Fetcher, UNTYPED};
pub use sample::Form;

#[rustfmt::skip]
pub const NATIVE: &[Op] = &{
    use {Float::F32, Op::*};
    [
        Extract, Select, IAdd, ISub, IMul, UMulHi, And, Or, Xor, Not, Shl, LShr, AShr, ICmp(Sign::Signed, Relation::EQ),
        FMul(F32), Fma(F32), FMin(F32), FMax(F32), FNeg(F32), FAbs(F32), FConvert(F32, F32), FCmp(F32, Relation::EQ),
        Interpolate, StoreOutput,
    ]
};

/// Afterwards, operations on buffers and images take the descriptors themselves.
#[inline]
pub fn lower(out: &mut Builder, inst: &Inst, fetcher: Option<&Fetcher>) -> Option<Value> {
    let [a, b, c] = inst.args;
    let mut with_descriptor = |dwords: u32| {
        let ty = Ty::tuple(dwords);
        let descriptor = last_descriptor(out, ty, a).unwrap_or_else(|| out.load_constant(ty, a, 0));
        out.emit(inst.with_args([descriptor, b, c]))
    };
    Some(match inst.op {
        _ if inst.space() == Some(Space::Buffer) => with_descriptor(4),
        Op::ImageLoad(dim) | Op::ImageStore(dim) | Op::ImageAtomic(dim, _) => {
            with_descriptor(if dim == Dim::Buffer { 4 } else { 8 })
        }
        Op::Sample(_) | Op::SampleImplicit(_) | Op::QueryLevel(_) => sample::lower(out, inst, Sample::of(out, inst)?),
        Op::BufferSize => queries::buffer_size(out, a),
        Op::ImageQuery(dim, query) => queries::image_query(out, dim, query, a, b),
        Op::LoadInput => fetcher?.load(out, Slot(inst.imm)),
        Op::Input(Input::LocalIndex) => local_index(out),
        _ => return float::lower(out, inst),
    })
}

/// The descriptor at `address`, if the last instruction has it. Most accesses come in rows, and this is quicker than
/// numbering.
#[inline]
fn last_descriptor(out: &Builder, ty: Ty, address: Value) -> Option<Value> {
    let descriptor = Some(&out[out.end().previous()]).filter(|last| last.space() == Some(Space::Buffer))?.base();
    let load = out.def(descriptor).filter(|load| load.ty == ty && load.space() == Some(Space::Global))?;
    let place = out.with_constant(address, Op::IAdd).unwrap_or((address, 0));
    ((load.base(), load.imm.into()) == place && load.offset() == Value::ZERO).then_some(descriptor)
}

fn local_index(out: &mut Builder) -> Value {
    let index = (0..3).rev().fold(Value::ZERO, |outer, axis| {
        let scaled = out.op_imm(Op::IMul, outer, out.info.workgroup_size[usize::from(axis)].into());
        let id = out.input(Input::LocalId(axis));
        out.op(Op::IAdd, &[scaled, id])
    });
    out.assume(index, out.info.invocations() - 1, 0);
    index
}
