//! The numbers of results.

use std::ffi::{c_char, c_void};

use gpa_core::Column;

use crate::{
    GpaResults,
    arguments::{at, fill, growable, invalid},
    counters::type_code,
    results::{row_at, with_results},
    status::{GpaStatus, Result, guard},
    strings::Strings,
};

/// What a counter gave for one sample.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct GpaValue {
    /// sizeof(GpaValue).
    pub size: usize,
    /// The number, if it is a count; 0 if it is not, or is missing.
    pub count: u64,
    /// The number, of either type; NaN if it is missing.
    pub real: f64,
    /// The counter's GPA_TYPE.
    pub value_type: u32,
    /// Why there is no number, or NULL. It lasts as long as the results.
    pub missing: *const c_char,
}

growable!(GpaValue up to missing);

impl GpaValue {
    fn new(column: &Column, row: u32, strings: &mut Strings) -> Result<Self> {
        let value = at(column.get(row as usize), "row", row)?;
        Ok(Self {
            size: 0,
            count: value.as_u64().unwrap_or(0),
            real: value.as_f64().unwrap_or(f64::NAN),
            value_type: type_code(column.value_type()),
            missing: strings.reason(value.missing()),
        })
    }
}

/// The value in a row and a column.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_results_value(
    results: GpaResults,
    row: u32,
    column: u32,
    value: *mut GpaValue,
) -> GpaStatus {
    guard(|| {
        let found = with_results(results, |results, strings| {
            GpaValue::new(
                at(results.columns().get(column as usize), "column", column)?,
                row,
                strings,
            )
        })?;
        // SAFETY: the crate's contract.
        unsafe { fill(value, "value", found) }
    })
}

/// How that value varied over repeats: the smallest, and the largest less the smallest. Without
/// repeats there is no spread, which gives GPA_STATUS_NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_results_spread(
    results: GpaResults,
    row: u32,
    column: u32,
    minimum: *mut GpaValue,
    range: *mut GpaValue,
) -> GpaStatus {
    guard(|| {
        let found = with_results(results, |results, strings| {
            let spread = at(results.spread(column as usize), "spread for column", column)?;
            Ok([
                GpaValue::new(&spread.minimum, row, strings)?,
                GpaValue::new(&spread.range, row, strings)?,
            ])
        })?;
        // SAFETY: the crate's contract.
        unsafe { fill(minimum, "minimum", found[0]).and_then(|()| fill(range, "range", found[1])) }
    })
}

/// A row in GPUPerfAPI's layout: 8 bytes per counter, in request order, with 0 for a missing value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_results_flat_row(
    results: GpaResults,
    row: u32,
    buffer_size: usize,
    buffer: *mut c_void,
) -> GpaStatus {
    guard(|| {
        let bytes = with_results(results, |results, _| Ok(row_at(results, row)?.flat()))?;
        if buffer.is_null() || buffer_size < bytes.len() {
            return Err(invalid(format!("buffer must hold {} bytes", bytes.len())));
        }
        // SAFETY: the crate's contract, and the buffer is large enough.
        unsafe { buffer.cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(())
    })
}
