//! Builds gpa-layer as a shared library, which the command embeds so that `cargo install` is all
//! that `gpa run` needs. Stable cargo cannot depend on such a file, so it is called again.

use std::{
    env,
    error::Error,
    fmt::Write,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

/// The crates of this project that the layer is built from.
const OWN_CRATES: [&str; 4] = ["gpa-core", "gpa-counters", "gpa-report", "gpa-vulkan"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("CARGO_CFG_TARGET_OS")? != "linux" {
        return Ok(());
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    // OUT_DIR is PROFILE/build/PACKAGE/out. Checks, tests and builds share one build of the layer.
    let profile_folder = out.ancestors().nth(3).filter(|folder| folder.join("build").is_dir());
    let folder = profile_folder.unwrap_or(&out).join("gpa-layer");
    let manifest = write_package(&folder, Path::new(&env::var("DEP_GPA_LAYER_FOLDER")?))?;
    let (target, profile, cargo) = (env::var("TARGET")?, env::var("PROFILE")?, env::var("CARGO")?);

    let cargo = |subcommand: &str| {
        let mut cargo = Command::new(&cargo);
        cargo.args([subcommand, "--target", &target, "--manifest-path"]).arg(&manifest);
        // The first is clippy's, which builds nothing; the second would share the outer lock.
        cargo.env_remove("RUSTC_WORKSPACE_WRAPPER").env("CARGO_BUILD_BUILD_DIR", &folder);
        cargo
    };
    // The outer build has nearly always downloaded everything, and may have no network.
    let has_sources = cargo("tree").arg("--offline").output()?.status.success();
    let mut build = cargo("rustc");
    build.arg("--target-dir").arg(&folder);
    build
        .args(has_sources.then_some("--offline"))
        .args((profile == "release").then_some("--release"));
    // The loader unloads layers with each instance, and the layer counts frames across them.
    build.args(["--", "-Cstrip=symbols", "-Clink-arg=-Wl,-z,nodelete"]);
    if !build.status()?.success() {
        return Err("the layer could not be built".into());
    }

    let library = folder.join(target).join(profile).join("liblayer.so");
    let sources = fs::read_to_string(library.with_extension("d"))?.replace("\\ ", "\0");
    let sources = sources.split_whitespace().skip(1).map(|source| source.replace('\0', " "));
    for source in sources.filter(|source| !Path::new(source).starts_with(&folder)) {
        println!("cargo::rerun-if-changed={source}");
    }
    fs::copy(library, out.join("layer.so"))?;
    Ok(())
}

/// Writes a package that links the layer, and returns its manifest.
///
/// The second cargo knows nothing of the first one's patches or registries. So it is given this
/// project's crates by path: a checkout, a registry and a vendor folder all keep them side by side.
fn write_package(folder: &Path, layer: &Path) -> Result<PathBuf, Box<dyn Error>> {
    let mut manifest = format!(
        "workspace = {{}}\n\
         package = {{ name = \"layer\", edition = \"2024\" }}\n\
         lib = {{ path = \"lib.rs\", crate-type = [\"cdylib\"] }}\n\
         profile.dev.debug = false\n\
         dependencies.gpa-layer.path = {}\n",
        toml_string(layer)?
    );
    for name in OWN_CRATES {
        let names = [format!("{name}-{}", env::var("CARGO_PKG_VERSION")?), name.to_owned()];
        let mut places = names.iter().map(|name| layer.with_file_name(name));
        if let Some(place) = places.find(|place| place.join("Cargo.toml").is_file()) {
            writeln!(manifest, "patch.crates-io.{name}.path = {}", toml_string(&place)?)?;
        }
    }
    fs::create_dir_all(folder)?;
    for (name, text) in [("Cargo.toml", &*manifest), ("lib.rs", "extern crate gpa_layer;\n")] {
        // Writing it again would build it again.
        if fs::read_to_string(folder.join(name)).ok().as_deref() != Some(text) {
            fs::write(folder.join(name), text)?;
        }
    }
    // The same versions of other crates as the command has. A copy could be read-only.
    if let Ok(lock) = fs::read("Cargo.lock") {
        println!("cargo::rerun-if-changed=Cargo.lock");
        fs::write(folder.join("Cargo.lock"), lock)?;
    }
    Ok(folder.join("Cargo.toml"))
}

fn toml_string(path: &Path) -> Result<String, Box<dyn Error>> {
    let text = path.to_str().ok_or_else(|| format!("{} is not UTF-8", path.display()))?;
    Ok(format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")))
}
