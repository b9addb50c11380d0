//! Writes SPIR-V 1.5 modules, fast enough for the generator and with no validation, so that
//! tests can write wrong ones too.

use crate::scalar::{Operation, Type};
use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, LoopControl, Op, StorageClass};
use std::collections::{BTreeSet, HashMap};

pub type Id = u32;

const GLSL_IMPORT: Id = 1;
const MAIN: Id = 2;
const VERSION: u32 = 0x0001_0500;

pub struct Module {
    stage: ExecutionModel,
    bound: Id,
    capabilities: BTreeSet<u32>,
    extensions: BTreeSet<&'static str>,
    interface: Vec<Id>,
    modes: Vec<u32>,
    decorations: Vec<u32>,
    globals: Vec<u32>,
    interned: HashMap<Vec<u32>, Id>,
    builtins: HashMap<BuiltIn, Id>,
    code: Vec<u32>,
    /// The current function's variables, and where in `code` they belong.
    locals: (Vec<u32>, usize),
    block: Id,
}

/// A phi whose inputs are still to come: the position of the next one.
pub struct OpenPhi(usize);

fn push(words: &mut Vec<u32>, op: Op, head: &[u32], tail: &[u32]) {
    words.push(((1 + head.len() + tail.len()) as u32) << 16 | op as u32);
    words.extend(head.iter().chain(tail));
}

fn string(text: &str) -> Vec<u32> {
    let mut words = vec![0; text.len() / 4 + 1];
    for (index, byte) in text.bytes().enumerate() {
        words[index / 4] |= u32::from(byte) << (index % 4 * 8);
    }
    words
}

pub fn literal(ty: Type, bits: u64) -> Vec<u32> {
    [bits as u32, (bits >> 32) as u32][..ty.bits().div_ceil(32) as usize].to_vec()
}

impl Module {
    pub fn new(workgroup_size: [u32; 3]) -> Self {
        let mut module = Self::for_stage(ExecutionModel::GLCompute);
        module.mode(ExecutionMode::LocalSize, &workgroup_size);
        module
    }

    pub fn for_stage(stage: ExecutionModel) -> Self {
        let mut module = Self {
            stage,
            bound: MAIN + 1,
            capabilities: BTreeSet::from([Capability::Shader as u32]),
            extensions: BTreeSet::new(),
            interface: Vec::new(),
            modes: Vec::new(),
            decorations: Vec::new(),
            globals: Vec::new(),
            interned: HashMap::new(),
            builtins: HashMap::new(),
            code: Vec::new(),
            locals: (Vec::new(), 0),
            block: 0,
        };
        if stage == ExecutionModel::Fragment {
            module.mode(ExecutionMode::OriginUpperLeft, &[]);
        }
        module
    }

    pub fn finish(self) -> Vec<u8> {
        let mut words = vec![spirv::MAGIC_NUMBER, VERSION, 0, self.bound, 0];
        self.capabilities.iter().for_each(|&capability| push(&mut words, Op::Capability, &[capability], &[]));
        self.extensions.iter().for_each(|name| push(&mut words, Op::Extension, &string(name), &[]));
        push(&mut words, Op::ExtInstImport, &[GLSL_IMPORT], &string("GLSL.std.450"));
        let model = [spirv::AddressingModel::Logical as u32, spirv::MemoryModel::GLSL450 as u32];
        push(&mut words, Op::MemoryModel, &model, &[]);
        let entry = [vec![self.stage as u32, MAIN], string("main")].concat();
        push(&mut words, Op::EntryPoint, &entry, &self.interface);
        [words, self.modes, self.decorations, self.globals, self.code]
            .concat()
            .into_iter()
            .flat_map(u32::to_le_bytes)
            .collect()
    }

    pub fn id(&mut self) -> Id {
        self.bound += 1;
        self.bound - 1
    }

    pub fn require(&mut self, capability: Capability) {
        self.capabilities.insert(capability as u32);
    }

    pub fn extension(&mut self, name: &'static str) {
        self.extensions.insert(name);
    }

    pub fn mode(&mut self, mode: ExecutionMode, operands: &[u32]) {
        push(&mut self.modes, Op::ExecutionMode, &[MAIN, mode as u32], operands);
    }

    pub fn decorate(&mut self, id: Id, decoration: Decoration, operands: &[u32]) {
        push(&mut self.decorations, Op::Decorate, &[id, decoration as u32], operands);
    }

    /// A new type, or with `ty` a new constant or variable.
    pub fn declare(&mut self, op: Op, ty: Option<Id>, operands: &[u32]) -> Id {
        let id = self.id();
        push(&mut self.globals, op, &[ty.as_slice(), &[id]].concat(), operands);
        id
    }

    pub fn intern(&mut self, op: Op, ty: Option<Id>, operands: &[u32]) -> Id {
        let key = [&[op as u32], ty.as_slice(), operands].concat();
        if let Some(&id) = self.interned.get(&key) {
            return id;
        }
        let id = self.declare(op, ty, operands);
        self.interned.insert(key, id);
        id
    }

    pub fn scalar(&mut self, ty: Type) -> Id {
        match ty {
            Type::Int(8) => self.require(Capability::Int8),
            Type::Int(16) => self.require(Capability::Int16),
            Type::Int(64) => self.require(Capability::Int64),
            Type::Float(16) => self.require(Capability::Float16),
            Type::Float(64) => self.require(Capability::Float64),
            _ => {}
        }
        match ty {
            Type::Bool => self.intern(Op::TypeBool, None, &[]),
            Type::Int(bits) => self.intern(Op::TypeInt, None, &[bits, 0]),
            Type::Float(bits) => self.intern(Op::TypeFloat, None, &[bits]),
        }
    }

    /// One component is the scalar itself.
    pub fn vector(&mut self, ty: Type, components: u32) -> Id {
        let scalar = self.scalar(ty);
        if components == 1 { scalar } else { self.intern(Op::TypeVector, None, &[scalar, components]) }
    }

    pub fn array(&mut self, element: Id, length: u32) -> Id {
        let length = self.uint(length);
        self.intern(Op::TypeArray, None, &[element, length])
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: Id) -> Id {
        self.intern(Op::TypePointer, None, &[class as u32, pointee])
    }

    pub fn void(&mut self) -> Id {
        self.intern(Op::TypeVoid, None, &[])
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Id {
        let id = Some(self.scalar(ty));
        match ty {
            Type::Bool => self.intern(if bits == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, id, &[]),
            _ => self.intern(Op::Constant, id, &literal(ty, bits)),
        }
    }

    pub fn uint(&mut self, value: u32) -> Id {
        self.constant(Type::U32, value.into())
    }

    pub fn variable(&mut self, class: StorageClass, pointee: Id, initial: Option<Id>) -> Id {
        let pointer = self.pointer(class, pointee);
        let operands = [&[class as u32], initial.as_slice()].concat();
        if class == StorageClass::Function {
            let id = self.id();
            push(&mut self.locals.0, Op::Variable, &[pointer, id], &operands);
            return id;
        }
        let id = self.declare(Op::Variable, Some(pointer), &operands);
        self.interface.push(id);
        id
    }

    /// The type of a block whose one member is an array of vectors, with no length if none is given.
    pub fn block(&mut self, (ty, components): (Type, u32), length: Option<u32>, offset: u32, stride: u32) -> Id {
        match ty.bits() {
            8 => self.require(Capability::StorageBuffer8BitAccess),
            16 => self.require(Capability::StorageBuffer16BitAccess),
            _ => {}
        }
        let element = self.vector(ty, components);
        let array = match length.map(|length| self.uint(length)) {
            Some(length) => self.declare(Op::TypeArray, None, &[element, length]),
            None => self.declare(Op::TypeRuntimeArray, None, &[element]),
        };
        self.decorate(array, Decoration::ArrayStride, &[stride]);
        let block = self.declare(Op::TypeStruct, None, &[array]);
        self.decorate(block, Decoration::Block, &[]);
        push(&mut self.decorations, Op::MemberDecorate, &[block, 0, Decoration::Offset as u32, offset], &[]);
        block
    }

    pub fn bind(&mut self, variable: Id, binding: u32) {
        self.decorate(variable, Decoration::DescriptorSet, &[0]);
        self.decorate(variable, Decoration::Binding, &[binding]);
    }

    /// A storage buffer of scalars in set 0.
    pub fn storage_buffer(&mut self, binding: u32, ty: Type) -> Id {
        let block = self.block((ty, 1), None, 0, ty.bytes());
        let variable = self.variable(StorageClass::StorageBuffer, block, None);
        self.bind(variable, binding);
        variable
    }

    /// A pointer to one scalar of a `storage_buffer`.
    pub fn element(&mut self, buffer: Id, ty: Type, index: Id) -> Id {
        let (scalar, member) = (self.scalar(ty), self.uint(0));
        let pointer = self.pointer(StorageClass::StorageBuffer, scalar);
        self.value(Op::AccessChain, pointer, &[buffer, member, index])
    }

    /// Loads a 32-bit built-in input, or one component of it.
    pub fn builtin(&mut self, builtin: BuiltIn, component: Option<u32>) -> Id {
        let whole = self.builtin_vector(builtin, Type::U32, if component.is_some() { 3 } else { 1 });
        component.map_or(whole, |component| self.apply(Op::CompositeExtract, Type::U32, &[whole, component]))
    }

    pub fn builtin_vector(&mut self, builtin: BuiltIn, ty: Type, components: u32) -> Id {
        let ty = self.vector(ty, components);
        if !self.builtins.contains_key(&builtin) {
            let variable = self.variable(StorageClass::Input, ty, None);
            self.decorate(variable, Decoration::BuiltIn, &[builtin as u32]);
            self.builtins.insert(builtin, variable);
        }
        self.value(Op::Load, ty, &[self.builtins[&builtin]])
    }

    /// An input or an output.
    pub fn located(&mut self, class: StorageClass, ty: Id, location: u32) -> Id {
        let variable = self.variable(class, ty, None);
        self.decorate(variable, Decoration::Location, &[location]);
        variable
    }

    pub fn begin_main(&mut self) {
        let void = self.void();
        self.begin(MAIN, void, &[]);
    }

    /// Starts a function and its first block; returns the parameters.
    pub fn begin(&mut self, function: Id, result: Id, parameters: &[Id]) -> Vec<Id> {
        let ty = self.intern(Op::TypeFunction, None, &[&[result], parameters].concat());
        self.emit(Op::Function, &[result, function, 0, ty]);
        let parameters = parameters.iter().map(|&ty| self.value(Op::FunctionParameter, ty, &[])).collect();
        let entry = self.id();
        self.label(entry);
        self.locals.1 = self.code.len();
        parameters
    }

    pub fn end(&mut self) {
        let (variables, position) = std::mem::take(&mut self.locals);
        self.code.splice(position..position, variables);
        self.emit(Op::FunctionEnd, &[]);
    }

    /// Returns from `main` and ends the module.
    pub fn finish_main(mut self) -> Vec<u8> {
        self.emit(Op::Return, &[]);
        self.end();
        self.finish()
    }

    pub fn label(&mut self, label: Id) {
        self.emit(Op::Label, &[label]);
        self.block = label;
    }

    pub fn current_block(&self) -> Id {
        self.block
    }

    pub fn emit(&mut self, op: Op, operands: &[u32]) {
        push(&mut self.code, op, operands, &[]);
    }

    pub fn value(&mut self, operation: impl Into<Operation>, ty: Id, operands: &[u32]) -> Id {
        let id = self.id();
        match operation.into() {
            Operation::Core(op) => push(&mut self.code, op, &[ty, id], operands),
            Operation::Glsl(op) => push(&mut self.code, Op::ExtInst, &[ty, id, GLSL_IMPORT, op as u32], operands),
        }
        id
    }

    /// An instruction with a scalar result.
    pub fn apply(&mut self, operation: impl Into<Operation>, ty: Type, operands: &[u32]) -> Id {
        let ty = self.scalar(ty);
        self.value(operation, ty, operands)
    }

    /// Runs `body` on each number below `count`, which is at least 1.
    pub fn counted_loop(&mut self, count: u32, control: LoopControl, body: impl FnOnce(&mut Self, Id)) {
        let [header, first, latch, merge] = [(); 4].map(|()| self.id());
        let ([zero, one, count], before) = ([0, 1, count].map(|value| self.uint(value)), self.block);
        self.emit(Op::Branch, &[header]);
        self.label(header);
        let (counter, mut phi) = self.open_phi(Type::U32, 2);
        self.emit(Op::LoopMerge, &[merge, latch, control.bits()]);
        self.emit(Op::Branch, &[first]);
        self.label(first);
        body(self, counter);
        self.emit(Op::Branch, &[latch]);
        self.label(latch);
        let next = self.apply(Op::IAdd, Type::U32, &[counter, one]);
        let more = self.apply(Op::ULessThan, Type::Bool, &[next, count]);
        self.emit(Op::BranchConditional, &[more, header, merge]);
        self.add_input(&mut phi, zero, before);
        self.add_input(&mut phi, next, latch);
        self.label(merge);
    }

    pub fn open_phi(&mut self, ty: Type, inputs: usize) -> (Id, OpenPhi) {
        let id = self.apply(Op::Phi, ty, &vec![0; inputs * 2]);
        (id, OpenPhi(self.code.len() - inputs * 2))
    }

    pub fn add_input(&mut self, phi: &mut OpenPhi, value: Id, block: Id) {
        self.code[phi.0..][..2].copy_from_slice(&[value, block]);
        phi.0 += 2;
    }
}
