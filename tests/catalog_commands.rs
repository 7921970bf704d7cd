//! `gpa counters`, `gpa plan` and `gpa eval` on catalog files.
#![allow(clippy::unwrap_used, reason = "the tests' helpers")]

use std::{
    io::Write,
    process::{Command, Stdio},
};

use serde_json::{Value, json};
use tempfile::NamedTempFile;

const BLOCKS: &str = "gpa-counters/tests/fixtures/format-1.catalog.json";
const SETS: &str = "gpa-counters/tests/fixtures/format-1-sets.catalog.json";

struct Outcome {
    status: Option<i32>,
    out: String,
    err: String,
}

impl Outcome {
    #[track_caller]
    fn json(&self) -> Value {
        assert_eq!(self.status, Some(0), "{}", self.err);
        serde_json::from_str(&self.out).unwrap()
    }

    #[track_caller]
    fn assert_refused(&self, expected: &str) {
        assert_eq!((self.status, self.out.as_str()), (Some(2), ""));
        assert!(self.err.contains(expected), "{}", self.err);
    }
}

fn command(subcommand: &str, catalog: &str, list: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpa"));
    command.args([subcommand, "--catalog", catalog, "--counters", list]);
    command
}

fn run(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Outcome { status: output.status.code(), out, err }
}

fn file(contents: impl AsRef<[u8]>) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(contents.as_ref()).unwrap();
    file
}

fn eval(list: &str, raw: &str, options: &[&str]) -> Outcome {
    run(command("eval", BLOCKS, list).args(options).arg(file(raw).path()))
}

#[test]
fn plan_prints_json() {
    let passes = json!([
        {"enabled": ["C", "Video"], "skipped": [], "sets": ["Render", "Media"]},
        {"enabled": ["F"], "skipped": [], "sets": ["Compute"]},
    ]);
    let plan = run(command("plan", SETS, "video, F,c").arg("--json")).json();
    assert_eq!(plan, json!({"passes": passes, "lower_bound": 2}));
}

#[test]
fn plan_shows_what_each_pass_holds_and_what_forced_the_count() {
    let expected = "\
pass 0: timing, 1 raw counter
  counters  GPUTime
  raw       TICKS

pass 1: hardware, 4 raw counters
  counters  L2HitRate
  raw       L2_0_HIT, L2_0_MISS, L2_1_HIT, L2_1_MISS

pass 2: hardware, 2 raw counters
  counters  WriteBytes
  raw       L2_0_WRITE, L2_1_WRITE

3 passes for 3 counters: the fewest possible
  timing needs 1: they fit one pass
  hardware needs 2: 3 raw counters against block `L2_0` (2 a pass)
";
    assert_eq!(run(&mut command("plan", BLOCKS, "WriteBytes,*Rate,timing")).out, expected);
}

#[test]
fn a_list_file_reads_as_people_save_it() {
    let clean = run(&mut command("plan", BLOCKS, "GPUTime,L2Hits,VSWaves")).out;
    assert!(clean.contains("3 counters"));
    let windows = "\u{feff}gputime \r\n\r\n  # cache\r\n\t\"L2HITS\",\r\nvswaves\u{a0}";
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for contents in [windows.into(), utf16, b"GPUTime\rL2Hits;VSWaves\r".to_vec()] {
        let list = file(contents);
        let outcome = run(&mut command("plan", BLOCKS, &format!("@{}", list.path().display())));
        assert_eq!(outcome.out, clean, "{}", outcome.err);
    }
}

#[test]
fn a_bad_request_is_refused_with_its_cause() {
    run(&mut command("plan", BLOCKS, "GPUTim")).assert_refused("did you mean `GPUTime`?");
    run(&mut command("plan", BLOCKS, " , ")).assert_refused("the list of counters is empty");
    run(&mut command("plan", BLOCKS, "@no/list")).assert_refused("cannot read no/list");
    run(&mut command("plan", "Cargo.toml", "all"))
        .assert_refused("Cargo.toml: not a counter catalog");
    let blank = file("\n# nothing\n");
    run(&mut command("plan", BLOCKS, &format!("@{}", blank.path().display())))
        .assert_refused("names no counter");
    run(command("plan", BLOCKS, "all").args(["--derive", "X = 1 +* 2"])).assert_refused("column 8");
}

#[test]
fn eval_keeps_the_order_of_the_request_and_every_bit_of_a_count() {
    let raw = r#"{"VS_WAVES": 18446744073709551615, "ps_occupancy": 12.5, "TICKS": "2"}"#;
    let outcome = eval("VSWaves,PSOccupancy,GPUTime", &format!("\u{feff}{raw}\r\n"), &[]);
    let lines = ["{", r#"  "VSWaves": 18446744073709551615,"#, r#"  "PSOccupancy": 12.5,"#];
    assert_eq!(outcome.out, format!("{}\n  \"GPUTime\": 2000.0\n}}\n", lines.join("\n")));
    assert_eq!(outcome.err, "");
}

#[test]
fn eval_gives_null_and_the_reason_for_a_missing_value() {
    let derive = ["--derive", "VSWaves = VSWaves / 4", "--derive", "Bad = VSWaves / PS_WAVES"];
    let outcome =
        eval("VSWaves,Bad,GPUTime", r#"{"VS_WAVES": 6, "PS_WAVES": 0, "TIKS": 1}"#, &derive);
    assert_eq!(outcome.json(), json!({"VSWaves": 1.5, "Bad": null, "GPUTime": null}));
    for warning in ["divides by zero", "no value is given for `TICKS`", "`TIKS`"] {
        assert!(outcome.err.contains(warning), "{}", outcome.err);
    }
}

#[test]
fn eval_refuses_values_that_it_would_have_to_guess_at() {
    eval("all", r#"{"TICKS": 1, "ticks": 2}"#, &[]).assert_refused("`ticks` is given twice");
    eval("all", r#"{"TICKS": "1,5"}"#, &[]).assert_refused("`TICKS`: expected a number");
    eval("all", "[1]", &[]).assert_refused("expected JSON of the form");
}

#[test]
fn counters_lists_names_with_their_inputs() {
    let listed = run(command("counters", BLOCKS, "L2HitRate").arg("--json")).json();
    assert_eq!((&listed[0]["type"], &listed[0]["unit"]), (&json!("f64"), &json!("percent")));
    assert_eq!(listed[0]["raw"], json!(["L2_0_HIT", "L2_1_HIT", "L2_0_MISS", "L2_1_MISS"]));
    let table =
        run(Command::new(env!("CARGO_BIN_EXE_gpa")).args(["counters", "--catalog", BLOCKS]));
    assert_eq!(table.out.lines().count(), 1 + 8);
    assert!(table.out.contains("Reads that the cache served"));
}

#[test]
fn a_catalogs_names_cannot_act_on_the_terminal() {
    let text = std::fs::read_to_string(BLOCKS).unwrap().replace("L2_0", r"\u001b[2J");
    let catalog = file(text.replace("VSWaves", r"\u001b[2J"));
    for (subcommand, list) in [("plan", "all"), ("counters", "all"), ("plan", "x[2J")] {
        let Outcome { out, err, .. } =
            run(&mut command(subcommand, catalog.path().to_str().unwrap(), list));
        let text = out + &err;
        assert!(text.contains(r"\u{1b}[2J") && !text.contains('\x1b'), "{text}");
    }
}

#[test]
fn json_keeps_a_name_whole_and_off_the_terminal() {
    let name = "\u{9b}2J\u{202e}";
    let catalog = file(std::fs::read_to_string(SETS).unwrap().replace("Video", name));
    let raw = file("{}");
    for (subcommand, raw) in [("plan", None), ("counters", None), ("eval", Some(raw.path()))] {
        let mut command = command(subcommand, catalog.path().to_str().unwrap(), "all");
        let outcome = run(command.arg("--json").args(raw));
        assert!(outcome.out.is_ascii(), "{}", outcome.out);
        assert!(outcome.json().to_string().contains(name), "{}", outcome.out);
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let outcome = run(command("plan", BLOCKS, "all").stdout(writer).stderr(Stdio::piped()));
    assert_eq!((outcome.status, outcome.err.as_str()), (Some(0), ""));
}
