//! Arrays, and accesses to them.

use super::Emitter;
use crate::module::Id;
use crate::program::{BufferKind, Expr, Storage, Var};
use crate::scalar::Type;
use spirv::{Capability, Decoration, Op, Scope, StorageClass};

impl Emitter<'_> {
    pub(super) fn load(&mut self, array: usize, index: &Expr, targets: &[Var]) {
        let ty = self.program.arrays[array].ty;
        let (pointer, element) = (self.element(array, index, None), self.module.vector(ty, targets.len() as u32));
        let whole = self.module.value(Op::Load, element, &[pointer]);
        for (component, &var) in (0..).zip(targets) {
            let is_scalar = targets.len() == 1;
            let part = if is_scalar { whole } else { self.module.apply(Op::CompositeExtract, ty, &[whole, component]) };
            self.write(var, part);
        }
    }

    pub(super) fn atomic(&mut self, op: Op, array: usize, index: &Expr, operands: &[Expr]) -> Id {
        let declared = &self.program.arrays[array];
        if declared.ty == Type::Int(64) {
            self.module.require(Capability::Int64Atomics);
        }
        let scope = if declared.storage == Storage::Shared { Scope::Workgroup } else { Scope::Device };
        let relaxed = self.module.uint(0);
        let mut words = vec![self.element(array, index, None), self.module.uint(scope as u32), relaxed];
        words.extend((op == Op::AtomicCompareExchange).then_some(relaxed));
        words.extend(self.expressions(operands));
        let old = self.module.apply(op, declared.ty, &words);
        if self.program.pixels.is_none() {
            return old;
        }
        // A helper's result is undefined.
        let operands = [self.is_helper(), self.module.constant(declared.ty, 0), old];
        self.module.apply(Op::Select, declared.ty, &operands)
    }

    /// A pointer to an array's element, or to one component of it.
    pub(super) fn element(&mut self, array: usize, index: &Expr, component: Option<u32>) -> Id {
        let declared = &self.program.arrays[array];
        let mut operands = vec![self.array(array)];
        if let Storage::Buffer(_) = declared.storage {
            operands.push(self.module.uint(0));
        }
        operands.push(self.expression(index));
        operands.extend(component.map(|component| self.module.uint(component)));
        let pointee = self.module.vector(declared.ty, if component.is_some() { 1 } else { declared.components });
        let pointer = self.module.pointer(self.class(declared.storage), pointee);
        self.module.value(Op::AccessChain, pointer, &operands)
    }

    pub(super) fn load_described(&mut self, descriptor: Id, index: Id) -> Id {
        let module = &mut self.module;
        let variable = *self.descriptor_array.get_or_insert_with(|| {
            module.require(Capability::RuntimeDescriptorArray);
            module.require(Capability::ShaderNonUniform);
            module.require(Capability::StorageBufferArrayNonUniformIndexing);
            let block = module.block((Type::U32, 1), None, 0, 4);
            let blocks = module.declare(Op::TypeRuntimeArray, None, &[block]);
            let variable = module.variable(StorageClass::StorageBuffer, blocks, None);
            module.decorate(variable, Decoration::NonWritable, &[]);
            module.bind(variable, self.program.buffers.len() as u32);
            variable
        });
        let (word, member) = (module.scalar(Type::U32), module.uint(0));
        let pointer = module.pointer(StorageClass::StorageBuffer, word);
        let pointer = module.value(Op::AccessChain, pointer, &[variable, descriptor, member, index]);
        module.decorate(pointer, Decoration::NonUniform, &[]);
        module.apply(Op::Load, Type::U32, &[pointer])
    }

    fn class(&self, storage: Storage) -> StorageClass {
        match storage {
            Storage::Buffer(binding) => match self.program.buffers[binding].kind {
                BufferKind::PushConstants => StorageClass::PushConstant,
                BufferKind::Uniform => StorageClass::Uniform,
                _ => StorageClass::StorageBuffer,
            },
            Storage::Shared => StorageClass::Workgroup,
            Storage::Private => StorageClass::Private,
            Storage::Output => StorageClass::Output,
            Storage::Local(_) => StorageClass::Function,
        }
    }

    /// The array's variable.
    pub(super) fn array(&mut self, index: usize) -> Id {
        if let Some(variable) = self.arrays[index] {
            return variable;
        }
        let array = &self.program.arrays[index];
        let variable = if let Storage::Buffer(binding) = array.storage {
            self.buffer(index, binding)
        } else if array.storage == Storage::Output {
            let element = self.module.vector(array.ty, array.components);
            let ty = self.module.array(element, array.length);
            self.module.located(StorageClass::Output, ty, 0)
        } else {
            let ty = self.array_type(index);
            let initial = (!array.initial.is_empty()).then(|| self.array_constant(index, &array.initial));
            self.module.variable(self.class(array.storage), ty, initial)
        };
        *self.arrays[index].insert(variable)
    }

    fn buffer(&mut self, index: usize, binding: usize) -> Id {
        let array = &self.program.arrays[index];
        let (class, module) = (self.class(array.storage), &mut self.module);
        let length = (class != StorageClass::StorageBuffer).then_some(array.length);
        let block = module.block((array.ty, array.components), length, array.offset, array.stride);
        let variable = module.variable(class, block, None);
        let has_views = self.program.arrays.iter().filter(|other| other.storage == array.storage).count() > 1;
        match self.program.buffers[binding].kind {
            BufferKind::ReadOnly => module.decorate(variable, Decoration::NonWritable, &[]),
            BufferKind::Coherent => module.decorate(variable, Decoration::Coherent, &[]),
            BufferKind::Writable if has_views => module.decorate(variable, Decoration::Aliased, &[]),
            _ => {}
        }
        if class != StorageClass::PushConstant {
            module.bind(variable, binding as u32);
        }
        variable
    }

    /// The type of an array that is not in a buffer.
    pub(super) fn array_type(&mut self, index: usize) -> Id {
        let (array, module) = (&self.program.arrays[index], &mut self.module);
        *self.array_types[index].get_or_insert_with(|| {
            let operands = [module.vector(array.ty, array.components), module.uint(array.length)];
            let ty = module.declare(Op::TypeArray, None, &operands);
            if self.program.strides_everywhere {
                module.decorate(ty, Decoration::ArrayStride, &[array.stride]);
            }
            ty
        })
    }

    pub(super) fn array_constant(&mut self, index: usize, scalars: &[u64]) -> Id {
        let (array, ty) = (&self.program.arrays[index], self.array_type(index));
        let module = &mut self.module;
        let mut parts: Vec<Id> = scalars.iter().map(|&bits| module.constant(array.ty, bits)).collect();
        if array.components > 1 {
            let (element, vectors) =
                (module.vector(array.ty, array.components), parts.chunks(array.components as usize));
            parts = vectors.map(|vector| module.intern(Op::ConstantComposite, Some(element), vector)).collect();
        }
        module.intern(Op::ConstantComposite, Some(ty), &parts)
    }

    /// The type of the parameter that carries an array: a structure, which the callee takes apart.
    pub(super) fn table_type(&mut self, index: usize) -> Id {
        let array = self.array_type(index);
        self.module.intern(Op::TypeStruct, None, &[array])
    }
}
