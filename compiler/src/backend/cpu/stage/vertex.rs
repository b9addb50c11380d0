//! A vertex shader, between its batch's ids and its batch's records.

use super::{batch_field, fetch, lane_in_batch, own_dword, record, run_shader};
use crate::State;
use crate::host::{VertexBatch, VertexRecord};
use crate::ir::{Access, Input, Inst, Op, Relation, Rewriter, Slot, Space, Ty, Value};
use std::mem::offset_of;

pub fn wrap_vertex(rewriter: &mut Rewriter, state: &State, record: &VertexRecord) {
    let out = &mut *rewriter.out;
    let [index, instance] =
        [offset_of!(VertexBatch, indices), offset_of!(VertexBatch, instances)].map(|field| own_dword(out, field));
    let [base_vertex, base_instance] = [Input::BaseVertex, Input::BaseInstance].map(|base| out.input(base));
    let ids = fetch::Ids { vertex: out.binary(Op::IAdd, index, base_vertex), instance, base_instance };
    let (lane, count) = (lane_in_batch(out), batch_field(out, Ty::B32, offset_of!(VertexBatch, count)));
    let runs = out.unsigned_is(lane, Relation::LT, count);

    let attributes = state.attributes.as_deref().unwrap_or_default();
    let outputs = run_shader(rewriter, runs, |out, inst, _| match inst.op {
        Op::Input(Input::VertexIndex) => Some(ids.vertex),
        Op::Input(Input::InstanceIndex) => Some(out.binary(Op::IAdd, instance, base_instance)),
        Op::LoadInput => Some(fetch::fetch(out, attributes, &ids, Slot(inst.imm))),
        _ => None,
    });

    let out = &mut *rewriter.out;
    let records = batch_field(out, Ty::B64, offset_of!(VertexBatch, records));
    let start = out.binary(Op::IMul, lane, 4 * record.dwords);
    for (four, offset) in record::contents(record, &outputs).chunks(4).zip((0..).step_by(16)) {
        if four.iter().any(Option::is_some) {
            let data = out.tuple(&[0, 1, 2, 3].map(|n| four[n].unwrap_or(Value::ZERO)));
            let access = Access { space: Space::Global, bytes: 16, align: 4 };
            out.emit(Inst::new(Op::Store(access), Ty::Void, &[records, start, data]).with_imm(offset));
        }
    }
}
