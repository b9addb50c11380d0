//! Hashes the compiler's sources into its identity, so that no cache outlives a change to them.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src");
    let mut sources = Vec::new();
    list_files(Path::new("src"), &mut sources)?;
    sources.sort();

    let mut hasher = blake3::Hasher::new();
    for path in sources {
        // A checkout with CRLF line ends builds the same compiler.
        let mut text = fs::read(&path)?;
        text.retain(|&byte| byte != b'\r');
        hasher.update(path.as_os_str().as_encoded_bytes()).update(&[0]).update(blake3::hash(&text).as_bytes());
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(out.join("identity"), hasher.finalize().as_bytes())
}

fn list_files(folder: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            list_files(&path, files)?;
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            files.push(path);
        }
    }
    Ok(())
}
