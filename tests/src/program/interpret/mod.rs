//! The reference: runs a workgroup's invocations in lockstep under a mask, so lanes rejoin as early
//! as the structure allows, which is maximal reconvergence.
//!
//! It refuses a program whose result Vulkan leaves open. That keeps the generator honest, and lets
//! the shrinker try any edit.

mod expression;
mod memory;
mod operation;
mod quads;

use super::{Case, Exit, Expr, Function, Loop, Node, Program, Stmt, Var};
use crate::draw::BACKGROUND;
use crate::scalar::{Operation, Type, evaluate_integer};
use memory::{Memory, Use};
use spirv::{GlslStd450Op, Op};

/// Bounds a run at far more statements than the generator asks for.
const MAX_STEPS: u32 = 50_000;

/// Why a program has no single right answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Undefined(pub &'static str);

type Result<T> = std::result::Result<T, Undefined>;

/// One bit for each invocation of a workgroup.
type Mask = u128;

/// One value for each invocation; those outside the mask mean nothing.
type Lanes = Vec<u64>;

fn lanes(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

fn filter(mask: Mask, keep: impl Fn(usize) -> bool) -> Mask {
    lanes(mask).filter(|&lane| keep(lane)).fold(0, |kept, lane| kept | 1 << lane)
}

struct Interpreter<'a> {
    program: &'a Program,
    wave_size: usize,
    width: usize,
    memory: Memory<'a>,
    frame: Frame,
    killed: Mask,
    steps: u32,
}

#[derive(Default)]
struct Frame {
    function: usize,
    /// Each variable's values, and the lanes that have given it one.
    variables: Vec<(Lanes, Mask)>,
    /// The lanes that have taken each kind of exit and wait at its innermost target.
    waiting: [Mask; 4],
}

impl Program {
    /// Every buffer's contents after a dispatch; after a draw, the picture too.
    pub fn interpret(&self, wave_size: u32) -> Result<Vec<Vec<u8>>> {
        let mut interpreter = Interpreter {
            program: self,
            wave_size: wave_size as usize,
            width: self.lanes() as usize,
            memory: Memory::new(self),
            frame: Frame::default(),
            killed: 0,
            steps: 0,
        };
        for group in 0..self.groups {
            interpreter.memory.start_group(group);
            interpreter.run(self.functions.len() - 1, Vec::new(), &[], interpreter.everyone())?;
        }
        let picture = self.pixels.as_ref().map(|pixels| interpreter.picture(pixels.outputs)).transpose()?;
        Ok(interpreter.memory.into_buffers().into_iter().chain(picture).collect())
    }
}

impl Interpreter<'_> {
    fn everyone(&self) -> Mask {
        Mask::MAX >> (Mask::BITS as usize - self.width)
    }

    fn picture(&mut self, outputs: usize) -> Result<Vec<u8>> {
        let (mut picture, attachments) = (Vec::new(), self.program.arrays[outputs].length);
        for (lane, word) in (0..self.width).flat_map(|lane| (0..4 * attachments).map(move |word| (lane, word))) {
            picture.extend(match (self.killed | self.memory.helpers) >> lane & 1 {
                0 => {
                    (self.memory.load_lane(outputs, (word / 4).into(), word % 4, Use::Read, lane)? as u32).to_le_bytes()
                }
                _ => [BACKGROUND; 4],
            });
        }
        Ok(picture)
    }

    /// Runs a function; returns its result and its first variable where that is passed by pointer.
    fn run(&mut self, index: usize, arguments: Vec<Lanes>, table: &[u64], mask: Mask) -> Result<[Option<Lanes>; 2]> {
        let Function { variables, takes_pointer, result, body, .. } = &self.program.functions[index];
        let mut frame = Frame {
            function: index,
            variables: arguments.into_iter().map(|value| (value, mask)).collect(),
            waiting: [0; 4],
        };
        frame.variables.resize(variables.len(), (vec![0; self.width], 0));
        self.memory.start_call(index, table);
        let caller = std::mem::replace(&mut self.frame, frame);
        self.block(body, mask)?;
        let mask = mask & !self.killed;
        let result = result.map(|var| self.read(var, mask)).transpose()?;
        let pointee = takes_pointer.then(|| self.read(0, mask)).transpose()?;
        self.frame = caller;
        Ok([result, pointee])
    }

    fn read(&self, var: Var, mask: Mask) -> Result<Lanes> {
        let (values, defined) = &self.frame.variables[var];
        if mask & !defined == 0 { Ok(values.clone()) } else { Err(Undefined("a variable is read before it is set")) }
    }

    fn write(&mut self, var: Var, new: &Lanes, mask: Mask) {
        let (values, defined) = &mut self.frame.variables[var];
        lanes(mask).for_each(|lane| values[lane] = new[lane]);
        *defined |= mask;
    }

    fn step(&mut self) -> Result<()> {
        self.steps += 1;
        if self.steps > MAX_STEPS { Err(Undefined("it does not end")) } else { Ok(()) }
    }

    fn test(&mut self, condition: &Expr, mask: Mask) -> Result<Mask> {
        let values = self.evaluate(condition, mask)?;
        Ok(filter(mask, |lane| values[lane] != 0))
    }

    /// Returns the lanes that reach the end.
    fn block(&mut self, statements: &[Stmt], mut mask: Mask) -> Result<Mask> {
        for statement in statements {
            if mask != 0 {
                mask = self.statement(statement, mask)?;
            }
        }
        Ok(mask)
    }

    fn statement(&mut self, statement: &Stmt, mask: Mask) -> Result<Mask> {
        self.step()?;
        match statement {
            Stmt::Assign(var, value) => {
                let value = self.evaluate(value, mask)?;
                self.write(*var, &value, mask);
            }
            Stmt::Round(rounding) => {
                let ty = self.program.functions[self.frame.function].variables[rounding.var].ty;
                let value = self.round(rounding, ty, mask)?;
                self.write(rounding.var, &value, mask);
                self.statement(&rounding.record(ty), mask)?;
            }
            Stmt::Load { array, index, targets } => {
                let index = self.evaluate(index, mask)?;
                for (component, &var) in (0..).zip(targets) {
                    let value = self.memory.load(*array, &index, component, Use::Read, mask)?;
                    self.write(var, &value, mask);
                }
            }
            Stmt::Store { array, index, values } => {
                let index = self.evaluate(index, mask)?;
                for (component, value) in (0..).zip(self.evaluate_all(values, mask)?) {
                    self.memory.store(*array, &index, component, &value, Use::Write, mask)?;
                }
            }
            Stmt::Atomic { op, array, index, operands, result } => {
                let (index, operands) = (self.evaluate(index, mask)?, self.evaluate_all(operands, mask)?);
                self.atomic(*op, *array, &index, &operands, *result, mask)?;
            }
            Stmt::Barrier { .. } if mask != self.everyone() => return Err(Undefined("not all reach a barrier")),
            Stmt::Barrier { buffers } => self.memory.barrier(*buffers),
            Stmt::Call { function, pointer, arguments, table, result } => {
                let mut values = self.evaluate_all(arguments, mask)?;
                values.splice(..0, pointer.map(|var| self.read(var, mask)).transpose()?);
                let [value, pointee] = self.run(*function, values, table, mask)?;
                for (var, value) in pointer.zip(pointee).into_iter().chain(Some(*result).zip(value)) {
                    self.write(var, &value, mask);
                }
                return Ok(mask & !self.killed);
            }
            Stmt::Demote => self.memory.helpers |= mask,
            Stmt::Kill(_) => {
                self.killed |= mask;
                return Ok(0);
            }
            Stmt::If { condition, then, otherwise } => {
                let taken = self.test(condition, mask)?;
                return Ok(self.block(then, taken)? | self.block(otherwise, mask & !taken)?);
            }
            Stmt::Switch { selector, cases } => return self.switch(selector, cases, mask),
            Stmt::Loop(inner) => return self.repetition(inner, mask),
            Stmt::Exit(exit) => {
                self.frame.waiting[*exit as usize] |= mask;
                return Ok(0);
            }
            Stmt::ExitIf(exit, condition) => {
                let leaving = self.test(condition, mask)?;
                self.frame.waiting[*exit as usize] |= leaving;
                return Ok(mask & !leaving);
            }
            Stmt::Graph(nodes) => return self.graph(nodes, mask),
        }
        Ok(mask)
    }

    /// Runs `body`, and adds the lanes that left it through `exit` to those that reach its end.
    fn catching(&mut self, exit: Exit, body: impl FnOnce(&mut Self) -> Result<Mask>) -> Result<Mask> {
        let outer = std::mem::take(&mut self.frame.waiting[exit as usize]);
        let finished = body(self)?;
        Ok(finished | std::mem::replace(&mut self.frame.waiting[exit as usize], outer))
    }

    fn switch(&mut self, selector: &Expr, cases: &[Case], mask: Mask) -> Result<Mask> {
        let values = self.evaluate(selector, mask)?;
        let matching = |case: &Case| filter(mask, |lane| case.literals.contains(&values[lane]));
        let unmatched = cases.iter().fold(mask, |rest, case| rest & !matching(case));
        self.catching(Exit::Switch, |this| {
            let mut finished = if cases.iter().any(|case| case.is_default) { 0 } else { unmatched };
            let mut falling = 0;
            for case in cases {
                let entering = falling | matching(case) | if case.is_default { unmatched } else { 0 };
                falling = this.block(&case.body, entering)?;
                if !case.falls_through {
                    finished |= std::mem::take(&mut falling);
                }
            }
            Ok(finished | falling)
        })
    }

    fn repetition(&mut self, inner: &Loop, mut mask: Mask) -> Result<Mask> {
        self.catching(Exit::Loop, |this| {
            let mut finished = 0;
            let mut staying = |this: &mut Self, test: &Option<Expr>, mask: Mask| {
                let stay = test.as_ref().map_or(Ok(mask), |test| this.test(test, mask))?;
                finished |= mask & !stay;
                Ok(stay)
            };
            while mask != 0 {
                this.step()?;
                mask = staying(this, &inner.enter, mask)?;
                mask = this.catching(Exit::Continue, |this| this.block(&inner.body, mask))?;
                mask = this.block(&inner.continuing, mask)?;
                mask = staying(this, &inner.repeat, mask)?;
            }
            Ok(finished)
        })
    }

    /// Nothing in a graph can tell which lanes run together, so any order will do.
    fn graph(&mut self, nodes: &[Node], mask: Mask) -> Result<Mask> {
        let mut waiting = vec![0; nodes.len() + 1];
        waiting[0] = mask;
        while let Some(index) = (0..nodes.len()).find(|&index| waiting[index] != 0) {
            self.step()?;
            let Node { body, selector, successors } = &nodes[index];
            let mask = self.block(body, std::mem::take(&mut waiting[index]))?;
            let choices = self.evaluate(selector, mask)?;
            for lane in lanes(mask) {
                let choice = (choices[lane] ^ u64::from(selector.ty == Type::Bool)) as usize;
                if let Some(&next) = successors.get(choice).or(successors.last()) {
                    waiting[next] |= 1 << lane;
                }
            }
        }
        Ok(waiting[nodes.len()])
    }

    fn atomic(
        &mut self,
        op: Op,
        array: usize,
        index: &Lanes,
        operands: &[Lanes],
        result: Option<Var>,
        mask: Mask,
    ) -> Result<()> {
        let ty = self.program.arrays[array].ty;
        let combine: Option<Operation> = match op {
            Op::AtomicIAdd => Some(Op::IAdd.into()),
            Op::AtomicISub => Some(Op::ISub.into()),
            Op::AtomicAnd => Some(Op::BitwiseAnd.into()),
            Op::AtomicOr => Some(Op::BitwiseOr.into()),
            Op::AtomicXor => Some(Op::BitwiseXor.into()),
            Op::AtomicUMin => Some(GlslStd450Op::UMin.into()),
            Op::AtomicUMax => Some(GlslStd450Op::UMax.into()),
            Op::AtomicSMin => Some(GlslStd450Op::SMin.into()),
            Op::AtomicSMax => Some(GlslStd450Op::SMax.into()),
            _ => None,
        };
        // Invocations may share a cell only if their order cannot show.
        let how = if combine.is_some() && result.is_none() { Use::Commutative(op as u16) } else { Use::Write };
        let mut all_old = vec![0; self.width];
        let mut new = vec![0; self.width];
        for lane in lanes(mask & !self.memory.helpers) {
            let old = self.memory.load_lane(array, index[lane], 0, how, lane)?;
            new[lane] = match (combine, operands) {
                (Some(operation), [value]) => evaluate_integer(operation, ty, [old, value[lane], 0, 0]).expect("total"),
                (_, [_, expected]) if old != expected[lane] => old,
                _ => operands[0][lane],
            };
            self.memory.store(array, index, 0, &new, how, 1 << lane)?;
            all_old[lane] = old;
        }
        result.iter().for_each(|&var| self.write(var, &all_old, mask));
        Ok(())
    }
}
