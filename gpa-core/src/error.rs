//! Every mistake and failure, each with what to do about it.

use std::fmt;

/// A list as errors name it: by its number in the pass, and by its name if it has one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ListName {
    /// The position of its pass in the plan.
    pub pass: usize,
    /// How many lists the pass had begun before it.
    pub number: u32,
    /// The name from [`ListOptions::name`](crate::ListOptions::name), or an empty string.
    pub name: String,
    /// Only in [`Error::WrongPass`], whose own fields are fixed: what tells the list's pass from
    /// the one that it was used in, such as " of frame 3" and " of frame 4".
    pub(crate) contrast: Option<Box<[String; 2]>>,
}

impl ListName {
    fn contrast(&self, side: usize) -> &str {
        self.contrast.as_ref().map_or("", |both| &both[side])
    }
}

impl fmt::Display for ListName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "list {}", self.number)?;
        if !self.name.is_empty() {
            write!(f, " ({:?})", self.name)?;
        }
        write!(f, " of pass {}", self.pass)
    }
}

/// What went wrong. The session is still usable after any of these.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message is the variant's documentation")]
pub enum Error {
    #[error(transparent)]
    Counters(std::sync::Arc<gpa_counters::Error>),
    #[error("no counter is enabled; enable at least one before the session begins")]
    NoCounters,
    #[error("{asked} runs of each pass were asked for; ask for 1 to {limit}")]
    BadRepeats { asked: u64, limit: u32 },
    #[error("the device's hardware counters are in use by {holder}; drop that first")]
    CountersInUse { holder: &'static str },
    #[error(
        "counter {counter} needs the device feature {feature}, which was not enabled; enable it with {call}"
    )]
    FeatureNotEnabled { counter: String, feature: &'static str, call: &'static str },
    #[error(
        "counter {counter} needs several passes over identical work; measure it in a session, not in the frame profiler"
    )]
    PassGroupInFrames { counter: String },
    #[error("the request comes from another context; start it from the profiler's own")]
    OtherContext,
    #[error(
        "frame {frame} was never read, because its pass or one of its lists is still held; drop them once they are submitted"
    )]
    FrameHeld { frame: u64 },
    #[error("the frame profiler has no counter {name:?}; it measures {}", measured.join(", "))]
    NotProfiled { name: String, measured: Vec<String> },
    #[error(
        "these counters need {passes} passes, and a stream has one; these of them fit together: {}",
        if fitting.is_empty() { "none".to_owned() } else { fitting.join(",") }
    )]
    StreamNeedsPasses { passes: usize, fitting: Vec<String> },

    #[error("pass {pass} does not measure the raw counter {name:?}; see its enabled list")]
    NotInPass { pass: usize, name: String },
    #[error("pass {pass} has begun a list; turn counters on and off before the first")]
    PassBegun { pass: usize },
    #[error("pass {pass} belongs to a session or frame that has ended; take a new pass")]
    PassClosed { pass: usize },

    #[error("pass {pass} already has a sample {id}; give each sample of a pass its own id")]
    DuplicateSample { pass: usize, id: u32 },
    #[error("sample {id} would be nested more than {limit} deep; end some samples first")]
    TooDeep { id: u32, limit: usize },
    #[error(
        "{list} is full at 2^30 samples, or 1 GiB of labels or of attributes; begin another list"
    )]
    ListFull { list: ListName },
    #[error(
        "the frame's labels and attributes exceed 4 GiB, so some of them are empty; use shorter ones"
    )]
    TooMuchText,
    #[error("{list} has no open sample to end")]
    NoOpenSample { list: ListName },
    #[error("sample {inner} was still open when the guard of sample {outer} ended; end it first")]
    InnerSampleOpen { inner: u32, outer: u32 },
    #[error("sample {id} is open at the end of {list}, which is secondary; end it there")]
    OpenInSecondary { id: u32, list: ListName },
    #[error("sample {id} was ended by hand and again by its guard; end it once")]
    EndedTwice { id: u32 },

    #[error("pass {pass} has no sample {id} to continue; begin it on a list of this pass first")]
    UnknownSample { pass: usize, id: u32 },
    #[error("sample {id} is not open on a primary list; leave it open there to continue it")]
    SampleNotOpen { id: u32 },
    #[error("sample {id} is already open on {list}; continue it on another list")]
    ContinuedOnSameList { id: u32, list: ListName },
    #[error("sample {id} cannot continue on {list} while sample {open} is open there; end that")]
    ContinuedInsideSample { id: u32, open: u32, list: ListName },
    #[error("sample {id} cannot continue on {list}, which is secondary; use a primary list")]
    ContinuedOnSecondary { id: u32, list: ListName },
    #[error(
        "sample {id} cannot continue on or after {list}, which is reusable; begin and end a shared sample on each list"
    )]
    ContinuedOnReusable { id: u32, list: ListName },

    #[error("{list} is already in a render pass; end that first")]
    InRenderPass { list: ListName },
    #[error("{list} is not in a render pass that it began")]
    NotInRenderPass { list: ListName },
    #[error("{list} awaits a render pass that resumes; mark it as resuming")]
    Suspended { list: ListName },
    #[error(
        "{list} resumes a render pass but was not begun as resuming; use ListOptions::resuming"
    )]
    NotSuspended { list: ListName },
    #[error(
        "{list} has an unfinished render-pass boundary or execution of secondaries; call finish_edge first"
    )]
    EdgeOpen { list: ListName },
    #[error(
        "{list} has no render-pass boundary or execution of secondaries to finish; call begin_edge first"
    )]
    NoEdge { list: ListName },
    #[error(
        "{list} has a query open that cannot close here; do not measure this render pass or list as a whole, or declare its secondaries"
    )]
    QuerySpansEdge { list: ListName },

    #[error("{list} is secondary; execute it from a primary list")]
    NotPrimary { list: ListName },
    #[error("{list} is primary; submit it, or begin it with ListOptions::secondary")]
    NotSecondary { list: ListName },
    #[error(
        "{list}{} cannot be used in pass {pass}{}; record it again for that pass",
        list.contrast(0), list.contrast(1)
    )]
    WrongPass { list: ListName, pass: usize },
    #[error("{list} was executed before; begin it with ListOptions::repeated")]
    NotRepeated { list: ListName },
    #[error(
        "{list} runs twice in one render pass or command, where its queries cannot be reset; record it twice"
    )]
    TwiceInRenderPass { list: ListName },
    #[error("{list} has {samples} samples, but {ids} new ids were given; give one for each")]
    WrongIdCount { list: ListName, samples: usize, ids: usize },
    #[error("{list} was submitted or executed already; record the work again on a new list")]
    AlreadyUsed { list: ListName },
    #[error(
        "pass {pass} cannot run until the work of pass {other} has finished; submit that work, or raise the time limit"
    )]
    PassBusy { pass: usize, other: usize },

    #[error("{list} is still recording; end or discard it before the session ends")]
    ListNotEnded { list: ListName },
    #[error("{list} was dropped without being ended, and its samples are gone; record it again")]
    ListDropped { list: ListName },
    #[error("sample {id} of pass {pass} was never ended; continue it on a list and end it there")]
    SampleNotEnded { pass: usize, id: u32 },
    #[error("pass {pass} has no lists; record the same work for every pass")]
    PassNotRecorded { pass: usize },
    #[error("{0}; record the same samples in every pass, or read the partial results")]
    SamplesDiffer(Box<Difference>),
    #[error("the session has not ended; call end, or read the partial results")]
    SessionNotEnded,
    #[error(
        "{list} was not submitted or has not finished; wait again, or read the partial results"
    )]
    NotReady { list: ListName },

    #[error("the device was lost; the partial results hold what had finished")]
    DeviceLost,
    #[error("{call} failed: {reason}")]
    Driver { call: &'static str, reason: String },
    /// A library, device or permission is absent; the text names it.
    #[error("{0}")]
    Unavailable(String),
    /// The backend's API cannot do what was asked; the text says what it can.
    #[error("{0}")]
    Unsupported(String),
}

impl From<gpa_counters::Error> for Error {
    fn from(error: gpa_counters::Error) -> Self {
        Self::Counters(error.into())
    }
}

/// Two passes that do not hold the same sample ids.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// The positions of the two passes.
    pub passes: [usize; 2],
    /// For each of them, the ids that the other lacks, in rising order.
    pub only_in: [Vec<u32>; 2],
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 8;
        let mut separator = "";
        for (side, ids) in self.only_in.iter().enumerate().filter(|(_, ids)| !ids.is_empty()) {
            let (pass, other) = (self.passes[side], self.passes[1 - side]);
            let shown = &ids[..ids.len().min(SHOWN)];
            write!(f, "{separator}pass {pass} has samples {shown:?}")?;
            if ids.len() > SHOWN {
                write!(f, " and {} more", ids.len() - SHOWN)?;
            }
            write!(f, " that pass {other} lacks")?;
            separator = ", and ";
        }
        Ok(())
    }
}
