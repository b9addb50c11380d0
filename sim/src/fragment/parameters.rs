//! SPI_PS_INPUT_CNTL: from a primitive's attributes to the parameters that `lds_param_load` reads.

use super::{FragmentRegisters, Quad};
use crate::alu::real::{narrow, widen};
use crate::alu::{Rounding, Shadowed};
use crate::exec::{GARBAGE, Parameter, Parameters};
use crate::fault::{Result, require, trap};
use crate::vertex::Attributes;
use crate::{bit, field};

const CONSTANT: u32 = 5;
const FLAT_SHADE: u32 = 10;
const ROTATE_PC_PTR: u32 = 11;
const PRIM_ATTR: u32 = 12;
const PT_SPRITE_TEX: u32 = 17;
const FP16_INTERP_MODE: u32 = 19;

const ZERO: Shadowed = Shadowed { value: 0, poison: 0 };
const UNWRITTEN: Shadowed = Shadowed { value: GARBAGE as u64, poison: u32::MAX as u64 };

pub fn fill(parameters: &mut Parameters, m0: u32, registers: &FragmentRegisters, quads: &[Quad]) -> Result {
    let controls = &registers.spi_ps_input_cntl[..registers.inputs()];
    parameters.clear(m0, controls.len());
    if controls.is_empty() {
        return Ok(());
    }
    for (index, quad) in quads.iter().enumerate() {
        if index > 0 && !bit(m0, 15 + index as u32) {
            continue;
        }
        let [Some(first), Some(second), Some(third)] = quad.attributes.map(Attributes::new) else {
            return trap!(Access, "quad {index}'s attributes are not a vertex shader's");
        };
        for &control in controls {
            for channel in 0..4 {
                parameters.push(parameter(registers, control, channel, &[first, second, third], quad)?);
            }
        }
    }
    Ok(())
}

pub fn is_for_each_vertex(control: u32) -> bool {
    bit(control, CONSTANT) && bit(control, FLAT_SHADE)
}

fn parameter(
    registers: &FragmentRegisters,
    control: u32,
    channel: usize,
    vertices: &[Attributes; 3],
    quad: &Quad,
) -> Result<Parameter> {
    let floats = |values: [f32; 3]| values.map(|value| Shadowed::clean(value.to_bits().into()));
    let (slot, slots) = (field(control, 4, 0) as usize, vertices[0].slots);
    if bit(control, PT_SPRITE_TEX) {
        return Ok(floats([[0.0, 1.0, 0.0], [0.0, 0.0, 1.0], [0.0; 3], [1.0, 0.0, 0.0]][channel]));
    }
    if bit(control, CONSTANT) && !bit(control, FLAT_SHADE) {
        // DEFAULT_VAL has a bit for w and one for the rest.
        return Ok(floats([bit(control, if channel == 3 { 8 } else { 9 }).into(), 0.0, 0.0]));
    }
    if bit(control, PRIM_ATTR) {
        let is_stored = (slots.of_vertex..slots.of_vertex + slots.of_primitive).contains(&slot);
        require!(is_stored, Access, "SPI_PS_INPUT_CNTL names slot {slot}, which is not a primitive's");
        // The vertex stage has checked that this is what the slot holds.
        return Ok([if channel == 0 { Shadowed::clean(quad.primitive_id.into()) } else { UNWRITTEN }, ZERO, ZERO]);
    }
    let [Some(a), Some(b), Some(c)] = vertices.each_ref().map(|vertex| vertex.get(slot, channel)) else {
        return trap!(Access, "SPI_PS_INPUT_CNTL names slot {slot}, and a vertex has {}", slots.of_vertex);
    };
    let held = registers.as_held(quad, [a, b, c]);
    let with_differences = |subtract: fn(u32, u32) -> u32| {
        [held[0], difference(held[1], held[0], subtract), difference(held[2], held[0], subtract)]
    };
    Ok(match (bit(control, FLAT_SHADE), bit(control, FP16_INTERP_MODE)) {
        _ if is_for_each_vertex(control) => {
            if bit(control, ROTATE_PC_PTR) {
                [a, b, c]
            } else {
                held
            }
        }
        (true, _) => [if quad.last_provokes { c } else { a }, ZERO, ZERO],
        (false, true) => with_differences(half_differences),
        (false, false) => with_differences(single_difference),
    })
}

/// Equal values differ by nothing, even if they are infinite.
fn difference(to: Shadowed, from: Shadowed, subtract: fn(u32, u32) -> u32) -> Shadowed {
    let value = if to.value == from.value { 0 } else { subtract(to.value as u32, from.value as u32) };
    Shadowed { value: value.into(), poison: to.poison | from.poison }
}

fn single_difference(to: u32, from: u32) -> u32 {
    (f32::from_bits(to) - f32::from_bits(from)).to_bits()
}

fn half_differences(to: u32, from: u32) -> u32 {
    let half = |shift: u32| narrow(widen(to >> shift) - widen(from >> shift), Rounding::Nearest, false) << shift;
    half(0) | half(16)
}
