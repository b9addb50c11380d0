//! What a module asks of its pipeline.

use crate::arguments::{borrow, invalid, items};
use crate::request::{stage_number, wj_module, wj_spec_value};
use crate::status::{guard, wj_status};
use std::ffi::{c_char, c_void};
use wavejit_runtime::guest::memory;
use wavejit_runtime::reflection::{InterfaceVariable, NumberKind, NumberType};
use wavejit_runtime::{Result, SpecValue};

/// A stage that wavejit does not compile.
pub const WJ_STAGE_OTHER: u32 = 0xffff_ffff;

/// A structure, which holds several kinds.
pub const WJ_NUMBER_NONE: u32 = 0;
pub const WJ_NUMBER_BOOL: u32 = 1;
pub const WJ_NUMBER_UINT: u32 = 2;
pub const WJ_NUMBER_SINT: u32 = 3;
pub const WJ_NUMBER_FLOAT: u32 = 4;

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct wj_declared_binding {
    pub set: u32,
    pub binding: u32,
    /// A `VkDescriptorType`. A module does not say whether a buffer is dynamic or inline.
    pub descriptor_type: u32,
    /// 0 for an array of no fixed length.
    pub count: u32,
    pub used: bool,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct wj_interface_variable {
    pub location: u32,
    pub component: u32,
    /// How many it takes: matrices, arrays and wide vectors take several.
    pub locations: u32,
    /// A `WJ_NUMBER_*`, its width, and how many of them make a scalar, a vector or a matrix's column.
    pub number: u32,
    pub bits: u32,
    pub components: u32,
    pub used: bool,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct wj_spec_constant {
    pub id: u32,
    /// A `WJ_NUMBER_*`, and its width.
    pub number: u32,
    pub bits: u32,
    pub default_value: u64,
}

/// "Used" means by an instruction that the entry point can reach through calls, whichever way its branches go. So no
/// specialization makes the code need more.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct wj_entry_point {
    pub struct_size: usize,
    pub name: *const c_char,
    /// All that the module declares, in ascending order.
    pub bindings: *const wj_declared_binding,
    pub binding_count: usize,
    /// By ascending location. A block comes as its members.
    pub inputs: *const wj_interface_variable,
    pub input_count: usize,
    pub outputs: *const wj_interface_variable,
    pub output_count: usize,
    /// SPIR-V's numbers of the built-ins that are used, in ascending order.
    pub built_ins: *const u32,
    pub built_in_count: usize,
    /// Those of the whole module.
    pub spec_constants: *const wj_spec_constant,
    pub spec_constant_count: usize,
    /// A bit for each dword of the push constants that is used.
    pub push_constant_dwords: u64,
    /// The end of the last byte that is used.
    pub push_constant_bytes: u32,
    /// A `WJ_STAGE_*`, and SPIR-V's own number for it.
    pub stage: u32,
    pub execution_model: u32,
    /// Zeros where the stage has none.
    pub workgroup_size: [u32; 3],
    /// Some push constants are read at a computed index, so they need a pointer and not only registers.
    pub push_constants_indexed: bool,
}

/// Reads a module of any stage without compiling it and, before returning, lends `receive` each entry point in turn.
/// Array lengths and workgroup sizes are those under the specialization, which may be empty.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_reflect(
    module: *const wj_module,
    specialization: *const wj_spec_value,
    specialization_count: usize,
    receive: Option<unsafe extern "C" fn(user: *mut c_void, entry: *const wj_entry_point)>,
    user: *mut c_void,
) -> wj_status {
    guard(|| {
        let receive = receive.ok_or_else(|| invalid("`receive` is null"))?;
        // SAFETY: the header's contract.
        let (module, values) =
            unsafe { (borrow(module, "module")?, items(specialization, specialization_count, "specialization")?) };
        let reflection =
            module.0.reflect(&memory::mapped(values, |&wj_spec_value { id, bits }| SpecValue { id, bits })?)?;
        let spec_constants = memory::mapped(&reflection.spec_constants, |constant| wj_spec_constant {
            id: constant.id,
            number: number_kind(Some(constant.number)),
            bits: constant.number.bits,
            default_value: constant.default,
        })?;
        for entry in &reflection.entry_points {
            let name = format!("{}\0", entry.name);
            let (inputs, outputs) = (variables(&entry.inputs)?, variables(&entry.outputs)?);
            let bindings = memory::mapped(&entry.bindings, |declared| wj_declared_binding {
                set: declared.set,
                binding: declared.binding,
                descriptor_type: declared.descriptor_type as u32,
                count: declared.count,
                used: declared.used,
            })?;
            let entry = wj_entry_point {
                struct_size: size_of::<wj_entry_point>(),
                name: name.as_ptr().cast(),
                bindings: bindings.as_ptr(),
                binding_count: bindings.len(),
                inputs: inputs.as_ptr(),
                input_count: inputs.len(),
                outputs: outputs.as_ptr(),
                output_count: outputs.len(),
                built_ins: entry.built_ins.as_ptr(),
                built_in_count: entry.built_ins.len(),
                spec_constants: spec_constants.as_ptr(),
                spec_constant_count: spec_constants.len(),
                push_constant_dwords: entry.push_constants.dwords,
                push_constant_bytes: entry.push_constants.bytes,
                stage: entry.stage().map_or(WJ_STAGE_OTHER, stage_number),
                execution_model: entry.execution_model,
                workgroup_size: entry.workgroup_size,
                push_constants_indexed: entry.push_constants.indexed,
            };
            // SAFETY: the caller's function, with what outlives the call.
            unsafe { receive(user, &entry) };
        }
        Ok(())
    })
}

fn variables(found: &[InterfaceVariable]) -> Result<Vec<wj_interface_variable>> {
    memory::mapped(found, |variable| wj_interface_variable {
        location: variable.location,
        component: variable.component,
        locations: variable.locations,
        number: number_kind(variable.number),
        bits: variable.number.map_or(0, |number| number.bits),
        components: variable.components,
        used: variable.used,
    })
}

fn number_kind(number: Option<NumberType>) -> u32 {
    number.map_or(WJ_NUMBER_NONE, |number| match number.kind {
        NumberKind::Bool => WJ_NUMBER_BOOL,
        NumberKind::Uint => WJ_NUMBER_UINT,
        NumberKind::Sint => WJ_NUMBER_SINT,
        NumberKind::Float => WJ_NUMBER_FLOAT,
        _ => WJ_NUMBER_NONE,
    })
}
