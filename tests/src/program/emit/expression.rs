//! Expressions, subgroup operations among them.

use super::Emitter;
use crate::module::{Id, literal};
use crate::program::{Expr, Kind};
use crate::scalar::Type;
use spirv::{BuiltIn, Capability, Decoration, GroupOperation, Op, Scope};
use wavejit_compiler::SpecValue;

impl Emitter<'_> {
    pub(super) fn expressions(&mut self, list: &[Expr]) -> Vec<Id> {
        list.iter().map(|expr| self.expression(expr)).collect()
    }

    pub(super) fn expression(&mut self, expr: &Expr) -> Id {
        let ty = expr.ty;
        if let Kind::Load { array, component } = expr.kind {
            let component = (self.program.arrays[array].components > 1).then_some(component);
            let pointer = self.element(array, &expr.operands[0], component);
            return self.module.apply(Op::Load, ty, &[pointer]);
        }
        let operands = self.expressions(&expr.operands);
        match expr.kind {
            Kind::Load { .. } => unreachable!("handled above"),
            Kind::Constant(bits) => self.module.constant(ty, bits),
            Kind::Specialized(bits) => self.specialized(ty, bits),
            Kind::Variable(var) => self.read(var),
            Kind::Builtin(..) if self.program.pixels.is_some() => self.pixel_index(),
            Kind::Builtin(builtin, component) => self.builtin(builtin, component),
            Kind::Apply(operation) => self.module.apply(operation, ty, &operands),
            Kind::LoadDescribed => self.load_described(operands[0], operands[1]),
            Kind::Length(array) => {
                let block = self.array(array);
                self.module.apply(Op::ArrayLength, ty, &[block, 0])
            }
            Kind::Join => {
                let vector = self.vector(expr.operands[0].ty, &operands);
                self.module.apply(Op::Bitcast, ty, &[vector])
            }
            Kind::Part(component) => {
                let vector = self.module.vector(ty, expr.operands[0].ty.bits() / ty.bits());
                let vector = self.module.value(Op::Bitcast, vector, &operands);
                self.module.apply(Op::CompositeExtract, ty, &[vector, component])
            }
            Kind::Pick => {
                let vector = self.vector(ty, &operands[1..]);
                self.module.apply(Op::VectorExtractDynamic, ty, &[vector, operands[0]])
            }
            Kind::Vote(op) => self.subgroup(op, ty, &operands),
            Kind::Ballot(word) => {
                let ballot = self.ballot(operands[0]);
                self.module.apply(Op::CompositeExtract, ty, &[ballot, word])
            }
            Kind::BallotCount(operation) => {
                let ballot = self.ballot(operands[0]);
                self.subgroup(Op::GroupNonUniformBallotBitCount, ty, &[operation as u32, ballot])
            }
            Kind::Combine(op, operation, cluster) => {
                let size = (operation == GroupOperation::ClusteredReduce).then(|| self.module.uint(cluster));
                self.subgroup(op, ty, &[&[operation as u32, operands[0]], size.as_slice()].concat())
            }
            Kind::Shuffle(op) => self.shuffle(op, ty, operands[0], operands[1]),
            Kind::Input(varying) => self.varying(varying),
            Kind::IsHelper => self.is_helper(),
            Kind::AcrossQuad(op) => self.across_quad(op, ty, &operands),
        }
    }

    /// The module's default is never the value that the request gives.
    fn specialized(&mut self, ty: Type, bits: u64) -> Id {
        let id = self.specialization.len() as u32;
        self.specialization.push(SpecValue { id, bits });
        let scalar = Some(self.module.scalar(ty));
        let constant = match ty {
            Type::Bool if bits == 0 => self.module.declare(Op::SpecConstantTrue, scalar, &[]),
            Type::Bool => self.module.declare(Op::SpecConstantFalse, scalar, &[]),
            _ => self.module.declare(Op::SpecConstant, scalar, &literal(ty, bits ^ 1)),
        };
        self.module.decorate(constant, Decoration::SpecId, &[id]);
        constant
    }

    fn builtin(&mut self, builtin: BuiltIn, component: Option<u32>) -> Id {
        use BuiltIn::{NumSubgroups, SubgroupId, SubgroupLocalInvocationId, SubgroupSize};
        if matches!(builtin, NumSubgroups | SubgroupId | SubgroupLocalInvocationId | SubgroupSize) {
            self.module.require(Capability::GroupNonUniform);
        }
        self.module.builtin(builtin, component)
    }

    pub(super) fn subgroup(&mut self, op: Op, ty: Type, operands: &[u32]) -> Id {
        let scope = self.subgroup_scope();
        self.module.apply(op, ty, &[&[scope], operands].concat())
    }

    fn subgroup_scope(&mut self) -> Id {
        for capability in [
            Capability::GroupNonUniform,
            Capability::GroupNonUniformVote,
            Capability::GroupNonUniformBallot,
            Capability::GroupNonUniformArithmetic,
            Capability::GroupNonUniformClustered,
            Capability::GroupNonUniformShuffle,
            Capability::GroupNonUniformShuffleRelative,
            Capability::GroupNonUniformQuad,
        ] {
            self.module.require(capability);
        }
        self.module.uint(Scope::Subgroup as u32)
    }

    fn ballot(&mut self, condition: Id) -> Id {
        let (ty, scope) = (self.module.vector(Type::U32, 4), self.subgroup_scope());
        self.module.value(Op::GroupNonUniformBallot, ty, &[scope, condition])
    }

    /// A shuffle from an inactive or missing lane is undefined, so a select discards those.
    fn shuffle(&mut self, op: Op, ty: Type, value: Id, operand: Id) -> Id {
        let lane = self.builtin(BuiltIn::SubgroupLocalInvocationId, None);
        let source = match op {
            Op::GroupNonUniformShuffleXor => self.module.apply(Op::BitwiseXor, Type::U32, &[lane, operand]),
            Op::GroupNonUniformShuffleUp => self.module.apply(Op::ISub, Type::U32, &[lane, operand]),
            Op::GroupNonUniformShuffleDown => self.module.apply(Op::IAdd, Type::U32, &[lane, operand]),
            Op::GroupNonUniformQuadSwap => {
                let one = self.module.uint(1);
                let distance = self.module.apply(Op::IAdd, Type::U32, &[operand, one]);
                self.module.apply(Op::BitwiseXor, Type::U32, &[lane, distance])
            }
            Op::GroupNonUniformQuadBroadcast => {
                let mask = self.module.uint(!3);
                let quad = self.module.apply(Op::BitwiseAnd, Type::U32, &[lane, mask]);
                self.module.apply(Op::IAdd, Type::U32, &[quad, operand])
            }
            _ => operand,
        };
        let (always, size) = (self.module.constant(Type::Bool, 1), self.builtin(BuiltIn::SubgroupSize, None));
        let active = self.ballot(always);
        let is_active = self.subgroup(Op::GroupNonUniformBallotBitExtract, Type::Bool, &[active, source]);
        let exists = self.module.apply(Op::ULessThan, Type::Bool, &[source, size]);
        let shuffled = self.subgroup(op, ty, &[value, operand]);
        let if_exists = self.module.apply(Op::Select, ty, &[is_active, shuffled, value]);
        self.module.apply(Op::Select, ty, &[exists, if_exists, value])
    }
}
