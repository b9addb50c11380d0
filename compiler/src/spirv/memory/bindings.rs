//! Finds a resource variable's descriptor, in the request's layout or in the default one.

use super::pointer::{MAX_ALIGN, Pointer, Reach, Root};
use super::variables::Global;
use crate::ErrorKind;
use crate::ir::{Input, Op, Sign, Space, Ty, Value};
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
        let (reach, bytes) = self.reach(binding, self.types.innermost(global.pointee).0, qualifiers)?;
        let root = Root::Descriptors { stride: binding.stride, reach, count };
        let base = match binding.kind {
            kind if kind.is_dynamic() => self.out.input(Input::DynamicAddress),
            _ if bytes == 0 => self.out.input(Input::TableAddress),
            _ => self.set_address(binding.set)?,
        };
        self.prove(binding, global.pointee, bytes);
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

    /// Also returns the bytes of one descriptor that are in memory.
    fn reach(&mut self, binding: Binding, element: TypeId, qualifiers: Qualifiers) -> Result<(Reach, u32)> {
        let (kind, robustness) = (self.types[element].kind, self.request.options.robustness);
        let is_robust =
            if qualifiers.has(Qualifiers::UNIFORM) { robustness.uniform_buffers } else { robustness.storage_buffers };
        let misfit = |why: &str| {
            let Binding { set, binding, .. } = binding;
            refuse(ErrorKind::InvalidRequest, format_args!("set {set} binding {binding} is a bare address, {why}"))
        };
        match (binding.kind, kind) {
            (BindingKind::ImmutableSampler(words), Kind::Sampler) => Ok((self.immutable_sampler(words), 0)),
            (BindingKind::ImmutableSampler(words), Kind::SampledImage(image)) if image.dim != Dim::DimBuffer => {
                Ok((self.immutable_sampler(words), descriptor::IMAGE))
            }
            _ if !binding.kind.is_address() => {
                Ok((Reach::Usual { sampler_offset: binding.sampler_offset }, self.descriptor_size(element)))
            }
            (_, Kind::Struct(_)) if is_robust => Err(misfit("which cannot be robust")),
            (_, Kind::Struct(_)) => Ok((Reach::BufferAddress, descriptor::BUFFER_ADDRESS)),
            _ => Err(misfit("but the shader has no buffer there")),
        }
    }

    fn immutable_sampler(&mut self, words: [u32; 4]) -> Reach {
        let tables = &mut self.out.info.tables;
        Reach::ImmutableSampler(*self.variables.samplers.entry(words).or_insert_with(|| {
            let start = tables.len().next_multiple_of(MAX_ALIGN.into());
            tables.resize(start, 0);
            tables.extend_from_slice(words.map(u32::to_le_bytes).as_flattened());
            start as u32
        }))
    }

    /// Notes how much of a binding is certainly in memory. The last one of a set may have a variable
    /// count, of which the layout gives only the upper bound.
    fn prove(&mut self, binding: Binding, ty: TypeId, descriptor_bytes: u32) {
        let element = self.types.innermost(ty).0;
        let bindings = self.request.layout.map_or(&self.variables.default_bindings[..], |layout| &layout.bindings);
        let is_whole =
            || bindings.iter().rev().any(|other| other.set == binding.set && other.binding > binding.binding);
        let bytes = match (binding.kind, binding.count) {
            _ if binding.count.min(descriptor_bytes) == 0 => return,
            (kind, count) if !kind.is_dynamic() && (count > 1 || element != ty) && !is_whole() => 0,
            (BindingKind::InlineBytes, bytes) => bytes,
            (_, count) => binding.stride.saturating_mul(count - 1).saturating_add(binding.stride.max(descriptor_bytes)),
        };
        let (proven, set) = (&mut self.out.info.proven, binding.set as usize);
        let known = if binding.kind.is_dynamic() {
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
            let descriptor = self.descriptor_address(pointer, 0);
            let buffer = if let Root::Descriptors { reach: Reach::BufferAddress, .. } = pointer.root {
                let address = self.out.load_constant(Ty::B64, descriptor, 0);
                Pointer { align: 4, ..Pointer::new(Root::Memory(Space::Global), address, pointer.pointee) }
            } else {
                Pointer::new(Root::Memory(Space::Buffer), descriptor, pointer.pointee)
            };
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
        if arguments.is_none() && (root::MAX_SETS..root::MAX_SETS_WITH_PREFIX).contains(&set) {
            let distance = root::DYNAMIC_DESCRIPTORS + 8 * (root::MAX_SETS_WITH_PREFIX - set);
            let block_end = self.out.input(Input::DynamicAddress);
            let place = self.out.op_imm(Op::IAdd, block_end, u64::from(distance).wrapping_neg());
            return Ok(self.out.load_constant(Ty::B64, place, 0));
        }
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
