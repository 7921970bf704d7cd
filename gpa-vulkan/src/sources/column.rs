//! Building a column from a value, or a reason, for each segment.

use gpa_core::{Column, Missing, MissingKind, ValueType, backend::Segment};

/// Why a segment has no value. Unlike a [`Missing`], it can be a constant.
#[derive(PartialEq, Eq)]
pub(super) struct NoValue(pub(super) MissingKind, pub(super) &'static str);

/// The bits of a segment's value.
pub(super) type SegmentValue = Result<u64, &'static NoValue>;

pub(super) const PROGRAM_QUERY_ACTIVE: &NoValue =
    &NoValue(MissingKind::Unmeasurable, "the program has a query of this type open");
pub(super) const UNAVAILABLE: &NoValue =
    &NoValue(MissingKind::Invalid, "the driver gave no result for its query");

#[inline]
pub(super) fn column(
    value_type: ValueType,
    segments: &[Segment],
    mut value: impl FnMut(&Segment) -> SegmentValue,
) -> Column {
    let mut missing_rows = Vec::new();
    let bits = segments.iter().enumerate().map(|(row, segment)| {
        value(segment).unwrap_or_else(|reason| {
            missing_rows.push((row, reason));
            0
        })
    });
    let mut column = Column::from_bits(value_type, bits.collect());
    for rows in missing_rows.chunk_by(|a, b| a.1 == b.1) {
        let &NoValue(kind, reason) = rows[0].1;
        let missing = Missing::new(kind, reason);
        rows.iter().for_each(|&(row, _)| column.set_missing(row, &missing));
    }
    column
}
