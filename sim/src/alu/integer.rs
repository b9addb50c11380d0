//! VALU integer and bit operations.

use super::Spread::{self, Monotone};
use super::function::{Bits, Flag, Input, Lane, Output};
use super::vector::{PACKED, SIGNS, Table, VOP1, VOP2};
use crate::inst::Rate::Quarter;
use crate::{bit, signed};

const BITS: Spread = Spread::BITS;
const UPWARD: Spread = Spread::UPWARD;

pub(super) fn define(t: &mut Table) {
    bitwise(t);
    shifts(t);
    sums(t);
    products(t);
    extremes(t);
    halves(t);
    dots(t);
}

fn bitwise(t: &mut Table) {
    t.op(VOP1 + 1, "v_mov_b32", |a: u32| a).spread(BITS);
    t.op(VOP1 + 55, "v_not_b32", |a: u32| !a).spread(BITS);
    t.op(VOP1 + 56, "v_bfrev_b32", u32::reverse_bits).spread(BITS);
    t.op(VOP1 + 57, "v_clz_i32_u32", |a: u32| if a == 0 { u32::MAX } else { a.leading_zeros() }).spread(Monotone);
    t.op(VOP1 + 58, "v_ctz_i32_b32", |a: u32| if a == 0 { u32::MAX } else { a.trailing_zeros() }).spread(Monotone);
    t.op(VOP1 + 59, "v_cls_i32", |a: i32| if a == a >> 31 { u32::MAX } else { (a ^ a >> 31).leading_zeros() });
    t.op(VOP2 + 1, "v_cndmask_b32", |a: Bits<u32>, b: Bits<u32>, f: Flag| if f.0 { b.0 } else { a.0 }).spread(BITS);
    t.op(VOP2 + 27, "v_and_b32", |a: u32, b: u32| a & b).spread(BITS);
    t.op(VOP2 + 28, "v_or_b32", |a: u32, b: u32| a | b).spread(BITS);
    t.op(VOP2 + 29, "v_xor_b32", |a: u32, b: u32| a ^ b).spread(BITS);
    t.op(VOP2 + 30, "v_xnor_b32", |a: u32, b: u32| !(a ^ b)).spread(BITS);
    t.op(530, "v_bfi_b32", |mask: u32, a: u32, b: u32| mask & a | !mask & b).spread(BITS);
    t.op(576, "v_xor3_b32", |a: u32, b: u32, c: u32| a ^ b ^ c).spread(BITS);
    t.op(599, "v_and_or_b32", |a: u32, b: u32, c: u32| a & b | c).spread(BITS);
    t.op(600, "v_or3_b32", |a: u32, b: u32, c: u32| a | b | c).spread(BITS);
    t.op(580, "v_perm_b32", permute_bytes).spread(Spread::Bits([0, 0, u32::MAX]));
    t.op(798, "v_bcnt_u32_b32", |a: u32, b: u32| a.count_ones().wrapping_add(b)).spread(UPWARD);
    for (opcode, name, first) in [(799, "v_mbcnt_lo_u32_b32", 0), (800, "v_mbcnt_hi_u32_b32", 32)] {
        let below = move |lane: Lane| (((1u64 << lane.index) - 1) >> first) as u32;
        t.op(opcode, name, move |a: u32, b: u32, lane: Lane| (a & below(lane)).count_ones().wrapping_add(b))
            .spread(Monotone);
    }
}

#[inline(always)]
fn permute_bytes(high: u32, low: u32, selectors: u32) -> u32 {
    let byte = |position: u32| {
        let selector = selectors >> position & 0xff;
        let picked = (if selector & 4 == 0 { low } else { high }) >> (selector % 4 * 8) & 0xff;
        let sign = (if selector & 2 == 0 { low } else { high }) >> (selector % 2 * 16 + 15) & 1;
        let filled = if selector < 12 { sign * 0xff } else { u32::from(selector > 12) * 0xff };
        (if selector < 8 { picked } else { filled }) << position
    };
    byte(0) | byte(8) | byte(16) | byte(24)
}

fn low_bits(count: u32) -> u32 {
    (1 << (count & 31)) - 1
}

fn shifts(t: &mut Table) {
    let [by_first, by_second] = [Spread::Bits([31, 0, 0]), Spread::Bits([0, 31, 0])];
    t.op(VOP2 + 24, "v_lshlrev_b32", |n: u32, a: u32| a.wrapping_shl(n)).spread(by_first);
    t.op(VOP2 + 25, "v_lshrrev_b32", |n: u32, a: u32| a.wrapping_shr(n)).spread(by_first);
    t.op(VOP2 + 26, "v_ashrrev_i32", |n: u32, a: i32| a.wrapping_shr(n)).spread(by_first);
    t.op(598, "v_lshl_or_b32", |a: u32, n: u32, c: u32| a.wrapping_shl(n) | c).spread(by_second);

    let wide = Spread::Bits([63, 0, 0]);
    t.op(828, "v_lshlrev_b64", |n: u32, a: u64| a.wrapping_shl(n)).spread(wide).rate(Quarter);
    t.op(829, "v_lshrrev_b64", |n: u32, a: u64| a.wrapping_shr(n)).spread(wide).rate(Quarter);
    t.op(830, "v_ashrrev_i64", |n: u32, a: i64| a.wrapping_shr(n)).spread(wide).rate(Quarter);

    let extract = Spread::Bits([0, 31, 31]);
    t.op(528, "v_bfe_u32", |a: u32, at: u32, width: u32| a.wrapping_shr(at) & low_bits(width)).spread(extract);
    t.op(529, "v_bfe_i32", |a: i32, at: u32, width: u32| match width & 31 {
        0 => 0,
        width => signed(a.wrapping_shr(at) as u32, width),
    })
    .spread(extract);
    t.op(797, "v_bfm_b32", |width: u32, at: u32| low_bits(width).wrapping_shl(at)).spread(Spread::Bits([31, 31, 0]));

    let funnel = |high: u32, low: u32, n: u16| ((u64::from(high) << 32 | u64::from(low)) >> n) as u32;
    t.op(534, "v_alignbit_b32", move |a: u32, b: u32, n: u16| funnel(a, b, n & 31)).spread(Spread::Bits([0, 0, 31]));
    t.op(535, "v_alignbyte_b32", move |a: u32, b: u32, n: u16| funnel(a, b, n % 4 * 8)).spread(Spread::Bits([0, 0, 3]));
}

#[inline(always)]
pub(super) fn add_carrying(a: u32, b: u32, carry: Flag) -> (u32, bool) {
    let sum = a.wrapping_add(b).wrapping_add(carry.0.into());
    (sum, (sum < a) | (sum == a) & carry.0)
}

#[inline(always)]
pub(super) fn sub_borrowing(a: u32, b: u32, borrow: Flag) -> (u32, bool) {
    (a.wrapping_sub(b).wrapping_sub(borrow.0.into()), (a < b) | (a == b) & borrow.0)
}

fn sums(t: &mut Table) {
    t.op(VOP2 + 37, "v_add_nc_u32", u32::wrapping_add).saturating(u32::saturating_add).spread(UPWARD);
    t.op(VOP2 + 38, "v_sub_nc_u32", u32::wrapping_sub).saturating(u32::saturating_sub).spread(UPWARD);
    t.op(VOP2 + 39, "v_subrev_nc_u32", |b: u32, a: u32| a.wrapping_sub(b))
        .saturating(|b: u32, a: u32| a.saturating_sub(b))
        .spread(UPWARD);
    t.op(806, "v_add_nc_i32", u32::wrapping_add).saturating(i32::saturating_add).spread(UPWARD);
    t.op(805, "v_sub_nc_i32", u32::wrapping_sub).saturating(i32::saturating_sub).spread(UPWARD);

    t.op(768, "v_add_co_u32", |a: u32, b: u32| add_carrying(a, b, Flag(false)))
        .saturating(|a: u32, b: u32| (a.saturating_add(b), a > !b))
        .spread(UPWARD);
    t.op(769, "v_sub_co_u32", |a: u32, b: u32| sub_borrowing(a, b, Flag(false)))
        .saturating(|a: u32, b: u32| (a.saturating_sub(b), a < b))
        .spread(UPWARD);
    t.op(770, "v_subrev_co_u32", |b: u32, a: u32| sub_borrowing(a, b, Flag(false))).spread(UPWARD);
    t.op(VOP2 + 32, "v_add_co_ci_u32", add_carrying).spread(UPWARD);
    t.op(VOP2 + 33, "v_sub_co_ci_u32", sub_borrowing).spread(UPWARD);
    t.op(VOP2 + 34, "v_subrev_co_ci_u32", |b: u32, a: u32, f: Flag| sub_borrowing(a, b, f)).spread(UPWARD);

    t.op(597, "v_add3_u32", |a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_add(c)).spread(UPWARD);
    t.op(581, "v_xad_u32", |a: u32, b: u32, c: u32| (a ^ b).wrapping_add(c)).spread(UPWARD);
    t.op(582, "v_lshl_add_u32", |a: u32, n: u32, c: u32| a.wrapping_shl(n).wrapping_add(c))
        .spread(Spread::Upward([0, 31, 0]));
    t.op(583, "v_add_lshl_u32", |a: u32, b: u32, n: u32| a.wrapping_add(b).wrapping_shl(n))
        .spread(Spread::Upward([0, 0, 31]));

    let differences =
        [(546, "v_sad_u8", 8, 0), (547, "v_sad_hi_u8", 8, 16), (548, "v_sad_u16", 16, 0), (549, "v_sad_u32", 32, 0)];
    for (opcode, name, width, shift) in differences {
        t.op(opcode, name, move |a: u32, b: u32, c: u32| {
            let element = |x: u32, i: u32| x >> (i * width) & u32::MAX >> (32 - width);
            ((0..32 / width).map(|i| element(a, i).abs_diff(element(b, i))).sum::<u32>() << shift).wrapping_add(c)
        });
    }
}

fn products(t: &mut Table) {
    let u24 = |a: u32, b: u32| u64::from(a & 0xff_ffff) * u64::from(b & 0xff_ffff);
    let i24 = |a: u32, b: u32| i64::from(signed(a, 24)) * i64::from(signed(b, 24));
    let low24 = Spread::Bits([0xff_ffff; 3]);
    t.op(VOP2 + 9, "v_mul_i32_i24", move |a: u32, b: u32| i24(a, b) as u32).spread(UPWARD);
    t.op(VOP2 + 10, "v_mul_hi_i32_i24", move |a: u32, b: u32| (i24(a, b) >> 32) as u32).spread(low24);
    t.op(VOP2 + 11, "v_mul_u32_u24", move |a: u32, b: u32| u24(a, b) as u32).spread(UPWARD);
    t.op(VOP2 + 12, "v_mul_hi_u32_u24", move |a: u32, b: u32| (u24(a, b) >> 32) as u32).spread(low24);
    t.op(522, "v_mad_i32_i24", move |a: u32, b: u32, c: u32| (i24(a, b) as u32).wrapping_add(c)).spread(UPWARD);
    t.op(523, "v_mad_u32_u24", move |a: u32, b: u32, c: u32| (u24(a, b) as u32).wrapping_add(c)).spread(UPWARD);
    t.op(601, "v_mad_u32_u16", |a: u16, b: u16, c: u32| (u32::from(a) * u32::from(b)).wrapping_add(c)).spread(UPWARD);
    t.op(602, "v_mad_i32_i16", |a: i16, b: i16, c: i32| (i32::from(a) * i32::from(b)).wrapping_add(c)).spread(UPWARD);

    t.op(812, "v_mul_lo_u32", u32::wrapping_mul).spread(UPWARD).rate(Quarter);
    t.op(813, "v_mul_hi_u32", |a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32).rate(Quarter);
    t.op(814, "v_mul_hi_i32", |a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32).rate(Quarter);
    t.op(766, "v_mad_u64_u32", |a: u32, b: u32, c: u64| (u64::from(a) * u64::from(b)).overflowing_add(c))
        .spread(UPWARD)
        .rate(Quarter);
    // The flag is bit 64 of the 65-bit sum.
    t.op(767, "v_mad_i64_i32", |a: i32, b: i32, c: i64| {
        let sum = i128::from(i64::from(a) * i64::from(b)) + i128::from(c);
        (sum as i64, sum < 0)
    })
    .spread(UPWARD)
    .rate(Quarter);
}

/// The opcodes are those of min, max, min3, max3 and med3.
fn ordered<T: Input + Output + Ord + Copy + 'static>(t: &mut Table, ty: &str, opcodes: [u32; 5]) {
    t.op(opcodes[0], &format!("v_min_{ty}"), T::min);
    t.op(opcodes[1], &format!("v_max_{ty}"), T::max);
    t.op(opcodes[2], &format!("v_min3_{ty}"), |a: T, b: T, c: T| a.min(b).min(c));
    t.op(opcodes[3], &format!("v_max3_{ty}"), |a: T, b: T, c: T| a.max(b).max(c));
    t.op(opcodes[4], &format!("v_med3_{ty}"), |a: T, b: T, c: T| a.max(b).min(a.min(b).max(c)));
}

fn extremes(t: &mut Table) {
    ordered::<i32>(t, "i32", [VOP2 + 17, VOP2 + 18, 538, 541, 544]);
    ordered::<u32>(t, "u32", [VOP2 + 19, VOP2 + 20, 539, 542, 545]);
    ordered::<i16>(t, "i16", [780, 778, 586, 589, 592]);
    ordered::<u16>(t, "u16", [779, 777, 587, 590, 593]);
    t.op(610, "v_maxmin_u32", |a: u32, b: u32, c: u32| a.max(b).min(c));
    t.op(611, "v_minmax_u32", |a: u32, b: u32, c: u32| a.min(b).max(c));
    t.op(612, "v_maxmin_i32", |a: i32, b: i32, c: i32| a.max(b).min(c));
    t.op(613, "v_minmax_i32", |a: i32, b: i32, c: i32| a.min(b).max(c));
    t.op(PACKED + 7, "v_pk_max_i16", i16::max);
    t.op(PACKED + 8, "v_pk_min_i16", i16::min);
    t.op(PACKED + 12, "v_pk_max_u16", u16::max);
    t.op(PACKED + 13, "v_pk_min_u16", u16::min);
}

/// A packed opcode is defined by what it does to one half.
fn halves(t: &mut Table) {
    t.op(VOP1 + 28, "v_mov_b16", |a: Bits<u16>| a.0).spread(BITS);
    t.op(VOP1 + 105, "v_not_b16", |a: u16| !a).spread(BITS);
    t.op(VOP1 + 106, "v_cvt_i32_i16", |a: i16| i32::from(a)).spread(BITS);
    t.op(VOP1 + 107, "v_cvt_u32_u16", |a: u16| u32::from(a)).spread(BITS);
    t.op(605, "v_cndmask_b16", |a: Bits<u16>, b: Bits<u16>, f: Flag| if f.0 { b.0 } else { a.0 }).spread(BITS);
    t.op(866, "v_and_b16", |a: u16, b: u16| a & b).spread(BITS);
    t.op(867, "v_or_b16", |a: u16, b: u16| a | b).spread(BITS);
    t.op(868, "v_xor_b16", |a: u16, b: u16| a ^ b).spread(BITS);

    let byte = |x: u32| (x as i16).clamp(0, 255) as u16;
    let short = |x: i32| u32::from(x.clamp(-0x8000, 0x7fff) as u16);
    t.op(VOP1 + 98, "v_sat_pk_u8_i16", move |a: u32| byte(a) | byte(a >> 16) << 8);
    t.op(803, "v_cvt_pk_u16_u32", |a: u32, b: u32| a.min(0xffff) | b.min(0xffff) << 16).spread(Spread::Halves);
    t.op(804, "v_cvt_pk_i16_i32", move |a: i32, b: i32| short(a) | short(b) << 16).spread(Spread::Halves);

    let by_first = Spread::Bits([15, 0, 0]);
    for (opcode, name) in [(824, "v_lshlrev_b16"), (PACKED + 4, "v_pk_lshlrev_b16")] {
        t.op(opcode, name, |n: u16, a: u16| a << (n & 15)).spread(by_first);
    }
    for (opcode, name) in [(825, "v_lshrrev_b16"), (PACKED + 5, "v_pk_lshrrev_b16")] {
        t.op(opcode, name, |n: u16, a: u16| a >> (n & 15)).spread(by_first);
    }
    for (opcode, name) in [(826, "v_ashrrev_i16"), (PACKED + 6, "v_pk_ashrrev_i16")] {
        t.op(opcode, name, |n: u16, a: i16| a >> (n & 15)).spread(by_first);
    }
    for (opcode, name) in [(771, "v_add_nc_u16"), (PACKED + 10, "v_pk_add_u16")] {
        t.op(opcode, name, u16::wrapping_add).saturating(u16::saturating_add).spread(UPWARD);
    }
    for (opcode, name) in [(772, "v_sub_nc_u16"), (PACKED + 11, "v_pk_sub_u16")] {
        t.op(opcode, name, u16::wrapping_sub).saturating(u16::saturating_sub).spread(UPWARD);
    }
    for (opcode, name) in [(781, "v_add_nc_i16"), (PACKED + 2, "v_pk_add_i16")] {
        t.op(opcode, name, u16::wrapping_add).saturating(i16::saturating_add).spread(UPWARD);
    }
    for (opcode, name) in [(782, "v_sub_nc_i16"), (PACKED + 3, "v_pk_sub_i16")] {
        t.op(opcode, name, u16::wrapping_sub).saturating(i16::saturating_sub).spread(UPWARD);
    }
    for (opcode, name) in [(773, "v_mul_lo_u16"), (PACKED + 1, "v_pk_mul_lo_u16")] {
        t.op(opcode, name, u16::wrapping_mul).spread(UPWARD);
    }
    let mad = |a: u16, b: u16, c: u16| a.wrapping_mul(b).wrapping_add(c);
    for (opcode, name) in [(577, "v_mad_u16"), (PACKED + 9, "v_pk_mad_u16")] {
        t.op(opcode, name, mad)
            .saturating(|a: u16, b: u16, c: u16| a.saturating_mul(b).saturating_add(c))
            .spread(UPWARD);
    }
    for (opcode, name) in [(595, "v_mad_i16"), (PACKED, "v_pk_mad_i16")] {
        t.op(opcode, name, mad)
            .saturating(move |a: i16, b: i16, c: i16| short(i32::from(a) * i32::from(b) + i32::from(c)) as u16)
            .spread(UPWARD);
    }
}

/// The dot product of elements of `WIDTH` bits. Bits 0 and 1 of `signs` say which source is signed.
#[inline(always)]
fn dot<const WIDTH: u32>(a: u32, b: u32, signs: u32) -> i32 {
    let element = |x: u32, i: u32, is_signed: bool| {
        signed(x >> (i * WIDTH), WIDTH) & if is_signed { -1 } else { (1 << WIDTH) - 1 }
    };
    let mut sum = 0;
    for i in 0..32 / WIDTH {
        sum += element(a, i, bit(signs, 0)) * element(b, i, bit(signs, 1));
    }
    sum
}

fn dots_of<const WIDTH: u32>(t: &mut Table, opcode: u32, [mixed, unsigned]: [&str; 2]) {
    for signs in 0..4 {
        t.op(opcode + signs * SIGNS, mixed, move |a: u32, b: u32, c: i32| dot::<WIDTH>(a, b, signs).wrapping_add(c))
            .saturating(move |a: u32, b: u32, c: i32| dot::<WIDTH>(a, b, signs).saturating_add(c))
            .spread(UPWARD);
    }
    t.op(opcode + 1, unsigned, |a: u32, b: u32, c: i32| dot::<WIDTH>(a, b, 0).wrapping_add(c))
        .saturating(|a: u32, b: u32, c: u32| (dot::<WIDTH>(a, b, 0) as u32).saturating_add(c))
        .spread(UPWARD);
}

fn dots(t: &mut Table) {
    dots_of::<8>(t, PACKED + 22, ["v_dot4_i32_iu8", "v_dot4_u32_u8"]);
    dots_of::<4>(t, PACKED + 24, ["v_dot8_i32_iu4", "v_dot8_u32_u4"]);
}
