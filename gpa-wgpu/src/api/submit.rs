//! What the program hands to its queue.

use gpa_core::{
    Error,
    backend::{Progress, Submitted},
};

use super::{EndedList, Wgpu, read::Readback, wgpu};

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

/// Takes the commands of a finished encoder that [`Pass::submission`](super::Pass::submission) has
/// refused, to submit them unmeasured. It is `None` once a submission has taken them.
pub fn take_commands(list: &EndedList) -> Option<wgpu::CommandBuffer> {
    list.queries().finished.lock().commands.take()
}

/// The queries of a submission, by list.
pub struct Completion(Vec<Vec<Readback>>);

pub(crate) fn prepare(lists: &[Submitted<'_, Wgpu>]) -> (Submission, Completion) {
    let (mut buffers, mut readbacks) = (Vec::new(), Vec::new());
    for submitted in lists {
        let finished = std::mem::take(&mut *submitted.list.finished.lock());
        buffers.extend(finished.commands);
        readbacks.push(finished.readbacks);
    }
    (Submission(buffers.into_iter()), Completion(readbacks))
}

impl Completion {
    /// It is cancelled only if none of its lists ran.
    pub(crate) fn progress(&self) -> Result<Progress, Error> {
        let mut all = None;
        for readback in self.0.iter().flatten().filter(|readback| !readback.is_empty()) {
            match readback.progress()? {
                Progress::Pending => return Ok(Progress::Pending),
                Progress::Finished => all = Some(Progress::Finished),
                Progress::Cancelled => all = all.or(Some(Progress::Cancelled)),
            }
        }
        Ok(all.unwrap_or(Progress::Finished))
    }

    /// That of a list, or of the one that was its `child`.
    pub(crate) fn take(&mut self, position: usize, child: Option<usize>) -> Readback {
        let own =
            self.0.get_mut(position).and_then(|all| all.get_mut(child.map_or(0, |at| at + 1)));
        own.map(std::mem::take).unwrap_or_default()
    }
}
