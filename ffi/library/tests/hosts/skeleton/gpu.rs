//! Plays the skeleton's commands on the simulator, which learns nothing but memory and register values.

use std::collections::BTreeMap;
use wavejit_sim::*;

#[derive(Default)]
pub struct Gpu {
    memory: Memory,
    uploads: BTreeMap<u64, Vec<u8>>,
    registers: BTreeMap<u32, u32>,
    pub draws: Vec<Drawn>,
}

/// A triangle's corners, and the quad at its first corner if its sides were four pixels long.
pub struct Drawn {
    pub positions: Vec<[f32; 4]>,
    pub pixels: [[f32; 4]; 4],
}

impl Gpu {
    pub fn run(commands: &str) -> Self {
        let (mut gpu, number) = (Self::default(), |text: &str| u64::from_str_radix(text, 16).unwrap());
        for line in commands.lines() {
            match line.split(' ').collect::<Vec<_>>()[..] {
                ["memory", address, digits] => {
                    let bytes: Vec<u8> =
                        (0..digits.len()).step_by(2).map(|at| number(&digits[at..at + 2]) as u8).collect();
                    gpu.memory.allocate_at(number(address), &bytes);
                    gpu.uploads.insert(number(address), bytes);
                }
                ["set", register, value] => _ = gpu.registers.insert(number(register) as u32, number(value) as u32),
                ["dispatch", x, y, z] => gpu.dispatch([x, y, z].map(|count| number(count) as u32)),
                ["draw", vertices] => gpu.draw(number(vertices) as u32),
                _ => panic!("{line}"),
            }
        }
        gpu
    }

    pub fn first_buffer(&self) -> Vec<u32> {
        let (&address, initial) = self.uploads.first_key_value().unwrap();
        self.memory.read(address, initial.len()).as_chunks().0.iter().map(|&dword| u32::from_le_bytes(dword)).collect()
    }

    fn get(&self, register: u32) -> u32 {
        self.registers.get(&register).copied().unwrap_or(0)
    }

    fn code(&self, low_register: u32) -> &[u8] {
        let address = (u64::from(self.get(low_register + 4)) << 32 | u64::from(self.get(low_register))) << 8;
        &self.uploads[&(0xffff << 48 | address)]
    }

    fn user_data(&self, first: u32, rsrc2: u32) -> Vec<u32> {
        (0..rsrc2 >> 1 & 0x1f).map(|sgpr| self.get(first + 4 * sgpr)).collect()
    }

    fn dispatch(&self, groups: [u32; 3]) {
        let (rsrc, wave_size) =
            ([0xb848, 0xb84c, 0xb8a0].map(|register| self.get(register)), 64 >> (self.get(0xb800) >> 15 & 1));
        let info = ProgramInfo {
            chip: Chip::GFX1100,
            wave_size,
            rsrc,
            lds_bytes: (rsrc[1] >> 15 & 0x1ff) * 512,
            scratch_bytes_per_lane: (self.get(0xb860) >> 12) * 256 / wave_size,
            workgroup_size: [0xb81c, 0xb820, 0xb824].map(|register| self.get(register)),
        };
        let dispatch = Dispatch { user_sgprs: &self.user_data(0xb900, rsrc[1]), base: [0; 3], groups };
        run(&Program::new(self.code(0xb830), info).unwrap(), &dispatch, &self.memory, &Config::default()).unwrap();
    }

    fn draw(&mut self, count: u32) {
        let ring_table =
            self.memory.allocate(&[&[0; 160], ATTRIBUTE_RING.map(u32::to_le_bytes).as_flattened()].concat());
        let (indices, user_sgprs) = (Vec::from_iter(0..count), self.user_data(0xb230, self.get(0xb22c)));
        let vertices = Vertices { ring_table, user_sgprs: &user_sgprs, indices: &indices, instances: &[0; 3] };
        let (vertices, _) = self.vertex_shader().run(&vertices, &self.memory, &Config::default()).unwrap();

        let attributes = [0, 1, 2].map(|corner| &vertices[corner].attributes[..]);
        let quad = Quad { coverage: 0xf, attributes, is_front: true, ..Quad::default() };
        let user_sgprs = self.user_data(0xb030, self.get(0xb02c));
        let quads = Quads { user_sgprs: &user_sgprs, sample_positions: &[[0.5; 2]], quads: &[quad] };
        let interpolate = |_, place: [f32; 2]| {
            let weights = place.map(|pixels| pixels / 4.0);
            Interpolants { depth: 0.0, inverse_w: 1.0, perspective: weights, linear: weights }
        };
        let (shaded, _) = self.fragment_shader().run(&quads, interpolate, &self.memory, &Config::default()).unwrap();
        let pixels = shaded[0].map(|pixel| pixel.unwrap().colors[0].unwrap().map(f32::from_bits));
        self.draws.push(Drawn { positions: vertices.iter().map(|vertex| vertex.position).collect(), pixels });
    }

    fn vertex_shader(&self) -> VertexShader {
        let registers = VertexRegisters::new([self.get(0xb228), self.get(0xb22c)], 0, |address| self.get(address));
        VertexShader::new(Chip::GFX1100, self.code(0xb320), registers).unwrap()
    }

    fn fragment_shader(&self) -> FragmentShader {
        let registers = FragmentRegisters::new([self.get(0xb028), self.get(0xb02c)], 0, |address| self.get(address));
        FragmentShader::new(Chip::GFX1100, self.code(0xb020), registers).unwrap()
    }
}
