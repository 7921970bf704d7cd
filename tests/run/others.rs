//! Programs that we did not write, on lavapipe. The counts of vkcube and glmark2 are RenderDoc 1.24's.

use std::process::Command;

use gpa_core::{Results, SampleKind};

use crate::{display::Display, support::*};

fn counts(results: &Results) -> [Vec<u64>; 3] {
    ["IAVertices", "IAPrimitives", "SamplesPassed"]
        .map(|c| draws(results, c).into_iter().map(Result::unwrap).collect())
}

#[test]
fn vkcube() {
    let display = Display::start();
    assert_eq!(counts(&display.run("--frames 0", &["vkcube"]).results()), [[36], [12], [68_653]]);
    let results = display.run("", &["vkcube"]).finish().expect(0, "time per draw is unreliable");
    assert_eq!(counts(&results.unwrap()), [[36], [12], [71_844]]);
}

#[test]
fn a_replay_of_vkcube() {
    let (display, folder) = (Display::start(), tempfile::tempdir().unwrap());
    let file = folder.path().join("cube.gfxr");
    let mut record = Command::new("vkcube");
    record.args(["--c", "8"]).env("DISPLAY", &display.1).env("VK_LOADER_DRIVERS_SELECT", "*lvp*");
    record.env("VK_INSTANCE_LAYERS", "VK_LAYER_LUNARG_gfxreconstruct");
    record.env("GFXRECON_CAPTURE_FILE", &file).env("GFXRECON_CAPTURE_FILE_TIMESTAMP", "false");
    assert!(record.output().unwrap().status.success());
    let results = display.run("--frames 5", &["gfxrecon-replay", file.to_str().unwrap()]).results();
    assert_eq!(counts(&results), [[36], [12], [71_844]]);
}

#[test]
fn glmark2_over_zink() {
    let display = Display::start();
    let mut run = display.run(
        "--frames 0 --counters Geometry,Pixels,ShaderWork",
        &["glmark2", "-s", "200x200", "-b", "build"],
    );
    run.command.envs([
        ("LIBGL_ALWAYS_SOFTWARE", "1"),
        ("MESA_LOADER_DRIVER_OVERRIDE", "zink"),
        ("GALLIUM_DRIVER", "zink"),
    ]);
    let results = run.results();
    assert_eq!(counts(&results), [[21_516], [7_172], [6_518]]);
    let [Ok(vertex)] = draws(&results, "VSALUOps")[..] else { panic!("{results:?}") };
    assert!(vertex > 0 && vertex.is_multiple_of(21_516), "{vertex}");
}

/// The number of rows, and a counter's total.
fn rows_and_total(results: &Results, counter: &str) -> (usize, u64) {
    let outermost = results.rows().filter(|row| row.parent().is_none());
    (results.len(), outermost.map(|row| row.value(counter).unwrap().as_u64().unwrap()).sum())
}

/// Without the validation layer, which finds fault with these programs' own calls.
pub(crate) fn unvalidated(mut run: Run) -> Run {
    run.command.env_remove("VK_INSTANCE_LAYERS");
    run
}

const CLIP: &str = "ffmpeg -nostdin -v error -f lavfi -i testsrc2=s=320x240";

#[test]
fn ffmpeg_blurs_two_pictures() {
    let filter = "-vf hwupload,gblur_vulkan,hwdownload,format=yuv420p -f null -";
    let words = format!("{CLIP}:r=1:d=2 -init_hw_device vulkan {filter}");
    let words: Vec<_> = words.split(' ').collect();
    let results = unvalidated(Display::start().run("", &words)).results();
    assert_eq!(rows_and_total(&results, "CSInvocations"), (16, 317_440));
}

/// Profiles mpv on a clip of 320 by 240 pixels, with further options of its own.
fn mpv(options: &str, further: &[&str]) -> Results {
    let (display, folder) = (Display::start(), tempfile::tempdir().unwrap());
    let clip = folder.path().join("clip.mkv");
    let words = format!("{CLIP}:r=25:d=2");
    let encoded = Command::new("ffmpeg").args(words.split(' ').skip(1)).arg(&clip).status();
    assert!(encoded.unwrap().success());
    let mut adapters =
        gpa_vulkan::adapters().unwrap().into_iter().map(|one| one.unwrap().info().name.clone());
    let device =
        format!("--vulkan-device={}", adapters.find(|name| name.contains("llvmpipe")).unwrap());
    let mpv = "mpv --no-config --vo=gpu-next --gpu-api=vulkan --gpu-context=x11vk --gpu-sw=yes \
        --ao=null --untimed --osc=no --geometry=320x240 --ytdl=no";
    let words = mpv.split(' ').chain(further.iter().copied());
    unvalidated(
        display.run(options, &Vec::from_iter(words.chain([&*device, clip.to_str().unwrap()]))),
    )
    .results()
}

/// It names its objects without enabling the extension for that.
#[test]
fn mpv_shows_a_clip() {
    assert_eq!(rows_and_total(&mpv("", &[]), "SamplesPassed"), (10, 76_800));
}

#[test]
fn a_longer_loop_in_a_user_shader_of_mpvs_fails_the_gate_which_points_at_it() {
    let folder = tempfile::tempdir().unwrap();
    let [short, long] = [2, 200].map(|turns| {
        let (shader, capture) =
            (folder.path().join("hook.glsl"), folder.path().join(format!("{turns}.json")));
        let source = format!(
            "//!HOOK MAIN\n//!BIND HOOKED\nvec4 hook() {{\n  vec4 c = HOOKED_tex(HOOKED_pos);\n  \
            for (int i = 0; i < {turns}; i++) c = sin(c * 1.1);\n  return c;\n}}\n"
        );
        std::fs::write(&shader, source).unwrap();
        let results = mpv(
            "--counters SamplesPassed,ShaderWork",
            &[&format!("--glsl-shaders={}", shader.display())],
        );
        gpa_report::Capture::new(results).save(&capture).unwrap();
        capture
    });
    let gate = |old, new| {
        Command::new(env!("CARGO_BIN_EXE_gpa"))
            .arg("diff")
            .args([old, new])
            .args(["--fail-above", "2"])
            .output()
            .unwrap()
    };
    let (rise, fall) = (gate(&short, &long), gate(&long, &short));
    let report = String::from_utf8(rise.stdout).unwrap();
    assert_eq!([rise.status.code(), fall.status.code()], [Some(1), Some(0)], "{report}");
    let place =
        report.lines().find(|line| line.starts_with("more work in fragment shader")).unwrap();
    assert!(place.contains(" 15,360,000 executions") && place.contains("in a loop"), "{report}");
    assert!(
        report.contains("0 added, 0 removed") && report.contains("shader changed in 1"),
        "{report}"
    );
}

/// It draws one frame, and then idles.
#[test]
fn vkd3d_triangle() {
    let display = Display::start();
    let results = unvalidated(display.run("--frames 0", &["vkd3d-triangle"])).results();
    assert_eq!(rows_and_total(&results, "SamplesPassed"), (6, 12_800));
    assert_eq!(results.rows().next_back().unwrap().kind(), SampleKind::Draw);
}
