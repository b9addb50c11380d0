//! Scalar loads of the dword in which an allocation ends.

use wavejit_sim::FaultKind::{self, Access, Poison};

use crate::assembly::{BUFFER_BYTES, Bench, RAW_BUFFER};
use crate::tools::expect_fault;

/// Each puts the allocation's second dword in s21.
const LOADS: [&str; 4] = [
    "s_load_b32 s21, s[4:5], 4",
    "s_load_b64 s[20:21], s[4:5]",
    "s_buffer_load_b32 s21, s[4:7], 4",
    "s_mov_b32 s6, 8; s_buffer_load_b128 s[20:23], s[4:7]",
];

/// s[4:7] describes an allocation of the bytes 1 to `bytes`, and claims that it is longer.
fn bench_with(bytes: u8) -> Bench {
    let mut bench = Bench::new(32);
    bench.config.check_undefined = false;
    let address = bench.memory.allocate(&Vec::from_iter(1..=bytes));
    bench.sgprs[..4].copy_from_slice(&[address as u32, (address >> 32) as u32, BUFFER_BYTES, RAW_BUFFER]);
    bench
}

#[track_caller]
fn check(bytes: u8, kind: FaultKind, mnemonic: &str, text: &str) {
    let bench = bench_with(bytes);
    expect_fault(kind, mnemonic, "", text, |text| bench.run(text));
}

#[test]
fn the_bytes_inside_can_be_masked_and_shifted_out() {
    let extract = "s_and_b32 s24, s21, 0xffff; s_bfe_u32 s25, s21, 0x80008
                   s_lshr_b32 s26, s21, 8; s_and_b32 s26, s26, 0xff; s_lshl_b32 s27, s21, 16; s_lshr_b32 s27, s27, 16
                   v_mov_b32 v1, s24; v_mov_b32 v2, s25; v_mov_b32 v3, s26; v_mov_b32 v4, s27";
    for load in LOADS {
        let results = bench_with(6).results(&format!("{load}; s_waitcnt 0; {extract}"), 4);
        assert_eq!(results[0], [0x0605, 6, 6, 0x0605], "{load}");
    }
}

#[test]
fn the_other_dwords_and_the_descriptors_bound_are_as_usual() {
    let loaded = |bound: u32| {
        let text = format!(
            "s_mov_b32 s6, {bound}; s_buffer_load_b128 s[20:23], s[4:7]; s_waitcnt 0; s_and_b32 s21, s21, 0xffffff
             v_mov_b32 v1, s20; v_mov_b32 v2, s21; v_mov_b32 v3, s22; v_mov_b32 v4, s23"
        );
        bench_with(7).results(&text, 4).swap_remove(0)
    };
    assert_eq!(loaded(8), [0x0403_0201, 0x07_0605, 0, 0]);
    assert_eq!(loaded(4), [0x0403_0201, 0, 0, 0]);
}

#[test]
fn the_bytes_past_the_end_are_poison() {
    let store = "v_mov_b32 v1, s21; buffer_store_b32 v1, off, s[0:3], 0";
    for (load, bytes) in LOADS.into_iter().zip([5, 6, 7, 5]) {
        let inside = (1u32 << (8 * (bytes - 4))) - 1;
        let text = format!("{load}; s_waitcnt 0; s_and_b32 s21, s21, {{{}|{inside}}}; {store}", inside + 1);
        check(bytes, Poison, "buffer_store_b32", &text);
    }
    let byte = format!("{}; s_waitcnt 0; s_bfe_u32 s21, s21, {{0x80010|0x80008}}", LOADS[0]);
    check(6, Poison, "s_load_b32", &format!("{byte}; s_load_b32 s22, s[0:1], s21"));
    check(6, Poison, "s_cbranch_scc1", &format!("{byte}; s_cmp_lt_i32 s21, 1; s_cbranch_scc1 0"));
}

#[test]
fn a_dword_that_starts_outside_faults_and_vector_accesses_are_exact() {
    check(6, Access, "s_load_b32", "s_load_b32 s20, s[4:5], {8|4}");
    check(4, Access, "s_load_b32", "s_load_b32 s20, s[4:5], {4|0}");
    check(6, Access, "s_load_b64", "s_load_b64 s[20:21], s[4:5], {4|0}");
    check(6, Access, "s_buffer_load_b128", "s_mov_b32 s6, {12|8}; s_buffer_load_b128 s[20:23], s[4:7]");
    check(6, Access, "global_load_b32", "v_mov_b32 v4, 0; global_load_b32 v1, v4, s[4:5] offset:{4|0}");
    check(6, Access, "buffer_load_b32", "buffer_load_{b32|u16} v1, off, s[4:7], 0 offset:4");
}
