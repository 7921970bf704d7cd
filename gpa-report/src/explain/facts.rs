//! What the rules read from a capture.

use std::collections::BTreeMap;

use gpa_core::{DeviceKind, Results, Row, SampleKind};
use gpa_counters::{
    shader_work::ALU_OPS,
    standard::{GPU_TIME, ISOLATED_TIME},
    what_if::Experiment,
};

use super::EXPLAINED;
use crate::{
    numbers::finite,
    text::{grouped, readable_time},
    tree::Tree,
};

/// No time is surer than this, in nanoseconds, or than this share of itself.
const LEAST_NOISE: f64 = 1_500.0;
const LEAST_RELATIVE_NOISE: f64 = 0.02;
/// The same share for a time that was measured only once.
const UNREPEATED_NOISE: f64 = 0.1;

/// What a command's cost is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cost {
    IsolatedTime,
    GpuTime,
    /// On a CPU device.
    Arithmetic,
}

impl Cost {
    pub(super) fn of(results: &Results) -> Option<Self> {
        let all: &[_] = match results.device.kind {
            DeviceKind::Cpu => &[Self::Arithmetic],
            _ => &[Self::IsolatedTime, Self::GpuTime, Self::Arithmetic],
        };
        let is_measured = |cost: &Self| {
            results
                .column(cost.counter())
                .is_some_and(|all| all.iter().any(|one| one.missing().is_none()))
        };
        let without_any = (results.device.kind == DeviceKind::Cpu).then_some(Self::Arithmetic);
        all.iter().copied().find(is_measured).or(without_any)
    }

    fn counter(self) -> &'static str {
        match self {
            Self::IsolatedTime => ISOLATED_TIME,
            Self::GpuTime => GPU_TIME,
            Self::Arithmetic => ALU_OPS,
        }
    }

    /// The least amount that can be told from none.
    pub(super) fn resolution(self) -> f64 {
        if self == Self::Arithmetic { 1.0 } else { 2.0 * LEAST_NOISE }
    }

    pub(super) fn text(self, amount: f64) -> String {
        match self {
            Self::Arithmetic => format!("{} operations", grouped(amount as u64)),
            _ => readable_time(amount),
        }
    }

    pub(super) fn notes(self, results: &Results) -> Vec<String> {
        let lacks = |name| results.column(name).is_none();
        let is_cpu = results.device.kind == DeviceKind::Cpu;
        let notes = [
            (
                is_cpu,
                "this device is a CPU, so the findings rest on counts alone, and a GPU may have other limits",
            ),
            (
                self == Self::GpuTime,
                "costs are GPUTime, which may hold the work of a command's neighbours",
            ),
            (
                lacks(ALU_OPS)
                    || lacks("VSInvocations")
                    || (!is_cpu && lacks(Experiment::WithoutPixels.counter())),
                "the capture lacks counters that most rules need; `gpa run --explain` measures them",
            ),
        ];
        notes.into_iter().filter(|note| note.0).map(|note| note.1.into()).collect()
    }
}

/// A measured time in nanoseconds, and by how much it may be off.
#[derive(Clone, Copy)]
pub(super) struct Time {
    pub(super) value: f64,
    pub(super) noise: f64,
}

/// A draw or dispatch. A render pass is read in the same way.
#[derive(Clone, Copy)]
pub(super) struct Command<'a> {
    pub(super) row: Row<'a>,
    pub(super) unit: Cost,
    table: &'a Table<'a>,
}

/// Results, with their counters by exact name. Rules ask for some thirty values of each row.
pub(super) struct Table<'a> {
    results: &'a Results,
    /// Sorted, so that a name is mostly told from another by its length.
    positions: Vec<((usize, &'a str), usize)>,
}

impl<'a> Table<'a> {
    pub(super) fn new(results: &'a Results) -> Self {
        let names = results.counters().iter().map(|counter| (counter.name.len(), &*counter.name));
        let mut positions = Vec::from_iter(names.zip(0..));
        positions.sort_unstable();
        Self { results, positions }
    }

    fn position(&self, counter: &str) -> Option<usize> {
        let found = self.positions.binary_search_by_key(&(counter.len(), counter), |one| one.0);
        Some(self.positions[found.ok()?].1)
    }
}

impl<'a> Command<'a> {
    pub(super) fn number(&self, counter: &str) -> Option<f64> {
        finite(&self.table.results.columns()[self.table.position(counter)?], self.row.index())
    }

    pub(super) fn cost(&self) -> Option<f64> {
        self.number(self.unit.counter())
    }

    pub(super) fn is_draw(&self) -> bool {
        self.row.kind() == SampleKind::Draw
    }

    /// A disturbance only ever adds time, so the noise is how far the median lies above the minimum.
    pub(super) fn time(&self, counter: &str) -> Option<Time> {
        let value = self.number(counter).filter(|_| self.unit != Cost::Arithmetic)?;
        let spread = self.table.results.spread(self.table.position(counter)?);
        let least = spread.and_then(|spread| finite(&spread.minimum, self.row.index()));
        let noise = least.map_or(UNREPEATED_NOISE * value, |least| value - least);
        Some(Time { value, noise: noise.max(LEAST_NOISE).max(LEAST_RELATIVE_NOISE * value) })
    }

    pub(super) fn experiment(&self, experiment: Experiment) -> Option<Time> {
        self.time(experiment.counter())
    }

    /// One of the call's arguments.
    pub(super) fn argument(&self, name: &str) -> Option<f64> {
        let mut all = self.row.attribute("arguments")?.split(' ');
        all.find_map(|one| one.strip_prefix(name)?.strip_prefix('=')?.parse().ok())
    }

    /// Those that passed the tests, counted once however many samples they have.
    pub(super) fn pixels(&self) -> Option<f64> {
        let passed = self.number("SamplesPassed")?;
        let samples = self.row.attribute("samples").and_then(|text| text.parse().ok());
        Some(passed / samples.unwrap_or(1.0_f64).max(1.0))
    }

    pub(super) fn area(&self) -> Option<f64> {
        let (width, height) = self.row.attribute("target")?.split_once('x')?;
        Some(width.parse::<f64>().ok()? * height.parse::<f64>().ok()?).filter(|&area| area >= 1.0)
    }

    pub(super) fn blends(&self) -> bool {
        self.row.attribute("blend").is_some_and(|blend| blend != "off")
    }

    pub(super) fn buffer_bytes(&self) -> Option<f64> {
        Some(self.number("BufferBytesRead")? + self.number("BufferBytesWritten")?)
    }

    /// Those of its fragment or compute shader. A software driver counts whole blocks of fragments.
    pub(super) fn invocations(&self) -> Option<f64> {
        let count = if self.is_draw() {
            self.pixels().filter(|&count| count > 0.0).or_else(|| self.number("PSInvocations"))
        } else {
            self.number("CSInvocations")
        };
        count.filter(|&count| count > 0.0)
    }
}

pub(super) struct Frame<'a> {
    pub(super) number: u32,
    pub(super) cost: Cost,
    /// That of all of its commands.
    pub(super) total: f64,
    /// These two are in the order in which they ran.
    pub(super) commands: Vec<Command<'a>>,
    pub(super) render_passes: Vec<Command<'a>>,
    /// Positions among the commands, the costliest first.
    explained: Vec<usize>,
}

impl<'a> Frame<'a> {
    pub(super) fn costliest(&self) -> impl Iterator<Item = Command<'a>> {
        self.explained.iter().map(|&position| self.commands[position])
    }
}

pub(super) fn frames<'a>(table: &'a Table<'a>, cost: Cost) -> Vec<Frame<'a>> {
    let results = table.results;
    let (mut frames, is_item) = (BTreeMap::new(), Tree::new(results).work_items(results));
    for row in results.rows() {
        let (number, command) = (row.frame(), Command { row, unit: cost, table });
        let frame = frames.entry(number).or_insert_with(|| {
            let (total, commands, render_passes, explained) = Default::default();
            Frame { number, cost, total, commands, render_passes, explained }
        });
        frame.total += command.cost().filter(|_| is_item[row.index()]).unwrap_or(0.0);
        match row.kind() {
            SampleKind::Draw | SampleKind::Dispatch if is_item[row.index()] => {
                frame.commands.push(command)
            }
            SampleKind::RenderPass => frame.render_passes.push(command),
            _ => {}
        }
    }
    let by_pipeline = super::never_presents(results);
    let has_marks = !results.pictures.is_empty()
        || Experiment::ALL.iter().any(|one| table.position(one.counter()).is_some());
    for frame in frames.values_mut() {
        let costs =
            frame.commands.iter().enumerate().filter_map(|(at, one)| Some((at, one.cost()?)));
        let mut costs: Vec<_> =
            costs.filter(|&(_, amount)| amount > 0.0 || cost != Cost::Arithmetic).collect();
        costs.sort_by(|a, b| b.1.total_cmp(&a.1));
        // `gpa run` marks the commands that it chose by giving them experiments or a picture.
        let is_marked = |&at: &usize| {
            let one = frame.commands[at];
            one.row.attribute(gpa_core::Picture::COVERAGE).is_some()
                || Experiment::ALL
                    .into_iter()
                    .any(|experiment| one.experiment(experiment).is_some())
        };
        let ranked = costs.into_iter().map(|(at, _)| at).enumerate();
        // Where findings are joined by pipeline, every run of a kernel counts.
        frame.explained = ranked
            .filter(|(rank, at)| by_pipeline || *rank < EXPLAINED || (has_marks && is_marked(at)))
            .map(|(_, at)| at)
            .collect();
    }
    frames.into_values().collect()
}
