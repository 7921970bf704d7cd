//! A diff accounts for every row of both tables once. The tables are built from the bytes, since
//! a mutated file seldom gains a row.
#![no_main]

use gpa_core::{
    Accuracy, Column, CounterInfo, DeviceInfo, Results, RowDesc, SampleKind, ValueType,
};
use gpa_report::{DiffOptions, Verdict, diff};

const MOST_ROWS: usize = 300;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (old, new) = bytes.split_at(bytes.len() / 2);
    let [(old, old_total), (new, new_total)] = [old, new].map(table);
    let diff = diff(&old, &new, &DiffOptions::new().fail_above(0.0).top(5)).unwrap();
    if new_total > old_total {
        assert_ne!(diff.verdict(), Verdict::Pass);
    }
    gpa_fuzz::write_diff(&diff);
    if !old.is_empty() && !new.is_empty() {
        assert_eq!(diff.removed() + diff.changed() + diff.unchanged(), old.len());
        assert_eq!(diff.added() + diff.changed() + diff.unchanged(), new.len());
    }
});

/// One frame and its total. Two bytes give a run of rows: what they are, and how many lie where.
fn table(bytes: &[u8]) -> (Results, u64) {
    let mut results = Results::new(DeviceInfo::new("Vulkan", "fuzz", "1"));
    let (mut open, mut counts, mut total) = (Vec::new(), Vec::new(), 0);
    for &[traits, place] in bytes.as_chunks().0 {
        let name = |shift: u8| ["", "a", "b", "c"][usize::from(traits >> shift & 3)];
        let (attributes, count) = ([("pipeline", name(2))], u64::from(traits >> 4));
        open.truncate(usize::from(place & 3));
        let parent = open.last().copied();
        for _ in (0..=place >> 2).take(MOST_ROWS - results.len()) {
            let mut row = RowDesc::new(results.len() as u32, SampleKind::Draw, name(0));
            (row.parent, row.attributes) = (parent, &attributes);
            results.push_row(row).unwrap();
            counts.push(count);
            total += if parent.is_none() { count } else { 0 };
        }
        open.push(results.len() - 1);
    }
    let mut vertices = CounterInfo::new("IAVertices", ValueType::U64);
    (vertices.accuracy, vertices.additive) = (Accuracy::Exact, true);
    results.push_column(vertices, Column::from_bits(ValueType::U64, counts), None).unwrap();
    (results, total)
}
