//! Reads the pointers, counts and push constants that a wave is started with.

use super::Selector;
use crate::backend::amd::arguments::count_of;
use crate::backend::amd::isa::Instr;
use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::operand::{OFF, constant};
use crate::codegen::code::{File, Opcode, Operand, Place};
use crate::ir::{Input, Op, Value};
use crate::layout::{self, Memory};
use crate::{Error, ErrorKind, Result, Stage};

impl Selector<'_> {
    pub(super) fn input(&mut self, input: Input) -> Operand {
        match input {
            Input::LaneId => self.lane_index(constant(0)),
            Input::VertexIndex | Input::InstanceIndex => self.vertex_input(input),
            _ if let Some(index) = count_of(input) => match self.inputs.counts[index] {
                Some(place) => self.read_place(place, 1),
                None if matches!(input, Input::GroupCount(_)) => self.missing("the group counts", 1),
                None => self
                    .missing(["the base vertex", "the first instance", "the draw index", "the view index"][index], 1),
            },
            Input::SetAddress(set) => match self.inputs.sets.get(usize::from(set)).copied().flatten() {
                Some(layout::SetAddress { place: layout::Place::Sgpr(sgpr), narrow }) => self.pointer(sgpr, narrow),
                Some(layout::SetAddress { place, narrow: false }) => self.read_place(place, 2),
                Some(layout::SetAddress { place, narrow: true }) => {
                    let low = self.read_place(place, 1);
                    self.pair([low, Operand::immediate(self.inputs.address_high)])
                }
                None => self.missing(&format!("set {set}"), 2),
            },
            Input::TableAddress => self.salu(table_address, 2, &[]),
            Input::PushAddress | Input::DynamicAddress | Input::VertexDescriptors => {
                let (pointer, offset) = self.argument_memory(input);
                let address = self.code.register(File::Scalar, 2);
                self.salu_into(s_add_u32, address.part(0, 1), &[pointer.part(0, 1), constant(offset)]);
                self.salu_into(s_addc_u32, address.part(1, 1), &[pointer.part(1, 1), constant(0)]);
                address
            }
            _ if self.info.stage == Stage::Fragment => self.fragment_input(input),
            _ => self.compute_input(input),
        }
    }

    /// A `Space::Global` base as a register pair and a constant to add to it.
    pub(super) fn base_address(&mut self, base: Value) -> (Operand, u32) {
        match self.body.def(base).map(|inst| inst.op) {
            Some(Op::Input(input @ (Input::PushAddress | Input::DynamicAddress | Input::VertexDescriptors))) => {
                self.argument_memory(input)
            }
            Some(_) => (self.home(base), 0),
            None => (self.in_sgprs(base), 0),
        }
    }

    /// The SGPR that holds the push constant dword at this byte, if one does.
    pub(super) fn inline_push_constant(&self, byte: u32) -> Option<Operand> {
        let sgpr = (*self.inputs.inline_push_constants.get(byte as usize / 4)?)?;
        Some(self.arguments[usize::from(sgpr)])
    }

    fn argument_memory(&mut self, input: Input) -> (Operand, u32) {
        let (memory, name) = match input {
            Input::PushAddress => (self.inputs.push_constants, "the push constants"),
            Input::VertexDescriptors => (self.inputs.vertex_descriptors, "the vertex descriptors"),
            _ => (self.inputs.dynamic_descriptors, "the dynamic descriptors"),
        };
        match memory {
            Some(Memory { sgpr, narrow, offset }) => (self.pointer(sgpr, narrow), offset),
            None => (self.missing(name, 2), 0),
        }
    }

    fn read_place(&mut self, place: layout::Place, dwords: u32) -> Operand {
        match place {
            layout::Place::Sgpr(sgpr) => self.arguments[usize::from(sgpr)],
            layout::Place::Memory(Memory { sgpr, narrow, offset }) => {
                let (pointer, result) = (self.pointer(sgpr, narrow), self.code.register(File::Scalar, dwords));
                self.scalar_load(result, pointer, OFF, offset);
                result
            }
        }
    }

    fn pointer(&mut self, sgpr: u8, narrow: bool) -> Operand {
        if let Some(&(_, pair)) = self.pointers.iter().find(|known| known.0 == (sgpr, narrow)) {
            return pair;
        }
        let high =
            if narrow { Operand::immediate(self.inputs.address_high) } else { self.arguments[usize::from(sgpr) + 1] };
        let pair = self.pair([self.arguments[usize::from(sgpr)], high]);
        self.code.place(
            pair,
            if sgpr.is_multiple_of(2) { Place::Prefer(self.system.len() as u8 + sgpr) } else { Place::Anywhere },
        );
        self.pointers.push(((sgpr, narrow), pair));
        pair
    }

    /// Makes every pointer's pair at the start, where it can stay in the registers that it came in.
    pub(super) fn make_pointers(&mut self) {
        let inputs = self.inputs;
        let set_places = inputs.sets.iter().flatten().map(|set| (set.place, set.narrow));
        let others = inputs
            .push_constants
            .iter()
            .chain(&inputs.dynamic_descriptors)
            .chain(&inputs.vertex_descriptors)
            .map(|&memory| layout::Place::Memory(memory));
        let counts = inputs.counts.iter().flatten().copied().filter(|place| matches!(place, layout::Place::Memory(_)));
        for (place, narrow) in set_places.chain(others.chain(counts).map(|place| (place, false))) {
            match place {
                layout::Place::Sgpr(sgpr) => self.pointer(sgpr, narrow),
                layout::Place::Memory(memory) => self.pointer(memory.sgpr, memory.narrow),
            };
        }
    }

    pub(super) fn pair(&mut self, halves: [Operand; 2]) -> Operand {
        let pair = self.code.register(File::Scalar, 2);
        self.code.copy(pair.part(0, 1), halves[0]);
        self.code.copy(pair.part(1, 1), halves[1]);
        pair
    }

    pub(super) fn missing(&mut self, what: &str, dwords: u32) -> Operand {
        self.absent.push(what.into());
        self.salu(absent.with(self.absent.len() as u32 - 1), dwords, &[])
    }

    /// Fails if the pruned code still reads an input that the wave is not given.
    pub(super) fn check_inputs(&self) -> Result<()> {
        let insts = if self.absent.is_empty() { &[] } else { &self.code.insts[..] };
        insts.iter().try_for_each(|inst| match inst.opcode {
            Opcode::Target(Instr { op: absent, imm, .. }) => {
                let message =
                    format!("the shader reads {}, for which the layout has no place", self.absent[imm as usize]);
                Err(Error::new(ErrorKind::InvalidRequest, message))
            }
            _ => Ok(()),
        })
    }
}
