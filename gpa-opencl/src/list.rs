//! A list is the events of consecutive commands on one queue, and a segment is a range of them.

use std::sync::Arc;

use gpa_core::{Error, SampleDesc};

use crate::{CommandList, Handle, Queue, event::Event};

/// Set in the begin mark of a sample that stands for a command. Without an event it has not been
/// measured, whereas a region may just be empty.
pub(crate) const NEEDS_EVENT: u32 = 1 << 31;

/// The backend's part of a list.
pub struct List {
    pub(crate) queue: Queue,
    /// Shared only once the list has ended, with the completion that waits for them.
    pub(crate) events: Arc<Vec<Event>>,
    /// How many hardware counters its pass measures.
    pub(crate) metrics: usize,
}

impl List {
    fn push(&mut self, event: Event) {
        if let Some(events) = Arc::get_mut(&mut self.events) {
            events.push(event);
        }
    }
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for crate::CommandList {}
}

/// OpenCL's own calls on a [`CommandList`]. A sample measures the commands whose events it is given.
pub trait OpenClList: sealed::Sealed {
    /// Makes a sample of one kernel, as a child of the innermost open sample.
    ///
    /// # Safety
    /// As for [`add_event`](Self::add_event).
    unsafe fn kernel(&mut self, id: u32, label: &str, event: Handle) -> Result<(), Error>;

    /// Counts a command of the list's queue in every open sample. Add events in the order of their
    /// commands. The event is retained, so the caller may release its own reference at once.
    ///
    /// # Safety
    /// `event` is a live `cl_event`.
    unsafe fn add_event(&mut self, event: Handle) -> Result<(), Error>;
}

impl OpenClList for CommandList {
    unsafe fn kernel(&mut self, id: u32, label: &str, event: Handle) -> Result<(), Error> {
        // SAFETY: as the caller promises.
        let event = unsafe { Event::retain(event, &self.queries().queue)? };
        self.begin_sample(SampleDesc::dispatch(id, label))?;
        self.queries().push(event);
        self.end_sample()
    }

    unsafe fn add_event(&mut self, event: Handle) -> Result<(), Error> {
        let list = self.queries();
        // SAFETY: as the caller promises.
        list.push(unsafe { Event::retain(event, &list.queue)? });
        Ok(())
    }
}
