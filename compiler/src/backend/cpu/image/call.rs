//! From an image instruction to what its routine is asked and given.

use super::{Detail, Kind, Operation, Row};
use crate::ir::{Body, Dim, Flags, Inst, Level, Op, Sample, Value};
use smallvec::SmallVec;

pub struct Call {
    pub operation: Operation,
    pub image: Value,
    pub sampler: Option<Value>,
    pub arguments: SmallVec<[(Row, Value); 8]>,
}

impl Call {
    pub fn is_for(op: Op) -> bool {
        matches!(op, Op::ImageLoad(_) | Op::ImageStore(_) | Op::Sample(_) | Op::SampleImplicit(_) | Op::QueryLevel(_))
    }

    /// An atomic is described as a load.
    pub fn new(body: &Body, inst: &Inst) -> Self {
        match (inst.op, Sample::of(body, inst)) {
            (Op::ImageLoad(dim) | Op::ImageAtomic(dim, _), _) => Self::access(body, inst, Kind::Load, dim),
            (Op::ImageStore(dim), _) => Self::access(body, inst, Kind::Store, dim),
            (Op::QueryLevel(_), Some(sample)) => Self::sample(&sample, Kind::QueryDetail),
            (_, Some(sample)) => Self::sample(&sample, Kind::Sample),
            (op, None) => unreachable!("{op:?} is no image operation"),
        }
    }

    fn access(body: &Body, inst: &Inst, kind: Kind, dim: Dim) -> Self {
        let mut operation = Operation { coherent: inst.flags.has(Flags::COHERENT), ..Operation::new(kind, dim) };
        let has_level = matches!(inst.op, Op::ImageLoad(_)) && inst.imm == 1;
        operation.detail = if has_level { Detail::Given } else { Detail::Zero };
        let others =
            [(operation.has_layers(), Row::Layer), (dim.is_multisampled(), Row::Sample), (has_level, Row::Level)];
        let rows = (0..dim.axes())
            .map(Row::Coordinate)
            .chain(others.into_iter().filter_map(|(is_given, row)| is_given.then_some(row)));
        let parts = |tuple: Value| body.operands(&body[tuple]).iter().copied();
        let mut arguments: SmallVec<_> = rows.zip(parts(inst.coordinates())).collect();
        if kind == Kind::Store {
            arguments.extend((0..4).map(Row::Texel).zip(parts(inst.data())));
        }
        Self { operation, image: inst.image(), sampler: None, arguments }
    }

    fn sample(sample: &Sample, kind: Kind) -> Self {
        let (mut operation, mut arguments) = (Operation::new(kind, sample.dim), SmallVec::new());
        let mut add = |row: Row, value: Option<Value>| {
            arguments.extend(value.map(|value| (row, value)));
            value.is_some()
        };
        add(Row::Layer, sample.layer);
        operation.compares = add(Row::Reference, sample.reference);
        operation.has_least_detail = add(Row::LeastDetail, sample.least_level);
        match sample.level {
            Level::Implicit { bias } => {
                (operation.detail, operation.has_bias) = (Detail::Implicit, add(Row::Bias, bias))
            }
            Level::Explicit(level) if add(Row::Level, (level != Value::ZERO).then_some(level)) => {
                operation.detail = Detail::Given
            }
            Level::Explicit(_) => operation.detail = Detail::Zero,
            Level::Gradients(_) => operation.detail = Detail::Gradients,
            Level::Gather { component } => (operation.kind, operation.component) = (Kind::Gather, component),
        }
        for axis in 0..sample.dim.coordinates() {
            add(Row::Coordinate(axis), Some(sample.coordinates[axis]));
            operation.has_offset = add(Row::Offset(axis), sample.offsets.map(|offsets| offsets[axis]));
            if let Level::Gradients([across, down]) = sample.level {
                add(Row::Gradient(0, axis), Some(across[axis]));
                add(Row::Gradient(1, axis), Some(down[axis]));
            }
        }
        Self { operation, image: sample.image, sampler: Some(sample.sampler), arguments }
    }
}
