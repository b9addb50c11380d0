//! Pointers: records that access chains refine while compiling, and scalars only when they must be.

use crate::ir::{Dim, Flags, Op, Sign, Space, Ty, Value};
use crate::spirv::Translator;
use crate::spirv::module::binary::{split, take};
use crate::spirv::module::decorations::Qualifiers;
use crate::spirv::module::types::{Kind, Leaf, Packing, Scalar, Strides, TypeId};
use crate::spirv::module::values::{Computation, Def, Operand};
use crate::spirv::ops::integers::Integers;
use crate::spirv::refusal::{Result, ensure, invalid, unsupported};
use ::spirv::{Op as Spv, StorageClass};

/// The most alignment that is worth knowing.
pub const MAX_ALIGN: u8 = 16;

/// What a pointer points into.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Root {
    Memory(Space),
    /// A variable that only ever holds this run of constants in `Ids::scalars`.
    Table {
        at: u32,
        len: u32,
    },
    /// A run of `Interface::cells`.
    Input {
        first: u32,
        end: u32,
    },
    /// An image's or sampler's descriptor, or an array of any descriptors.
    Descriptors {
        stride: u32,
        reach: Reach,
        /// What the request's layout gives.
        count: Option<u32>,
    },
    /// The base is an image, and its coordinates are a run of `Ids::scalars`.
    Texel {
        dim: Dim,
        at: u32,
        len: u32,
    },
}

/// How a binding's descriptor leads to its sampler or its buffer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Usual {
        sampler_offset: u32,
    },
    /// The sampler is here in the constant tables.
    ImmutableSampler(u32),
    /// The descriptor is only the buffer's address.
    BufferAddress,
}

/// A place at `base + offset + imm`, with the meanings that `Op::Load` gives them.
#[derive(Clone, Copy)]
pub struct Pointer {
    pub root: Root,
    pub base: Value,
    pub offset: Value,
    pub imm: u32,
    pub pointee: TypeId,
    pub strides: Strides,
    /// What `base + offset` is a multiple of.
    pub align: u8,
    pub qualifiers: Qualifiers,
    /// Where its memory ends, if no descriptor says so.
    pub end: Option<u32>,
}

impl Pointer {
    pub fn new(root: Root, base: Value, pointee: TypeId) -> Self {
        let (strides, qualifiers) = (Strides::default(), Qualifiers::NONE);
        Self { root, base, offset: Value::ZERO, imm: 0, pointee, strides, align: MAX_ALIGN, qualifiers, end: None }
    }

    pub fn packing(&self) -> Packing {
        match self.root {
            Root::Memory(Space::Local) | Root::Table { .. } | Root::Input { .. } => Packing::Local,
            _ => Packing::Memory,
        }
    }
}

/// The alignment of a place `offset` bytes past one that has `align`.
pub fn align_after(align: u8, offset: u32) -> u8 {
    1 << (offset | u32::from(align)).trailing_zeros()
}

impl Translator<'_> {
    /// A pointer operand, usable here.
    #[inline]
    pub fn pointer(&mut self, id: u32) -> Result<Pointer> {
        match self.ids.slot(id).def {
            Def::Pointer(_, index) => {
                let pointer = self.ids.pointers[index as usize];
                Ok(Pointer { base: self.out.recall(pointer.base), offset: self.out.recall(pointer.offset), ..pointer })
            }
            Def::Global(_, index) => self.global_pointer(index),
            Def::Value(ty, at) => self.pointer_from_value(id, Operand { ty, at, len: self.types[ty].scalars }),
            _ => Err(self.ids.misused(id, "a pointer")),
        }
    }

    fn pointer_from_value(&mut self, id: u32, value: Operand) -> Result<Pointer> {
        let Kind::Pointer { class, pointee, .. } = self.types[value.ty].kind else {
            return Err(self.ids.misused(id, "a pointer"));
        };
        let (space, base, offset) = match class {
            StorageClass::Workgroup => (Space::Shared, Value::ZERO, self.part(value, 0)),
            StorageClass::StorageBuffer => (Space::Buffer, self.part(value, 0), self.part(value, 1)),
            _ => (Space::Global, self.part(value, 0), Value::ZERO),
        };
        // A physical pointer has no variable whose decorations it could have lost.
        let qualifiers = if space == Space::Global { Qualifiers::NONE } else { self.module.ordering };
        let end = (space == Space::Shared).then_some(self.out.info.shared_bytes);
        Ok(Pointer {
            offset,
            align: 1,
            qualifiers,
            end,
            ..Pointer::new(Root::Memory(space), base, self.type_id(pointee)?)
        })
    }

    pub fn pointer_as_value(&mut self, id: u32, ty: TypeId) -> Result<Operand> {
        let Pointer { root, base, offset, imm, .. } = self.pointer(id)?;
        let at = self.mark();
        let is_logical = matches!(self.types[ty].kind, Kind::Pointer { class: StorageClass::StorageBuffer, .. });
        match root {
            Root::Memory(Space::Global) if is_logical => {
                return Err(unsupported("a variable pointer to a bare address"));
            }
            Root::Memory(Space::Global) => {
                let offset = self.out.widen(Sign::Unsigned, offset);
                let address = self.out.op(Op::IAdd, &[base, offset]);
                self.ids.scalars.push(self.out.op_imm(Op::IAdd, address, imm.into()));
            }
            Root::Memory(space @ (Space::Buffer | Space::Shared)) => {
                self.ids.scalars.extend((space == Space::Buffer).then_some(base));
                self.ids.scalars.push(self.out.op_imm(Op::IAdd, offset, imm.into()));
            }
            _ => return Err(self.ids.misused(id, "a pointer to a buffer or to workgroup memory, so it is no value")),
        }
        let len = self.mark() - at;
        ensure(self.flattens_to(ty, at, len)?, "a pointer has the wrong storage class")?;
        Ok(Operand { ty, at, len })
    }

    pub fn define_pointer(&mut self, c: Computation, pointer: Pointer) -> Result<()> {
        ensure(matches!(self.types[c.ty].kind, Kind::Pointer { .. }), "the result type is not a pointer")?;
        self.ids.pointers.push(pointer);
        self.ids.bind(c.id, Def::Pointer(c.ty, self.ids.pointers.len() as u32 - 1))
    }

    pub fn access_chain(&mut self, c: Computation) -> Result<()> {
        let ([base], mut indices) = split(c.args)?;
        let mut pointer = self.pointer(base)?;
        if matches!(c.op, Spv::PtrAccessChain | Spv::InBoundsPtrAccessChain) {
            let element;
            ([element], indices) = split(indices)?;
            let stride = self.pointer_stride(base, pointer.pointee)?;
            self.step_sideways(&mut pointer, element, stride)?;
        }
        for &index in indices {
            self.step_inside(&mut pointer, index)?;
        }
        self.define_pointer(c, pointer)
    }

    /// The distance between the things that the pointer `id` may point to.
    fn pointer_stride(&mut self, id: u32, pointee: TypeId) -> Result<u32> {
        let tight = self.types[pointee].stride(Packing::Memory);
        if let Def::Value(ty, _) | Def::Pointer(ty, _) | Def::Global(ty, _) = self.ids.slot(id).def
            && let Kind::Pointer { class, stride: stride @ 1.., .. } = self.types[ty].kind
            && stride != tight
        {
            // Workgroup memory is ours to lay out, so a stride that no array shares means nothing.
            let is_shared = class == StorageClass::Workgroup;
            self.budget.spend(if is_shared { self.types.count() } else { 0 })?;
            if !is_shared || self.types.has_array(pointee, stride) {
                return Ok(stride);
            }
        }
        Ok(tight)
    }

    /// Moves by a number of elements that may be negative.
    fn step_sideways(&mut self, pointer: &mut Pointer, element: u32, stride: u32) -> Result<()> {
        let (count, scalar) = self.integer(element)?;
        match pointer.root {
            _ if self.out.bits(count) == Some(0) => {}
            Root::Memory(Space::Global) if pointer.end.is_none() => self.add_to_address(pointer, count, scalar, stride),
            Root::Memory(Space::Buffer | Space::Shared) => {
                // The offset wraps, and `imm` would not wrap it back.
                self.fold_imm(pointer);
                let count = Integers::new(self.out, scalar).resize(Sign::Signed, count, Scalar::I32);
                self.add_to_offset(pointer, count, stride);
            }
            _ => return Err(invalid("the base is not a pointer to a buffer or to workgroup memory")),
        }
        Ok(())
    }

    fn step_inside(&mut self, pointer: &mut Pointer, index: u32) -> Result<()> {
        let (outer, packing) = (pointer.pointee, pointer.packing());
        let Some((element, stride)) = self.types.element(outer, packing, pointer.strides) else {
            let index = self.constant_u32(index)?;
            let member = self.types.members(outer).get(index as usize);
            let member = *member.ok_or_else(|| invalid(format_args!("the type has no member {index}")))?;
            (pointer.pointee, pointer.strides) = (member.ty, member.strides(packing));
            pointer.qualifiers = pointer.qualifiers | member.qualifiers;
            pointer.imm = pointer.imm.saturating_add(member.offset[packing as usize]);
            return Ok(());
        };
        pointer.pointee = element;
        let (wide_index, scalar) = self.integer(index)?;
        let mut index = Integers::new(self.out, scalar).resize(Sign::Signed, wide_index, Scalar::I32);
        let len = self.types[outer].len;
        match pointer.root {
            Root::Descriptors { stride, count, .. } => {
                if !index.is_constant() {
                    self.dismiss_lingering_lanes();
                }
                let inner = self.types.innermost(element).1;
                let len = count.map(|count| count / inner).into_iter().chain((len != 0).then_some(len)).min();
                if let Some(len) = len.filter(|_| self.confines_indices()) {
                    index = self.out.op_imm(Op::UMin, index, len.saturating_sub(1).into());
                }
                let stride = stride.saturating_mul(inner);
                let offset = self.out.op_imm(Op::IMul, index, stride.into());
                pointer.offset = self.out.op(Op::IAdd, &[pointer.offset, offset]);
                self.open_buffer(pointer);
                return Ok(());
            }
            // What a physical pointer leads to may be larger than an offset can reach.
            Root::Memory(Space::Global)
                if pointer.end.is_none()
                    && (len == 0 || self.types[outer].size[0] > i32::MAX as u32)
                    && (scalar == Scalar::I64 || self.out.max(index).saturating_mul(stride) > i32::MAX as u32) =>
            {
                self.add_to_address(pointer, wide_index, scalar, stride);
                return Ok(());
            }
            // Code that never runs may index past the end, but not into a scalar of another type.
            // A bounded index also leaves fewer registers to choose from.
            _ if packing == Packing::Local
                && (index.is_constant() || !stride.is_power_of_two() || self.is_part(pointer, outer)) =>
            {
                index = self.out.op_imm(Op::UMin, index, len.saturating_sub(1).into());
            }
            _ => {}
        }
        let known = self.out.bits(index).map(|index| index * u64::from(stride) + u64::from(pointer.imm));
        match known.and_then(|imm| i32::try_from(imm).ok()) {
            Some(imm) => pointer.imm = imm as u32,
            None => self.add_to_offset(pointer, index, stride),
        }
        Ok(())
    }

    /// Whether an array of this type is less than all of the private variable that it lies in.
    fn is_part(&self, pointer: &Pointer, array: TypeId) -> bool {
        let variable = self.out.bits(pointer.base).filter(|_| pointer.root == Root::Memory(Space::Local));
        variable.is_some_and(|n| self.types[array].size[Packing::Local as usize] < self.out.info.locals[n as usize])
    }

    #[inline]
    fn confines_indices(&self) -> bool {
        self.out.info.confines_indices || self.has_lingering_lanes()
    }

    /// Under robustness, moves a stray pointer to where all these scalars are inside its memory.
    #[inline]
    pub fn confine(&mut self, pointer: &mut Pointer, leaves: &[Leaf]) -> Result<()> {
        if pointer.root == Root::Memory(Space::Global) && pointer.end.is_none() {
            self.dismiss_lingering_lanes();
        }
        let Some(end) = pointer.end.filter(|_| self.confines_indices()) else { return Ok(()) };
        let bytes = leaves.iter().map(|leaf| leaf.offset.saturating_add(leaf.scalar.bytes(Packing::Memory))).max();
        let last =
            end.checked_sub(bytes.unwrap_or(0)).ok_or_else(|| invalid("the access is larger than its memory"))?;
        let natural = self.types[pointer.pointee].align[Packing::Memory as usize];
        pointer.imm = pointer.imm.min(last & !(u32::from(natural) - 1));
        let room = (last - pointer.imm) & !(u32::from(pointer.align.max(natural)) - 1);
        pointer.offset = self.out.op_imm(Op::UMin, pointer.offset, room.into());
        Ok(())
    }

    fn add_to_offset(&mut self, pointer: &mut Pointer, index: Value, stride: u32) {
        let added = self.out.op_imm(Op::IMul, index, stride.into());
        pointer.align = pointer.align.min(1 << self.out.low_zeros(added).min(MAX_ALIGN.ilog2()));
        pointer.offset =
            if pointer.offset == Value::ZERO { added } else { self.out.op(Op::IAdd, &[pointer.offset, added]) };
    }

    fn add_to_address(&mut self, pointer: &mut Pointer, index: Value, scalar: Scalar, stride: u32) {
        let index = Integers::new(self.out, scalar).resize(Sign::Signed, index, Scalar::I64);
        let added = self.out.op_imm(Op::IMul, index, stride.into());
        pointer.align = align_after(pointer.align, stride);
        pointer.base = self.out.op(Op::IAdd, &[pointer.base, added]);
    }

    fn fold_imm(&mut self, pointer: &mut Pointer) {
        pointer.offset = self.out.op_imm(Op::IAdd, pointer.offset, pointer.imm.into());
        pointer.align = align_after(pointer.align, std::mem::take(&mut pointer.imm));
    }

    pub fn array_length(&mut self, c: Computation) -> Result<()> {
        let [structure, member] = take(c.args)?;
        let pointer = self.pointer(structure)?;
        let member = self.types.members(pointer.pointee).get(member as usize);
        let array = member.map(|member| (member.offset[0], self.types[member.ty].kind));
        if pointer.root == Root::Memory(Space::Global) {
            return Err(unsupported("the length of an array behind a bare address"));
        }
        let (Root::Memory(Space::Buffer), Some((start, Kind::Array(_, [stride, _])))) = (pointer.root, array) else {
            return Err(invalid("the operands do not name an array in a buffer"));
        };
        let (size, start) =
            (self.out.op_with(Op::BufferSize, &[pointer.base], Flags::READ_ONLY), start.saturating_add(pointer.imm));
        let size = self.out.op_imm(Op::UMax, size, start.into());
        let bytes = self.out.op_imm(Op::ISub, size, start.into());
        let (len, result) = (self.out.op_imm(Op::UDiv, bytes, stride.max(1).into()), self.shape(c.ty)?.integers()?);
        let len = Integers::new(self.out, Scalar::I32).resize(Sign::Unsigned, len, result.scalar);
        self.define(c, &[len])
    }

    pub fn compare_pointers(&mut self, c: Computation) -> Result<()> {
        let [first, second] = take(c.args)?;
        let pointee = self.pointer(first)?.pointee;
        let a = self.operand(first)?;
        let b = self.typed(second, a.ty)?;
        let (a, b) = (self.parts(a), self.parts(b));
        if c.op == Spv::PtrDiff {
            let bytes = self.out.op(Op::ISub, &[a[a.len() - 1], b[b.len() - 1]]);
            let stride = self.pointer_stride(first, pointee)?.max(1);
            let (count, result) = (self.out.op_imm(Op::SDiv, bytes, stride.into()), self.shape(c.ty)?.integers()?);
            let scalar = if self.out.ty(count) == Ty::B64 { Scalar::I64 } else { Scalar::I32 };
            let count = Integers::new(self.out, scalar).resize(Sign::Signed, count, result.scalar);
            return self.define(c, &[count]);
        }
        let equal = a.into_iter().zip(b).fold(Value::TRUE, |others, (a, b)| {
            let equal = self.out.equal(a, b);
            self.out.op(Op::And, &[others, equal])
        });
        let result = if c.op == Spv::PtrEqual { equal } else { self.out.not(equal) };
        self.define(c, &[result])
    }
}
