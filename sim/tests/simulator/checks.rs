//! Each rule, on a snippet that breaks it and on the nearest one that does not.

use wavejit_sim::FaultKind::{self, *};
use wavejit_sim::{Chip, Dispatch, FragmentShader, Program, ProgramInfo, VertexShader};

use crate::assembly::{Bench, assemble};
use crate::stages::{FragmentBench, VertexBench};
use crate::tools::{expect_fault, to_bytes};

#[track_caller]
fn check_on(bench: &Bench, kind: FaultKind, mnemonic: &str, detail: &str, text: &str) {
    expect_fault(kind, mnemonic, detail, text, |text| bench.run(text));
}

#[track_caller]
fn check(kind: FaultKind, mnemonic: &str, text: &str) {
    check_on(&Bench::new(32), kind, mnemonic, "", text);
}

#[track_caller]
fn hazard(wave_size: u32, name: &str, mnemonic: &str, text: &str) {
    check_on(&Bench::new(wave_size), Hazard, mnemonic, name, text);
}

const ZERO: &str = "v_mov_b32 v4, 0";
const STORE: &str = "buffer_store_b32 v1, off, s[0:3], 0";

#[test]
fn a_fault_names_its_instruction_and_the_load_that_it_missed() {
    let fault = Bench::new(32).run("s_nop 0; s_load_b32 s20, s[0:1]; s_mov_b32 s21, s20").unwrap_err();
    assert_eq!(
        fault.to_string(),
        "s_mov_b32 at 0xc: missing or weak wait: it reads s20, which s_load_b32 at 0x4 is still loading \
         (workgroup [0, 0, 0], wave 0)"
    );
}

#[test]
fn waits() {
    let load = |reg: u32| format!("buffer_load_b32 v{reg}, off, s[0:3], 0");
    let (one, two) = (load(1), load(2));
    check(Wait, "v_mov_b32", &format!("{one}; {{|s_waitcnt vmcnt(0)}}; v_mov_b32 v3, v1"));
    check(Wait, "v_mov_b32", &format!("{one}; s_waitcnt {{lgkmcnt|vmcnt}}(0); v_mov_b32 v1, 0"));
    check(Wait, "v_mov_b32", &format!("{one}; {two}; s_waitcnt vmcnt(1); v_mov_b32 v3, {{v2|v1}}"));
    // A store does not push a load through its counter.
    check(
        Wait,
        "v_mov_b32",
        &format!("{one}; buffer_store_b32 v0, off, s[0:3], 0; s_waitcnt vmcnt({{1|0}}); v_mov_b32 v3, v1"),
    );
    // A load may overwrite a load, but then the later one counts.
    check(Wait, "v_mov_b32", &format!("{one}; {one}; s_waitcnt vmcnt({{1|0}}); v_mov_b32 v3, v1"));
    check(Wait, "ds_load_b32", &format!("{ZERO}; {one}; ds_load_b32 {{v1|v2}}, v4"));
    check(Wait, "image_sample_lz", &format!("{one}; image_sample_lz {{v1|v2}}, v0, s[4:11], s[12:15] dmask:1 dim:1D"));
    // The whole register is owned: the other half, and inactive lanes.
    check(Wait, "v_mov_b16", "buffer_load_d16_b16 v1, off, s[0:3], 0; v_mov_b16 {v1|v2}.h, 0");
    check(Wait, "v_mov_b32", &format!("s_mov_b32 exec_lo, 0; {one}; s_mov_b32 exec_lo, -1; v_mov_b32 {{v1|v2}}, 0"));

    check(
        Wait,
        "s_mov_b32",
        "s_load_b32 s20, s[0:1]; s_load_b32 s21, s[0:1]; s_waitcnt lgkmcnt({1|0}); s_mov_b32 s22, s20",
    );
    let lds = format!("{ZERO}; ds_load_b32 v1, v4");
    check(
        Wait,
        "v_mov_b32",
        &format!("{lds}; {{s_load_b32 s20, s[0:1]|ds_store_b32 v4, v4}}; s_waitcnt lgkmcnt(1); v_mov_b32 v2, v1"),
    );
    let mixed = format!("s_load_b32 s20, s[0:1]; {lds}; ds_load_b32 v2, v4; s_waitcnt lgkmcnt(1)");
    check(Wait, "v_mov_b32", &format!("{mixed}; v_mov_b32 v3, {{s20|v1}}"));
    check(Wait, "v_mov_b32", "ds_bpermute_b32 v1, v0, v0; {|s_waitcnt lgkmcnt(0)}; v_mov_b32 v2, v1");
}

#[test]
fn sampled_and_plain_loads_keep_their_order_only_with_mem_ordered() {
    let text = "buffer_load_b32 v1, off, s[0:3], 0; image_sample_lz v2, v0, s[4:11], s[12:15] dmask:1 dim:1D
                s_waitcnt vmcnt(1); v_mov_b32 v3, v1";
    let mut bench = Bench::new(32);
    assert!(bench.run(text).is_ok());
    bench.info.rsrc[0] &= !(1 << 30);
    assert_eq!(bench.run(text).unwrap_err().kind, Wait);
}

#[test]
fn stores_must_be_waited_for_before_a_barrier_if_another_wave_reads_them() {
    let mut bench = Bench::new(32);
    bench.info.workgroup_size = [64, 1, 1];
    let addresses = "v_lshlrev_b32 v4, 2, v0; v_xor_b32 v5, 128, v4";
    let lds = "ds_store_b32 v4, v0; {|s_waitcnt lgkmcnt(0)}; s_barrier; ds_load_b32 v1, v5";
    check_on(&bench, Wait, "ds_load_b32", "barrier", &format!("{addresses}; {lds}"));
    let own = "ds_store_b32 v4, v0; s_barrier; ds_load_b32 v1, {v5|v4}";
    check_on(&bench, Wait, "ds_load_b32", "barrier", &format!("{addresses}; {own}"));
    let global = "global_store_b32 v4, v0, s[0:1]; {s_waitcnt 0|s_waitcnt_vscnt null, 0}; s_barrier
                  global_load_b32 v1, v5, s[0:1] glc";
    check_on(&bench, Wait, "global_load_b32", "barrier", &format!("{addresses}; {global}"));
    let cached = "global_store_b32 v4, v0, s[0:1]; s_waitcnt_vscnt null, 0
                  {buffer_gl0_inv; s_barrier|s_barrier; buffer_gl0_inv}; global_load_b32 v1, v5, s[0:1]";
    check_on(&bench, Wait, "global_load_b32", "buffer_gl0_inv", &format!("{addresses}; {cached}"));
}

#[test]
fn trans_use() {
    for wave_size in [32, 64] {
        let check = |between: &str| {
            hazard(wave_size, "trans use", "v_add_f32", &format!("v_exp_f32 v1, v0; {between}; v_add_f32 v2, v1, v0"))
        };
        check("{s_delay_alu instid0(TRANS32_DEP_1)|s_waitcnt_depctr 0x0fff}");
        check("s_waitcnt_depctr {0x1fff|0x0fff}");
        check(".rept {5|6}; v_mov_b32 v3, 0; .endr");
        check(".rept {1|2}; v_log_f32 v3, v0; .endr");
        check("{s_load_b32 s20, s[0:1]|ds_swizzle_b32 v3, v0}");
        check("s_branch next; s_waitcnt_depctr 0x0fff; next: {|s_waitcnt_depctr 0x0fff}");
    }
}

#[test]
fn partial_forwarding() {
    let text = |first: &str, second: &str| {
        format!("v_mov_b32 v1, 0; {first}; s_mov_b64 exec, -1; v_mov_b32 v2, 0; {second}; v_add_nc_u32 v3, v1, v2")
    };
    let check = |text: &str| hazard(64, "partial forwarding", "v_add_nc_u32", text);
    check(&text("", "{|s_waitcnt_depctr 0x0fff}"));
    check(&text(".rept {2|3}; v_mov_b32 v5, 0; .endr", ""));
    check(&text("v_mov_b32 v5, 0; v_mov_b32 v5, 0", ".rept {4|5}; v_mov_b32 v5, 0; .endr"));
    check(&text("", "").replace("exec", "{exec|s[20:21]}"));
    assert!(Bench::new(32).run(&text("", "").replace("b64 exec", "b32 exec_lo")).is_ok());
}

#[test]
fn mask_write() {
    let check = |mnemonic: &str, mask: &str, rest: &str| {
        let text = format!("s_mov_b64 {mask}, 5; v_cndmask_b32 v1, 0, 1, {mask}; .rept 20; v_nop; .endr; {rest}");
        hazard(64, "mask write", mnemonic, &text);
    };
    check("s_mov_b32", "s[20:21]", "s_mov_b32 s21, 0; s_waitcnt_depctr {0xf1fd|0xfffe}; s_mov_b32 s22, s21");
    check("v_mov_b32", "s[20:21]", "v_cmp_eq_u32 s[20:21], 0, v0; s_waitcnt_depctr {0xfffc|0xf1ff}; v_mov_b32 v1, s20");
    check("s_cbranch_vccz", "vcc", "v_cmp_eq_u32 vcc, 0, v0; s_waitcnt_depctr {0xf1fe|0xfffd}; s_cbranch_vccz 0");
    check("s_mov_b32", "s[20:21]", "s_mov_b64 {s[20:21]|s[22:23]}, 0; s_mov_b32 s24, s20");
    check("s_mov_b32", "s[20:21]", "v_mov_b32 v1, {0|s4}; s_mov_b64 s[20:21], 0; s_mov_b32 s24, s20");
}

#[test]
fn other_hazards() {
    let permlane = "v_cmpx_ne_u32 0, v0; {v_nop|v_mov_b32 v0, v0}; v_permlanex16_b32 v1, v0, 0, 0";
    hazard(32, "cmpx", "v_permlanex16_b32", permlane);
    hazard(64, "cmpx", "v_permlane64_b32", "v_cmpx_ne_u32 0, v0; {s_nop 0|v_mov_b32 v0, v0}; v_permlane64_b32 v1, v0");
    hazard(32, "mad forwarding", "v_mad_u64_u32", "v_mad_u64_u32 v[2:3], null, v0, {v3|v4}, 0");
    hazard(64, "two passes", "v_cmp_eq_u32", "v_cmp_eq_u32 s[4:5], {s4|s6}, v0");
    hazard(
        32,
        "scratch carry",
        "scratch_load_b32",
        "v_mov_b32 v4, {2; s_mov_b32 s4, 2|4}; scratch_load_b32 v1, v4, s4",
    );
    hazard(32, "one half", "v_dual_cndmask_b32", ".long {0xca500004|0xca500104}, 0x02020105");
    hazard(32, "long clause", "s_clause", "s_clause {32|31}");
    let release = "s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)";
    hazard(32, "release", "s_sendmsg", &format!("{{|s_nop 0}}; {release}"));
    hazard(
        32,
        "release",
        "s_sendmsg",
        &format!("scratch_store_b32 off, v0, off; {{|s_waitcnt_vscnt null, 0}}; s_nop 0; {release}"),
    );
}

#[test]
fn chips_differ_in_hazards_and_registers() {
    let runs = |name: &str, rsrc2: u32, text: &str| {
        let mut bench = Bench::new(32);
        (bench.info.chip, bench.info.rsrc[1]) = (Chip::named(name).unwrap(), rsrc2);
        bench.run(text).is_ok()
    };
    let chips = ["gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151"];
    assert_eq!(chips.map(|chip| runs(chip, 2 << 1, "")), [false, true, false, true, true, true]);
    for text in ["v_exp_f32 v1, v0; v_add_f32 v2, v1, v0", "v_mad_u64_u32 v[2:3], null, v0, v3, 0"] {
        assert_eq!(chips.map(|chip| runs(chip, 16 << 1, text)), [false, false, false, false, true, true]);
    }
    // 32 waves of 192 VGPRs.
    let big = ProgramInfo { rsrc: [23 | 1 << 29, 0, 0], workgroup_size: [1024, 1, 1], ..Bench::new(32).info };
    let fits = |name: &str| Program::new(&[], ProgramInfo { chip: Chip::named(name).unwrap(), ..big }).is_ok();
    assert_eq!(chips.map(fits), [true, true, false, false, false, true]);
}

#[test]
fn poison_faults_where_it_matters() {
    check(Poison, "buffer_store_b32", &format!("v_add_f32 v1, {{v2|v0}}, v0; {STORE}"));
    check(
        Poison,
        "buffer_store_b32",
        &format!("s_mov_b32 exec_lo, {{-2|-1}}; v_mov_b32 v1, 0; s_mov_b32 exec_lo, -1; {STORE}"),
    );
    check(Poison, "buffer_load_b32", "v_and_b32 v2, {4|0}, v2; buffer_load_b32 v1, v2, s[0:3], 0 offen");
    check(Poison, "buffer_atomic_add_u32", "buffer_atomic_add_u32 {v1|v0}, off, s[0:3], 0");
    check(Poison, "s_load_b32", "s_load_b32 s20, s[0:1], {s21|s4}");
    check(Poison, "ds_load_b32", &format!("{ZERO}; ds_load_b32 v1, {{v5|v4}}"));
    check(Poison, "s_cbranch_scc1", "s_cmp_lt_i32 {s20|s4}, 1; s_cbranch_scc1 0");
    check(Poison, "s_cbranch_vccz", "v_cmp_lt_f32 vcc_lo, 0, {v1|v0}; s_cbranch_vccz 0");
    check(Poison, "v_cmpx_lt_f32", "v_cmpx_lt_f32 0, {v1|v0}");
    // A mask's inactive lanes may hold anything.
    check(Poison, "s_and_saveexec_b32", "s_mov_b32 exec_lo, {7|3}; s_or_b32 s20, s20, 3; s_and_saveexec_b32 s21, s20");
}

#[test]
fn by_default_only_what_no_shader_can_cause_is_a_fault() {
    let (strict, mut plain) = (Bench::new(32), Bench::new(32));
    plain.config.check_undefined = false;
    let half_off = "s_mov_b32 exec_lo, 0x55555555; v_mov_b32 v2, 0";
    for text in [
        format!("{ZERO}; ds_load_b32 v1, v4"),
        format!("{ZERO}; ds_load_b32 v1, v4 offset:1024"),
        "scratch_load_b32 v1, off, off".into(),
        format!("{half_off}; v_readlane_b32 s20, v2, 1; v_mov_b32 v1, s20"),
        format!("{half_off}; v_mov_b32 v1, v2 row_xmask:1 fi:1"),
        format!("{half_off}; s_mov_b32 exec_lo, -1; v_mov_b32 v4, 4; ds_bpermute_b32 v1, v4, v2"),
    ] {
        let text = format!("{text}; s_waitcnt 0; {STORE}");
        assert!(plain.run(&text).is_ok() && strict.run(&text).is_err(), "{text}");
    }
    let spilled = format!("scratch_store_b32 off, {{v2|v0}}, off; scratch_load_b32 v1, off, off; s_waitcnt 0; {STORE}");
    check_on(&plain, Poison, "buffer_store_b32", "v1", &spilled);
    check_on(&plain, Poison, "buffer_store_b32", "v1", &format!("v_mov_b32 v1, {{s30|s4}}; {STORE}"));
}

#[test]
fn poison_is_tracked_by_the_bit() {
    // v2 is clean only in its low half, and v3 nowhere.
    let stored =
        |text: &str| check(Poison, "buffer_store_b32", &format!("v_mov_b16 v2.l, 7; {text}; s_waitcnt 0; {STORE}"));
    stored("v_and_b32 v1, {0x1ffff|0xffff}, v2");
    stored("v_or_b32 v1, {0xfffe0000|0xffff0000}, v2");
    stored("v_lshlrev_b32 v1, {15|16}, v2");
    stored("v_lshlrev_b32 v1, {v3|v2}, v0");
    stored("v_bfe_i32 v1, v2, 8, {9|8}");
    stored("v_perm_b32 v1, v3, v2, {0x0c090100|0x0c080100}");
    stored("v_pack_b32_f16 v1, v2.l, {v2.h|v2.l}");
    stored("v_add_nc_u32 v1, v2, v0; v_and_b32 v1, {0x10000|0xffff}, v1");
    stored("v_mul_lo_u32 v1, v2, v2; v_lshlrev_b32 v1, {15|16}, v1");
    stored(
        "v_lshlrev_b32 v1, 31, v3; v_lshrrev_b32 v1, {30, v1; v_add_nc_u32 v1, v1, v0; v_and_b32 v1, 32, v1|31, v0}",
    );
    stored("v_cvt_f32_ubyte{2|1} v1, v2");
    stored("v_cvt_f32_f16 v1, {v2.h|v2.l}");
    stored("v_pk_add_f16 v1, v2, v2 op_sel_hi:[{1|0},0]");
    stored("s_mov_b32 vcc_lo, {1|0}; v_cndmask_b32 v1, v0, v3, vcc_lo");
    stored("s_and_b32 s20, s20, {1|0}; v_cndmask_b32 v1, 0, 1, s20");
    stored("s_cmp_eq_u32 0, {1|0}; s_cselect_b32 s21, 1, s20; v_mov_b32 v1, s21");
    stored("v_writelane_b32 v3, 5, 9; v_readlane_b32 s20, v3, {8|9}; v_mov_b32 v1, s20");
    stored("v_writelane_b32 v3, 5, 1; v_writelane_b32 v3, 5, 17; v_mov_b32 v1, v3 row_share:{0|1}");
    stored(&format!("{ZERO}; ds_store_b32 v4, v2; ds_load_u8 v1, v4 offset:{{2|1}}"));
    stored("scratch_store_b16 off, v0, off offset:4; scratch_load_{b32|i16} v1, off, off offset:4");
    check(Poison, "buffer_store_d16_hi_b16", "v_mov_b16 v2.l, 7; buffer_store_{d16_hi_b16|b16} v2, off, s[0:3], 0");
}

#[test]
fn accesses() {
    check(Access, "global_load_b64", &format!("{ZERO}; global_load_b64 v[1:2], v4, s[0:1] offset:{{1020|1016}}"));
    check(Access, "global_store_b8", &format!("{ZERO}; global_store_b8 v4, v0, s[0:1] offset:{{-1|0}}"));
    check(Access, "buffer_load_b32", "buffer_load_b32 v1, off, s[0:3], 0 offset:{2|4}");
    check(Access, "buffer_load_b32", "{s_movk_i32 s2, 2048|}; buffer_load_b32 v1, off, s[0:3], 0 offset:1024");
    check(Access, "s_load_b128", "s_load_b128 s[20:23], s[0:1], {1012|1008}");
    check(Access, "ds_store_b32", &format!("{ZERO}; ds_store_b32 v4, v0 offset:{{256|252}}"));
    check(Access, "ds_load_b64", &format!("{ZERO}; ds_load_b64 v[1:2], v4 offset:{{4|8}}"));
    check(Access, "scratch_load_b32", "scratch_load_b32 v1, off, off offset:{16|12}");
    check(
        Access,
        "global_store_b32",
        &format!("{ZERO}; s_getpc_b64 s[20:21]; global_{{store_b32 v4, v0|load_b32 v1, v4}}, s[20:21]"),
    );
    let written = "buffer_store_b32 v0, off, s[0:3], 0 offset:12; s_waitcnt_vscnt null, 0";
    check(Access, "s_buffer_load_b64", &format!("{written}; s_buffer_load_b64 s[20:21], s[0:3], {{8|4}}"));
    check(Access, "s_branch", "s_branch {1|2}; s_mov_b32 s20, 1000");
    check(Access, "s_code_end", "{s_code_end|}");
}

#[test]
fn registers_and_operands() {
    check(Register, "v_mov_b32", "v_mov_b32 {v16|v15}, 0");
    check(Register, "v_add_f64", "v_add_f64 v[2:3], {v[15:16]|v[14:15]}, 0");
    check(Register, "v_movrels_b32", "s_mov_b32 m0, {15|14}; v_movrels_b32 v1, v1");
    check(Register, "s_mov_b32", "s_mov_b32 {ttmp0|s105}, 0");
    // LLVM refuses to assemble these, so they are spelled out.
    let operand = |mnemonic: &str, detail: &str, text: &str| check_on(&Bench::new(32), Operand, mnemonic, detail, text);
    operand("v_fma_f32", "3 scalar", ".long 0xd6130001, {0x00180a04|0x00100a04}");
    operand("v_lshlrev_b64", "2 scalar", ".long 0xd73c0002, {0x00000c04|0x00020c04}");
    operand("s_mov_b64", "start at s5", ".long {0xbe850180|0xbe840180}");
    operand("v_dual_mov_b32", "bank", ".long 0xca100100, {0x02020104|0x02020105}");
    operand("image_store", "UNRM", "image_store v0, v0, s[4:11] dmask:1 dim:1D {|unorm}");
    operand("v_add_nc_u32", "integer", ".long 0xd5250001, {0x20020100|0x00020100}");
    operand("v_cndmask_b32", "VCC_HI", ".long 0xd5010001, {0x01ad0280|0x01a90280}");
    check_on(&Bench::new(64), Operand, "v_dual_mov_b32", "wave32", "{.long 0xca100100, 0x02020105|}");
}

#[test]
fn the_step_limit_stops_an_endless_loop() {
    check(StepLimit, "s_branch", "again: s_branch {again|0}");
}

#[test]
fn programs_that_the_hardware_could_not_launch_are_refused() {
    let good = Bench::new(32).info;
    let refusal = |info: ProgramInfo| Program::new(&[], info).err().unwrap().to_string();
    assert!(refusal(ProgramInfo { wave_size: 16, ..good }).contains("wave size"));
    assert!(refusal(ProgramInfo { workgroup_size: [1024, 2, 1], ..good }).contains("invocations"));
    assert!(refusal(ProgramInfo { lds_bytes: 65537, ..good }).contains("LDS"));
    assert!(refusal(ProgramInfo { scratch_bytes_per_lane: 256 << 10, ..good }).contains("scratch"));
    assert!(refusal(ProgramInfo { rsrc: [31, good.rsrc[1], 0], workgroup_size: [1024, 1, 1], ..good }).contains("fit"));
}

fn random_words() -> impl FnMut() -> u32 {
    let mut state = 1u64;
    move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 32) as u32
    }
}

#[test]
fn random_instructions_in_graphics_stages_never_panic() {
    let (mut random, mut finished) = (random_words(), 0);
    let (mut vertex, mut fragment) = (VertexBench::new(64, 2), FragmentBench::new(32));
    (vertex.count, fragment.coverage, fragment.config.step_limit) = (70, vec![1, 15, 6], 100);
    let start = assemble(&format!("{}; {}", VertexBench::VERTICES, vertex.ring(2)), Chip::GFX1100, 64);
    // EXP, LDSDIR, VINTERP, VOP3P, MUBUF, MTBUF, MIMG and SOP2.
    let encodings =
        [0xf800_0000, 0xce00_0000, 0xcd00_0000, 0xcc00_0000, 0xe000_0000, 0xe800_0000, 0xf000_0000, 0xa000_0000];
    for encoding in encodings.into_iter().cycle().take(40_000) {
        let words = [encoding | random() & random() & 0x03ff_ffff, random() & 0x0f8f_0f0f, 0xbf80_0000];
        let chip = Chip::named("gfx1150").unwrap();
        let code = [&start[..start.len() - 4], &to_bytes(&words), &start[start.len() - 4..]].concat();
        assert!(vertex.run_shader(&VertexShader::new(chip, &code, vertex.registers).unwrap()).is_err());
        // s_mov_b32 m0, s16 comes before them, and exp mrt0 v0 done and s_endpgm after.
        let code = to_bytes(&[&[0xbefd_0010], &words[..], &[0xf800_0801, 0, 0xbfb0_0000]].concat());
        fragment.sgprs = [(); 16].map(|()| random() & random());
        let shader = FragmentShader::new(Chip::GFX1100, &code, fragment.registers).unwrap();
        finished += u32::from(fragment.run_shader(&shader).is_ok());
    }
    assert!(finished > 500, "{finished}");
}

#[test]
fn random_instructions_run_or_fault_but_never_panic() {
    let mut random = random_words();
    let (mut finished, mut faulted) = (0, 0);
    for wave_size in [32, 64] {
        let mut bench = Bench::new(wave_size);
        (bench.info.rsrc[0], bench.config.step_limit) = (bench.info.rsrc[0] | (wave_size - 1), 10);
        for round in 0..40_000 {
            // Sparse words have few modifiers and name the first registers, so more of them are legal.
            let [first, second, third] = [(); 3].map(|()| random() & random());
            let words = [first ^ random() << 18, second & random(), third, 0xbfb0_0000, 0xbfb0_0000];
            let sgprs = [(); 16].map(|()| random() & random());
            bench.config.check_undefined = round % 2 == 0;
            let program = Program::new(&to_bytes(&words), bench.info).unwrap();
            let dispatch = Dispatch { user_sgprs: &sgprs, base: [0; 3], groups: [1; 3] };
            match wavejit_sim::run(&program, &dispatch, &bench.memory, &bench.config) {
                Ok(_) => finished += 1,
                Err(_) => faulted += 1,
            }
        }
    }
    assert!(finished > 1000 && faulted > 1000, "{finished} finished and {faulted} faulted");
}
