//! A wave's pixels in an attachment. Whole quads are read and written, so a lane that does not count writes back what
//! it read.

use super::fragment::BySample;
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
    /// Whether each two quads lie side by side, and that is of use.
    in_strips: Value,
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
        let in_strips = if bytes == 4 { quads.in_blocks } else { Value::FALSE };
        Self { base, offset: out.op(Op::IAdd, &terms), bytes, in_strips }
    }

    /// Emits `access` for each way in which the wave may lie. It takes the same pixels, which it may load and store.
    pub fn access<const N: usize>(
        out: &mut Builder,
        by_sample: &[Self],
        access: impl Fn(&mut Builder, &[Self]) -> [Value; N],
    ) -> [Value; N] {
        let settled = |in_strips: Value| -> BySample<Self> {
            by_sample.iter().map(|&pixels| Self { in_strips, ..pixels }).collect()
        };
        out.if_else(
            by_sample[0].in_strips,
            |out| access(out, &settled(Value::TRUE)),
            |out| access(out, &settled(Value::FALSE)),
        )
    }

    /// Whether `access` has found them to be scattered, so that they are seldom all covered.
    pub fn are_scattered(self) -> bool {
        self.bytes == 4 && self.in_strips == Value::FALSE
    }

    fn lanes_in_run(self) -> u8 {
        if self.bytes == 16 { 1 } else { 2 }
    }

    pub fn load(self, out: &mut Builder) -> [Value; 4] {
        let op =
            if self.in_strips == Value::TRUE { Op::LoadStrips } else { Op::LoadRuns(self.lanes_in_run(), self.bytes) };
        out.load_dwords(Inst::new(op, Ty::Void, &[self.base, self.offset]), self.bytes)
    }

    pub fn store(self, out: &mut Builder, words: &[Value]) {
        let operands = [self.base, self.offset, out.dwords(words, self.bytes)];
        let op = if self.in_strips == Value::TRUE {
            Op::StoreStrips
        } else {
            Op::StoreRuns(self.lanes_in_run(), self.bytes)
        };
        out.emit(Inst::new(op, Ty::Void, &operands));
    }
}
