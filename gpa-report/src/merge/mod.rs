//! From the results of separate passes, launches and devices to one table.

mod align;
mod frame;
mod rows;
mod split;
mod unmatched;

use std::collections::{BTreeMap, HashSet};

use frame::Frame;
use gpa_core::{Column, MissingKind, Results, ResultsError, Spread, Value};

/// Why results cannot be merged.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MergeError {
    /// No results were given, or none has a frame.
    #[error("there is no frame to merge")]
    NoFrames,
    /// [`merge`] was given passes that ran on the two devices of these names.
    #[error("the passes ran on different devices: {0} and {1}")]
    DifferentDevices(String, String),
    /// The merged table would be too large, or a counter has another type in another pass.
    #[error(transparent)]
    Results(#[from] ResultsError),
}

/// Merges passes that ran the same frames on one device, and measured different counters.
///
/// ```no_run
/// use gpa_report::{Capture, merge};
///
/// let [times, counts] = [Capture::load("times.json")?, Capture::load("counts.json")?];
/// Capture::new(merge([&times.results, &counts.results])?).save("both.json")?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// Each frame has the rows of the first pass that holds it; if another lacks it, the table is
/// [incomplete](Results::incomplete). Rows are matched by their kind, label
/// and attributes, and not by their ids. A row that another pass lacks, or has look-alikes of that
/// could be matched either way, misses that pass's counters, and a warning says where. A counter
/// that several passes have comes from the first. Spreads are not kept: give a [`Merger`] the repeats.
pub fn merge<'a>(passes: impl IntoIterator<Item = &'a Results>) -> Result<Results, MergeError> {
    let passes: Vec<&Results> = passes.into_iter().collect();
    let mut plan = Results::new(passes.first().ok_or(MergeError::NoFrames)?.device.clone());
    for pass in &passes {
        if pass.device.name != plan.device.name {
            return Err(MergeError::DifferentDevices(plan.device.name, pass.device.name.clone()));
        }
        plan.passes.extend_from_slice(&pass.passes);
        for counter in pass.counters() {
            if plan.column(&counter.name).is_none() {
                plan.push_column(counter.clone(), Column::new(counter.value_type), None)?;
            }
        }
    }
    let mut merger = Merger::new();
    let device = merger.add_device(&plan);
    passes.iter().enumerate().for_each(|(pass, results)| _ = device.add(pass, 0, results));
    let mut merged = merger.finish()?.results;
    let all = split::frame_numbers(&merged);
    for (pass, results) in passes.iter().enumerate() {
        let lacking = all.difference(&split::frame_numbers(results)).next().copied();
        merged.incomplete.extend(lacking.map(|frame| format!("pass {pass} lacks frame {frame}")));
    }
    Ok(merged)
}

/// A [`merge`] of repeats, or of several devices.
#[derive(Debug, Default)]
pub struct Merger<'a> {
    devices: Vec<DevicePasses<'a>>,
    has_command_rows: bool,
    ignores_names: bool,
}

/// What one device measured. See [`Merger::add_device`].
#[derive(Debug)]
pub struct DevicePasses<'a> {
    plan: &'a Results,
    attributes: Vec<(String, String)>,
    /// Each with its pass and repeat.
    measured: Vec<(usize, u32, &'a Results)>,
}

/// What a [`Merger`] made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Merged {
    /// The table. With several devices in a frame, its ids count the frame's rows.
    pub results: Results,
    /// Whether any frame's passes ran different commands.
    pub passes_differ: bool,
}

impl<'a> DevicePasses<'a> {
    /// Adds one repeat of a pass, of any of the frames. Repeats may have any numbers.
    pub fn add(&mut self, pass: usize, repeat: u32, results: &'a Results) -> &mut Self {
        self.measured.push((pass, repeat, results));
        self
    }

    /// Gives each of the device's rows an attribute, to tell them from another's.
    pub fn attribute(&mut self, key: impl Into<String>, value: impl Into<String>) -> &mut Self {
        self.attributes.push((key.into(), value.into()));
        self
    }
}

impl<'a> Merger<'a> {
    /// A merger with no device.
    pub fn new() -> Self {
        Self::default()
    }

    /// Promises that each draw, dispatch or transfer is one command, and that all work lies in such
    /// rows. An unmatched copy then has 0 vertices, and an unmatched parent those of its children.
    pub fn command_rows(self, has_command_rows: bool) -> Self {
        Self { has_command_rows, ..self }
    }

    /// Matches rows only by their command, `arguments`, `pipeline` and `target`, as `gpa run` does.
    /// Other attributes and the labels of render passes are object names there, which may hold addresses.
    pub fn ignore_names(self, ignores_names: bool) -> Self {
        Self { ignores_names, ..self }
    }

    /// Adds a device. `plan` has the passes and counters of the merged table, and needs no rows.
    pub fn add_device(&mut self, plan: &'a Results) -> &mut DevicePasses<'a> {
        self.devices.push_mut(DevicePasses { plan, attributes: Vec::new(), measured: Vec::new() })
    }

    /// Merges. With repeats, each value is their median and has a [`Spread`].
    pub fn finish(&self) -> Result<Merged, MergeError> {
        let frames = self.frames()?;
        let first = frames.first().ok_or(MergeError::NoFrames)?;
        let (mut merged, animated) = rows::join(&frames)?;
        merged.process = first.rows().process.clone();
        merged.passes = first.device.plan.passes.clone();
        // After an interruption, a repeat with only some passes would make the finished ones missing.
        let parts = || frames.iter().flat_map(|frame| &frame.parts);
        let mut counts: BTreeMap<u32, usize> = BTreeMap::new();
        parts().for_each(|part| *counts.entry(part.repeat).or_default() += 1);
        let most = counts.values().copied().max().unwrap_or(0);
        let repeats: Vec<u32> =
            counts.into_iter().filter(|count| count.1 == most).map(|count| count.0).collect();
        merged.repeats = repeats.len() as u32;

        let difference = summarise(frames.iter().filter_map(Frame::difference));
        let passes_differ = difference.is_some();
        merged.warnings.extend(difference.into_iter().chain(summarise(animated)));
        let all = || self.devices.iter().flat_map(|device| &device.measured).map(|part| part.2);
        merged.warnings.extend(distinct(all().flat_map(|results| &results.warnings)));
        merged.incomplete.extend(distinct(all().flat_map(|results| &results.incomplete)));
        merged.add_pictures(all().flat_map(|results| &results.pictures));
        merged.shaders.clear();
        for DevicePasses { measured, .. } in &self.devices {
            // Each repeat has counted the same work.
            let first = measured
                .iter()
                .find(|part| !part.2.shaders.is_empty())
                .map(|part| (part.0, part.1));
            let counted = measured.iter().filter(|part| Some((part.0, part.1)) == first);
            merged.add_shaders(counted.flat_map(|part| &part.2.shaders));
        }
        self.add_columns(&frames, &repeats, &mut merged)?;
        Ok(Merged { results: merged, passes_differ })
    }

    /// By their number, and then by device.
    fn frames(&self) -> Result<Vec<Frame<'_>>, ResultsError> {
        let mut frames = BTreeMap::new();
        for (position, device) in self.devices.iter().enumerate() {
            for &(pass, repeat, results) in &device.measured {
                for (number, rows) in split::by_frame(results)? {
                    let frame = frames.entry((number, position));
                    frame
                        .or_insert_with(|| Frame::new(number, device, self.ignores_names))
                        .add(pass, repeat, rows);
                }
            }
        }
        Ok(frames.into_values().collect())
    }

    fn add_columns(
        &self,
        frames: &[Frame<'_>],
        repeats: &[u32],
        merged: &mut Results,
    ) -> Result<(), ResultsError> {
        for counter in self.devices.iter().flat_map(|device| device.plan.counters()) {
            if merged.column(&counter.name).is_some() {
                continue;
            }
            let of_repeat = |repeat| {
                let mut parts =
                    frames.iter().map(|frame| frame.values(counter, repeat, self.has_command_rows));
                let mut values = parts.next().unwrap_or(Ok(Column::new(counter.value_type)))?;
                parts.try_for_each(|part| part.map(|part| values.extend(part.iter())))?;
                Ok(values)
            };
            let mut columns =
                repeats.iter().copied().map(of_repeat).collect::<Result<Vec<_>, _>>()?;
            if columns.len() == 1 {
                merged.push_column(counter.clone(), columns.remove(0), None)?;
            } else if let Some((median, spread)) = Spread::over(&columns) {
                let median = with_single_values(median, &columns[0]);
                merged.push_column(counter.clone(), median, Some(spread))?;
            }
        }
        Ok(())
    }
}

/// Work that cannot be repeated keeps the value of its `first` run, and has no spread.
fn with_single_values(median: Column, first: &Column) -> Column {
    if !median.has_missing() {
        return median;
    }
    let is_unrepeatable =
        |value: &Value| value.missing().is_some_and(|why| why.kind() == MissingKind::Unmeasurable);
    let mut values = Column::new(median.value_type());
    let pairs = median.iter().zip(first.iter());
    values.extend(pairs.map(|(median, first)| {
        if is_unrepeatable(&median) && first.missing().is_none() { first } else { median }
    }));
    values
}

/// The first of warnings that each frame may have, with how many frames have one.
fn summarise(warnings: impl IntoIterator<Item = String>) -> Option<String> {
    let mut warnings = warnings.into_iter();
    let first = warnings.next()?;
    Some(match warnings.count() {
        0 => first,
        more => format!("{first}; {} frames are like this", more + 1),
    })
}

fn distinct<'a>(texts: impl Iterator<Item = &'a String>) -> impl Iterator<Item = String> {
    let mut seen = HashSet::new();
    texts.filter(move |text| seen.insert(*text)).cloned()
}
