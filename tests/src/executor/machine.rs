//! The registers, and how an instruction's operands reach them and memory.

use super::Fault;
use super::memory::Memory;
use iced_x86::{Instruction, OpKind, Register};

/// As a float it is a large negative number, and as an address far from any region.
pub const GARBAGE: u8 = 0xd5;
const DEFAULT_MXCSR: u32 = 0x1f80;

#[derive(Clone, Copy)]
pub struct Vector(pub [u8; 64]);

impl Vector {
    pub const ZERO: Self = Self([0; 64]);

    /// Fills the register with elements of `size` bytes.
    pub fn from_fn(size: usize, mut element: impl FnMut(usize) -> u64) -> Self {
        let mut vector = Self::ZERO;
        for (n, bytes) in vector.0.chunks_exact_mut(size).enumerate() {
            bytes.copy_from_slice(&element(n).to_le_bytes()[..size]);
        }
        vector
    }

    pub fn get(&self, size: usize, n: usize) -> u64 {
        self.element(size, n).iter().rfold(0, |value, &byte| value << 8 | u64::from(byte))
    }

    pub fn element(&self, size: usize, n: usize) -> &[u8] {
        &self.0[n * size..][..size]
    }

    pub fn element_mut(&mut self, size: usize, n: usize) -> &mut [u8] {
        &mut self.0[n * size..][..size]
    }
}

/// `None` where the manual leaves a flag undefined.
#[derive(Clone, Copy, Default)]
pub struct Flags {
    pub carry: Option<bool>,
    pub zero: Option<bool>,
    pub sign: Option<bool>,
    pub overflow: Option<bool>,
}

pub struct Machine<'a, 'memory> {
    pub rip: u64,
    pub flags: Flags,
    pub mxcsr: u32,
    pub vectors: [Vector; 32],
    pub memory: &'a mut Memory<'memory>,
    scalars: [u64; 16],
    masks: [u64; 8],
}

pub fn ones(bytes: usize) -> u64 {
    u64::MAX >> (64 - 8 * bytes)
}

pub fn signed(value: u64, bytes: usize) -> i64 {
    (value as i64) << (64 - 8 * bytes) >> (64 - 8 * bytes)
}

/// The bytes of a register or memory operand; for a broadcast, of its one element.
pub fn size(inst: &Instruction, operand: u32) -> usize {
    match inst.op_kind(operand) {
        OpKind::Register => inst.op_register(operand).size(),
        OpKind::Memory => inst.memory_size().size(),
        _ => 8,
    }
}

impl<'a, 'memory> Machine<'a, 'memory> {
    pub fn new(memory: &'a mut Memory<'memory>) -> Self {
        let garbage = |n: usize| u64::from_le_bytes([GARBAGE; 8]) + n as u64;
        Self {
            rip: 0,
            flags: Flags::default(),
            mxcsr: DEFAULT_MXCSR,
            vectors: [Vector([GARBAGE; 64]); 32],
            memory,
            scalars: std::array::from_fn(garbage),
            masks: std::array::from_fn(garbage),
        }
    }

    /// A general or mask register.
    pub fn get(&self, register: Register) -> u64 {
        if register.is_k() {
            return self.masks[register.number()];
        }
        self.scalars[register.full_register().number()] >> shift_of(register) & ones(register.size())
    }

    pub fn set(&mut self, register: Register, value: u64) {
        if register.is_k() {
            self.masks[register.number()] = value;
            return;
        }
        let (whole, field) = (&mut self.scalars[register.full_register().number()], ones(register.size()));
        let kept = if register.size() >= 4 { 0 } else { *whole & !(field << shift_of(register)) };
        *whole = kept | (value & field) << shift_of(register);
    }

    pub fn address(&self, inst: &Instruction, operand: u32) -> u64 {
        let value =
            |register: Register, _, _| Some(if register.is_segment_register() { 0 } else { self.get(register) });
        inst.virtual_address(operand, 0, value).expect("a memory operand")
    }

    /// An operand that is not a vector register. An immediate comes sign-extended.
    pub fn read(&mut self, inst: &Instruction, operand: u32) -> Result<u64, Fault> {
        match inst.op_kind(operand) {
            OpKind::Register => Ok(self.get(inst.op_register(operand))),
            OpKind::Memory => self.load(self.address(inst, operand), size(inst, operand)),
            OpKind::NearBranch64 => Ok(inst.near_branch_target()),
            _ => Ok(inst.immediate(operand)),
        }
    }

    pub fn write(&mut self, inst: &Instruction, operand: u32, value: u64) -> Result<(), Fault> {
        if inst.op_kind(operand) == OpKind::Memory {
            return self.memory.write(self.address(inst, operand), &value.to_le_bytes()[..size(inst, operand)]);
        }
        self.set(inst.op_register(operand), value);
        Ok(())
    }

    pub fn push(&mut self, value: u64) -> Result<(), Fault> {
        self.set(Register::RSP, self.get(Register::RSP).wrapping_sub(8));
        self.memory.write(self.get(Register::RSP), &value.to_le_bytes())
    }

    pub fn pop(&mut self) -> Result<u64, Fault> {
        let top = self.get(Register::RSP);
        self.set(Register::RSP, top.wrapping_add(8));
        self.load(top, 8)
    }

    fn load(&mut self, address: u64, size: usize) -> Result<u64, Fault> {
        let mut bytes = [0; 8];
        self.memory.read(address, &mut bytes[..size])?;
        Ok(u64::from_le_bytes(bytes))
    }

    /// A bit for each element that the instruction's `{k}` enables.
    pub fn enabled(&self, inst: &Instruction) -> u64 {
        if inst.op_mask() == Register::None { u64::MAX } else { self.get(inst.op_mask()) }
    }

    /// Any operand, padded with zeros.
    pub fn vector(&mut self, inst: &Instruction, operand: u32) -> Result<Vector, Fault> {
        self.vector_where(inst, operand, u64::MAX)
    }

    /// The same, touching only the elements of memory that are `wanted`.
    pub fn vector_where(&mut self, inst: &Instruction, operand: u32, wanted: u64) -> Result<Vector, Fault> {
        let (mut vector, size) = (Vector::ZERO, size(inst, operand));
        let register = inst.op_register(operand);
        if register.is_vector_register() {
            vector.0[..size].copy_from_slice(&self.vectors[register.number()].0[..size]);
        } else if inst.op_kind(operand) != OpKind::Memory {
            vector.0[..8].copy_from_slice(&self.read(inst, operand)?.to_le_bytes());
        } else if inst.is_broadcast() {
            let element = if wanted == 0 { 0 } else { self.read(inst, operand)? };
            vector = Vector::from_fn(size, |_| element);
        } else {
            let element = if wanted == u64::MAX { size } else { inst.memory_size().element_size() };
            let start = self.address(inst, operand);
            for n in (0..size / element).filter(|n| wanted >> n & 1 != 0) {
                self.memory.read(start.wrapping_add((n * element) as u64), vector.element_mut(element, n))?;
            }
        }
        Ok(vector)
    }

    /// Writes the first operand under the instruction's `{k}`, whose bits stand for `element` bytes.
    pub fn set_vector(&mut self, inst: &Instruction, element: usize, value: &Vector) -> Result<(), Fault> {
        self.set_vector_where(inst, element, value, self.enabled(inst))
    }

    pub fn set_vector_where(
        &mut self,
        inst: &Instruction,
        element: usize,
        value: &Vector,
        enabled: u64,
    ) -> Result<(), Fault> {
        let size = size(inst, 0);
        let element = if enabled == u64::MAX { size } else { element };
        let mut written = (0..size / element).filter(|n| enabled >> n & 1 != 0);
        if inst.op0_kind() == OpKind::Memory {
            let start = self.address(inst, 0);
            return written.try_for_each(|n| {
                self.memory.write(start.wrapping_add((n * element) as u64), value.element(element, n))
            });
        }
        let register = &mut self.vectors[inst.op0_register().number()];
        register.0[if inst.zeroing_masking() { 0 } else { size }..].fill(0);
        written.for_each(|n| register.element_mut(element, n).copy_from_slice(value.element(element, n)));
        Ok(())
    }
}

fn shift_of(register: Register) -> u32 {
    if matches!(register, Register::AH | Register::CH | Register::DH | Register::BH) { 8 } else { 0 }
}
