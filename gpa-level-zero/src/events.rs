//! What only Level Zero's lists can do: end on events, and skip work.

use gpa_core::{Error, Sample};

use crate::{CommandList, Handle, LevelZero, list::List, sys::*};

/// The events around the end of a sample or of a skipped scope. They work alike in every pass.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Events<'a> {
    waits: &'a [Handle],
    signal: Handle,
}

impl<'a> Events<'a> {
    /// No events.
    pub fn none() -> Self {
        Self { waits: &[], signal: std::ptr::null_mut() }
    }

    /// The end comes only after these have been signalled.
    ///
    /// # Safety
    /// They are events of the list's context, and live until the list has finished.
    pub unsafe fn wait_for(self, waits: &'a [Handle]) -> Self {
        Self { waits, ..self }
    }

    /// This is signalled after the end, unless anything before it could not be appended.
    ///
    /// # Safety
    /// It is an event of the list's context, and lives until the list has finished.
    pub unsafe fn signal(self, signal: Handle) -> Self {
        Self { signal, ..self }
    }

    /// Appends the waits, and returns the call that appends the signal. A query's end takes no
    /// waits, and a pass may have no query here at all, so both are commands of their own.
    fn open(self, list: &mut List) -> Result<impl FnOnce() -> Result<(), Error> + use<>, Error> {
        let (api, handle, signal) = (list.shared.gpu.api, list.target.handle, Raw(self.signal));
        if !self.waits.is_empty() {
            let (count, waits) = (self.waits.len() as u32, self.waits.as_ptr().cast());
            // SAFETY: the list is open, and `wait_for`'s caller vouches for the events.
            unsafe { api.zeCommandListAppendWaitOnEvents(handle, count, waits) }
                .check()
                .inspect_err(|_| list.invalidate_open_segments())?;
        }
        Ok(move || match signal {
            Raw::NULL => Ok(()),
            // SAFETY: the list is still open, and `signal`'s caller vouches for the event.
            _ => unsafe { api.zeCommandListAppendBarrier(handle, signal, 0, std::ptr::null()) }
                .check(),
        })
    }
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for crate::CommandList {}
    impl Sealed for gpa_core::Sample<'_, crate::LevelZero> {}
}

/// Level Zero's own calls on a [`CommandList`].
pub trait LevelZeroList: sealed::Sealed {
    /// Ends the innermost open sample with events. After a driver's error it has ended, and
    /// nothing signals.
    fn end_sample_with(&mut self, events: Events<'_>) -> Result<(), Error>;

    /// Begins a scope whose kernels and copies the GPU skips. Samples may lie in it or around it.
    /// On Arc, Ponte Vecchio, Meteor Lake and later this is [`Error::Unsupported`], and the list
    /// goes on as if it had not been called.
    fn begin_skipping(&mut self) -> Result<(), Error>;

    /// Ends that scope. After an error nothing signals, and the scope is open unless only the
    /// signal could not be appended.
    fn end_skipping(&mut self, events: Events<'_>) -> Result<(), Error>;

    /// Makes the GPU flush its metric data here. Ending a list does so too.
    fn metric_barrier(&mut self) -> Result<(), Error>;
}

impl LevelZeroList for CommandList {
    fn end_sample_with(&mut self, events: Events<'_>) -> Result<(), Error> {
        // With no sample open, nothing is appended; only a frame profiler that is off accepts that.
        if self.open_sample().is_none() {
            self.end_sample()?;
        }
        let signal = events.open(self.queries());
        let ended = self.end_sample();
        signal.and_then(|signal| ended.and_then(|()| signal()))
    }

    fn begin_skipping(&mut self) -> Result<(), Error> {
        self.queries().begin_skipping()
    }

    fn end_skipping(&mut self, events: Events<'_>) -> Result<(), Error> {
        let list = self.queries();
        list.skipping()?;
        let signal = events.open(list)?;
        list.end_skipping().and_then(|()| signal())
    }

    fn metric_barrier(&mut self) -> Result<(), Error> {
        self.queries().metric_barrier()
    }
}

/// [`LevelZeroList::end_sample_with`] for a sample's guard.
pub trait LevelZeroSample: sealed::Sealed {
    /// Ends the sample with events. After a driver's error it has ended, and nothing signals.
    fn end_with(self, events: Events<'_>) -> Result<(), Error>;
}

impl LevelZeroSample for Sample<'_, LevelZero> {
    fn end_with(mut self, events: Events<'_>) -> Result<(), Error> {
        let signal = events.open(self.queries())?;
        self.end().and_then(|()| signal())
    }
}
