//! The driver skeleton in `examples/`, built against an installed package.

mod database;
mod gpu;

use super::{LIBRARY, SOURCE, run};
use gpu::Gpu;
use std::fs;
use std::path::Path;
use std::process::Command;
use wavejit_test_tools::glsl_stage;

const SHADERS: [&str; 4] = ["scale.comp", "trace.comp", "triangle.vert", "triangle.frag"];

fn build_in(folder: &Path) {
    let checkout = Path::new(SOURCE).join("../..");
    let mut install = Command::new(checkout.join("packaging/install"));
    run(install.arg("--from").arg(LIBRARY.parent().unwrap()).arg("--prefix").arg(folder));
    let sources = folder.join("share/doc/wavejit/examples/skeleton");
    let build =
        r#"cc -Wall -Wextra -Werror "$1"/*.c $(pkg-config --cflags --libs wavejit) -Wl,-rpath,"$PWD/lib" -o skeleton"#;
    let mut shell = Command::new("sh");
    run(shell.args(["-c", build, "sh"]).arg(&sources).env("PKG_CONFIG_PATH", "lib/pkgconfig").current_dir(folder));
    let modules = SHADERS.map(|name| {
        let module =
            glsl_stage(&name[name.len() - 4..], &fs::read_to_string(sources.join("shaders").join(name)).unwrap());
        fs::write(folder.join(format!("{name}.spv")), &module).unwrap();
        module
    });
    fs::write(folder.join("game.foz"), database::of_the_application(&modules)).unwrap();
}

#[test]
fn once_warmed_it_compiles_nothing_and_its_commands_run_on_the_simulator() {
    let folder = tempfile::tempdir().unwrap();
    build_in(folder.path());
    let skeleton = |arguments: [&str; 3]| {
        let output = run(Command::new("./skeleton").args(arguments).current_dir(&folder));
        let [commands, log] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
        assert!(log.contains("falls back: ") && log.contains("RayQuery"), "{log}");
        (commands, log.lines().last().unwrap().to_owned())
    };
    assert_eq!(skeleton(["warm", "warmed", "game.foz"]).1, "4 compiled, 0 cached, 1 for another compiler, 0 failed");
    let (commands, summary) = skeleton(["run", "warmed", "."]);
    assert_eq!(summary, "0 compiled, 4 cached, 1 for another compiler, 0 failed");
    let cold = skeleton(["run", "cold", "."]);
    assert_eq!(cold, (commands.clone(), "4 compiled, 0 cached, 1 for another compiler, 0 failed".into()));

    let gpu = Gpu::run(&commands);
    assert_eq!(gpu.first_buffer(), (0..128).map(|i| 1000 * (1 + i.min(3)) + 7 * i + 2).collect::<Vec<_>>());
    assert_eq!(gpu.draws.len(), 2);
    for draw in &gpu.draws {
        assert_eq!(draw.positions, [[-0.75, -0.5, 0.0, 1.0], [3.25, -0.5, 0.0, 1.0], [-0.75, 3.5, 0.0, 1.0]]);
        // Red, green and blue corners, at weights of 1/8 and 3/8, and with green halved by the tint.
        let pixel = |i: f32, j: f32| [1.0 - i - j, i / 2.0, j, 1.0];
        assert_eq!(draw.pixels, [pixel(0.125, 0.125), pixel(0.375, 0.125), pixel(0.125, 0.375), pixel(0.375, 0.375)]);
    }
}
