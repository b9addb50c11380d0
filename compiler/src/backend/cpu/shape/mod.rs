//! How each value varies across the lanes.
//!
//! Most integers that feed addresses are one number for the whole wave, the *origin*, plus a
//! *pattern* of per-lane constants. Then only the origin is computed, in a scalar register, and an
//! access at that address needs no gather. This is finer than `uniformity`: `local_id / 32` has a
//! pattern of zeros, so it is uniform here, and so are the branches on it.

mod pattern;
mod quads;

use crate::Stage;
use crate::ir::{Body, Extent, Float, Info, Input, Inst, Op, Space, Ty, Value};
use crate::support::List;

pub const MAX_LANES: usize = 32;
pub type Pattern = [u32; MAX_LANES];

/// Loop parameters that have not settled after this many walks are assumed to be anything.
const MAX_WALKS: u32 = 6;
/// Bounds the recursion that computes a derived value.
const MAX_STEPS: u8 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// Origin plus pattern in every lane, inactive ones too.
    Exact,
    /// The pattern is a guess that is worth testing at run time.
    Likely,
    Varying,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub kind: Kind,
    /// Zero is the pattern of zeros.
    pattern: u32,
    /// Low bits of the origin that are zero.
    zeros: u8,
    /// Computed in a vector register, as floats are even when uniform.
    pub in_vector: bool,
    /// The same for all waves of a dispatch.
    pub invariant: bool,
    /// Whether it comes from `f16` arithmetic, and whether it comes from anything else.
    from_half: bool,
    from_bits: bool,
    /// For a likely value, how many operations lead to it from values whose origins are at hand.
    steps: u8,
    /// Nonzero if one of those is itself only likely, so that its lanes have to be compared. It mostly tells which.
    compared: u16,
    /// A parameter or result that has had no defined input yet.
    is_open: bool,
}

impl Shape {
    const UNIFORM: Self = Self {
        kind: Kind::Exact,
        pattern: 0,
        zeros: 0,
        in_vector: false,
        invariant: false,
        from_half: false,
        from_bits: true,
        steps: 0,
        compared: 0,
        is_open: false,
    };
    const VARYING: Self = Self { kind: Kind::Varying, in_vector: true, ..Self::UNIFORM };
    const UNIFORM_VECTOR: Self = Self { in_vector: true, ..Self::UNIFORM };
    const CONSTANT: Self = Self { invariant: true, ..Self::UNIFORM };
    const OPEN: Self = Self { zeros: 32, from_bits: false, is_open: true, ..Self::UNIFORM };

    #[inline]
    pub fn is_uniform(self) -> bool {
        self.kind == Kind::Exact && self.pattern == 0
    }

    /// Whether its probable origin follows from its operands'. Its vector is then computed only
    /// where that guess fails, or for a use that is no address.
    pub fn is_derived(self) -> bool {
        self.steps != 0 && !self.invariant
    }

    /// Whether a guess about it takes only scalar arithmetic to test.
    pub fn is_cheap_to_test(self) -> bool {
        self.kind == Kind::Exact || (self.is_derived() && self.compared == 0)
    }

    pub fn has_zero_origin(self) -> bool {
        self.zeros == 32
    }

    fn at_most(self, kind: Kind) -> Self {
        match self.kind.max(kind) {
            Kind::Exact => self,
            Kind::Likely => Self { kind: Kind::Likely, zeros: 0, in_vector: true, ..self },
            Kind::Varying => Self { kind: Kind::Varying, pattern: 0, zeros: 0, in_vector: true, ..self },
        }
    }
}

#[derive(Default)]
pub struct Shapes {
    pub finds_invariants: bool,
    /// By value, and then one that stands for all constants where only their kind matters.
    shapes: List<Shape>,
    /// Each with all the bits that are set in some lane of it.
    patterns: List<(Pattern, u32)>,
    /// All ones in the lanes that there are.
    present: Pattern,
    /// By opener: whether lanes part inside it.
    parting: List<bool>,
    lanes: usize,
}

impl Shapes {
    /// With `mask_all`, whatever `uniformity` calls divergent stays so.
    pub fn compute(&mut self, body: &Body, info: &Info, lanes: u32, mask_all: bool) {
        self.lanes = lanes as usize;
        self.patterns.clear();
        self.patterns.push(([0; MAX_LANES], 0));
        self.present = std::array::from_fn(|lane| if lane < self.lanes { u32::MAX } else { 0 });
        self.shapes.clear();
        self.shapes.resize(body.len(), Shape::OPEN);
        self.shapes.push(Shape::CONSTANT);
        self.parting.clear();
        self.parting.resize(body.len(), false);
        let mut next = Value::ROOT;
        while next != Value::NONE {
            // Only a loop can change what has been seen, so the code between loops takes one walk.
            let start = next;
            for walk in 1.. {
                let changed;
                (next, changed) = self.walk(body, info, start, mask_all, walk >= MAX_WALKS);
                if !changed {
                    break;
                }
            }
        }
    }

    #[inline]
    pub fn of(&self, body: &Body, value: Value) -> Shape {
        self.shapes.get(value.index()).copied().unwrap_or_else(|| {
            let bits = body.bits(value).unwrap_or(0);
            let from_bits = bits > 0xffff || bits & 0x7fff > 0x7c00;
            Shape { zeros: (bits as u32).trailing_zeros() as u8, from_bits, ..Shape::CONSTANT }
        })
    }

    pub fn pattern(&self, shape: Shape) -> &Pattern {
        &self.patterns[shape.pattern as usize].0
    }

    /// Whether lanes may reach the end of this region by different ways.
    pub fn parts(&self, opener: Value) -> bool {
        self.parting[opener.index()]
    }

    /// Whether this `f16` is held as an `f32`, which saves converting between operations. Only what comes from
    /// arithmetic is: converting would change a signalling NaN, and those bits may be an integer's.
    pub fn is_half(&self, value: Value) -> bool {
        self.shapes.get(value.index()).is_some_and(|shape| shape.from_half && !shape.from_bits)
    }

    /// Walks over the loop at `start`, or else up to the next loop. Returns where it has stopped, and whether a loop
    /// parameter changed after its uses were seen.
    fn walk(&mut self, body: &Body, info: &Info, start: Value, mask_all: bool, give_up: bool) -> (Value, bool) {
        let (mut changed, in_loop) = (false, body[start].op == Op::Loop);
        let end = if in_loop { body[start].link() } else { Value::NONE };
        let mut closed = Value::ROOT;
        for at in (start.index()..body.len()).map(Value::at) {
            let inst = &body[at];
            let mut shape = match inst.op {
                Op::If | Op::Break => {
                    let operands = body.operands(inst);
                    let region = if inst.op == Op::If { at } else { inst.link() };
                    self.parting[region.index()] |= !self.of(body, operands[0]).is_uniform();
                    self.join_all(body, body[region].link(), &operands[1..]);
                    continue;
                }
                Op::Loop if !in_loop => return (at, false),
                Op::Loop => {
                    self.join_all(body, at, body.operands(inst));
                    continue;
                }
                Op::Continue => {
                    changed |= self.join_all(body, inst.link(), body.operands(inst));
                    continue;
                }
                Op::End if at == end => return (at, changed && !give_up),
                Op::End => {
                    closed = inst.link();
                    continue;
                }
                Op::Param if give_up && inst.is_divergent() => Shape::VARYING,
                Op::Param if give_up => Shape::UNIFORM_VECTOR,
                Op::Result if self.parts(closed) && inst.is_divergent() => {
                    self.shapes[at.index()].at_most(Kind::Likely)
                }
                Op::Param | Op::Result => self.shapes[at.index()],
                _ if inst.ty == Ty::Void || inst.op == Op::Tuple => continue,
                _ => self.transfer(body, info, at, inst),
            };
            shape.invariant &= self.finds_invariants;
            if mask_all && inst.ty == Ty::Bool && inst.is_divergent() {
                shape = shape.at_most(Kind::Varying);
            }
            self.shapes[at.index()] = shape;
        }
        (Value::NONE, false)
    }

    fn join_all(&mut self, body: &Body, marker: Value, inputs: &[Value]) -> bool {
        let mut changed = false;
        for (n, &input) in inputs.iter().enumerate().filter(|(_, input)| !input.is_undefined()) {
            let old = self.shapes[marker.phi(n).index()];
            let mut new = self.join(old, self.input(body, input));
            // A counter that halves would otherwise lose one zero per walk.
            if new.zeros + 1 == old.zeros && !old.is_open {
                new.zeros = 0;
            }
            changed |= new != old;
            self.shapes[marker.phi(n).index()] = new;
        }
        changed
    }

    /// The shape that `value` brings to a parameter, a result or a select.
    fn input(&self, body: &Body, value: Value) -> Shape {
        let shape = self.of(body, value);
        let from_half = self.is_half(value);
        let from_bits = !from_half && (shape.from_bits || !value.is_constant());
        Shape { invariant: false, is_open: false, steps: 0, compared: 0, from_half, from_bits, ..shape }
    }

    fn join(&self, a: Shape, b: Shape) -> Shape {
        if a.is_open {
            return b;
        }
        let joined = Shape {
            pattern: if a.pattern == 0 { b.pattern } else { a.pattern },
            zeros: a.zeros.min(b.zeros),
            in_vector: a.in_vector || b.in_vector,
            from_half: a.from_half || b.from_half,
            from_bits: a.from_bits || b.from_bits,
            ..a
        };
        let agree = a.pattern == b.pattern || self.pattern(a) == self.pattern(b);
        joined.at_most(if agree { b.kind } else { b.kind.max(Kind::Likely) })
    }

    #[inline]
    fn transfer(&mut self, body: &Body, info: &Info, at: Value, inst: &Inst) -> Shape {
        let of = |n: usize| &self.shapes[inst.args[n].index().min(self.shapes.len() - 1)];
        let (a, b, c) = (of(0), of(1), of(2));
        let (kind, patterns) = (a.kind.max(b.kind).max(c.kind), a.pattern | b.pattern | c.pattern);
        let (in_vector, invariant) = (a.in_vector | b.in_vector | c.in_vector, a.invariant & b.invariant & c.invariant);
        let uniform = (kind == Kind::Exact) & (patterns == 0);
        let plain = if uniform { Shape::UNIFORM_VECTOR } else { Shape::VARYING };
        let shape = match inst.op {
            Op::Input(input) => return self.of_input(info, input),
            Op::Load(access) if access.space == Space::Scratch => return Shape::VARYING,
            Op::Load(_) if uniform => {
                return Shape { invariant: inst.is_speculable(), ..Shape::UNIFORM };
            }
            Op::Load(_) => return if patterns == 0 { Shape::UNIFORM.at_most(kind) } else { Shape::VARYING },
            Op::QuadSwizzle if uniform => return Shape::UNIFORM_VECTOR,
            Op::Ballot | Op::ReadClock => return Shape::UNIFORM,
            Op::ReadFirst | Op::ReadLane => return Shape::UNIFORM_VECTOR,
            Op::Shuffle if self.of(body, inst.args[1]).is_uniform() => return Shape::UNIFORM_VECTOR,
            Op::Scan(Extent::Reduce, _) if inst.imm as usize >= self.lanes => return Shape::UNIFORM_VECTOR,
            Op::QuadMix => return Shape::VARYING,
            op if !op.is_arithmetic() => return Shape::VARYING,
            Op::FConvert(Float::F32, Float::F16) => Shape { from_half: true, from_bits: false, ..plain },
            Op::Select => {
                let condition = self.of(body, inst.args[0]);
                let joined = self.join(self.input(body, inst.args[1]), self.input(body, inst.args[2]));
                match (condition.is_uniform(), condition.in_vector && joined.pattern == 0) {
                    (true, true) => Shape { in_vector: true, ..joined },
                    (true, false) => joined,
                    _ => joined.at_most(Kind::Likely),
                }
            }
            op if !has_scalar_form(op) => plain,
            _ if uniform => Shape { in_vector, zeros: self.zeros(body, at, inst), ..Shape::UNIFORM },
            Op::ICmp(_, relation) if kind == Kind::Exact && self.origins_decide(body, inst, relation) => Shape::UNIFORM,
            Op::Extract => self.of(body, inst.args[0]),
            // Neighbouring vertices and fragments mostly index the same bone, instance or material.
            Op::IMul | Op::Shl
                if kind == Kind::Varying
                    && info.stage != Stage::Compute
                    && inst.ty == Ty::B32
                    && inst.args[1].is_constant() =>
            {
                Shape::UNIFORM.at_most(Kind::Likely)
            }
            _ if kind == Kind::Varying || inst.ty != Ty::B32 || body.ty(inst.args[0]) != Ty::B32 => Shape::VARYING,
            _ => match self.pattern_after(body, inst) {
                Some((pattern, Kind::Exact)) if kind == Kind::Exact => {
                    Shape { pattern, zeros: self.zeros(body, Value::NONE, inst), ..Shape::UNIFORM }
                }
                Some((pattern, _)) => self.likely(body, inst, pattern),
                None => Shape::VARYING,
            },
        };
        Shape { invariant, ..shape }
    }

    fn likely(&self, body: &Body, inst: &Inst, pattern: u32) -> Shape {
        let shape = Shape { pattern, ..Shape::UNIFORM }.at_most(Kind::Likely);
        let [a, b] = [0, 1].map(|n| self.of(body, inst.args[n]));
        let follows_from_origins = match inst.op {
            Op::IAdd | Op::ISub => true,
            Op::IMul | Op::Shl => inst.args[1].is_constant(),
            Op::LShr => inst.args[1].is_constant() && self.pattern_bits(a) >> 31 == 0,
            Op::And => body.bits(inst.args[1]).is_some_and(|mask| cuts_once(mask as u32)),
            _ => is_sum(body, inst),
        };
        let [left, right] = [(a, inst.args[0]), (b, inst.args[1])].map(|(shape, value)| match shape.kind {
            Kind::Likely if shape.is_derived() => shape.compared,
            Kind::Likely => value.index() as u16 | 1 << 15,
            _ => 0,
        });
        let steps = a.steps.max(b.steps) + 1;
        // One comparison of the sum is cheaper than one of each term.
        if !follows_from_origins || (left != right && left.min(right) != 0) || steps > MAX_STEPS {
            return shape;
        }
        Shape { steps, compared: left.max(right), ..shape }
    }

    fn of_input(&mut self, info: &Info, input: Input) -> Shape {
        let one_wave = info.invocations() as usize <= self.lanes;
        match input {
            Input::LaneId | Input::LocalIndex | Input::LocalId(_) => {
                let invariant = one_wave || input == Input::LaneId;
                let zeros = if invariant { 32 } else { self.lanes.trailing_zeros() as u8 };
                Shape {
                    pattern: self.add_pattern(std::array::from_fn(|lane| lane as u32)),
                    zeros,
                    invariant,
                    ..Shape::UNIFORM
                }
            }
            Input::WaveId | Input::GroupId(_) => Shape::UNIFORM,
            _ => Shape { invariant: true, ..Shape::UNIFORM },
        }
    }
}

/// Whether it is an `or` whose operands share no bit.
pub fn is_sum(body: &Body, inst: &Inst) -> bool {
    inst.op == Op::Or && inst.ty == Ty::B32 && body.possible_bits(inst.args[0]) & body.possible_bits(inst.args[1]) == 0
}

/// Whether a mask keeps the bits on one side of some place, and no others.
fn cuts_once(mask: u32) -> bool {
    (mask ^ (mask as i32 >> 1) as u32).is_power_of_two()
}

fn has_scalar_form(op: Op) -> bool {
    op.float_operands().is_none() && !matches!(op, Op::Dot4(..) | Op::QuadLane(_) | Op::SToF(_) | Op::UToF(_))
}
