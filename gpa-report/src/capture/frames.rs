//! Changes which frames a capture has.

use std::{collections::HashSet, ops::RangeInclusive};

use gpa_core::{Column, Results, ResultsError, RowDesc, Spread};

use crate::{Capture, OptionError, pictures::PICTURE_KEYS, tree::parent_index};

/// How many runs of frames a message names.
const MOST_NAMED: usize = 10;

impl Capture {
    /// Keeps only these frames, with their pictures. It is an error if the capture has none of them.
    ///
    /// Streams and the counts of shaders are not kept by frame, so they stay whole.
    pub fn keep_frames(&mut self, frames: RangeInclusive<u32>) -> Result<(), OptionError> {
        let all = &self.results;
        let mut kept = kept_samples(all, &frames).map_err(OptionError::Results)?;
        kept.empty_frames.extend(all.empty_frames.iter().filter(|frame| frames.contains(frame)));
        if kept.is_empty() && kept.empty_frames.is_empty() {
            let wanted = match frames.into_inner() {
                (first, last) if first == last => first.to_string(),
                (first, last) => format!("in {first}..{last}"),
            };
            return Err(OptionError::UnknownFrames { wanted, available: frame_list(all) });
        }
        let attributes = kept.rows().flat_map(|row| row.attributes());
        let named = attributes.filter(|(key, _)| PICTURE_KEYS.contains(key));
        let named: HashSet<_> =
            named.filter_map(|(_, hash)| Some(all.picture(hash)?.hash)).collect();
        kept.pictures.clone_from(&all.pictures);
        kept.pictures.retain_mut(|picture| {
            picture.frames.retain(|frame| frames.contains(frame));
            !picture.frames.is_empty() || named.contains(&picture.hash)
        });
        kept.repeats = all.repeats;
        kept.passes.clone_from(&all.passes);
        kept.warnings.clone_from(&all.warnings);
        kept.incomplete.clone_from(&all.incomplete);
        kept.process.clone_from(&all.process);
        kept.shaders.clone_from(&all.shaders);
        self.results = kept;
        Ok(())
    }
}

/// The rows of these frames, with their values.
fn kept_samples(all: &Results, frames: &RangeInclusive<u32>) -> Result<Results, ResultsError> {
    let rows: Vec<_> = all.rows().filter(|row| frames.contains(&row.frame())).collect();
    let (mut kept, mut positions) = (Results::new(all.device.clone()), vec![0; all.len()]);
    for &row in &rows {
        let attributes: Vec<_> = row.attributes().collect();
        let mut desc = RowDesc::new(row.id(), row.kind(), row.label());
        (desc.frame, desc.attributes) = (row.frame(), &attributes);
        desc.parent = parent_index(row).map(|parent| positions[parent]);
        positions[row.index()] = kept.push_row(desc)?;
    }
    let part = |column: &Column| {
        let mut part = Column::new(column.value_type());
        part.extend(rows.iter().filter_map(|row| column.get(row.index())));
        part
    };
    for (at, (counter, values)) in all.counters().iter().zip(all.columns()).enumerate() {
        let spread = all.spread(at).map(|it| Spread::new(part(&it.minimum), part(&it.range)));
        kept.push_column(counter.clone(), part(values), spread)?;
    }
    Ok(kept)
}

/// Such as `5..8, 12`.
fn frame_list(results: &Results) -> String {
    let mut numbers: Vec<_> = results.rows().map(|row| row.frame()).collect();
    numbers.extend(&results.empty_frames);
    numbers.sort_unstable();
    numbers.dedup();
    let mut runs = numbers.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}..{last}"),
        _ => run[0].to_string(),
    });
    let mut named: Vec<_> = runs.by_ref().take(MOST_NAMED).collect();
    named.extend(runs.next().map(|_| "and more".into()));
    if named.is_empty() { "none".into() } else { named.join(", ") }
}
