//! Walks the entry point as planned: its regions and branches.
//!
//! What remains to do is a stack of tasks, so that deep nesting costs no machine stack. A block is
//! translated only when a branch that can be taken leads to it.

use super::calls::Call;
use super::dispatch_loop::Dispatch;
use super::structurize::{Block, NONE};
use crate::ir::{Op, Sign, Value, Values};
use crate::spirv::module::binary::{Instruction, nth, split, take};
use crate::spirv::module::types::Scalar;
use crate::spirv::ops::integers::Integers;
use crate::spirv::refusal::{Result, ensure, exceeded, invalid};
use crate::spirv::{Translator, limits};
use crate::support::List;
use ::spirv::Op as Spv;

/// A way out of a block.
#[derive(Clone, Copy)]
pub enum Edge {
    /// To a block that is translated right here.
    Inline {
        from: u32,
        to: u32,
    },
    /// To a follower, or back to a loop's header.
    Jump {
        from: u32,
        to: u32,
    },
    Return,
}

/// How far one side of a conditional branch goes. The farther side comes first in the IR, so that
/// the nearer one can carry on without nesting.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Distance {
    /// Straight to the selection's merge block.
    Merges,
    /// Through an arm, to the merge block.
    Rejoins,
    /// Through an arm that never reaches a merge block.
    Leaves,
    /// Straight to another block, at this position. A back edge is the nearest.
    Jumps(u32),
}

#[derive(Clone, Copy)]
pub enum Task {
    Take(Edge),
    /// Starts the innermost `if`'s second arm with this edge.
    Else(Edge),
    /// Gives the innermost `if` an empty second arm, and closes it.
    EndGuard,
    /// Closes the innermost region, and translates the block that follows it.
    Follow(u32),
    /// Closes the region that back edges leave, and takes this header's loop round again.
    Repeat(u32),
    Close,
    /// Takes the edge if the selector is one of a run of `Walk::cases`.
    Case {
        edge: Edge,
        selector: Value,
        first: u32,
        end: u32,
    },
    /// Ends a call, and carries on from the `OpFunctionCall` at `word`.
    EndCall {
        block: u32,
        word: u32,
    },
    /// Tries the block at this position of an irreducible function.
    Dispatch(Dispatch, u32),
}

#[derive(Default)]
pub struct Walk {
    pub tasks: List<Task>,
    pub calls: List<Call>,
    /// The target and value of each case of the switches so far.
    cases: List<(u32, u64)>,
}

impl Walk {
    pub fn clear(&mut self) {
        self.tasks.clear();
        self.calls.clear();
        self.cases.clear();
    }

    pub fn call(&self) -> Call {
        self.calls[self.calls.len() - 1]
    }
}

impl Translator<'_> {
    pub fn translate_entry(&mut self, function: u32) -> Result<()> {
        let result = self.plan.functions[function as usize].result;
        ensure(self.types[result].scalars == 0, "an entry point returns nothing")?;
        self.prepare_variables(function)?;
        let (word, region) = (self.word, self.enter_stage()?);
        self.start_call(function, region, &[])?;
        while let Some(task) = self.walk.tasks.pop() {
            self.perform(task)?;
            if self.out.depth() > limits::NESTING as usize {
                return Err(exceeded("regions and calls inside each other", limits::NESTING));
            }
            self.check_size()?;
        }
        self.word = word;
        self.leave_stage()
    }

    #[inline]
    pub fn check_size(&self) -> Result<()> {
        if self.out.len() > limits::INSTRUCTIONS as usize {
            return Err(exceeded("instructions once calls are inlined", limits::INSTRUCTIONS));
        }
        Ok(())
    }

    fn perform(&mut self, task: Task) -> Result<()> {
        match task {
            Task::Take(edge) => return self.take_edge(edge),
            Task::Else(edge) => {
                self.out.open_else();
                return self.take_edge(edge);
            }
            Task::EndGuard => {
                self.out.open_else();
                self.out.jump(self.out.innermost(), &[]);
                self.out.close();
            }
            Task::Follow(block) => {
                self.plan[block].region = Value::NONE;
                let results = self.out.close();
                if self.out.is_reachable() {
                    return self.enter(block, results);
                }
            }
            Task::Repeat(header) => {
                self.plan[header].back_region = Value::NONE;
                let next_values = self.out.close();
                self.out.repeat(&next_values);
                self.variables.forwarding.loops.pop();
            }
            Task::Close => drop(self.out.close()),
            Task::Case { edge, selector, first, end } if self.out.is_reachable() => {
                let mut condition = Value::FALSE;
                for &(_, bits) in &self.walk.cases[first as usize..end as usize] {
                    let value = self.out.constant(self.out.ty(selector), bits);
                    let matches = self.out.equal(selector, value);
                    condition = self.out.op(Op::Or, &[condition, matches]);
                }
                return self.take_if(condition, edge);
            }
            Task::Case { .. } => {}
            Task::EndCall { block, word } => return self.end_call(block, word),
            Task::Dispatch(dispatch, position) => return self.dispatch(dispatch, position),
        }
        Ok(())
    }

    /// Translates a block, given the values of its phis.
    pub fn enter(&mut self, index: u32, mut phi_values: Values) -> Result<()> {
        let Block { is_loop, after_loop, flags, body, .. } = self.plan[index];
        if is_loop {
            self.dismiss_lingering_lanes();
            let merge = self.open_outer_followers(after_loop);
            let opener = self.out.open_loop(&phi_values);
            self.out.add_flags(opener, flags);
            self.variables.forwarding.loops.push(opener);
            self.follow(merge, opener);
            phi_values.iter_mut().enumerate().for_each(|(n, value)| *value = opener.phi(n));
        }
        self.bind_phis(index, &phi_values)?;
        self.run(index, body)
    }

    /// Opens a block for each follower in a list but the earliest, which it returns.
    fn open_outer_followers(&mut self, mut follower: u32) -> u32 {
        while follower != NONE && self.plan[follower].next_follower != NONE {
            self.open_follower(follower);
            follower = self.plan[follower].next_follower;
        }
        follower
    }

    fn open_follower(&mut self, follower: u32) {
        if follower != NONE {
            let region = self.out.open_block();
            self.follow(follower, region);
        }
    }

    /// Sees to it that the region just opened is closed, and followed by `follower` if any.
    fn follow(&mut self, follower: u32, region: Value) {
        if follower == NONE {
            self.walk.tasks.push(Task::Close);
        } else {
            self.plan[follower].region = region;
            self.walk.tasks.push(Task::Follow(follower));
        }
    }

    /// Translates a block from `word` on, as far as a call or through its branch.
    pub fn run(&mut self, block: u32, start: u32) -> Result<()> {
        let (terminator, mut word) = (self.plan[block].terminator, start);
        loop {
            self.word = word;
            let instruction = Instruction::at(self.words, word)?;
            let is_last = word == terminator;
            word += instruction.words();
            if is_last || instruction.is(Spv::FunctionCall) {
                self.budget.spend(word - start)?;
                let operands = instruction.operands;
                return if is_last {
                    self.branch(block, instruction.op()?, operands)
                } else {
                    self.call(block, operands)
                };
            }
            self.execute(instruction)?;
            self.check_size()?;
        }
    }

    #[inline(never)]
    fn branch(&mut self, from: u32, op: Spv, operands: &[u32]) -> Result<()> {
        let Block { is_loop, after_loop, followers, .. } = self.plan[from];
        if is_loop {
            self.plan[from].back_region = self.out.open_block();
            self.walk.tasks.push(Task::Repeat(from));
        } else {
            let merge = self.open_outer_followers(after_loop);
            self.open_follower(merge);
        }
        let nearest = self.open_outer_followers(followers);
        if op == Spv::BranchConditional {
            return self.conditional(from, nearest, take(operands)?);
        }
        self.open_follower(nearest);
        match op {
            Spv::Branch => self.go(from, nth(operands, 0)?),
            Spv::Switch => self.switch(from, operands),
            Spv::ReturnValue => {
                let (value, mut values) = (self.typed(nth(operands, 0)?, self.result_type())?, Values::new());
                self.pass(value, &mut values)?;
                self.out.jump(self.walk.call().region, &values);
                Ok(())
            }
            Spv::Return | Spv::Unreachable => self.jump_if(Value::TRUE, Edge::Return),
            _ => self.terminate(op == Spv::Kill),
        }
    }

    /// Sends the lanes of the arm being built on as if they had not entered it, if that takes only a jump.
    pub fn skip_rest_of_arm(&mut self) -> Result<()> {
        match self.walk.tasks.last() {
            Some(Task::EndGuard) => self.out.jump(self.out.innermost(), &[]),
            Some(&Task::Else(edge @ Edge::Jump { .. })) => self.jump_if(Value::TRUE, edge)?,
            Some(Task::EndCall { .. }) => self.jump_if(Value::TRUE, Edge::Return)?,
            _ => {}
        }
        Ok(())
    }

    fn go(&mut self, from: u32, label: u32) -> Result<()> {
        let edge = self.edge(from, label)?;
        self.walk.tasks.push(Task::Take(edge));
        Ok(())
    }

    /// `nearest` is the earliest follower of `from`, whose region is not open yet.
    fn conditional(&mut self, from: u32, nearest: u32, [condition, then, otherwise]: [u32; 3]) -> Result<()> {
        let mut condition = self.scalar(condition, Scalar::Bool)?;
        if let Some(bits) = if then == otherwise { Some(1) } else { self.out.bits(condition) } {
            self.open_follower(nearest);
            return self.go(from, if bits != 0 { then } else { otherwise });
        }
        let (mut first, mut second) = (self.shortcut(from, then)?, self.shortcut(from, otherwise)?);
        let merge = if self.plan[from].is_selection { nearest } else { NONE };
        let distances = [self.distance(first, second, merge), self.distance(second, first, merge)];
        if distances[1] > distances[0] {
            (condition, first, second) = (self.out.not(condition), second, first);
        }
        if distances[0].max(distances[1]) >= Distance::Leaves {
            self.open_follower(nearest);
            self.walk.tasks.push(Task::Take(second));
            return self.take_if(condition, first);
        }
        let region = self.out.open_if(condition);
        self.out.add_flags(region, self.plan[from].flags);
        self.follow(nearest, region);
        self.walk.tasks.extend([Task::Else(second), Task::Take(first)]);
        Ok(())
    }

    fn distance(&self, edge: Edge, other: Edge, merge: u32) -> Distance {
        match (edge, other) {
            (Edge::Return, _) => Distance::Jumps(u32::MAX),
            (Edge::Jump { to, .. }, _) if to == merge => Distance::Merges,
            (Edge::Jump { to, .. }, _) => Distance::Jumps(self.plan[to].position),
            (Edge::Inline { .. }, _) if merge == NONE => Distance::Leaves,
            (Edge::Inline { to, .. }, Edge::Inline { to: other, .. }) => {
                // Each arm is a run of the order, so the merge's sources tell which ones reach it.
                let (arm, other) = (self.plan[to].position, self.plan[other].position);
                let Block { first_source, last_source, .. } = self.plan[merge];
                let leaves = if arm < other { first_source >= other } else { last_source < arm };
                if leaves { Distance::Leaves } else { Distance::Rejoins }
            }
            (Edge::Inline { .. }, _) => Distance::Rejoins,
        }
    }

    /// A row of tests, with the default last.
    fn switch(&mut self, from: u32, operands: &[u32]) -> Result<()> {
        let ([selector, default], cases) = split(operands)?;
        let (selector, scalar) = self.integer(selector)?;
        let selector = Integers::new(self.out, scalar).extend(Sign::Unsigned, selector);
        let case_words = scalar.ty().dwords() as usize + 1;
        let fits = cases.len().is_multiple_of(case_words) && self.plan.has_cases(from, cases.len() / case_words);
        ensure(fits, "the cases do not fit the selector's width")?;
        let mut cases = cases
            .chunks_exact(case_words)
            .map(|case| (case[case_words - 1], (u64::from(case[1]) << 32 | u64::from(case[0])) & scalar.ones()));
        if let Some(known) = self.out.bits(selector) {
            return self.go(from, cases.find(|&(_, bits)| bits == known).map_or(default, |(label, _)| label));
        }
        self.go(from, default)?;
        let start = self.walk.cases.len();
        for (label, bits) in cases.filter(|&(label, _)| label != default) {
            let target = self.block(label)?;
            self.walk.cases.push((target, bits));
        }
        self.walk.cases[start..].sort_unstable();
        let mut end = self.walk.cases.len();
        while end > start {
            let target = self.walk.cases[end - 1].0;
            let first = start + self.walk.cases[start..end].partition_point(|case| case.0 < target);
            let edge = self.shortcut(from, self.plan[target].label)?;
            self.walk.tasks.push(Task::Case { edge, selector, first: first as u32, end: end as u32 });
            end = first;
        }
        Ok(())
    }

    fn edge(&self, from: u32, label: u32) -> Result<Edge> {
        let to = self.block(label)?;
        let jumps = self.plan[to].is_follower
            || self.plan[to].position <= self.plan[from].position
            || self.walk.call().dispatch.is_some();
        Ok(if jumps { Edge::Jump { from, to } } else { Edge::Inline { from, to } })
    }

    /// The edge to `label`, or the one beyond it if that block does nothing but jump.
    fn shortcut(&mut self, from: u32, label: u32) -> Result<Edge> {
        let edge = self.edge(from, label)?;
        let Edge::Inline { to, .. } = edge else { return Ok(edge) };
        for (_, instruction) in Instruction::all_from(self.words, self.plan[to].phis) {
            if instruction.is(Spv::Return) {
                return Ok(Edge::Return);
            }
            if instruction.is(Spv::Branch)
                && !self.plan[to].is_loop
                && let onward @ Edge::Jump { .. } = self.edge(to, nth(instruction.operands, 0)?)?
            {
                return Ok(onward);
            }
            if !self.is_debug(instruction) {
                break;
            }
            self.budget.spend(1)?;
        }
        Ok(edge)
    }

    fn take_edge(&mut self, edge: Edge) -> Result<()> {
        match edge {
            _ if !self.out.is_reachable() => Ok(()),
            Edge::Inline { from, to } => {
                let values = self.phi_inputs(from, to)?;
                self.enter(to, values)
            }
            _ => self.jump_if(Value::TRUE, edge),
        }
    }

    /// Sends the lanes where `condition` holds along `edge`. The others carry on from here.
    fn take_if(&mut self, condition: Value, edge: Edge) -> Result<()> {
        match (self.out.bits(condition), edge) {
            (Some(0), _) => {}
            (Some(_), _) => self.walk.tasks.push(Task::Take(edge)),
            (None, Edge::Inline { .. }) => {
                self.out.open_if(condition);
                self.walk.tasks.extend([Task::EndGuard, Task::Take(edge)]);
            }
            (None, _) => self.jump_if(condition, edge)?,
        }
        Ok(())
    }

    fn jump_if(&mut self, condition: Value, edge: Edge) -> Result<()> {
        let call = self.walk.call();
        let (Edge::Jump { from, to } | Edge::Inline { from, to }) = edge else {
            let values = self.undefined_results(call.function)?;
            self.out.jump_if(condition, call.region, &values);
            return Ok(());
        };
        let values = self.phi_inputs(from, to)?;
        if let Some(dispatch) = call.dispatch {
            self.dispatch_to(dispatch, condition, to, &values);
            return Ok(());
        }
        let target = &self.plan[to];
        let region = if target.position > self.plan[from].position { target.region } else { target.back_region };
        if region == Value::NONE {
            self.word = self.plan[from].terminator;
            return Err(invalid("the branch contradicts a declared merge block"));
        }
        self.out.jump_if(condition, region, &values);
        Ok(())
    }
}
