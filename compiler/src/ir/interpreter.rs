//! Runs a body as one wave, lane by lane, to show that a pass kept its meaning.
//!
//! It takes any form of the IR, and once `uniformity` has run it also checks what that claimed.
//! `Space::Buffer` and `Space::Global` both address `memory`, by base + offset.

use super::{Body, Extent, Input, Inst, Op, Space, Value, eval};
use std::collections::HashMap;

const MAX_STEPS: usize = 1 << 22;

pub struct Interpreter<'a> {
    body: &'a Body,
    lanes: usize,
    pub memory: Vec<u8>,
    /// Fails on a value that differs between lanes without being marked divergent.
    pub checks_uniformity: bool,
    /// Fails on a store by a demoted lane, in place of dropping it.
    pub checks_helpers: bool,
    /// By value and lane; scalars have one element, tuples one per dword.
    values: Vec<Vec<Vec<u64>>>,
    /// Bytes of the other spaces, by lane (none if shared), variable and address.
    private: HashMap<(Option<usize>, u64, u64), u8>,
    active: u64,
    demoted: u64,
    /// By opener: the lanes that have left the region, and those that wait for its second arm.
    left: Vec<u64>,
    waiting: Vec<u64>,
}

impl<'a> Interpreter<'a> {
    pub fn new(body: &'a Body, lanes: usize, memory: Vec<u8>) -> Self {
        Self {
            body,
            lanes,
            memory,
            checks_uniformity: false,
            checks_helpers: false,
            demoted: 0,
            values: vec![vec![vec![0]; lanes]; body.len()],
            private: HashMap::new(),
            active: u64::MAX >> (64 - lanes),
            left: vec![0; body.len()],
            waiting: vec![0; body.len()],
        }
    }

    /// The error names the instruction that went wrong.
    pub fn run(&mut self) -> Result<(), String> {
        let mut at = Value::ROOT;
        for _ in 0..MAX_STEPS {
            if at == self.body.end() {
                return Ok(());
            }
            at = self.step(at).map_err(|what| format!("{what}: `{}`", self.body.line(at)))?;
        }
        Err("too many steps".into())
    }

    fn step(&mut self, at: Value) -> Result<Value, &'static str> {
        let body = self.body;
        let inst = &body[at];
        let operands = body.operands(inst);
        match inst.op {
            Op::Block | Op::Loop | Op::If => {
                self.left[at.index()] = 0;
                if inst.op == Op::If {
                    self.waiting[at.index()] = self.active & !self.ballot(operands[0]);
                    self.active &= !self.waiting[at.index()];
                } else {
                    self.pass(self.active, at, operands);
                }
            }
            Op::Else => self.active = self.waiting[inst.link().index()],
            Op::End => self.active = self.left[inst.link().index()],
            Op::Break => {
                let leaving = self.ballot(operands[0]);
                self.pass(leaving, body[inst.link()].link(), &operands[1..]);
                self.left[inst.link().index()] |= leaving;
                self.active &= !leaving;
            }
            _ if self.active == 0 => {}
            Op::Continue => {
                self.pass(self.active, inst.link(), operands);
                return Ok(inst.link().next());
            }
            Op::Unreachable => return Err("reached"),
            Op::EndCf if self.lanes_of(self.active).any(|lane| self.get(operands[0], lane) != self.active) => {
                return Err("restores other lanes than those that rejoin here");
            }
            Op::Demote => self.demoted |= self.ballot(inst.condition()),
            _ if inst.writes_shared_memory() && self.checks_helpers && self.active & self.demoted != 0 => {
                return Err("runs in a helper lane");
            }
            Op::Param | Op::Result | Op::Nop | Op::EndCf | Op::Barrier | Op::Fence(..) => {}
            _ => {
                for lane in self.lanes_of(self.active & !if inst.writes_shared_memory() { self.demoted } else { 0 }) {
                    self.values[at.index()][lane] = self.compute(inst, lane).ok_or("cannot run")?;
                }
            }
        }
        let mut seen = self.lanes_of(self.active).map(|lane| &self.values[at.index()][lane]);
        let differs = seen.next().is_some_and(|first| seen.any(|other| other != first));
        if self.checks_uniformity && differs && !inst.is_divergent() {
            return Err("differs between lanes but is called uniform");
        }
        Ok(at.next())
    }

    fn lanes_of(&self, mask: u64) -> impl Iterator<Item = usize> + use<> {
        (0..self.lanes).filter(move |lane| mask >> lane & 1 != 0)
    }

    fn get(&self, value: Value, lane: usize) -> u64 {
        self.body.bits(value).or_else(|| Some(self.values.get(value.index())?[lane][0])).unwrap_or(0)
    }

    fn bytes(&self, value: Value, lane: usize) -> Vec<u8> {
        match self.body.ty(value) {
            ty if ty.is_tuple() => {
                self.values[value.index()][lane].iter().flat_map(|&dword| (dword as u32).to_le_bytes()).collect()
            }
            ty => self.get(value, lane).to_le_bytes()[..ty.dwords() as usize * 4].to_vec(),
        }
    }

    fn ballot(&self, condition: Value) -> u64 {
        self.lanes_of(self.active).filter(|&lane| self.get(condition, lane) != 0).map(|lane| 1 << lane).sum()
    }

    /// Sets the phis after `marker` in some lanes, all at once.
    fn pass(&mut self, mask: u64, marker: Value, args: &[Value]) {
        for lane in self.lanes_of(mask) {
            let values: Vec<u64> = args.iter().map(|&arg| self.get(arg, lane)).collect();
            for (n, value) in values.into_iter().enumerate() {
                self.values[marker.phi(n).index()][lane] = vec![value];
            }
        }
    }

    fn byte(&mut self, space: Space, inst: &Inst, lane: usize, index: usize) -> Option<&mut u8> {
        let base = self.get(inst.args[0], lane);
        let offset = self.get(inst.args[1], lane) + u64::from(inst.imm) + index as u64;
        match space {
            Space::Buffer | Space::Global => self.memory.get_mut((base + offset) as usize),
            _ => Some(self.private.entry(((space != Space::Shared).then_some(lane), base, offset)).or_default()),
        }
    }

    fn compute(&mut self, inst: &Inst, lane: usize) -> Option<Vec<u64>> {
        let operands = self.body.operands(inst);
        let [a, b, c] = inst.args;
        let from_bytes = |bytes: &[u8]| {
            let size = if inst.ty == super::Ty::B64 { 8 } else { 4 };
            bytes
                .chunks(size)
                .map(|part| part.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
                .collect()
        };
        let scalar = match inst.op {
            Op::Input(Input::LocalId(0) | Input::LocalIndex | Input::LaneId) => lane as u64,
            Op::Input(_) => 0,
            Op::BufferSize => {
                u32::from_le_bytes(*self.memory.get(self.get(a, lane) as usize + 8..)?.first_chunk()?).into()
            }
            Op::Recall => self.get(a, lane),
            Op::SaveMask => return Some(vec![self.active]),
            Op::IsHelper => self.demoted >> lane & 1,
            Op::QuadSwizzle => self.get(a, lane & !3 | (inst.imm as usize >> (lane % 4 * 2) & 3)),
            Op::Ballot => self.ballot(a),
            Op::ReadFirst => self.get(a, self.active.trailing_zeros() as usize),
            Op::ReadLane | Op::Shuffle => self.get(a, self.get(b, lane) as usize % self.lanes),
            Op::Scan(extent, combine) => {
                let takes_part = |&other: &usize| match extent {
                    Extent::Reduce => other / inst.imm as usize == lane / inst.imm as usize,
                    Extent::Inclusive => other <= lane,
                    Extent::Exclusive => other < lane,
                };
                self.lanes_of(self.active).filter(takes_part).try_fold(combine.identity().into(), |sum, other| {
                    Some(eval::eval(combine.op(), inst.ty, [sum, self.get(a, other), 0])? & inst.ty.ones())
                })?
            }
            Op::Tuple => {
                return Some(from_bytes(&operands.iter().flat_map(|&part| self.bytes(part, lane)).collect::<Vec<_>>()));
            }
            Op::Extract => {
                return Some(from_bytes(
                    &self.bytes(a, lane)[inst.imm as usize * 4..][..inst.ty.dwords() as usize * 4],
                ));
            }
            Op::Load(access) => {
                let bytes = (0..access.bytes.into()).map(|index| self.byte(access.space, inst, lane, index).copied());
                return Some(from_bytes(&bytes.collect::<Option<Vec<u8>>>()?));
            }
            Op::Store(access) => {
                for (index, byte) in self.bytes(c, lane).into_iter().take(access.bytes.into()).enumerate() {
                    *self.byte(access.space, inst, lane, index)? = byte;
                }
                0
            }
            op => eval::eval(op, self.body.ty(*operands.first()?), inst.args.map(|arg| self.get(arg, lane)))?,
        };
        Some(vec![scalar & inst.ty.ones()])
    }
}
