//! Floats with every bit of the mantissa in use, and products with several uses.
//!
//! Factors lie between 1/2 and 4 and only products are used again, so nothing overflows or is denormal.

use super::{Generator, Scope};
use crate::program::{Expr, Rounding, Stmt, Var};
use crate::scalar::{FLOAT_COMPARISONS, Operation, Type};
use spirv::{GlslStd450Op as Glsl, Op};

impl Generator {
    pub(super) fn float_type(&mut self) -> Type {
        let floats = self.features.types.iter().copied().filter(|ty| matches!(ty, Type::Float(_)));
        self.rng.choice(floats.collect::<Vec<Type>>()).unwrap_or(Type::F32)
    }

    fn factor(&mut self, ty: Type, scope: &Scope) -> Expr {
        let (one, sign) = (ty.encode_float(1.0), ty.encode_float(-0.0));
        let varying = sign | (ty.encode_float(4.0) - one - 1);
        match self.rng.u32(..10) {
            0 => Expr::constant(ty, ty.encode_float(self.pick(&[0.5, 1.0, -1.0, 2.0, 4.0]))),
            1 | 2 => {
                let bits = one + (self.rng.u64(..) & varying);
                self.literal(ty, bits)
            }
            _ => {
                let (integer, uniform) = (Type::Int(ty.bits()), self.percent(25));
                let scrambled = self.value(integer, scope, uniform, 0).with_constant(Op::IMul, self.rng.u64(..) | 1);
                scrambled.with_constant(Op::BitwiseAnd, varying).with_constant(Op::IAdd, one).cast(ty)
            }
        }
    }

    fn round(&mut self, var: Var, operation: impl Into<Operation>, operands: Vec<Expr>) -> Stmt {
        let array = self.roundings.expect("the program has the feature");
        Stmt::Round(Rounding { var, operation: operation.into(), operands, array, index: self.global_index() })
    }

    /// Makes a product, or sets an old one anew so that it meets a phi; then uses some.
    pub(super) fn rounded_work(&mut self, scope: &mut Scope, out: &mut Vec<Stmt>) {
        if scope.products.is_empty() || self.rng.bool() {
            let old = self.rng.choice(&scope.products).copied().filter(|_| self.percent(30));
            let product = old.unwrap_or_else(|| {
                let ty = self.float_type();
                self.declare(ty)
            });
            let factors = (0..2).map(|_| self.factor(self.type_of(product), scope)).collect();
            out.push(self.round(product, Op::FMul, factors));
            scope.products.push(product);
        }
        for _ in 0..self.rng.u32(1..=3) {
            let product = self.pick(&scope.products);
            out.push(self.use_of(product, scope));
        }
    }

    fn with_any_sign(&mut self, var: Var) -> Expr {
        let value = self.read(var);
        match self.rng.u32(..6) {
            0 => Expr::apply(Op::FNegate, value.ty, [value]),
            1 => Expr::apply(Glsl::FAbs, value.ty, [value]),
            _ => value,
        }
    }

    fn use_of(&mut self, product: Var, scope: &Scope) -> Stmt {
        let (mut ty, value) = (self.type_of(product), self.with_any_sign(product));
        let other = match self.variable_of(ty, &scope.products).filter(|_| self.percent(30)) {
            Some(other) => self.with_any_sign(other),
            None => self.factor(ty, scope),
        };
        let wider_or_narrower = self.float_type();
        let (operation, operands): (Operation, Vec<Expr>) = match self.rng.u32(..12) {
            0 => (Glsl::Fract.into(), vec![value]),
            1 => (Op::FMod.into(), vec![value, Expr::constant(ty, ty.encode_float(1.0))]),
            2 => {
                let whole = self.pick(&[Glsl::Floor, Glsl::Ceil, Glsl::Trunc, Glsl::RoundEven]);
                (Op::FSub.into(), vec![Expr::apply(whole, ty, [value.clone()]), value])
            }
            3 => (Op::FMul.into(), vec![value, other]),
            4 => {
                let holds = value.compare(self.pick(&FLOAT_COMPARISONS), other);
                return self.observe(holds, scope);
            }
            5 | 6 if wider_or_narrower != ty => {
                ty = wider_or_narrower;
                (Op::FConvert.into(), vec![value])
            }
            7..9 => (self.pick(&[Op::FAdd, Op::FSub]).into(), vec![other, value]),
            _ => (self.pick(&[Op::FAdd, Op::FSub]).into(), vec![value, other]),
        };
        let result = self.declare(ty);
        self.round(result, operation, operands)
    }
}
