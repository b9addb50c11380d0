//! `global_*`, and the moves between registers and host memory that buffers and images share with it.

use super::bus::Bus;
use super::registers::Vgprs;
use super::wave::Site;
use super::{Group, Wave, lanes, lanes_where, per_lane};
use crate::alu::{Row, Shadowed};
use crate::check::{Access, Space};
use crate::fault::Result;
use crate::inst::{AtomicData, FlatOp, Transfer};

/// Where each lane's data is, and how many of its bytes are in range.
pub struct Targets {
    pub addresses: [u64; 32],
    pub bytes: Row,
}

impl<'a> Wave<'a> {
    #[inline(always)]
    pub(super) fn global(&mut self, op: &FlatOp, at: Site<'a>, group: &mut Group<'a>) -> Result {
        let vgprs = &self.halves[at.half];
        let word = |i: usize| {
            op.address.map_or(Ok(&[0; 32]), |reg| vgprs.clean(reg.plus(i), u32::MAX, at.lanes, "an address"))
        };
        let (base, high) = match op.base {
            Some(base) => (self.scalars.clean(base, "an address")?, &[0; 32]),
            None => (0, word(1)?),
        };
        let (base, low) = (base.wrapping_add_signed(op.offset.into()), word(0)?);
        let addresses = per_lane(|lane| base.wrapping_add(u64::from(low[lane]) | u64::from(high[lane]) << 32));
        let targets = Targets { addresses, bytes: [op.transfer.bytes() as u32; 32] };
        self.transfer(op.transfer, op.is_coherent, &targets, at, group)
    }

    #[inline(always)]
    pub(super) fn transfer(
        &mut self,
        transfer: Transfer,
        is_coherent: bool,
        targets: &Targets,
        at: Site<'a>,
        group: &mut Group<'a>,
    ) -> Result {
        let Group { bus, loaded, releases, visibility, written, .. } = group;
        let (vgprs, releases) = (&mut self.halves[at.half], &mut releases[Space::Global as usize]);
        let whole = at.lanes & lanes_where(|lane| targets.bytes[lane] as usize == transfer.bytes());
        let access = || Access { lanes: whole, addresses: targets.addresses, bytes: transfer.bytes() as u64 };
        if self.is_strict && !matches!(transfer, Transfer::Load(_)) {
            written.record(&targets.addresses, whole, transfer.bytes() / 4);
        }
        match transfer {
            _ if !visibility.is_tracked() => {}
            Transfer::Load(_) if is_coherent => {}
            Transfer::Load(_) => visibility.check_cached_load(self.index, &access())?,
            _ => visibility.store(self.index, &access()),
        }
        match transfer {
            Transfer::Load(data) => {
                releases.load(self.index, access)?;
                match data.bytes {
                    1 => load::<1>(bus, targets, whole, loaded),
                    2 => load::<2>(bus, targets, whole, loaded),
                    4 => load::<4>(bus, targets, whole, loaded),
                    8 => load::<8>(bus, targets, whole, loaded),
                    12 => load::<12>(bus, targets, whole, loaded),
                    _ => load::<16>(bus, targets, whole, loaded),
                }?;
                for lane in lanes(at.lanes & !whole) {
                    loaded.iter_mut().for_each(|row| row[lane] = 0);
                    bus.load(targets.addresses[lane], targets.bytes[lane] as usize, |i, word| loaded[i][lane] = word)?;
                }
                if data.signed {
                    loaded[0] = per_lane(|lane| data.extend(loaded[0][lane]));
                }
                for (i, row) in loaded[..data.dwords()].iter().enumerate() {
                    vgprs.write(data.reg.plus(i), data.part, at.lanes, row);
                }
            }
            Transfer::Store(data) => {
                releases.store(self.index, at.inst, self.waits.progress(Space::Global), access);
                let (mut rows, shift) = ([&[0; 32]; 4], data.part.shift());
                for (i, row) in rows[..data.dwords()].iter_mut().enumerate() {
                    let stored = at.lanes & lanes_where(|lane| targets.bytes[lane] > 4 * i as u32);
                    *row = vgprs.clean(data.reg.plus(i), data.bits() << shift, stored, "stored data")?;
                }
                for lane in lanes(at.lanes) {
                    bus.store(targets.addresses[lane], targets.bytes[lane] as usize, |i| rows[i][lane] >> shift)?;
                }
            }
            Transfer::Atomic(data) => {
                for lane in lanes(at.lanes) {
                    atomic(data, (whole >> lane & 1 != 0).then_some(targets.addresses[lane]), lane, vgprs, bus)?;
                }
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn load<const BYTES: usize>(bus: &mut Bus, targets: &Targets, active: u32, loaded: &mut [Row; 4]) -> Result {
    // A copy lives in registers, where the compiler would reload the original after every atomic access.
    let mut own = bus.clone();
    for lane in lanes(active) {
        own.load(targets.addresses[lane], BYTES, |i, word| loaded[i][lane] = word)?;
    }
    *bus = own;
    Ok(())
}

/// One lane's atomic. Without an address it is out of range, and returns zero.
pub fn atomic(data: AtomicData, address: Option<u64>, lane: usize, vgprs: &mut Vgprs, bus: &mut Bus) -> Result {
    let mut old = 0;
    if let Some(address) = address {
        let mut operands = [0; 2];
        for (operand, first) in operands.iter_mut().zip(std::iter::once(data.value).chain(data.second)) {
            for i in 0..data.dwords {
                *operand |= u64::from(vgprs.clean(first.plus(i), u32::MAX, 1 << lane, "an atomic's operand")?[lane])
                    << (32 * i);
            }
        }
        old = bus.atomic(address, data.op, data.dwords, operands)?;
    }
    if let Some(dst) = data.returns {
        vgprs.set(dst, data.dwords, lane, Shadowed::clean(old));
    }
    Ok(())
}
