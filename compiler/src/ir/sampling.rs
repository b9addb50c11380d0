//! A filtered read of an image, as the shader asked for it.

use super::{Body, Builder, Dim, Flags, Inst, Op, Ty, Value, Values};

/// A point or a step in an image. What the image's `Dim` lacks is `Value::NONE`.
pub type Vector = [Value; 3];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sample {
    pub dim: Dim,
    pub image: Value,
    pub sampler: Value,
    /// Floats. A cube's are a direction.
    pub coordinates: Vector,
    /// A float, which is yet to be rounded and clamped.
    pub layer: Option<Value>,
    /// Compares with this depth. Unless it gathers, only the first component is a result.
    pub reference: Option<Value>,
    /// Signed integers, in texels.
    pub offsets: Option<Vector>,
    pub level: Level,
    /// Bounds the level of detail, after every bias.
    pub least_level: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Implicit {
        bias: Option<Value>,
    },
    Explicit(Value),
    /// Along x and along y.
    Gradients([Vector; 2]),
    /// One component of four texels of the first level.
    Gather {
        component: u8,
    },
}

/// The bits of `imm`, which say what the tuple holds after its coordinates and layer.
const REFERENCE: u32 = 1;
const OFFSETS: u32 = 2;
const LEVEL_OR_BIAS: u32 = 4;
const GRADIENTS: u32 = 8;
const LEAST_LEVEL: u32 = 16;
const COMPONENT_SHIFT: u32 = 5;

impl Sample {
    /// Reads a `Sample`, `SampleImplicit` or `QueryLevel` whose operands are in `body`.
    pub fn of(body: &Body, inst: &Inst) -> Option<Self> {
        let (Op::Sample(dim) | Op::SampleImplicit(dim) | Op::QueryLevel(dim)) = inst.op else { return None };
        let mut parts = Parts { rest: body.operands(&body[inst.coordinates()]), axes: dim.coordinates() };
        let has = |bit: u32| inst.imm & bit != 0;
        Some(Self {
            dim,
            image: inst.image(),
            sampler: inst.sampler(),
            coordinates: parts.vector(),
            layer: dim.is_array().then(|| parts.scalar()),
            reference: has(REFERENCE).then(|| parts.scalar()),
            offsets: has(OFFSETS).then(|| parts.vector()),
            level: match inst.op.needs_quads() {
                true => Level::Implicit { bias: has(LEVEL_OR_BIAS).then(|| parts.scalar()) },
                false if has(LEVEL_OR_BIAS) => Level::Explicit(parts.scalar()),
                false if has(GRADIENTS) => Level::Gradients([parts.vector(), parts.vector()]),
                false => Level::Gather { component: (inst.imm >> COMPONENT_SHIFT) as u8 },
            },
            least_level: has(LEAST_LEVEL).then(|| parts.scalar()),
        })
    }

    /// The instruction, which gives a tuple of four. It emits the tuple of operands.
    pub fn inst(&self, out: &mut Builder) -> Inst {
        let axes = self.dim.coordinates();
        let (mut parts, mut imm) = (Values::from_slice(&self.coordinates[..axes]), 0);
        parts.extend(self.layer);
        let mut add = |bit: u32, values: &[Value]| {
            parts.extend_from_slice(values);
            imm |= if values.is_empty() { 0 } else { bit };
        };
        add(REFERENCE, self.reference.as_slice());
        add(OFFSETS, self.offsets.as_ref().map_or(&[], |offsets| &offsets[..axes]));
        let (mut op, mut component) = (Op::Sample(self.dim), 0);
        match self.level {
            Level::Implicit { bias } => {
                op = Op::SampleImplicit(self.dim);
                add(LEVEL_OR_BIAS, bias.as_slice());
            }
            Level::Explicit(level) => add(LEVEL_OR_BIAS, &[level]),
            Level::Gradients(gradients) => gradients.iter().for_each(|gradient| add(GRADIENTS, &gradient[..axes])),
            Level::Gather { component: gathered } => component = u32::from(gathered),
        }
        add(LEAST_LEVEL, self.least_level.as_slice());
        Inst::new(op, Ty::tuple(4), &[self.image, out.tuple(&parts), self.sampler])
            .with_imm(imm | component << COMPONENT_SHIFT)
            .with_flags(Flags::READ_ONLY)
    }
}

struct Parts<'a> {
    rest: &'a [Value],
    axes: usize,
}

impl Parts<'_> {
    fn scalar(&mut self) -> Value {
        *self.rest.split_off_first().expect("the tuple holds what `imm` says")
    }

    fn vector(&mut self) -> Vector {
        std::array::from_fn(|axis| if axis < self.axes { self.scalar() } else { Value::NONE })
    }
}
