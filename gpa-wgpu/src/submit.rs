//! What the program hands to its queue.

use gpa_core::{
    Error,
    backend::{Progress, Submitted},
};

use crate::{Wgpu, read::Readback};

/// The command buffers of finished encoders, in order: `queue.submit(submission)`.
///
/// Others may be chained before or after them. Dropping one cancels its samples, and does no harm.
#[derive(Debug)]
#[must_use = "pass this to Queue::submit"]
pub struct Submission(std::vec::IntoIter<wgpu::CommandBuffer>);

impl Iterator for Submission {
    type Item = wgpu::CommandBuffer;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

/// The queries of a submission, by list.
pub struct Completion(Vec<Readback>);

pub(crate) fn prepare(lists: &[Submitted<'_, Wgpu>]) -> (Submission, Completion) {
    let (mut buffers, mut readbacks) = (Vec::new(), Vec::new());
    for submitted in lists {
        let finished = std::mem::take(&mut *submitted.list.finished.lock());
        buffers.extend(finished.commands);
        readbacks.push(finished.readback);
    }
    (Submission(buffers.into_iter()), Completion(readbacks))
}

impl Completion {
    /// It is cancelled only if none of its lists ran.
    pub(crate) fn progress(&self) -> Result<Progress, Error> {
        let mut all = None;
        for readback in self.0.iter().filter(|readback| !readback.is_empty()) {
            match readback.progress()? {
                Progress::Pending => return Ok(Progress::Pending),
                Progress::Finished => all = Some(Progress::Finished),
                Progress::Cancelled => all = all.or(Some(Progress::Cancelled)),
            }
        }
        Ok(all.unwrap_or(Progress::Finished))
    }

    pub(crate) fn take(&mut self, position: usize) -> Readback {
        self.0.get_mut(position).map(std::mem::take).unwrap_or_default()
    }
}
