//! What a wave of each stage starts with and hands on, and the registers that tell the hardware so.

pub mod colors;
pub mod fragment;
pub mod varyings;
pub mod vertex;

use crate::ir::{Body, Graphics, Info, Slots};
use crate::state::MAX_COLORS;
use crate::{Error, ErrorKind, Register, Result, Stage, State};
use colors::Exports;
use fragment::Fragment;
use varyings::Varyings;
use vertex::Vertex;

/// A prolog or an epilog and its shader pass each other one VGPR for each slot, in ascending order.
pub enum Plan {
    Compute,
    Vertex(Vertex),
    Fragment(Fragment),
    Prolog(Vertex),
    Epilog(Epilog),
}

pub struct Epilog {
    pub exports: Exports,
    pub slots: Slots,
}

impl Epilog {
    /// What a shader hands it. Colours come whole, so that one epilog serves many shaders.
    pub fn slots_of(graphics: &Graphics) -> Slots {
        let mut slots = Slots::of_locations((0..MAX_COLORS as u32).filter(|&n| graphics.outputs.components(n) != 0));
        graphics.outputs.iter().for_each(|slot| slots.insert(slot));
        slots
    }
}

impl Plan {
    pub fn of(body: &Body, info: &Info, state: &State) -> Result<Self> {
        Ok(match info.stage {
            Stage::Compute => Self::Compute,
            Stage::Vertex => Self::Vertex(Vertex::of(body, &info.graphics, state.needs_prolog)?),
            Stage::Fragment => Self::Fragment(Fragment::of(body, &info.graphics, state)?),
        })
    }

    /// How many VGPRs, from v0 on, may hold something when the code starts.
    pub fn input_vgprs(&self) -> u32 {
        match self {
            Self::Compute => 1,
            Self::Vertex(vertex) => vertex.input_vgprs(),
            Self::Fragment(fragment) => fragment.input_vgprs(),
            Self::Prolog(_) => vertex::FIRST_ATTRIBUTE,
            Self::Epilog(epilog) => epilog.slots.count(),
        }
    }

    pub fn lacks_part(&self) -> bool {
        matches!(self, Self::Vertex(Vertex { prolog_slots: Some(_), .. })) || self.has_epilog()
    }

    pub fn has_epilog(&self) -> bool {
        matches!(self, Self::Fragment(Fragment { exports: None, .. }))
    }

    pub fn reads_first_vertex(&self) -> bool {
        matches!(self, Self::Fragment(Fragment { reads_first_vertex: true, .. }))
    }

    pub fn varyings(&self) -> Locations {
        if let Self::Vertex(vertex) = self { vertex.varyings } else { Locations::default() }
    }

    pub fn inputs(&self) -> Varyings {
        if let Self::Fragment(fragment) = self { fragment.varyings } else { Varyings::default() }
    }

    pub fn registers(&self, info: &Info) -> Vec<Register> {
        match self {
            Self::Compute | Self::Prolog(_) => Vec::new(),
            Self::Vertex(vertex) => vertex.registers(info),
            Self::Fragment(fragment) => fragment.registers(info),
            Self::Epilog(epilog) => epilog.exports.registers().into(),
        }
    }
}

/// A set of locations. Those in it are numbered without gaps.
#[derive(Clone, Copy, Default)]
pub struct Locations(pub u64);

impl Locations {
    /// Of those slots that pass between the two stages.
    pub fn of_varyings(slots: &Slots) -> Self {
        Self(slots.iter().filter(|slot| slot.is_varying()).fold(0, |all, slot| all | 1 << slot.location()))
    }

    pub fn first(count: u32) -> Self {
        Self((1 << count) - 1)
    }

    pub fn count(self) -> u32 {
        self.0.count_ones()
    }

    pub fn number(self, location: u32) -> Option<u32> {
        (self.0 >> location & 1 != 0).then(|| (self.0 & ((1 << location) - 1)).count_ones())
    }

    pub fn iter(self) -> impl Iterator<Item = u32> {
        (0..u64::BITS - self.0.leading_zeros()).filter(move |location| self.0 >> location & 1 != 0)
    }
}

/// Both the attribute ring and a fragment wave have room for this many.
const MAX_VARYINGS: u32 = 32;

fn check_varyings(count: u32) -> Result<()> {
    if count > MAX_VARYINGS {
        let message = format!("{count} locations pass between the stages, with built-ins; the chip has {MAX_VARYINGS}");
        return Err(Error::new(ErrorKind::LimitExceeded, message));
    }
    Ok(())
}

fn register(address: u32, value: u32) -> Register {
    Register { address, value }
}

/// `1 << position` if `is_set`.
fn bit(position: u32, is_set: bool) -> u32 {
    u32::from(is_set) << position
}
