//! Gives each variable its place, the first time that translated code uses it.

use super::forwarding::Forwarding;
use super::pointer::{MAX_ALIGN, Pointer, Root};
use super::usage::{Usage, Use};
use crate::Stage;
use crate::ir::{Access, Fenced, Input, Inst, Op, Order, Relation, Scope, Sign, Space, Ty, Value};
use crate::layout::{Binding, root};
use crate::spirv::module::binary::nth;
use crate::spirv::module::decorations::{Qualifiers, WHOLE};
use crate::spirv::module::types::{Kind, Packing, Scalar, TypeId, Types, round_up};
use crate::spirv::module::values::{Computation, Def};
use crate::spirv::refusal::{Result, ensure, exceeded, invalid, unsupported_enumerant};
use crate::spirv::{Translator, limits};
use crate::support::List;
use ::spirv::{Decoration, StorageClass};
use std::collections::BTreeMap;

/// A smaller constant array is left to `promote`, which may keep it in registers.
const MIN_TABLE_SCALARS: u32 = 17;

/// A variable outside functions.
#[derive(Clone, Copy)]
pub struct Global {
    pub id: u32,
    pub class: StorageClass,
    pub pointee: TypeId,
    pub qualifiers: Qualifiers,
    /// Its set and binding.
    pub binding: Option<(u32, u32)>,
    initializer: Option<u32>,
    pub pointer: Option<Pointer>,
}

#[derive(Default)]
pub struct Variables {
    pub globals: List<Global>,
    pub default_bindings: List<Binding>,
    pub usage: Usage,
    pub forwarding: Forwarding,
    /// Where in `Info::tables` each run of constants went, by its start and length.
    pub tables: BTreeMap<(u32, u32), u32>,
    /// Likewise each immutable sampler.
    pub samplers: BTreeMap<[u32; 4], u32>,
    local_bytes: u32,
    /// Workgroup memory if every variable were used and fully aligned.
    padded_shared_bytes: u32,
    /// The size of the largest Workgroup block. All blocks start at zero.
    aliased_shared_bytes: u32,
}

impl Variables {
    pub fn clear(&mut self) {
        self.globals.clear();
        self.default_bindings.clear();
        self.usage.clear();
        self.forwarding.clear();
        self.tables.clear();
        self.samplers.clear();
        (self.local_bytes, self.padded_shared_bytes, self.aliased_shared_bytes) = (0, 0, 0);
    }
}

impl Translator<'_> {
    /// A variable's storage class and the type that it holds.
    fn variable_type(&self, c: Computation) -> Result<(StorageClass, TypeId)> {
        let Kind::Pointer { class, pointee, .. } = self.types[c.ty].kind else {
            return Err(invalid("the result type is not a pointer"));
        };
        ensure(nth(c.args, 0)? == class as u32, "the variable and its type have different storage classes")?;
        Ok((class, self.type_id(pointee)?))
    }

    pub fn declare_global(&mut self, c: Computation) -> Result<()> {
        let (class, pointee) = self.variable_type(c)?;
        let (mut qualifiers, mut set, mut binding) = (Qualifiers::NONE, 0, None);
        for entry in self.decorations.list(self.ids.slot(c.id).decorations).filter(|entry| entry.member == WHOLE) {
            match entry.decoration {
                Decoration::DescriptorSet => set = entry.value,
                Decoration::Binding => binding = Some(entry.value),
                other => qualifiers = qualifiers | Qualifiers::of(other),
            }
        }
        if class == StorageClass::Workgroup {
            let padded = round_up(self.types[pointee].size[0], MAX_ALIGN);
            self.variables.padded_shared_bytes = self.variables.padded_shared_bytes.saturating_add(padded);
        }
        let (binding, initializer) = (binding.map(|binding| (set, binding)), c.args.get(1).copied());
        self.variables.globals.push(Global {
            id: c.id,
            class,
            pointee,
            qualifiers,
            binding,
            initializer,
            pointer: None,
        });
        self.ids.declare(c.id, Def::Global(c.ty, self.variables.globals.len() as u32 - 1))
    }

    pub fn global_pointer(&mut self, index: u32) -> Result<Pointer> {
        let global = &self.variables.globals[index as usize];
        // A descriptor's address is cheaper to compute again than to carry out of its region.
        if let Some(pointer) = global.pointer.filter(|pointer| self.out.is_visible(pointer.base)) {
            return Ok(pointer);
        }
        let global @ Global { id, class, pointee, .. } = *global;
        let pointer = match class {
            StorageClass::StorageBuffer | StorageClass::Uniform | StorageClass::UniformConstant => {
                self.resource_pointer(global)?
            }
            StorageClass::PushConstant => {
                let pointer = Pointer::new(Root::Memory(Space::Global), self.out.input(Input::PushAddress), pointee);
                let size = self.types[pointee].size[0];
                let has_root_block = self.request.layout.is_none_or(|layout| layout.arguments.is_none());
                let size = if has_root_block { size.min(root::PUSH_CONSTANT_BYTES) } else { size };
                self.out.info.proven.push_constants = size;
                Pointer { end: Some(size), align: 4, qualifiers: Qualifiers::UNIFORM, ..pointer }
            }
            StorageClass::Workgroup => Pointer { qualifiers: global.qualifiers, ..self.shared_pointer(pointee)? },
            StorageClass::Private => self.local_pointer(id, pointee, global.initializer)?,
            StorageClass::Input => self.input_pointer(&global)?,
            StorageClass::Output if self.out.info.stage != Stage::Compute => {
                self.local_pointer(id, pointee, global.initializer)?
            }
            _ => return Err(unsupported_enumerant("storage class", Some(class), class as u32)),
        };
        self.variables.globals[index as usize].pointer = Some(pointer);
        Ok(pointer)
    }

    fn shared_pointer(&mut self, pointee: TypeId) -> Result<Pointer> {
        self.require_stage(Stage::Compute, "workgroup memory")?;
        let ty = &self.types[pointee];
        let (used, size) = (self.out.info.shared_bytes, ty.size[0]);
        // Alignment lets accesses merge, but must not push a shader that fits over the limit.
        let roomy = self.variables.padded_shared_bytes <= limits::SHARED_BYTES;
        let align = if roomy { size.clamp(1, MAX_ALIGN.into()).next_power_of_two() as u8 } else { 1 };
        let aliases = ty.block.is_some() && used == self.variables.aliased_shared_bytes;
        let start = if aliases { 0 } else { round_up(used, align.max(ty.align[0])) };
        let end = round_up(start.saturating_add(size), if aliases { 4 } else { 1 }).max(used);
        if end > limits::SHARED_BYTES {
            return Err(exceeded("bytes of workgroup memory", limits::SHARED_BYTES));
        }
        self.out.info.shared_bytes = end;
        if aliases {
            self.variables.aliased_shared_bytes = end;
        }
        Ok(Pointer { imm: start, end: Some(end), ..Pointer::new(Root::Memory(Space::Shared), Value::ZERO, pointee) })
    }

    pub fn new_local(&mut self, bytes: u32) -> Result<Value> {
        self.variables.local_bytes = self.variables.local_bytes.saturating_add(bytes.max(4));
        if self.variables.local_bytes > limits::LOCAL_BYTES {
            return Err(exceeded("bytes of Function and Private variables", limits::LOCAL_BYTES));
        }
        self.out.info.locals.push(bytes);
        self.variables.forwarding.add_variable(bytes);
        Ok(self.out.u32(self.out.info.locals.len() as u32 - 1))
    }

    /// Makes a Function or Private variable, and stores its initializer here.
    fn local_pointer(&mut self, id: u32, pointee: TypeId, initializer: Option<u32>) -> Result<Pointer> {
        if let Some(table) = self.as_table(id, pointee, initializer) {
            return Ok(Pointer::new(table, Value::ZERO, pointee));
        }
        ensure(
            self.types[pointee].parts != u32::MAX,
            "the variable is unbounded, or holds a pointer that is no value",
        )?;
        let variable = self.new_local(self.types[pointee].size[Packing::Local as usize])?;
        let pointer = Pointer::new(Root::Memory(Space::Local), variable, pointee);
        if let Some(initializer) = initializer {
            let value = self.typed(initializer, pointee)?;
            self.write(pointer, value.at, Default::default())?;
        }
        Ok(pointer)
    }

    /// The constants in a large variable that never holds anything else.
    fn as_table(&self, id: u32, pointee: TypeId, initializer: Option<u32>) -> Option<Root> {
        let len = Some(self.types[pointee].scalars).filter(|&len| len >= MIN_TABLE_SCALARS)?;
        let contents = match self.variables.usage.of(id) {
            Use::Never | Use::Read => initializer?,
            Use::Holds(stored) if initializer.is_none_or(|first| first == stored) => stored,
            _ => return None,
        };
        let Def::Value(ty, at) = self.ids.slot(contents).def else { return None };
        let alike = ty == pointee && self.types[ty].scalar.is_some_and(|scalar| scalar != Scalar::Bool);
        (alike && at + len <= self.module.constant_scalars).then_some(Root::Table { at, len })
    }

    pub fn function_variable(&mut self, c: Computation) -> Result<()> {
        let (class, pointee) = self.variable_type(c)?;
        ensure(class == StorageClass::Function, "a variable in a function has storage class Function")?;
        let pointer = self.local_pointer(c.id, pointee, c.args.get(1).copied())?;
        self.define_pointer(c, pointer)
    }

    /// Runs the initializers, ahead of the entry point's own code.
    pub fn prepare_variables(&mut self, entry: u32) -> Result<()> {
        let is_shared = |global: &Global| global.class == StorageClass::Workgroup;
        let is_cleared = |global: &Global| is_shared(global) && global.initializer.is_some();
        // A pointer that is a value may lead into any variable, and is confined to all of them.
        let places_all = self.out.info.confines_indices && self.module.variable_pointers;
        let entry_word = self.word;
        if self.module.largest_constant >= MIN_TABLE_SCALARS
            || places_all
            || self.variables.globals.iter().any(is_cleared)
        {
            self.survey(entry)?;
        }
        self.word = entry_word;
        // A block's zeros can be read through the other blocks, which alias it.
        let is_block = |types: &Types, global: &Global| is_shared(global) && types[global.pointee].block.is_some();
        let clears_blocks =
            self.variables.globals.iter().any(|global| is_cleared(global) && is_block(self.types, global));
        self.place_used(|types, global| {
            is_cleared(global)
                || (global.class == StorageClass::Private && global.initializer.is_some())
                || (clears_blocks && is_block(types, global))
        })?;
        if self.out.info.shared_bytes > 0 {
            self.clear_shared();
        }
        // An output's initializer is a result even if nothing uses the variable.
        for &id in if self.out.info.stage == Stage::Compute { &[] } else { self.listed_variables() } {
            if let Def::Global(_, index) = self.ids.slot(id).def
                && let Global { class: StorageClass::Output, initializer: Some(_), .. } =
                    self.variables.globals[index as usize]
            {
                self.global_pointer(index)?;
            }
        }
        self.place_used(|_, global| places_all && is_shared(global))
    }

    /// Gives their places to those of the wanted variables that the entry point may use.
    fn place_used(&mut self, is_wanted: impl Fn(&Types, &Global) -> bool) -> Result<()> {
        for index in 0..self.variables.globals.len() {
            let global = &self.variables.globals[index];
            if is_wanted(self.types, global) && self.variables.usage.of(global.id) != Use::Never {
                self.global_pointer(index as u32)?;
                self.check_size()?;
            }
        }
        Ok(())
    }

    /// Zeroes the workgroup memory that has a place so far, each invocation taking every nth dword.
    fn clear_shared(&mut self) {
        let out = &mut *self.out;
        let bytes = out.info.shared_bytes.next_multiple_of(4);
        out.info.shared_bytes = bytes;
        let (index, end) = (out.input(Input::LocalIndex), out.u32(bytes));
        let first = out.op_imm(Op::Shl, index, 2);
        let region = out.open_loop(&[first]);
        let done = out.compare(Sign::Unsigned, Relation::GE, region.phi(0), end);
        out.jump_if(done, region, &[]);
        let store = Op::Store(Access::scalar(Space::Shared, 4));
        out.emit(Inst::new(store, Ty::Void, &[Value::ZERO, region.phi(0), Value::ZERO]));
        let next = out.op_imm(Op::IAdd, region.phi(0), u64::from(out.info.invocations()) * 4);
        out.repeat(&[next]);
        out.close();
        out.op(Op::Fence(Scope::Workgroup, Order::Release, Fenced::Shared), &[]);
        out.op(Op::Barrier, &[]);
        out.op(Op::Fence(Scope::Workgroup, Order::Acquire, Fenced::Shared), &[]);
    }
}
