//! A program as pseudocode, which is quicker to read than its SPIR-V.

use super::{Expr, Kind, Program, Rounding, Stmt};
use crate::scalar::Type;
use std::fmt::{Display, Formatter, Result};

fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn variables<'a>(vars: impl IntoIterator<Item = &'a usize>) -> String {
    list(vars.into_iter().map(|var| format!("v{var}")))
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let operands = list(&self.operands);
        let suffix = if self.ty == Type::U32 { String::new() } else { format!(".{}", self.ty) };
        match self.kind {
            Kind::Constant(bits) => write!(f, "{bits:#x}{suffix}"),
            Kind::Specialized(bits) => write!(f, "spec({bits:#x}){suffix}"),
            Kind::Variable(var) => write!(f, "v{var}"),
            Kind::Builtin(builtin, axis) => {
                write!(f, "{builtin:?}{}", axis.map_or("", |axis| [".x", ".y", ".z"][axis as usize]))
            }
            Kind::Apply(operation) => write!(f, "{operation}{suffix}({operands})"),
            Kind::Load { array, component } => write!(f, "a{array}[{operands}].{component}"),
            kind => write!(f, "{kind:?}{suffix}({operands})"),
        }
    }
}

fn section(f: &mut Formatter<'_>, title: &str, body: &[Stmt], indent: usize) -> Result {
    writeln!(f, "{:indent$}{title}:", "")?;
    body.iter().try_for_each(|inner| statement(f, inner, indent + 2))
}

fn statement(f: &mut Formatter<'_>, statement: &Stmt, indent: usize) -> Result {
    let test = |word: &str, test: &Option<Expr>| test.as_ref().map_or(String::new(), |test| format!(" {word} {test}"));
    let line = match statement {
        Stmt::Assign(var, value) => format!("v{var} = {value}"),
        Stmt::Round(Rounding { var, operation, operands, .. }) => {
            format!("v{var} = round {operation}({})", list(operands))
        }
        Stmt::Load { array, index, targets } => format!("{} = a{array}[{index}]", variables(targets)),
        Stmt::Store { array, index, values } => format!("a{array}[{index}] = {}", list(values)),
        Stmt::Atomic { op, array, index, operands, result } => {
            format!("({}) = {op:?}(a{array}[{index}], {})", variables(result), list(operands))
        }
        Stmt::Call { function, pointer, arguments, table, result } => {
            format!("v{result} = f{function}[{}]({}, {table:?})", variables(pointer), list(arguments))
        }
        Stmt::Barrier { .. } | Stmt::Exit(_) | Stmt::Demote | Stmt::Kill(_) => format!("{statement:?}"),
        Stmt::ExitIf(exit, condition) => format!("Exit({exit:?}) if {condition}"),
        Stmt::If { condition, then, otherwise } => {
            section(f, &format!("if {condition}"), then, indent)?;
            return if otherwise.is_empty() { Ok(()) } else { section(f, "else", otherwise, indent) };
        }
        Stmt::Switch { selector, cases } => {
            section(f, &format!("switch {selector}"), &[], indent)?;
            return cases.iter().try_for_each(|case| {
                let notes = [(case.is_default, " default"), (case.falls_through, " falling through")];
                let notes: String = notes.iter().filter(|note| note.0).map(|note| note.1).collect();
                section(f, &format!("case {:?}{notes}", case.literals), &case.body, indent + 2)
            });
        }
        Stmt::Loop(inner) => {
            section(f, &format!("loop{}", test("while", &inner.enter)), &inner.body, indent)?;
            return section(
                f,
                &format!("continuing{}", test("then repeating if", &inner.repeat)),
                &inner.continuing,
                indent,
            );
        }
        Stmt::Graph(nodes) => {
            return nodes.iter().enumerate().try_for_each(|(index, node)| {
                section(
                    f,
                    &format!("node {index}, then {:?} by {}", node.successors, node.selector),
                    &node.body,
                    indent,
                )
            });
        }
    };
    writeln!(f, "{:indent$}{line}", "")
}

impl Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        writeln!(f, "{} x {:?} invocations", self.groups, self.workgroup_size)?;
        if let Some(pixels) = &self.pixels {
            let quads = pixels.quads.iter().map(|quad| format!("{:x} of {}", quad.coverage, quad.primitive));
            writeln!(f, "outputs in a{}; coverage and primitives: {}", pixels.outputs, list(quads))?;
        }
        self.used_functions().into_iter().try_for_each(|index| {
            let function = &self.functions[index];
            let title = match function.result {
                Some(result) => {
                    format!("f{index}({}) -> v{result}", list((0..function.parameters).map(|var| format!("v{var}"))))
                }
                None => "main".into(),
            };
            section(f, &title, &function.body, 0)
        })
    }
}
