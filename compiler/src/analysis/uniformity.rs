//! `uniformity`: marks every value that may differ between the active lanes, and every region
//! inside which lanes may part.
//!
//! A region is divergent if it is an `if` on a divergent condition, if it directly holds a break
//! on one, or if a break leaves a divergent region inside it: that break is taken by some of its
//! lanes only, whatever its condition. A divergent region's results are divergent, which covers
//! both joins and values read after a loop that lanes leave at different times. The exception is
//! a block's result that is one and the same value on every path.
//!
//! Marks spread forward as the walk goes. Only inside loops, where a mark may come later, are
//! def-use edges kept; each is followed once, so the time is linear.

use super::nest::Nest;
use crate::ir::table::Lanes;
use crate::ir::{Body, Extent, Flags, Inst, Op, Space, Value};
use crate::support::{IdMap, List};

#[derive(Default)]
pub struct Uniformity {
    /// By value: the head of its list in `edges`, plus one.
    first_edge: IdMap<Value, u32>,
    /// What becomes divergent with a value (another value, or a region), and the next edge.
    edges: List<(Value, u32)>,
    pending: List<Value>,
    /// Values before this one have their final marks.
    unsettled: Value,
}

impl Uniformity {
    /// With `mask_all`, every branch condition counts as divergent. Leaves `nest` computed.
    pub fn run(&mut self, body: &mut Body, nest: &mut Nest, wave_size: u32, mask_all: bool) {
        nest.compute(body);
        self.first_edge.reset(body.len(), 0);
        self.edges.clear();
        body.clear_flags(Flags::DIVERGENT);
        self.unsettled = if mask_all { Value::ROOT } else { Value::NONE };
        for at in Value::ROOT.until(body.end()) {
            let inst = &body[at];
            if inst.op == Op::Nop {
                continue;
            }
            if !inst.op.is_control() {
                let is_divergent = self.follows_operands(body, at, wave_size);
                body.set_flags(at, inst.flags | Flags::DIVERGENT.when(is_divergent));
                continue;
            }
            self.connect(body, nest, at, mask_all);
            self.spread(body, nest);
        }
    }

    /// Whether an operation is divergent, as far as is known.
    #[inline]
    fn follows_operands(&mut self, body: &Body, at: Value, wave_size: u32) -> bool {
        let inst = &body[at];
        if (inst.op.lanes() == Lanes::AsOperands) & !inst.op.has_list() {
            let is_divergent = inst.args.iter().fold(false, |any, &operand| any | body.is_divergent(operand));
            if !is_divergent & (self.unsettled != Value::NONE) {
                inst.args.iter().for_each(|&operand| self.add_edge(operand, at));
            }
            return is_divergent;
        }
        let operands: &[Value] = match lanes(inst, wave_size) {
            _ if inst.op == Op::Shuffle => &[inst.lane()],
            Lanes::AsOperands => body.operands(inst),
            Lanes::Uniform => return false,
            Lanes::Divergent | Lanes::Special => return true,
        };
        let is_divergent = operands.iter().any(|&operand| body.is_divergent(operand));
        if !is_divergent {
            operands.iter().for_each(|&operand| self.add_edge(operand, at));
        }
        is_divergent
    }

    fn spread(&mut self, body: &mut Body, nest: &Nest) {
        while let Some(at) = self.pending.pop() {
            if body[at].is_divergent() {
                continue;
            }
            body.set_flags(at, body[at].flags | Flags::DIVERGENT);
            if body[at].op.is_opener() {
                self.part_lanes(body, nest, at);
            }
            let mut edge = self.first_edge[at];
            while edge != 0 {
                let (follower, next) = self.edges[edge as usize - 1];
                self.pending.push(follower);
                edge = next;
            }
        }
    }

    #[inline]
    fn add_edge(&mut self, source: Value, follower: Value) {
        if let Some(first) = self.first_edge.get_mut(source).filter(|_| source >= self.unsettled) {
            self.edges.push((follower, *first));
            *first = self.edges.len() as u32;
        }
    }

    #[inline]
    fn follow(&mut self, body: &Body, source: Value, follower: Value) {
        if body.is_divergent(source) { self.pending.push(follower) } else { self.add_edge(source, follower) }
    }

    /// Ties regions to their conditions, and parameters and results to their inputs.
    fn connect(&mut self, body: &Body, nest: &Nest, at: Value, mask_all: bool) {
        let inst = &body[at];
        let operands = body.operands(inst);
        let (marker, args) = match inst.op {
            Op::If | Op::Break => {
                self.follow(body, operands[0], if inst.op == Op::If { at } else { nest.parent(at) });
                if mask_all && !operands[0].is_constant() {
                    self.pending.push(operands[0]);
                }
                (body[inst.link()].link(), &operands[1..])
            }
            Op::Loop => {
                self.unsettled = self.unsettled.min(at);
                (at, operands)
            }
            Op::Continue => (inst.link(), operands),
            Op::End if inst.link() == self.unsettled => return self.unsettled = Value::NONE,
            _ => return,
        };
        for (n, &arg) in args.iter().enumerate() {
            self.follow(body, arg, marker.phi(n));
        }
    }

    fn part_lanes(&mut self, body: &Body, nest: &Nest, region: Value) {
        if nest.leaks(region) {
            self.pending.push(nest.parent(region));
        }
        for (n, result) in body.phis(body[region].link()).enumerate() {
            let mut inputs = nest.inputs(body, region, n);
            let one_value = body[region].op == Op::Block
                && !nest.leaks(region)
                && inputs.next().is_some_and(|first| {
                    !first.is_constant() && nest.parent(first) == region && inputs.all(|input| input == first)
                });
            if !one_value {
                self.pending.push(result);
            }
        }
    }
}

/// Settles the table's special cases. One that has no rule here counts as divergent.
#[inline]
fn lanes(inst: &Inst, wave_size: u32) -> Lanes {
    match inst.op {
        Op::Input(input) if !input.is_divergent() => Lanes::Uniform,
        Op::Load(access) if !matches!(access.space, Space::Scratch | Space::Local) => Lanes::AsOperands,
        Op::Scan(Extent::Reduce, _) if inst.imm >= wave_size => Lanes::Uniform,
        op => op.lanes(),
    }
}
