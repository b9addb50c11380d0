//! What each id stands for, and checked ways to read operands and define results.
//!
//! A value's scalars always have the IR types that its SPIR-V type flattens to.

use super::binary::take;
use super::types::{Kind, Leaves, Packing, Scalar, Strides, Type, TypeId};
use crate::Error;
use crate::ir::{Builder, Ty, Value};
use crate::spirv::memory::pointer::Pointer;
use crate::spirv::refusal::{Result, ensure, exceeded, invalid, unsupported};
use crate::spirv::{Translator, limits};
use crate::support::List;
use ::spirv::Op as Spv;
use smallvec::SmallVec;
use std::ops::Range;

#[derive(Clone, Copy, Default)]
pub enum Def {
    #[default]
    Missing,
    Type(TypeId),
    /// Where its scalars start in `Ids::scalars`.
    Value(TypeId, u32),
    /// Its place in `Ids::pointers`.
    Pointer(TypeId, u32),
    /// A variable outside functions: its place in `Variables::globals`.
    Global(TypeId, u32),
    Function(u32),
    Block(u32),
    Glsl,
    TrinaryMinmax,
    /// An instruction set that carries only debug information.
    NonSemantic,
}

#[derive(Clone, Copy, Default)]
pub struct Slot {
    pub def: Def,
    /// The head of its list in `Decorations`.
    pub decorations: u32,
    /// Its float arithmetic may not be fused or simplified.
    pub exact: bool,
    /// It is a product that a sum may take in: its factors follow its scalars, in pairs.
    pub has_factors: bool,
    /// The module declares it as a constant, or constructs it of such.
    pub is_constant: bool,
    /// Whether it is a conversion that rounds toward zero, if a decoration says.
    pub truncates: Option<bool>,
}

#[derive(Default)]
pub struct Ids {
    slots: List<Slot>,
    bound: u32,
    pub scalars: List<Value>,
    pub pointers: List<Pointer>,
}

impl Ids {
    /// Forgets the module that had these words.
    pub fn clear(&mut self, words: &[u32]) {
        // A tool that numbers ids by their hashes leaves most slots unused.
        if words.len() < self.slots.len() {
            words
                .iter()
                .for_each(|&id| self.slots.get_mut(id as usize).into_iter().for_each(|slot| *slot = Slot::default()));
        } else {
            self.slots.clear();
        }
        self.scalars.clear();
        self.pointers.clear();
    }

    pub fn start(&mut self, bound: u32, module_words: usize) {
        self.bound = bound;
        // The header's bound may be far above the ids in use.
        self.slots.resize(self.slots.len().max(module_words).min(bound as usize), Slot::default());
    }

    pub fn footprint(&self) -> usize {
        self.slots.capacity() + self.scalars.capacity()
    }

    pub fn bound(&self) -> u32 {
        self.bound
    }

    #[inline]
    pub fn slot(&self, id: u32) -> Slot {
        self.slots.get(id as usize).copied().unwrap_or_default()
    }

    #[inline(always)]
    pub fn slot_mut(&mut self, id: u32) -> Result<&mut Slot> {
        while id as usize >= self.slots.len() {
            self.grow(id)?;
        }
        Ok(&mut self.slots[id as usize])
    }

    #[cold]
    fn grow(&mut self, id: u32) -> Result<()> {
        if id >= self.bound {
            return Err(invalid(format_args!("%{id} is not below the header's bound of {}", self.bound)));
        }
        self.slots.resize(id as usize + 1, Slot::default());
        Ok(())
    }

    /// Defines an id that the scan meets once.
    pub fn declare(&mut self, id: u32, def: Def) -> Result<()> {
        match std::mem::replace(&mut self.slot_mut(id)?.def, def) {
            Def::Missing => Ok(()),
            _ => Err(defined_twice(id)),
        }
    }

    /// Defines a result. Each call of a function defines its results anew.
    #[inline(always)]
    pub fn bind(&mut self, id: u32, def: Def) -> Result<()> {
        let slot = self.slot_mut(id)?;
        slot.has_factors = false;
        match std::mem::replace(&mut slot.def, def) {
            Def::Missing | Def::Value(..) | Def::Pointer(..) => Ok(()),
            _ => Err(defined_twice(id)),
        }
    }

    /// The error for an operand that is not `expected`.
    #[cold]
    pub fn misused(&self, id: u32, expected: &str) -> Box<Error> {
        match self.slot(id).def {
            Def::Missing => invalid(format_args!("%{id} is not defined here")),
            _ => invalid(format_args!("%{id} is not {expected}")),
        }
    }
}

#[cold]
fn defined_twice(id: u32) -> Box<Error> {
    invalid(format_args!("%{id} is defined twice"))
}

#[cold]
fn too_many_parts(parts: u32) -> Box<Error> {
    match parts {
        u32::MAX => unsupported("a value that is unbounded, or holds a pointer of this storage class,"),
        _ => exceeded("parts in one value", limits::VALUE_PARTS),
    }
}

/// An instruction that has a result.
#[derive(Clone, Copy)]
pub struct Computation<'a> {
    pub op: Spv,
    pub ty: TypeId,
    pub id: u32,
    pub args: &'a [u32],
}

/// A run of `Ids::scalars`.
#[derive(Clone, Copy)]
pub struct Operand {
    pub ty: TypeId,
    pub at: u32,
    pub len: u32,
}

/// A scalar, vector or matrix type, as its component and their number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Numbers {
    pub scalar: Scalar,
    pub len: u32,
}

impl Numbers {
    pub fn of(self, scalar: Scalar) -> Self {
        Self { scalar, ..self }
    }

    #[inline]
    pub fn integers(self) -> Result<Self> {
        let scalar = self.scalar;
        if scalar.is_integer() { Ok(self) } else { Err(invalid(format_args!("integers are needed, not {scalar:?}"))) }
    }
}

impl Scalar {
    pub fn times(self, len: u32) -> Numbers {
        Numbers { scalar: self, len }
    }
}

pub type Components = SmallVec<[Value; 4]>;

impl Translator<'_> {
    #[inline]
    pub fn type_id(&self, id: u32) -> Result<TypeId> {
        match self.ids.slot(id).def {
            Def::Type(ty) => Ok(ty),
            _ => Err(self.ids.misused(id, "a type")),
        }
    }

    #[inline]
    pub fn shape(&self, ty: TypeId) -> Result<Numbers> {
        let ty = &self.types[ty];
        match (ty.kind, ty.scalar) {
            (Kind::Scalar | Kind::Vector(_) | Kind::Matrix(_) | Kind::Cooperative(..), Some(scalar)) => {
                Ok(scalar.times(ty.scalars))
            }
            _ => Err(invalid("a scalar or vector is needed, not another type")),
        }
    }

    #[inline(always)]
    pub fn operand(&mut self, id: u32) -> Result<Operand> {
        match self.ids.slot(id).def {
            Def::Value(ty, at) => Ok(Operand { ty, at, len: self.types[ty].scalars }),
            Def::Pointer(ty, _) | Def::Global(ty, _) => self.pointer_as_value(id, ty),
            _ => Err(self.ids.misused(id, "a value")),
        }
    }

    /// A scalar, vector or matrix of any shape.
    #[inline(always)]
    pub fn numbers(&mut self, id: u32) -> Result<(Operand, Numbers)> {
        let operand = self.operand(id)?;
        Ok((operand, self.shape(operand.ty)?))
    }

    #[inline]
    pub fn shaped(&mut self, id: u32, shape: Numbers) -> Result<Operand> {
        if let Def::Value(ty, at) = self.ids.slot(id).def
            && self.types[ty].scalar == Some(shape.scalar)
            && self.types[ty].scalars == shape.len
        {
            return Ok(Operand { ty, at, len: shape.len });
        }
        Err(self.misshapen(id, shape))
    }

    #[cold]
    fn misshapen(&self, id: u32, Numbers { scalar, len }: Numbers) -> Box<Error> {
        self.ids.misused(id, &format!("a value of {len} x {scalar:?}"))
    }

    /// An operand of type `ty`, or of a type with the same scalars.
    #[inline]
    pub fn typed(&mut self, id: u32, ty: TypeId) -> Result<Operand> {
        let operand = self.operand(id)?;
        if operand.ty != ty {
            self.check_alike(id, operand, ty)?;
        }
        Ok(operand)
    }

    #[inline(never)]
    fn check_alike(&mut self, id: u32, operand: Operand, ty: TypeId) -> Result<()> {
        let is_alike = self.flattens_to(ty, operand.at, operand.len)?;
        if is_alike { Ok(()) } else { Err(self.ids.misused(id, "of the type needed here")) }
    }

    /// One scalar of an operand, usable here.
    #[inline(always)]
    pub fn part(&mut self, operand: Operand, n: u32) -> Value {
        self.out.recall(self.ids.scalars[(operand.at + n) as usize])
    }

    pub fn parts(&mut self, operand: Operand) -> Components {
        (0..operand.len).map(|n| self.part(operand, n)).collect()
    }

    pub fn components(&mut self, id: u32, shape: Numbers) -> Result<Components> {
        let operand = self.shaped(id, shape)?;
        Ok(self.parts(operand))
    }

    #[inline]
    pub fn scalar(&mut self, id: u32, scalar: Scalar) -> Result<Value> {
        let operand = self.shaped(id, scalar.times(1))?;
        Ok(self.part(operand, 0))
    }

    /// A scalar integer of any width.
    #[inline]
    pub fn integer(&mut self, id: u32) -> Result<(Value, Scalar)> {
        let (operand, shape) = self.numbers(id)?;
        if shape.len != 1 || !shape.scalar.is_integer() {
            return Err(self.ids.misused(id, "an integer"));
        }
        Ok((self.part(operand, 0), shape.scalar))
    }

    /// A constant integer; one that needs more than 32 bits saturates.
    #[inline]
    pub fn constant_u32(&mut self, id: u32) -> Result<u32> {
        let (value, scalar) = self.integer(id)?;
        let bits = self.out.bits(value).ok_or_else(|| self.ids.misused(id, "a constant"))?;
        Ok(u32::try_from(bits & scalar.ones()).unwrap_or(u32::MAX))
    }

    /// Checks that `ty` can be a value, and pays for making one.
    #[inline]
    pub fn afford(&mut self, ty: TypeId) -> Result<()> {
        match self.types[ty].parts {
            parts @ ..=limits::VALUE_PARTS => self.budget.spend(parts),
            parts => Err(too_many_parts(parts)),
        }
    }

    /// The scalars of `ty`, in order.
    pub fn leaves(&mut self, ty: TypeId) -> Result<Leaves> {
        self.afford(ty)?;
        let mut leaves = Leaves::new();
        self.types.leaves(ty, Packing::Local, Strides::default(), &mut leaves);
        Ok(leaves)
    }

    #[inline(always)]
    pub fn flattens_to(&mut self, ty: TypeId, at: u32, len: u32) -> Result<bool> {
        self.afford(ty)?;
        let run = at as usize..(at + len) as usize;
        match self.types[ty] {
            Type { scalars, .. } if scalars != len => Ok(false),
            Type { scalar: Some(scalar), .. } => {
                Ok(self.ids.scalars[run].iter().all(|&value| self.out.ty(value) == scalar.ty()))
            }
            _ => self.has_leaves(ty, run),
        }
    }

    #[inline(never)]
    fn has_leaves(&mut self, ty: TypeId, run: Range<usize>) -> Result<bool> {
        let leaves = self.leaves(ty)?;
        Ok(self.ids.scalars[run].iter().zip(&leaves).all(|(&value, leaf)| self.out.ty(value) == leaf.scalar.ty()))
    }

    /// Where the next result's scalars will start.
    #[inline]
    pub fn mark(&self) -> u32 {
        self.ids.scalars.len() as u32
    }

    /// Appends an operand's scalars as they are, to be recalled if and where they are used.
    pub fn append(&mut self, operand: Operand) -> Result<()> {
        self.budget.spend(operand.len)?;
        (operand.at..operand.at + operand.len).for_each(|at| self.ids.scalars.push(self.ids.scalars[at as usize]));
        Ok(())
    }

    /// Defines a result as the scalars appended since `mark`.
    #[inline]
    pub fn define_from(&mut self, c: Computation, mark: u32) -> Result<()> {
        self.define_as(c, mark, self.mark() - mark)
    }

    pub fn define_as(&mut self, c: Computation, at: u32, len: u32) -> Result<()> {
        if let (1, &Type { parts: 1, scalar: Some(scalar), .. }) = (len, &self.types[c.ty])
            && self.out.ty(self.ids.scalars[at as usize]) == scalar.ty()
        {
            return self.ids.bind(c.id, Def::Value(c.ty, at));
        }
        self.define_composite(c, at, len)
    }

    #[inline(never)]
    fn define_composite(&mut self, c: Computation, at: u32, len: u32) -> Result<()> {
        ensure(self.flattens_to(c.ty, at, len)?, "the result type does not fit the operands")?;
        self.ids.bind(c.id, Def::Value(c.ty, at))
    }

    pub fn define(&mut self, c: Computation, values: &[Value]) -> Result<()> {
        let mark = self.mark();
        values.iter().for_each(|&value| self.ids.scalars.push(value));
        self.define_from(c, mark)
    }

    /// Defines a result whose every scalar is made from its IR type alone.
    pub fn fill(&mut self, c: Computation, make: fn(&mut Builder, Ty) -> Value) -> Result<()> {
        let mark = self.mark();
        for leaf in self.leaves(c.ty)? {
            self.ids.scalars.push(make(self.out, leaf.scalar.ty()));
        }
        self.define_from(c, mark)
    }

    /// Defines a result component by component, from `N` operands of one shape.
    #[inline]
    pub fn each<const N: usize>(
        &mut self,
        c: Computation,
        shape: Numbers,
        compute: impl FnMut(&mut Builder, [Value; N]) -> Value,
    ) -> Result<()> {
        self.each_of(c, [shape; N], compute)
    }

    /// The same for operands with shapes of their own. A scalar serves every component.
    #[inline]
    pub fn each_of<const N: usize>(
        &mut self,
        c: Computation,
        shapes: [Numbers; N],
        mut compute: impl FnMut(&mut Builder, [Value; N]) -> Value,
    ) -> Result<()> {
        let ids: [u32; N] = take(c.args)?;
        let mut operands = [Operand { ty: c.ty, at: 0, len: 0 }; N];
        for n in 0..N {
            operands[n] = self.shaped(ids[n], shapes[n])?;
        }
        let mark = self.mark();
        for n in 0..shapes[0].len {
            let values = operands.map(|operand| self.part(operand, n.min(operand.len - 1)));
            self.ids.scalars.push(compute(self.out, values));
        }
        self.define_from(c, mark)
    }
}
