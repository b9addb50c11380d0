//! Which variables a function uses, and which bytes of the push constants.

use super::types::Kind;
use super::{Module, Variable, WHOLE};
use crate::reflection::PushConstantUse;
use crate::spirv::module::binary::{nth, split};
use crate::spirv::refusal::Result;
use ::spirv::{Decoration, Op as Spv, StorageClass};
use std::collections::BTreeSet;

#[derive(Default)]
pub struct Uses {
    pub callees: BTreeSet<u32>,
    /// Variables, each with the member of its block, or `WHOLE`.
    pub variables: BTreeSet<(u32, u32)>,
    pub push_constants: PushConstantUse,
}

/// One into a variable outside functions.
#[derive(Clone, Copy)]
pub struct Pointer {
    variable: u32,
    is_push_constant: bool,
    member: u32,
    pointee: u32,
    /// The bytes that it may reach. They narrow with each index until one is computed or a matrix is entered.
    offset: u32,
    bytes: u32,
    narrows: bool,
    is_indexed: bool,
}

impl PushConstantUse {
    pub(super) fn include(&mut self, other: Self) {
        self.bytes = self.bytes.max(other.bytes);
        self.dwords |= other.dwords;
        self.indexed |= other.indexed;
    }
}

impl Module<'_> {
    pub(super) fn whole(&self, id: u32, Variable { class, pointee }: Variable) -> Pointer {
        Pointer {
            variable: id,
            is_push_constant: class == StorageClass::PushConstant as u32,
            member: WHOLE,
            pointee,
            offset: 0,
            bytes: self.ty(pointee).bytes,
            narrows: true,
            is_indexed: false,
        }
    }

    pub(super) fn note_uses(&mut self, op: Spv, operands: &[u32], uses: &mut Uses) -> Result<()> {
        use Spv::*;
        let within = |first: Spv, last: Spv| (first as u32..=last as u32).contains(&(op as u32));
        // The operands that can be pointers. Others may be literals, which could be mistaken for ids.
        let candidates = match op {
            AccessChain | InBoundsAccessChain | CopyObject => return self.derive_pointer(operands, uses),
            Load | ArrayLength | ImageTexelPointer | Bitcast | CooperativeMatrixLoadKHR => 2..3,
            PtrAccessChain | InBoundsPtrAccessChain => 2..3,
            AtomicStore | ReturnValue | CooperativeMatrixStoreKHR => 0..1,
            Store | CopyMemory => 0..2,
            AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT => 2..3,
            _ if within(AtomicLoad, AtomicXor) => 2..3,
            Select | Phi | PtrEqual | PtrNotEqual | PtrDiff | CompositeConstruct => 2..operands.len(),
            CompositeInsert => 2..3,
            Variable => 3..operands.len(),
            ExtInst if !self.non_semantic_sets.contains(&nth(operands, 2)?) => 4..operands.len(),
            FunctionCall => {
                uses.callees.insert(nth(operands, 2)?);
                3..operands.len()
            }
            _ => return Ok(()),
        };
        for pointer in operands.get(candidates).into_iter().flatten().filter_map(|id| self.pointers.get(id)) {
            uses.variables.insert((pointer.variable, pointer.member));
            if pointer.is_push_constant {
                let end = pointer.offset.saturating_add(pointer.bytes);
                let below = |dword: u32| !u64::MAX.unbounded_shl(dword);
                let (dwords, escapes) =
                    (below(end.div_ceil(4)) & !below(pointer.offset / 4), !matches!(op, Load | CopyMemory));
                uses.push_constants.include(PushConstantUse {
                    bytes: end,
                    dwords,
                    indexed: pointer.is_indexed || escapes,
                });
            }
        }
        Ok(())
    }

    fn derive_pointer(&mut self, operands: &[u32], uses: &mut Uses) -> Result<()> {
        let ([_, id, base], indices) = split(operands)?;
        if let Some(&base) = self.pointers.get(&base) {
            let pointer = indices.iter().fold(base, |pointer, &index| self.step(pointer, self.fixed_integer(index)));
            // Finding a descriptor takes its set's address, even if nothing comes of it.
            if self.decoration(pointer.variable, WHOLE, Decoration::Binding).is_some() {
                uses.variables.insert((pointer.variable, WHOLE));
            }
            self.pointers.insert(id, pointer);
        }
        Ok(())
    }

    fn step(&self, mut pointer: Pointer, index: Option<u32>) -> Pointer {
        pointer.is_indexed |= index.is_none();
        let scaled = |stride: u32| index.unwrap_or(0).saturating_mul(stride);
        let (pointee, offset, bytes) = match self.ty(pointer.pointee).kind {
            Kind::Struct(members) => {
                let Some((member, &ty)) = index.and_then(|n| Some((n, members.get(n as usize)?))) else {
                    return pointer;
                };
                pointer.member = if pointer.member == WHOLE { member } else { pointer.member };
                let (offset, bytes) = self.member_place(pointer.pointee, member, ty);
                (ty, offset, bytes)
            }
            Kind::Array { element, stride } => {
                let is_matrix = matches!(self.ty(element).kind, Kind::Matrix { .. });
                (element, scaled(stride), if is_matrix { stride } else { self.ty(element).bytes })
            }
            Kind::Vector(component) => (component, scaled(self.ty(component).bytes), self.ty(component).bytes),
            _ => return Pointer { narrows: false, ..pointer },
        };
        if pointer.narrows && !pointer.is_indexed {
            (pointer.offset, pointer.bytes) = (pointer.offset.saturating_add(offset), bytes);
        }
        Pointer { pointee, ..pointer }
    }
}
