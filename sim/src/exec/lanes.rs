//! Moves between lanes, and between registers chosen at run time.

use super::vector::Workspace;
use super::wave::Site;
use super::{Wave, lanes, per_lane};
use crate::alu::{Row, Shadowed};
use crate::check::Use;
use crate::fault::{Result, require};
use crate::inst::{Dpp, Exchange, IndexedMove, LaneOp, Origin, Part, Pattern, Permute, Reg, Scalar, Unit};

impl Wave<'_> {
    pub(super) fn lane_op(&mut self, op: &LaneOp, work: &mut Workspace) -> Result {
        let wave_size = 32 * self.halves.len();
        let selected =
            |lane: Shadowed| (lane.value as usize % wave_size, !(lane.poison as usize).is_multiple_of(wave_size));
        match *op {
            LaneOp::Nop => {}
            LaneOp::Read { dst, src, lane } => {
                // With EXEC zero this gives 64, which selects lane 0.
                let first_active = Shadowed::clean(self.exec().trailing_zeros().into());
                let (lane, is_unknown) = selected(lane.map_or(first_active, |lane| self.scalars.get(lane)));
                let value = self.halves[lane / 32].get(src, 1, lane % 32);
                let is_excused = !self.is_strict && self.exec() >> lane & 1 == 0;
                let poison = match () {
                    _ if is_unknown => u64::MAX,
                    _ if is_excused => 0,
                    _ => value.poison,
                };
                self.scalars.set(dst, 1, Shadowed { poison, ..value })?;
            }
            LaneOp::Write { dst, value, lane } => {
                let (lane, is_unknown) = selected(self.scalars.get(lane));
                self.halves[lane / 32].set(dst, 1, lane % 32, self.scalars.get(value));
                if is_unknown {
                    self.halves.iter_mut().for_each(|vgprs| vgprs.taint(dst, Part::Word, u32::MAX, &[u32::MAX; 32]));
                }
            }
            LaneOp::Permute16 { ref mov, selects: [low, high], across, fetch_inactive, bound_control } => {
                let selects =
                    self.scalars.clean(low, "a lane select")? | self.scalars.clean(high, "a lane select")? << 32;
                let from = per_lane(|lane| {
                    (selects >> (lane % 16 * 4) & 15) as u8 | (lane as u8 ^ u8::from(across) << 4) & 16
                });
                let dpp = Dpp { from, enabled: u64::MAX, fetch_inactive, bound_control, exchange: Exchange::Wide };
                self.vector(std::slice::from_ref(mov), Some(&dpp), work)?;
            }
            // In wave32 it does nothing.
            LaneOp::SwapHalves { dst, src } => {
                if self.halves.len() == 2 {
                    let rows = [1, 0].map(|half| (*self.halves[half].row(src), self.exchanged_poison(half, src)));
                    for (half, (values, poison)) in rows.iter().enumerate() {
                        self.write_active(half, dst, values, poison);
                    }
                }
            }
        }
        Ok(())
    }

    /// A shader may read another lane that its own control flow has kept from writing.
    fn exchanged_poison(&self, half: usize, reg: Reg) -> Row {
        if self.is_strict { self.halves[half].poison(reg) } else { [0; 32] }
    }

    fn write_active(&mut self, half: usize, dst: Reg, values: &Row, poison: &Row) {
        let lanes = self.scalars.exec(half);
        self.halves[half].write(dst, Part::Word, lanes, values);
        if *poison != [0; 32] {
            self.halves[half].taint(dst, Part::Word, lanes, poison);
        }
    }

    /// These stay within 32 lanes in wave64 too. A lane with no active source gets zero.
    pub(super) fn permute(&mut self, op: &Permute, at: Site) {
        let vgprs = &self.halves[at.half];
        let targets =
            |address: Reg, offset: u32| per_lane(|lane| (vgprs.row(address)[lane].wrapping_add(offset) / 4 % 32) as u8);
        let unknown = |address: Reg| vgprs.poison(address).map(|poison| poison & 0x7f != 0);
        let (from, unknown) = match op.pattern {
            Pattern::Swizzle(from) => (from, [false; 32]),
            Pattern::Gather { address, offset } => (targets(address, offset), unknown(address)),
            Pattern::Scatter { address, offset } => {
                let (to, unknown, mut from) = (targets(address, offset), unknown(address), [Dpp::NOWHERE; 32]);
                lanes(at.lanes).for_each(|lane| from[usize::from(to[lane])] = lane as u8);
                (from, [lanes(at.lanes).any(|lane| unknown[lane]); 32])
            }
        };
        let is_active = |lane: u8| at.lanes.unbounded_shr(lane.into()) & 1 != 0;
        let gather = |row: &Row| from.map(|lane| if is_active(lane) { row[usize::from(lane)] } else { 0 });
        let (values, poison) = (gather(vgprs.row(op.src)), gather(&self.exchanged_poison(at.half, op.src)));
        self.write_active(
            at.half,
            op.dst,
            &values,
            &per_lane(|lane| if unknown[lane] { u32::MAX } else { poison[lane] }),
        );
    }

    pub(super) fn indexed_move(&mut self, op: &IndexedMove, unit: Unit) -> Result {
        let index = self.scalars.clean(Scalar::Word(Reg::M0), "a register index")? as usize;
        let place = |reg: Reg, is_indexed: bool, how: Use| -> Result<Reg> {
            if !is_indexed {
                return Ok(reg);
            }
            let count = if reg.is_vgpr() { self.code.setup.vgprs as usize } else { Reg::VCC.number() };
            require!(
                reg.number() + index + op.dwords <= count,
                Register,
                "{reg} plus {index} is past the last register"
            );
            (0..op.dwords).try_for_each(|i| self.waits.check_register(reg.plus(index + i), how))?;
            Ok(reg.plus(index))
        };
        let dst = place(op.dst, op.index_dst, Use::Write(unit))?;
        let src = match op.src {
            Origin::Vgpr(reg) => Origin::Vgpr(place(reg, op.index_src, Use::Read)?),
            Origin::Scalar(Scalar::Word(reg)) => Origin::Scalar(Scalar::Word(place(reg, op.index_src, Use::Read)?)),
            Origin::Scalar(Scalar::Pair(reg)) => Origin::Scalar(Scalar::Pair(place(reg, op.index_src, Use::Read)?)),
            constant => constant,
        };
        for half in 0..self.halves.len() {
            let (values, poison) = match src {
                Origin::Scalar(scalar) if !dst.is_vgpr() => {
                    return self.scalars.set(dst, op.dwords, self.scalars.get(scalar));
                }
                Origin::Scalar(scalar) => {
                    let Shadowed { value, poison } = self.scalars.get(scalar);
                    ([value as u32; 32], [poison as u32; 32])
                }
                Origin::Vgpr(reg) => (*self.halves[half].row(reg), self.halves[half].poison(reg)),
            };
            self.write_active(half, dst, &values, &poison);
        }
        Ok(())
    }
}
