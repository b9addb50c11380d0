use std::path::Path;
use std::{env, fs};

#[test]
fn the_header_is_what_cbindgen_makes() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(folder.join("cbindgen.toml")).unwrap();
    let mut made = Vec::new();
    cbindgen::Builder::new()
        .with_config(config)
        .with_src(folder.join("src/lib.rs"))
        .generate()
        .unwrap()
        .write(&mut made);
    let path = folder.join("include/wavejit.h");
    if env::var_os("WAVEJIT_BLESS").is_some() {
        fs::write(&path, &made).unwrap();
    }
    assert!(fs::read(path).unwrap() == made, "the header is stale: run this test with WAVEJIT_BLESS=1");
}

#[test]
fn the_version_is_the_package_version() {
    let [_, major, minor, patch] = wavejit::wj_version().to_be_bytes();
    assert_eq!(format!("{major}.{minor}.{patch}"), env!("CARGO_PKG_VERSION"));
}
