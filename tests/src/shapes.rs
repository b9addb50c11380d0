//! Modules that grow along one dimension, for the limits and for the bound on growth.

use crate::module::{Id, Module};
use crate::scalar::Type;
use spirv::{BuiltIn, LoopControl, Op, StorageClass};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Instructions,
    /// Divergent ifs, one after another.
    Blocks,
    /// Uniform loops, one after another.
    Loops,
    NestedIfs,
    NestedLoops,
    /// Divergent breaks out of one loop.
    LoopExits,
    LiveValues,
    /// As many early returns as values that live past them.
    LiveAcrossReturns,
    /// Function variables, each set under an if of its own and read at the end.
    Variables,
    SwitchCases,
    /// A ladder of blocks with no merges declared, each of which may go back.
    UnstructuredBlocks,
    /// Each function calls the next once.
    CallDepth,
}

/// The start of `main`: an output buffer of 64 words, and this invocation's index.
pub struct Shader {
    pub module: Module,
    buffer: Id,
    pub lane: Id,
}

impl Shader {
    pub fn begin(mut module: Module) -> Self {
        let buffer = module.storage_buffer(0, Type::U32);
        module.begin_main();
        let lane = module.builtin(BuiltIn::LocalInvocationIndex, None);
        Self { module, buffer, lane }
    }

    fn with(&mut self, op: Op, value: Id, constant: u32) -> Id {
        let constant = self.module.uint(constant);
        self.module.apply(op, if op == Op::ULessThan { Type::Bool } else { Type::U32 }, &[value, constant])
    }

    fn load(&mut self) -> Id {
        let pointer = self.module.element(self.buffer, Type::U32, self.lane);
        self.module.apply(Op::Load, Type::U32, &[pointer])
    }

    pub fn store(&mut self, value: Id) {
        let pointer = self.module.element(self.buffer, Type::U32, self.lane);
        self.module.emit(Op::Store, &[pointer, value]);
    }

    /// Work that no optimization can merge with its neighbours.
    fn mix(&mut self, value: Id, step: u32) -> Id {
        let rotated = self.with(Op::ShiftRightLogical, value, step % 13 + 1);
        let sum = self.with(Op::IAdd, value, step);
        self.module.apply(Op::BitwiseXor, Type::U32, &[sum, rotated])
    }

    /// Changes the output, and gives a divergent condition.
    fn step(&mut self, step: u32) -> Id {
        let old = self.load();
        let new = self.mix(old, step);
        self.store(new);
        self.with(Op::ULessThan, new, 0xf000_0000)
    }

    fn enter_if(&mut self, condition: Id) -> Id {
        let (then, merge) = (self.module.id(), self.module.id());
        self.module.emit(Op::SelectionMerge, &[merge, 0]);
        self.module.emit(Op::BranchConditional, &[condition, then, merge]);
        self.module.label(then);
        merge
    }

    fn may_return(&mut self, step: u32) {
        let stays = self.step(step);
        let leaves = self.module.apply(Op::LogicalNot, Type::Bool, &[stays]);
        let merge = self.enter_if(leaves);
        self.store(self.lane);
        self.module.emit(Op::Return, &[]);
        self.module.label(merge);
    }

    fn continue_at(&mut self, label: Id) {
        self.module.emit(Op::Branch, &[label]);
        self.module.label(label);
    }

    /// Returns the header, the continue target and the merge block.
    fn enter_loop(&mut self) -> [Id; 3] {
        let [header, body, latch, merge] = [(); 4].map(|()| self.module.id());
        self.continue_at(header);
        self.module.emit(Op::LoopMerge, &[merge, latch, 0]);
        self.continue_at(body);
        [header, latch, merge]
    }

    fn leave_loop(&mut self, [header, latch, merge]: [Id; 3], step: u32) {
        self.continue_at(latch);
        let done = self.step(step);
        self.module.emit(Op::BranchConditional, &[done, merge, header]);
        self.module.label(merge);
    }

    fn store_sum(&mut self, values: impl Iterator<Item = Id>) {
        let sum = values.fold(self.lane, |sum, value| {
            let scaled = self.with(Op::IMul, sum, 3);
            self.module.apply(Op::BitwiseXor, Type::U32, &[scaled, value])
        });
        self.store(sum);
    }

    fn chain(&mut self, size: u32) -> Vec<Id> {
        let first = self.load();
        let next = |value: &mut Id, step: u32| {
            *value = self.mix(*value, step);
            Some(*value)
        };
        (0..size).scan(first, next).collect()
    }

    fn variables(&mut self, size: u32) {
        let word = self.module.scalar(Type::U32);
        let variables: Vec<Id> = (0..size).map(|_| self.module.variable(StorageClass::Function, word, None)).collect();
        variables.iter().for_each(|&variable| self.module.emit(Op::Store, &[variable, self.lane]));
        for (step, &variable) in (0..).zip(&variables) {
            let condition = self.step(step);
            let merge = self.enter_if(condition);
            let value = self.load();
            self.module.emit(Op::Store, &[variable, value]);
            self.continue_at(merge);
        }
        let values: Vec<Id> =
            variables.iter().map(|&variable| self.module.apply(Op::Load, Type::U32, &[variable])).collect();
        self.store_sum(values.into_iter());
    }

    fn switch(&mut self, size: u32) {
        let (selector, merge) = (self.load(), self.module.id());
        let labels: Vec<Id> = (0..size).map(|_| self.module.id()).collect();
        let cases = (0..).zip(&labels).flat_map(|(value, &label)| [value, label]);
        self.module.emit(Op::SelectionMerge, &[merge, 0]);
        self.module.emit(Op::Switch, &[selector, merge].into_iter().chain(cases).collect::<Vec<_>>());
        for (step, label) in (0..).zip(labels) {
            self.module.label(label);
            self.step(step);
            self.module.emit(Op::Branch, &[merge]);
        }
        self.module.label(merge);
    }

    fn ladder(&mut self, size: u32) {
        let labels: Vec<Id> = (0..=size).map(|_| self.module.id()).collect();
        self.continue_at(labels[0]);
        for index in 0..size as usize {
            let condition = self.step(index as u32);
            let other = if index % 8 == 7 { index - 5 } else { (index + 2).min(size as usize) };
            self.module.emit(Op::BranchConditional, &[condition, labels[index + 1], labels[other]]);
            self.module.label(labels[index + 1]);
        }
    }
}

/// Functions from `u32` to `u32`, each of which calls the one before `calls` times; returns the last.
pub fn call_chain(module: &mut Module, depth: u32, calls: u32) -> Id {
    let word = module.scalar(Type::U32);
    let mut callee = None;
    for _ in 0..depth {
        let function = module.id();
        let parameter = module.begin(function, word, &[word])[0];
        let start = module.apply(Op::IMul, Type::U32, &[parameter, parameter]);
        let result = (0..calls)
            .filter_map(|_| callee)
            .fold(start, |value, callee| module.value(Op::FunctionCall, word, &[callee, value]));
        let result = module.apply(Op::IAdd, Type::U32, &[result, parameter]);
        module.emit(Op::ReturnValue, &[result]);
        module.end();
        callee = Some(function);
    }
    callee.expect("a depth of at least 1")
}

/// A shader that stores what `call_chain` gives.
pub fn calls(depth: u32, calls: u32) -> Vec<u8> {
    let mut module = Module::new([64, 1, 1]);
    let function = call_chain(&mut module, depth, calls);
    let mut shader = Shader::begin(module);
    let result = shader.module.apply(Op::FunctionCall, Type::U32, &[function, shader.lane]);
    shader.store(result);
    shader.module.finish_main()
}

impl Shape {
    pub const ALL: [Self; 12] = [
        Self::Instructions,
        Self::Blocks,
        Self::Loops,
        Self::NestedIfs,
        Self::NestedLoops,
        Self::LoopExits,
        Self::LiveValues,
        Self::LiveAcrossReturns,
        Self::Variables,
        Self::SwitchCases,
        Self::UnstructuredBlocks,
        Self::CallDepth,
    ];

    /// Far beyond real shaders, yet within SPIR-V's universal limits and ours.
    pub fn large_size(self) -> u32 {
        match self {
            Self::Instructions => 30_000,
            Self::NestedIfs | Self::NestedLoops | Self::CallDepth => 200,
            _ => 2000,
        }
    }

    pub fn module(self, size: u32) -> Vec<u8> {
        let mut shader = Shader::begin(Module::new([64, 1, 1]));
        match self {
            Self::Instructions => {
                let last = shader.chain(size)[size as usize - 1];
                shader.store(last);
            }
            Self::LiveValues | Self::LiveAcrossReturns => {
                let values = shader.chain(size);
                (0..size).filter(|_| self == Self::LiveAcrossReturns).for_each(|step| shader.may_return(step));
                shader.store_sum(values.into_iter().rev());
            }
            Self::Blocks | Self::NestedIfs => {
                let mut merges = Vec::new();
                for step in 0..size {
                    let condition = shader.step(step);
                    merges.push(shader.enter_if(condition));
                    shader.step(step + 1);
                    merges.pop_if(|_| self == Self::Blocks).into_iter().for_each(|merge| shader.continue_at(merge));
                }
                for (step, merge) in (0..).zip(merges.into_iter().rev()) {
                    shader.continue_at(merge);
                    shader.step(step);
                }
            }
            Self::Loops => (0..size).for_each(|_| {
                let (buffer, lane) = (shader.buffer, shader.lane);
                shader.module.counted_loop(5, LoopControl::DONT_UNROLL, |module, counter| {
                    let pointer = module.element(buffer, Type::U32, lane);
                    let old = module.apply(Op::Load, Type::U32, &[pointer]);
                    let new = module.apply(Op::IAdd, Type::U32, &[old, counter]);
                    module.emit(Op::Store, &[pointer, new]);
                });
            }),
            Self::NestedLoops => {
                let loops: Vec<[Id; 3]> = (0..size).map(|_| shader.enter_loop()).collect();
                (0..).zip(loops.into_iter().rev()).for_each(|(step, labels)| shader.leave_loop(labels, step));
            }
            Self::LoopExits => {
                let labels = shader.enter_loop();
                for step in 0..size {
                    let (stays, next) = (shader.step(step), shader.module.id());
                    shader.module.emit(Op::BranchConditional, &[stays, next, labels[2]]);
                    shader.module.label(next);
                }
                shader.leave_loop(labels, 0);
            }
            Self::Variables => shader.variables(size),
            Self::SwitchCases => shader.switch(size),
            Self::UnstructuredBlocks => shader.ladder(size),
            Self::CallDepth => return calls(size, 1),
        }
        shader.module.finish_main()
    }
}
