//! Exports, and the conversions of a fragment's outputs for them.

use super::Selector;
use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::isa::{Mnemonic, dpp, export};
use crate::backend::amd::operand::{OFF, constant};
use crate::backend::amd::stage::colors::{ColorExport, Exports, Layout};
use crate::codegen::code::{File, Operand, Place};
use crate::ir::{Float, Slot, Value};
use smallvec::SmallVec;

/// A target and its four dwords, with `OFF` for those that are not sent.
type Export = (u32, [Operand; 4]);

impl Selector<'_> {
    pub(super) fn output(&self, slot: Slot) -> Option<Value> {
        self.tables.outputs.iter().find(|output| output.0 == slot).map(|output| output.1)
    }

    pub(super) fn exported(&mut self, value: Option<Value>) -> Operand {
        value.map_or(OFF, |value| self.in_vgprs(value))
    }

    /// They come last and together, since nothing may overwrite what one reads until it is done.
    pub(super) fn export_all(&mut self, exports: impl Iterator<Item = Export>) {
        let mut exports = exports.peekable();
        while let Some((target, dwords)) = exports.next() {
            self.emit(exp.with(target | if exports.peek().is_none() { export::DONE } else { 0 }), &dwords);
        }
    }

    pub(super) fn export_fragment(&mut self, plan: &Exports) {
        let mut exports: SmallVec<[Export; 9]> = SmallVec::new();
        if let Some(layout) = plan.depth {
            exports.push((export::DEPTH, self.depth_dwords(layout, plan.alpha_goes_with_depth)));
        }
        let colors = plan.colors.iter().zip(0..).filter_map(|(color, location)| Some((location, (*color)?)));
        for ((location, color), target) in colors.zip(export::COLOR..) {
            exports.push((target, self.color_dwords(plan, location, color)));
        }
        if plan.is_dual_source
            && let [.., first, second] = &mut exports[..]
        {
            (first.0, second.0) = (export::DUAL_SOURCE, export::DUAL_SOURCE + 1);
            self.exchange_sources(&mut first.1, &mut second.1);
        }
        if exports.is_empty() {
            exports.push((export::COLOR, [OFF; 4]));
        }
        self.export_all(exports.into_iter());
        self.emit(s_endpgm, &[]);
    }

    fn depth_dwords(&mut self, layout: Layout, with_alpha: bool) -> [Operand; 4] {
        let [depth, stencil, mask] = [Slot::DEPTH, Slot::STENCIL, Slot::SAMPLE_MASK].map(|slot| self.output(slot));
        let alpha = self.output(Slot::at(0, 3)).filter(|_| with_alpha);
        match layout {
            Layout::Uint16 => {
                let shifted = stencil.map_or(OFF, |stencil| {
                    let source = self.source(stencil);
                    self.valu(v_lshlrev_b32, 1, &[constant(16), source])
                });
                [shifted, self.exported(mask), OFF, OFF]
            }
            Layout::Ra => [depth, alpha, None, None].map(|value| self.exported(value)),
            _ => [depth, stencil, mask, alpha].map(|value| self.exported(value)),
        }
    }

    fn color_dwords(&mut self, plan: &Exports, location: u32, color: ColorExport) -> [Operand; 4] {
        let packing = match color.layout {
            Layout::Half => Some(v_cvt_pk_rtz_f16_f32),
            Layout::Unorm16 => Some(v_cvt_pk_norm_u16_f32),
            Layout::Snorm16 => Some(v_cvt_pk_norm_i16_f32),
            Layout::Uint16 => Some(v_cvt_pk_u16_u32),
            Layout::Sint16 => Some(v_cvt_pk_i16_i32),
            Layout::R | Layout::Rg | Layout::Ra | Layout::Rgba => None,
        };
        let mut sources = [0, 1, 2, 3].map(|component| match self.output(Slot::at(location, component)) {
            _ if color.layout.components() >> component & 1 == 0 => OFF,
            _ if component == 3 && plan.alpha_to_one && !color.is_integer => constant(1f32.to_bits()),
            // The two sources' components must match, since lanes exchange them.
            None if plan.is_dual_source => constant(0),
            None => OFF,
            Some(value) if packing.is_none() => self.source(value),
            Some(value) if color.is_integer => self.clamped(value, color.layout, color.bits[component as usize]),
            Some(value) => self.float_source(value, Float::F32),
        });
        if let Some(op) = packing {
            sources =
                [self.pack_pair(op, sources[0], sources[1]), self.pack_pair(op, sources[2], sources[3]), OFF, OFF];
        } else if color.layout == Layout::Ra {
            sources.swap(1, 3);
        }
        // A target that has a format must be sent something.
        if sources == [OFF; 4] {
            sources[0] = constant(0);
        }
        sources.map(|source| if source == OFF { OFF } else { self.copy_to_vgprs(source) })
    }

    fn pack_pair(&mut self, op: Mnemonic, low: Operand, high: Operand) -> Operand {
        match (low, high) {
            (OFF, OFF) => OFF,
            (only, OFF) | (OFF, only) => self.valu(op, 1, &[only, only]),
            _ => self.valu(op, 1, &[low, high]),
        }
    }

    /// Packing saturates at 16 bits, and the hardware would cut that to a narrower attachment.
    fn clamped(&mut self, value: Value, layout: Layout, bits: u8) -> Operand {
        let source = self.source(value);
        match bits {
            0 | 16.. => source,
            _ if layout == Layout::Uint16 => self.valu(v_min_u32, 1, &[constant((1 << bits) - 1), source]),
            _ => {
                let most = (1 << (bits - 1)) - 1;
                let at_most = self.valu(v_min_i32, 1, &[constant(most), source]);
                self.valu(v_max_i32, 1, &[constant(!most), at_most])
            }
        }
    }

    /// In each pair of lanes, the first export has both colours of the even pixel and the second
    /// those of the odd one, even where one of the two lanes is off.
    fn exchange_sources(&mut self, first: &mut [Operand; 4], second: &mut [Operand; 4]) {
        let [live, odd] = [(); 2].map(|()| self.code.register(File::Scalar, self.mask_dwords()));
        (0..self.mask_dwords()).for_each(|dword| self.code.copy(odd.part(dword, 1), Operand::immediate(0xaaaa_aaaa)));
        self.code.copy(live, self.exec());
        self.salu_into(self.for_masks(s_wqm_b32), self.exec(), &[self.exec()]);
        for (a, b) in first.iter_mut().zip(second).filter(|(a, _)| **a != OFF) {
            let [other_a, other_b] =
                [*a, *b].map(|own| self.valu(v_mov_b32.across(dpp::quad([1, 0, 3, 2])), 1, &[own]));
            [*a, *b] = [[*a, other_b], [other_a, *b]].map(|[if_even, if_odd]| {
                let chosen = self.placed(File::Vector, Place::Unspilled);
                self.valu_into(v_cndmask_b32.into(), &[chosen], &[if_even, if_odd, odd]);
                chosen
            });
        }
        self.code.copy(self.exec(), live);
    }
}
