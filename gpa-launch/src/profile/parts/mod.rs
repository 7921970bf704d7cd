//! Joining the parts in which the layer saves a frame that is still going on.
//!
//! There can be hundreds of thousands, so each is read, added and dropped in turn.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fs::File,
    io::{Read, Seek, SeekFrom},
    ops::Range,
    path::Path,
};

use gpa_core::{
    Column, CounterInfo, Missing, MissingKind, Results, ResultsError, Row, RowDesc, SampleKind,
    Value,
};
use gpa_layer::protocol::CONTINUED;
use gpa_report::{Capture, CaptureError, MergeError};

use super::{Error, timeline::is_point_in_time};

/// Joins the captures in these bytes of these files.
pub(super) fn load(folder: &Path, parts: &[(String, Range<u64>)]) -> Result<Results, Error> {
    let mut joiner = None;
    for of_file in parts.chunk_by(|a, b| a.0 == b.0) {
        let mut file = File::open(folder.join(&of_file[0].0)).map_err(CaptureError::from)?;
        for (_, bytes) in of_file {
            file.seek(SeekFrom::Start(bytes.start)).map_err(CaptureError::from)?;
            let part = Capture::read((&file).take(bytes.end.saturating_sub(bytes.start)))?.results;
            joiner
                .get_or_insert_with(|| Joiner::new(&part))
                .add(&part)
                .map_err(MergeError::from)?;
        }
    }
    Ok(joiner.ok_or(MergeError::NoFrames)?.finish().map_err(MergeError::from)?)
}

/// The family and index in the label `queue F.I`.
fn place_of(queue: Row<'_>) -> Option<(u32, u32)> {
    let (family, index) = queue.label().strip_prefix("queue ")?.split_once('.')?;
    family.parse().ok().zip(index.parse().ok())
}

/// Adds a row like `row`, whose id is its position.
fn copy_row(row: Row<'_>, parent: Option<usize>, to: &mut Results) -> Result<usize, ResultsError> {
    let attributes: Vec<_> = row.attributes().filter(|&(key, _)| key != CONTINUED).collect();
    let mut desc = RowDesc::new(to.len() as u32, row.kind(), row.label());
    (desc.parent, desc.attributes) = (parent, &attributes);
    to.push_row(desc)
}

/// The value of a row that lies in two parts.
fn combine(counter: &CounterInfo, earlier: Value, later: Value) -> Value {
    match (earlier, later) {
        (missing @ Value::Missing(_), _) | (_, missing @ Value::Missing(_)) => missing,
        (Value::U64(a), Value::U64(b)) if counter.additive => Value::U64(a.saturating_add(b)),
        (Value::F64(a), Value::F64(b)) if counter.additive => Value::F64(a + b),
        _ => Value::Missing(Missing::new(
            MissingKind::CannotCombine,
            "the program ended abruptly, so this was saved in parts, and the counter does not add up",
        )),
    }
}

/// What one queue has run. Row 0 is the queue's own.
struct Queue {
    rows: Results,
    /// For each counter, each row's value in the part that it began in.
    columns: Vec<Column>,
    /// The values of the rows that went on in later parts.
    totals: HashMap<usize, Vec<Value>>,
    /// The last row with its ancestors, outermost first. Only these can go on.
    open: Vec<usize>,
}

impl Queue {
    /// Adds a row under the one at `parent`, or finds the one that it continues. Returns its position.
    fn add(
        &mut self,
        row: Row<'_>,
        parent: Option<usize>,
        values: impl Iterator<Item = Value>,
        counters: &[CounterInfo],
    ) -> Result<usize, ResultsError> {
        let depth = parent.map_or(0, |parent| self.open.partition_point(|&open| open <= parent));
        let is_same = |open: &Row<'_>| {
            (open.kind(), open.label()) == (SampleKind::Region, row.label())
                && (parent.is_none() || row.attribute(CONTINUED).is_some())
        };
        let continued = self.open.get(depth).and_then(|&open| self.rows.row(open)).filter(is_same);
        if let Some(at) = continued.map(|open| open.index()) {
            let first = || self.columns.iter().filter_map(|column| column.get(at)).collect();
            let totals = self.totals.entry(at).or_insert_with(first);
            for ((total, value), counter) in totals.iter_mut().zip(values).zip(counters) {
                *total = combine(counter, total.clone(), value);
            }
            return Ok(at);
        }
        let at = copy_row(row, parent, &mut self.rows)?;
        self.columns.iter_mut().zip(values).for_each(|(column, value)| column.push(value));
        self.open.truncate(depth);
        self.open.push(at);
        Ok(at)
    }

    fn values(&self, counter: usize) -> impl Iterator<Item = Value> {
        let own = self.columns[counter].iter().enumerate();
        own.map(move |(row, own)| {
            self.totals.get(&row).map_or(own, |totals| totals[counter].clone())
        })
    }
}

struct Joiner {
    /// What the first part says of its device and passes, and the shaders and pictures of all.
    header: Results,
    counters: Vec<CounterInfo>,
    queues: BTreeMap<(u32, u32), Queue>,
    warnings: BTreeSet<String>,
    incomplete: BTreeSet<String>,
    parts_with_rows: usize,
}

impl Joiner {
    fn new(first: &Results) -> Self {
        let mut header = Results::new(first.device.clone());
        header.passes = first.passes.clone();
        let (queues, warnings, incomplete) = Default::default();
        let counters = first.counters().to_vec();
        Self { header, counters, queues, warnings, incomplete, parts_with_rows: 0 }
    }

    fn add(&mut self, part: &Results) -> Result<(), ResultsError> {
        self.warnings.extend(part.warnings.iter().cloned());
        self.incomplete.extend(part.incomplete.iter().cloned());
        self.header.add_shaders(&part.shaders);
        self.header.add_pictures(&part.pictures);
        self.parts_with_rows += usize::from(!part.is_empty());
        let columns: Vec<_> =
            self.counters.iter().map(|counter| part.column(&counter.name)).collect();
        let absent = || {
            Value::Missing(Missing::new(MissingKind::NotRecorded, "it was not saved for this work"))
        };
        // For each row of the part, its queue and its position there.
        let mut joined: Vec<(_, usize)> = Vec::with_capacity(part.len());
        for row in part.rows() {
            let parent = row.parent().map(|parent| joined[parent.index()]);
            let place = parent.map_or_else(|| place_of(row), |(place, _)| Some(place));
            let place = place.ok_or(ResultsError::BadParent(row.id()))?;
            let queue = self.queues.entry(place).or_insert_with(|| Queue {
                rows: Results::new(part.device.clone()),
                columns: self
                    .counters
                    .iter()
                    .map(|counter| Column::new(counter.value_type))
                    .collect(),
                totals: HashMap::new(),
                open: Vec::new(),
            });
            let values = columns
                .iter()
                .map(|column| column.and_then(|c| c.get(row.index())).unwrap_or_else(absent));
            joined.push((place, queue.add(row, parent.map(|(_, at)| at), values, &self.counters)?));
        }
        Ok(())
    }

    fn finish(self) -> Result<Results, ResultsError> {
        let mut frame = self.header;
        // The only queue has no row.
        let dropped = usize::from(self.queues.len() == 1);
        for queue in self.queues.values() {
            let start = frame.len();
            for row in queue.rows.rows().skip(dropped) {
                let parent = row.parent().and_then(|parent| parent.index().checked_sub(dropped));
                copy_row(row, parent.map(|parent| start + parent), &mut frame)?;
            }
        }
        for (at, counter) in self.counters.into_iter().enumerate() {
            let mut column = Column::new(counter.value_type);
            if is_point_in_time(&counter) && self.parts_with_rows > 1 {
                let reason = "the program ended abruptly, so its work was saved in parts that have no common start";
                let missing = Missing::new(MissingKind::CannotCombine, reason);
                column = Column::all_missing(counter.value_type, frame.len(), &missing);
            } else {
                column
                    .extend(self.queues.values().flat_map(|queue| queue.values(at).skip(dropped)));
            }
            frame.push_column(counter, column, None)?;
        }
        frame.warnings.extend(self.warnings);
        frame.incomplete.extend(self.incomplete);
        frame.empty_frames.extend(frame.is_empty().then_some(0));
        Ok(frame)
    }
}

#[cfg(test)]
mod tests;
