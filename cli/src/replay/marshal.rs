//! Lays Fossilize's JSON out as the C structures that Vulkan takes, by the tables in `structures`.

use super::structures::EXTENSIONS;
use crate::workers::Refusal;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use std::collections::HashMap;
use std::ffi::CString;
use wavejit_runtime::fossilize::{Tag, items};

/// The members of a structure, in C's order and by their names in the JSON. One that the JSON lacks is zero or null.
pub type Structure = &'static [Member];

pub enum Member {
    /// `sType`, and `pNext` with its chain.
    Head(ash::vk::StructureType),
    /// Any 32-bit integers, enumerations and flags.
    Words(&'static [&'static str]),
    Floats(&'static [&'static str]),
    /// An array of this length, in place.
    Fixed(&'static str, usize, Structure),
    Short(&'static str),
    Long(&'static str),
    Handle(&'static str, Tag),
    Text(&'static str),
    /// A size and a pointer.
    Base64(&'static str),
    Inline(&'static str, Structure),
    Pointer(&'static str, Structure),
    /// A pointer to its first element.
    Array(&'static str, Structure),
    /// Its length, and that pointer.
    List(&'static str, Structure),
}

/// As a member's name: the value itself, which is then an array's element and no object.
pub const ITSELF: &str = "";

/// Owns the structures, which point into one another.
pub struct Marshal<'a> {
    handles: &'a HashMap<(Tag, u64), u64>,
    device_extensions: &'a [CString],
    blocks: Vec<Vec<u64>>,
}

#[derive(Default)]
struct Bytes {
    bytes: Vec<u8>,
    alignment: usize,
}

impl Bytes {
    fn push<const N: usize>(&mut self, scalar: [u8; N]) {
        self.append(Self { bytes: scalar.to_vec(), alignment: N });
    }

    fn append(&mut self, other: Self) {
        self.alignment = self.alignment.max(other.alignment);
        self.pad_to(other.alignment);
        self.bytes.extend(other.bytes);
    }

    fn pad_to(&mut self, alignment: usize) {
        self.bytes.resize(self.bytes.len().next_multiple_of(alignment.max(1)), 0);
    }
}

impl<'a> Marshal<'a> {
    pub fn new(handles: &'a HashMap<(Tag, u64), u64>, device_extensions: &'a [CString]) -> Self {
        Self { handles, device_extensions, blocks: Vec::new() }
    }

    /// The structure lives as long as `self`.
    pub fn pointer<T>(&mut self, structure: Structure, json: &Value) -> Result<*const T, Refusal> {
        let laid_out = self.lay_out(structure, json, items(&json["pNext"]))?;
        assert_eq!(laid_out.bytes.len(), size_of::<T>(), "the table describes another structure");
        Ok(std::ptr::with_exposed_provenance(self.keep(&laid_out.bytes)))
    }

    #[cfg(test)]
    pub fn size_of(&mut self, structure: Structure) -> usize {
        self.lay_out(structure, &Value::Null, &[]).ok().unwrap().bytes.len()
    }

    fn lay_out(&mut self, structure: Structure, json: &Value, chain: &[Value]) -> Result<Bytes, Refusal> {
        let member = |name: &str| if name == ITSELF { json } else { &json[name] };
        let integer = |value: &Value| value.as_u64().or(value.as_i64().map(i64::cast_unsigned)).unwrap_or(0);
        let word = |value: &Value| (integer(value) as u32).to_ne_bytes();
        let float = |value: &Value| (value.as_f64().unwrap_or(0.0) as f32).to_ne_bytes();
        let count = |name: &str| (items(member(name)).len() as u32).to_ne_bytes();
        let mut out = Bytes::default();
        for field in structure {
            match *field {
                Member::Head(kind) => {
                    out.push(kind.as_raw().to_ne_bytes());
                    out.push(self.chain(chain)?.to_ne_bytes());
                }
                Member::Words(names) => names.iter().for_each(|name| out.push(word(member(name)))),
                Member::Floats(names) => names.iter().for_each(|name| out.push(float(member(name)))),
                Member::Fixed(name, length, inner) => {
                    for index in 0..length {
                        out.append(self.element(inner, &member(name)[index])?);
                    }
                }
                Member::Short(name) => out.push((integer(member(name)) as u16).to_ne_bytes()),
                Member::Long(name) => out.push(integer(member(name)).to_ne_bytes()),
                Member::Handle(name, tag) => out.push(self.handle(tag, member(name))?.to_ne_bytes()),
                Member::Text(name) => {
                    let text = member(name).as_str().map(|text| [text.as_bytes(), &[0]].concat());
                    out.push(self.keep(&text.unwrap_or_default()).to_ne_bytes());
                }
                Member::Base64(name) => {
                    let data = BASE64_STANDARD.decode(member(name).as_str().unwrap_or_default());
                    let data = data.map_err(|_| Refusal::Failed(format!("its {name} is not Base64")))?;
                    out.push(data.len().to_ne_bytes());
                    out.push(self.keep(&data).to_ne_bytes());
                }
                Member::Inline(name, inner) => out.append(self.element(inner, member(name))?),
                Member::Pointer(name, inner) => {
                    let present = Some(member(name)).filter(|value| !value.is_null());
                    out.push(self.array(inner, present.map_or(&[], std::slice::from_ref))?.to_ne_bytes());
                }
                Member::Array(name, inner) => out.push(self.array(inner, items(member(name)))?.to_ne_bytes()),
                Member::List(name, inner) => {
                    out.push(count(name));
                    out.push(self.array(inner, items(member(name)))?.to_ne_bytes());
                }
            }
        }
        out.pad_to(out.alignment);
        Ok(out)
    }

    fn element(&mut self, structure: Structure, json: &Value) -> Result<Bytes, Refusal> {
        self.lay_out(structure, json, items(&json["pNext"]))
    }

    fn array(&mut self, structure: Structure, elements: &[Value]) -> Result<usize, Refusal> {
        let mut out = Bytes::default();
        for element in elements {
            out.append(self.element(structure, element)?);
        }
        Ok(self.keep(&out.bytes))
    }

    fn chain(&mut self, chain: &[Value]) -> Result<usize, Refusal> {
        /// More than there are kinds of structure for any chain.
        const MAX_LENGTH: usize = 64;
        let Some((first, rest)) = chain.split_first() else { return Ok(0) };
        let is_first =
            |structure: Structure| matches!(structure, [Member::Head(kind), ..] if first["sType"] == kind.as_raw());
        let known = EXTENSIONS.iter().find(|(_, structure)| is_first(structure)).filter(|_| rest.len() < MAX_LENGTH);
        let unknown = || Refusal::Skipped(format!("structures of type {} are not replayed", first["sType"]));
        let (extension, structure) = known.ok_or_else(unknown)?;
        if let Some(extension) = extension.filter(|&name| !self.device_extensions.iter().any(|had| **had == *name)) {
            return Err(Refusal::Skipped(format!("the driver lacks {}", extension.to_string_lossy())));
        }
        let laid_out = self.lay_out(structure, first, rest)?;
        Ok(self.keep(&laid_out.bytes))
    }

    fn handle(&self, tag: Tag, reference: &Value) -> Result<u64, Refusal> {
        match u64::from_str_radix(reference.as_str().unwrap_or("0"), 16) {
            Ok(0) => Ok(0),
            hash => (hash.ok().and_then(|hash| self.handles.get(&(tag, hash)).copied()))
                .ok_or_else(|| Refusal::Failed(format!("its {} {reference} cannot be made before it", tag.name()))),
        }
    }

    /// Returns the address of an aligned copy, or null for nothing.
    fn keep(&mut self, bytes: &[u8]) -> usize {
        let word = |chunk: &[u8]| u64::from_ne_bytes(std::array::from_fn(|at| chunk.get(at).copied().unwrap_or(0)));
        let block: Vec<u64> = bytes.chunks(size_of::<u64>()).map(word).collect();
        let address = if block.is_empty() { 0 } else { block.as_ptr().expose_provenance() };
        self.blocks.push(block);
        address
    }
}
