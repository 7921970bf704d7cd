//! Samples and render passes that end when they are dropped.

use std::{
    fmt,
    ops::{Deref, DerefMut},
};

use super::{CommandList, Edge};
use crate::{Error, RenderPass, SampleDesc, backend::Direct};

/// An open sample, which ends when this is dropped. It derefs to its list, on which children
/// begin. What the drop cannot report, [`CommandList::end`] does.
///
/// A list cannot end while a guard borrows it:
///
/// ```compile_fail,E0505
/// # fn record<B: gpa_core::backend::Direct>(mut list: gpa_core::CommandList<B>) {
/// let sample = list.draw(1, "teapot");
/// list.end();
/// # }
/// ```
#[must_use = "the sample ends when this is dropped"]
pub struct Sample<'a, B: Direct> {
    list: &'a mut CommandList<B>,
    // Whole words: a move copies them at once, which would stall after narrower stores.
    id: u64,
    /// [`CLOSED`] if it has nothing to end.
    depth: usize,
}

const CLOSED: usize = usize::MAX;

impl<B: Direct> CommandList<B> {
    #[inline(always)]
    fn check_guard(&self, depth: usize, id: u32) -> Result<(), Box<Error>> {
        match self.stack.get(depth..) {
            Some([own]) if own.key.id == id => Ok(()),
            _ => Err(self.misplaced_guard(depth, id)),
        }
    }

    #[inline(always)]
    fn end_guarded(&mut self, depth: usize, id: u32) -> Result<(), Box<Error>> {
        self.check_guard(depth, id)?;
        self.check_no_open_boundary()?;
        self.end_at(&mut (), depth)
    }

    /// Out of line, so that a guard's drop is small enough to be inlined.
    #[inline(never)]
    fn drop_guard(&mut self, depth: usize, id: u32) {
        if let Err(error) = self.end_guarded(depth, id) {
            self.defer_boxed(error);
        }
    }

    #[cold]
    #[inline(never)]
    #[expect(clippy::boxed_local, reason = "unboxing it is the work to keep off the hot path")]
    fn defer_boxed(&mut self, error: Box<Error>) {
        self.defer(*error);
    }

    /// Why the guard of sample `id` at `depth` does not find it innermost.
    #[cold]
    fn misplaced_guard(&self, depth: usize, id: u32) -> Box<Error> {
        Box::new(match self.stack.get(depth..) {
            Some([own, .., inner]) if own.key.id == id => {
                Error::InnerSampleOpen { inner: inner.key.id, outer: id }
            }
            _ => Error::EndedTwice { id },
        })
    }

    /// Begins a sample that ends when its guard is dropped.
    #[inline(always)]
    pub fn sample(&mut self, sample: SampleDesc<'_>) -> Result<Sample<'_, B>, Error> {
        self.guard(&sample)
    }

    #[inline(always)]
    fn guard(&mut self, sample: &SampleDesc<'_>) -> Result<Sample<'_, B>, Error> {
        let depth = if self.off { CLOSED } else { self.stack.len() };
        self.begin_unless_off(&mut (), sample)?;
        Ok(Sample { id: self.id_of(sample).into(), depth, list: self })
    }

    /// The id of the sample that has just begun.
    #[inline(always)]
    fn id_of(&self, sample: &SampleDesc<'_>) -> u32 {
        if sample.automatic { self.open_sample().unwrap_or(0) } else { sample.id }
    }

    /// Begins a sample around a draw call.
    #[inline(always)]
    pub fn draw(&mut self, id: u32, label: &str) -> Result<Sample<'_, B>, Error> {
        self.guard(&SampleDesc::draw(id, label))
    }

    /// Begins a sample around a dispatch or kernel.
    #[inline(always)]
    pub fn dispatch(&mut self, id: u32, label: &str) -> Result<Sample<'_, B>, Error> {
        self.guard(&SampleDesc::dispatch(id, label))
    }

    /// Begins a sample around a copy or clear.
    #[inline(always)]
    pub fn transfer(&mut self, id: u32, label: &str) -> Result<Sample<'_, B>, Error> {
        self.guard(&SampleDesc::transfer(id, label))
    }

    /// Begins a sample around any stretch of work.
    #[inline(always)]
    pub fn region(&mut self, id: u32, label: &str) -> Result<Sample<'_, B>, Error> {
        self.guard(&SampleDesc::region(id, label))
    }

    /// Begins a sample, and in it a render pass with the commands that `begin` makes. Dropping the
    /// guard ends the render pass with those that `end` makes, and then the sample.
    pub fn render_pass<End: FnOnce()>(
        &mut self,
        sample: SampleDesc<'_>,
        render_pass: RenderPass,
        begin: impl FnOnce(),
        end: End,
    ) -> Result<RenderPassGuard<'_, B, End>, Error> {
        let mut sample = self.sample(sample)?;
        sample.begin_render_pass(render_pass, begin)?;
        Ok(RenderPassGuard { sample, end: Some(end), anyway: false })
    }

    /// As [`render_pass`](Self::render_pass), but `begin` and `end` are called whatever fails.
    /// [`end_anyway`](Self::end_anyway) reports the failure. If the sample is refused, the render
    /// pass has none; for a refused boundary see [`edge_anyway`](Self::edge_anyway).
    pub fn render_pass_anyway<End: FnOnce()>(
        &mut self,
        sample: SampleDesc<'_>,
        render_pass: RenderPass,
        begin: impl FnOnce(),
        end: End,
    ) -> RenderPassGuard<'_, B, End> {
        let mut depth = if self.off { CLOSED } else { self.stack.len() };
        if let Err(error) = self.begin_sample(sample) {
            self.defer(error);
            depth = CLOSED;
        }
        self.edge_anyway(Edge::BeginRenderPass(render_pass), begin);
        let sample = Sample { id: self.id_of(&sample).into(), depth, list: self };
        RenderPassGuard { sample, end: Some(end), anyway: true }
    }
}

impl<B: Direct> Sample<'_, B> {
    /// Ends the sample now, and reports a failure at once.
    #[inline]
    pub fn end(mut self) -> Result<(), Error> {
        match std::mem::replace(&mut self.depth, CLOSED) {
            CLOSED => Ok(()),
            depth => self.list.end_guarded(depth, self.id as u32).map_err(|error| *error),
        }
    }

    /// Ends the sample and begins its sibling at the same instant, as
    /// [`CommandList::next_sample`] does. The guard then stands for the sibling.
    #[inline(always)]
    pub fn next(&mut self, sample: SampleDesc<'_>) -> Result<(), Error> {
        if self.list.off {
            return Ok(());
        }
        self.list.check_guard(self.depth, self.id as u32).map_err(|error| *error)?;
        let begun = self.list.next_unless_off(&mut (), &sample);
        if begun.is_ok() {
            self.id = self.list.id_of(&sample).into();
        } else if self.list.stack.len() <= self.depth {
            self.depth = CLOSED;
        }
        begun
    }

    /// Leaves the sample open, to be ended with a plain call or continued on another list.
    pub fn leave_open(mut self) {
        self.depth = CLOSED;
    }
}

impl<B: Direct> Drop for Sample<'_, B> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.depth != CLOSED {
            self.list.drop_guard(self.depth, self.id as u32);
        }
    }
}

impl<B: Direct> Deref for Sample<'_, B> {
    type Target = CommandList<B>;

    fn deref(&self) -> &Self::Target {
        self.list
    }
}

impl<B: Direct> DerefMut for Sample<'_, B> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.list
    }
}

/// An open render pass and its sample, which end when this is dropped. It derefs to its list.
#[must_use = "the render pass ends when this is dropped"]
pub struct RenderPassGuard<'a, B: Direct, End: FnOnce()> {
    sample: Sample<'a, B>,
    end: Option<End>,
    /// Whether `end` is called even if the list refuses it.
    anyway: bool,
}

impl<B: Direct, End: FnOnce()> Drop for RenderPassGuard<'_, B, End> {
    fn drop(&mut self) {
        let Some(end) = self.end.take() else { return };
        if self.anyway {
            self.sample.edge_anyway(Edge::EndRenderPass, end);
        } else if let Err(error) = self.sample.end_render_pass(end) {
            self.sample.defer(error);
        }
    }
}

impl<B: Direct, End: FnOnce()> Deref for RenderPassGuard<'_, B, End> {
    type Target = CommandList<B>;

    fn deref(&self) -> &Self::Target {
        &self.sample
    }
}

impl<B: Direct, End: FnOnce()> DerefMut for RenderPassGuard<'_, B, End> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.sample
    }
}

impl<B: Direct> fmt::Debug for Sample<'_, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Sample({} on {})", self.id, self.name())
    }
}

impl<B: Direct, End: FnOnce()> fmt::Debug for RenderPassGuard<'_, B, End> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RenderPassGuard({:?})", self.sample)
    }
}
