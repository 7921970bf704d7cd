//! The table that a session yields: a row per sample, a column per counter.

mod pictures;
mod row;
pub(crate) mod rows;
mod series;
mod shaders;

use std::{collections::HashMap, mem::take, time::Instant};

use gpa_counters::text::fold;

pub use pictures::Picture;
pub use row::{Row, RowDesc};
use rows::{MOST_TEXT, NO_PARENT, Rows};
pub use series::Series;
pub use shaders::{BlockCount, Shader, ShaderUse};

use crate::{Column, CounterInfo, DeviceInfo, Missing, Source};

/// Why a row or column does not fit a table.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ResultsError {
    /// A parent must be an earlier row of the same frame.
    #[error("the parent of sample {0} is not an earlier row of its frame")]
    BadParent(u32),
    /// Every row comes before the first column.
    #[error("sample {0} was added after a column; add every row first")]
    RowAfterColumn(u32),
    /// A column has a value per row, of its counter's type.
    #[error("the values of counter {0:?} differ from the table in number or type")]
    BadColumn(String),
    /// Labels and attributes are limited to 4 GiB, and rows to 2^32 - 1.
    #[error("the table is too large: at most 2^32 - 1 rows and 4 GiB of text fit")]
    TooLarge,
}

/// What one pass of the plan measured.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PassSummary {
    /// The mechanism that it used.
    pub source: Source,
    /// The raw counters that it measured.
    pub enabled: Vec<String>,
    /// The raw counters that it left out, and why.
    pub skipped: Vec<(String, Missing)>,
    /// The device's counter sets that it activated.
    pub sets: Vec<String>,
}

impl PassSummary {
    /// A pass that holds nothing.
    pub fn new(source: Source) -> Self {
        Self { source, enabled: Vec::new(), skipped: Vec::new(), sets: Vec::new() }
    }
}

/// How a counter varied over repeats. The counter's own column holds the median.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Spread {
    /// The smallest value of each row.
    pub minimum: Column,
    /// The largest value of each row less the smallest.
    pub range: Column,
}

impl Spread {
    /// Pairs the two columns.
    pub fn new(minimum: Column, range: Column) -> Self {
        Self { minimum, range }
    }
}

/// A row per sample, in execution order, and a column per counter, in request order.
#[derive(Clone, Debug, PartialEq)]
pub struct Results {
    /// The device that was measured.
    pub device: DeviceInfo,
    /// The passes that it took.
    pub passes: Vec<PassSummary>,
    /// How many times each pass was measured.
    pub repeats: u32,
    /// What a reader of these numbers should know, such as work that differed between passes.
    pub warnings: Vec<String>,
    /// Why the table may lack work that was asked for, such as a program that failed or ended
    /// early. A regression check gives no verdict on such a table.
    pub incomplete: Vec<String>,
    /// The frames that were measured and hold no row, in rising order.
    pub empty_frames: Vec<u32>,
    /// The process that was measured, if a launcher chose it; else empty.
    pub process: String,
    /// The shaders whose work was counted, by rising hash, with their counts over all frames.
    pub shaders: Vec<Shader>,
    /// What the frames and their rows drew, by rising hash.
    pub pictures: Vec<Picture>,
    pub(crate) time_origin: Option<Instant>,
    pub(crate) rows: std::sync::Arc<Rows>,
    counters: Vec<CounterInfo>,
    /// Each counter's position, by its folded name.
    positions: HashMap<String, usize>,
    columns: Vec<Column>,
    spreads: Vec<Option<Spread>>,
}

impl Results {
    /// An empty table, to fill with [`push_row`](Self::push_row) and then
    /// [`push_column`](Self::push_column).
    pub fn new(device: DeviceInfo) -> Self {
        Self {
            device,
            passes: Vec::new(),
            repeats: 1,
            warnings: Vec::new(),
            incomplete: Vec::new(),
            empty_frames: Vec::new(),
            process: String::new(),
            shaders: Vec::new(),
            pictures: Vec::new(),
            time_origin: None,
            rows: Default::default(),
            counters: Vec::new(),
            positions: HashMap::new(),
            columns: Vec::new(),
            spreads: Vec::new(),
        }
    }

    /// Adds a row and returns its index.
    pub fn push_row(&mut self, row: RowDesc<'_>) -> Result<usize, ResultsError> {
        if !self.columns.is_empty() {
            return Err(ResultsError::RowAfterColumn(row.id));
        }
        let parent = match row.parent {
            None => NO_PARENT,
            Some(parent) if self.row(parent).is_some_and(|p| p.frame() == row.frame) => {
                parent as u32
            }
            Some(_) => return Err(ResultsError::BadParent(row.id)),
        };
        let text: usize = row.attributes.iter().map(|(key, value)| key.len() + value.len()).sum();
        let text = self.rows.text.len() + row.label.len() + text;
        if text >= MOST_TEXT || self.len() + 1 >= u32::MAX as usize {
            return Err(ResultsError::TooLarge);
        }
        let rows = std::sync::Arc::make_mut(&mut self.rows);
        rows.push(row.frame, row.id, parent, row.kind, row.label);
        row.attributes.iter().for_each(|(key, value)| rows.attach(rows.len() - 1, key, value));
        Ok(rows.len() - 1)
    }

    /// Adds a counter with a value per row. It replaces one of the same name.
    pub fn push_column(
        &mut self,
        counter: CounterInfo,
        values: Column,
        spread: Option<Spread>,
    ) -> Result<(), ResultsError> {
        let fits = |c: &Column| c.len() == self.len() && c.value_type() == counter.value_type;
        if !fits(&values) || !spread.iter().all(|s| fits(&s.minimum) && fits(&s.range)) {
            return Err(ResultsError::BadColumn(counter.name));
        }
        match self.counter_index(&counter.name) {
            Some(index) => {
                (self.counters[index], self.columns[index]) = (counter, values);
                self.spreads[index] = spread;
            }
            None => self.add(counter, values, spread),
        }
        Ok(())
    }

    /// Gives each row the `value` for it as this attribute, or takes the attribute away.
    pub fn set_attribute<T: AsRef<str>>(
        &mut self,
        key: &str,
        value: impl Fn(Row<'_>) -> Option<T>,
    ) {
        let values: Vec<_> = self.rows().map(value).collect();
        let rows = std::sync::Arc::make_mut(&mut self.rows);
        let mut earlier = take(&mut rows.attributes).into_iter().peekable();
        for (row, value) in values.into_iter().enumerate() {
            let own = std::iter::from_fn(|| earlier.next_if(|one| one.owner as usize == row));
            rows.attributes.extend(own.filter(|one| one.key.of(&rows.text) != key));
            value.inspect(|value| rows.attach(row, key, value.as_ref()));
        }
    }

    /// Keeps only the named counters, in that order. A name that the table lacks is ignored.
    pub fn keep_columns(&mut self, names: &[impl AsRef<str>]) {
        let columns = take(&mut self.columns).into_iter().zip(take(&mut self.spreads));
        let mut all: Vec<_> = take(&mut self.counters).into_iter().zip(columns).map(Some).collect();
        let positions = take(&mut self.positions);
        for name in names {
            let kept = positions.get(&fold(name.as_ref())).and_then(|&index| all[index].take());
            if let Some((counter, (values, spread))) = kept {
                self.add(counter, values, spread);
            }
        }
    }

    /// Adds a column that is known to fit and to be new.
    pub(crate) fn add(&mut self, counter: CounterInfo, values: Column, spread: Option<Spread>) {
        self.positions.entry(fold(&counter.name)).or_insert(self.counters.len());
        self.counters.push(counter);
        self.columns.push(values);
        self.spreads.push(spread);
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Every row. A parent stands before its children.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> + DoubleEndedIterator {
        let rows = self.rows.links().iter().zip(&self.rows.details).enumerate();
        rows.map(|(index, (link, details))| Row { results: self, link, details, index })
    }

    /// The row at a position.
    pub fn row(&self, index: usize) -> Option<Row<'_>> {
        let (link, details) = self.rows.links().get(index).zip(self.rows.details.get(index))?;
        Some(Row { results: self, link, details, index })
    }

    /// The row of the sample with this id; of the first frame that has it, if there are several.
    pub fn sample(&self, id: u32) -> Option<Row<'_>> {
        self.row(self.rows.find(id)?)
    }

    /// What each column is.
    pub fn counters(&self) -> &[CounterInfo] {
        &self.counters
    }

    /// The columns, in the order of [`counters`](Self::counters).
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The position of a counter, named in any letter case.
    pub fn counter_index(&self, name: &str) -> Option<usize> {
        self.positions.get(&fold(name)).copied()
    }

    /// The values of a counter, named in any letter case.
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.get(self.counter_index(name)?)
    }

    /// How the counter at a position varied, if it was measured repeatedly.
    pub fn spread(&self, counter: usize) -> Option<&Spread> {
        self.spreads.get(counter)?.as_ref()
    }

    /// The same for a counter that is named in any letter case.
    pub fn spread_of(&self, name: &str) -> Option<&Spread> {
        self.spread(self.counter_index(name)?)
    }

    /// The CPU time at which `ExecutionStart` and `ExecutionEnd` read 0, where the device offers
    /// calibrated timestamps.
    pub fn time_origin(&self) -> Option<Instant> {
        self.time_origin
    }
}
