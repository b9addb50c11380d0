//! The shape of the compiler's source, and the reference that is made from it.

mod reference;

use std::fs;
use std::path::{Path, PathBuf};

/// Each may use only those before it.
const LAYERS: [&str; 10] =
    ["support", "abi", "ir", "analysis", "machine", "spirv", "passes", "codegen", "backend", "pipeline"];

fn sources_below(path: &Path, sources: &mut Vec<(PathBuf, String)>) {
    match fs::read_dir(path) {
        Ok(entries) => entries.for_each(|entry| sources_below(&entry.unwrap().path(), sources)),
        Err(_) => sources.extend(fs::read_to_string(path).map(|text| (path.into(), text))),
    }
}

fn sources_of(layer: &str) -> Vec<(PathBuf, String)> {
    let (root, mut sources) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(layer), Vec::new());
    sources_below(&root, &mut sources);
    sources_below(&root.with_extension("rs"), &mut sources);
    assert!(!sources.is_empty(), "{layer} has no source");
    sources
}

fn is_in_name(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// The first name of each path in a tree such as `{a::b, c::{d, e}}`.
fn heads(tree: &str) -> Vec<&str> {
    let head = |path: &'_ str| path.len() - path.trim_start_matches(is_in_name).len();
    if !tree.starts_with('{') {
        return vec![&tree[..head(tree)]];
    }
    let (mut found, mut depth) = (Vec::new(), 0);
    for (at, letter) in tree.char_indices() {
        depth += i32::from(letter == '{') - i32::from(letter == '}');
        match (depth, letter) {
            (0, _) => break,
            (1, '{' | ',') => {
                let path = tree[at + 1..].trim_start();
                found.push(&path[..head(path)]);
            }
            _ => {}
        }
    }
    found
}

/// The layers that a file names, from the crate's root or by climbing to it.
fn layers_used(path: &Path, text: &str) -> Vec<usize> {
    let depth = path.iter().rev().take_while(|&part| part != "src").count() - usize::from(path.ends_with("mod.rs"));
    let is_test_module = |at: usize| text[..at].contains("#[cfg(test)]\nmod tests {");
    let root = "super::".repeat(depth);
    let trees =
        text.match_indices("crate::").chain(text.match_indices(root.as_str()).filter(|&(at, _)| !is_test_module(at)));
    // The root passes on `Compiler`, and all of `abi`.
    let layer =
        |name: &str| LAYERS.iter().position(|&layer| layer == name).unwrap_or(if name == "Compiler" { 9 } else { 1 });
    trees.flat_map(|(at, prefix)| heads(&text[at + prefix.len()..])).map(layer).collect()
}

#[test]
fn each_folder_uses_only_those_before_it() {
    for (own, layer) in LAYERS.iter().enumerate() {
        for (path, text) in sources_of(layer) {
            let last = layers_used(&path, &text).into_iter().max().unwrap_or(0);
            assert!(last <= own, "{} uses {}", path.display(), LAYERS[last]);
        }
    }
}

#[test]
fn every_folder_is_a_layer() {
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        assert!(name == "lib" || LAYERS.contains(&name), "{name} has no place among the layers");
    }
}

#[test]
fn an_import_is_seen_in_every_form() {
    let used = |text: &str| layers_used(Path::new("src/ir/fold.rs"), text);
    assert_eq!(used("use crate::passes::Context;"), [6]);
    assert_eq!(used("use crate::{Error, backend::{a, b}, Compiler};"), [1, 8, 9]);
    assert_eq!(used("super::super::spirv::limits::IDS; super::Op"), [5]);
}

#[test]
fn the_front_and_middle_end_do_not_ask_which_target_they_have() {
    for (path, text) in ["ir", "analysis", "spirv", "passes"].into_iter().flat_map(sources_of) {
        let text = text.replace("type Target =", "");
        let asks = text.split(|letter| !is_in_name(letter)).any(|word| matches!(word, "Target" | "is_gpu"));
        assert!(!asks && !text.contains("options.target"), "{}", path.display());
    }
}
