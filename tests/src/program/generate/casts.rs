//! Bit casts between widths and kinds, as in shaders translated from typeless registers. The integers often spell
//! denormals and signalling NaNs, which any float operation would change.

use super::{Generator, Scope};
use crate::program::{Expr, Kind, Stmt};
use crate::scalar::{FLOAT_COMPARISONS, Type};
use spirv::{GlslStd450Op as Glsl, Op};

fn float_constant(ty: Type, value: f64) -> Expr {
    Expr::constant(ty, ty.encode_float(value))
}

impl Generator {
    /// An integer that a float operation of the same width might not hand on as it is.
    fn fragile(&mut self, ty: Type, scope: &Scope, uniform: bool, depth: u32) -> Expr {
        let (float, value) = (Type::Float(ty.bits()), self.value(ty, scope, uniform, depth));
        let exponent = float.encode_float(f64::INFINITY);
        match self.rng.u32(..4) {
            0 => value.with_constant(Op::BitwiseAnd, !exponent),
            1 => value.with_constant(Op::BitwiseOr, exponent),
            _ => value,
        }
    }

    /// Any bits, in a type of either kind.
    fn bits_as(&mut self, ty: Type, scope: &Scope, uniform: bool, depth: u32) -> Expr {
        match ty {
            Type::Float(bits) => self.fragile(Type::Int(bits), scope, uniform, depth).cast(ty),
            _ => self.value(ty, scope, uniform, depth),
        }
    }

    fn either_kind(&mut self, bits: u32) -> Type {
        if bits > 8 && self.rng.bool() { Type::Float(bits) } else { Type::Int(bits) }
    }

    /// The result of float arithmetic. It is not zero, whose sign would be open.
    fn computed_float(&mut self, ty: Type, scope: &Scope, uniform: bool, depth: u32) -> Expr {
        let magnitude = Expr::apply(Glsl::FAbs, ty, [self.stored_value(ty, scope, uniform, depth)]);
        magnitude.with(Op::FAdd, float_constant(ty, 1.0))
    }

    /// An integer that comes by way of other types.
    pub(super) fn cast_integer(&mut self, ty: Type, scope: &Scope, uniform: bool, depth: u32) -> Expr {
        let (bits, parts) = (ty.bits(), self.pick(&[2, 2, 4]));
        let (float, either) = (Type::Float(bits), self.either_kind(bits));
        let value = match self.rng.u32(..8) {
            0..3 if bits > 8 => return self.select_by_float_order(ty, scope, uniform, depth),
            3 if bits > 8 => {
                let [mut a, b] = [(); 2].map(|()| self.bits_as(float, scope, uniform, depth));
                if self.rng.bool() {
                    a = self.computed_float(float, scope, uniform, depth);
                }
                self.condition(scope, uniform, depth).select(a, b)
            }
            choice if bits * parts <= 64 && (choice < 6 || bits / parts < 8) => {
                let whole = self.either_kind(bits * parts);
                let operands = vec![self.bits_as(whole, scope, uniform, depth)];
                Expr { ty: either, kind: Kind::Part(self.rng.u32(..parts)), operands }
            }
            _ => {
                let part = self.either_kind(bits / parts);
                let operands = (0..parts).map(|_| self.bits_as(part, scope, uniform, 0)).collect();
                Expr { ty: either, kind: Kind::Join, operands }
            }
        };
        value.cast(ty)
    }

    /// What looks like a float minimum or maximum, but chooses between integers.
    fn select_by_float_order(&mut self, ty: Type, scope: &Scope, uniform: bool, depth: u32) -> Expr {
        let float = Type::Float(ty.bits());
        let below_two = !(1 << (ty.bits() - 2));
        let word = self.fragile(ty, scope, uniform, depth).with_constant(Op::BitwiseAnd, below_two);
        let limit = Expr::constant(ty, float.encode_float(self.pick(&[1.0, -1.0, 0.5, 0.001])));
        let (mut compared, mut chosen) = ([word.clone(), limit.clone()], [limit, word]);
        let mut comparison = self.pick(&[Op::FOrdLessThan, Op::FOrdGreaterThan]);
        if self.rng.bool() {
            self.rng.shuffle(&mut compared);
            self.rng.shuffle(&mut chosen);
            comparison = self.pick(&FLOAT_COMPARISONS);
        }
        let ([a, b], [then, otherwise]) = (compared.map(|side| side.cast(float)), chosen);
        a.compare(comparison, b).select(then, otherwise)
    }

    pub(super) fn typeless_work(&mut self, scope: &Scope, out: &mut Vec<Stmt>) {
        let (bits, uniform) = (self.pick(&[16, 32, 32, 64]), self.percent(20));
        if self.rng.bool() {
            return self.typeless_register(Type::Float(bits), scope, uniform, out);
        }
        let value = self.cast_integer(Type::Int(bits), scope, uniform, 1);
        out.push(self.observe(value, scope));
    }

    /// A variable that holds a float in some lanes and an integer in the others, and is used as what it is.
    fn typeless_register(&mut self, float: Type, scope: &Scope, uniform: bool, out: &mut Vec<Stmt>) {
        let integer = Type::Int(float.bits());
        let declared = self.pick(&[integer, integer, float]);
        let (is_float, register) = (self.declare(Type::Bool), self.declare(declared));
        out.push(Stmt::Assign(is_float, self.condition(scope, uniform, 1)));
        out.push(Stmt::Assign(register, self.fragile(integer, scope, uniform, 1).cast(declared)));
        let computed = self.computed_float(float, scope, uniform, 1).cast(declared);
        out.push(match self.rng.bool() {
            true => Stmt::when(self.read(is_float), vec![Stmt::Assign(register, computed)]),
            false => Stmt::Assign(register, self.read(is_float).select(computed, self.read(register))),
        });
        out.push(self.observe(self.read(register).cast(integer), scope));
        let sum = self.read(register).cast(float).with(Op::FAdd, float_constant(float, 1.0));
        let as_float = self.observe(sum.cast(integer), scope);
        out.push(Stmt::when(self.read(is_float), vec![as_float]));
    }
}
