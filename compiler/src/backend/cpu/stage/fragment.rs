//! A fragment shader, between its quads and its attachments: the order of the tests, and which lanes count.

use super::depth::{self, Fragment};
use super::quads::{PROVOKING, Place, Quads};
use super::{Outputs, color, run_shader};
use crate::State;
use crate::host::FragmentBatch;
use crate::ir::{
    Access, Builder, Flags, Float::F32, Graphics, HostPointer, Input, Inst, Op, Relation, Rewriter, Slot, Space, Ty,
    Value,
};
use smallvec::SmallVec;
use std::mem::offset_of;

pub const MAX_SAMPLES: usize = 4;
pub type BySample<T> = SmallVec<[T; MAX_SAMPLES]>;

/// A wave's samples that one run of the shader serves.
pub struct Samples<'a> {
    pub state: &'a State,
    pub quads: &'a Quads,
    /// With `None`, all of each pixel's.
    only: Option<Value>,
    /// The loop in which the shader runs for each sample.
    each_sample: Option<Value>,
}

pub fn wrap_fragment(rewriter: &mut Rewriter, state: &State) {
    let graphics = rewriter.out.info.graphics;
    let quads = &Quads::load(rewriter.out, state.samples);
    let samples = Samples::open(rewriter.out, state, quads, graphics.per_sample);
    shade(rewriter, &graphics, &samples);
    samples.close(rewriter.out);
}

/// Whether even a fragment that fails the tests must be shaded.
fn is_decisive(graphics: &Graphics) -> bool {
    graphics.outputs.contains(Slot::DEPTH) || graphics.outputs.contains(Slot::STENCIL) || graphics.writes_memory
}

pub fn tests_late(graphics: &Graphics, state: &State) -> bool {
    let may_drop_samples = graphics.kills || graphics.outputs.contains(Slot::SAMPLE_MASK) || state.alpha_to_coverage;
    !graphics.early_tests && (is_decisive(graphics) || may_drop_samples)
}

fn shade(rewriter: &mut Rewriter, graphics: &Graphics, samples: &Samples) {
    let (out, tests_late) = (&mut *rewriter.out, tests_late(graphics, samples.state));
    let region = out.open_block();
    let mut coverage = samples.covered(out);
    if !tests_late {
        let some_pass;
        (coverage, some_pass) = samples.test(out, coverage, None);
        let none_passes = out.not(some_pass);
        out.jump_if(none_passes, region, &[]);
    } else if !is_decisive(graphics) {
        coverage = samples.preview(out, coverage);
    }
    let is_live = out.unsigned_is(coverage, Relation::NE, 0);
    if tests_late {
        leave_unless_any(out, is_live, region, &[]);
    }
    let (outputs, is_live) = run(rewriter, graphics, samples, is_live);

    let out = &mut *rewriter.out;
    if graphics.kills {
        coverage = out.choose(is_live, coverage, 0);
    }
    coverage = samples.masked(out, coverage, &outputs);
    if tests_late {
        coverage = samples.test(out, coverage, Some(&outputs)).0;
    }
    color::write_all(out, samples, coverage, &outputs);
    out.jump(region, &[]);
    out.close();
}

/// Returns the outputs, and which lanes were not demoted.
pub(super) fn run(rewriter: &mut Rewriter, graphics: &Graphics, samples: &Samples, is_live: Value) -> (Outputs, Value) {
    let minds_helpers = rewriter.old.iter().any(|(_, inst)| inst.op == Op::Loop || sees_other_quads(inst.op));
    let only_computes = rewriter.old.iter().all(|(_, inst)| is_harmless(inst));
    let (out, quads) = (&mut *rewriter.out, samples.quads);
    // Quads with no coverage may as well be helpers, which takes no mask.
    let runs = match (graphics.needs_quads, minds_helpers) {
        (false, false) if only_computes => Value::TRUE,
        (false, _) => is_live,
        (true, true) => in_any_lane_of_quad(out, is_live),
        (true, false) => Value::TRUE,
    };
    let live = Variable::new(out, is_live, graphics.kills);
    let place = samples.only.filter(|_| graphics.per_sample).map(|sample| quads.sample_place(out, sample));
    let place: Place = place.unwrap_or_else(|| Quads::centre(out));
    let outputs = run_shader(rewriter, runs, |out, inst, ending| match inst.op {
        Op::Input(Input::SampleId) => Some(samples.only.unwrap_or(Value::ZERO)),
        Op::Input(input) => quads.input(out, input, place),
        Op::LoadInput => Some(quads.at_vertex(out, PROVOKING, Slot(inst.imm))),
        Op::LoadVertex(vertex) => Some(quads.at_vertex(out, vertex.into(), Slot(inst.imm))),
        Op::Interpolate => Some(quads.interpolate(out, Slot(inst.imm), [inst.args[0], inst.args[1]])),
        Op::IsHelper => {
            let is_live = live.get(out);
            Some(out.not(is_live))
        }
        Op::Demote => {
            let (was_live, stays) = (live.get(out), out.not(inst.condition()));
            let is_live = out.binary(Op::And, was_live, stays);
            live.set(out, is_live);
            // Further in, lanes that are not here may yet need these as helpers.
            if out.innermost() == ending.region && !is_live.is_constant() {
                leave_unless_any(out, is_live, ending.region, &ending.undefined);
            }
            Some(Value::ZERO)
        }
        _ => None,
    });
    (outputs, live.get(rewriter.out))
}

/// Whether a lane with no coverage may do it.
fn is_harmless(inst: &Inst) -> bool {
    inst.op.is_arithmetic()
        || matches!(inst.op, Op::LoadInput | Op::Interpolate | Op::StoreOutput | Op::Block | Op::Break | Op::End)
}

/// Whether a sample that passes leaves nothing of what was there before, and does nothing else.
pub fn is_opaque(graphics: &Graphics, state: &State) -> bool {
    let blends = state.colors.iter().flatten().flatten().any(|color| color.blend.is_some());
    !graphics.early_tests && !tests_late(graphics, state) && !blends && state.logic_op.is_none()
}

fn sees_other_quads(op: Op) -> bool {
    op.is_convergent() && !op.needs_quads()
}

impl<'a> Samples<'a> {
    /// Until `close`, code is for one run of the shader.
    pub(super) fn open(out: &mut Builder, state: &'a State, quads: &'a Quads, per_sample: bool) -> Self {
        if !per_sample || state.samples == 1 {
            return Self { state, quads, only: (state.samples == 1).then_some(Value::ZERO), each_sample: None };
        }
        let each_sample = out.open_loop(&[Value::ZERO]);
        out.add_flags(each_sample, Flags::KEEP);
        Self { state, quads, only: Some(each_sample.phi(0)), each_sample: Some(each_sample) }
    }

    pub(super) fn close(&self, out: &mut Builder) {
        let Some(each_sample) = self.each_sample else { return };
        let next = out.binary(Op::IAdd, each_sample.phi(0), 1);
        let is_done = out.unsigned_is(next, Relation::EQ, u32::from(self.state.samples));
        out.jump_if(is_done, each_sample, &[]);
        out.repeat(&[next]);
        out.close();
    }

    /// The number of this run, among the wave's.
    pub(super) fn run(&self) -> Value {
        self.only.unwrap_or(Value::ZERO)
    }

    pub(super) fn covered(&self, out: &mut Builder) -> Value {
        let own = self.only.map(|sample| out.binary(Op::Shl, 1, sample));
        own.map_or(self.quads.coverage, |own| out.binary(Op::And, self.quads.coverage, own))
    }

    /// Each sample's number, and whether `coverage` has it.
    pub fn each(&self, out: &mut Builder, coverage: Value) -> BySample<(Value, Value)> {
        let count = if self.only.is_some() { 1 } else { self.state.samples.into() };
        let describe = |sample: u32| {
            let sample = self.only.unwrap_or_else(|| out.u32(sample));
            let bit = out.binary(Op::Shl, 1, sample);
            let own = out.binary(Op::And, coverage, bit);
            (sample, out.unsigned_is(own, Relation::NE, 0))
        };
        (0..count).map(describe).collect()
    }

    /// With `outputs`, the shader's own depth and stencil reference count.
    fn fragments(&self, out: &mut Builder, coverage: Value, outputs: Option<&Outputs>) -> BySample<Fragment> {
        let [depth, stencil] = [Slot::DEPTH, Slot::STENCIL].map(|slot| outputs?.get(slot));
        let depth = depth.map(|depth| Quads::clamp_depth(out, depth));
        let samples = self.each(out, coverage).into_iter();
        let fragment = |(sample, is_covered)| {
            let place = self.quads.sample_place(out, sample);
            Fragment { sample, is_covered, depth: depth.unwrap_or_else(|| self.quads.depth(out, place)), stencil }
        };
        samples.map(fragment).collect()
    }

    /// Drops the samples that `test` would drop with no trace.
    fn preview(&self, out: &mut Builder, coverage: Value) -> Value {
        let fragments = self.fragments(out, coverage, None);
        let passes = depth::may_pass(out, self, &fragments);
        coverage_of(out, &fragments, &passes)
    }

    /// The depth and stencil tests, and the count of samples that pass. Returns those, and whether there is any.
    pub(super) fn test(&self, out: &mut Builder, coverage: Value, outputs: Option<&Outputs>) -> (Value, Value) {
        let fragments = self.fragments(out, coverage, outputs);
        let (passes, some_pass) = depth::test(out, self, &fragments);
        count(out, &passes);
        (coverage_of(out, &fragments, &passes), some_pass)
    }

    /// Applies the shader's sample mask, and its alpha.
    pub(super) fn masked(&self, out: &mut Builder, mut coverage: Value, outputs: &Outputs) -> Value {
        if let Some(mask) = outputs.get(Slot::SAMPLE_MASK) {
            coverage = out.binary(Op::And, coverage, mask);
        }
        let Some(alpha) = outputs.get(Slot::at(0, 3)).filter(|_| self.state.alpha_to_coverage) else { return coverage };
        let alpha = out.clamp_float(alpha, 0.0, 1.0);
        let samples = out.fma(alpha, f32::from(self.state.samples), 0.5);
        let samples = out.unary(Op::FToS(F32), samples);
        let dropped = out.binary(Op::Shl, u32::MAX, samples);
        let kept = out.not(dropped);
        out.binary(Op::And, coverage, kept)
    }
}

fn coverage_of(out: &mut Builder, fragments: &[Fragment], passes: &[Value]) -> Value {
    fragments.iter().zip(passes).fold(Value::ZERO, |coverage, (fragment, &passes)| {
        let bit = out.binary(Op::Shl, 1, fragment.sample);
        let bit = out.choose(passes, bit, 0);
        out.binary(Op::Or, coverage, bit)
    })
}

fn count(out: &mut Builder, passes: &[Value]) {
    let (batch, access) = (out.input(Input::Host(HostPointer::Batch)), Access::scalar(Space::Global, 4));
    let at = |inst: Inst| inst.with_imm(offset_of!(FragmentBatch, samples_passed) as u32);
    let before = out.emit(at(Inst::new(Op::Load(access), Ty::B32, &[batch, Value::ZERO])));
    let counts = out.unsigned_is(before, Relation::NE, FragmentBatch::UNCOUNTED);
    out.if_then(counts, |out| {
        let after = passes.iter().fold(before, |sum, &passes| {
            let lanes = out.unary(Op::Ballot, passes);
            let added = out.unary(Op::BitCount, lanes);
            out.binary(Op::IAdd, sum, added)
        });
        out.emit(at(Inst::new(Op::Store(access), Ty::Void, &[batch, Value::ZERO, after])));
    });
}

pub(super) fn leave_unless_any(out: &mut Builder, is_live: Value, region: Value, results: &[Value]) {
    let some_live = out.in_any_lane(is_live);
    let none_lives = out.not(some_live);
    out.jump_if(none_lives, region, results);
}

fn in_any_lane_of_quad(out: &mut Builder, condition: Value) -> Value {
    const ACROSS: u32 = 0b10_11_00_01;
    const DOWN: u32 = 0b01_00_11_10;
    let flag = out.choose(condition, 1, 0);
    let any = [ACROSS, DOWN].into_iter().fold(flag, |flag, lanes| {
        let other = out.emit(Inst::new(Op::QuadSwizzle, Ty::B32, &[flag]).with_imm(lanes));
        out.binary(Op::Or, flag, other)
    });
    out.unsigned_is(any, Relation::NE, 0)
}

/// A `Bool` of each lane's own, which takes a local only if it changes.
enum Variable {
    Fixed(Value),
    Local(Value),
}

impl Variable {
    const ACCESS: Access = Access { space: Space::Local, bytes: 4, align: 4 };

    fn new(out: &mut Builder, first: Value, changes: bool) -> Self {
        if !changes {
            return Self::Fixed(first);
        }
        let variable = Self::Local(out.u32(out.info.locals.len() as u32));
        out.info.locals.push(4);
        variable.set(out, first);
        variable
    }

    fn get(&self, out: &mut Builder) -> Value {
        match *self {
            Self::Fixed(value) => value,
            Self::Local(local) => out.emit(Inst::new(Op::Load(Self::ACCESS), Ty::Bool, &[local, Value::ZERO])),
        }
    }

    fn set(&self, out: &mut Builder, value: Value) {
        if let Self::Local(local) = *self {
            out.emit(Inst::new(Op::Store(Self::ACCESS), Ty::Void, &[local, Value::ZERO, value]));
        }
    }
}
