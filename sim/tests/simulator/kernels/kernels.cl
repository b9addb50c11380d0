// Each invocation has three operands in `in`, and leaves one result in `out`.

#include "portable.h"

#define ID (GROUP_ID * GROUP_SIZE + LOCAL_ID)
#define AS(type, value) ON_GPU(__builtin_astype(value, type), ({ __auto_type from = value; *(type *)&from; }))
#define OPERANDS(type, index) \
  type a = *(GLOBAL type *)&in[3 * (index)], b = *(GLOBAL type *)&in[3 * (index) + 1], c = *(GLOBAL type *)&in[3 * (index) + 2]
#define MIN __builtin_elementwise_min
#define MAX __builtin_elementwise_max
#define INLINE static inline __attribute__((always_inline))

// Machines differ in which NaN they make.
INLINE u64 bits16(f16 x) { return x == x ? AS(u16, x) : 1; }
INLINE u64 bits32(f32 x) { return x == x ? AS(u32, x) : 1; }
INLINE u64 bits64(f64 x) { return x == x ? AS(u64, x) : 1; }
INLINE u64 bits16x2(f16x2 x) { return bits16(x.x) | bits16(x.y) << 16; }
INLINE u64 mix(u64 a, u64 b) { return a * 0x9e3779b97f4a7c15 + b; }

#define VECTOR(name, type, result) \
  KERNEL(name) { OPERANDS(type, ID); out[ID] = (result); }

// The second kernel's operands are the same for the whole workgroup, so it runs on the SALU.
#define BOTH(name, type, result) \
  VECTOR(name, type, result) \
  KERNEL(name##_uniform) { \
    u64 sum = 0; \
    _Pragma("nounroll") for (u32 i = 0; i < 16; i++) { OPERANDS(type, GROUP_ID * GROUP_SIZE + i); sum = mix(sum, (result)); } \
    out[ID] = sum; \
  }

#define COMPARISONS ((a < b) | (a <= c) << 1 | (b == c) << 2 | (a != b) << 3 | (b > c) << 4 | (c >= a) << 5)

#define INTEGERS(U, I, width) \
  BOTH(sums_##U, U, mix((U)(a + b), (U)(a - c)) + (U)(a * b + c)) \
  BOTH(logic_##U, U, mix((U)(a & b | ~a & c), (U)(a ^ b ^ c)) + (U)(~(a ^ b) | c)) \
  BOTH(shifts_##U, U, mix((U)(a << b % width), a >> c % width) + (U)((I)a >> b % width) + (U)(a << 3 | a >> (width - 3))) \
  BOTH(divide_##U, U, b ? mix(a / b, a % b) + c / 7 : 0) \
  BOTH(divide_##I, I, b && b != -1 ? mix(a / b, a % b) + c / 7 : 0) \
  BOTH(order_##U, U, mix(COMPARISONS, MIN(a, b)) + MAX(MAX(a, b), c) + __builtin_elementwise_sub_sat(a, b)) \
  BOTH(order_##I, I, mix(COMPARISONS, MAX(MIN(a, b), c)) + __builtin_elementwise_add_sat(a, b) + (a < 0 ? -(U)a : a))

INTEGERS(u32, i32, 32)
INTEGERS(u64, i64, 64)
INTEGERS(u16, i16, 16)
VECTOR(bytes, i8, mix((i8)(a * b), (u8)a >> (c & 7)) + MAX(a, c))
BOTH(counts, u32, mix(__builtin_popcount(a), b ? __builtin_clz(b) : 32) + mix(c ? __builtin_ctz(c) : 32, __builtin_bitreverse32(a)))
BOTH(counts_wide, u64, mix(__builtin_popcountl(a), b ? __builtin_clzl(b) : 64) + mix(c ? __builtin_ctzl(c) : 64, __builtin_bswap64(a)))
BOTH(fields, u32, mix(a >> 5 & 0x3ff, (i32)(b << 7) >> 20) + mix(a & 0xffff | b << 16, (a << 2) + c) + (i8)c + (i16)b)
BOTH(high_products, u32, mix((u64)a * b >> 32, (i64)(i32)a * (i32)c >> 32) + (i64)(i32)b * (i32)c)
VECTOR(short_products, u32, mix((a & 0xffffff) * (b & 0xffffff) + c, (i64)((i32)a >> 8) * ((i32)b >> 8)))
VECTOR(packed_unsigned, u16x2, mix(AS(u32, a * b + c), AS(u32, MIN(a, b.yx) - (c >> (b & (u16)15)))))
VECTOR(packed_signed, i16x2, mix(AS(u32, __builtin_elementwise_sub_sat(a, b)), AS(u32, MAX(a, c) >> (i16)3)))

// Adding zero hides which zero a minimum picks, and doubling quiets a signalling NaN. A divisor's mantissa is never
// all ones: the last bit of that quotient depends on which way the reciprocal's estimate errs.
#define FLOATS(F, bits, f, I) \
  VECTOR(arithmetic_##F, F, mix(mix(bits(a + b), bits(a - c)), bits(-a * __builtin_fabs##f(b)))) \
  VECTOR(divide_##F, F, bits(a / AS(F, (I)(AS(I, b) & ~8)))) \
  VECTOR(root_##F, F, bits((F)__builtin_sqrt##f(a))) \
  VECTOR(order_##F, F, COMPARISONS | !(a < c) << 6 | __builtin_isnan(a) << 7 | __builtin_isnormal(b) << 8 | !!__builtin_isinf(c) << 9) \
  VECTOR(extremes_##F, F, bits((F)__builtin_fmax##f(__builtin_fmin##f(a + a, b + b), c + c) + (F)0)) \
  VECTOR(round_##F, F, mix(mix(bits(__builtin_floor##f(a)), bits(__builtin_ceil##f(b))), mix(bits(__builtin_rint##f(c)), bits(__builtin_trunc##f(a))))) \
  VECTOR(to_integer_##F, F, __builtin_fabs##f(a) < 30000 ? mix((I)a, (u32)__builtin_fabs##f(a)) : 0) \
  VECTOR(from_integer_##F, I, mix(bits(a), bits((u32)b)))

FLOATS(f32, bits32, f, i32)
FLOATS(f64, bits64, , i64)
FLOATS(f16, bits16, f, i16)
VECTOR(fused_f32, f32, mix(bits32(__builtin_fmaf(a, b, c)), bits32(__builtin_fmaf(a, 1.7f, b))) + bits32(__builtin_fmaf(b, c, 9.1f)))
VECTOR(fused_f64, f64, bits64(__builtin_fma(a, b, -c)))
VECTOR(fused_f16, f16, bits16(ON_GPU(__builtin_fmaf16(a, b, c), (f16)__builtin_fma(a, b, c))))
VECTOR(mixed, f16x2, mix(bits32(__builtin_fmaf(a.x, b.y, c.y)), bits32(__builtin_fmaf(a.y, 3.0f, -(f32)b.x))))
VECTOR(packed_f16, f16x2, mix(bits16x2(a * b.yx), bits16x2(a - c)))
VECTOR(convert, u64, mix(bits32(AS(f64, a)), bits16(AS(f32, (u32)b))) + mix(bits64(AS(f32, (u32)c)), bits32((u8)(a >> 8))))
VECTOR(scale, u64, mix(bits32(__builtin_ldexpf(AS(f32, (u32)a), (i8)b)), bits64(__builtin_ldexp(AS(f64, a), (i16)c / 16))))

INLINE u64 split(f32 x) {
  i32 exponent = ON_GPU(__builtin_amdgcn_frexp_expf(x), 0);
  f32 mantissa = ON_GPU(__builtin_amdgcn_frexp_mantf(x), __builtin_frexpf(x, &exponent));
  return mix(bits32(mantissa), exponent);
}
VECTOR(parts, f32, split(a))

#define BYTE_DOT(A, B) ((A)a * (B)b + (A)(a >> 8) * (B)(b >> 8) + (A)(a >> 16) * (B)(b >> 16) + (A)(a >> 24) * (B)(b >> 24) + c)
VECTOR(dots, u32,
       mix((u32)ON_GPU(__builtin_amdgcn_sudot4(1, a, 0, b, c, 0), BYTE_DOT(i8, u8)), ON_GPU(__builtin_amdgcn_udot4(a, b, c, 0), BYTE_DOT(u8, u8))))

KERNEL(branches) {
  OPERANDS(u32, ID);
  u32 sum = 0;
  for (u32 i = 0; i < (a >> 7) % 23; i++) {
    if ((b >> i & 7) == 3) continue;
    switch ((c >> i) % 5) {
    case 0: sum += in[i];
    case 1: sum ^= b; break;
    case 2: for (u32 x = sum % 97 + 1; x != 1 && sum % 13; sum++) x = x % 2 ? 3 * x + 1 : x / 2; break;
    case 3: if (sum % 3 == 1) return;
    }
    if (sum % 11 == 7) break;
  }
  out[ID] = sum;
}

TABLE u16 primes[16] = {2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53};
BOTH(table, u32, primes[a % 16] * primes[b >> 28])

KERNEL(private_arrays) {
  OPERANDS(u32, ID);
  volatile u32 words[40];
  volatile i8 bytes[40];
  for (u32 i = 0; i < 40; i++) words[i] = a * i, bytes[i] = b + i;
  words[b % 40] = c;
  out[ID] = mix(words[c % 40], bytes[a % 40]);
}

KERNEL(indexed_registers) {
  u32x16 values = ((GLOBAL u32x16 *)in)[LOCAL_ID];
  values[in[GROUP_ID] % 13] = 5;
  out[ID] = values[GROUP_ID % 16];
}

KERNEL(narrow_memory) {
  GLOBAL i8 *bytes = (GLOBAL i8 *)&in[3 * ID];
  u16x2 pair = {((GLOBAL u16 *)bytes)[5], ((GLOBAL u16 *)bytes)[1]};
  pair *= (u16)3;
  ((GLOBAL volatile i16 *)&out[ID])[0] = bytes[3];
  ((GLOBAL volatile u16 *)&out[ID])[1] = pair.y;
  ((GLOBAL volatile u8 *)&out[ID])[5] = pair.x + (u8)bytes[17];
}

KERNEL(shared_memory) {
  SHARED u32x4 quads[GROUP_SIZE];
  SHARED u64 longs[GROUP_SIZE];
  SHARED u32 words[2 * GROUP_SIZE];
  SHARED i16 shorts[GROUP_SIZE];
  SHARED u8 bytes[GROUP_SIZE];
  OPERANDS(u64, ID);
  u32 me = LOCAL_ID, other = (a >> 20) % GROUP_SIZE;
  quads[me] = (u32x4){a, b, c, me}, longs[me] = b, shorts[me] = c >> 16, bytes[me] = a;
  words[me] = c, words[me + GROUP_SIZE] = a;
  BARRIER();
  u32x4 quad = quads[other];
  out[ID] = mix(mix(quad.x ^ quad.y + quad.z ^ quad.w, longs[other]), words[other] - words[other + 3]) + shorts[other] * bytes[127 - me];
  BARRIER();
}

#define ATOMICS(cells) \
  __atomic_fetch_add(&cells[0], a, __ATOMIC_RELAXED); \
  __atomic_fetch_sub(&cells[1], b, __ATOMIC_RELAXED); \
  __atomic_fetch_xor(&cells[2], c, __ATOMIC_RELAXED); \
  __atomic_fetch_max(&cells[3], a, __ATOMIC_RELAXED); \
  __atomic_fetch_min((__typeof__(&cells[0]))&cells[4], b | 64, __ATOMIC_RELAXED); \
  __atomic_fetch_or(&cells[5], a & b & c, __ATOMIC_RELAXED); \
  __atomic_fetch_add(&cells[6], __atomic_exchange_n(&cells[7], 1, __ATOMIC_RELAXED), __ATOMIC_RELAXED); \
  for (__typeof__(a) old = 0; !__atomic_compare_exchange_n(&cells[8], &old, old + c, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED);)

#define ATOMIC_KERNELS(type) \
  KERNEL(global_atomics_##type) { \
    OPERANDS(type, ID); \
    GLOBAL type *cells = (GLOBAL type *)&out[LOCAL_ID * 16]; \
    ATOMICS(cells); \
  } \
  KERNEL(shared_atomics_##type) { \
    SHARED type cells[GROUP_SIZE]; \
    OPERANDS(type, ID); \
    cells[LOCAL_ID] = 1000; \
    BARRIER(); \
    ATOMICS((cells + LOCAL_ID % 8 * 16)); \
    BARRIER(); \
    out[ID] = cells[LOCAL_ID]; \
  }

ATOMIC_KERNELS(u32)
ATOMIC_KERNELS(i64)

// On the host, another lane's operand is read from the input.
#define LANE (LOCAL_ID % WAVE)
#define OF_LANE(lane) ((u32)in[3 * (ID - LANE + (lane))])

INLINE u64 ballot(GLOBAL const u64 *in) {
  u64 mask = 0;
  for (u32 lane = 0; lane < WAVE; lane++) mask |= (u64)(OF_LANE(lane) >> 31) << lane;
  return mask;
}

#if WAVE == 64
#define BALLOT __builtin_amdgcn_ballot_w64
#else
#define BALLOT __builtin_amdgcn_ballot_w32
#endif

VECTOR(vote, u32, ON_GPU(BALLOT(a >> 31), ballot(in)))
VECTOR(lane_index, u32, a + ON_GPU(__builtin_amdgcn_mbcnt_hi(~0, __builtin_amdgcn_mbcnt_lo(~0, 0)), LANE))
VECTOR(broadcast, u32, (u32)ON_GPU(__builtin_amdgcn_readlane(a, WAVE - 3), OF_LANE(WAVE - 3)))
VECTOR(shuffle, u32, (u32)ON_GPU(__builtin_amdgcn_ds_bpermute(b % 32 * 4, a), OF_LANE(LANE & 32 | b % 32)))
VECTOR(neighbour, u32, b + ON_GPU(__builtin_amdgcn_update_dpp(0, a, 0x112, 15, 15, 1), LANE % 16 < 2 ? 0 : OF_LANE(LANE - 2)))
