//! Outputs are ordinary variables while the shader runs. This hands them over at its end.

use super::cells::{Cell, Place, Traits};
use crate::Stage;
use crate::ir::{Access, Flags, Float, Input, Inst, Op, Slot, Space, Ty, Value};
use crate::spirv::Translator;
use crate::spirv::memory::access::Hints;
use crate::spirv::memory::pointer::{Pointer, Root};
use crate::spirv::module::types::Scalar;
use crate::spirv::ops::integers::Integers;
use crate::spirv::refusal::{Result, ensure, exceeded, unsupported_enumerant};
use crate::state::Blend;
use ::spirv::{BuiltIn, StorageClass};
use smallvec::{SmallVec, smallvec};
use std::ops::Range;

const MAX_DISTANCES: u32 = 8;
const MAX_CAPTURE_STRIDE: u32 = 2048;

impl Translator<'_> {
    pub fn store_outputs(&mut self) -> Result<()> {
        let mut stores = SmallVec::<[Inst; 64]>::new();
        for index in 0..self.variables.globals.len() {
            let global = self.variables.globals[index];
            let Some(pointer) = global.pointer.filter(|_| global.class == StorageClass::Output) else { continue };
            let (cells, mark) = (self.lay_out(&global)?, self.mark());
            let unwritten = self.unwritten_built_ins(&pointer, cells.clone());
            self.read(pointer, Hints::default())?;
            for (cell, scalar) in cells.zip(mark..) {
                let cell = self.interface.cells[cell as usize];
                if !matches!(cell.place, Place::BuiltIn(built_in, _) if unwritten.contains(&built_in)) {
                    self.store_cell(cell, self.ids.scalars[scalar as usize], &mut stores)?;
                }
            }
        }
        let distances = Slot::CLIP_DISTANCES.0..Slot::CULL_DISTANCES.plus(MAX_DISTANCES).0;
        let is_distance = |store: &&Inst| store.op == Op::StoreOutput && distances.contains(&store.imm);
        if stores.iter().filter(is_distance).count() > MAX_DISTANCES as usize {
            return Err(exceeded("clip and cull distances together", MAX_DISTANCES));
        }
        if self.out.info.stage == Stage::Vertex && self.state.multiview {
            stores.insert(0, output(Slot::LAYER, self.out.input(Input::ViewIndex)));
        }
        // Variables may overlap, which is invalid, but a slot is still stored only once.
        stores.sort_by_key(|store| (store.op == Op::Capture, store.imm));
        stores.dedup_by_key(|store| (store.op == Op::Capture, store.imm));
        for store in stores {
            self.out.emit(store);
        }
        Ok(())
    }

    /// The built-ins that a block only declares, as `gl_PerVertex` does its distances. Later passes cannot tell:
    /// to them a computed index into one member may reach the next, which would then cull by whatever it holds.
    fn unwritten_built_ins(&self, variable: &Pointer, cells: Range<u32>) -> SmallVec<[BuiltIn; 4]> {
        let cells = &self.interface.cells[cells.start as usize..cells.end as usize];
        let built_in = |cell: &Cell| if let Place::BuiltIn(built_in, _) = cell.place { Some(built_in) } else { None };
        let mut unwritten: SmallVec<[BuiltIn; 4]> = cells.iter().filter_map(built_in).collect();
        unwritten.dedup();
        if unwritten.len() < 2 || variable.root != Root::Memory(Space::Local) {
            return SmallVec::new();
        }
        for (_, inst) in self.out.iter() {
            if matches!(inst.op, Op::Store(Access { space: Space::Local, .. })) && inst.base() == variable.base {
                let written = cells.get(cells.partition_point(|cell| cell.offset < inst.imm)).and_then(built_in);
                unwritten.retain(|&mut other| Some(other) != written);
            }
        }
        unwritten
    }

    fn store_cell(&mut self, cell: Cell, value: Value, stores: &mut SmallVec<[Inst; 64]>) -> Result<()> {
        let slots = self.slots_of(cell)?;
        let dwords: SmallVec<[Value; 2]> = match cell.scalar {
            Scalar::I64 | Scalar::F64 => self.out.halves(value)[..].into(),
            Scalar::F16 => smallvec![self.out.op(Op::FConvert(Float::F16, Float::F32), &[value])],
            Scalar::I8 | Scalar::I16 => smallvec![Integers::new(self.out, cell.scalar).extend(cell.sign, value)],
            _ => smallvec![value],
        };
        let invariant = cell.traits.invariant || matches!(cell.place, Place::BuiltIn(BuiltIn::Position, _));
        for (&dword, n) in dwords.iter().zip(0..) {
            stores
                .extend(slots.iter().map(|slot| output(slot.plus(n), dword).with_flags(Flags::EXACT.when(invariant))));
            if let Some(offset) = cell.captured_at.filter(|_| self.module.captures) {
                stores.push(self.capture(cell, offset.saturating_add(4 * n), dword)?);
            }
        }
        Ok(())
    }

    /// A built-in may go both to the pipeline and to the next shader.
    fn slots_of(&self, cell: Cell) -> Result<SmallVec<[Slot; 2]>> {
        use BuiltIn::*;
        let (built_in, n) = match cell.place {
            Place::BuiltIn(built_in, n) => (built_in, n),
            Place::Slot(slot) if !cell.traits.second_source => return Ok(smallvec![slot]),
            Place::Slot(slot) => {
                let first = self.state.colors.map(|colors| colors[0].and_then(|color| color.blend));
                let is_read =
                    slot.location() == 0 && first.is_none_or(|blend| blend.is_some_and(Blend::is_dual_source));
                return Ok(is_read.then_some(slot.plus(4)).into_iter().collect());
            }
        };
        ensure(matches!(cell.scalar, Scalar::F32 | Scalar::I32), "the built-in has another type")?;
        let (stage, len, slots): (_, _, &[Slot]) = match built_in {
            Position => (Stage::Vertex, 4, &[Slot::POSITION]),
            PointSize => (Stage::Vertex, 1, &[Slot::POINT_SIZE]),
            Layer => (Stage::Vertex, 1, &[Slot::LAYER]),
            ViewportIndex => (Stage::Vertex, 1, &[Slot::VIEWPORT, Slot::VIEWPORT_VARYING]),
            ClipDistance => (Stage::Vertex, MAX_DISTANCES, &[Slot::CLIP_DISTANCES, Slot::CLIP_VARYINGS]),
            CullDistance => (Stage::Vertex, MAX_DISTANCES, &[Slot::CULL_DISTANCES, Slot::CULL_VARYINGS]),
            FragDepth => (Stage::Fragment, 1, &[Slot::DEPTH]),
            FragStencilRefEXT => (Stage::Fragment, 1, &[Slot::STENCIL]),
            // Later words would be for more than 32 samples.
            SampleMask if n > 0 => return Ok(SmallVec::new()),
            SampleMask => (Stage::Fragment, 1, &[Slot::SAMPLE_MASK]),
            _ => return Err(unsupported_enumerant("as an output, built-in", Some(built_in), built_in as u32)),
        };
        self.require_stage(stage, format_args!("the output {built_in:?}"))?;
        if n >= len {
            return Err(exceeded(&format!("scalars in {built_in:?}"), len));
        }
        Ok(slots.iter().map(|slot| slot.plus(n)).collect())
    }

    fn capture(&mut self, cell: Cell, offset: u32, value: Value) -> Result<Inst> {
        let Traits { capture_buffer, block, capture_stride: stride, .. } = cell.traits;
        let buffer = capture_buffer.saturating_add(block);
        let strides = &mut self.out.info.graphics.capture_strides;
        let buffers = strides.len() as u32;
        let known = strides.get_mut(buffer as usize).ok_or_else(|| exceeded("transform feedback buffers", buffers))?;
        *known = stride.max(offset.saturating_add(4)).max(*known);
        if *known > MAX_CAPTURE_STRIDE {
            return Err(exceeded("bytes captured of a vertex", MAX_CAPTURE_STRIDE));
        }
        Ok(Inst::new(Op::Capture, Ty::Void, &[value]).with_imm(buffer << 24 | offset))
    }
}

fn output(slot: Slot, value: Value) -> Inst {
    Inst::new(Op::StoreOutput, Ty::Void, &[value]).with_imm(slot.0)
}
