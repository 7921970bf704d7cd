//! `gpa show` and `gpa diff`, run as a user runs them.
#![cfg(test)]

use std::{
    fs,
    process::{Command, Output},
};

use tempfile::TempDir;

const CAPTURE: &str = include_str!("../gpa-report/tests/fixtures/format-1.json");

/// A folder with `old.json`, and `new.json`, in which one draw has 10% more vertices.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("old.json", CAPTURE);
        folder.write("new.json", &CAPTURE.replace("6000, 3,", "6600, 3,"));
        folder
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn gpa(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gpa"));
        command.args(line.split(' ')).current_dir(self.0.path());
        command
    }

    #[track_caller]
    fn run(&self, line: &str, status: i32) -> [String; 2] {
        finish(&mut self.gpa(line), status)
    }
}

/// Standard output and standard error.
#[track_caller]
fn finish(command: &mut Command, expected: i32) -> [String; 2] {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let texts = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(status.code(), Some(expected), "{command:?}: {texts:?}");
    texts
}

#[test]
fn show_derives_chooses_ranks_and_groups() {
    let folder = Folder::new();
    folder.write("list", "\u{feff}triangles\r\n\r\n");
    let line =
        "show old.json --format csv --derive Triangles=IAVertices/3 --counters @list --top 1";
    let [csv, _] = folder.run(line, 0);
    assert!(
        csv.contains("label,Triangles,target") && csv.ends_with("terrain,2000,,a1,ground,,\n"),
        "{csv}"
    );
    let [table, _] = folder.run("show old.json --group-by pipeline --filter scene", 0);
    assert!(table.contains("ground [a1]      2  65.0%") && table.contains("4 reports"), "{table}");
    let [stream, _] = folder.run("show old.json --stream 1 --format csv", 0);
    assert!(stream.starts_with("time_ns,Cycles,markers\n"), "{stream}");
}

#[test]
fn a_name_with_a_comma_stays_whole_in_a_list_of_its_own() {
    let folder = Folder::new();
    folder.write("odd.json", &CAPTURE.replace("Overdraw", "a,b").replace("Cycles", "c,d"));
    let [csv, _] = folder.run("show odd.json --format csv --counters a,b --counters GPUTime", 0);
    assert!(csv.starts_with("frame,sample,parent,kind,label,\"a,b\",GPUTime,"), "{csv}");
    let [csv, _] = folder.run("show odd.json --format csv --stream 1 --counters c,d", 0);
    assert!(csv.starts_with("time_ns,\"c,d\",markers"), "{csv}");
}

#[test]
fn the_extension_of_the_output_chooses_the_format() {
    let folder = Folder::new();
    assert_eq!(folder.run("show old.json -o report.HTML", 0), ["", ""]);
    assert!(folder.read("report.HTML").starts_with("<!doctype html>"));
    folder.run("diff old.json new.json --fail-above 5 -o diff.md", 1);
    assert!(folder.read("diff.md").starts_with("**FAIL**"));
    folder.run("diff old.json new.json --fail-above 5 -o diff.html", 1);
    assert!(folder.read("diff.html").contains("<b>FAIL</b>"));
}

#[test]
fn show_keeps_the_frames_asked_for_and_sums_by_frame() {
    let folder = Folder::new();
    folder.write("two.json", &CAPTURE.replace("[5, 5, 5, 5, 5, 5]", "[5, 5, 5, 5, 5, 7]"));
    let sums = "show two.json --group-by frame --counters GPUTime --format csv";
    let heading = "group,draws,dispatches,share,GPUTime\n";
    let [all, _] = folder.run(sums, 0);
    assert_eq!(all, format!("{heading}frame 5,3,0,0.8,8000\nframe 7,0,1,0.2,2000\n"));
    let [last, _] = folder.run(&format!("{sums} --frames 6..9"), 0);
    assert_eq!(last, format!("{heading}frame 7,0,1,1,2000\n"));
    for format in ["table", "csv", "json", "trace", "html"] {
        let [report, _] = folder.run(&format!("show two.json --frames 7 --format {format}"), 0);
        assert!(!report.contains("terrain") && report.contains("blur"), "{format}");
    }
}

#[test]
fn diff_exits_by_its_verdict() {
    let folder = Folder::new();
    for (options, status) in [
        ("--format json", 0),
        ("--fail-above 10%", 0),
        ("--fail-above 9.9", 1),
        ("--fail-above 5,IAVertices=20", 0),
        ("--fail-above 5 --floor IAVertices=600", 0),
        ("--fail-above Overdraw=5", 2),
        ("--fail-above 2,5", 2),
        ("--fail-above -1", 2),
    ] {
        folder.run(&format!("diff old.json new.json {options}"), status);
    }
}

#[test]
fn diff_gives_no_verdict_on_an_incomplete_capture_or_a_frame_without_a_partner() {
    let folder = Folder::new();
    let with = |field: &str| CAPTURE.replacen('{', &format!("{{{field},"), 1);
    folder.write("cut.json", &with(r#""incomplete": ["game crashed"]"#));
    folder.write("longer.json", &with(r#""empty_frames": [6]"#));
    for (line, cause) in [
        ("diff old.json cut.json", "the new capture is incomplete: game crashed"),
        ("diff cut.json new.json --fail-above 2", "the old capture is incomplete: game crashed"),
        ("diff old.json longer.json --fail-above 2", "frame 6, which only the new capture has"),
    ] {
        let [table, error] = folder.run(line, 2);
        assert!(table.contains("INCONCLUSIVE") && error.contains(cause), "{line}: {error}");
    }
    folder.run("diff old.json longer.json", 0);
}

#[test]
fn mistakes_are_named_and_change_no_file() {
    let folder = Folder::new();
    folder.write("cut.json", &CAPTURE[..900]);
    for (line, cause) in [
        ("show cut.json -o new.json", "cannot read cut.json: the capture is truncated"),
        ("show absent\x1b.json", r"cannot read absent\u{1b}.json"),
        ("show old.json -o ./old.json", "is an input"),
        ("diff old.json new.json -o new.json", "is an input"),
        ("show old.json --sort Typo -o new.json", "no counter \"Typo\""),
        ("show old.json --top 3 --format html", "apply to table, csv and json"),
        ("show old.json --stream 2", "no stream 2"),
        ("show old.json --frames 6..8 -o new.json", "no frame in 6..8; it has 5"),
        ("show old.json -o absent/report.csv", "cannot write absent/report.csv"),
    ] {
        let [data, error] = folder.run(line, 2);
        assert!(data.is_empty() && error.contains(cause), "{line}: {error}");
    }
    if cfg!(target_os = "linux") {
        let input = fs::File::open(folder.0.path().join("old.json")).unwrap();
        let [_, error] = finish(folder.gpa("show - -o old.json").stdin(input), 2);
        assert!(error.contains("is an input"), "{error}");
    }
    assert_eq!(folder.read("old.json"), CAPTURE);
    assert!(folder.read("new.json").contains("6600"));
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_verdict() {
    let folder = Folder::new();
    let into_closed_pipe = |line: &str, status| {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        finish(folder.gpa(line).stdout(writer), status)
    };
    for format in ["table", "csv", "json", "trace", "html"] {
        assert_eq!(
            into_closed_pipe(&format!("show old.json --stream 1 --format {format}"), 0),
            ["", ""]
        );
    }
    into_closed_pipe("diff old.json new.json --fail-above 1", 1);
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    let folder = Folder::new();
    for line in ["show old.json", "show old.json --format csv", "diff old.json new.json"] {
        let full = fs::File::options().write(true).open("/dev/full").unwrap();
        let [_, error] = finish(folder.gpa(line).stdout(full), 2);
        assert!(error.contains("No space left"), "{error}");
    }
}

#[test]
fn every_format_says_that_a_capture_is_incomplete() {
    let folder = Folder::new();
    folder.write("cut.json", &CAPTURE.replacen('{', r#"{"incomplete": ["game crashed"],"#, 1));
    for options in ["", " --counters GPUTime --derive X=1", " --stream 1"] {
        for format in ["table", "csv", "json", "trace", "html"] {
            let texts = folder.run(&format!("show cut.json --format {format}{options}"), 0);
            assert_eq!(texts.concat().matches("game crashed").count(), 1, "{format}{options}");
        }
    }
}
