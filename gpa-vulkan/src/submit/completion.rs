//! Preparing a submission, seeing it finish, and finding its results.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, OnceLock},
    time::Duration,
};

use ash::vk;
use gpa_core::{
    Error, Missing, MissingKind,
    backend::{Executed, Progress, Reading, Submitted},
};

use super::{
    Fate, Kit, SpareKits, Submission,
    schedule::{Interlude, Schedule},
};
use crate::{
    Vulkan,
    gpu::{Gpu, failure},
    pass::{Pass, lane},
    queries::{Arena, Queries, Staged},
    read::read,
    repeated::Unsaved,
};

/// An execution: its primary's position, and its index among that one's secondaries.
type ExecutionKey = (usize, Option<usize>);

/// What the library keeps of a submission.
pub struct Completion(Option<Marked>);

/// A submission that uses queries.
struct Marked {
    fate: Arc<OnceLock<Fate>>,
    /// `None` only while it is dropped.
    kit: Option<Kit>,
    spare_kits: SpareKits,
    arena: Arena,
    copies: HashMap<ExecutionKey, Staged>,
    overwritten: HashSet<usize>,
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
        lists: lists.iter().map(|submitted| submitted.list.commands).collect(),
        extra: Vec::new(),
        counter_pass: pass.is_hardware().then_some(group_index),
        marker: None,
    };
    let Some(family) = all_lists().next().map(|list| list.plan.family) else {
        return Ok((submission, Completion(None)));
    };
    if let Some(other) = all_lists().map(|list| list.plan.family).find(|&other| other != family) {
        return Err(Error::Unsupported(format!(
            "lists of queue families {family} and {other} cannot run together; submit them apart"
        )));
    }
    all_lists().flat_map(|list| &list.lanes[lane::PERFORMANCE]).for_each(|lane| lane.submitted());
    if all_lists().all(|list| list.words() == 0 && list.group_slots.is_empty()) {
        return Ok((submission, Completion(None)));
    }

    let schedule = Schedule::new(vulkan, group_index, lists)?;
    let spare = &vulkan.families[family as usize];
    let mut kit = spare.kits.pop().map_or_else(|| Kit::new(gpu, family), Ok)?;
    let mut arena = Arena::new(&spare.buffers);
    let mut copies = HashMap::new();
    for interlude in schedule.interludes.iter().filter(|interlude| !interlude.is_empty()) {
        for &position in &interlude.copies {
            let Submitted { list, secondaries, .. } = &lists[position];
            let calls = secondaries.iter().enumerate().map(|(call, list)| (Some(call), list));
            for (call, list) in
                [(None, list)].into_iter().chain(calls).filter(|(_, l)| l.words() > 0)
            {
                copies.insert((position, call), arena.allocate(gpu, list.words())?);
            }
        }
        // SAFETY: the buffer is a new primary one, and the submission puts it at the interlude's
        // position, which is outside every render pass.
        let commands =
            kit.record(|commands| unsafe { record(gpu, commands, interlude, lists, &copies) })?;
        submission.extra.push((interlude.position, commands));
    }
    for (reset, queries) in
        gpu.host_reset.iter().flat_map(|f| schedule.host_resets.iter().map(move |q| (f, q)))
    {
        // SAFETY: the feature is on, and no pending work uses these queries.
        unsafe { reset(gpu.device.handle(), queries.pool, queries.first, queries.count) };
    }
    for list in all_lists() {
        if let Some(mut group) = list.group.as_ref().map(|group| group.lock()) {
            list.group_slots.iter().for_each(|&slot| group.submitted(slot, group_index));
        }
    }
    let fate = Arc::<OnceLock<Fate>>::default();
    submission.marker = Some((kit.fence, fate.clone()));
    let (spare_kits, overwritten) = (spare.kits.clone(), schedule.overwritten);
    Ok((
        submission,
        Completion(Some(Marked { fate, kit: Some(kit), spare_kits, arena, copies, overwritten })),
    ))
}

/// # Safety
/// `commands` is recording, and will run at the interlude's position on a queue of the lists.
unsafe fn record(
    gpu: &Gpu,
    commands: vk::CommandBuffer,
    interlude: &Interlude<'_>,
    lists: &[Submitted<'_, Vulkan>],
    copies: &HashMap<ExecutionKey, Staged>,
) {
    // SAFETY: as the caller promises. Only a queue that handles queries has anything to record.
    unsafe {
        interlude.unsaved.iter().for_each(|unsaved| Unsaved::save_all(unsaved, gpu, commands));
        for &position in &interlude.copies {
            let Submitted { list: primary, secondaries, .. } = &lists[position];
            let calls = secondaries.iter().enumerate().map(|(call, list)| (Some(call), list));
            for (call, list) in [(None, primary)].into_iter().chain(calls) {
                let Some(&to) = copies.get(&(position, call)) else { continue };
                match call.filter(|_| list.repeated).map(|call| primary.saved[call]) {
                    Some(Some(saved)) => to.copy_from(gpu, commands, saved),
                    Some(None) => {}
                    None => list.transfers().for_each(|from| to.copy_queries(gpu, commands, &from)),
                }
            }
        }
        if !interlude.copies.is_empty() {
            Staged::make_visible(gpu, commands);
        }
        for &Queries { pool, first, count } in &interlude.resets {
            gpu.device.cmd_reset_query_pool(commands, pool, first, count);
        }
    }
}

impl Completion {
    pub(crate) fn wait(&self, gpu: &Gpu, limit: Duration) -> Result<Progress, Error> {
        let Some(Marked { fate, kit: Some(kit), .. }) = &self.0 else {
            return Ok(Progress::Finished);
        };
        let done = match fate.get() {
            Some(Fate::Marked) => Progress::Finished,
            Some(Fate::ResetsOnly) => Progress::Cancelled,
            Some(Fate::Cancelled) => return Ok(Progress::Cancelled),
            Some(Fate::Lost) => return Err(Error::DeviceLost),
            // The fence may not be touched while another thread submits it.
            None => {
                std::thread::sleep(limit);
                return Ok(Progress::Pending);
            }
        };
        // SAFETY: the fence is this completion's, and has been submitted.
        match unsafe { gpu.device.wait_for_fences(&[kit.fence], true, limit.as_nanos() as u64) } {
            Ok(()) => Ok(done),
            Err(vk::Result::TIMEOUT) => Ok(Progress::Pending),
            Err(result) => Err(failure("vkWaitForFences", result)),
        }
    }

    pub(crate) fn read(
        &self,
        gpu: &Gpu,
        pass: &Pass,
        execution: &Executed<'_, Vulkan>,
    ) -> Result<Reading, Error> {
        let &Executed { position, primary, call, list, segments } = execution;
        let missing = |kind, reason| Ok(Reading::Missing(Missing::new(kind, reason)));
        let Some(marked) = self.0.as_ref().filter(|_| list.words() > 0 || list.group.is_some())
        else {
            return read(gpu, pass, list, segments, Some(&[]));
        };
        let saved = call.filter(|_| list.repeated).map(|call| primary.saved[call]);
        let source = match (marked.copies.get(&(position, call)), saved) {
            (_, Some(None)) => {
                return missing(
                    MissingKind::DriverError,
                    "there was no memory to copy its queries to",
                );
            }
            (Some(&copy), _) => Some((&marked.arena, copy)),
            _ if marked.overwritten.contains(&position) => {
                return missing(
                    MissingKind::Unmeasurable,
                    "its list ran again before it could be read",
                );
            }
            (None, Some(Some(saved))) => Some((&primary.arena, saved)),
            (None, None) => None,
        };
        // SAFETY: the submission has finished, and a list that is read in place does not run again
        // before it is read.
        let copied = source.map(|(arena, staged)| unsafe { arena.read(staged) });
        read(gpu, pass, list, segments, copied)
    }
}

impl Drop for Marked {
    fn drop(&mut self) {
        if let Some(mut kit) = self.kit.take() {
            // SAFETY: gpa-core drops a completion only once it has finished, was cancelled or is lost.
            if unsafe { kit.reset() } {
                self.spare_kits.push(kit);
            }
        }
    }
}
