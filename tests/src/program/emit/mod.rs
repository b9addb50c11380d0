//! Writes a program as SPIR-V, building SSA on the way for variables that are not in memory.

mod control;
mod expression;

use super::{BufferKind, Expr, Function, Program, Stmt, Storage, Var};
use crate::module::{Id, Module};
use crate::scalar::Type;
use control::Join;
use spirv::{Capability, Decoration, MemorySemantics, Op, Scope, StorageClass};
use wavejit_compiler::SpecValue;

struct Emitter<'a> {
    program: &'a Program,
    function: &'a Function,
    module: Module,
    specialization: Vec<SpecValue>,
    functions: Vec<Id>,
    /// Declared on first use, so that a shrunken program has no clutter.
    arrays: Vec<Option<Id>>,
    pointers: Vec<Option<Id>>,
    /// Each SSA variable's value here; `None` is undefined.
    values: Vec<Option<Id>>,
    /// The current block has no terminator yet.
    open: bool,
    /// The merge blocks and continue targets that can be branched to, innermost last.
    exits: Vec<(super::Exit, Join)>,
}

impl Program {
    pub fn emit(&self) -> (Vec<u8>, Vec<SpecValue>) {
        let mut module = Module::new(self.workgroup_size);
        let mut emitter = Emitter {
            program: self,
            function: &self.functions[0],
            functions: self.functions.iter().map(|_| module.id()).collect(),
            module,
            specialization: Vec::new(),
            arrays: vec![None; self.arrays.len()],
            pointers: Vec::new(),
            values: Vec::new(),
            open: false,
            exits: Vec::new(),
        };
        self.used_functions().into_iter().for_each(|index| emitter.function(index));
        (emitter.module.finish(), emitter.specialization)
    }

    /// The entry point and all that it calls.
    pub(super) fn used_functions(&self) -> Vec<usize> {
        let mut used = vec![self.functions.len() - 1];
        for index in (0..self.functions.len()).rev() {
            if used.contains(&index) {
                for statement in &self.functions[index].body {
                    statement.walk(&mut |inner| match inner {
                        Stmt::Call { function, .. } if !used.contains(function) => used.push(*function),
                        _ => {}
                    });
                }
            }
        }
        used
    }

    /// Whether Vulkan's rules allow the module: they ask for declared merges.
    pub fn is_structured(&self) -> bool {
        !self.functions.iter().flat_map(|function| &function.body).any(|statement| matches!(statement, Stmt::Graph(_)))
    }
}

impl Emitter<'_> {
    fn function(&mut self, index: usize) {
        let function = &self.program.functions[index];
        self.function = function;
        self.pointers = vec![None; function.variables.len()];
        self.values = vec![None; function.variables.len()];
        self.open = true;
        if let Some(result) = function.result {
            let mut types: Vec<Id> = (0..function.parameters).map(|var| self.type_of(var)).collect();
            if function.takes_pointer {
                types[0] = self.module.pointer(StorageClass::Function, types[0]);
            }
            let result = self.type_of(result);
            for (var, parameter) in self.module.begin(self.functions[index], result, &types).into_iter().enumerate() {
                if var == 0 && function.takes_pointer {
                    self.pointers[0] = Some(parameter);
                } else {
                    self.write(var, parameter);
                }
            }
        } else {
            self.module.begin_main();
        }
        self.statements(&function.body);
        if self.open {
            self.leave_function();
        }
        self.module.end();
    }

    fn leave_function(&mut self) {
        match self.function.result.map(|result| self.read(result)) {
            Some(value) => self.terminate(Op::ReturnValue, &[value]),
            None => self.terminate(Op::Return, &[]),
        }
    }

    fn statements(&mut self, statements: &[Stmt]) {
        for statement in statements {
            if self.open {
                self.statement(statement);
            }
        }
    }

    fn statement(&mut self, statement: &Stmt) {
        match statement {
            Stmt::Assign(var, value) => {
                let value = self.expression(value);
                self.write(*var, value);
            }
            Stmt::Load { array, index, targets } => self.load(*array, index, targets),
            Stmt::Store { array, index, values } => {
                let (pointer, parts) = (self.element(*array, index, None), self.expressions(values));
                let whole = self.vector(values[0].ty, &parts);
                self.module.emit(Op::Store, &[pointer, whole]);
            }
            Stmt::Atomic { op, array, index, operands, result } => {
                let old = self.atomic(*op, *array, index, operands);
                result.iter().for_each(|&var| self.write(var, old));
            }
            Stmt::Barrier { buffers } => {
                let mut semantics = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY;
                semantics.set(MemorySemantics::UNIFORM_MEMORY, *buffers);
                let (scope, semantics) =
                    (self.module.uint(Scope::Workgroup as u32), self.module.uint(semantics.bits()));
                self.module.emit(Op::ControlBarrier, &[scope, scope, semantics]);
            }
            Stmt::Call { function, pointer, arguments, result } => self.call(*function, *pointer, arguments, *result),
            Stmt::If { condition, then, otherwise } => self.selection(condition, then, otherwise),
            Stmt::Switch { selector, cases } => self.switch(selector, cases),
            Stmt::Loop(inner) => self.repetition(inner),
            Stmt::Exit(exit) => self.exit(*exit),
            Stmt::ExitIf(exit, condition) => self.exit_if(*exit, condition),
            Stmt::Graph(nodes) => self.graph(nodes),
        }
    }

    fn load(&mut self, array: usize, index: &Expr, targets: &[Var]) {
        let ty = self.program.arrays[array].ty;
        let (pointer, element) = (self.element(array, index, None), self.module.vector(ty, targets.len() as u32));
        let whole = self.module.value(Op::Load, element, &[pointer]);
        for (component, &var) in (0..).zip(targets) {
            let is_scalar = targets.len() == 1;
            let part = if is_scalar { whole } else { self.module.apply(Op::CompositeExtract, ty, &[whole, component]) };
            self.write(var, part);
        }
    }

    fn atomic(&mut self, op: Op, array: usize, index: &Expr, operands: &[Expr]) -> Id {
        let declared = &self.program.arrays[array];
        if declared.ty == Type::Int(64) {
            self.module.require(Capability::Int64Atomics);
        }
        let scope = if declared.storage == Storage::Shared { Scope::Workgroup } else { Scope::Device };
        let relaxed = self.module.uint(0);
        let mut words = vec![self.element(array, index, None), self.module.uint(scope as u32), relaxed];
        words.extend((op == Op::AtomicCompareExchange).then_some(relaxed));
        words.extend(self.expressions(operands));
        self.module.apply(op, declared.ty, &words)
    }

    fn call(&mut self, function: usize, pointer: Option<Var>, arguments: &[Expr], result: Var) {
        let arguments = self.expressions(arguments);
        let copied = pointer.filter(|&var| !self.in_memory(var));
        let address = pointer.map(|var| self.address(var));
        if let (Some(var), Some(address)) = (copied, address) {
            let value = self.read(var);
            self.module.emit(Op::Store, &[address, value]);
        }
        let ty = self.type_of(result);
        let operands = [&[self.functions[function]], address.as_slice(), &arguments].concat();
        let value = self.module.value(Op::FunctionCall, ty, &operands);
        if let (Some(var), Some(address)) = (copied, address) {
            self.values[var] = Some(self.module.apply(Op::Load, self.function.variables[var].ty, &[address]));
        }
        self.write(result, value);
    }

    fn type_of(&mut self, var: Var) -> Id {
        self.module.scalar(self.function.variables[var].ty)
    }

    fn in_memory(&self, var: Var) -> bool {
        self.function.variables[var].in_memory || (var == 0 && self.function.takes_pointer)
    }

    fn address(&mut self, var: Var) -> Id {
        let ty = self.type_of(var);
        *self.pointers[var].get_or_insert_with(|| self.module.variable(StorageClass::Function, ty, None))
    }

    fn or_undefined(&mut self, var: Var, value: Option<Id>) -> Id {
        value.unwrap_or_else(|| {
            let ty = self.type_of(var);
            self.module.intern(Op::Undef, Some(ty), &[])
        })
    }

    fn read(&mut self, var: Var) -> Id {
        if self.in_memory(var) {
            let address = self.address(var);
            return self.module.apply(Op::Load, self.function.variables[var].ty, &[address]);
        }
        self.or_undefined(var, self.values[var])
    }

    fn write(&mut self, var: Var, value: Id) {
        if self.in_memory(var) {
            let address = self.address(var);
            self.module.emit(Op::Store, &[address, value]);
        } else {
            self.values[var] = Some(value);
        }
    }

    fn vector(&mut self, ty: Type, parts: &[Id]) -> Id {
        let vector = self.module.vector(ty, parts.len() as u32);
        if let [only] = parts { *only } else { self.module.value(Op::CompositeConstruct, vector, parts) }
    }

    /// A pointer to an array's element, or to one component of it.
    fn element(&mut self, array: usize, index: &Expr, component: Option<u32>) -> Id {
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

    fn class(&self, storage: Storage) -> StorageClass {
        match storage {
            Storage::Buffer(binding) => match self.program.buffers[binding].kind {
                BufferKind::PushConstants => StorageClass::PushConstant,
                BufferKind::Uniform => StorageClass::Uniform,
                _ => StorageClass::StorageBuffer,
            },
            Storage::Shared => StorageClass::Workgroup,
            Storage::Private => StorageClass::Private,
            Storage::Local(_) => StorageClass::Function,
        }
    }

    fn array(&mut self, index: usize) -> Id {
        if let Some(variable) = self.arrays[index] {
            return variable;
        }
        let array = &self.program.arrays[index];
        let class = self.class(array.storage);
        let module = &mut self.module;
        let variable = if let Storage::Buffer(binding) = array.storage {
            let variable = module.block(class, array.ty, array.components, array.length);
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
        } else {
            let element = module.vector(array.ty, array.components);
            let ty = module.array(element, array.length);
            let mut parts: Vec<Id> = array.initial.iter().map(|&bits| module.constant(array.ty, bits)).collect();
            if array.components > 1 {
                let vectors = parts.chunks(array.components as usize);
                parts = vectors.map(|vector| module.intern(Op::ConstantComposite, Some(element), vector)).collect();
            }
            let initial = (!parts.is_empty()).then(|| module.intern(Op::ConstantComposite, Some(ty), &parts));
            module.variable(class, ty, initial)
        };
        *self.arrays[index].insert(variable)
    }
}
