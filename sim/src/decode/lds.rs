//! The DS encoding.

use smallvec::{SmallVec, smallvec};

use super::Decoder;
use super::memory::{Ports, Shape, atomic, load, signed_load, store};
use crate::alu::Atomic;
use crate::fault::{Result, require};
use crate::inst::Part::{High, Low, Word};
use crate::inst::{LdsOp, MemoryOp, Op, Pattern, Permute, Unit};
use crate::{bit, field};

/// Each with the unit of its two offsets, if it is a `2addr` form.
fn plain_opcode(opcode: u32) -> Option<(&'static str, Shape, Option<u32>)> {
    Some(match opcode {
        13 => ("ds_store_b32", store(4, Word), None),
        14 => ("ds_store_2addr_b32", store(4, Word), Some(4)),
        15 => ("ds_store_2addr_stride64_b32", store(4, Word), Some(256)),
        21 => ("ds_add_f32", atomic(Atomic::FloatAdd, 1), None),
        30 => ("ds_store_b8", store(1, Word), None),
        31 => ("ds_store_b16", store(2, Word), None),
        45 => ("ds_storexchg_rtn_b32", atomic(Atomic::Swap, 1), None),
        54 => ("ds_load_b32", load(4, Word), None),
        55 => ("ds_load_2addr_b32", load(4, Word), Some(4)),
        56 => ("ds_load_2addr_stride64_b32", load(4, Word), Some(256)),
        57 => ("ds_load_i8", signed_load(1, Word), None),
        58 => ("ds_load_u8", load(1, Word), None),
        59 => ("ds_load_i16", signed_load(2, Word), None),
        60 => ("ds_load_u16", load(2, Word), None),
        77 => ("ds_store_b64", store(8, Word), None),
        78 => ("ds_store_2addr_b64", store(8, Word), Some(8)),
        79 => ("ds_store_2addr_stride64_b64", store(8, Word), Some(512)),
        109 => ("ds_storexchg_rtn_b64", atomic(Atomic::Swap, 2), None),
        118 => ("ds_load_b64", load(8, Word), None),
        119 => ("ds_load_2addr_b64", load(8, Word), Some(8)),
        120 => ("ds_load_2addr_stride64_b64", load(8, Word), Some(512)),
        121 => ("ds_add_rtn_f32", atomic(Atomic::FloatAdd, 1), None),
        160 => ("ds_store_b8_d16_hi", store(1, High), None),
        161 => ("ds_store_b16_d16_hi", store(2, High), None),
        162 => ("ds_load_u8_d16", load(1, Low), None),
        163 => ("ds_load_u8_d16_hi", load(1, High), None),
        164 => ("ds_load_i8_d16", signed_load(1, Low), None),
        165 => ("ds_load_i8_d16_hi", signed_load(1, High), None),
        166 => ("ds_load_u16_d16", load(2, Low), None),
        167 => ("ds_load_u16_d16_hi", load(2, High), None),
        222 => ("ds_store_b96", store(12, Word), None),
        223 => ("ds_store_b128", store(16, Word), None),
        254 => ("ds_load_b96", load(12, Word), None),
        255 => ("ds_load_b128", load(16, Word), None),
        _ => return None,
    })
}

/// Bit 5 of these opcodes asks for the old value, and bit 6 for 64 bits.
fn atomic_opcode(opcode: u32) -> Option<(&'static str, Shape, Option<u32>)> {
    macro_rules! opcodes {
        ($($opcode:literal $stem:literal $ty:literal $op:ident;)+) => {
            match opcode & !0x60 {
                $($opcode => (Atomic::$op, [
                    concat!("ds_", $stem, "_", $ty, "32"),
                    concat!("ds_", $stem, "_rtn_", $ty, "32"),
                    concat!("ds_", $stem, "_", $ty, "64"),
                    concat!("ds_", $stem, "_rtn_", $ty, "64"),
                ]),)+
                _ => return None,
            }
        };
    }
    let (op, names) = opcodes! {
        0 "add" "u" Add;
        1 "sub" "u" Sub;
        2 "rsub" "u" ReverseSub;
        3 "inc" "u" Increment;
        4 "dec" "u" Decrement;
        5 "min" "i" SignedMin;
        6 "max" "i" SignedMax;
        7 "min" "u" UnsignedMin;
        8 "max" "u" UnsignedMax;
        9 "and" "b" And;
        10 "or" "b" Or;
        11 "xor" "b" Xor;
        12 "mskor" "b" MaskOr;
        16 "cmpstore" "b" CompareSwap;
        17 "cmpstore" "f" FloatCompareSwap;
        18 "min" "f" FloatMin;
        19 "max" "f" FloatMax;
    };
    Some((names[opcode as usize >> 5], atomic(op, 1 + usize::from(bit(opcode, 6))), None))
}

/// The lane that each of 32 lanes reads under a `ds_swizzle_b32` pattern.
fn swizzle(pattern: u32) -> [u8; 32] {
    let (mask, rotation) = (field(pattern, 4, 0), field(pattern, 9, 5));
    let source = |lane: u32| match pattern {
        0xe000.. => lane.reverse_bits() >> 27 >> mask.count_ones() | lane & mask,
        0xc000.. if bit(pattern, 10) => lane & mask | lane.wrapping_sub(rotation) & !mask,
        0xc000.. => lane & mask | (lane + rotation) & !mask,
        0x8000.. => lane & !3 | pattern >> (lane % 4 * 2) & 3,
        _ => (lane & mask | field(pattern, 9, 5)) ^ field(pattern, 14, 10),
    };
    std::array::from_fn(|lane| (source(lane as u32) % 32) as u8)
}

impl Decoder<'_> {
    pub(super) fn ds(&mut self) -> Result<Op> {
        let [first, second, _] = self.words;
        let (opcode, offset) = (field(first, 25, 18), field(first, 15, 0));
        let [address, data, data1, dst] = second.to_le_bytes().map(u32::from);
        require!(!bit(first, 17), Unsupported, "the simulator has no GDS");
        if opcode == 53 {
            self.name("ds_swizzle_b32", Unit::Lds);
            let (src, dst) = (self.read_vgprs(address, 1)?, self.write_vgprs(dst, 1)?);
            return Ok(Op::Memory(MemoryOp::Permute(Permute { dst, src, pattern: Pattern::Swizzle(swizzle(offset)) })));
        }
        if let 178 | 179 = opcode {
            self.name(if opcode == 178 { "ds_permute_b32" } else { "ds_bpermute_b32" }, Unit::Lds);
            let address = self.read_vgprs(address, 1)?;
            let pattern =
                if opcode == 178 { Pattern::Scatter { address, offset } } else { Pattern::Gather { address, offset } };
            let (src, dst) = (self.read_vgprs(data, 1)?, self.write_vgprs(dst, 1)?);
            return Ok(Op::Memory(MemoryOp::Permute(Permute { dst, src, pattern })));
        }

        let Some((name, shape, unit)) = plain_opcode(opcode).or_else(|| atomic_opcode(opcode)) else {
            return self.unknown();
        };
        self.name(name, Unit::Lds);
        let ports = Ports { dst, data, second: Some(data1), returns: bit(opcode, 5) };
        let transfers: SmallVec<_> = match unit {
            None => smallvec![(offset, self.transfer(shape, ports)?)],
            Some(unit) => {
                let other = Ports { dst: dst + 1 + u32::from(bit(opcode, 6)), data: data1, ..ports };
                smallvec![
                    (offset % 256 * unit, self.transfer(shape, ports)?),
                    (offset / 256 * unit, self.transfer(shape, other)?)
                ]
            }
        };
        Ok(Op::Memory(MemoryOp::Lds(LdsOp { address: self.read_vgprs(address, 1)?, transfers })))
    }
}
