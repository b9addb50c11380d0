//! Products of vectors and matrices, determinants and inverses. Scalars go column by column.

use super::floats::Floats;
use crate::ir::{Flags, Op, Value};
use crate::spirv::Translator;
use crate::spirv::module::binary::nth;
use crate::spirv::module::types::Kind;
use crate::spirv::module::values::{Components, Computation};
use crate::spirv::refusal::{Result, ensure};
use ::spirv::Op as Spv;

/// A matrix, or a vector as one column.
pub struct Matrix {
    values: Components,
    rows: usize,
    columns: usize,
}

impl Matrix {
    fn at(&self, row: usize, column: usize) -> Value {
        self.values[column * self.rows + row]
    }

    fn transposed(&self) -> Self {
        let values = (0..self.values.len()).map(|n| self.at(n / self.columns, n % self.columns)).collect();
        Self { values, rows: self.columns, columns: self.rows }
    }

    fn without(&self, row: usize, column: usize) -> Self {
        let kept = (0..self.values.len()).filter(|n| n % self.rows != row && n / self.rows != column);
        Self { values: kept.map(|n| self.values[n]).collect(), rows: self.rows - 1, columns: self.columns - 1 }
    }

    /// Expands along the first column; value numbering shares the minors. At most four deep.
    pub fn determinant(&self, floats: &mut Floats) -> Value {
        if self.rows == 1 {
            return self.values[0];
        }
        let cofactors: Components = (0..self.rows).map(|row| self.cofactor(floats, row, 0)).collect();
        floats.dot(&self.values, &cofactors)
    }

    fn cofactor(&self, floats: &mut Floats, row: usize, column: usize) -> Value {
        let minor = self.without(row, column).determinant(floats);
        if (row + column).is_multiple_of(2) { minor } else { floats.negate(minor) }
    }

    pub fn inverse(&self, floats: &mut Floats) -> Components {
        let determinant = self.determinant(floats);
        let scale = floats.op(Op::Rcp, &[determinant]);
        let entry = |n: usize| {
            let cofactor = self.cofactor(floats, n / self.rows, n % self.rows);
            floats.multiply(cofactor, scale)
        };
        (0..self.values.len()).map(entry).collect()
    }
}

impl Translator<'_> {
    /// Operand `n`, whose scalars are those of the result.
    fn matrix(&mut self, c: Computation, n: usize) -> Result<Matrix> {
        let (operand, shape) = self.numbers(nth(c.args, n)?)?;
        ensure(shape.scalar == self.shape(c.ty)?.scalar, "the operand and the result have different components")?;
        let ty = &self.types[operand.ty];
        let columns = if matches!(ty.kind, Kind::Matrix(_)) { ty.len as usize } else { 1 };
        Ok(Matrix { values: self.parts(operand), rows: shape.len as usize / columns, columns })
    }

    pub fn square_matrix(&mut self, c: Computation) -> Result<Matrix> {
        let matrix = self.matrix(c, 0)?;
        ensure(matrix.rows == matrix.columns && matrix.rows > 1, "the operand is not a square matrix")?;
        Ok(matrix)
    }

    pub fn transpose(&mut self, c: Computation) -> Result<()> {
        let matrix = self.matrix(c, 0)?;
        self.define(c, &matrix.transposed().values)
    }

    pub fn product(&mut self, c: Computation) -> Result<()> {
        let (mut left, mut right) = (self.matrix(c, 0)?, self.matrix(c, 1)?);
        match c.op {
            Spv::Dot | Spv::VectorTimesMatrix => left = left.transposed(),
            Spv::OuterProduct => right = right.transposed(),
            _ => {}
        }
        ensure(left.columns == right.rows, "the operands' sizes do not fit each other")?;
        let mut floats = self.float_mode(c.id, self.shape(c.ty)?.scalar)?.on(self.out);
        // The last factor is often the 1 of a homogeneous coordinate, which is free to start from.
        let is_exact = floats.flags.has(Flags::EXACT);
        let terms = (0..left.columns).map(|k| if is_exact { k } else { left.columns - 1 - k });
        let entry = |n: usize| {
            floats.sum_of_products(terms.clone().map(|k| (left.at(n % left.rows, k), right.at(k, n / left.rows))))
        };
        let values: Components = (0..left.rows * right.columns).map(entry).collect();
        self.define(c, &values)
    }
}
