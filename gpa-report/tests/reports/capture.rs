//! The capture file: nothing is lost, and bad input gets its own error.

use std::{fs, io};

use gpa_core::{Column, CounterInfo, RowDesc, SampleKind, Value, ValueType};
use gpa_report::{Capture, CaptureError, write_file};
use proptest::{prelude::*, sample::Index};

use crate::support::*;

fn error_of(text: impl AsRef<[u8]>) -> String {
    Capture::read(text.as_ref()).unwrap_err().to_string()
}

#[test]
fn files_as_windows_saves_them_read_like_clean_ones() {
    let marked = format!("\u{feff}{}", FIXTURE.replace('\n', "\r\n"));
    let wide =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    let files: [Vec<u8>; 4] = [
        marked.clone().into(),
        wide(&marked, u16::to_le_bytes),
        wide(&marked, u16::to_be_bytes),
        wide(FIXTURE, u16::to_le_bytes),
    ];
    for file in files {
        assert_eq!(Capture::read(file.as_slice()).unwrap(), fixture());
    }
}

#[test]
fn a_label_of_invalid_utf8_costs_only_its_bad_bytes() {
    let latin1: Vec<u8> = FIXTURE.chars().map(|character| character as u8).collect();
    let capture = Capture::read(latin1.as_slice()).unwrap();
    assert_eq!(capture.results.sample(14).unwrap().label(), "B\u{fffd}ume");
}

#[test]
fn a_file_cut_anywhere_is_called_truncated() {
    let whole = text(|out| fixture().write(out));
    for length in 1..whole.trim_end().len() {
        let error = Capture::read(&whole.as_bytes()[..length]).unwrap_err();
        assert!(matches!(error, CaptureError::Truncated), "at {length}: {error}");
    }
}

#[test]
fn other_files_are_named_for_what_they_are() {
    let report = text(|out| gpa_report::write_json(&fixture(), &Default::default(), out));
    for (file, cause) in [
        (" \n", "the file is empty"),
        ("frame,sample\n", "not a gpa capture"),
        ("{\"traceEvents\": []}", "not a gpa capture"),
        ("PK\x03\x04", "compressed"),
        ("version https://git-lfs", "Git LFS pointer"),
        (&report, "it is a report"),
        ("{\"samples\": 1, \"version\": 2, \"format\": \"gpa-capture\"}", "format 2"),
    ] {
        assert!(error_of(file).contains(cause), "{}", error_of(file));
    }
    assert!(matches!(Capture::read(io::repeat(b'x')), Err(CaptureError::Foreign(_))));
}

#[test]
fn damage_is_named_with_its_place() {
    for (good, bad, cause) in [
        ("\"version\": 1", "\"version\": 7", "has format 7"),
        ("[null, 0, 1,", "[null, 3, 1,", "the parent of sample 11"),
        ("[5, 5, 5,", "[5, 5,", "samples.frame has 5 entries for 6 ids"),
        ("6000, 3,", "6000, -3,", "\"IAVertices\": row 3: invalid value"),
        ("6000, 3,", "6000,", "5 values for 6 rows"),
        ("6000, 3,", "6000, null,", "row 3 is null, but no reason"),
        ("\"rows\": [0, 5]", "\"rows\": [0, 5, 9]", "row 9 is listed as missing"),
        ("\"name\": \"Overdraw\"", "\"name\": \"gputime\"", "is there twice"),
        ("\"name\": \"Overdraw\"", "\"name\": \"GPUTime \"", "is there twice"),
        ("\"Cycles\"", "\" \"", "a counter has no name"),
        ("Cycles", &"c".repeat(1025), "the limit is 1,024 bytes in a counter's name"),
        ("[[1, 42]]", "[[5, 42]]", "markers are out of order, or lie past"),
        ("[[1, 42]]", "[[1, 42], [0, 7]]", "markers are out of order"),
        ("\"dispatch\"", "\"teleport\"", "\"teleport\" is not one of region"),
        ("\"c3\"", "3", "the attributes of row 5"),
    ] {
        let error = error_of(FIXTURE.replace(good, bad));
        assert!(error.contains(cause), "{error}");
    }
    assert!(error_of(FIXTURE.replace("\"c3\"", &"[".repeat(100_000))).contains("damaged"));
}

#[test]
fn a_streams_counters_are_checked_like_those_of_samples() {
    let mut capture = fixture();
    let copies = vec![capture.streams[0].columns[0].clone(); 16_385];
    for (count, cause) in [(2, "\"Cycles\" is there twice"), (16_385, "16,384 counters")] {
        capture.streams[0].columns = copies[..count].to_vec();
        let error = error_of(text(|out| capture.write(out)));
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn what_was_read_is_written_and_read_again_the_same() {
    let odd = FIXTURE.replace("1.75", "\"-NaN\"").replace("no render area", &"é".repeat(50_000));
    let capture = Capture::read(odd.as_bytes()).unwrap();
    assert_eq!(capture.results.columns()[2].missing(0).unwrap().reason().chars().count(), 2000);
    assert_eq!(Capture::read(text(|out| capture.write(out)).as_bytes()).unwrap(), capture);
}

#[test]
fn empty_frames_and_why_a_capture_is_incomplete_are_stored() {
    let mut capture = fixture();
    assert!(capture.results.incomplete.is_empty() && capture.results.empty_frames.is_empty());
    capture.results.incomplete = vec!["game failed (exit status: 1)".into()];
    capture.results.empty_frames = vec![4, 6];
    let file = json(|out| capture.write(out));
    assert_eq!(file["incomplete"], serde_json::json!(["game failed (exit status: 1)"]));
    assert_eq!(file["empty_frames"], serde_json::json!([4, 6]));
    assert_eq!(Capture::read(text(|out| capture.write(out)).as_bytes()).unwrap(), capture);
}

#[test]
fn a_file_past_the_limit_is_refused_unread() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len((4 << 30) + 1).unwrap();
    assert!(matches!(Capture::load(file.path()), Err(CaptureError::TooLarge("4 GiB"))));
}

#[test]
fn a_failed_write_leaves_the_earlier_file_and_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("capture.json");
    fixture().save(&path).unwrap();
    let failed = write_file(&path, |out| {
        out.write_all(&[0; 1 << 20])?;
        Err(io::ErrorKind::StorageFull.into())
    });
    assert_eq!(failed.unwrap_err().kind(), io::ErrorKind::StorageFull);
    assert_eq!(Capture::load(&path).unwrap(), fixture());
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
#[cfg(unix)]
fn a_link_is_followed_even_to_a_file_that_is_not_there_yet() {
    let folder = tempfile::tempdir().unwrap();
    let [link, file, circle] = ["latest", "run-2", "circle"].map(|name| folder.path().join(name));
    std::os::unix::fs::symlink("run-2", &link).unwrap();
    for capture in [empty().into(), fixture()] {
        capture.save(&link).unwrap();
        assert_eq!((link.is_symlink(), Capture::load(&file).unwrap()), (true, capture));
    }
    std::os::unix::fs::symlink("circle", &circle).unwrap();
    assert!(fixture().save(circle).unwrap_err().to_string().contains("circle"));
}

#[test]
fn a_derived_counter_goes_to_the_tables_that_have_its_inputs() {
    let mut capture = fixture();
    capture.derive("Twice = 2 * Overdraw").unwrap();
    capture.derive("twice = 2 * Twice").unwrap();
    capture.derive("`Half cycles` = Cycles / 2").unwrap();
    let twice = capture.results.column("Twice").unwrap();
    assert_eq!(twice.get(1), Some(Value::F64(7.0)));
    assert_eq!(twice.missing(0).unwrap().reason(), "the sample has no render area");
    assert_eq!(capture.results.counters().len(), 4);
    assert_eq!(capture.streams[0].columns[1].1.get(3), Some(Value::F64(2f64.powi(51))));
    assert!(capture.derive("X = Absent").unwrap_err().to_string().contains("Absent"));
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn any_table_reads_back_the_same(
        rows in prop::collection::vec(any::<(String, Option<Index>, [(String, String); 2], u64, f64)>(), 0..8),
    ) {
        let mut results = empty();
        for (at, (label, parent, attributes, count, _)) in rows.iter().enumerate() {
            let attributes = attributes.each_ref().map(|(key, value)| (key.as_str(), value.as_str()));
            let mut row = RowDesc::new(*count as u32, SampleKind::Draw, label);
            row.parent = parent.filter(|_| at > 0).map(|parent| parent.index(at));
            row.attributes = &attributes;
            results.push_row(row).unwrap();
        }
        let counts: Vec<_> = rows.iter().map(|row| if row.3 % 4 == 0 { LOST } else { row.3 }).collect();
        let odd = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0];
        let reals = rows.iter().map(|row| odd.get(row.3 as usize % 16).unwrap_or(&row.4).to_bits());
        let reals = Column::from_bits(ValueType::F64, reals.collect());
        results.push_column(CounterInfo::new("Real", ValueType::F64), reals, None).unwrap();
        let capture = Capture::new(with(results, "IAVertices", &counts));
        let file = text(|out| capture.write(out));
        prop_assert_eq!(Capture::read(file.as_bytes()).unwrap(), capture);
    }
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn a_mutated_file_is_refused_or_gives_every_report(
        edits in prop::collection::vec(any::<(Index, Index)>(), 1..3),
    ) {
        let tokens = ["0", "1", "4294967295", "18446744073709551615", "1e308", "-1", "null", "\"NaN\"", "[", ""];
        let mut file = FIXTURE.to_owned();
        for (place, token) in edits {
            let digits: Vec<_> = file.match_indices(|c: char| c.is_ascii_digit()).map(|(at, _)| at).collect();
            let start = *place.get(&digits);
            let length = file[start..].bytes().take_while(u8::is_ascii_digit).count();
            file.replace_range(start..start + length, token.get::<&str>(&tokens));
        }
        match Capture::read(file.as_bytes()) {
            Ok(capture) => prop_assert!(every_report(&capture, &fixture().results).iter().all(|report| report.ends_with('\n'))),
            Err(error) => prop_assert!(error.to_string().contains("capture")),
        }
    }
}
