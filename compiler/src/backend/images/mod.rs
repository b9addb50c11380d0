//! Image operations in terms of descriptors' fields, for the back ends to share.

mod cube;
pub mod queries;

use crate::descriptor::sampler;
use crate::ir::{Builder, Dim, Float, Inst, Level, Op, Relation, Sample, Sign, Value, Values, Vector, sample};
use cube::Face;
use queries::View;

/// A back end's own lowering, which sees all that is emitted here.
pub type Legalize = fn(&mut Builder, &Inst) -> Option<Value>;

/// Replaces queries by reads of descriptors, and every sample by an `ImageSample`.
pub fn lower(out: &mut Builder, inst: &Inst, legalize: Legalize) -> Option<Value> {
    let [descriptor, level, _] = inst.args;
    Some(match inst.op {
        Op::BufferSize => queries::buffer_size(out, descriptor),
        Op::ImageQuery(dim, query) => queries::image_query(out, dim, query, descriptor, level),
        Op::Sample(_) | Op::SampleImplicit(_) => {
            let given = Sample::of(out, inst)?;
            Floats { out, legalize }.sample(&given, inst)
        }
        _ => return None,
    })
}

/// Arithmetic on `f32`.
struct Floats<'a> {
    out: &'a mut Builder,
    legalize: Legalize,
}

impl Floats<'_> {
    fn emit(&mut self, inst: Inst) -> Value {
        (self.legalize)(self.out, &inst).unwrap_or_else(|| self.out.emit(inst))
    }

    fn op(&mut self, op: fn(Float) -> Op, operands: &[Value]) -> Value {
        self.emit(self.out.inst(op(Float::F32), operands))
    }

    fn constant(&mut self, number: f64) -> Value {
        self.out.float(Float::F32, number)
    }

    fn with(&mut self, op: fn(Float) -> Op, value: Value, number: f64) -> Value {
        let constant = self.constant(number);
        self.op(op, &[value, constant])
    }

    fn negate(&mut self, value: Value) -> Value {
        self.op(Op::FNeg, &[value])
    }

    fn abs(&mut self, value: Value) -> Value {
        self.op(Op::FAbs, &[value])
    }

    fn multiply(&mut self, a: Value, b: Value) -> Value {
        self.op(Op::FMul, &[a, b])
    }

    fn compare(&mut self, relation: Relation, a: Value, b: Value) -> Value {
        self.out.op(Op::FCmp(Float::F32, relation), &[a, b])
    }

    fn compare_with(&mut self, relation: Relation, value: Value, number: f64) -> Value {
        let constant = self.constant(number);
        self.compare(relation, value, constant)
    }

    fn sample(&mut self, given: &Sample, inst: &Inst) -> Value {
        let offsets = given.offsets.map_or(Value::ZERO, |offsets| pack_offsets(self.out, &offsets[..given.dim.axes()]));
        let (mut address, mut bits) = (Values::new(), 0);
        for (bit, value) in
            [(sample::OFFSET, (offsets != Value::ZERO).then_some(offsets)), (sample::COMPARE, given.reference)]
        {
            bits |= value.map_or(0, |_| bit);
            address.extend(value);
        }
        let face = self.place(given, &mut address);
        let level = match given.level {
            Level::Explicit(level) => Some(level),
            Level::Gradients(gradients) => Some(self.level_of_detail(given, face, gradients)),
            Level::Implicit { bias } => {
                let axes = given.dim.coordinates();
                let gradients = [0, 1].map(|axis| {
                    std::array::from_fn(|n| {
                        if n < axes { self.out.derivative(given.coordinates[n], axis, false) } else { Value::NONE }
                    })
                });
                let level = self.level_of_detail(given, face, gradients);
                Some(bias.map_or(level, |bias| self.op(Op::FAdd, &[level, bias])))
            }
            Level::Gather { component } => {
                bits |= sample::GATHER | u32::from(component) << sample::COMPONENT_SHIFT;
                None
            }
        };
        address.extend(level.map(|level| self.at_least(given, level)));
        let dim = if given.dim.is_cube() { Dim::Cube } else { given.dim };
        let operands = [given.image, self.out.tuple(&address), given.sampler];
        self.emit(Inst::new(Op::ImageSample(dim), inst.ty, &operands).with_imm(bits).with_flags(inst.flags))
    }

    /// Appends the coordinates to the address, and gives the face if the image is a cube.
    fn place(&mut self, given: &Sample, address: &mut Values) -> Option<Face> {
        let layer = given.layer.map(|layer| self.op(Op::RoundEven, &[layer]));
        if !given.dim.is_cube() {
            address.extend(given.coordinates[..given.dim.axes()].iter().copied().chain(layer));
            return None;
        }
        let face = Face::of(self, &given.coordinates);
        let (center, mut slice) = (self.constant(1.5), face.number(self));
        address.extend(face.place.map(|place| self.op(Op::Fma, &[place, face.half_scale, center])));
        if let Some(layer) = layer {
            // A negative layer would change the face.
            let (layer, slots) = (self.with(Op::FMax, layer, 0.0), self.constant(8.0));
            slice = self.op(Op::Fma, &[layer, slots, slice]);
        }
        address.push(slice);
        Some(face)
    }

    fn level_of_detail(&mut self, given: &Sample, face: Option<Face>, gradients: [Vector; 2]) -> Value {
        let squares = gradients.map(|gradient| self.footprint(given, face, gradient));
        let longer = self.op(Op::FMax, &squares);
        let doubled = self.op(Op::Log2, &[longer]);
        self.with(Op::FMul, doubled, 0.5)
    }

    /// A gradient's squared length, in texels of the first level.
    fn footprint(&mut self, given: &Sample, face: Option<Face>, mut gradient: Vector) -> Value {
        if let Some(face) = face {
            [gradient[0], gradient[1]] = face.project_gradient(self, &gradient);
        }
        (0..given.dim.axes()).fold(Value::ZERO, |sum, axis| {
            let side = View { out: self.out, dim: given.dim, descriptor: given.image }.side(axis, Value::ZERO);
            let side = self.op(Op::UToF, &[side]);
            let step = self.multiply(gradient[axis], side);
            self.op(Op::Fma, &[step, step, sum])
        })
    }

    /// The sampler adds its bias to this level, and the bound is on the sum.
    fn at_least(&mut self, given: &Sample, level: Value) -> Value {
        let Some(least) = given.least_level else { return level };
        let bias = queries::read(self.out, given.sampler, sampler::LOD_BIAS, Sign::Signed);
        let (bias, unit) = (self.op(Op::SToF, &[bias]), self.constant(-1.0 / 256.0));
        let unbiased = self.op(Op::Fma, &[bias, unit, least]);
        self.op(Op::FMax, &[level, unbiased])
    }
}

/// Six bits for each axis, in a byte each.
pub fn pack_offsets(out: &mut Builder, offsets: &[Value]) -> Value {
    offsets.iter().zip([0, 8, 16]).fold(Value::ZERO, |others, (&offset, shift)| {
        let field = out.field(Sign::Unsigned, offset, 0, 6);
        let placed = out.op_imm(Op::Shl, field, shift);
        out.op(Op::Or, &[others, placed])
    })
}
