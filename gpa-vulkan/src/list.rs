//! What this crate keeps for one command buffer.

use std::sync::Arc;

use gpa_core::{
    Column, Error, ListOptions,
    backend::{Reading, Segment, unmeasurable},
};

use crate::{
    CommandBuffer, Vulkan,
    gpu::Gpu,
    pass::{Pass, QueuePlan},
    queries::{self, QueryCopy, QueryReader, StagingArena},
    secondaries::{PendingCopy, SecondaryCopy},
    sources::{AnyRecorder, CommandState, ResultCopy},
};

/// A list's command buffer and its source's recorder.
pub struct List {
    pub(crate) gpu: Arc<Gpu>,
    pub(crate) commands: CommandState,
    pub(crate) recorder: AnyRecorder,
    pub(crate) plan: Arc<QueuePlan>,
    /// Whether it may run more than once.
    pub(crate) repeated: bool,
    /// For each secondary that it executes, where a repeated one's results are copied.
    pub(crate) secondary_copies: Vec<Option<SecondaryCopy>>,
    /// Those of these copies that it has not recorded, since it is inside a render pass.
    pub(crate) pending_copies: Vec<PendingCopy>,
    /// The memory of `secondary_copies`.
    pub(crate) staging: StagingArena,
}

impl List {
    pub(crate) fn new(
        vulkan: &Vulkan,
        pass: &Pass,
        target: CommandBuffer,
        options: &ListOptions,
    ) -> Result<Self, Error> {
        let plan = pass.on_family(vulkan, target.family)?.clone();
        let can_copy = pass.rules.copies_secondaries || (pass.rules.copyable && plan.can_copy);
        let overwritten =
            (options.is_secondary() && options.is_repeated() && !can_copy).then(|| {
                unmeasurable("its secondary list is repeated, and these queries cannot be copied")
            });
        // The host may not reset queries that an earlier frame still uses.
        let never_reset = (options.is_reusable() && !plan.family.handles_queries())
            .then(|| unmeasurable("its list is reusable, and its queue cannot reset queries"));
        Ok(Self {
            gpu: vulkan.gpu.clone(),
            commands: CommandState {
                command_values: target.command_values,
                ..CommandState::new(target.handle)
            },
            recorder: plan.new_recorder(target.unmeasured.or(overwritten).or(never_reset))?,
            repeated: options.is_repeated(),
            secondary_copies: Vec::new(),
            pending_copies: Vec::new(),
            staging: StagingArena::new(&vulkan.families[target.family as usize].free_buffers),
            plan,
        })
    }

    /// Whether each submission of this primary list copies its results, so that it may run again
    /// before they are read.
    pub(crate) fn copies_results(&self) -> bool {
        self.repeated && self.plan.can_copy
    }

    /// Whether running it writes results: its own, or a source's copies of its secondaries'.
    pub(crate) fn has_results(&self) -> bool {
        !self.recorder.is_empty()
            || self.secondary_copies.iter().flatten().any(|copy| copy.source.is_some())
    }

    /// The size of a copy of its results, in 64-bit words.
    pub(crate) fn copy_size(&self) -> usize {
        self.recorder.query_blocks().iter().map(|blocks| blocks.copy_size()).sum()
    }

    /// Every query that belongs to it alone, with its place in such a copy.
    pub(crate) fn query_copies(&self) -> impl Iterator<Item = QueryCopy> + '_ {
        let layout = queries::copy_layout(self.recorder.query_blocks());
        layout.flat_map(|(blocks, first_word)| blocks.copies(first_word))
    }

    /// Reads one execution from the copies of its results, or else in place.
    pub(crate) fn read(
        &self,
        gpu: &Gpu,
        segments: &[Segment],
        copy: Option<&[u64]>,
        source_copy: Option<&dyn ResultCopy>,
    ) -> Result<Reading, Error> {
        let mut reader =
            QueryReader::new(gpu, copy.map(|copy| (copy, self.recorder.query_blocks())));
        reader.source_copy = source_copy;
        let mut reading = self.recorder.read(&reader, segments)?;
        if let Reading::Values { columns, .. } = &mut reading {
            for skipped in &self.plan.skipped {
                let column =
                    Column::all_missing(skipped.value_type, segments.len(), &skipped.reason);
                columns.insert(skipped.position.min(columns.len()), column);
            }
        }
        Ok(reading)
    }
}
