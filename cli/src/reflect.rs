//! `wavejit reflect`.

use crate::options::read_module;
use crate::output::{harmless, print};
use crate::spec::{self, Spec};
use anyhow::{Context, Result};
use serde_json::{Value, json};
use spirv::BuiltIn;
use std::path::PathBuf;
use wavejit_runtime::reflection::{DeclaredBinding, EntryPoint, InterfaceVariable, Reflection, SpecConstant};

/// Shows what a module asks of its pipeline, without compiling it
#[derive(clap::Args)]
pub struct Arguments {
    /// A SPIR-V binary of any stage, or - for standard input
    #[arg(value_name = "FILE.spv")]
    file: PathBuf,
    /// Sets a specialization constant, as for `compile`. Array lengths and workgroup sizes may depend on it
    #[arg(long, value_name = "ID=VALUE")]
    spec: Vec<Spec>,
    /// Prints one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let reflect = || -> Result<Reflection> {
        let module = read_module(&arguments.file)?;
        Ok(module.reflect(&spec::resolve(&arguments.spec, &[&module])?.concat())?)
    };
    let reflection = reflect().with_context(|| arguments.file.display().to_string())?;
    let lines = if arguments.json { vec![as_json(&reflection).to_string()] } else { as_text(&reflection) };
    Ok(print(lines.into_iter().map(|line| line + "\n").collect::<String>())?)
}

fn built_in_names(entry: &EntryPoint) -> Vec<String> {
    let name = |&number: &u32| BuiltIn::from_u32(number).map_or(number.to_string(), |known| format!("{known:?}"));
    entry.built_ins.iter().map(name).collect()
}

fn workgroup_size(entry: &EntryPoint) -> Option<[u32; 3]> {
    Some(entry.workgroup_size).filter(|&size| size != [0; 3])
}

fn as_json(reflection: &Reflection) -> Value {
    let binding = |DeclaredBinding { set, binding, descriptor_type, count, used, name, .. }: &DeclaredBinding| json!({ "set": set, "binding": binding, "type": descriptor_type.name(), "count": count, "used": used, "name": name });
    let variable = |variable: &InterfaceVariable| {
        json!({
            "location": variable.location, "component": variable.component, "locations": variable.locations,
            "type": variable.number.map(|number| number.to_string()), "components": variable.components,
            "used": variable.used, "name": variable.name,
        })
    };
    let entry_point = |entry: &EntryPoint| {
        json!({
            "name": entry.name,
            "stage": entry.stage_name(),
            "workgroup_size": workgroup_size(entry),
            "bindings": Value::from_iter(entry.bindings.iter().map(binding)),
            "push_constant_bytes": entry.push_constants.bytes,
            "inputs": Value::from_iter(entry.inputs.iter().map(variable)),
            "outputs": Value::from_iter(entry.outputs.iter().map(variable)),
            "built_ins": built_in_names(entry),
        })
    };
    let constant = |constant @ SpecConstant { id, number, name, .. }: &SpecConstant| json!({ "id": id, "type": number.to_string(), "default": spec::default_of(constant), "name": name });
    json!({
        "entry_points": Value::from_iter(reflection.entry_points.iter().map(entry_point)),
        "specialization_constants": Value::from_iter(reflection.spec_constants.iter().map(constant)),
    })
}

fn as_text(reflection: &Reflection) -> Vec<String> {
    let mut lines: Vec<_> = reflection.entry_points.iter().flat_map(describe_entry_point).collect();
    for constant @ SpecConstant { id, number, name, .. } in &reflection.spec_constants {
        lines.push(format!("constant {id}: {number}{} = {}", suffix(name, true), spec::default_of(constant)));
    }
    lines.iter().map(|line| harmless(line)).collect()
}

fn describe_entry_point(entry: &EntryPoint) -> Vec<String> {
    let mut lines = vec![format!("{} {}", entry.stage_name(), entry.name)];
    lines.extend(workgroup_size(entry).map(|[x, y, z]| format!("  workgroup: {x} x {y} x {z}")));
    for DeclaredBinding { set, binding, descriptor_type, count, used, name, .. } in &entry.bindings {
        let array = match count {
            0 => "[]".into(),
            1 => String::new(),
            _ => format!("[{count}]"),
        };
        lines.push(format!("  set {set}, binding {binding}: {}{array}{}", descriptor_type.name(), suffix(name, *used)));
    }
    lines.extend(
        (entry.push_constants.bytes > 0).then(|| format!("  push constants: {} bytes", entry.push_constants.bytes)),
    );
    lines.extend(entry.inputs.iter().map(|input| describe_variable("input", input)));
    lines.extend(entry.outputs.iter().map(|output| describe_variable("output", output)));
    lines.extend((!entry.built_ins.is_empty()).then(|| format!("  built-ins: {}", built_in_names(entry).join(", "))));
    lines
}

fn describe_variable(direction: &str, variable: &InterfaceVariable) -> String {
    let InterfaceVariable { location, component, locations, number, components, used, name, .. } = variable;
    let last = if *locations > 1 { format!(" to {}", location.saturating_add(locations - 1)) } else { String::new() };
    let component = if *component > 0 { format!(", component {component}") } else { String::new() };
    let shape = number.map_or("structure".into(), |number| format!("{components} x {number}"));
    format!("  {direction} {location}{last}{component}: {shape}{}", suffix(name, *used))
}

fn suffix(name: &str, is_used: bool) -> String {
    [if name.is_empty() { "" } else { " " }, name, if is_used { "" } else { " (unused)" }].concat()
}
