//! Keeps the table in `docs/ir.md` what the table of operations says.

use std::fs;
use wavejit_compiler::ir::Op;
use wavejit_compiler::ir::table::{Effects, Lanes, Row};

const HEAD: &str =
    "| Operation | Operands | Result | Effects | Lanes | Exists | Notes |\n|---|---|---|---|---|---|---|\n";

fn class(written: &str) -> String {
    written
        .replace("Real(", "float(")
        .replace("OfInput(input)", "by input")
        .replace("LaneBits", "lane bits")
        .to_lowercase()
}

fn line(row: &Row) -> String {
    let name = [row.word].iter().chain(row.qualifiers).copied().collect::<Vec<_>>().join(".");
    let operands: Vec<String> =
        row.operands.iter().map(|(name, written)| format!("{name}: {}", class(written))).collect();
    let effects: Vec<&str> =
        Effects::NAMES.iter().filter(|named| row.effects.has(named.0)).map(|named| named.1).collect();
    let lanes = match row.lanes {
        Lanes::AsOperands => "",
        Lanes::Uniform => "uniform",
        Lanes::Divergent => "divergent",
        Lanes::Special => "own rule",
    };
    let lifetime = row.lifetime.replace("ALWAYS", "").replace('_', " ").to_lowercase();
    let (operands, result, effects, notes) =
        (operands.join(", "), class(row.result), effects.join(", "), row.doc.concat());
    format!("| `{name}` | {operands} | {result} | {effects} | {lanes} | {lifetime} |{notes} |\n")
}

#[test]
fn the_reference_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/ir.md");
    let page = fs::read_to_string(path).unwrap().replace('\r', "");
    let (prose, _) = page.split_once(HEAD).expect("the page ends with its table");
    let current = [prose, HEAD, &Op::ROWS.iter().map(line).collect::<String>()].concat();
    if std::env::var_os("INSTA_UPDATE").is_some_and(|mode| mode == "always") {
        return fs::write(path, current).unwrap();
    }
    assert!(page == current, "docs/ir.md is out of date: run scripts/refresh-snapshots");
}
