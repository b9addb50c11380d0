//! Machine code before register allocation, as every back end describes it to the allocator.
//!
//! It is not SSA. A register is a run of numbered *units*, each as wide as one machine register.
//! Units that were made together stay consecutive, but each lives and dies alone, so a part of a
//! tuple costs nothing. Parameters and results are plain copies, which the allocator coalesces.

use crate::Dump;
use crate::support::List;
use std::fmt;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum File {
    Scalar,
    Vector,
    /// AVX-512's `k` registers.
    Mask,
}

const READS: u8 = 1;
const WRITES: u8 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Role {
    Use = READS,
    /// A use that may become a `Slot` when spilled. An instruction has at most one.
    UseOrSlot = READS | 4,
    Def = WRITES,
    /// Written before the uses are read, so it overlaps none of them.
    EarlyDef = WRITES | 4,
    /// Read and written in place.
    Modify = READS | WRITES,
    /// A machine register that the allocator does not manage.
    Fixed = 0,
    /// A spill slot of `file`, counted in units.
    Slot = 4,
    Immediate = 8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(8))]
pub struct Operand {
    pub role: Role,
    pub file: File,
    pub count: u8,
    /// The back end's own; the allocator keeps them.
    pub modifiers: u8,
    /// The first unit, and after allocation the first register. Otherwise as `role` says.
    pub value: u32,
}

impl Operand {
    pub const fn immediate(value: u32) -> Self {
        Self { role: Role::Immediate, file: File::Scalar, count: 1, modifiers: 0, value }
    }

    pub const fn fixed(file: File, register: u32, count: u8) -> Self {
        Self { role: Role::Fixed, file, count, modifiers: 0, value: register }
    }

    /// Whether the allocator chooses its register.
    #[inline]
    pub fn is_allocated(self) -> bool {
        self.role as u8 & (READS | WRITES) != 0
    }

    #[inline]
    pub fn reads(self) -> bool {
        self.role as u8 & READS != 0
    }

    #[inline]
    pub fn writes(self) -> bool {
        self.role as u8 & WRITES != 0
    }

    #[inline]
    pub fn only_writes(self) -> bool {
        self.role as u8 & (READS | WRITES) == WRITES
    }

    /// The same register in another role. Anything else stays as it is.
    #[inline]
    pub fn with_role(self, role: Role) -> Self {
        if self.is_allocated() { Self { role, ..self } } else { self }
    }

    #[inline]
    pub fn def(self) -> Self {
        self.with_role(Role::Def)
    }

    /// `count` units, from the `first` on.
    #[inline]
    pub fn part(self, first: u32, count: u32) -> Self {
        Self { value: self.value + first, count: count as u8, ..self }
    }

    #[inline]
    pub fn units(self) -> Range<usize> {
        self.value as usize..self.value as usize + usize::from(self.count)
    }

    /// Whether two registers share a unit.
    pub fn overlaps(self, other: Self) -> bool {
        self.file == other.file && self.units().start < other.units().end && other.units().start < self.units().end
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opcode<T> {
    /// Destination, source. The source may be an immediate or of another file. The allocator
    /// spills and reloads by copies to and from slots, never from one slot to another, and drops
    /// copies that change nothing. A copy must leave the machine's condition flags alone.
    Copy,
    /// Starts its operands' lives without writing them; dropped by the allocator.
    Undefined,
    Target(T),
}

#[derive(Clone, Copy, Debug)]
pub struct Inst<T> {
    pub opcode: Opcode<T>,
    /// The allocator reports which registers live across this instruction.
    pub reports_live: bool,
    len: u8,
    first: u32,
}

impl<T> Inst<T> {
    #[inline]
    pub fn operands(&self) -> Range<usize> {
        self.first as usize..self.first as usize + usize::from(self.len)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub first_inst: u32,
    /// How many loops it is in.
    pub depth: u32,
}

/// Who can take an edge. A file's values live along one of the two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Path {
    /// The wave, as from the first arm of a divergent `if` into the second.
    Wave,
    /// A lane, as from a divergent break to its target.
    Lane,
    Both,
}

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub from: u32,
    pub to: u32,
    pub path: Path,
}

/// A register's bank is its number modulo this.
pub const BANKS: u8 = 4;

/// Where a register wants to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Anywhere,
    /// In any register, and never in a slot.
    Unspilled,
    /// With its first unit in this one of `BANKS`, if that takes no more registers than there are plenty of.
    InBank(u8),
    /// There, if it is free.
    Prefer(u8),
    /// There. For inputs, which are copied out of such a register at once.
    Require(u8),
}

/// Units that were made together.
#[derive(Clone, Copy, Debug)]
pub struct Register {
    pub file: File,
    pub count: u8,
    pub place: Place,
    pub first_unit: u32,
}

impl Register {
    #[inline]
    pub fn units(self) -> Range<usize> {
        self.first_unit as usize..self.first_unit as usize + usize::from(self.count)
    }
}

/// Blocks are in layout order. Only a block's last instruction may branch, and it writes no
/// allocated register. On every path, a unit is written before it is read. An instruction lists what
/// it only writes before what it reads.
#[derive(Clone, Debug)]
pub struct Function<T> {
    pub insts: List<Inst<T>>,
    pub operands: List<Operand>,
    pub blocks: List<Block>,
    pub edges: List<Edge>,
    pub registers: List<Register>,
    /// By unit: its index in `registers`.
    pub register_of: List<u32>,
    /// Registers that had best be the same, though no copy joins them.
    pub ties: List<[Operand; 2]>,
}

impl<T> Default for Function<T> {
    fn default() -> Self {
        let (insts, operands, blocks, edges, registers, register_of, ties) = Default::default();
        Self { insts, operands, blocks, edges, registers, register_of, ties }
    }
}

impl<T: Copy> Function<T> {
    pub fn clear(&mut self) {
        self.insts.clear();
        self.operands.clear();
        self.blocks.clear();
        self.edges.clear();
        self.registers.clear();
        self.register_of.clear();
        self.ties.clear();
    }

    /// Makes room for the code of this many IR instructions. Growing would touch twice as many new pages.
    pub fn expect(&mut self, insts: usize) {
        self.insts.reserve(insts + insts / 2);
        self.operands.reserve(4 * insts);
    }

    /// A new register of at least one unit, as a `Use`.
    #[inline]
    pub fn register(&mut self, file: File, count: u32) -> Operand {
        debug_assert!(count > 0);
        let first_unit = self.register_of.len() as u32;
        self.register_of.push(self.registers.len() as u32);
        (1..count).for_each(|_| self.register_of.push(self.registers.len() as u32));
        self.registers.push(Register { file, count: count as u8, place: Place::Anywhere, first_unit });
        Operand { role: Role::Use, file, count: count as u8, modifiers: 0, value: first_unit }
    }

    pub fn place(&mut self, register: Operand, place: Place) {
        self.registers[self.register_of[register.value as usize] as usize].place = place;
    }

    /// Asks for one unit to be in `number`, unless its register already has a wish.
    pub fn prefer(&mut self, unit: Operand, number: u8) {
        let register = &mut self.registers[self.register_of[unit.value as usize] as usize];
        if let (Place::Anywhere, Some(first)) =
            (register.place, number.checked_sub((unit.value - register.first_unit) as u8))
        {
            register.place = Place::Prefer(first);
        }
    }

    /// Starts the next block and returns its index.
    pub fn start_block(&mut self, depth: u32) -> u32 {
        self.blocks.push(Block { first_inst: self.insts.len() as u32, depth });
        self.current_block()
    }

    pub fn current_block(&self) -> u32 {
        self.blocks.len() as u32 - 1
    }

    pub fn edge(&mut self, from: u32, to: u32, path: Path) {
        self.edges.push(Edge { from, to, path });
    }

    /// The indices of a block's instructions.
    #[inline]
    pub fn block_insts(&self, block: usize) -> Range<usize> {
        let end = self.blocks.get(block + 1).map_or(self.insts.len(), |next| next.first_inst as usize);
        self.blocks[block].first_inst as usize..end
    }

    #[inline]
    pub fn operands_of(&self, inst: &Inst<T>) -> &[Operand] {
        &self.operands[inst.operands()]
    }

    /// An instruction that is not in any block yet.
    #[inline]
    pub fn make(&mut self, opcode: Opcode<T>, operands: &[Operand]) -> Inst<T> {
        let first = self.operands.len() as u32;
        // A call of `memcpy` would cost more than these few moves.
        operands.iter().for_each(|&operand| self.operands.push(operand));
        Inst { opcode, reports_live: false, len: operands.len() as u8, first }
    }

    #[inline]
    pub fn push(&mut self, opcode: Opcode<T>, operands: &[Operand]) -> &mut Inst<T> {
        let inst = self.make(opcode, operands);
        self.insts.push_mut(inst)
    }

    /// Adds an instruction that writes `result`, in any role, and reads `sources`.
    #[inline(always)]
    pub fn compute(&mut self, target: T, result: Operand, sources: &[Operand]) {
        let first = self.operands.len() as u32;
        self.operands.push(if result.role == Role::Use { result.def() } else { result });
        sources.iter().for_each(|&source| self.operands.push(source));
        let len = sources.len() as u8 + 1;
        self.insts.push(Inst { opcode: Opcode::Target(target), reports_live: false, len, first });
    }

    #[inline]
    pub fn copy(&mut self, to: Operand, from: Operand) {
        self.push(Opcode::Copy, &[to.def(), from]);
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = ["s", "v", "k"][self.file as usize];
        match self.role {
            Role::Immediate => return write!(f, "{:#x}", self.value),
            Role::Slot => write!(f, "[{file}{}]", self.value),
            Role::Fixed => write!(f, "${file}{}", self.value),
            _ => write!(f, "{}{file}{}", if self.writes() { "=" } else { "" }, self.value),
        }?;
        if self.count == 1 { Ok(()) } else { write!(f, ":{}", self.count) }
    }
}

/// `=` marks what is written, `$` a fixed register, brackets a slot, and `:` a tuple's length.
impl<T: Copy + fmt::Debug> Dump for Function<T> {
    fn text(&self) -> String {
        let mut text = String::new();
        for block in 0..self.blocks.len() {
            text += &format!("block {block}:\n");
            for inst in &self.insts[self.block_insts(block)] {
                let operands: Vec<String> = self.operands_of(inst).iter().map(Operand::to_string).collect();
                text += &match inst.opcode {
                    Opcode::Target(op) => format!("  {op:?} {}\n", operands.join(", ")),
                    other => format!("  {other:?} {}\n", operands.join(", ")),
                };
            }
        }
        text
    }
}
