//! Random resources, and accesses to them that cannot race.

use super::{Generator, Scope};
use crate::program::{Array, Buffer, BufferKind, Expr, Kind, Stmt, Storage, Var};
use crate::scalar::Type;
use spirv::{BuiltIn, GlslStd450Op, Op};

const RESULT_COLUMNS: u32 = 4;

const COMMUTATIVE_ATOMICS: [Op; 9] = [
    Op::AtomicIAdd,
    Op::AtomicISub,
    Op::AtomicAnd,
    Op::AtomicOr,
    Op::AtomicXor,
    Op::AtomicUMin,
    Op::AtomicUMax,
    Op::AtomicSMin,
    Op::AtomicSMax,
];

/// An array, and the part of it that an invocation may use.
#[derive(Clone, Copy)]
pub struct View {
    array: usize,
    access: Access,
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    /// Anyone reads anything.
    Table,
    /// As a table, with a part for each workgroup.
    GroupTable,
    /// Each invocation has a copy.
    Private,
    /// Each invocation owns this many consecutive elements.
    Rows(u32),
    /// Each invocation owns this many elements, and neighbours own neighbouring ones.
    Columns(u32),
    /// Anyone applies this one atomic operation to anything.
    Counters(Op),
}

impl View {
    fn is_shared_input(self) -> bool {
        matches!(self.access, Access::Table | Access::GroupTable)
    }

    fn is_owned(self) -> bool {
        matches!(self.access, Access::Private | Access::Rows(_) | Access::Columns(_))
    }
}

impl Generator {
    fn invocations(&self) -> u32 {
        self.program.lanes() * self.program.groups
    }

    fn buffer(&mut self, kind: BufferKind, size: u32) -> Storage {
        let mut bytes = vec![0; size.next_multiple_of(4) as usize];
        self.rng.fill(&mut bytes);
        self.program.buffers.push(Buffer { kind, bytes });
        Storage::Buffer(self.program.buffers.len() - 1)
    }

    fn array(&mut self, storage: Storage, (ty, components): (Type, u32), length: u32) -> usize {
        self.program.arrays.push(Array { storage, ty, components, length, initial: Vec::new() });
        self.program.arrays.len() - 1
    }

    /// An array with a buffer of its own.
    fn buffer_array(&mut self, kind: BufferKind, element: (Type, u32), length: u32) -> usize {
        let storage = self.buffer(kind, length * element.0.bytes() * element.1.next_power_of_two());
        self.array(storage, element, length)
    }

    /// Buffers hold only integers, since the sign of a float's zero is not fixed.
    fn element(&mut self, in_buffer: bool) -> (Type, u32) {
        if let Some(ty) = self.features.vectors.filter(|_| !in_buffer && self.percent(50)) {
            return (ty, self.pick(&[2, 4]));
        }
        let ty = Some(self.any_type()).filter(|ty| matches!(ty, Type::Int(_)) || !in_buffer);
        (ty.unwrap_or(Type::U32), self.pick(&[1, 1, 1, 2, 3, 4]))
    }

    /// What every function may use. The push constants are array 0, and the input's words array 1.
    pub(super) fn resources(&mut self) -> Vec<View> {
        const INPUT_BYTES: u32 = 512;
        const ROW_BYTES: u32 = 32;
        let word = (Type::U32, 1);
        let mut tables = vec![self.buffer_array(BufferKind::PushConstants, word, 16)];
        let input = self.buffer(BufferKind::ReadOnly, INPUT_BYTES);
        tables.push(self.array(input, word, INPUT_BYTES / 4));
        if self.percent(30) {
            tables.push(self.buffer_array(BufferKind::Uniform, (Type::U32, 4), 8));
        }
        let mut views = Vec::new();
        let rows = self.buffer(BufferKind::Writable, ROW_BYTES * self.invocations());
        for _ in 0..self.rng.u32(1..=2) {
            let element = self.element(true);
            let stride = element.0.bytes() * element.1.next_power_of_two();
            tables.push(self.array(input, element, INPUT_BYTES / stride));
            let array = self.array(rows, element, ROW_BYTES / stride * self.invocations());
            views.push(View { array, access: Access::Rows(ROW_BYTES / stride) });
        }
        let element = self.element(true);
        let array = self.buffer_array(BufferKind::Writable, element, 2 * self.invocations());
        views.push(View { array, access: Access::Columns(2) });
        if self.features.atomics {
            let (ty, op) = (self.atomic_type(), self.pick(&COMMUTATIVE_ATOMICS));
            views.push(View {
                array: self.buffer_array(BufferKind::Writable, (ty, 1), 8),
                access: Access::Counters(op),
            });
        }
        if self.features.arrays {
            let access = self.pick(&[Access::Table, Access::Private]);
            views.push(View { array: self.private_array(Storage::Private, true), access });
        }
        views.extend(tables.into_iter().map(|array| View { array, access: Access::Table }));
        views
    }

    fn atomic_type(&mut self) -> Type {
        if self.features.types.contains(&Type::Int(64)) && self.rng.bool() { Type::Int(64) } else { Type::U32 }
    }

    /// A private array of whole vectors, all set.
    pub(super) fn vector_array(&mut self, ty: Type, components: u32) -> usize {
        let array = self.array(Storage::Private, (ty, components), 8);
        self.program.arrays[array].initial = (0..8 * components).map(|_| self.constant_bits(ty)).collect();
        array
    }

    fn private_array(&mut self, storage: Storage, initialized: bool) -> usize {
        let ((ty, components), length) = (self.element(false), self.pick(&[2, 3, 4, 4, 8, 20]));
        let components = if length > 4 { 1 } else { components };
        let array = self.array(storage, (ty, components), length);
        if initialized {
            self.program.arrays[array].initial = (0..length * components).map(|_| self.constant_bits(ty)).collect();
        }
        array
    }

    pub(super) fn local_array(&mut self, scope: &mut Scope, out: &mut Vec<Stmt>) {
        if !self.features.arrays {
            return;
        }
        let initialized = self.percent(30);
        let array = self.private_array(Storage::Local(self.program.functions.len()), initialized);
        if !initialized {
            for index in 0..self.program.arrays[array].length {
                out.push(self.store(array, Expr::uint(index), scope, 0));
            }
        }
        // Listed thrice, to be picked as often as the buffers are.
        scope.views.extend([View { array, access: Access::Private }; 3]);
    }

    pub(super) fn result_array(&mut self) -> usize {
        self.buffer_array(BufferKind::Writable, (Type::U32, 1), RESULT_COLUMNS * self.invocations())
    }

    pub(super) fn store_results(&mut self, variables: &[Var], out: &mut Vec<Stmt>) {
        let array = self.results.expect("in the entry point");
        for (column, part) in (0..).zip(variables.chunks(variables.len().div_ceil(RESULT_COLUMNS as usize))) {
            let sum = part.iter().fold(Expr::uint(1), |sum, &var| self.hash(sum, var));
            let index = self.global_index().with(Op::IAdd, Expr::uint(column * self.invocations()));
            out.push(Stmt::Store { array, index, values: vec![sum] });
        }
    }

    fn local_index() -> Expr {
        Expr::leaf(Type::U32, Kind::Builtin(BuiltIn::LocalInvocationIndex, None))
    }

    fn group_start(&self) -> Expr {
        Expr::leaf(Type::U32, Kind::Builtin(BuiltIn::WorkgroupId, Some(0)))
            .with(Op::IMul, Expr::uint(self.program.lanes()))
    }

    pub(super) fn global_index(&self) -> Expr {
        match self.program.workgroup_size {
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
        let is_input = view.access == Access::Table && storage == self.program.arrays[1].storage;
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
        let index = Expr::uint(self.rng.u32(..16));
        Expr { ty: Type::U32, kind: Kind::Load { array: 0, component: 0 }, operands: vec![index] }
    }

    pub(super) fn load(&mut self, ty: Type, scope: &Scope, uniform: bool, depth: u32) -> Option<Expr> {
        let view = self
            .view(scope, |view, array| array.ty == ty && (view.is_shared_input() || (view.is_owned() && !uniform)))?;
        let component = self.rng.u32(..self.program.arrays[view.array].components);
        let operands = self.indices(view, 1, scope, uniform, depth);
        Some(Expr { ty, kind: Kind::Load { array: view.array, component }, operands })
    }

    /// Whole elements, often adjacent ones, sometimes with a store between them.
    pub(super) fn loads(&mut self, scope: &mut Scope, out: &mut Vec<Stmt>) {
        let view = self.view(scope, |view, _| view.is_shared_input() || view.is_owned()).expect("there is an input");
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

    /// A load that faults if it runs ahead of its bounds check, or for no lane.
    pub(super) fn guarded_load(&mut self, scope: &Scope, out: &mut Vec<Stmt>) {
        let only_uniform = self.features.uniform_conditions == 100;
        let (length, uniform) = (self.program.arrays[1].length, self.percent(70) || only_uniform);
        let index =
            self.value(Type::U32, scope, uniform, 0).with_constant(Op::ShiftRightLogical, self.pick(&[4, 4, 24]));
        let tested = if self.rng.bool() && !only_uniform {
            index.clone().with(Op::IAdd, Self::local_index())
        } else {
            index.clone()
        };
        let load = Expr { ty: Type::U32, kind: Kind::Load { array: 1, component: 0 }, operands: vec![index] };
        let sum = self.variable_of(Type::U32, &scope.writable).expect("every function has one");
        let add = Stmt::Assign(sum, self.read(sum).with(Op::IAdd, load));
        out.push(Stmt::when(tested.compare(Op::ULessThan, Expr::uint(length)), vec![add]));
    }

    fn store(&mut self, array: usize, index: Expr, scope: &Scope, depth: u32) -> Stmt {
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
            let current = Expr { ty, kind: Kind::Load { array, component: 0 }, operands: vec![index.clone()] };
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
