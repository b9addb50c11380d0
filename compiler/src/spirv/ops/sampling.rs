//! Sampling and gathering. Projection, cube faces and gradients are worked out here.

use super::floats::{Floats, Mode};
use super::image::{Image, ImageOperands};
use crate::ir::{Dim, Flags, Inst, Op, Relation, Sign, Ty, Value, Values, sample};
use crate::spirv::Translator;
use crate::spirv::module::binary::split;
use crate::spirv::module::types::Scalar;
use crate::spirv::module::values::{Components, Computation};
use crate::spirv::refusal::{Result, ensure, invalid};
use ::spirv::Op as Spv;

/// All that an `ImageSample` takes but its offsets.
struct Lookup {
    image: Image,
    bits: u32,
    address: Values,
}

impl Translator<'_> {
    pub fn sample(&mut self, c: Computation) -> Result<()> {
        use Spv::*;
        let gathers = matches!(c.op, ImageGather | ImageDrefGather);
        let compares = matches!(c.op, ImageSampleDrefExplicitLod | ImageSampleProjDrefExplicitLod | ImageDrefGather);
        let projects = matches!(c.op, ImageSampleProjExplicitLod | ImageSampleProjDrefExplicitLod);
        let ([image, coordinates], mut rest) = split(c.args)?;
        let image = self.image(image)?;
        ensure(image.sampler != Value::NONE && image.texel_dim() != Dim::Buffer, "the operand is not a sampled image")?;
        ensure(!gathers || image.axes() == 2, "only 2D and cube images can be gathered")?;

        let mut lookup = Lookup { image, bits: if gathers { sample::GATHER } else { 0 }, address: Values::new() };
        if compares || gathers {
            let extra;
            ([extra], rest) = split(rest)?;
            if compares {
                lookup.bits |= sample::COMPARE;
                lookup.address.push(self.scalar(extra, Scalar::F32)?);
            } else {
                lookup.bits |= (self.constant_u32(extra)? & 3) << sample::COMPONENT_SHIFT;
            }
        }
        let operands = ImageOperands::read(rest)?;
        let face = self.place_sample(&mut lookup, coordinates, projects)?;
        if !gathers {
            let level = self.level_of_detail(image, face, &operands)?;
            lookup.address.push(level);
        } else if let Some(offsets) = operands.offsets {
            return self.gather_apart(c, &lookup, offsets);
        }
        let offset = operands.offset.map_or(Ok(Components::new()), |id| self.leading_integers(id, image.axes()))?;
        let texel = self.look_up(&lookup, &offset);
        self.define_texel(c, texel)
    }

    /// Appends the coordinates to the address, and gives the face if the image is a cube.
    fn place_sample(&mut self, lookup: &mut Lookup, id: u32, projects: bool) -> Result<Option<Face>> {
        let Lookup { image, address, .. } = lookup;
        let axes = image.axes() + usize::from(image.is_cube());
        let (operand, shape) = self.numbers(id)?;
        ensure(shape.scalar == Scalar::F32, "the coordinates are not 32-bit floats")?;
        ensure(
            shape.len as usize >= axes + usize::from(projects || image.ty.arrayed),
            "too few coordinates for this image",
        )?;
        let given = self.parts(operand);
        let mut floats = Mode::F32.on(self.out);
        let layer = image.ty.arrayed.then(|| floats.op(Op::RoundEven, &[given[axes]]));
        if image.is_cube() {
            let face = Face::of(&mut floats, &given);
            let (center, mut slice) = (floats.constant(1.5), face.number(&mut floats));
            address.extend(face.place.map(|place| floats.multiply_add(place, face.half_scale, center)));
            if let Some(layer) = layer {
                // A negative layer would change the face.
                let (layer, slots) = (floats.with(Op::FMax, layer, 0.0), floats.constant(8.0));
                slice = floats.multiply_add(layer, slots, slice);
            }
            address.push(slice);
            return Ok(Some(face));
        }
        address.extend_from_slice(&given[..axes]);
        if projects {
            let scale = floats.op(Op::Rcp, &[given[axes]]);
            address.iter_mut().for_each(|value| *value = floats.multiply(*value, scale));
        }
        address.extend(layer);
        Ok(None)
    }

    fn level_of_detail(&mut self, image: Image, face: Option<Face>, operands: &ImageOperands) -> Result<Value> {
        let level = match (operands.level, operands.gradients) {
            (Some(level), _) => self.scalar(level, Scalar::F32)?,
            (_, Some([across, down])) => {
                let squares = [self.footprint(image, face, across)?, self.footprint(image, face, down)?];
                let mut floats = Mode::F32.on(self.out);
                let longer = floats.op(Op::FMax, &squares);
                let doubled = floats.op(Op::Log2, &[longer]);
                floats.with(Op::FMul, doubled, 0.5)
            }
            _ => return Err(invalid("neither a level of detail nor gradients are given")),
        };
        let Some(least) = operands.least_level else { return Ok(level) };
        let least = self.scalar(least, Scalar::F32)?;
        Ok(Mode::F32.on(self.out).op(Op::FMax, &[level, least]))
    }

    /// A gradient's squared length, in texels of the first level.
    fn footprint(&mut self, image: Image, face: Option<Face>, gradient: u32) -> Result<Value> {
        let axes = image.axes() as u32 + u32::from(image.is_cube());
        let (mut gradient, size) =
            (self.components(gradient, Scalar::F32.times(axes))?, self.level_size(image, Value::ZERO));
        let mut floats = Mode::F32.on(self.out);
        if let Some(face) = face {
            gradient = face.project_gradient(&mut floats, &gradient).into_iter().collect();
        }
        for (step, side) in gradient.iter_mut().zip(size) {
            let side = floats.op(Op::UToF, &[side]);
            *step = floats.multiply(*step, side);
        }
        Ok(floats.dot(&gradient, &gradient))
    }

    /// Gathers four times, each time for the texel at the footprint's origin.
    fn gather_apart(&mut self, c: Computation, lookup: &Lookup, offsets: u32) -> Result<()> {
        const ORIGIN: u32 = 3;
        let offsets = self.components(offsets, Scalar::I32.times(8))?;
        let texel = |offset: &[Value]| {
            let gathered = self.look_up(lookup, offset);
            self.out.extract(Ty::B32, gathered, ORIGIN)
        };
        let texels: Components = offsets.chunks(2).map(texel).collect();
        self.define(c, &texels)
    }

    fn look_up(&mut self, &Lookup { image, mut bits, ref address }: &Lookup, offset: &[Value]) -> Value {
        let packed = offset.iter().zip([0, 8, 16]).fold(Value::ZERO, |others, (&offset, shift)| {
            let field = self.out.field(Sign::Unsigned, offset, 0, 6);
            let placed = self.out.op_imm(Op::Shl, field, shift);
            self.out.op(Op::Or, &[others, placed])
        });
        let mut address = address.clone();
        if packed != Value::ZERO {
            bits |= sample::OFFSET;
            address.insert(0, packed);
        }
        let dim = if image.is_cube() { Dim::Cube } else { image.texel_dim() };
        let (operands, flags) =
            ([image.descriptor, self.out.tuple(&address), image.sampler], Flags::READ_ONLY | self.image_robustness());
        self.out.emit(Inst::new(Op::ImageSample(dim), Ty::tuple(4), &operands).with_imm(bits).with_flags(flags))
    }
}

/// The face of a cube that a direction meets.
#[derive(Clone, Copy)]
struct Face {
    along_z: Value,
    /// Counts only where `along_z` does not.
    along_y: Value,
    negative: Value,
    /// The direction's components across the face, and half the reciprocal of its depth.
    place: [Value; 2],
    half_scale: Value,
}

impl Face {
    fn of(floats: &mut Floats, direction: &[Value]) -> Self {
        let [x, y, z] = [0, 1, 2].map(|axis| floats.abs(direction[axis]));
        let sideways = floats.op(Op::FMax, &[x, y]);
        let (along_z, along_y) = (floats.compare(Relation::GE, z, sideways), floats.compare(Relation::GE, y, x));
        let mut face =
            Self { along_z, along_y, negative: Value::NONE, place: [Value::NONE; 2], half_scale: Value::NONE };
        let major = face.choose(floats, [direction[0], direction[1], direction[2]]);
        face.negative = floats.compare_with(Relation::LT, major, 0.0);
        let ([s, t, _], depth) = (face.orient(floats, direction), floats.abs(major));
        let scale = floats.op(Op::Rcp, &[depth]);
        Self { place: [s, t], half_scale: floats.with(Op::FMul, scale, 0.5), ..face }
    }

    fn choose(&self, floats: &mut Floats, [x, y, z]: [Value; 3]) -> Value {
        let sideways = floats.out.select(self.along_y, y, x);
        floats.out.select(self.along_z, z, sideways)
    }

    /// A vector along the face's s and t, and away from the cube's center.
    fn orient(&self, floats: &mut Floats, vector: &[Value]) -> [Value; 3] {
        let [outward_x, outward_y, outward_z] = [0, 1, 2].map(|axis| {
            let negated = floats.negate(vector[axis]);
            floats.out.select(self.negative, negated, vector[axis])
        });
        let (inward_z, down) = (floats.negate(outward_z), floats.negate(vector[1]));
        [[inward_z, vector[0], outward_x], [down, outward_z, down], [outward_x, outward_y, outward_z]]
            .map(|candidates| self.choose(floats, candidates))
    }

    fn number(&self, floats: &mut Floats) -> Value {
        let candidates = [0.0, 2.0, 4.0].map(|number| floats.constant(number));
        let positive = self.choose(floats, candidates);
        let negative = floats.with(Op::FAdd, positive, 1.0);
        floats.out.select(self.negative, negative, positive)
    }

    /// The quotient rule, for `place / (2 * depth)`.
    fn project_gradient(&self, floats: &mut Floats, gradient: &[Value]) -> [Value; 2] {
        let [ds, dt, deeper] = self.orient(floats, gradient);
        let scale = floats.with(Op::FMul, self.half_scale, 2.0);
        let growth = floats.multiply(deeper, scale);
        [(ds, self.place[0]), (dt, self.place[1])].map(|(step, place)| {
            let net = floats.multiply_subtract(place, growth, step);
            floats.multiply(net, self.half_scale)
        })
    }
}
