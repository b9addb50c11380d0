//! A fragment wave's quads: where each lane is, and what its primitive gives it.
//!
//! Each quad has a primitive of its own. It loads four dwords of that, or of a vertex, into its four lanes, and each
//! lane then takes the one that it needs. So no attribute is set up for a triangle, however small.

use super::record::FIRST_VARYING;
use super::{batch_field, own_dword};
use crate::host::{FragmentBatch, Primitive, Quad};
use crate::ir::{Builder, Flags, Float::F32, HostPointer, Input, Inst, Op, Relation, Sign, Slot, Ty, Value, Weights};
use std::mem::offset_of;

/// Vulkan's standard places of four samples, in sixteenths of a pixel: x and y, with a digit for each sample.
const SAMPLE_PLACES: [u32; 2] = [0xa2e6, 0xea62];

const SLOPES: [usize; 2] = [offset_of!(Primitive, planes_dx), offset_of!(Primitive, planes_dy)];

/// Its record's start follows those of the three vertices.
pub const PROVOKING: usize = (offset_of!(Primitive, provoking) - offset_of!(Primitive, vertices)) / 4;

#[derive(Clone, Copy)]
pub enum Plane {
    Depth,
    InverseW,
    IOverW,
    JOverW,
}

/// A place within each lane's pixel, from its top left corner.
pub type Place = [Value; 2];

pub struct Quads {
    pub pixel: [Value; 2],
    /// A bit for each sample that the primitive covers.
    pub coverage: Value,
    samples: u8,
    /// Each lane has one of its `Quad`'s.
    dwords: Value,
    /// As `Quad::IN_BLOCKS`.
    pub in_blocks: Value,
    /// Of the wave's first.
    address: Value,
}

impl Quads {
    pub fn load(out: &mut Builder, samples: u8) -> Self {
        let (dwords, lane) = (own_dword(out, offset_of!(FragmentBatch, quads)), out.input(Input::LaneId));
        let [x, y, coverage] = [offset_of!(Quad, x), offset_of!(Quad, y), offset_of!(Quad, coverage)]
            .map(|field| out.unary(Op::QuadLane(field as u8 / 4), dwords));
        let pixel = [(x, 0), (y, 1)].map(|(first, bit)| {
            let step = out.unsigned_field(lane, bit, 1);
            out.binary(Op::IAdd, first, step)
        });
        let place = out.binary(Op::And, lane, 3);
        let mut coverage = out.binary(Op::LShr, coverage, place);
        if samples > 1 {
            // The product has every fourth bit side by side.
            let spread = out.binary(Op::And, coverage, 0x1111);
            let gathered = out.binary(Op::IMul, spread, 0x1248);
            coverage = out.binary(Op::LShr, gathered, 12);
        }
        let wave = out.input(Input::GroupId(0));
        let earlier = out.binary(Op::IMul, wave, out.info.wave_size / 4 * size_of::<Quad>() as u32);
        let terms = [batch_field(out, Ty::B64, offset_of!(FragmentBatch, quads)), out.widen(Sign::Unsigned, earlier)];
        let address = out.op(Op::IAdd, &terms);
        let hints = out.load_constant(Ty::B32, address, offset_of!(Quad, coverage) as u32);
        let in_blocks = out.unsigned_is(hints, Relation::GE, Quad::IN_BLOCKS);
        Self { pixel, coverage: out.unsigned_field(coverage, 0, samples.into()), samples, dwords, in_blocks, address }
    }

    pub fn centre(out: &mut Builder) -> Place {
        [out.u32(0.5f32.to_bits()); 2]
    }

    pub fn sample_place(&self, out: &mut Builder, sample: Value) -> Place {
        if self.samples == 1 {
            return Self::centre(out);
        }
        let digit = out.binary(Op::Shl, sample, 2);
        SAMPLE_PLACES.map(|digits| {
            let digits = out.u32(digits);
            let sixteenths = out.unsigned_field(digits, digit, 4);
            let sixteenths = out.unary(Op::SToF(F32), sixteenths);
            out.fmul(sixteenths, 1.0 / 16.0)
        })
    }

    /// The first covered sample, unless all or none are.
    fn centroid(&self, out: &mut Builder) -> Place {
        /// By coverage, two bits each.
        const FIRST_SAMPLE: u32 = 0x1213_1210;
        let (table, entry) = (out.u32(FIRST_SAMPLE), out.binary(Op::Shl, self.coverage, 1));
        let first = out.unsigned_field(table, entry, 2);
        let less_one = out.binary(Op::ISub, self.coverage, 1);
        let is_partial = out.unsigned_is(less_one, Relation::LT, (1u32 << self.samples) - 2);
        self.sample_place(out, first).map(|place| out.choose(is_partial, place, 0.5))
    }

    /// The value of an input that depends on the quad, in a shader that runs at `place`.
    pub fn input(&self, out: &mut Builder, input: Input, place: Place) -> Option<Value> {
        let (centre, batch) = (Self::centre(out), |out: &mut Builder, field| batch_field(out, Ty::B32, field));
        Some(match input {
            Input::FragCoord(2) => self.depth(out, place),
            Input::FragCoord(3) => self.plane(out, Plane::InverseW, place),
            Input::FragCoord(axis) => self.coordinate(out, axis.into(), place),
            Input::FrontFacing => self.is_front(out),
            Input::Coverage => self.coverage,
            Input::PrimitiveId => self.fact(out, offset_of!(Primitive, id)),
            Input::PrimitiveKind => self.fact(out, offset_of!(Primitive, kind)),
            Input::FirstVertex => Value::ZERO,
            Input::Layer => batch(out, offset_of!(FragmentBatch, layer)),
            Input::PointCoord(axis) => self.weight(out, axis.into(), place, true),
            Input::PullModel(axis) => {
                self.plane(out, [Plane::IOverW, Plane::JOverW, Plane::InverseW][usize::from(axis)], centre)
            }
            Input::Barycentric(weights, axis) => {
                let place = match weights {
                    Weights::Center | Weights::LinearCenter => centre,
                    Weights::Centroid | Weights::LinearCentroid => self.centroid(out),
                    Weights::Sample | Weights::LinearSample => place,
                };
                self.weight(
                    out,
                    axis.into(),
                    place,
                    matches!(weights, Weights::Center | Weights::Centroid | Weights::Sample),
                )
            }
            _ => return None,
        })
    }

    pub fn is_front(&self, out: &mut Builder) -> Value {
        let is_front = self.fact(out, offset_of!(Primitive, is_front));
        out.unsigned_is(is_front, Relation::NE, 0)
    }

    pub fn depth(&self, out: &mut Builder, place: Place) -> Value {
        let depth = self.plane(out, Plane::Depth, place);
        Self::clamp_depth(out, depth)
    }

    pub fn clamp_depth(out: &mut Builder, depth: Value) -> Value {
        let [least, greatest] = [0, 4].map(|end| {
            let limit = batch_field(out, Ty::B32, offset_of!(FragmentBatch, depth_range) + end);
            out.binary(Op::SMax, limit, 0)
        });
        // Floats that are not negative have the order of their bits, and the others are below them.
        out.clamp_signed(depth, least, greatest)
    }

    /// `vertex` is 0 to 2, or `PROVOKING`.
    pub fn at_vertex(&self, out: &mut Builder, vertex: usize, slot: Slot) -> Value {
        let dwords = self.location(out, slot)[vertex];
        out.unary(Op::QuadLane(slot.component() as u8), dwords)
    }

    pub fn interpolate(&self, out: &mut Builder, slot: Slot, [i, j]: [Value; 2]) -> Value {
        let [first, second, third, _] = self.location(out, slot);
        let [start, by_i, by_j] = [first, out.fsub(second, first), out.fsub(third, first)]
            .map(|dwords| out.unary(Op::QuadLane(slot.component() as u8), dwords));
        let partly = out.fma(by_i, i, start);
        out.fma(by_j, j, partly)
    }

    fn coordinate(&self, out: &mut Builder, axis: usize, place: Place) -> Value {
        let corner = out.unary(Op::SToF(F32), self.pixel[axis]);
        out.fadd(corner, place[axis])
    }

    fn plane(&self, out: &mut Builder, plane: Plane, place: Place) -> Value {
        let (centre, at_centre) = (Self::centre(out), self.plane_at_centre(out, plane));
        SLOPES.into_iter().zip(place).filter(|_| place != centre).fold(at_centre, |sum, (slopes, within)| {
            let (slope, distance) = (self.term(out, slopes + 4 * plane as usize), out.fadd(within, -0.5));
            out.fma(slope, distance, sum)
        })
    }

    /// A quad's lanes find all four planes for one of its pixels at a time, and then exchange them.
    fn plane_at_centre(&self, out: &mut Builder, plane: Plane) -> Value {
        let [at_origin, by_x, by_y, origin] = self.load_fours(out, Op::LoadPrimitive(4), 4, 0);
        let corner = out.unary(Op::SToF(F32), self.dwords);
        let centre = out.fadd(corner, 0.5);
        let distances = out.fsub(centre, origin);
        let [x, y] = [0, 1].map(|axis| out.unary(Op::QuadLane(axis), distances));
        let partly = out.fma(by_x, x, at_origin);
        let first = out.fma(by_y, y, partly);
        let (half, within) = (plane as u32 & 2, plane as u32 & 1);
        let rows = [first, out.fadd(first, by_y)].map(|left| {
            let right = out.fadd(left, by_x);
            out.quad_mix([left, right], [half, half + 1, half, half + 1])
        });
        out.quad_mix(rows, [within, within + 2, within, within + 2])
    }

    fn weight(&self, out: &mut Builder, axis: usize, place: Place, in_perspective: bool) -> Value {
        let over_w = self.plane(out, [Plane::IOverW, Plane::JOverW][axis], place);
        let scale = if in_perspective {
            let inverse_w = self.plane(out, Plane::InverseW, place);
            out.unary(Op::Rcp(F32), inverse_w)
        } else {
            self.term(out, offset_of!(Primitive, linear_scale) + 4 * axis)
        };
        out.fmul(over_w, scale)
    }

    /// One of the primitive's last four dwords.
    fn fact(&self, out: &mut Builder, field: usize) -> Value {
        self.dword_of_primitive(out, offset_of!(Primitive, provoking), 1, field)
    }

    /// One of the dwords that come before the primitive's vertices.
    fn term(&self, out: &mut Builder, field: usize) -> Value {
        self.dword_of_primitive(out, 0, offset_of!(Primitive, vertices) / 16, field)
    }

    /// The dword at `field`, which is among the `count` fours from `first` on.
    fn dword_of_primitive(&self, out: &mut Builder, first: usize, count: usize, field: usize) -> Value {
        let (fours, dword) =
            (self.load_fours(out, Op::LoadPrimitive(count as u8), count, first as u32), (field - first) / 4);
        out.unary(Op::QuadLane(dword as u8 % 4), fours[dword / 4])
    }

    /// The four components of a slot's location, at each vertex and at the provoking one.
    fn location(&self, out: &mut Builder, slot: Slot) -> [Value; 4] {
        self.load_fours(out, Op::LoadRecords, 4, 4 * (FIRST_VARYING + 4 * slot.location()))
    }

    fn load_fours(&self, out: &mut Builder, op: Op, count: usize, offset: u32) -> [Value; 4] {
        let operands = [out.input(Input::Host(HostPointer::Batch)), self.address, self.in_blocks];
        let load = Inst::new(op, Ty::Void, &operands).with_imm(offset).with_flags(Flags::READ_ONLY | Flags::IN_BOUNDS);
        out.load_dwords(load, 4 * count as u8)
    }
}
