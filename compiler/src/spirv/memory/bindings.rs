//! Finds a resource variable's descriptor, in the request's layout or in the default one.

use super::pointer::{Pointer, Root};
use super::variables::Global;
use crate::ErrorKind;
use crate::ir::{Input, Op, Sign, Space, Value};
use crate::layout::{Binding, BindingKind, descriptor, root};
use crate::spirv::Translator;
use crate::spirv::module::decorations::Qualifiers;
use crate::spirv::module::types::{Kind, TypeId};
use crate::spirv::refusal::{Result, ensure, invalid, refuse};
use ::spirv::{Decoration, Dim, StorageClass};

impl Translator<'_> {
    pub fn resource_pointer(&mut self, global: Global) -> Result<Pointer> {
        let binding = self.binding(global)?;
        let element = self.types[self.types.innermost(global.pointee).0];
        let opaque = matches!(element.kind, Kind::Image(_) | Kind::Sampler | Kind::SampledImage(_));
        let fits = if global.class == StorageClass::UniformConstant {
            opaque
        } else {
            matches!(element.kind, Kind::Struct(_))
        };
        ensure(fits, "a resource is a structure in a buffer, an image or a sampler")?;
        let mut qualifiers = global.qualifiers;
        if global.class == StorageClass::Uniform && element.block != Some(Decoration::BufferBlock) {
            qualifiers = qualifiers | Qualifiers::UNIFORM;
        }
        let count = self.request.layout.map(|_| binding.count);
        let root = Root::Descriptors { stride: binding.stride, sampler_offset: binding.sampler_offset, count };
        let base = match binding.kind {
            BindingKind::DynamicBuffer => self.out.input(Input::DynamicAddress),
            _ => self.set_address(binding.set)?,
        };
        self.prove(binding, global.pointee);
        let mut pointer = Pointer { imm: binding.offset, qualifiers, ..Pointer::new(root, base, global.pointee) };
        if binding.kind == BindingKind::InlineBytes {
            if !qualifiers.has(Qualifiers::UNIFORM) {
                let message =
                    format!("set {} binding {} is inline data, not a descriptor", binding.set, binding.binding);
                return Err(refuse(ErrorKind::InvalidRequest, message));
            }
            let end = Some(binding.offset.saturating_add(binding.count));
            return Ok(Pointer { root: Root::Memory(Space::Global), align: 4, end, ..pointer });
        }
        self.open_buffer(&mut pointer);
        Ok(pointer)
    }

    /// Notes how much of a binding is certainly in memory. The last one of a set may have a variable
    /// count, of which the layout gives only the upper bound.
    fn prove(&mut self, binding: Binding, ty: TypeId) {
        let element = self.types.innermost(ty).0;
        let descriptor_bytes = self.descriptor_size(element);
        let bindings = self.request.layout.map_or(&self.variables.default_bindings[..], |layout| &layout.bindings);
        let is_whole =
            || bindings.iter().rev().any(|other| other.set == binding.set && other.binding > binding.binding);
        let bytes = match (binding.kind, binding.count) {
            (_, 0) => return,
            (BindingKind::Descriptors | BindingKind::InlineBytes, count)
                if (count > 1 || element != ty) && !is_whole() =>
            {
                0
            }
            (BindingKind::InlineBytes, bytes) => bytes,
            (_, count) => binding.stride.saturating_mul(count - 1).saturating_add(binding.stride.max(descriptor_bytes)),
        };
        let (proven, set) = (&mut self.out.info.proven, binding.set as usize);
        let known = if binding.kind == BindingKind::DynamicBuffer {
            &mut proven.dynamic_descriptors
        } else {
            proven.sets.resize(proven.sets.len().max(set + 1), 0);
            &mut proven.sets[set]
        };
        *known = binding.offset.saturating_add(bytes).max(*known);
    }

    /// Once a pointer has reached one buffer's descriptor, makes it point into that buffer.
    pub fn open_buffer(&mut self, pointer: &mut Pointer) {
        if let Kind::Struct(_) = self.types[pointer.pointee].kind {
            let buffer =
                Pointer::new(Root::Memory(Space::Buffer), self.descriptor_address(pointer, 0), pointer.pointee);
            *pointer = Pointer { qualifiers: pointer.qualifiers, ..buffer };
        }
    }

    /// The constant is added last, where back ends look for it.
    pub fn descriptor_address(&mut self, pointer: &Pointer, added: u32) -> Value {
        let (mut address, mut constant) = (pointer.base, u64::from(pointer.imm) + u64::from(added));
        if let Some(offset) = self.out.bits(pointer.offset) {
            constant += offset;
        } else {
            let offset = self.out.widen(Sign::Unsigned, pointer.offset);
            address = self.out.op(Op::IAdd, &[address, offset]);
        }
        self.out.op_imm(Op::IAdd, address, constant)
    }

    fn set_address(&mut self, set: u32) -> Result<Value> {
        let arguments = self.request.layout.and_then(|layout| layout.arguments.as_ref());
        let known = arguments
            .map_or(set < root::MAX_SETS, |arguments| matches!(arguments.sets.get(set as usize), Some(Some(_))));
        match u8::try_from(set) {
            Ok(set) if known => Ok(self.out.input(Input::SetAddress(set))),
            _ => Err(refuse(ErrorKind::InvalidRequest, format_args!("the layout has no address for set {set}"))),
        }
    }

    fn binding(&mut self, global: Global) -> Result<Binding> {
        let (set, binding) =
            global.binding.ok_or_else(|| invalid(format_args!("%{} has no Binding decoration", global.id)))?;
        let found = match self.request.layout {
            Some(layout) => layout.binding(set, binding),
            None => {
                if self.variables.default_bindings.is_empty() {
                    self.pack_declared_bindings();
                }
                let bindings = &self.variables.default_bindings;
                bindings.get(bindings.partition_point(|other| (other.set, other.binding) < (set, binding)))
            }
        };
        found.copied().ok_or_else(|| {
            refuse(
                ErrorKind::InvalidRequest,
                format_args!("the shader uses set {set} binding {binding}, which the layout lacks"),
            )
        })
    }

    /// Lays out the bindings that the module declares, in ascending order.
    fn pack_declared_bindings(&mut self) {
        let mut bindings = std::mem::take(&mut self.variables.default_bindings);
        bindings.extend(self.variables.globals.iter().filter_map(|global| {
            let ((set, binding), (element, count)) = (global.binding?, self.types.innermost(global.pointee));
            let (kind, stride) = (BindingKind::Descriptors, self.descriptor_size(element));
            Some(Binding { set, binding, kind, count, offset: 0, stride, sampler_offset: 0 })
        }));
        bindings.sort_unstable_by_key(|binding| (binding.set, binding.binding));
        bindings.dedup_by(|alias, kept| {
            let same = (alias.set, alias.binding) == (kept.set, kept.binding);
            if same {
                // An image and a sampler at one binding are the halves of a combined descriptor.
                kept.stride = if alias.stride == kept.stride { kept.stride } else { descriptor::COMBINED };
                kept.count = kept.count.max(alias.count);
            }
            same
        });
        for set in bindings.chunk_by_mut(|a, b| a.set == b.set) {
            let mut offset = 0u32;
            for binding in set {
                binding.offset = offset;
                binding.sampler_offset = if binding.stride == descriptor::COMBINED { descriptor::IMAGE } else { 0 };
                offset = offset.saturating_add(binding.stride.saturating_mul(binding.count));
            }
        }
        self.variables.default_bindings = bindings;
    }

    fn descriptor_size(&self, ty: TypeId) -> u32 {
        match self.types[ty].kind {
            Kind::Image(image) | Kind::SampledImage(image) if image.dim == Dim::DimBuffer => descriptor::TEXEL_BUFFER,
            Kind::Image(_) => descriptor::IMAGE,
            Kind::SampledImage(_) => descriptor::COMBINED,
            Kind::Sampler => descriptor::SAMPLER,
            _ => descriptor::BUFFER,
        }
    }
}
