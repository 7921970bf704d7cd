//! Scopes on encoders and passes that belong to someone else.

use std::fmt;

use gpa_core::Error;

use super::{
    Pass, Recorder, Scope, ScopeDesc,
    recording::{Owner, Recording, Work},
    wgpu,
};

/// Scopes on borrowed encoders and passes, any number of them. It borrows nothing between calls.
///
/// ```no_run
/// # use gpa_wgpu::{Error, Pass, ScopeDesc, ScopeList};
/// # fn frame(pass: &Pass, lent: &mut wgpu::RenderPass<'_>, later: &mut wgpu::CommandEncoder) -> Result<(), Error> {
/// let mut list = ScopeList::new(pass, "plot")?;
/// list.scope(lent, ScopeDesc::draw("axes")).draw(0..4, 0..1);
///
/// list.begin_scope(lent, ScopeDesc::draw("points"));
/// lent.draw(0..4, 0..1000);
/// list.end_scope(lent);
///
/// // After that pass, on its encoder or on any that is submitted later:
/// list.resolve(later)
/// # }
/// ```
///
/// No call keeps the program from recording its work. The first mistake or failure is reported by
/// [`resolve`](Self::resolve).
#[must_use = "resolve, append or discard the list"]
pub struct ScopeList {
    recording: Recording,
    pass: Pass,
}

impl ScopeList {
    /// A list that will be [resolved](Self::resolve). `name` is as for
    /// [`Encoder::new`](super::Encoder::new).
    pub fn new(pass: &Pass, name: &str) -> Result<Self, Error> {
        Ok(Self { recording: Recording::new(pass, name, Owner::ScopeList)?, pass: pass.clone() })
    }

    /// A list that will be [appended](Self::append) to one of the other kind. It may be recorded on
    /// another thread, and before its parent scope has begun.
    pub fn child(pass: &Pass, name: &str) -> Result<Self, Error> {
        Ok(Self { recording: Recording::new(pass, name, Owner::Child)?, pass: pass.clone() })
    }

    /// Begins a scope that ends when it is dropped.
    #[inline]
    pub fn scope<'s, 'd, R: Recorder>(
        &'s mut self,
        on: &'s mut R,
        scope: impl Into<ScopeDesc<'d>>,
    ) -> Scope<'s, R> {
        Scope::begin(on, &mut self.recording, scope.into())
    }

    /// Begins a scope without a guard, and returns its sample's id.
    ///
    /// One that begins in a pass must end in it. One that begins on an encoder may end on any that
    /// runs later: it times all that runs between, and its counts are missing.
    #[inline]
    pub fn begin_scope<'d>(
        &mut self,
        on: &mut impl Recorder,
        scope: impl Into<ScopeDesc<'d>>,
    ) -> u32 {
        let scope = scope.into();
        let work = match on.location().is_in_pass() {
            _ if scope.is_group => Work::Group,
            true => Work::InPass,
            false => Work::Elsewhere,
        };
        let id = self.recording.begin_with(on, scope, work).id;
        self.recording.resume(on);
        id
    }

    /// Ends the innermost scope. That of a whole pass ends with the last call on the pass.
    #[inline]
    pub fn end_scope(&mut self, on: &mut impl Recorder) {
        match self.recording.innermost() {
            Some((_, Work::InPass | Work::WholePass)) if !on.location().is_in_pass() => {
                self.recording.refuse("a scope that began in a pass must end in it")
            }
            Some((depth, Work::WholePass)) => self.recording.end_pass(on, depth),
            _ => {
                let ended = self.recording.end_innermost(on);
                self.recording.note(ended);
                self.recording.resume(on);
            }
        }
    }

    /// Begins a render pass, and a scope around it that has the descriptor's label and no guard.
    pub fn begin_render_pass<'e>(
        &mut self,
        encoder: &'e mut wgpu::CommandEncoder,
        desc: &wgpu::RenderPassDescriptor<'_>,
    ) -> wgpu::RenderPass<'e> {
        let (mut pass, _) = self.recording.begin_render_pass(encoder, desc);
        self.recording.lend_pass(&mut pass);
        pass
    }

    /// Begins a compute pass, and a scope around it that has the descriptor's label and no guard.
    pub fn begin_compute_pass<'e>(
        &mut self,
        encoder: &'e mut wgpu::CommandEncoder,
        desc: &wgpu::ComputePassDescriptor<'_>,
    ) -> wgpu::ComputePass<'e> {
        let (mut pass, _) = self.recording.begin_compute_pass(encoder, desc);
        self.recording.lend_pass(&mut pass);
        pass
    }

    /// Makes the scopes of a [child](Self::child) list children of the innermost open scope, inside
    /// which their work must run. The child's open groups end.
    pub fn append(&mut self, on: &mut impl Recorder, child: Self) {
        self.recording.append(on, child.recording);
        self.recording.resume(on);
    }

    /// Ends the list and its open groups, and has `encoder` bring the values to the CPU. Submit that
    /// after all of the list's work, or with it. Rows stand in the order of these calls.
    ///
    /// The encoder stays valid after an error, and the values that the error affects are missing.
    pub fn resolve(mut self, encoder: &mut wgpu::CommandEncoder) -> Result<(), Error> {
        if self.recording.is_in_pass() {
            self.recording.refuse("a scope that began in a pass was never ended");
        }
        let (ended, error) = self.recording.finish(encoder);
        // It holds no command buffer.
        let submitted = self.pass.submission([ended]).map(drop);
        error.map_or(submitted, Err)
    }

    /// Forgets its samples. Their commands may still run.
    pub fn discard(self) {
        self.recording.list.discard();
    }
}

impl fmt::Debug for ScopeList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ScopeList({})", self.recording.list.name())
    }
}
