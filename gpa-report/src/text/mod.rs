//! Text for people to read.

mod escape;
mod grid;
mod naming;
mod units;

pub use escape::escape_controls;
pub(crate) use escape::{acts_on_display, escape_cell, escape_html, escape_markdown};
pub use grid::{Align, TextTable};
pub(crate) use naming::{
    device_line, is_unlabelled_pass, name_cell, own_label, path_cell, sample_name, sample_path,
    shorten, text_cell,
};
pub(crate) use units::{
    counted, grouped, heading, is_nanoseconds, percent, readable, readable_time, unscaled,
};
