//! A stage whose state comes later runs in steps: separate programs, each over the whole batch, that hand their values
//! on in rows of a dword for each lane.
//!
//! Vertex: fetch, then the shader. Fragment: the early tests, the shader, then the late tests and blending. That keeps
//! the order at each pixel, because early tests depend on no shading, and late ones all come in the last step.

use super::fragment::{self, Samples, leave_unless_any};
use super::quads::Quads;
use super::{Outputs, batch_field, color, fetch, vertex};
use crate::host::{FragmentBatch, VertexBatch, WithRows};
use crate::ir::{
    Access, Builder, Graphics, Input, Inst, Op, Relation, Rewriter, Slot, Slots, Space, Ty, Value, Weights,
};
use crate::{Part, Stage, State};
use std::mem::offset_of;

#[derive(Clone, Copy)]
pub enum Step {
    Fetch,
    TestEarly,
    Finish,
}

impl Step {
    /// Those that complete a shader, in the order in which they run.
    pub fn all_of(stage: Stage) -> &'static [Self] {
        if stage == Stage::Vertex { &[Self::Fetch] } else { &[Self::TestEarly, Self::Finish] }
    }

    pub fn build(self, out: &mut Builder, part: &Part, state: &State) {
        let rows = Rows::of(part, state);
        if let Self::Fetch = self {
            let (ids, attributes) = (vertex::ids(out), state.attributes.as_deref().unwrap_or_default());
            for slot in rows.slots.iter() {
                let value = fetch::fetch(out, attributes, &ids, slot);
                rows.store(out, Value::ZERO, Some(slot), value);
            }
            return;
        }
        let Part { kills, early_tests, writes_memory, per_sample, .. } = *part;
        let graphics = Graphics { outputs: rows.slots, kills, early_tests, writes_memory, ..Graphics::default() };
        let (tests_late, quads) = (fragment::tests_late(&graphics, state), &Quads::load(out, state.samples));
        let samples = &Samples::open(out, state, quads, per_sample);
        match self {
            Self::TestEarly => {
                let covered = samples.covered(out);
                let coverage = if tests_late { covered } else { samples.test(out, covered, None).0 };
                rows.store(out, samples.run(), COVERAGE, coverage);
            }
            _ => {
                let (region, coverage, _) = rows.open_covered(out, samples);
                finish(out, &rows, samples, coverage, tests_late);
                out.jump(region, &[]);
                out.close();
            }
        }
        samples.close(out);
    }
}

fn finish(out: &mut Builder, rows: &Rows, samples: &Samples, coverage: Value, tests_late: bool) {
    let mut outputs = Outputs { slots: [None; _], captures: Vec::new() };
    rows.slots.iter().for_each(|slot| outputs.slots[slot.index()] = Some(rows.load(out, samples.run(), Some(slot))));
    let coverage = samples.masked(out, coverage, &outputs);
    let coverage = if tests_late { samples.test(out, coverage, Some(&outputs)).0 } else { coverage };
    color::write_all(out, samples, coverage, &outputs);
}

/// The fragment shader's own step.
pub fn wrap_lone_fragment(rewriter: &mut Rewriter, part: &Part, state: &State) {
    let at_centroid =
        |inst: &Inst| matches!(inst.op, Op::Input(Input::Barycentric(Weights::Centroid | Weights::LinearCentroid, _)));
    rewriter.out.info.graphics.depends_on_samples |= rewriter.old.iter().any(|(_, inst)| at_centroid(inst));
    let (graphics, rows) = (rewriter.out.info.graphics, Rows::of(part, state));
    let quads = &Quads::load(rewriter.out, state.samples);
    let samples = &Samples::open(rewriter.out, state, quads, part.per_sample);
    let (region, coverage, is_live) = rows.open_covered(rewriter.out, samples);
    let (outputs, is_live) = fragment::run(rewriter, &graphics, samples, is_live);

    let out = &mut *rewriter.out;
    if graphics.kills {
        let coverage = out.choose(is_live, coverage, 0);
        rows.store(out, samples.run(), COVERAGE, coverage);
    }
    for slot in rows.slots.iter() {
        rows.store(out, samples.run(), Some(slot), outputs.get(slot).unwrap_or(Value::ZERO));
    }
    out.jump(region, &[]);
    out.close();
    samples.close(out);
}

/// The row before those of the slots.
const COVERAGE: Option<Slot> = None;

pub struct Rows {
    slots: Slots,
    /// Of the shader, for each wave.
    runs: u32,
    /// Where the batch points to them.
    field: usize,
}

impl Rows {
    pub fn of(part: &Part, state: &State) -> Self {
        let field = match part.stage {
            Stage::Vertex => offset_of!(WithRows<VertexBatch>, rows),
            _ => offset_of!(WithRows<FragmentBatch>, rows),
        };
        Self { slots: Slots(part.slots), runs: if part.per_sample { state.samples.into() } else { 1 }, field }
    }

    pub fn in_wave(&self) -> u32 {
        self.runs * self.in_run()
    }

    fn in_run(&self) -> u32 {
        1 + self.slots.count()
    }

    pub fn load(&self, out: &mut Builder, run: Value, slot: Option<Slot>) -> Value {
        let ([base, offset], imm) = self.place(out, run, slot);
        out.emit(Inst::new(Op::Load(Access::scalar(Space::Global, 4)), Ty::B32, &[base, offset]).with_imm(imm))
    }

    fn store(&self, out: &mut Builder, run: Value, slot: Option<Slot>, value: Value) {
        let ([base, offset], imm) = self.place(out, run, slot);
        out.emit(
            Inst::new(Op::Store(Access::scalar(Space::Global, 4)), Ty::Void, &[base, offset, value]).with_imm(imm),
        );
    }

    fn place(&self, out: &mut Builder, run: Value, slot: Option<Slot>) -> ([Value; 2], u32) {
        let row_bytes = 4 * out.info.wave_size;
        let (wave, lane) = (out.input(Input::GroupId(0)), out.input(Input::LaneId));
        let earlier_runs = out.binary(Op::IMul, wave, self.runs);
        let earlier_runs = out.binary(Op::IAdd, earlier_runs, run);
        let terms = [out.binary(Op::IMul, earlier_runs, self.in_run() * row_bytes), out.binary(Op::Shl, lane, 2)];
        let row = slot.map_or(0, |slot| 1 + self.slots.iter().take_while(|&other| other != slot).count() as u32);
        ([batch_field(out, Ty::B64, self.field), out.op(Op::IAdd, &terms)], row * row_bytes)
    }

    /// Opens a region that a wave with no coverage left skips. Returns it, the coverage, and which lanes have any.
    fn open_covered(&self, out: &mut Builder, samples: &Samples) -> (Value, Value, Value) {
        let region = out.open_block();
        let coverage = self.load(out, samples.run(), COVERAGE);
        let is_live = out.unsigned_is(coverage, Relation::NE, 0);
        leave_unless_any(out, is_live, region, &[]);
        (region, coverage, is_live)
    }
}
