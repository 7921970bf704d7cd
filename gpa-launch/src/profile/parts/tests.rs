use gpa_core::{DeviceInfo, ValueType};

use super::*;

/// Each row is dots for its depth, a label, and a value. `+` marks a label that goes on, and `?` a
/// missing value. The label `draw` makes a draw.
fn table(rows: &[&str]) -> Results {
    let mut results = Results::new(DeviceInfo::new("Vulkan", "a GPU", "1"));
    let (mut ancestors, mut values) = (Vec::new(), Column::new(ValueType::U64));
    for (id, text) in (0..).zip(rows) {
        let (label, value) = text.trim_start_matches('.').rsplit_once(' ').unwrap();
        ancestors.truncate(text.len() - text.trim_start_matches('.').len());
        let kind = if label == "draw" { SampleKind::Draw } else { SampleKind::Region };
        let mut row = RowDesc::new(id, kind, label.trim_start_matches('+'));
        row.parent = ancestors.last().copied();
        row.attributes = if label.starts_with('+') { &[(CONTINUED, "1")] } else { &[] };
        ancestors.push(results.push_row(row).unwrap());
        let missing = Value::Missing(Missing::new(MissingKind::Invalid, "lost"));
        values.push(value.parse().map_or(missing, Value::U64));
    }
    for name in ["Sum", "Ratio", "ExecutionStart"] {
        let mut counter = CounterInfo::new(name, ValueType::U64);
        counter.additive = name == "Sum";
        results.push_column(counter, values.clone(), None).unwrap();
    }
    results
}

/// Joins them through a file, as the layer writes it.
fn join(parts: &[&[&str]]) -> Result<Results, Error> {
    let (folder, mut bytes, mut ranges) = (tempfile::tempdir().unwrap(), Vec::new(), Vec::new());
    for part in parts {
        let start = bytes.len() as u64;
        Capture::new(table(part)).write(&mut bytes).unwrap();
        ranges.push(("parts".to_owned(), start..bytes.len() as u64));
    }
    // A process that is killed leaves half a part, which it has not reported.
    bytes.extend(b"{\"format\":");
    std::fs::write(folder.path().join("parts"), bytes).unwrap();
    load(folder.path(), &ranges)
}

#[track_caller]
fn assert_joins_to(parts: &[&[&str]], whole: &[&str]) {
    let [mut joined, mut whole] = [join(parts).unwrap(), table(whole)];
    joined.keep_columns(&["Sum"]);
    whole.keep_columns(&["Sum"]);
    assert_eq!(joined, whole);
}

#[test]
fn one_part_is_the_frame_without_its_queue() {
    let joined = join(&[&["queue 0.0 3", ".a 3", "..draw 3"]]).unwrap();
    assert_eq!(joined, table(&["a 3", ".draw 3"]));
}

#[test]
fn labels_that_go_on_are_one_row_and_namesakes_are_not() {
    assert_joins_to(
        &[
            &["queue 0.0 1", ".a 1", "..b 1", "...draw 1"],
            &["queue 0.0 6", ".+a 6", "..+b 2", "...draw 2", "..b 4", "...draw 4"],
            &["queue 0.0 24", ".+a 8", "..+b 8", "...draw 8", ".a 16", "..draw 16"],
        ],
        &[
            "a 15", ".b 3", "..draw 1", "..draw 2", ".b 12", "..draw 4", "..draw 8", "a 16",
            ".draw 16",
        ],
    );
}

#[test]
fn queues_are_sorted_by_number_and_each_keeps_its_open_labels() {
    assert_joins_to(
        &[
            &["queue 0.10 1", ".a 1", "..draw 1"],
            &["queue 0.2 2", ".a 2", "..draw 2"],
            &["queue 0.2 ?", ".draw ?", "queue 0.10 4", ".+a 4", "..draw 4"],
        ],
        &[
            "queue 0.2 ?",
            ".a 2",
            "..draw 2",
            ".draw ?",
            "queue 0.10 5",
            ".a 5",
            "..draw 1",
            "..draw 4",
        ],
    );
}

#[test]
fn a_label_with_nothing_to_continue_gets_a_row_of_its_own() {
    assert_joins_to(
        &[&["queue 0.0 1", ".a 1", "..b 1"], &["queue 0.0 2", ".+c 2", "..+b 2"]],
        &["a 1", ".b 1", "c 2", ".b 2"],
    );
}

#[test]
fn what_does_not_add_up_across_parts_is_missing() {
    let joined =
        join(&[&["queue 0.0 1", ".a 1", "..draw 1"], &["queue 0.0 2", ".+a 2", "..draw 2"]])
            .unwrap();
    let values = |name| {
        let values = joined.column(name).unwrap().iter();
        values
            .map(|value| value.as_u64().ok_or_else(|| value.missing().unwrap().kind()))
            .collect::<Vec<_>>()
    };
    assert_eq!(values("Ratio"), [Err(MissingKind::CannotCombine), Ok(1), Ok(2)]);
    assert_eq!(values("ExecutionStart"), [Err(MissingKind::CannotCombine); 3]);
}

#[test]
fn parts_without_work_are_an_empty_frame_and_a_row_outside_a_queue_is_an_error() {
    assert_eq!(join(&[&["queue 0.0 0"], &[]]).unwrap().empty_frames, [0]);
    assert!(join(&[&["draw 1"]]).is_err());
}
