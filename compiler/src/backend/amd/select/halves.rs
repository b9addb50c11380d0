//! Finds `f16` values that can share a register, so that one packed instruction computes two.
//!
//! A packed instruction picks either half of each source for each of its results. So two
//! operations pair if they are alike and draw on the same dwords; their results are then a dword
//! too, and pairing spreads. Neighbouring phis pair if all their inputs do.

use crate::ir::{Body, Float, Info, Op, Value};
use crate::support::{IdMap, List};

/// How many unpaired operations are remembered.
const WINDOW: usize = 16;
/// Pairs of parameters are assumed, then checked; after this many tries none are assumed.
const MAX_ROUNDS: usize = 3;

/// Where an `f16` operand is.
#[derive(Clone, Copy)]
pub struct Half {
    pub value: Value,
    /// The value whose register holds it, or the constant itself.
    pub dword: Value,
    pub high: bool,
    pub negated: bool,
}

impl Half {
    /// All constants count as one dword, since any two make a literal.
    pub fn key(self) -> Value {
        self.dword.min(Value::FALSE)
    }
}

#[derive(Default)]
pub struct Halves {
    /// By value: the other of its pair. The earlier one is the low half. Empty if nothing pairs.
    partner: IdMap<Value, Value>,
    /// By value: whether it is a phi that may take part, or another `f16`.
    is_half: IdMap<Value, bool>,
    /// By value: how many of its users read only its low 16 bits.
    half_uses: IdMap<Value, u32>,
    /// Control flow, and the operations that take or give an `f16`.
    landmarks: List<Value>,
    waiting: List<(Op, [Half; 3], Value)>,
}

/// Two in a row fill one register at no cost, from which pairing can spread.
pub const NARROW: Op = Op::FConvert(Float::F32, Float::F16);

#[inline]
fn is_narrowing(op: Op) -> bool {
    matches!(op, Op::FConvert(Float::F32, Float::F16))
}

#[inline]
fn reads_halves(op: Op) -> bool {
    op.float_operands() == Some(Float::F16)
}

#[inline]
fn is_packable(op: Op) -> bool {
    matches!(
        op,
        Op::FAdd(Float::F16) | Op::FMul(Float::F16) | Op::Fma(Float::F16) | Op::FMin(Float::F16) | Op::FMax(Float::F16)
    )
}

/// How many of two operations' sources are in different dwords, with the second's in the better order.
#[inline]
fn line_up<'a>(lows: &[Half; 3], [a, b, c]: &'a [Half; 3]) -> (u8, [&'a Half; 3]) {
    let differs = |n: usize, high: &Half| u8::from(lows[n].key() != high.key());
    let (straight, crossed) = (differs(0, a) + differs(1, b), differs(0, b) + differs(1, a));
    (straight.min(crossed) + differs(2, c), if crossed < straight { [b, a, c] } else { [a, b, c] })
}

impl Halves {
    pub fn find(&mut self, body: &Body, info: &Info, uses: &[u32]) {
        self.partner.clear();
        if !info.has_halves {
            return;
        }
        body.gather(&mut self.landmarks, |_, inst| {
            inst.op.is_control() & (inst.op != Op::Nop) | reads_halves(inst.op) | is_narrowing(inst.op)
        });
        if !self.landmarks.iter().any(|&at| is_packable(body[at].op) || is_narrowing(body[at].op)) {
            return;
        }
        self.mark_halves(body, uses);
        for round in 1..=MAX_ROUNDS + 1 {
            if self.pair_all(body, round <= MAX_ROUNDS) {
                break;
            }
        }
    }

    /// The low and the high value of the pair that `value` is in.
    #[inline]
    pub fn pair_of(&self, value: Value) -> Option<[Value; 2]> {
        let partner = *self.partner.get(value).filter(|&&partner| partner != Value::NONE)?;
        Some([value.min(partner), value.max(partner)])
    }

    /// The value whose register holds the low 16 bits of `value`, and whether in its high half.
    #[inline]
    pub fn locate(&self, body: &Body, value: Value) -> (Value, bool) {
        let value = body.low_bits(value, 16);
        match self.pair_of(value) {
            Some([low, _]) => (low, value != low),
            None if let Some((whole, 16)) = body.as_shifted(value, 16) => (whole, true),
            None => (value, false),
        }
    }

    fn operands(&self, body: &Body, value: Value) -> [Half; 3] {
        body[value].args.map(|operand| {
            let negated = body.args_of(operand, Op::FNeg(Float::F16)).map(|args| args[0]);
            let value = negated.unwrap_or(operand);
            let (dword, high) = self.locate(body, value);
            Half { value, dword, high, negated: negated.is_some() }
        })
    }

    /// The operands of a pair, lined up with each other.
    pub fn operands_of_pair(&self, body: &Body, [low, high]: [Value; 2]) -> [[Half; 3]; 2] {
        let lows = self.operands(body, low);
        [lows, line_up(&lows, &self.operands(body, high)).1.map(|half| *half)]
    }

    /// The waiting operation that suits `operands` best. One source may have to be packed first,
    /// if another is already a pair.
    fn find_partner(&self, op: Op, operands: &[Half; 3]) -> Option<usize> {
        let suitable =
            self.waiting.iter().enumerate().filter(|(_, other)| other.0 == op).filter_map(|(index, (_, lows, low))| {
                let (mismatches, highs) = line_up(lows, operands);
                let continues_pair =
                    || lows.iter().zip(highs).any(|(low, high)| low.dword == high.dword && low.high != high.high);
                let is_ready = || highs.iter().all(|high| high.dword < *low || high.dword.is_constant());
                ((mismatches == 0 || mismatches == 1 && continues_pair()) && is_ready()).then_some((mismatches, index))
            });
        suitable.min().map(|(_, index)| index)
    }

    /// A phi's upper bits mean nothing if an input is an `f16`, or if only `f16` operations read it.
    fn mark_halves(&mut self, body: &Body, uses: &[u32]) {
        self.half_uses.reset(body.len(), 0);
        for inst in self.landmarks.iter().map(|&at| &body[at]).filter(|inst| reads_halves(inst.op)) {
            inst.args.iter().filter(|arg| !arg.is_constant()).for_each(|&arg| self.half_uses[arg] += 1);
        }
        self.is_half.reset(body.len(), false);
        for &at in &self.landmarks {
            let inst = &body[at];
            let (marker, args) = match inst.op {
                Op::Break => (body[inst.link()].link(), body.break_parts(inst).1),
                Op::Continue => (inst.link(), body.operands(inst)),
                op => {
                    let only_half_uses = uses[at.index()] != 0 && uses[at.index()] == self.half_uses[at];
                    self.is_half[at] |= is_packable(op) || (op.is_control() && only_half_uses);
                    continue;
                }
            };
            for (n, arg) in args.iter().enumerate() {
                self.is_half[marker.phi(n)] |= self.is_half.get(*arg) == Some(&true);
            }
        }
    }

    fn join(&mut self, low: Value, high: Value) {
        self.partner[low] = high;
        self.partner[high] = low;
    }

    /// Returns whether every pair of phis turned out to get pairs.
    fn pair_all(&mut self, body: &Body, with_phis: bool) -> bool {
        self.partner.reset(body.len(), Value::NONE);
        for index in 0..self.landmarks.len() {
            let at = self.landmarks[index];
            let inst = &body[at];
            if is_packable(inst.op) {
                let operands = self.operands(body, at);
                if let Some(index) = self.find_partner(inst.op, &operands) {
                    let low = self.waiting.remove(index).2;
                    self.join(low, at);
                } else {
                    if self.waiting.len() == WINDOW {
                        self.waiting.remove(0);
                    }
                    self.waiting.push((inst.op, operands, at));
                }
            } else if is_narrowing(inst.op) {
                let low = at.previous();
                if is_narrowing(body[low].op) && self.pair_of(low).is_none() && inst.value() != low {
                    self.join(low, at);
                }
            } else if inst.op.is_control() {
                self.waiting.clear();
                let is_free_phi = |phi: Value| {
                    matches!(body[phi].op, Op::Param | Op::Result) && self.is_half[phi] && self.pair_of(phi).is_none()
                };
                if with_phis && is_free_phi(at) && is_free_phi(at.previous()) {
                    self.join(at.previous(), at);
                }
            }
        }
        self.check_phis(body)
    }

    /// Rules out the pairs of phis to which some jump gives halves of different registers.
    fn check_phis(&mut self, body: &Body) -> bool {
        let mut all_hold = true;
        for inst in self.landmarks.iter().map(|&at| &body[at]) {
            let (marker, args) = match inst.op {
                Op::Break => (body[inst.link()].link(), body.break_parts(inst).1),
                Op::Continue => (inst.link(), body.operands(inst)),
                _ => continue,
            };
            for (n, inputs) in args.windows(2).enumerate() {
                let [low, high] = [inputs[0], inputs[1]].map(|input| self.locate(body, input).0);
                if self.partner[marker.phi(n)] == marker.phi(n + 1)
                    && low != high
                    && !(low.is_constant() && high.is_constant())
                {
                    // Only the first is ruled out, so that the second may pair with the next.
                    self.is_half[marker.phi(n)] = false;
                    all_hold = false;
                }
            }
        }
        all_hold
    }
}
