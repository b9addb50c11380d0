//! gfx1100 code, decoded for the simulator.

use crate::error::{Error, Result};
use crate::wj::Binary;
use ash::vk;
use wavejit_sim::{Chip, Program, ProgramInfo};

pub struct Simulated {
    pub program: Program,
    pub root_copies: Vec<u16>,
}

impl Simulated {
    pub fn new(binary: &Binary) -> Result<Self> {
        let (info, (code, root_copies)) = (binary.info()?, binary.code_and_root_copies()?);
        let info = ProgramInfo {
            chip: Chip::GFX1100,
            wave_size: info.subgroup_size,
            rsrc: info.rsrc,
            lds_bytes: info.shared_bytes,
            scratch_bytes_per_lane: info.scratch_bytes,
            workgroup_size: info.workgroup_size,
        };
        Ok(Self { program: Program::new(code, info).map_err(fault)?, root_copies: root_copies.to_vec() })
    }
}

pub fn fault(cause: impl std::fmt::Display) -> Error {
    Error::new(vk::Result::ERROR_DEVICE_LOST, format!("simulated gfx1100: {cause}"))
}
