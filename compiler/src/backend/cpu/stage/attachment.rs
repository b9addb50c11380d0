//! A wave's pixels in an attachment. Whole quads are read and written, so a lane that does not count writes back what
//! it read.

use super::quads::Quads;
use super::{batch_field, state_field};
use crate::host::{Attachment, FragmentBatch};
use crate::ir::{Builder, Inst, Op, Relation, Sign, Ty, Value};
use std::mem::offset_of;

#[derive(Clone, Copy)]
pub struct Pixels {
    base: Value,
    offset: Value,
    bytes: u8,
}

/// `attachment` is a place in the `FragmentState`.
pub fn exists(out: &mut Builder, attachment: usize) -> Value {
    let (address, null) = (state_field(out, Ty::B64, attachment + offset_of!(Attachment, address)), out.u64(0));
    out.compare(Sign::Unsigned, Relation::NE, address, null)
}

impl Pixels {
    pub fn new(out: &mut Builder, attachment: usize, bytes: u8, quads: &Quads, sample: Value) -> Self {
        let field = |out: &mut Builder, ty: Ty, field: usize| state_field(out, ty, attachment + field);
        let (address, layer) = (
            field(out, Ty::B64, offset_of!(Attachment, address)),
            batch_field(out, Ty::B32, offset_of!(FragmentBatch, layer)),
        );
        let planes = [(layer, offset_of!(Attachment, layer_pitch)), (sample, offset_of!(Attachment, sample_pitch))];
        let base = planes.into_iter().fold(address, |base, (index, pitch)| {
            let factors = [out.widen(Sign::Unsigned, index), field(out, Ty::B64, pitch)];
            let skipped = out.op(Op::IMul, &factors);
            out.op(Op::IAdd, &[base, skipped])
        });
        let [rows, row_pitch] =
            [offset_of!(Attachment, rows), offset_of!(Attachment, row_pitch)].map(|place| field(out, Ty::B32, place));
        // A quad's second row may be past the last. It then falls on the first, which is stored after it.
        let last_row = out.binary(Op::ISub, rows, 1);
        let row = out.binary(Op::UMin, quads.pixel[1], last_row);
        let terms = [out.binary(Op::IMul, row, row_pitch), out.binary(Op::IMul, quads.pixel[0], u32::from(bytes))];
        Self { base, offset: out.op(Op::IAdd, &terms), bytes }
    }

    fn lanes_in_run(self) -> u8 {
        if self.bytes == 16 { 1 } else { 2 }
    }

    pub fn load(self, out: &mut Builder) -> [Value; 4] {
        out.load_dwords(
            Inst::new(Op::LoadRuns(self.lanes_in_run(), self.bytes), Ty::Void, &[self.base, self.offset]),
            self.bytes,
        )
    }

    pub fn store(self, out: &mut Builder, words: &[Value]) {
        let operands = [self.base, self.offset, out.dwords(words, self.bytes)];
        out.emit(Inst::new(Op::StoreRuns(self.lanes_in_run(), self.bytes), Ty::Void, &operands));
    }
}
