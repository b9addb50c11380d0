//! Fragment waves: their inputs, helper lanes and exports.

use wavejit_sim::FaultKind::{self, *};
use wavejit_sim::{Chip, FragmentRegisters, FragmentShader};

use crate::assembly::RAW_BUFFER;
use crate::images::{CLAMP, CUBE, PLANE, R32_FLOAT, numbered_image};
use crate::stages::FragmentBench;
use crate::tools::expect_fault;

const EXPORT: &str = "exp mrt0 v4, off, off, off done";
const WHOLE_QUADS: &str = "s_mov_MASK SAVED, EXEC; s_wqm_MASK EXEC, EXEC";
const KILL: u32 = 1 << 6;

fn interpolated(channel: &str) -> String {
    format!(
        "lds_param_load v2, attr0.{channel}; v_interp_p10_f32 v3, v2, v0, v2 wait_exp:0
         v_interp_p2_f32 v4, v2, v1, v3 wait_exp:7"
    )
}

#[track_caller]
fn check(bench: &FragmentBench, kind: FaultKind, mnemonic: &str, detail: &str, text: &str) {
    expect_fault(kind, mnemonic, detail, text, |text| bench.run(text));
}

#[test]
fn each_quad_interpolates_its_own_primitive() {
    for wave_size in [32, 64] {
        let mut bench = FragmentBench::new(wave_size);
        bench.coverage = vec![15; 16];
        let expected = (0..64u16).map(|lane| {
            let (first, i, j) = (f32::from(lane / 8 * 3), f32::from(lane / 4 * 2 + lane % 2), f32::from(lane / 2 % 2));
            let [a, b, c] = [first, first + 1.0, first + 2.0].map(|index| index * index);
            a + (i + 0.5) * (b - a) + (j + 0.5) * (c - a)
        });
        assert_eq!(bench.floats(&interpolated("y")), Vec::from_iter(expected));
    }
}

#[test]
fn input_controls_choose_what_a_parameter_holds() {
    let mut bench = FragmentBench::new(32);
    bench.coverage = vec![0, 0, 8];
    let mut lanes = |control: u32, channel: &str| {
        bench.registers.spi_ps_input_cntl[0] = control;
        let load = format!("lds_param_load v2, attr0.{channel}; s_waitcnt expcnt(0)");
        [0, 1, 2].map(|lane| bench.floats(&format!("{load}; v_mov_b32 v4, v2 quad_perm:[0,0,0,{lane}] fi:1"))[0])
    };
    assert_eq!(lanes(0, "y"), [9.0, 7.0, 16.0]);
    assert_eq!(lanes(1 << 10, "z").map(f32::to_bits), [3, 0, 0]);
    assert_eq!(lanes(1 << 10 | 0x20, "y"), [16.0, 25.0, 9.0]);
    assert_eq!(lanes(3 << 10 | 0x20, "y"), [9.0, 16.0, 25.0]);
    assert_eq!([lanes(0x120, "x"), lanes(0x120, "w")], [[0.0; 3], [1.0, 0.0, 0.0]]);
    assert_eq!([lanes(1 << 17 | 0x20, "x"), lanes(1 << 17 | 0x20, "y")], [[0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]);

    bench.registers.spi_ps_input_cntl[0] = 0;
    check(&bench, Poison, "exp", "v4", &format!("{}; {EXPORT}", interpolated("{w|x}")));
    check(
        &bench,
        Access,
        "lds_param_load",
        "input 1",
        &format!("lds_param_load v2, {{attr1|attr0}}.x; v_mov_b32 v4, 0; {EXPORT}"),
    );
    check(&bench, Access, "lds_param_load", "M0", &format!("{{s_mov_b32 m0, 0|}}; {}; {EXPORT}", interpolated("x")));
}

#[test]
fn input_registers_follow_their_bits() {
    let mut bench = FragmentBench::new(32);
    bench.sample_positions = &[[0.375, 0.125], [0.875, 0.375], [0.125, 0.625], [0.625, 0.875]];
    // The second quad's last pixel has the samples 1 and 2.
    (bench.coverage, bench.sample, bench.registers.spi_baryc_cntl) = (vec![0, 0x880], Some(2), 2 << 16);
    let mut input = |bit: u32, word: u32| {
        // The first bit takes v0 and v1 without filling them, and the last input is there for its companion's sake.
        (bench.registers.spi_ps_input_addr, bench.registers.spi_ps_input_ena) = (1 << bit | 3, 1 << bit | 2);
        bench.floats(&format!("v_mov_b32 v4, v{}", 2 * bit.min(2) + word))[0]
    };
    let pairs = [0, 1, 2, 5].map(|bit| [input(bit, 0), input(bit, 1)]);
    assert_eq!(pairs, [[3.125, 1.625], [3.5, 1.5], [3.875, 1.375], [1.5, 3.5]]);
    assert_eq!([0, 1, 2].map(|word| input(3, word)), [1.75, 0.75, 0.5]);
    assert_eq!([8, 9, 10, 11, 12].map(|bit| input(bit, 0)), [3.125, 1.625, 0.25, 2.0, 1.0]);
    assert_eq!([13, 14, 15].map(|bit| input(bit, 0).to_bits()), [0x5_0202, 6, 0x1_0003]);

    // Whole pixels get no centroid, and the launch word says so.
    (bench.coverage, bench.sample) = (vec![0xffff], None);
    (bench.registers.spi_ps_input_addr, bench.registers.spi_ps_input_ena) = (6, 6);
    let text = format!("s_ashr_i32 s20, s16, {{0|31}}; v_cndmask_b32 v4, v2, v0, s20; {EXPORT}");
    check(&bench, Poison, "exp", "v4", &text);
}

#[test]
fn parameter_loads_need_their_waits() {
    let bench = FragmentBench::new(32);
    let (load, rest) = ("lds_param_load v2, attr0.x", format!("v_mov_b32 v4, 0; {EXPORT}"));
    let waits = |mnemonic, text: &str| check(&bench, Wait, mnemonic, "lds_param_load", &format!("{text}; {rest}"));
    waits("v_mov_b32", &format!("{load}; {{|s_waitcnt expcnt(0)}}; v_mov_b32 v3, v2"));
    waits(
        "v_interp_p10_f32",
        &format!("{load}; lds_param_load v5, attr0.y; v_interp_p10_f32 v3, v2, v0, v2 wait_exp:{{2|1}}"),
    );

    let overtakes =
        |text: &str| check(&bench, Hazard, "lds_param_load", "may still use v2", &format!("{text}; {rest}"));
    overtakes(&format!("v_mov_b32 v3, v2; v_mov_b32 v5, 0; {load} wait_vdst:{{2|1}}"));
    overtakes(&format!("v_mov_b32 v3, v2; v_rcp_f32 v5, 1.0; {load} wait_vdst:{{1|0}}"));
    overtakes(&format!("v_mov_b32 v2, 0; .rept {{14|15}}; v_mov_b32 v5, 0; .endr; {load} wait_vdst:15"));
    for fix in ["v_mov_b32 v5, 0", "s_waitcnt_depctr 0xffe3", "s_waitcnt vmcnt(0)"] {
        overtakes(&format!("v_mov_b32 v2, 0; buffer_load_b32 v3, v2, s[0:3], 0 offen; {{|{fix}}}; {load}"));
    }
}

#[test]
fn derivatives_need_whole_quads() {
    for wave_size in [32, 64] {
        let mut bench = FragmentBench::new(wave_size);
        bench.coverage = vec![1; 10];
        for fetch in ["", "fi:1"] {
            let derivative = format!("v_mul_f32 v2, 4.0, v0; v_sub_f32 v4, v2, v2 quad_perm:[1,1,3,3] {fetch}");
            assert_eq!(bench.floats(&format!("{WHOLE_QUADS}; {derivative}")), [4.0; 10]);
            check(&bench, Helper, "v_sub_f32", "lane 1", &format!("{{|{WHOLE_QUADS}}}; {derivative}; {EXPORT}"));
        }

        // A branch of the shader's own makes the value undefined, and no more.
        let branched = format!(
            "{WHOLE_QUADS}; s_mov_MASK EXEC, SAVED; v_mov_b32 v2, v0
             v_mov_b32 v4, v2 quad_perm:[1,1,3,3] fi:1; {EXPORT}"
        );
        assert!(bench.run(&branched).is_ok());
        bench.config.check_undefined = true;
        assert_eq!(bench.run(&branched).unwrap_err().kind, Poison);
    }
}

/// Samples with coordinates that grow by `steps` from a pixel to the next.
fn sampling(steps: [f32; 2], sample: &str) -> String {
    let [s, t] = steps.map(f32::to_bits);
    format!("v_mul_f32 v6, {s}, v0; v_mul_f32 v7, {t}, v1; v_mov_b32 v5, 1.0; {sample}")
}

fn with_image(kind: u32, layers: u32) -> FragmentBench {
    let mut bench = FragmentBench::new(32);
    let (descriptor, _) = numbered_image(&mut bench.memory, kind, R32_FLOAT, [8, 8, layers], 4);
    bench.sgprs[4..12].copy_from_slice(&descriptor);
    bench.sgprs[12..].copy_from_slice(&[CLAMP, 0xfff << 12, 1 << 26, 0]);
    bench.coverage = vec![1];
    bench
}

#[test]
fn implicit_levels_come_from_the_quad() {
    let mut bench = with_image(PLANE, 1);
    let plain = "image_sample v4, v[6:7], s[4:11], s[12:15] dmask:1 dim:2D";
    let level = |bench: &FragmentBench, steps, sample: &str| {
        (bench.floats(&format!("{WHOLE_QUADS}; {}", sampling(steps, sample)))[0] / 1000.0).floor()
    };
    assert_eq!([[0.1, 0.1], [0.25, 0.1], [0.1, 0.5]].map(|steps| level(&bench, steps, plain)), [0.0, 1.0, 2.0]);
    assert_eq!(level(&bench, [0.25; 2], "image_sample_b v4, v[5:7], s[4:11], s[12:15] dmask:1 dim:2D"), 2.0);
    assert_eq!(level(&bench, [0.1; 2], "image_sample_cl v4, [v6, v7, v5], s[4:11], s[12:15] dmask:1 dim:2D"), 1.0);
    let query =
        |mask: u32| sampling([4.0, 0.0], &format!("image_get_lod v4, v[6:7], s[4:11], s[12:15] dmask:{mask} dim:2D"));
    assert_eq!([1, 2].map(|mask| bench.floats(&format!("{WHOLE_QUADS}; {}", query(mask)))[0]), [3.0, 5.0]);

    // The sample itself may run exact.
    let exact = sampling([0.25; 2], &format!("s_mov_MASK EXEC, 1; {plain}; s_waitcnt vmcnt(0); {EXPORT}"));
    check(&bench, Helper, "image_sample", "v6 from lane 1", &format!("{{|{WHOLE_QUADS}}}; {exact}"));

    // Four places along x, in the level that y asks for.
    (bench.sgprs[12], bench.sgprs[14]) = (CLAMP | 2 << 9, 0xa << 20 | 1 << 26);
    assert_eq!(bench.floats(&format!("{WHOLE_QUADS}; {}", sampling([0.5, 0.125], plain))), [1.5]);
}

#[test]
fn a_quad_on_two_faces_of_a_cube_keeps_its_level() {
    // The left pixels are at the right edge of +Z, and the right ones at the left edge of +X.
    let text = "v_cmp_lt_f32 vcc_lo, 1.0, v0; v_mov_b32 v5, 0x3ff80000; v_mov_b32 v6, 0x3f880000
                v_cndmask_b32 v5, v5, v6, vcc_lo; v_mov_b32 v6, 0x3fc00000; v_cndmask_b32 v7, 4.0, 0, vcc_lo
                image_sample v4, v[5:7], s[4:11], s[12:15] dmask:1 dim:CUBE";
    assert_eq!(with_image(CUBE, 6).floats(&format!("{WHOLE_QUADS}; {text}")), [447.0]);
}

#[test]
fn helpers_must_not_store() {
    let mut bench = FragmentBench::new(64);
    let address = bench.memory.allocate(&[0; 4]);
    bench.sgprs[..4].copy_from_slice(&[address as u32, (address >> 32) as u32, 4, RAW_BUFFER]);
    bench.coverage = vec![7];
    let store = format!("v_mov_b32 v4, 1; buffer_atomic_add_u32 v4, off, s[0:3], 0; {EXPORT}");
    assert!(bench.run(&store).unwrap_err().detail.contains("DB_SHADER_CONTROL"));
    bench.registers.db_shader_control = 3 << 9;
    check(
        &bench,
        Helper,
        "buffer_atomic_add_u32",
        "0x8",
        &format!("{WHOLE_QUADS}; {{|s_mov_MASK EXEC, SAVED}}; {store}"),
    );
}

#[test]
fn exports_must_match_the_registers() {
    let mut bench = FragmentBench::new(32);
    let color = "exp mrt0 v0, off, off, off";
    check(&bench, Export, "s_endpgm", "`done`", &format!("{color} {{|done}}"));
    check(&bench, Export, "exp", "mrt1", &format!("{{exp mrt1 v0, off, off, off|}}; {color} done"));
    check(&bench, Export, "s_endpgm", "without exporting mrt0", "exp mrt0 {off|v0}, off, off, off done");
    check(&bench, Export, "s_endpgm", "KILL_ENABLE", &format!("s_mov_b32 exec_lo, {{7|15}}; {color} done"));

    (bench.registers.spi_shader_z_format, bench.registers.db_shader_control) = (1, KILL | 1);
    let depth = "exp mrtz v1, off, off, off";
    check(&bench, Export, "exp", "first", &format!("{{{color}; {depth}|{depth}; {color}}} done"));
    check(&bench, Export, "s_endpgm", "mrtz", &format!("{{|{depth}}}; {color} done"));
    check(
        &bench,
        Wait,
        "v_mov_b32",
        "exp at",
        &format!("{depth}; {color} done; s_waitcnt expcnt(1); v_mov_b32 {{v0|v1}}, 0"),
    );
    let kill = "s_waitcnt expcnt(0); s_mov_b32 exec_lo, 6";
    check(&bench, Export, "exp", "killing", &format!("{{{depth}; {kill}|{kill}; {depth}}}; {color} done"));
    let left = bench.run(&format!("{kill}; {depth}; {color} done")).unwrap();
    assert_eq!(
        Vec::from_iter(left.iter().map(|pixel| pixel.map(|pixel| pixel.depth))),
        [None, Some(Some(0.5)), Some(Some(1.5)), None]
    );
    assert_eq!(bench.run("s_mov_b32 exec_lo, 0; exp mrt0 off, off, off, off done").unwrap(), [None; 4]);
}

#[test]
fn export_formats() {
    let mut bench = FragmentBench::new(32);
    let floats = |channels: [f32; 4]| channels.map(f32::to_bits);
    let one = 1f32.to_bits();
    let cases = [
        (1, [5u32, 6], [5, 0, 0, one]),
        (2, [5, 6], [5, 6, 0, one]),
        (3, [5, 6], [5, 0, 0, 6]),
        (4, [0xc000_3800, 0x3c00_0000], floats([0.5, -2.0, 0.0, 1.0])),
        (5, [0xffff_3333, 0], floats([0.2, 1.0, 0.0, 0.0])),
        (6, [0x8000_7fff, 0x8001], floats([1.0, -1.0, -1.0, 0.0])),
        (7, [0xffff_0001, 0x3_0002], [1, 0xffff, 2, 3]),
        (8, [0xffff_0001, 0x3_0002], [1, u32::MAX, 2, 3]),
    ];
    for (format, [first, second], expected) in cases {
        // Only the third attachment is used.
        (bench.registers.spi_shader_col_format, bench.registers.cb_shader_mask) = (format, 0xf00);
        let text = format!("v_mov_b32 v2, {first}; v_mov_b32 v3, {second}; exp mrt0 v2, v3, off, off done");
        assert_eq!(bench.run(&text).unwrap()[0].unwrap().colors[..3], [None, None, Some(expected)], "format {format}");
    }

    (bench.registers.spi_shader_col_format, bench.registers.cb_shader_mask) = (0x11, 0x11);
    let dual = "exp dual_src_blend0 v0, off, off, off; exp dual_src_blend1 v1, off, off, off done";
    let reds = |pixel: usize| {
        bench.run(dual).unwrap()[pixel].unwrap().colors.map(|color| color.map(|[red, ..]| f32::from_bits(red)))
    };
    assert_eq!([&reds(2)[..2], &reds(3)[..2]], [[Some(0.5), Some(1.5)], [Some(1.5), Some(1.5)]]);

    (bench.registers.spi_shader_col_format, bench.registers.cb_shader_mask) = (0, 0);
    (bench.registers.spi_shader_z_format, bench.registers.db_shader_control) = (7, 0x102);
    let packed =
        bench.run("v_mov_b32 v2, 0x90000; v_mov_b32 v3, 5; exp mrtz v2, v3, off, off done").unwrap()[0].unwrap();
    assert_eq!((packed.depth, packed.stencil, packed.sample_mask, packed.alpha), (None, Some(9), Some(5), None));
}

#[test]
fn rdna3_5_exports_at_a_raised_priority() {
    let mut bench = FragmentBench::new(32);
    bench.chip = Chip::named("gfx1150").unwrap();
    let export = "exp mrt0 v0, off, off, off done";
    check(&bench, Hazard, "exp", "priority", &format!("s_setprio {{1|2}}; {export}; s_setprio 0"));
    check(&bench, Hazard, "s_endpgm", "s_setprio 0", &format!("s_setprio 2; {export}; {{|s_setprio 0}}"));
}

#[test]
fn registers_that_contradict_each_other_are_refused() {
    let good = FragmentBench::new(32).registers;
    let refusal = |registers| FragmentShader::new(Chip::GFX1100, &[], registers).err().unwrap().to_string();
    assert!(refusal(FragmentRegisters { spi_ps_input_ena: 0, ..good }).contains("bits 0 to 6"));
    assert!(refusal(FragmentRegisters { spi_ps_input_ena: 3, ..good }).contains("ADDR lacks"));
    assert!(refusal(FragmentRegisters { spi_shader_col_format: 0x90, ..good }).contains("gap"));
    assert!(refusal(FragmentRegisters { db_shader_control: 1, ..good }).contains("no room"));
    let nothing = FragmentRegisters { spi_shader_col_format: 0, cb_shader_mask: 0, db_shader_control: KILL, ..good };
    assert!(refusal(nothing).contains("killing"));
}
