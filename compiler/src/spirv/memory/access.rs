//! Loads and stores, one scalar at a time.

use super::forwarding::Place;
use super::pointer::{MAX_ALIGN, Pointer, Reach, Root, align_after};
use crate::ir::{Access, Flags, Input, Inst, Op, Relation, Sign, Space, Ty, Value};
use crate::spirv::Translator;
use crate::spirv::module::binary::{nth, split};
use crate::spirv::module::decorations::Qualifiers;
use crate::spirv::module::types::{Kind, Leaf, Leaves, Scalar, Type, TypeId};
use crate::spirv::module::values::{Computation, Def, Operand};
use crate::spirv::refusal::{Result, ensure, invalid, unsupported};
use ::spirv::MemoryAccess;

/// What an instruction's memory operands say of one access.
#[derive(Clone, Copy, Default)]
pub struct Hints {
    pub ordering: Qualifiers,
    /// Zero if they do not say.
    pub align: u8,
}

impl Hints {
    /// Reads one set of memory operands, and returns what follows it.
    #[inline]
    pub fn read(operands: &[u32]) -> Result<(Self, &[u32])> {
        let Some((&mask, rest)) = operands.split_first() else { return Ok((Self::default(), operands)) };
        let scoped = MemoryAccess::MAKE_POINTER_AVAILABLE | MemoryAccess::MAKE_POINTER_VISIBLE;
        let coherent = scoped | MemoryAccess::NON_PRIVATE_POINTER;
        let known = coherent | MemoryAccess::VOLATILE | MemoryAccess::ALIGNED | MemoryAccess::NONTEMPORAL;
        let mask = MemoryAccess::from_bits_retain(mask);
        if !known.contains(mask) {
            return Err(unsupported(format_args!("{:?}", mask - known)));
        }
        let ordering = match (mask.contains(MemoryAccess::VOLATILE), mask.intersects(coherent)) {
            (true, _) => Qualifiers::VOLATILE,
            (_, true) => Qualifiers::COHERENT,
            _ => Qualifiers::NONE,
        };
        let align = if mask.contains(MemoryAccess::ALIGNED) { align_after(MAX_ALIGN, nth(rest, 0)?) } else { 0 };
        let literals = (mask & (scoped | MemoryAccess::ALIGNED)).bits().count_ones();
        Ok((Self { ordering, align }, rest.get(literals as usize..).ok_or_else(|| invalid("too few operands"))?))
    }
}

impl Translator<'_> {
    pub fn load(&mut self, c: Computation) -> Result<()> {
        let (([pointer], operands), mark) = (split(c.args)?, self.mark());
        let (hints, _) = Hints::read(operands)?;
        let Some((place, len)) = self.fixed_local(pointer, c.ty) else {
            let pointer = self.pointer(pointer)?;
            self.read(pointer, hints)?;
            return self.define_from(c, mark);
        };
        self.budget.spend(len)?;
        (0..len).for_each(|n| self.ids.scalars.push(self.variables.forwarding.load(self.out, place.nth(n))));
        self.ids.bind(c.id, Def::Value(c.ty, mark))
    }

    pub fn store(&mut self, operands: &[u32]) -> Result<()> {
        let ([pointer, value], operands) = split(operands)?;
        let (hints, _) = Hints::read(operands)?;
        if let Def::Value(ty, at) = self.ids.slot(value).def
            && let Some((place, len)) = self.fixed_local(pointer, ty)
        {
            for n in 0..len {
                let value = self.part(Operand { ty, at, len }, n);
                self.variables.forwarding.store(self.out, place.nth(n), value);
            }
            return self.budget.spend(len);
        }
        let pointer = self.pointer(pointer)?;
        let value = self.typed(value, pointer.pointee)?;
        self.write(pointer, value.at, hints)
    }

    /// The first scalar and their number, if `id` leads to a fixed place in a Function or Private variable that holds
    /// a scalar, vector or matrix of type `ty`. Half of all that glslang writes are accesses to those.
    #[inline(always)]
    fn fixed_local(&self, id: u32, ty: TypeId) -> Option<(Place, u32)> {
        let pointer = match self.ids.slot(id).def {
            Def::Pointer(_, index) => &self.ids.pointers[index as usize],
            Def::Global(_, index) => self.variables.globals[index as usize].pointer.as_ref()?,
            _ => return None,
        };
        let &Pointer { root: Root::Memory(Space::Local), offset: Value::ZERO, base, imm, pointee, .. } = pointer else {
            return None;
        };
        let &Type { kind: Kind::Scalar | Kind::Vector(_) | Kind::Matrix(_), scalar: Some(scalar), scalars, .. } =
            &self.types[ty]
        else {
            return None;
        };
        (pointee == ty).then_some((Place { variable: base, imm, ty: scalar.ty() }, scalars))
    }

    pub fn copy_memory(&mut self, operands: &[u32]) -> Result<()> {
        let ([target, source], operands) = split(operands)?;
        let (target, source, mark) = (self.pointer(target)?, self.pointer(source)?, self.mark());
        let (target_hints, rest) = Hints::read(operands)?;
        self.read(source, if rest.is_empty() { target_hints } else { Hints::read(rest)?.0 })?;
        ensure(self.flattens_to(target.pointee, mark, self.mark() - mark)?, "the pointers lead to different types")?;
        self.write(target, mark, target_hints)
    }

    /// Lists the scalars of an access, and confines it.
    #[inline]
    fn list_leaves(&mut self, pointer: &mut Pointer, leaves: &mut Leaves) -> Result<()> {
        let ty = &self.types[pointer.pointee];
        if let (Kind::Scalar, Some(scalar)) = (ty.kind, ty.scalar) {
            leaves.push(Leaf { scalar, offset: 0 });
        } else {
            self.afford(pointer.pointee)?;
            self.types.leaves(pointer.pointee, pointer.packing(), pointer.strides, leaves);
        }
        self.confine(pointer, leaves)
    }

    /// Appends the scalars that `pointer` leads to.
    pub fn read(&mut self, mut pointer: Pointer, hints: Hints) -> Result<()> {
        let mut leaves = Leaves::new();
        self.list_leaves(&mut pointer, &mut leaves)?;
        let flags = self.access_flags(&pointer, hints);
        for &leaf in &leaves {
            let imm = pointer.imm.saturating_add(leaf.offset);
            let value = match pointer.root {
                Root::Memory(space) => {
                    let as_word = leaf.scalar == Scalar::Bool && space != Space::Local;
                    let ty = if as_word { Ty::B32 } else { leaf.scalar.ty() };
                    let load =
                        Inst::new(Op::Load(access(&pointer, space, leaf, hints)), ty, &[pointer.base, pointer.offset]);
                    let value = self.emit_access(space, load.with_imm(imm).with_flags(flags));
                    if as_word { self.out.compare(Sign::Unsigned, Relation::NE, value, Value::ZERO) } else { value }
                }
                Root::Table { at, len } => self.read_table((at, len), leaf.scalar.ty(), &pointer, imm),
                Root::Input { .. } => self.read_input(&pointer, leaf, None)?,
                Root::Descriptors { stride, reach, count } => {
                    let (element, _) = self.types.innermost(pointer.pointee);
                    let (kind, size) = (self.types[element].kind, self.types[element].size[0]);
                    ensure(!matches!(kind, Kind::Struct(_)), "an array of buffers cannot be loaded whole")?;
                    let is_sampler = matches!(kind, Kind::Sampler) || leaf.offset % size != 0;
                    let last = count.unwrap_or(u32::MAX).saturating_sub(1);
                    let start = (leaf.offset / size).min(last).saturating_mul(stride);
                    match reach {
                        Reach::ImmutableSampler(at) if is_sampler => {
                            let tables = self.out.input(Input::TableAddress);
                            self.out.op_imm(Op::IAdd, tables, at.into())
                        }
                        Reach::Usual { sampler_offset } if is_sampler => {
                            self.descriptor_address(&pointer, start.saturating_add(sampler_offset))
                        }
                        _ => self.descriptor_address(&pointer, start),
                    }
                }
                Root::Texel { .. } => return Err(invalid("only atomics take a pointer to a texel")),
            };
            self.ids.scalars.push(value);
        }
        Ok(())
    }

    /// Stores the scalars from `at` on, which the caller has checked against the pointee.
    pub fn write(&mut self, mut pointer: Pointer, at: u32, hints: Hints) -> Result<()> {
        let space = match pointer.root {
            Root::Memory(space) if !pointer.qualifiers.has(Qualifiers::UNIFORM) => space,
            // This is the store that made the variable a table.
            Root::Table { at: contents, .. } if contents == at => return Ok(()),
            _ => return Err(invalid("the pointer leads to something that cannot be written")),
        };
        let mut leaves = Leaves::new();
        self.list_leaves(&mut pointer, &mut leaves)?;
        let flags = self.access_flags(&pointer, hints).without(Flags::READ_ONLY);
        for (&leaf, n) in leaves.iter().zip(at as usize..) {
            let mut value = self.out.recall(self.ids.scalars[n]);
            if leaf.scalar == Scalar::Bool && space != Space::Local {
                let one = self.out.u32(1);
                value = self.out.select(value, one, Value::ZERO);
            }
            let store = Inst::new(
                Op::Store(access(&pointer, space, leaf, hints)),
                Ty::Void,
                &[pointer.base, pointer.offset, value],
            );
            self.emit_access(space, store.with_imm(pointer.imm.saturating_add(leaf.offset)).with_flags(flags));
        }
        Ok(())
    }

    #[inline]
    fn emit_access(&mut self, space: Space, inst: Inst) -> Value {
        if space == Space::Local { self.variables.forwarding.access(self.out, inst) } else { self.out.emit(inst) }
    }

    #[inline]
    pub fn access_flags(&self, pointer: &Pointer, hints: Hints) -> Flags {
        let qualifiers = pointer.qualifiers | hints.ordering | self.types[pointer.pointee].ordering;
        let (uniform, robustness) = (qualifiers.has(Qualifiers::UNIFORM), self.request.options.robustness);
        let robust = match pointer.root {
            Root::Memory(Space::Buffer) if pointer.offset != Value::ZERO && self.has_lingering_lanes() => true,
            Root::Memory(Space::Buffer) if uniform => robustness.uniform_buffers,
            Root::Memory(Space::Buffer) => robustness.storage_buffers,
            Root::Memory(Space::Global) => false,
            // Workgroup memory has no cache to get past.
            Root::Memory(Space::Shared) => return Flags::COHERENT.when(qualifiers.has(Qualifiers::VOLATILE)),
            _ => return Flags::NONE,
        };
        let ordered = qualifiers.has(Qualifiers::ORDERED) && !uniform;
        // A physical pointer's decorations say nothing of other pointers to the same memory.
        let unwritten = pointer.root == Root::Memory(Space::Buffer)
            && qualifiers.has(Qualifiers::NON_WRITABLE)
            && !qualifiers.has(Qualifiers::ALIASED | Qualifiers::ORDERED);
        Flags::ROBUST.when(robust) | Flags::COHERENT.when(ordered) | Flags::READ_ONLY.when(uniform || unwritten)
    }

    fn read_table(&mut self, (at, len): (u32, u32), ty: Ty, pointer: &Pointer, imm: u32) -> Value {
        let (contents, bytes) = (&self.ids.scalars[at as usize..(at + len) as usize], ty.dwords() * 4);
        if pointer.offset == Value::ZERO {
            return contents[(imm / bytes) as usize];
        }
        let out = &mut *self.out;
        let start = *self.variables.tables.entry((at, len)).or_insert_with(|| {
            let start = out.info.tables.len().next_multiple_of(MAX_ALIGN.into());
            out.info.tables.resize(start, 0);
            for &value in contents {
                let bits = out.bits(value).unwrap_or(0);
                out.info.tables.extend_from_slice(&bits.to_le_bytes()[..bytes as usize]);
            }
            start as u32
        });
        // A wild index must not fault. Leaves of one element share the limit, and so the offset.
        let end = pointer.imm + self.types[pointer.pointee].scalars * bytes;
        let limit = (len * bytes - end) & !(u32::from(pointer.align) - 1);
        let operands = [out.input(Input::TableAddress), out.op_imm(Op::UMin, pointer.offset, limit.into())];
        let access = Access {
            space: Space::Global,
            bytes: bytes as u8,
            align: align_after(pointer.align, imm).max(bytes as u8),
        };
        out.emit(Inst::new(Op::Load(access), ty, &operands).with_imm(start + imm).with_flags(Flags::READ_ONLY))
    }
}

#[inline]
fn access(pointer: &Pointer, space: Space, leaf: Leaf, hints: Hints) -> Access {
    let bytes = leaf.scalar.bytes(pointer.packing()) as u8;
    if space == Space::Local {
        return Access::scalar(space, bytes);
    }
    let derived = align_after(pointer.align, pointer.imm.wrapping_add(leaf.offset));
    Access { space, bytes, align: derived.max(align_after(hints.align.max(bytes), leaf.offset)).max(bytes) }
}
