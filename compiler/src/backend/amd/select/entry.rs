//! The registers that a wave starts with, and the ids of a compute wave.
//!
//! Each is copied at once to a register that prefers the same place, and that can be spilled.

use super::Selector;
use crate::Stage;
use crate::backend::amd::arguments::SYSTEM_SGPRS;
use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::isa::flag;
use crate::backend::amd::operand::constant;
use crate::backend::amd::stage::vertex;
use crate::codegen::code::{File, Operand, Place, Role};
use crate::ir::Input;
use smallvec::SmallVec;

/// The bits of TG_SIZE that hold a wave's index, as `s_bfe` wants them.
const WAVE_INDEX_FIELD: u32 = 5 << 16 | 20;

pub type Registers = SmallVec<[Operand; 24]>;

pub struct Given {
    pub sgprs: Registers,
    pub vgprs: Registers,
}

impl Selector<'_> {
    /// Takes the SGPRs. The VGPRs must wait until EXEC holds the lanes that need them.
    pub(super) fn enter(&mut self) -> Given {
        let (before, after) = match self.info.stage {
            Stage::Compute => (0, SYSTEM_SGPRS),
            Stage::Vertex => (vertex::FIRST_USER_SGPR, 0),
            Stage::Fragment => (0, 1 + u8::from(self.plan.reads_first_vertex())),
        };
        let sgprs = before + self.inputs.user_sgprs + after;
        let places =
            (0..sgprs).map(|n| (File::Scalar, n)).chain((0..self.plan.input_vgprs() as u8).map(|n| (File::Vector, n)));
        let mut given: Registers = places.map(|(file, n)| self.placed(file, Place::Require(n)).def()).collect();
        self.emit(entry.with(0).flagged(flag::EFFECT), &given);
        given.iter_mut().for_each(|register| register.role = Role::Use);
        let vgprs = given.drain(usize::from(sgprs)..).collect();
        self.arguments = self.copies_in_place(&given);
        self.system = self.arguments.drain(..usize::from(before)).collect();
        self.make_pointers();
        Given { sgprs: given, vgprs }
    }

    pub(super) fn take_lane_inputs(&mut self, given: &[Operand]) {
        self.lane_inputs = self.copies_in_place(given);
    }

    fn copies_in_place(&mut self, given: &[Operand]) -> Registers {
        let copy = |(&register, number): (&Operand, u8)| {
            let copy = self.placed(register.file, Place::Prefer(number));
            self.code.copy(copy, register);
            copy
        };
        given.iter().zip(0..).map(copy).collect()
    }

    pub(super) fn placed(&mut self, file: File, place: Place) -> Operand {
        let register = self.code.register(file, 1);
        self.code.place(register, place);
        register
    }

    pub(super) fn compute_shader(&mut self) {
        let given = self.enter().vgprs;
        self.take_lane_inputs(&given);
        self.select_all();
        self.emit(s_endpgm, &[]);
    }

    pub(super) fn compute_input(&mut self, input: Input) -> Operand {
        let system = |index: u8| self.arguments[usize::from(self.inputs.user_sgprs + index)];
        let ids = self.lane_inputs[0];
        match input {
            Input::GroupId(axis) => system(axis),
            Input::WaveId => self.salu(s_bfe_u32, 1, &[system(3), constant(WAVE_INDEX_FIELD)]),
            Input::LocalId(0) | Input::LocalIndex if self.info.workgroup_size[1..] == [1, 1] => ids,
            Input::LocalId(0) | Input::LocalIndex => self.valu(v_and_b32, 1, &[constant(1023), ids]),
            Input::LocalId(axis) => self.valu(v_bfe_u32, 1, &[ids, constant(10 * u32::from(axis)), constant(10)]),
            _ => unreachable!("{input:?} is no input of a compute shader"),
        }
    }
}
