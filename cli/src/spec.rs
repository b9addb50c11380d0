//! `--spec ID=VALUE`. What bits a number stands for depends on the constant's type, so that is looked up.

use crate::output::tell;
use anyhow::{Context, Result};
use half::f16;
use std::str::FromStr;
use wavejit_runtime::reflection::{NumberKind, NumberType, SpecConstant};
use wavejit_runtime::{Module, SpecValue};

#[derive(Clone)]
pub struct Spec {
    id: u32,
    value: Value,
    text: String,
}

#[derive(Clone, Copy)]
enum Value {
    Bits(u64),
    Integer(i128),
    Real(f64),
    Truth(bool),
}

impl FromStr for Spec {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (id, value) = text.split_once('=').ok_or("expected ID=VALUE, such as 0=64")?;
        let (id, lower) = (id.trim(), value.trim().to_ascii_lowercase());
        let parsed = match lower.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).ok().map(Value::Bits),
            None => (lower.parse().ok().map(Value::Integer))
                .or(lower.parse().ok().map(Value::Real))
                .or(lower.parse().ok().map(Value::Truth)),
        };
        Ok(Self {
            id: id.parse().map_err(|_| format!("'{id}' is not a constant's id"))?,
            value: parsed.ok_or_else(|| format!("'{value}' is not like 64, -1.5, true or 0x3f800000"))?,
            text: text.to_owned(),
        })
    }
}

/// The values for each module. A constant may have another type in each.
pub fn resolve(specs: &[Spec], modules: &[&Module]) -> Result<Vec<Vec<SpecValue>>> {
    let of_module = |module: &&Module| {
        let constants = if specs.is_empty() { Vec::new() } else { module.reflect(&[])?.spec_constants };
        let mut values = Vec::new();
        for Spec { id, value, text } in specs {
            if let Some(&SpecConstant { number, .. }) = constants.iter().find(|constant| constant.id == *id) {
                let bits = encode(*value, number)
                    .with_context(|| format!("--spec {text}: the value is no {}", describe(number)))?;
                values.push(SpecValue { id: *id, bits });
            }
        }
        Ok(values)
    };
    let values: Vec<Vec<_>> = modules.iter().map(of_module).collect::<Result<_>>()?;
    for Spec { id, text, .. } in specs.iter().filter(|spec| values.iter().flatten().all(|value| value.id != spec.id)) {
        tell(&format!("--spec {text} does nothing: the shader has no constant {id}"));
    }
    Ok(values)
}

/// As a JSON value. What is not finite stays text, in the form that `--spec` takes.
pub fn default_of(
    &SpecConstant { number: NumberType { kind, bits }, default, .. }: &SpecConstant,
) -> serde_json::Value {
    let unused_bits = 64 - bits.clamp(1, 64);
    let real = match (kind, bits) {
        (NumberKind::Bool, _) => return (default != 0).into(),
        (NumberKind::Sint, _) => return ((default << unused_bits).cast_signed() >> unused_bits).into(),
        (NumberKind::Float, 16) => f16::from_bits(default as u16).to_string(),
        (NumberKind::Float, 32) => f32::from_bits(default as u32).to_string(),
        (NumberKind::Float, _) => f64::from_bits(default).to_string(),
        _ => return default.into(),
    };
    real.parse().ok().filter(|real: &f64| real.is_finite()).map_or(real.into(), Into::into)
}

fn encode(value: Value, NumberType { kind, bits: width }: NumberType) -> Option<u64> {
    let all_ones = if kind == NumberKind::Bool { 1 } else { u64::MAX >> (64 - width.clamp(1, 64)) };
    match (value, kind) {
        (Value::Bits(bits), _) => (bits <= all_ones).then_some(bits),
        (Value::Truth(truth), NumberKind::Bool) => Some(truth.into()),
        (Value::Integer(number), NumberKind::Float) => encode_real(number as f64, width),
        (Value::Real(number), NumberKind::Float) => encode_real(number, width),
        (Value::Integer(number), _) => {
            let least = if kind == NumberKind::Sint { -i128::from(all_ones / 2) - 1 } else { 0 };
            (least..=least + i128::from(all_ones)).contains(&number).then_some(number as u64 & all_ones)
        }
        (Value::Real(_) | Value::Truth(_), _) => None,
    }
}

fn encode_real(number: f64, width: u32) -> Option<u64> {
    let (bits, is_finite) = match width {
        16 => (f16::from_f64(number).to_bits().into(), f16::from_f64(number).is_finite()),
        32 => ((number as f32).to_bits().into(), (number as f32).is_finite()),
        64 => (number.to_bits(), number.is_finite()),
        _ => return None,
    };
    (is_finite == number.is_finite()).then_some(bits)
}

fn describe(NumberType { kind, bits }: NumberType) -> String {
    match kind {
        NumberKind::Bool => "bool".into(),
        NumberKind::Float => format!("{bits}-bit float"),
        NumberKind::Sint => format!("{bits}-bit signed integer"),
        NumberKind::Uint => format!("{bits}-bit unsigned integer"),
        _ => format!("{bits}-bit number"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const I16: NumberType = NumberType { kind: NumberKind::Sint, bits: 16 };
    const U32: NumberType = NumberType { kind: NumberKind::Uint, bits: 32 };
    const F16: NumberType = NumberType { kind: NumberKind::Float, bits: 16 };
    const F32: NumberType = NumberType { kind: NumberKind::Float, bits: 32 };
    const BOOL: NumberType = NumberType { kind: NumberKind::Bool, bits: 32 };

    #[test]
    fn a_value_takes_the_type_of_its_constant() {
        let bits = |text: &str, number| encode(format!("0={text}").parse::<Spec>().unwrap().value, number);
        assert_eq!(["-1", "32767", "0xFFFF"].map(|text| bits(text, I16)), [0xffff, 0x7fff, 0xffff].map(Some));
        assert_eq!(["1", "1.0", "0x1"].map(|text| bits(text, F32)), [0x3f80_0000, 0x3f80_0000, 1].map(Some));
        assert_eq!(["True", "0"].map(|text| bits(text, BOOL)), [1, 0].map(Some));
        assert_eq!(bits("-inf", F16), Some(0xfc00));
        for (text, number) in [("32768", I16), ("0x10000", I16), ("-1", U32), ("1.5", U32), ("1e9", F16), ("2", BOOL)] {
            assert_eq!(bits(text, number), None, "{text} as {number}");
        }
    }
}
