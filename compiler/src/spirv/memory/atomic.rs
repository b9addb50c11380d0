//! Atomics and barriers. Their memory semantics become fences on either side.

use super::access::Hints;
use super::pointer::{Pointer, Root};
use crate::Stage;
use crate::ir::{Atomic, Builder, Fenced, Flags, Float, Inst, Op, Order, Scope, Space, Value};
use crate::spirv::Translator;
use crate::spirv::module::binary::{nth, split, take};
use crate::spirv::module::decorations::Qualifiers;
use crate::spirv::module::types::{Leaf, Scalar};
use crate::spirv::module::values::{Computation, Operand};
use crate::spirv::ops::integers::Integers;
use crate::spirv::refusal::{Result, ensure, invalid, unsupported, unsupported_enumerant};
use ::spirv::{MemorySemantics as Semantics, Op as Spv};

const ATOMIC: Hints = Hints { ordering: Qualifiers::VOLATILE, align: 0 };

/// What a scope and memory semantics ask for.
#[derive(Clone, Copy)]
struct Fences {
    /// `None` if they order no memory, or none between invocations.
    reach: Option<(Scope, Fenced)>,
    release: bool,
    acquire: bool,
}

impl Translator<'_> {
    fn scope(&mut self, id: u32) -> Result<Option<Scope>> {
        use ::spirv::Scope as Given;
        let number = self.constant_u32(id)?;
        Ok(match Given::from_u32(number) {
            Some(Given::Invocation) => None,
            Some(Given::Subgroup) => Some(Scope::Wave),
            Some(Given::Workgroup) => Some(Scope::Workgroup),
            Some(Given::Device | Given::QueueFamily | Given::CrossDevice) => Some(Scope::Device),
            other => return Err(unsupported_enumerant("scope", other, number)),
        })
    }

    fn semantics(&mut self, id: u32) -> Result<Semantics> {
        Ok(Semantics::from_bits_retain(self.constant_u32(id)?))
    }

    fn fence(&mut self, fences: Fences, order: Order) {
        let wanted = if order == Order::Acquire { fences.acquire } else { fences.release };
        if let Some((scope, memory)) = fences.reach.filter(|_| wanted) {
            self.out.op(Op::Fence(scope, order, memory), &[]);
        }
    }

    pub fn memory_barrier(&mut self, [scope, semantics]: [u32; 2]) -> Result<()> {
        let fences = fences(self.scope(scope)?, self.semantics(semantics)?);
        self.fence(
            fences,
            match fences {
                Fences { release: true, acquire: true, .. } => Order::Both,
                Fences { release: true, .. } => Order::Release,
                _ => Order::Acquire,
            },
        );
        Ok(())
    }

    pub fn control_barrier(&mut self, [execution, scope, semantics]: [u32; 3]) -> Result<()> {
        let (execution, mut scope, mut semantics) =
            (self.scope(execution)?, self.scope(scope)?, self.semantics(semantics)?);
        ensure(execution != Some(Scope::Device), "only a workgroup or a subgroup can wait together")?;
        if execution == Some(Scope::Workgroup) {
            self.require_stage(Stage::Compute, "a workgroup barrier")?;
        }
        // GLSL's `barrier()` orders shared memory, whatever older compilers wrote here.
        if execution == Some(Scope::Workgroup) && !self.module.vulkan_memory_model {
            semantics |= Semantics::ACQUIRE_RELEASE | Semantics::WORKGROUP_MEMORY;
            scope = if scope == Some(Scope::Device) { scope } else { execution };
        }
        let fences = fences(scope, semantics);
        self.fence(fences, Order::Release);
        if execution == Some(Scope::Workgroup) {
            self.out.op(Op::Barrier, &[]);
        }
        self.fence(fences, Order::Acquire);
        Ok(())
    }

    /// Reads the operands that all atomics start with.
    fn atomic_target(&mut self, [pointer, scope, semantics]: [u32; 3]) -> Result<(Pointer, Scalar, Fences)> {
        let pointer = self.pointer(pointer)?;
        let shape = self.shape(pointer.pointee)?;
        ensure(shape.len == 1 && shape.scalar != Scalar::Bool, "an atomic works on one number")?;
        let own_memory = match pointer.root {
            Root::Memory(Space::Shared) => Semantics::WORKGROUP_MEMORY,
            Root::Memory(Space::Buffer | Space::Global) | Root::Texel { .. } => Semantics::UNIFORM_MEMORY,
            _ => return Err(invalid("an atomic works on a buffer, an image or workgroup memory")),
        };
        Ok((pointer, shape.scalar, fences(self.scope(scope)?, self.semantics(semantics)? | own_memory)))
    }

    pub fn atomic_load(&mut self, c: Computation) -> Result<()> {
        let ((pointer, scalar, fences), mark) = (self.atomic_target(take(c.args)?)?, self.mark());
        if let Root::Texel { dim, at, len } = pointer.root {
            let coordinates = self.parts(Operand { ty: c.ty, at, len });
            let texel = self.load_texel(dim, pointer.base, &coordinates, false, Flags::COHERENT);
            let value = self.component_of(texel, scalar, 0);
            self.ids.scalars.push(value);
        } else {
            self.read(pointer, ATOMIC)?;
        }
        self.fence(fences, Order::Acquire);
        self.define_from(c, mark)
    }

    pub fn atomic_store(&mut self, [pointer, scope, semantics, value]: [u32; 4]) -> Result<()> {
        let (pointer, scalar, fences) = self.atomic_target([pointer, scope, semantics])?;
        let value = self.shaped(value, scalar.times(1))?;
        self.fence(fences, Order::Release);
        let Root::Texel { dim, at, len } = pointer.root else { return self.write(pointer, value.at, ATOMIC) };
        let (coordinates, texel) = (self.parts(Operand { at, len, ..value }), self.parts(value));
        self.store_texel(dim, pointer.base, &coordinates, &texel, Flags::COHERENT);
        Ok(())
    }

    pub fn atomic(&mut self, c: Computation) -> Result<()> {
        let (target, rest) = split(c.args)?;
        let (mut pointer, scalar, fences) = self.atomic_target(target)?;
        self.confine(&mut pointer, &[Leaf { scalar, offset: 0 }])?;
        let atomic = operation(c.op);
        let is_float = matches!(atomic, Atomic::FAdd | Atomic::FMin | Atomic::FMax);
        ensure(atomic == Atomic::Exchange || is_float != scalar.is_integer(), "the operation does not fit the type")?;
        if scalar.bits() < 32 || (is_float && scalar != Scalar::F32) {
            return Err(unsupported(format_args!("this atomic on {scalar:?}")));
        }
        let data = match c.op {
            Spv::AtomicIIncrement => self.out.constant(scalar.ty(), 1),
            Spv::AtomicIDecrement => self.out.constant(scalar.ty(), u64::MAX),
            Spv::AtomicISub => {
                let value = self.scalar(nth(rest, 0)?, scalar)?;
                Integers::new(self.out, scalar).negate(value)
            }
            _ if atomic == Atomic::CompareExchange => {
                let [_, value, comparand] = take(rest)?;
                let parts = [self.scalar(value, scalar)?, self.scalar(comparand, scalar)?];
                self.out.tuple(&parts)
            }
            _ => self.scalar(nth(rest, 0)?, scalar)?,
        };
        let inst = match pointer.root {
            Root::Texel { dim, at, len } => {
                let coordinates = self.parts(Operand { ty: c.ty, at, len });
                let operands = [pointer.base, self.out.tuple(&coordinates), data];
                Inst::new(Op::ImageAtomic(dim, atomic), scalar.ty(), &operands).with_flags(self.image_robustness())
            }
            Root::Memory(space) => {
                let robust = Flags::ROBUST.when(self.access_flags(&pointer, ATOMIC).has(Flags::ROBUST));
                let inst = Inst::new(Op::Atomic(space, atomic), scalar.ty(), &[pointer.base, pointer.offset, data]);
                inst.with_imm(pointer.imm).with_flags(robust)
            }
            _ => return Err(invalid("an atomic works on a buffer, an image or workgroup memory")),
        };
        self.fence(fences, Order::Release);
        let old = if is_float && inst.space().is_none() { by_exchange(self.out, inst) } else { self.out.emit(inst) };
        self.fence(fences, Order::Acquire);
        self.define(c, &[old])
    }
}

/// No machine has float atomics on images. The first round only learns the texel, unless that is zero.
fn by_exchange(out: &mut Builder, mut inst: Inst) -> Value {
    let Op::ImageAtomic(dim, atomic) = inst.op else { return out.emit(inst) };
    let combine = match atomic {
        Atomic::FMin => Op::FMin,
        Atomic::FMax => Op::FMax,
        _ => Op::FAdd,
    };
    let region = out.open_loop(&[Value::ZERO]);
    let expected = region.phi(0);
    let wanted = out.op_with(combine(Float::F32), &[expected, inst.data()], Flags::EXACT);
    inst = inst.with_args([inst.image(), inst.coordinates(), out.tuple(&[wanted, expected])]);
    inst.op = Op::ImageAtomic(dim, Atomic::CompareExchange);
    let found = out.emit(inst);
    let is_done = out.equal(found, expected);
    out.jump_if(is_done, region, &[found]);
    out.repeat(&[found]);
    out.close()[0]
}

fn fences(scope: Option<Scope>, semantics: Semantics) -> Fences {
    let both = Semantics::ACQUIRE_RELEASE | Semantics::SEQUENTIALLY_CONSISTENT;
    let device_memory = Semantics::UNIFORM_MEMORY | Semantics::IMAGE_MEMORY | Semantics::CROSS_WORKGROUP_MEMORY;
    let reach = match scope {
        Some(scope) if semantics.intersects(device_memory) => Some((scope, Fenced::All)),
        _ if !semantics.contains(Semantics::WORKGROUP_MEMORY) => None,
        Some(Scope::Device) => Some((Scope::Workgroup, Fenced::Shared)),
        _ => scope.map(|scope| (scope, Fenced::Shared)),
    };
    Fences {
        reach,
        release: semantics.intersects(both | Semantics::RELEASE),
        acquire: semantics.intersects(both | Semantics::ACQUIRE),
    }
}

fn operation(op: Spv) -> Atomic {
    match op {
        Spv::AtomicExchange => Atomic::Exchange,
        Spv::AtomicCompareExchange | Spv::AtomicCompareExchangeWeak => Atomic::CompareExchange,
        Spv::AtomicSMin => Atomic::SMin,
        Spv::AtomicUMin => Atomic::UMin,
        Spv::AtomicSMax => Atomic::SMax,
        Spv::AtomicUMax => Atomic::UMax,
        Spv::AtomicAnd => Atomic::And,
        Spv::AtomicOr => Atomic::Or,
        Spv::AtomicXor => Atomic::Xor,
        Spv::AtomicFAddEXT => Atomic::FAdd,
        Spv::AtomicFMinEXT => Atomic::FMin,
        Spv::AtomicFMaxEXT => Atomic::FMax,
        _ => Atomic::Add,
    }
}
