//! Reading input variables. Each read is made where it stands, so that none holds a register early.

use super::cells::{Cell, Place};
use super::interpolation::Position;
use crate::Stage;
use crate::ir::{Float, Inst, Op, Slot, Ty, Value};
use crate::spirv::Translator;
use crate::spirv::memory::pointer::{Pointer, Root};
use crate::spirv::memory::variables::Global;
use crate::spirv::module::types::{Leaf, Scalar};
use crate::spirv::refusal::{Result, ensure, invalid};
use ::spirv::BuiltIn;

impl Translator<'_> {
    pub fn input_pointer(&mut self, global: &Global) -> Result<Pointer> {
        let cells = self.lay_out(global)?;
        Ok(Pointer::new(Root::Input { first: cells.start, end: cells.end }, Value::ZERO, global.pointee))
    }

    /// One scalar of what `pointer` leads to. A computed index chooses among all that it can reach.
    pub fn read_input(&mut self, pointer: &Pointer, leaf: Leaf, position: Option<Position>) -> Result<Value> {
        let Root::Input { first, end } = pointer.root else { return Err(invalid("the pointer leads to no input")) };
        let (start, farthest) = (pointer.imm.saturating_add(leaf.offset), self.out.max(pointer.offset));
        let step = 1 << self.out.low_zeros(pointer.offset).min(31);
        let before = self.interface.cells[first as usize..end as usize].partition_point(|cell| cell.offset < start);
        let mut value = Value::undefined(leaf.scalar.ty());
        for index in first as usize + before..end as usize {
            let cell = self.interface.cells[index];
            let distance = cell.offset - start;
            if distance > farthest {
                break;
            }
            if cell.scalar == leaf.scalar && distance.is_multiple_of(step) {
                self.budget.spend(1)?;
                let (candidate, distance) = (self.read_cell(cell, position)?, self.out.u32(distance));
                let chosen = self.out.equal(pointer.offset, distance);
                value = self.out.select(chosen, candidate, value);
            }
        }
        Ok(value)
    }

    fn read_cell(&mut self, cell: Cell, position: Option<Position>) -> Result<Value> {
        let slot = match cell.place {
            Place::Slot(slot) => slot,
            Place::BuiltIn(built_in @ (BuiltIn::BaryCoordKHR | BuiltIn::BaryCoordNoPerspKHR), n) => {
                self.require_stage(Stage::Fragment, format_args!("{built_in:?}"))?;
                ensure(cell.scalar == Scalar::F32, "the built-in has another type")?;
                let mut traits = cell.traits;
                traits.linear = built_in == BuiltIn::BaryCoordNoPerspKHR;
                return Ok(self.weight_of_vertex(n, traits, position));
            }
            Place::BuiltIn(built_in, n) => match self.built_in_varying(built_in, n) {
                Some(slot) if matches!(cell.scalar, Scalar::F32 | Scalar::I32) => slot,
                Some(_) => return Err(invalid("the built-in has another type")),
                None => {
                    let value = self.built_in(built_in, n)?;
                    ensure(self.out.ty(value) == cell.scalar.ty(), "the built-in has another type")?;
                    return Ok(value);
                }
            },
        };
        let stage = self.out.info.stage;
        ensure(stage != Stage::Compute, "a compute shader's inputs are built-ins")?;
        let vertex = cell.traits.vertex.filter(|_| stage == Stage::Fragment);
        let interpolates = stage == Stage::Fragment
            && !cell.traits.flat
            && vertex.is_none()
            && matches!(cell.scalar, Scalar::F16 | Scalar::F32);
        let value = if interpolates {
            let weights = self.weights(cell.traits, position);
            self.out.emit(Inst::new(Op::Interpolate, Ty::B32, &weights).with_imm(slot.0))
        } else {
            self.load_input(vertex, slot)
        };
        Ok(match cell.scalar {
            Scalar::F16 => self.out.op(Op::FConvert(Float::F32, Float::F16), &[value]),
            Scalar::I64 | Scalar::F64 => {
                let high = self.load_input(vertex, slot.plus(1));
                self.out.op(Op::Pack64, &[value, high])
            }
            _ => value,
        })
    }

    fn load_input(&mut self, vertex: Option<u8>, slot: Slot) -> Value {
        self.out.emit(Inst::new(vertex.map_or(Op::LoadInput, Op::LoadVertex), Ty::B32, &[]).with_imm(slot.0))
    }
}
