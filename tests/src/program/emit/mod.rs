//! Writes a program as SPIR-V, building SSA on the way for variables that are not in memory.

mod control;
mod expression;
mod fragment;
mod memory;

use super::{Expr, Function, Program, Stmt, Var};
use crate::module::{Id, Module};
use crate::scalar::Type;
use control::Join;
use spirv::{ExecutionModel, MemorySemantics, Op, Scope, StorageClass};
use wavejit_compiler::SpecValue;

struct Emitter<'a> {
    program: &'a Program,
    function: &'a Function,
    module: Module,
    specialization: Vec<SpecValue>,
    functions: Vec<Id>,
    /// Declared on first use, so that a shrunken program has no clutter.
    arrays: Vec<Option<Id>>,
    array_types: Vec<Option<Id>>,
    descriptor_array: Option<Id>,
    varyings: [Option<Id>; 2],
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
        let mut module = match self.pixels {
            Some(_) => Module::for_stage(ExecutionModel::Fragment),
            None => Module::new(self.workgroup_size),
        };
        let mut emitter = Emitter {
            program: self,
            function: &self.functions[0],
            functions: self.functions.iter().map(|_| module.id()).collect(),
            module,
            specialization: Vec::new(),
            arrays: vec![None; self.arrays.len()],
            array_types: vec![None; self.arrays.len()],
            descriptor_array: None,
            varyings: [None; 2],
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
            types.extend(function.table.map(|table| self.table_type(table)));
            let result = self.type_of(result);
            let mut parameters = self.module.begin(self.functions[index], result, &types);
            if let Some(table) = function.table {
                let (ty, variable) = (self.array_type(table), self.array(table));
                let copy = self.module.value(Op::CompositeExtract, ty, &[parameters.remove(function.parameters), 0]);
                self.module.emit(Op::Store, &[variable, copy]);
            }
            for (var, parameter) in parameters.into_iter().enumerate() {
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
            Stmt::Round(rounding) => {
                let (ty, operands) = (self.function.variables[rounding.var].ty, self.expressions(&rounding.operands));
                let value = self.module.apply(rounding.operation, ty, &operands);
                self.write(rounding.var, value);
                self.statement(&rounding.record(ty));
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
            Stmt::Call { function, pointer, arguments, table, result } => {
                self.call(*function, *pointer, arguments, table, *result)
            }
            Stmt::If { condition, then, otherwise } => self.selection(condition, then, otherwise),
            Stmt::Switch { selector, cases } => self.switch(selector, cases),
            Stmt::Loop(inner) => self.repetition(inner),
            Stmt::Demote => self.demote(),
            Stmt::Kill(op) => self.kill(*op),
            Stmt::Exit(exit) => self.exit(*exit),
            Stmt::ExitIf(exit, condition) => self.exit_if(*exit, condition),
            Stmt::Graph(nodes) => self.graph(nodes),
        }
    }

    fn call(&mut self, function: usize, pointer: Option<Var>, arguments: &[Expr], table: &[u64], result: Var) {
        let mut arguments = self.expressions(arguments);
        if let Some(array) = self.program.functions[function].table {
            let (ty, contents) = (self.table_type(array), self.array_constant(array, table));
            arguments.push(self.module.intern(Op::ConstantComposite, Some(ty), &[contents]));
        }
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
}
