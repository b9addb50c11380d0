//! Random accesses to memory, none of which can race.

use super::resources::{Access, COMMUTATIVE_ATOMICS, INPUT, PUSH_CONSTANTS, RESULT_COLUMNS, View};
use super::{Generator, Scope};
use crate::program::{Array, BufferKind, Expr, Kind, Pixels, Stmt, Storage, Var};
use crate::scalar::Type;
use spirv::{BuiltIn, GlslStd450Op, Op};

impl Generator {
    pub(super) fn store_results(&mut self, variables: &[Var], out: &mut Vec<Stmt>) {
        let parts = variables.chunks(variables.len().div_ceil(RESULT_COLUMNS as usize));
        let hash = |part: &[Var]| part.iter().fold(Expr::uint(1), |sum, &var| sum.mixed_with(self.read(var)));
        let sums: Vec<Expr> = parts.map(hash).collect();
        if let Some(Pixels { outputs: array, .. }) = self.program.pixels {
            let old = |component: u32| Expr {
                ty: Type::U32,
                kind: Kind::Load { array, component },
                operands: vec![Expr::uint(0)],
            };
            let values = (0..4).zip(sums.iter().cycle()).map(|(component, sum)| old(component).mixed_with(sum.clone()));
            out.push(Stmt::Store { array, index: Expr::uint(0), values: values.collect() });
        }
        let Some(array) = self.results else { return };
        for (column, sum) in (0..).zip(sums) {
            let index = self.global_index().with(Op::IAdd, Expr::uint(column * self.invocations()));
            out.push(Stmt::Store { array, index, values: vec![sum] });
        }
    }

    pub(super) fn local_index() -> Expr {
        Expr::leaf(Type::U32, Kind::Builtin(BuiltIn::LocalInvocationIndex, None))
    }

    fn group_start(&self) -> Expr {
        Expr::leaf(Type::U32, Kind::Builtin(BuiltIn::WorkgroupId, Some(0)))
            .with(Op::IMul, Expr::uint(self.program.lanes()))
    }

    pub(super) fn global_index(&self) -> Expr {
        match self.program.workgroup_size {
            _ if self.program.pixels.is_some() => Self::local_index(),
            [_, 1, 1] => Expr::leaf(Type::U32, Kind::Builtin(BuiltIn::GlobalInvocationId, Some(0))),
            _ => self.group_start().with(Op::IAdd, Self::local_index()),
        }
    }

    fn below(&mut self, limit: u32, scope: &Scope, uniform: bool, depth: u32) -> Expr {
        if depth == 0 || self.percent(30) {
            return Expr::uint(self.rng.u32(..limit));
        }
        let uniform = uniform || self.percent(30);
        let value = self.value(Type::U32, scope, uniform, depth - 1);
        match limit.is_power_of_two() {
            true => value.with(Op::BitwiseAnd, Expr::uint(limit - 1)),
            false if self.percent(20) => value.with(GlslStd450Op::UMin, Expr::uint(limit - 1)),
            false => value.with(Op::UMod, Expr::uint(limit)),
        }
    }

    /// The indices of up to `run` elements that follow one another in the view.
    fn indices(&mut self, view: View, run: u32, scope: &Scope, uniform: bool, depth: u32) -> Vec<Expr> {
        let (lanes, Array { storage, length, .. }) = (self.program.lanes(), self.program.arrays[view.array].clone());
        let reach = match view.access {
            Access::Rows(count) | Access::Columns(count) => count,
            Access::GroupTable => lanes,
            _ => length,
        };
        let run = run.min(reach);
        let is_input = view.access == Access::Table && storage == self.program.arrays[INPUT].storage;
        let first = if is_input && self.program.robust && self.percent(40) {
            self.below(reach + 4, scope, uniform, depth.max(1)).with(Op::ISub, Expr::uint(3))
        } else if view.access == Access::Table && !uniform && lanes + run <= reach && self.percent(40) {
            let stride = self.rng.u32(1..=((reach - run) / lanes).min(4));
            let start = self.below(reach - run - lanes * stride + 1, scope, true, depth);
            Self::local_index().with(Op::IMul, Expr::uint(stride)).with(Op::IAdd, start)
        } else {
            self.below(reach - run + 1, scope, uniform, depth)
        };
        let (first, step) = match view.access {
            Access::Rows(count) => (self.global_index().with(Op::IMul, Expr::uint(count)).with(Op::IAdd, first), 1),
            Access::Columns(_) => {
                let step = self.invocations();
                (first.with(Op::IMul, Expr::uint(step)).with(Op::IAdd, self.global_index()), step)
            }
            Access::GroupTable => (self.group_start().with(Op::IAdd, first), 1),
            _ => (first, 1),
        };
        let later = (1..run).map(|index| first.clone().with(Op::IAdd, Expr::uint(index * step)));
        let mut indices: Vec<Expr> = later.collect();
        indices.insert(0, first);
        if self.percent(25) {
            self.rng.shuffle(&mut indices);
        }
        indices
    }

    fn view(&mut self, scope: &Scope, fits: impl Fn(View, &Array) -> bool) -> Option<View> {
        let fitting = scope.views.iter().copied().filter(|&view| fits(view, &self.program.arrays[view.array]));
        self.rng.choice(fitting.collect::<Vec<View>>())
    }

    pub(super) fn push_constant(&mut self) -> Expr {
        Expr::load(PUSH_CONSTANTS, Type::U32, Expr::uint(self.rng.u32(..16)))
    }

    pub(super) fn length(&mut self, scope: &Scope) -> Option<Expr> {
        let kinds: Vec<BufferKind> = self.program.buffers.iter().map(|buffer| buffer.kind).collect();
        let is_unsized = |binding: usize| !matches!(kinds[binding], BufferKind::PushConstants | BufferKind::Uniform);
        let view = self.view(scope, |_, array| array.storage.buffer().is_some_and(is_unsized))?;
        Some(Expr::leaf(Type::U32, Kind::Length(view.array)))
    }

    pub(super) fn load(&mut self, ty: Type, scope: &Scope, uniform: bool, depth: u32) -> Option<Expr> {
        let view = self
            .view(scope, |view, array| array.ty == ty && (view.is_shared_input() || (view.is_owned() && !uniform)))?;
        let component = self.rng.u32(..self.program.arrays[view.array].components);
        let operands = self.indices(view, 1, scope, uniform, depth);
        Some(Expr { ty, kind: Kind::Load { array: view.array, component }, operands })
    }

    pub(super) fn loads(&mut self, scope: &mut Scope, out: &mut Vec<Stmt>) {
        let view = self.view(scope, |view, _| view.is_shared_input() || view.is_owned()).expect("there is an input");
        self.loads_from(view, scope, out);
    }

    /// Whole elements, often adjacent ones, sometimes with a store between them.
    pub(super) fn loads_from(&mut self, view: View, scope: &mut Scope, out: &mut Vec<Stmt>) {
        let Array { ty, components, .. } = self.program.arrays[view.array];
        let run = self.rng.u32(1..=4).div_ceil(components);
        // A store in between could change what the index reads, but never take it out of bounds.
        let mut loaded = Vec::new();
        for index in self.indices(view, run, scope, false, 2) {
            let targets: Vec<Var> = (0..components).map(|_| self.declare(ty)).collect();
            loaded.extend(&targets);
            out.push(Stmt::Load { array: view.array, index, targets });
            if self.percent(10) {
                self.stores(scope, out);
            }
        }
        loaded.into_iter().for_each(|var| self.keep(var, scope, out));
    }

    pub(super) fn store(&mut self, array: usize, index: Expr, scope: &Scope, depth: u32) -> Stmt {
        let Array { ty, components, .. } = self.program.arrays[array];
        let uniform = self.percent(20);
        Stmt::Store {
            array,
            index,
            values: (0..components).map(|_| self.stored_value(ty, scope, uniform, depth)).collect(),
        }
    }

    pub(super) fn stores(&mut self, scope: &Scope, out: &mut Vec<Stmt>) {
        let view = self.view(scope, |view, _| view.is_owned()).expect("there is an output");
        let run = self.rng.u32(1..=4).div_ceil(self.program.arrays[view.array].components);
        for index in self.indices(view, run, scope, false, 2) {
            out.push(self.store(view.array, index, scope, 1));
        }
    }

    pub(super) fn atomic(&mut self, scope: &mut Scope, out: &mut Vec<Stmt>) {
        let fits = |view: View, array: &Array| match view.access {
            Access::Rows(_) | Access::Columns(_) => array.components == 1 && array.ty.bits() >= 32,
            access => matches!(access, Access::Counters(_)),
        };
        let view = self.view(scope, fits).expect("there are counters");
        let (array, ty, uniform) = (view.array, self.program.arrays[view.array].ty, self.percent(30));
        let index = self.indices(view, 1, scope, uniform, 2).remove(0);
        let mut operands = vec![self.value(ty, scope, uniform, 1)];
        if let Access::Counters(op) = view.access {
            return out.push(Stmt::Atomic { op, array, index, operands, result: None });
        }
        let op = match self.rng.u32(..4) {
            0 => Op::AtomicExchange,
            1 => Op::AtomicCompareExchange,
            _ => self.pick(&COMMUTATIVE_ATOMICS),
        };
        if op == Op::AtomicCompareExchange {
            let current = Expr::load(array, ty, index.clone());
            operands.push(current.with(Op::IAdd, self.value(ty, scope, false, 0).with_constant(Op::BitwiseAnd, 1)));
        }
        let result = self.declare(ty);
        out.push(Stmt::Atomic { op, array, index, operands, result: Some(result) });
        self.keep(result, scope, out);
    }

    /// Everyone writes an element, perhaps all apply atomics, then anyone reads any, with barriers between.
    pub(super) fn exchange(&mut self, scope: &mut Scope, out: &mut Vec<Stmt>) {
        let buffers = self.percent(30);
        let counts = !buffers && self.features.atomics && self.rng.bool();
        let element = if counts { (self.atomic_type(), 1) } else { self.element(buffers) };
        let (array, index, access) = if buffers {
            (
                self.buffer_array(BufferKind::Coherent, element, self.invocations()),
                self.global_index(),
                Access::GroupTable,
            )
        } else {
            (self.array(Storage::Shared, element, self.program.lanes()), Self::local_index(), Access::Table)
        };
        out.extend([self.store(array, index, scope, 1), Stmt::Barrier { buffers }]);
        let counters = counts.then(|| Access::Counters(self.pick(&COMMUTATIVE_ATOMICS)));
        for access in counters.into_iter().chain([access]) {
            let mut phase = Scope { exits: Vec::new(), ..scope.nested(false) };
            phase.views.extend([View { array, access }; 12]);
            if access == Access::Table || buffers {
                self.loads(&mut phase, out)
            } else {
                self.atomic(&mut phase, out)
            }
            self.fill(&mut phase, 2, out);
            out.push(Stmt::Barrier { buffers });
        }
    }
}
