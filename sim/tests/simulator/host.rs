//! What the simulator takes from its host, and what it must not.

use std::arch::asm;

use crate::assembly::{Bench, RAW_BUFFER};
use crate::tools::to_bytes;

fn swap_mxcsr(new: u32) -> u32 {
    let mut old = 0;
    // SAFETY: the test does no floating-point arithmetic of its own.
    unsafe { asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut old, in(reg) &new) };
    old
}

#[test]
fn the_callers_floating_point_state_changes_nothing() {
    // Flushes denormals, rounds down and traps on everything.
    const HOSTILE: u32 = 0xa040;
    let mut bench = Bench::new(32);
    (bench.groups, bench.config.threads) = ([64, 1, 1], 4);
    let text =
        "v_mov_b32 v4, 4; v_mul_f32 v1, 0.5, v4; v_rcp_f32 v2, 0; v_mov_b32 v3, 0.15915494; v_cvt_f32_u32 v4, -1";
    let own = swap_mxcsr(HOSTILE);
    let lanes = bench.results(text, 4);
    assert_eq!(swap_mxcsr(own), HOSTILE);
    assert_eq!(lanes[0], [2, 0x7f80_0000, 0x3e22_f983, 0x4f80_0000]);
}

#[test]
fn descriptors_reach_the_upper_half_of_the_address_space() {
    let (mut bench, address) = (Bench::new(32), 0xffff_8000_1234_5600_u64);
    bench.memory.allocate_at(address, &to_bytes(&[11, 12, 13]));
    bench.sgprs[..4].copy_from_slice(&[address as u32, 0x8000, 12, RAW_BUFFER]);
    bench.sgprs[4..8].copy_from_slice(&[(address >> 8) as u32, 0x80 | 20 << 20 | 3 << 30, 0, 0xfac | 8 << 28]);
    let text = "buffer_load_b32 v1, off, s[4:7], 0; s_mov_b64 s[12:13], 0; s_mov_b64 s[14:15], 0
                v_mov_b32 v4, 1; image_load v2, v4, s[8:15] dmask:1 dim:1D
                s_mov_b32 s20, s4; s_movk_i32 s21, 0x8000; s_load_b32 s22, s[20:21], 8; s_waitcnt 0; v_mov_b32 v3, s22";
    assert_eq!(bench.results(text, 3)[0], [11, 12, 13]);
}

#[test]
fn both_clocks_advance() {
    let cycles = |reg: u32| format!("s_getreg_b32 s{reg}, hwreg(HW_REG_SHADER_CYCLES, 0, 20)");
    let time = |reg: u32| format!("s_sendmsg_rtn_b64 s[{reg}:{}], sendmsg(MSG_RTN_GET_REALTIME)", reg + 1);
    let text = format!(
        "{}; {}; .rept 100; v_mov_b32 v1, 0; .endr; {}; {}; s_waitcnt lgkmcnt(0)
         s_sub_u32 s21, s21, s20; s_sub_u32 s24, s24, s22; v_mov_b32 v1, s21; v_mov_b32 v2, s24",
        time(22),
        cycles(20),
        cycles(21),
        time(24)
    );
    let lane = &Bench::new(32).results(&text, 2)[0];
    assert!(lane[0] == 101 && lane[1] > 0, "{lane:?}");
    assert!(Bench::new(32).run(&format!("{}; s_mov_b32 s20, s22", time(22))).unwrap_err().detail.contains("loading"));
}
