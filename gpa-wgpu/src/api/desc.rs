//! What a caller says about a scope.

use gpa_core::{SampleDesc, SampleKind};

/// A scope that is about to begin. A plain label stands for a region.
///
/// ```
/// # use gpa_wgpu::ScopeDesc;
/// let scope = ScopeDesc::draw("teapot").attributes(&[("material", "glaze")]);
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct ScopeDesc<'a> {
    kind: SampleKind,
    pub(crate) label: &'a str,
    attributes: &'a [(&'a str, &'a str)],
    pub(crate) is_group: bool,
    follows_previous: bool,
}

impl<'a> ScopeDesc<'a> {
    #[inline]
    pub(crate) fn new(kind: SampleKind, label: &'a str) -> Self {
        Self { kind, label, attributes: &[], is_group: false, follows_previous: false }
    }

    /// A scope around any stretch of work.
    #[inline]
    pub fn region(label: &'a str) -> Self {
        Self::new(SampleKind::Region, label)
    }

    /// A scope around a draw call.
    #[inline]
    pub fn draw(label: &'a str) -> Self {
        Self::new(SampleKind::Draw, label)
    }

    /// A scope around a dispatch.
    #[inline]
    pub fn dispatch(label: &'a str) -> Self {
        Self::new(SampleKind::Dispatch, label)
    }

    /// A scope around copies and clears. It promises that no pass begins directly on wgpu's
    /// encoder.
    #[inline]
    pub fn transfer(label: &'a str) -> Self {
        Self::new(SampleKind::Transfer, label)
    }

    /// A scope that records no query, and whose values are the sums of its children's. Work
    /// outside those is not in it.
    #[inline]
    pub fn group(label: &'a str) -> Self {
        Self { is_group: true, ..Self::region(label) }
    }

    /// Promises that no work runs between this scope and the latest beginning or end of one on its
    /// list. They share a timestamp then, which halves what timing costs.
    #[inline]
    pub fn follows_previous(self) -> Self {
        Self { follows_previous: true, ..self }
    }

    /// Keys and values that reports show beside the sample.
    #[inline]
    pub fn attributes(self, attributes: &'a [(&'a str, &'a str)]) -> Self {
        Self { attributes, ..self }
    }

    #[inline]
    pub(crate) fn sample(self) -> SampleDesc<'a> {
        let sample = SampleDesc::automatic(self.kind, self.label).attributes(self.attributes);
        let sample = sample.shares_previous_timestamp(self.follows_previous);
        if self.is_group { sample.without_queries() } else { sample }
    }
}

impl<'a, Label: AsRef<str> + ?Sized> From<&'a Label> for ScopeDesc<'a> {
    #[inline]
    fn from(label: &'a Label) -> Self {
        Self::region(label.as_ref())
    }
}
