//! The interface between this crate and the backends.
//!
//! **Not for outside use.** Only gpa's own crates implement [`Backend`], and everything in this
//! module may change in any release, except that it and [`Direct`] stay usable as bounds.
//!
//! # The calls that a backend sees
//!
//! ```text
//! open_session -> open_pass -> begin_list -> (begin | end | execute | left_render_pass)* -> end_list
//!                           -> submit -> wait* -> read*
//! ```
//!
//! Session rules are checked before any call, so a backend need not check them again. Each
//! associated value is dropped only when the GPU is done with it: a `List` outlives every
//! unfinished `Completion` that runs it, and a `Pass` outlives its lists.

mod reading;

use std::time::{Duration, Instant};

use gpa_counters::{Catalog, PassGroup, RawId, Source};
pub use reading::{Clock, Reading, Span};

pub use crate::device_state::CounterLock;
pub use crate::injected::{InjectedSession, InjectedSubmission, RowTree};
pub use crate::stream::{RawReports, ReportSource, StreamPlan, StreamSettings};
use crate::{Clocks, DeviceInfo, Error, ListOptions, Missing, MissingKind, SampleKind};

/// One API's way to begin, end and read a query.
pub trait Backend: Send + Sync + Sized + 'static {
    /// What the caller records into: a command buffer and its queue family, say.
    type Target;
    /// What each recording call needs besides the list, or `()`.
    type Recorder<'a>: ?Sized;
    /// What a session holds on the device.
    type Session: Send + Sync;
    /// What one run of a pass holds. The passes of a group share one.
    type Pass: Send + Sync;
    /// A list's queries.
    type List: Send + Sync;
    /// What the engine gets to submit lists with.
    type Submission;
    /// How the end of a submission is seen.
    type Completion: Send;

    /// Where [automatic](crate::SampleDesc::automatic) ids start: a multiple of 1,024, and 0 if
    /// callers cannot give ids of their own.
    const FIRST_AUTOMATIC_ID: u32 = 1 << 31;

    /// Whether a list can run in any submission, whichever pass it was begun for.
    const REUSES_LISTS: bool = false;

    /// The device.
    fn device(&self) -> &DeviceInfo;

    /// Its counters.
    fn catalog(&self) -> &Catalog;

    /// Starts a session, or refuses its request.
    fn open_session(&self, desc: &SessionDesc<'_>) -> Result<Self::Session, Error>;

    /// Prepares a pass, just before its first list. `desc.raw` may be empty.
    fn open_pass(
        &self,
        session: &Self::Session,
        desc: &PassDesc<'_>,
    ) -> Result<(Self::Pass, Rules), Error>;

    /// Starts a list. `group_index` is the pass's position in its group, else 0.
    fn begin_list(
        &self,
        pass: &Self::Pass,
        target: Self::Target,
        options: &ListOptions,
        group_index: u32,
    ) -> Result<Self::List, Error>;

    /// The raw counters, by position in [`PassDesc::raw`], that this list's queue cannot count.
    fn skipped(&self, _list: &Self::List) -> Vec<(usize, Missing)> {
        Vec::new()
    }

    /// Opens a segment. On an error, nothing may be left open.
    fn begin(
        &self,
        list: &mut Self::List,
        recorder: &mut Self::Recorder<'_>,
        segment: &Begin<'_>,
    ) -> Result<Begun, Error>;

    /// Closes a segment, and returns a mark other than [`Segment::OPEN`].
    fn end(
        &self,
        list: &mut Self::List,
        recorder: &mut Self::Recorder<'_>,
        segment: End,
    ) -> Result<u32, Error>;

    /// Notes that `list` is about to execute `secondary`.
    fn execute(&self, _list: &mut Self::List, _secondary: &Self::List) -> Result<(), Error> {
        Ok(())
    }

    /// The list is outside any render pass, right after a render-pass boundary or an execution of
    /// secondaries, and before segments reopen.
    fn left_render_pass(
        &self,
        _list: &mut Self::List,
        _recorder: &mut Self::Recorder<'_>,
    ) -> Result<(), Error> {
        Ok(())
    }

    /// The list is about to begin or end a render pass that suspends. It may get no other chance to
    /// record a command.
    fn before_suspension(&self, _list: &mut Self::List) -> Result<(), Error> {
        Ok(())
    }

    /// Finishes a list, whose segments are closed.
    fn end_list(
        &self,
        _list: &mut Self::List,
        _recorder: &mut Self::Recorder<'_>,
    ) -> Result<(), Error> {
        Ok(())
    }

    /// Whether each submission of this primary list keeps its own copy of the results. If not, a
    /// list is read before it is submitted again.
    fn copies_results(&self, _list: &Self::List) -> bool {
        false
    }

    /// Activates the pass, and makes what must be submitted with these lists.
    fn submit(
        &self,
        pass: &Self::Pass,
        group_index: u32,
        lists: &[Submitted<'_, Self>],
    ) -> Result<(Self::Submission, Self::Completion), Error>;

    /// Waits for a submission no longer than `limit`, which may be zero. An error other than
    /// [`Error::DeviceLost`] leaves the submission pending.
    fn wait(&self, completion: &mut Self::Completion, limit: Duration) -> Result<Progress, Error>;

    /// Reads one execution of a list of a finished submission. Of a pass group only the last pass
    /// is read, once all of its passes have finished.
    fn read(
        &self,
        pass: &Self::Pass,
        completion: &mut Self::Completion,
        execution: &Executed<'_, Self>,
    ) -> Result<Reading, Error>;

    /// Whether the device's clocks are steady now.
    fn clocks(&self) -> Clocks {
        self.device().clocks
    }

    /// The device's timestamp at a moment of CPU time, where the API tells.
    fn calibrate(&self) -> Option<(u64, Instant)> {
        None
    }
}

/// A backend whose lists hold all that recording needs.
pub trait Direct: for<'a> Backend<Recorder<'a> = ()> {}

impl<B: for<'a> Backend<Recorder<'a> = ()>> Direct for B {}

/// What a session asks of a device.
#[derive(Debug)]
pub struct SessionDesc<'a> {
    /// Every raw counter that the request needs, unavailable ones too.
    pub raw: &'a [RawId],
    /// Whether any pass measures hardware counters.
    pub hardware: bool,
    /// How deep the caller says that samples nest.
    pub depth: Option<u32>,
    /// How many samples the caller says that a pass holds.
    pub samples: Option<u32>,
    /// The longest that a call may wait.
    pub time_limit: Duration,
}

/// What a pass measures.
#[derive(Debug)]
pub struct PassDesc<'a> {
    /// Its position in the plan; of a group, the first pass's.
    pub index: usize,
    /// Its source. A hardware pass may hold a software counter too, as a check.
    pub source: Source,
    /// The raw counters to measure, in the order in which [`Backend::read`] returns them.
    pub raw: &'a [RawId],
    /// The counter sets to activate.
    pub sets: &'a [String],
    /// The group that this stands for.
    pub group: Option<PassGroup>,
}

/// Where a pass's queries may be recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Placement {
    /// Any number may be open, and they may cross render-pass boundaries, as timestamps do.
    #[default]
    Overlapping,
    /// One may be open, and it lies within one subpass or outside all.
    OneAtATime,
    /// One may be open, and it begins and ends outside render passes.
    OutsideRenderPasses,
    /// One per list, as its first and last command.
    WholeList,
}

/// What an API forces on a pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rules {
    /// Where its queries may be recorded.
    pub placement: Placement,
    /// Whether a query may stay open around secondary lists that inherit it.
    pub inheritable: bool,
    /// Whether its work must finish and be read before another such pass is submitted.
    pub is_exclusive: bool,
}

/// Identifies a segment across the passes of a group, however threads were scheduled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SegmentKey {
    pub(crate) id: u32,
    pub(crate) ordinal: u32,
    /// 0 on the list that began the sample, else a hash that tells the other lists apart.
    pub(crate) part: u64,
}

impl SegmentKey {
    #[inline(always)]
    pub(crate) fn first(id: u32, part: u64) -> Self {
        Self { id, ordinal: 0, part }
    }
}

/// A segment that is about to open.
#[derive(Clone, Copy, Debug)]
pub struct Begin<'a> {
    /// Its identity.
    pub key: SegmentKey,
    /// The sample's kind.
    pub kind: SampleKind,
    /// The sample's label on its first segment, else an empty string.
    pub label: &'a str,
    /// How many views the subpass renders; 1 outside multiview.
    pub views: u32,
    /// Whether it lies inside a render pass.
    pub in_render_pass: bool,
    /// The backend's latest mark (its own number for a begin or an end), if the caller says that no
    /// work lies between it and this segment.
    pub touches: Option<u32>,
}

/// A segment that is about to close.
#[derive(Clone, Copy, Debug)]
pub struct End {
    /// The mark from [`Backend::begin`].
    pub begin: u32,
    /// How many views the subpass renders; 1 outside multiview.
    pub views: u32,
    /// Whether it closes inside a render pass.
    pub in_render_pass: bool,
    /// False where the sample only pauses.
    pub sample_ends: bool,
}

/// The result of opening a segment.
#[derive(Debug)]
pub enum Begun {
    /// It is open. The number is the backend's own.
    At(u32),
    /// It cannot be measured here.
    Declined(Missing),
}

/// The reason for work that no query may measure.
#[cold]
pub fn unmeasurable(reason: &str) -> Missing {
    Missing::new(MissingKind::Unmeasurable, reason)
}

/// The reason for values that are missing because a call failed.
#[cold]
pub fn missing_from_error(error: &Error) -> Missing {
    Missing::new(MissingKind::DriverError, error.to_string())
}

/// One begin/end pair on one list.
#[derive(Clone, Copy, Debug)]
pub struct Segment {
    /// The mark from [`Backend::begin`].
    pub begin: u32,
    /// The mark from [`Backend::end`], or [`Self::OPEN`].
    pub end: u32,
    /// The list's record of the sample.
    pub(crate) record: u32,
    /// The nearest ancestor that measured this work itself; those below it add this segment.
    pub(crate) measuring_ancestor: u32,
}

impl Segment {
    /// The end of a segment that could not be closed. Its values are ignored.
    pub const OPEN: u32 = u32::MAX;
}

/// A primary list of a submission.
pub struct Submitted<'a, B: Backend> {
    /// The list.
    pub list: &'a B::List,
    /// The secondary lists that it executes, one per call of [`Backend::execute`].
    pub secondaries: Vec<&'a B::List>,
    /// Whether it ends between the suspension of a render pass and its resumption.
    pub ends_suspended: bool,
    /// Whether its values will be read, which those of a warm-up are not.
    pub is_wanted: bool,
    /// Whether another submission may still be running its secondaries, even those not repeated.
    pub shares_secondaries: bool,
}

/// One execution of a list.
pub struct Executed<'a, B: Backend> {
    /// The position in the submission of the primary list.
    pub position: usize,
    /// The primary list.
    pub primary: &'a B::List,
    /// For a secondary list, its index in [`Submitted::secondaries`].
    pub call: Option<usize>,
    /// The list to read, primary or secondary.
    pub list: &'a B::List,
    /// Its segments; there is at least one.
    pub segments: &'a [Segment],
}

/// How far a submission has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// The GPU may still use it.
    Pending,
    /// It ran to its end.
    Finished,
    /// The engine said that it will never run.
    Cancelled,
}
