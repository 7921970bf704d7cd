//! From the values of segments to the raw value of each row.

use gpa_counters::{
    Combine, RawCounter,
    combine::{Accumulator, NoValue},
};

use super::{
    layout::{Layout, RowChain, SegmentRange, no_data},
    sums::Sums,
};
use crate::{Column, Missing, MissingKind, ValueType};

/// One raw counter's values for the segments of one execution.
#[derive(Clone, Copy)]
pub(super) enum Values<'a> {
    Read { column: &'a Column, durations: &'a [u64] },
    Missing(&'a Missing),
}

impl<'a> Values<'a> {
    /// The numbers of a range's segments, or as many of them as there are.
    fn of(self, range: &SegmentRange<'_>) -> &'a [u64] {
        let Self::Read { column, .. } = self else { return &[] };
        let bits = column.bits().get(range.first..).unwrap_or_default();
        &bits[..bits.len().min(range.segments.len())]
    }
}

/// Joins segments by the raw counter's rule. `values` has an entry per execution.
pub(super) fn combine(
    layout: &Layout<'_>,
    sums: Option<&Sums>,
    raw: &RawCounter,
    values: &[Values<'_>],
) -> Column {
    let mut column = match (raw.combine(), raw.value_type(), sums) {
        (Combine::Sum, ValueType::U64, Some(sums)) => {
            let counts = layout.ranges.iter().map(|range| values[range.execution].of(range));
            Column::from_bits(ValueType::U64, sums.add(counts))
        }
        _ => fold(layout, raw, values),
    };
    mark_missing(layout, values, &mut column);
    column
}

/// Calls `each` in execution order with a segment's rows, value and duration.
#[inline]
fn visit(
    layout: &Layout<'_>,
    values: &[Values<'_>],
    mut each: impl FnMut(RowChain, u64, Option<u64>),
) {
    for range in &layout.ranges {
        let (execution, values) = (&layout.executions[range.execution], values[range.execution]);
        let Values::Read { durations, .. } = values else { continue };
        for (index, (segment, &bits)) in range.segments.iter().zip(values.of(range)).enumerate() {
            let duration = durations.get(range.first + index).copied();
            each(execution.row_chain(segment.record, segment.measuring_ancestor), bits, duration);
        }
    }
}

fn fold(layout: &Layout<'_>, raw: &RawCounter, values: &[Values<'_>]) -> Column {
    let (rule, value_type) = (raw.combine(), raw.value_type());
    let mut rows = vec![Accumulator::default(); layout.rows.len()];
    visit(layout, values, |row_chain, bits, duration| {
        for row in layout.rows_in(row_chain) {
            rows[row].add(rule, value_type, bits, duration);
        }
    });
    let no_work = NoValue::no_work();
    let reason = format!("{} cannot be joined over the sample's segments", raw.name());
    let several = Missing::new(MissingKind::CannotCombine, reason);
    let bits = rows.iter().map(|row| row.finish(rule, value_type).unwrap_or(0)).collect();
    let mut column = Column::from_bits(value_type, bits);
    for (index, row) in rows.iter().enumerate() {
        match row.finish(rule, value_type) {
            Ok(_) => {}
            Err(NoValue::NoParts) => column.set_missing(index, &no_work),
            Err(NoValue::SeveralParts) => column.set_missing(index, &several),
        }
    }
    column
}

/// A row is missing where any work that it should count is.
fn mark_missing(layout: &Layout<'_>, values: &[Values<'_>], column: &mut Column) {
    let mut marked = Vec::new();
    let mut mark = |row_chain, missing: &Missing| {
        marked.resize(layout.rows.len(), false);
        for row in layout.rows_in(row_chain) {
            // The first cause is kept.
            if !std::mem::replace(&mut marked[row], true) {
                column.set_missing(row, missing);
            }
        }
    };
    layout.unmeasured.iter().for_each(|(row_chain, missing)| mark(*row_chain, missing));
    let no_data = no_data();
    let whole = values.iter().zip(&layout.executions).map(|(values, execution)| match values {
        Values::Read { column, .. } => {
            column.len() >= execution.log.segments.len() && !column.has_missing()
        }
        Values::Missing(_) => false,
    });
    let whole: Vec<bool> = whole.collect();
    for range in layout.ranges.iter().filter(|range| !whole[range.execution]) {
        for (index, segment) in (range.first..).zip(range.segments) {
            let missing = match values[range.execution] {
                Values::Missing(missing) => Some(missing),
                Values::Read { column, .. } if index >= column.len() => Some(&no_data),
                Values::Read { column, .. } => column.missing(index),
            };
            if let Some(missing) = missing {
                mark(
                    layout.executions[range.execution]
                        .row_chain(segment.record, segment.measuring_ancestor),
                    missing,
                );
            }
        }
    }
}
