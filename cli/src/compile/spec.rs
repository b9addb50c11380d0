//! `--spec ID=VALUE`. What bits a number stands for depends on the constant's type, so that is looked up.

use crate::inspect::{Type, Words};
use crate::tell;
use anyhow::{Context, Result};
use half::f16;
use std::str::FromStr;
use wavejit_runtime::SpecValue;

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

pub fn resolve(specs: &[Spec], module: &[u8]) -> Result<Vec<SpecValue>> {
    let Some(module) = Words::new(module) else { return Ok(Vec::new()) };
    let types = module.spec_constant_types();
    let mut values = Vec::new();
    for Spec { id, value, text } in specs {
        match types.get(id) {
            Some(&ty) => {
                let bits = encode(*value, ty).with_context(|| format!("--spec {text}: the value is no {ty}"))?;
                values.push(SpecValue { id: *id, bits });
            }
            None => tell(&format!("--spec {text} does nothing: the module has no constant {id}")),
        }
    }
    Ok(values)
}

fn encode(value: Value, ty: Type) -> Option<u64> {
    let all_ones = u64::MAX >> (64 - ty.bits().clamp(1, 64));
    match (value, ty) {
        (Value::Bits(bits), _) => (bits <= all_ones).then_some(bits),
        (Value::Truth(truth), Type::Bool) => Some(truth.into()),
        (Value::Integer(number @ (0 | 1)), Type::Bool) => Some(number as u64),
        (Value::Integer(number), Type::Integer { signed, .. }) => {
            let least = if signed { -i128::from(all_ones / 2) - 1 } else { 0 };
            (least..=least + i128::from(all_ones)).contains(&number).then_some(number as u64 & all_ones)
        }
        (Value::Integer(number), Type::Float { .. }) => encode(Value::Real(number as f64), ty),
        (Value::Real(number), Type::Float { bits }) => {
            let (bits, is_finite) = match bits {
                16 => (f16::from_f64(number).to_bits().into(), f16::from_f64(number).is_finite()),
                32 => ((number as f32).to_bits().into(), (number as f32).is_finite()),
                _ => (number.to_bits(), number.is_finite()),
            };
            (is_finite == number.is_finite()).then_some(bits)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_takes_the_type_of_its_constant() {
        let bits = |text: &str, ty| encode(format!("0={text}").parse::<Spec>().unwrap().value, ty);
        let (short, uint) = (Type::Integer { bits: 16, signed: true }, Type::Integer { bits: 32, signed: false });
        let (half, float) = (Type::Float { bits: 16 }, Type::Float { bits: 32 });
        assert_eq!(["-1", "32767", "0xFFFF"].map(|text| bits(text, short)), [0xffff, 0x7fff, 0xffff].map(Some));
        assert_eq!(["1", "1.0", "0x1"].map(|text| bits(text, float)), [0x3f80_0000, 0x3f80_0000, 1].map(Some));
        assert_eq!(["True", "0"].map(|text| bits(text, Type::Bool)), [1, 0].map(Some));
        assert_eq!(bits("-inf", half), Some(0xfc00));
        for (text, ty) in
            [("32768", short), ("0x10000", short), ("-1", uint), ("1.5", uint), ("1e9", half), ("2", Type::Bool)]
        {
            assert_eq!(bits(text, ty), None, "{text} as {ty}");
        }
    }
}
