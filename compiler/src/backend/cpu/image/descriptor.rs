//! Reading a descriptor's fields, from memory or from a routine's key.

use crate::abi::descriptor::Field;
use crate::abi::descriptor::sampler::*;
use crate::backend::queries;
use crate::ir::{Builder, Sign, Value};

pub const SAMPLER_MODES: [Field; 11] = [
    ADDRESS_MODES[0],
    ADDRESS_MODES[1],
    ADDRESS_MODES[2],
    ANISOTROPY_LOG2,
    COMPARISON,
    UNNORMALIZED,
    REDUCTION,
    MAGNIFIES_LINEARLY,
    MINIFIES_LINEARLY,
    MIP_FILTER,
    BORDER_COLOR,
];

/// A descriptor in memory, whose modes may be known.
#[derive(Clone, Copy)]
pub struct Descriptor {
    pub address: Value,
    pub modes: Option<[u32; 4]>,
}

impl Descriptor {
    pub fn load(self, out: &mut Builder, field: Field) -> Value {
        queries::read(out, self.address, field, Sign::Unsigned)
    }

    /// For a field that is part of a routine's key.
    pub fn mode(self, out: &mut Builder, field: Field) -> Value {
        match self.modes {
            Some(modes) => out.u32(field.of(&modes)),
            None => self.load(out, field),
        }
    }
}
