//! Sampling and gathering.

use super::floats::Mode;
use super::image::{Image, ImageOperands};
use crate::ir::{Dim, Level, Op, Sample, Ty, Value, Vector};
use crate::spirv::Translator;
use crate::spirv::module::binary::{split, take};
use crate::spirv::module::types::Scalar;
use crate::spirv::module::values::{Components, Computation};
use crate::spirv::refusal::{Result, ensure, invalid};
use ::spirv::Op as Spv;

impl Translator<'_> {
    pub fn sample(&mut self, c: Computation) -> Result<()> {
        use Spv::*;
        let is = |ops: &[Spv]| ops.contains(&c.op);
        let gathers = is(&[ImageGather, ImageDrefGather]);
        let compares = is(&[
            ImageSampleDrefImplicitLod,
            ImageSampleDrefExplicitLod,
            ImageSampleProjDrefImplicitLod,
            ImageSampleProjDrefExplicitLod,
            ImageDrefGather,
        ]);
        let projects =
            (ImageSampleProjImplicitLod as u32..=ImageSampleProjDrefExplicitLod as u32).contains(&(c.op as u32));
        let implicit = is(&[
            ImageSampleImplicitLod,
            ImageSampleDrefImplicitLod,
            ImageSampleProjImplicitLod,
            ImageSampleProjDrefImplicitLod,
        ]);
        let ([image, coordinates], mut rest) = split(c.args)?;
        let image = self.image(image)?;
        ensure(!gathers || image.dim.axes() == 2, "only 2D and cube images can be gathered")?;
        let (mut reference, mut component) = (None, 0);
        if compares || gathers {
            let extra;
            ([extra], rest) = split(rest)?;
            if compares {
                reference = Some(self.leading_floats(extra, 1)?[0]);
            } else {
                component = self.constant_u32(extra)? as u8 & 3;
            }
        }
        let (operands, axes) = (ImageOperands::read(rest)?, image.dim.coordinates());
        let given = self.leading_floats(coordinates, axes + usize::from(projects || image.dim.is_array()))?;
        let mut sample = Sample { reference, ..placed(image, &given)? };
        if projects {
            let mut floats = Mode::F32.on(self.out);
            let scale = floats.op(Op::Rcp, &[given[axes]]);
            for value in sample.reference.iter_mut().chain(&mut sample.coordinates[..axes]) {
                *value = floats.multiply(*value, scale);
            }
        }
        sample.level = match (operands.level, operands.gradients) {
            _ if gathers => Level::Gather { component },
            _ if implicit => {
                self.require_quads()?;
                let bias = operands.bias.map(|bias| self.leading_floats(bias, 1)).transpose()?;
                Level::Implicit { bias: bias.map(|bias| bias[0]).filter(|&bias| bias != Value::ZERO) }
            }
            (Some(level), _) => Level::Explicit(self.leading_floats(level, 1)?[0]),
            (_, Some([x, y])) => {
                Level::Gradients([vector(&self.leading_floats(x, axes)?), vector(&self.leading_floats(y, axes)?)])
            }
            _ => return Err(invalid("neither a level of detail nor gradients are given")),
        };
        if let Some(least) = operands.least_level.filter(|_| !gathers) {
            sample.least_level = Some(self.leading_floats(least, 1)?[0]);
        }
        ensure(!image.dim.is_cube() || operands.offset.or(operands.offsets).is_none(), "a cube takes no offset")?;
        if let Some(offsets) = operands.offsets.filter(|_| gathers) {
            return self.gather_apart(c, sample, offsets);
        }
        if let Some(offset) = operands.offset {
            sample.offsets = Some(vector(&self.leading_integers(offset, axes)?));
        }
        let texel = self.look_up(sample);
        self.define_texel(c, texel)
    }

    pub fn query_level(&mut self, c: Computation) -> Result<()> {
        self.require_quads()?;
        let [image, coordinates] = take(c.args)?;
        let image = self.image(image)?;
        let mut given = self.leading_floats(coordinates, image.dim.coordinates())?;
        given.push(Value::ZERO);
        let mut query = placed(image, &given)?.inst(self.out);
        (query.op, query.ty) = (Op::QueryLevel(image.dim), Ty::tuple(2));
        let levels = self.out.emit(query);
        let levels = [0, 1].map(|n| self.out.extract(Ty::B32, levels, n));
        self.define(c, &levels)
    }

    /// The first `count` components of a float vector, as `f32`.
    fn leading_floats(&mut self, id: u32, count: usize) -> Result<Components> {
        let (operand, shape) = self.numbers(id)?;
        ensure(shape.len as usize >= count, "too few coordinates for this image")?;
        let (mode, parts) = (self.float_mode(id, shape.scalar)?, self.parts(operand));
        Ok(parts[..count].iter().map(|&part| mode.on(self.out).convert(part, Mode::F32.float)).collect())
    }

    /// Gathers four times, each time for the texel at the footprint's origin.
    fn gather_apart(&mut self, c: Computation, sample: Sample, offsets: u32) -> Result<()> {
        const ORIGIN: u32 = 3;
        let offsets = self.components(offsets, Scalar::I32.times(8))?;
        let texel = |offset: &[Value]| {
            let gathered = self.look_up(Sample { offsets: Some(vector(offset)), ..sample });
            self.out.extract(Ty::B32, gathered, ORIGIN)
        };
        let texels: Components = offsets.chunks(2).map(texel).collect();
        self.define(c, &texels)
    }

    fn look_up(&mut self, sample: Sample) -> Value {
        let inst = sample.inst(self.out);
        self.out.emit(inst.with_flags(inst.flags | self.image_robustness()))
    }
}

/// A plain sample at these coordinates, which end in the layer if there is one.
fn placed(image: Image, given: &[Value]) -> Result<Sample> {
    let Image { descriptor, sampler, dim, .. } = image;
    ensure(
        sampler != Value::NONE && dim != Dim::Buffer && !dim.is_multisampled(),
        "the operand is not a sampled image",
    )?;
    let (coordinates, rest) = given.split_at(dim.coordinates());
    Ok(Sample {
        dim,
        image: descriptor,
        sampler,
        coordinates: vector(coordinates),
        layer: dim.is_array().then(|| rest[0]),
        reference: None,
        offsets: None,
        level: Level::Implicit { bias: None },
        least_level: None,
    })
}

fn vector(values: &[Value]) -> Vector {
    std::array::from_fn(|axis| values.get(axis).copied().unwrap_or(Value::NONE))
}
