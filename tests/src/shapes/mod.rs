//! Modules that grow along one dimension, for the limits and for the bound on growth.
//!
//! Each can be of any stage. As fragment shaders they also take derivatives, demote and kill as they go.

mod shader;

pub use shader::Shader;

use crate::module::{Id, Module};
use crate::scalar::Type;
use spirv::{LoopControl, Op};
use wavejit_compiler::Stage;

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
    /// A switch in a loop, with a variable for each case to change.
    Interpreter,
    /// A loop with an exit for each of the variables that it changes.
    ExitsWithValues,
    /// Texture samples, each of which is thousands of instructions if written out for a CPU.
    Samples,
    /// A ladder of blocks with no merges declared, each of which may go back.
    UnstructuredBlocks,
    /// Each function calls the next once.
    CallDepth,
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
pub fn calls(stage: Stage, depth: u32, calls: u32) -> Vec<u8> {
    let mut module = Shader::empty_module(stage);
    let function = call_chain(&mut module, depth, calls);
    let mut shader = Shader::begin_stage(module, stage);
    let result = shader.module.apply(Op::FunctionCall, Type::U32, &[function, shader.lane]);
    shader.store(result);
    shader.module.finish_main()
}

impl Shape {
    pub const ALL: [Self; 15] = [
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
        Self::Interpreter,
        Self::ExitsWithValues,
        Self::Samples,
        Self::UnstructuredBlocks,
        Self::CallDepth,
    ];

    /// Far beyond real shaders, yet within SPIR-V's universal limits and ours.
    pub fn large_size(self) -> u32 {
        match self {
            Self::Instructions => 30_000,
            Self::NestedIfs | Self::NestedLoops | Self::CallDepth | Self::Samples => 200,
            _ => 2000,
        }
    }

    pub fn module(self, stage: Stage, size: u32) -> Vec<u8> {
        let mut shader = Shader::begin_stage(Shader::empty_module(stage), stage);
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
                    shader.demote_if_fragment();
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
                    let stays = shader.step(step);
                    shader.break_unless(stays, labels);
                }
                shader.leave_loop(labels, 0);
            }
            Self::Variables => shader.variables(size),
            Self::SwitchCases => shader.switch(size, |shader, step| _ = shader.step(step)),
            Self::Interpreter => shader.interpreter(size),
            Self::ExitsWithValues => shader.exits_with_values(size),
            Self::Samples => shader.samples(size),
            Self::UnstructuredBlocks => shader.ladder(size),
            Self::CallDepth => return calls(stage, size, 1),
        }
        shader.module.finish_main()
    }
}
