//! The pieces that shapes are made of.

use crate::module::{Id, Module};
use crate::scalar::Type;
use spirv::{BuiltIn, Capability, Dim, ExecutionModel, ImageOperands, Op, StorageClass};
use wavejit_compiler::Stage;

/// The start of `main`: an output buffer of 64 words, and this invocation's index.
pub struct Shader {
    pub module: Module,
    stage: Stage,
    pub(super) buffer: Id,
    pub lane: Id,
}

impl Shader {
    pub fn empty_module(stage: Stage) -> Module {
        match stage {
            Stage::Vertex => Module::for_stage(ExecutionModel::Vertex),
            Stage::Fragment => Module::for_stage(ExecutionModel::Fragment),
            _ => Module::new([64, 1, 1]),
        }
    }

    pub fn begin(module: Module) -> Self {
        Self::begin_stage(module, Stage::Compute)
    }

    pub fn begin_stage(mut module: Module, stage: Stage) -> Self {
        let buffer = module.storage_buffer(0, Type::U32);
        module.begin_main();
        let lane = match stage {
            Stage::Vertex => module.builtin(BuiltIn::VertexIndex, None),
            Stage::Fragment => {
                let place = module.builtin_vector(BuiltIn::FragCoord, Type::F32, 4);
                let x = module.apply(Op::CompositeExtract, Type::F32, &[place, 0]);
                module.apply(Op::ConvertFToU, Type::U32, &[x])
            }
            _ => module.builtin(BuiltIn::LocalInvocationIndex, None),
        };
        Self { module, stage, buffer, lane }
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

    /// Changes the output, and gives a divergent condition. A fragment shader needs whole quads and then exact ones.
    pub(super) fn step(&mut self, step: u32) -> Id {
        let mut old = self.load();
        if self.stage == Stage::Fragment {
            let float = self.module.apply(Op::Bitcast, Type::F32, &[old]);
            let slope = self.module.apply(Op::DPdx, Type::F32, &[float]);
            old = self.module.apply(Op::Bitcast, Type::U32, &[slope]);
        }
        let new = self.mix(old, step);
        self.store(new);
        self.with(Op::ULessThan, new, 0xf000_0000)
    }

    pub(super) fn enter_if(&mut self, condition: Id) -> Id {
        let (then, merge) = (self.module.id(), self.module.id());
        self.module.emit(Op::SelectionMerge, &[merge, 0]);
        self.module.emit(Op::BranchConditional, &[condition, then, merge]);
        self.module.label(then);
        merge
    }

    pub(super) fn may_return(&mut self, step: u32) {
        let stays = self.step(step);
        let leaves = self.module.apply(Op::LogicalNot, Type::Bool, &[stays]);
        let merge = self.enter_if(leaves);
        self.store(self.lane);
        self.module
            .emit(if self.stage == Stage::Fragment && step.is_multiple_of(2) { Op::Kill } else { Op::Return }, &[]);
        self.module.label(merge);
    }

    pub(super) fn demote_if_fragment(&mut self) {
        if self.stage == Stage::Fragment {
            self.module.require(Capability::DemoteToHelperInvocation);
            self.module.extension("SPV_EXT_demote_to_helper_invocation");
            self.module.emit(Op::DemoteToHelperInvocation, &[]);
        }
    }

    pub(super) fn continue_at(&mut self, label: Id) {
        self.module.emit(Op::Branch, &[label]);
        self.module.label(label);
    }

    /// Returns the header, the continue target and the merge block.
    pub(super) fn enter_loop(&mut self) -> [Id; 3] {
        let [header, body, latch, merge] = [(); 4].map(|()| self.module.id());
        self.continue_at(header);
        self.module.emit(Op::LoopMerge, &[merge, latch, 0]);
        self.continue_at(body);
        [header, latch, merge]
    }

    pub(super) fn leave_loop(&mut self, [header, latch, merge]: [Id; 3], step: u32) {
        self.continue_at(latch);
        let done = self.step(step);
        self.module.emit(Op::BranchConditional, &[done, merge, header]);
        self.module.label(merge);
    }

    pub(super) fn store_sum(&mut self, values: impl Iterator<Item = Id>) {
        let sum = values.fold(self.lane, |sum, value| {
            let scaled = self.with(Op::IMul, sum, 3);
            self.module.apply(Op::BitwiseXor, Type::U32, &[scaled, value])
        });
        self.store(sum);
    }

    pub(super) fn chain(&mut self, size: u32) -> Vec<Id> {
        let first = self.load();
        let next = |value: &mut Id, step: u32| {
            *value = self.mix(*value, step);
            Some(*value)
        };
        (0..size).scan(first, next).collect()
    }

    /// Function variables, each with a value of its own.
    fn declare_variables(&mut self, size: u32) -> Vec<Id> {
        let (word, values) = (self.module.scalar(Type::U32), self.chain(size));
        let declare = |value: Id| {
            let variable = self.module.variable(StorageClass::Function, word, None);
            self.module.emit(Op::Store, &[variable, value]);
            variable
        };
        values.into_iter().map(declare).collect()
    }

    fn read(&mut self, variable: Id) -> Id {
        self.module.apply(Op::Load, Type::U32, &[variable])
    }

    fn store_variables(&mut self, variables: &[Id]) {
        let values: Vec<Id> = variables.iter().map(|&variable| self.read(variable)).collect();
        self.store_sum(values.into_iter());
    }

    pub(super) fn variables(&mut self, size: u32) {
        let variables = self.declare_variables(size);
        for (step, &variable) in (0..).zip(&variables) {
            let condition = self.step(step);
            let merge = self.enter_if(condition);
            let value = self.load();
            self.module.emit(Op::Store, &[variable, value]);
            self.continue_at(merge);
        }
        self.store_variables(&variables);
    }

    /// Changes one of the variables by way of the next; returns its new value.
    fn advance(&mut self, variables: &[Id], step: u32) -> Id {
        let [own, next] = [step, step + 1].map(|index| variables[index as usize % variables.len()]);
        let operands = [self.read(own), self.read(next)];
        let sum = self.module.apply(Op::IAdd, Type::U32, &operands);
        self.module.emit(Op::Store, &[own, sum]);
        self.store(sum);
        sum
    }

    pub(super) fn interpreter(&mut self, size: u32) {
        let (variables, labels) = (self.declare_variables(size), self.enter_loop());
        self.switch(size, |shader, step| _ = shader.advance(&variables, step));
        self.leave_loop(labels, 0);
        self.store_variables(&variables);
    }

    pub(super) fn exits_with_values(&mut self, size: u32) {
        let (variables, labels) = (self.declare_variables(size), self.enter_loop());
        for step in 0..size {
            let value = self.advance(&variables, step);
            let stays = self.with(Op::ULessThan, value, 0xf000_0000);
            self.break_unless(stays, labels);
        }
        self.leave_loop(labels, 0);
        self.store_variables(&variables);
    }

    pub(super) fn break_unless(&mut self, stays: Id, [.., merge]: [Id; 3]) {
        let next = self.module.id();
        self.module.emit(Op::BranchConditional, &[stays, next, merge]);
        self.module.label(next);
    }

    /// Each sample is taken where the one before says.
    pub(super) fn samples(&mut self, size: u32) {
        let module = &mut self.module;
        let [float, pair, texel] = [1, 2, 4].map(|components| module.vector(Type::F32, components));
        let image = module.declare(Op::TypeImage, None, &[float, Dim::Dim2D as u32, 0, 0, 0, 1, 0]);
        let ty = module.declare(Op::TypeSampledImage, None, &[image]);
        let variable = module.variable(StorageClass::UniformConstant, ty, None);
        module.bind(variable, 1);
        let (level, texture) = (module.constant(Type::F32, 0), module.value(Op::Load, ty, &[variable]));
        let mut value = module.apply(Op::ConvertUToF, Type::F32, &[self.lane]);
        for _ in 0..size {
            let place = module.value(Op::CompositeConstruct, pair, &[value, value]);
            let sample = match self.stage {
                Stage::Fragment => module.value(Op::ImageSampleImplicitLod, texel, &[texture, place]),
                _ => {
                    module.value(Op::ImageSampleExplicitLod, texel, &[texture, place, ImageOperands::LOD.bits(), level])
                }
            };
            value = module.apply(Op::CompositeExtract, Type::F32, &[sample, 0]);
        }
        let bits = module.apply(Op::Bitcast, Type::U32, &[value]);
        self.store(bits);
    }

    pub(super) fn switch(&mut self, size: u32, case: impl Fn(&mut Self, u32)) {
        let (selector, merge) = (self.load(), self.module.id());
        let labels: Vec<Id> = (0..size).map(|_| self.module.id()).collect();
        let cases = (0..).zip(&labels).flat_map(|(value, &label)| [value, label]);
        self.module.emit(Op::SelectionMerge, &[merge, 0]);
        self.module.emit(Op::Switch, &[selector, merge].into_iter().chain(cases).collect::<Vec<_>>());
        for (step, label) in (0..).zip(labels) {
            self.module.label(label);
            case(self, step);
            self.module.emit(Op::Branch, &[merge]);
        }
        self.module.label(merge);
    }

    pub(super) fn ladder(&mut self, size: u32) {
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
