//! `uniformity`: marks every value that may differ between the active lanes, and every region
//! inside which lanes may part.
//!
//! A region is divergent if it is an `if` on a divergent condition, if it directly holds a break
//! on one, or if a break leaves a divergent region inside it: that break is taken by some of its
//! lanes only, whatever its condition. A divergent region's results are divergent, which covers
//! both joins and values read after a loop that lanes leave at different times. The exception is
//! a block's result that is one and the same value on every path.
//!
//! Marks spread along def-use edges, each once, so the time is linear.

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
}

impl Uniformity {
    /// With `mask_all`, every branch condition counts as divergent. Leaves `nest` computed.
    pub fn run(&mut self, body: &mut Body, nest: &mut Nest, wave_size: u32, mask_all: bool) {
        nest.compute(body);
        self.first_edge.reset(body.len(), 0);
        self.edges.clear();
        for at in Value::ROOT.until(body.end()) {
            body.set_flags(at, body[at].flags.without(Flags::DIVERGENT));
            self.connect(body, nest, at, wave_size, mask_all);
        }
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
    fn follow(&mut self, source: Value, follower: Value) {
        if let Some(first) = self.first_edge.get_mut(source) {
            self.edges.push((follower, *first));
            *first = self.edges.len() as u32;
        }
    }

    #[inline]
    fn connect(&mut self, body: &Body, nest: &Nest, at: Value, wave_size: u32, mask_all: bool) {
        let inst = &body[at];
        let operands = body.operands(inst);
        let (marker, args) = match inst.op {
            Op::If | Op::Break => {
                self.follow(operands[0], if inst.op == Op::If { at } else { nest.parent(at) });
                if mask_all && !operands[0].is_constant() {
                    self.pending.push(operands[0]);
                }
                (body[inst.link()].link(), &operands[1..])
            }
            Op::Loop => (at, operands),
            Op::Continue => (inst.link(), operands),
            Op::Shuffle => return self.follow(inst.lane(), at),
            _ => {
                return match lanes(inst, wave_size) {
                    Lanes::AsOperands => operands.iter().for_each(|&operand| self.follow(operand, at)),
                    Lanes::Uniform => {}
                    Lanes::Divergent | Lanes::Special => self.pending.push(at),
                };
            }
        };
        for (n, &arg) in args.iter().enumerate() {
            self.follow(arg, marker.phi(n));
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
        Op::Block | Op::Param | Op::Result => Lanes::Uniform,
        Op::Input(input) if !input.is_divergent() => Lanes::Uniform,
        Op::Load(access) if !matches!(access.space, Space::Scratch | Space::Local) => Lanes::AsOperands,
        Op::Scan(Extent::Reduce, _) if inst.imm >= wave_size => Lanes::Uniform,
        op => op.lanes(),
    }
}
