//! One list's queries after recording: waiting for them, reading them, and releasing them.

use std::{
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use gpa_core::{Column, Error, Missing, MissingKind, Value};
use parking_lot::Mutex;

use super::{QueryAllocator, Slots};
use crate::{
    gpu::{Event, Gpu},
    metrics::{Calculator, Group, SelectedMetrics},
    sys::Raw,
};

/// How long a context that is dropped waits for the lists that nobody submitted.
const DROP_LIMIT: Duration = Duration::from_millis(500);

/// What a pass measures.
pub(crate) enum Measures {
    Nothing,
    /// Timestamps; `from_bottom` if a sample begins only when earlier work has ended.
    Time {
        from_bottom: bool,
    },
    Metrics(SelectedMetrics),
}

/// What a list's commands refer to.
#[derive(Default)]
pub(crate) struct Resources {
    pub(crate) slots: Slots,
    /// For each segment a query per group of the pass, or nulls if it has no values.
    pub(crate) queries: Vec<Raw>,
    /// Signalled by the list's last command.
    pub(crate) marker: Option<Event>,
}

/// The values read from a finished list.
pub(crate) enum ListValues {
    Timestamps(Vec<Option<u64>>),
    /// A row for each segment that began.
    Values {
        columns: Vec<Column>,
        durations: Vec<u64>,
    },
    Failed(Error),
}

enum Stage {
    Recording,
    Ended(Resources),
    /// It may run, but nothing will tell when it has: its resources stay until the caller says so.
    Unmarked(Resources),
    Finished(Option<ListValues>),
}

/// The part of a list that submissions and the activation share.
pub(crate) struct ListQueries {
    pub(crate) pass: usize,
    stage: Mutex<Stage>,
    measures: Arc<Measures>,
    allocator: Weak<QueryAllocator>,
    gpu: Arc<Gpu>,
}

impl ListQueries {
    pub(crate) fn new(
        pass: usize,
        measures: Arc<Measures>,
        allocator: &Arc<QueryAllocator>,
    ) -> Self {
        let (stage, gpu) = (Mutex::new(Stage::Recording), allocator.shared.gpu.clone());
        Self { pass, stage, measures, allocator: Arc::downgrade(allocator), gpu }
    }

    /// Takes over the resources of a list that records no more.
    pub(crate) fn end(&self, resources: Resources) {
        *self.stage.lock() = match &resources.marker {
            Some(_) => Stage::Ended(resources),
            None if resources.slots.is_empty() => Stage::Finished(None),
            None => Stage::Unmarked(resources),
        };
    }

    pub(super) fn needs_its_groups(&self) -> bool {
        matches!(*self.stage.lock(), Stage::Recording | Stage::Ended(_))
    }

    pub(crate) fn is_unmarked(&self) -> bool {
        matches!(*self.stage.lock(), Stage::Unmarked(_))
    }

    /// Waits up to `limit` for the list to finish, then reads it and gives its resources back.
    pub(crate) fn wait_and_read(&self, limit: Duration) -> Result<bool, Error> {
        let mut stage = self.stage.lock();
        let (resources, marker) = match &*stage {
            Stage::Finished(_) => return Ok(true),
            Stage::Ended(resources @ Resources { marker: Some(marker), .. }) => (resources, marker),
            _ => {
                drop(stage);
                std::thread::sleep(limit);
                return Ok(false);
            }
        };
        let values = match marker.wait(limit) {
            Ok(false) => return Ok(false),
            Ok(true) => self.read(resources).unwrap_or_else(ListValues::Failed),
            Err(Error::DeviceLost) => ListValues::Failed(Error::DeviceLost),
            Err(error) => return Err(error),
        };
        self.recycle(std::mem::replace(&mut *stage, Stage::Finished(Some(values))));
        Ok(true)
    }

    /// Releases the resources of a list that is not running and never will.
    pub(crate) fn release(&self) {
        let mut stage = self.stage.lock();
        if !matches!(*stage, Stage::Finished(_)) {
            self.recycle(std::mem::replace(&mut *stage, Stage::Finished(None)));
        }
    }

    pub(crate) fn take_values(&self) -> Option<ListValues> {
        match &mut *self.stage.lock() {
            Stage::Finished(values) => values.take(),
            _ => None,
        }
    }

    fn recycle(&self, stage: Stage) {
        if let Stage::Ended(resources) | Stage::Unmarked(resources) = stage
            && let Some(allocator) = self.allocator.upgrade()
        {
            allocator.give_back(resources.slots, resources.marker);
        }
    }

    fn read(&self, resources: &Resources) -> Result<ListValues, Error> {
        let Measures::Metrics(SelectedMetrics { groups, wanted }) = &*self.measures else {
            return Ok(ListValues::Timestamps(resources.slots.read_timestamps()));
        };
        let mut columns: Vec<_> = wanted.iter().map(|&raw| groups[raw.group].column(raw)).collect();
        let (mut durations, mut timed) = (Vec::new(), true);
        let (mut calculator, mut data) = (Calculator::default(), Vec::new());
        for segment in resources.queries.chunks(groups.len()) {
            let mut duration = None;
            for (at, (&query, group)) in segment.iter().zip(groups).enumerate() {
                let fetched = self.fetch(query, &mut data);
                let tiles = match fetched.and_then(|()| calculator.run(&self.gpu, group, &data)) {
                    Err(Error::DeviceLost) => return Err(Error::DeviceLost),
                    // One unreadable query makes one sample missing, not the whole list.
                    tiles => {
                        tiles.map_err(|e| Missing::new(MissingKind::DriverError, e.to_string()))
                    }
                };
                for (column, &raw) in columns.iter_mut().zip(wanted).filter(|(_, w)| w.group == at)
                {
                    column.push(match &tiles {
                        Ok(tiles) => group.value(raw, tiles, self.gpu.metrics.tiles),
                        Err(missing) => Value::Missing(missing.clone()),
                    });
                }
                let lasted = tiles.iter().flatten().map(|tile| Group::count(tile, group.duration));
                duration = duration.max(lasted.max().flatten());
            }
            timed &= groups.iter().any(|group| group.duration.is_some());
            durations.extend(timed.then(|| duration.unwrap_or(0)));
        }
        Ok(ListValues::Values { columns, durations })
    }

    fn fetch(&self, query: Raw, data: &mut Vec<u8>) -> Result<(), Error> {
        let (api, mut size) = (self.gpu.api, 0);
        if query != Raw::NULL {
            // SAFETY: the query has ended on the device, and the buffer is as long as `size` says.
            unsafe {
                api.zetMetricQueryGetData(query, &mut size, std::ptr::null_mut()).check()?;
                data.resize(size, 0);
                api.zetMetricQueryGetData(query, &mut size, data.as_mut_ptr()).check()?;
            }
        }
        data.truncate(size);
        Ok(())
    }
}

/// Lists that were dropped while the device might still use their resources.
#[derive(Default)]
pub(crate) struct DroppedLists(Mutex<Vec<Arc<ListQueries>>>);

impl DroppedLists {
    pub(crate) fn add(&self, list_queries: Arc<ListQueries>) {
        self.0.lock().push(list_queries);
        self.release_finished(Duration::ZERO);
    }

    /// Releases those that finish within `limit`.
    pub(crate) fn release_finished(&self, limit: Duration) {
        // Not under the lock: reading a list may drop the last owner of an allocator.
        let mut lists = std::mem::take(&mut *self.0.lock());
        let start = Instant::now();
        let wait_and_read = |list_queries: &ListQueries| {
            list_queries.wait_and_read(limit.saturating_sub(start.elapsed()))
        };
        lists.retain(|list_queries| {
            list_queries.is_unmarked() || !matches!(wait_and_read(list_queries), Ok(true))
        });
        self.0.lock().append(&mut lists);
    }

    /// Releases all, which the caller knows to be idle.
    pub(crate) fn release(&self) {
        let lists = std::mem::take(&mut *self.0.lock());
        lists.iter().for_each(|list_queries| list_queries.release());
    }
}

impl Drop for DroppedLists {
    fn drop(&mut self) {
        self.release_finished(DROP_LIMIT);
        if !self.0.get_mut().is_empty() {
            tracing::warn!("dropped lists may still run; their queries are leaked, not freed");
            std::mem::forget(std::mem::take(self.0.get_mut()));
        }
    }
}
