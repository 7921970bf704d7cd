//! `--explain` and `WhatIf`: state, pictures, experiments and findings.

use gpa_core::{Picture, Results, Row, SampleKind};
use gpa_report::{Finding, explain};
use image::RgbaImage;

use crate::{display::Display, replay_support::*, support::*};

const EXPERIMENTS: [&str; 3] = ["TimeWithoutPixels", "TimeWithFlatShader", "TimeWithoutTextures"];

#[track_caller]
fn profile(subject: Subject, options: &str) -> Results {
    let ran = subject.profile(options);
    assert_eq!(digests(&ran.printed), digests(&subject.run_alone()), "{}", ran.printed);
    of_one_launch(ran)
}

#[track_caller]
fn picture(results: &Results, row: Row<'_>, key: &str) -> RgbaImage {
    image::load_from_memory(results.picture(row.attribute(key).unwrap()).unwrap().bytes())
        .unwrap()
        .into_rgba8()
}

#[test]
fn rows_have_their_targets_state_and_textures() {
    for subject in [Subject::new("textured"), Subject::new("textured").with_recent_extensions()] {
        let results = profile(subject, "--explain");
        let first = commands(&results).next().unwrap();
        let state = ["formats", "samples", "blend", "depth", "cull"]
            .map(|key| first.attribute(key).unwrap());
        assert_eq!(
            state,
            ["R8G8B8A8_UNORM D32_SFLOAT_S8_UINT", "1", "ONE ONE", "LESS write", "off"]
        );
        assert_eq!(first.parent().unwrap().value("Overdraw").unwrap().as_f64(), Some(16.0 / 256.0));
        let texture = Some("64x64 R8G8B8A8_UNORM levels=3");
        assert_eq!(
            Vec::from_iter(commands(&results).map(|row| row.attribute("textures"))),
            [texture, None, None, texture]
        );
    }
}

#[test]
fn pictures_show_the_target_each_draws_pixels_and_the_overdraw() {
    let results = profile(Subject::new("textured"), "--explain");
    let draws = Vec::from_iter(commands(&results).filter(|row| row.kind() == SampleKind::Draw));
    let covered = |&row, least| {
        let pixels = picture(&results, row, Picture::COVERAGE);
        Vec::from_iter(
            pixels
                .enumerate_pixels()
                .filter(|(.., pixel)| pixel[3] >= least)
                .map(|(x, y, _)| (x, y)),
        )
    };
    // The last draw is hidden, and so faint.
    for (opacity, counts) in [(255, [10, 6, 0]), (1, [10, 6, 8])] {
        let expected = counts.map(|count| Vec::from_iter((0..count).map(|x| (x, 0))));
        assert_eq!(Vec::from_iter(draws.iter().map(|row| covered(row, opacity))), expected);
    }
    let [target, overdraw] = [Picture::TARGET, Picture::OVERDRAW]
        .map(|key| picture(&results, draws[0].parent().unwrap(), key));
    let (never, once, twice) = ([0, 0, 0, 255], [0x1F, 0x3A, 0x93, 255], [0x1A, 0x98, 0x50, 255]);
    assert_eq!(
        [(5, 0), (6, 0), (9, 0), (10, 0), (0, 1)].map(|(x, y)| overdraw[(x, y)].0),
        [twice, once, once, never, never]
    );
    for (place, grey) in [((2, 0), 128), ((8, 0), 64), ((12, 12), 0)] {
        assert!(target[place][1].abs_diff(grey) < 16, "{place:?} is {:?}", target[place]);
    }
}

#[test]
fn the_costliest_commands_get_the_experiments_that_apply_and_the_others_the_reason() {
    let results = profile(Subject::new("textured"), "--counters WhatIf");
    let has_values = Vec::from_iter(
        commands(&results)
            .map(|row| EXPERIMENTS.map(|name| row.value(name).unwrap().missing().is_none())),
    );
    assert_eq!(has_values, [[true; 3], [true; 3], [true; 3], [false, false, true]]);
    assert!(results.pictures.is_empty() && results.column("IsolatedTime").is_some());

    let results = profile(Subject::new("textured"), "--counters WhatIf --top 1");
    let reasons = commands(&results)
        .filter_map(|row| Some(row.value(EXPERIMENTS[2])?.missing()?.reason().to_owned()));
    assert_eq!(Vec::from_iter(reasons), ["it is not among the costliest draws and dispatches"; 3]);
}

#[test]
fn on_a_cpu_it_explains_by_counts_and_groups_a_program_without_frames_by_pipeline() {
    let printed = Subject::new("loops").profile("--explain");
    for text in ["rest on counts alone", "dispatches", "overhead-bound"] {
        assert!(printed.printed.contains(text), "{text}: {}", printed.printed);
    }
    let results = of_one_launch(printed);
    assert!(results.column(EXPERIMENTS[0]).is_none());
    assert!(commands(&results).all(|row| row.attribute("bound") == Some("overhead")));
    let limits = explain(&results).findings.into_iter().filter(|one| one.rule == "bound");
    let mut sizes = Vec::from_iter(limits.map(|finding| finding.rows.len()));
    sizes.sort_unstable();
    assert_eq!(sizes, [1, 2]);
}

#[test]
fn a_loop_whose_length_differs_between_neighbours_is_found_with_its_line() {
    let findings = explain(&profile(Subject::new("loops"), "--explain")).findings;
    let found = findings.iter().find(|one| one.rule == "divergence").unwrap();
    assert!(found.evidence.contains("for (uint k = 0; k < length; k++)"), "{found:?}");
    assert!(
        explain(&profile(Subject::new("many sines"), "--explain --repeat 1"))
            .findings
            .iter()
            .all(|one| one.rule == "bound")
    );
}

#[test]
fn each_frame_of_vkcube_has_the_picture_that_it_presented() {
    let results = Display::start().run("--explain --frames 3..4", &["vkcube"]).results();
    let presented = results.pictures.iter().filter(|picture| !picture.frames.is_empty());
    let mut frames = Vec::from_iter(presented.clone().flat_map(|picture| picture.frames.clone()));
    frames.sort_unstable();
    assert_eq!(frames, [3, 4]);
    let frame =
        image::load_from_memory(presented.clone().next().unwrap().bytes()).unwrap().into_rgb8();
    // It clears to a grey of 0.2.
    assert!(
        frame.dimensions() == (500, 500)
            && frame[(2, 2)].0.iter().all(|part| part.abs_diff(51) < 3)
    );
    let cube = commands(&results).next().unwrap();
    let coverage = picture(&results, cube, Picture::COVERAGE);
    assert_eq!(
        Some(coverage.pixels().filter(|pixel| pixel[3] == 255).count() as u64),
        count(cube).as_u64()
    );
    assert_eq!([cube.attribute("cull"), cube.attribute("blend")], [Some("back"), Some("off")]);
}

#[test]
fn it_needs_replay_and_draws() {
    for (options, cause) in [("--relaunch", "needs replay"), ("--regions-only", "about draws")] {
        Run::script(&format!("--explain {options}"), "draw:1 go").finish().expect(2, cause);
    }
}

fn limits(name: &str) -> Results {
    let ran = Subject::new(name).without_validation().profile("--explain");
    println!("{}", ran.printed);
    of_one_launch(ran)
}

#[test]
#[ignore = "needs a GPU"]
fn on_a_gpu_each_limit_gets_its_verdict_in_five_runs() {
    let draws = [
        "vertex", "vertex", "texture", "vertex", "fragment", "fragment", "output", "memory",
        "overhead",
    ];
    let expected = Vec::from_iter(
        draws.into_iter().chain(["compute", "memory", "texture", "overhead", "overhead"]).map(Some),
    );
    let all = [(); 5].map(|()| limits("limits"));
    let found = all
        .each_ref()
        .map(|results| Vec::from_iter(commands(results).map(|row| row.attribute("bound"))));
    assert_eq!(found, [(); 5].map(|()| expected.clone()));
}

/// The savings are those of the render passes as they run in the frame.
#[test]
#[ignore = "needs a GPU"]
fn on_a_gpu_following_three_findings_saves_about_what_they_say() {
    let [before, after] = ["limits", "limits, mended"].map(limits);
    let findings = explain(&before).findings;
    let pairs = commands(&before).zip(commands(&after)).zip(["vertex-reuse", "invisible", "bound"]);
    let ratios = Vec::from_iter(pairs.map(|((old, new), rule)| {
        let is_wanted = |one: &&Finding| one.rule == rule && one.rows == [old.index()];
        let estimate = findings.iter().find(is_wanted).unwrap().nanoseconds.unwrap();
        let [old, new] =
            [old, new].map(|row| row.parent().unwrap().value("GPUTime").unwrap().as_f64().unwrap());
        println!("{rule}: estimated {estimate:.0} ns, saved {:.0}", old - new);
        (old - new) / estimate
    }));
    assert!(ratios.iter().all(|ratio| (0.75..=1.25).contains(ratio)), "{ratios:?}");
}
