//! Regions, their results, and the masks inside them.
//!
//! A region in which no lanes part is plain jumps and copies. In the others each way out writes
//! the results under the mask. The mask at a region's start is the mask after its end, so
//! `save_mask` and `end_cf` need no code.

use super::mask::Mask;
use super::{Form, Selector};
use crate::backend::cpu::x86::code::BlockLabel;
use crate::backend::cpu::x86::isa::{Asm, Cond, Width::Dword};
use crate::codegen::code::{File, Opcode, Operand};
use crate::codegen::phis::{self, Moves};
use crate::codegen::regions::{Exit, Regions, Walk};
use crate::ir::{Inst, Op, Ty, Value};
use smallvec::SmallVec;

#[derive(Clone, Copy)]
pub struct Region {
    entry_mask: Mask,
    outer_scope: u32,
    end: BlockLabel,
    /// A loop's header, or the second arm of an `if`.
    inner: BlockLabel,
    /// In a divergent `if`, until its second arm starts: the lanes that took the first.
    first_arm: Option<Operand>,
    /// The mask at the start of this arm. In a loop, the register that carries it round.
    arm_mask: Operand,
    /// Whether a way out has written the results yet.
    has_exit: bool,
}

impl Region {
    /// Where the wave goes when this arm has no lane left.
    fn arm_end(&self) -> BlockLabel {
        if self.first_arm.is_some() { self.inner } else { self.end }
    }
}

#[derive(Clone, Copy)]
pub struct Loop {
    pub opener: Value,
    /// The position of the jump into it.
    pub entry: u32,
    pub outer_scope: u32,
}

impl Walk for Selector<'_> {
    type Region = Region;

    fn regions(&mut self) -> &mut Regions<Region> {
        &mut self.regions
    }

    fn open(&mut self, at: Value, inst: &Inst) -> Region {
        let parts = self.shapes.parts(at);
        for result in self.body.phis(inst.link()) {
            self.make_phi(result, parts);
        }
        let (end, inner) = (self.label(), self.label());
        let (entry_mask, outer_scope) = (self.mask, self.scope);
        let mut first_arm = None;
        match inst.op {
            Op::If if self.shape(inst.args[0]).is_uniform() => {
                let cond = self.test(inst.args[0]);
                self.jump_if(cond.negated(), inner);
            }
            Op::If => {
                let condition = self.condition(inst.args[0]);
                self.restrict(condition, at);
                first_arm = Some(self.mask.bits);
                self.jump_if(Cond::EQUAL, inner);
            }
            Op::Loop => {
                self.body.phis(at).for_each(|param| self.make_phi(param, false));
                let moves = self.moves(at, self.body.operands(inst));
                self.buffers.pruner.carried.extend(moves.iter().map(|&(to, _)| to));
                self.copy_all(moves);
                if parts {
                    self.mask = Mask::new(self.copy_of(File::Scalar, self.mask.bits), at);
                    self.buffers.pruner.carried.push(self.mask.bits);
                }
                self.loops.push(Loop { opener: at, entry: self.position(), outer_scope });
                self.enter(inner);
            }
            _ => {}
        }
        self.open_scope();
        Region { entry_mask, outer_scope, end, inner, first_arm, arm_mask: self.mask.bits, has_exit: false }
    }

    fn second_arm(&mut self, at: Value, opener: Value) {
        let mut region = self.regions[opener];
        self.close_scope(region.outer_scope);
        self.open_scope();
        self.bind(region.inner);
        self.mask = region.entry_mask;
        if let Some(taken) = region.first_arm.take() {
            self.mask = Mask::new(self.one(Asm::Andn, Dword, &[taken, self.mask.bits], None), at);
            let only_ends = self.body[opener].link() == at.next().next() && self.body[at.next()].link() == opener;
            if !only_ends {
                self.jump_if(Cond::EQUAL, region.end);
            }
        }
        self.regions[opener] = Region { arm_mask: self.mask.bits, ..region };
    }

    fn close(&mut self, _: Value, opener: Value, region: Region) {
        self.loops.pop_if(|open| open.opener == opener);
        self.close_scope(region.outer_scope);
        self.mask = region.entry_mask;
        self.bind(region.end);
    }

    fn repeat(&mut self, opener: Value, args: &[Value]) {
        let region = self.regions[opener];
        let mut moves = self.moves(opener, args);
        moves.retain(|(_, from)| *from != UNDEFINED);
        if self.shapes.parts(opener) {
            moves.push((region.arm_mask, self.mask.bits));
        }
        self.copy_all(moves);
        self.jump(region.inner);
    }

    fn leave(&mut self, Exit { at, opener: target, condition, args, .. }: Exit) {
        let destination = self.regions[target].arm_end();
        if condition == Value::TRUE {
            self.write_results(target, args);
            self.jump(destination);
        } else if !self.shape(condition).is_uniform() {
            // The lanes that stay get results too, and replace them when they leave.
            self.write_results(target, args);
            let staying = self.condition(condition).inverted_if(true);
            self.restrict(staying, at);
            self.jump_if(Cond::EQUAL, destination);
        } else if args.is_empty() {
            let cond = self.test(condition);
            self.jump_if(cond, destination);
        } else {
            let (cond, stay) = (self.test(condition), self.label());
            self.in_cold_code = self.loops.last().is_some_and(|open| open.opener >= target);
            self.jump_if(cond.negated(), stay);
            let outer = self.open_scope();
            self.write_results(target, args);
            self.jump(destination);
            self.close_scope(outer);
            self.in_cold_code = false;
            self.bind(stay);
        }
    }
}

impl Selector<'_> {
    fn write_results(&mut self, target: Value, args: &[Value]) {
        let region = self.regions[target];
        let opener = &self.body[target];
        let is_divergent_if = opener.op == Op::If && !self.shape(opener.args[0]).is_uniform();
        let is_second_arm = is_divergent_if && region.first_arm.is_none();
        let arm_is_whole = self.mask.bits == region.arm_mask;
        let none_has_left = opener.op != Op::Loop && (!region.has_exit || (arm_is_whole && !is_second_arm));
        self.regions[target].has_exit = true;
        if !self.shapes.parts(target) {
            let moves = self.moves(opener.link(), args);
            return self.copy_all(moves);
        }
        for (n, &arg) in args.iter().enumerate().filter(|(_, arg)| !arg.is_undefined()) {
            let result = opener.link().phi(n);
            for (form, from) in self.phi_inputs(result, arg) {
                let to = self.held_mut(result, form).operand;
                if none_has_left || !self.body[result].is_divergent() {
                    self.copy_value(to, from);
                    continue;
                }
                let leaving = if is_second_arm && arm_is_whole {
                    self.condition(opener.args[0]).inverted_if(true)
                } else {
                    self.active_lanes()
                };
                self.blend_into(to, leaving, from, to);
            }
        }
    }

    /// Gives a parameter or a result its registers.
    fn make_phi(&mut self, phi: Value, starts_undefined: bool) {
        self.reserve(phi);
        let shape = self.shape(phi);
        for &form in self.phi_forms(phi) {
            let register = match self.body[phi].ty {
                _ if !shape.in_vector => self.register(File::Scalar),
                Ty::Bool => self.fresh(self.geometry.condition_file(), shape.is_uniform()),
                _ => self.fresh(File::Vector, shape.is_uniform()),
            };
            self.hold(phi, form, register);
            for part in 0..self.parts_of(register) * u32::from(starts_undefined) {
                self.undefine(self.part(register, part));
            }
        }
    }

    fn undefine(&mut self, register: Operand) {
        self.program.function.push(Opcode::Undefined, &[register.def()]);
    }

    fn phi_forms(&self, phi: Value) -> &'static [Form] {
        match self.body[phi].ty {
            _ if !self.shape(phi).in_vector => &[Form::Scalar],
            _ if self.shapes.is_half(phi) => &[Form::Other],
            Ty::B64 => &[Form::Vector, Form::Other],
            _ => &[Form::Vector],
        }
    }

    /// `arg` in each form that `phi` is held in.
    fn phi_inputs(&mut self, phi: Value, arg: Value) -> SmallVec<[(Form, Operand); 2]> {
        let forms = self.phi_forms(phi);
        let input = |&form: &Form| match form {
            _ if arg.is_undefined() => (form, UNDEFINED),
            Form::Scalar => (form, self.scalar(arg)),
            Form::Vector => (form, self.vector(arg)),
            _ if self.body[phi].ty == Ty::B64 => (form, self.halves(arg)[1]),
            _ => (form, self.widened(arg)),
        };
        forms.iter().map(input).collect()
    }

    /// What passing `args` to the parameters or results after `marker` has to copy.
    fn moves(&mut self, marker: Value, args: &[Value]) -> Moves {
        let mut moves = Moves::new();
        for (n, &arg) in args.iter().enumerate() {
            for (form, from) in self.phi_inputs(marker.phi(n), arg) {
                let to = self.held_mut(marker.phi(n), form).operand;
                for part in 0..self.parts_of(to) {
                    moves.push((self.part(to, part), if from == UNDEFINED { from } else { self.part(from, part) }));
                }
            }
        }
        moves
    }

    fn copy_all(&mut self, mut moves: Moves) {
        moves.iter().filter(|(_, from)| *from == UNDEFINED).for_each(|&(to, _)| self.undefine(to));
        moves.retain(|(_, from)| *from != UNDEFINED);
        phis::copy_all(&mut self.program.function, &mut moves);
    }
}

/// Stands for an undefined argument, which is not copied.
const UNDEFINED: Operand = Operand { count: 0, ..Operand::immediate(0) };
