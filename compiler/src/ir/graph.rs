//! A Graphviz picture of the control flow, with each branch marked uniform or divergent.

use super::{Body, Op, Value};
use crate::Dump;
use std::fmt::Write;

/// Each node is a run of instructions, named after its first.
pub fn graph(body: &Body) -> String {
    let mut text = String::from("digraph shader {\n  node [shape=box, fontname=monospace];\n");
    let (mut node, mut label) = (Value::ROOT, String::new());
    for (at, inst) in body.iter().filter(|(_, inst)| inst.op != Op::Nop) {
        let _ = write!(label, "{}\\l", body.line(at));
        let mut successors = match inst.op {
            Op::If => vec![at.next(), body.else_of(at)],
            Op::Break => vec![body[inst.link()].link(), at.next()],
            Op::Loop => vec![at.next()],
            Op::Continue => vec![inst.link().next()],
            Op::Unreachable => vec![],
            _ if at.next() == body.end() => vec![],
            _ => continue,
        };
        let condition = matches!(inst.op, Op::If | Op::Break).then(|| body.operands(inst)[0]);
        let style = match condition {
            Some(Value::TRUE) | None => {
                successors.truncate(1);
                ""
            }
            Some(condition) if body.is_divergent(condition) => ", color=red, style=dashed, label=\"divergent",
            Some(_) => ", color=blue, label=\"uniform",
        };
        let _ = writeln!(text, "  n{} [label=\"{label}\"];", node.index());
        for (successor, side) in successors.into_iter().zip([": true\"", ": false\""]) {
            let attributes = style.strip_prefix(", ").map_or(String::new(), |style| format!(" [{style}{side}]"));
            let _ = writeln!(text, "  n{} -> n{}{attributes};", node.index(), successor.index());
        }
        node = at.next();
        label.clear();
    }
    text + "}\n"
}

impl Dump for Body {
    fn text(&self) -> String {
        self.to_string()
    }

    fn graph(&self) -> Option<String> {
        Some(graph(self))
    }
}
