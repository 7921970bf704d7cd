//! The raw counter that `Overdraw` divides by, which comes from render passes and not the GPU.

use super::layout::{Layout, RowChain};
use crate::{
    Column, Missing, MissingKind, ValueType, backend::unmeasurable, list_options::UNKNOWN_AREA,
    recording::log::NONE,
};

/// The samples in the render areas that each row lies in or encloses.
pub(super) fn render_areas(layout: &Layout<'_>) -> Column {
    let mut areas = vec![0u64; layout.rows.len()];
    for execution in &layout.executions {
        let mut lies_in = |records: std::ops::Range<usize>, samples| {
            for &row in execution.rows.get(records).unwrap_or_default() {
                // A layer's label has a row and no record. Ancestors outside enclose the area.
                for row in layout.rows_in(RowChain { row, measuring_ancestor: NONE }) {
                    if areas[row] != 0 {
                        break;
                    }
                    areas[row] = samples;
                }
            }
        };
        if execution.outer_area != 0 {
            lies_in(0..execution.rows.len(), execution.outer_area);
        }
        for area in &execution.log.areas {
            let end = execution.rows.len().min(area.inside.end as usize);
            lies_in(area.inside.start as usize..end, area.samples);
        }
    }
    let mut enclosed = vec![0u64; layout.rows.len()];
    for execution in &layout.executions {
        for area in &execution.log.areas {
            for row in layout.rows_in(RowChain {
                row: execution.row_chain(area.enclosing, NONE).row,
                measuring_ancestor: NONE,
            }) {
                if !area.resumed || enclosed[row] == 0 {
                    enclosed[row] = enclosed[row].saturating_add(area.samples);
                }
            }
        }
    }
    let bits = areas.iter().zip(enclosed).map(|(&lies_in, encloses)| lies_in.max(encloses));
    let mut column = Column::from_bits(ValueType::U64, bits.collect());
    let missing = Missing::new(MissingKind::Undefined, "the sample has no render pass");
    let unknown = unmeasurable("its render pass has no one known number of samples per pixel");
    for row in 0..column.len() {
        match column.bits()[row] {
            0 => column.set_missing(row, &missing),
            UNKNOWN_AREA => column.set_missing(row, &unknown),
            _ => {}
        }
    }
    column
}
