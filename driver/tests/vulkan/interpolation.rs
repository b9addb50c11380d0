//! How a fragment's inputs follow from its primitive's vertices.

use crate::harness::*;
use ash::vk::{self, DynamicState as State, PrimitiveTopology as Topology, ProvokingVertexModeEXT as Mode};

/// In pixels. No pixel's centre lies on an edge that the topologies make of these.
const PLACES: [[f32; 2]; 6] = [[0.75, 0.625], [1.375, 7.25], [4.25, 0.875], [4.75, 6.625], [7.625, 1.25], [7.25, 7.75]];

/// A pixel gets a digit for each vertex and for the provoking one, then a byte for two of the three weights.
const SHOW_VERTICES: &str = "#extension GL_EXT_fragment_shader_barycentric : require
    layout(location = 0) pervertexEXT in uint numbers[]; layout(location = 1) flat in uint provoking;
    layout(location = 2) pervertexEXT in vec2 corners[]; layout(location = 3) in vec2 place;
    layout(location = 0) out uint color;
    void main() {
        vec3 weights = gl_BaryCoordNoPerspEXT;
        bool agrees = distance(mat3x2(corners[0], corners[1], corners[2]) * gl_BaryCoordEXT, place) < 1e-3
            && abs(dot(weights, vec3(1)) - 1) < 1e-5;
        if (uint(gl_FragCoord.x) % 2 == 0) {
            vec3 moved = interpolateAtOffset(gl_BaryCoordEXT, vec2(0.25));
            vec2 there = mat3x2(corners[0], corners[1], corners[2]) * moved;
            agrees = agrees && distance(there, interpolateAtOffset(place, vec2(0.25))) < 1e-3;
        }
        color = numbers[0] | numbers[1] << 4 | numbers[2] << 8 | provoking << 12 | packUnorm4x8(vec4(0, 0, weights.yz));
        color = agrees ? color | 8 : 0xffffffff;
    }";

/// The tables of the specification's section on barycentric interpolation.
fn primitives(topology: Topology, mode: Mode) -> Vec<[u32; 3]> {
    let is_last = mode == Mode::LAST_VERTEX;
    let strip = |i: u32| match i % 2 {
        0 => [i, i + 1, i + 2],
        _ if is_last => [i + 1, i, i + 2],
        _ => [i, i + 2, i + 1],
    };
    match topology {
        Topology::POINT_LIST => (0..6).map(|i| [i; 3]).collect(),
        Topology::LINE_LIST => (0..3).map(|i| [2 * i, 2 * i + 1, 2 * i + 1]).collect(),
        Topology::LINE_STRIP => (0..5).map(|i| [i, i + 1, i + 1]).collect(),
        Topology::TRIANGLE_LIST => vec![[0, 1, 2], [3, 4, 5]],
        Topology::TRIANGLE_STRIP => (0..4).map(strip).collect(),
        _ => (0..4).map(|i| if is_last { [0, i + 1, i + 2] } else { [i + 1, i + 2, 0] }).collect(),
    }
}

/// Of the second and the third vertex, without perspective.
fn weights(vertices: [u32; 3], [x, y]: [f32; 2]) -> [f32; 2] {
    let [a, b, c] = vertices.map(|vertex| PLACES[vertex as usize]);
    let [to_b, to_c, to_pixel] = [b, c, [x, y]].map(|end| [end[0] - a[0], end[1] - a[1]]);
    let cross = |u: [f32; 2], v: [f32; 2]| u[0] * v[1] - u[1] * v[0];
    let major = usize::from(to_b[1].abs() > to_b[0].abs());
    match (a == b, b == c) {
        (true, _) => [0.0; 2],
        (_, true) => [to_pixel[major] / to_b[major], 0.0],
        _ => [cross(to_pixel, to_c), cross(to_b, to_pixel)].map(|area| area / cross(to_b, to_c)),
    }
}

fn check(pixels: &[u32], topology: Topology, mode: Mode) {
    let mut seen = Vec::new();
    for (&pixel, centre) in pixels.iter().zip(picture(|x, y| [x as f32 + 0.5, y as f32 + 0.5])).filter(|it| *it.0 != 0)
    {
        let [a, b, c, provoking] = [0, 4, 8, 12].map(|shift| pixel >> shift & 7);
        let context = format!("{topology:?} {mode:?} at {centre:?}: {pixel:#x}");
        assert!(primitives(topology, mode).contains(&[a, b, c]), "{context}");
        assert_eq!(provoking, if mode == Mode::LAST_VERTEX { c } else { a }, "{context}");
        for (expected, found) in weights([a, b, c], centre).into_iter().zip(&pixel.to_le_bytes()[2..]) {
            assert!((expected.clamp(0.0, 1.0) * 255.0 - f32::from(*found)).abs() < 0.6, "{context}");
        }
        seen.push([a, b, c]);
    }
    let hidden = primitives(topology, mode).into_iter().filter(|it| !seen.contains(it)).count();
    // The fan folds over one of its triangles.
    assert_eq!(hidden, usize::from(topology == Topology::TRIANGLE_FAN), "{topology:?} {mode:?}: only {seen:?}");
}

#[test]
fn barycentrics_and_vertices_come_in_the_order_of_each_topology() {
    let places = PLACES.map(|[x, y]| format!("vec2({x}, {y})")).join(", ");
    let vertex = format!(
        "layout(location = 0) out uint number; layout(location = 1) out uint provoking;
        layout(location = 2) out vec2 corner; layout(location = 3) out vec2 place;
        void main() {{
            number = provoking = gl_VertexIndex;
            corner = place = vec2[]({places})[number];
            gl_Position = vec4(place / 4 - 1, 0, 1) * (1 + number % 3);
            gl_PointSize = 1;
        }}"
    );
    on_each_target(|gpu| unsafe {
        let setter = ash::ext::extended_dynamic_state3::Device::new(&gpu.instance, gpu);
        let canvas = gpu.canvas(vk::Format::R32_UINT);
        let classes: [&[Topology]; 3] = [
            &[Topology::POINT_LIST],
            &[Topology::LINE_LIST, Topology::LINE_STRIP],
            &[Topology::TRIANGLE_LIST, Topology::TRIANGLE_STRIP, Topology::TRIANGLE_FAN],
        ];
        for (class, linking) in classes.into_iter().flat_map(|class| LINKINGS[..2].iter().map(move |&it| (class, it))) {
            let dynamic = &[State::PRIMITIVE_TOPOLOGY, State::PROVOKING_VERTEX_MODE_EXT];
            let recipe = Recipe { topology: class[0], dynamic, linking, ..Recipe::new(&vertex, SHOW_VERTICES) };
            let pipeline = gpu.graphics(&recipe);
            for (&topology, mode) in class.iter().flat_map(|it| [(it, Mode::FIRST_VERTEX), (it, Mode::LAST_VERTEX)]) {
                let pixels = gpu.paint(&canvas, |commands| {
                    gpu.bind(commands, pipeline, &[], &[]);
                    gpu.cmd_set_primitive_topology(commands, topology);
                    setter.cmd_set_provoking_vertex_mode(commands, mode);
                    gpu.cmd_draw(commands, PLACES.len() as u32, 1, 0, 0);
                });
                check(&pixels, topology, mode);
            }
        }
    });
}

#[test]
fn components_of_one_location_are_interpolated_each_in_its_own_way() {
    let vertex = "layout(location = 2) out float smoothed; layout(location = 2, component = 1) flat out float held;
        layout(location = 2, component = 2) out float own; layout(location = 5) out float later;
        void main() {
            gl_Position = vec4((gl_VertexIndex & 1) * 4 - 1, (gl_VertexIndex & 2) * 2 - 1, 0, 1);
            smoothed = gl_Position.x * 4 + 4, later = gl_Position.y * 4 + 4;
            held = gl_VertexIndex + 1, own = gl_VertexIndex + 5;
        }";
    let fragment = "#extension GL_EXT_fragment_shader_barycentric : require
        layout(location = 2) in float smoothed; layout(location = 2, component = 1) flat in float held;
        layout(location = 2, component = 2) pervertexEXT in float own[]; layout(location = 5) in float later;
        layout(location = 0) out uint color;
        void main() { color = uint(smoothed) + 10 * uint(later) + 100 * uint(held) + 1000 * uint(own[1]); }";
    on_each_target(|gpu| {
        for (provoking, held) in [(Mode::FIRST_VERTEX, 1), (Mode::LAST_VERTEX, 3)] {
            for linking in LINKINGS {
                let pipeline = gpu.graphics(&Recipe { provoking, linking, ..Recipe::new(vertex, fragment) });
                let pixels =
                    gpu.paint(&gpu.canvas(vk::Format::R32_UINT), |commands| gpu.cover(commands, pipeline, 0.0));
                assert_eq!(pixels, picture(|x, y| x + 10 * y + 100 * held + 6000), "{linking:?}");
            }
        }
    });
}
