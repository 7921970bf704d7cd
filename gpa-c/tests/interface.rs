//! The header, and C programs that are built as a user builds them and run under validation.
#![cfg(test)]

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

const SOURCE: &str = env!("CARGO_MANIFEST_DIR");
const STRICT: [&str; 4] = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"];

/// Where the libraries that were built for this test run are installed.
static PREFIX: LazyLock<PathBuf> = LazyLock::new(|| {
    let prefix = Path::new(env!("CARGO_TARGET_TMPDIR")).join("gpa-c");
    let built = env::current_exe().unwrap().with_file_name("");
    succeed(Command::new(format!("{SOURCE}/install.sh")).arg(&prefix).arg(built));
    prefix
});

/// Standard output and standard error of a command that must succeed.
fn succeed(command: &mut Command) -> [String; 2] {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [out, log] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(output.status.success(), "{command:?}: {}\n{out}{log}", output.status);
    [out, log]
}

fn run_validated(program: &mut Command) -> String {
    let layer = "VK_LAYER_KHRONOS_validation";
    let [out, log] =
        succeed(program.env("VK_INSTANCE_LAYERS", layer).env("VK_LOADER_DEBUG", "layer"));
    let loaded = log.lines().any(|line| line.contains("Insert instance") && line.contains(layer));
    assert!(loaded, "install the package vulkan-validationlayers");
    assert!(!out.contains("Validation "), "{out}");
    out
}

fn run_c_test(name: &str) {
    let folder = tempfile::tempdir().unwrap();
    run_validated(&mut build_c_test(name, folder.path()));
}

/// Builds a program against the shared library, with the flags that pkg-config gives.
fn build_c_test(name: &str, folder: &Path) -> Command {
    let mut pkg_config = Command::new("pkg-config");
    pkg_config.env("PKG_CONFIG_PATH", PREFIX.join("lib/pkgconfig"));
    let [flags, _] = succeed(pkg_config.args(["--cflags", "--libs", "gpa", "vulkan"]));
    let program = folder.join(name);
    let mut compiler = Command::new("cc");
    compiler.current_dir(SOURCE).args(STRICT).args([
        "-std=c99",
        "-fshort-enums",
        "-Iexample",
        "example/engine.c",
    ]);
    let cpp = format!("tests/c/{name}.cpp");
    if Path::new(SOURCE).join(&cpp).exists() {
        let (mut cpp_compiler, object) = (Command::new("c++"), folder.join("program.o"));
        cpp_compiler.current_dir(SOURCE).args(STRICT).args([
            "-std=c++17",
            "-fshort-enums",
            "-Iexample",
            "-c",
            &cpp,
        ]);
        succeed(cpp_compiler.args(flags.split_whitespace()).arg("-o").arg(&object));
        compiler.arg(object).arg("-lstdc++");
    } else {
        compiler.arg(format!("tests/c/{name}.c"));
    }
    compiler.args(flags.split_whitespace());
    compiler.arg(format!("-Wl,-rpath,{}/lib", PREFIX.display()));
    succeed(compiler.args(["-pthread", "-o"]).arg(&program));
    let mut program = Command::new(program);
    program.current_dir(folder);
    program
}

#[test]
fn the_header_is_current() {
    let config = cbindgen::Config::from_file(format!("{SOURCE}/cbindgen.toml")).unwrap();
    let builder =
        cbindgen::Builder::new().with_config(config).with_src(format!("{SOURCE}/src/lib.rs"));
    let mut made = Vec::new();
    builder.generate().unwrap().write(&mut made);
    let path = format!("{SOURCE}/include/gpa.h");
    if env::var_os("GPA_UPDATE_HEADER").is_some() {
        fs::write(&path, &made).unwrap();
    }
    assert!(fs::read(path).unwrap() == made, "run: GPA_UPDATE_HEADER=1 cargo test -p gpa-c header");
}

/// A header's macros, types and functions, each on one line and without comments.
fn declarations(header: &str) -> Vec<String> {
    let (mut all, mut current) = (Vec::new(), String::new());
    let code = header.lines().map(|line| line.split("//").next().unwrap());
    for line in code.filter(|line| !line.contains('"') && !matches!(line.trim(), "" | "}")) {
        if line.starts_with('#') {
            all.extend(line.starts_with("#define GPA_").then(|| line.to_owned()));
            continue;
        }
        current = format!("{current} {}", line.trim());
        if line.ends_with(");") || line.starts_with('}') {
            all.push(std::mem::take(&mut current).trim().to_owned());
        }
    }
    all
}

#[test]
fn what_the_first_version_declared_is_unchanged_but_for_fields_at_the_end() {
    let current = declarations(include_str!("../include/gpa.h"));
    let first: Vec<_> = include_str!("first-version.txt").lines().collect();
    assert!(first.len() > 100);
    for declared in first {
        let fields = declared.split_once(" }").filter(|_| declared.contains("{ size_t size;"));
        let start = fields.or(declared.split_once(" GPA_STATUS_MAX_ENUM")).map(|(start, _)| start);
        let is_kept = |now: &String| start.map_or(now == declared, |start| now.starts_with(start));
        assert!(current.iter().any(is_kept), "changed or gone: {declared}");
    }
}

#[test]
fn a_cpp_compiler_takes_the_declarations() {
    let arguments = ["-std=c++11", "-fsyntax-only", "-x", "c++", "include/gpa.h"];
    succeed(Command::new("c++").current_dir(SOURCE).args(STRICT).args(arguments));
}

#[test]
fn the_example_builds_with_cmake_and_the_static_library_and_counts_exactly() {
    let build = tempfile::tempdir().unwrap();
    let cmake = || {
        let mut cmake = Command::new("cmake");
        cmake.current_dir(&build).env("CMAKE_PREFIX_PATH", &*PREFIX).env_remove("MAKEFLAGS");
        cmake
    };
    succeed(cmake().arg(format!("{SOURCE}/example")));
    succeed(cmake().args(["--build", "."]));
    let capture = build.path().join("capture.json");
    let out = run_validated(Command::new(build.path().join("example")).arg(&capture));
    let counts: Vec<_> = out.lines().filter_map(|line| line.split(" GPUTime=").next()).collect();
    let expected = [
        "culling: IAVertices=0 IAPrimitives=0 CSInvocations=640",
        "opaque: IAVertices=3720 IAPrimitives=1240 CSInvocations=0",
        "terrain: IAVertices=3000 IAPrimitives=1000 CSInvocations=0",
        "trees: IAVertices=720 IAPrimitives=240 CSInvocations=0",
    ];
    assert_eq!(counts, expected);
    let saved = gpa_report::Capture::load(capture).unwrap().results;
    assert_eq!(saved.column("IAPrimitives").unwrap().bits(), [0, 1240, 1000, 240]);
}

#[test]
fn sessions_continue_samples_and_copy_secondaries() {
    run_c_test("sessions");
}

#[test]
fn the_frame_profiler_keeps_statistics() {
    run_c_test("frames");
}

#[test]
fn rows_frames_and_submissions_tell_all_that_rust_does() {
    let folder = tempfile::tempdir().unwrap();
    run_validated(&mut build_c_test("reading", folder.path()));
    let saved = gpa_report::Capture::load(folder.path().join("frame.json")).unwrap().results;
    assert_eq!(saved.column("CSInvocations").unwrap().bits(), [192, 128, 64]);
}

#[test]
fn a_cpp_render_graph_records_on_threads_keeps_buffers_and_survives_mistakes() {
    run_c_test("render_graph");
}

#[test]
fn the_header_can_leave_gpuperfapis_names_free() {
    for (compiler, language) in [("cc", "c"), ("c++", "c++")] {
        let arguments = ["-fsyntax-only", "-Iinclude", "-x", language, "tests/c/distinct_names.c"];
        succeed(Command::new(compiler).current_dir(SOURCE).args(STRICT).args(arguments));
    }
}

#[test]
fn mistakes_have_a_status_and_a_message() {
    run_c_test("mistakes");
}

#[test]
fn inheriting_secondaries_and_mesh_draws_are_never_counted_wrongly() {
    run_c_test("optional");
}

#[test]
fn failing_calls_many_sessions_and_many_threads() {
    run_c_test("stress");
}

/// Without validation, which in Debian 12 misjudges pass groups and does not know AMD's extension.
/// The test layer checks their rules. Returns what it printed.
fn run_over_test_layer(name: &str, folder: &Path, variables: &[(&str, &Path)]) -> String {
    let library = format!("{}gpa_test_layer{}", env::consts::DLL_PREFIX, env::consts::DLL_SUFFIX);
    let layer = env::current_exe().unwrap().with_file_name(library);
    fs::write(folder.join("layer.json"), gpa_test_layer::manifest(&layer)).unwrap();
    let mut program = build_c_test(name, folder);
    program.env("VK_INSTANCE_LAYERS", gpa_test_layer::NAME.to_str().unwrap());
    let [_, log] = succeed(program.env("VK_ADD_LAYER_PATH", folder).envs(variables.to_vec()));
    assert!(!log.contains(gpa_test_layer::VIOLATION), "{log}");
    log
}

#[test]
fn hardware_counters_are_read_through_the_test_layer() {
    run_over_test_layer("hardware", tempfile::tempdir().unwrap().path(), &[]);
}

#[test]
fn a_radeons_counters_are_read_through_the_test_layer() {
    let folder = tempfile::tempdir().unwrap();
    let amd = folder.path().join("amd");
    let catalog = r#"{"format": 1, "blocks": [{"name": "CPF", "slots": 2}],
        "raw": [{"name": "BUSY", "block": "CPF", "event": 24}],
        "counters": [{"name": "BusyCycles", "type": "u64", "raw": ["BUSY"]}]}"#;
    fs::create_dir(&amd).unwrap();
    fs::write(amd.join("own.catalog.json"), catalog).unwrap();
    fs::write(amd.join("devices.json"), r#"{"00A0": "own"}"#).unwrap();
    let variables = [("GPA_CATALOGS", folder.path()), ("GPA_TEST_RADEON", Path::new("Whole"))];
    let log = run_over_test_layer("radeon", folder.path(), &variables);
    let modes = log.lines().filter_map(|line| line.strip_prefix(gpa_test_layer::CLOCK_MODE));
    assert_eq!(modes.collect::<String>(), " 2 0");
}
