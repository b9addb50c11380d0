//! From allocated code to bytes. Each step takes a list of lines and leaves one.
//!
//! The steps are not inlined: in one function, their loops would keep their variables on the stack.

mod delays;
mod dual;
mod encode;
mod expand;
mod hazards;
mod jumps;
mod line;
mod listing;
mod priority;
mod shorten;
mod synchronize;
mod waits;

use super::Shader;
use super::chip::Chip;
use super::isa::Instr;
use crate::Stage;
use crate::codegen::code::Function;
use crate::support::List;
use encode::Encoder;
use jumps::Jumps;
use line::{CODES, Field};

pub use expand::Spills;
pub use line::Line;
pub use listing::Listing;

/// Bytes that are left between a fragment shader and its tables; the longest epilog takes less.
const EPILOG_ROOM: usize = 1280;

#[derive(Default)]
pub struct Finisher {
    pub lines: List<Line>,
    spare: List<Line>,
    labels: List<u32>,
    is_loop: List<bool>,
    jumps: Jumps,
    encoder: Encoder,
}

impl Finisher {
    /// Returns the code, padded, and its size without the padding. The tables are to follow it.
    pub fn run(&mut self, code: &Function<Instr>, spills: &Spills, chip: &Chip, shader: &Shader) -> (List<u8>, usize) {
        let wave_size = shader.info.wave_size;
        let Self { lines, spare, labels, is_loop, jumps, encoder } = self;
        let blocks = expand::run(code, spills, lines);
        jumps.tidy(lines, blocks);
        jumps.find_loops(lines, blocks, is_loop);
        if wave_size == 32 {
            dual::pair(lines);
        }
        synchronize::run(lines, is_loop, chip, shader, spare);
        std::mem::swap(lines, spare);
        if chip.needs_export_priority && shader.info.stage != Stage::Compute {
            priority::lower_after_exports(lines);
        }
        let label_count = jumps::lengthen([lines, spare], blocks, wave_size, labels);
        encoder.run(lines, label_count, if shader.plan.has_epilog() { EPILOG_ROOM } else { 0 }, labels)
    }
}
