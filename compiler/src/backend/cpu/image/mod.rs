//! Image operations, on linear memory that gfx1100's descriptors describe.
//!
//! A shader calls a *routine* for each, with the whole wave. There is one definition of every routine. Built with the
//! descriptors' modes as constants, it folds to straight code for one format and one sampler; the runtime makes those
//! as they are needed. Built without, it reads the modes as it runs, and serves whoever calls compute code directly.
//!
//! Nothing outside a view is ever touched, whatever any lane holds: such a load gives zeros (and the ones that the view
//! supplies), and such a store is dropped.

mod access;
mod call;
mod cube;
mod descriptor;
mod detail;
mod dwords;
mod facts;
mod footprint;
mod formats;
mod key;
mod levels;
mod operation;
mod places;
mod sampler;
mod sampling;
mod view;

pub use access::atomic;
pub use call::Call;
pub use facts::Levels;
pub use key::{Modes, RoutineKey};
pub use operation::{Detail, Kind, Operation, Row};

use crate::ir::{Access, Builder, HostPointer, Input, Inst, Op, Space, Ty, Value};
use view::View;

/// Builds a routine's body.
pub fn build(out: &mut Builder, &RoutineKey { operation, modes }: &RoutineKey) {
    let descriptor = out.input(Input::Host(HostPointer::Image));
    let view = View::read(out, &operation, descriptor, modes);
    let run = |out: &mut Builder| match operation.kind {
        Kind::Load => access::load(out, &operation, &view),
        Kind::Store => access::store(out, &operation, &view),
        Kind::Sample | Kind::Gather | Kind::QueryDetail => sampling::run(out, &operation, &view),
    };
    let results = out.if_else(view.format.is_known, run, |_| [Value::ZERO; 4]);
    for (n, result) in results.into_iter().enumerate().filter(|&(n, _)| operation.wanted >> n & 1 != 0) {
        let [rows, offset] = lanes_places(out);
        let store = Inst::new(Op::Store(Access::scalar(Space::Global, 4)), Ty::Void, &[rows, offset, result]);
        out.emit(store.with_imm(Row::Result(n).offset()));
    }
}

/// Only for where all lanes run.
fn argument(out: &mut Builder, row: Row) -> Value {
    let places = lanes_places(out);
    out.emit(Inst::new(Op::Load(Access::scalar(Space::Global, 4)), Ty::B32, &places).with_imm(row.offset()))
}

fn lanes_places(out: &mut Builder) -> [Value; 2] {
    let lane = out.input(Input::LaneId);
    [out.input(Input::Host(HostPointer::Rows)), out.binary(Op::Shl, lane, 2)]
}

/// Whether the caller runs this lane.
fn is_active(out: &mut Builder) -> Value {
    let (rows, lane) = (out.input(Input::Host(HostPointer::Rows)), out.input(Input::LaneId));
    let mask = out.load_constant(Ty::B32, rows, Row::Mask.offset());
    let shifted = out.binary(Op::LShr, mask, lane);
    out.has_bits(shifted, 1)
}
