//! Prologs and epilogs, and the VGPRs in which they and their shaders pass values on.

use super::Selector;
use super::entry::{Given, Registers};
use super::vertex::VERTICES;
use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::isa::flag;
use crate::backend::amd::stage::vertex::{FIRST_ATTRIBUTE, Vertex};
use crate::backend::amd::stage::{Epilog, Plan};
use crate::codegen::code::{File, Operand, Place};
use crate::ir::{Slot, Slots};

impl Selector<'_> {
    /// It leaves all that the wave started with where it was.
    pub(super) fn prolog(&mut self) {
        let Given { mut sgprs, vgprs } = self.enter();
        self.count_lanes(VERTICES);
        self.lane_inputs.clone_from(&vgprs);
        self.select_all();
        sgprs.extend(vgprs);
        self.hand_over(self.info.graphics.outputs, sgprs, FIRST_ATTRIBUTE);
    }

    pub(super) fn epilog(&mut self, plan: &Epilog) {
        let given = self.enter().vgprs;
        self.take_lane_inputs(&given);
        self.select_all();
        self.export_fragment(&plan.exports);
    }

    /// Ends a part, with these outputs in the VGPRs from `first` on. A colour that lacks its alpha is opaque.
    pub(super) fn hand_over(&mut self, slots: Slots, mut kept: Registers, first: u32) {
        for (slot, number) in slots.iter().zip(first as u8..) {
            let register = self.placed(File::Vector, Place::Require(number));
            kept.push(register);
            let Some(value) = self.output(slot) else {
                self.code.copy(register, Operand::immediate(if slot.component() == 3 { 1f32.to_bits() } else { 0 }));
                continue;
            };
            if self.in_vgpr(value) {
                self.code.prefer(self.home(value), number);
            }
            self.assign(register, value);
        }
        self.emit(keep.with(0).flagged(flag::EFFECT), &kept);
        self.emit(hand_over.with(0).flagged(flag::EFFECT), &[]);
    }

    /// An input that the part before has left in a VGPR.
    pub(super) fn handed_over(&self, slot: Slot) -> Option<Operand> {
        let (slots, first) = match self.plan {
            Plan::Vertex(Vertex { prolog_slots: Some(slots), .. }) => (slots, FIRST_ATTRIBUTE as usize),
            Plan::Epilog(epilog) => (&epilog.slots, 0),
            _ => return None,
        };
        Some(self.lane_inputs[first + slots.iter().position(|other| other == slot)?])
    }
}
