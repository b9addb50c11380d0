//! Runs the cases in the `.ir` file named after each pass, and after folding.
//!
//! A case starts with `; case: WHAT`. `; run:` lists the passes, `; expect:` gives text that must
//! then appear, in order, `; reject:` text that must not, and `; unchanged` says that the last pass
//! must decline. Every case is also interpreted before and after, and must write the same memory.

mod link;

use wavejit_compiler::analysis::{nest::Nest, uniformity::Uniformity};
use wavejit_compiler::ir::{Body, Builder, Care, Info, Inst, Successor, Value, interpreter::Interpreter, text, verify};
use wavejit_compiler::machine::{Backend, Machine};
use wavejit_compiler::passes::{Context, lower, mask::*, optimize::*};
use wavejit_compiler::support::List;
use wavejit_compiler::{Binary, Observer, Request, Result};

const LANES: u32 = 8;

/// Defines `%lane`, `%slot` (a dword of memory for each lane) and `%u` (a uniform 3).
const PRELUDE: &str = "
    %lane = input.local_id.0
    %slot = shl %lane, 2
    %u = load.global.4.4 0L, 0 +1020 : b32 read_only
";

const MACHINE: Machine = Machine {
    lacks: &[],
    native: &[],
    independent_denormals: true,
    divides: false,
    divides_by_reciprocal: true,
    shared_offsets_wrap: false,
    unaligned: false,
    scalar_descriptors: true,
    waits_for_loads: true,
    captures: false,
    tests_depth: false,
    argument_bytes: 64,
    indexed_array_bytes: 16,
    hoisted_values: 8,
};

/// A machine that lacks nothing, and whose code the interpreter runs.
struct AnyOperation;

impl Backend for AnyOperation {
    fn machine(&self) -> &'static Machine {
        &MACHINE
    }

    fn legalize(&mut self, _: &mut Builder, _: &Inst) -> Option<Value> {
        None
    }

    fn emit(&mut self, _: &Body, _: &Info, _: &Request, _: &mut dyn Observer) -> Result<Binary> {
        unreachable!("only the middle end runs")
    }
}

#[derive(Default)]
struct Shader {
    body: Body,
    out: Builder,
    nest: Nest,
    map: List<Successor>,
    knows_uniformity: bool,
    guards_helpers: bool,
}

impl Shader {
    fn parse(source: &str) -> Self {
        let mut shader = Self::default();
        shader.out.start_shader(LANES);
        shader.out.info.workgroup_size = [LANES, 1, 1];
        shader.out.info.locals = List::from_iter([4, 16, 1024]);
        shader.out.info.proven.sets.push(768);
        text::parse(&format!("{PRELUDE}{source}"), &mut shader.out).unwrap();
        shader.out.finish(&mut shader.body);
        shader
    }

    fn apply(&mut self, name: &str) -> bool {
        let Self { body, out, nest, map, .. } = self;
        if let "uniformity" | "mask_all" = name {
            Uniformity::default().run(body, nest, LANES, name == "mask_all");
            self.knows_uniformity = true;
            return true;
        }
        wavejit_compiler::passes::link::survey(body, &mut out.info.graphics);
        let (before, mut pass) = (body.to_string(), Context { old: body, out, nest, map });
        let built = match name {
            "annotate" => annotate::Annotate::default().run(pass),
            "flatten" => flatten::Flatten::default().run(pass),
            "fold" => {
                pass.rewriter(Care::Number).replace_each(|out, inst| Some(out.emit(*inst)));
                true
            }
            "hoist" => hoist::Hoist::default().run(pass, &MACHINE),
            "loop_select" => loop_select::run(pass),
            "lower" => lower::Lower::default().run(pass, &mut AnyOperation).is_ok(),
            "merge_exits" => merge_exits::run(pass),
            "merge_memory" => merge_memory::MergeMemory::default().run(pass, &MACHINE),
            "phi_cycles" => phi_cycles::PhiCycles::default().run(body, out, nest, map),
            "promote" => promote::Promote::default().run(body, out, map, Some(16)),
            "unroll" => unroll::Unroll::default().run(pass, &MACHINE),
            "unswitch" => unswitch::run(pass),
            "waterfall" => waterfall::run(pass),
            "whole_quads" => whole_quads::run(pass),
            _ => panic!("no pass is called {name}"),
        };
        if built {
            out.finish(body);
            self.knows_uniformity = name == "annotate";
            verify::structure(body).unwrap_or_else(|error| panic!("{error}\n{body}"));
        }
        if name == "annotate" {
            verify::masks(body).unwrap_or_else(|error| panic!("{error}\n{body}"));
        }
        self.guards_helpers |= name == "whole_quads";
        (built && name != "fold") || body.to_string() != before
    }

    fn memory(&self) -> Vec<u8> {
        let mut memory: Vec<u8> = (0..1020u32).map(|byte| (byte * 37 % 251) as u8).collect();
        memory.extend(3u32.to_le_bytes());
        let mut interpreter = Interpreter::new(&self.body, LANES as usize, memory);
        interpreter.checks_uniformity = self.knows_uniformity;
        interpreter.checks_helpers = self.guards_helpers;
        interpreter.run().unwrap_or_else(|error| panic!("{error}\n{}", self.body));
        interpreter.memory
    }
}

fn run_case(case: &str) {
    let title = case.lines().next().unwrap();
    let directives = |name: &'static str| case.lines().filter_map(move |line| line.strip_prefix(name)).map(str::trim);
    let mut shader = Shader::parse(&case[title.len()..]);
    let before = shader.memory();
    let fired = directives("; run:").flat_map(str::split_whitespace).fold(false, |_, name| shader.apply(name));
    let after = shader.body.to_string();
    assert_eq!(fired, directives("; unchanged").count() == 0, "{title}\n{after}");
    assert!(before == shader.memory(), "{title}: the meaning changed\n{after}");
    directives("; expect:").fold(after.as_str(), |rest, wanted| {
        rest.split_once(wanted).unwrap_or_else(|| panic!("{title}: no `{wanted}`\n{after}")).1
    });
    for unwanted in directives("; reject:") {
        assert!(!after.contains(unwanted), "{title}: `{unwanted}`\n{after}");
    }
    assert!(before == Shader::parse(&after).memory(), "{title}: the text does not read back\n{after}");
}

macro_rules! passes {
    ($($name:ident),+) => {
        mod cases {
            $(#[test]
            fn $name() {
                let cases: Vec<&str> = include_str!(concat!(stringify!($name), ".ir")).split("; case: ").skip(1).collect();
                assert!(cases.len() >= 2);
                cases.into_iter().for_each(super::run_case);
            })+
        }
    };
}

passes!(
    annotate,
    flatten,
    fold,
    hoist,
    loop_select,
    lower,
    merge_exits,
    merge_memory,
    phi_cycles,
    promote,
    uniformity,
    unroll,
    unswitch,
    waterfall,
    whole_quads
);
