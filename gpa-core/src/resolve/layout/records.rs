//! From the records of lists to rows: one for each sample, however many lists it lies on.

use std::ops::Range;

use super::{ContinuedSample, Layout, ListExecution, Numbering, RowChain};
use crate::{
    Missing, MissingKind, SampleKind,
    backend::Backend,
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
        for list in lists {
            for (index, record) in list.log.records.iter().enumerate() {
                if let (Role::Origin, Some(at)) = (record.role, self.find_continued(record.id)) {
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
        let ListExecution { log, labels, .. } = self.executions[execution];
        let mut rows = std::mem::take(&mut self.executions[execution].rows);
        while let Some(left @ [record, ..]) = log.records.get(rows.len()..end) {
            let outer = caller.unwrap_or(NONE);
            let continued =
                |record: &Record| self.find_continued(record.id).filter(|_| caller.is_none());
            let is_whole =
                |record: &&Record| record.role == Role::Origin && continued(record).is_none();
            let whole = left.iter().take_while(is_whole).count();
            if whole > 0 {
                self.add_whole_samples((log, labels), &mut rows, whole, outer, new_ids);
                continue;
            }
            let parent = rows.get(record.parent as usize).copied().unwrap_or(outer);
            rows.push(match (record.role, continued(record)) {
                (Role::Origin | Role::Continuation, Some(at)) => self.continued_row(at, parent),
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

    fn continued_row(&mut self, at: usize, parent: u32) -> u32 {
        let ContinuedSample { id, origin, row } = self.continued[at];
        if row != NONE {
            return row;
        }
        let (row, link) = (self.rows.len() as u32, Link { id, parent });
        if let Some((log, record)) = origin {
            self.push_row(link, log.records[record].kind, log.label(record));
            for (_, key, value) in log.attributes(record..record + 1).filter(|_| self.with_text) {
                self.rows.attach(row as usize, key, value);
            }
        } else {
            self.push_row(link, SampleKind::Region, "");
            let reason = "the list that began it is still recording, or was discarded";
            let missing = Missing::new(MissingKind::NotRecorded, reason);
            self.unmeasured.push((RowChain { row, measuring_ancestor: NONE }, missing));
        }
        self.continued[at].row = row;
        row
    }
}
