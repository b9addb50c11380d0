//! The parts of the workspace whose size is known only after register allocation.

use super::assembler::Arg;
use super::code::{Convention, Program};
use super::isa::R14;
use super::workspace::{self, SCALAR_SLOTS};
use crate::codegen::code::File;
use crate::codegen::regalloc::Usage;
use crate::ir::Info;

/// The files in the order of their slots. Scalars come first, to get short displacements.
pub const FILES: [File; 3] = [File::Scalar, File::Mask, File::Vector];

#[derive(Clone, Copy, Default)]
struct Area {
    start: u32,
    slot_bytes: u32,
    slots: u32,
}

pub struct Frames {
    areas: [Area; 3],
    /// From R15: where R14 points for the first wave.
    pub first: u32,
    pub stride: u32,
    /// One for each wave if there are barriers; otherwise the waves take turns in one.
    pub count: u32,
    pub bounce: u32,
    pub workspace_bytes: u32,
}

impl Frames {
    /// `usage` is in the order of `FILES`.
    pub fn new(program: &Program, info: &Info, usage: &[Usage; 3]) -> Self {
        let (mut areas, mut end) = ([Area::default(); 3], SCALAR_SLOTS as u32);
        for (file, usage) in FILES.into_iter().zip(usage) {
            let slot_bytes = if file == File::Vector { program.geometry.register_bytes() } else { 8 };
            let start = end.next_multiple_of(slot_bytes);
            areas[file as usize] = Area { start, slot_bytes, slots: usage.slots };
            end = start + slot_bytes * (usage.slots + if program.saves_registers() { usage.registers } else { 0 });
        }
        let is_routine = program.convention == Convention::Routine;
        let start =
            if is_routine { workspace::ROUTINE_FRAME as u32 } else { program.invariants_end.next_multiple_of(64) };
        let lanes = program.geometry.lanes();
        let scratch = workspace::scratch_bytes(info, lanes);
        // An odd number of cache lines spreads the waves' frames over all the cache's sets.
        let stride = (scratch + end).next_multiple_of(64) | 64;
        let count = if program.has_barrier { info.invocations().div_ceil(lanes) } else { 1 };
        let bounce = start + stride * count;
        let workspace_bytes = (bounce + program.bounce_bytes).max(program.reach).next_multiple_of(64);
        Self { areas, first: start + scratch, stride, count, bounce, workspace_bytes }
    }

    pub fn slot(&self, file: File, slot: u32) -> Arg {
        let area = self.areas[file as usize];
        Arg::at(R14, (area.start + slot * area.slot_bytes) as i32)
    }

    /// Where a register waits during a barrier or a call.
    pub fn saved(&self, file: File, register: u32) -> Arg {
        self.slot(file, self.areas[file as usize].slots + register)
    }
}
