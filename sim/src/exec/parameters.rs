//! `lds_param_load`, and the parameters that the hardware puts in LDS for it.

use super::{Wave, per_lane};
use crate::alu::Shadowed;
use crate::fault::{Result, require};
use crate::field;
use crate::inst::{ParameterLoad, Part, Reg, Scalar};

/// One channel of one input: P0, P1 - P0 and P2 - P0.
pub type Parameter = [Shadowed; 3];

/// By primitive, input and channel.
#[derive(Default)]
pub struct Parameters {
    /// Where they are in LDS, and which quads start a new primitive.
    m0: u32,
    inputs: usize,
    values: Vec<Parameter>,
}

impl Parameters {
    pub fn clear(&mut self, m0: u32, inputs: usize) {
        (self.m0, self.inputs) = (m0, inputs);
        self.values.clear();
    }

    pub fn push(&mut self, parameter: Parameter) {
        self.values.push(parameter);
    }

    /// The fourth lane of a quad gets zero.
    fn for_lane(&self, load: &ParameterLoad, lane: usize) -> Shadowed {
        let primitive = (field(self.m0, 30, 16) & ((1 << (lane / 4)) - 1)).count_ones() as usize;
        let parameter = &self.values[(primitive * self.inputs + load.input) * 4 + load.channel];
        parameter.get(lane % 4).copied().unwrap_or_default()
    }
}

impl Wave<'_> {
    /// Writes all four lanes of each quad that has one on.
    pub(super) fn load_parameter(&mut self, load: &ParameterLoad, parameters: &Parameters) -> Result {
        let m0 = field(self.scalars.clean(Scalar::Word(Reg::M0), "the parameters' place")? as u32, 30, 0);
        let (given, inputs) = (field(parameters.m0, 30, 0), parameters.inputs);
        require!(m0 == given, Access, "M0 is {m0:#x}, and the wave was launched with {given:#x}");
        require!(load.input < inputs, Access, "it reads input {}, and SPI_PS_IN_CONTROL has {inputs}", load.input);
        for (half, vgprs) in self.halves.iter_mut().enumerate() {
            let lanes = super::whole_quads(self.scalars.exec(half).into()) as u32;
            let loaded = per_lane(|lane| parameters.for_lane(load, 32 * half + lane));
            vgprs.write(load.dst, Part::Word, lanes, &loaded.map(|word| word.value as u32));
            if loaded.iter().any(|word| word.poison != 0) {
                vgprs.taint(load.dst, Part::Word, lanes, &loaded.map(|word| word.poison as u32));
            }
        }
        Ok(())
    }
}
