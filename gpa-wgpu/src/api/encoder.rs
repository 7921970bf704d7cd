//! A command encoder that takes scopes.

use std::{
    fmt,
    ops::{Deref, DerefMut},
};

use gpa_core::Error;

use super::{
    EndedList, Pass, Scope, ScopeDesc,
    recording::{Owner, Recording},
    wgpu,
};

/// A wgpu encoder, and the samples that it holds in one pass. It derefs to wgpu's.
///
/// Each thread records on one of its own. It may be dropped at any time, as wgpu's may; to record
/// its work again in the same session, [`discard`](Self::discard) it instead.
#[must_use = "finish or discard the encoder"]
pub struct Encoder {
    raw: wgpu::CommandEncoder,
    recording: Recording,
}

impl Encoder {
    /// Takes an encoder of the context's device, on which no pass is open.
    ///
    /// A session matches samples across its passes by their labels, and those with the same label by
    /// `name`. So encoders that threads record in no fixed order need different names.
    pub fn new(pass: &Pass, encoder: wgpu::CommandEncoder, name: &str) -> Result<Self, Error> {
        Self::try_new(pass, encoder, name).map_err(|refused| refused.0)
    }

    /// As [`new`](Self::new), but a failure gives the encoder back, with its commands.
    pub fn try_new(
        pass: &Pass,
        encoder: wgpu::CommandEncoder,
        name: &str,
    ) -> Result<Self, Box<(Error, wgpu::CommandEncoder)>> {
        match Recording::new(pass, name, Owner::Encoder) {
            Ok(recording) => Ok(Self { raw: encoder, recording }),
            Err(error) => Err(Box::new((error, encoder))),
        }
    }

    /// Begins a scope that ends when it is dropped.
    #[inline]
    pub fn scope<'d>(
        &mut self,
        scope: impl Into<ScopeDesc<'d>>,
    ) -> Scope<'_, wgpu::CommandEncoder> {
        Scope::begin(&mut self.raw, &mut self.recording, scope.into())
    }

    /// Begins a render pass, and a scope around it that has the descriptor's label. The scope is
    /// what borrows the encoder, so the pass can be passed to code that wants it `'static`.
    pub fn begin_render_pass<'s, 'pass: 's>(
        &'s mut self,
        desc: &wgpu::RenderPassDescriptor<'_>,
    ) -> Scope<'s, wgpu::RenderPass<'pass>> {
        Scope::of_pass(self.recording.begin_render_pass(&mut self.raw, desc), &mut self.recording)
    }

    /// Begins a compute pass, and a scope around it that has the descriptor's label.
    pub fn begin_compute_pass<'s, 'pass: 's>(
        &'s mut self,
        desc: &wgpu::ComputePassDescriptor<'_>,
    ) -> Scope<'s, wgpu::ComputePass<'pass>> {
        Scope::of_pass(self.recording.begin_compute_pass(&mut self.raw, desc), &mut self.recording)
    }

    /// Begins a scope without a guard, and returns its sample's id. It lasts until
    /// [`end_scope`](Self::end_scope) is called here or on an encoder that continues it.
    pub fn begin_scope<'d>(&mut self, scope: impl Into<ScopeDesc<'d>>) -> u32 {
        self.recording.begin(&mut self.raw, scope.into()).id
    }

    /// Resumes, with its ancestors, a scope that is open on another encoder of the pass, which may
    /// have finished or may still be recording. No scope may be open here.
    ///
    /// The scope is the sum of its parts: command buffers between them are not measured.
    pub fn continue_scope(&mut self, id: u32) -> Result<(), Error> {
        self.recording.list.continue_sample_on(&mut self.raw, id)
    }

    /// Ends the innermost scope that has no guard.
    pub fn end_scope(&mut self) -> Result<(), Error> {
        self.recording.end_innermost(&mut self.raw)
    }

    /// Finishes the encoder, for [`Pass::submission`]. Open scopes wait to be continued.
    ///
    /// This reports what a scope could not, and then discards the commands;
    /// [`finish_anyway`](Self::finish_anyway) keeps them.
    pub fn finish(self) -> Result<EndedList, Error> {
        match self.finish_anyway() {
            (ended, Some(error)) => ended.discard().and(Err(error)),
            (ended, None) => Ok(ended),
        }
    }

    /// As [`finish`](Self::finish), for a program that must render its frame whatever happens.
    pub fn finish_anyway(self) -> (EndedList, Option<Error>) {
        let Self { mut raw, recording } = self;
        // Scopes may continue on another encoder, but debug groups may not.
        (0..recording.open_debug_groups()).for_each(|_| raw.pop_debug_group());
        let (ended, error) = recording.finish(&mut raw);
        ended.queries().finished.lock().commands = Some(raw.finish());
        (ended, error)
    }

    /// Forgets the commands and their samples.
    pub fn discard(self) {
        self.recording.list.discard();
    }
}

impl Deref for Encoder {
    type Target = wgpu::CommandEncoder;

    fn deref(&self) -> &Self::Target {
        &self.raw
    }
}

impl DerefMut for Encoder {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.recording.list.queries().expect_work(&mut self.raw);
        &mut self.raw
    }
}

impl fmt::Debug for Encoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Encoder({})", self.recording.list.name())
    }
}
