//! Samples that end when they are dropped.

use std::{
    fmt,
    ops::{Deref, DerefMut},
};

use super::{
    Recorder, ScopeDesc,
    recording::{Opened, Recording},
    wgpu,
};

/// An open sample, which ends when this is dropped. It derefs to the encoder or pass that it is
/// on. What goes wrong with it is reported by [`Encoder::finish`](super::Encoder::finish) or
/// [`ScopeList::resolve`](super::ScopeList::resolve).
///
/// A parent takes no commands while a child is open:
///
/// ```compile_fail,E0499
/// # fn record(mut parent: gpa_wgpu::Scope<'_, wgpu::RenderPass<'_>>) {
/// let child = parent.scope("child");
/// parent.draw(0..3, 0..1);
/// # }
/// ```
#[must_use = "the scope ends when this is dropped"]
pub struct Scope<'a, R: Recorder> {
    held: Held<'a, R>,
    recording: &'a mut Recording,
    opened: Opened,
}

enum Held<'a, R> {
    Borrowed(&'a mut R),
    /// The scope is that of the pass, and ends it. The box keeps every other scope small.
    Pass(Box<R>),
}

impl<R> Held<'_, R> {
    #[inline]
    fn get(&mut self) -> &mut R {
        match self {
            Self::Borrowed(recorder) => recorder,
            Self::Pass(pass) => pass,
        }
    }
}

impl<'a, R: Recorder> Scope<'a, R> {
    #[inline]
    pub(crate) fn begin(on: &'a mut R, recording: &'a mut Recording, desc: ScopeDesc<'_>) -> Self {
        Self { opened: recording.begin(on, desc), held: Held::Borrowed(on), recording }
    }

    pub(crate) fn of_pass((pass, opened): (R, Opened), recording: &'a mut Recording) -> Self {
        Self { held: Held::Pass(Box::new(pass)), recording, opened }
    }

    /// Begins a scope inside this one.
    #[inline]
    pub fn scope<'d>(&mut self, scope: impl Into<ScopeDesc<'d>>) -> Scope<'_, R> {
        Scope::begin(self.held.get(), self.recording, scope.into())
    }

    /// The id of its sample, for [`Results::sample`](crate::Results::sample).
    pub fn id(&self) -> u32 {
        self.opened.id
    }
}

impl Scope<'_, wgpu::CommandEncoder> {
    /// As [`Encoder::begin_render_pass`](super::Encoder::begin_render_pass), inside this scope.
    pub fn begin_render_pass<'s, 'pass: 's>(
        &'s mut self,
        desc: &wgpu::RenderPassDescriptor<'_>,
    ) -> Scope<'s, wgpu::RenderPass<'pass>> {
        Scope::of_pass(self.recording.begin_render_pass(self.held.get(), desc), self.recording)
    }

    /// As [`Encoder::begin_compute_pass`](super::Encoder::begin_compute_pass), inside this scope.
    pub fn begin_compute_pass<'s, 'pass: 's>(
        &'s mut self,
        desc: &wgpu::ComputePassDescriptor<'_>,
    ) -> Scope<'s, wgpu::ComputePass<'pass>> {
        Scope::of_pass(self.recording.begin_compute_pass(self.held.get(), desc), self.recording)
    }
}

impl<R: Recorder> Drop for Scope<'_, R> {
    #[inline]
    fn drop(&mut self) {
        match &mut self.held {
            Held::Borrowed(recorder) => {
                self.recording.end(*recorder, self.opened.depth);
                self.recording.resume(*recorder);
            }
            Held::Pass(pass) => self.recording.end_pass(&mut **pass, self.opened.depth),
        }
    }
}

impl<R: Recorder> Deref for Scope<'_, R> {
    type Target = R;

    fn deref(&self) -> &R {
        match &self.held {
            Held::Borrowed(recorder) => recorder,
            Held::Pass(pass) => pass,
        }
    }
}

impl<R: Recorder> DerefMut for Scope<'_, R> {
    #[inline]
    fn deref_mut(&mut self) -> &mut R {
        let recorder = self.held.get();
        self.recording.list.queries().expect_work(recorder);
        recorder
    }
}

impl<R: Recorder> fmt::Debug for Scope<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Scope({} on {})", self.id(), self.recording.list.name())
    }
}
