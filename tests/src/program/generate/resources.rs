//! Random buffers and arrays, and who may use which part of each.

use super::{Generator, Scope};
use crate::program::{Array, Buffer, BufferKind, Expr, Stmt, Storage};
use crate::scalar::Type;
use spirv::Op;

/// Two arrays of words that every program has.
pub const PUSH_CONSTANTS: usize = 0;
pub const INPUT: usize = 1;

pub const RESULT_COLUMNS: u32 = 4;

pub const COMMUTATIVE_ATOMICS: [Op; 9] = [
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
    pub array: usize,
    pub access: Access,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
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
    pub fn is_shared_input(self) -> bool {
        matches!(self.access, Access::Table | Access::GroupTable)
    }

    pub fn is_owned(self) -> bool {
        matches!(self.access, Access::Private | Access::Rows(_) | Access::Columns(_))
    }
}

impl Generator {
    pub(super) fn invocations(&self) -> u32 {
        self.program.lanes() * self.program.groups
    }

    fn buffer(&mut self, kind: BufferKind, size: u32) -> Storage {
        let mut bytes = vec![0; size as usize];
        self.rng.fill(&mut bytes);
        self.program.buffers.push(Buffer { kind, bytes });
        Storage::Buffer(self.program.buffers.len() - 1)
    }

    pub(super) fn array(&mut self, storage: Storage, (ty, components): (Type, u32), length: u32) -> usize {
        let stride = ty.bytes() * components.next_power_of_two();
        self.program.arrays.push(Array { storage, ty, components, length, offset: 0, stride, initial: Vec::new() });
        self.program.arrays.len() - 1
    }

    /// An array with a buffer of its own.
    pub(super) fn buffer_array(&mut self, kind: BufferKind, element: (Type, u32), length: u32) -> usize {
        let storage = self.buffer(kind, length * element.0.bytes() * element.1.next_power_of_two());
        self.array(storage, element, length)
    }

    /// Aligned only to its scalars, with gaps that no access may touch. The buffer may end with part of an element.
    fn odd_array(&mut self, kind: BufferKind, length: u32) -> usize {
        let ty = Type::Int(self.pick(&[8, 8, 16, 16, 32, 32, 64]));
        let components = self.pick(&[1, 1, 2, 3, 3, 4]);
        let [offset, stride] = [self.rng.u32(..6), components + self.pick(&[0, 0, 0, 1, 2, 3])].map(|n| n * ty.bytes());
        let spare = self.rng.u32(..stride);
        let storage = self.buffer(kind, offset + length * stride + spare);
        self.program.arrays.push(Array { storage, ty, components, length, offset, stride, initial: Vec::new() });
        self.program.arrays.len() - 1
    }

    /// Buffers hold only integers, since the sign of a float's zero is not fixed.
    pub(super) fn element(&mut self, in_buffer: bool) -> (Type, u32) {
        if let Some(ty) = self.features.vectors.filter(|_| !in_buffer && self.percent(50)) {
            return (ty, self.pick(&[2, 4]));
        }
        // A stride cannot place these, since they have no size.
        if !in_buffer && self.program.strides_everywhere && self.percent(30) {
            return (Type::Bool, self.pick(&[1, 1, 2]));
        }
        let ty = Some(self.any_type()).filter(|ty| matches!(ty, Type::Int(_)) || !in_buffer);
        (ty.unwrap_or(Type::U32), self.pick(&[1, 1, 1, 2, 3, 4]))
    }

    /// What every function may use.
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
        if self.features.odd_layouts {
            let (length, row) = (self.rng.u32(1..200), self.rng.u32(1..=4));
            tables.extend([self.odd_array(BufferKind::ReadOnly, length); 3]);
            let array = self.odd_array(BufferKind::Writable, row * self.invocations());
            views.extend([View { array, access: self.pick(&[Access::Rows(row), Access::Columns(row)]) }; 3]);
        }
        if self.features.descriptor_array {
            self.program.described =
                (0..self.rng.u32(1..=3)).map(|_| self.buffer_array(BufferKind::ReadOnly, word, 4)).collect();
        }
        if self.features.rounding {
            self.roundings = Some(self.buffer_array(BufferKind::Writable, word, self.invocations()));
        }
        if self.features.atomics {
            let (ty, op) = (self.atomic_type(), self.pick(&COMMUTATIVE_ATOMICS));
            views.push(View {
                array: self.buffer_array(BufferKind::Writable, (ty, 1), 8),
                access: Access::Counters(op),
            });
        }
        views.retain(|_| self.features.stores);
        views.extend(self.outputs());
        if self.features.arrays {
            let access = self.pick(&[Access::Table, Access::Private]);
            views.push(View { array: self.private_array(Storage::Private, true), access });
        }
        views.extend(tables.into_iter().map(|array| View { array, access: Access::Table }));
        views
    }

    pub(super) fn atomic_type(&mut self) -> Type {
        if self.features.types.contains(&Type::Int(64)) && self.rng.bool() { Type::Int(64) } else { Type::U32 }
    }

    /// A private array of whole vectors, all set.
    pub(super) fn vector_array(&mut self, ty: Type, components: u32) -> usize {
        let array = self.array(Storage::Private, (ty, components), 8);
        self.program.arrays[array].initial = self.contents(array);
        array
    }

    /// A value for each scalar of an array.
    pub(super) fn contents(&mut self, array: usize) -> Vec<u64> {
        let Array { ty, components, length, .. } = self.program.arrays[array];
        (0..length * components).map(|_| self.constant_bits(ty)).collect()
    }

    fn private_array(&mut self, storage: Storage, initialized: bool) -> usize {
        let ((ty, components), length) = (self.element(false), self.pick(&[2, 3, 4, 4, 8, 20]));
        let components = if length > 4 { 1 } else { components };
        let array = self.array(storage, (ty, components), length);
        if initialized {
            self.program.arrays[array].initial = self.contents(array);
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

    /// Perhaps gives the function an array that each call fills with its own constants.
    pub(super) fn table_parameter(&mut self, scope: &mut Scope, out: &mut Vec<Stmt>) {
        if !self.features.arrays || self.percent(30) {
            return;
        }
        let array = self.private_array(Storage::Local(self.program.functions.len()), false);
        self.function.table = Some(array);
        let view = View { array, access: self.pick(&[Access::Table, Access::Table, Access::Private]) };
        scope.views.extend([view; 3]);
        self.loads_from(view, scope, out);
    }

    pub(super) fn result_array(&mut self) -> usize {
        self.buffer_array(BufferKind::Writable, (Type::U32, 1), RESULT_COLUMNS * self.invocations())
    }
}
