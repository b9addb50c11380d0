//! What selection hands to the encoder: machine code with labels, constants and slow paths.

use super::hashing::WordMap;
use super::isa::{Asm, Cond, Width};
use super::sweep::Sweep;
use super::workspace;
use crate::Dump;
use crate::backend::cpu::shape::Pattern;
use crate::codegen::code::{File, Function, Inst, Opcode, Operand, Path, Role};
use crate::ir::Info;
use crate::support::List;
use std::collections::BTreeMap;

/// How lanes map to vector registers.
#[derive(Clone, Copy, Debug, Default)]
pub struct Geometry {
    pub evex: bool,
    /// The registers that one value takes. Two run a pair of waves as one.
    pub parts: u32,
}

impl Geometry {
    pub fn width(self) -> Width {
        if self.evex { Width::Zmm } else { Width::Ymm }
    }

    pub fn register_bytes(self) -> u32 {
        if self.evex { 64 } else { 32 }
    }

    pub fn register_lanes(self) -> u32 {
        self.register_bytes() / 4
    }

    pub fn lanes(self) -> u32 {
        self.register_lanes() * self.parts
    }

    pub fn all_lanes(self) -> u32 {
        u32::MAX >> (32 - self.lanes())
    }

    /// Where a `Bool` that varies is kept.
    pub fn condition_file(self) -> File {
        if self.evex { File::Mask } else { File::Vector }
    }
}

/// An operand's `modifiers`.
pub mod tag {
    /// On an immediate: it is memory at this offset, in the constants or from R15 or R14. Such
    /// memory does not change while a wave reads it, so the allocator may load it again.
    pub const CONSTANT: u8 = 1;
    pub const WORKSPACE: u8 = 2;
    pub const FRAME: u8 = 3;
    /// On a register: the base of a memory operand, and the index that follows it.
    pub const BASE: u8 = 4;
    pub const INDEX: u8 = 5;
    pub const INDEX_TIMES_4: u8 = 6;
    /// During selection: one register serves as every part of the value.
    pub const SPLAT: u8 = 0x80;
}

pub const fn in_memory(tag: u8, offset: u32) -> Operand {
    Operand { modifiers: tag, ..Operand::immediate(offset) }
}

/// The number that an operand stands for, if it is a plain immediate.
pub fn number(operand: Operand) -> Option<u32> {
    (operand.role == Role::Immediate && operand.modifiers == 0).then_some(operand.value)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlockLabel(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instr {
    /// `disp` belongs to the memory operand.
    Plain {
        asm: Asm,
        cond: Cond,
        width: Width,
        disp: i32,
    },
    /// A scalar instruction with two addresses, given three. It commutes, or the last is no register.
    Combined {
        asm: Asm,
        width: Width,
    },
    /// Loads a scalar into the workspace. Operands: its place there, and the base.
    Fetch {
        width: Width,
        disp: i32,
    },
    /// Fills a vector in the workspace from a scalar there. It stands where no vector register is in use.
    Spread,
    /// Indices into `Program::sweeps`, whose methods name the operands.
    Gather(u32),
    Scatter(u32),
    /// An index into `Program::guards`. Operands: the buffer's size, the mask, the base, the origin or else the lanes
    /// that are out of bounds, and for a slow path a store's data or a gather's offsets.
    Guard(u32),
    Barrier,
    /// Calls the routine for the image operation with this number. It keeps no register.
    Call(u32),
    Jump(BlockLabel),
    /// Goes to the label if the condition holds, and otherwise to the next block.
    Branch(Cond, BlockLabel),
    /// Ends the wave.
    Exit,
}

const _: () = assert!(size_of::<Inst<Instr>>() == 16);

/// The test before an access whose straight code treats all lanes alike, addressing from RDX.
#[derive(Clone, Copy, Debug)]
pub struct Guard {
    pub fallback: Fallback,
    /// From the origin to the access's end, which RDX then points to. Without one, the lanes have offsets from the base.
    pub reach: Option<u32>,
    pub checks_mask: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Fallback {
    /// It does the access lane by lane and points RDX at the bounce area, where the straight code then finds the loaded
    /// data or does no harm. The constants hold its record here: the access's `imm`, RDX from that area, and the pattern.
    SlowPath(SlowPath, u32),
    /// Where the guard's own block may branch to.
    Block(BlockLabel),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlowPath {
    pub stores: bool,
    /// Whether the offsets are in the workspace's row, or an origin plus a pattern.
    pub staged: bool,
    pub bytes: u8,
}

/// How code is called.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Convention {
    #[default]
    Compute,
    /// A vertex or fragment stage: each wave is a workgroup.
    Stage,
    /// An image routine: one wave, in its caller's workspace.
    Routine,
}

#[derive(Default)]
pub struct Program {
    pub geometry: Geometry,
    pub convention: Convention,
    /// Block 0 computes the dispatch's invariants; a wave starts at block 1.
    pub function: Function<Instr>,
    /// By label.
    pub blocks: List<u32>,
    /// By block: whether it is rarely run, and so goes after the others.
    pub cold: List<bool>,
    pub guards: List<Guard>,
    pub sweeps: List<Sweep>,
    pub constants: Constants,
    pub invariants_end: u32,
    pub bounce_bytes: u32,
    /// How far into the workspace an inactive lane may read.
    pub reach: u32,
    /// By image operation that it calls for: where the constants hold a routine that needs no runtime.
    pub calls: BTreeMap<u32, Option<u32>>,
    pub has_barrier: bool,
    pub has_doubles: bool,
}

impl Program {
    pub fn start(&mut self, info: &Info) {
        self.function.clear();
        self.blocks.clear();
        self.cold.clear();
        self.guards.clear();
        self.sweeps.clear();
        self.calls.clear();
        self.constants.start(&info.tables, self.geometry);
        self.invariants_end = workspace::invariants_start(info);
        (self.bounce_bytes, self.reach, self.has_barrier, self.has_doubles) = (0, 0, false, false);
    }

    /// Whether registers have to wait in the frame, at a barrier or a call.
    pub fn saves_registers(&self) -> bool {
        self.has_barrier || !self.calls.is_empty()
    }

    /// The last instruction of a block.
    pub fn terminator(&self, block: usize) -> Instr {
        match self.function.insts[self.function.block_insts(block).end - 1].opcode {
            Opcode::Target(instr) => instr,
            _ => unreachable!("a block ends with a jump"),
        }
    }

    /// Tells the allocator where each block's jump leads.
    pub fn connect_blocks(&mut self) {
        for block in 0..self.function.blocks.len() {
            let terminator = self.terminator(block);
            if let Instr::Jump(target) | Instr::Branch(_, target) = terminator {
                self.function.edge(block as u32, self.blocks[target.0 as usize], Path::Both);
            }
            if let Instr::Branch(..) = terminator {
                self.function.edge(block as u32, block as u32 + 1, Path::Both);
            }
        }
    }
}

/// The shader's tables, followed by the vectors and numbers that the code reads.
#[derive(Default)]
pub struct Constants {
    pub bytes: List<u8>,
    splats: WordMap<u64, u32>,
    patterns: WordMap<Pattern, u32>,
    geometry: Geometry,
}

impl Constants {
    pub fn start(&mut self, tables: &[u8], geometry: Geometry) {
        self.bytes.clear();
        self.bytes.extend_from_slice(tables);
        self.splats.clear();
        self.patterns.clear();
        self.geometry = geometry;
    }

    /// A register's worth of one qword.
    pub fn splat(&mut self, bits: u64) -> u32 {
        let size = self.geometry.register_bytes() as usize;
        let dword = |n: usize| (bits >> (n % 2 * 32)) as u32;
        *self.splats.entry(bits).or_insert_with(|| append(&mut self.bytes, size, (0..size / 4).map(dword)))
    }

    pub fn pattern(&mut self, pattern: &Pattern) -> u32 {
        let dwords = pattern[..self.geometry.lanes() as usize].iter().copied();
        let alignment = self.geometry.register_bytes() as usize;
        *self.patterns.entry(*pattern).or_insert_with(|| append(&mut self.bytes, alignment, dwords))
    }

    pub fn code(&mut self, code: &[u8]) -> u32 {
        let start = append(&mut self.bytes, 64, []);
        self.bytes.extend_from_slice(code);
        start
    }

    pub fn record(&mut self, dwords: impl IntoIterator<Item = u32>) -> u32 {
        append(&mut self.bytes, 4, dwords)
    }
}

fn append(bytes: &mut List<u8>, alignment: usize, dwords: impl IntoIterator<Item = u32>) -> u32 {
    let start = bytes.len().next_multiple_of(alignment);
    bytes.resize(start, 0);
    dwords.into_iter().for_each(|dword| bytes.extend_from_slice(&dword.to_le_bytes()));
    start as u32
}

impl Dump for Program {
    fn text(&self) -> String {
        let function = &self.function;
        let mut text = String::new();
        for block in 0..function.blocks.len() {
            text += &format!("block {block}:\n");
            for inst in &function.insts[function.block_insts(block)] {
                let name = match inst.opcode {
                    Opcode::Target(Instr::Plain { asm, disp: 0, .. } | Instr::Combined { asm, .. }) => {
                        asm.form().name.into()
                    }
                    Opcode::Target(Instr::Plain { asm, disp, .. }) => format!("{} {disp:+}", asm.form().name),
                    Opcode::Target(Instr::Jump(target)) => format!("jump {}", self.blocks[target.0 as usize]),
                    Opcode::Target(Instr::Branch(_, taken)) => {
                        format!("branch {} or {}", self.blocks[taken.0 as usize], block + 1)
                    }
                    Opcode::Target(other) => format!("{other:?}").to_lowercase(),
                    other => format!("{other:?}").to_lowercase(),
                };
                let operands: Vec<String> =
                    function.operands_of(inst).iter().map(|&operand| describe(operand)).collect();
                text += &format!("  {name} {}\n", operands.join(", "));
            }
        }
        text
    }
}

fn describe(operand: Operand) -> String {
    let place = match (operand.role, operand.modifiers, operand.file) {
        (Role::Immediate, tag::CONSTANT, _) => "constant",
        (Role::Immediate, tag::WORKSPACE, _) => "workspace",
        (Role::Immediate, tag::FRAME, _) => "frame",
        (Role::Immediate, ..) => "",
        (Role::Slot, ..) => "slot",
        (Role::Fixed, ..) => "r",
        (_, _, File::Scalar) => "s",
        (_, _, File::Vector) => "v",
        (_, _, File::Mask) => "k",
    };
    format!("{place}{}", operand.value)
}
