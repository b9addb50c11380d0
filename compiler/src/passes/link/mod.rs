//! `link`: fits a vertex or fragment shader to what is on its other side.
//!
//! It drops the outputs that nobody reads, early, so that their arithmetic dies with them. Once both
//! shaders are simplified, it forwards constant varyings, passes equal ones once, and packs the rest.

mod state;
mod varyings;

pub use state::{completed, is_read_from_fragment, is_read_from_vertex, missing_attributes};
pub use varyings::pack;

use crate::ir::{Body, Care, Graphics, Input, Op, Slot, Slots, Value, Values};
use crate::passes::Context;

/// Where the run of outputs begins that only the jump out of the body follows.
pub fn outputs_start(body: &Body) -> Value {
    let exit = body.end().previous().previous();
    let is_output = |at: &Value| matches!(body[*at].op, Op::StoreOutput | Op::Capture | Op::Nop);
    Value::ROOT.until(exit).rev().take_while(is_output).last().unwrap_or(exit)
}

/// The stores of outputs.
pub fn outputs(body: &Body) -> impl Iterator<Item = Value> + '_ {
    outputs_start(body).until(body.end()).filter(|&at| body[at].op == Op::StoreOutput)
}

/// Also drops those that the shader never writes.
pub fn drop_outputs(body: &mut Body, is_read: impl Fn(Slot) -> bool) {
    let is_needless = |&at: &Value| body[at].value().is_undefined() || !is_read(body[at].slot());
    let needless: Values = outputs(body).filter(is_needless).collect();
    needless.into_iter().for_each(|at| body.erase(at));
}

/// Notes what the body exchanges with the pipeline.
pub fn survey(body: &Body, graphics: &mut Graphics) {
    (graphics.inputs, graphics.interpolated, graphics.flat, graphics.per_vertex, graphics.outputs) = Default::default();
    (graphics.kills, graphics.writes_memory, graphics.passes_primitive_id) = (false, false, false);
    for (_, inst) in body.iter() {
        match inst.op {
            op if op.reads_slot() => {
                graphics.inputs.insert(inst.slot());
                match op {
                    Op::LoadInput => graphics.flat.insert(inst.slot()),
                    Op::LoadVertex(_) => graphics.per_vertex.insert(inst.slot()),
                    _ => graphics.interpolated.insert(inst.slot()),
                }
            }
            Op::StoreOutput => graphics.outputs.insert(inst.slot()),
            Op::Demote => graphics.kills = true,
            Op::Input(Input::PrimitiveId) => graphics.passes_primitive_id = true,
            op if op.writes_memory() => graphics.writes_memory |= inst.writes_shared_memory(),
            _ => {}
        }
    }
    let count = |first: Slot| (0..8).rfind(|&n| graphics.outputs.contains(first.plus(n))).map_or(0, |n| n as u8 + 1);
    (graphics.clip_distances, graphics.cull_distances) = (count(Slot::CLIP_DISTANCES), count(Slot::CULL_DISTANCES));
}

/// Where an input comes from, once it is linked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Constant(u32),
    Slot(Slot),
}

/// By the slot that the shader names.
pub type Sources = [Source; Slot::COUNT];

/// Makes each input that has a constant source that constant.
pub fn forward_constants(mut cx: Context, inputs: Slots, sources: &Sources) -> bool {
    if inputs.iter().all(|slot| matches!(sources[slot.index()], Source::Slot(_))) {
        return false;
    }
    cx.rewriter(Care::Fold).replace_each(|out, inst| match inst.op {
        op if op.reads_slot()
            && let Source::Constant(bits) = sources[inst.slot().index()] =>
        {
            Some(out.u32(bits))
        }
        _ => None,
    });
    true
}

/// Gives the other inputs their new slots, in place.
pub fn move_inputs(body: &mut Body, sources: &Sources) {
    for at in Value::ROOT.until(body.end()) {
        if body[at].op.reads_slot()
            && let Source::Slot(slot) = sources[body[at].slot().index()]
        {
            body.set_imm(at, slot.0);
        }
    }
}
