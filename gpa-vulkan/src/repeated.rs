//! Saving the results of a secondary list that runs several times.

use std::sync::Arc;

use ash::vk;
use gpa_core::Error;

use crate::{
    gpu::Gpu,
    list::List,
    queries::{Queries, Staged, Transfer},
};

/// An execution of a repeated secondary, whose queries must be copied and reset before the next.
pub(crate) struct Unsaved {
    pub(crate) call: usize,
    pub(crate) transfers: Vec<Transfer>,
    pub(crate) to: Option<Staged>,
}

impl List {
    pub(crate) fn execute(&mut self, gpu: &Arc<Gpu>, secondary: &Self) -> Result<(), Error> {
        let call = self.saved.len();
        self.saved.push(None);
        if !secondary.repeated || secondary.words() == 0 {
            return Ok(());
        }
        // The queries must be reset even if there is nowhere to copy them.
        let to = self.arena.allocate(gpu, secondary.words());
        self.saved[call] = to.as_ref().ok().copied();
        self.unsaved.push(Unsaved {
            call,
            transfers: secondary.transfers().collect(),
            to: self.saved[call],
        });
        to.map(drop)
    }

    pub(crate) fn save_secondaries(&mut self, gpu: &Gpu) {
        // SAFETY: the buffer is recording, and the session rules call this outside render passes.
        unsafe { Unsaved::save_all(&std::mem::take(&mut self.unsaved), gpu, self.commands) };
    }
}

impl Unsaved {
    /// # Safety
    /// `commands` is recording outside a render pass, after these executions in submission order.
    pub(crate) unsafe fn save_all(all: &[Self], gpu: &Gpu, commands: vk::CommandBuffer) {
        // SAFETY: as the caller promises. A repeated secondary has queries only on a queue that
        // handles them, and the queue runs the commands of one query in order.
        unsafe {
            for (unsaved, transfer) in
                all.iter().flat_map(|u| u.transfers.iter().map(move |t| (u, t)))
            {
                unsaved.to.inspect(|to| to.copy_queries(gpu, commands, transfer));
                let Queries { pool, first, count } = transfer.queries;
                gpu.device.cmd_reset_query_pool(commands, pool, first, count);
            }
            if !all.is_empty() {
                Staged::make_visible(gpu, commands);
            }
        }
    }
}
