//! `ShaderWork`: exact counts for known shaders, and what a capture then holds.

use std::process::Command;

use gpa_core::Results;
use gpa_report::Capture;

use crate::{replay_support::*, support::*};

/// The results, after which the memory must be as it is without gpa.
#[track_caller]
fn count_with(subject: Subject, options: &str) -> Results {
    let ran = subject.profile(&format!("--counters ShaderWork {options}"));
    assert_eq!(digests(&ran.printed), digests(&subject.run_alone()), "{}", ran.printed);
    of_one_launch(ran)
}

#[track_caller]
fn count(subject: Subject) -> Results {
    count_with(subject, "")
}

#[track_caller]
fn values(results: &Results, counter: &str) -> Vec<u64> {
    let number = |value: gpa_core::Value| value.as_u64().unwrap_or_else(|| panic!("{value:?}"));
    commands(results).map(|row| number(row.value(counter).unwrap())).collect()
}

/// Each stage, with how often its least frequent block ran. That is its number of invocations, in
/// a shader that has no block which only some reach.
fn invocations(results: &Results) -> Vec<(&str, u64)> {
    let uses = results.shaders.iter().flat_map(|shader| &shader.uses);
    let mut all: Vec<_> = uses
        .map(|one| {
            (&*one.stage, one.blocks.iter().map(|block| block.executions).min().unwrap_or(0))
        })
        .collect();
    all.sort_unstable();
    all
}

#[test]
fn loops_by_data_early_returns_calls_and_specialization_with_a_full_layout() {
    let results = count(Subject::new("loops"));
    // Six invocations loop 0 to 5 times and then 1 to 6; ten loop 2 to 7 and 6 to 9 times.
    assert_eq!(values(&results, "TranscendentalOps"), [15, 21, 57]);
    assert_eq!(values(&results, "AtomicOps"), [6, 6, 10]);
    assert_eq!(values(&results, "BufferBytesRead"), [24, 24, 40]);
    assert_eq!(values(&results, "BufferBytesWritten"), [24, 24, 40]);
    // The early return, and a test before each turn of the loop and after the last.
    assert_eq!(values(&results, "Branches"), [8 + 15 + 6, 8 + 21 + 6, 16 + 57 + 10]);
    // The same tests, each turn's increment, and a comparison, a choice and a sum at the end.
    assert_eq!(values(&results, "CSALUOps"), [29 + 15 + 18, 35 + 21 + 18, 83 + 57 + 30]);
    assert_eq!(values(&results, "ALUOps"), values(&results, "CSALUOps"));
    assert!(values(&results, "DivergentBranches").iter().all(|&count| count > 0));
    let sizes: Vec<_> =
        commands(&results).map(|row| row.attribute("workgroup_size").unwrap()).collect();
    assert_eq!(sizes, ["4x1x1", "4x1x1", "8x1x1"]);
    assert_eq!((results.shaders.len(), results.shaders[0].uses.len()), (1, 2));
}

#[test]
fn hidden_fragments_are_not_shaded_and_discarded_ones_hide_nothing() {
    let subjects = [
        Subject::new("hidden"),
        Subject::new("hidden with dynamic state"),
        Subject::new("hidden").with_recent_extensions(),
    ];
    for subject in subjects {
        let results = count_with(subject, "--counters SamplesPassed");
        assert_eq!(values(&results, "SamplesPassed"), [10, 0, 0, 6, 4, 0]);
        assert_eq!(values(&results, "TranscendentalOps"), [10, 0, 0, 6, 4, 10]);
        assert_eq!(values(&results, "Discards"), [0, 0, 0, 4, 0, 0]);
        assert_eq!(values(&results, "PSALUOps"), [10, 0, 0, 16, 4, 10]);
        let of_a_vertex = values(&results, "VSALUOps")[1] / 3;
        assert_eq!(
            values(&results, "VSALUOps"),
            [6, 3, 3, 3, 3, 3].map(|vertices| vertices * of_a_vertex)
        );
        let render_pass = commands(&results).next().unwrap().parent().unwrap();
        assert_eq!(render_pass.value("TranscendentalOps").unwrap().as_u64(), Some(30));
    }
}

#[test]
fn regions_have_the_sums_of_draws_that_get_no_rows() {
    let results = count_with(Subject::new("hidden"), "--regions-only");
    assert_eq!(outline(&results, "TranscendentalOps"), ["render pass 30"]);
}

#[test]
fn tessellation_and_geometry_shaders() {
    let results = count(Subject::new("every stage"));
    let expected = [
        ("fragment", 10),
        ("geometry", 1),
        ("tessellation-control", 3),
        ("tessellation-evaluation", 3),
        ("vertex", 3),
    ];
    assert_eq!(invocations(&results), expected);
    assert_eq!(values(&results, "TranscendentalOps"), [3 + 10]);
}

#[test]
fn task_and_mesh_shaders() {
    let results = count(Subject::new("tasks and meshes").with_recent_extensions());
    assert_eq!(invocations(&results), [("fragment", 60), ("mesh", 6), ("task", 8)]);
    assert_eq!(values(&results, "TranscendentalOps"), [6 * 3 + 60]);
}

#[test]
fn rays_reach_the_instrumented_shaders_through_the_programs_own_tables() {
    let results = count(Subject::new("rays").with_recent_extensions());
    assert_eq!(
        invocations(&results),
        [("any-hit", 2), ("closest-hit", 2), ("miss", 2), ("ray-generation", 4)]
    );
    assert_eq!(values(&results, "BufferBytesWritten"), [0, 0, 8, 0, 0, 8]);
}

#[test]
fn libraries_and_shader_objects_count_as_whole_pipelines_do() {
    let [whole, linked] =
        ["bind points", "libraries"].map(|name| count(Subject::new(name).with_recent_extensions()));
    assert_eq!(whole.columns(), linked.columns());
    assert_eq!(values(&linked, "VSALUOps").iter().filter(|&&count| count > 0).count(), 1);
    let objects = count(Subject::new("shader objects").with_recent_extensions());
    assert_eq!(values(&objects, "BufferBytesWritten"), [8 * 32, 0]);
}

#[test]
fn each_draw_of_a_render_pass_that_cannot_be_split_has_its_own_counts() {
    assert_eq!(values(&count(Subject::new("views")), "TranscendentalOps"), [6, 10, 14].repeat(2));
}

#[test]
fn a_module_that_cannot_be_instrumented_costs_only_its_own_rows() {
    let results = count(Subject::new("too many ids"));
    let all: Vec<_> =
        commands(&results).map(|row| row.value("TranscendentalOps").unwrap()).collect();
    assert_eq!(Vec::from_iter(all.iter().map(|value| value.as_u64())), [Some(3), None, Some(7)]);
    let reason = all[1].missing().unwrap().to_string();
    assert!(reason.contains("fragment shader") && reason.contains("more ids"), "{reason}");
}

#[test]
fn a_pipeline_is_made_again_without_its_render_pass_and_its_ignored_state() {
    assert_eq!(values(&count(Subject::new("stale create info")), "TranscendentalOps"), [3, 5]);
}

#[test]
fn a_diff_names_the_source_lines_that_do_more_work_though_all_have_moved() {
    let [old, new] = ["loops", "longer loops"].map(|name| count(Subject::new(name)));
    let diff =
        gpa_report::diff(&old, &new, &gpa_report::DiffOptions::new().fail_above(2.0)).unwrap();
    assert_eq!((diff.verdict(), diff.shader_changed()), (gpa_report::Verdict::Fail, 3));
    let mut report = Vec::new();
    diff.write_table(&mut report).unwrap();
    let report = String::from_utf8(report).unwrap();
    let places: Vec<_> = report.lines().filter(|line| line.starts_with("more work")).collect();
    let is_named = |line: &str, counts: &str| {
        places.iter().any(|one| one.contains(line) && one.contains(counts))
    };
    assert!(is_named("known.comp:7", "513 executions (was 57)"), "{report}");
    assert!(places.iter().all(|one| one.contains("comp:7") || one.contains("comp:13")), "{report}");
}

#[test]
fn counts_go_beyond_32_bits() {
    assert_eq!(values(&count(Subject::new("many sines")), "TranscendentalOps"), [65_536 * 80_000]);
}

#[test]
fn without_replay_the_counters_say_that_they_need_it() {
    let ran = Run::script("--relaunch --counters IAPrimitives,ALUOps", "draw:1 go").finish();
    assert!(!ran.printed.contains("launch 2"), "{}", ran.printed);
    let results = ran.expect(0, "counting shaders needs replay").unwrap();
    assert_eq!(draws(&results, "IAPrimitives"), [Ok(1)]);
}

/// The status, and both streams, of `gpa show` with these options on a capture of these results.
fn show(results: &Results, options: &[&str]) -> (Option<i32>, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    Capture::new(results.clone()).save(&file).unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_gpa"))
        .arg("show")
        .arg(file.path())
        .args(options)
        .output()
        .unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn a_listing_has_each_lines_counts_for_a_shader_or_for_one_pipeline() {
    // Repeats do not add to the counts.
    let results = count_with(Subject::new("loops"), "--repeat 2");
    let (first, folder) = (commands(&results).next().unwrap(), tempfile::tempdir().unwrap());
    let shader = first.attribute("shaders").unwrap().strip_prefix("compute=").unwrap();
    for (hash, sines) in [(&shader[..6], "93"), (first.attribute("pipeline").unwrap(), "36")] {
        let (_, listing) = show(&results, &["--shader", hash]);
        let line = listing.lines().rfind(|line| line.ends_with("{ return sin(x); }")).unwrap();
        assert_eq!(
            line.split_whitespace().take(3).collect::<Vec<_>>(),
            [sines, sines, "6"],
            "{listing}"
        );
    }
    let file = folder.path().join("out.spv");
    assert_eq!(show(&results, &["--shader", shader, "-o", file.to_str().unwrap()]).0, Some(0));
    assert!(Command::new("spirv-val").arg(&file).status().unwrap().success());
    assert_eq!(
        std::fs::read(file).unwrap().len(),
        4 * results.shaders[0].code.as_ref().unwrap().len()
    );
    let (status, message) = show(&results, &["--shader", "xyz"]);
    assert!(status == Some(2) && message.contains(shader), "{message}");
}

#[test]
fn the_capture_says_that_it_holds_shaders_and_can_leave_them_out() {
    let subject = Subject::new("loops");
    subject.profile("--counters ALUOps").expect(0, "--no-shaders leaves them out");
    assert!(subject.profile("").results.unwrap().shaders.is_empty());
    let results = subject.profile("--counters ALUOps --no-shaders").results.unwrap();
    assert_eq!(results.shaders[0].code, None);
    let (_, listing) = show(&results, &["--shader", &format!("{:016x}", results.shaders[0].hash)]);
    assert!(listing.contains("without its code") && listing.contains(" 57 "), "{listing}");
}
