use super::*;

#[test]
fn every_form_is_emitted() {
    let sandbox = Sandbox::new();
    for (emit, expected) in [("asm", "s_endpgm"), ("ir", "barrier"), ("cfg", "divergent"), ("stats", "LDS size: ")] {
        let out = sandbox.ok(&format!("compile a.spv --target gfx1100 --emit {emit}")).out;
        assert!(out.contains(expected), "{emit}: {out}");
    }
    assert!(sandbox.ok("WAVEJIT_TARGET=avx512 compile a.spv").out.contains("zmm"));
    sandbox.ok("WAVEJIT_TARGET= compile a.spv");
    sandbox.ok("WAVEJIT_TARGET=gfx1100 compile a.spv --target avx2 -o a.bin");
    assert_eq!(sandbox.read("a.bin"), sandbox.ok("compile a.spv --target avx2 --emit bin").bytes);
    sandbox.ok("compile a.spv --target avx2 -o a.dot");
    assert!(sandbox.tool("dot", "-Tsvg a.dot").contains("<svg"));
    assert!(!sandbox.path(".cache").exists());
}

#[test]
fn llvm_reads_an_hsaco_without_complaint() {
    let sandbox = Sandbox::new();
    for size in [32, 64] {
        sandbox.ok(&format!("compile a.spv --subgroup-size {size} -o a.hsaco"));
        let all = sandbox.tool("llvm-readelf-22", "--all --dyn-symbols --hash-symbols a.hsaco");
        let all = all.split_whitespace().collect::<Vec<_>>().join(" ");
        for expected in
            [".symbol: main.kd", ".reqd_workgroup_size: - 32 - 2 - 1", &format!(".wavefront_size: {size}"), "gfx1100"]
        {
            assert!(all.contains(expected) && !all.contains("Invalid"), "{expected}: {all}");
        }
        let descriptor = sandbox.tool("llvm-objdump-22", "-D -j .rodata a.hsaco");
        for expected in
            [".amdhsa_kernel main", "kernarg_segment_ptr 1", "kernarg_size 336", &format!("size32 {}", 64 / size - 1)]
        {
            assert!(descriptor.contains(expected) && !descriptor.contains("error"), "{expected}: {descriptor}");
        }

        let code = sandbox.ok(&format!("compile a.spv --target gfx1100 --subgroup-size {size} --emit bin")).bytes;
        sandbox.tool("llvm-objcopy-22", "-O binary -j .text a.hsaco text");
        let stub_bytes = sandbox.read("text").strip_suffix(&code[..]).expect("the same code").len();
        let listing = sandbox.tool("llvm-objdump-22", "-d a.hsaco");
        assert!(
            stub_bytes == 0 || listing.contains("s_load_b32 s2, s[0:1]") && listing.contains("<main+0x100>"),
            "{listing}"
        );
    }
}

#[test]
fn llvm_finds_each_chip_in_its_hsaco() {
    let sandbox = Sandbox::new();
    for chip in ["gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151"] {
        sandbox.ok(&format!("compile a.spv --target {chip} -o a.hsaco"));
        assert!(sandbox.tool("llvm-readelf-22", "--file-header a.hsaco").contains(chip));
    }
}

#[test]
fn a_spec_value_takes_the_type_of_its_constant() {
    let sandbox = Sandbox::new();
    let code = |spec: &str| sandbox.ok(&format!("compile a.spv --target gfx1100 --emit bin --spec {spec}")).bytes;
    assert!(code("0=3") == code("0=3.0") && code("0=3") == code("0=0x40400000") && code("0=3") != code("0=0x3"));
    assert!(code("1=-2") == code("1=0xfffffffe") && code("0=9 --spec 0=3") == code("0=3"));
    sandbox.fails("compile a.spv --spec 1=1.5", 1, "32-bit signed integer");
    sandbox.fails("compile a.spv --spec 7=1", 0, "no constant 7");
}

#[test]
fn passes_can_be_timed_dumped_and_turned_off() {
    let sandbox = Sandbox::new();
    let errors = sandbox.ok("compile a.spv --target gfx1100 --time-passes --dump-after annotate").errors;
    assert!(["; after annotate", "\nencode ", "\ntotal "].iter().all(|text| errors.contains(text)), "{errors}");
    let passes = |line: &str| sandbox.ok(line).errors;
    assert!(passes("compile a.spv --time-passes").contains("phi_cycles"));
    assert!(!passes("compile a.spv --time-passes --disable hoist,phi_cycles").contains("phi_cycles"));
    assert!(!passes("WAVEJIT_DISABLE=phi_cycles compile a.spv --time-passes --disable hoist").contains("phi_cycles"));
}

#[test]
fn wrong_usage_is_2_and_a_refusal_is_1_with_its_cause() {
    let sandbox = Sandbox::new();
    sandbox.fails("compile", 2, "FILE.spv");
    sandbox.fails("compile a.spv --target gfx9", 2, "gfx1100-wave64");
    sandbox.fails("compile a.spv --disable nothing", 2, "unswitch");
    sandbox.fails("compile a.spv --dump-after nothing", 2, "annotate");
    sandbox.fails("compile a.spv --spec 3", 2, "ID=VALUE");
    sandbox.fails("compile absent.spv", 1, "absent.spv: No such file");
    sandbox.fails("compile a.comp", 1, "GLSL");
    sandbox.fails("compile a.spv --entry other", 1, "other");
    sandbox.fails("compile a.spv --target avx2 --emit hsaco", 1, "gfx1100");
    sandbox.fails("WAVEJIT_DISABLE=nothing compile a.spv", 1, "WAVEJIT_DISABLE");
}

#[test]
fn a_failure_overwrites_nothing() {
    let sandbox = Sandbox::new();
    let module = sandbox.read("a.spv");
    sandbox.fails("compile a.spv -o ./a.spv", 1, "names the input");
    sandbox.fails("compile a.comp -o a.spv", 1, "a.comp");
    assert_eq!(sandbox.read("a.spv"), module);
}

#[test]
fn output_goes_through_links_and_open_descriptors() {
    let sandbox = Sandbox::new();
    let script = "echo old >real; chmod 640 real; ln -s real link; $WAVEJIT compile a.spv --target gfx1100 -o link
        echo first >log; $WAVEJIT compile a.spv --target gfx1100 -o /dev/stdout >>log";
    assert_eq!(sandbox.in_shell(script).status, 0);
    assert!(sandbox.path("link").is_symlink() && sandbox.tool("stat", "-c %a real") == "640\n");
    assert_eq!(sandbox.read("log"), [b"first\n".to_vec(), sandbox.read("real")].concat());
}
