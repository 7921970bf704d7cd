//! Capture files and the reports made from them. Nothing here touches a GPU.
//!
//! ```
//! use gpa_core::{Column, CounterInfo, DeviceInfo, Results, RowDesc, SampleKind, ValueType};
//! use gpa_report::{TableOptions, write_csv};
//!
//! // A session gives such a table; this one is made by hand.
//! let mut results = Results::new(DeviceInfo::new("Vulkan", "a GPU", "1.0"));
//! results.push_row(RowDesc::new(7, SampleKind::Draw, "sky"))?;
//! let vertices = CounterInfo::new("IAVertices", ValueType::U64);
//! results.push_column(vertices, Column::from_bits(ValueType::U64, vec![3]), None)?;
//!
//! let mut csv = Vec::new();
//! write_csv(&results, &TableOptions::new(), &mut csv)?;
//! assert_eq!(csv, b"frame,sample,parent,kind,label,IAVertices\n0,7,,draw,sky,3\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Every writer buffers and flushes its output. [`write_file`] gives it a file that is written
//! whole or not at all.
#![forbid(unsafe_code)]

mod capture;
mod diff;
mod explain;
mod file;
mod formats;
mod html;
mod json;
mod merge;
mod numbers;
mod pictures;
mod select;
mod shaders;
mod subsequence;
mod text;
mod timeline;
mod tree;
mod view;
mod work;

pub use capture::{Capture, CaptureError};
pub use diff::{Diff, DiffOptions, Verdict, diff};
pub use explain::{Bound, EXPLAINED, Explanation, Finding, explain, never_presents, set_bounds};
pub use file::write_file;
pub use formats::{
    write_csv, write_json, write_stream_csv, write_stream_plot, write_table, write_trace,
};
pub use html::write_html;
pub use merge::{DevicePasses, MergeError, Merged, Merger, merge};
pub use select::OptionError;
pub use shaders::{ShaderChoice, ShaderError};
pub use view::{GroupBy, TableOptions};

// Shared with the `gpa` command, and not for outside use.
#[doc(hidden)]
pub use self::{
    file::is_replaceable,
    json::escape_json,
    shaders::{shader_use, stage_word},
    text::{Align, TextTable, escape_controls},
};
