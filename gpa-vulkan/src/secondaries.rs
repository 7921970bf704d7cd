//! Copying the results of a secondary list that runs several times.

use std::{mem, sync::Arc};

use ash::vk;
use gpa_core::Error;

use crate::{
    gpu::Gpu,
    list::List,
    queries::{QueryCopy, QueryRange, StagingRange},
    sources::ResultCopy,
};

/// Where the results of one execution of a repeated secondary are kept.
#[derive(Clone)]
pub(crate) struct SecondaryCopy {
    /// If it has queries.
    pub(crate) queries: Option<StagingRange>,
    /// If its source copies for itself.
    pub(crate) source: Option<Arc<dyn ResultCopy>>,
}

/// An execution of a repeated secondary, whose queries must be copied and reset before the next.
pub(crate) struct PendingCopy {
    /// Its index among the secondaries that its primary executes.
    pub(crate) call: usize,
    from: Vec<QueryCopy>,
    /// `None` if there was no memory. The queries must still be reset.
    to: Option<SecondaryCopy>,
}

impl List {
    /// Notes that this list is about to execute `secondary`.
    pub(crate) fn execute(&mut self, gpu: &Arc<Gpu>, secondary: &Self) -> Result<(), Error> {
        let call = self.secondary_copies.len();
        self.secondary_copies.push(None);
        if !secondary.repeated || secondary.recorder.is_empty() {
            return Ok(());
        }
        let allocated = secondary.recorder.new_copy().and_then(|source| {
            let size = Some(secondary.copy_size()).filter(|&size| size > 0);
            let queries = size.map(|size| self.staging.allocate(gpu, size)).transpose()?;
            Ok(SecondaryCopy { queries, source })
        });
        let (from, to) = (secondary.query_copies().collect(), allocated.as_ref().ok().cloned());
        self.secondary_copies[call].clone_from(&to);
        self.pending_copies.push(PendingCopy { call, from, to });
        allocated.map(drop)
    }

    pub(crate) fn record_pending_copies(&mut self, gpu: &Gpu) {
        let copies = mem::take(&mut self.pending_copies);
        // SAFETY: the buffer is recording, and the session rules call this outside render passes.
        unsafe { PendingCopy::record_all(&copies, gpu, self.commands.handle) };
    }
}

impl PendingCopy {
    /// # Safety
    /// `commands` is recording outside a render pass, after these executions in submission order.
    pub(crate) unsafe fn record_all(all: &[Self], gpu: &Gpu, commands: vk::CommandBuffer) {
        // SAFETY: the caller guarantees it. A repeated secondary has queries only on a queue that
        // handles them, and the queue runs the commands of one query in order.
        unsafe {
            for copy in all {
                let to = copy.to.as_ref();
                to.and_then(|to| to.source.as_ref()).inspect(|source| source.record(commands));
                for from in &copy.from {
                    to.and_then(|to| to.queries).inspect(|to| to.copy_queries(gpu, commands, from));
                    let QueryRange { pool, first, count } = from.queries;
                    gpu.device.cmd_reset_query_pool(commands, pool, first, count);
                }
            }
            if all.iter().any(|copy| !copy.from.is_empty()) {
                StagingRange::make_visible(gpu, commands);
            }
        }
    }
}
