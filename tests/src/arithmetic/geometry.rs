//! Operations on float vectors and matrices.

use super::float::FLOATS;
use super::interval::{Interval, Precision};
use super::{Allowed, Case, Domain, construct, spread};
use crate::module::{Id, Module};
use crate::scalar::{Operation, Type};
use spirv::{GlslStd450Op as Glsl, Op};

/// Columns and rows. A vector is one column, and a scalar one row of one.
type Shape = (u32, u32);

/// Gets each operand's scalars in column order.
type Formula = fn(Precision, &[&[Interval]]) -> Vec<Interval>;

const SCALAR: Shape = (1, 1);
const VECTOR: Shape = (1, 3);

fn matrix_type(module: &mut Module, ty: Type, (columns, rows): Shape) -> Id {
    let column = module.vector(ty, rows);
    module.intern(Op::TypeMatrix, None, &[column, columns])
}

fn case(operation: Operation, ty: Type, inputs: &[Shape], output: Shape, formula: Formula) -> Case {
    let size = |shape: &Shape| (shape.0 * shape.1) as usize;
    let (shapes, sizes): (Vec<Shape>, Vec<usize>) = inputs.iter().map(|shape| (*shape, size(shape))).unzip();
    let emit = move |module: &mut Module, mut scalars: &[Id]| {
        let mut operands = Vec::new();
        for shape in &shapes {
            let own = scalars.split_off(..size(shape)).expect("one each");
            let columns: Vec<Id> = own.chunks(shape.1 as usize).map(|column| construct(module, ty, column)).collect();
            let matrix = (shape.0 > 1).then(|| matrix_type(module, ty, *shape));
            operands.push(matrix.map_or(columns[0], |matrix| module.value(Op::CompositeConstruct, matrix, &columns)));
        }
        if output.0 == 1 {
            return spread(module, operation, (ty, output.1), &operands);
        }
        let matrix = matrix_type(module, ty, output);
        let whole = module.value(operation, matrix, &operands);
        (0..output.0)
            .flat_map(|column| spread(module, Op::CompositeExtract.into(), (ty, output.1), &[whole, column]))
            .collect()
    };
    let (precision, count) = (Precision { ty, may_flush: true }, sizes.iter().sum());
    let expect = move |row: &[u64]| {
        let scalars: Vec<Interval> = row.iter().map(|&bits| precision.operand(bits)).collect();
        let mut rest = &scalars[..];
        let operands: Vec<&[Interval]> = sizes.iter().map(|&size| rest.split_off(..size).expect("one each")).collect();
        formula(precision, &operands).into_iter().map(Allowed::from).collect()
    };
    Case {
        name: format!("{operation} {inputs:?}"),
        inputs: vec![(ty, Domain::Moderate); count],
        outputs: vec![ty; size(&output)],
        strict: false,
        flushes: false,
        emit: Box::new(emit),
        expect: Box::new(expect),
    }
}

fn each(vector: &[Interval], function: impl Fn(usize, Interval) -> Interval) -> Vec<Interval> {
    vector.iter().enumerate().map(|(index, &value)| function(index, value)).collect()
}

fn negated(value: Interval) -> Interval {
    Interval(-value.1, -value.0)
}

fn transposed(matrix: &[Interval], rows: usize) -> Vec<Interval> {
    (0..rows).flat_map(|row| matrix.iter().copied().skip(row).step_by(rows)).collect()
}

/// `left` has `inner` columns, and `right` as many rows.
fn product(p: Precision, left: &[Interval], right: &[Interval], inner: usize) -> Vec<Interval> {
    let rows = transposed(left, left.len() / inner);
    right.chunks(inner).flat_map(|column| rows.chunks(inner).map(move |row| p.dot(row, column))).collect()
}

fn cofactor(p: Precision, matrix: &[Interval], column: usize, row: usize) -> Interval {
    let size = matrix.len().isqrt();
    let kept = (0..matrix.len()).filter(|index| index / size != column && index % size != row);
    let minor = determinant(p, &kept.map(|index| matrix[index]).collect::<Vec<_>>());
    if (column + row).is_multiple_of(2) { minor } else { negated(minor) }
}

/// Vulkan gives no bound, so this one allows what any expansion by minors could lose.
fn determinant(p: Precision, matrix: &[Interval]) -> Interval {
    let size = matrix.len().isqrt();
    if size == 1 {
        return matrix[0];
    }
    let sum = p.sum(&each(&matrix[..size], |row, value| p.mul(value, cofactor(p, matrix, 0, row))));
    let slack = p.ty.ulp(4f64.powi(size as i32)) * (size - 2) as f64 * 4.0;
    Interval(sum.0 - slack, sum.1 + slack)
}

pub fn geometry_cases() -> Vec<Case> {
    FLOATS.into_iter().flat_map(|ty| vectors(ty).into_iter().chain(matrices(ty))).collect()
}

fn vectors(ty: Type) -> Vec<Case> {
    let glsl =
        |op: Glsl, inputs: &[Shape], output: Shape, formula: Formula| case(op.into(), ty, inputs, output, formula);
    vec![
        case(Op::Dot.into(), ty, &[(1, 4); 2], SCALAR, |p, v| vec![p.dot(v[0], v[1])]),
        case(Op::VectorTimesScalar.into(), ty, &[VECTOR, SCALAR], VECTOR, |p, v| each(v[0], |_, x| p.mul(x, v[1][0]))),
        glsl(Glsl::Length, &[VECTOR], SCALAR, |p, v| vec![p.sqrt(p.dot(v[0], v[0]))]),
        glsl(Glsl::Length, &[SCALAR], SCALAR, |p, v| vec![p.sqrt(p.dot(v[0], v[0]))]),
        glsl(Glsl::Distance, &[VECTOR; 2], SCALAR, |p, v| {
            let between = each(v[0], |index, x| p.sub(x, v[1][index]));
            vec![p.sqrt(p.dot(&between, &between))]
        }),
        glsl(Glsl::Normalize, &[VECTOR], VECTOR, |p, v| each(v[0], |_, x| p.div(x, p.sqrt(p.dot(v[0], v[0]))))),
        glsl(Glsl::Cross, &[VECTOR; 2], VECTOR, |p, v| {
            let term = |first: usize, second: usize| p.mul(v[0][first % 3], v[1][second % 3]);
            (0..3).map(|axis| p.sub(term(axis + 1, axis + 2), term(axis + 2, axis + 1))).collect()
        }),
        glsl(Glsl::FaceForward, &[VECTOR; 3], VECTOR, |p, v| {
            let side = p.dot(v[2], v[1]);
            each(v[0], |_, n| if side.1 < 0.0 { n } else { negated(n) }.only_if(!side.contains(0.0)))
        }),
        glsl(Glsl::Reflect, &[VECTOR; 2], VECTOR, |p, v| {
            let twice = p.mul(Interval::point(2.0), p.dot(v[1], v[0]));
            each(v[0], |index, incident| p.sub(incident, p.mul(twice, v[1][index])))
        }),
        glsl(Glsl::Refract, &[VECTOR, VECTOR, SCALAR], VECTOR, |p, v| {
            let (one, eta, cosine) = (Interval::point(1.0), v[2][0], p.dot(v[1], v[0]));
            let k = p.sub(one, p.mul(p.mul(eta, eta), p.sub(one, p.mul(cosine, cosine))));
            let bend = p.add(p.mul(eta, cosine), p.sqrt(k));
            each(v[0], |index, incident| {
                if k.1 < 0.0 { Interval::point(0.0) } else { p.sub(p.mul(eta, incident), p.mul(bend, v[1][index])) }
            })
        }),
    ]
}

fn matrices(ty: Type) -> Vec<Case> {
    let core = |op: Op, inputs: &[Shape], output: Shape, formula: Formula| case(op.into(), ty, inputs, output, formula);
    let mut cases = vec![
        core(Op::Transpose, &[(2, 3)], (3, 2), |_, v| transposed(v[0], 3)),
        core(Op::MatrixTimesScalar, &[(2, 3), SCALAR], (2, 3), |p, v| each(v[0], |_, x| p.mul(x, v[1][0]))),
        core(Op::MatrixTimesVector, &[(3, 2), VECTOR], (1, 2), |p, v| product(p, v[0], v[1], 3)),
        core(Op::VectorTimesMatrix, &[VECTOR, (2, 3)], (1, 2), |p, v| product(p, v[0], v[1], 3)),
        core(Op::MatrixTimesMatrix, &[(3, 2), (4, 3)], (4, 2), |p, v| product(p, v[0], v[1], 3)),
        core(Op::OuterProduct, &[VECTOR, (1, 2)], (2, 3), |p, v| product(p, v[0], v[1], 1)),
    ];
    for square in [(2, 2), (3, 3), (4, 4)] {
        cases.push(case(Glsl::Determinant.into(), ty, &[square], SCALAR, |p, v| vec![determinant(p, v[0])]));
        cases.push(case(Glsl::MatrixInverse.into(), ty, &[square], square, |p, v| {
            let (size, whole) = (v[0].len().isqrt(), determinant(p, v[0]));
            each(v[0], |index, _| p.div(cofactor(p, v[0], index % size, index / size), whole))
        }));
    }
    cases
}
