//! Cutting a table into its frames.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use gpa_core::{Column, Results, ResultsError, Row, RowDesc};

pub(super) fn frame_numbers(results: &Results) -> BTreeSet<u32> {
    let mut numbers: BTreeSet<u32> = results.empty_frames.iter().copied().collect();
    numbers.extend(results.rows().map(|row| row.frame()));
    numbers
}

/// A table for each frame, empty ones too, after its number.
pub(super) fn by_frame(results: &Results) -> Result<Vec<(u32, Cow<'_, Results>)>, ResultsError> {
    let numbers = frame_numbers(results);
    if numbers.len() == 1 {
        return Ok(numbers.into_iter().map(|number| (number, Cow::Borrowed(results))).collect());
    }
    let mut frames: BTreeMap<u32, Vec<Row<'_>>> =
        numbers.into_iter().map(|number| (number, Vec::new())).collect();
    results.rows().for_each(|row| frames.entry(row.frame()).or_default().push(row));
    frames.iter().map(|(&number, rows)| Ok((number, Cow::Owned(select(results, rows)?)))).collect()
}

/// `rows` are in order, and hold their parents.
fn select(results: &Results, rows: &[Row<'_>]) -> Result<Results, ResultsError> {
    let mut frame = Results::new(results.device.clone());
    (frame.passes, frame.process) = (results.passes.clone(), results.process.clone());
    for row in rows {
        let attributes: Vec<_> = row.attributes().collect();
        let mut desc = RowDesc::new(row.id(), row.kind(), row.label());
        (desc.frame, desc.attributes) = (row.frame(), &attributes);
        desc.parent =
            row.parent().map(|parent| rows.partition_point(|r| r.index() < parent.index()));
        frame.push_row(desc)?;
    }
    for (counter, column) in results.counters().iter().zip(results.columns()) {
        let mut values = Column::new(counter.value_type);
        values.extend(rows.iter().filter_map(|row| column.get(row.index())));
        frame.push_column(counter.clone(), values, None)?;
    }
    Ok(frame)
}
