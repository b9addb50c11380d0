//! Vertex waves: their inputs, fetches, stores and exports.

use wavejit_sim::FaultKind::{self, *};
use wavejit_sim::{Chip, VertexRegisters, VertexShader};

use crate::stages::VertexBench;
use crate::tools::{expect_fault, to_bytes};

const POSITION: &str = "exp pos0 v5, v5, v5, v5 done";

#[track_caller]
fn check(bench: &VertexBench, kind: FaultKind, mnemonic: &str, detail: &str, text: &str) {
    expect_fault(kind, mnemonic, detail, text, |text| bench.run(&VertexBench::passthrough(text)));
}

#[test]
fn every_vertex_of_every_group_gets_its_ids_and_gives_its_outputs() {
    for (wave_size, count) in [(32, 1), (32, 98), (64, 64), (64, 300)] {
        let mut bench = VertexBench::new(wave_size, 0);
        bench.count = count;
        bench.registers.spi_shader_pos_format = 0x444;
        bench.registers.pa_cl_vs_out_cntl = 1 | 3 << 8 | 1 << 16 | 3 << 18 | 3 << 21 | 1 << 24;
        let text = "v_cvt_f32_u32 v1, v5; v_cvt_f32_u32 v2, v8; v_or_b32 v3, 0x30000, v8
                    exp pos0 v1, v2, v1, v2; exp pos1 v2, off, v3, off; exp pos2 v1, v2, off, off done";
        let vertices = bench.run(&VertexBench::passthrough(text)).unwrap();
        assert_eq!(vertices.len(), count as usize);
        for (vertex, index) in vertices.iter().zip((0u16..).map(f32::from)) {
            assert_eq!((vertex.position, vertex.point_size), ([index, 7.0, index, 7.0], 7.0));
            assert_eq!((vertex.layer, vertex.viewport, &vertex.distances[..3]), (7, 3, &[index, 7.0, 0.0][..]));
        }
    }
}

#[test]
fn typed_loads_name_their_format_and_must_be_aligned() {
    let mut bench = VertexBench::new(32, 0);
    let address = bench.memory.allocate(&to_bytes(&[0x33ff_0000, 0, 0x8000_7fff, 0]));
    // Two records of eight bytes. The descriptor's own format and selects would give zeros.
    bench.sgprs = [address as u32, (address >> 32) as u32 | 8 << 16, 2, 20 << 12 | 1 << 28];
    let load = |format: &str, offset: &str| {
        format!(
            "tbuffer_load_format_xyzw v[1:4], v5, s[8:11], 0 format:[BUF_FMT_{format}] idxen offset:{offset}
             s_waitcnt vmcnt(0); exp pos0 v1, v2, v3, v4 done"
        )
    };
    let positions = |text: &str| {
        Vec::from_iter(bench.run(&VertexBench::passthrough(text)).unwrap().iter().map(|vertex| vertex.position))
    };
    assert_eq!(positions(&load("8_8_8_8_UNORM", "0"))[0], [0.0, 0.0, 1.0, 0.2]);
    assert_eq!(positions(&load("16_16_SNORM", "0"))[1..], [[1.0, -1.0, 0.0, 0.0], [0.0; 4]]);
    assert_eq!(positions(&load("8_SSCALED", "2"))[0], [-1.0, 0.0, 0.0, 0.0]);
    check(&bench, Access, "tbuffer_load_format_xyzw", "multiple", &load("8_8_8_8_UNORM", "{1|4}"));
}

#[test]
fn exports_must_match_the_registers() {
    let mut bench = VertexBench::new(32, 0);
    check(&bench, Export, "s_endpgm", "without pos0", &format!("{{|{POSITION}}}"));
    check(&bench, Export, "exp", "`done`", "exp pos0 v5, v5, v5, v5 {|done}");
    check(&bench, Export, "exp", "pos0 is due", "exp {pos1|pos0} v5, v5, v5, v5 done");
    check(&bench, Export, "exp", "twice", &format!("{POSITION}; {{{POSITION}|}}"));
    check(&bench, Export, "exp", "3 vertices", &format!("s_mov_b32 exec_lo, {{15|7}}; {POSITION}"));
    check(&bench, Poison, "exp", "v4", "exp pos0 v5, v5, v5, {v4|v8} done");
    check(&bench, Operand, "exp", "mrt0", "exp {mrt0|pos0} v5, v5, v5, v5 done");
    check(&bench, Wait, "v_mov_b32", "yet to read", &format!("{POSITION}; {{|s_waitcnt expcnt(0)}}; v_mov_b32 v5, 0"));

    let (vertices, primitives) = (VertexBench::VERTICES, VertexBench::PRIMITIVES);
    let whole = |kind, mnemonic, detail, text: &str| expect_fault(kind, mnemonic, detail, text, |text| bench.run(text));
    let rest = format!("s_waitcnt expcnt(0); {vertices}; {POSITION}");
    whole(Export, "s_endpgm", "primitives", &format!("{primitives}; {{|exp prim v0, off, off, off done}}; {rest}"));
    whole(Export, "exp", "EXEC", &format!("{{|{primitives}}}; exp prim v0, off, off, off done; {rest}"));
    whole(Export, "exp", "was given", &format!("{primitives}; exp prim {{v2|v0}}, off, off, off done; {rest}"));
    let early =
        format!("{primitives}; exp prim v0, off, off, off done; {{|s_waitcnt expcnt(0)}}; {vertices}; {POSITION}");
    whole(Wait, "s_bfe_u64", "exec_lo", &early);

    bench.registers.vgt_shader_stages_en &= !(1 << 26);
    let text = format!(
        "s_mov_b32 m0, {{3|0x1003}}; s_sendmsg sendmsg(MSG_GS_ALLOC_REQ); {}",
        VertexBench::passthrough(POSITION)
    );
    expect_fault(Export, "s_endpgm", "GS_ALLOC_REQ", &text, |text| bench.run(text));
}

#[test]
fn stores_must_finish_before_the_last_export() {
    let (mut bench, slot) = (VertexBench::new(64, 2), VertexBench::SLOT);
    let (ring, wait) = (bench.ring(2), "s_waitcnt_vscnt null, 0");
    let store = format!("{ring}; buffer_store_b128 v[2:5], {slot}");
    check(&bench, Wait, "exp", "must finish", &format!("{store}; {{|{wait}}}; {POSITION}"));
    check(&bench, Access, "buffer_store_b128", "outside", &format!("{store} offset:{{32|16}}; {wait}; {POSITION}"));
    let wider = format!("{ring}; {{s_bitset1_b32 s25, 20|}}; buffer_store_b128 v[2:5], {slot}; {wait}; {POSITION}");
    check(&bench, Access, "buffer_store_b128", "stride", &wider);

    bench = VertexBench::new(32, 0);
    let address = bench.memory.allocate(&[0; 4]);
    bench.sgprs = [address as u32, (address >> 32) as u32, 4, crate::assembly::RAW_BUFFER];
    check(
        &bench,
        Wait,
        "exp",
        "must finish",
        &format!("buffer_store_b32 v5, off, s[8:11], 0; {{|{wait}}}; {POSITION}"),
    );
}

#[test]
fn a_primitive_slot_must_get_the_id() {
    let mut bench = VertexBench::new(32, 1);
    bench.registers.spi_vs_out_config |= 1 << 8;
    let text = format!(
        "{}; {}; buffer_store_b32 {{v0|v2}}, {} offset:16; s_waitcnt_vscnt null, 0; {}",
        VertexBench::PRIMITIVES,
        bench.ring(2),
        VertexBench::SLOT,
        VertexBench::passthrough(POSITION)
    );
    expect_fault(Export, "exp", "primitive's id", &text, |text| bench.run(text));
}

#[test]
fn registers_that_contradict_each_other_are_refused() {
    let good = VertexBench::new(32, 0).registers;
    let refusal = |registers| VertexShader::new(Chip::GFX1100, &[], registers).err().unwrap().to_string();
    assert!(refusal(VertexRegisters { spi_shader_pos_format: 0x44, ..good }).contains("POS_FORMAT"));
    assert!(refusal(VertexRegisters { pa_cl_vs_out_cntl: 1 << 16, ..good }).contains("bit 21"));
    assert!(refusal(VertexRegisters { vgt_shader_stages_en: 0, ..good }).contains("PASSTHRU"));
    assert!(refusal(VertexRegisters { rsrc1: 0, ..good }).contains("9 VGPRs"));
}
