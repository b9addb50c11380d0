fn main() {
    // The linked-in `wj_*` functions must not meet those of an application that embeds wavejit too.
    println!("cargo::rustc-cdylib-link-arg=-Wl,--exclude-libs,ALL");
    // The loader unloads a driver with its instance, even while a leaked device's threads live.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
