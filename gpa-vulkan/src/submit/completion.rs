//! Preparing a submission, seeing it finish, and finding its results.

use std::{
    any::Any,
    collections::{HashMap, HashSet},
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use ash::vk;
use gpa_core::{
    Error, Missing, MissingKind,
    backend::{Executed, Progress, Reading, Submitted, missing_from_error},
};

use super::{
    FreeSubmitResources, Submission, SubmitResources, SubmitState,
    schedule::{ExtraCommands, Schedule},
};
use crate::{
    Vulkan,
    gpu::{Gpu, failure},
    pass::Pass,
    queries::{QueryRange, StagingArena, StagingRange},
    secondaries::PendingCopy,
    sources::SubmissionRecorder,
};

/// An execution: its primary's position, and its index among that one's secondaries.
type ExecutionKey = (usize, Option<usize>);

/// What the library keeps of a submission.
pub struct Completion(Option<Fenced>);

/// A submission that measures something, and so has a fence.
struct Fenced {
    state: Arc<OnceLock<SubmitState>>,
    /// `None` only while it is dropped.
    resources: Option<SubmitResources>,
    free_resources: FreeSubmitResources,
    /// The memory of `copies`.
    staging: StagingArena,
    /// Where the results of each execution that is not read in place are copied.
    copies: HashMap<ExecutionKey, StagingRange>,
    /// As in [`Schedule`].
    overwritten: HashSet<usize>,
    /// If its source measures it as a whole.
    whole: Option<Box<dyn SubmissionRecorder>>,
    /// What its source holds for it, or why its values are not valid.
    held: Result<Option<Box<dyn Any + Send>>, Error>,
}

pub(crate) fn prepare(
    vulkan: &Vulkan,
    pass: &Pass,
    group_index: u32,
    lists: &[Submitted<'_, Vulkan>],
) -> Result<(Submission, Completion), Error> {
    let gpu = &vulkan.gpu;
    let all_lists =
        || lists.iter().flat_map(|s| [s.list].into_iter().chain(s.secondaries.iter().copied()));
    let mut submission = Submission {
        gpu: gpu.clone(),
        lists: lists.iter().map(|submitted| submitted.list.commands.handle).collect(),
        extra: Vec::new(),
        counter_pass: pass.rules.needs_counter_pass_index.then_some(group_index),
        completion: None,
        attempt: None,
    };
    let Some(family) = all_lists().next().map(|list| list.plan.family.index) else {
        return Ok((submission, Completion(None)));
    };
    if let Some(other) =
        all_lists().map(|list| list.plan.family.index).find(|&other| other != family)
    {
        return Err(Error::Unsupported(format!(
            "lists of queue families {family} and {other} cannot run together; submit them apart"
        )));
    }
    let note_submitted = || all_lists().for_each(|list| list.recorder.submitted(group_index));
    if all_lists().all(|list| list.recorder.is_empty()) {
        note_submitted();
        return Ok((submission, Completion(None)));
    }

    let mut schedule = Schedule::new(vulkan, group_index, lists)?;
    let recycled = &vulkan.families[family as usize];
    let mut resources = recycled
        .free_submit_resources
        .pop()
        .map_or_else(|| SubmitResources::new(gpu, family), Ok)?;
    let mut staging = StagingArena::new(&recycled.free_buffers);
    let mut whole = pass.submission(vulkan, lists)?;
    let mut outermost = Vec::new();
    if let Some(whole) = &mut whole {
        for is_after in [false, true] {
            // SAFETY: the buffer is a new primary one, and the submission puts it around all lists.
            outermost
                .push(resources.record(|commands| unsafe { whole.record(commands, is_after) })?);
        }
        let queries = whole.query_blocks().into_iter().flat_map(|blocks| blocks.copies(0));
        let resets = if gpu.host_reset.is_some() {
            &mut schedule.host_resets
        } else {
            &mut schedule.extra[0].resets
        };
        resets.extend(queries.map(|copy| copy.queries));
    }
    let mut copies = HashMap::new();
    for extra in schedule.extra.iter().filter(|extra| !extra.is_empty()) {
        for &position in &extra.copies {
            let Submitted { list, secondaries, .. } = &lists[position];
            let calls = secondaries.iter().enumerate().map(|(call, list)| (Some(call), list));
            for (call, list) in
                [(None, list)].into_iter().chain(calls).filter(|(_, l)| l.copy_size() > 0)
            {
                copies.insert((position, call), staging.allocate(gpu, list.copy_size())?);
            }
        }
        // SAFETY: the buffer is a new primary one, and the submission puts it at this position,
        // which is outside every render pass.
        let commands = resources.record(|commands| unsafe {
            record(gpu, commands, extra, lists, &copies);
            Ok(())
        })?;
        submission.extra.push((extra.position, commands));
    }
    submission.extra.extend([0, lists.len()].into_iter().zip(outermost));
    submission.extra.sort_by_key(|&(position, _)| position);
    for (reset, queries) in
        gpu.host_reset.iter().flat_map(|f| schedule.host_resets.iter().map(move |q| (f, q)))
    {
        // SAFETY: the feature is on, and no pending work uses these queries.
        unsafe { reset(gpu.device.handle(), queries.pool, queries.first, queries.count) };
    }
    let is_wanted = lists.iter().any(|list| list.is_wanted);
    let held = if is_wanted { pass.hold_for_submission(vulkan) } else { Ok(None) };
    note_submitted();
    let state = Arc::<OnceLock<SubmitState>>::default();
    if let Some(whole) = &mut whole {
        let state = state.clone();
        whole.submitted(Box::new(move || {
            state.get().is_some_and(|state| !matches!(state, SubmitState::Submitted))
        }));
        submission.attempt = Some(whole.attempt());
    }
    submission.completion = Some((resources.fence, state.clone()));
    let (free_resources, overwritten) =
        (recycled.free_submit_resources.clone(), schedule.overwritten);
    Ok((
        submission,
        Completion(Some(Fenced {
            state,
            resources: Some(resources),
            free_resources,
            staging,
            copies,
            overwritten,
            whole,
            held,
        })),
    ))
}

/// # Safety
/// `commands` is recording, and will run at the position of `extra`, on a queue of the lists.
unsafe fn record(
    gpu: &Gpu,
    commands: vk::CommandBuffer,
    extra: &ExtraCommands<'_>,
    lists: &[Submitted<'_, Vulkan>],
    copies: &HashMap<ExecutionKey, StagingRange>,
) {
    // SAFETY: the caller guarantees it. Only a queue that handles queries has anything to record.
    unsafe {
        for pending in &extra.secondary_copies {
            PendingCopy::record_all(pending, gpu, commands);
        }
        for &position in &extra.copies {
            let Submitted { list: primary, secondaries, .. } = &lists[position];
            let calls = secondaries.iter().enumerate().map(|(call, list)| (Some(call), list));
            for (call, list) in [(None, primary)].into_iter().chain(calls) {
                let Some(&to) = copies.get(&(position, call)) else { continue };
                let queries = |call: usize| primary.secondary_copies[call].as_ref()?.queries;
                match call.filter(|_| list.repeated).map(queries) {
                    Some(Some(secondary_copy)) => to.copy_from(gpu, commands, secondary_copy),
                    Some(None) => {}
                    None => {
                        list.query_copies().for_each(|from| to.copy_queries(gpu, commands, &from))
                    }
                }
            }
        }
        if !extra.copies.is_empty() {
            StagingRange::make_visible(gpu, commands);
        }
        for &QueryRange { pool, first, count } in &extra.resets {
            gpu.device.cmd_reset_query_pool(commands, pool, first, count);
        }
    }
}

impl Completion {
    pub(crate) fn wait(&self, gpu: &Gpu, limit: Duration) -> Result<Progress, Error> {
        let Some(Fenced { state, resources: Some(resources), whole, .. }) = &self.0 else {
            return Ok(Progress::Finished);
        };
        let done = match state.get() {
            Some(SubmitState::Submitted) => Progress::Finished,
            Some(SubmitState::ResetsOnly) => Progress::Cancelled,
            Some(SubmitState::Cancelled) => return Ok(Progress::Cancelled),
            Some(SubmitState::DeviceLost) => return Err(Error::DeviceLost),
            // The fence must not be used while another thread submits it.
            None => {
                std::thread::sleep(limit);
                return Ok(Progress::Pending);
            }
        };
        let start = Instant::now();
        let has_values =
            || whole.as_ref().is_none_or(|whole| whole.wait(limit.saturating_sub(start.elapsed())));
        // SAFETY: the fence is this completion's, and has been submitted.
        match unsafe {
            gpu.device.wait_for_fences(&[resources.fence], true, limit.as_nanos() as u64)
        } {
            Ok(()) if has_values() => Ok(done),
            Ok(()) | Err(vk::Result::TIMEOUT) => Ok(Progress::Pending),
            Err(result) => Err(failure("vkWaitForFences", result)),
        }
    }

    pub(crate) fn read(
        &self,
        gpu: &Gpu,
        execution: &Executed<'_, Vulkan>,
    ) -> Result<Reading, Error> {
        let &Executed { position, primary, call, list, segments } = execution;
        let missing = |kind, reason| Ok(Reading::Missing(Missing::new(kind, reason)));
        let Some(fenced) = self.0.as_ref().filter(|_| !list.recorder.is_empty()) else {
            return list.read(gpu, segments, None, None);
        };
        if let Err(error) = &fenced.held {
            return Ok(Reading::Missing(missing_from_error(error)));
        }
        let secondary_copy =
            call.filter(|_| list.repeated).map(|call| primary.secondary_copies[call].as_ref());
        let source = match (fenced.copies.get(&(position, call)), secondary_copy) {
            (_, Some(None)) => {
                return missing(
                    MissingKind::DriverError,
                    "there was no memory to copy its queries to",
                );
            }
            (Some(&copy), _) => Some((&fenced.staging, copy)),
            _ if fenced.overwritten.contains(&position) => {
                return missing(
                    MissingKind::Unmeasurable,
                    "its list ran again before it could be read",
                );
            }
            (None, Some(Some(secondary_copy))) => {
                secondary_copy.queries.map(|queries| (&primary.staging, queries))
            }
            (None, None) => None,
        };
        if let Some(whole) = &fenced.whole {
            return whole.read(gpu, &*list.recorder, segments);
        }
        // SAFETY: the submission has finished, and a list that is read in place does not run again
        // before it is read.
        let copied = source.map(|(staging, range)| unsafe { staging.read(range) });
        let source_copy = secondary_copy.flatten().and_then(|copy| copy.source.as_deref());
        list.read(gpu, segments, copied, source_copy)
    }
}

impl Drop for Fenced {
    fn drop(&mut self) {
        if let Some(mut resources) = self.resources.take() {
            // SAFETY: gpa-core drops a completion only once it has finished, was cancelled or is lost.
            if unsafe { resources.reset() } {
                self.free_resources.push(resources);
            }
        }
    }
}
