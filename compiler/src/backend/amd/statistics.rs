//! A binary's statistics, counted as RADV counts them.

use super::finish::Line;
use super::resources::{self, Taken};
use crate::backend::amd::chip::Chip;
use crate::backend::amd::isa::{Family, Mnemonic, flag};
use crate::ir::Info;
use crate::{Result, Statistics};

/// How many of them, from the first, add up over the parts of a shader.
const SUMS: usize = 7;
pub const CODE_SIZE: usize = 1;

pub fn of(chip: &Chip, info: &Info, lines: &[Line], taken: &Taken) -> Result<Statistics> {
    let ([instructions, valu, salu, vmem, smem, branches], vgprs) =
        (count_instructions(lines), taken.vectors.registers);
    let statistics = [
        instructions,
        taken.code_size,
        valu,
        salu,
        vmem,
        smem,
        branches,
        taken.scalars.taken,
        resources::allocated_vgprs(chip, info, vgprs).min(256),
        taken.scalars.spilled,
        taken.vectors.spilled,
        resources::allocated_scratch(info, taken.scratch_bytes)?,
        resources::allocated_lds(info),
        resources::waves_per_simd(chip, info, vgprs) * info.wave_size / 32,
    ];
    Ok(Statistics(statistics.map(u64::from)))
}

/// Of two parts that run one after the other. The last, occupancy, is that of the greedier.
pub fn joined(a: Statistics, b: Statistics) -> Statistics {
    Statistics(std::array::from_fn(|n| match n {
        ..SUMS => a.0[n] + b.0[n],
        _ if n + 1 == a.0.len() => a.0[n].min(b.0[n]),
        _ => a.0[n].max(b.0[n]),
    }))
}

/// All instructions, then VALU, SALU, VMEM, SMEM and branches. A VOPD is one instruction.
fn count_instructions(lines: &[Line]) -> [u32; 6] {
    let mut counts = [0; Family::COUNT];
    for line in lines {
        let only_orders = matches!(line.op(), Mnemonic::s_waitcnt_vscnt | Mnemonic::gl0_inv | Mnemonic::gl1_inv);
        let family = if only_orders { Family::Program } else { line.op().family() };
        counts[family as usize] += u32::from(!line.instr.has(flag::DUAL));
    }
    let of = |family: Family| counts[family as usize];
    let all = counts.iter().sum::<u32>() - of(Family::Pseudo);
    [all, of(Family::Valu), of(Family::Salu), of(Family::Vmem), of(Family::Smem), of(Family::Branch)]
}
