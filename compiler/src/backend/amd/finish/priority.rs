//! gfx115x can hang unless a wave that has exported gives way to those that still have to.

use super::Line;
use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::operand::{NULL, scalar};
use crate::support::List;

const WORKING: u32 = 2;
const GIVING_WAY: u32 = 0;

pub fn lower_after_exports(lines: &mut List<Line>) {
    let [raise, lower] = [WORKING, GIVING_WAY].map(|priority| Line::new(s_setprio.with(priority), &[]));
    let (wait, nop) = (Line::new(s_waitcnt_expcnt, &[scalar(NULL, 1)]), Line::new(s_nop, &[]));
    let old = std::mem::take(lines);
    lines.push(raise);
    for (at, &line) in old.iter().enumerate() {
        lines.push(line);
        match (line.op(), old.get(at + 1).map(Line::op)) {
            (exp, Some(exp)) => {}
            (exp, Some(s_endpgm)) => lines.extend([lower, nop, nop]),
            (exp, _) => lines.extend([lower, wait, nop, nop, raise]),
            _ => {}
        }
    }
}
