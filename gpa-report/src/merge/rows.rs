//! The rows of a merged table.

use gpa_core::{Results, ResultsError, RowDesc};

use super::{MergeError, frame::Frame};

/// A table with each frame's rows and no columns, and a warning for each frame in which the same
/// commands did other work.
pub(super) fn join(frames: &[Frame<'_>]) -> Result<(Results, Vec<String>), MergeError> {
    let first = frames.first().ok_or(MergeError::NoFrames)?;
    let (mut merged, mut animated) = (Results::new(first.rows().device.clone()), Vec::new());
    for devices in frames.chunk_by(|a, b| a.number == b.number) {
        let (number, frame_start) = (devices[0].number, merged.len());
        for frame in devices {
            let checks = frame.disagreements();
            let is_unchanged =
                frames.len() == 1 && checks.is_empty() && frame.device.attributes.is_empty();
            if is_unchanged && let Some(shared) = share_rows(frame.rows()) {
                merged = shared;
                continue;
            }
            let first_id = (devices.len() > 1).then_some((merged.len() - frame_start) as u32);
            copy_rows(frame, first_id, |row| checks.get(&row).map(String::as_str), &mut merged)?;
            let flagged = checks.len();
            animated.extend((flagged > 0).then(|| format!(
                "in frame {number}, {flagged} samples did different work with the same commands (see their `check`); the program may animate by the clock, so leave out --relaunch and --one-run to take all passes from one frame"
            )));
        }
        merged.empty_frames.extend((merged.len() == frame_start).then_some(number));
    }
    Ok((merged, animated))
}

/// A clone shares its rows, which are most of a table. It would also keep the time origin, which
/// holds for one pass only.
fn share_rows(results: &Results) -> Option<Results> {
    let mut shared = results.time_origin().is_none().then(|| results.clone())?;
    shared.keep_columns(&[""; 0]);
    (shared.warnings, shared.incomplete, shared.empty_frames) = Default::default();
    Some(shared)
}

/// With `first_id`, ids count on from it.
fn copy_rows<'a>(
    frame: &'a Frame<'_>,
    first_id: Option<u32>,
    check: impl Fn(usize) -> Option<&'a str>,
    merged: &mut Results,
) -> Result<(), ResultsError> {
    let (start, mut attributes) = (merged.len(), Vec::new());
    for row in frame.rows().rows() {
        let added = frame.device.attributes.iter().map(|(key, value)| (&**key, &**value));
        attributes.clear();
        attributes.extend(
            row.attributes().chain(check(row.index()).map(|text| ("check", text))).chain(added),
        );
        let id = first_id.map_or(row.id(), |first| first.wrapping_add(row.index() as u32));
        let mut desc = RowDesc::new(id, row.kind(), row.label());
        (desc.frame, desc.attributes) = (frame.number, &attributes);
        desc.parent = row.parent().map(|parent| start + parent.index());
        merged.push_row(desc)?;
    }
    Ok(())
}
