//! Samples, with their operands in the order and the form in which the texture unit takes them.

use crate::backend::amd::isa::Mnemonic::{self, *};
use crate::ir::{Builder, CubePart, Dim, Flags, Float, Inst, Level, Op, Relation, Sample, Sign, Ty, Value, Values};

const F32: Float = Float::F32;

/// By how the level is found; then plain, with offsets, with a reference, and with both.
const FORMS: [[Mnemonic; 4]; 10] = [
    [image_sample, image_sample_o, image_sample_c, image_sample_c_o],
    [image_sample_cl, image_sample_cl_o, image_sample_c_cl, image_sample_c_cl_o],
    [image_sample_b, image_sample_b_o, image_sample_c_b, image_sample_c_b_o],
    [image_sample_b_cl, image_sample_b_cl_o, image_sample_c_b_cl, image_sample_c_b_cl_o],
    [image_sample_d, image_sample_d_o, image_sample_c_d, image_sample_c_d_o],
    [image_sample_d_cl, image_sample_d_cl_o, image_sample_c_d_cl, image_sample_c_d_cl_o],
    [image_sample_l, image_sample_l_o, image_sample_c_l, image_sample_c_l_o],
    [image_sample_lz, image_sample_lz_o, image_sample_c_lz, image_sample_c_lz_o],
    [image_gather4_lz, image_gather4_lz_o, image_gather4_c_lz, image_gather4_c_lz_o],
    [image_get_lod; 4],
];

/// The `imm` of `Op::Filter` and `Op::FilterQuads`.
#[derive(Clone, Copy)]
pub struct Form(pub u32);

impl Form {
    const OFFSETS: u32 = 1;
    const REFERENCE: u32 = 2;
    const GATHER_ROW: u32 = 8;
    const QUERY_ROW: u32 = 9;

    pub fn mnemonic(self) -> Mnemonic {
        FORMS[self.0 as usize >> 4][self.0 as usize & 3]
    }

    /// The component that it gathers, if it does.
    pub fn gathered(self) -> Option<u32> {
        (self.0 >> 4 == Self::GATHER_ROW).then_some(self.0 >> 2 & 3)
    }

    /// A bit for each component of the result that the instruction can give.
    pub fn components(self) -> u8 {
        match self.0 >> 4 {
            Self::QUERY_ROW => 0b0011,
            row if row != Self::GATHER_ROW && self.0 & Self::REFERENCE != 0 => 0b0001,
            _ => 0b1111,
        }
    }
}

pub fn lower(out: &mut Builder, inst: &Inst, mut sample: Sample) -> Value {
    let is_query = matches!(inst.op, Op::QueryLevel(_));
    if is_query {
        sample.layer = None;
        sample.dim = match sample.dim {
            Dim::Array1D => Dim::D1,
            Dim::Array2D => Dim::D2,
            dim => dim,
        };
    }
    let Sample { dim, reference, level, least_level, .. } = sample;
    let offsets =
        sample.offsets.map(|offsets| pack_offsets(out, &offsets[..dim.axes()])).filter(|&all| all != Value::ZERO);
    let clamps = u32::from(least_level.is_some());
    let (row, bias, last) = match level {
        _ if is_query => (Form::QUERY_ROW, None, None),
        Level::Implicit { bias } => {
            let bias = bias.filter(|&bias| bias != Value::ZERO);
            (2 * u32::from(bias.is_some()) + clamps, bias, least_level)
        }
        Level::Gradients(_) => (4 + clamps, None, least_level),
        Level::Explicit(Value::ZERO) => (7, None, None),
        Level::Explicit(level) => (6, None, Some(level)),
        Level::Gather { .. } => (Form::GATHER_ROW, None, None),
    };
    let mut address: Values = [offsets, bias, reference].into_iter().flatten().collect();
    // A sampler that truncates its coordinates would truncate the layer too.
    let layer = sample.layer.map(|layer| out.op(Op::RoundEven(F32), &[layer]));
    let gradients = if let Level::Gradients(gradients) = &level { &gradients[..] } else { &[] };
    if dim.is_cube() {
        place_on_cube(out, sample.coordinates, layer, gradients, &mut address);
    } else {
        gradients
            .iter()
            .chain([&sample.coordinates])
            .for_each(|vector| address.extend_from_slice(&vector[..dim.axes()]));
        address.extend(layer);
    }
    address.extend(last);

    let component = match level {
        Level::Gather { component } if reference.is_none() => component.into(),
        _ => 0,
    };
    let extras = offsets.map_or(0, |_| Form::OFFSETS) | reference.map_or(0, |_| Form::REFERENCE);
    let op = if inst.op.needs_quads() { Op::FilterQuads(dim) } else { Op::Filter(dim) };
    let [image, sampler] =
        [(8, sample.image), (4, sample.sampler)].map(|(size, at)| out.load_constant(Ty::tuple(size), at, 0));
    let operands = [image, out.tuple(&address), sampler];
    out.emit(
        Inst::new(op, inst.ty, &operands).with_imm(row << 4 | component << 2 | extras).with_flags(Flags::READ_ONLY),
    )
}

/// Appends the gradients across the face that a direction meets, s and t in [1, 2], and face + 8 * layer.
fn place_on_cube(
    out: &mut Builder,
    direction: [Value; 3],
    layer: Option<Value>,
    gradients: &[[Value; 3]],
    address: &mut Values,
) {
    let [face, s, t, major] =
        [CubePart::Face, CubePart::S, CubePart::T, CubePart::Major].map(|part| out.op(Op::Cube(part), &direction));
    let depth = out.op(Op::FAbs(F32), &[major]);
    let scale = out.op(Op::Rcp(F32), &[depth]);
    for &gradient in gradients {
        // The quotient rule, for `place / depth`.
        let [ds, dt, outward] = orient(out, gradient, face, major);
        let twice = out.op(Op::FAdd(F32), &[scale, scale]);
        let growth = out.op(Op::FMul(F32), &[outward, twice]);
        let shrinkage = out.op(Op::FNeg(F32), &[growth]);
        address.extend([(ds, s), (dt, t)].map(|(step, place)| {
            let net = out.op(Op::Fma(F32), &[place, shrinkage, step]);
            out.op(Op::FMul(F32), &[net, scale])
        }));
    }
    let [center, faces] = [1.5, 8.0].map(|number| out.float(F32, number));
    address.extend([s, t].map(|place| out.op(Op::Fma(F32), &[place, scale, center])));
    // A negative layer would change the face.
    let layer = layer.map(|layer| out.op(Op::FMax(F32), &[layer, Value::ZERO]));
    address.push(layer.map_or(face, |layer| out.op(Op::Fma(F32), &[layer, faces, face])));
}

/// A vector along a face's s and t, and away from the cube's center.
fn orient(out: &mut Builder, [x, y, z]: [Value; 3], face: Value, major: Value) -> [Value; 3] {
    let mut is_below = |value: Value, limit: f64| {
        let limit = out.float(F32, limit);
        out.op(Op::FCmp(F32, Relation::LT), &[value, limit])
    };
    let (along_x, not_along_z, negative) = (is_below(face, 2.0), is_below(face, 4.0), is_below(major, 0.0));
    let [outward_x, outward_y, outward_z] = [x, y, z].map(|component| {
        let negated = out.op(Op::FNeg(F32), &[component]);
        out.select(negative, negated, component)
    });
    let [inward_z, down] = [outward_z, y].map(|component| out.op(Op::FNeg(F32), &[component]));
    [[inward_z, x, outward_x], [down, outward_z, down], [outward_x, outward_y, outward_z]].map(|[on_x, on_y, on_z]| {
        let sideways = out.select(along_x, on_x, on_y);
        out.select(not_along_z, sideways, on_z)
    })
}

/// Six bits for each axis, in a byte each.
fn pack_offsets(out: &mut Builder, offsets: &[Value]) -> Value {
    offsets.iter().zip([0, 8, 16]).fold(Value::ZERO, |others, (&offset, shift)| {
        let field = out.field(Sign::Unsigned, offset, 0, 6);
        let placed = out.op_imm(Op::Shl, field, shift);
        out.op(Op::Or, &[others, placed])
    })
}
