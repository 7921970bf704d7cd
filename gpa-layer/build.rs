//! Links the layer so that it is never unloaded. The loader unloads layers with each instance, but
//! this one counts frames across them, and has a thread and an exit handler.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    }
}
