//! Instructions on both 16-bit halves of a register.

use super::Selector;
use super::halves::{Half, NARROW};
use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::operand::{self, HIGH, HIGH_FROM_HIGH, NEG, NEG_HIGH, OFF, constant};
use crate::codegen::code::{File, Operand, Role};
use crate::ir::{Float, Op, Value};

impl Selector<'_> {
    /// Computes a pair at whichever of the two comes first, and returns the home of `at`.
    pub(super) fn packed(&mut self, at: Value, [low, high]: [Value; 2]) -> Operand {
        if self.home(low) == OFF && self.body[low].op == NARROW {
            self.tables.homes[low] = self.narrow_both([low, high]);
        } else if self.home(low) == OFF {
            let op = self.body[low].op;
            let [lows, highs] = self.tables.halves.operands_of_pair(self.body, [low, high]);
            let mut sources = [OFF; 3];
            for (index, source) in sources.iter_mut().enumerate().take(op.arity()) {
                *source = self.packed_source(lows[index], highs[index]);
            }
            let instr = match op {
                Op::FAdd(_) => v_pk_add_f16,
                Op::FMul(_) => v_pk_mul_f16,
                Op::FMin(_) => v_pk_min_f16,
                Op::FMax(_) => v_pk_max_f16,
                _ => v_pk_fma_f16,
            };
            self.tables.homes[low] = self.valu(instr, 1, &sources[..op.arity()]);
        }
        if at == low { self.home(low) } else { self.high_half(low) }
    }

    fn narrow_both(&mut self, pair: [Value; 2]) -> Operand {
        let [low, high] = pair.map(|half| self.float_source(self.body[half].value(), Float::F32));
        let both = self.valu(v_cvt_f16_f32, 1, &[low]);
        self.emit(v_cvt_f16_f32, &[Operand { modifiers: HIGH, ..both.with_role(Role::Modify) }, high]);
        both
    }

    /// The high half on its own, for users that cannot pick it themselves.
    pub(super) fn high_half(&mut self, dword: Value) -> Operand {
        self.valu(v_lshrrev_b32, 1, &[constant(16), self.home(dword)])
    }

    /// Gives homes to the high halves among the phis that end at `last`.
    pub(super) fn unpack_phis(&mut self, last: Value) {
        let mut phi = last;
        while matches!(self.body[phi].op, Op::Param | Op::Result) {
            if let Some([low, _]) = self.tables.halves.pair_of(phi).filter(|pair| pair[1] == phi) {
                self.tables.homes[phi] = self.high_half(low);
            }
            phi = phi.previous();
        }
    }

    fn packed_source(&mut self, low: Half, high: Half) -> Operand {
        let when = |condition: bool, modifier: u8| if condition { modifier } else { 0 };
        let (source, picks) = match [low, high].map(|half| self.body.bits(half.dword).map(|bits| bits as u32 & 0xffff))
        {
            [Some(first), Some(second)] if first == second => {
                (operand::inline(first.into(), Float::F16).unwrap_or(Operand::immediate(first)), 0)
            }
            [Some(first), Some(second)] => {
                let both = self.code.register(File::Scalar, 1);
                self.code.copy(both, Operand::immediate(second << 16 | first));
                (both, HIGH_FROM_HIGH)
            }
            _ if low.key() != high.key() => (self.pack_halves([low.value, high.value]), HIGH_FROM_HIGH),
            _ => (self.home(low.dword), when(low.high, HIGH) | when(high.high, HIGH_FROM_HIGH)),
        };
        Operand { modifiers: picks | when(low.negated, NEG) | when(high.negated, NEG_HIGH), ..source }
    }

    /// The low 16 bits of two values in one dword.
    pub(super) fn pack_halves(&mut self, halves: [Value; 2]) -> Operand {
        if let [Some(low), Some(high)] = halves.map(|half| self.body.bits(half)) {
            return Operand::immediate((high << 16 | low & 0xffff) as u32);
        }
        let [(low, low_offset), (high, high_offset)] = halves.map(|half| self.tables.halves.locate(self.body, half));
        if low == high && !low_offset && high_offset {
            return self.home(low);
        }
        if let Some(&packed) = self.tables.packs.get(&halves) {
            return packed;
        }
        // `v_pack_b32_f16` would treat the halves as floats.
        let selector = 0x0504_0100 + 0x0202 * u32::from(low_offset) + 0x0202_0000 * u32::from(high_offset);
        let sources = [self.source(high), self.source(low), constant(selector)];
        let packed = self.valu(v_perm_b32, 1, &sources);
        self.tables.packs.insert(halves, packed);
        packed
    }
}
