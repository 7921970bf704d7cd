//! Tests of the public API, in one binary.
#![cfg(test)]

mod alignment;
mod browser;
mod capture;
mod chromium;
mod explain;
mod format_1;
mod formats;
mod frames;
mod gate;
mod isolation;
mod look_alikes;
mod merging;
mod page_explanation;
mod page_navigation;
mod scene;
mod shaders;
mod support;
mod table;

#[test]
fn public_types_can_cross_threads() {
    use gpa_report::{Capture, CaptureError, Diff, DiffOptions, OptionError, TableOptions};
    fn crosses<T: Send + Sync + std::fmt::Debug + 'static>() {}
    crosses::<(Capture, CaptureError, Diff<'static>, DiffOptions, OptionError, TableOptions)>();
}
