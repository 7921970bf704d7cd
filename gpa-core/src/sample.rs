//! What a caller says about a sample.

use std::fmt;

use gpa_counters::{words, words::Words};

/// What a sample brackets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SampleKind {
    /// A draw call.
    Draw,
    /// A compute dispatch, a kernel, or a trace of rays.
    Dispatch,
    /// A copy, clear, blit or resolve.
    Transfer,
    /// A render pass.
    RenderPass,
    /// Any other stretch of work.
    Region,
}

words!(SampleKind {
    Region => "region",
    Draw => "draw",
    Dispatch => "dispatch",
    Transfer => "transfer",
    RenderPass => "render-pass",
});

impl SampleKind {
    /// The name that reports use.
    pub fn name(self) -> &'static str {
        self.word()
    }

    /// The kind that has this [`name`](Self::name).
    pub fn from_name(name: &str) -> Option<Self> {
        Self::from_word(name)
    }
}

impl fmt::Display for SampleKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Which work a sample measures with queries of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OwnQueries {
    Everything,
    /// Its children hold all the work, so only overlapping queries such as timestamps tell more.
    Span,
    Nothing,
}

/// A sample that is about to begin.
///
/// ```
/// # use gpa_core::SampleDesc;
/// let sample = SampleDesc::draw(7, "teapot").attributes(&[("material", "glaze")]);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct SampleDesc<'a> {
    pub(crate) id: u32,
    pub(crate) kind: SampleKind,
    pub(crate) label: &'a str,
    pub(crate) attributes: &'a [(&'a str, &'a str)],
    pub(crate) own: OwnQueries,
    pub(crate) whole_list: bool,
    pub(crate) touching: bool,
    /// Whether the list chooses the id, and `id` means nothing.
    pub(crate) automatic: bool,
    pub(crate) shared: bool,
}

impl<'a> SampleDesc<'a> {
    /// A sample whose `id` is unique in its pass, and the same in every pass. `label` may be empty.
    #[inline]
    pub fn new(id: u32, kind: SampleKind, label: &'a str) -> Self {
        Self {
            id,
            kind,
            label,
            attributes: &[],
            own: OwnQueries::Everything,
            whole_list: false,
            touching: false,
            automatic: false,
            shared: false,
        }
    }

    /// A sample whose id the list chooses; [`open_sample`](crate::CommandList::open_sample) tells
    /// it. Passes are matched by its label and those of its ancestors, so threads may record in any
    /// order. These ids count up from 2^31: keep your own below that in a pass that has both.
    #[inline]
    pub fn automatic(kind: SampleKind, label: &'a str) -> Self {
        Self { automatic: true, ..Self::new(0, kind, label) }
    }

    /// A sample of kind [`SampleKind::Draw`].
    #[inline]
    pub fn draw(id: u32, label: &'a str) -> Self {
        Self::new(id, SampleKind::Draw, label)
    }

    /// A sample of kind [`SampleKind::Dispatch`].
    #[inline]
    pub fn dispatch(id: u32, label: &'a str) -> Self {
        Self::new(id, SampleKind::Dispatch, label)
    }

    /// A sample of kind [`SampleKind::Transfer`].
    #[inline]
    pub fn transfer(id: u32, label: &'a str) -> Self {
        Self::new(id, SampleKind::Transfer, label)
    }

    /// A sample of kind [`SampleKind::RenderPass`].
    #[inline]
    pub fn render_pass(id: u32, label: &'a str) -> Self {
        Self::new(id, SampleKind::RenderPass, label)
    }

    /// A sample of kind [`SampleKind::Region`].
    #[inline]
    pub fn region(id: u32, label: &'a str) -> Self {
        Self::new(id, SampleKind::Region, label)
    }

    /// Keys and values that reports show beside the sample.
    #[inline]
    pub fn attributes(self, attributes: &'a [(&'a str, &'a str)]) -> Self {
        Self { attributes, ..self }
    }

    /// Promises that all of its work on this list lies in child samples. That saves a query
    /// between each two children, which halves the cost of counting.
    #[inline]
    pub fn container(self) -> Self {
        Self { own: OwnQueries::Span, ..self }
    }

    /// Promises that it holds every command of its list, which executes no secondary list and
    /// suspends no render pass. Only such a sample gets counters that measure whole lists.
    #[inline]
    pub fn whole_list(self) -> Self {
        Self { whole_list: true, ..self }
    }

    /// Makes it one part of a sample that any lists of the pass may begin and end, in any order.
    /// Parts with the same id, or if automatic the same label and parent, add up to one row. Each
    /// must lie under the same parent, so begin its ancestors as shared samples too.
    #[inline]
    pub fn shared(self) -> Self {
        Self { shared: true, ..self }
    }

    /// Whether it is as [`new`](Self::new) made it.
    #[inline(always)]
    pub(crate) fn is_plain(&self) -> bool {
        let Self { attributes, own, whole_list, touching, automatic, shared, .. } = *self;
        let has_flag = whole_list || touching || automatic || shared;
        attributes.is_empty() && own == OwnQueries::Everything && !has_flag
    }

    /// For a layer: no work was recorded since the list's last query, so it may be shared.
    #[doc(hidden)]
    #[inline]
    pub fn shares_previous_timestamp(self, touching: bool) -> Self {
        Self { touching, ..self }
    }

    /// For a layer: it has no queries, and its values are those of its children.
    #[doc(hidden)]
    pub fn without_queries(self) -> Self {
        Self { own: OwnQueries::Nothing, ..self }
    }
}
