//! LDS and scratch: the memories that the simulator owns, and that carry poison along.

use super::registers::Vgprs;
use super::wave::Site;
use super::{GARBAGE, Group, Wave, each_lane, lanes, lanes_where, per_lane};
use crate::Hazard;
use crate::alu::{Atomic, Row, Shadowed};
use crate::check::{Access, Space};
use crate::fault::{Result, require, trap};
use crate::inst::{AtomicData, Data, FlatOp, LdsOp, Reg, Transfer};

/// Memory with a poison bit for each of its bits. Callers check bounds and alignment.
#[derive(Default)]
pub struct Shadow {
    values: Vec<u32>,
    poison: Vec<u32>,
}

impl Shadow {
    pub fn reset(&mut self, bytes: usize, poisoned: bool) -> Result {
        for (plane, fill) in [(&mut self.values, GARBAGE), (&mut self.poison, if poisoned { u32::MAX } else { 0 })] {
            plane.clear();
            require!(plane.try_reserve_exact(bytes / 4).is_ok(), OutOfMemory, "there is no room for {bytes} bytes");
            plane.resize(bytes / 4, fill);
        }
        Ok(())
    }

    pub fn dword(&self, address: usize) -> Shadowed {
        Shadowed { value: self.values[address / 4].into(), poison: self.poison[address / 4].into() }
    }

    /// Lanes in `active` but not in `in_range` load zero and store nothing.
    #[inline(always)]
    pub fn transfer(
        &mut self,
        transfer: Transfer,
        addresses: &Row,
        [active, in_range]: [u32; 2],
        vgprs: &mut Vgprs,
        loaded: &mut [Row; 4],
    ) {
        match transfer {
            Transfer::Load(data) => self.load(data, addresses, [active, in_range], vgprs, loaded),
            Transfer::Store(data) => self.store(data, addresses, in_range, vgprs),
            Transfer::Atomic(atomic) => {
                for lane in lanes(active) {
                    let old = if in_range >> lane & 1 != 0 {
                        self.atomic(atomic, addresses[lane], lane, vgprs)
                    } else {
                        Shadowed::default()
                    };
                    if let Some(dst) = atomic.returns {
                        vgprs.set(dst, atomic.dwords, lane, old);
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn load(
        &self,
        data: Data,
        addresses: &Row,
        [active, in_range]: [u32; 2],
        vgprs: &mut Vgprs,
        loaded: &mut [Row; 4],
    ) {
        if active != in_range {
            *loaded = Default::default();
        }
        let is_tainted = match data.dwords() {
            1 => self.gather::<1>(addresses, in_range, loaded),
            2 => self.gather::<2>(addresses, in_range, loaded),
            3 => self.gather::<3>(addresses, in_range, loaded),
            _ => self.gather::<4>(addresses, in_range, loaded),
        };
        let extract = |word: u32, lane: usize| data.extend(word >> (addresses[lane] % 4 * 8));
        if data.bytes < 4 {
            loaded[0] = per_lane(|lane| extract(loaded[0][lane], lane));
        }
        for (i, row) in loaded[..data.dwords()].iter().enumerate() {
            vgprs.write(data.reg.plus(i), data.part, active, row);
            if is_tainted {
                let mut poison = [0; 32];
                lanes(in_range)
                    .for_each(|lane| poison[lane] = extract(self.poison[addresses[lane] as usize / 4 + i], lane));
                vgprs.taint(data.reg.plus(i), data.part, active, &poison);
            }
        }
    }

    /// Returns whether any of the dwords has poison.
    #[inline(always)]
    fn gather<const DWORDS: usize>(&self, addresses: &Row, active: u32, loaded: &mut [Row; 4]) -> bool {
        let (values, poison) = (&self.values[..], &self.poison[..self.values.len()]);
        let mut seen = 0;
        each_lane(active, |lane| {
            let first = addresses[lane] as usize / 4;
            let (values, poison) = (&values[first..first + DWORDS], &poison[first..first + DWORDS]);
            for i in 0..DWORDS {
                loaded[i][lane] = values[i];
                seen |= poison[i];
            }
        });
        seen != 0
    }

    #[inline(always)]
    fn store(&mut self, data: Data, addresses: &Row, active: u32, vgprs: &Vgprs) {
        let (bits, from) = (data.bits(), data.part.shift());
        for i in 0..data.dwords() {
            let reg = data.reg.plus(i);
            let (values, poison) =
                (vgprs.row(reg), if vgprs.tainted(reg) & active == 0 { [0; 32] } else { vgprs.poison(reg) });
            for (plane, new) in [(&mut self.values[..], values), (&mut self.poison[..], &poison)] {
                if data.bytes >= 4 {
                    each_lane(active, |lane| plane[addresses[lane] as usize / 4 + i] = new[lane]);
                    continue;
                }
                for lane in lanes(active) {
                    let (word, to) = (&mut plane[addresses[lane] as usize / 4], addresses[lane] % 4 * 8);
                    *word = *word & !(bits << to) | (new[lane] >> from & bits) << to;
                }
            }
        }
    }

    /// Returns the old contents.
    fn atomic(&mut self, atomic: AtomicData, address: u32, lane: usize, vgprs: &Vgprs) -> Shadowed {
        let words = address as usize / 4..address as usize / 4 + atomic.dwords;
        let join =
            |plane: &[u32]| plane[words.clone()].iter().rev().fold(0, |high, &word| high << 32 | u64::from(word));
        let operand = |reg: Reg| vgprs.get(reg, atomic.dwords, lane);
        let old = Shadowed { value: join(&self.values), poison: join(&self.poison) };
        let (value, second) = (operand(atomic.value), atomic.second.map(operand).unwrap_or_default());
        let new = atomic.op.apply(old.value, value.value, second.value, atomic.dwords);
        // Masking is how a byte gets into a word whose other bytes may be unwritten.
        let poison = match atomic.op {
            _ if old.poison | value.poison | second.poison == 0 => 0,
            Atomic::Swap | Atomic::And | Atomic::Or | Atomic::Xor | Atomic::MaskOr => {
                let filled = |filling: u32| {
                    let [old, value, second] =
                        [(old, 1), (value, 2), (second, 4)].map(|(x, bit)| x.filled(filling & bit != 0));
                    atomic.op.apply(old, value, second, atomic.dwords)
                };
                (0..8).fold(0, |changed, filling| changed | filled(filling) ^ new)
            }
            _ => u64::MAX,
        };
        for (i, index) in words.enumerate() {
            (self.values[index], self.poison[index]) = ((new >> (32 * i)) as u32, (poison >> (32 * i)) as u32);
        }
        old
    }
}

/// The lanes whose access fits in `size` bytes. Misalignment always faults, and so does overrunning if `strict`.
#[inline(always)]
fn check_addresses(addresses: &Row, active: u32, bytes: u32, alignment: u32, size: u32, strict: bool) -> Result<u32> {
    let misaligned = lanes_where(|lane| addresses[lane] & (alignment - 1) != 0);
    let end = (size + 1).saturating_sub(bytes);
    let outside = lanes_where(|lane| addresses[lane] >= end);
    if let Some(lane) = lanes(active & (misaligned | if strict { outside } else { 0 })).next() {
        let address = addresses[lane];
        require!(
            misaligned >> lane & 1 == 0,
            Access,
            "lane {lane}'s address {address:#x} is not a multiple of {alignment}"
        );
        return trap!(Access, "lane {lane}'s {bytes} bytes at {address:#x} are outside the {size} bytes declared");
    }
    Ok(active & !outside)
}

impl<'a> Wave<'a> {
    #[inline(always)]
    pub(super) fn lds(&mut self, op: &LdsOp, at: Site<'a>, group: &mut Group<'a>) -> Result {
        let vgprs = &mut self.halves[at.half];
        let base = *vgprs.clean(op.address, u32::MAX, at.lanes, "an address")?;
        let size = self.code.setup.lds_bytes;
        for &(offset, transfer) in &op.transfers {
            let addresses = per_lane(|lane| base[lane].wrapping_add(offset));
            let bytes = transfer.bytes() as u32;
            let lanes = check_addresses(&addresses, at.lanes, bytes, bytes.next_power_of_two(), size, self.is_strict)?;
            let access = || Access { lanes, addresses: per_lane(|lane| addresses[lane].into()), bytes: bytes.into() };
            let releases = &mut group.releases[Space::Lds as usize];
            match transfer {
                Transfer::Load(_) => releases.load(self.index, access)?,
                Transfer::Store(_) => releases.store(self.index, at.inst, self.waits.progress(Space::Lds), access),
                Transfer::Atomic(_) => {}
            }
            group.lds.transfer(transfer, &addresses, [at.lanes, lanes], vgprs, &mut group.loaded);
        }
        Ok(())
    }

    pub(super) fn scratch(&mut self, op: &FlatOp, at: Site, group: &mut Group) -> Result {
        let vgprs = &mut self.halves[at.half];
        let base = op.base.map_or(Ok(0), |base| self.scalars.clean(base, "an address"))? as u32;
        let uniform = base.wrapping_add_signed(op.offset);
        let own = op.address.map_or(Ok(&[0; 32]), |reg| vgprs.clean(reg, u32::MAX, at.lanes, "an address"))?;
        if op.base.is_some() && lanes(at.lanes).any(|lane| own[lane] % 4 + uniform % 4 >= 4) {
            Hazard::ScratchCarry.raise(group.config, format_args!("the VGPR and SGPR offsets carry out of bit 1"))?;
        }
        let offsets = per_lane(|lane| own[lane].wrapping_add(uniform));
        let (bytes, size) = (op.transfer.bytes() as u32, self.code.setup.scratch_bytes_per_lane);
        check_addresses(&offsets, at.lanes, bytes, bytes.min(4), size, true)?;
        let addresses = per_lane(|lane| offsets[lane].wrapping_add((32 * at.half + lane) as u32 * size));
        self.scratch.transfer(op.transfer, &addresses, [at.lanes; 2], vgprs, &mut group.loaded);
        Ok(())
    }
}
