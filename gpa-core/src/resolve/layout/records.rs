//! From the records of lists to rows: one for each sample, however many lists it lies on.

use std::ops::Range;

use super::{ContinuedSample, Layout, ListExecution, Numbering, RowChain, SharedKey};
use crate::{
    Missing, MissingKind, SampleKind,
    backend::{Backend, unmeasurable},
    recording::{
        Recording,
        log::{NONE, Record, Role, SampleLog},
    },
    results::rows::{Details, Link, Text},
};

impl<'a> Layout<'a> {
    /// Reserves rows, and notes the samples that `lists` continue, before any of them is added.
    pub(crate) fn reserve_for<B: Backend>(&mut self, lists: &[&'a Recording<B>]) {
        self.rows.reserve(lists.iter().map(|list| list.log.records.len()).sum(), self.with_text);
        let mut ids: Vec<u32> = lists.iter().flat_map(|list| &list.continued).copied().collect();
        ids.sort_unstable();
        ids.dedup();
        self.continued =
            ids.into_iter().map(|id| ContinuedSample { id, origin: None, row: NONE }).collect();
        if self.continued.is_empty() {
            return;
        }
        for list in lists.iter().filter(|list| !list.options.reusable) {
            for (index, record) in list.log.records.iter().enumerate() {
                if let (Role::Origin | Role::Shared, Some(at)) =
                    (record.role, self.find_continued(record.id))
                {
                    self.continued[at].origin = Some((&list.log, index));
                }
            }
        }
    }

    /// Gives rows to an execution's records up to `end`. A secondary's lie under `caller`.
    pub(super) fn add_records(
        &mut self,
        execution: usize,
        end: usize,
        caller: Option<u32>,
        new_ids: &mut std::slice::Iter<'_, u32>,
    ) {
        let ListExecution { log, labels, is_renumbered, is_copied, .. } =
            self.executions[execution];
        let mut rows = std::mem::take(&mut self.executions[execution].rows);
        while let Some(left @ [record, ..]) = log.records.get(rows.len()..end) {
            let outer = caller.unwrap_or(NONE);
            let continued = |record: &Record| {
                self.find_continued(record.id).filter(|_| caller.is_none() && !is_renumbered)
            };
            let is_whole =
                |record: &&Record| record.role == Role::Origin && continued(record).is_none();
            let whole = left.iter().take_while(is_whole).count();
            if whole > 0 {
                let added = self.rows.len()..self.rows.len() + whole;
                self.add_whole_samples((log, labels), &mut rows, whole, outer, new_ids);
                if is_renumbered && !is_copied {
                    added
                        .zip(left)
                        .filter(|(_, record)| record.automatic)
                        .for_each(|(row, _)| self.renumber(row));
                }
                continue;
            }
            let parent = rows.get(record.parent as usize).copied().unwrap_or(outer);
            rows.push(match (record.role, continued(record)) {
                (Role::Origin | Role::Continuation, Some(at)) => self.continued_row(at, parent),
                (Role::Shared, _) => self.shared_row((log, rows.len()), parent, is_renumbered),
                _ => parent,
            });
        }
        self.executions[execution].rows = rows;
    }

    /// Adds the next `count` records of a log in bulk, each a sample that lies on it alone.
    fn add_whole_samples(
        &mut self,
        (log, labels): (&SampleLog, Text),
        rows: &mut Vec<u32>,
        count: usize,
        outer: u32,
        new_ids: &mut std::slice::Iter<'_, u32>,
    ) {
        let (records, first_row) = (rows.len()..rows.len() + count, self.rows.len());
        rows.extend(first_row as u32..(first_row + count) as u32);
        let rows = &rows[..];
        let added = self.rows.link(log.records[records.clone()].iter().map(move |record| Link {
            id: record.id,
            parent: rows.get(record.parent as usize).copied().unwrap_or(outer),
        }));
        match self.numbering {
            Numbering::InOrder => (first_row as u32..).zip(added).for_each(|(id, row)| row.id = id),
            Numbering::Given => added.iter_mut().zip(new_ids).for_each(|(row, &id)| row.id = id),
        }
        self.describe(log, labels, records);
    }

    /// Gives the last rows the details of these records, if details are wanted.
    fn describe(&mut self, log: &SampleLog, labels: Text, records: Range<usize>) {
        if !self.with_text {
            return;
        }
        let (frame, first_row) = (self.frame, self.rows.details.len());
        let mut label_start = log.label_range(records.start).start;
        self.rows.details.extend(log.records[records.clone()].iter().map(move |record| {
            let start = std::mem::replace(&mut label_start, record.label_end);
            Details { frame, label: labels.part(start..record.label_end), kind: record.kind }
        }));
        for (record, key, value) in log.attributes(records.clone()) {
            self.rows.attach(first_row + record - records.start, key, value);
        }
    }

    /// Adds a row by itself, and returns its index.
    fn push_row(&mut self, link: Link, kind: SampleKind, label: &str) -> u32 {
        match self.with_text {
            true => self.rows.push(self.frame, link.id, link.parent, kind, label),
            false => _ = self.rows.link([link]),
        }
        self.rows.len() as u32 - 1
    }

    #[inline]
    fn find_continued(&self, id: u32) -> Option<usize> {
        self.continued.binary_search_by_key(&id, |sample| sample.id).ok()
    }

    fn renumber(&mut self, row: usize) {
        self.rows.set_id(row, self.next_id);
        self.next_id = self.next_id.wrapping_add(1);
    }

    /// Adds a row for the sample of a record, and returns its index.
    fn push_record(&mut self, (log, record): (&SampleLog, usize), parent: u32) -> u32 {
        let Record { id, kind, .. } = log.records[record];
        let row = self.push_row(Link { id, parent }, kind, log.label(record));
        for (_, key, value) in log.attributes(record..record + 1).filter(|_| self.with_text) {
            self.rows.attach(row as usize, key, value);
        }
        row
    }

    /// The row of the shared sample that a record is a part of. The first part describes it.
    fn shared_row(
        &mut self,
        (log, record): (&'a SampleLog, usize),
        parent: u32,
        is_renumbered: bool,
    ) -> u32 {
        let Record { id, automatic, .. } = log.records[record];
        let key =
            if automatic { SharedKey::Path(parent, log.label(record)) } else { SharedKey::Id(id) };
        let Some(&row) = self.shared.get(&key) else {
            let row = self.push_record((log, record), parent);
            if automatic && is_renumbered {
                self.renumber(row as usize);
            }
            self.shared.insert(key, row);
            return row;
        };
        if self.rows.links()[row as usize].parent != parent {
            let missing = unmeasurable("the parts of a shared sample lie under different parents");
            let chains = [row, parent].map(|row| RowChain { row, measuring_ancestor: NONE });
            self.unmeasured.extend(chains.map(|chain| (chain, missing.clone())));
        }
        row
    }

    fn continued_row(&mut self, at: usize, parent: u32) -> u32 {
        let ContinuedSample { id, origin, row } = self.continued[at];
        let row = match origin {
            _ if row != NONE => row,
            Some((log, record)) if log.records[record].role == Role::Shared => {
                self.shared_row((log, record), parent, false)
            }
            Some(origin) => self.push_record(origin, parent),
            None => {
                let row = self.push_row(Link { id, parent }, SampleKind::Region, "");
                let reason = "the list that began it is still recording, or was discarded";
                let missing = Missing::new(MissingKind::NotRecorded, reason);
                self.unmeasured.push((RowChain { row, measuring_ancestor: NONE }, missing));
                row
            }
        };
        self.continued[at].row = row;
        row
    }
}
