//! Filtering and gathering: along a line, through one or two levels, over each one's taps.
//!
//! The filter works on stored channels, and the view's selects apply to its result.

use super::cube::Face;
use super::detail::{self, Line, STEPS, Selection};
use super::footprint::{Footprint, Point};
use super::places::Places;
use super::sampler::Sampler;
use super::view::View;
use super::{Kind, Operation, Row, argument, dwords, is_active};
use crate::abi::descriptor::sampler::{MAGNIFIES_LINEARLY, MINIFIES_LINEARLY, REDUCTION};
use crate::backend::cpu::texel::Texel;
use crate::backend::cpu::texel::decode::{self, Precision};
use crate::format::{Format, Numeric};
use crate::ir::{Builder, Combine, Extent, Float::F32, Inst, Op, Relation, Ty, Value};
use smallvec::SmallVec;
use std::array::from_fn;

/// No image has more layers.
const LAST_LAYER: f32 = u16::MAX as f32;
const FACES: u32 = 6;

/// What all of a sample's taps share.
pub struct Lookup<'a> {
    pub view: &'a View,
    pub sampler: Sampler,
    reference: Option<Value>,
    /// Of a cube, its first face's.
    layer: Value,
    pub face: Option<Value>,
    may_be_linear: Value,
    /// Whether channels are filtered as whole bytes, which is exact, and are scaled only at the end.
    filters_bytes: bool,
    /// Whether the filter is known to be a linear one's weighted sum, which all levels' taps then go into directly.
    sums: bool,
}

pub fn run(out: &mut Builder, operation: &Operation, view: &View) -> Texel {
    let (sampler, is_cube) = (Sampler::read(out, view), operation.dim.is_cube());
    let mut arguments =
        |count: usize, row: fn(usize) -> Row| from_fn(|n| if n < count { argument(out, row(n)) } else { Value::ZERO });
    let given = arguments(operation.dim.axes() + usize::from(is_cube), Row::Coordinate);
    let offsets = arguments(if operation.has_offset { operation.dim.axes() } else { 0 }, Row::Offset);
    let face = is_cube.then(|| Face::met_by(out, given));
    let point = Point { coordinates: face.as_ref().map_or(given, |face| face.coordinates(out)), offsets };
    let lookup = Lookup::new(out, view, sampler, face.as_ref());
    if operation.kind == Kind::Gather {
        return lookup.gather(out, &point);
    }
    let selection = detail::select(out, view, sampler, given, face.as_ref());
    if operation.kind == Kind::QueryDetail {
        let [level, detail] = [selection.level, selection.detail].map(|integer| out.unary(Op::SToF(F32), integer));
        let blend = detail::fraction(out, selection.blend);
        return [out.fadd(level, blend), out.fmul(detail, 1.0 / STEPS), Value::ZERO, Value::ZERO];
    }
    let mut stored = match &selection.line {
        Some(line) => lookup.filter_line(out, &point, &selection, line),
        None => lookup.filter_levels(out, &point, &selection),
    };
    if lookup.filters_bytes {
        let largest = out.u32(if lookup.filters_dwords() { dwords::WHITE } else { u8::MAX.into() });
        stored = stored.map(|sum| decode::fraction(out, sum, largest));
    }
    view.swizzle(out, stored)
}

impl<'a> Lookup<'a> {
    fn new(out: &mut Builder, view: &'a View, sampler: Sampler, face: Option<&Face>) -> Self {
        let operation = &view.operation;
        let reference = operation.compares.then(|| {
            let reference = argument(out, Row::Reference);
            let clamped = out.clamp_float(reference, 0.0, 1.0);
            out.select(view.format.is_unorm, clamped, reference)
        });
        let mut layer = Value::ZERO;
        if operation.dim.is_array() {
            let number = argument(out, Row::Layer);
            let number = out.clamp_float(number, 0.0, LAST_LAYER);
            let number = out.unary(Op::RoundEven(F32), number);
            let (number, slices) = (out.unary(Op::FToS(F32), number), if face.is_some() { FACES } else { 1 });
            let (first, last) =
                (out.binary(Op::IMul, number, slices), out.binary(Op::ISub, view.last_layer, slices - 1));
            layer = out.binary(Op::UMin, first, last);
        }
        let [magnifying, minifying] = [MAGNIFIES_LINEARLY, MINIFIES_LINEARLY].map(|field| sampler.is_set(out, field));
        let has_bytes = |format: Format| {
            format.numeric == Numeric::Unorm && format.bits.iter().all(|&bits| bits % 8 == 0 && bits <= 8)
        };
        let (may_be_linear, takes_extreme) =
            (out.binary(Op::Or, magnifying, minifying), sampler.is_set(out, REDUCTION));
        let has_floats = |format: Format| !matches!(format.numeric, Numeric::Uint | Numeric::Sint);
        Self {
            sums: operation.kind == Kind::Sample
                && (may_be_linear, takes_extreme) == (Value::TRUE, Value::FALSE)
                && view.format.constant.is_some_and(has_floats),
            view,
            sampler,
            reference,
            layer,
            face: face.map(|face| face.number(out)),
            may_be_linear,
            filters_bytes: operation.kind == Kind::Sample
                && !operation.compares
                && view.format.constant.is_some_and(has_bytes),
        }
    }

    /// Whether `dwords` does its filtering.
    fn filters_dwords(&self) -> bool {
        let View { format, operation, .. } = self.view;
        self.filters_bytes
            && self.sums
            && format.constant.is_some_and(|format| format.bytes() == 4)
            && operation.dim.axes() == 2
            && self.view.is_compact()
    }

    fn gather(&self, out: &mut Builder, point: &Point) -> Texel {
        let point = &point.reduced(out, self.view, self.sampler);
        let (footprint, count) =
            (Footprint::new(out, self.view, self.sampler, point, Value::ZERO, Value::TRUE), out.u32(4));
        let places = &Places::new(out, self, &footprint);
        let [near_left, near_right, far_left, far_right] =
            self.view.rounds(out, count, [Value::ZERO; 4], |out, tap, [_, first, second, third]| {
                let stored = self.tap(out, places, tap, Value::TRUE);
                [first, second, third, self.view.swizzle(out, stored)[usize::from(self.view.operation.component)]]
            });
        [far_left, far_right, near_right, near_left]
    }

    fn filter_line(&self, out: &mut Builder, point: &Point, selection: &Selection, line: &Line) -> Texel {
        let (is_active, samples) = (is_active(out), out.unary(Op::FToS(F32), line.samples));
        let wanted = out.choose(is_active, samples, 1);
        let most = Inst::new(Op::Scan(Extent::Reduce, Combine::UMax), Ty::B32, &[wanted]).with_imm(out.info.wave_size);
        let (most, share, empty) = (out.emit(most), out.unary(Op::Rcp(F32), line.samples), self.sampler.empty_sum(out));
        out.rounds(most, empty, |out, round, sum| {
            let centre = out.unary(Op::SToF(F32), round);
            let centre = out.fadd(centre, 0.5);
            let along = out.fma(centre, share, -0.5);
            let coordinates = from_fn(|axis| out.fma(line.direction[axis], along, point.coordinates[axis]));
            let texel = self.filter_levels(out, &Point { coordinates, ..*point }, selection);
            let counts = out.unsigned_is(round, Relation::LT, samples);
            let weight = out.choose(counts, share, 0.0);
            self.add(out, sum, texel, weight)
        })
    }

    fn filter_levels(&self, out: &mut Builder, point: &Point, selection: &Selection) -> Texel {
        let is_between = out.unsigned_is(selection.blend, Relation::NE, 0);
        let blends = out.in_any_lane(is_between);
        let point = &point.reduced(out, self.view, self.sampler);
        let footprint = |out: &mut Builder, round: Value| {
            let level = out.binary(Op::IAdd, selection.level, round);
            let level = if round == Value::ZERO { level } else { out.binary(Op::UMin, level, self.view.last_level) };
            Footprint::new(out, self.view, self.sampler, point, level, selection.linear)
        };
        if self.filters_dwords() {
            return dwords::filter(out, self, blends, selection.blend, footprint);
        }
        let (blend, empty) = (detail::fraction(out, selection.blend), self.sampler.empty_sum(out));
        let (count, weights) = (out.choose(blends, 2, 1), [out.fsub(1.0, blend), blend]);
        self.view.rounds(out, count, empty, |out, round, sum| {
            let footprint = footprint(out, round);
            let weight = out.pick(&weights, round);
            if self.sums {
                let footprint = footprint.scaled(out, weight);
                return self.filter_level(out, &footprint, sum);
            }
            let texel = self.filter_level(out, &footprint, empty);
            self.add(out, sum, texel, weight)
        })
    }

    fn filter_level(&self, out: &mut Builder, footprint: &Footprint, sum: Texel) -> Texel {
        let bytes = self.view.format.constant.map(Format::bytes);
        let Some(bytes) = bytes.filter(|&bytes| bytes <= 8 && self.may_be_linear == Value::TRUE) else {
            return self.filter_taps(out, footprint, sum);
        };
        let is_apart = footprint.is_apart(out);
        let some_are_apart = out.in_any_lane(is_apart);
        out.if_else(
            some_are_apart,
            |out| self.filter_taps(out, footprint, sum),
            |out| self.filter_pairs(out, footprint, bytes, sum),
        )
    }

    fn filter_taps(&self, out: &mut Builder, footprint: &Footprint, sum: Texel) -> Texel {
        let count = out.choose(self.may_be_linear, 1 << self.view.operation.dim.axes(), 1);
        let places = &Places::new(out, self, footprint);
        self.view.rounds(out, count, sum, |out, tap, sum| {
            let weight = if self.face.is_some() && self.may_be_linear != Value::FALSE {
                footprint.weight_on_cube(out, &places.taps, tap)
            } else {
                footprint.weight(out, tap)
            };
            let counts = self.counts(out, weight);
            let texel = self.tap(out, places, tap, counts);
            self.add_tap(out, sum, texel, weight)
        })
    }

    /// Loads are most of a filter's time, and here one fetches two taps.
    fn filter_pairs(&self, out: &mut Builder, footprint: &Footprint, bytes: u32, mut sum: Texel) -> Texel {
        let (slice, indices) = (self.slice(out, self.face), footprint.taps_in_pairs(out));
        // All come first, so that their cache misses overlap.
        let load = |left: u32| {
            let taps = [left, left + 1].map(|tap| out.u32(tap));
            let position = indices.of(out, taps[0]);
            let address = self.view.address(out, &footprint.level, position, slice);
            (taps, self.view.load(out, address, 2 * bytes as u8))
        };
        let pairs: SmallVec<[_; 4]> = (0..1 << self.view.operation.dim.axes()).step_by(2).map(load).collect();
        for (taps, both) in pairs {
            let second = from_fn(|n| out.binary(Op::LShr, both[(n + bytes as usize / 4) % 4], 8 * bytes % 32));
            for (tap, words) in taps.into_iter().zip([both, second]) {
                let weight = footprint.weight(out, tap);
                let counts = self.counts(out, weight);
                let stored = self.decode(out, words, counts);
                let texel = self.compared(out, stored);
                sum = self.add_tap(out, sum, texel, weight);
            }
        }
        sum
    }

    /// A tap's stored channels, or the result of its depth test.
    fn tap(&self, out: &mut Builder, places: &Places, tap: Value, counts: Value) -> Texel {
        let (address, is_inside) = places.of(out, tap);
        let words = self.view.load_texel(out, address);
        let one = if self.filters_bytes { out.u32(255f32.to_bits()) } else { self.view.format.one };
        let (stored, border) = (self.decode(out, words, counts), self.sampler.border(out, self.view, one));
        let stored = from_fn(|channel| out.select(is_inside, stored[channel], border[channel]));
        self.compared(out, stored)
    }

    pub fn slice(&self, out: &mut Builder, face: Option<Value>) -> Value {
        let layer = face.map_or(self.layer, |face| {
            let layer = out.binary(Op::IAdd, self.layer, face);
            out.binary(Op::UMin, layer, self.view.last_layer)
        });
        self.view.slice(out, layer, Value::ZERO)
    }

    fn is_bounded(&self) -> Value {
        if self.reference.is_some() { Value::TRUE } else { self.view.format.is_bounded }
    }

    /// False where a tap must read as zero, since an infinite texel with no weight would spoil a plain sum.
    fn counts(&self, out: &mut Builder, weight: Value) -> Value {
        if self.sums && self.is_bounded() != Value::TRUE {
            out.float_is(weight, Relation::GT, 0.0)
        } else {
            Value::TRUE
        }
    }

    fn decode(&self, out: &mut Builder, words: [Value; 4], counts: Value) -> Texel {
        let words = words.map(|word| out.choose(counts, word, 0));
        if self.filters_bytes {
            return from_fn(|channel| {
                let byte = out.unsigned_field(words[0], 8 * channel as u32, 8);
                out.unary(Op::SToF(F32), byte)
            });
        }
        let is_filtered = self.view.operation.kind == Kind::Sample && self.may_be_linear == Value::TRUE;
        self.view.decode(out, words, if is_filtered { Precision::Approximate } else { Precision::Exact })
    }

    fn compared(&self, out: &mut Builder, stored: Texel) -> Texel {
        self.reference.map_or(stored, |reference| [self.sampler.compare(out, reference, stored[0]); 4])
    }

    fn add_tap(&self, out: &mut Builder, sum: Texel, texel: Texel, weight: Value) -> Texel {
        self.combine(out, sum, texel, weight, if self.sums { Value::TRUE } else { self.is_bounded() })
    }

    fn add(&self, out: &mut Builder, sum: Texel, texel: Texel, weight: Value) -> Texel {
        self.combine(out, sum, texel, weight, self.is_bounded())
    }

    fn combine(&self, out: &mut Builder, sum: Texel, texel: Texel, weight: Value, is_bounded: Value) -> Texel {
        from_fn(|channel| match self.view.needs_channel(channel) {
            true => self.sampler.add(out, sum[channel], texel[channel], weight, is_bounded),
            false => Value::ZERO,
        })
    }
}
