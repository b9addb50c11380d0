//! Each entry point's description, from what the scan found.

use super::types::Kind;
use super::uses::Uses;
use super::{Module, Variable, WHOLE};
use crate::reflection::{DeclaredBinding, DescriptorType, EntryPoint, InterfaceVariable, Reflection};
use crate::spirv::Budget;
use crate::spirv::module::binary::{Literal, split};
use crate::spirv::refusal::{Result, invalid, unsupported};
use ::spirv::{Decoration, ExecutionMode, ExecutionModel, StorageClass};
use std::collections::BTreeSet;
use std::mem;

/// For one binding or variable of one entry point, besides its name: about its bytes.
const ITEM_COST: u32 = 64;

pub fn is_size_mode(mode: &[u32]) -> bool {
    matches!(mode, &[mode, _, _, _] if mode == ExecutionMode::LocalSize as u32 || mode == ExecutionMode::LocalSizeId as u32)
}

impl Module<'_> {
    pub(super) fn describe(&mut self, budget: &mut Budget) -> Result<Reflection> {
        let mut reflection = Reflection { spec_constants: mem::take(&mut self.spec_constants), ..Default::default() };
        for (word, operands) in mem::take(&mut self.entries) {
            self.word = word;
            reflection.entry_points.push(self.entry_point(operands, budget)?);
        }
        Ok(reflection)
    }

    fn entry_point(&self, operands: &[u32], budget: &mut Budget) -> Result<EntryPoint> {
        let ([execution_model, function], rest) = split(operands)?;
        let name_words = rest.iter().position(|word| word.to_le_bytes().contains(&0)).map_or(0, |last| last + 1);
        let uses = self.reachable_uses(function, budget)?;
        let mut entry = EntryPoint {
            name: Literal(rest).text(),
            execution_model,
            workgroup_size: self.workgroup_size(execution_model, function)?,
            bindings: self.bindings(&uses, budget)?,
            push_constants: uses.push_constants,
            ..EntryPoint::default()
        };
        for &id in BTreeSet::from_iter(&rest[name_words..]) {
            self.variables
                .get(&id)
                .map_or(Ok(()), |&found| self.add_interface(id, found, &uses, &mut entry, budget))?;
        }
        for variables in [&mut entry.inputs, &mut entry.outputs] {
            variables.sort_by_key(|variable| (variable.location, variable.component));
        }
        entry.built_ins.sort_unstable();
        entry.built_ins.dedup();
        Ok(entry)
    }

    fn reachable_uses(&self, entry: u32, budget: &mut Budget) -> Result<Uses> {
        let (mut all, mut pending) = (Uses::default(), vec![entry]);
        while let Some(function) = pending.pop() {
            let missing = || invalid(format_args!("function %{function} is missing; the module may be cut short"));
            let uses = self.functions.get(&function).ok_or_else(missing)?;
            budget.spend((uses.callees.len() + uses.variables.len()) as u32)?;
            pending.extend(uses.callees.iter().filter(|&&callee| all.callees.insert(callee)));
            all.variables.extend(&uses.variables);
            all.push_constants.include(uses.push_constants);
        }
        Ok(all)
    }

    fn workgroup_size(&self, model: u32, function: u32) -> Result<[u32; 3]> {
        use ExecutionModel::*;
        let has_size = matches!(ExecutionModel::from_u32(model), Some(GLCompute | TaskEXT | TaskNV | MeshEXT | MeshNV));
        let ids = match (self.size_constant.filter(|_| has_size), self.size_modes.get(&function).copied()) {
            (Some(constant), _) => self.parts(constant),
            (None, Some(&[mode, x, y, z])) if mode == ExecutionMode::LocalSize as u32 => return Ok([x, y, z]),
            (None, Some(mode)) => Some(&mode[1..]),
            (None, None) => return Ok([0; 3]),
        };
        let axis = |axis: usize| {
            let size = ids.and_then(|ids| self.integer(*ids.get(axis)?));
            size.ok_or_else(|| unsupported("reflecting a workgroup size that is computed from vectors"))
        };
        Ok([axis(0)?, axis(1)?, axis(2)?])
    }

    fn bindings(&self, uses: &Uses, budget: &mut Budget) -> Result<Vec<DeclaredBinding>> {
        budget.spend(self.variables.len() as u32)?;
        let mut bindings = Vec::new();
        for (&id, &variable) in &self.variables {
            let decoration = |decoration: Decoration| self.decoration(id, WHOLE, decoration);
            let Some((binding, descriptor_type)) = decoration(Decoration::Binding).zip(self.descriptor_type(variable))
            else {
                continue;
            };
            let (set, ty) = (decoration(Decoration::DescriptorSet).unwrap_or(0), self.ty(variable.pointee));
            // A block with no instance name goes by its type's.
            let name = Some(self.name(id, WHOLE)).filter(|name| !name.is_empty());
            let name = name.unwrap_or_else(|| self.name(ty.innermost, WHOLE));
            budget.spend(ITEM_COST + name.len() as u32)?;
            bindings.push(DeclaredBinding {
                set,
                binding,
                descriptor_type,
                count: ty.count,
                used: uses.has(id, WHOLE),
                name,
            });
        }
        bindings.sort_by_key(|binding| (binding.set, binding.binding, binding.descriptor_type));
        bindings.dedup_by(merge_alias);
        Ok(bindings)
    }

    fn descriptor_type(&self, Variable { class, pointee }: Variable) -> Option<DescriptorType> {
        let element = self.ty(pointee).innermost;
        let is_buffer_block = self.decoration(element, WHOLE, Decoration::BufferBlock).is_some();
        match (StorageClass::from_u32(class)?, self.ty(element).kind) {
            (StorageClass::UniformConstant, Kind::Descriptor(ty)) => Some(ty),
            (StorageClass::Uniform, _) if !is_buffer_block => Some(DescriptorType::UniformBuffer),
            (StorageClass::Uniform | StorageClass::StorageBuffer, _) => Some(DescriptorType::StorageBuffer),
            _ => None,
        }
    }

    fn add_interface(
        &self,
        id: u32,
        variable: Variable,
        uses: &Uses,
        entry: &mut EntryPoint,
        budget: &mut Budget,
    ) -> Result<()> {
        let is_input = variable.class == StorageClass::Input as u32;
        if !is_input && variable.class != StorageClass::Output as u32 {
            return Ok(());
        }
        let ty = match self.ty(variable.pointee).kind {
            Kind::Array { element, .. } if self.has_one_for_each_vertex(entry.execution_model, id, is_input) => element,
            _ => variable.pointee,
        };
        // Each part is the id and the member that carry its decorations, and its type.
        let parts = match self.ty(ty).kind {
            Kind::Struct(members) => (0..).zip(members).map(|(n, &member)| (ty, n, member)).collect(),
            _ => vec![(id, WHOLE, ty)],
        };
        let mut next_location = self.decoration(id, WHOLE, Decoration::Location);
        for (owner, member, ty) in parts {
            let decoration = |decoration: Decoration| self.decoration(owner, member, decoration);
            let (ty, used, name) = (self.ty(ty), uses.has(id, member), self.name(owner, member));
            budget.spend(ITEM_COST + name.len() as u32)?;
            if let Some(built_in) = decoration(Decoration::BuiltIn) {
                entry.built_ins.extend(used.then_some(built_in));
            } else if let Some(location) = decoration(Decoration::Location).or(next_location) {
                next_location = Some(location.saturating_add(ty.locations));
                (if is_input { &mut entry.inputs } else { &mut entry.outputs }).push(InterfaceVariable {
                    location,
                    component: decoration(Decoration::Component).unwrap_or(0),
                    locations: ty.locations,
                    number: ty.number,
                    components: ty.components,
                    used,
                    name,
                });
            }
        }
        Ok(())
    }

    /// Whether the variable's outer array takes no locations.
    fn has_one_for_each_vertex(&self, model: u32, id: u32, is_input: bool) -> bool {
        use ExecutionModel::*;
        let has = |decoration: Decoration| self.decoration(id, WHOLE, decoration).is_some();
        match ExecutionModel::from_u32(model) {
            Some(TessellationControl) => !has(Decoration::Patch),
            Some(TessellationEvaluation | Geometry) => is_input && !has(Decoration::Patch),
            Some(MeshEXT | MeshNV) => !is_input,
            _ => has(Decoration::PerVertexKHR),
        }
    }
}

impl Uses {
    fn has(&self, variable: u32, member: u32) -> bool {
        let mut used = self.variables.range((variable, 0)..=(variable, WHOLE));
        if member == WHOLE {
            used.next().is_some()
        } else {
            [member, WHOLE].iter().any(|&n| self.variables.contains(&(variable, n)))
        }
    }
}

/// Returns whether `kept` now stands for both. A sampler and an image at one binding are one combined descriptor.
fn merge_alias(alias: &mut DeclaredBinding, kept: &mut DeclaredBinding) -> bool {
    use DescriptorType::*;
    let combines = matches!(kept.descriptor_type, Sampler | CombinedImageSampler)
        && matches!(alias.descriptor_type, CombinedImageSampler | SampledImage);
    if (alias.set, alias.binding) != (kept.set, kept.binding)
        || !(combines || alias.descriptor_type == kept.descriptor_type)
    {
        return false;
    }
    kept.descriptor_type = if combines { CombinedImageSampler } else { kept.descriptor_type };
    kept.count = if kept.count.min(alias.count) == 0 { 0 } else { kept.count.max(alias.count) };
    kept.used |= alias.used;
    true
}
