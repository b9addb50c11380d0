//! Runs snippets as vertex and fragment shaders.

use wavejit_sim::{
    ATTRIBUTE_RING, Chip, Config, Fault, Fragment, FragmentRegisters, FragmentShader, Interpolants, Memory, Quad,
    Quads, Vertex, VertexRegisters, VertexShader, Vertices,
};

use crate::assembly::assemble;
use crate::tools::to_bytes;

/// 16 VGPRs, denormals, and loads in order.
fn rsrc1(wave_size: u32) -> u32 {
    (wave_size / 16 - 1) | 0xf << 16 | 1 << 25
}

/// In a snippet, `MASK` is the suffix of an operation on masks, and `EXEC` and `SAVED` are masks.
fn for_wave(text: &str, wave_size: u32) -> Vec<u8> {
    let [mask, exec, saved] = if wave_size == 32 { ["b32", "exec_lo", "s40"] } else { ["b64", "exec", "s[40:41]"] };
    assemble(&text.replace("MASK", mask).replace("EXEC", exec).replace("SAVED", saved), Chip::GFX1100, wave_size)
}

pub struct VertexBench {
    pub registers: VertexRegisters,
    pub memory: Memory,
    /// s8 to s11.
    pub sgprs: [u32; 4],
    pub count: u32,
    wave_size: u32,
    ring_table: u64,
}

impl VertexBench {
    /// Turns on the lanes of the wave's vertices, or of its primitives.
    pub const VERTICES: &str = "s_and_b32 s20, s3, 255; s_lshl_b32 s20, s20, 16; s_bfe_u64 exec, -1, s20";
    pub const PRIMITIVES: &str = "s_bfe_u32 s20, s3, 0x80008; s_lshl_b32 s20, s20, 16; s_bfe_u64 exec, -1, s20";
    /// Where to store a slot, once `ring` has run.
    pub const SLOT: &str = "v15, s[24:27], s21 idxen";

    pub fn new(wave_size: u32, slots: u32) -> Self {
        let registers = VertexRegisters {
            rsrc1: rsrc1(wave_size) | 2 << 29,
            rsrc2: 4 << 1 | 3 << 16,
            vgt_shader_stages_en: u32::from(wave_size == 32) << 22 | 3 << 25,
            spi_vs_out_config: if slots == 0 { 1 << 7 } else { (slots - 1) << 1 },
            spi_shader_pos_format: 4,
            ..VertexRegisters::default()
        };
        let mut memory = Memory::new();
        let ring_table = memory.allocate(&to_bytes(&[&[0; 40][..], &ATTRIBUTE_RING].concat()));
        Self { registers, memory, sgprs: [0; 4], count: 3, wave_size, ring_table }
    }

    /// Prepares `SLOT`.
    pub fn ring(&self, slots: u32) -> String {
        format!(
            "s_load_b128 s[24:27], s[0:1], 160; s_bfe_u32 s21, s3, 0x40018; s_mul_i32 s21, s21, {}
             v_mbcnt_lo_u32_b32 v15, -1, s21; v_mbcnt_hi_u32_b32 v15, -1, v15; s_lshl_b32 s21, s5, 9
             s_waitcnt lgkmcnt(0); s_or_b32 s25, s25, {}",
            self.wave_size,
            (16 * slots) << 16
        )
    }

    /// Exports the primitives, and then runs `text` for the vertices.
    pub fn passthrough(text: &str) -> String {
        format!(
            "{}; s_cbranch_execz vertices; exp prim v0, off, off, off done; s_waitcnt expcnt(0)
             vertices: {}; s_cbranch_execz end; {text}; end:",
            Self::PRIMITIVES,
            Self::VERTICES
        )
    }

    pub fn run(&self, text: &str) -> Result<Vec<Vertex>, Fault> {
        self.run_shader(&VertexShader::new(Chip::GFX1100, &for_wave(text, self.wave_size), self.registers).unwrap())
    }

    /// Vertex `i` has the index `i`, and is of instance 7.
    pub fn run_shader(&self, shader: &VertexShader) -> Result<Vec<Vertex>, Fault> {
        let (indices, instances) = (Vec::from_iter(0..self.count), vec![7; self.count as usize]);
        let vertices =
            Vertices { ring_table: self.ring_table, user_sgprs: &self.sgprs, indices: &indices, instances: &instances };
        shader
            .run(&vertices, &self.memory, &Config { step_limit: 1000, ..Config::default() })
            .map(|(vertices, _)| vertices)
    }
}

/// A snippet starts with i and j in v0 and v1. They are a pixel's x and y, and a half. s16 has the word for M0.
pub struct FragmentBench {
    pub chip: Chip,
    pub registers: FragmentRegisters,
    pub config: Config,
    pub memory: Memory,
    pub sgprs: [u32; 16],
    /// Of each quad. They lie in a row, and each two belong to a triangle.
    pub coverage: Vec<u32>,
    pub sample_positions: &'static [[f32; 2]],
    pub sample: Option<u32>,
    /// Slot 0 of vertex `i` has `i`, `i` squared and the integer `i`. Its last channel was never written.
    vertices: Vec<Vertex>,
    wave_size: u32,
}

impl FragmentBench {
    pub fn new(wave_size: u32) -> Self {
        let mut vertex = VertexBench::new(32, 1);
        vertex.count = 24;
        let text = format!(
            "{}; v_cvt_f32_u32 v3, v5; v_mul_f32 v4, v3, v3; buffer_store_b128 v[3:6], {}; s_waitcnt_vscnt null, 0
             exp pos0 v3, v3, v3, v3 done",
            vertex.ring(1),
            VertexBench::SLOT
        );
        let registers = FragmentRegisters {
            rsrc1: rsrc1(wave_size),
            rsrc2: 16 << 1,
            spi_ps_input_ena: 2,
            spi_ps_input_addr: 2,
            spi_ps_in_control: 1 | u32::from(wave_size == 32) << 15,
            spi_shader_col_format: 9,
            cb_shader_mask: 15,
            db_shader_control: 1 << 4,
            ..FragmentRegisters::default()
        };
        Self {
            chip: Chip::GFX1100,
            registers,
            config: Config::default(),
            memory: Memory::new(),
            sgprs: [0; 16],
            coverage: vec![15],
            sample_positions: &[[0.5; 2]],
            sample: None,
            vertices: vertex.run(&VertexBench::passthrough(&text)).unwrap(),
            wave_size,
        }
    }

    pub fn run_shader(&self, shader: &FragmentShader) -> Result<Vec<Option<Fragment>>, Fault> {
        let quad = |(index, &coverage): (usize, &u32)| Quad {
            x: 2 * index as u32,
            y: 0,
            coverage,
            sample: self.sample,
            attributes: [0, 1, 2].map(|corner| &self.vertices[index / 2 * 3 + corner].attributes[..]),
            primitive_id: index as u32 / 2,
            is_front: index < 2,
            layer: 5,
            ..Quad::default()
        };
        let quads = Vec::from_iter(self.coverage.iter().enumerate().map(quad));
        let quads = Quads { user_sgprs: &self.sgprs, sample_positions: self.sample_positions, quads: &quads };
        let interpolate =
            |_, [x, y]: [f32; 2]| Interpolants { depth: 0.25, inverse_w: 0.5, perspective: [x, y], linear: [y, x] };
        shader.run(&quads, interpolate, &self.memory, &self.config).map(|(quads, _)| quads.concat())
    }

    pub fn run(&self, text: &str) -> Result<Vec<Option<Fragment>>, Fault> {
        let code = for_wave(&format!("s_mov_b32 m0, s16; {text}"), self.wave_size);
        self.run_shader(&FragmentShader::new(self.chip, &code, self.registers).unwrap())
    }

    /// What each pixel that is left has in v4 after `text`.
    pub fn floats(&self, text: &str) -> Vec<f32> {
        let fragments = self.run(&format!("{text}; s_waitcnt 0; exp mrt0 v4, off, off, off done"));
        let fragments = fragments.unwrap_or_else(|fault| panic!("{fault}\n{text}"));
        fragments.iter().flatten().map(|fragment| f32::from_bits(fragment.colors[0].unwrap()[0])).collect()
    }
}
