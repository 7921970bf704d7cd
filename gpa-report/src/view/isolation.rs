//! `IsolatedTime` beside `GPUTime`: when it ranks commands, and where the two disagree.
//!
//! A GPU overlaps commands, so `GPUTime` can charge one's work to its neighbour.

use gpa_core::{CounterInfo, Results, Row, SampleKind};
use gpa_counters::standard::{GPU_TIME, ISOLATED_TIME};
use serde::Serialize;

use crate::{
    numbers::finite,
    text::{counted, is_nanoseconds, path_cell, percent, readable_time},
    timeline::times,
    tree::Tree,
};

/// In nanoseconds. A tiny draw takes about 5 µs alone and 0.5 µs in a batch, and neither is wrong.
const LEAST_DIFFERENCE: f64 = 20_000.0;
/// Ordinary overlap can halve a command's time.
const LEAST_RATIO: f64 = 3.0;
const MOST_NAMED: usize = 3;

pub(crate) fn is_isolated_time(counter: &CounterInfo) -> bool {
    counter.is_named(ISOLATED_TIME) && is_nanoseconds(counter)
}

/// A warning, with a line for each of the rows that it concerns most.
#[derive(Serialize)]
pub(crate) struct Remark {
    pub(crate) text: String,
    pub(crate) rows: Vec<String>,
}

struct Command<'a> {
    row: Row<'a>,
    /// Its `GPUTime`.
    in_frame: Option<f64>,
    alone: Option<f64>,
}

/// Both times of a capture's commands.
pub(super) struct Isolation<'a> {
    commands: Vec<Command<'a>>,
    has_frames: bool,
}

impl<'a> Isolation<'a> {
    /// `None` without the counter, or on a device where no time per draw means much. A tile-based
    /// GPU shades a render pass's draws together, tile by tile.
    pub(super) fn new(results: &'a Results, tree: &Tree) -> Option<Self> {
        let alone = times(results, ISOLATED_TIME)?;
        if results.device.timing_warning().is_some() {
            return None;
        }
        let (in_frame, is_item) = (times(results, GPU_TIME), tree.work_items(results));
        let command = |row: Row<'a>| Command {
            row,
            in_frame: in_frame.and_then(|column| finite(column, row.index())),
            alone: finite(alone, row.index()),
        };
        // What an empty render pass takes is its own work, which no command would show.
        let is_command =
            |row: &Row<'_>| is_item[row.index()] && row.kind() != SampleKind::RenderPass;
        let commands = results.rows().filter(is_command).map(command).collect();
        Some(Self { commands, has_frames: tree.frames.len() > 1 })
    }

    /// Whether the commands that were isolated hold most of the work.
    pub(super) fn can_rank(&self) -> bool {
        self.commands.iter().any(|command| command.alone.is_some_and(|time| time > 0.0))
            && self.share_left_out().is_none_or(|share| share <= 0.5)
    }

    /// What a reader should know of the rows that `is_kept` accepts.
    pub(super) fn remarks(&self, is_ranking: bool, is_kept: impl Fn(usize) -> bool) -> Vec<Remark> {
        let kept = || self.commands.iter().filter(|command| is_kept(command.row.index()));
        let disagreeing = kept().filter_map(|command| {
            let (in_frame, alone) = command.in_frame.zip(command.alone)?;
            let (less, more) = (in_frame.min(alone), in_frame.max(alone));
            let is_bad = more - less > LEAST_DIFFERENCE && more > less * LEAST_RATIO;
            is_bad.then_some((more - less, command))
        });
        let disagreement = self.remark(disagreeing.collect(), |commands| format!(
            "{GPU_TIME} and {ISOLATED_TIME} disagree badly on {commands}: the GPU overlaps commands, so {GPU_TIME} can charge one's work to its neighbour, while {ISOLATED_TIME} times each alone"
        ));
        let left_out = kept().filter(|command| is_ranking && command.alone.is_none());
        let left_out = left_out.map(|command| (command.in_frame.unwrap_or(0.0), command));
        let left_out = self.remark(left_out.collect(), |commands| {
            let share = self.share_left_out().map(percent);
            let share = share.map(|share| format!(", with {share} of the commands' {GPU_TIME}"));
            format!(
                "ranked last for lack of an {ISOLATED_TIME}: {commands}{}",
                share.unwrap_or_default()
            )
        });
        disagreement.into_iter().chain(left_out).collect()
    }

    /// The part of the commands' `GPUTime` that belongs to those without an `IsolatedTime`.
    fn share_left_out(&self) -> Option<f64> {
        let (mut left_out, mut all) = (0.0, 0.0);
        for command in &self.commands {
            all += command.in_frame.unwrap_or(0.0);
            left_out += command.in_frame.filter(|_| command.alone.is_none()).unwrap_or(0.0);
        }
        (all > 0.0).then(|| left_out / all)
    }

    /// Names the commands of the largest weight. `text` is given their number, in words.
    fn remark(
        &self,
        mut commands: Vec<(f64, &Command<'_>)>,
        text: impl FnOnce(String) -> String,
    ) -> Option<Remark> {
        commands.sort_by(|a, b| b.0.total_cmp(&a.0));
        let rows: Vec<_> = commands.iter().take(MOST_NAMED).map(|(_, it)| self.line(it)).collect();
        (!rows.is_empty()).then(|| Remark { text: text(counted(commands.len(), "command")), rows })
    }

    fn line(&self, &Command { row, in_frame, alone }: &Command<'_>) -> String {
        let frame = if self.has_frames { format!(" of frame {}", row.frame()) } else { "".into() };
        let [in_frame, alone] =
            [in_frame, alone].map(|time| time.map_or("missing".into(), readable_time));
        let (id, path) = (row.id(), path_cell(row));
        format!("sample {id}{frame}: {GPU_TIME} {in_frame}, {ISOLATED_TIME} {alone}: {path}")
    }
}
