//! How a stage gives a wave what the hardware would at its start.

use super::{Wave, per_lane};
use crate::check::Helpers;
use crate::inst::{Part, Reg};

impl Wave<'_> {
    pub fn set_sgprs(&mut self, first: usize, values: impl IntoIterator<Item = u32>) {
        (first as u16..).zip(values).for_each(|(number, value)| self.scalars.set_clean(Reg(number), value));
    }

    /// Only as many as RSRC2 counts arrive.
    pub fn set_user_sgprs(&mut self, first: usize, values: &[u32]) {
        self.set_sgprs(first, values.iter().copied().take(self.code.setup.user_sgprs));
    }

    pub fn set_exec(&mut self, lanes: u64) {
        self.set_sgprs(Reg::EXEC.number(), [lanes as u32, (lanes >> 32) as u32]);
    }

    /// Starts a fragment wave with these lanes on. The rest of their quads are helpers.
    pub fn set_covered(&mut self, lanes: u64) {
        self.set_exec(lanes);
        self.helpers = Helpers::new(lanes);
    }

    /// `value` is asked only about `lanes`.
    pub fn set_vgpr(&mut self, number: u32, lanes: u64, value: impl Fn(usize) -> u32) {
        for (half, vgprs) in self.halves.iter_mut().enumerate() {
            let lanes = (lanes >> (32 * half)) as u32;
            let row = per_lane(|lane| if lanes >> lane & 1 != 0 { value(32 * half + lane) } else { 0 });
            vgprs.write(Reg::vgpr(number), Part::Word, lanes, &row);
        }
    }
}
