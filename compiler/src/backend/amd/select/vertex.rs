//! How a vertex wave starts and ends. Lane i serves vertex i and, apart from that, primitive i.

use super::Selector;
use super::control::Arrivals;
use super::memory::{MAX_VECTOR_OFFSET, vector_load};
use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::isa::{FORMAT_SHIFT, Instr, Mnemonic, Segment, export, flag};
use crate::backend::amd::lower::UNTYPED;
use crate::backend::amd::operand::{EXEC, OFF, constant, scalar};
use crate::backend::amd::stage::vertex::{self, RING_SLOT_BYTES, Vertex};
use crate::codegen::code::{File, Opcode, Operand, Path, Place};
use crate::ir::{Input, Inst, Slot, Value};
use smallvec::{SmallVec, smallvec};

/// Where the counts are in `vertex::WAVE_INFO`.
pub const VERTICES: u32 = 0;
const PRIMITIVES: u32 = 8;

impl Selector<'_> {
    pub(super) fn vertex_shader(&mut self, plan: &Vertex) {
        let given = self.enter().vgprs;
        let table = self.pair([0, 1].map(|half| self.system[vertex::RING_TABLE + half]));
        self.code.place(table, Place::Prefer(vertex::RING_TABLE as u8));
        let no_primitive = self.turn_on(PRIMITIVES);
        if let Some(slot) = plan.primitive_id {
            let descriptor = self.load_ring_descriptor(table);
            let ring = self.ring_address(plan, descriptor);
            self.store_in_ring(store_b32, ring, slot, given[vertex::PRIMITIVE_ID]);
            self.wait_for_stores();
        }
        self.emit(exp.with(export::PRIMITIVE | export::DONE), &[given[vertex::PRIMITIVE], OFF, OFF, OFF]);
        self.rejoin(no_primitive);

        let no_vertex = self.turn_on(VERTICES);
        self.take_lane_inputs(&given);
        let descriptor = self.load_ring_descriptor(table);
        self.select_all();
        // With no output to wait for, lanes may have left.
        if self.tables.outputs.is_empty() {
            self.count_lanes(VERTICES);
        }
        let positions = self.positions();
        self.store_varyings(plan, descriptor);
        // The last export lets fragments start, and gives up the group's place in the ring.
        self.wait_for_stores();
        self.export_all(positions.into_iter().zip(export::POSITION..).map(|(dwords, target)| (target, dwords)));
        self.rejoin(no_vertex);
        self.emit(s_endpgm, &[]);
    }

    /// Sets EXEC to as many lanes as one of the wave's counts says.
    pub(super) fn count_lanes(&mut self, field: u32) {
        // The short way takes six bits of the count, which is too few for 64.
        if field == VERTICES && self.info.wave_size == 32 {
            return self.salu_into(s_bfm_b64, scalar(EXEC, 2), &[self.system[vertex::WAVE_INFO], constant(0)]);
        }
        let width = self.salu(s_lshl_b32, 1, &[self.system[vertex::WAVE_INFO], constant(16 - field)]);
        self.salu_into(s_bfe_u64, scalar(EXEC, 2), &[Operand { count: 2, ..constant(u32::MAX) }, width]);
    }

    /// The same, with a jump for a count of zero.
    fn turn_on(&mut self, field: u32) -> Arrivals {
        self.count_lanes(field);
        let skip = self.branch(s_cbranch_execz, Path::Both);
        self.fall_through(Value::ROOT, Path::Both);
        smallvec![skip]
    }

    fn rejoin(&mut self, mut skipped: Arrivals) {
        skipped.push(self.arrival(Path::Both));
        self.land(Value::ROOT, skipped);
    }

    pub(super) fn vertex_input(&mut self, input: Input) -> Operand {
        let terms = self.index_terms(input);
        self.valu(v_add_nc_u32, 1, &terms)
    }

    /// The base and the id whose sum is a vertex's or an instance's index.
    pub(super) fn index_terms(&mut self, input: Input) -> [Operand; 2] {
        let (id, base) = match input {
            Input::VertexIndex => (vertex::VERTEX_ID, Input::BaseVertex),
            _ => (vertex::INSTANCE_ID, Input::BaseInstance),
        };
        [self.input(base), self.lane_inputs[id]]
    }

    pub(super) fn fetch(&mut self, inst: &Inst, format: u8) -> Operand {
        let [buffer, index, _] = inst.args;
        let (dwords, near) = (inst.ty.dwords(), inst.imm & MAX_VECTOR_OFFSET);
        let instr = if format == UNTYPED {
            vector_load(4 * dwords as u8).with(near)
        } else {
            let op = [load_format_x, load_format_xy, load_format_xyz, load_format_xyzw][dwords as usize - 1];
            Instr { segment: Segment::Typed, ..op.with(u32::from(format) << FORMAT_SHIFT | near) }
        };
        let far = if inst.imm == near { constant(0) } else { self.salu(s_mov_b32, 1, &[constant(inst.imm - near)]) };
        let operands =
            [self.code.register(File::Vector, dwords), self.in_vgprs(index), OFF, self.in_sgprs(buffer), far];
        self.emit(instr.flagged(flag::INDEXED), &operands);
        operands[0]
    }

    fn load_ring_descriptor(&mut self, table: Operand) -> Operand {
        let descriptor = self.code.register(File::Scalar, 4);
        self.scalar_load(descriptor, table, OFF, vertex::RING_DESCRIPTOR);
        descriptor
    }

    /// The lane's index in its group, the descriptor with this shader's stride, and the group's offset.
    fn ring_address(&mut self, plan: &Vertex, descriptor: Operand) -> [Operand; 3] {
        const WAVE_INDEX: u32 = 4 << 16 | 24;
        let wave = self.salu(s_bfe_u32, 1, &[self.system[vertex::WAVE_INFO], constant(WAVE_INDEX)]);
        let first_lane = self.salu(s_lshl_b32, 1, &[wave, constant(self.info.wave_size.ilog2())]);
        let place = self.salu(s_and_b32, 1, &[self.system[vertex::RING_OFFSET], constant(0x7fff)]);
        let index = self.lane_index(first_lane);
        let offset = self.salu(s_lshl_b32, 1, &[place, constant(9)]);
        let stride = descriptor.part(1, 1);
        self.salu_into(s_or_b32, stride, &[stride, constant(plan.ring_stride() << 16)]);
        [index, descriptor, offset]
    }

    fn store_in_ring(&mut self, op: Mnemonic, [index, descriptor, offset]: [Operand; 3], slot: u32, data: Operand) {
        let instr = op.with(RING_SLOT_BYTES * slot).flagged(flag::INDEXED | flag::EFFECT);
        self.emit(instr, &[OFF, index, data, descriptor, offset]);
    }

    fn store_varyings(&mut self, plan: &Vertex, descriptor: Operand) {
        let ring = self.ring_address(plan, descriptor);
        let slots: SmallVec<[Operand; 16]> = plan.varyings.iter().map(|location| self.varying(location)).collect();
        slots.into_iter().zip(0..).for_each(|(data, slot)| self.store_in_ring(store_b128, ring, slot, data));
    }

    /// Whole slots are the quickest to store. Once the stages are linked, nothing reads their padding.
    fn varying(&mut self, location: u32) -> Operand {
        let data = self.code.register(File::Vector, 4);
        for component in 0..4 {
            match self.output(Slot::at(location, component)) {
                None if self.info.graphics.varyings.is_some() => {
                    self.code.push(Opcode::Undefined, &[data.part(component, 1).def()]);
                }
                value => self.assign(data.part(component, 1), value.unwrap_or(Value::ZERO)),
            }
        }
        data
    }

    fn wait_for_stores(&mut self) {
        self.emit(release.with(1).flagged(flag::EFFECT), &[]);
    }

    fn positions(&mut self) -> SmallVec<[[Operand; 4]; 4]> {
        let graphics = &self.info.graphics;
        let mut positions = smallvec![[0, 1, 2, 3].map(|axis| self.coordinate(axis))];
        if vertex::has_miscellany(graphics) {
            let [size, layer] = [Slot::POINT_SIZE, Slot::LAYER].map(|slot| self.output(slot));
            let indices = match self.output(Slot::VIEWPORT) {
                Some(viewport) => {
                    let sources = [self.source(viewport), constant(16), self.source(layer.unwrap_or(Value::ZERO))];
                    self.valu(v_lshl_or_b32, 1, &sources)
                }
                None => self.exported(layer),
            };
            positions.push([self.exported(size), OFF, indices, OFF]);
        }
        positions.extend(vertex::distances(graphics).chunks(4).map(|slots| self.exported_or_zero(slots)));
        positions
    }

    /// Many shaders end by turning y over. The rasterizer does not see the sign of a zero.
    fn coordinate(&mut self, axis: u32) -> Operand {
        let value = self.output(Slot::POSITION.plus(axis)).unwrap_or(Value::ZERO);
        self.negated_product(value).unwrap_or_else(|| self.in_vgprs(value))
    }

    fn exported_or_zero(&mut self, slots: &[Slot]) -> [Operand; 4] {
        std::array::from_fn(|n| self.exported(slots.get(n).map(|&slot| self.output(slot).unwrap_or(Value::ZERO))))
    }
}
