//! A diff for people: as a terminal's table, or as Markdown.

use std::io::{self, Write};

use gpa_core::{Accuracy, Value};

use super::{Change, Diff, Verdict, delta::Delta, pairing::RowMatch};
use crate::{
    Align, TextTable, escape_controls,
    file::buffered,
    text::{counted, escape_markdown, grouped, path_cell, readable, text_cell, unscaled},
};

pub(super) const HEADINGS: [(&str, Align); 8] = [
    ("status", Align::Left),
    ("sample", Align::Right),
    ("label", Align::Left),
    ("counter", Align::Left),
    ("old", Align::Right),
    ("new", Align::Right),
    ("change", Align::Right),
    ("gate", Align::Left),
];
/// The positions of the cells that hold a capture's text.
const USER_TEXT: [usize; 2] = [2, 3];

type Line = [String; HEADINGS.len()];

impl Diff<'_> {
    /// Writes the differences and each frame's totals as an aligned table, then the verdict.
    pub fn write_table(&self, out: impl Write) -> io::Result<()> {
        let mut table = TextTable::new(HEADINGS);
        self.lines().into_iter().for_each(|line| table.push(line));
        buffered(out, |out| {
            table.write(&mut *out)?;
            writeln!(out)?;
            for growth in &self.growth {
                writeln!(out, "{}", escape_controls(&growth.to_string()))?;
            }
            for note in &self.notes {
                writeln!(out, "note: {}", escape_controls(note))?;
            }
            writeln!(out, "{}", self.summary())?;
            match self.conclusion() {
                Some((word, detail)) => writeln!(out, "{word}: {}", escape_controls(&detail)),
                None => Ok(()),
            }
        })
    }

    /// Writes the verdict and the same table as Markdown, for a pull request or a job's summary.
    pub fn write_markdown(&self, out: impl Write) -> io::Result<()> {
        buffered(out, |out| {
            if let Some((word, detail)) = self.conclusion() {
                writeln!(out, "**{word}**: {}\n", escape_markdown(&detail))?;
            }
            writeln!(out, "{}\n", self.summary())?;
            writeln!(out, "| {} |", HEADINGS.map(|(name, _)| name).join(" | "))?;
            let rules = HEADINGS.map(|(_, align)| if align == Align::Left { "---" } else { "--:" });
            writeln!(out, "| {} |", rules.join(" | "))?;
            for mut line in self.lines() {
                for cell in USER_TEXT {
                    line[cell] = escape_markdown(&line[cell]);
                }
                writeln!(out, "| {} |", line.join(" | "))?;
            }
            let notes: Vec<_> = self
                .growth
                .iter()
                .map(ToString::to_string)
                .chain(self.notes.iter().cloned())
                .collect();
            if !notes.is_empty() {
                writeln!(out)?;
            }
            notes.iter().try_for_each(|note| writeln!(out, "- {}", escape_markdown(note)))
        })
    }

    pub(super) fn summary(&self) -> String {
        let tally = &self.tally;
        let [added, removed] =
            [tally.added, tally.removed].map(|count| count - tally.shader_changed);
        let [added, removed, changed, unchanged, moved] =
            [added, removed, tally.changed, tally.unchanged, tally.moved]
                .map(|count| grouped(count as u64));
        let mut text =
            format!("{added} added, {removed} removed, {changed} changed, {unchanged} unchanged");
        if tally.shader_changed > 0 {
            text += &format!("; shader changed in {}", grouped(tally.shader_changed as u64));
        }
        if tally.moved > 0 {
            text += &format!("; {moved} moved");
        }
        if let Some(top) = self.top.filter(|&top| top < self.changes.len()) {
            text += &format!("; {} not listed", counted(self.changes.len() - top, "difference"));
        }
        text
    }

    pub(super) fn conclusion(&self) -> Option<(&'static str, String)> {
        let gated = self.counters.iter().filter_map(|counter| {
            let limit = counter.limit?;
            let floor =
                if limit.floor > 0.0 { format!(" and {}", limit.floor) } else { String::new() };
            Some(format!("{} {}%{floor}", counter.info.name, limit.percent))
        });
        let limits = gated.collect::<Vec<_>>().join(", ");
        match self.verdict() {
            Verdict::Pass => self
                .is_gating
                .then(|| ("PASS", format!("nothing rose past its threshold ({limits})"))),
            Verdict::Fail => {
                let values = counted(self.tally.failures, "value");
                Some(("FAIL", format!("{values} rose past the threshold ({limits})")))
            }
            Verdict::Inconclusive(why) => Some(("INCONCLUSIVE", why)),
        }
    }

    pub(super) fn lines(&self) -> Vec<Line> {
        let mut lines = Vec::new();
        for change in self.listed() {
            self.push_change(change, &mut lines);
        }
        for frame in &self.frames {
            let name = match frame.old == frame.new {
                true => format!("frame {}", frame.new),
                false => format!("frame {}, was {}", frame.new, frame.old),
            };
            let telling = frame.deltas.iter().filter(|delta| !is_all_zero(delta));
            self.push_lines(["total".into(), String::new(), name], telling, &mut lines);
        }
        lines
    }

    fn push_change(&self, change: &Change, lines: &mut Vec<Line>) {
        let subject = |status: &str, matched| {
            let (id, path) = self
                .row_of(matched)
                .map(|row| match self.frames.len() {
                    1 => (row.id().to_string(), path_cell(row)),
                    _ => (format!("{}:{}", row.frame(), row.id()), path_cell(row)),
                })
                .unwrap_or_default();
            [status.into(), id, path]
        };
        let deltas = change.deltas.iter().filter(|delta| {
            self.counters[delta.counter].marks_rows
                && delta.differs()
                && !delta.is_noise
                && !is_all_zero(delta)
        });
        let status = match change.matched {
            RowMatch::Kept { .. } => "changed",
            RowMatch::Removed(_) => "removed",
            RowMatch::Added(_) => "added",
            RowMatch::Replaced { .. } if change.has_new_shader => "shader changed",
            RowMatch::Replaced { old, .. } => {
                self.push_lines(subject("removed", RowMatch::Removed(old)), [].iter(), lines);
                "added"
            }
        };
        self.push_lines(subject(status, change.matched), deltas, lines);
    }

    /// A line per delta, or one if there is none. Only the first names the subject.
    fn push_lines<'d>(
        &self,
        mut subject: [String; 3],
        deltas: impl Iterator<Item = &'d Delta>,
        lines: &mut Vec<Line>,
    ) {
        let mut all_cells: Vec<_> = deltas.map(|delta| self.delta_cells(delta)).collect();
        all_cells.resize_with(all_cells.len().max(1), Default::default);
        for [counter, old, new, change, gate] in all_cells {
            let [status, id, label] = std::mem::take(&mut subject);
            lines.push([status, id, label, counter, old, new, change, gate]);
        }
    }

    fn delta_cells(&self, delta: &Delta) -> [String; 5] {
        let info = self.counters[delta.counter].info;
        // Scaling would hide a small change, which matters where the counter is repeatable.
        let text = |value: &Value| {
            if info.accuracy == Accuracy::Varies { readable(value, info) } else { unscaled(value) }
        };
        let [old, new] =
            [&delta.old, &delta.new].map(|value| value.as_ref().map(text).unwrap_or_default());
        let change = match (delta.rise(), delta.percent()) {
            (None, _) => String::new(),
            (Some(0.0), _) => "same".into(),
            (Some(_), None) => "from 0".into(),
            (Some(_), Some(percent)) if percent.abs() < 0.005 => format!("{percent:+.0e}%"),
            (Some(_), Some(percent)) => format!("{percent:+.2}%"),
        };
        let gate = if delta.fails {
            "FAIL"
        } else if delta.is_noise {
            "noise"
        } else if delta.is_look_alike {
            "look-alike"
        } else {
            ""
        };
        [text_cell(&info.name), old, new, change, gate.into()]
    }
}

fn is_all_zero(delta: &Delta) -> bool {
    delta.old.iter().chain(&delta.new).all(|value| value.as_f64() == Some(0.0))
}
