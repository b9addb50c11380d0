//! Arithmetic in scalar registers: uniform integers, and the origins of those with a pattern.
//! A `B32` is always zero-extended there.

use super::emit::{Mem, RAX, RDX, WORKSPACE, imm};
use super::{Form, Selector};
use crate::backend::cpu::x86::code::{Instr, in_memory, number, tag};
use crate::backend::cpu::x86::isa::{Asm, Cond, Width, Width::Dword, Width::Qword};
use crate::backend::cpu::{shape, x86::workspace};
use crate::codegen::code::{File, Operand, Role};
use crate::ir::{HostPointer, Input, Inst, Op, Relation, Sign, Ty, Value, eval};
use crate::layout::root;

pub fn width_of(ty: Ty) -> Width {
    if ty == Ty::B64 { Qword } else { Dword }
}

impl Selector<'_> {
    /// The origin of a value whose shape is exact.
    pub(super) fn scalar(&mut self, value: Value) -> Operand {
        let ty = self.body.ty(value);
        match self.body.bits(value) {
            // A 64-bit instruction would extend a larger immediate's sign.
            Some(bits) if ty == Ty::B64 && bits > i32::MAX as u64 => {
                in_memory(tag::CONSTANT, self.program.constants.splat(bits))
            }
            Some(bits) => imm(bits as u32),
            None => self.form(value, Form::Scalar, |this| match this.shape(value).in_vector {
                false if let Op::ICmp(..) = this.body[value].op => this.scalar_instruction(&this.body[value]),
                _ => this.scalar_from_vector(value, ty),
            }),
        }
    }

    fn scalar_from_vector(&mut self, value: Value, ty: Ty) -> Operand {
        if ty == Ty::B64 {
            let [low, high] = self.halves(value).map(|half| self.first_lane(half));
            return self.join_halves(low, high);
        }
        let vector = self.vector(value);
        if ty == Ty::B32 {
            return self.first_lane(vector);
        }
        let bits = self.bits_of(vector);
        self.in_place(Asm::And, Dword, bits, Some(imm(1)))
    }

    pub(super) fn join_halves(&mut self, low: Operand, high: Operand) -> Operand {
        let low = if number(low).is_some() { self.in_register(File::Scalar, low) } else { low };
        if number(high) == Some(0) {
            return low;
        }
        let high = self.in_place(Asm::Shl, Qword, high, Some(imm(32)));
        self.in_place(Asm::Or, Qword, high, Some(low))
    }

    /// Without the fence, the counter could be read before an earlier load has its value.
    pub(super) fn read_clock(&mut self, at: Value) {
        self.plain(Asm::Lfence, Dword, &[]);
        self.plain(Asm::Rdtsc, Dword, &[]);
        let [low, high] = [RAX, RDX].map(|half| self.one(Asm::Mov, Dword, &[half], None));
        let time = self.join_halves(low, high);
        self.hold(at, Form::Scalar, time);
    }

    pub(super) fn input(&mut self, at: Value, input: Input) {
        let wave = in_memory(tag::FRAME, workspace::WAVE_ID as u32);
        let mut in_root = |asm: Asm, width: Width, offset: u32| {
            let root = in_memory(tag::WORKSPACE, workspace::ROOT as u32);
            if asm == Asm::Mov && self.shape(at).invariant {
                return self.fetch(width, root, offset);
            }
            let root = self.in_register(File::Scalar, root);
            self.read(asm, width, Mem::at(root, offset as i32))
        };
        let origin = match input {
            Input::GroupCount(axis) => in_root(Asm::Mov, Dword, root::GROUP_COUNTS + 4 * u32::from(axis)),
            Input::BaseVertex => in_root(Asm::Mov, Dword, root::BASE_VERTEX),
            Input::BaseInstance => in_root(Asm::Mov, Dword, root::FIRST_INSTANCE),
            Input::DrawIndex => in_root(Asm::Mov, Dword, root::DRAW_INDEX),
            Input::ViewIndex => in_root(Asm::Mov, Dword, root::VIEW_INDEX),
            Input::SetAddress(set) => in_root(Asm::Mov, Qword, root::SET_ADDRESSES + 8 * u32::from(set)),
            Input::PushAddress => in_root(Asm::Lea, Qword, root::PUSH_CONSTANTS),
            Input::DynamicAddress => in_root(Asm::Lea, Qword, root::DYNAMIC_DESCRIPTORS),
            Input::TableAddress => self.one(Asm::Lea, Qword, &[in_memory(tag::CONSTANT, 0)], None),
            Input::GroupId(axis) => in_memory(tag::WORKSPACE, workspace::GROUP_ID[usize::from(axis)] as u32),
            Input::Host(HostPointer::Rows) => self.read(Asm::Lea, Qword, Mem::at(WORKSPACE, workspace::CALL_ROWS)),
            Input::Host(pointer) => in_memory(tag::WORKSPACE, workspace::place_of(pointer) as u32),
            Input::WaveId => wave,
            _ if self.shape(at).has_zero_origin() => imm(0),
            _ => self.in_place(Asm::Shl, Dword, wave, Some(imm(self.geometry.lanes().ilog2()))),
        };
        self.hold(at, Form::Scalar, origin);
    }

    pub(super) fn scalar_instruction(&mut self, inst: &Inst) -> Operand {
        let [a, b, c] = inst.args;
        match inst.op {
            Op::Select => {
                let (then, otherwise) = (self.scalar(b), self.scalar(c));
                let cond = self.test(a);
                self.choose(cond, width_of(inst.ty), then, otherwise)
            }
            Op::ICmp(sign, relation) => {
                let flag = self.copy_of(File::Scalar, imm(0));
                let cond = self.compare_values(sign, relation, a, b);
                self.push(Instr::Plain { asm: Asm::Set, cond, width: Dword, disp: 0 }, &[flag.with_role(Role::Modify)]);
                flag
            }
            op => {
                let operands = inst.args.map(|arg| if arg == Value::NONE { imm(0) } else { self.scalar(arg) });
                self.scalar_op(if shape::is_sum(self.body, inst) { Op::IAdd } else { op }, inst.ty, operands)
            }
        }
    }

    pub(super) fn scalar_op(&mut self, op: Op, ty: Ty, [a, b, c]: [Operand; 3]) -> Operand {
        let width = width_of(ty);
        if let (Some(a), Some(b), Some(c), Ty::B32) = (number(a), number(b), number(c), ty) {
            return imm(eval::eval(op, ty, [a, b, c].map(u64::from)).unwrap_or(0) as u32);
        }
        let (a, b) = if op.commutes() && number(a).is_some() { (b, a) } else { (a, b) };
        match op {
            Op::Copy => a,
            Op::IAdd | Op::ISub | Op::Or if number(b) == Some(0) => a,
            Op::IAdd if a.is_allocated() && (b.is_allocated() || number(b).is_some()) => {
                self.read(Asm::Lea, width, Mem::at(a, 0).plus(b))
            }
            Op::IAdd => self.in_place(Asm::Add, width, a, Some(b)),
            Op::ISub => self.in_place(Asm::Sub, width, a, Some(b)),
            Op::And => self.in_place(Asm::And, width, a, Some(b)),
            Op::Or => self.in_place(Asm::Or, width, a, Some(b)),
            Op::Xor => self.in_place(Asm::Xor, width, a, Some(b)),
            Op::Not if ty == Ty::Bool => self.in_place(Asm::Xor, width, a, Some(imm(1))),
            Op::Not => self.in_place(Asm::Not, width, a, None),
            Op::IMul if number(b).is_some() => {
                let (out, a) = (self.register(File::Scalar), self.in_register_or_memory(File::Scalar, a));
                self.plain(Asm::ImulImm, width, &[out.def(), a, b]);
                out
            }
            Op::IMul => self.in_place(Asm::Imul, width, a, Some(b)),
            Op::Shl => self.shift([Asm::Shl, Asm::Shlx], width, a, b),
            Op::LShr => self.shift([Asm::Shr, Asm::Shrx], width, a, b),
            Op::AShr => self.shift([Asm::Sar, Asm::Sarx], width, a, b),
            Op::UBfe | Op::SBfe => {
                let (offset, size) = (b.value, c.value);
                let top = self.in_place(Asm::Shl, Dword, a, Some(imm(32u32.saturating_sub(offset + size))));
                self.in_place(if op == Op::UBfe { Asm::Shr } else { Asm::Sar }, Dword, top, Some(imm(32 - size)))
            }
            Op::UMin => self.extreme(Cond::BELOW, width, a, b),
            Op::UMax => self.extreme(Cond::ABOVE, width, a, b),
            Op::SMin => self.extreme(Cond::LESS, width, a, b),
            Op::SMax => self.extreme(Cond::GREATER, width, a, b),
            Op::UMulHi | Op::SMulHi => {
                let [a, b] = [a, b].map(|operand| self.extended(op == Op::SMulHi, operand));
                let product = self.in_place(Asm::Imul, Qword, a, Some(b));
                self.in_place(Asm::Shr, Qword, product, Some(imm(32)))
            }
            Op::UDiv | Op::SDiv => self.divide(op == Op::SDiv, a, b),
            Op::BitCount => self.one(Asm::Popcnt, Dword, &[a], None),
            Op::Lo => self.one(Asm::Mov, Dword, &[a], None),
            Op::Hi => self.in_place(Asm::Shr, Qword, a, Some(imm(32))),
            Op::Pack64 => self.join_halves(a, b),
            Op::Pack16 => {
                let (low, high) =
                    (self.one(Asm::MovzxWord, Dword, &[a], None), self.in_place(Asm::Shl, Dword, b, Some(imm(16))));
                self.in_place(Asm::Or, Dword, high, Some(low))
            }
            _ => unreachable!("{op:?} is lowered"),
        }
    }

    /// A two-address instruction, on a copy of `first`.
    pub(super) fn in_place(&mut self, asm: Asm, width: Width, first: Operand, second: Option<Operand>) -> Operand {
        let (out, combined) = (self.register(File::Scalar), Instr::Combined { asm, width });
        match second {
            None => self.push(combined, &[out.def(), first.with_role(Role::UseOrSlot)]),
            Some(second) if !second.is_allocated() => {
                self.push(combined, &[out.def(), first.with_role(Role::UseOrSlot), second])
            }
            Some(second) if asm.form().commutes && number(first).is_none() => {
                self.push(combined, &[out.def(), first, second.with_role(Role::UseOrSlot)])
            }
            Some(second) => {
                self.program.function.copy(out, first);
                self.plain(asm, width, &[out.with_role(Role::Modify), second.with_role(Role::UseOrSlot)]);
            }
        }
        out
    }

    fn shift(&mut self, [by_number, by_register]: [Asm; 2], width: Width, value: Operand, count: Operand) -> Operand {
        match number(count) {
            Some(count) => self.in_place(by_number, width, value, Some(imm(count & 63))),
            None => self.one(by_register, width, &[value, count], None),
        }
    }

    fn extreme(&mut self, cond: Cond, width: Width, a: Operand, b: Operand) -> Operand {
        self.compare(width, a, b);
        self.choose(cond, width, a, b)
    }

    /// A `B32` as 64 bits, in a register or in memory.
    fn extended(&mut self, signed: bool, operand: Operand) -> Operand {
        if signed {
            return self.one(Asm::Movsxd, Qword, &[operand], None);
        }
        if number(operand).is_some() { self.in_register(File::Scalar, operand) } else { operand }
    }

    /// The divisor is not zero. A signed division takes 64 bits, in which it cannot overflow.
    fn divide(&mut self, signed: bool, dividend: Operand, divisor: Operand) -> Operand {
        let [dividend, divisor] =
            [dividend, divisor].map(|operand| self.extended(signed, operand).with_role(Role::UseOrSlot));
        self.plain(Asm::Mov, Qword, &[RAX, dividend]);
        if signed {
            self.plain(Asm::Cqo, Qword, &[]);
            self.plain(Asm::Idiv, Qword, &[divisor]);
        } else {
            self.plain(Asm::Xor, Dword, &[RDX, RDX]);
            self.plain(Asm::Div, Dword, &[divisor]);
        }
        self.one(Asm::Mov, Dword, &[RAX], None)
    }

    /// Picks by the flags, which it leaves alone.
    pub(super) fn choose(&mut self, cond: Cond, width: Width, then: Operand, otherwise: Operand) -> Operand {
        let (out, then) = (self.copy_of(File::Scalar, otherwise), self.in_register_or_memory(File::Scalar, then));
        self.push(Instr::Plain { asm: Asm::Cmov, cond, width, disp: 0 }, &[out.with_role(Role::Modify), then]);
        out
    }

    pub(super) fn compare(&mut self, width: Width, a: Operand, b: Operand) {
        let a = if number(b).is_some() {
            self.in_register_or_memory(File::Scalar, a)
        } else {
            self.in_register(File::Scalar, a)
        };
        self.plain(Asm::Cmp, width, &[a, b.with_role(Role::UseOrSlot)]);
    }

    fn compare_values(&mut self, sign: Sign, relation: Relation, a: Value, b: Value) -> Cond {
        let (left, right) = (self.scalar(a), self.scalar(b));
        self.compare(width_of(self.body.ty(a)), left, right);
        match (relation, sign) {
            (Relation::EQ, _) => Cond::EQUAL,
            (Relation::NE, _) => Cond::NOT_EQUAL,
            (Relation::LT, Sign::Unsigned) => Cond::BELOW,
            (Relation::LE, Sign::Unsigned) => Cond::BELOW_OR_EQUAL,
            (Relation::GT, Sign::Unsigned) => Cond::ABOVE,
            (_, Sign::Unsigned) => Cond::ABOVE_OR_EQUAL,
            (Relation::LT, _) => Cond::LESS,
            (Relation::LE, _) => Cond::LESS_OR_EQUAL,
            (Relation::GT, _) => Cond::GREATER,
            _ => Cond::GREATER_OR_EQUAL,
        }
    }

    /// Sets the flags from a uniform `Bool`, and returns the condition that means true.
    pub(super) fn test(&mut self, value: Value) -> Cond {
        let shape = self.shape(value);
        match self.body.def(value).filter(|_| !shape.invariant && !shape.in_vector).map(|inst| (inst.op, inst.args)) {
            Some((Op::ICmp(sign, relation), [a, b, _])) => self.compare_values(sign, relation, a, b),
            _ => {
                let flag = self.scalar(value);
                self.compare(Dword, flag, imm(0));
                Cond::NOT_EQUAL
            }
        }
    }
}
