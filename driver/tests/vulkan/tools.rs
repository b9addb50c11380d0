//! The driver under other people's tools.

use crate::harness::*;
use std::process::Command;

#[test]
fn only_the_loaders_symbols_are_exported() {
    let output = Command::new("nm")
        .args(["--dynamic", "--defined-only", "--format=just-symbols"])
        .arg(library())
        .output()
        .unwrap();
    let expected =
        "vk_icdGetInstanceProcAddr\nvk_icdGetPhysicalDeviceProcAddr\nvk_icdNegotiateLoaderICDInterfaceVersion\n";
    assert_eq!(String::from_utf8_lossy(&output.stdout), expected);
}

#[test]
fn the_command_starts_a_program_on_the_driver() {
    let folder = tempfile::tempdir().unwrap();
    let mut run = command(library().with_file_name("wavejit"), folder.path(), &[]);
    run.env_remove("VK_DRIVER_FILES")
        .env_remove("VK_ICD_FILENAMES")
        .env_remove("DISPLAY")
        .env_remove("WAYLAND_DISPLAY");
    let output = run.args(["run", "--target", "gfx1151", "vulkaninfo", "--summary"]).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("= wavejit (gfx1151, simulated)"), "{output:?}");
}

#[test]
fn no_window_system_library_is_linked() {
    let needed = Command::new("readelf").arg("--dynamic").arg(library()).output().unwrap().stdout;
    let entries = String::from_utf8_lossy(&needed).to_lowercase();
    // Other entries have addresses, which may start with `0x11`.
    let needed: String = entries.lines().filter(|entry| entry.contains("(needed)")).collect();
    assert!(
        needed.contains("libc.so") && !["xcb", "x11", "wayland"].iter().any(|name| needed.contains(name)),
        "{needed}"
    );
}

#[test]
fn vulkaninfo_runs_clean() {
    for variables in [&[][..], &[("WAVEJIT_TARGET", "gfx1100")], &[VALIDATION]] {
        let folder = tempfile::tempdir().unwrap();
        let output = command("vulkaninfo", folder.path(), variables)
            .env_remove("DISPLAY")
            .env_remove("WAYLAND_DISPLAY")
            .arg("--show-formats")
            .output()
            .unwrap();
        let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        assert!(output.status.success() && stdout.contains("= wavejit ("), "with {variables:?}: {stderr}");
        assert!(!stderr.contains("ERROR") && !stdout.contains("VUID"), "with {variables:?}: {stderr}");
    }
}

#[test]
fn the_validation_layer_prints_for_a_shader_and_finds_no_fault() {
    let printf = ("VK_LAYER_ENABLES", "VK_VALIDATION_FEATURE_ENABLE_DEBUG_PRINTF_EXT");
    for target in TARGETS {
        with(&[("WAVEJIT_TARGET", target), VALIDATION, printf], |gpu| {
            let buffer = gpu.buffer(&[40, 41, 42, 43]);
            let (layout, set) = gpu.storage_set(&[buffer.whole()]);
            let source = r#"#extension GL_EXT_debug_printf : require
                layout(local_size_x = 4) in;
                layout(binding = 0) buffer B { uint words[]; };
                void main() {
                    uint lane = gl_LocalInvocationIndex;
                    if (lane % 2 == 1) debugPrintfEXT("lane %u has %u", lane, words[lane]++);
                }"#;
            gpu.run_one_group(gpu.kernel(source, &[layout]), &[set]);
            let heard = messages();
            assert_eq!(buffer.read(), [40, 42, 42, 44]);
            assert!(heard.contains("lane 1 has 41") && heard.contains("lane 3 has 43"), "{heard}");
            assert!(!heard.contains("ERROR") && !heard.contains("VUID"), "{heard}");
        });
    }
}
