//! The constant tables that image code carries, and the code that reads them.

use super::cube;
use super::view::{SELECT_BITS, SELECT_X};
use crate::format::{Format, Numeric};
use crate::ir::{Access, Builder, Flags, Input, Inst, Op, Space, Ty, Value};

/// Ids past the last format share its successor's record, which is empty.
const FORMAT_RECORDS: usize = Format::ALL[Format::ALL.len() - 1].id as usize + 2;
/// A header, then each channel.
const RECORD_WORDS: usize = 5;

/// Where each table starts, in dwords.
const FORMATS: usize = 0;
const SRGB: usize = FORMATS + FORMAT_RECORDS * RECORD_WORDS;
const CUBE_EDGES: usize = SRGB + 256;
const END: usize = CUBE_EDGES + 6 * 4;

/// A header's flags. Its fields are the size at bit 4, the shortcut at 8 and its selects at 16.
const KNOWN: u32 = 1;
const INTEGER: u32 = 2;
const UNORM: u32 = 4;

/// The formats with code of their own. Each applies only under its usual channel selects.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shortcut {
    None,
    R32,
    Rgba8Unorm,
    Rgba16Float,
    Rgba32,
}

impl Shortcut {
    pub const ALL: [Self; 5] = [Self::Rgba8Unorm, Self::R32, Self::Rgba32, Self::Rgba16Float, Self::None];

    fn of(format: Format) -> Self {
        match (format.bits, format.numeric) {
            ([32, 0, 0, 0], _) => Self::R32,
            ([8, 8, 8, 8], Numeric::Unorm) => Self::Rgba8Unorm,
            ([16, 16, 16, 16], Numeric::Float) => Self::Rgba16Float,
            ([32, 32, 32, 32], _) => Self::Rgba32,
            _ => Self::None,
        }
    }

    fn selects(self) -> u32 {
        let selects = if self == Self::R32 { [SELECT_X, 0, 0, 1] } else { [0, 1, 2, 3].map(|n| SELECT_X + n) };
        selects.into_iter().rfold(0, |all, select| all << SELECT_BITS | select)
    }
}

impl From<Shortcut> for u32 {
    fn from(shortcut: Shortcut) -> Self {
        shortcut as Self
    }
}

/// How one channel's bits become a component. A 32-bit float needs no more than `Uint` does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coding {
    Missing,
    Unorm,
    Snorm,
    Uint,
    Sint,
    SmallFloat,
    Srgb,
    Mantissa,
}

impl Coding {
    fn of(format: Format, channel: usize) -> Self {
        match (format.numeric, format.bits[channel]) {
            (_, 0) => Self::Missing,
            (Numeric::Uint | Numeric::Uscaled, _) | (_, 32) => Self::Uint,
            (Numeric::Sint | Numeric::Sscaled, _) => Self::Sint,
            (Numeric::Snorm, _) => Self::Snorm,
            (Numeric::Float, _) => Self::SmallFloat,
            (Numeric::Srgb, _) if channel < 3 => Self::Srgb,
            (Numeric::Unorm | Numeric::Srgb, _) => Self::Unorm,
            (Numeric::SharedExponent, _) => Self::Mantissa,
        }
    }
}

impl From<Coding> for u32 {
    fn from(coding: Coding) -> Self {
        coding as Self
    }
}

/// What the table says of a view's format.
pub struct FormatFacts {
    /// False for a null descriptor.
    pub known: Value,
    pub is_unorm: Value,
    /// The number 1, as the format's components spell it.
    pub one: Value,
    pub size_log2: Value,
    header: Value,
    record: Value,
    tables: Tables,
}

/// Where a stored channel is, and what it holds.
pub struct Channel {
    pub coding: Value,
    pub dword: Value,
    /// Within its dword.
    pub offset: Value,
    pub width: Value,
}

impl FormatFacts {
    pub fn look_up(out: &mut Builder, id: Value) -> Self {
        let tables = Tables::attach(out);
        let id = out.binary(Op::UMin, id, FORMAT_RECORDS as u32 - 1);
        let record = out.binary(Op::IMul, id, RECORD_WORDS as u32);
        let header = tables.load(out, FORMATS, record);
        let is_integer = out.has_bits(header, INTEGER);
        Self {
            known: out.has_bits(header, KNOWN),
            is_unorm: out.has_bits(header, UNORM),
            one: out.choose(is_integer, 1, 1.0),
            size_log2: out.unsigned_field(header, 4, 3),
            header,
            record,
            tables,
        }
    }

    /// The `Shortcut` for a view with these channel selects.
    pub fn shortcut(&self, out: &mut Builder, selects: Value) -> Value {
        let usual = out.unsigned_field(self.header, 16, 4 * SELECT_BITS);
        let applies = out.equal(selects, usual);
        let shortcut = out.unsigned_field(self.header, 8, 3);
        out.choose(applies, shortcut, Shortcut::None as u32)
    }

    pub fn channel(&self, out: &mut Builder, number: Value) -> Channel {
        let channel = out.binary(Op::And, number, 3);
        let index = out.binary(Op::IAdd, self.record, channel);
        let entry = self.tables.load(out, FORMATS + 1, index);
        let [offset, dword, width, coding] =
            [(0, 5), (5, 2), (8, 6), (16, 3)].map(|(offset, width)| out.unsigned_field(entry, offset, width));
        Channel { coding, dword, offset, width }
    }

    pub fn srgb_to_linear(&self, out: &mut Builder, encoded: Value) -> Value {
        let byte = out.binary(Op::And, encoded, 0xff);
        self.tables.load(out, SRGB, byte)
    }

    /// The entry of `cube::edges` at `index`.
    pub fn cube_edge(&self, out: &mut Builder, index: Value) -> Value {
        let index = out.binary(Op::UMin, index, (END - CUBE_EDGES - 1) as u32);
        self.tables.load(out, CUBE_EDGES, index)
    }
}

#[derive(Clone, Copy)]
struct Tables {
    /// In bytes, within `Info::tables`.
    start: usize,
}

impl Tables {
    /// Adds the tables to the shader, unless an earlier operation just has.
    fn attach(out: &mut Builder) -> Self {
        let mut words = [0; END];
        for &format in Format::ALL {
            words[FORMATS + usize::from(format.id) * RECORD_WORDS..][..RECORD_WORDS].copy_from_slice(&record(format));
        }
        words[SRGB..CUBE_EDGES].copy_from_slice(&SRGB_TO_LINEAR);
        words[CUBE_EDGES..].copy_from_slice(&cube::edges());

        let words = words.map(u32::to_le_bytes);
        let (bytes, tables) = (words.as_flattened(), &mut out.info.tables);
        if !tables.ends_with(bytes) {
            tables.resize(tables.len().next_multiple_of(4), 0);
            tables.extend_from_slice(bytes);
        }
        Self { start: tables.len() - bytes.len() }
    }

    fn load(self, out: &mut Builder, table: usize, index: Value) -> Value {
        let operands = [out.input(Input::TableAddress), out.binary(Op::Shl, index, 2)];
        let load = Inst::new(Op::Load(Access::scalar(Space::Global, 4)), Ty::B32, &operands);
        out.emit(load.with_imm((self.start + 4 * table) as u32).with_flags(Flags::READ_ONLY))
    }
}

fn record(format: Format) -> [u32; RECORD_WORDS] {
    let class = match format.numeric {
        Numeric::Uint | Numeric::Sint => INTEGER,
        Numeric::Unorm => UNORM,
        _ => 0,
    };
    let shortcut = Shortcut::of(format);
    let header = KNOWN | class | format.bytes().ilog2() << 4 | (shortcut as u32) << 8 | shortcut.selects() << 16;
    let mut record = [header; RECORD_WORDS];
    let mut offset = 0;
    for (channel, width) in format.bits.into_iter().map(u32::from).enumerate() {
        record[1 + channel] = offset | width << 8 | (Coding::of(format, channel) as u32) << 16;
        offset += width;
    }
    record
}

const SRGB_TO_LINEAR: [u32; 256] = {
    let mut table = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        let encoded = byte as f64 / 255.0;
        let base = (encoded + 0.055) / 1.055;
        let linear = if encoded <= 0.04045 { encoded / 12.92 } else { base * base * fifth_root(base * base) };
        table[byte] = (linear as f32).to_bits();
        byte += 1;
    }
    table
};

/// By Newton's method, since `powf` cannot run at compile time. For `x` in (0.001, 1].
const fn fifth_root(x: f64) -> f64 {
    let (mut root, mut steps) = (1.0, 0);
    while steps < 16 {
        root = (4.0 * root + x / (root * root * root * root)) / 5.0;
        steps += 1;
    }
    root
}
