//! `image_*`, and the moves between channels and texels that formatted buffer access shares with it.

use smallvec::SmallVec;

use super::bus::Bus;
use super::global::atomic;
use super::registers::Vgprs;
use super::wave::Site;
use super::{Wave, lanes};
use crate::alu::Rounding;
use crate::alu::real::{narrow, widen};
use crate::fault::{Result, require};
use crate::inst::{Channels, ImageAction, ImageOp, Part};
use crate::texture::{Image, Request, Sampler, Texel, View};

impl Wave<'_> {
    pub(super) fn image(&mut self, op: &ImageOp, at: Site, bus: &mut Bus) -> Result {
        let image = Image::new(self.scalars.descriptor(op.descriptor)?)?;
        let (vgprs, view) = (&mut self.halves[at.half], image.view);
        for &reg in &op.address {
            vgprs.clean(reg, u32::MAX, at.lanes, "an image address")?;
        }
        if !matches!(op.action, ImageAction::Size(_)) {
            image.check_dim(op.dim)?;
        }
        for lane in lanes(at.lanes) {
            let operands: SmallVec<[u32; 12]> = op.address.iter().map(|&reg| vgprs.row(reg)[lane]).collect();
            let (channels, texel) = match op.action {
                ImageAction::Load(channels) => {
                    (channels, view.select(load_texel(view, image.locate(op.dim, &operands), bus)?))
                }
                ImageAction::Store(channels) => {
                    store_texel(view, image.locate(op.dim, &operands), channels, lane, vgprs, bus)?;
                    continue;
                }
                ImageAction::Atomic(data) => {
                    let address = image.locate(op.dim, &operands);
                    let bytes = view.format.bytes();
                    require!(
                        address.is_none() || bytes == 4 * data.dwords,
                        Operand,
                        "the image's texels have {bytes} bytes"
                    );
                    atomic(data, address, lane, vgprs, bus)?;
                    continue;
                }
                ImageAction::Size(channels) => {
                    write_channels(channels, image.query(op.dim, operands[0]), true, lane, vgprs);
                    continue;
                }
                ImageAction::Sample(channels, sampling) => {
                    let sampler = Sampler::new(self.scalars.descriptor(sampling.sampler)?)?;
                    let request = Request::new(op.dim, sampling, &operands);
                    (channels, sampler.sample(&image, &request, &mut |address| load_texel(view, Some(address), bus))?)
                }
            };
            write_channels(channels, texel, view.format.is_integer(), lane, vgprs);
        }
        Ok(())
    }
}

/// Without an address the texel is out of range, and all its channels are zero.
pub fn load_texel(view: View, address: Option<u64>, bus: &mut Bus) -> Result<Texel> {
    let Some(address) = address else { return Ok([0; 4]) };
    let mut bits = 0;
    bus.load(address, view.format.bytes(), |i, word| bits |= u128::from(word) << (32 * i))?;
    Ok(view.format.decode(bits))
}

pub fn write_channels(channels: Channels, texel: Texel, is_integer: bool, lane: usize, vgprs: &mut Vgprs) {
    for (channel, reg, part) in channels.places() {
        let is_narrowed = part != Part::Word && !is_integer;
        let value =
            if is_narrowed { narrow(f32::from_bits(texel[channel]), Rounding::Zero, false) } else { texel[channel] };
        vgprs.set_part(reg, part, lane, value);
    }
}

/// Channels that the format lacks may be poison, and those that the instruction lacks are stored as zero.
pub fn store_texel(
    view: View,
    address: Option<u64>,
    channels: Channels,
    lane: usize,
    vgprs: &Vgprs,
    bus: &mut Bus,
) -> Result {
    let Some(address) = address else { return Ok(()) };
    let mut texel = [0; 4];
    for (channel, reg, part) in channels.places() {
        let Some(place) = view.stored_in(channel) else { continue };
        let value = (vgprs.clean(reg, part.bits(), 1 << lane, "stored data")?[lane] & part.bits()) >> part.shift();
        texel[place] = match part {
            Part::Word => value,
            _ if !view.format.is_integer() => widen(value).to_bits(),
            _ if view.format.is_signed() => value as i16 as u32,
            _ => value,
        };
    }
    let bits = view.format.encode(texel);
    bus.store(address, view.format.bytes(), |i| (bits >> (32 * i)) as u32)
}
