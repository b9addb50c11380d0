//! VALU operations: stages the sources, runs the kernel over 32 lanes, and writes the active ones.

use super::registers::Vgprs;
use super::route::Route;
use super::{Wave, lanes, lanes_where, per_lane, vectorized};
use crate::alu::real::{flush16, narrow, widen};
use crate::alu::{Controls, Inputs, Kernel, Mode, Outputs, Rounding, Row, Shadowed, Type};
use crate::bit;
use crate::code::Stage;
use crate::fault::Result;
use crate::inst::{Dpp, Exchange, Origin, Shortcut, Source, VectorOp};

/// Each source's low and high word.
type Operands = [[Row; 2]; 3];

#[derive(Default)]
#[repr(C, align(64))]
pub struct Workspace {
    staged: Operands,
    outcomes: [Outcome; 2],
}

#[derive(Default)]
struct Outcome {
    values: Outputs,
    /// Counts only if `tainted`.
    poison: Outputs,
    tainted: bool,
}

/// The lanes that an operation is working on.
#[derive(Clone, Copy)]
struct Pass<'a> {
    half: usize,
    lanes: u32,
    route: Option<Route<'a>>,
}

impl Source {
    /// Picks the halves of the top word and applies `abs`. The same serves for its poison.
    #[inline(always)]
    fn select(&self, word: u32) -> u32 {
        let [low, high] = [16 * u32::from(self.halves[0]), 16 * u32::from(self.halves[1])];
        (word >> low & 0xffff | word >> high << 16) & !self.clear
    }

    #[inline(always)]
    fn modify(&self, word: u32) -> u32 {
        self.select(word) ^ self.flip
    }

    /// The bits of each word that the operation looks at.
    fn used_bits(&self) -> u32 {
        if self.ty.is_half() { 0xffff } else { u32::MAX }
    }
}

impl Wave<'_> {
    #[inline(always)]
    pub(super) fn vector(&mut self, ops: &[VectorOp], dpp: Option<&Dpp>, work: &mut Workspace) -> Result {
        // Each arm gets a copy of the code without the others' loops and tests.
        match (ops, dpp) {
            ([_], None) => self.each_half(&ops[..1], None, work),
            ([_, _], None) => self.each_half(&ops[..2], None, work),
            _ => vectorized(
                #[inline(always)]
                || self.each_half(ops, dpp, work),
            ),
        }
    }

    #[inline(always)]
    fn each_half(&mut self, ops: &[VectorOp], dpp: Option<&Dpp>, work: &mut Workspace) -> Result {
        let mut mask = Shadowed::default();
        for half in 0..self.halves.len() {
            let exec = self.scalars.exec(half);
            let (route, lanes) = match dpp {
                None => (None, exec),
                Some(dpp) => {
                    let route = Route::new(dpp, exec, self.is_strict);
                    if dpp.exchange == Exchange::Quad && self.code.setup.stage == Stage::Fragment {
                        self.check_quad_exchange(dpp, &ops[0].sources[0], half)?;
                    }
                    let fed = if dpp.bound_control { u32::MAX } else { route.connected };
                    (Some(route), exec & fed & (dpp.enabled >> (32 * half)) as u32)
                }
            };
            if lanes == 0 {
                continue;
            }
            for (op, outcome) in ops.iter().zip(&mut work.outcomes) {
                self.evaluate(op, Pass { half, lanes, route }, &mut work.staged, outcome);
            }
            for (op, outcome) in ops.iter().zip(&work.outcomes) {
                commit(op, outcome, lanes, &mut self.halves[half]);
            }
            let Outcome { values, poison, tainted } = &work.outcomes[0];
            mask.value |= u64::from(values.flags & lanes) << (32 * half);
            mask.poison |= u64::from(if *tainted { poison.flags & lanes } else { 0 }) << (32 * half);
        }
        match ops[0].mask_out {
            Some(reg) => self.scalars.set(reg, self.halves.len(), mask),
            None => Ok(()),
        }
    }

    #[inline(always)]
    fn evaluate(&self, op: &VectorOp, pass: Pass, staged: &mut Operands, outcome: &mut Outcome) {
        let vgprs = &self.halves[pass.half];
        let mask = op.mask_in.map_or(Shadowed::default(), |mask| self.scalars.get(mask));
        let mut tainted = (mask.poison >> (32 * pass.half)) as u32;
        let flags = (mask.value >> (32 * pass.half)) as u32;
        let mut inputs =
            Inputs { words: [[&[0; 32]; 2]; 3], flags, first_lane: 32 * pass.half as u32, mode: self.mode };
        for (i, ((source, staged), words)) in op.sources.iter().zip(staged).zip(&mut inputs.words).enumerate() {
            let route = pass.route.and_then(|route| route.of_source(i));
            match if route.is_some() { Shortcut::None } else { source.shortcut } {
                Shortcut::Vgpr(reg) => (words[0], tainted) = (vgprs.row(reg), tainted | vgprs.tainted(reg)),
                Shortcut::LowHalf(reg) => {
                    (words[0], tainted) = (vgprs.row(reg), tainted | vgprs.tainted_half(reg, false))
                }
                Shortcut::Sgpr(reg) => {
                    let Shadowed { value, poison } = self.scalars.word(reg);
                    staged[0] = [value as u32; 32];
                    (words[0], tainted) = (&staged[0], if poison == 0 { tainted } else { u32::MAX });
                }
                Shortcut::Constant(value) => {
                    staged[0] = [value; 32];
                    words[0] = &staged[0];
                }
                Shortcut::None => {
                    tainted |= self.maybe_tainted(source, vgprs, route);
                    self.stage(source, vgprs, route, staged);
                    *words = [&staged[0], &staged[1]];
                }
            }
        }
        // Only the low four bits of MODE hold rounding.
        let kernel = if self.mode.bits & 15 == 0 { op.kernel } else { op.directed.unwrap_or(op.kernel) };
        (kernel.run)(&inputs, &mut outcome.values);
        if op.clamp || op.scale.is_some() {
            modify_output(op, self.mode, &mut outcome.values.words);
        }
        outcome.tainted = tainted & pass.lanes != 0;
        if outcome.tainted {
            self.spread_poison(op, kernel, pass, &inputs, &mut outcome.poison);
        }
    }

    /// The lanes in which the source may have poison.
    #[inline(always)]
    fn maybe_tainted(&self, source: &Source, vgprs: &Vgprs, route: Option<Route>) -> u32 {
        let everywhere_if = |condition: bool| if condition { u32::MAX } else { 0 };
        match source.origin {
            Origin::Scalar(scalar) => everywhere_if(self.scalars.get(scalar).poison != 0),
            Origin::Vgpr(reg) => {
                let top = reg.plus(source.ty.dwords() - 1);
                let lanes = vgprs.tainted_half(top, source.halves[0]) | vgprs.tainted_half(top, source.halves[1]);
                let lanes = lanes | if top == reg { 0 } else { vgprs.tainted(reg) };
                route.filter(|_| lanes != 0).map_or(lanes, |route| route.readers(lanes) & route.poisoned)
            }
        }
    }

    #[inline(always)]
    fn stage(&self, source: &Source, vgprs: &Vgprs, route: Option<Route>, [low, high]: &mut [Row; 2]) {
        let is_wide = source.ty.dwords() == 2;
        match source.origin {
            Origin::Scalar(scalar) if is_wide => {
                let value = self.scalars.get(scalar).value;
                (*low, *high) = ([value as u32; 32], [source.modify((value >> 32) as u32); 32]);
            }
            Origin::Scalar(scalar) => *low = [source.modify(self.scalars.get(scalar).value as u32); 32],
            Origin::Vgpr(reg) if is_wide => {
                let top = vgprs.row(reg.plus(1));
                (*low, *high) = (*vgprs.row(reg), per_lane(|lane| source.modify(top[lane])));
            }
            Origin::Vgpr(reg) => {
                let routed = route.map(|route| route.apply(vgprs.row(reg)));
                let row = routed.as_ref().unwrap_or(vgprs.row(reg));
                *low = per_lane(|lane| source.modify(row[lane]));
            }
        }
        if source.widen {
            let keep = self.mode.other().reads_denormals;
            for word in low {
                *word = widen(flush16(*word, keep)).to_bits();
            }
        }
    }

    /// The poison of a source, laid out as the kernel sees its value.
    fn source_poison(&self, source: &Source, vgprs: &Vgprs, route: Option<Route>) -> [Row; 2] {
        let dwords = source.ty.dwords();
        let mut words = [[0; 32]; 2];
        for (i, row) in words[..dwords].iter_mut().enumerate() {
            *row = match source.origin {
                Origin::Scalar(scalar) => [(self.scalars.get(scalar).poison >> (32 * i)) as u32; 32],
                Origin::Vgpr(reg) => vgprs.poison(reg.plus(i)),
            };
        }
        let top = route.map_or(words[dwords - 1], |route| route.apply_to_poison(&words[0]));
        words[dwords - 1] = per_lane(|lane| source.select(top[lane]) & source.used_bits());
        words
    }

    #[inline(never)]
    fn spread_poison(&self, op: &VectorOp, kernel: &Kernel, pass: Pass, inputs: &Inputs, result: &mut Outputs) {
        let flag_poison = op.mask_in.map_or(0, |mask| (self.scalars.get(mask).poison >> (32 * pass.half)) as u32);
        let mut poison = Operands::default();
        let (mut tainted, mut poisoned) = (flag_poison, u32::from(flag_poison & pass.lanes != 0) << 3);
        for (i, source) in op.sources.iter().enumerate() {
            poison[i] =
                self.source_poison(source, &self.halves[pass.half], pass.route.and_then(|route| route.of_source(i)));
            let lanes = pass.lanes & lanes_where(|lane| poison[i][0][lane] | poison[i][1][lane] != 0);
            tainted |= lanes;
            poisoned |= u32::from(lanes != 0) << i;
        }
        let changed = probe(kernel, inputs, &poison, flag_poison, op.spread.fillings(poisoned));

        *result = Outputs::default();
        for lane in lanes(tainted & pass.lanes) {
            let join = |low: &Row, high: &Row| u64::from(low[lane]) | u64::from(high[lane]) << 32;
            let mut sources = [Shadowed::default(); 3];
            for (i, source) in op.sources.iter().enumerate() {
                let used = if source.ty.dwords() == 2 { u64::MAX } else { source.used_bits().into() };
                let value = join(inputs.words[i][0], inputs.words[i][1]) & used;
                sources[i] = Shadowed { value, poison: join(&poison[i][0], &poison[i][1]) };
            }
            let (bits, flag) =
                op.spread.resolve(sources, join(&changed.words[0], &changed.words[1]), bit(changed.flags, lane as u32));
            (result.words[0][lane], result.words[1][lane]) = (bits as u32, (bits >> 32) as u32);
            result.flags |= u32::from(flag) << lane;
        }
    }
}

/// The result bits that differ between the fillings of the poisoned bits.
fn probe(
    kernel: &Kernel,
    inputs: &Inputs,
    poison: &Operands,
    flag_poison: u32,
    fillings: impl Iterator<Item = u32>,
) -> Outputs {
    let (mut first, mut changed) = (None::<Outputs>, Outputs::default());
    for filling in fillings {
        let fill = |source: usize, value: u32, poison: u32| {
            if bit(filling, source as u32) { value | poison } else { value & !poison }
        };
        let word = |i: usize, w: usize| per_lane(|lane| fill(i, inputs.words[i][w][lane], poison[i][w][lane]));
        let filled = [0, 1, 2].map(|i| [word(i, 0), word(i, 1)]);
        let words = filled.each_ref().map(<[Row; 2]>::each_ref);
        let mut outputs = Outputs::default();
        (kernel.run)(&Inputs { words, flags: fill(3, inputs.flags, flag_poison), ..*inputs }, &mut outputs);
        let Some(first) = &first else {
            first = Some(outputs);
            continue;
        };
        changed.words =
            [0, 1].map(|w| per_lane(|lane| changed.words[w][lane] | first.words[w][lane] ^ outputs.words[w][lane]));
        changed.flags |= first.flags ^ outputs.flags;
    }
    changed
}

#[inline(always)]
fn commit(op: &VectorOp, outcome: &Outcome, lanes: u32, vgprs: &mut Vgprs) {
    let Some((dst, part)) = op.dst else { return };
    let dwords = op.kernel.signature.result_dwords();
    vgprs.write(dst, part, lanes, &outcome.values.words[0]);
    if dwords == 2 {
        vgprs.write(dst.plus(1), part, lanes, &outcome.values.words[1]);
    }
    if outcome.tainted {
        (0..dwords).for_each(|i| vgprs.taint(dst.plus(i), part, lanes, &outcome.poison.words[i]));
    }
}

/// The output modifier, then the clamp to [0, 1].
fn modify_output(op: &VectorOp, mode: Mode, [low, high]: &mut [Row; 2]) {
    let modify = |x: f64, controls: Controls, smallest_normal: f64| {
        let x = match op.scale.filter(|_| !mode.ieee() && !controls.writes_denormals).map(|scale| x * f64::from(scale))
        {
            Some(scaled) if scaled.abs() < smallest_normal => 0.0,
            Some(scaled) => scaled,
            None => x,
        };
        let is_zeroed = x <= 0.0 || x.is_nan() && mode.clamps_nan();
        if !op.clamp {
            x
        } else if is_zeroed {
            0.0
        } else {
            x.clamp(0.0, 1.0)
        }
    };
    for (low, high) in low.iter_mut().zip(high) {
        match op.kernel.signature.result {
            Some(Type::F16) => {
                let x = modify(widen(*low).into(), mode.other(), 1.0 / 16384.0);
                *low = narrow(x as f32, Rounding::Nearest, mode.saturates_f16());
            }
            Some(Type::F32) => {
                *low = (modify(f32::from_bits(*low).into(), mode.single(), f32::MIN_POSITIVE.into()) as f32).to_bits()
            }
            _ => {
                let x = f64::from_bits(u64::from(*low) | u64::from(*high) << 32);
                let bits = modify(x, mode.other(), f64::MIN_POSITIVE).to_bits();
                (*low, *high) = (bits as u32, (bits >> 32) as u32);
            }
        }
    }
}
