//! From allocated machine code to bytes. Cold blocks, the guards' detours and their slow paths go
//! after the rest, and the constants after them.

use super::assembler::{Arg, Arg::Imm, Arg::Reg, Assembler, Label};
use super::calls::Calls;
use super::code::{BlockLabel, Fallback, Guard, Instr, Program, SlowPath, number, tag};
use super::encoding::{Encoding, Piece};
use super::entry::Entry;
use super::exchanges::{self, Exchange, Registers};
use super::frame::{FILES, Frames};
use super::isa::{Asm, Cond, Fields, R14, R15, RAX, RDX, Width, Width::Dword, Width::Qword};
use super::{slow_path, workspace};
use crate::codegen::code::{File, Opcode, Operand, Role};
use crate::support::List;
use std::slice::Iter;

/// `int3`, between the code and the constants.
const PADDING: u8 = 0xcc;

/// All that decides the bytes.
pub struct Image<'a> {
    pub program: &'a Program,
    pub frames: &'a Frames,
    pub exchanges: &'a [Exchange],
    pub waves: u32,
    pub flushes_denormals: bool,
}

/// The way from a guard to its slow path and back.
struct Detour<'a> {
    slow_path: SlowPath,
    record: u32,
    operands: &'a [Operand],
    start: Label,
    back: Label,
}

struct Encoder<'a> {
    program: &'a Program,
    frames: &'a Frames,
    entry: Entry<'a>,
    out: &'a mut Assembler,
    /// By block: the first block that does anything on the way from it. Its number is its label.
    destinations: List<u32>,
    exchanges: Iter<'a, Exchange>,
    detours: List<Detour<'a>>,
    constants: Label,
    end_of_wave: Label,
    calls: Calls,
}

impl Image<'_> {
    /// Leaves the code, padded to where the constants belong, in `out`.
    pub fn encode(&self, out: &mut Assembler) {
        let Self { program, frames, waves, flushes_denormals, .. } = *self;
        out.start(program.geometry.evex, program.function.blocks.len());
        let entry = Entry {
            convention: program.convention,
            frames,
            waves,
            flushes_denormals,
            next_group: out.label(),
            wave: out.label(),
        };
        let (constants, end_of_wave, calls) = (out.label(), out.label(), Calls::new(out));
        let (destinations, exchanges) = (destinations(program, end_of_wave), self.exchanges.iter());
        Encoder {
            program,
            frames,
            entry,
            out,
            destinations,
            exchanges,
            detours: List::new(),
            constants,
            end_of_wave,
            calls,
        }
        .run();
        out.align(64, PADDING);
        out.bind(constants);
        out.finish();
    }
}

fn destinations(program: &Program, end_of_wave: Label) -> List<u32> {
    let mut destinations: List<u32> = (0..program.function.blocks.len() as u32).collect();
    for block in (2..destinations.len()).rev().filter(|&block| program.function.block_insts(block).len() == 1) {
        match program.terminator(block) {
            Instr::Jump(target) if program.blocks[target.0 as usize] as usize > block => {
                destinations[block] = destinations[program.blocks[target.0 as usize] as usize];
            }
            Instr::Exit => destinations[block] = end_of_wave.0,
            _ => {}
        }
    }
    destinations
}

impl<'a> Encoder<'a> {
    fn run(&mut self) {
        let real = (1..self.destinations.len() as u32).filter(|&block| self.destinations[block as usize] == block);
        let (cold, hot): (List<u32>, List<u32>) = real.partition(|&block| self.program.cold[block as usize]);
        self.entry.prologue(self.out);
        self.block(0, Some(Label(1)));
        self.entry.start_group(self.out);
        self.out.bind(self.entry.wave);
        self.blocks(&hot, Some(self.end_of_wave));
        self.out.bind(self.end_of_wave);
        self.entry.end_wave(self.out);
        self.blocks(&cold, None);
        self.detours();
        if !self.program.calls.is_empty() {
            self.calls.dispatcher(self.out);
        }
    }

    fn blocks(&mut self, blocks: &[u32], after: Option<Label>) {
        for (index, &block) in blocks.iter().enumerate() {
            self.block(block, blocks.get(index + 1).map(|&next| Label(next)).or(after));
        }
    }

    fn block(&mut self, block: u32, next: Option<Label>) {
        let function = &self.program.function;
        self.out.bind(Label(block));
        for inst in &function.insts[function.block_insts(block as usize)] {
            let operands = function.operands_of(inst);
            // Most instructions are of two kinds, whose operands go straight into their fields.
            let (encoding, rm) = match (inst.opcode, operands) {
                (Opcode::Target(Instr::Plain { asm, cond, width, disp }), _)
                    if matches!(asm.form().fields, Fields::Rm | Fields::Rvm) =>
                {
                    self.with_result_first(Encoding::new(asm, cond, width), operands, disp)
                }
                (Opcode::Copy, &[to, from]) if number(from).is_none() => {
                    self.moved(to.file, self.arg(to), self.arg(from))
                }
                _ => {
                    self.other(inst.opcode, operands, block, next);
                    continue;
                }
            };
            self.out.put(&Encoding { rm: &rm, ..encoding });
        }
    }

    /// The remaining kinds of instruction, in `block`, which `next` follows.
    #[inline(never)]
    fn other(&mut self, opcode: Opcode<Instr>, operands: &'a [Operand], block: u32, next: Option<Label>) {
        let geometry = self.program.geometry;
        match opcode {
            Opcode::Undefined => {}
            Opcode::Copy => self.copy(operands[0].file, self.arg(operands[0]), self.arg(operands[1])),
            Opcode::Target(Instr::Plain { asm, cond, width, disp }) => {
                let (args, count) = self.args::<4>(operands, disp);
                self.out.emit_if(asm, cond, width, &args[..count]);
            }
            Opcode::Target(Instr::Combined { asm, width }) => self.combined(asm, width, operands),
            Opcode::Target(Instr::Fetch { width, disp }) => {
                self.copy(File::Scalar, Reg(RAX), self.arg(operands[1]));
                self.out.emit(Asm::Mov, width, &[Reg(RAX), Arg::at(RAX, disp)]);
                self.copy(File::Scalar, self.arg(operands[0]), Reg(RAX));
            }
            Opcode::Target(Instr::Spread) => {
                self.out.emit(Asm::Broadcastd, geometry.width(), &[Reg(0), self.arg(operands[1])]);
                self.copy(File::Vector, self.arg(operands[0]), Reg(0));
            }
            Opcode::Target(Instr::Gather(index)) => {
                let sweep = &self.program.sweeps[index as usize];
                sweep.gather(self.out, geometry, self.args(operands, sweep.disp).0);
            }
            Opcode::Target(Instr::Scatter(index)) => {
                let sweep = &self.program.sweeps[index as usize];
                sweep.scatter(self.out, geometry, self.args(operands, sweep.disp).0);
            }
            Opcode::Target(Instr::Guard(index)) => self.guard(self.program.guards[index as usize], operands),
            Opcode::Target(Instr::Barrier) => self.with_registers_saved(|this| this.entry.barrier(this.out)),
            Opcode::Target(Instr::Call(operation)) => self.with_registers_saved(|this| {
                let general = this.program.calls[&operation].map(|start| Arg::Near(this.constants, start as i32));
                this.calls.call(this.out, operation, general);
            }),
            Opcode::Target(Instr::Exit) => self.jump(self.end_of_wave, next),
            Opcode::Target(Instr::Jump(target)) => self.jump(self.label(target), next),
            Opcode::Target(Instr::Branch(cond, taken)) => {
                let (taken, other) = (self.label(taken), Label(self.destinations[block as usize + 1]));
                let (cond, taken, other) =
                    if Some(taken) == next { (cond.negated(), other, taken) } else { (cond, taken, other) };
                self.out.jump_if(cond, taken);
                self.jump(other, next);
            }
        }
    }

    fn label(&self, label: BlockLabel) -> Label {
        Label(self.destinations[self.program.blocks[label.0 as usize] as usize])
    }

    fn jump(&mut self, target: Label, next: Option<Label>) {
        if Some(target) != next {
            self.out.jump(target);
        }
    }

    #[inline(always)]
    fn arg(&self, operand: Operand) -> Arg {
        if !matches!(operand.role, Role::Slot | Role::Immediate) {
            return Reg(operand.value as u8);
        }
        match (operand.role, operand.modifiers) {
            (Role::Slot, _) => self.frames.slot(operand.file, operand.value),
            (_, tag::CONSTANT) => Arg::Near(self.constants, operand.value as i32),
            (_, tag::WORKSPACE) => Arg::at(R15, operand.value as i32),
            (_, tag::FRAME) => Arg::at(R14, operand.value as i32),
            _ => Imm(operand.value as i32),
        }
    }

    /// The argument that starts with `first`, and the operands after it.
    #[inline(always)]
    fn next_arg<'o>(&self, first: Operand, rest: &'o [Operand], disp: i32) -> (Arg, &'o [Operand]) {
        let base = first.value as u8;
        match rest {
            _ if first.modifiers != tag::BASE => (self.arg(first), rest),
            [index, rest @ ..] if matches!(index.modifiers, tag::INDEX | tag::INDEX_TIMES_4) => {
                (Arg::indexed(base, index.value as u8, if index.modifiers == tag::INDEX { 0 } else { 2 }, disp), rest)
            }
            _ => (Arg::at(base, disp), rest),
        }
    }

    #[inline]
    fn args<const MOST: usize>(&self, mut operands: &[Operand], disp: i32) -> ([Arg; MOST], usize) {
        let (mut args, mut count) = ([Imm(0); MOST], 0);
        while let [first, rest @ ..] = operands {
            (args[count], operands) = self.next_arg(*first, rest, disp);
            count += 1;
        }
        (args, count)
    }

    /// Fills the fields of an `Rm` or `Rvm` instruction, and returns it with its r/m operand.
    #[inline(always)]
    fn with_result_first(&self, mut encoding: Encoding<'a>, operands: &[Operand], disp: i32) -> (Encoding<'a>, Arg) {
        let form = encoding.asm.form();
        let has_vvvv = form.fields == Fields::Rvm;
        let (before, [rm, rest @ ..]) = operands.split_at(1 + usize::from(has_vvvv)) else {
            unreachable!("an r/m operand follows")
        };
        encoding.reg = before[0].value as u8;
        encoding.vvvv = before[before.len() - 1].value as u8 * u8::from(has_vvvv);
        let (rm, rest) = self.next_arg(*rm, rest, disp);
        match rest {
            [] => {}
            [extra, ..] if extra.role == Role::Immediate => {
                encoding.immediate = Piece { bits: extra.value, len: form.immediate_bytes };
            }
            [extra, ..] => encoding.set_selector(extra.value as u8),
        }
        (encoding, rm)
    }

    fn combined(&mut self, asm: Asm, width: Width, operands: &[Operand]) {
        let (result, first) = (self.arg(operands[0]), self.arg(operands[1]));
        let (first, second) = match operands.get(2).map(|&second| self.arg(second)) {
            Some(second) if second == result => (second, Some(first)),
            second => (first, second),
        };
        if first != result {
            self.copy(File::Scalar, result, first);
        }
        match second {
            Some(second) => self.out.emit(asm, width, &[result, second]),
            None => self.out.emit(asm, width, &[result]),
        }
    }

    /// Leaves the flags alone.
    fn copy(&mut self, file: File, to: Arg, from: Arg) {
        let (asm, width) = self.mover(file, to, from);
        self.out.emit(asm, width, &[to, from]);
    }

    /// The instruction that copies.
    #[inline]
    fn mover(&self, file: File, to: Arg, from: Arg) -> (Asm, Width) {
        let (width, [load, store]) = match file {
            File::Scalar if let Imm(_) = from => return (Asm::Mov, Dword),
            File::Scalar => (Qword, [Asm::Mov, Asm::MovStore]),
            File::Mask => (Dword, [Asm::Kmov, Asm::KmovStore]),
            File::Vector => (self.program.geometry.width(), [Asm::Movups, Asm::MovupsStore]),
        };
        (if let Reg(_) = to { load } else { store }, width)
    }

    /// The same for a copy of anything but a number.
    #[inline(always)]
    fn moved(&self, file: File, to: Arg, from: Arg) -> (Encoding<'a>, Arg) {
        let (asm, width) = self.mover(file, to, from);
        let (reg, rm) = if let Reg(to) = to { (to, from) } else { (from.register(), to) };
        (Encoding { reg, ..Encoding::new(asm, Cond::NONE, width) }, rm)
    }

    fn with_registers_saved(&mut self, leave: impl FnOnce(&mut Self)) {
        let exchange = *self.exchanges.next().expect("each barrier and call has an exchange");
        for (file, register) in each_register(exchange.saved) {
            self.copy(file, self.frames.saved(file, register), Reg(register as u8));
        }
        leave(self);
        for (file, register) in each_register(exchange.restored) {
            self.copy(file, Reg(register as u8), self.frames.saved(file, register));
        }
    }

    fn guard(&mut self, guard: Guard, operands: &'a [Operand]) {
        let [size, mask, base, tested] = [0, 1, 2, 3].map(|n| self.arg(operands[n]));
        let start = if let Fallback::Block(block) = guard.fallback { self.label(block) } else { self.out.label() };
        match (guard.reach, tested) {
            (None, _) => self.out.emit(Asm::Test, Dword, &[tested, tested]),
            (Some(reach), Imm(origin)) => self.out.emit(Asm::Mov, Dword, &[Reg(RDX), Imm(origin + reach as i32)]),
            (Some(reach), _) => self.out.emit(Asm::Lea, Qword, &[Reg(RDX), Arg::at(tested.register(), reach as i32)]),
        }
        // Only memory without bounds has a number for its size.
        if !matches!(size, Imm(_)) {
            if guard.reach.is_some() {
                self.out.emit(Asm::Cmp, Qword, &[Reg(RDX), size]);
            }
            self.out.jump_if(Cond::ABOVE, start);
        }
        if guard.checks_mask && matches!(mask, Imm(_)) {
            self.out.jump(start);
        } else if guard.checks_mask {
            self.out.emit(Asm::Cmp, Dword, &[mask, Imm(self.program.geometry.all_lanes() as i32)]);
            self.out.jump_if(Cond::NOT_EQUAL, start);
        }
        self.out.emit(if guard.reach.is_some() { Asm::Add } else { Asm::Mov }, Qword, &[Reg(RDX), base]);
        if let Fallback::SlowPath(slow_path, record) = guard.fallback {
            self.detours.push(Detour { slow_path, record, operands, start, back: self.out.label_here() });
        }
    }

    fn detours(&mut self) {
        let geometry = self.program.geometry;
        let mut slow_paths: List<(SlowPath, Label)> = List::new();
        for Detour { slow_path, record, operands, start, back } in std::mem::take(&mut self.detours) {
            self.out.bind(start);
            let row = if slow_path.stores { workspace::DATA } else { workspace::OFFSETS };
            let vectors = operands[4..].iter().zip(0..).map(|(&vector, n)| {
                let offset = workspace::ROW * (n / geometry.parts) as i32
                    + (n % geometry.parts * geometry.register_bytes()) as i32;
                (vector, Arg::at(R15, row + offset))
            });
            vectors.clone().for_each(|(vector, place)| self.copy(File::Vector, place, self.arg(vector)));
            for argument in [self.arg(operands[0]), self.arg(operands[1]), Imm(record as i32)] {
                let push = match argument {
                    Imm(_) => Asm::PushImm,
                    Reg(_) => Asm::Push,
                    _ => Asm::PushMemory,
                };
                self.out.emit(push, Dword, &[argument]);
            }
            let known = slow_paths.iter().find(|entry| entry.0 == slow_path).map(|entry| entry.1);
            let label = known.unwrap_or_else(|| slow_paths.push_mut((slow_path, self.out.label())).1);
            self.copy(File::Scalar, Reg(RDX), self.arg(operands[2]));
            self.copy(File::Scalar, Reg(RAX), self.arg(operands[3]));
            self.out.call(label);
            let offsets = vectors.filter(|_| !slow_path.stores);
            offsets.for_each(|(vector, place)| self.copy(File::Vector, self.arg(vector), place));
            self.out.jump(back);
        }
        for (slow_path, label) in slow_paths {
            self.out.bind(label);
            slow_path::emit(self.out, slow_path, geometry.lanes(), self.constants, self.frames.bounce as i32);
        }
    }
}

fn each_register(set: Registers) -> impl Iterator<Item = (File, u32)> {
    let rests = std::iter::successors(Some(set), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(Registers::trailing_zeros).map(|bit| {
        let file = FILES.into_iter().rfind(|&file| exchanges::first_bit(file) <= bit).unwrap_or(File::Scalar);
        (file, bit - exchanges::first_bit(file))
    })
}
