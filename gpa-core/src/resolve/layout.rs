//! From lists in execution order to rows, and to the row that each segment belongs to.

use std::{borrow::Cow, ops::Range};

use crate::{
    Missing, MissingKind, SampleKind,
    backend::{Backend, Reading, Segment},
    flight::{Flight, Outcome},
    list::{
        Call, Recording,
        tape::{NONE, Record, Role, Tape},
    },
    results::rows::{Details, Link, Rows, Text},
};

/// Where work counts: in `row` and its ancestors, up to but without `cover`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reach {
    pub(super) row: u32,
    pub(super) cover: u32,
}

/// One execution of a list.
pub(super) struct Placed<'a> {
    pub(super) tape: &'a Tape,
    pub(super) reading: Cow<'a, Reading>,
    /// For each record its row, or for a hidden one its parent's.
    pub(super) rows: Vec<u32>,
    /// All of its labels, among those of the rows; none if they are not wanted.
    labels: Text,
    /// The row that measured the whole execution itself.
    outer_cover: u32,
    /// The samples in the render area that it was executed in.
    pub(super) outer_area: u64,
}

impl Placed<'_> {
    #[inline]
    pub(super) fn reach(&self, record: u32, cover: u32) -> Reach {
        let cover = self.rows.get(cover as usize).copied().unwrap_or(self.outer_cover);
        Reach { row: self.rows.get(record as usize).copied().unwrap_or(NONE), cover }
    }
}

/// Segments of one execution that ran one after the other.
pub(super) struct Piece<'a> {
    pub(super) placed: usize,
    pub(super) first: usize,
    pub(super) segments: &'a [Segment],
}

/// How rows get their ids.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Numbering {
    /// As the caller gave them.
    Given,
    /// By position. Samples that a list leaves open enclose the lists that follow.
    InOrder,
}

pub(crate) struct Layout<'a> {
    pub(crate) rows: Rows,
    pub(super) placed: Vec<Placed<'a>>,
    /// In execution order.
    pub(super) pieces: Vec<Piece<'a>>,
    pub(super) holes: Vec<(Reach, Missing)>,
    /// The samples that lie on several lists, sorted by id.
    spanning: Vec<Spanning<'a>>,
    /// With [`Numbering::InOrder`], the rows that are open between lists.
    open: Vec<u32>,
    numbering: Numbering,
    frame: u32,
    with_text: bool,
}

struct Spanning<'a> {
    id: u32,
    /// Its first record, which has the label, though that list may run last.
    origin: Option<(&'a Tape, usize)>,
    row: u32,
}

impl<'a> Layout<'a> {
    pub(crate) fn new(numbering: Numbering, frame: u32, with_text: bool) -> Self {
        Self {
            rows: Rows::default(),
            placed: Vec::new(),
            pieces: Vec::new(),
            holes: Vec::new(),
            spanning: Vec::new(),
            open: Vec::new(),
            numbering,
            frame,
            with_text,
        }
    }

    /// Learns of the samples that `lists` continue, before any of them is added.
    pub(crate) fn expect<B: Backend>(&mut self, lists: &[&'a Recording<B>]) {
        self.rows.reserve(lists.iter().map(|list| list.tape.records.len()).sum(), self.with_text);
        let mut ids: Vec<u32> = lists.iter().flat_map(|list| &list.continued).copied().collect();
        ids.sort_unstable();
        ids.dedup();
        self.spanning =
            ids.into_iter().map(|id| Spanning { id, origin: None, row: NONE }).collect();
        for list in lists.iter().filter(|_| !self.spanning.is_empty()).collect::<Vec<_>>() {
            for (index, record) in list.tape.records.iter().enumerate() {
                if let (Role::Origin, Some(at)) = (record.role, self.find_spanning(record.id)) {
                    self.spanning[at].origin = Some((&list.tape, index));
                }
            }
        }
    }

    /// Adds the lists of a submission.
    pub(crate) fn add_flight<B: Backend>(&mut self, flight: &'a Flight<B>) {
        let absent = |kind, reason| Err(Missing::new(kind, reason));
        let mut readings = match flight.outcome() {
            Some(Outcome::Read(readings, _)) => Ok(readings.iter()),
            Some(Outcome::Lost) => absent(MissingKind::DriverError, "the device was lost"),
            Some(Outcome::Cancelled) => absent(MissingKind::NotReady, "its list never ran"),
            Some(Outcome::Overwritten) => {
                absent(MissingKind::Unmeasurable, "its list ran again before it could be read")
            }
            Some(Outcome::Unread) => {
                absent(MissingKind::NotReady, "the last pass of its group holds the values")
            }
            None => absent(MissingKind::NotReady, "the GPU has not finished its list"),
        };
        for list in &flight.lists {
            self.add_list(list, &mut || match &mut readings {
                Ok(readings) => match readings.next() {
                    Some(reading) => Cow::Borrowed(reading),
                    None => Cow::Owned(Reading::Missing(no_data())),
                },
                Err(missing) => Cow::Owned(Reading::Missing(missing.clone())),
            });
        }
    }

    pub(crate) fn add_unsubmitted<B: Backend>(&mut self, list: &'a Recording<B>) {
        let missing = Missing::new(MissingKind::NotReady, "its list was never submitted");
        self.add_list(list, &mut || Cow::Owned(Reading::Missing(missing.clone())));
    }

    /// Opens a row that encloses the lists that follow.
    pub(crate) fn open_region(&mut self, label: &str) {
        let (id, parent) = (self.rows.len() as u32, self.open.last().copied().unwrap_or(NONE));
        let row = self.push_row(Link { id, parent }, SampleKind::Region, label);
        self.open.push(row);
    }

    pub(crate) fn close_region(&mut self) {
        self.open.pop();
    }

    pub(crate) fn close_all_regions(&mut self) {
        self.open.clear();
    }

    /// Makes these samples and their ancestors missing.
    pub(crate) fn spoil(&mut self, samples: impl IntoIterator<Item = (u32, Missing)>) {
        for (id, missing) in samples {
            if let Some(row) = self.rows.find(id) {
                self.holes.push((Reach { row: row as u32, cover: NONE }, missing));
            }
        }
    }

    /// The rows that `reach` covers, innermost first.
    #[inline]
    pub(super) fn reached(&self, reach: Reach) -> impl Iterator<Item = usize> + '_ {
        let parent = |&row: &u32| self.rows.links().get(row as usize).map(|link| link.parent);
        let rows = std::iter::successors(Some(reach.row), parent);
        rows.take_while(move |&row| row != reach.cover && row != NONE).map(|row| row as usize)
    }

    fn add_list<B: Backend>(
        &mut self,
        list: &'a Recording<B>,
        next_reading: &mut dyn FnMut() -> Cow<'a, Reading>,
    ) {
        let primary = self.place(&list.tape, next_reading(), NONE, 0);
        let mut done = 0;
        for call in &list.calls {
            self.add_records(primary, call.after_records as usize, None, &mut [].iter());
            self.add_piece(primary, done, call.after_segments as usize);
            done = call.after_segments as usize;
            self.add_call(primary, call, next_reading());
        }
        self.add_records(primary, list.tape.records.len(), None, &mut [].iter());
        self.add_piece(primary, done, list.tape.segments.len());
        self.add_holes(primary);
        if self.numbering == Numbering::InOrder {
            let rows = &self.placed[primary].rows;
            self.open.extend(list.left_open.iter().map(|&record| rows[record as usize]));
        }
    }

    fn add_call<B: Backend>(
        &mut self,
        primary: usize,
        call: &'a Call<B>,
        reading: Cow<'a, Reading>,
    ) {
        let Reach { row, cover } = self.placed[primary].reach(call.parent, call.cover);
        let parent =
            if call.parent == NONE { self.open.last().copied().unwrap_or(NONE) } else { row };
        let tape = &call.secondary.tape;
        let secondary = self.place(tape, reading, cover, call.area);
        let mut ids = call.ids.as_deref().unwrap_or_default().iter();
        self.add_records(secondary, tape.records.len(), Some(parent), &mut ids);
        self.add_piece(secondary, 0, tape.segments.len());
        self.add_holes(secondary);
    }

    fn place(&mut self, tape: &'a Tape, reading: Cow<'a, Reading>, cover: u32, area: u64) -> usize {
        let rows = Vec::with_capacity(tape.records.len());
        let labels = self.rows.store(if self.with_text { &tape.labels } else { "" });
        self.placed.push(Placed {
            tape,
            reading,
            rows,
            labels,
            outer_cover: cover,
            outer_area: area,
        });
        self.placed.len() - 1
    }

    /// Gives rows to an execution's records up to `end`. A secondary's lie under `caller`.
    fn add_records(
        &mut self,
        placed: usize,
        end: usize,
        caller: Option<u32>,
        new_ids: &mut std::slice::Iter<'_, u32>,
    ) {
        let Placed { tape, labels, .. } = self.placed[placed];
        let mut rows = std::mem::take(&mut self.placed[placed].rows);
        while let Some(left @ [record, ..]) = tape.records.get(rows.len()..end) {
            let outer = caller.or(self.open.last().copied()).unwrap_or(NONE);
            let spanning =
                |record: &Record| self.find_spanning(record.id).filter(|_| caller.is_none());
            let is_whole =
                |record: &&Record| record.role == Role::Origin && spanning(record).is_none();
            let whole = left.iter().take_while(is_whole).count();
            if whole > 0 {
                self.add_whole_samples((tape, labels), &mut rows, whole, outer, new_ids);
                continue;
            }
            let parent = rows.get(record.parent as usize).copied().unwrap_or(outer);
            rows.push(match (record.role, spanning(record)) {
                (Role::Origin | Role::Continuation, Some(at)) => self.spanning_row(at, parent),
                (Role::Closer, _) => {
                    self.close_region();
                    parent
                }
                _ => parent,
            });
        }
        self.placed[placed].rows = rows;
    }

    /// Adds the next `count` records of a tape in bulk, each a sample that lies on it alone.
    fn add_whole_samples(
        &mut self,
        (tape, labels): (&Tape, Text),
        rows: &mut Vec<u32>,
        count: usize,
        outer: u32,
        new_ids: &mut std::slice::Iter<'_, u32>,
    ) {
        let (records, first_row) = (rows.len()..rows.len() + count, self.rows.len());
        rows.extend(first_row as u32..(first_row + count) as u32);
        let rows = &rows[..];
        let added = self.rows.link(tape.records[records.clone()].iter().map(move |record| Link {
            id: record.id,
            parent: rows.get(record.parent as usize).copied().unwrap_or(outer),
        }));
        match self.numbering {
            Numbering::InOrder => (first_row as u32..).zip(added).for_each(|(id, row)| row.id = id),
            Numbering::Given => added.iter_mut().zip(new_ids).for_each(|(row, &id)| row.id = id),
        }
        self.describe(tape, labels, records);
    }

    /// Gives the last rows the details of these records, if details are wanted.
    fn describe(&mut self, tape: &Tape, labels: Text, records: Range<usize>) {
        if !self.with_text {
            return;
        }
        let (frame, first_row) = (self.frame, self.rows.details.len());
        let mut label_start = tape.label_range(records.start).start;
        self.rows.details.extend(tape.records[records.clone()].iter().map(move |record| {
            let start = std::mem::replace(&mut label_start, record.label_end);
            Details { frame, label: labels.part(start..record.label_end), kind: record.kind }
        }));
        for (record, key, value) in tape.attributes(records.clone()) {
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
    fn find_spanning(&self, id: u32) -> Option<usize> {
        self.spanning.binary_search_by_key(&id, |sample| sample.id).ok()
    }

    fn spanning_row(&mut self, at: usize, parent: u32) -> u32 {
        let Spanning { id, origin, row } = self.spanning[at];
        if row != NONE {
            return row;
        }
        let (row, link) = (self.rows.len() as u32, Link { id, parent });
        if let Some((tape, record)) = origin {
            self.push_row(link, tape.records[record].kind, tape.label(record));
            for (_, key, value) in tape.attributes(record..record + 1).filter(|_| self.with_text) {
                self.rows.attach(row as usize, key, value);
            }
        } else {
            self.push_row(link, SampleKind::Region, "");
            let reason = "the list that began it is still recording, or was discarded";
            let missing = Missing::new(MissingKind::NotRecorded, reason);
            self.holes.push((Reach { row, cover: NONE }, missing));
        }
        self.spanning[at].row = row;
        row
    }

    fn add_piece(&mut self, placed: usize, first: usize, end: usize) {
        let segments = &self.placed[placed].tape.segments[first..end];
        if !segments.is_empty() {
            self.pieces.push(Piece { placed, first, segments });
        }
    }

    fn add_holes(&mut self, placed: usize) {
        let placed = &self.placed[placed];
        let holes = placed.tape.holes.iter();
        self.holes.extend(holes.map(|h| (placed.reach(h.record, h.cover), h.missing.clone())));
    }
}

pub(super) fn no_data() -> Missing {
    Missing::new(MissingKind::Invalid, "the device returned no value")
}
