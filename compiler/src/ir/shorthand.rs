//! Short ways to emit an instruction whose type follows from its operation and operands.

use super::table::Class;
use super::{Access, Builder, Flags, Float, Input, Inst, Op, Relation, Sign, Space, Ty, Value};
use smallvec::SmallVec;

impl Builder {
    /// Any operation that does not touch memory and has no `imm`.
    #[inline]
    pub fn op(&mut self, op: Op, operands: &[Value]) -> Value {
        self.op_with(op, operands, Flags::NONE)
    }

    #[inline]
    pub fn op_with(&mut self, op: Op, operands: &[Value], flags: Flags) -> Value {
        self.emit(self.inst(op, operands).with_flags(flags))
    }

    /// The instruction that `op` would emit.
    #[inline]
    pub fn inst(&self, op: Op, operands: &[Value]) -> Inst {
        Inst::new(op, self.result_ty(op, operands), operands)
    }

    /// `op` of a value and a constant's bits, where the result has that value's type.
    pub fn op_imm(&mut self, op: Op, left: Value, right: u64) -> Value {
        let ty = self.ty(left);
        let right = self.constant(if matches!(op, Op::Shl | Op::LShr | Op::AShr) { Ty::B32 } else { ty }, right);
        debug_assert_eq!(ty, self.result_ty(op, &[left, right]));
        self.emit(Inst::new(op, ty, &[left, right]))
    }

    pub fn input(&mut self, input: Input) -> Value {
        self.op(Op::Input(input), &[])
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.op(Op::Select, &[condition, then, otherwise])
    }

    pub fn not(&mut self, value: Value) -> Value {
        self.op(Op::Not, &[value])
    }

    pub fn compare(&mut self, sign: Sign, relation: Relation, left: Value, right: Value) -> Value {
        self.op(Op::ICmp(sign, relation), &[left, right])
    }

    pub fn equal(&mut self, left: Value, right: Value) -> Value {
        self.compare(Sign::Unsigned, Relation::EQ, left, right)
    }

    /// `width` bits of a `B32` from `offset` on, extended to 32.
    pub fn field(&mut self, sign: Sign, value: Value, offset: u32, width: u32) -> Value {
        if width == 32 {
            return value;
        }
        let operands = [value, self.u32(offset), self.u32(width)];
        self.op(if sign == Sign::Signed { Op::SBfe } else { Op::UBfe }, &operands)
    }

    /// Extends a `B32` to a `B64`.
    pub fn widen(&mut self, sign: Sign, value: Value) -> Value {
        let high = if sign == Sign::Signed { self.op_imm(Op::AShr, value, 31) } else { Value::ZERO };
        self.op(Op::Pack64, &[value, high])
    }

    pub fn halves(&mut self, value: Value) -> [Value; 2] {
        [self.op(Op::Lo, &[value]), self.op(Op::Hi, &[value])]
    }

    pub fn extract(&mut self, ty: Ty, tuple: Value, dword: u32) -> Value {
        self.emit(Inst::new(Op::Extract, ty, &[tuple]).with_imm(dword))
    }

    /// Gives each lane the value of the one that `lanes` names for it, within their quad.
    pub fn quad_swizzle(&mut self, value: Value, lanes: [u32; 4]) -> Value {
        let pattern = lanes.into_iter().rev().fold(0, |others, lane| others << 2 | lane);
        self.emit(Inst::new(Op::QuadSwizzle, Ty::B32, &[value]).with_imm(pattern))
    }

    /// How an `f32` changes from one pixel to the next, along x or y: in each lane's own row or
    /// column if `fine`, otherwise in the quad's first.
    pub fn derivative(&mut self, value: Value, axis: usize, fine: bool) -> Value {
        let step = 1 << axis;
        let near = [0, 1, 2, 3].map(|lane| if fine { lane & !step } else { 0 });
        let [to, from] = [near.map(|lane| lane | step), near].map(|lanes| self.quad_swizzle(value, lanes));
        let from = self.op(Op::FNeg(Float::F32), &[from]);
        self.op(Op::FAdd(Float::F32), &[to, from])
    }

    /// Loads from memory that only the driver writes: descriptors, push constants, tables.
    pub fn load_constant(&mut self, ty: Ty, address: Value, offset: u32) -> Value {
        if let Some(known) = self.table_entry(ty, address, offset) {
            return known;
        }
        let access = Access { space: Space::Global, bytes: ty.dwords() as u8 * 4, align: 4 };
        self.emit(
            Inst::new(Op::Load(access), ty, &[address, Value::ZERO]).with_imm(offset).with_flags(Flags::READ_ONLY),
        )
    }

    /// What the constant tables hold at that address, if it is a known place in them.
    fn table_entry(&mut self, ty: Ty, address: Value, offset: u32) -> Option<Value> {
        let (base, start) = self.with_constant(address, Op::IAdd).unwrap_or((address, 0));
        self.def(base).filter(|base| base.op == Op::Input(Input::TableAddress))?;
        let bytes = self.info.tables.get(start as usize..)?.get(offset as usize..)?.get(..4 * ty.dwords() as usize)?;
        let dwords: SmallVec<[u32; 4]> = bytes.as_chunks().0.iter().map(|&dword| u32::from_le_bytes(dword)).collect();
        Some(match (ty, &dwords[..]) {
            (Ty::B32, &[dword]) => self.u32(dword),
            (Ty::B64, &[low, high]) => self.constant(ty, u64::from(high) << 32 | u64::from(low)),
            _ => {
                let parts: SmallVec<[Value; 4]> = dwords.into_iter().map(|dword| self.u32(dword)).collect();
                self.tuple(&parts)
            }
        })
    }

    #[inline]
    pub(super) fn result_ty(&self, op: Op, operands: &[Value]) -> Ty {
        match op.result_class() {
            Class::Void => Ty::Void,
            Class::Bool => Ty::Bool,
            Class::B32 => Ty::B32,
            Class::B64 => Ty::B64,
            Class::Mask => Ty::Mask,
            Class::Real(float) => float.ty(),
            Class::LaneBits if self.info.wave_size == 64 => Ty::B64,
            Class::LaneBits => Ty::B32,
            Class::OfInput(input) => input.ty(),
            Class::Int | Class::Bits | Class::Any => self.ty(operands[usize::from(op == Op::Select)]),
        }
    }
}
