//! `image_*`, and the moves between channels and texels that formatted buffer access shares with it.

use super::bus::Bus;
use super::global::atomic;
use super::registers::Vgprs;
use super::wave::Site;
use super::{Wave, lanes, whole_quads};
use crate::alu::Rounding;
use crate::alu::real::{narrow, widen};
use crate::check::check_derivative;
use crate::fault::{Result, require};
use crate::inst::{Channels, ImageAction, ImageOp, Lod, Part, Sampling};
use crate::texture::{Image, Request, Sampler, Texel, View};

impl Wave<'_> {
    pub(super) fn image(&mut self, op: &ImageOp, at: Site, bus: &mut Bus) -> Result {
        let image = Image::new(self.scalars.descriptor(op.descriptor)?)?;
        let (vgprs, view) = (&mut self.halves[at.half], image.view);
        for &(reg, part) in &op.address {
            vgprs.clean(reg, part.bits(), at.lanes, "an image address")?;
        }
        if !matches!(op.action, ImageAction::Size(_)) {
            image.check_dim(op.dim)?;
        }
        let locate = |vgprs: &Vgprs, lane: usize| image.locate(op.dim, operands(op, vgprs, lane, |half| half));
        match op.action {
            ImageAction::Load(channels) => lanes(at.lanes).try_for_each(|lane| {
                let texel = view.select(load_texel(view, locate(vgprs, lane), bus)?);
                write_channels(channels, texel, view.format.is_integer(), lane, vgprs);
                Ok(())
            }),
            ImageAction::Store(channels) => {
                lanes(at.lanes).try_for_each(|lane| store_texel(view, locate(vgprs, lane), channels, lane, vgprs, bus))
            }
            ImageAction::Atomic(data) => lanes(at.lanes).try_for_each(|lane| {
                let (address, bytes) = (locate(vgprs, lane), view.format.bytes());
                require!(
                    address.is_none() || bytes == 4 * data.dwords,
                    Operand,
                    "the image's texels have {bytes} bytes"
                );
                atomic(data, address, lane, vgprs, bus)
            }),
            ImageAction::Size(channels) => {
                for lane in lanes(at.lanes) {
                    let level = operands(op, vgprs, lane, |half| half).next().unwrap_or(0);
                    write_channels(channels, image.query(op.dim, level), true, lane, vgprs);
                }
                Ok(())
            }
            ImageAction::Sample(channels, sampling) => self.sample(op, (channels, sampling), &image, at, bus),
        }
    }

    fn sample(
        &mut self,
        op: &ImageOp,
        (channels, sampling): (Channels, Sampling),
        image: &Image,
        at: Site,
        bus: &mut Bus,
    ) -> Result {
        let sampler = Sampler::new(self.scalars.descriptor(sampling.sampler)?)?;
        if sampling.lod == Lod::Implicit {
            self.check_quads(op, sampling, at)?;
        }
        let (vgprs, view) = (&mut self.halves[at.half], image.view);
        let is_integer = view.format.is_integer() && !sampling.is_query;
        for first in (0..32).step_by(4).filter(|first| at.lanes >> first & 15 != 0) {
            let request =
                |lane: usize| Request::new(op.dim, sampling, operands(op, vgprs, lane, |half| widen(half).to_bits()));
            let mut quad = std::array::from_fn(|corner| request(first + corner));
            if sampling.lod == Lod::Implicit {
                Request::take_gradients(&mut quad);
            }
            for corner in lanes(at.lanes >> first & 15) {
                let texel =
                    sampler.sample(image, &quad[corner], &mut |address| load_texel(view, Some(address), bus))?;
                write_channels(channels, texel, is_integer, first + corner, vgprs);
            }
        }
        Ok(())
    }

    /// An implicit level takes coordinates from whole quads, whatever EXEC says.
    fn check_quads(&self, op: &ImageOp, sampling: Sampling, at: Site) -> Result {
        let disabled = whole_quads(at.lanes.into()) as u32 & !at.lanes;
        let first = [sampling.has_offsets, sampling.has_bias, sampling.compares].into_iter().map(usize::from).sum();
        op.address[first..][..op.dim.axes()].iter().try_for_each(|&(reg, part)| {
            let unwritten = if self.is_strict { self.halves[at.half].tainted_part(reg, part) } else { 0 };
            check_derivative(reg, at.half, disabled & (self.helpers.stale(reg, at.half) | unwritten))
        })
    }
}

/// One lane's address. `extend` makes a dword of a 16-bit operand.
fn operands(op: &ImageOp, vgprs: &Vgprs, lane: usize, extend: impl Fn(u32) -> u32) -> impl Iterator<Item = u32> {
    op.address.iter().map(move |&(reg, part)| match (vgprs.row(reg)[lane], part) {
        (word, Part::Word) => word,
        (word, half) => extend((word & half.bits()) >> half.shift()),
    })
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
