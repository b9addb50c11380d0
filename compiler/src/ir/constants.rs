//! Constants: one pool per shader, outside the instruction array.

use super::{Builder, Constant, Float, Ty, Value, eval};
use crate::support::List;

const fn pooled(index: u32) -> Value {
    Value(Value::CONSTANT + index)
}

impl Value {
    /// An undefined `B32` that the shader has no way to read, so that no back end needs to clear it.
    pub const UNREAD: Self = pooled(3);
    pub const FALSE: Self = pooled(4);
    pub const TRUE: Self = pooled(5);
    /// The `B32` zero.
    pub const ZERO: Self = pooled(6);

    /// Any value at all. It folds as zero.
    pub fn undefined(ty: Ty) -> Self {
        match ty {
            Ty::Bool => pooled(0),
            Ty::B64 => pooled(2),
            _ => pooled(1),
        }
    }

    pub fn is_undefined(self) -> bool {
        (pooled(0)..Self::FALSE).contains(&self)
    }

    pub fn boolean(value: bool) -> Self {
        if value { Self::TRUE } else { Self::FALSE }
    }
}

/// Small `B32` constants are in the pool from the start, and need no lookup.
const SMALL: u32 = 65;
const FIRST_TABLE_SIZE: usize = 256;

impl Builder {
    pub(super) fn reset_constants(&mut self) {
        let fixed = [(0, Ty::Bool), (0, Ty::B32), (0, Ty::B64), (0, Ty::B32), (0, Ty::Bool), (1, Ty::Bool)];
        let small = (0..SMALL).map(|bits| (bits.into(), Ty::B32));
        self.body.constants.clear();
        self.body.constants.extend(fixed.into_iter().chain(small).map(|(bits, ty)| Constant { bits, ty }));
        self.constant_table.clear();
        self.constant_table.resize(FIRST_TABLE_SIZE, 0);
    }

    /// A constant with as many low bits of `bits` as its type has.
    #[inline]
    pub fn constant(&mut self, ty: Ty, bits: u64) -> Value {
        let bits = bits & ty.ones();
        match ty {
            Ty::Bool => Value::boolean(bits != 0),
            Ty::B32 if bits < SMALL.into() => Value(Value::ZERO.0 + bits as u32),
            _ => self.intern(Constant { bits, ty }),
        }
    }

    #[inline]
    pub fn u32(&mut self, value: u32) -> Value {
        self.constant(Ty::B32, value.into())
    }

    pub fn u64(&mut self, value: u64) -> Value {
        self.constant(Ty::B64, value)
    }

    /// The nearest number of this format.
    pub fn float(&mut self, float: Float, value: f64) -> Value {
        self.constant(float.ty(), eval::from_f64(float, value))
    }

    fn intern(&mut self, constant: Constant) -> Value {
        let slot = self.constant_slot(constant);
        if self.constant_table[slot] != 0 {
            return pooled(self.constant_table[slot]);
        }
        let index = self.body.constants.len() as u32;
        self.body.constants.push(constant);
        self.constant_table[slot] = index;
        if self.body.constants.len() * 2 > self.constant_table.len() {
            self.constant_table = List::filled(self.constant_table.len() * 4, 0);
            for index in Value::ZERO.0 - Value::CONSTANT + SMALL..=index {
                let slot = self.constant_slot(self.body.constants[index as usize]);
                self.constant_table[slot] = index;
            }
        }
        pooled(index)
    }

    /// Where `constant` is in the table, or the empty slot where it belongs.
    fn constant_slot(&self, constant: Constant) -> usize {
        let mask = self.constant_table.len() - 1;
        let folded = constant.bits ^ constant.bits >> 32;
        let mut slot = (folded.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 36) as usize & mask;
        loop {
            let index = self.constant_table[slot] as usize;
            if index == 0 || self.body.constants[index] == constant {
                return slot;
            }
            slot = (slot + 1) & mask;
        }
    }
}
