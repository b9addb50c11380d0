//! Compiled code, ready for the simulator, whichever compiler made it.

use wavejit_sim::{FragmentShader, Program, VertexShader};

/// Where a dispatch's or a draw's arguments are. All share the high half of their addresses, as under RADV.
pub struct Tables {
    pub ring: u64,
    pub set: u64,
    pub vertex_buffers: u64,
    /// wavejit's root block, which also holds the push constants and the numbers of workgroups.
    pub root: u64,
    pub root_dwords: Vec<u32>,
    pub samples: u32,
}

pub type UserSgprs = Box<dyn Fn(&Tables) -> Vec<u32>>;

pub struct Stage<Code> {
    pub code: Code,
    pub user_sgprs: UserSgprs,
}

pub struct Graphics {
    pub vertex: Stage<VertexShader>,
    pub fragment: Stage<FragmentShader>,
    /// The vertex buffers that have a descriptor in the table.
    pub vertex_buffers: u32,
    pub per_sample: bool,
}

pub enum Compiled {
    Compute(Box<Stage<Program>>),
    Graphics(Box<Graphics>),
}

pub fn halves(address: u64) -> [u32; 2] {
    [address as u32, (address >> 32) as u32]
}
