//! `--spec ID=VALUE`. What bits a number stands for depends on the constant's type, so that is looked up.

use crate::output::tell;
use anyhow::{Context, Result};
use half::f16;
use std::str::FromStr;
use wavejit_runtime::SpecValue;
use wavejit_runtime::internal::{Scalar, SpecConstant, spec_constants};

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
pub fn resolve(specs: &[Spec], modules: &[&[u8]]) -> Result<Vec<Vec<SpecValue>>> {
    let of_module = |module: &&[u8]| {
        let constants = if specs.is_empty() { Vec::new() } else { spec_constants(module)? };
        let mut values = Vec::new();
        for Spec { id, value, text } in specs {
            if let Some(&SpecConstant { scalar, signed, .. }) = constants.iter().find(|constant| constant.id == *id) {
                let bits = encode(*value, scalar, signed);
                let bits =
                    bits.with_context(|| format!("--spec {text}: the value is no {}", describe(scalar, signed)))?;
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

fn encode(value: Value, scalar: Scalar, signed: bool) -> Option<u64> {
    let all_ones = u64::MAX >> (64 - scalar.bits());
    match (value, scalar) {
        (Value::Bits(bits), _) => (bits <= all_ones).then_some(bits),
        (Value::Truth(truth), Scalar::Bool) => Some(truth.into()),
        (Value::Integer(number @ (0 | 1)), Scalar::Bool) => Some(number as u64),
        (Value::Integer(number), _) if scalar.is_integer() => {
            let least = if signed { -i128::from(all_ones / 2) - 1 } else { 0 };
            (least..=least + i128::from(all_ones)).contains(&number).then_some(number as u64 & all_ones)
        }
        (Value::Integer(number), _) => encode_real(number as f64, scalar),
        (Value::Real(number), _) => encode_real(number, scalar),
        (Value::Truth(_), _) => None,
    }
}

fn encode_real(number: f64, scalar: Scalar) -> Option<u64> {
    let (bits, is_finite) = match scalar {
        Scalar::F16 => (f16::from_f64(number).to_bits().into(), f16::from_f64(number).is_finite()),
        Scalar::F32 => ((number as f32).to_bits().into(), (number as f32).is_finite()),
        Scalar::F64 => (number.to_bits(), number.is_finite()),
        _ => return None,
    };
    (is_finite == number.is_finite()).then_some(bits)
}

fn describe(scalar: Scalar, signed: bool) -> String {
    match scalar {
        Scalar::Bool => "bool".into(),
        _ if !scalar.is_integer() => format!("{}-bit float", scalar.bits()),
        _ => format!("{}-bit {} integer", scalar.bits(), if signed { "signed" } else { "unsigned" }),
    }
}

#[cfg(test)]
mod tests {
    use super::Scalar::*;
    use super::*;

    #[test]
    fn a_value_takes_the_type_of_its_constant() {
        let bits =
            |text: &str, scalar| encode(format!("0={text}").parse::<Spec>().unwrap().value, scalar, scalar == I16);
        assert_eq!(["-1", "32767", "0xFFFF"].map(|text| bits(text, I16)), [0xffff, 0x7fff, 0xffff].map(Some));
        assert_eq!(["1", "1.0", "0x1"].map(|text| bits(text, F32)), [0x3f80_0000, 0x3f80_0000, 1].map(Some));
        assert_eq!(["True", "0"].map(|text| bits(text, Bool)), [1, 0].map(Some));
        assert_eq!(bits("-inf", F16), Some(0xfc00));
        for (text, scalar) in [("32768", I16), ("0x10000", I16), ("-1", I32), ("1.5", I32), ("1e9", F16), ("2", Bool)] {
            assert_eq!(bits(text, scalar), None, "{text} as {scalar:?}");
        }
    }
}
