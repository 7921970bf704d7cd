//! The examples, run as a user runs them, under the Khronos validation layer.
//!
//! `cargo test` builds them. With `--test examples` alone, run `cargo build --examples` first.
#![cfg(test)]

#[path = "examples/gltf.rs"]
mod gltf;

use std::{collections::HashMap, env, fs, path::Path, process::Command};

const MODELS: &str = "/usr/share/assimp/models/glTF2";
const VALIDATION: &str = "VK_LAYER_KHRONOS_validation";

type Row = HashMap<String, String>;

fn example(name: &str) -> Command {
    let tests = env::current_exe().unwrap();
    let path = tests.parent().unwrap().with_file_name("examples").join(name);
    assert!(path.exists(), "{} is not built; run cargo build --examples", path.display());
    Command::new(path)
}

fn model(name: &str) -> String {
    assert!(Path::new(MODELS).exists(), "install the package assimp-testmodels");
    format!("{MODELS}/{name}")
}

/// Runs an example that must succeed without a validation message, and returns its output.
fn run(command: &mut Command) -> String {
    let command = command.env("VK_INSTANCE_LAYERS", VALIDATION).env("VK_LOADER_DEBUG", "layer");
    let output = command.output().unwrap();
    let [out, log] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(output.status.success(), "{out}{log}");
    // The loader passes over a missing layer in silence, but tells which ones it inserts.
    let inserted = |line: &str| line.contains("Insert instance layer") && line.contains(VALIDATION);
    assert!(log.lines().any(inserted), "install the package vulkan-validationlayers");
    for sign in ["Validation Error", "Validation Warning", "Validation Performance", "VUID-"] {
        assert!(!out.contains(sign) && !log.contains(sign), "{out}{log}");
    }
    assert!(log.lines().any(|line| line.starts_with("Using ")), "the device is not named: {log}");
    out
}

/// The table of the scene example, and its rows as CSV gives them.
fn scene(arguments: &[&str]) -> (String, Vec<Row>) {
    let folder = tempfile::tempdir().unwrap();
    let csv = folder.path().join("scene.csv");
    let table = run(example("scene").args(arguments).arg("--csv").arg(&csv));
    let rows = csv::Reader::from_path(csv).unwrap().into_deserialize().map(Result::unwrap);
    (table, rows.collect())
}

fn count(row: &Row, counter: &str) -> u64 {
    row[counter].parse().unwrap_or_else(|_| panic!("{counter} is missing in {row:?}"))
}

fn draws(rows: &[Row]) -> Vec<&Row> {
    rows.iter().filter(|row| row["kind"] == "draw").collect()
}

#[test]
fn the_engine_model_has_a_row_for_each_of_its_draws() {
    let (table, rows) = scene(&[&model("2CylinderEngine-glTF-Binary/2CylinderEngine.glb")]);
    let draws = draws(&rows);
    let total = |counter| draws.iter().map(|draw| count(draw, counter)).sum::<u64>();
    assert_eq!(draws.len(), 115);
    assert_eq!(total("IAPrimitives"), 121_496);
    assert_eq!(total("IAVertices"), 3 * 121_496);
    assert!(draws.iter().any(|draw| draw["label"].starts_with("Piston_123-844")), "{table}");
    // The camera is fitted: the engine fills a good part of the picture.
    assert!(total("SamplesPassed") > 1280 * 720 / 10, "{table}");
}

#[test]
fn gpa_run_explains_the_faults_that_the_built_in_scene_is_named_for() {
    let (folder, scene) = (tempfile::tempdir().unwrap(), example("scene"));
    let (file, mut gpa) =
        (folder.path().join("demo.json"), Command::new(env!("CARGO_BIN_EXE_gpa")));
    gpa.args(["run", "--explain", "--frame-boundary", "submit", "--frames", "1", "-o"]).arg(&file);
    run(gpa.arg("--").arg(scene.get_program()).args(["--plain", "3"]));
    let results = gpa_report::Capture::load(file).unwrap().results;
    let findings = gpa_report::explain(&results).findings;
    let label = |row: usize| results.row(row).unwrap().parent().unwrap().label();
    let has = |name: &str, title: &str| {
        findings.iter().any(|one| one.title == title && label(one.rows[0]) == name)
    };
    assert!(
        has("marble globe", "fragment-bound") && has("pearl, too detailed", "vertex-bound"),
        "{findings:#?}"
    );
    // The shadow map has only depth, and its draws no fragment shader.
    let passes = results.rows().filter(|row| {
        row.attribute("picture").is_some() && row.attribute("overdraw_picture").is_some()
    });
    assert_eq!(
        passes.count(),
        results.rows().filter(|row| row.kind() == gpa_core::SampleKind::RenderPass).count()
    );
}

#[test]
fn the_built_in_scene_nests_its_draws_under_render_passes() {
    let folder = tempfile::tempdir().unwrap();
    let [html, capture] = ["a.html", "a.json"].map(|name| folder.path().join(name));
    let (table, rows) = scene(&["--html", html.to_str().unwrap(), "-o", capture.to_str().unwrap()]);
    let passes: Vec<_> = rows.iter().filter(|row| row["kind"] == "render-pass").collect();
    let labels: Vec<_> = passes.iter().map(|pass| &pass["label"]).collect();
    assert_eq!(labels, ["shadow map", "opaque", "transparent"]);
    let inside = |pass: &Row| -> Vec<&Row> {
        rows.iter().filter(|row| row["parent"] == pass["sample"]).collect()
    };
    for (pass, draws) in passes.iter().zip([7, 7, 3]) {
        assert_eq!(inside(pass).len(), draws);
        assert!(count(pass, "GPUTime") > 0);
        for counter in ["IAPrimitives", "SamplesPassed"] {
            let sum: u64 = inside(pass).iter().map(|draw| count(draw, counter)).sum();
            assert_eq!(count(pass, counter), sum, "{counter}\n{table}");
        }
    }
    let opaque = |label| inside(passes[1]).into_iter().find(|row| row["label"] == label).unwrap();
    assert_eq!(count(opaque("pearl, too detailed"), "IAPrimitives"), 2 * 200 * 100);
    assert_eq!(count(opaque("gem, hidden in globe"), "SamplesPassed"), 0);
    let floor = count(opaque("floor"), "SamplesPassed");
    assert!(floor > 0);
    assert_eq!(opaque("floor")["Overdraw"].parse(), Ok(floor as f64 / (1280.0 * 720.0)));

    assert!(table.contains("marble globe"), "{table}");
    assert!(fs::read_to_string(html).unwrap().contains("marble globe"));
    assert_eq!(gpa_report::Capture::load(capture).unwrap().results.len(), rows.len());
}

#[test]
fn every_primitive_mode_is_drawn() {
    // Six points, as glTF's modes 0 to 6 join them.
    let primitives = [6, 3, 6, 5, 2, 4, 4];
    let points = [[0f32, 0.], [1., 0.], [0., 1.], [1., 1.], [0., 2.], [1., 2.]];
    let bytes = points.iter().flat_map(|&[x, y]| [x, y, 0.]).flat_map(f32::to_le_bytes);
    let modes = (0..7).map(|mode| serde_json::json!({"attributes": {"POSITION": 0}, "mode": mode}));
    let file = serde_json::json!({
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": modes.collect::<Vec<_>>()}],
        "accessors": [{"bufferView": 0, "componentType": 5126, "count": 6, "type": "VEC3",
                       "min": [0, 0, 0], "max": [1, 2, 0]}],
        "bufferViews": [{"buffer": 0, "byteLength": 72}],
        "buffers": [{"uri": "six%20points.bin", "byteLength": 72}],
    });
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("modes.gltf");
    fs::write(&path, file.to_string()).unwrap();
    fs::write(folder.path().join("six points.bin"), bytes.collect::<Vec<_>>()).unwrap();
    let (_, rows) = scene(&[path.to_str().unwrap()]);
    let counted: Vec<_> = draws(&rows).iter().map(|draw| count(draw, "IAPrimitives")).collect();
    assert_eq!(counted, primitives);
}

#[test]
fn a_bad_file_is_an_error_that_names_it_and_the_fault() {
    let folder = tempfile::tempdir().unwrap();
    let whole = fs::read(model("BoxTextured-glTF-Binary/BoxTextured.glb")).unwrap();
    let cut = folder.path().join("cut.glb");
    fs::write(&cut, &whole[..whole.len() / 2]).unwrap();
    for (path, fault) in [
        (model("nothing.glb"), "No such file"),
        (model("cameras"), "not a file"),
        (cut.to_str().unwrap().to_owned(), "not valid glTF"),
        (model("MissingBin/BoxTextured.gltf"), "cannot read its buffer"),
        (model("IndexOutOfRange/IndexOutOfRange.gltf"), "uses vertex"),
        (model("RecursiveNodes/RecursiveNodes.gltf"), "loops"),
        (model("draco/2CylinderEngine.gltf"), "KHR_draco_mesh_compression"),
    ] {
        let output = example("scene").arg(&path).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(2), "{message}");
        assert!(message.contains(&path) && message.contains(fault), "{message}");
    }
}

#[test]
fn the_compute_example_counts_its_invocations() {
    let out = run(&mut example("compute"));
    assert!(out.contains("CSInvocations: 64000 invocations"), "{out}");
    assert!(out.contains("GPUTime: ") && !out.contains("missing"), "{out}");
}

#[test]
fn the_frame_loop_follows_samples_whose_ids_change() {
    let out = run(&mut example("frames"));
    for (label, groups) in [("smoke", 100), ("particles", 400), ("cloth", 50)] {
        let path = format!("simulation/{label}");
        let lines = out.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        let lines: Vec<_> = lines.filter(|words| words.first() == Some(&&*path)).collect();
        let [time, invocations, span] = &lines[..] else { panic!("{out}") };
        assert!(time[2..5].iter().all(|value| value.parse::<u64>().is_ok()), "{out}");
        assert_eq!(invocations[2..5], [&(64 * groups).to_string(); 3], "{out}");
        assert!(invocations[5].parse::<u32>().unwrap() < 3, "{out}");
        assert_eq!(span[2], "to", "{out}");
    }
}
