//! From the values of segments to the raw value of each row.

use gpa_counters::{
    Combine, RawCounter,
    combine::{Accumulator, NoValue},
};

use super::{
    layout::{Layout, Piece, Reach, no_data},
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
    /// The numbers of a piece's segments, or as many of them as there are.
    fn of(self, piece: &Piece<'_>) -> &'a [u64] {
        let Self::Read { column, .. } = self else { return &[] };
        let bits = column.bits().get(piece.first..).unwrap_or_default();
        &bits[..bits.len().min(piece.segments.len())]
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
            let counts = layout.pieces.iter().map(|piece| values[piece.placed].of(piece));
            Column::from_bits(ValueType::U64, sums.add(counts))
        }
        _ => fold(layout, raw, values),
    };
    mark_missing(layout, values, &mut column);
    column
}

/// Calls `each` in execution order with a segment's reach, value and duration.
#[inline]
fn visit(
    layout: &Layout<'_>,
    values: &[Values<'_>],
    mut each: impl FnMut(Reach, u64, Option<u64>),
) {
    for piece in &layout.pieces {
        let (placed, values) = (&layout.placed[piece.placed], values[piece.placed]);
        let Values::Read { durations, .. } = values else { continue };
        for (index, (segment, &bits)) in piece.segments.iter().zip(values.of(piece)).enumerate() {
            let duration = durations.get(piece.first + index).copied();
            each(placed.reach(segment.record, segment.cover), bits, duration);
        }
    }
}

fn fold(layout: &Layout<'_>, raw: &RawCounter, values: &[Values<'_>]) -> Column {
    let (rule, value_type) = (raw.combine(), raw.value_type());
    let mut rows = vec![Accumulator::default(); layout.rows.len()];
    visit(layout, values, |reach, bits, duration| {
        for row in layout.reached(reach) {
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
    let mut mark = |reach, missing: &Missing| {
        marked.resize(layout.rows.len(), false);
        for row in layout.reached(reach) {
            // The first cause is kept.
            if !std::mem::replace(&mut marked[row], true) {
                column.set_missing(row, missing);
            }
        }
    };
    layout.holes.iter().for_each(|(reach, missing)| mark(*reach, missing));
    let no_data = no_data();
    let whole = values.iter().zip(&layout.placed).map(|(values, placed)| match values {
        Values::Read { column, .. } => {
            column.len() >= placed.tape.segments.len() && !column.has_missing()
        }
        Values::Missing(_) => false,
    });
    let whole: Vec<bool> = whole.collect();
    for piece in layout.pieces.iter().filter(|piece| !whole[piece.placed]) {
        for (index, segment) in (piece.first..).zip(piece.segments) {
            let missing = match values[piece.placed] {
                Values::Missing(missing) => Some(missing),
                Values::Read { column, .. } if index >= column.len() => Some(&no_data),
                Values::Read { column, .. } => column.missing(index),
            };
            if let Some(missing) = missing {
                mark(layout.placed[piece.placed].reach(segment.record, segment.cover), missing);
            }
        }
    }
}
