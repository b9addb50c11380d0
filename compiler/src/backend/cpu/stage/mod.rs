//! What a GPU does around a vertex or fragment shader, built into its body: fetching attributes and writing records;
//! interpolating, testing and blending. `abi/host.rs` describes the memory.

mod attachment;
mod blend;
mod color;
mod depth;
mod fetch;
mod fragment;
mod quads;
mod record;
mod stencil;
mod steps;
mod vertex;

pub use fragment::{is_opaque, tests_late, wrap_fragment};
pub use record::layout as record_layout;
pub use steps::{Rows, Step, wrap_lone_fragment};
pub use vertex::wrap_vertex;

use crate::ir::{Access, Builder, Flags, HostPointer, Input, Inst, Op, Rewriter, Slot, Space, Ty, Value, Values};

/// What a shader hands on: by slot, and for transform feedback in the order of its captures.
struct Outputs {
    slots: [Option<Value>; Slot::COUNT],
    captures: Vec<Value>,
}

impl Outputs {
    fn get(&self, slot: Slot) -> Option<Value> {
        self.slots[slot.index()]
    }
}

/// Copies the shader into a region that only the lanes of `runs` enter, and returns its outputs.
/// `replace` has the first say on each instruction, and is told how to end the shader early.
fn run_shader(
    rewriter: &mut Rewriter,
    runs: Value,
    mut replace: impl FnMut(&mut Builder, &Inst, &Ending) -> Option<Value>,
) -> Outputs {
    let is_output = |inst: &Inst| matches!(inst.op, Op::StoreOutput | Op::Capture);
    let outputs: Vec<&Inst> = rewriter.old.iter().map(|(_, inst)| inst).filter(|inst| is_output(inst)).collect();
    let undefined = vec![Value::undefined(Ty::B32); outputs.len()];
    let region = if runs == Value::TRUE { rewriter.out.open_block() } else { rewriter.out.open_if(runs) };
    let (ending, mut values) = (Ending { region, undefined }, Values::new());
    rewriter.run(|rewriter, at| {
        let old = &rewriter.old[at];
        if is_output(old) {
            values.push(rewriter.get(old.value()));
        } else if old.op == Op::Break && old.link() == Value::ROOT {
            rewriter.out.jump(ending.region, &values);
        } else if old.op.is_control() || old.op.has_list() {
            return rewriter.step(at);
        } else {
            let inst = rewriter.translate(at);
            let Some(value) = replace(rewriter.out, &inst, &ending) else { return rewriter.step(at) };
            rewriter.set(at, value);
        }
        at.next()
    });
    if runs != Value::TRUE {
        rewriter.out.open_else();
        rewriter.out.jump(ending.region, &ending.undefined);
    }

    let mut found = Outputs { slots: [None; _], captures: Vec::new() };
    for (inst, value) in outputs.into_iter().zip(rewriter.out.close()) {
        match inst.op {
            Op::Capture => found.captures.push(value),
            _ => found.slots[Slot(inst.imm).index()] = Some(value),
        }
    }
    found
}

/// A way out of the shader that leaves its outputs undefined.
struct Ending {
    region: Value,
    undefined: Vec<Value>,
}

fn batch_field(out: &mut Builder, ty: Ty, offset: usize) -> Value {
    let batch = out.input(Input::Host(HostPointer::Batch));
    out.load_constant(ty, batch, offset as u32)
}

fn state_field(out: &mut Builder, ty: Ty, offset: usize) -> Value {
    let state = out.input(Input::Host(HostPointer::State));
    out.load_constant(ty, state, offset as u32)
}

/// The lane's number among all of the batch's.
fn lane_in_batch(out: &mut Builder) -> Value {
    let (wave, lane) = (out.input(Input::GroupId(0)), out.input(Input::LaneId));
    let first = out.binary(Op::IMul, wave, out.info.wave_size);
    out.binary(Op::IAdd, first, lane)
}

/// The lane's own dword of the array that the batch points to at `field`.
fn own_dword(out: &mut Builder, field: usize) -> Value {
    let (array, lane) = (batch_field(out, Ty::B64, field), lane_in_batch(out));
    let operands = [array, out.binary(Op::Shl, lane, 2)];
    out.emit(Inst::new(Op::Load(Access::scalar(Space::Global, 4)), Ty::B32, &operands).with_flags(Flags::READ_ONLY))
}
