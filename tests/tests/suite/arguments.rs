//! An embedder's own argument registers and descriptor layout, as RADV has them.

use wavejit_compiler::layout::{Arguments, Binding, BindingKind, InlineDword, Memory as Behind, Place, SetAddress};
use wavejit_compiler::{Layout, Request, Target};
use wavejit_sim::Memory;
use wavejit_tests::harness::{self, buffer_descriptor, bytes, words};
use wavejit_tests::tools;

const GROUPS: [u32; 3] = [2, 3, 2];
const INVOCATIONS: u32 = 12 * 64;

// Offsets in the one allocation that stands for the driver's 32-bit address range.
const SET_0: u32 = 0x100;
const SET_2: u32 = 0x200;
const SET_TABLE: u32 = 0x300;
const PUSH: u32 = 0x400;
const DYNAMIC_AFTER_PUSH: u32 = 48;
const COUNTS: u32 = 0x500;

fn bindings() -> Vec<Binding> {
    let binding = |set, binding, kind, count, offset| Binding::new(set, binding, kind, count).at(offset, 16);
    vec![
        binding(0, 1, BindingKind::Descriptors, 1, 96),
        binding(0, 4, BindingKind::Descriptors, 3, 32),
        binding(2, 0, BindingKind::InlineBytes, 32, 16),
        binding(2, 1, BindingKind::DynamicBuffer, 2, 16),
    ]
}

fn push_dword(dword: u32) -> u32 {
    7000 + dword * dword
}

fn narrow(sgpr: u8, offset: u32) -> Behind {
    Behind { sgpr, narrow: true, offset }
}

/// `arrange` gets the low half of the range's address, and gives the arguments and their registers.
fn check(arrange: impl Fn(u32, u32) -> (Arguments, Vec<u32>)) {
    let module = tools::glsl(include_str!("../../shaders/resources.comp"));
    for target in [Target::Gfx1100, Target::Gfx1100Wave64] {
        let mut memory = Memory::new();
        let mut buffer = |contents: Vec<u8>| (memory.allocate(&contents), contents.len());
        let results = buffer(vec![0; INVOCATIONS as usize * 24]);
        let inputs = [1000, 2000, 3000, 4000].map(|first| buffer(bytes(first..first + 64)));
        let base = buffer(vec![0; 0x600]).0;
        let (low, high) = (base as u32, (base >> 32) as u32);
        let descriptors = |buffers: &[(u64, usize)]| {
            bytes(buffers.iter().flat_map(|&(address, size)| buffer_descriptor(address, size)))
        };
        for (offset, contents) in [
            (SET_0 + 96, descriptors(&[results])),
            (SET_0 + 32, descriptors(&inputs[..3])),
            (SET_2 + 16, bytes(50..58)),
            (SET_TABLE, bytes([low + SET_0, 0, low + SET_2])),
            (PUSH, bytes((0..11).map(push_dword))),
            (PUSH + DYNAMIC_AFTER_PUSH + 32, descriptors(&inputs[3..])),
            (COUNTS, bytes(GROUPS)),
        ] {
            memory.write(base + u64::from(offset), &contents);
        }

        let (mut arguments, user_sgprs) = arrange(low, high);
        (arguments.address_high, arguments.user_sgprs) = (high, user_sgprs.len() as u8);
        let layout = Layout::new(bindings()).with_arguments(Some(arguments));
        let request =
            Request { layout: Some(&layout), options: harness::checked(target), ..Request::new(&module, target) };
        harness::simulate(
            &harness::compile(&request).unwrap(),
            &user_sgprs,
            GROUPS,
            &memory,
            &harness::simulator_config(),
        )
        .unwrap();

        for (invocation, found) in (0..).zip(words(&memory.read(results.0, results.1)).chunks(6)) {
            let (group, lane) = (invocation / 64, invocation % 64);
            let expected = [
                push_dword(0).wrapping_sub(push_dword(2)),
                push_dword(3 + lane % 8) + push_dword(3 + group % 8),
                1000 * (1 + group % 3) + lane,
                52 + lane % 2 * 4 + 54,
                4000 + lane,
                232,
            ];
            assert_eq!(found, expected, "invocation {invocation} on {}", target.name());
        }
    }
}

#[test]
fn sets_push_constants_and_counts_in_registers() {
    check(|low, _| {
        let set = |sgpr| Some(SetAddress { place: Place::Sgpr(sgpr), narrow: true });
        let mut arguments = Arguments::default();
        arguments.sets = vec![set(2), None, set(3)];
        arguments.push_constants = Some(narrow(4, 0));
        arguments.inline_push_constants = vec![InlineDword { dword: 0, sgpr: 5 }, InlineDword { dword: 2, sgpr: 6 }];
        arguments.dynamic_descriptors = Some(narrow(4, DYNAMIC_AFTER_PUSH));
        arguments.group_counts = Some(Place::Sgpr(7));
        let registers = [0xdead, 0xdead, low + SET_0, low + SET_2, low + PUSH, push_dword(0), push_dword(2)];
        (arguments, [&registers[..], &GROUPS].concat())
    });
}

#[test]
fn sets_in_a_table_and_counts_behind_a_pointer() {
    check(|low, high| {
        let set = |index: u32| Some(SetAddress { place: Place::Memory(narrow(2, index * 4)), narrow: true });
        let mut arguments = Arguments::default();
        arguments.sets = vec![set(0), None, set(2)];
        arguments.push_constants = Some(narrow(3, 0));
        arguments.dynamic_descriptors = Some(narrow(3, DYNAMIC_AFTER_PUSH));
        arguments.group_counts = Some(Place::Memory(Behind { sgpr: 4, narrow: false, offset: 0 }));
        (arguments, vec![0xdead, 0xdead, low + SET_TABLE, low + PUSH, low + COUNTS, high])
    });
}

#[test]
fn wide_pointers_in_odd_registers() {
    check(|low, high| {
        let set = |sgpr| Some(SetAddress { place: Place::Sgpr(sgpr), narrow: false });
        let behind = |offset| Behind { sgpr: 5, narrow: false, offset };
        let mut arguments = Arguments::default();
        arguments.sets = vec![set(1), None, set(3)];
        arguments.push_constants = Some(behind(PUSH));
        arguments.dynamic_descriptors = Some(behind(PUSH + DYNAMIC_AFTER_PUSH));
        arguments.group_counts = Some(Place::Memory(behind(COUNTS)));
        (arguments, vec![0xdead, low + SET_0, high, low + SET_2, high, low, high])
    });
}
