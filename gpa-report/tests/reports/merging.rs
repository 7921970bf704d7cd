//! Merging the results of separate passes.

use gpa_core::{Column, CounterInfo, DeviceInfo, Results, RowDesc, SampleKind, ValueType};
use gpa_report::{MergeError, Merger, merge};

/// One counter's values for rows of a frame and a label. A label in capitals is a parent of those after it.
fn pass(counter: &str, rows: &[(u32, &str, u64)]) -> Results {
    let (mut results, mut parent) = (Results::new(DeviceInfo::new("Vulkan", "a GPU", "")), None);
    for (id, &(frame, label, _)) in (100..).zip(rows) {
        let is_parent = label.starts_with(char::is_uppercase);
        let mut row = RowDesc::new(id, SampleKind::Draw, label);
        (row.frame, row.parent) = (frame, parent.filter(|_| !is_parent));
        let index = results.push_row(row).unwrap();
        parent = if is_parent { Some(index) } else { parent };
    }
    let values = Column::from_bits(ValueType::U64, rows.iter().map(|row| row.2).collect());
    results.push_column(CounterInfo::new(counter, ValueType::U64), values, None).unwrap();
    results
}

fn values(results: &Results, counter: &str) -> Vec<Option<u64>> {
    results.column(counter).unwrap().iter().map(|value| value.as_u64()).collect()
}

#[test]
fn passes_of_several_frames_are_joined_row_by_row_and_never_by_a_guess() {
    let mut times =
        pass("time", &[(0, "A", 9), (0, "x", 5), (1, "B", 8), (1, "y", 3), (1, "z", 4)]);
    let counts =
        pass("count", &[(0, "A", 30), (0, "x", 30), (1, "B", 70), (1, "w", 10), (1, "z", 60)]);
    times.empty_frames = vec![2];
    let merged = merge([&times, &counts]).unwrap();
    assert_eq!(values(&merged, "time"), [9, 5, 8, 3, 4].map(Some));
    assert_eq!(values(&merged, "count"), [Some(30), Some(30), None, None, Some(60)]);
    assert_eq!(merged.incomplete, ["pass 1 lacks frame 2"]);
    let last = merged.row(4).unwrap();
    assert_eq!((last.id(), last.frame(), last.parent().unwrap().label()), (104, 1, "B"));
    assert_eq!((&merged.empty_frames[..], merged.warnings.len()), (&[2][..], 1));
    assert!(
        merged.warnings[0]
            .starts_with("frame 1 differs at sample 1: pass 0 ran y, and pass 1 ran w")
    );
}

#[test]
fn rows_that_differ_only_in_a_label_or_attribute_do_not_swap_their_values() {
    let pass = |counter, rows: [(&str, &str, u64); 2]| {
        let mut results = Results::new(DeviceInfo::default());
        for (label, mesh, _) in rows {
            let (mut row, attributes) =
                (RowDesc::new(0, SampleKind::RenderPass, label), [("mesh", mesh)]);
            row.attributes = &attributes;
            results.push_row(row).unwrap();
        }
        let values = Column::from_bits(ValueType::U64, rows.map(|row| row.2).into());
        results.push_column(CounterInfo::new(counter, ValueType::U64), values, None).unwrap();
        results
    };
    for [first, second] in
        [[("shadow", "", 1), ("main", "", 2)], [("", "rock", 1), ("", "tree", 2)]]
    {
        let merged = merge([&pass("a", [first, second]), &pass("b", [second, first])]).unwrap();
        assert_eq!(values(&merged, "b"), [Some(1), Some(2)]);
    }
}

#[test]
fn repeats_give_a_median_and_a_spread() {
    let repeats = [7, 1, 4].map(|time| pass("time", &[(0, "x", time)]));
    let mut merger = Merger::new();
    let device = merger.add_device(&repeats[0]);
    (1..).zip(&repeats).for_each(|(repeat, results)| _ = device.add(0, repeat, results));
    let merged = merger.finish().unwrap().results;
    assert_eq!((merged.repeats, values(&merged, "time")), (3, vec![Some(4)]));
    assert_eq!(merged.spread(0).unwrap().range.bits(), [6]);
}

#[test]
fn what_cannot_be_merged_is_an_error() {
    let (first, mut other) = (pass("time", &[(0, "x", 1)]), pass("count", &[(1, "x", 1)]));
    assert_eq!(merge([]), Err(MergeError::NoFrames));
    let reals = Column::from_bits(ValueType::F64, vec![0]);
    other.push_column(CounterInfo::new("time", ValueType::F64), reals, None).unwrap();
    assert!(matches!(merge([&first, &other]), Err(MergeError::Results(_))));
    other.device.name = "another".into();
    assert!(matches!(merge([&first, &other]), Err(MergeError::DifferentDevices(..))));
}
