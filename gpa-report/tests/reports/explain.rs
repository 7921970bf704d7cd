//! Verdicts and findings, from values that are made up. Real ones are in gpa's own tests.

use gpa_core::{DeviceKind, Picture, Results, RowDesc, SampleKind, Spread};
use gpa_report::{Capture, Finding, TableOptions, explain, set_bounds};

use crate::support::*;

const COUNTERS: [&str; 21] = [
    "IsolatedTime",
    "TimeWithoutPixels",
    "TimeWithFlatShader",
    "TimeWithoutTextures",
    "GPUTime",
    "IAVertices",
    "IAPrimitives",
    "VSInvocations",
    "PSInvocations",
    "CSInvocations",
    "SamplesPassed",
    "ALUOps",
    "VSALUOps",
    "PSALUOps",
    "TranscendentalOps",
    "TextureSamples",
    "BufferBytesRead",
    "BufferBytesWritten",
    "AtomicOps",
    "ImageWrites",
    "Overdraw",
];

fn frame(rows: &[&str]) -> Results {
    frame_numbered(7, rows)
}

/// A kind, and then `Counter=count` and `attribute=text` with `;` between. Counts are 0 unless given,
/// and experiments missing. Rows after a render pass lie in it.
fn frame_numbered(number: u32, rows: &[&str]) -> Results {
    let (mut results, mut parent) = (empty(), None);
    results.device.kind = DeviceKind::Discrete;
    let rows = Vec::from_iter(rows.iter().map(|row| row.split_once(' ').unwrap()));
    let pairs = |text| str::split(text, ';').map(|pair: &str| pair.trim().split_once('=').unwrap());
    for (id, &(kind, text)) in (0..).zip(&rows) {
        let kind = [SampleKind::Draw, SampleKind::Dispatch, SampleKind::RenderPass]
            .into_iter()
            .find(|one| one.name() == kind)
            .unwrap();
        let attributes = Vec::from_iter(pairs(text).filter(|(key, _)| !COUNTERS.contains(key)));
        let mut row = RowDesc::new(id, kind, "");
        (row.frame, row.attributes, row.parent) =
            (number, &attributes, parent.filter(|_| kind == SampleKind::Draw));
        let index = results.push_row(row).unwrap();
        parent = (kind == SampleKind::RenderPass).then_some(index).or(parent);
    }
    for name in COUNTERS {
        let value = |&(_, text)| {
            pairs(text).rfind(|(key, _)| *key == name).map(|(_, count)| count.parse().unwrap())
        };
        let counts = rows
            .iter()
            .map(|row| value(row).unwrap_or(if name.starts_with("TimeWith") { LOST } else { 0 }));
        results = with(results, name, &Vec::from_iter(counts));
    }
    results
}

const PIXELS: &str = "draw IsolatedTime=1000000; VSInvocations=3; PSInvocations=100000; SamplesPassed=100000; ALUOps=9000000; PSALUOps=9000000; TextureSamples=3200000";
const KERNEL: &str = "dispatch IsolatedTime=1000000; CSInvocations=1000000; ALUOps=50000000";

/// Times are in microseconds.
fn timed([without_pixels, flat, without_textures]: [u64; 3]) -> String {
    format!(
        "{PIXELS}; TimeWithoutPixels={without_pixels}000; TimeWithFlatShader={flat}000; TimeWithoutTextures={without_textures}000"
    )
}

fn bound(mut results: Results) -> Option<String> {
    set_bounds(&mut results);
    results.row(0).unwrap().attribute("bound").map(String::from)
}

fn of_rule(rows: &[&str], rule: &str) -> Vec<Finding> {
    explain(&frame(rows)).findings.into_iter().filter(|one| one.rule == rule).collect()
}

#[test]
fn each_limit_has_its_evidence_and_mixed_evidence_has_none() {
    for (row, expected) in [
        (timed([950, 960, 990]), Some("vertex")),
        (timed([5, 50, 100]), Some("texture")),
        (timed([5, 50, 950]), Some("fragment")),
        (timed([5, 900, 950]), Some("output")),
        (timed([5, 50, 950]) + "; BufferBytesRead=9000000", Some("memory")),
        (timed([5, 50, 550]), None),
        (timed([550, 570, 990]), None),
        (PIXELS.into(), None),
        (KERNEL.into(), Some("compute")),
        (format!("{KERNEL}; BufferBytesRead=50000000"), Some("memory")),
        (format!("{KERNEL}; BufferBytesRead=5000000"), None),
        (format!("{KERNEL}; TextureSamples=9000000; TimeWithoutTextures=9000"), Some("texture")),
        (format!("{KERNEL}; TextureSamples=9000000"), None),
        (format!("{KERNEL}; TextureSamples=9000"), Some("compute")),
        (format!("{KERNEL}; ImageWrites=1000000"), None),
        (format!("{KERNEL}; ImageWrites=1000000; ALUOps=1000000"), Some("memory")),
        (format!("{KERNEL}; AtomicOps=50000000"), None),
        (format!("{KERNEL}; CSInvocations=0"), None),
        ("dispatch IsolatedTime=1000000".into(), None),
        ("draw IsolatedTime=900000; VSInvocations=3; SamplesPassed=4000000".into(), None),
        (format!("{KERNEL}; ALUOps=1000000"), Some("overhead")),
        ("draw IsolatedTime=20; VSInvocations=3; PSInvocations=10".into(), Some("overhead")),
        ("draw IsolatedTime=900000; arguments=drawCount=9000; VSInvocations=27000; IAPrimitives=9000".into(), Some("overhead")),
    ] {
        assert_eq!(bound(frame(&[&row])).as_deref(), expected, "{row}");
    }
}

#[test]
fn there_is_no_verdict_inside_the_noise() {
    let with_minimum = |least| {
        let mut results = frame(&[&timed([5, 50, 400])]);
        let spread = Spread::new(column(&[least]), column(&[900_000]));
        results.push_column(counter("IsolatedTime"), column(&[1_000_000]), Some(spread)).unwrap();
        bound(results)
    };
    assert_eq!(
        [with_minimum(990_000).as_deref(), with_minimum(800_000).as_deref()],
        [Some("texture"), None]
    );
    let short = frame(&[&(timed([0, 0, 0]) + "; IsolatedTime=4000")]);
    assert_eq!((explain(&short).findings, bound(short)), (vec![], None));
}

#[test]
fn a_cpu_device_is_judged_by_counts_whatever_its_times() {
    let mut results = frame(&[&timed([950, 960, 990])]);
    results.device.kind = DeviceKind::Cpu;
    let explanation = explain(&results);
    assert!(
        explanation.notes[0].contains("counts alone")
            && explanation.findings[0].nanoseconds.is_none()
    );
    assert_eq!(bound(results).as_deref(), Some("texture"));
}

#[test]
fn a_finding_has_its_evidence_its_stake_and_what_to_try() {
    let row = timed([5, 50, 100])
        + "; textures=64x64 R8_UNORM levels=1, 2048x2048 R8_UNORM levels=1, 4096x4096 R8_UNORM levels=13";
    let results = frame(&[&row]);
    let expected = "The costliest commands

draw 0, 1.00 ms: texture-bound
  (draw)
  Without texture reads it takes 100 µs. It makes 32 reads a pixel, and has a 2048x2048 texture with no mipmaps.
  At stake: up to 900 µs, 90.0% of the frame.
  Try: Give that texture mipmaps, or make it smaller or compressed.

";
    assert_eq!(text(|out| explain(&results).write_text(&results, 5, out)), expected);
    let report =
        json(|out| gpa_report::write_json(&Capture::new(results), &TableOptions::new(), out));
    let finding = &report["findings"][0];
    assert_eq!(
        (&finding["samples"], &finding["frame"], &finding["stake_ns"]),
        (&[0].into(), &7.into(), &900_000.0.into())
    );
}

#[test]
fn mipmaps_are_not_advised_for_what_is_rendered_or_read_by_a_dispatch() {
    let kernel = format!("{KERNEL}; TextureSamples=9000000; TimeWithoutTextures=9000");
    let draw = timed([5, 50, 100]);
    let advises = |command: &str, format| {
        let row = format!("{command}; textures=2048x2048 {format} levels=1");
        let found = of_rule(&["render-pass target=2048x2048; formats=R16_SFLOAT", &row], "bound");
        found[0].advice.contains("mipmaps")
    };
    assert!(advises(&draw, "R8_UNORM") && !advises(&kernel, "R8_UNORM"));
    assert!(!advises(&draw, "D16_UNORM") && !advises(&draw, "R16_SFLOAT"));
}

#[test]
fn a_kernels_runs_without_an_experiment_go_with_those_that_had_one() {
    let run = format!("{KERNEL}; TextureSamples=9000000; command=vkCmdDispatch; pipeline=a");
    let tested = format!("{run}; IsolatedTime=2000000; TimeWithoutTextures=9000");
    let titles = |rows: &[&str]| {
        let findings = explain(&frame_numbered(0, rows)).findings.into_iter();
        Vec::from_iter(findings.map(|one| (one.title, one.rows)))
    };
    assert_eq!(titles(&[&run, &tested]), [("texture-bound".into(), vec![1, 0])]);
    assert_eq!(
        titles(&[&run]),
        [("limit not tested; most work goes to texture reads".into(), vec![0])]
    );
}

#[test]
fn each_rule_finds_its_waste_and_spares_a_near_miss() {
    let mesh = "draw IsolatedTime=1000000; TimeWithoutPixels=900000; IAVertices=30000; IAPrimitives=10000; VSInvocations=8000; SamplesPassed=50000";
    for (rule, base, waste, near_miss, stake) in [
        ("invisible", mesh, "SamplesPassed=0", "SamplesPassed=0; BufferBytesWritten=4", 1e6),
        ("invisible", PIXELS, "SamplesPassed=0", "SamplesPassed=0; ImageWrites=9", 1e6),
        ("invisible", PIXELS, "SamplesPassed=100", "SamplesPassed=20000", 1e6),
        (
            "tiny-triangles",
            mesh,
            "SamplesPassed=1000",
            "SamplesPassed=1000; IAVertices=10000",
            810e3,
        ),
        (
            "vertex-reuse",
            mesh,
            "VSInvocations=30000",
            "VSInvocations=30000; arguments=vertexCount=6",
            600e3,
        ),
        ("spills", mesh, "spills=vertex=0 fragment=40", "spills=vertex=0 fragment=0", 1e6),
        (
            "small-dispatch",
            KERNEL,
            "CSInvocations=4096",
            "CSInvocations=4096; ALUOps=400000",
            875e3,
        ),
    ] {
        let stakes = |change| {
            Vec::from_iter(
                of_rule(&[&format!("{base}; {change}")], rule)
                    .iter()
                    .map(|one| one.nanoseconds.unwrap().round()),
            )
        };
        assert_eq!([stakes(waste), stakes(near_miss)], [vec![stake], vec![]], "{rule}");
    }
}

#[test]
fn overdraw_is_found_for_a_render_pass_and_tiny_draws_for_a_run() {
    let layers = "draw IsolatedTime=800000; TimeWithoutPixels=0; SamplesPassed=80000; PSInvocations=80000; blend=ONE ONE";
    let found = |times, draw| {
        let pass = "render-pass SamplesPassed=80000; target=100x100; formats=R8_UNORM";
        of_rule(&[&format!("{pass}; Overdraw={times}"), draw], "overdraw")
    };
    let [blended, opaque] = [layers, PIXELS].map(|draw| found(8, draw).remove(0));
    assert!(blended.nanoseconds == Some(600e3) && blended.advice.contains("blended"));
    assert_eq!(opaque.evidence, "It shades its area 8 times. 0% of that is blended.");
    // As with four samples, layers or views.
    assert_eq!(found(2, layers), []);

    let tiny = "draw GPUTime=1000; VSInvocations=6; PSInvocations=20";
    let run = |length| {
        of_rule(
            &[&[PIXELS][..], &vec![tiny; length], &[PIXELS], &[tiny; 9]].concat(),
            "tiny-commands",
        )
    };
    assert_eq!(
        (&run(60)[0].rows, run(60)[0].nanoseconds, run(49)),
        (&Vec::from_iter(1..=60), Some(60e3), vec![])
    );
}

#[test]
fn like_findings_of_one_pipeline_are_joined_and_slight_ones_left_out() {
    let hidden = |time, pipeline| {
        format!("draw IsolatedTime={time}; VSInvocations=5000; pipeline={pipeline}")
    };
    let found =
        of_rule(&[PIXELS, &hidden(8000, "a"), &hidden(9000, "b"), &hidden(9000, "a")], "invisible");
    assert_eq!(
        Vec::from_iter(found.iter().map(|one| (&one.rows[..], &*one.subject))),
        [(&[3, 1][..], "draw 3 and 1 other like it, 17.0 µs")]
    );
}

#[test]
fn odd_attributes_give_no_control_character_and_no_panic() {
    for odd in ODD_LABELS.map(|label| label.replace(';', "")).into_iter().chain([
        "0x0".into(),
        "NaN".into(),
        "-1".into(),
    ]) {
        let attributes = [
            "textures",
            "formats",
            "spills",
            "registers",
            "samples",
            "target",
            "arguments",
            "pipeline",
        ]
        .map(|key| format!("; {key}={odd}"));
        let results = frame(&[&(timed([5, 900, 950]) + &attributes.concat())]);
        let written = text(|out| explain(&results).write_text(&results, 5, out));
        assert!(
            written.contains("output-bound")
                && !written.contains(['\x1b', '\r', '\u{9b}', '\u{202e}']),
            "{written:?}"
        );
    }
}

#[test]
fn pictures_survive_a_file_and_only_images_are_read() {
    let (mut capture, mut picture) =
        (Capture::new(frame(&[PIXELS])), Picture::new(u64::MAX, *b"\xFF\xD8\xFFabc").unwrap());
    picture.frames = vec![7];
    capture.results.add_pictures([&picture]);
    let mut file = json(|out| capture.write(out));
    assert_eq!(Capture::read(file.to_string().as_bytes()).unwrap().results.pictures, [picture]);
    // The start of an SVG file, which could hold a script.
    file["pictures"][0]["data"] = "PHN2Zz4=".into();
    assert!(
        Capture::read(file.to_string().as_bytes())
            .unwrap_err()
            .to_string()
            .contains("no PNG or JPEG")
    );
}
