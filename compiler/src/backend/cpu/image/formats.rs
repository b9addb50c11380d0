//! What a routine needs to know of a view's format: constants if the format is known, and otherwise a table's entries.

use crate::backend::cpu::texel::Channel;
use crate::format::{Format, Numeric};
use crate::ir::{Builder, Op, Value};

/// Ids past the last format share its successor's record, which is empty.
const RECORDS: usize = Format::ALL[Format::ALL.len() - 1].id as usize + 2;
/// A header, then each channel's description.
const RECORD_WORDS: usize = 5;

/// A header's flags. Above them is the logarithm of the texel's size.
const KNOWN: u32 = 1;
const INTEGER: u32 = 2;
const UNORM: u32 = 4;
const BOUNDED: u32 = 8;

pub struct FormatFacts {
    /// In a specialized routine.
    pub constant: Option<Format>,
    /// False for a null descriptor.
    pub is_known: Value,
    pub is_unorm: Value,
    /// Whether its channels are finite floats, none of them tiny.
    pub is_bounded: Value,
    /// The number 1, as the format's components spell it.
    pub one: Value,
    pub size_log2: Value,
    id: Value,
}

impl FormatFacts {
    pub fn look_up(out: &mut Builder, id: Value) -> Self {
        let id = out.binary(Op::UMin, id, RECORDS as u32 - 1);
        let header = record_word(out, id, Value::ZERO);
        let is_integer = out.has_bits(header, INTEGER);
        Self {
            constant: out.bits(id).and_then(|id| Format::numbered(id as u32)),
            is_known: out.has_bits(header, KNOWN),
            is_unorm: out.has_bits(header, UNORM),
            is_bounded: out.has_bits(header, BOUNDED),
            one: out.choose(is_integer, 1, 1.0),
            size_log2: out.unsigned_field(header, 4, 3),
            id,
        }
    }

    /// `number` is below 4.
    pub fn channel(&self, out: &mut Builder, number: Value) -> Channel {
        let word = out.binary(Op::IAdd, number, 1);
        let description = record_word(out, self.id, word);
        Channel::described(out, description)
    }
}

fn record_word(out: &mut Builder, id: Value, word: Value) -> Value {
    let record = |id: u64| Format::numbered(id as u32).map_or([0; RECORD_WORDS], record);
    if let (Some(id), Some(word)) = (out.bits(id), out.bits(word)) {
        return out.u32(record(id)[word as usize]);
    }
    let table: [_; RECORDS] = std::array::from_fn(|id| record(id as u64));
    let first = out.binary(Op::IMul, id, RECORD_WORDS as u32);
    let index = out.binary(Op::IAdd, first, word);
    out.look_up(table.as_flattened(), index)
}

fn record(format: Format) -> [u32; RECORD_WORDS] {
    let class = match format.numeric {
        Numeric::Uint | Numeric::Sint => INTEGER,
        Numeric::Unorm => UNORM | BOUNDED,
        Numeric::Float => 0,
        Numeric::Snorm | Numeric::Uscaled | Numeric::Sscaled | Numeric::Srgb | Numeric::SharedExponent => BOUNDED,
    };
    let [x, y, z, w] = [0, 1, 2, 3].map(|channel| Channel::description(format.bits, format.numeric, channel));
    [KNOWN | class | format.bytes().ilog2() << 4, x, y, z, w]
}
