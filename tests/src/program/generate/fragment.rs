//! What only a fragment shader has.
//!
//! There the group is the quad: a `uniform` value is the same within each, though a compiler cannot tell, and
//! derivatives go where barriers would.

use super::expression::STORED_BOUND;
use super::resources::{Access, View};
use super::{Generator, Scope};
use crate::draw::Quad;
use crate::program::{Exit, Expr, Kind, Pixels, Program, Stmt, Storage, Varying};
use crate::scalar::Type;
use spirv::{GlslStd450Op, GroupOperation, Op};

/// Whom a kill may take. Each allows what those before it do.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Kills {
    #[default]
    Nobody,
    /// Derivatives are still to come.
    WholeQuads,
    AnyLanes,
}

impl Program {
    pub fn generate_fragment(seed: u64) -> Self {
        let mut generator = Generator::new(seed, 4);
        let (rng, features) = (&mut generator.rng, &mut generator.features);
        features.tallies = std::mem::take(&mut features.subgroups);
        features.barriers = false;
        features.derivatives = rng.u32(..5) > 0;
        features.demotes = rng.bool();
        features.kills = rng.bool();
        features.stores = rng.u32(..3) > 0;
        features.atomics &= features.stores;
        features.rounding &= features.stores;
        let (count, partial) = (generator.pick(&[1, 2, 3, 8, 8, 11, 16, 16, 19]), generator.pick(&[0, 30, 100]));
        let mut primitive = 0;
        let quad = |_| {
            primitive += u32::from(generator.percent(30));
            Quad { coverage: if generator.percent(partial) { generator.rng.u8(1..16) } else { 15 }, primitive }
        };
        let quads = (0..count).map(quad).collect();
        let program = &mut generator.program;
        (program.workgroup_size, program.groups) = ([4 * count, 1, 1], 1);
        program.pixels = Some(Pixels { quads, outputs: 0 });
        generator.run()
    }
}

impl Generator {
    /// The colour outputs, if this is a fragment shader. It may read them, and index them as it likes.
    pub(super) fn outputs(&mut self) -> Option<View> {
        self.program.pixels.as_ref()?;
        let length = self.pick(&[1, 1, 2, 3]);
        let array = self.array(Storage::Output, (Type::U32, 4), length);
        self.program.pixels.as_mut()?.outputs = array;
        Some(View { array, access: Access::Private })
    }

    /// Sets every output, so that all have a value wherever the shader ends.
    pub(super) fn start_outputs(&mut self, out: &mut Vec<Stmt>) {
        let Some(Pixels { outputs: array, .. }) = self.program.pixels else { return };
        for index in 0..self.program.arrays[array].length {
            let values = (0..4).map(|_| Expr::uint(self.rng.u32(..100))).collect();
            out.push(Stmt::Store { array, index: Expr::uint(index), values });
        }
    }

    pub(super) fn pixel_input(&mut self, uniform: bool) -> Expr {
        match self.rng.u32(..if uniform { 2 } else { 6 }) {
            0 => Self::local_index().with_constant(Op::ShiftRightLogical, 2),
            1 => Expr::leaf(Type::U32, Kind::Input(Varying::Flat)),
            2 if self.percent(40) => Expr::leaf(Type::Bool, Kind::IsHelper).select(Expr::uint(6), Expr::uint(1)),
            2 | 3 => Expr::leaf(Type::U32, Kind::Input(Varying::Smooth)),
            _ => Self::local_index(),
        }
    }

    /// A statement, since an expression may be evaluated again where a quad is no longer whole.
    pub(super) fn derivative(&mut self, scope: &mut Scope, out: &mut Vec<Stmt>) {
        let (op, operands) = match self.rng.u32(..8) {
            0 => {
                let (op, choices) =
                    self.pick(&[(Op::GroupNonUniformQuadSwap, 3), (Op::GroupNonUniformQuadBroadcast, 4)]);
                let ty = self.any_type();
                (op, vec![self.stored_value(ty, scope, false, 2), Expr::uint(self.rng.u32(..choices))])
            }
            1 | 2 => {
                let op = self.pick(&[Op::DPdx, Op::DPdy, Op::Fwidth, Op::DPdxCoarse, Op::DPdyCoarse, Op::FwidthCoarse]);
                (op, vec![self.planar(scope)])
            }
            _ => {
                let sum = self.variable_of(Type::U32, &scope.writable).filter(|_| self.rng.bool());
                let small = sum.map(|sum| self.read(sum).with(Op::UMod, Expr::uint(29)));
                let value = small.map_or_else(
                    || self.stored_value(Type::F32, scope, false, 2),
                    |small| Expr::apply(Op::ConvertUToF, Type::F32, [small]),
                );
                (self.pick(&[Op::DPdxFine, Op::DPdyFine, Op::FwidthFine]), vec![value])
            }
        };
        let (ty, mut value) = (operands[0].ty, Expr { ty: operands[0].ty, kind: Kind::AcrossQuad(op), operands });
        if let Type::Float(_) = ty {
            let limit = |sign: f64| Expr::constant(ty, ty.encode_float(sign * f64::from(STORED_BOUND)));
            value = Expr::apply(GlslStd450Op::FClamp, ty, [value, limit(-1.0), limit(1.0)]);
        }
        let var = self.declare(ty);
        out.push(Stmt::Assign(var, value));
        self.keep(var, scope, out);
    }

    /// A float that changes alike along both rows of a quad, and along both columns.
    fn planar(&mut self, scope: &Scope) -> Expr {
        let [x, y] = [1, 2].map(|axis| {
            let [near, far] = [(); 2].map(|()| self.stored_value(Type::F32, scope, true, 1));
            Self::local_index().with_constant(Op::BitwiseAnd, axis).compare(Op::IEqual, Expr::uint(0)).select(near, far)
        });
        x.with(Op::FAdd, y)
    }

    /// A subgroup operation. Whether helpers take part is open, so they add nothing and ignore the result.
    pub(super) fn tally(&mut self, scope: &mut Scope, out: &mut Vec<Stmt>) {
        use GroupOperation::{ExclusiveScan, InclusiveScan, Reduce};
        let unless_helper =
            |value: Expr| Expr::leaf(Type::Bool, Kind::IsHelper).select(Expr::constant(value.ty, 0), value);
        let operation = self.pick(&[Reduce, Reduce, InclusiveScan, ExclusiveScan]);
        let (kind, ty) = match self.rng.u32(..4) {
            0 => (Kind::Ballot(0), Type::Bool),
            1 => (Kind::BallotCount(operation), Type::Bool),
            _ => {
                let op = self.pick(&[Op::GroupNonUniformIAdd, Op::GroupNonUniformUMax, Op::GroupNonUniformBitwiseOr]);
                (Kind::Combine(op, operation, 0), Type::U32)
            }
        };
        let uniform = self.percent(20);
        let (var, operands) = (self.declare(Type::U32), vec![unless_helper(self.value(ty, scope, uniform, 1))]);
        out.push(Stmt::Assign(var, unless_helper(Expr { ty: Type::U32, kind, operands })));
        self.keep(var, scope, out);
    }

    /// Perhaps demotes or kills some lanes.
    pub(super) fn discard(&mut self, scope: &Scope, out: &mut Vec<Stmt>) -> bool {
        // Only a function that it calls may end an invocation in a continue construct.
        let may_kill = scope.kills > Kills::Nobody && scope.exits.iter().any(|exit| exit.0 == Exit::Return);
        let (last, uniform) = if may_kill && (!self.features.demotes || self.rng.bool()) {
            let op = self.pick(&[Op::Kill, Op::TerminateInvocation]);
            (Stmt::Kill(op), scope.kills == Kills::WholeQuads || self.percent(20))
        } else if self.features.demotes {
            (Stmt::Demote, self.percent(20))
        } else {
            return false;
        };
        let mut condition = self.condition(scope, uniform, 1);
        // Discarding most lanes would leave little to compare.
        if self.percent(80) {
            let input = self.pixel_input(uniform).with_constant(Op::IMul, self.rng.u64(..) | 1);
            condition = condition.with(Op::LogicalAnd, input.compare(Op::ULessThan, Expr::uint(u32::MAX / 3)));
        }
        let mut then = if self.percent(30) { self.block(&scope.nested(!uniform)) } else { Vec::new() };
        then.push(last);
        out.push(Stmt::when(condition, then));
        true
    }

    /// Whom a function may kill.
    pub(super) fn kills(&self, whole_quads: bool) -> Kills {
        match (self.features.kills, whole_quads) {
            (false, _) => Kills::Nobody,
            (true, true) => Kills::WholeQuads,
            (true, false) => Kills::AnyLanes,
        }
    }

    /// Perhaps adds code after the last derivative, which any lanes may leave.
    pub(super) fn after_derivatives(&mut self, scope: &mut Scope, out: &mut Vec<Stmt>) {
        if self.features.derivatives && self.percent(60) {
            (scope.whole_group, scope.exits, scope.kills) = (false, vec![(Exit::Return, true)], self.kills(false));
            self.budget = self.rng.u32(2..12);
            self.fill(scope, u32::MAX, out);
        }
    }
}
