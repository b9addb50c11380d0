//! A vertex's record: its position, its varyings by slot, and then what only the rasterizer reads.
//! So a fragment shader finds its inputs whatever else the vertex shader writes.

use super::Outputs;
use crate::host::{Capture, VertexRecord};
use crate::ir::{Body, Graphics, Op, Slot, Value};

pub const FIRST_VARYING: u32 = 4;

pub fn layout(body: &Body, graphics: &Graphics) -> VertexRecord {
    let mut end = FIRST_VARYING + 4 * graphics.varyings.unwrap_or(Slot::POSITION.location());
    let mut take = |dwords: u32| {
        end += dwords;
        if dwords == 0 { 0 } else { end - dwords }
    };
    let [point_size, layer, viewport] =
        [Slot::POINT_SIZE, Slot::LAYER, Slot::VIEWPORT].map(|slot| take(graphics.outputs.contains(slot).into()));
    let (clip_distances, cull_distances) = (graphics.clip_distances.into(), graphics.cull_distances.into());
    let distances = take(clip_distances + cull_distances);
    let capture = |imm: u32| {
        let (buffer, offset) = (imm >> 24, imm & 0xff_ffff);
        Capture { place: take(1), buffer, offset, stride: graphics.capture_strides[buffer as usize] }
    };
    let captures =
        body.iter().filter(|(_, inst)| inst.op == Op::Capture).map(|(_, inst)| inst.imm).map(capture).collect();
    let dwords = end.next_multiple_of(4);
    VertexRecord { dwords, point_size, layer, viewport, distances, clip_distances, cull_distances, captures }
}

/// Each dword of the record, if anyone reads it.
pub(super) fn contents(record: &VertexRecord, outputs: &Outputs) -> Vec<Option<Value>> {
    let mut dwords = vec![None; record.dwords as usize];
    for slot in (0..Slot::POSITION.0).map(Slot).filter(|&slot| outputs.get(slot).is_some()) {
        dwords[FIRST_VARYING as usize + slot.index()] = outputs.get(slot);
    }
    for (place, first, count) in [
        (0, Slot::POSITION, 4),
        (record.point_size, Slot::POINT_SIZE, record.point_size.min(1)),
        (record.layer, Slot::LAYER, record.layer.min(1)),
        (record.viewport, Slot::VIEWPORT, record.viewport.min(1)),
        (record.distances, Slot::CLIP_DISTANCES, record.clip_distances),
        (record.distances + record.clip_distances, Slot::CULL_DISTANCES, record.cull_distances),
    ] {
        (0..count).for_each(|n| dwords[(place + n) as usize] = outputs.get(first.plus(n)).or(Some(Value::ZERO)));
    }
    record
        .captures
        .iter()
        .zip(&outputs.captures)
        .for_each(|(capture, &value)| dwords[capture.place as usize] = Some(value));
    dwords
}
