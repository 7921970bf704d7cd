//! The command's flags and CSV columns as commit 11f1267 released them. Scripts depend on these,
//! so nothing here may be changed or removed.
#![cfg(test)]

use std::process::{Command, Output};

const CAPTURE: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/gpa-report/tests/fixtures/format-1.json");

/// Its long name, its short form, and values that it accepts. A flag without values is a switch.
type Flag = (&'static str, Option<&'static str>, &'static [&'static str]);

const CATALOG: Flag = ("--catalog", None, &["catalog.json"]);
const COUNTERS: Flag = ("--counters", None, &["GPUTime,IA*", "all", "@names.txt"]);
const DERIVE: Flag = ("--derive", None, &["Half = GPUTime / 2"]);
const DEVICE: Flag = ("--device", None, &["0"]);
const JSON: Flag = ("--json", None, &[]);
const OUTPUT: Flag = ("--output", Some("-o"), &["file", "-"]);
const TOP: Flag = ("--top", None, &["5"]);

const SUBCOMMANDS: &[(&str, &[Flag])] = &[
    ("devices", &[JSON]),
    ("counters", &[DEVICE, CATALOG, DERIVE, COUNTERS, JSON]),
    ("plan", &[DEVICE, CATALOG, DERIVE, COUNTERS, JSON]),
    ("eval", &[CATALOG, DERIVE, COUNTERS, JSON]),
    (
        "stream",
        &[
            DEVICE,
            COUNTERS,
            DERIVE,
            ("--period", None, &["100us"]),
            ("--duration", None, &["2s"]),
            OUTPUT,
        ],
    ),
    #[cfg(any(target_os = "linux", windows))]
    (
        "run",
        &[
            COUNTERS,
            DERIVE,
            ("--frames", None, &["5", "5..7"]),
            ("--frame-boundary", None, &["present", "submit", "label:frame"]),
            ("--repeat", None, &["1", "1000"]),
            ("--one-run", None, &[]),
            ("--regions-only", None, &[]),
            TOP,
            OUTPUT,
        ],
    ),
    (
        "show",
        &[
            ("--format", None, &["table", "csv", "json", "trace", "html"]),
            OUTPUT,
            COUNTERS,
            DERIVE,
            ("--sort", None, &["GPUTime"]),
            ("--ascending", None, &[]),
            TOP,
            ("--filter", None, &["sky", "kind=draw", "-x"]),
            ("--group-by", None, &["pipeline", "render-pass", "label"]),
            ("--stream", None, &["1"]),
        ],
    ),
    (
        "diff",
        &[
            COUNTERS,
            DERIVE,
            ("--fail-above", None, &["5", "5%", "GPUTime=10,2"]),
            ("--floor", None, &["100", "GPUTime=1000"]),
            ("--format", None, &["table", "json", "markdown", "md"]),
            TOP,
            OUTPUT,
        ],
    ),
];

/// Standard output if the command succeeds, and otherwise the first line of standard error.
fn gpa(arguments: &[&str]) -> Result<String, String> {
    let Output { status, stdout, stderr } =
        Command::new(env!("CARGO_BIN_EXE_gpa")).args(arguments).output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    if status.success() { Ok(stdout) } else { Err(stderr.lines().take(1).collect()) }
}

/// Asks the parser and not the help text, which leaves out hidden flags and aliases. With `--help`
/// after a flag, the flag is parsed and nothing runs.
fn check_flag(subcommand: &str, (long, short, values): Flag) -> Result<(), String> {
    let expect_error = |flag: &str, part: &str| match gpa(&[subcommand, flag]) {
        Err(message) if message.contains(part) => Ok(message),
        other => Err(format!("{flag} gave {other:?}")),
    };
    if values.is_empty() {
        gpa(&[subcommand, long, "--help"])?;
        return expect_error(&format!("{long}=1"), "unexpected value").map(drop);
    }
    // The message names the flag, and so shows that the short form is the same one.
    let message = expect_error(long, "a value is required")?;
    short.iter().try_for_each(|short| expect_error(short, &message).map(drop))?;
    values.iter().try_for_each(|value| gpa(&[subcommand, long, value, "--help"]).map(drop))
}

#[test]
fn every_released_flag_is_accepted_with_its_short_form_and_values() {
    for &(subcommand, flags) in SUBCOMMANDS {
        for &flag in flags {
            assert_eq!(check_flag(subcommand, flag), Ok(()), "gpa {subcommand} {}", flag.0);
        }
        for help in ["-h", "--help"] {
            assert!(gpa(&[subcommand, help]).unwrap().contains(&format!("gpa {subcommand}")));
        }
    }
    for version in ["-V", "--version"] {
        assert_eq!(gpa(&[version]), Ok(format!("gpa {}\n", env!("CARGO_PKG_VERSION"))));
    }
}

#[test]
fn the_check_of_flags_notices_each_kind_of_change() {
    let changed: [Flag; 6] = [
        ("--no-such-flag", None, &[]),
        ("--no-such-flag", None, &["1"]),
        ("--top", None, &[]),
        ("--ascending", None, &["1"]),
        ("--top", Some("-o"), &["1"]),
        ("--format", None, &["no-such-format"]),
    ];
    for flag in changed {
        assert!(check_flag("show", flag).is_err(), "{flag:?}");
    }
}

#[track_caller]
fn assert_csv_starts_with(flags: &[&str], expected: [&str; 2]) {
    let csv = gpa(&[&["show", CAPTURE, "--format", "csv"], flags].concat()).unwrap();
    assert_eq!(csv.lines().take(2).collect::<Vec<_>>(), expected);
}

#[test]
fn samples_have_the_released_csv_columns() {
    let header = "frame,sample,parent,kind,label,GPUTime,IAVertices,Overdraw,\
        target,pipeline,pipeline_name,command,arguments";
    assert_csv_starts_with(
        &["--top", "1"],
        [header, "5,12,11,draw,terrain,4000,6000,0.5,,a1,ground,,"],
    );
}

#[test]
fn groups_have_the_released_csv_columns() {
    let header = "group,draws,dispatches,share,GPUTime,IAVertices";
    assert_csv_starts_with(&["--group-by", "pipeline"], [header, "ground [a1],2,0,0.65,6500,9000"]);
}

#[test]
fn streams_have_the_released_csv_columns() {
    assert_csv_starts_with(&["--stream", "1"], ["time_ns,Cycles,markers", "0,0,"]);
}
