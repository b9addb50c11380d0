//! Ways to emit instructions: on one register, and on every part of a vector value.

use super::Selector;
use crate::backend::cpu::shape::Pattern;
use crate::backend::cpu::x86::code::{BlockLabel, Instr, in_memory, number, tag};
use crate::backend::cpu::x86::isa::{self, Asm, Class, Cond, Fields, Form, Scheme, Width};
use crate::codegen::code::{File, Opcode, Operand, Place, Role};
use std::hint::select_unpredictable;

/// The allocator leaves these two to the sequences that address memory and divide.
pub const RAX: Operand = Operand::fixed(File::Scalar, isa::RAX as u32, 1);
pub const RDX: Operand = Operand::fixed(File::Scalar, isa::RDX as u32, 1);
pub const WORKSPACE: Operand = Operand::fixed(File::Scalar, isa::R15 as u32, 1);
pub const FRAME: Operand = Operand::fixed(File::Scalar, isa::R14 as u32, 1);

pub const fn imm(value: u32) -> Operand {
    Operand::immediate(value)
}

pub fn is_splat(operand: Operand) -> bool {
    operand.modifiers & tag::SPLAT != 0
}

#[derive(Clone, Copy)]
pub struct Mem {
    base: Operand,
    index: Option<Operand>,
    pub disp: i32,
}

impl Mem {
    pub fn at(base: Operand, disp: i32) -> Self {
        Self { base: Operand { modifiers: tag::BASE, ..base }, index: None, disp }
    }

    /// Adds a register or a small number.
    pub fn plus(self, offset: Operand) -> Self {
        match number(offset) {
            Some(offset) => self.offset(offset),
            None => Self { index: Some(Operand { modifiers: tag::INDEX, ..offset }), ..self },
        }
    }

    pub fn offset(self, bytes: u32) -> Self {
        Self { disp: self.disp.wrapping_add(bytes as i32), ..self }
    }

    /// Adds four times a register.
    pub fn plus_dwords(self, count: Operand) -> Self {
        Self { index: Some(Operand { modifiers: tag::INDEX_TIMES_4, ..count }), ..self }
    }

    /// One lane's dword in a row of the workspace.
    pub fn in_row(row: i32, lane: Operand) -> Self {
        Self::at(WORKSPACE, row).plus_dwords(lane)
    }
}

/// An instruction's operands, before they are stored.
struct Operands {
    all: [Operand; 7],
    len: usize,
}

impl Operands {
    fn new() -> Self {
        Self { all: [imm(0); 7], len: 0 }
    }

    fn push(&mut self, operand: Operand) {
        self.all[self.len] = operand;
        self.len += 1;
    }
}

impl Selector<'_> {
    #[inline]
    pub(super) fn push(&mut self, instr: Instr, operands: &[Operand]) {
        self.program.function.push(Opcode::Target(instr), operands);
    }

    #[inline]
    pub(super) fn plain(&mut self, asm: Asm, width: Width, operands: &[Operand]) {
        self.push(Instr::Plain { asm, cond: Cond::NONE, width, disp: 0 }, operands);
    }

    /// An instruction with `mem` between two runs of operands.
    pub(super) fn with_memory(&mut self, asm: Asm, width: Width, before: &[Operand], mem: Mem, after: &[Operand]) {
        self.around_memory(Instr::Plain { asm, cond: Cond::NONE, width, disp: mem.disp }, before, mem, after);
    }

    #[inline]
    pub(super) fn around_memory(&mut self, instr: Instr, before: &[Operand], mem: Mem, after: &[Operand]) {
        let mut operands = Operands::new();
        before.iter().for_each(|&operand| operands.push(operand));
        operands.push(mem.base);
        mem.index.iter().chain(after).for_each(|&operand| operands.push(operand));
        self.push(instr, &operands.all[..operands.len]);
    }

    /// A register that one instruction may use as it likes, or a number that holds its place.
    pub(super) fn spare_if(&mut self, file: File, is_needed: bool) -> Operand {
        if !is_needed {
            return imm(0);
        }
        let spare = self.register(file);
        self.program.function.place(spare, Place::Unspilled);
        spare.with_role(Role::EarlyDef)
    }

    pub(super) fn read(&mut self, asm: Asm, width: Width, mem: Mem) -> Operand {
        let out = self.register(self.file(asm.form(), asm.form().reg));
        self.with_memory(asm, width, &[out.def()], mem, &[]);
        out
    }

    pub(super) fn jump(&mut self, target: BlockLabel) {
        self.push(Instr::Jump(target), &[]);
    }

    /// Goes to `target` if the flags say so, and otherwise on to a new block.
    pub(super) fn jump_if(&mut self, cond: Cond, target: BlockLabel) {
        let next = self.label();
        self.push(Instr::Branch(cond, target), &[]);
        self.bind(next);
    }

    /// Starts a block that the code so far runs into.
    pub(super) fn enter(&mut self, label: BlockLabel) {
        self.jump(label);
        self.bind(label);
    }

    #[inline]
    pub(super) fn register(&mut self, file: File) -> Operand {
        self.program.function.register(file, 1)
    }

    #[inline]
    pub(super) fn copy_of(&mut self, file: File, operand: Operand) -> Operand {
        let copy = self.register(file);
        self.program.function.copy(copy, operand);
        copy
    }

    #[inline]
    pub(super) fn in_register(&mut self, file: File, operand: Operand) -> Operand {
        if operand.role == Role::Immediate { self.copy_of(file, operand) } else { operand }
    }

    /// `operand` for an r/m field, which takes no number.
    #[inline]
    pub(super) fn in_register_or_memory(&mut self, file: File, operand: Operand) -> Operand {
        if number(operand).is_some() { self.copy_of(file, operand) } else { operand.with_role(Role::UseOrSlot) }
    }

    #[inline]
    fn file(&self, form: &Form, class: Class) -> File {
        match class {
            Class::Mask => File::Mask,
            Class::Lanes => self.geometry.condition_file(),
            Class::Full | Class::Half | Class::Xmm if form.scheme == Scheme::Vector => File::Vector,
            _ => File::Scalar,
        }
    }

    #[inline]
    fn output_file(&self, form: &Form) -> File {
        self.file(form, if form.fields == Fields::Mr { form.rm } else { form.reg })
    }

    /// An instruction that writes `out` and only reads `inputs`, all of them single registers.
    #[inline(always)]
    pub(super) fn one_into(&mut self, out: Operand, asm: Asm, width: Width, inputs: &[Operand], control: Option<u8>) {
        // The caller knows the count, and loops over it would be mispredicted.
        match *inputs {
            [a] => self.one_of(out, asm, width, [a], control),
            [a, b] => self.one_of(out, asm, width, [a, b], control),
            _ => self.one_of(out, asm, width, [inputs[0], inputs[1], inputs[2]], control),
        }
    }

    #[inline(never)]
    fn one_of<const N: usize>(
        &mut self,
        out: Operand,
        asm: Asm,
        width: Width,
        mut inputs: [Operand; N],
        control: Option<u8>,
    ) {
        let form = asm.form();
        if let [first, second, ..] = &mut inputs[..] {
            // The older operand is the likelier to be spilled, so it takes the field that can be memory.
            let age = |operand: Operand| select_unpredictable(operand.is_allocated(), operand.value.wrapping_add(1), 0);
            let swaps = form.commutes & (age(*first) < age(*second));
            (*first, *second) = select_unpredictable(swaps, (*second, *first), (*first, *second));
        }
        let mut operands = [imm(control.unwrap_or(0).into()); 5];
        operands[0] = out.def();
        // A loop would not be unrolled.
        operands[1] = self.input_for(form, 0, inputs[0]);
        if let Some(&second) = inputs.get(1) {
            operands[2] = self.input_for(form, 1, second);
        }
        if let Some(&third) = inputs.get(2) {
            operands[3] = self.input_for(form, 2, third);
        }
        match control {
            Some(_) => self.plain(asm, width, &operands[..N + 2]),
            None => self.plain(asm, width, &operands[..N + 1]),
        }
    }

    /// `input`, as the field at `position` can take it.
    #[inline(always)]
    fn input_for(&mut self, form: &Form, position: usize, input: Operand) -> Operand {
        let is_rm = (form.fields != Fields::Mr) & (position == usize::from(form.fields == Fields::Rvm));
        let may_be_memory = is_rm & form.takes_memory;
        if (input.role == Role::Immediate) & !(may_be_memory & (input.modifiers != 0)) {
            return self.load_input(form, position, is_rm, input);
        }
        Operand {
            role: select_unpredictable(may_be_memory & input.is_allocated(), Role::UseOrSlot, input.role),
            ..input
        }
    }

    #[inline(never)]
    fn load_input(&mut self, form: &Form, position: usize, is_rm: bool, input: Operand) -> Operand {
        let file = match position {
            2 => self.geometry.condition_file(),
            _ if is_rm => self.file(form, form.rm),
            _ if form.reg == Class::Lanes => File::Vector,
            _ => self.file(form, form.reg),
        };
        self.copy_of(file, input)
    }

    #[inline(always)]
    pub(super) fn one(&mut self, asm: Asm, width: Width, inputs: &[Operand], control: Option<u8>) -> Operand {
        let out = self.output_of(asm);
        self.one_into(out, asm, width, inputs, control);
        out
    }

    #[inline(never)]
    fn output_of(&mut self, asm: Asm) -> Operand {
        self.register(self.output_file(asm.form()))
    }

    /// Registers for a whole vector value. A splat takes one.
    #[inline]
    pub(super) fn fresh(&mut self, file: File, splat: bool) -> Operand {
        let first = self.register(file);
        for _ in 1..if splat { 1 } else { self.geometry.parts } {
            self.register(file);
        }
        Operand { modifiers: tag::SPLAT * u8::from(splat), ..first }
    }

    #[inline]
    pub(super) fn parts_of(&self, operand: Operand) -> u32 {
        if is_splat(operand) || operand.is_allocated() && operand.file == File::Scalar {
            1
        } else {
            self.geometry.parts
        }
    }

    #[inline]
    pub(super) fn part(&self, operand: Operand, part: u32) -> Operand {
        if is_splat(operand) {
            return Operand { modifiers: operand.modifiers & !tag::SPLAT, ..operand };
        }
        let step = if operand.is_allocated() { 1 } else { self.geometry.register_bytes() };
        Operand { value: operand.value + part * step, ..operand }
    }

    pub(super) fn lanewise_into<const N: usize>(
        &mut self,
        out: Operand,
        asm: Asm,
        inputs: &[Operand; N],
        control: Option<u8>,
    ) {
        let width = if asm.form().scheme == Scheme::Vector { self.geometry.width() } else { Width::Dword };
        let first = |operand: Operand| Operand { modifiers: operand.modifiers & !tag::SPLAT, ..operand };
        self.one_of(first(out), asm, width, inputs.map(first), control);
        for part in 1..if is_splat(out) { 1 } else { self.geometry.parts } {
            self.one_of(self.part(out, part), asm, width, inputs.map(|input| self.part(input, part)), control);
        }
    }

    #[inline(never)]
    fn lanewise<const N: usize>(&mut self, asm: Asm, inputs: &[Operand; N], control: Option<u8>) -> Operand {
        let common = inputs.iter().fold(tag::SPLAT, |common, input| common & input.modifiers);
        let out = self.fresh(self.output_file(asm.form()), common != 0);
        self.lanewise_into(out, asm, inputs, control);
        out
    }

    /// A vector instruction on whole values.
    #[inline]
    pub(super) fn op<const N: usize>(&mut self, asm: Asm, inputs: &[Operand; N]) -> Operand {
        self.lanewise(asm, inputs, None)
    }

    #[inline]
    pub(super) fn op_imm<const N: usize>(&mut self, asm: Asm, inputs: &[Operand; N], control: u8) -> Operand {
        self.lanewise(asm, inputs, Some(control))
    }

    /// A vector instruction whose second operand is one dword in all lanes.
    pub(super) fn op_splat(&mut self, asm: Asm, input: Operand, bits: u32) -> Operand {
        let constant = self.splat(bits);
        self.op(asm, &[input, constant])
    }

    /// A fused multiply-add, which overwrites a copy of its first input.
    pub(super) fn accumulate(&mut self, asm: Asm, [first, second, third]: [Operand; 3]) -> Operand {
        let out = self.fresh(File::Vector, [first, second, third].into_iter().all(is_splat));
        for part in 0..self.parts_of(out) {
            let [out, first, second, third] = [out, first, second, third].map(|operand| self.part(operand, part));
            let second = self.in_register(File::Vector, second);
            self.program.function.copy(out, first);
            self.plain(
                asm,
                self.geometry.width(),
                &[out.with_role(Role::Modify), second, third.with_role(Role::UseOrSlot)],
            );
        }
        out
    }

    pub(super) fn copy_value(&mut self, to: Operand, from: Operand) {
        for part in 0..self.parts_of(to) {
            let (to, from) = (self.part(to, part), self.part(from, part));
            self.program.function.copy(to, from);
        }
    }

    /// Writes a whole vector value to memory.
    pub(super) fn write_vector(&mut self, mem: Mem, vector: Operand) {
        for part in 0..self.geometry.parts {
            let source = self.in_register(File::Vector, self.part(vector, part));
            let mem = mem.offset(part * self.geometry.register_bytes());
            self.with_memory(Asm::MovupsStore, self.geometry.width(), &[], mem, &[source]);
        }
    }

    /// Reads a whole vector value of which each lane takes `lane_bytes` in memory.
    pub(super) fn read_vector(&mut self, asm: Asm, width: Width, mem: Mem, lane_bytes: u32) -> Operand {
        let out = self.fresh(File::Vector, false);
        for part in 0..self.geometry.parts {
            let mem = mem.offset(part * self.geometry.register_lanes() * lane_bytes);
            self.with_memory(asm, width, &[self.part(out, part).def()], mem, &[]);
        }
        out
    }

    pub(super) fn read_splat(&mut self, asm: Asm, mem: Mem) -> Operand {
        Operand { modifiers: tag::SPLAT, ..self.read(asm, self.geometry.width(), mem) }
    }

    pub(super) fn splat(&mut self, bits: u32) -> Operand {
        self.splat_qword(u64::from(bits) << 32 | u64::from(bits))
    }

    pub(super) fn splat_qword(&mut self, bits: u64) -> Operand {
        in_memory(tag::CONSTANT | tag::SPLAT, self.program.constants.splat(bits))
    }

    /// A constant with a dword for each lane.
    pub(super) fn by_lane(&mut self, dword: impl Fn(u32) -> u32) -> Operand {
        let mut pattern = Pattern::default();
        (0..self.geometry.lanes()).for_each(|lane| pattern[lane as usize] = dword(lane));
        in_memory(tag::CONSTANT, self.program.constants.pattern(&pattern))
    }

    /// A constant with a dword for each place in a register, the same for every part.
    pub(super) fn by_place(&mut self, dword: impl Fn(u32) -> u32) -> Operand {
        Operand { modifiers: tag::CONSTANT | tag::SPLAT, ..self.by_lane(dword) }
    }

    /// A scalar's low dword in all lanes.
    pub(super) fn broadcast(&mut self, scalar: Operand) -> Operand {
        if let Some(bits) = number(scalar) {
            return self.splat(bits);
        }
        if self.geometry.evex && scalar.is_allocated() {
            return Operand { modifiers: tag::SPLAT, ..self.one(Asm::BroadcastScalar, Width::Zmm, &[scalar], None) };
        }
        let source = if scalar.is_allocated() { self.one(Asm::Movd, Width::Xmm, &[scalar], None) } else { scalar };
        self.broadcast_first(source)
    }

    pub(super) fn broadcast_first(&mut self, register: Operand) -> Operand {
        Operand { modifiers: tag::SPLAT, ..self.one(Asm::Broadcastd, self.geometry.width(), &[register], None) }
    }

    pub(super) fn first_lane(&mut self, vector: Operand) -> Operand {
        self.one(Asm::MovdStore, Width::Xmm, &[self.part(vector, 0)], None)
    }
}
