//! The assembly of the small shaders in `snapshots/`, so that a change in generated code shows in review.
//!
//! `scripts/refresh-snapshots` accepts what the compiler makes now.

use std::path::Path;
use wavejit_compiler::{GraphicsRequest, Request, State, Target};
use wavejit_tests::stages::Stages;
use wavejit_tests::{harness, tools};

fn assembly(target: Target) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("snapshots");
    let mut settings = insta::Settings::new();
    settings.set_snapshot_path(folder.join(target.name()));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    let _bound = settings.bind_to_scope();
    let paths = std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "comp")) {
        let module = tools::glsl(&std::fs::read_to_string(&path).unwrap());
        let (_, listing) = harness::compile_with_listing(&Request::new(&module, target)).unwrap();
        insta::assert_snapshot!(path.file_stem().unwrap().to_str(), listing);
    }
    let modules = ["vert", "frag"].map(|stage| {
        tools::glsl_stage(stage, &std::fs::read_to_string(folder.join("triangle").with_extension(stage)).unwrap())
    });
    let [vertex, fragment] = modules.each_ref().map(|module| Some(Request::new(module, target)));
    let pipeline = Stages::Graphics(GraphicsRequest { vertex, fragment, state: &State::default() });
    for (binary, listing) in pipeline.compile_with_listings().unwrap() {
        insta::assert_snapshot!(format!("triangle_{}", binary.metadata.stage.name()), listing);
    }
}

on_every_target!(assembly);
