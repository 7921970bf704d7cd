//! The rows and columns of results, and saving them.

use std::ffi::c_char;

use gpa_core::{Results, Row};
use gpa_report::Capture;

use crate::{
    GpaCounterInfo, GpaResults,
    arguments::{self, Out, at, fill, growable},
    counters::named,
    handles::Table,
    sample::kind_code,
    status::{GpaStatus, Result, guard},
    strings::{Described, Strings},
};

pub(crate) static RESULTS: Table<Described<Results>> = Table::new("results");

pub(crate) fn with_results<T>(
    results: GpaResults,
    read: impl FnOnce(&Results, &mut Strings) -> Result<T>,
) -> Result<T> {
    RESULTS.with(results.id, |Described { object, strings }| read(object, strings))
}

pub(crate) fn row_at(results: &Results, row: u32) -> Result<Row<'_>> {
    at(results.row(row as usize), "row", row)
}

/// The parent of a sample that has none.
pub const GPA_NO_PARENT: u32 = 0xFFFFFFFF;

/// The size of a table.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct GpaResultsInfo {
    /// sizeof(GpaResultsInfo).
    pub size: usize,
    /// One per sample, in execution order.
    pub row_count: u32,
    /// One per counter, in request order.
    pub counter_count: u32,
    /// How many things a reader of these numbers should know.
    pub warning_count: u32,
    /// How many times each pass was measured.
    pub repeats: u32,
}

growable!(GpaResultsInfo up to repeats);

/// A sample.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct GpaRow {
    /// sizeof(GpaRow).
    pub size: usize,
    /// Its id.
    pub id: u32,
    /// The index of the earlier row that encloses it, or GPA_NO_PARENT.
    pub parent: u32,
    /// A GPA_KIND.
    pub kind: u32,
    /// Its label, which lasts as long as the results.
    pub label: *const c_char,
    /// The frame of its pass, as in GpaPassInfo.
    pub frame: u32,
    /// How many rows enclose it.
    pub depth: u32,
    /// How many later rows have it as their parent.
    pub child_count: u32,
    /// How many pairs `attributes` holds.
    pub attribute_count: u32,
    /// A key, its value, the next key and so on. They last as long as the results.
    pub attributes: *const *const c_char,
}

growable!(GpaRow up to label);

/// Destroys results, and the strings that they gave.
#[unsafe(no_mangle)]
pub extern "C" fn gpa_results_destroy(results: GpaResults) -> GpaStatus {
    guard(|| RESULTS.remove(results.id).map(drop))
}

/// Tells the size of the table.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_results_info(
    results: GpaResults,
    info: *mut GpaResultsInfo,
) -> GpaStatus {
    let describe = |results: &Results, _: &mut Strings| {
        Ok(GpaResultsInfo {
            size: 0,
            row_count: results.len() as u32,
            counter_count: results.counters().len() as u32,
            warning_count: results.warnings.len() as u32,
            repeats: results.repeats,
        })
    };
    // SAFETY: the crate's contract.
    guard(|| unsafe { fill(info, "info", with_results(results, describe)?) })
}

/// Describes a row.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_results_row(
    results: GpaResults,
    index: u32,
    row: *mut GpaRow,
) -> GpaStatus {
    let describe = |results: &Results, strings: &mut Strings| {
        let row = row_at(results, index)?;
        let (attribute_count, attributes) = strings.attributes(row.attributes());
        Ok(GpaRow {
            size: 0,
            id: row.id(),
            parent: row.parent().map_or(GPA_NO_PARENT, |parent| parent.index() as u32),
            kind: kind_code(row.kind()),
            label: strings.keep(row.label()),
            frame: row.frame(),
            depth: row.depth() as u32,
            child_count: row.children().count() as u32,
            attribute_count,
            attributes,
        })
    };
    // SAFETY: the crate's contract.
    guard(|| unsafe { fill(row, "row", with_results(results, describe)?) })
}

/// Describes a column.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_results_counter(
    results: GpaResults,
    index: u32,
    info: *mut GpaCounterInfo,
) -> GpaStatus {
    let describe = |results: &Results, strings: &mut Strings| {
        let counter = at(results.counters().get(index as usize), "counter", index)?;
        Ok(GpaCounterInfo::new(counter, None, strings))
    };
    // SAFETY: the crate's contract.
    guard(|| unsafe { fill(info, "info", with_results(results, describe)?) })
}

/// The row of the sample with this id.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_results_find_sample(
    results: GpaResults,
    id: u32,
    row: *mut u32,
) -> GpaStatus {
    let find =
        |results: &Results, _: &mut Strings| Ok(at(results.sample(id), "sample", id)?.index());
    // SAFETY: the crate's contract.
    guard(|| unsafe { Out::new(row, "row") }?.set(with_results(results, find)? as u32))
}

/// The column of a counter, named in any letter case.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_results_find_counter(
    results: GpaResults,
    name: *const c_char,
    column: *mut u32,
) -> GpaStatus {
    guard(|| {
        // SAFETY: the crate's contract.
        let (out, name) = unsafe { (Out::new(column, "column")?, arguments::text(name, "name")?) };
        out.set(with_results(results, |results, _| named(results.counter_index(name), name))? as u32)
    })
}

/// One of the warnings. It lasts as long as the results.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_results_warning(
    results: GpaResults,
    index: u32,
    warning: *mut *const c_char,
) -> GpaStatus {
    let find = |results: &Results, strings: &mut Strings| {
        Ok(strings.keep(at(results.warnings.get(index as usize), "warning", index)?))
    };
    // SAFETY: the crate's contract.
    guard(|| unsafe { Out::new(warning, "warning") }?.set(with_results(results, find)?))
}

/// Writes a capture file, whole or not at all, for `gpa show` and `gpa diff`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_results_save(results: GpaResults, path: *const c_char) -> GpaStatus {
    guard(|| {
        // SAFETY: the crate's contract.
        let path = unsafe { arguments::text(path, "path") }?;
        if path.is_empty() {
            return Err(arguments::invalid("path is null or empty"));
        }
        let capture = with_results(results, |results, _| Ok(Capture::new(results.clone())))?;
        let failed = |error| GpaStatus::Io.because(format!("cannot write {path}: {error}"));
        capture.save(path).map_err(failed)
    })
}
