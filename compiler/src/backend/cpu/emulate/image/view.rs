//! Image and texel buffer descriptors, and where they put a texel.
//!
//! A level's rows are padded to `ROW_ALIGNMENT`. Each layer, or slice of a volume, holds the whole
//! mip chain with the smallest level first. Offsets are 32 bits, which bounds an image's size.

use super::has_layers;
use super::tables::FormatFacts;
use crate::ir::{Access, Builder, Dim, Flags, Inst, Op, Relation, Space, Ty, Value};

const ROW_ALIGNMENT: u32 = 256;

/// Channel selects from this one up name a stored channel; 0 and 1 stand for those numbers.
pub const SELECT_X: u32 = 4;
pub const SELECT_BITS: u32 = 3;

pub struct View {
    dim: Dim,
    /// How many coordinates it has, not counting the layer.
    pub axes: usize,
    pub base: Value,
    pub format: FormatFacts,
    /// A channel select for each component.
    pub selects: Value,
    /// Whether a border's alpha belongs in channel X rather than W.
    pub alpha_first: Value,
    /// The size of the image's level 0, which need not be in the view.
    extent: [Value; 3],
    /// The last level of the image, not of the view.
    chain_end: Value,
    first_level: Value,
    first_layer: Value,
    /// These two count from the view's first.
    pub last_level: Value,
    pub last_layer: Value,
    /// For each access to a texel.
    flags: Flags,
}

/// One mip level of a view.
pub struct Level {
    pub size: [Value; 3],
    start: Value,
    row_pitch: Value,
    slice_pitch: Value,
}

pub struct Address {
    /// From `View::base`. It means nothing unless `inside`.
    pub offset: Value,
    pub inside: Value,
}

impl View {
    pub fn read(out: &mut Builder, dim: Dim, descriptor: Value, flags: Flags) -> Self {
        let words = [0, 4, 8, 12].map(|offset| out.load_constant(Ty::B32, descriptor, offset));
        let is_buffer = dim == Dim::Buffer;
        let format = if is_buffer { out.unsigned_field(words[3], 12, 6) } else { out.unsigned_field(words[1], 20, 8) };
        let (zero, one) = (Value::ZERO, out.u32(1));
        let address_high = out.unsigned_field(words[1], 0, if is_buffer { 16 } else { 8 });
        let mut view = Self {
            dim,
            axes: dim.axes(),
            base: out.op(Op::Pack64, &[words[0], address_high]),
            format: FormatFacts::look_up(out, format),
            selects: out.unsigned_field(words[3], 0, 4 * SELECT_BITS),
            alpha_first: out.has_bits(words[3], 7 << 25),
            extent: [words[2], one, one],
            chain_end: zero,
            first_level: zero,
            first_layer: zero,
            last_level: zero,
            last_layer: zero,
            flags,
        };
        if !is_buffer {
            view.read_image_fields(out, descriptor, words);
        }
        view
    }

    fn read_image_fields(&mut self, out: &mut Builder, descriptor: Value, words: [Value; 4]) {
        self.base = out.op_imm(Op::Shl, self.base, 8);
        let slices = out.load_constant(Ty::B32, descriptor, 16);
        let last_slice = out.unsigned_field(slices, 0, 13);

        let width_low = out.unsigned_field(words[1], 30, 2);
        let width_high = out.unsigned_field(words[2], 0, 12);
        let width_high = out.binary(Op::Shl, width_high, 2);
        let last_texel = [out.binary(Op::Or, width_high, width_low), out.unsigned_field(words[2], 14, 14), last_slice];
        for (extent, last) in self.extent.iter_mut().zip(last_texel).take(self.axes) {
            *extent = out.binary(Op::IAdd, last, 1);
        }

        self.chain_end = out.unsigned_field(words[1], 16, 4);
        self.first_level = out.unsigned_field(words[3], 12, 4);
        let last_level = out.unsigned_field(words[3], 16, 4);
        self.last_level = out.binary(Op::ISub, last_level, self.first_level);
        if self.dim != Dim::D3 {
            self.first_layer = out.unsigned_field(slices, 16, 13);
        }
        if has_layers(self.dim) {
            self.last_layer = out.binary(Op::ISub, last_slice, self.first_layer);
        }
    }

    /// The channel select of a component, which need not be a constant.
    pub fn select(&self, out: &mut Builder, component: Value) -> Value {
        let offset = out.binary(Op::IMul, component, SELECT_BITS);
        out.unsigned_field(self.selects, offset, SELECT_BITS)
    }

    /// A level, counted from the view's first. The caller checks that the view has it.
    pub fn level(&self, out: &mut Builder, level: Value) -> Level {
        if self.dim == Dim::Buffer {
            return Level { size: self.extent, start: Value::ZERO, row_pitch: Value::ZERO, slice_pitch: Value::ZERO };
        }
        let level = out.binary(Op::IAdd, level, self.first_level);
        let mut size = self.extent;
        for length in &mut size[..self.axes] {
            let halved = out.binary(Op::LShr, *length, level);
            *length = out.binary(Op::UMax, halved, 1);
        }
        let count = out.binary(Op::IAdd, self.chain_end, 1);
        // Walking the whole chain keeps the loop uniform when lanes want different levels.
        let [start, slice_pitch] = out.rounds(count, [Value::ZERO; 2], |out, walked, [start, total]| {
            let (pitch, rows) = (self.row_pitch(out, walked), self.stored_length(out, 1, walked));
            let bytes = out.binary(Op::IMul, pitch, rows);
            let is_smaller = out.unsigned_is(walked, Relation::GT, level);
            let before = out.choose(is_smaller, bytes, 0);
            [out.binary(Op::IAdd, start, before), out.binary(Op::IAdd, total, bytes)]
        });
        Level { size, start, row_pitch: self.row_pitch(out, level), slice_pitch }
    }

    /// A level's storage rounds its size up, though Vulkan rounds it down.
    fn stored_length(&self, out: &mut Builder, axis: usize, level: Value) -> Value {
        let last = out.binary(Op::ISub, self.extent[axis], 1);
        let last = out.binary(Op::LShr, last, level);
        out.binary(Op::IAdd, last, 1)
    }

    fn row_pitch(&self, out: &mut Builder, level: Value) -> Value {
        let width = self.stored_length(out, 0, level);
        let bytes = out.binary(Op::Shl, width, self.format.size_log2);
        let padded = out.binary(Op::IAdd, bytes, ROW_ALIGNMENT - 1);
        out.binary(Op::And, padded, !(ROW_ALIGNMENT - 1))
    }

    /// Loads a texel of `bytes` bytes, as dwords padded with zeros.
    pub fn load(&self, out: &mut Builder, offset: Value, bytes: u8) -> [Value; 4] {
        let dwords = bytes.div_ceil(4);
        let ty = if dwords == 1 { Ty::B32 } else { Ty::tuple(dwords.into()) };
        let data = out.emit(Inst::new(Op::Load(access(bytes)), ty, &[self.base, offset]).with_flags(self.flags));
        [0, 1, 2, 3].map(|n| match dwords {
            _ if n >= dwords => Value::ZERO,
            1 => data,
            _ => out.extract(Ty::B32, data, n.into()),
        })
    }

    /// Stores the first `bytes` bytes of `words`.
    pub fn store(&self, out: &mut Builder, offset: Value, bytes: u8, words: &[Value]) {
        let data = if bytes <= 4 { words[0] } else { out.tuple(&words[..usize::from(bytes / 4)]) };
        out.emit(Inst::new(Op::Store(access(bytes)), Ty::Void, &[self.base, offset, data]).with_flags(self.flags));
    }
}

fn access(bytes: u8) -> Access {
    Access { space: Space::Global, bytes, align: bytes.min(4) }
}

impl Level {
    /// The caller checks that the view has `layer`.
    pub fn address(&self, out: &mut Builder, view: &View, position: [Value; 3], layer: Value) -> Address {
        let [x, y, z] = position;
        let slice = if view.axes == 3 { z } else { out.binary(Op::IAdd, layer, view.first_layer) };
        let terms = [
            out.binary(Op::IMul, slice, self.slice_pitch),
            out.binary(Op::IMul, y, self.row_pitch),
            out.binary(Op::Shl, x, view.format.size_log2),
        ];
        let offset = terms.into_iter().fold(self.start, |sum, term| out.binary(Op::IAdd, sum, term));
        let inside = position.into_iter().zip(self.size).take(view.axes).fold(view.format.known, |all, (at, size)| {
            let within = out.unsigned_is(at, Relation::LT, size);
            out.binary(Op::And, all, within)
        });
        Address { offset, inside }
    }
}
