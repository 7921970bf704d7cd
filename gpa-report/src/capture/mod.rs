//! The capture file: everything that one measurement gave.

mod counters;
mod encoding;
mod error;
mod frames;
mod pictures;
mod read;
mod schema;
mod shaders;
mod values;
mod word;
mod write;

use std::{
    fs::File,
    io::{self, Read, Write},
    path::Path,
};

pub use error::CaptureError;
use gpa_core::{Results, Series};
pub(crate) use schema::{CounterRecord, DeviceRecord};
pub(crate) use write::document;

use crate::{file::buffered, json, write_file};

/// The samples and streams of one measurement, with the program that was measured.
///
/// ```
/// use gpa_core::{DeviceInfo, Results};
/// use gpa_report::Capture;
///
/// let capture = Capture::new(Results::new(DeviceInfo::new("Vulkan", "a GPU", "1.0")));
/// let mut file = Vec::new();
/// capture.write(&mut file)?;
/// assert_eq!(Capture::read(file.as_slice())?, capture);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Capture {
    /// The samples. A capture of streams alone has no rows here.
    pub results: Results,
    /// The measured program and its arguments, or nothing.
    pub program: Vec<String>,
    /// Counters over time.
    pub streams: Vec<Series>,
}

impl Capture {
    /// A capture of these samples, with no program and no streams.
    pub fn new(results: Results) -> Self {
        Self { results, program: Vec::new(), streams: Vec::new() }
    }

    /// Whether it holds streams and nothing else: no sample, and no frame that was measured.
    pub fn has_only_streams(&self) -> bool {
        self.results.is_empty() && self.results.empty_frames.is_empty() && !self.streams.is_empty()
    }

    /// Reads the capture file at `path`.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, CaptureError> {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        read::parse(&encoding::read_text(file, size)?)
    }

    /// Reads a capture, in UTF-8 or UTF-16, of at most 4 GiB.
    pub fn read(input: impl Read) -> Result<Self, CaptureError> {
        read::parse(&encoding::read_text(input, 0)?)
    }

    /// Writes the capture file at `path`, whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> io::Result<()> {
        write_file(path, |out| self.write(out))
    }

    /// Writes the capture as JSON.
    pub fn write(&self, out: impl Write) -> io::Result<()> {
        buffered(out, |out| json::write(&document(self, &self.results.shaders), out))
    }
}

impl From<Results> for Capture {
    fn from(results: Results) -> Self {
        Self::new(results)
    }
}

impl From<Series> for Capture {
    fn from(series: Series) -> Self {
        let results = Results::new(series.device.clone());
        Self { streams: vec![series], ..Self::new(results) }
    }
}
