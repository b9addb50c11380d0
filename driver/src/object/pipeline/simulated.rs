//! RDNA3 code, decoded for the simulator with the register values that the binary reports.

use crate::error::{Error, Result};
use crate::wj::{Binary, BinaryInfo};
use ash::vk;
use wavejit_sim::{
    Chip, FragmentRegisters, FragmentShader, Program, ProgramError, ProgramInfo, VertexRegisters, VertexShader,
};

pub enum Simulated {
    Compute(Box<Stage<Program>>),
    Graphics(Box<GraphicsStages>),
}

pub struct GraphicsStages {
    pub vertex: Stage<VertexShader>,
    pub fragment: Option<Stage<FragmentShader>>,
}

pub struct Stage<Code> {
    pub code: Code,
    pub root_copies: Vec<u16>,
    pub per_sample: bool,
}

/// Gives the value of the context register at an address.
type Registers<'a> = &'a dyn Fn(u32) -> u32;

impl<Code> Stage<Code> {
    fn new(
        binary: &Binary,
        decode: impl FnOnce(&[u8], &BinaryInfo, Registers<'_>) -> std::result::Result<Code, ProgramError>,
    ) -> Result<Self> {
        let (info, parts) = (binary.info()?, binary.parts()?);
        let register =
            |address: u32| parts.registers.iter().find(|set| set.address == address).map_or(0, |set| set.value);
        let code = decode(parts.code, &info, &register).map_err(fault)?;
        Ok(Self { code, root_copies: parts.root_copies.to_vec(), per_sample: parts.per_sample })
    }
}

impl Simulated {
    pub fn compute(chip: Chip, binary: &Binary) -> Result<Self> {
        let stage = Stage::new(binary, |code, info, _| {
            let info = ProgramInfo {
                chip,
                wave_size: info.subgroup_size,
                rsrc: info.rsrc,
                lds_bytes: info.shared_bytes,
                scratch_bytes_per_lane: info.scratch_bytes,
                workgroup_size: info.workgroup_size,
            };
            Program::new(code, info)
        });
        stage.map(Box::new).map(Self::Compute)
    }

    pub fn graphics(chip: Chip, vertex: &Binary, fragment: Option<&Binary>) -> Result<Self> {
        let vertex = Stage::new(vertex, |code, info, register| {
            VertexShader::new(
                chip,
                code,
                VertexRegisters::new([info.rsrc[0], info.rsrc[1]], info.scratch_bytes, register),
            )
        })?;
        let fragment = fragment.map(|binary| {
            Stage::new(binary, |code, info, register| {
                FragmentShader::new(
                    chip,
                    code,
                    FragmentRegisters::new([info.rsrc[0], info.rsrc[1]], info.scratch_bytes, register),
                )
            })
        });
        Ok(Self::Graphics(Box::new(GraphicsStages { vertex, fragment: fragment.transpose()? })))
    }
}

pub fn fault(cause: impl std::fmt::Display) -> Error {
    Error::new(vk::Result::ERROR_DEVICE_LOST, format!("the simulator: {cause}"))
}
