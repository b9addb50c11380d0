//! Random interfaces between two stages. Linking may drop, forward and repack values, and must lose none that is read.

use fastrand::Rng;
use std::fmt::Write;
use wavejit_tests::draw::{self, Draw, Quad, SPAN};
use wavejit_tests::harness::{self, Job, bytes, words};
use wavejit_tests::tools;

const HEAD: &str = "#version 460
    #extension GL_EXT_shader_explicit_arithmetic_types : require
    layout(push_constant) uniform Push { uint one; };\n";

/// Each type's scalar, the prefix of its vectors, its bits, and whether it can be interpolated.
const TYPES: [(&str, &str, u32, bool); 8] = [
    ("float", "", 32, true),
    ("float", "", 32, true),
    ("float16_t", "f16", 16, true),
    ("uint", "u", 32, false),
    ("int", "i", 32, false),
    ("uint16_t", "u16", 16, false),
    ("double", "d", 64, false),
    ("uint64_t", "u64", 64, false),
];

/// A small integer at every vertex and every pixel's centre.
#[derive(Clone, Copy)]
struct Value {
    base: u32,
    is_constant: bool,
    /// What it gains by the primitive, and by half a pixel along x and y.
    gains: [u32; 3],
}

impl Value {
    fn random(rng: &mut Rng) -> Self {
        let varies = rng.u32(..4) > 0;
        Self {
            base: rng.u32(..4),
            is_constant: rng.bool(),
            gains: [(); 3].map(|()| if varies { rng.u32(..4) } else { 0 }),
        }
    }

    fn at_vertex(self) -> String {
        let [primitive, x, y] = self.gains;
        let start = if self.is_constant { self.base.to_string() } else { format!("one * {}", self.base) };
        format!("{start} + p * {primitive} + second * {} + third * {}", 2 * SPAN[0] * x, 2 * SPAN[1] * y)
    }

    fn at_pixel(self, is_flat: bool, primitive: u32, [x, y]: [u32; 2]) -> u32 {
        let slope = if is_flat { 0 } else { self.gains[1] * (2 * x + 1) + self.gains[2] * (2 * y + 1) };
        self.base + primitive * self.gains[0] + slope
    }
}

#[derive(Default)]
struct Interface {
    outputs: String,
    inputs: String,
    writes: String,
    reads: String,
    /// What the fragment shader reads, in order, and whether each is flat.
    read: Vec<(Value, bool)>,
}

impl Interface {
    fn random(rng: &mut Rng) -> Self {
        let (mut interface, mut location) = (Self::default(), 0);
        while location < rng.u32(2..24) {
            location += rng.u32(..3) / 2;
            location += interface.fill_locations(rng, location);
        }
        interface
    }

    /// Declares variables of one kind that share their locations; returns how many they take.
    fn fill_locations(&mut self, rng: &mut Rng, location: u32) -> u32 {
        let (scalar, prefix, bits, can_vary) = TYPES[rng.usize(..TYPES.len())];
        let qualifier =
            if can_vary { ["flat", "", "", "noperspective", "centroid", "sample"][rng.usize(..6)] } else { "flat" };
        let (length, width) = ([0, 0, 0, 2, 3][rng.usize(..5)], bits.div_ceil(32));
        let (mut component, mut locations) = (rng.u32(..3) / 2 * width, 1);
        while component < 4 {
            let count = if component == 0 { rng.u32(1..=4) } else { rng.u32(1..=(4 - component) / width) };
            let name = format!("v{location}_{component}");
            let ty = if count == 1 { scalar.into() } else { format!("{prefix}vec{count}") };
            let place = if component == 0 { String::new() } else { format!(", component = {component}") };
            let brackets = if length == 0 { String::new() } else { format!("[{length}]") };
            let declare = |direction: &str| {
                format!("layout(location = {location}{place}) {qualifier} {direction} {ty} {name}{brackets};\n")
            };
            let is_read = rng.u32(..5) > 0;
            self.outputs += &declare("out");
            self.inputs.extend(is_read.then(|| declare("in")));
            for (element, part) in (0..length.max(1)).flat_map(|element| (0..count).map(move |part| (element, part))) {
                let access = |rng: &mut Rng| {
                    let mut index = |n: u32| if rng.u32(..4) == 0 { format!("[one * {n}]") } else { format!("[{n}]") };
                    let indices = [(length > 0).then(|| index(element)), (count > 1).then(|| index(part))];
                    indices.into_iter().flatten().fold(name.clone(), |access, index| access + &index)
                };
                let value = rng
                    .choice(&self.read)
                    .filter(|_| rng.u32(..4) == 0)
                    .map_or_else(|| Value::random(rng), |read| read.0);
                writeln!(self.writes, "{} = {scalar}({});", access(rng), value.at_vertex()).unwrap();
                if is_read && rng.u32(..4) > 0 {
                    writeln!(self.reads, "hash = hash * 31 + uint(round(float({})));", access(rng)).unwrap();
                    self.read.push((value, qualifier == "flat"));
                }
            }
            locations = (count * width).div_ceil(4);
            component += count * width + rng.u32(..3) / 2 * width;
        }
        locations * length.max(1)
    }

    fn vertex_shader(&self) -> String {
        format!(
            "{HEAD}{}void main() {{
                uint p = gl_VertexIndex / 3, second = gl_VertexIndex % 3 & 1, third = gl_VertexIndex % 3 >> 1;
                gl_Position = vec4(p);\n{}}}",
            self.outputs, self.writes
        )
    }

    fn fragment_shader(&self) -> String {
        let (inputs, reads) = (&self.inputs, &self.reads);
        format!(
            "{HEAD}{inputs}layout(location = 0) out uvec4 color;\nvoid main() {{ uint hash = 1;\n{reads}color = uvec4(hash); }}"
        )
    }

    fn hash(&self, primitive: u32, place: [u32; 2]) -> u32 {
        let values = self.read.iter().map(|&(value, is_flat)| value.at_pixel(is_flat, primitive, place));
        values.fold(1, |hash, value| hash.wrapping_mul(31).wrapping_add(value))
    }
}

#[test]
fn every_value_that_is_read_arrives() {
    let quads = [0, 0, 1, 2, 2].map(|primitive| Quad { coverage: 15, primitive });
    for seed in 0..60 {
        let interface = Interface::random(&mut Rng::with_seed(seed));
        let (vertex, fragment) = (interface.vertex_shader(), interface.fragment_shader());
        let job = Job { module: tools::glsl_stage("frag", &fragment), push_constants: bytes([1]), ..Job::default() };
        let draw = Draw { vertex: tools::glsl_stage("vert", &vertex), job, quads: quads.into(), state: draw::state(1) };
        let hash =
            |lane: u32| interface.hash(quads[lane as usize / 4].primitive, [lane / 4 * 2 + lane % 2, lane / 2 % 2]);
        let expected: Vec<u32> = (0..4 * quads.len() as u32).flat_map(|lane| [hash(lane); 4]).collect();
        for target in draw::targets() {
            let picture =
                draw.run(harness::checked(target), &harness::simulator_config()).map(|results| words(&results[0]));
            let is_right = picture.as_ref().is_ok_and(|picture| *picture == expected);
            assert!(is_right, "seed {seed} on {}: {picture:?}\n{vertex}\n{fragment}", target.name());
        }
    }
}
