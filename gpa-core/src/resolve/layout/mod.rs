//! From lists in execution order to rows, and to the row that each segment belongs to.

mod records;

use std::borrow::Cow;

use crate::{
    Missing, MissingKind,
    backend::{Backend, Reading, Segment},
    recording::{
        Recording,
        log::{NONE, Tape},
    },
    results::rows::{Rows, Text},
    submission::{Flight, Outcome},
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

/// A sample that lies on several lists.
struct Spanning<'a> {
    id: u32,
    /// Its first record, which has the label, though that list may run last.
    origin: Option<(&'a Tape, usize)>,
    row: u32,
}

/// How rows get their ids.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Numbering {
    /// As the caller gave them.
    Given,
    /// By position.
    InOrder,
}

pub(crate) struct Layout<'a> {
    pub(crate) rows: Rows,
    pub(super) placed: Vec<Placed<'a>>,
    /// In execution order.
    pub(super) pieces: Vec<Piece<'a>>,
    pub(super) holes: Vec<(Reach, Missing)>,
    /// Sorted by id.
    spanning: Vec<Spanning<'a>>,
    numbering: Numbering,
    frame: u32,
    with_text: bool,
}

impl<'a> Layout<'a> {
    pub(crate) fn new(numbering: Numbering, frame: u32, with_text: bool) -> Self {
        Self {
            rows: Rows::default(),
            placed: Vec::new(),
            pieces: Vec::new(),
            holes: Vec::new(),
            spanning: Vec::new(),
            numbering,
            frame,
            with_text,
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

    /// Replaces the rows. `row_of` has, for each present one, the new row that its work counts in.
    pub(crate) fn regroup(&mut self, rows: Rows, row_of: &[Option<u32>]) {
        let moved =
            |row: &mut u32| *row = row_of.get(*row as usize).copied().flatten().unwrap_or(NONE);
        for placed in &mut self.placed {
            placed.rows.iter_mut().chain([&mut placed.outer_cover]).for_each(moved);
        }
        for (Reach { row, cover }, _) in &mut self.holes {
            [row, cover].into_iter().for_each(moved);
        }
        self.rows = rows;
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
        let placed = self.place(&list.tape, next_reading(), NONE, 0);
        self.add_execution(list, placed, None, &[], next_reading);
    }

    /// Adds a placed list and the secondaries that it executes. A secondary lies under `caller`.
    fn add_execution<B: Backend>(
        &mut self,
        list: &'a Recording<B>,
        placed: usize,
        caller: Option<u32>,
        new_ids: &[u32],
        next_reading: &mut dyn FnMut() -> Cow<'a, Reading>,
    ) {
        let (mut new_ids, mut calls, mut done) = (new_ids.iter(), &list.calls[..], 0);
        while let [call, later @ ..] = calls {
            self.add_records(placed, call.after_records as usize, caller, &mut new_ids);
            self.add_piece(placed, done, call.after_segments as usize);
            done = call.after_segments as usize;

            let Reach { row, cover } = self.placed[placed].reach(call.parent, call.cover);
            let parent = caller.filter(|_| call.parent == NONE).unwrap_or(row);
            let area = call.area.max(self.placed[placed].outer_area);
            let secondary = self.place(&call.secondary.tape, next_reading(), cover, area);
            let ids = call.ids.as_deref().unwrap_or_default();
            self.add_execution(&call.secondary, secondary, Some(parent), ids, next_reading);
            calls = &later[call.secondary.calls.len()..];
        }
        self.add_records(placed, list.tape.records.len(), caller, &mut new_ids);
        self.add_piece(placed, done, list.tape.segments.len());
        self.add_holes(placed);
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
