//! Results that clang's kernels cannot reach: modes, modifiers, lane exchanges, bounds and scheduling.

use crate::assembly::Bench;

/// What lane 0 has in v1.
#[track_caller]
fn value(text: &str) -> u32 {
    Bench::new(32).results(text, 1)[0][0]
}

#[track_caller]
fn each_lane(wave_size: u32, text: &str, expected: impl Fn(u32) -> u32) {
    assert_eq!(Bench::new(wave_size).results(text, 1).concat(), Vec::from_iter((0..wave_size).map(expected)), "{text}");
}

#[test]
fn rounding_modes() {
    // Nearest, up, down, toward zero.
    let rounded =
        |text: &str| [0, 5, 10, 15].map(|mode| value(&format!("v_mov_b32 v1, 0; s_round_mode {mode}; {text}")));
    assert_eq!(rounded("v_add_f32 v1, 1.0, 0x30000000"), [0x3f80_0000, 0x3f80_0001, 0x3f80_0000, 0x3f80_0000]);
    assert_eq!(rounded("v_fma_f32 v1, -1.0, 1.0, 0x30000000"), [0xbf80_0000, 0xbf7f_ffff, 0xbf80_0000, 0xbf7f_ffff]);
    assert_eq!(rounded("v_mul_f32 v1, 4.0, 0x7f000000"), [0x7f80_0000, 0x7f80_0000, 0x7f7f_ffff, 0x7f7f_ffff]);
    assert_eq!(rounded("v_sub_f32 v1, 1.0, 1.0"), [0, 0, 1 << 31, 0]);
    assert_eq!(rounded("v_cvt_f32_u32 v1, -1"), [0x4f80_0000, 0x4f80_0000, 0x4f7f_ffff, 0x4f7f_ffff]);
    assert_eq!(rounded("v_cvt_f16_f32 v1.l, 0xbf801800"), [0xbc01, 0xbc00, 0xbc01, 0xbc00]);
    assert_eq!(rounded("v_mov_b32 v2, 1; v_fma_f16 v1.l, v2.l, v2.l, 1.0"), [0x3c00, 0x3c01, 0x3c00, 0x3c00]);
    assert_eq!(rounded("v_add_f64 v[1:2], 1.0, 0xb0000000"), [0, 0, u32::MAX, u32::MAX]);
    assert_eq!(value("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 2, 2), 1; v_add_f32 v1, 1.0, 0x30000000"), 0x3f80_0000);
    assert_eq!(value("v_cvt_pk_rtz_f16_f32 v1, 0x7f000000, -1.0"), 0xbc00_7bff);
}

#[test]
fn a_wave_can_jump_to_a_computed_address() {
    let jump = "s_getpc_b64 s[20:21]; s_add_u32 s20, s20, 16; s_addc_u32 s21, s21, 0; s_setpc_b64 s[20:21]";
    assert_eq!(value(&format!("v_mov_b32 v1, 1; {jump}; v_add_nc_u32 v1, 2, v1; v_add_nc_u32 v1, 4, v1")), 5);
}

#[test]
fn denormal_modes() {
    // Flush both, flush results, flush sources, keep both.
    let modes =
        |text: &str| [0, 5, 10, 15].map(|mode| value(&format!("v_mov_b32 v1, 0; s_denorm_mode {mode}; {text}")));
    assert_eq!(modes("v_mul_f32 v1, 4.0, 0x400000"), [0, 0x100_0000, 0, 0x100_0000]);
    assert_eq!(modes("v_mul_f32 v1, 0.5, 0x800000"), [0, 0, 0x40_0000, 0x40_0000]);
    assert_eq!(modes("v_mul_f16 v1.l, 0.5, 0x400"), [0, 0, 0x200, 0x200]);
    assert_eq!(modes("v_sqrt_f32 v1, 0x400000"), [0; 4]);
    assert_eq!(modes("v_mul_f32 v1, 1.0, 1.0 mul:2"), [2f32, 2.0, 1.0, 1.0].map(f32::to_bits));
}

#[test]
fn transcendentals_can_be_pushed_either_way() {
    let pushed = |text: &str| {
        [-1, 0, 1].map(|bias| {
            let mut bench = Bench::new(32);
            bench.config.transcendental_bias = bias;
            f32::from_bits(bench.results(text, 1)[0][0])
        })
    };
    let third = 1.0 / 3f32;
    assert_eq!(pushed("v_rcp_f32 v1, 3.0"), [third.next_down(), third, third]);
    assert_eq!(pushed("v_exp_f32 v1, 0.5"), [2f32.sqrt(), 2f32.sqrt(), 2f32.sqrt().next_up()]);
    assert_eq!(pushed("v_log_f32 v1, 8.0"), [3.0; 3]);
    assert_eq!(pushed("v_rsq_f32 v1, 4.0"), [0.5; 3]);
    assert_eq!(pushed("v_sin_f32 v1, 100.75"), [-1.0; 3]);
    assert_eq!(pushed("v_cos_f32 v1, -0.25"), [0.0; 3]);
}

#[test]
fn halves_and_modifiers() {
    let with = |text: &str| value(&format!("v_mov_b32 v1, 0x11112222; v_mov_b32 v2, 0x40003c00; {text}"));
    assert_eq!(with("v_add_f16 v1.h, v2.h, v2.l"), 0x4200_2222);
    assert_eq!(with("v_add_f16_e64 v1.l, -v2.h, |v2.l|"), 0x1111_bc00);
    assert_eq!(with("v_mov_b16 v1.h, 0x3c00; v_fmac_f16 v1.h, v2.h, v2.h"), 0x4500_2222);
    assert_eq!(with("v_fmamk_f16 v1.l, v2.l, 0x4400, v2.h"), 0x1111_4600);
    assert_eq!(with("v_pk_add_f16 v1, v2, v2 op_sel:[1,0] op_sel_hi:[0,1] neg_hi:[0,1]"), 0xbc00_4200);
    assert_eq!(with("v_pk_add_f16 v1, v2, 1.0"), 0x4000_4000);
    assert_eq!(with("v_pk_add_u16 v1, v1, 0xf0000001 clamp"), 0xffff_2223);
    assert_eq!(with("v_fma_mix_f32 v1, v2, 4.0, -v2 op_sel:[1,0,0] op_sel_hi:[1,0,1]"), 7f32.to_bits());
    assert_eq!(with("v_fma_mixhi_f16 v1, v2, 4.0, 0 op_sel_hi:[1,0,0]"), 0x4400_2222);
    assert_eq!(with("v_dot2_f32_f16 v1, v2, v2, 1.0 neg_lo:[1,0,0]"), 4f32.to_bits());
    assert_eq!(with("v_swap_b16 v1.l, v2.h"), 0x1111_4000);
    assert_eq!(with("v_dual_mov_b32 v2, v1 :: v_dual_mov_b32 v1, v2"), 0x4000_3c00);
    assert_eq!(value("v_add_f32 v1, 4.0, -1.0 clamp"), 1f32.to_bits());
    assert_eq!(value("v_sub_nc_u32 v1, 1, 2 clamp"), 0);
    assert_eq!(value("v_fract_f32 v1, 0x80800000"), 1f32.next_down().to_bits());
    assert_eq!(value("v_min_f32 v1, 0, 0x80000000"), 1 << 31);
    assert_eq!(value("s_cmp_eq_u32 0, 0; s_and_b32 null, 0, 0; s_cselect_b32 s20, 1, 2; v_mov_b32 v1, s20"), 1);
    assert_eq!(Bench::new(32).results("v_ashrrev_i64 v[1:2], 0, 0x80000000", 2)[0], [1 << 31, u32::MAX]);
}

#[test]
fn lane_exchanges() {
    for wave_size in [32, 64] {
        let dpp = |control: &str, from: fn(u32) -> u32| {
            each_lane(wave_size, &format!("v_mov_b32 v1, 99; v_mov_b32 v1, v0 {control}"), from);
        };
        dpp("quad_perm:[1,0,3,3]", |i| i & !3 | [1, 0, 3, 3][i as usize % 4]);
        dpp("row_shl:2", |i| if i % 16 < 14 { i + 2 } else { 99 });
        dpp("row_shr:1 bound_ctrl:1", |i| if i % 16 > 0 { i - 1 } else { 0 });
        dpp("row_ror:3", |i| i & !15 | ((i + 13) % 16));
        dpp("row_mirror row_mask:0x9 bank_mask:0x2", |i| if matches!(i, 4..8 | 52..56) { i ^ 15 } else { 99 });
        dpp("row_half_mirror", |i| i ^ 7);
        dpp("row_xmask:5", |i| i ^ 5);
        dpp("dpp8:[7,0,1,2,3,4,5,6]", |i| i & !7 | ((i + 7) % 8));
        each_lane(wave_size, "s_mov_b32 s4, 0x76543210; v_permlanex16_b32 v1, v0, s4, s4", |i| (i ^ 16) & !8);
        each_lane(wave_size, "ds_swizzle_b32 v1, v0 offset:swizzle(SWAP,16)", |i| i ^ 16);
        each_lane(wave_size, "ds_swizzle_b32 v1, v0 offset:swizzle(BROADCAST,8,3)", |i| i & !7 | 3);
        each_lane(wave_size, "v_lshlrev_b32 v2, 2, v0; ds_bpermute_b32 v1, v2, v0 offset:20", |i| {
            i & 32 | ((i + 5) % 32)
        });
        each_lane(wave_size, "v_lshlrev_b32 v2, 2, v0; ds_permute_b32 v1, v2, v0 offset:20", |i| {
            i & 32 | ((i + 27) % 32)
        });
    }
    each_lane(64, "v_permlane64_b32 v1, v0", |i| i ^ 32);

    let odd_lanes = |text: &str, read: fn(u32) -> u32| {
        let text = format!("v_mov_b32 v1, 99; s_mov_b32 exec_lo, 0xaaaaaaaa; {text}");
        each_lane(32, &text, |i| if i % 2 == 1 { read(i) } else { 99 });
    };
    odd_lanes("v_mov_b32 v1, v0 row_xmask:1", |_| 99);
    odd_lanes("v_mov_b32 v1, v0 row_xmask:1 fi:1", |i| i ^ 1);
    odd_lanes("ds_swizzle_b32 v1, v0 offset:swizzle(SWAP,1)", |_| 0);
    odd_lanes("v_readfirstlane_b32 s20, v0; v_mov_b32 v1, s20", |_| 1);
    odd_lanes("v_cmp_lt_u32 s20, 3, v0; v_mov_b32 v1, s20", |_| 0xaaaa_aaa0);
}

#[test]
fn buffers_check_each_dword() {
    let loaded = |text: &str| Bench::new(32).results(&format!("s_movk_i32 s2, 24; {text}"), 4).swap_remove(0);
    assert_eq!(loaded("buffer_load_b128 v[1:4], off, s[0:3], 4 offset:12"), [4, 5, 0, 0]);
    assert_eq!(loaded("v_mov_b32 v5, -4; buffer_load_b128 v[1:4], v5, s[0:3], 0 offen offset:8"), [0; 4]);
    assert_eq!(loaded("s_mov_b32 s3, 0; buffer_load_b128 v[1:4], off, s[0:3], 0"), [0; 4]);
    let scalar = "s_buffer_load_b128 s[20:23], s[0:3], 12; s_waitcnt 0
                  v_mov_b32 v1, s20; v_mov_b32 v2, s21; v_mov_b32 v3, s22; v_mov_b32 v4, s23";
    assert_eq!(loaded(scalar), [3, 4, 5, 0]);

    let bench = Bench::new(32);
    let text = "s_movk_i32 s2, 12; v_mov_b32 v1, 77; v_mov_b32 v2, 0
                buffer_atomic_cmpswap_b32 v[1:2], off, s[0:3], 0; buffer_atomic_add_u32 v1, off, s[0:3], 4
                buffer_store_b64 v[1:2], off, s[0:3], 8; buffer_atomic_add_u32 v1, off, s[0:3], 16";
    bench.run(text).unwrap();
    assert_eq!(bench.words()[..5], [77, 1 + 32 * 77, 77, 3, 4]);
}

#[test]
fn ids_and_the_last_wave_of_a_group() {
    let mut bench = Bench::new(32);
    (bench.info.workgroup_size, bench.groups, bench.config.threads) = ([3, 4, 3], [2, 3, 2], 3);
    let text = "v_mov_b32 v1, s16; v_mov_b32 v2, s17; v_mov_b32 v3, s18; s_bfe_u32 s20, s19, 0x50014; v_mov_b32 v4, s20
                .irp i, 0, 1, 2, 3, 4; buffer_atomic_add_u32 v\\i, off, s[0:3], 4 * \\i; .endr";
    let report = bench.run(text).unwrap();
    let local_ids = 36 + (54 << 10) + (36 << 20);
    assert_eq!(bench.words()[..5], [12 * local_ids, 1 + 36 * 6, 2 + 36 * 12, 3 + 36 * 6, 4 + 12 * 4]);
    assert_eq!((report.waves, report.valu, report.salu, report.vmem, report.instructions), (24, 96, 24, 120, 264));
}

#[test]
fn a_spinning_wave_lets_the_others_run_and_seeds_change_their_order() {
    let run = |seed: u64, text: &str| {
        let mut bench = Bench::new(32);
        (bench.info.workgroup_size, bench.config.wave_order_seed) = ([128, 1, 1], seed);
        bench.run(text).unwrap();
        bench.words()[0]
    };
    let count_and_spin = "v_mov_b32 v1, 1; buffer_atomic_add_u32 v1, off, s[0:3], 0
        spin: buffer_load_b32 v2, off, s[0:3], 0 glc; s_waitcnt 0; v_cmp_ne_u32 vcc_lo, 128, v2; s_cbranch_vccnz spin";
    assert_eq!([0, 1].map(|seed| run(seed, count_and_spin)), [128; 2]);
    let last_writer = |seed| run(seed, "buffer_store_b32 v0, off, s[0:3], 0");
    assert_eq!(last_writer(0), 127);
    assert!((1..6).any(|seed| last_writer(seed) != 127));
}

#[test]
fn the_cycle_estimate_rewards_good_schedules() {
    let cycles = |text: &str| Bench::new(32).run(text).unwrap().cycles;
    let [first, second] = [1, 2].map(|reg| format!("buffer_load_b32 v{reg}, off, s[0:3], 0"));
    assert!(
        cycles(&format!("{first}; {second}; s_waitcnt 0")) + 300
            < cycles(&format!("{first}; s_waitcnt 0; {second}; s_waitcnt 0"))
    );
    let pair =
        |between: &str, source: &str| cycles(&format!("v_add_f32 v1, v0, v0; {between}; v_add_f32 v2, {source}, v0"));
    let hint = "s_delay_alu instid0(VALU_DEP_1)";
    assert!(pair("", "v0") < pair(hint, "v1") && pair(hint, "v1") < pair("", "v1"));
    assert_eq!(pair(hint, "v0"), pair(hint, "v1"));
}

#[test]
fn scalar_floats() {
    let mut bench = Bench::new(32);
    bench.info.chip = wavejit_sim::Chip::named("gfx1150").unwrap();
    // s4 is 2.5, and the halves of s5 are 1.5 and -3.
    bench.sgprs[..2].copy_from_slice(&[2.5f32.to_bits(), 0xc200_3e00]);
    for (text, expected) in [
        ("s_sub_f32 s20, s4, 4.0", (-1.5f32).to_bits()),
        ("s_fmamk_f32 s20, s4, 0x40400000, 1.0", 8.5f32.to_bits()),
        ("s_fmaak_f32 s20, s4, 2.0, 0x40400000", 8f32.to_bits()),
        ("s_mov_b32 s20, 1.0; s_fmac_f32 s20, s4, s4", 7.25f32.to_bits()),
        ("s_cvt_i32_f32 s20, s4", 2),
        ("s_cvt_hi_f32_f16 s20, s5", (-3f32).to_bits()),
        ("s_mul_f16 s20, s5, 2.0", 0x4200),
        ("s_cmp_gt_f32 s4, 2.0; s_cselect_b32 s20, 7, 9", 7),
        ("s_cmp_gt_f16 s5, 2.0; s_cselect_b32 s20, 7, 9", 9),
    ] {
        assert_eq!(bench.results(&format!("{text}; v_mov_b32 v1, s20"), 1)[0], [expected], "{text}");
    }
}
