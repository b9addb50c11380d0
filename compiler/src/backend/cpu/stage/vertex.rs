//! A vertex shader, between its batch's ids and its batch's records.

use super::{Rows, batch_field, fetch, lane_in_batch, own_dword, record, run_shader};
use crate::host::{VertexBatch, VertexRecord};
use crate::ir::{Access, Builder, Input, Inst, Op, Relation, Rewriter, Slot, Space, Ty, Value};
use crate::{Part, State};
use std::mem::offset_of;

pub(super) fn ids(out: &mut Builder) -> fetch::Ids {
    let [index, instance] =
        [offset_of!(VertexBatch, indices), offset_of!(VertexBatch, instances)].map(|field| own_dword(out, field));
    let [base_vertex, base_instance] = [Input::BaseVertex, Input::BaseInstance].map(|base| out.input(base));
    fetch::Ids { vertex: out.binary(Op::IAdd, index, base_vertex), instance, base_instance }
}

/// With a prolog, that has fetched the attributes.
pub fn wrap_vertex(rewriter: &mut Rewriter, state: &State, record: &VertexRecord, prolog: Option<&Part>) {
    let out = &mut *rewriter.out;
    let (ids, rows) = (ids(out), prolog.map(|part| Rows::of(part, state)));
    let (lane, count) = (lane_in_batch(out), batch_field(out, Ty::B32, offset_of!(VertexBatch, count)));
    let runs = out.unsigned_is(lane, Relation::LT, count);

    let attributes = state.attributes.as_deref().unwrap_or_default();
    let outputs = run_shader(rewriter, runs, |out, inst, _| match inst.op {
        Op::Input(Input::VertexIndex) => Some(ids.vertex),
        Op::Input(Input::InstanceIndex) => Some(out.binary(Op::IAdd, ids.instance, ids.base_instance)),
        Op::LoadInput => Some(match &rows {
            Some(rows) => rows.load(out, Value::ZERO, Some(Slot(inst.imm))),
            None => fetch::fetch(out, attributes, &ids, Slot(inst.imm)),
        }),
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
