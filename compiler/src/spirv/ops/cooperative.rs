//! Cooperative matrices. Each lane holds some of the elements, on which it does ordinary arithmetic.

use super::convert::pack;
use crate::ir::{Factors, Input, Inst, Op, Sign, Space, Ty, Value, Values, matrix};
use crate::spirv::Translator;
use crate::spirv::memory::access::Hints;
use crate::spirv::memory::pointer::{MAX_ALIGN, Pointer, Root, align_after};
use crate::spirv::module::binary::{nth, split};
use crate::spirv::module::types::{Kind, Packing, Scalar, TypeId};
use crate::spirv::module::values::{Components, Computation};
use crate::spirv::refusal::{Result, ensure, invalid, unsupported, unsupported_enumerant};
use ::spirv::CooperativeMatrixUse::{self as Role, MatrixAKHR, MatrixAccumulatorKHR, MatrixBKHR};
use ::spirv::{CooperativeMatrixLayout as Order, CooperativeMatrixOperands as Operands};
use smallvec::SmallVec;

pub const SIDE: u32 = 16;

impl Translator<'_> {
    fn matrix_type(&self, ty: TypeId) -> Result<(TypeId, Role)> {
        match self.types[ty].kind {
            Kind::Cooperative(element, role) => Ok((element, role)),
            _ => Err(invalid("a cooperative matrix is needed, not another type")),
        }
    }

    pub fn matrix_length(&mut self, c: Computation) -> Result<()> {
        let ty = self.type_id(nth(c.args, 0)?)?;
        self.matrix_type(ty)?;
        let len = self.out.u32(self.types[ty].len);
        self.define(c, &[len])
    }

    pub fn load_matrix(&mut self, c: Computation) -> Result<()> {
        let ([pointer, order, stride], operands) = split(c.args)?;
        let (elements, hints, mark) = (self.elements(c.ty, pointer, order, stride)?, hints(operands)?, self.mark());
        elements.into_iter().try_for_each(|element| self.read(element, hints))?;
        self.define_from(c, mark)
    }

    pub fn store_matrix(&mut self, operands: &[u32]) -> Result<()> {
        let ([pointer, matrix, order, stride], operands) = split(operands)?;
        let matrix = self.operand(matrix)?;
        let (elements, hints) = (self.elements(matrix.ty, pointer, order, stride)?, hints(operands)?);
        elements.into_iter().zip(matrix.at..).try_for_each(|(element, at)| self.write(element, at, hints))
    }

    /// Where in memory this lane's elements are.
    fn elements(&mut self, ty: TypeId, pointer: u32, order: u32, stride: u32) -> Result<SmallVec<[Pointer; 16]>> {
        let ((element, role), start) = (self.matrix_type(ty)?, self.pointer(pointer)?);
        ensure(
            matches!(start.root, Root::Memory(Space::Buffer | Space::Global | Space::Shared)),
            "a matrix lies in a buffer or in workgroup memory",
        )?;
        let number = self.constant_u32(order)?;
        let by_rows = match Order::from_u32(number) {
            Some(Order::RowMajorKHR) => true,
            Some(Order::ColumnMajorKHR) => false,
            other => return Err(unsupported_enumerant("matrix layout", other, number)),
        };
        let (stride, unit) = (self.index(stride, Sign::Unsigned)?, self.types[start.pointee].stride(Packing::Memory));
        let (len, bytes, out) = (self.types[ty].len, self.types[element].stride(Packing::Memory), &mut *self.out);
        let (line, next) = (out.op_imm(Op::IMul, stride, unit.into()), out.u32(bytes));
        // A lane has one row of A, or part of one column of the others.
        let [across_lanes, within_lane] = if by_rows == (role == MatrixAKHR) { [line, next] } else { [next, line] };
        let lane = out.input(Input::LaneId);
        let own = out.op_imm(Op::And, lane, (SIDE - 1).into());
        let first = if role == MatrixAccumulatorKHR { out.op_imm(Op::UDiv, lane, SIDE.into()) } else { Value::ZERO };
        let offset =
            [(own, across_lanes), (first, within_lane)].into_iter().fold(start.offset, |offset, (count, step)| {
                let distance = out.op(Op::IMul, &[count, step]);
                out.op(Op::IAdd, &[offset, distance])
            });
        // Vulkan aligns each line to 16 bytes.
        let starts_line = within_lane == next && first == Value::ZERO;
        let align = if starts_line { align_after(MAX_ALIGN, start.imm) } else { bytes as u8 };
        let lane_start = Pointer { offset, pointee: element, strides: Default::default(), align, ..start };
        let place = |n: u32| {
            let distance = out.op_imm(Op::IMul, within_lane, (n * (SIDE / len)).into());
            match out.bits(distance) {
                Some(known) => Pointer { imm: start.imm.saturating_add(known as u32), ..lane_start },
                None => Pointer { offset: out.op(Op::IAdd, &[offset, distance]), ..lane_start },
            }
        };
        Ok((0..len).map(place).collect())
    }

    pub fn multiply_matrices(&mut self, c: Computation) -> Result<()> {
        let ([a, b, sum], rest) = split(c.args)?;
        let given = Operands::from_bits_retain(rest.first().copied().unwrap_or(0));
        let [(a, a_scalar), (b, b_scalar), (sum, sum_scalar)] =
            [self.factor(a, MatrixAKHR)?, self.factor(b, MatrixBKHR)?, self.factor(sum, MatrixAccumulatorKHR)?];
        let saturates = given.contains(Operands::SATURATING_ACCUMULATION_KHR);
        let factors = match (a_scalar, b_scalar, sum_scalar) {
            _ if self.shape(c.ty)?.scalar != sum_scalar => None,
            (Scalar::F16, Scalar::F16, Scalar::F16) => Some(Factors::F16ToF16),
            (Scalar::F16, Scalar::F16, Scalar::F32) => Some(Factors::F16ToF32),
            (Scalar::I8, Scalar::I8, Scalar::I32)
                if !saturates || given.contains(Operands::MATRIX_RESULT_SIGNED_COMPONENTS_KHR) =>
            {
                Some(Factors::I8ToI32)
            }
            _ => None,
        };
        let factors = factors.ok_or_else(|| {
            unsupported(format_args!("this product of {a_scalar:?} and {b_scalar:?} into {sum_scalar:?}"))
        })?;
        let bits = [
            (matrix::SIGNED_A, given.contains(Operands::MATRIX_A_SIGNED_COMPONENTS_KHR)),
            (matrix::SIGNED_B, given.contains(Operands::MATRIX_B_SIGNED_COMPONENTS_KHR)),
            (matrix::SATURATES, saturates),
        ];
        let imm = bits.into_iter().filter(|bit| bit.1 && factors == Factors::I8ToI32).map(|bit| bit.0).sum();
        let [a, b] = [a, b].map(|elements| {
            let width = a_scalar.bits();
            let dwords: Values =
                elements.chunks((32 / width) as usize).map(|parts| pack(self.out, parts, width)).collect();
            self.out.tuple(&dwords)
        });
        let (len, operands) = (sum.len() as u32, [a, b, self.out.tuple(&sum)]);
        let product = self.out.emit(Inst::new(Op::MatrixProduct(factors), Ty::tuple(len), &operands).with_imm(imm));
        let elements: Components = (0..len).map(|n| self.out.extract(Ty::B32, product, n)).collect();
        self.define(c, &elements)
    }

    fn factor(&mut self, id: u32, role: Role) -> Result<(Components, Scalar)> {
        let (operand, shape) = self.numbers(id)?;
        ensure(self.matrix_type(operand.ty)?.1 == role, "a matrix has the wrong use")?;
        Ok((self.parts(operand), shape.scalar))
    }
}

/// An alignment among them is the whole matrix's, not an element's.
fn hints(operands: &[u32]) -> Result<Hints> {
    Ok(Hints { align: 0, ..Hints::read(operands)?.0 })
}
