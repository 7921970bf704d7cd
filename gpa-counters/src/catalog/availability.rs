//! What follows when a device lacks raw counters.

use std::collections::HashSet;

use super::{Contents, RawCounter};
use crate::MissingKind;

pub(super) fn update(contents: &mut Contents) {
    if contents.raw.iter().all(|raw| raw.unavailable.is_none()) {
        return;
    }
    mark_absent_instances(contents);
    for counter in &mut contents.counters.list {
        let inputs = || counter.definition.inputs.iter().map(|id| &contents.raw[id.index()]);
        counter.zeros =
            (0..).zip(inputs()).filter(|(_, raw)| raw.reads_zero).map(|z| z.0).collect();
        // With nothing measured at all, a result would be a made-up zero.
        let all_absent = counter.zeros.len() == inputs().len();
        let mut lacking = inputs().filter(|raw| all_absent || !raw.reads_zero);
        counter.unavailable = lacking.find_map(|raw| raw.unavailable.clone());
    }
}

/// An instance is absent when the device lacks all of it, and has its events in another instance.
fn mark_absent_instances(contents: &mut Contents) {
    let entries = &contents.fixed.entries;
    let event = |raw: &RawCounter| {
        Some((entries.blocks[raw.needs.block? as usize].unit(), entries.raw[raw.id.index()].event))
    };
    let is_lacking = |raw: &RawCounter| {
        raw.unavailable.as_ref().is_some_and(|missing| missing.kind() == MissingKind::DeviceLacks)
    };
    let present = || contents.raw.iter().filter(|raw| !is_lacking(raw));
    let blocks: HashSet<u32> = present().filter_map(|raw| raw.needs.block).collect();
    let events: HashSet<_> = present().filter_map(event).collect();
    for raw in &mut contents.raw {
        raw.reads_zero = raw.needs.block.is_some_and(|block| !blocks.contains(&block))
            && event(raw).is_some_and(|event| events.contains(&event));
    }
}
