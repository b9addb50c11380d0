//! `buffer_*` and `tbuffer_*`: raw and formatted access through a descriptor.

use super::global::Targets;
use super::image::{load_texel, store_texel, write_channels};
use super::ring::RING_ADDRESS;
use super::wave::Site;
use super::{Group, Wave, lanes, per_lane};
use crate::fault::{Result, require};
use crate::inst::{BufferAction, BufferOp, Reg};
use crate::texture::{BufferDescriptor, View};

impl<'a> Wave<'a> {
    #[inline(always)]
    pub(super) fn buffer(&mut self, op: &BufferOp, at: Site<'a>, group: &mut Group<'a>) -> Result {
        let buffer = BufferDescriptor::new(self.scalars.descriptor(op.descriptor)?);
        buffer.check_supported()?;
        match op.action {
            BufferAction::Raw(transfer) => {
                let targets = self.targets(op, &buffer, transfer.bytes() as u64, at)?;
                if buffer.address == RING_ADDRESS {
                    return self.store_to_ring(transfer, buffer.stride, &targets, at, group);
                }
                self.transfer(transfer, op.is_coherent, &targets, at, group)
            }
            _ => self.formatted(op, &buffer, at, group),
        }
    }

    #[inline(always)]
    fn targets(&self, op: &BufferOp, buffer: &BufferDescriptor, bytes: u64, at: Site) -> Result<Targets> {
        let row = |reg: Option<Reg>| {
            reg.map_or(Ok(&[0; 32]), |reg| self.halves[at.half].clean(reg, u32::MAX, at.lanes, "an address"))
        };
        let (index, voffset, soffset) =
            (row(op.index)?, row(op.voffset)?, self.scalars.clean(op.soffset, "an offset")?);
        // The sum does not wrap, so an offset that was folded into the immediate across a wrap is out of range.
        let offset = |lane: usize| u64::from(voffset[lane]) + u64::from(op.offset);
        let (start, stride) = (buffer.address.wrapping_add(soffset), u64::from(buffer.stride));
        let addresses = match buffer.swizzle {
            None => per_lane(|lane| start.wrapping_add(u64::from(index[lane]) * stride + offset(lane))),
            Some(swizzle) => {
                let element = swizzle.element_bytes;
                let fits = lanes(at.lanes).all(|lane| offset(lane) % element + bytes <= element);
                require!(
                    fits && stride % element == 0,
                    Access,
                    "it does not keep to swizzled elements of {element} bytes"
                );
                per_lane(|lane| start.wrapping_add(swizzle.offset(stride, index[lane].into(), offset(lane))))
            }
        };
        let (records, limit) = buffer.limits(soffset);
        // Each dword is checked alone.
        let unit = !(bytes.min(4) as u32 - 1);
        let room = |lane: usize| limit.saturating_sub(voffset[lane]).saturating_sub(op.offset).min(bytes as u32) & unit;
        Ok(Targets { addresses, bytes: per_lane(|lane| if u64::from(index[lane]) < records { room(lane) } else { 0 }) })
    }

    fn formatted(&mut self, op: &BufferOp, buffer: &BufferDescriptor, at: Site, group: &mut Group) -> Result {
        let view = op.format.map_or_else(|| View::new(buffer.format, buffer.selects), View::typed)?;
        let bytes = view.format.bytes();
        let targets = self.targets(op, buffer, bytes as u64, at)?;
        let vgprs = &mut self.halves[at.half];
        for lane in lanes(at.lanes) {
            let address = (targets.bytes[lane] as usize == bytes).then_some(targets.addresses[lane]);
            match op.action {
                BufferAction::FormatLoad(channels) => {
                    let texel = view.select(load_texel(view, address, &mut group.bus)?);
                    write_channels(channels, texel, view.format.is_integer(), lane, vgprs);
                }
                BufferAction::FormatStore(channels) => {
                    store_texel(view, address, channels, lane, vgprs, &mut group.bus)?
                }
                BufferAction::Raw(_) => {}
            }
        }
        Ok(())
    }
}
