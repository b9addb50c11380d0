fn main() {
    // Threads of a runtime that was never destroyed must still find their code after `dlclose`.
    println!("cargo::rustc-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
