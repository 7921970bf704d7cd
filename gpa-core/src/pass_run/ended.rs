//! A list after recording.

use std::{fmt, sync::Arc};

use super::{PassRun, Purpose};
use crate::{Error, ListName, backend::Backend, recording::Recording};

/// A list that has ended. Hand a primary one to [`Pass::submission`](crate::Pass::submission) and
/// a secondary one to [`CommandList::execute`](crate::CommandList::execute), or discard it.
#[must_use = "submit, execute or discard the list"]
pub struct EndedList<B: Backend> {
    pub(crate) recording: Arc<Recording<B>>,
    pub(crate) run: Arc<PassRun<B>>,
}

impl<B: Backend> EndedList<B> {
    /// How errors name it.
    pub fn name(&self) -> &ListName {
        &self.recording.name
    }

    /// The ids of the samples that began on it, in recording order. Shared ones are left out.
    pub fn sample_ids(&self) -> impl Iterator<Item = u32> + '_ {
        self.recording.log.ids()
    }

    /// Says that it will never run. Its samples are forgotten, and their ids are free again.
    pub fn discard(self) -> Result<(), Error> {
        self.run.discard(&self.recording)
    }

    /// The backend's part of the list.
    #[doc(hidden)]
    pub fn queries(&self) -> &B::List {
        &self.recording.queries
    }
}

impl<B: Backend> fmt::Debug for EndedList<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "EndedList({})", self.name())
    }
}

impl<B: Backend> PassRun<B> {
    /// The error for using here a list of another run.
    pub(crate) fn wrong_pass(&self, list: &EndedList<B>) -> Error {
        let runs = [&*list.run, self];
        let mut contrast = runs.map(|run| {
            let round = match run.purpose {
                _ if runs[0].purpose == runs[1].purpose => String::new(),
                Purpose::Measure { repeat } if runs.iter().all(|run| run.frame.is_some()) => {
                    format!(" of repeat {repeat}")
                }
                Purpose::WarmUp => " of a warm-up".into(),
                _ => String::new(),
            };
            match run.frame {
                Some(frame) => format!("{round} of frame {frame}"),
                None if run.is_off() => " of a frame that is not measured".into(),
                None => round,
            }
        });
        if !Arc::ptr_eq(&list.run.session_plan, &self.session_plan) {
            contrast[1] += " of another request";
        }
        let list = ListName { contrast: Some(contrast.into()), ..list.name().clone() };
        Error::WrongPass { list, pass: self.index }
    }
}
