//! `link` works on two shaders, so its cases hold two texts.

use super::Shader;
use wavejit_compiler::State;
use wavejit_compiler::format::Numeric;
use wavejit_compiler::ir::{Graphics, Slot};
use wavejit_compiler::passes::{Context, link};
use wavejit_compiler::state::{Channels, Color};

fn surveyed(shader: &Shader) -> Graphics {
    let mut graphics = Graphics::default();
    link::survey(&shader.body, &mut graphics);
    graphics
}

fn lines_with(shader: &Shader, word: &str) -> Vec<String> {
    let tail = |line: &str| Some(line[line.find(word)?..].replace(" : b32", ""));
    shader.body.to_string().lines().filter_map(tail).collect()
}

#[test]
fn varyings_are_dropped_forwarded_shared_and_packed() {
    let mut vertex = Shader::parse(
        "%unread = imul %lane, %u
        store_output %lane +9
        store_output %unread +10
        store_output 7 +20
        store_output %lane +21
        store_output %slot +22
        store_output %lane +40
        store_output %u +148",
    );
    let reads = [9, 20, 21, 22, 30].map(|slot| format!("%x{slot} = interpolate %lane, %lane +{slot}\n")).concat();
    let mut fragment =
        Shader::parse(&format!("{reads} %flat = load_input +40\n %sum = iadd %x20, %x30\n store_output %sum"));

    let reader = surveyed(&fragment);
    link::drop_outputs(&mut vertex.body, |slot| {
        link::is_read_from_vertex(slot, &State::default(), Some(&reader.inputs))
    });
    vertex.apply("phi_cycles");
    let (sources, locations) = link::pack(&mut vertex.body, &reader);
    let Shader { body, out, nest, map, .. } = &mut fragment;
    assert!(link::forward_constants(Context { old: body, out, nest, map }, reader.inputs, &sources));
    out.finish(body);
    link::move_inputs(body, &sources);

    assert_eq!(locations, 2);
    assert_eq!(lines_with(&vertex, "imul"), [""; 0]);
    assert_eq!(
        lines_with(&vertex, "store"),
        ["store_output %1", "store_output %2 +1", "store_output %1 +4", "store_output %3 +148"]
    );
    assert_eq!(
        lines_with(&fragment, "interpolate"),
        ["interpolate %1, %1", "interpolate %1, %1", "interpolate %1, %1 +1"]
    );
    assert_eq!(lines_with(&fragment, "load_input"), ["load_input +4"]);
    assert_eq!(lines_with(&fragment, "store"), ["store_output 7"]);
}

#[test]
fn a_vertex_shader_alone_keeps_its_varyings_only_for_a_later_link() {
    for linked_later in [false, true] {
        let state = State { linked_later, draws_points: false, ..State::default() };
        let read = [Slot::at(3, 1), Slot::POSITION, Slot::POINT_SIZE]
            .map(|slot| link::is_read_from_vertex(slot, &state, None));
        assert_eq!(read, [linked_later, true, false]);
    }
}

#[test]
fn alpha_outlives_its_channel_only_for_coverage() {
    let format = Channels { bits: [8, 8, 0, 0], numeric: Numeric::Unorm, order: Channels::RGBA };
    let mut colors = [None; 8];
    colors[0] = Some(Color { format, write_mask: 0b1110, blend: None });
    for alpha_to_coverage in [false, true] {
        let state = State { colors: Some(colors), alpha_to_coverage, ..State::default() };
        let read = [0, 1, 2, 3, 4].map(|slot| link::is_read_from_fragment(Slot(slot), &state, &Graphics::default()));
        assert_eq!(read, [false, true, false, alpha_to_coverage, false]);
    }
}
