//! A diff for scripts.

use std::io::{self, Write};

use gpa_core::Row;
use serde::Serialize;

use super::{Change, Diff, Verdict, delta::Delta, pairing::RowMatch};
use crate::{
    capture::DeviceRecord,
    file::buffered,
    json::{self, Array, Number, Object, object},
    text::{sample_name, sample_path},
};

impl Diff<'_> {
    /// Writes the verdict, each frame's totals and the added, removed and changed samples as JSON.
    pub fn write_json(&self, out: impl Write) -> io::Result<()> {
        let listed = &self.listed();
        let changes = |wanted: fn(RowMatch) -> bool| {
            Array(move || {
                listed
                    .iter()
                    .filter(move |change| wanted(change.matched))
                    .map(|change| self.change(change))
            })
        };
        let report = object! {
            format: "gpa-diff",
            version: 1,
            verdict: match self.verdict() {
                Verdict::Pass => "pass",
                Verdict::Fail => "fail",
                Verdict::Inconclusive(_) => "inconclusive",
            },
            problems: &self.problems,
            notes: &self.notes,
            old_device: DeviceRecord::from(&self.old.device),
            new_device: DeviceRecord::from(&self.new.device),
            summary: &self.tally,
            counters: Array(|| self.counters.iter().map(|counter| object! {
                name: &counter.info.name,
                fail_above: counter.limit.map(|limit| limit.percent),
                floor: counter.limit.map(|limit| limit.floor),
            })),
            frames: Array(|| self.frames.iter().map(|frame| {
                object! { old: frame.old, new: frame.new, values: self.values(&frame.deltas) }
            })),
            added: changes(|matched| matches!(matched, RowMatch::Added(_) | RowMatch::Replaced { .. })),
            removed: changes(|matched| matches!(matched, RowMatch::Removed(_) | RowMatch::Replaced { .. })),
            changed: changes(|matched| matches!(matched, RowMatch::Kept { .. })),
            shader_growth: &self.growth,
        };
        buffered(out, |out| json::write(&report, out))
    }

    fn change(&self, change: &Change) -> impl Serialize {
        let (old, new) = change.matched.rows();
        object! {
            old: old.and_then(|row| self.old.row(row)).map(sample),
            new: new.and_then(|row| self.new.row(row)).map(sample),
            shader_changed: change.has_new_shader,
            fails: change.fails(),
            values: self.values(&change.deltas),
        }
    }

    fn values(&self, deltas: &[Delta]) -> impl Serialize {
        Object(move || {
            deltas.iter().map(move |delta| {
                let fields = object! {
                    old: delta.old.clone().map(Number),
                    new: delta.new.clone().map(Number),
                    percent: delta.percent(),
                    missing: delta.gap().map(|(_, why)| why),
                    noise: delta.is_noise,
                    look_alike: delta.is_look_alike,
                    fails: delta.fails,
                };
                (&self.counters[delta.counter].info.name, fields)
            })
        })
    }
}

fn sample(row: Row<'_>) -> impl Serialize {
    object! {
        frame: row.frame(),
        sample: row.id(),
        kind: row.kind().name(),
        label: row.label(),
        name: sample_name(row),
        path: sample_path(row),
        attributes: Object(move || row.attributes()),
    }
}
